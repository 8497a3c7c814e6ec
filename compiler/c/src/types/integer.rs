//! The integer types of a data model, and the conversions among arithmetic types.

use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;

use isakit_hir as hir;
use isakit_ops::{Width, mask, to_signed};

use super::{Kind, Precision, Type, Types};

/// It is narrower than others of its rank if it is a bit-field's, or an exact-width type that does not fill a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    pub rank: Rank,
    pub signed: bool,
    pub width: Width,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    PlainChar,
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

impl Int {
    pub const BOOL: Int = Int { rank: Rank::Bool, signed: false, width: 1 };

    pub fn with_sign(self, signed: bool) -> Int {
        Int { signed, ..self }
    }

    pub fn range(self) -> RangeInclusive<i128> {
        let most = mask(self.width - Width::from(self.signed)) as i128;
        if self.signed { -most - 1..=most } else { 0..=most }
    }

    /// The number that some bits stand for.
    pub fn value(self, bits: u128) -> i128 {
        if self.signed { to_signed(bits, self.width) } else { bits as i128 }
    }

    pub fn lowered(self) -> hir::Type {
        if self.rank == Rank::Bool {
            hir::Type::Bool
        } else {
            hir::Type::Int { width: self.width, signed: self.signed }
        }
    }
}

impl Display for Int {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let name = ["_Bool", "char", "char", "short", "int", "long", "long long"][self.rank as usize];
        match (self.rank, self.signed) {
            (Rank::Char, true) => write!(out, "signed char"),
            (Rank::Bool | Rank::PlainChar, _) | (_, true) => write!(out, "{name}"),
            _ => write!(out, "unsigned {name}"),
        }
    }
}

impl Types<'_> {
    /// `_Bool` and plain `char` have their own signedness.
    pub fn int(&self, rank: Rank, signed: bool) -> Int {
        let model = self.model;
        let least = match rank {
            Rank::Bool => return Int::BOOL,
            Rank::PlainChar => return Int { rank, signed: model.signed_char, width: model.unit },
            Rank::Char => model.unit,
            Rank::Short => 16,
            Rank::Int => model.int,
            Rank::Long => model.pointer.max(model.int).max(32),
            Rank::LongLong => 64,
        };
        Int { rank, signed, width: least.next_multiple_of(model.unit).min(64) }
    }

    pub fn plain_int(&self) -> Int {
        self.int(Rank::Int, true)
    }

    pub fn char(&self) -> Int {
        self.int(Rank::PlainChar, true)
    }

    /// The narrowest signed type of at least this width, which is `int` if that is one.
    pub fn least(&self, width: Width) -> Int {
        let ints = [Rank::Int, Rank::Char, Rank::Short, Rank::Long, Rank::LongLong].map(|rank| self.int(rank, true));
        ints.into_iter().filter(|int| int.width >= width).min_by_key(|int| int.width).unwrap_or(ints[4])
    }

    /// `size_t`.
    pub fn size_int(&self) -> Int {
        self.least(self.model.pointer.max(self.model.int)).with_sign(false)
    }

    /// `wchar_t`.
    pub fn wide_char(&self) -> Int {
        self.plain_int().with_sign(self.model.calls != Some(isakit_ir::Calls::Aapcs64))
    }

    pub fn promoted(&self, int: Int) -> Int {
        let plain = self.plain_int();
        match int.width {
            width if width < plain.width => plain,
            width if width == plain.width && (int.rank < Rank::Int || width < self.int(int.rank, true).width) => {
                plain.with_sign(int.signed)
            }
            _ => int,
        }
    }

    /// The value of a bit-field has a width that no object has.
    pub fn storable(&self, ty: Type) -> Type {
        let Some(int) = ty.int().filter(|int| int.width % 8 != 0 || !int.width.is_power_of_two()) else { return ty };
        Type { kind: Kind::Int(self.int(int.rank, int.signed)), ..ty }
    }

    /// What an argument becomes where no prototype gives its type.
    pub fn promoted_argument(&self, ty: Type) -> Type {
        match ty.kind {
            Kind::Int(int) => {
                let promoted = self.promoted(int);
                self.int(promoted.rank, promoted.signed).into()
            }
            Kind::Float(Precision::Single) => Kind::Float(Precision::Double).into(),
            _ => ty,
        }
    }

    /// The usual arithmetic conversions.
    pub fn common(&self, left: Type, right: Type) -> Option<Type> {
        Some(match (left.kind, right.kind) {
            (Kind::Float(left), Kind::Float(right)) => Kind::Float(left.max(right)).into(),
            (float @ Kind::Float(_), Kind::Int(_)) | (Kind::Int(_), float @ Kind::Float(_)) => float.into(),
            (Kind::Int(left), Kind::Int(right)) => {
                let mut pair = [self.promoted(left), self.promoted(right)];
                pair.sort_by_key(|int| (int.width, int.rank));
                let [lesser, greater] = pair;
                greater.with_sign(greater.signed && (lesser.signed || lesser.width < greater.width)).into()
            }
            _ => return None,
        })
    }
}
