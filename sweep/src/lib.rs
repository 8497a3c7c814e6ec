//! Measuring programs across a design space.
//!
//! A [`Study`] says what to measure, and a [`Sweep`] is one with its files read and its points numbered. Running all of
//! them or a [`Shard`], with a [`Cache`], gives [`Results`]. A [`Report`] sums those up in tables, which each [`Format`]
//! writes in its own way.

mod cache;
mod cell;
mod digest;
mod format;
mod grid;
mod layout;
mod report;
mod run;
mod shard;
mod study;
mod sweep;
mod table;
mod tool;

pub use cache::Cache;
pub use digest::Digest;
pub use format::Format;
pub use report::{Part, Report, mean};
pub use run::{Capture, Progress, Results, Work, isolated, on_all_cores};
pub use shard::Shard;
pub use study::{Axis, Formula, Program, RegisterCounts, Setting, Study, Written};
pub use sweep::Sweep;
