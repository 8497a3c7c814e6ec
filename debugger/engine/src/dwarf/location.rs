//! Where a variable is. Whatever cannot be worked out for certain is missing.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, Encoding, EndianSlice, EvaluationResult, Expression, Reader as _, RunTimeEndian};
use isakit_ops::mask;
use isakit_simulator::debug_info::{Damage, Reader};
use isakit_simulator::stepper::Stepper;
use isakit_spec::RegisterId;

use super::entries::Entry;
use super::types::constant;
use crate::value::{Piece, Source};

/// An expression may loop.
const MAX_OPERATIONS: u32 = 10_000;

#[derive(Clone, Debug, Default)]
pub enum Location {
    #[default]
    Nowhere,
    Constant(i128),
    Bytes(Vec<u8>),
    Fixed(Code),
    List(Vec<(Range<u64>, Code)>),
}

/// A DWARF expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    bytes: Vec<u8>,
    encoding: Encoding,
    endian: RunTimeEndian,
}

/// What an expression may ask about one frame.
pub struct Context<'a> {
    pub stepper: &'a Stepper<'a>,
    pub register: &'a dyn Fn(RegisterId) -> Option<u128>,
    /// Whether those are the registers that the machine holds now.
    pub is_innermost: bool,
    pub cfa: Option<u64>,
    pub frame_base: Option<u64>,
}

impl Location {
    pub fn read(entry: Entry, name: DwAt) -> Result<Location, Damage> {
        let code = |expression| Code::new(expression, entry.unit().encoding());
        Ok(match (entry.own(name), entry.inherited(gimli::DW_AT_const_value)) {
            (Some(value), _) if let Some(expression) = value.exprloc_value() => Location::Fixed(code(expression)),
            (Some(value), _) => {
                let (mut list, mut places) = (entry.check(entry.unit().attr_locations(value))?, Vec::new());
                while let Some(place) = list.as_mut().map_or(Ok(None), |list| entry.check(list.next()))? {
                    places.push((place.range.begin..place.range.end, code(place.data)));
                }
                Location::List(places)
            }
            (None, Some((_, AttributeValue::Block(bytes)))) => Location::Bytes(bytes.to_vec()),
            (None, Some((_, value))) => constant(value).map_or(Location::Nowhere, Location::Constant),
            (None, None) => Location::Nowhere,
        })
    }

    pub fn code_at(&self, pc: u64) -> Option<&Code> {
        match self {
            Location::Fixed(code) => Some(code),
            Location::List(places) => places.iter().find(|place| place.0.contains(&pc)).map(|place| &place.1),
            _ => None,
        }
    }

    /// The storage of a value of so many bits.
    pub fn pieces(&self, pc: u64, bits: u64, context: &Context) -> Vec<Piece> {
        match self {
            Location::Constant(value) if bits <= 128 => vec![Piece { bits, source: Source::Bits(*value as u128) }],
            Location::Bytes(bytes) => vec![Piece { bits, source: Source::Bytes(bytes[..].into()) }],
            _ => self.code_at(pc).and_then(|code| code.pieces(bits, context)).unwrap_or_default(),
        }
    }
}

impl Code {
    pub fn new(Expression(bytes): Expression<Reader>, encoding: Encoding) -> Code {
        Code { bytes: bytes.to_vec(), encoding, endian: bytes.endian() }
    }

    /// Whether it is one constant address, as that of a global is.
    pub fn is_static(&self) -> bool {
        self.bytes.first() == Some(&gimli::DW_OP_addr.0)
            && self.bytes.len() == 1 + usize::from(self.encoding.address_size)
    }

    /// The number that it computes, or that is in the register which it names.
    pub fn number(&self, first: Option<u64>, context: &Context) -> Option<u64> {
        match self.evaluate(first, context)?.first()?.location {
            gimli::Location::Address { address } => Some(address),
            gimli::Location::Value { value } => value.to_u64(u64::MAX).ok(),
            gimli::Location::Register { register } => context.read_register(register).map(|(_, value)| value as u64),
            _ => None,
        }
    }

    fn pieces(&self, whole: u64, context: &Context) -> Option<Vec<Piece>> {
        let machine = context.stepper.machine();
        let piece = |piece: gimli::Piece<Reader>| {
            let bits = match (piece.size_in_bits, piece.bit_offset) {
                (Some(bits), None) => (bits / 8).saturating_mul(machine.data().unit.into()),
                (bits, _) => bits.unwrap_or(whole),
            };
            let source = match piece.location {
                _ if piece.bit_offset.is_some_and(|offset| offset > 0) => None,
                gimli::Location::Address { address } => {
                    Some(Source::Memory(machine.abi.data_memory, address & mask(machine.data().address) as u64))
                }
                gimli::Location::Register { register } => context.read_register(register).map(|(id, value)| {
                    if context.is_innermost { Source::Register(id, value) } else { Source::Bits(value) }
                }),
                // An expression computes no more bits than an address has.
                gimli::Location::Value { value } if bits <= 8 * u64::from(self.encoding.address_size) => {
                    value.to_u64(u64::MAX).ok().map(|value| Source::Bits(value.into()))
                }
                gimli::Location::Bytes { value } => Some(Source::Bytes(value.slice().into())),
                _ => None,
            };
            let fits = |source: &Source| bits <= 128 || matches!(source, Source::Memory(..) | Source::Bytes(_));
            Piece { bits, source: source.filter(fits).unwrap_or(Source::Missing) }
        };
        Some(self.evaluate(None, context)?.into_iter().map(piece).collect())
    }

    fn evaluate(&self, first: Option<u64>, context: &Context) -> Option<Vec<gimli::Piece<Reader<'_>>>> {
        let machine = context.stepper.machine();
        let mut evaluation = Expression(EndianSlice::new(&self.bytes, self.endian)).evaluation(self.encoding);
        evaluation.set_max_iterations(MAX_OPERATIONS);
        first.into_iter().for_each(|value| evaluation.set_initial_value(value));
        let mut request = evaluation.evaluate();
        loop {
            request = match request.ok()? {
                EvaluationResult::Complete => return Some(evaluation.result()),
                EvaluationResult::RequiresRelocatedAddress(address) => {
                    evaluation.resume_with_relocated_address(address)
                }
                EvaluationResult::RequiresCallFrameCfa => evaluation.resume_with_call_frame_cfa(context.cfa?),
                EvaluationResult::RequiresFrameBase => evaluation.resume_with_frame_base(context.frame_base?),
                EvaluationResult::RequiresRegister { register, base_type } if base_type.0 == 0 => {
                    evaluation.resume_with_register(gimli::Value::Generic(context.read_register(register)?.1 as u64))
                }
                EvaluationResult::RequiresMemory { address, size, space: None, base_type } if base_type.0 == 0 => {
                    let address = address & mask(machine.data().address) as u64;
                    let bits =
                        (u32::from(size) * machine.data().unit).min(128 / machine.data().unit * machine.data().unit);
                    let value = context.stepper.read(machine.abi.data_memory, address, bits)?;
                    evaluation.resume_with_memory(gimli::Value::Generic(value as u64))
                }
                _ => return None,
            };
        }
    }
}

impl Context<'_> {
    pub fn read_register(&self, number: gimli::Register) -> Option<(RegisterId, u128)> {
        let id = self.stepper.machine().dwarf_register(number.0)?;
        Some((id, (self.register)(id)?))
    }
}
