//! Calls: of functions, of methods, and through function values.

use isakit_hir::{self as hir, Expr, ExprKind};
use isakit_ir::{FunctionId, Symbol};
use isakit_source::{Diagnostic, Span};

use super::items::{ItemId, Meaning, Signature};
use super::place::{Operand, Place, last_name};
use super::types::{Shape, Type};
use super::{Checked, Checker, Reported, Typed};
use crate::ast::{self, ExprKind as Syntax, ItemKind};

struct Callee {
    target: Target,
    shape: Shape,
    /// The argument for a method's `self`.
    receiver: Option<Expr>,
}

enum Target {
    Direct(FunctionId),
    Indirect(Expr),
}

impl Callee {
    fn direct(signature: &Signature, receiver: Option<Expr>) -> Callee {
        Callee { target: Target::Direct(signature.id), shape: signature.shape.clone(), receiver }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, callee: &'a ast::Expr<'a>, args: &'a [ast::Expr<'a>], span: Span) -> Checked<Typed> {
        let name = last_name(callee);
        if matches!(callee.kind, Syntax::Name(_))
            && let Some(result) = self.call_built_in(name, args, span)
        {
            return result;
        }
        let callee = self.callee(callee).and_then(|callee| {
            let count = callee.shape.params.len() - usize::from(callee.receiver.is_some());
            self.require_count(name, count, args.len(), span).map(|()| callee)
        });
        if callee.is_err() {
            args.iter().for_each(|arg| drop(self.value(arg)));
        }
        self.call_function(callee?, args, span)
    }

    pub(super) fn function_value(&mut self, signature: &Signature, span: Span) -> Checked<Typed> {
        self.note(|notes| notes.function_values.push((signature.id, span)));
        let ty = self.types.function(&signature.shape)?;
        Ok(self.typed(ExprKind::Address(Symbol::Function(signature.id)), ty, span))
    }

    pub(super) fn require_count(&mut self, name: ast::Name, count: usize, given: usize, span: Span) -> Checked<()> {
        let plural = if count == 1 { "" } else { "s" };
        if count == given {
            Ok(())
        } else {
            self.fail(span, format!("`{}` takes {count} argument{plural}, not {given}", name.text))
        }
    }

    fn callee(&mut self, callee: &'a ast::Expr<'a>) -> Checked<Callee> {
        let name = last_name(callee);
        let operand = match (self.path("function", callee)?, &callee.kind) {
            (Some(Meaning::Function(signature)), _) => return Ok(Callee::direct(&signature, None)),
            (Some(meaning), _) => self.variable(meaning, name)?,
            (None, Syntax::Field(base, name)) => {
                let operand = self.deeper(callee.span, |this| this.operand(base))?;
                let (place, record) = self.struct_place(operand, base.span)?;
                if !record.fields.contains_key(name.text) {
                    return self.method(place, record.id, base.span, *name);
                }
                Operand::Place(self.member(place, &record, *name)?)
            }
            (None, _) => Operand::Value(self.value(callee)),
        };
        let value = self.read(operand, callee.span);
        match (value.ty, &callee.kind) {
            (Type::Function(id), _) => {
                Ok(Callee { target: Target::Indirect(value.expr), shape: self.types.shape(id).clone(), receiver: None })
            }
            (ty, Syntax::Name(_) | Syntax::Field(..)) if ty != Type::Error => {
                self.fail(callee.span, format!("`{}` is not a function", name.text))
            }
            _ => self.mismatch(&value, "a function"),
        }
    }

    fn method(&mut self, place: Place, owner: ItemId, span: Span, name: ast::Name) -> Checked<Callee> {
        let id = self.require_method(owner, name)?;
        let (Meaning::Function(signature), ItemKind::Function(syntax)) =
            (self.meaning(id, name.span)?, &self.items.syntax(id).kind)
        else {
            return Err(Reported);
        };
        if !syntax.has_receiver() {
            let error = Diagnostic::at(name.span, format!("`{}` has no `self`", name.text));
            return Err(self.report(error.help(format!("call it as `{}(...)`", self.qualified_name(id)))));
        }
        let (ty, address) = (signature.shape.params[0], Expr { span, ..place.at.address });
        let receiver = if ty == place.ty {
            self.in_temporary(ty, span, |this, copy| this.write(copy, address, span))?.expr
        } else {
            let pointer = Typed { expr: address, ty: self.types.pointer(place.ty, place.at.access.volatile) };
            self.coerce(pointer, ty)?
        };
        Ok(Callee::direct(&signature, Some(receiver)))
    }

    fn call_function(&mut self, callee: Callee, args: &'a [ast::Expr<'a>], span: Span) -> Checked<Typed> {
        let Callee { target, shape, receiver } = callee;
        self.note(|notes| match target {
            Target::Direct(id) => _ = notes.calls.insert(span, (id, receiver.is_some().then(|| shape.params[0]))),
            Target::Indirect(_) => _ = notes.indirect_calls.insert(span),
        });
        let params = &shape.params[usize::from(receiver.is_some())..];
        let args: Vec<_> = args.iter().zip(params).map(|(arg, &ty)| self.argument(arg, ty)).collect();
        let mut args: Vec<Expr> = receiver.map(Ok).into_iter().chain(args).collect::<Checked<_>>()?;
        let call = |args| match target {
            Target::Direct(id) => ExprKind::Call(id, args),
            Target::Indirect(address) => ExprKind::CallIndirect(address.into(), args),
        };
        if !shape.result.is_aggregate() {
            return Ok(self.typed(call(args), shape.result, span));
        }
        self.in_temporary(shape.result, span, |_, place| {
            args.insert(0, place.at.address);
            Ok(Expr::new(call(args), hir::Type::Void, span))
        })
    }

    fn argument(&mut self, arg: &'a ast::Expr<'a>, ty: Type) -> Checked<Expr> {
        if ty.is_aggregate() { self.temporary(arg, ty).map(|copy| copy.expr) } else { self.value_as(arg, ty) }
    }
}
