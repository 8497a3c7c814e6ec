//! A typed value and the storage that holds it, which may be in pieces.

use std::ops::Range;
use std::rc::Rc;

use isakit_ops::{Width, mask, to_signed};
use isakit_simulator::stepper::{Edit, Stepper};
use isakit_source::Diagnostic;
use isakit_spec::{Endian, MemoryId, RegisterId};

use crate::dwarf::{Kind, Style, Type};
use crate::{Result, fail};

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Rc<Type>,
    /// In the order of memory. Whatever lies beyond them is missing.
    pieces: Rc<[Piece]>,
    /// Where in them the value starts, in bits.
    offset: u64,
    pub home: Home,
}

/// For how long a value stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Always,
    /// While its function's frame lasts.
    Frame,
    /// Perhaps only until the next instruction.
    Moving,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub bits: u64,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    Memory(MemoryId, u64),
    /// With its contents, of which the piece is the low bits.
    Register(RegisterId, u128),
    Pc(u64),
    Bits(u128),
    /// Units of the data memory, as a file stores them.
    Bytes(Rc<[u8]>),
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    OptimisedOut,
    Unmapped(u64),
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Unreadable::OptimisedOut => formatter.write_str("optimised out"),
            Unreadable::Unmapped(address) => write!(formatter, "at {address:#x}, which has no storage"),
        }
    }
}

impl From<Unreadable> for Diagnostic {
    fn from(cause: Unreadable) -> Diagnostic {
        Diagnostic::new(format!("the value is {cause}"))
    }
}

/// Bits of a scalar that lie together in one unit or register.
struct Run {
    /// For memory, the address is that of the unit.
    source: Source,
    contents: u128,
    /// The lowest of them in the contents, and in the scalar.
    from: Width,
    to: Width,
    bits: Width,
}

impl Value {
    pub fn new(ty: Rc<Type>, pieces: Vec<Piece>, home: Home) -> Value {
        Value { ty, pieces: pieces.into(), offset: 0, home }
    }

    pub fn whole(ty: Rc<Type>, source: Source) -> Value {
        let (bits, home) = match source {
            // An array may be indexed beyond its stated length.
            Source::Memory(..) => (u64::MAX, Home::Always),
            _ => (ty.bits, Home::Moving),
        };
        Value::new(ty, vec![Piece { bits, source }], home)
    }

    pub fn number(number: i128) -> Value {
        Value::whole(Type::integer("number", 128, true, Style::Number), Source::Bits(number as u128))
    }

    /// A field or an element.
    pub fn part(&self, ty: Rc<Type>, offset: u64) -> Value {
        Value { ty, pieces: self.pieces.clone(), offset: self.offset.saturating_add(offset), home: self.home }
    }

    /// The units that hold it, if it is all in one stretch of memory.
    pub fn addresses(&self, stepper: &Stepper) -> Option<(MemoryId, Range<u64>)> {
        let [Piece { source: Source::Memory(memory, start), .. }] = self.pieces[..] else { return None };
        let unit = u64::from(stepper.machine().memories[memory].unit);
        let end = self.offset.saturating_add(self.ty.bits).div_ceil(unit);
        Some((memory, start.saturating_add(self.offset / unit)..start.saturating_add(end)))
    }

    /// The value of an integer or a pointer.
    pub fn integer(&self, stepper: &Stepper) -> Result<i128> {
        match self.ty.kind {
            Kind::Integer { .. } | Kind::Pointer(_) => Ok(self.extend(self.bits(stepper)?)),
            _ => fail(format!("a value of type `{}` is not a whole number", self.ty.name)),
        }
    }

    /// What a scalar's storage means as an integer.
    pub fn extend(&self, bits: u128) -> i128 {
        match self.ty.kind {
            Kind::Integer { width, signed: true, .. } => to_signed(bits, width),
            Kind::Integer { width, .. } => (bits & mask(width)) as i128,
            _ => bits as i128,
        }
    }

    /// The storage of a scalar.
    pub fn bits(&self, stepper: &Stepper) -> Result<u128, Unreadable> {
        Ok(self.runs(stepper)?.iter().fold(0, |all, run| all | (run.contents >> run.from & mask(run.bits)) << run.to))
    }

    /// What would make an integer or a pointer hold a number.
    pub fn assign(&self, stepper: &Stepper, number: i128) -> Result<Vec<Edit>> {
        let width = match self.ty.kind {
            Kind::Integer { style: Style::Boolean, .. } => 1,
            Kind::Integer { width, .. } => width,
            Kind::Pointer(_) => self.ty.bits.clamp(1, 128) as Width,
            _ => return fail(format!("a value of type `{}` cannot be set; set an integer in it", self.ty.name)),
        };
        if number as u128 > mask(width) && to_signed(number as u128, width) != number {
            return fail(format!("{number} does not fit in `{}`", self.ty.name));
        }
        let number = self.extend(number as u128 & mask(width));
        let edit = |run: Run| {
            let value =
                run.contents & !(mask(run.bits) << run.from) | (number as u128 >> run.to & mask(run.bits)) << run.from;
            match run.source {
                Source::Memory(memory, address) => Ok(Edit::Unit { memory, address, value: value as u64 }),
                // Compilers may rely on a narrow value's being extended through its register.
                Source::Register(id, _) if self.pieces.len() == 1 && self.pieces[0].bits == self.ty.bits => {
                    Ok(Edit::Register(id, number as u128))
                }
                Source::Register(id, _) => Ok(Edit::Register(id, value)),
                Source::Pc(_) => Ok(Edit::Pc(value as u64)),
                _ => fail("the value is not stored anywhere that can be changed"),
            }
        };
        self.runs(stepper)?.into_iter().map(edit).collect()
    }

    fn runs(&self, stepper: &Stepper) -> Result<Vec<Run>, Unreadable> {
        let (machine, total) = (stepper.machine(), self.ty.bits.min(128));
        let (mut runs, mut done) = (Vec::new(), 0);
        while done < total {
            let (piece, at) = self.piece_at(self.offset.saturating_add(done)).ok_or(Unreadable::OptimisedOut)?;
            let memory = if let Source::Memory(id, _) = piece.source { &machine.memories[id] } else { machine.data() };
            let (unit, mut source) = (u64::from(memory.unit), piece.source.clone());
            let (contents, size) = match &mut source {
                Source::Memory(id, address) => {
                    *address = address.saturating_add(at / unit);
                    (stepper.read(*id, *address, memory.unit).ok_or(Unreadable::Unmapped(*address))?, unit)
                }
                Source::Bytes(bytes) => {
                    (memory.unit_at(bytes, at / unit).ok_or(Unreadable::OptimisedOut)?.into(), unit)
                }
                Source::Register(_, contents) | Source::Bits(contents) => (*contents, piece.bits),
                Source::Pc(pc) => ((*pc).into(), piece.bits),
                Source::Missing => return Err(Unreadable::OptimisedOut),
            };
            let bits = (total - done).min(size - at % size).min(piece.bits - at);
            let low =
                |start: u64, size: u64| if memory.endian == Endian::Big { size - start - bits } else { start } as Width;
            runs.push(Run { source, contents, from: low(at % size, size), to: low(done, total), bits: bits as Width });
            done += bits;
        }
        Ok(runs)
    }

    /// The piece that holds a bit, and where in it that is.
    fn piece_at(&self, mut bit: u64) -> Option<(&Piece, u64)> {
        for piece in self.pieces.iter() {
            match bit.checked_sub(piece.bits) {
                Some(later) => bit = later,
                None => return Some((piece, bit)),
            }
        }
        None
    }

    /// Whether nothing at all is known of it.
    pub fn is_missing(&self) -> bool {
        self.pieces.iter().all(|piece| matches!(piece.source, Source::Missing))
    }
}
