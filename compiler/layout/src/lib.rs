//! Splits arrays of structs into parts, by editing their source. `docs/layout.md` describes what it accepts.
//!
//! A front end lowers its files to a [`unit::Unit`]. A [`Survey`] of those and of the IR finds each [`Array`], the loops
//! that touch it, and what stands in the way of a change. The survey offers [`Plan`]s, and writes one out in the front
//! end's [`Dialect`].
//!
//! One idea covers every use: an array, and each pointer that may point into it, becomes one variable for each part. A use
//! of a field picks its part, and whatever moves a pointer is repeated for all. An array changes only if every mention of
//! those variables is such a use.

mod classify;
mod dialect;
mod emit;
mod loops;
mod names;
mod obstacle;
mod plan;
mod survey;
pub mod text;
pub mod unit;
mod uses;

pub use dialect::{Accessor, Dialect, PartType};
pub use emit::Rewrite;
pub use loops::Loop;
pub use names::Names;
pub use obstacle::{Obstacle, Reason};
pub use plan::{Part, Plan};
pub use survey::{Array, Survey};
