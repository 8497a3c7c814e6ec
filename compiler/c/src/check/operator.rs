//! Unary, binary and conditional operators.

use isakit_hir::{Connective, Expr, ExprKind, Operator};

use super::{Checker, Value, emit};
use crate::ast::{self, Unary};
use crate::origin::{At, Checked};
use crate::types::{Kind, Type};

impl<'a> Checker<'a> {
    /// `+`, `-` or `~`.
    pub(super) fn arithmetic_unary(&mut self, operator: Unary, operand: Value, at: At) -> Checked<Value> {
        if operator == Unary::Complement {
            self.int_of(&operand)?;
        } else if !operand.ty.is_arithmetic() {
            return self.mismatch(&operand, "a number");
        }
        let Value { expr, ty, .. } = self.promoted(operand);
        let expr = match operator {
            Unary::Negate => emit::fold(Expr::new(ExprKind::Negate(expr.into()), self.types.lowered(ty), at.span)),
            Unary::Complement => emit::not(expr),
            _ => expr,
        };
        Ok(Value { expr, ty, at })
    }

    pub(super) fn binary(&mut self, operator: Operator, left: Value, right: Value, at: At) -> Checked<Value> {
        let takes_floats = operator.is_comparison()
            || matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide);
        let (left, right) = match (operator, left.ty.kind, right.ty.kind) {
            (Operator::Add | Operator::Subtract, Kind::Pointer(_), Kind::Int(_)) => {
                return self.advance(operator, left, right, at);
            }
            (Operator::Add, Kind::Int(_), Kind::Pointer(_)) => return self.advance(operator, right, left, at),
            (Operator::Subtract, Kind::Pointer(_), Kind::Pointer(_)) => return self.distance(left, right, at),
            (_, Kind::Int(_), Kind::Int(_)) if operator.is_shift() => (self.promoted(left), self.promoted(right)),
            _ => {
                let ty = match (left.ty.kind, right.ty.kind) {
                    (Kind::Pointer(_), Kind::Pointer(_) | Kind::Int(_)) if operator.is_comparison() => Some(left.ty),
                    (Kind::Int(_), Kind::Pointer(_)) if operator.is_comparison() => Some(right.ty),
                    _ => self.types.common(left.ty, right.ty).filter(|ty| takes_floats || !ty.is_float()),
                };
                let Some(ty) = ty else { return self.bad_operands(left.ty, right.ty, at) };
                (self.converted(left, ty), self.converted(right, ty))
            }
        };
        let expr = emit::fold(Expr::binary(operator, left.expr, right.expr, at.span));
        Ok(if operator.is_comparison() { self.truth_value(expr, at) } else { Value { expr, ty: left.ty, at } })
    }

    fn bad_operands<T>(&self, left: Type, right: Type, at: At) -> Checked<T> {
        at.fail(format!("this operator cannot take `{}` and `{}`", self.types.show(left), self.types.show(right)))
    }

    /// The size of what a pointer points to.
    fn stride(&mut self, pointer: &Value) -> Checked<Expr> {
        let target = self.types.target(pointer.ty).unwrap_or(pointer.ty);
        self.size_expr(target, pointer.at).map(|size| emit::convert(size, pointer.expr.ty))
    }

    fn advance(&mut self, operator: Operator, pointer: Value, count: Value, at: At) -> Checked<Value> {
        let (stride, count) = (self.stride(&pointer)?, emit::convert(count.expr, pointer.expr.ty));
        let units =
            if emit::constant(&stride) == Some(1) { count } else { emit::binary(Operator::Multiply, count, stride) };
        Ok(Value { expr: emit::fold(Expr::binary(operator, pointer.expr, units, at.span)), ty: pointer.ty, at })
    }

    fn distance(&mut self, left: Value, right: Value, at: At) -> Checked<Value> {
        let (stride, int) = (self.stride(&left)?, self.types.size_int().with_sign(true));
        let other = self.stride(&right)?;
        if emit::constant(&stride).zip(emit::constant(&other)).is_some_and(|(left, right)| left != right) {
            return self.bad_operands(left.ty, right.ty, at);
        }
        let units = match (left.expr.evaluate(), right.expr.evaluate()) {
            (Some(left), Some(right)) if left.address == right.address => {
                Expr::constant(left.bits.wrapping_sub(right.bits), int.lowered(), at.span)
            }
            _ => {
                let [left, right] = [left.expr, right.expr].map(|pointer| emit::convert(pointer, int.lowered()));
                emit::binary(Operator::Subtract, left, right)
            }
        };
        let expr = match emit::constant(&stride) {
            Some(0) => return at.fail("these point to a type that has no size"),
            Some(size) if size.is_power_of_two() => {
                emit::with_constant(units, Operator::ShiftRight, size.ilog2().into())
            }
            _ => emit::binary(Operator::Divide, units, emit::convert(stride, int.lowered())),
        };
        Ok(Value { expr, ty: int.into(), at })
    }

    pub(super) fn logical(&mut self, connective: Connective, left: Expr, right: Expr, at: At) -> Value {
        let expr = match emit::constant(&left) {
            Some(bit) if (bit == 1) == (connective == Connective::Or) => left,
            Some(_) => right,
            None => {
                Expr::new(ExprKind::Logical(connective, left.into(), right.into()), isakit_hir::Type::Bool, at.span)
            }
        };
        self.truth_value(expr, at)
    }

    pub(super) fn conditional(
        &mut self,
        condition: &ast::Expr<'a>,
        then: Option<&ast::Expr<'a>>,
        otherwise: &ast::Expr<'a>,
        at: At,
    ) -> Checked<Value> {
        let (mut condition, mut prelude) = (self.scalar(condition)?, Vec::new());
        let then = match then {
            Some(then) => self.value(then)?,
            None => {
                condition.expr = self.pin(condition.expr, &mut prelude);
                condition.clone()
            }
        };
        let otherwise = self.value(otherwise)?;
        let Some(ty) = self.joint_type(&then, &otherwise) else { return self.bad_operands(then.ty, otherwise.ty, at) };
        let (then, otherwise) = (self.cast(then, ty, at)?, self.cast(otherwise, ty, at)?);
        let expr = emit::choose(emit::truth(condition.expr), then.expr, otherwise.expr, at.span);
        Ok(Value { expr, ty, at }.after(prelude))
    }

    /// The type of a conditional with these two results.
    fn joint_type(&mut self, left: &Value, right: &Value) -> Option<Type> {
        match (left.ty.kind, right.ty.kind) {
            (Kind::Void, _) | (_, Kind::Void) => Some(Kind::Void.into()),
            (Kind::Record(first), Kind::Record(second)) => (first == second).then_some(left.ty),
            (Kind::Pointer(_), Kind::Int(_)) => Some(left.ty),
            (Kind::Int(_), Kind::Pointer(_)) => Some(right.ty),
            (Kind::Pointer(_), Kind::Pointer(_)) if self.is_null(right) => Some(left.ty),
            (Kind::Pointer(_), Kind::Pointer(_)) if self.is_null(left) => Some(right.ty),
            (Kind::Pointer(first), Kind::Pointer(second)) => {
                let (first, second) = (self.types[first], self.types[second]);
                let target = match self.types.are_compatible(first.unqualified(), second.unqualified()) {
                    true => self.types.composite(first, second),
                    false => Kind::Void.into(),
                };
                let target = self.types.qualified(target, first.qualifiers.union(second.qualifiers));
                Some(self.types.pointer_to(target))
            }
            _ => self.types.common(left.ty, right.ty),
        }
    }
}
