//! Passes over SSA, and global code motion.
//!
//! A pass edits one function in place and notes which values stand for which. The driver then rebuilds the function,
//! which applies those notes, numbers and rewrites every pure value again, and drops what nothing reaches.

mod arguments;
mod branches;
mod choices;
mod conditions;
mod copies;
mod copy;
mod dead_code;
mod debug;
mod direct_calls;
mod fit;
mod frequency;
mod inline;
mod loops;
mod memory;
mod pipeline;
mod promote;
mod ranges;
mod sccp;
mod schedule;
mod simplify_cfg;
mod split;
mod tables;
mod tail_calls;

pub use choices::{Choice, choose_without_branches};
pub use fit::{Fitting, Room, fit_loops};
pub use memory::{Object, objects_of};
pub use pipeline::{Level, Options, optimise, optimise_observed, pass_names, runs_pass, to_ssa};
pub use schedule::{Motion, schedule, schedule_with};
pub use tables::make_tables;
