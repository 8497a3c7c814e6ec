//! Expressions that give only a value, and those that ask about types.

use isakit_hir::{Expr, Operator};

use super::assign::Wanted;
use super::place::Operand;
use super::{Checker, Context, Value, emit};
use crate::ast::{self, Designator, ExprKind as Syntax, Subject, TypeName, Unary};
use crate::origin::{At, Checked};
use crate::types::{Kind, Length, Type};

impl<'a> Checker<'a> {
    pub(super) fn computed(&mut self, expr: &ast::Expr<'a>) -> Checked<Value> {
        let at = expr.at;
        match &expr.kind {
            Syntax::Number(text) => self.number(text, at),
            Syntax::Character(text) => self.character(text, at),
            Syntax::Unary(Unary::Address, operand) => self.address_of(operand, at),
            Syntax::Unary(Unary::Not, operand) => {
                let condition = self.condition(operand)?;
                Ok(self.truth_value(emit::not(condition), at))
            }
            Syntax::Unary(operator, operand) => {
                let operand = self.value(operand)?;
                self.arithmetic_unary(*operator, operand, at)
            }
            Syntax::Step { operator, is_postfix, target } => {
                self.step(*operator, target, if *is_postfix { Wanted::Old } else { Wanted::New }, at)
            }
            Syntax::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(*operator, left, right, at)
            }
            Syntax::Logical(connective, left, right) => {
                let (left, right) = (self.condition(left)?, self.condition(right)?);
                Ok(self.logical(*connective, left, right, at))
            }
            Syntax::Assign(operator, target, value) => self.assign(*operator, target, value, Wanted::New, at),
            Syntax::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then.as_deref(), otherwise, at)
            }
            Syntax::Comma(parts) => {
                let prelude = self.effects(&parts[..parts.len() - 1])?;
                Ok(self.value(&parts[parts.len() - 1])?.after(prelude))
            }
            Syntax::Cast(ty, operand) => {
                let ((ty, lengths), operand) = (self.evaluated_type(ty)?, self.value(operand)?);
                Ok(self.cast(operand, ty, at)?.after(lengths))
            }
            Syntax::SizeOf(subject) => {
                let (ty, lengths) = self.with_lengths(|this| this.subject_type(subject))?;
                let size = Value { expr: self.size_expr(ty, at)?, ty: self.types.size_int().into(), at };
                Ok(if self.types.has_variable_size(ty) { size.after(lengths) } else { size })
            }
            Syntax::AlignOf(subject) => self.align_of(subject, at),
            Syntax::Statements(_) if self.body.name.is_empty() => at.fail("statements can stand only in a function"),
            Syntax::Statements(block) => self.in_context(Context::Running, |this| this.statement_expression(block)),
            Syntax::LabelAddress(name) => self.label_address(*name),
            Syntax::VaArg(list, ty) => self.next_argument(list, ty, at),
            Syntax::OffsetOf(ty, path) => self.offset_of(ty, path, at),
            Syntax::Compatible(pair) => {
                let (left, right) = (self.evaluated_type(&pair[0])?.0, self.evaluated_type(&pair[1])?.0);
                let are_compatible = self.types.are_compatible(left.unqualified(), right.unqualified());
                Ok(self.integer(are_compatible.into(), self.types.plain_int(), at))
            }
            _ => self.value(expr),
        }
    }

    /// An expression is evaluated, along with the pending lengths, only if its type depends on that.
    pub(super) fn subject_type(&mut self, subject: &Subject<'a>) -> Checked<Type> {
        let operand = match subject {
            Subject::Type(ty) => return self.type_name(ty),
            Subject::Expr(expr) => self.operand(expr)?,
        };
        let ty = operand.ty();
        let expr = match operand {
            Operand::Place(place) if place.bits.is_some() => {
                return place.at.fail("a bit-field has no size or type of its own");
            }
            Operand::Place(place) => place.address,
            Operand::Value(value) => value.expr,
        };
        if self.types.is_variably_modified(ty) {
            self.body.lengths.push(expr);
        }
        Ok(self.types.storable(ty))
    }

    /// GNU C gives `void` and functions a size of 1.
    pub(super) fn size_expr(&mut self, ty: Type, at: At) -> Checked<Expr> {
        let constant = |size: u64| Expr::constant(size.into(), self.types.size_int().lowered(), at.span);
        let (element, length) = match ty.kind {
            Kind::Void | Kind::Function(_) => return Ok(constant(1)),
            Kind::Array(element, Length::Fixed(length)) => (element, constant(length)),
            Kind::Array(element, Length::Variable(Some(local))) => {
                (element, self.local_cell(local, at.span).load(self.types.size_int().lowered(), at.span))
            }
            // Nothing in a prototype is evaluated, but this must not seem to be a constant.
            Kind::Array(_, Length::Variable(None)) if self.context == Context::Prototype => {
                let nowhere = Expr::constant(0, self.types.address(), at.span);
                return Ok(self.cell(nowhere, false).load(self.types.size_int().lowered(), at.span));
            }
            _ => return self.size_of(ty, at).map(constant),
        };
        Ok(emit::binary(Operator::Multiply, length, self.size_expr(self.types[element], at)?))
    }

    fn align_of(&mut self, subject: &Subject<'a>, at: At) -> Checked<Value> {
        let align = match subject {
            Subject::Type(ty) => self.evaluated_type(ty).map(|(ty, _)| self.types.align(ty))?,
            Subject::Expr(expr) => match self.operand(expr)? {
                Operand::Place(place) if matches!(expr.kind, Syntax::Name(_)) => place.align,
                Operand::Place(place) => place.align.min(self.types.align(place.ty)),
                Operand::Value(value) => self.types.align(value.ty),
            },
        };
        Ok(self.integer(align.into(), self.types.size_int(), at))
    }

    fn offset_of(&mut self, ty: &TypeName<'a>, path: &[Designator<'a>], at: At) -> Checked<Value> {
        let ty = self.evaluated_type(ty)?.0;
        let mut place = self.place_at(Expr::constant(0, self.types.address(), at.span), ty, at);
        for step in path {
            place = match step {
                Designator::Member(name) => self.select(place, *name)?,
                Designator::Index(range) if place.ty.is_array() => {
                    let (array, index) = (self.read(place)?, self.value(&range.low)?);
                    let pointer = self.binary(Operator::Add, array, index, at)?;
                    self.dereference(pointer, at)?
                }
                Designator::Index(range) => return range.low.at.fail("only an array takes an index here"),
            };
        }
        if place.bits.is_some() {
            return at.fail("a bit-field has no offset");
        }
        let int = self.types.size_int();
        Ok(Value { expr: emit::convert(place.address, int.lowered()), ty: int.into(), at })
    }

    pub(super) fn generic<'e>(
        &mut self,
        subject: &ast::Expr<'a>,
        associations: &'e [(Option<TypeName<'a>>, ast::Expr<'a>)],
    ) -> Checked<&'e ast::Expr<'a>> {
        let (ty, mut default) = (self.value(subject)?.ty, None);
        for (candidate, expr) in associations {
            match candidate.as_ref().map(|candidate| self.evaluated_type(candidate)).transpose()? {
                Some((candidate, _)) if self.types.are_compatible(candidate, ty) => return Ok(expr),
                Some(_) => {}
                None => default = Some(expr),
            }
        }
        default.ok_or_else(|| subject.at.error(format!("this `_Generic` has no case for `{}`", self.types.show(ty))))
    }
}
