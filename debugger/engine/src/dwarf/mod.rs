//! `.debug_info` and call frame information, read whole into plain data so that damage shows at once.
//!
//! Addresses, sizes and offsets count the address units of their memory.

mod entries;
mod frames;
mod location;
mod scopes;
mod types;

pub use frames::{Rule, Unwinding};
pub use location::{Context, Location};
pub use scopes::{Producer, ScopeId, ScopeKind, Scopes, Variable};
pub use types::{Kind, Pointee, Style, Type};

/// Anything that nests more deeply than this is taken for a cycle.
const MAX_DEPTH: usize = 200;
