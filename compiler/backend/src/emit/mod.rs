//! From allocated units to assembler items.

mod arms;
mod assembly;
mod detours;
mod expand;
mod frame;
mod handler;
mod instruction;
mod layout;
mod order;
mod pools;
mod reuse;
mod segments;
mod slots;
mod snippet;
mod tails;
mod transfers;
mod unwind;
mod wrap;

pub use arms::hoist_arms;
pub use detours::{Detour, Detours};
pub use expand::{Expander, Failure};
pub use frame::Frame;
pub use handler::{Handler, scratch_written};
pub use instruction::{Holder, Instruction, Kind};
pub use layout::{Trimmings, lay_out, may_outgrow_jumps};
pub use reuse::reuse_flags;
pub use segments::Segments;
pub use snippet::{Snippets, registers_to_reach_stack};
pub use unwind::on_entry;
pub use wrap::shrink_wrap;

const CALL_AND_RETURN: &str = "call instruction with a return to match it";
