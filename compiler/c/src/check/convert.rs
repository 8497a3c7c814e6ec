//! Conversions, and constants that the language demands.

use isakit_hir::{self as hir, Expr};

use super::{Checker, Value, emit};
use crate::ast;
use crate::origin::{At, Checked};
use crate::types::{Int, Kind, Type};

impl<'a> Checker<'a> {
    /// Between any two scalar types.
    pub(super) fn converted(&self, value: Value, ty: Type) -> Value {
        let expr =
            if ty.is_bool() { emit::truth(value.expr) } else { emit::convert(value.expr, self.types.lowered(ty)) };
        Value { expr, ty: ty.unqualified(), at: value.at }
    }

    pub(super) fn promoted(&self, value: Value) -> Value {
        match value.ty.int() {
            Some(int) => self.converted(value, self.types.promoted(int).into()),
            None => value,
        }
    }

    /// As if by assignment.
    pub(super) fn coerce(&mut self, value: Value, ty: Type) -> Checked<Value> {
        let is_doubtful = match (value.ty.kind, ty.kind) {
            (Kind::Record(from), Kind::Record(to)) if from == to => return Ok(value),
            (Kind::Int(_) | Kind::Float(_), Kind::Int(_) | Kind::Float(_)) => false,
            (Kind::Pointer(from), Kind::Pointer(to)) => !self.targets_agree(self.types[from], self.types[to]),
            (Kind::Pointer(_), Kind::Int(_)) => !ty.is_bool(),
            (Kind::Int(_), Kind::Pointer(_)) => !self.is_null(&value),
            _ => return self.mismatch(&value, &format!("`{}`", self.types.show(ty.unqualified()))),
        };
        if is_doubtful {
            let [from, to] = [value.ty, ty.unqualified()].map(|ty| self.types.show(ty));
            self.warnings.push(value.at.error(format!("`{from}` becomes `{to}` without a cast")));
        }
        Ok(self.converted(value, ty))
    }

    pub(super) fn value_as(&mut self, expr: &ast::Expr<'a>, ty: Type) -> Checked<Value> {
        let value = self.value(expr)?;
        self.coerce(value, ty)
    }

    fn targets_agree(&self, from: Type, to: Type) -> bool {
        match (from.kind, to.kind) {
            (Kind::Void, _) | (_, Kind::Void) => true,
            (Kind::Int(from), Kind::Int(to)) => from.width == to.width,
            (Kind::Array(from, _), Kind::Array(to, _)) => self.targets_agree(self.types[from], self.types[to]),
            _ => self.types.are_compatible(from.unqualified(), to.unqualified()),
        }
    }

    pub(super) fn is_null(&self, value: &Value) -> bool {
        let is_void_pointer = self.types.target(value.ty).is_some_and(Type::is_void);
        (value.ty.int().is_some() || is_void_pointer) && emit::constant(&value.expr) == Some(0)
    }

    pub(super) fn cast(&mut self, value: Value, ty: Type, at: At) -> Checked<Value> {
        let value = Value { at, ..value };
        match (value.ty.kind, ty.kind) {
            (_, Kind::Void) => return Ok(Value::void(value.expr, at)),
            (Kind::Record(from), Kind::Record(to)) if from == to => return Ok(value),
            (Kind::Pointer(_), Kind::Float(_)) | (Kind::Float(_), Kind::Pointer(_)) => {}
            _ if value.ty.is_scalar() && ty.is_scalar() => return Ok(self.converted(value, ty)),
            _ => {}
        }
        // GNU C casts to a union from the type of any of its members.
        let members = self.types.layout(ty).filter(|layout| layout.is_union).map_or(&[][..], |layout| &layout.members);
        if !members.iter().any(|member| self.types.are_compatible(member.ty.unqualified(), value.ty)) {
            return at.fail(format!("`{}` cannot be cast to `{}`", self.types.show(value.ty), self.types.show(ty)));
        }
        let union = self.temporary(ty, at)?;
        let store = self.write(union.clone().part(0, value.ty, None), value.expr)?;
        Ok(Value { expr: emit::after(vec![store], union.address), ty: union.ty, at })
    }

    pub(super) fn scalar(&mut self, expr: &ast::Expr<'a>) -> Checked<Value> {
        let value = self.value(expr)?;
        if value.ty.is_scalar() { Ok(value) } else { self.mismatch(&value, "a number or a pointer") }
    }

    pub(super) fn condition(&mut self, expr: &ast::Expr<'a>) -> Checked<Expr> {
        self.scalar(expr).map(|value| emit::truth(value.expr))
    }

    /// A condition as an `int`.
    pub(super) fn truth_value(&self, condition: Expr, at: At) -> Value {
        debug_assert_eq!(condition.ty, hir::Type::Bool);
        self.converted(Value { expr: condition, ty: Int::BOOL.into(), at }, self.types.plain_int().into())
    }

    pub(super) fn int_of(&self, value: &Value) -> Checked<Int> {
        value.ty.int().map_or_else(|| self.mismatch(value, "an integer"), Ok)
    }

    pub(super) fn integer_constant(&mut self, expr: &ast::Expr<'a>) -> Checked<(i128, Int)> {
        let value = self.value(expr)?;
        let int = self.int_of(&value)?;
        let bits = value.expr.number().ok_or_else(|| expr.at.error("this must be a constant"))?;
        Ok((int.value(bits), int))
    }

    /// Both ends of `low ... high`, or one value twice.
    pub(super) fn range(&mut self, range: &ast::Range<'a>) -> Checked<(i128, i128)> {
        let low = self.integer_constant(&range.low)?.0;
        Ok((low, range.high.as_ref().map_or(Ok(low), |high| self.integer_constant(high).map(|high| high.0))?))
    }
}

impl Value {
    pub fn void(effect: Expr, at: At) -> Value {
        let expr = if effect.ty == hir::Type::Void { effect } else { emit::statements(vec![effect], at.span) };
        Value { expr, ty: Kind::Void.into(), at }
    }

    /// Runs `prelude` first.
    pub fn after(self, prelude: Vec<Expr>) -> Value {
        Value { expr: emit::after(prelude, self.expr), ..self }
    }
}
