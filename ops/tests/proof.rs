//! A proof of equality is never wrong, and is found for the usual ways of writing one thing.

use isakit_ops::{Build, Dag, NodeId, Op, are_provably_equal};
use rustc_hash::FxHashMap;

const WIDTH: u32 = 3;

fn expression(graph: &mut Dag<usize>, random: &mut fastrand::Rng, width: u32, depth: u32) -> NodeId {
    let op = Op::ALL[random.usize(..Op::ALL.len())];
    let is_flag = op.is_comparison() || matches!(op, Op::Carry | Op::Overflow);
    let widths = match op {
        _ if depth == 0 && random.u8(..3) == 0 => return graph.constant(width, random.u128(..)),
        _ if depth == 0 => {
            let leaf = graph.leaf(random.usize(..2), WIDTH);
            return if width == WIDTH { leaf } else { graph.build_raw(Op::Trunc, width, &[leaf]) };
        }
        Op::Select => [1, width, width],
        Op::ZExt | Op::SExt if width > 1 => [1; 3],
        Op::Trunc if width == 1 => [WIDTH; 3],
        _ if is_flag && width == 1 => [WIDTH, WIDTH, 1],
        _ if is_flag || op.arity() == 1 => return expression(graph, random, width, depth),
        _ => [width; 3],
    };
    let args = widths.map(|width| {
        let depth = random.u32(..depth);
        expression(graph, random, width, depth)
    });
    graph.build_raw(op, width, &args)
}

/// Expressions that differ for some input, however few, are never said to be equal.
#[test]
fn proofs_agree_with_every_input() {
    let (mut graph, mut random) = (Dag::default(), fastrand::Rng::with_seed(1));
    let mut tables: Vec<(Vec<u128>, NodeId)> = (0..6000)
        .map(|_| {
            let node = expression(&mut graph, &mut random, WIDTH, 3);
            (
                (0..1 << (2 * WIDTH))
                    .map(|inputs| graph.evaluate(node, &mut |leaf| inputs >> (leaf as u32 * WIDTH)))
                    .collect(),
                node,
            )
        })
        .collect();
    tables.sort();
    tables.dedup();
    let mut outcomes: FxHashMap<(bool, bool), usize> = FxHashMap::default();
    for pair in tables.windows(2) {
        *outcomes
            .entry((pair[0].0 == pair[1].0, are_provably_equal(&graph, pair[0].1, pair[1].1, &mut 0)))
            .or_default() += 1;
    }
    assert_eq!(outcomes.get(&(false, true)), None);
    assert!(outcomes[&(true, true)] > 300 && outcomes[&(false, false)] > 300, "{outcomes:?}");
}

#[test]
fn products_are_multiplied_out() {
    let mut graph = Dag::default();
    let [a, b, c] = [0, 1, 2].map(|leaf| graph.leaf(leaf, 32));
    let mut raw = |op, x, y| graph.build_raw(op, 32, &[x, y]);
    let (difference, first, second) = (raw(Op::Sub, b, c), raw(Op::Mul, b, a), raw(Op::Mul, a, c));
    let (factored, expanded, other) =
        (raw(Op::Mul, a, difference), raw(Op::Sub, first, second), raw(Op::Add, first, second));
    assert!(
        are_provably_equal(&graph, factored, expanded, &mut 0) && !are_provably_equal(&graph, factored, other, &mut 0)
    );
}

/// The diagrams of a shifted sum are large, and these two differ for one input in 256.
#[test]
fn two_ways_of_rounding_are_told_apart() {
    let mut graph = Dag::default();
    let [x, y, z] = [0, 1, 2].map(|leaf| graph.leaf(leaf, 32));
    let (down, kept) = (graph.binary_const(Op::Add, x, 63), graph.binary_const(Op::LShr, x, 7));
    let is_odd = graph.binary_const(Op::And, kept, 1);
    let to_even = graph.binary(Op::Add, down, is_odd);
    let [first, second] = [down, to_even].map(|sum| {
        let rounded = graph.binary_const(Op::LShr, sum, 7);
        [y, z].into_iter().fold(rounded, |total, term| graph.binary(Op::Add, total, term))
    });
    let mut patience = 1;
    assert!(!are_provably_equal(&graph, first, second, &mut patience));
    assert_eq!(patience, 1);
}
