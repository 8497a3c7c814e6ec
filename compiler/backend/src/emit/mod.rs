//! From allocated units to assembler items.

mod expand;
mod frame;
mod layout;
mod snippet;

pub use expand::{Expander, Failure, Instruction};
pub use frame::Frame;
pub use layout::lay_out;
pub use snippet::{Snippets, registers_to_reach_stack};
