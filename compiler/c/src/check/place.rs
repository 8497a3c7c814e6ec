//! Expressions that name an object or a function.

use isakit_hir::{Expr, Operator};

use super::{Checker, Value, emit};
use crate::ast::{self, ExprKind as Syntax, Name, Unary};
use crate::origin::{At, Checked};
use crate::types::{Bits, Kind, Member, Type};

#[derive(Clone)]
pub(super) struct Place {
    pub address: Expr,
    pub ty: Type,
    /// What the address is known to be a multiple of.
    pub align: u64,
    pub bits: Option<Bits>,
    pub at: At,
}

/// What an expression is before it is read.
pub(super) enum Operand {
    Place(Place),
    Value(Value),
}

impl Operand {
    pub fn ty(&self) -> Type {
        match self {
            Operand::Place(Place { ty, .. }) | Operand::Value(Value { ty, .. }) => *ty,
        }
    }
}

impl Place {
    pub fn part(self, offset: u64, ty: Type, bits: Option<Bits>) -> Place {
        let align = 1 << (self.align | offset).trailing_zeros();
        Place { address: emit::offset(self.address, offset), ty, align, bits, at: self.at }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn operand(&mut self, expr: &ast::Expr<'a>) -> Checked<Operand> {
        if self.notes.is_none() {
            return self.unnoted_operand(expr);
        }
        self.unnoted_operand(expr).inspect(|operand| self.note_operand(expr, operand.ty()))
    }

    fn unnoted_operand(&mut self, expr: &ast::Expr<'a>) -> Checked<Operand> {
        let at = expr.at;
        Ok(Operand::Place(match &expr.kind {
            Syntax::Name(text) => return self.name(Name { text, at }),
            Syntax::String(pieces) => self.string(pieces, at)?,
            Syntax::Unary(Unary::Dereference, pointer) => {
                let pointer = self.value(pointer)?;
                self.dereference(pointer, at)?
            }
            Syntax::Index(base, index) => self.element(base, index, at)?,
            Syntax::Member(base, name) => return self.member(base, *name, at),
            Syntax::CompoundLiteral(ty, initialiser) => self.compound_literal(ty, initialiser, at)?,
            Syntax::Generic(subject, associations) => {
                let chosen = self.generic(subject, associations)?;
                return self.operand(chosen);
            }
            Syntax::Call(callee, arguments) => return self.call(callee, arguments, at),
            _ => return self.computed(expr).map(Operand::Value),
        }))
    }

    pub(super) fn value(&mut self, expr: &ast::Expr<'a>) -> Checked<Value> {
        let operand = self.operand(expr)?;
        self.value_of(operand)
    }

    pub(super) fn value_of(&mut self, operand: Operand) -> Checked<Value> {
        match operand {
            Operand::Place(place) => self.read(place),
            Operand::Value(value) => Ok(value),
        }
    }

    pub(super) fn place(&mut self, expr: &ast::Expr<'a>) -> Checked<Place> {
        match self.operand(expr)? {
            Operand::Place(place) => Ok(place),
            Operand::Value(_) => expr.at.fail("expected a variable or another object, found a temporary value"),
        }
    }

    pub(super) fn place_at(&self, address: Expr, ty: Type, at: At) -> Place {
        Place { address, ty, align: self.types.align(ty), bits: None, at }
    }

    pub(super) fn dereference(&mut self, pointer: Value, at: At) -> Checked<Place> {
        match self.types.target(pointer.ty) {
            Some(target) => Ok(self.place_at(pointer.expr, target, at)),
            None => self.mismatch(&pointer, "a pointer"),
        }
    }

    pub(super) fn address_of(&mut self, expr: &ast::Expr<'a>, at: At) -> Checked<Value> {
        let place = self.place(expr)?;
        if place.bits.is_some() {
            return at.fail("a bit-field has no address");
        }
        Ok(Value { expr: place.address, ty: self.types.pointer_to(place.ty), at })
    }

    fn element(&mut self, base: &ast::Expr<'a>, index: &ast::Expr<'a>, at: At) -> Checked<Place> {
        let base = self.operand(base)?;
        // An array in a packed struct is no more aligned than that is.
        let known = match &base {
            Operand::Place(place) if place.ty.is_array() => place.align,
            _ => u64::MAX,
        };
        let (base, index) = (self.value_of(base)?, self.value(index)?);
        if !base.ty.is_pointer() && !index.ty.is_pointer() {
            return self.mismatch(&base, "an array or a pointer");
        }
        let pointer = self.binary(Operator::Add, base, index, at)?;
        self.dereference(pointer, at).map(|place| Place { align: place.align.min(known), ..place })
    }

    fn member(&mut self, base: &ast::Expr<'a>, name: Name, at: At) -> Checked<Operand> {
        let (place, is_temporary) = match self.operand(base)? {
            Operand::Place(place) => (place, false),
            Operand::Value(value) => (self.place_at(value.expr, value.ty, at), true),
        };
        let place = self.select(Place { at, ..place }, name)?;
        if is_temporary && !place.ty.is_array() {
            self.read(place).map(Operand::Value)
        } else {
            Ok(Operand::Place(place))
        }
    }

    pub(super) fn select(&mut self, mut place: Place, name: Name) -> Checked<Place> {
        for index in self.path_to(place.ty, name)? {
            let member = self.member_at(place.ty, index);
            let ty = self.types.qualified(member.ty, place.ty.qualifiers);
            place = place.part(member.offset, ty, member.bits);
            if member.bits.is_some() {
                place.align = place.align.min(member.align);
            }
        }
        Ok(place)
    }

    pub(super) fn member_at(&self, record: Type, index: usize) -> Member<'a> {
        self.types.layout(record).expect("only a complete record has members").members[index]
    }

    pub(super) fn path_to(&self, ty: Type, name: Name) -> Checked<Vec<usize>> {
        self.types.path_to(ty, name.text).ok_or_else(|| {
            let mistake = name.at.error(format!("`{}` has no member `{}`", self.types.show(ty), name.text));
            match (self.types.layout(ty), ty.kind) {
                (Some(layout), _) => mistake
                    .with(|error| error.suggest(name.text, layout.members.iter().filter_map(|member| member.name))),
                (_, Kind::Record(_)) => mistake.help("its members have not been declared"),
                (_, Kind::Pointer(_)) => mistake.help("`->` reaches a member through a pointer"),
                _ => mistake,
            }
        })
    }
}
