//! Calls, of the program's functions and of the built-in ones.

use isakit_hir::{self as hir, Expr, ExprKind, LocalData, Operator};
use isakit_ir::{Access, FunctionId, Intrinsic, Linkage, Space};
use isakit_source::Span;

use super::items::{Meaning, Signature};
use super::place::Place;
use super::types::{Int, Type};
use super::{Checked, Checker, Typed};
use crate::ast;

#[derive(Clone, Copy)]
enum BuiltIn {
    Print,
    LoadCode,
    Plain(Intrinsic),
}

/// Each built-in function's name and how many arguments it takes.
const BUILT_INS: [(&str, usize, BuiltIn); 11] = [
    ("print", 1, BuiltIn::Print),
    ("putchar", 1, BuiltIn::Plain(Intrinsic::PutChar)),
    ("getchar", 0, BuiltIn::Plain(Intrinsic::GetChar)),
    ("exit", 1, BuiltIn::Plain(Intrinsic::Exit)),
    ("cycles", 0, BuiltIn::Plain(Intrinsic::Cycles)),
    ("__syscall", 4, BuiltIn::Plain(Intrinsic::SystemCall)),
    ("__read_byte", 0, BuiltIn::Plain(Intrinsic::ReadByte)),
    ("__end_of_input", 0, BuiltIn::Plain(Intrinsic::EndOfInput)),
    ("__save_return", 1, BuiltIn::Plain(Intrinsic::SaveReturn)),
    ("__restore_return", 1, BuiltIn::Plain(Intrinsic::RestoreReturn)),
    ("__load_code", 1, BuiltIn::LoadCode),
];

pub(super) fn built_in_names<'n>() -> impl Iterator<Item = &'n str> {
    BUILT_INS.iter().map(|entry| entry.0)
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, name: ast::Name, args: &'a [ast::Expr<'a>], span: Span) -> Checked<Typed> {
        let built_in =
            BUILT_INS.iter().find(|entry| entry.0 == name.text).filter(|_| self.items.find(name.text).is_none());
        if let Some(&(_, count, built_in)) = built_in {
            let args: Vec<Typed> = args.iter().map(|arg| self.value(arg)).collect();
            self.require_count(name, count, args.len(), span)?;
            return self.built_in(built_in, args, span);
        }
        let signature = match self.lookup("function", name) {
            Ok(Meaning::Function(signature)) => {
                self.require_count(name, signature.params.len(), args.len(), span).map(|()| signature)
            }
            Ok(_) => self.fail(name.span, format!("`{}` is not a function", name.text)),
            Err(reported) => Err(reported),
        };
        if signature.is_err() {
            args.iter().for_each(|arg| drop(self.value(arg)));
        }
        self.call_function(&*signature?, args, span)
    }

    fn require_count(&mut self, name: ast::Name, count: usize, given: usize, span: Span) -> Checked<()> {
        let plural = if count == 1 { "" } else { "s" };
        if count == given {
            Ok(())
        } else {
            self.fail(span, format!("`{}` takes {count} argument{plural}, not {given}", name.text))
        }
    }

    fn call_function(&mut self, signature: &Signature, args: &'a [ast::Expr<'a>], span: Span) -> Checked<Typed> {
        let args: Vec<_> = args.iter().zip(&signature.params).map(|(arg, &ty)| self.argument(arg, ty)).collect();
        let mut args: Vec<Expr> = args.into_iter().collect::<Checked<_>>()?;
        if !signature.result.is_aggregate() {
            return Ok(self.typed(ExprKind::Call(signature.id, args), signature.result, span));
        }
        self.in_temporary(signature.result, span, |_, place| {
            args.insert(0, place.at.address);
            Ok(Expr::new(ExprKind::Call(signature.id, args), hir::Type::Void, span))
        })
    }

    fn argument(&mut self, arg: &'a ast::Expr<'a>, ty: Type) -> Checked<Expr> {
        if ty.is_aggregate() { self.temporary(arg, ty).map(|copy| copy.expr) } else { self.value_as(arg, ty) }
    }

    fn built_in(&mut self, built_in: BuiltIn, mut args: Vec<Typed>, span: Span) -> Checked<Typed> {
        let model = self.program.model;
        let unsigned = |width| Type::Int(Int::sized(width, false));
        let intrinsic = match built_in {
            BuiltIn::Print => return self.print(args.remove(0), span).map(Typed::void),
            BuiltIn::LoadCode => {
                let address = self.cast(args.remove(0), unsigned(model.code_pointer))?;
                let place = hir::Place { address, access: Access::new(Space::Code, false) };
                return Ok(self.typed(ExprKind::Load(place.into()), unsigned(model.unit), span));
            }
            BuiltIn::Plain(intrinsic) => intrinsic,
        };
        // The type of each argument, of the intrinsic's result, and of that result as Tin sees it.
        let (param, raw, result) = match intrinsic {
            Intrinsic::GetChar => (Type::Void, Type::Int(Int::sized(16, true)), Type::Int(self.native(true))),
            Intrinsic::ReadByte => (Type::Void, Type::BYTE, Type::BYTE),
            Intrinsic::EndOfInput => (Type::Void, Type::Bool, Type::Bool),
            Intrinsic::Cycles => (Type::Void, unsigned(32), unsigned(32)),
            Intrinsic::SetJump | Intrinsic::LongJump | Intrinsic::Barrier => unreachable!("Tin has no name for these"),
            Intrinsic::SaveReturn | Intrinsic::RestoreReturn => (unsigned(model.pointer), Type::Void, Type::Void),
            Intrinsic::SystemCall => (unsigned(model.word), unsigned(model.word), Type::Int(self.native(false))),
            Intrinsic::Exit => (Type::BYTE, Type::Never, Type::Never),
            Intrinsic::PutChar | Intrinsic::Print { .. } => (Type::BYTE, Type::Void, Type::Void),
        };
        let convert = |arg: Typed| match intrinsic {
            Intrinsic::PutChar | Intrinsic::Exit if !arg.ty.is_integer() => self.mismatch(&arg, "an integer"),
            _ => {
                let arg = self.decayed(arg);
                self.cast(arg, param)
            }
        };
        let args = args.into_iter().map(convert).collect::<Checked<_>>()?;
        let call = self.typed(ExprKind::Intrinsic(intrinsic, args), raw, span);
        Ok(Typed { expr: call.expr.convert(self.lowered(result)), ty: result })
    }

    fn print(&mut self, value: Typed, span: Span) -> Checked<Expr> {
        let value = self.decayed(value);
        let number = |expr: Expr| ExprKind::Intrinsic(Intrinsic::Print { signed: expr.ty.is_signed() }, vec![expr]);
        let kind = match value.ty {
            Type::Bool => number(value.expr.convert(hir::Type::unsigned(8))),
            Type::Pointer { to, .. } if self.types.get(to) == Type::BYTE => {
                ExprKind::Call(self.text_printer(span), vec![value.expr])
            }
            ty if ty.is_integer() => number(self.concrete(value).expr),
            _ => return self.mismatch(&value, "an integer, a `bool` or a string"),
        };
        Ok(Expr::new(kind, hir::Type::Void, span))
    }

    /// The function `fun (text: *u8) { for (; *text != 0; text += 1) putchar(*text); putchar('\n'); }`.
    fn text_printer(&mut self, span: Span) -> FunctionId {
        if let Some(id) = self.text_printer {
            return id;
        }
        let (model, pointer, byte) = (self.program.model, self.address_type(), hir::Type::unsigned(8));
        let mut function = hir::Function::new("print.text", Linkage::Internal, hir::Type::Void, span);
        let (size, align) = (model.size_of(model.pointer), model.align_of(model.pointer));
        let local = function.locals.push(LocalData { size, align, variable: Some("text".into()) });
        let variable = || self.local_place(local, Type::Null, span).at;
        let character = || Place::new(variable().load(pointer, span), Type::BYTE).at.load(byte, span);
        let put =
            |character| Expr::new(ExprKind::Intrinsic(Intrinsic::PutChar, vec![character]), hir::Type::Void, span);
        let next = variable().load(pointer, span).with_constant(Operator::Add, model.size_of(8).into());
        let each = ExprKind::Loop {
            condition: Some(character().with_constant(Operator::NotEqual, 0).into()),
            body: put(character()).into(),
            step: Some(variable().store(next, span).into()),
        };
        let body = vec![Expr::new(each, hir::Type::Void, span), put(Expr::constant(b'\n'.into(), byte, span))];
        (function.params, function.body) = (vec![(local, pointer)], Some(Expr::sequence(body, span)));
        *self.text_printer.insert(self.program.functions.push(function))
    }
}
