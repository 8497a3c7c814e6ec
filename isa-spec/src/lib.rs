//! Machine descriptions: from TOML to a checked [`Machine`], with its encodings and semantics.

mod form;
pub mod image;
mod machine;
pub mod semantics;

pub use form::*;
pub use machine::*;
