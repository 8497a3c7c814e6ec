//! The typed, structured form that every front end produces, and its lowering to IR.
//!
//! A front end has settled all that is particular to its language: names, conversions and layout. What is left is
//! scalars, explicit addresses and structured control flow. Arrays and records appear only through their addresses.

mod constant;
mod instruction;
mod lower;
mod print;
mod tree;

pub use constant::Constant;
pub use instruction::InstructionCall;
pub use lower::{Manner, lower, lower_with};
pub use print::Outline;
pub use tree::*;
