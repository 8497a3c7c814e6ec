//! Bit-vector operators: what each computes, and the algebra that rewrites them.
//!
//! Descriptions, the optimiser, the selector and the simulator all build values through [`Build`], so an
//! instruction's meaning and a program's expression reach the same normal form and can be matched.

mod dag;
mod eval;
mod float;
mod graph;
mod known;
mod op;
mod proof;
mod rewrite;

pub use dag::{Dag, Node, NodeId};
pub use eval::{Word, eval, mask, to_signed};
pub use float::nan;
pub use graph::{Build, Graph, Rewrite, Shape};
pub use known::{Known, known_bits, sign_bits};
pub use op::Op;
pub use proof::are_provably_equal;

/// The number of bits in a value, from 1 to [`MAX_WIDTH`].
pub type Width = u32;

pub const MAX_WIDTH: Width = 128;
