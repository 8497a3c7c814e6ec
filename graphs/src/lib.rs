//! The compiler's trees and graphs. Each kind is built as a [`Picture`], which is then written as DOT or drawn as SVG.

mod dataflow;
mod dot;
mod interference;
mod ir;
mod machine;
mod picture;
mod svg;
mod syntax;

pub use dataflow::dataflow;
pub use interference::interference;
pub use ir::{ir_calls, ir_flow};
pub use machine::Code;
pub use picture::Picture;
pub use syntax::syntax_tree;
