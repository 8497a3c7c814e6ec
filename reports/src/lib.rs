//! From input files to measurements.
//!
//! [`Inputs`] sorts a program's files by kind, and a [`Build`] takes them to an executable for one machine. A run of that
//! gives a [`Row`].

mod build;
mod format;
mod inputs;
mod layout;
mod record;
mod row;
mod trace;
mod training;

pub use build::{Build, Compiled, Recipe, definition};
pub use format::{escape_markdown, integer, summary, with_separators};
pub use inputs::{Inputs, Language, working_folder};
pub use isakit_layout::Rewrite;
pub use isakit_source::threads::{STACK_BYTES, widen_heap};
pub use layout::{Advice, Behaviour, Run, Trial};
pub use record::json_object;
pub use row::{Costs, Row, exit_status, level_name};
pub use trace::{Comparison, trace_line};

/// What a run that nobody watches may execute unless told otherwise, so that an endless loop cannot hang a command.
pub const DEFAULT_MAX_INSTRUCTIONS: u64 = 1_000_000_000;
