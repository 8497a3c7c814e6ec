//! The entry points for expressions, and the simple ones.

use isakit_hir::{Expr, ExprKind, Operator};
use isakit_ir::{Global, Initial, Linkage, Symbol};
use isakit_ops::to_signed;
use isakit_source::{Diagnostic, Span};

use super::place::Operand;
use super::types::Type;
use super::{Checked, Checker, Reported, Typed};
use crate::ast::{self, ExprKind as Syntax, Unary};

impl<'a> Checker<'a> {
    /// An expression whose value is wanted.
    pub(super) fn value(&mut self, expr: &'a ast::Expr<'a>) -> Typed {
        self.expression(expr, true)
    }

    /// An expression that is run only for what it does.
    pub(super) fn statement(&mut self, expr: &'a ast::Expr<'a>) -> Typed {
        let value = self.expression(expr, false);
        let value = self.concrete(value);
        Typed { ty: if matches!(value.ty, Type::Never | Type::Error) { value.ty } else { Type::Void }, ..value }
    }

    pub(super) fn value_as(&mut self, expr: &'a ast::Expr<'a>, ty: Type) -> Checked<Expr> {
        if is_initialiser(expr, ty) {
            return self.temporary(expr, ty).map(|value| value.expr);
        }
        let value = self.value(expr);
        self.coerce(value, ty)
    }

    pub(super) fn expression(&mut self, expr: &'a ast::Expr<'a>, wanted: bool) -> Typed {
        let checked = self.deeper(expr.span, |this| this.expression_kind(expr, wanted));
        let typed = checked.unwrap_or_else(|_| Typed::empty(Type::Error, expr.span));
        self.note(|notes| notes.typed(expr, typed.ty));
        typed
    }

    fn expression_kind(&mut self, expr: &'a ast::Expr<'a>, wanted: bool) -> Checked<Typed> {
        let span = expr.span;
        match &expr.kind {
            Syntax::Integer(value) => Ok(self.literal((*value).into(), span)),
            Syntax::Float(value) => Ok(self.float_literal(*value, span)),
            Syntax::Bool(value) => Ok(self.typed(ExprKind::Const((*value).into()), Type::Bool, span)),
            Syntax::Null => Ok(self.typed(ExprKind::Const(0), Type::Null, span)),
            Syntax::String(bytes) => Ok(self.string(bytes, span)),
            Syntax::SizeOf(ty) => self.size_of(ty, span),
            Syntax::Array(elements) => self.untyped_array(elements, span),
            Syntax::Struct(name, _) => self.named_type(*name).and_then(|ty| self.temporary(expr, ty)),
            Syntax::Function(function) => self.anonymous(function, span),
            Syntax::NewZeroed(ty) => self.new_zeroed(ty, span),
            Syntax::NewValue(name, value) => self.new_value(value, *name, span),
            Syntax::Name(_) | Syntax::Index(..) | Syntax::Field(..) | Syntax::Unary(Unary::Dereference, _) => {
                self.operand(expr).map(|operand: Operand| self.read(operand, span))
            }
            Syntax::Unary(Unary::AddressOf, operand) => self.address_of(operand, span),
            Syntax::Unary(operator, operand) => self.unary(*operator, operand, span),
            Syntax::Binary(operator, left, right) => self.binary_expression(*operator, left, right, span),
            Syntax::Logical(connective, left, right) => self.logical(*connective, left, right, span),
            Syntax::Cast(operand, ty) => self.cast_expression(operand, ty, span),
            Syntax::Call(callee, args) => self.call(callee, args, span),
            Syntax::Assign(operator, target, value) => self.assign(*operator, target, value, span),
            Syntax::Declare(name, variable) => self.declare(*name, variable, span),
            Syntax::Discard(inner) => Ok(self.statement(inner)),
            Syntax::Block(statements) => Ok(self.block(statements, wanted, span)),
            Syntax::If { arms, otherwise } => self.choice(arms, otherwise.as_deref(), wanted, span),
            Syntax::Loop { condition, body, step } => {
                self.repetition(condition.as_deref(), body, step.as_deref(), span)
            }
            Syntax::Break(value) => self.break_loop(value.as_deref(), span),
            Syntax::Continue => self.continue_loop(span),
            Syntax::Return(value) => self.return_value(value.as_deref(), span),
            Syntax::Invalid => Err(Reported),
        }
    }

    pub(super) fn literal(&self, value: i128, span: Span) -> Typed {
        self.typed(ExprKind::Const(value as u128), Type::Literal, span)
    }

    pub(super) fn integer_constant(&self, value: &Typed) -> Option<i128> {
        let (bits, ty) = (value.ty.is_integer().then(|| value.expr.number())??, value.expr.ty);
        Some(if ty.is_signed() { to_signed(bits, ty.width()) } else { bits as i128 })
    }

    pub(super) fn require_constant(&mut self, expr: &Expr) -> Checked<isakit_hir::Constant> {
        expr.evaluate().ok_or_else(|| {
            let error = Diagnostic::at(expr.span, "this is not a constant");
            self.report(
                error.help("a constant is made of literals, other constants, operators and addresses of globals"),
            )
        })
    }

    /// The simplest expression for the value of a constant.
    pub(super) fn fold(&mut self, expr: Expr, ty: Type) -> Checked<Typed> {
        let constant = self.require_constant(&expr)?;
        let expr = match constant.address {
            Some(symbol) => {
                Expr { kind: ExprKind::Address(symbol), ..expr }.with_constant(Operator::Add, constant.bits)
            }
            None => Expr { kind: ExprKind::Const(constant.bits), ..expr },
        };
        Ok(Typed { expr, ty })
    }

    fn size_of(&mut self, ty: &'a ast::Type<'a>, span: Span) -> Checked<Typed> {
        let layout = self.resolve_type(ty).and_then(|resolved| self.layout(resolved, ty.span))?;
        Ok(self.literal(layout.size.into(), span))
    }

    /// The address of the bytes, which a zero follows. Equal strings share their storage.
    fn string(&mut self, bytes: &'a [u8], span: Span) -> Typed {
        let model = self.program.model;
        let name = format!("string.{}", self.strings.len());
        let id = *self.strings.entry(bytes).or_insert_with(|| {
            let (size, align, width) = (model.size_of(8), model.align_of(8), 8u32.next_multiple_of(model.unit));
            let scalar =
                |(&byte, index): (&u8, u64)| Initial { offset: index * size, width, bits: byte.into(), address: None };
            let initial = bytes.iter().zip(0..).map(scalar).collect();
            let size = (bytes.len() as u64 + 1) * size;
            self.program.globals.push(Global {
                name,
                linkage: Linkage::Internal,
                size,
                align,
                read_only: true,
                is_weak: false,
                siting: Default::default(),
                initial,
                declaration: None,
            })
        });
        let ty = self.types.pointer(Type::BYTE, false);
        self.typed(ExprKind::Address(Symbol::Global(id)), ty, span)
    }
}

/// Whether `expr` lists the contents of a `ty`, and takes its own type from that.
pub(super) fn is_initialiser(expr: &ast::Expr, ty: Type) -> bool {
    matches!((&expr.kind, ty), (Syntax::Array(_) | Syntax::String(_), Type::Array(..)))
}
