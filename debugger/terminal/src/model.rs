//! What the panes show of one stop. It is read once, as unwinding and decoding are too slow for every redraw.

use isakit_debugger::{Frame, Line, Listed, Named, Session};
use isakit_spec::RegisterId;

const LISTING_MARGIN: u64 = 512;
const MAX_FRAMES: usize = 1000;

#[derive(Default)]
pub struct Model {
    /// Where the selected frame is.
    pub line: Option<Line>,
    pub pc: u64,
    pub function: String,
    pub listing: Vec<Listed>,
    pub frames: Vec<String>,
    /// Locals and then globals, each with whether it has changed.
    pub variables: Vec<(Named, bool)>,
    pub locals: usize,
    pub registers: Vec<(RegisterId, u128, bool)>,
}

impl Model {
    /// Changes are those since `before`.
    pub fn read(session: &Session, before: &Model) -> Model {
        let (view, frame): (_, Frame) = (session.view(), session.frame());
        let (function, locals) = (view.function_name(&frame).to_owned(), view.locals(&frame));
        let local_count = locals.len();
        let variables = locals.into_iter().chain(view.globals(&frame)).enumerate().map(|(index, variable)| {
            let (old_locals, old_globals) = before.variables.split_at(before.locals);
            let peers = if index >= local_count {
                old_globals
            } else if function == before.function {
                old_locals
            } else {
                &[]
            };
            let has_changed = peers.iter().any(|(old, _)| old.name == variable.name && old.value != variable.value);
            (variable, has_changed)
        });
        let registers = session.registers().into_iter().enumerate().map(|(index, id)| {
            let value = view.stepper.register(id);
            (id, value, before.registers.get(index).is_some_and(|old| old.1 != value))
        });
        Model {
            line: frame.line,
            pc: frame.pc(),
            listing: Model::listing(session, frame.pc()),
            frames: view.frames().take(MAX_FRAMES).map(|frame| session.describe(&frame)).collect(),
            variables: variables.collect(),
            locals: local_count,
            registers: registers.collect(),
            function,
        }
    }

    pub fn listing(session: &Session, address: u64) -> Vec<Listed> {
        session.view().listing(address, LISTING_MARGIN)
    }
}
