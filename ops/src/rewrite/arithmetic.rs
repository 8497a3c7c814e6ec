//! Rules for sums, products and quotients.

use super::{Rewritten, Site, complement, negation, operands, with_const};
use crate::{Build, Graph, Op, known_bits};

pub(super) fn add<G: Graph>(graph: &mut G, Site { width, x, y, right, .. }: Site<G::Value>) -> Rewritten<G> {
    if width == 1 {
        return Some(("add-bit", graph.binary(Op::Xor, x, y)));
    }
    if let Some(addend) = right {
        if addend == 0 {
            return Some(("add-zero", x));
        }
        if let Some((a, inner)) = with_const(graph, x, Op::Add) {
            return Some(("add-constants", graph.binary_const(Op::Add, a, inner.wrapping_add(addend))));
        }
        // An adder subtracts by adding the complement and a carry.
        if addend == 1
            && let Some((p, q)) = operands(graph, x, Op::Add)
            && let Some((a, b)) = complement(graph, q).map(|b| (p, b)).or_else(|| complement(graph, p).map(|b| (q, b)))
        {
            return Some(("add-complement", graph.binary(Op::Sub, a, b)));
        }
        let (minuend, a) = match operands(graph, x, Op::Sub) {
            Some((minuend, a)) => (graph.as_const(minuend)?, a),
            None => (u128::MAX, complement(graph, x).filter(|_| addend == 1)?),
        };
        let minuend = graph.constant(width, minuend.wrapping_add(addend));
        return Some(("add-to-minuend", graph.binary(Op::Sub, minuend, a)));
    }
    if x == y {
        return Some(("add-self", graph.binary_const(Op::Shl, x, 1)));
    }
    for (a, b) in [(x, y), (y, x)] {
        if let Some((inner, addend)) = with_const(graph, a, Op::Add) {
            let sum = graph.binary(Op::Add, inner, b);
            return Some(("constant-outwards", graph.binary_const(Op::Add, sum, addend)));
        }
        if let Some(negated) = negation(graph, a) {
            return Some(("add-negation", graph.binary(Op::Sub, b, negated)));
        }
        if let Some((minuend, subtrahend)) = operands(graph, a, Op::Sub)
            && subtrahend == b
        {
            return Some(("add-back", minuend));
        }
    }
    None
}

pub(super) fn subtract<G: Graph>(graph: &mut G, Site { width, x, y, right, .. }: Site<G::Value>) -> Rewritten<G> {
    if width == 1 {
        return Some(("sub-bit", graph.binary(Op::Xor, x, y)));
    }
    if x == y {
        return Some(("sub-self", graph.constant(width, 0)));
    }
    if let Some(subtrahend) = right {
        return Some(("sub-constant", graph.binary_const(Op::Add, x, subtrahend.wrapping_neg())));
    }
    if let Some((a, addend)) = with_const(graph, x, Op::Add) {
        let difference = graph.binary(Op::Sub, a, y);
        return Some(("constant-outwards", graph.binary_const(Op::Add, difference, addend)));
    }
    if let Some((b, addend)) = with_const(graph, y, Op::Add) {
        let difference = graph.binary(Op::Sub, x, b);
        return Some(("constant-outwards", graph.binary_const(Op::Add, difference, addend.wrapping_neg())));
    }
    if let Some(negated) = negation(graph, y) {
        return Some(("sub-negation", graph.binary(Op::Add, x, negated)));
    }
    if let Some((a, b)) = operands(graph, x, Op::Add)
        && (a == y || b == y)
    {
        return Some(("sub-addend", if a == y { b } else { a }));
    }
    let (a, b) = operands(graph, y, Op::Sub)?;
    if a == x {
        return Some(("sub-difference", b));
    }
    (graph.as_const(x) == Some(0)).then(|| ("negate-difference", graph.binary(Op::Sub, b, a)))
}

pub(super) fn multiply<G: Graph>(graph: &mut G, site: Site<G::Value>) -> Rewritten<G> {
    let Site { op, ones, x, y, right, .. } = site;
    let factor = right?;
    if factor == 0 {
        return Some(("mul-zero", y));
    }
    if op != Op::Mul {
        return None;
    }
    if factor.is_power_of_two() {
        return Some(("mul-to-shift", graph.binary_const(Op::Shl, x, factor.ilog2().into())));
    }
    if factor == ones {
        return Some(("mul-minus-one", graph.negate(x)));
    }
    if let Some((a, inner)) = with_const(graph, x, Op::Mul) {
        return Some(("mul-constants", graph.binary_const(Op::Mul, a, inner.wrapping_mul(factor))));
    }
    let (a, addend) = with_const(graph, x, Op::Add)?;
    let product = graph.binary(Op::Mul, a, y);
    Some(("constant-outwards", graph.binary_const(Op::Add, product, addend.wrapping_mul(factor))))
}

pub(super) fn divide<G: Graph>(graph: &mut G, site: Site<G::Value>) -> Rewritten<G> {
    let Site { op, width, ones, x, y, right } = site;
    let divisor = right.filter(|&divisor| divisor != 0)?;
    let quotient = matches!(op, Op::UDiv | Op::SDiv);
    let max = known_bits(graph, x).max(width);
    if op.is_signed() {
        if divisor == ones || divisor == 1 {
            return Some(("div-unit", if quotient { graph.binary(Op::Mul, x, y) } else { graph.constant(width, 0) }));
        }
        let unsigned = if quotient { Op::UDiv } else { Op::URem };
        return ((max | divisor) <= ones >> 1).then(|| ("div-non-negative", graph.binary(unsigned, x, y)));
    }
    if max < divisor {
        return Some(("div-smaller", if quotient { graph.constant(width, 0) } else { x }));
    }
    divisor.is_power_of_two().then(|| match quotient {
        true => ("div-to-shift", graph.binary_const(Op::LShr, x, divisor.ilog2().into())),
        false => ("rem-to-mask", graph.binary_const(Op::And, x, divisor - 1)),
    })
}
