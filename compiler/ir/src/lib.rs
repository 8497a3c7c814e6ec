//! The compiler's SSA form. Control and effects stand in a CFG; pure values float until a [`Schedule`] places them.

pub mod assembly;
mod builder;
mod cells;
mod cfg;
pub mod debug;
mod effect;
mod evaluate;
mod function;
mod journal;
mod link;
mod module;
mod print;
mod profile;
mod schedule;
mod signature;
mod stored;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use effect::*;
pub use evaluate::{EvalError, Evaluation, evaluate};
pub use function::*;
pub use journal::{Copies, Earlier, Journal};
pub use module::*;
pub use print::Printer;
pub use profile::Profile;
pub use schedule::*;
pub use signature::{Calls, Class, Further, Passing, Record, Signature, argument_list, arm_list};
pub use stored::FORMAT_VERSION;
pub use verify::verify;
