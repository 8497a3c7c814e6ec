//! Rules for extension and truncation.

use super::{Rewritten, Site, only_bits, operands, with_const};
use crate::{Build, Graph, Op, Shape, Width, known_bits, mask, sign_bits, to_signed};

pub(super) fn extend<G: Graph>(graph: &mut G, Site { op, width, x, .. }: Site<G::Value>) -> Rewritten<G> {
    let from = graph.width(x);
    if op == Op::SExt && known_bits(graph, x).max(from) <= mask(from - 1) {
        return Some(("extend-non-negative", graph.resize(x, width, false)));
    }
    let Shape::Op(inner, [a, ..]) = graph.shape(x) else { return None };
    if inner == op {
        return Some(("extend-twice", graph.build(op, width, &[a])));
    }
    if inner != Op::Trunc || graph.width(a) != width {
        return None;
    }
    match op {
        Op::ZExt => Some(("extend-to-mask", graph.binary_const(Op::And, a, mask(from)))),
        _ => (sign_bits(graph, a) > width - from).then_some(("extend-redundant", a)),
    }
}

pub(super) fn truncate<G: Graph>(graph: &mut G, Site { width, ones, x, .. }: Site<G::Value>) -> Rewritten<G> {
    let Shape::Op(op, [a, b, _]) = graph.shape(x) else { return None };
    if matches!(op, Op::ZExt | Op::SExt | Op::Trunc) {
        return Some(("truncate-resized", graph.resize(a, width, op == Op::SExt)));
    }
    if let Some(high) = upper_product(graph, x, width) {
        return Some(("upper-product", high));
    }
    if width == 1 && op == Op::LShr && graph.as_const(b) == Some((graph.width(x) - 1).into()) {
        return Some(("sign-bit", graph.binary_const(Op::SLt, a, 0)));
    }
    let simpler = only_bits(graph, x, ones);
    if simpler != x {
        return Some(("truncate-operand", graph.resize(simpler, width, false)));
    }
    if !graph.computes_at(width) || !narrows(graph, x, width, 3) {
        return None;
    }
    let (a, b) = (graph.resize(a, width, false), graph.resize(b, width, false));
    Some(("narrow-operation", graph.binary(op, a, b)))
}

/// Whether the low `width` bits of `value` can be computed at that width with no truncation left over.
fn narrows<G: Graph>(graph: &G, value: G::Value, width: Width, depth: u32) -> bool {
    match graph.shape(value) {
        Shape::Const(_) | Shape::Op(Op::ZExt | Op::SExt, _) => true,
        Shape::Op(op, [x, y, _]) if depth > 0 => match op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
                narrows(graph, x, width, depth - 1) && narrows(graph, y, width, depth - 1)
            }
            Op::Shl => graph.as_const(y).is_some_and(|by| by < width.into()) && narrows(graph, x, width, depth - 1),
            _ => false,
        },
        _ => false,
    }
}

/// `value`'s low `width` bits as a high multiplication, if it is a double-width product shifted down.
fn upper_product<G: Graph>(graph: &mut G, value: G::Value, width: Width) -> Option<G::Value> {
    let (product, by) = with_const(graph, value, Op::LShr).or_else(|| with_const(graph, value, Op::AShr))?;
    let (x, y) = operands(graph, product, Op::Mul)?;
    if by != width.into() || graph.width(product) < 2 * width || !graph.computes_at(width) {
        return None;
    }
    [(Op::ZExt, Op::UMulHigh), (Op::SExt, Op::SMulHigh)].into_iter().find_map(|(extension, op)| {
        let (x, y) = (unextended(graph, x, extension, width)?, unextended(graph, y, extension, width)?);
        Some(graph.binary(op, x, y))
    })
}

/// The `width`-bit value whose `extension` is `value`.
pub(super) fn unextended<G: Graph>(graph: &mut G, value: G::Value, extension: Op, width: Width) -> Option<G::Value> {
    match graph.shape(value) {
        Shape::Op(op, [x, ..]) if op == extension && graph.width(x) == width => Some(x),
        Shape::Const(bits) => {
            let low = bits & mask(width);
            let extended = if extension == Op::SExt { to_signed(low, width) as u128 } else { low };
            (extended & mask(graph.width(value)) == bits).then(|| graph.constant(width, low))
        }
        _ => None,
    }
}
