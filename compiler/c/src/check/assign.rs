//! Assignment, increment and decrement.

use isakit_hir::{Expr, Operator};

use super::place::Place;
use super::{Checker, Value, emit};
use crate::ast::{self, ExprKind as Syntax};
use crate::origin::{At, Checked};

/// Which value of an assignment is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Neither,
    Old,
    New,
}

impl<'a> Checker<'a> {
    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, expr: &ast::Expr<'a>) -> Checked<Expr> {
        let value = match &expr.kind {
            Syntax::Assign(operator, target, value) => {
                self.assign(*operator, target, value, Wanted::Neither, expr.at)?
            }
            Syntax::Step { operator, target, .. } => self.step(*operator, target, Wanted::Neither, expr.at)?,
            Syntax::Comma(parts) => return Ok(emit::statements(self.effects(parts)?, expr.at.span)),
            _ => self.value(expr)?,
        };
        Ok(value.expr)
    }

    pub(super) fn effects(&mut self, parts: &[ast::Expr<'a>]) -> Checked<Vec<Expr>> {
        parts.iter().map(|part| self.effect(part)).collect()
    }

    pub(super) fn assign(
        &mut self,
        operator: Option<Operator>,
        target: &ast::Expr<'a>,
        value: &ast::Expr<'a>,
        wanted: Wanted,
        at: At,
    ) -> Checked<Value> {
        let (place, value) = (self.writable(target)?, self.value(value)?);
        match operator {
            Some(operator) => self.update(place, operator, value, wanted, at),
            None => self.store(place, value, wanted, at),
        }
    }

    pub(super) fn step(
        &mut self,
        operator: Operator,
        target: &ast::Expr<'a>,
        wanted: Wanted,
        at: At,
    ) -> Checked<Value> {
        let place = self.writable(target)?;
        self.update(place, operator, self.integer(1, self.types.plain_int(), at), wanted, at)
    }

    pub(super) fn writable(&mut self, target: &ast::Expr<'a>) -> Checked<Place> {
        let place = self.place(target)?;
        if !place.ty.is_scalar() && !place.ty.is_record() || self.types.has_const(place.ty) {
            return target.at.fail(format!("this is `{}`, which cannot be assigned to", self.types.show(place.ty)));
        }
        Ok(place)
    }

    pub(super) fn store(&mut self, place: Place, value: Value, wanted: Wanted, at: At) -> Checked<Value> {
        let (mut value, mut prelude) = (self.coerce(value, place.ty)?, Vec::new());
        if wanted == Wanted::Neither {
            return Ok(Value::void(self.write(place, value.expr)?, at));
        }
        value.expr = self.pin(value.expr, &mut prelude);
        prelude.push(self.write(place, value.expr.clone())?);
        Ok(Value { at, ..value }.after(prelude))
    }

    pub(super) fn update(
        &mut self,
        mut place: Place,
        operator: Operator,
        mut operand: Value,
        wanted: Wanted,
        at: At,
    ) -> Checked<Value> {
        let mut prelude = Vec::new();
        // No call may come between the load and the store.
        if operand.ty.is_scalar() && !emit::only_reads(&operand.expr) {
            operand.expr = self.pin(operand.expr, &mut prelude);
        }
        place.address = self.pin(place.address, &mut prelude);
        let mut old = self.read(place.clone())?;
        if wanted != Wanted::Old {
            let new = self.binary(operator, old, operand, at)?;
            return Ok(self.store(place, new, wanted, at)?.after(prelude));
        }
        old.expr = self.pin(old.expr, &mut prelude);
        let new = self.binary(operator, old.clone(), operand, at)?;
        prelude.push(self.store(place, new, Wanted::Neither, at)?.expr);
        Ok(Value { at, ..old }.after(prelude))
    }
}
