//! From input files to measurements.
//!
//! [`Inputs`] sorts a program's files by kind, and a [`Build`] takes them to an executable for one machine. A run of that
//! gives a [`Row`].

mod build;
mod format;
mod inputs;
mod record;
mod row;
mod trace;

pub use build::{Build, Compiled, Recipe, definition};
pub use format::{escape_markdown, summary, with_separators};
pub use inputs::{Inputs, Language, working_folder};
pub use record::json_object;
pub use row::{Costs, Row, exit_status, level_name};
pub use trace::{Comparison, trace_line};

/// The stack of each thread that compiles. Parsers and passes recurse as deeply as their input nests.
pub const STACK_BYTES: usize = 256 << 20;

/// For such a thread to call first. glibc grows a thread's heap by a system call for each page, which is a quarter of a
/// small job's time. It maps the first large block apart, takes the second from the heap, and then keeps that room.
pub fn widen_heap() {
    (0..2).for_each(|_| drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20))));
}
