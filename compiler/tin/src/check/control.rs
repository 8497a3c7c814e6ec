//! Blocks, choices, loops and the ways out of them.

use isakit_hir::{Expr, ExprKind};
use isakit_source::{Diagnostic, Span};

use super::types::Type;
use super::{Checked, Checker, Reported, Typed};
use crate::ast;

type Syntax<'a> = &'a ast::Expr<'a>;

pub(super) struct Loop {
    /// The type of the first `break`, or `Never` before one is met.
    result: Type,
    site: Span,
}

impl<'a> Checker<'a> {
    pub(super) fn block(&mut self, statements: &'a [ast::Expr<'a>], wanted: bool, span: Span) -> Typed {
        let mut parts = Vec::with_capacity(statements.len());
        let (mut ty, mut finishes) = (Type::Void, true);
        self.scoped(span, |this| {
            for (index, statement) in statements.iter().enumerate() {
                let part = if wanted && index + 1 == statements.len() {
                    this.value(statement)
                } else {
                    this.statement(statement)
                };
                finishes &= ty != Type::Never;
                ty = part.ty;
                parts.push(part.expr);
            }
        });
        self.typed(ExprKind::Block(parts), if !finishes && ty == Type::Void { Type::Never } else { ty }, span)
    }

    pub(super) fn choice(
        &mut self,
        arms: &'a [(ast::Expr<'a>, ast::Expr<'a>)],
        otherwise: Option<Syntax<'a>>,
        wanted: bool,
        span: Span,
    ) -> Checked<Typed> {
        let wanted = wanted && otherwise.is_some();
        let body = |this: &mut Self, body: Syntax<'a>| {
            this.scoped(body.span, |this| if wanted { this.value(body) } else { this.statement(body) })
        };
        let (mut conditions, mut bodies) = (Vec::new(), Vec::new());
        for arm in arms {
            conditions.push(self.value_as(&arm.0, Type::Bool));
            bodies.push(body(self, &arm.1));
        }
        bodies.push(otherwise.map_or(Typed::empty(Type::Void, span), |otherwise| body(self, otherwise)));
        // If one branch has no value then the whole has none, and the others' are dropped.
        let ty = if bodies.iter().any(|body| body.ty == Type::Void) { Type::Void } else { self.unify(&bodies)? };
        let finish = |body| if ty == Type::Void { Ok(self.concrete(body).expr) } else { self.coerce(body, ty) };
        let mut bodies: Vec<Expr> = bodies.into_iter().map(finish).collect::<Checked<_>>()?;
        let last = bodies.pop().filter(|_| otherwise.is_some());
        let arms = conditions
            .into_iter()
            .zip(bodies)
            .map(|(condition, body)| Ok((condition?, body)))
            .collect::<Checked<_>>()?;
        Ok(self.typed(ExprKind::If { arms, otherwise: last.map(Box::new) }, ty, span))
    }

    /// The type to which all of these convert.
    pub(super) fn unify(&mut self, values: &[Typed]) -> Checked<Type> {
        values.iter().try_fold(Type::Never, |ty, value| match self.common_type(ty, value.ty) {
            Some(Type::Error) => Err(Reported),
            Some(common) => Ok(common),
            None => self.mismatch(value, &format!("{} as before", self.describe(ty))),
        })
    }

    pub(super) fn repetition(
        &mut self,
        condition: Option<Syntax<'a>>,
        body: Syntax<'a>,
        step: Option<Syntax<'a>>,
        span: Span,
    ) -> Checked<Typed> {
        let condition = condition.filter(|condition| !matches!(condition.kind, ast::ExprKind::Bool(true)));
        condition.into_iter().for_each(|condition| self.require_end(condition));
        let result = if condition.is_some() { Type::Void } else { Type::Never };
        let condition = condition.map(|condition| self.value_as(condition, Type::Bool).map(Box::new));
        self.body.loops.push(Loop { result, site: span });
        let body = self.scoped(body.span, |this| this.statement(body)).expr.into();
        let ty = self.body.loops.pop().map_or(Type::Error, |finished| finished.result);
        let step = step.map(|step| self.statement(step).expr.into());
        Ok(self.typed(ExprKind::Loop { condition: condition.transpose()?, body, step }, ty, span))
    }

    pub(super) fn break_loop(&mut self, value: Option<Syntax<'a>>, span: Span) -> Checked<Typed> {
        let checked = value.map_or(Typed::empty(Type::Void, span), |value| self.value(value));
        let innermost = self.innermost_loop("break", span)?;
        let Loop { mut result, site } = self.body.loops[innermost];
        if result == Type::Never {
            result = self.inferred(&checked, site);
            self.body.loops[innermost].result = result;
        }
        let checked = self.coerce(checked, result)?;
        Ok(self.typed(ExprKind::Break(value.map(|_| checked.into())), Type::Never, span))
    }

    pub(super) fn continue_loop(&mut self, span: Span) -> Checked<Typed> {
        self.innermost_loop("continue", span).map(|_| self.typed(ExprKind::Continue, Type::Never, span))
    }

    fn innermost_loop(&mut self, keyword: &str, span: Span) -> Checked<usize> {
        self.body
            .loops
            .len()
            .checked_sub(1)
            .map_or_else(|| self.fail(span, format!("`{keyword}` is outside any loop")), Ok)
    }

    pub(super) fn return_value(&mut self, value: Option<Syntax<'a>>, span: Span) -> Checked<Typed> {
        let value = match (self.body.result, value) {
            (None, _) => return self.fail(span, "`return` is outside any function"),
            (Some(Type::Void), None) => None,
            (Some(Type::Void), Some(value)) => {
                let error = Diagnostic::at(value.span, "this function has no result");
                return Err(self.report(error.help("declare one after the parameters, as in `fun f() -> int`")));
            }
            (Some(ty), None) => Some(self.coerce(Typed::empty(Type::Void, span), ty)?),
            (Some(ty), Some(value)) => Some(self.value_as(value, ty).and_then(|value| self.returned(value, ty))?),
        };
        Ok(self.typed(ExprKind::Return(value.map(Box::new)), Type::Never, span))
    }
}
