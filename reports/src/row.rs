//! What one run measured.

use isakit_compiler::Level;
use isakit_simulator::{Counts, Outcome, Program, Region, Stop};
use isakit_source::Diagnostic;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub program: String,
    pub isa: String,
    /// A program with no C or Tin has no level and no register count.
    pub level: Option<Level>,
    pub registers: Option<usize>,
    pub costs: Option<Costs>,
    pub exit_status: Option<u8>,
    /// Why the run failed, in one line.
    pub failure: Option<String>,
}

/// All but the region are of the whole run, start-up code included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Costs {
    pub counts: Counts,
    /// Code and read-only data.
    pub code_bytes: u64,
    pub data_bytes: u64,
    /// The peak.
    pub stack_bytes: u64,
    pub region: Option<Region>,
}

impl Row {
    pub fn status(&self) -> &str {
        self.failure.as_deref().unwrap_or("ok")
    }

    pub fn fail(&mut self, error: &Diagnostic) {
        self.failure = Some(Row::reason(error));
    }

    pub fn reason(error: &Diagnostic) -> String {
        error.message.lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn region(&self) -> Option<Region> {
        self.costs?.region
    }
}

impl Costs {
    pub const NAMES: [&str; 7] =
        ["instructions", "cycles", "code_bytes", "data_bytes", "stack_bytes", "spill_loads", "spill_stores"];

    pub fn new(program: &Program, outcome: &Outcome) -> Costs {
        let &Outcome { counts, stack_bytes, region, .. } = outcome;
        let (code_bytes, data_bytes) = (program.code_bytes(), program.data_bytes());
        Costs { counts, code_bytes, data_bytes, stack_bytes, region }
    }

    /// In the order of [`Costs::NAMES`].
    pub(crate) fn values(self) -> [u64; 7] {
        let Costs { counts, code_bytes, data_bytes, stack_bytes, .. } = self;
        [
            counts.instructions,
            counts.cycles(),
            code_bytes,
            data_bytes,
            stack_bytes,
            counts.spill_loads,
            counts.spill_stores,
        ]
    }
}

pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::O0 => "O0",
        Level::O1 => "O1",
        Level::O2 => "O2",
        Level::Os => "Os",
    }
}

/// The status that the guest exited with, or why it was stopped.
pub fn exit_status(outcome: &Outcome) -> Result<u8, Diagnostic> {
    match &outcome.stop {
        Stop::Exit(status) => Ok(*status),
        Stop::Fault(fault) => Err(Diagnostic::new(fault.to_string())),
        Stop::InstructionLimit => {
            Err(Diagnostic::new(format!("the program reached the limit of {} instructions", outcome.instructions))
                .help("`--max-instructions` sets the limit"))
        }
        Stop::OutputFailed(cause) => Err(Diagnostic::new(format!("cannot write the program's output: {cause}"))),
    }
}
