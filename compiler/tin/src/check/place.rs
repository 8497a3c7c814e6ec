//! Places in memory: variables, elements, fields and the targets of pointers; and assignment to them.

use std::rc::Rc;

use isakit_hir::{self as hir, Expr, ExprKind, Operator};
use isakit_ir::{Access, Field, Space, Symbol};
use isakit_source::{Diagnostic, Span};

use super::items::{Meaning, Record};
use super::types::Type;
use super::{Checked, Checker, Typed};
use crate::ast::{self, ExprKind as Syntax, Unary};

#[derive(Clone)]
pub(super) struct Place {
    pub at: hir::Place,
    pub ty: Type,
    /// False within a constant or a temporary.
    writable: bool,
}

/// What an expression is before it is read.
pub(super) enum Operand {
    Place(Place),
    Value(Typed),
}

impl Place {
    pub fn new(address: Expr, ty: Type) -> Place {
        Place { at: hir::Place { address, access: Access::new(Space::Data, false) }, ty, writable: true }
    }

    /// The part of this place that lies `offset` units into it.
    pub fn part(mut self, offset: u64, ty: Type, field: Option<Field>) -> Place {
        if offset != 0 {
            self.at.address = self.at.address.with_constant(Operator::Add, offset.into());
        }
        self.at.access.field = field.filter(|_| !ty.is_aggregate());
        Place { ty, ..self }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn operand(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Operand> {
        self.unnoted_operand(expr).inspect(|operand| {
            let (Operand::Place(Place { ty, .. }) | Operand::Value(Typed { ty, .. })) = operand;
            self.note(|notes| notes.typed(expr, *ty));
        })
    }

    fn unnoted_operand(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Operand> {
        let span = expr.span;
        let inner = |this: &mut Self, inner| this.deeper(span, |this| this.operand(inner));
        if let Some(meaning) = self.path("name", expr)? {
            self.note(|notes| notes.mentioned(expr, &meaning));
            return self.variable(meaning, last_name(expr));
        }
        Ok(Operand::Place(match &expr.kind {
            Syntax::Unary(Unary::Dereference, pointer) => {
                let pointer = self.value(pointer);
                self.dereference(pointer, "a pointer")?
            }
            Syntax::Index(base, index) => {
                let (operand, index) = (inner(self, base), self.value(index));
                self.element(operand?, base.span, index, span)?
            }
            Syntax::Field(base, name) => {
                let operand = inner(self, base)?;
                self.field(operand, base.span, *name)?
            }
            _ => match self.value(expr) {
                Typed { expr, ty } if ty.is_aggregate() => Place { writable: false, ..Place::new(expr, ty) },
                value => return Ok(Operand::Value(value)),
            },
        }))
    }

    pub(super) fn read(&mut self, operand: Operand, span: Span) -> Typed {
        match operand {
            Operand::Value(value) => value,
            Operand::Place(Place { at, ty, .. }) if ty.is_aggregate() => {
                Typed { expr: Expr { span, ..at.address }, ty }
            }
            Operand::Place(Place { at, ty, .. }) => Typed { expr: at.load(self.lowered(ty), span), ty },
        }
    }

    /// Stores a value that has the place's type.
    pub(super) fn write(&mut self, place: Place, value: Expr, span: Span) -> Checked<Expr> {
        if place.ty.is_aggregate() { self.fill(place, Some(value), span) } else { Ok(place.at.store(value, span)) }
    }

    /// Copies an array or a struct from an address, or with none clears it.
    pub(super) fn fill(&mut self, place: Place, from: Option<Expr>, span: Span) -> Checked<Expr> {
        let layout = self.layout(place.ty, span)?;
        let from = from.map(|address| Place::new(address, place.ty).at.into());
        let kind = ExprKind::Fill { to: place.at.into(), from, size: layout.size, align: layout.align };
        Ok(Expr::new(kind, hir::Type::Void, span))
    }

    pub(super) fn assign(
        &mut self,
        operator: Option<Operator>,
        target: &'a ast::Expr<'a>,
        value: &'a ast::Expr<'a>,
        span: Span,
    ) -> Checked<Typed> {
        let place = match self.operand(target) {
            Ok(Operand::Place(place)) if place.writable => Ok(place),
            Ok(Operand::Value(Typed { ty: Type::Error, .. })) | Err(_) => Err(super::Reported),
            Ok(_) => self.fail(target.span, "this cannot be assigned to: it is a constant or a temporary value"),
        };
        let ty = place.as_ref().map_or(Type::Error, |place| place.ty);
        let value = match operator {
            None => self.value_as(value, ty)?,
            Some(operator) => {
                let (current, value) = (self.typed(ExprKind::Current, ty, target.span), self.value(value));
                let result = self.binary(operator, current, value, span)?;
                self.coerce(result, ty)?
            }
        };
        self.write(place?, value, span).map(Typed::void)
    }

    pub(super) fn address_of(&mut self, operand: &'a ast::Expr<'a>, span: Span) -> Checked<Typed> {
        match self.operand(operand)? {
            Operand::Place(Place { at, ty, .. }) => {
                Ok(Typed { ty: self.types.pointer(ty, at.access.volatile), expr: Expr { span, ..at.address } })
            }
            Operand::Value(value) if value.ty == Type::Error => Ok(value),
            Operand::Value(Typed { ty: Type::Function(_), .. }) => {
                self.fail(span, "a function is a value already, so it needs no `&`")
            }
            Operand::Value(_) => self.fail(operand.span, "this is not in memory, so it has no address"),
        }
    }

    pub(super) fn variable(&mut self, meaning: Meaning, name: ast::Name) -> Checked<Operand> {
        let span = name.span;
        Ok(Operand::Place(match meaning {
            Meaning::Local(local, ty) => {
                let ty = self.body.inference.current(ty);
                self.local_place(local, ty, span)
            }
            Meaning::Indirect(local, ty) => self.indirect_place(local, ty, span),
            Meaning::Global(id, ty) => {
                let address = Expr::new(ExprKind::Address(Symbol::Global(id)), self.address_type(), span);
                Place { writable: !self.program.globals[id].read_only, ..Place::new(address, ty) }
            }
            Meaning::Constant(value) => {
                return Ok(Operand::Value(Typed { expr: Expr { span, ..value.expr }, ..value }));
            }
            Meaning::Function(signature) => return self.function_value(&signature, span).map(Operand::Value),
            Meaning::Module(_) => return self.fail(span, format!("`{}` is a module, not a value", name.text)),
            Meaning::OutOfReach => {
                let error = Diagnostic::at(span, format!("`{}` belongs to the function around this one", name.text));
                return Err(self.report(error.help("a function value holds no variables, so pass it as an argument")));
            }
            Meaning::Struct(_) | Meaning::Alias(_) => {
                return self.fail(span, format!("`{}` is a type, not a value", name.text));
            }
        }))
    }

    fn dereference(&mut self, pointer: Typed, needed: &str) -> Checked<Place> {
        let Type::Pointer { to, volatile } = pointer.ty else { return self.mismatch(&pointer, needed) };
        let mut place = Place::new(pointer.expr, self.types.get(to));
        place.at.access.volatile = volatile;
        Ok(place)
    }

    fn element(&mut self, base: Operand, base_span: Span, index: Typed, span: Span) -> Checked<Place> {
        let mut place = match base {
            Operand::Place(place @ Place { ty: Type::Array(element, length), .. }) => {
                // One past the end is allowed, for its address.
                if let Some(at) = self.integer_constant(&index).filter(|at| !(0..=length.into()).contains(at)) {
                    return self.fail(index.expr.span, format!("index {at} is outside an array of {length} elements"));
                }
                place.part(0, self.types.get(element), None)
            }
            other => {
                let pointer = self.read(other, base_span);
                self.dereference(pointer, "an array or a pointer")?
            }
        };
        place.at.address = self.step(Operator::Add, place.at.address, place.ty, index, span)?;
        Ok(place)
    }

    fn field(&mut self, base: Operand, base_span: Span, name: ast::Name) -> Checked<Place> {
        let (place, record) = self.struct_place(base, base_span)?;
        self.member(place, &record, name)
    }

    /// The struct that stands before a `.`, or that a pointer there points to.
    pub(super) fn struct_place(&mut self, base: Operand, span: Span) -> Checked<(Place, Rc<Record<'a>>)> {
        let place = match base {
            Operand::Place(place @ Place { ty: Type::Struct(_), .. }) => place,
            other => {
                let pointer = self.read(other, span);
                self.dereference(pointer, "a struct or a pointer to one")?
            }
        };
        let Type::Struct(id) = place.ty else { return self.mismatch(&Typed::empty(place.ty, span), "a struct") };
        Ok((place, self.record(id, span)?))
    }

    pub(super) fn member(&mut self, place: Place, record: &Record, name: ast::Name) -> Checked<Place> {
        let Some(&(ty, offset)) = record.fields.get(name.text) else {
            let error = match self.items.method(record.id, name.text) {
                Some(_) => Diagnostic::at(name.span, format!("`{}` is a method, not a field", name.text))
                    .help(format!("call it, as in `.{}()`", name.text)),
                None => self.unknown("field", name, record.fields.keys().copied()),
            };
            return Err(self.report(error));
        };
        Ok(place.part(offset, ty, Some(Field { record_size: record.layout.size as u32, offset: offset as u32 })))
    }
}

/// What a message calls a name or a path, and all of its span.
pub(super) fn last_name<'a>(expr: &ast::Expr<'a>) -> ast::Name<'a> {
    let text = match expr.kind {
        Syntax::Name(text) | Syntax::Field(_, ast::Name { text, .. }) => text,
        _ => "fun",
    };
    ast::Name { text, span: expr.span }
}
