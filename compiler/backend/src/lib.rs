//! The back end: from optimised IR to instructions, for any machine, by rules derived from its description.
//!
//! `target` derives the rules once per machine. Each function then goes through `lower` (legalisation), `select`,
//! `allocate` and `emit`, in the order that `program` gives.

mod allocate;
mod describe;
mod emit;
mod flow;
mod fuse;
mod graph;
mod guidance;
mod inventory;
mod listing;
mod lower;
mod mir;
mod output;
mod program;
mod rom;
mod select;
mod sets;
mod target;

use std::sync::Arc;

use isakit_ir::FunctionId;
use isakit_source::{Diagnostic, Diagnostics, Sources};

pub use allocate::{Coloured, Conflicts, LiveRange};
pub use guidance::Guidance;
pub use listing::Stages;
pub use lower::Routine;
pub use target::{Target, code_key};

/// A module in SSA form, and the texts that its spans refer to.
#[derive(Clone, Debug)]
pub struct Unit {
    pub module: isakit_ir::Module,
    pub sources: Sources,
}

/// Supplies the routines for what a machine's instructions cannot do.
pub trait Library {
    /// A unit whose only export is the routine.
    fn routine(&self, target: &Target, routine: Routine) -> Result<(Arc<Unit>, FunctionId), Diagnostic>;
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How many registers may hold values; by default all.
    pub registers: Option<usize>,
    /// Whether to move what does not change out of loops.
    pub hoist: bool,
    pub fitting: isakit_optimiser::Fitting,
    /// Whether to run the symbolic checker on every allocation.
    pub verify: bool,
    /// Whether to declare the program's variables and scopes, for a debugger.
    pub describe: bool,
    pub listing: Option<Listing>,
    pub guidance: Guidance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Selected,
    Allocated,
    /// No text, but each function's interference graph.
    Conflicts,
    /// No text, but the stages of each function that has a journal. The code then says where each instruction is from.
    Stages,
}

pub struct Compiled {
    pub module: isakit_assembler::Module,
    pub listing: String,
    pub conflicts: Vec<Conflicts>,
    pub stages: Vec<Stages>,
}

/// Compiles what the unit's exports reach, with the routines that it needs.
pub fn compile(
    target: &Target,
    unit: Arc<Unit>,
    library: &dyn Library,
    options: &Options,
) -> Result<Compiled, Diagnostics> {
    let (fewest, most) = target.register_range().into_inner();
    let (registers, name) = (options.registers.unwrap_or(most), &target.machine.name);
    if registers > most {
        return Err(Diagnostic::new(format!(
            "too many registers: `{name}` has {most} for the compiler, not {registers}"
        ))
        .into());
    }
    if registers < fewest {
        return Err(
            Diagnostic::new(format!("too few registers: `{name}` needs at least {fewest}, not {registers}")).into()
        );
    }
    program::compile(target, unit, library, options, registers)
}
