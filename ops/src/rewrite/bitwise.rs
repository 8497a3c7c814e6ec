//! Rules for logic and shifts.

use super::{Rewritten, Site, complement, operands, with_const};
use crate::{Build, Graph, Op, Shape, eval, known_bits, mask, to_signed};

/// A larger addend is no offset that an address could take in, and moving it past a shift would only make another constant.
const MAX_OFFSET: u128 = 1 << 16;

pub(super) fn logic<G: Graph>(graph: &mut G, site: Site<G::Value>) -> Rewritten<G> {
    let Site { op, width, ones, x, y, right } = site;
    if let Some(bits) = right {
        return logic_with_const(graph, site, bits);
    }
    if x == y {
        return Some(("logic-self", if op == Op::Xor { graph.constant(width, 0) } else { x }));
    }
    for (a, b) in [(x, y), (y, x)] {
        if complement(graph, a) == Some(b) {
            return Some(("logic-complement", graph.constant(width, if op == Op::And { 0 } else { ones })));
        }
        if let Some((p, q)) = operands(graph, a, op)
            && (p == b || q == b)
        {
            let other = if p == b { q } else { p };
            return Some(("logic-repeated", if op == Op::Xor { other } else { a }));
        }
    }
    None
}

fn logic_with_const<G: Graph>(graph: &mut G, site: Site<G::Value>, bits: u128) -> Rewritten<G> {
    let Site { op, width, ones, x, y, .. } = site;
    if bits == if op == Op::And { ones } else { 0 } {
        return Some(("logic-identity", x));
    }
    if let Some((a, inner)) = with_const(graph, x, op) {
        return Some(("logic-constants", graph.binary_const(op, a, eval(op, width, width, [inner, bits, 0]))));
    }
    if op == Op::Xor {
        let Shape::Op(comparison, [a, b, _]) = graph.shape(x) else { return None };
        return Some(("not-comparison", graph.binary(comparison.negated_swapped()?, b, a)));
    }
    let known = known_bits(graph, x);
    let possible = known.max(width);
    if op == Op::Or {
        if possible & !bits == 0 {
            return Some(("or-covers", y));
        }
        let (a, _) = with_const(graph, x, Op::And).filter(|masked| masked.1 | bits == ones)?;
        return Some(("or-unmasks", graph.binary(Op::Or, a, y)));
    }
    if possible & !bits == 0 {
        return Some(("mask-redundant", x));
    }
    if bits & !(known.zeros | known.ones) == 0 {
        return Some(("mask-known", graph.constant(width, known.ones & bits)));
    }
    if let Some((inner, set)) = with_const(graph, x, Op::Or)
        && let Some((a, kept)) = with_const(graph, inner, Op::And)
    {
        let masked = graph.binary_const(Op::And, a, kept & bits);
        return Some(("mask-fields", graph.binary_const(Op::Or, masked, set & bits)));
    }
    let simpler = only_bits(graph, x, bits);
    (simpler != x).then(|| ("mask-operand", graph.binary(Op::And, simpler, y)))
}

pub(super) fn shift<G: Graph>(graph: &mut G, site: Site<G::Value>) -> Rewritten<G> {
    let Site { op, width, ones, x, y, right } = site;
    if right == Some(0) || graph.as_const(x) == Some(0) {
        return Some(("shift-zero", x));
    }
    if op == Op::AShr && known_bits(graph, x).max(width) <= ones >> 1 {
        return Some(("shift-non-negative", graph.binary(Op::LShr, x, y)));
    }
    let amount = right?;
    let shifted = |bits| eval(op, width, width, [bits, amount, 0]);
    if op == Op::AShr && amount >= width.into() {
        return Some(("shift-oversized", graph.binary_const(op, x, (width - 1).into())));
    }
    if op != Op::AShr && shifted(known_bits(graph, x).max(width)) == 0 {
        return Some(("shift-out", graph.constant(width, 0)));
    }
    if let Some((a, inner)) = with_const(graph, x, op) {
        let total = inner.saturating_add(amount).min(width.into());
        return Some(("shift-twice", graph.binary_const(op, a, total)));
    }
    let opposite = if op == Op::Shl { Op::LShr } else { Op::Shl };
    if op != Op::AShr
        && let Some((a, inner)) = with_const(graph, x, opposite)
        && inner == amount
    {
        return Some(("shift-back", graph.binary_const(Op::And, a, shifted(ones))));
    }
    if op == Op::Shl {
        if let Some((a, addend)) =
            with_const(graph, x, Op::Add).filter(|sum| to_signed(sum.1, width).unsigned_abs() < MAX_OFFSET)
        {
            let scaled = graph.binary(op, a, y);
            return Some(("constant-outwards", graph.binary_const(Op::Add, scaled, shifted(addend))));
        }
        if let Some((a, factor)) = with_const(graph, x, Op::Mul) {
            return Some(("shift-product", graph.binary_const(Op::Mul, a, shifted(factor))));
        }
    }
    let wanted = if op == Op::Shl { ones >> amount } else { ones & !mask(amount as u32) };
    let simpler = without_dead_operation(graph, x, wanted)?;
    Some(("shift-operand", graph.binary(op, simpler, y)))
}

pub(crate) fn only_bits<G: Graph>(graph: &mut G, value: G::Value, wanted: u128) -> G::Value {
    if let Some(simpler) = without_dead_operation(graph, value, wanted) {
        return only_bits(graph, simpler, wanted);
    }
    // The low bits of these depend only on their operands' low bits.
    let Shape::Op(op @ (Op::Add | Op::Sub | Op::Mul | Op::Xor), [x, y, _]) = graph.shape(value) else { return value };
    let low = mask(128 - wanted.leading_zeros());
    match [x, y]
        .map(|operand| without_dead_operation(graph, operand, low).or_else(|| shifted_anyway(graph, operand, low)))
    {
        [None, None] => value,
        [a, b] => graph.binary(op, a.unwrap_or(x), b.unwrap_or(y)),
    }
}

/// A left shift, less an operation on its operand that changes none of the `wanted` bits.
fn shifted_anyway<G: Graph>(graph: &mut G, value: G::Value, wanted: u128) -> Option<G::Value> {
    let (operand, amount) = with_const(graph, value, Op::Shl).filter(|shift| shift.1 < graph.width(value).into())?;
    let simpler = without_dead_operation(graph, operand, wanted >> amount)?;
    Some(graph.binary_const(Op::Shl, simpler, amount))
}

/// The operand of `value`, if `value`'s own operation leaves the `wanted` bits as they were.
fn without_dead_operation<G: Graph>(graph: &G, value: G::Value, wanted: u128) -> Option<G::Value> {
    let Shape::Op(op, [x, y, _]) = graph.shape(value) else { return None };
    let width = graph.width(value);
    match op {
        Op::And => (wanted & !graph.as_const(y)? == 0).then_some(x),
        Op::Or | Op::Xor => [(x, y), (y, x)]
            .into_iter()
            .find_map(|(kept, other)| (known_bits(graph, other).max(width) & wanted == 0).then_some(kept)),
        Op::SExt => {
            let (source, _) = operands(graph, x, Op::Trunc)?;
            (graph.width(source) == width && wanted <= mask(graph.width(x))).then_some(source)
        }
        _ => None,
    }
}
