//! Builds HIR, with constants folded at once so that asking whether an expression is one costs nothing.

use isakit_hir::{Expr, ExprKind, Operator, Type};
use isakit_source::Span;

pub fn fold(expr: Expr) -> Expr {
    let is_foldable = match &expr.kind {
        ExprKind::Negate(operand) | ExprKind::Not(operand) | ExprKind::Convert(operand) => constant(operand).is_some(),
        ExprKind::Binary(_, left, right) => constant(left).and(constant(right)).is_some(),
        _ => false,
    };
    match is_foldable.then(|| expr.number()).flatten() {
        Some(bits) => Expr::constant(bits, expr.ty, expr.span),
        None => expr,
    }
}

pub fn constant(expr: &Expr) -> Option<u128> {
    if let ExprKind::Const(bits) = expr.kind { Some(bits) } else { None }
}

pub fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
    let span = left.span;
    fold(Expr::binary(operator, left, right, span))
}

pub fn with_constant(left: Expr, operator: Operator, bits: u128) -> Expr {
    let is_identity = match operator {
        Operator::Add | Operator::ShiftLeft | Operator::ShiftRight => bits == 0,
        Operator::Multiply => bits == 1,
        _ => false,
    };
    if is_identity { left } else { fold(left.with_constant(operator, bits)) }
}

pub fn offset(address: Expr, units: u64) -> Expr {
    with_constant(address, Operator::Add, units.into())
}

pub fn convert(expr: Expr, ty: Type) -> Expr {
    fold(expr.convert(ty))
}

pub fn not(operand: Expr) -> Expr {
    let (ty, span) = (operand.ty, operand.span);
    fold(Expr::new(ExprKind::Not(operand.into()), ty, span))
}

/// Whether a scalar is not zero.
pub fn truth(expr: Expr) -> Expr {
    match expr.kind {
        _ if expr.ty == Type::Bool => expr,
        ExprKind::Convert(operand) if operand.ty == Type::Bool => *operand,
        _ => with_constant(expr, Operator::NotEqual, 0),
    }
}

pub fn choose(condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Expr {
    let ty = then.ty;
    match constant(&condition) {
        Some(0) => otherwise,
        Some(_) => then,
        None => Expr::new(ExprKind::If { arms: vec![(condition, then)], otherwise: Some(otherwise.into()) }, ty, span),
    }
}

pub fn void(kind: ExprKind, span: Span) -> Expr {
    Expr::new(kind, Type::Void, span)
}

pub fn statements(parts: Vec<Expr>, span: Span) -> Expr {
    void(ExprKind::Block(parts), span)
}

pub fn when(condition: Expr, then: Expr) -> Expr {
    let span = condition.span;
    void(ExprKind::If { arms: vec![(condition, then)], otherwise: None }, span)
}

/// Runs `prelude` first.
pub fn after(mut prelude: Vec<Expr>, expr: Expr) -> Expr {
    if prelude.is_empty() {
        return expr;
    }
    let span = expr.span;
    prelude.push(expr);
    Expr::sequence(prelude, span)
}

/// Whether it has the same value wherever in its function it is evaluated, and no effect.
pub fn is_fixed(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Const(_) | ExprKind::Address(_) | ExprKind::LocalAddress(_) => true,
        ExprKind::Binary(Operator::Add, left, right) => constant(right).is_some() && is_fixed(left),
        _ => false,
    }
}

/// Whether it certainly writes nothing.
pub fn only_reads(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Const(_) | ExprKind::Address(_) | ExprKind::LocalAddress(_) => true,
        ExprKind::Load(place) => only_reads(&place.address),
        ExprKind::Negate(operand) | ExprKind::Not(operand) | ExprKind::Convert(operand) => only_reads(operand),
        ExprKind::Binary(_, left, right) => only_reads(right) && only_reads(left),
        _ => false,
    }
}
