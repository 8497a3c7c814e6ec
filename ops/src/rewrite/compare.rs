//! Rules for comparisons, selection, and the flag arithmetic that spells comparisons.

use super::resize::unextended;
use super::{Rewritten, Site, complement, operands, with_const};
use crate::{Build, Graph, Op, Shape, known_bits, mask};

pub(super) fn equality<G: Graph>(graph: &mut G, site: Site<G::Value>) -> Rewritten<G> {
    let Site { op, x, y, right, .. } = site;
    let differ = u128::from(op == Op::Ne);
    if x == y {
        return Some(("compare-self", graph.constant(1, differ ^ 1)));
    }
    if graph.width(x) == 1 {
        let difference = graph.binary(Op::Xor, x, y);
        return Some(("compare-bits", graph.binary_const(Op::Xor, difference, differ ^ 1)));
    }
    if let Some(bits) = right {
        let known = known_bits(graph, x);
        if known.zeros & bits != 0 || known.ones & !bits != 0 {
            return Some(("compare-known", graph.constant(1, differ)));
        }
        if let Some((a, flipped)) = with_const(graph, x, Op::Xor) {
            return Some(("compare-flipped", graph.binary_const(op, a, bits ^ flipped)));
        }
        if bits == 0
            && let Some((a, b)) = operands(graph, x, Op::Xor).or_else(|| operands(graph, x, Op::Sub))
        {
            return Some(("compare-difference", graph.binary(op, a, b)));
        }
    }
    narrower(graph, site)
}

pub(super) fn ordering<G: Graph>(graph: &mut G, site: Site<G::Value>) -> Rewritten<G> {
    let Site { op, x, y, right, .. } = site;
    let width = graph.width(x);
    let strict = if op.is_signed() { Op::SLt } else { Op::ULt };
    if x == y {
        return Some(("compare-self", graph.constant(1, (op != strict).into())));
    }
    let left = graph.as_const(x);
    if left.is_some() || right.is_some() {
        // Flipping the sign bit turns a signed order into the unsigned one.
        let bias = if op.is_signed() { 1 << (width - 1) } else { 0 };
        let [(x_min, x_max), (y_min, y_max)] = [x, y].map(|value| {
            let known = known_bits(graph, value);
            let unknown = mask(width) & !(known.zeros | known.ones);
            let certain = (known.ones ^ bias) & !unknown;
            (certain, certain | unknown)
        });
        let (always, never) =
            if op == strict { (x_max < y_min, x_min >= y_max) } else { (x_max <= y_min, x_min > y_max) };
        if always || never {
            return Some(("compare-known", graph.constant(1, always.into())));
        }
    }
    match (op, left, right) {
        (Op::ULe | Op::SLe, _, Some(bound)) => {
            Some(("make-strict", graph.binary_const(strict, x, bound.wrapping_add(1))))
        }
        (Op::ULe | Op::SLe, Some(bound), _) => {
            let bound = graph.constant(width, bound.wrapping_sub(1));
            Some(("make-strict", graph.binary(strict, bound, y)))
        }
        (Op::ULt, _, Some(1)) => Some(("below-one", graph.binary_const(Op::Eq, x, 0))),
        (Op::ULt, Some(0), _) => Some(("above-zero", graph.binary(Op::Ne, y, x))),
        _ => narrower(graph, site),
    }
}

/// Compares extended values at the width that they came from.
fn narrower<G: Graph>(graph: &mut G, Site { op, x, y, .. }: Site<G::Value>) -> Rewritten<G> {
    let (extension, width) = [x, y].into_iter().find_map(|value| match graph.shape(value) {
        Shape::Op(extension @ (Op::ZExt | Op::SExt), [source, ..]) => Some((extension, graph.width(source))),
        _ => None,
    })?;
    let is_test = matches!(op, Op::Eq | Op::Ne) && width == 1 && graph.as_const(y).is_some();
    if !is_test && !graph.computes_at(width) {
        return None;
    }
    let (x, y) = (unextended(graph, x, extension, width)?, unextended(graph, y, extension, width)?);
    let op = match (extension, op) {
        (Op::ZExt, Op::SLt) => Op::ULt,
        (Op::ZExt, Op::SLe) => Op::ULe,
        _ => op,
    };
    Some(("narrow-comparison", graph.binary(op, x, y)))
}

pub(super) fn carry<G: Graph>(
    graph: &mut G,
    Site { x, y, right, .. }: Site<G::Value>,
    carry_in: G::Value,
) -> Rewritten<G> {
    let op = if graph.as_const(carry_in)? == 1 { Op::ULe } else { Op::ULt };
    let (minuend, inverted) = match complement(graph, x) {
        Some(_) => (y, x),
        None if right.is_some() || complement(graph, y).is_some() => (x, y),
        None => return None,
    };
    let subtrahend = graph.not(inverted);
    Some(("carry-is-order", graph.binary(op, subtrahend, minuend)))
}

/// Adding zero, or subtracting it as its complement and a carry, cannot overflow.
pub(super) fn overflow<G: Graph>(graph: &mut G, site: Site<G::Value>, carry_in: G::Value) -> Rewritten<G> {
    let nothing = if graph.as_const(carry_in)? == 1 { mask(graph.width(site.x)) } else { 0 };
    (site.right? == nothing).then(|| ("overflow-of-nothing", graph.constant(1, 0)))
}

/// Joins two conditions that together are one comparison.
pub(super) fn combine<G: Graph>(graph: &mut G, Site { op, width, x, y, .. }: Site<G::Value>) -> Rewritten<G> {
    if width != 1 {
        return None;
    }
    if op == Op::Xor
        && let Some(less) = signed_flags(graph, x, y).or_else(|| signed_flags(graph, y, x))
    {
        return Some(("sign-and-overflow", less));
    }
    let (Shape::Op(first, [a, b, _]), Shape::Op(second, [c, d, _])) = (graph.shape(x), graph.shape(y)) else {
        return None;
    };
    let (p, q) = (outcomes(first)?, outcomes(second)?);
    let q = match (c, d) {
        pair if pair == (a, b) => q,
        pair if pair == (b, a) => (q & EQUAL) | ((q & LESS) << 2) | ((q & GREATER) >> 2),
        _ => return None,
    };
    let signed = first.is_signed() || second.is_signed();
    if signed && [first, second].iter().any(|op| matches!(op, Op::ULt | Op::ULe)) {
        return None;
    }
    let (less, at_most) = if signed { (Op::SLt, Op::SLe) } else { (Op::ULt, Op::ULe) };
    let joined = match crate::eval(op, 3, 3, [p, q, 0]) {
        0 => graph.constant(1, 0),
        LESS => graph.binary(less, a, b),
        EQUAL => graph.binary(Op::Eq, a, b),
        GREATER => graph.binary(less, b, a),
        set if set == LESS | EQUAL => graph.binary(at_most, a, b),
        set if set == GREATER | EQUAL => graph.binary(at_most, b, a),
        set if set == LESS | GREATER => graph.binary(Op::Ne, a, b),
        _ => graph.constant(1, 1),
    };
    Some(("join-comparisons", joined))
}

const LESS: u32 = 1;
const EQUAL: u32 = 2;
const GREATER: u32 = 4;

/// The orders of its operands for which a comparison holds.
fn outcomes(op: Op) -> Option<u32> {
    match op {
        Op::Eq => Some(EQUAL),
        Op::Ne => Some(LESS | GREATER),
        Op::ULt | Op::SLt => Some(LESS),
        Op::ULe | Op::SLe => Some(LESS | EQUAL),
        _ => None,
    }
}

/// `a < b`, if `sign` and `overflow` are those of `a - b`.
fn signed_flags<G: Graph>(graph: &mut G, sign: G::Value, overflow: G::Value) -> Option<G::Value> {
    let (sum, _) = with_const(graph, sign, Op::SLt).filter(|&(_, bound)| bound == 0)?;
    let Shape::Op(Op::Overflow, [x, y, carry_in]) = graph.shape(overflow) else { return None };
    graph.as_const(carry_in).filter(|&bit| bit == 1)?;
    let (a, inverted) = if complement(graph, x).is_some() { (y, x) } else { (x, y) };
    let b = graph.not(inverted);
    (graph.binary(Op::Sub, a, b) == sum).then(|| graph.binary(Op::SLt, a, b))
}

pub(super) fn select<G: Graph>(graph: &mut G, site: Site<G::Value>, otherwise: G::Value) -> Rewritten<G> {
    let Site { width, x: condition, y: then, .. } = site;
    if let Some(bit) = graph.as_const(condition) {
        return Some(("select-constant", if bit == 1 { then } else { otherwise }));
    }
    if then == otherwise {
        return Some(("select-same", then));
    }
    if let Some(opposite) = complement(graph, condition) {
        return Some(("select-negated", graph.select(opposite, otherwise, then)));
    }
    let bit = match (graph.as_const(then)?, graph.as_const(otherwise)?) {
        (1, 0) => condition,
        (0, 1) => graph.not(condition),
        _ => return None,
    };
    Some(("select-bit", graph.resize(bit, width, false)))
}
