//! Names and literals.

use isakit_hir::{Expr, ExprKind};
use isakit_ir::{Initial, Symbol};

use super::place::{Operand, Place};
use super::{Checker, Entity, Value};
use crate::ast::Name;
use crate::literal::{self, Number};
use crate::origin::{At, Checked, Mistake};
use crate::types::{Int, Kind, Length, Rank};

impl<'a> Checker<'a> {
    pub(super) fn name(&mut self, name: Name<'a>) -> Checked<Operand> {
        let Name { text, at } = name;
        Ok(Operand::Place(match self.lookup(text) {
            Some(Entity::Variable(variable)) => self.variable_place(variable, at),
            Some(Entity::External(id)) => self.external_place(id, at),
            Some(Entity::Enumerator(value, int)) => return Ok(Operand::Value(self.integer(value, int, at))),
            Some(Entity::Typedef(_)) => return at.fail(format!("`{text}` is a type")),
            Some(Entity::Broken) => return Err(Mistake::REPORTED),
            None if matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                self.constant_string(self.body.name.bytes().map(u32::from).collect(), self.types.char(), at)
            }
            None => {
                let known = self.scopes.iter().flat_map(|scope| scope.names.keys().copied());
                let mistake = at.error(format!("`{text}` is not declared")).with(|error| error.suggest(text, known));
                self.bind(name, Entity::Broken)?;
                return Err(mistake);
            }
        }))
    }

    pub(super) fn integer(&self, value: i128, int: Int, at: At) -> Value {
        Value { expr: Expr::constant(value as u128, int.lowered(), at.span), ty: int.into(), at }
    }

    pub(super) fn number(&mut self, text: &str, at: At) -> Checked<Value> {
        Ok(match literal::number(text, at)? {
            Number::Float { bits, precision } => {
                let ty = Kind::Float(precision).into();
                Value { expr: Expr::constant(bits, self.types.lowered(ty), at.span), ty, at }
            }
            Number::Integer { value, least, is_unsigned, is_decimal } => {
                let ranks = [Rank::Int, Rank::Long, Rank::LongLong].into_iter().filter(|&rank| rank >= least);
                let fitting = ranks
                    .flat_map(|rank| [true, false].map(|signed| self.types.int(rank, signed)))
                    .filter(|int| if int.signed { !is_unsigned } else { is_unsigned || !is_decimal })
                    .find(|int| int.range().contains(&value.into()));
                self.integer(value.into(), fitting.unwrap_or(self.types.int(Rank::LongLong, false)), at)
            }
        })
    }

    pub(super) fn character(&mut self, text: &str, at: At) -> Checked<Value> {
        let (elements, int) = self.string_elements(&[text], at)?;
        let ty = if int.rank == Rank::PlainChar { self.types.plain_int() } else { int };
        let value = match elements[..] {
            [] => return at.fail("this character literal is empty"),
            [only] => int.value(only.into()),
            _ => elements.iter().fold(0, |value: i128, &element| value << int.width | i128::from(element)),
        };
        Ok(self.integer(value, ty, at))
    }

    /// Without the zero at the end, and their type.
    pub(super) fn string_elements(&self, pieces: &[&str], at: At) -> Checked<(Vec<u32>, Int)> {
        let mut prefixes = pieces.iter().map(|piece| literal::prefix(piece)).filter(|prefix| !prefix.is_empty());
        let prefix = prefixes.next().unwrap_or_default();
        if prefixes.any(|other| other != prefix) {
            return at.fail("these strings have different prefixes");
        }
        let (int, encoding) = match prefix {
            "L" => (self.types.wide_char(), self.types.wide_char().width),
            "u" => (self.types.least(16).with_sign(false), 16),
            "U" => (self.types.least(32).with_sign(false), 32),
            _ => (self.types.char(), 8),
        };
        let pieces = pieces.iter().map(|piece| literal::elements(piece, encoding, int.width, at));
        Ok((pieces.collect::<Checked<Vec<_>>>()?.concat(), int))
    }

    pub(super) fn string(&mut self, pieces: &[&str], at: At) -> Checked<Place> {
        let (elements, int) = self.string_elements(pieces, at)?;
        Ok(self.constant_string(elements, int, at))
    }

    /// Equal strings are one object.
    fn constant_string(&mut self, elements: Vec<u32>, int: Int, at: At) -> Place {
        let (step, length) = (self.types.model.size_of(int.width), elements.len() as u64 + 1);
        let ty = self.types.array_of(int.into(), Length::Fixed(length));
        let key = (elements, step);
        let id = self.strings.get(&key).copied().unwrap_or_else(|| {
            let initial = |(index, &element): (u64, &u32)| Initial {
                offset: index * step,
                width: int.width,
                bits: element.into(),
                address: None,
            };
            let id = self.anonymous_global("string", ty, length * step, true, (0..).zip(&key.0).map(initial).collect());
            self.strings.insert(key, id);
            id
        });
        self.place_at(Expr::new(ExprKind::Address(Symbol::Global(id)), self.types.address(), at.span), ty, at)
    }
}
