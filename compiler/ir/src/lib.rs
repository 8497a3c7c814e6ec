//! The compiler's SSA form. Control and effects stand in a CFG; pure values float until a [`Schedule`] places them.

mod function;
mod module;
mod schedule;

pub use function::*;
pub use module::*;
pub use schedule::*;
