//! The algebra. Each rule gives a value that is equal for all inputs and no more complex, so rewriting ends.
//!
//! The normal form: constants stand on the right and outermost in sums; `x - c` is `x + -c`; `x + x` and products with
//! a power of two are shifts; an ordering against a constant is strict; a zero-extended truncation is a mask.

mod arithmetic;
mod bitwise;
mod compare;
mod resize;

pub(crate) use bitwise::only_bits;

use crate::{Build, Graph, Op, Rewrite, Shape, Width, eval, mask};

/// The name of the rule that applied, and its result.
type Rewritten<G> = Option<(&'static str, <G as Graph>::Value)>;

pub(crate) fn simplify<G: Graph>(graph: &mut G, op: Op, width: Width, mut args: [G::Value; 3]) -> G::Value {
    let constants = args.map(|arg| graph.as_const(arg));
    if let [Some(x), Some(y), Some(z)] = constants {
        let result = graph.constant(width, eval(op, graph.width(args[0]), width, [x, y, z]));
        graph.observe(Rewrite { rule: "fold-constants", op, args, result, nested: 0 });
        return result;
    }
    if op.is_commutative() && (constants[0].is_some(), args[0]) > (constants[1].is_some(), args[1]) {
        args = [args[1], args[0], if op.arity() == 3 { args[2] } else { args[1] }];
    }
    let [x, y, z] = args;
    let site = Site { op, width, ones: mask(width), x, y, right: graph.as_const(y) };
    let earlier = graph.observed();
    let rewritten = match op {
        Op::Add => arithmetic::add(graph, site),
        Op::Sub => arithmetic::subtract(graph, site),
        Op::Mul | Op::UMulHigh | Op::SMulHigh => arithmetic::multiply(graph, site),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => arithmetic::divide(graph, site),
        Op::And | Op::Or | Op::Xor => compare::combine(graph, site).or_else(|| bitwise::logic(graph, site)),
        Op::Shl | Op::LShr | Op::AShr => bitwise::shift(graph, site),
        Op::Eq | Op::Ne => compare::equality(graph, site),
        Op::ULt | Op::ULe | Op::SLt | Op::SLe => compare::ordering(graph, site),
        Op::ZExt | Op::SExt => resize::extend(graph, site),
        Op::Trunc => resize::truncate(graph, site),
        Op::Select => compare::select(graph, site, z),
        Op::Carry => compare::carry(graph, site, z),
        Op::Overflow => compare::overflow(graph, site, z),
        _ => None,
    };
    let Some((rule, result)) = rewritten else { return graph.intern_op(op, width, args) };
    graph.observe(Rewrite { rule, op, args, result, nested: graph.observed() - earlier });
    result
}

/// The operation being built.
#[derive(Clone, Copy)]
struct Site<V> {
    op: Op,
    width: Width,
    /// All bits of the result.
    ones: u128,
    x: V,
    y: V,
    /// `y`, if it is a constant.
    right: Option<u128>,
}

/// The first two operands of `value`, if it is an `op`.
fn operands<G: Graph>(graph: &G, value: G::Value, op: Op) -> Option<(G::Value, G::Value)> {
    match graph.shape(value) {
        Shape::Op(found, [x, y, _]) if found == op => Some((x, y)),
        _ => None,
    }
}

/// The parts of `value`, if it is `x op constant`.
fn with_const<G: Graph>(graph: &G, value: G::Value, op: Op) -> Option<(G::Value, u128)> {
    let (x, y) = operands(graph, value, op)?;
    Some((x, graph.as_const(y)?))
}

/// `x`, if `value` is `~x`.
fn complement<G: Graph>(graph: &G, value: G::Value) -> Option<G::Value> {
    with_const(graph, value, Op::Xor).filter(|&(_, bits)| bits == mask(graph.width(value))).map(|(x, _)| x)
}

/// `x`, if `value` is `-x`.
fn negation<G: Graph>(graph: &G, value: G::Value) -> Option<G::Value> {
    operands(graph, value, Op::Sub).filter(|&(zero, _)| graph.as_const(zero) == Some(0)).map(|(_, x)| x)
}
