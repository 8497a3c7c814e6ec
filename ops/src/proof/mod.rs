//! Proofs that two expressions are equal for all inputs. Failing to find one says nothing.

mod algebra;
mod bits;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::{Dag, Graph, NodeId};

/// Most diagrams are small. Products of two inputs have no small one, so the search must end somewhere.
const FEW_STEPS: usize = 10_000;
const MAX_STEPS: usize = 100_000;
/// Enough to tell two ways of rounding apart, and far quicker than a search that fails.
const SAMPLES: u32 = 2048;

/// Algebra sees through products and any order of terms, and decision diagrams through choices and tricks with bits.
/// `patience` is how many long searches may still fail, and is counted down.
pub fn are_provably_equal<L: Copy + Eq + Hash>(graph: &Dag<L>, x: NodeId, y: NodeId, patience: &mut u32) -> bool {
    let agree = |sample| {
        let mut input = |leaf| BuildHasherDefault::<DefaultHasher>::default().hash_one((sample, leaf)).into();
        let values = graph.evaluate_all(&mut input);
        values[x.index()] == values[y.index()]
    };
    let at_length = || {
        (*patience > 0 && (0..SAMPLES).all(agree)) && {
            let verdict = bits::are_equal(graph, x, y, MAX_STEPS);
            *patience -= u32::from(verdict.is_none());
            verdict == Some(true)
        }
    };
    graph.width(x) == graph.width(y)
        && (algebra::are_equal(graph, x, y) || bits::are_equal(graph, x, y, FEW_STEPS).unwrap_or_else(at_length))
}
