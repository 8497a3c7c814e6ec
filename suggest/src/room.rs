//! The shape that new instructions take, and the codes that are free for them.
//!
//! They copy the layout of the machine's own sum of registers. Where codes are plenty, some of its fixed bits are given
//! up to the offset of an address.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use isakit_ops::{Node, NodeId, Op, mask};
use isakit_spec::semantics::{Place, Statement};
use isakit_spec::{Body, Encoding, Endian, Form, FormId, Machine, OperandKind};

/// How many codes are looked at.
const MAX_TRIES: u128 = 1 << 16;
const OFFSET_BITS: RangeInclusive<u32> = 4..=8;

pub struct Room {
    /// The names of the operands: the destination, the other registers, and then any offset.
    pub fields: Vec<String>,
    pub registers: usize,
    pub offset_bits: Option<u32>,
    /// The most registers that a new instruction may read.
    pub reads: usize,
    /// Those of the sum.
    pub cycles: u32,
    pub codes: Vec<u128>,
    /// For each bit of the instruction, from the least significant, the field and the bit of that which it holds.
    layout: Vec<Option<(usize, u32)>>,
}

/// The bits that an encoding fixes, and their values.
type Pattern = (u128, u128);

impl Room {
    /// With up to `wanted` codes. None if the machine has no such sum, or no code to spare.
    pub fn find(machine: &Machine, reads: Option<usize>, wanted: usize) -> Option<Room> {
        // It would take too long to show that a code is free.
        (!machine.is_large()).then_some(())?;
        let real = Vec::from_iter(machine.all_forms().filter_map(|id| match &machine.forms[id].body {
            Body::Encoded(encoding) => Some((id, encoding)),
            Body::Expanded(_) => None,
        }));
        let mut sums = Vec::from_iter(
            real.iter().filter_map(|&(id, encoding)| Some((id, encoding, destination(machine, id, encoding)?))),
        );
        sums.sort_by_key(|&(id, ..)| Reverse(machine.forms[id].operands.len()));
        sums.into_iter().find_map(|(id, encoding, destination)| {
            let form = &machine.forms[id];
            let others = (0..form.operands.len()).filter(|&operand| operand != destination);
            let order = Vec::from_iter([destination].into_iter().chain(others));
            let mut layout = vec![None; (form.size * machine.code().unit) as usize];
            for field in &encoding.fields {
                let start = position(machine, form, field.unit)? + field.shift;
                let own = order.iter().position(|&it| it == field.operand)?;
                (0..field.bits).for_each(|bit| layout[(start + bit) as usize] = Some((own, field.low + bit)));
            }
            let sum = fixed_bits(machine, form, encoding);
            let taken = Vec::from_iter(real.iter().map(|(_, other)| fixed_bits(machine, form, other)));
            let codes_beside = |offset| free_codes(sum, offset, &taken, wanted);
            let offset = offset_places(sum.0).find(|&offset| codes_beside(offset).len() == wanted).unwrap_or(0);
            let (registers, bits, codes) = (order.len(), offset.count_ones(), codes_beside(offset));
            (0..bits).for_each(|bit| layout[(offset.trailing_zeros() + bit) as usize] = Some((registers, bit)));
            let offset_bits = (bits > 0).then_some(bits);
            let names = order.iter().map(|&operand| form.operands[operand].name.clone());
            // Named by its width, it means the same if an earlier suggestion has declared it.
            let fields = names.chain(offset_bits.map(|bits| format!("fused_imm{bits}"))).collect();
            let reads = reads.unwrap_or(registers).min(registers);
            (!codes.is_empty()).then_some(Room {
                fields,
                registers,
                offset_bits,
                reads,
                cycles: form.cycles,
                codes,
                layout,
            })
        })
    }

    pub fn holds_offset(&self, offset: i128) -> bool {
        offset == 0 || self.offset_bits.is_some_and(|bits| matches!(offset >> (bits - 1), -1 | 0))
    }

    /// The `encoding` of an instruction with this code. A field that it does not use is zero.
    pub fn encoding(&self, code: u128, used: &[usize]) -> String {
        let bits = self
            .layout
            .iter()
            .enumerate()
            .rev()
            .map(|(at, held)| (code >> at & 1, held.filter(|it| used.contains(&it.0))));
        let bits = Vec::from_iter(bits);
        let runs = bits.chunk_by(|high, low| high.1 == low.1.map(|(field, bit)| (field, bit + 1)));
        let pieces = runs.map(|run| match run[0].1.zip(run[run.len() - 1].1) {
            None => String::from_iter(run.iter().map(|bit| bit.0.to_string())),
            Some(((field, _), _)) if self.layout.iter().flatten().filter(|it| it.0 == field).count() == run.len() => {
                self.fields[field].clone()
            }
            Some(((field, high), (_, low))) => format!("{}[{high}:{low}]", self.fields[field]),
        });
        Vec::from_iter(pieces).join(" ")
    }
}

/// The operand that takes the result, if the form is a sum of two general registers and names nothing else.
fn destination(machine: &Machine, id: FormId, encoding: &Encoding) -> Option<usize> {
    let (form, semantics) = (&machine.forms[id], machine.semantics(id)?);
    let is_general = |kind| matches!(kind, OperandKind::Register(file) if machine.abi.allocate.iter().all(|it| machine.files[file].registers.contains(it)));
    let is_plain = (2..=3).contains(&form.operands.len())
        && form.operands.iter().all(|it| is_general(it.kind))
        && encoding.codings.is_empty();
    (is_plain && form.size * machine.code().unit <= u128::BITS).then_some(())?;
    let is_read = |node: NodeId| {
        semantics
            .body
            .iter()
            .any(|it| matches!(*it, Statement::Read { result, place: Place::Operand(_) } if result == node))
    };
    semantics.body.iter().find_map(|statement| match *statement {
        Statement::Write { place: Place::Operand(operand), value } => {
            matches!(semantics.graph.node(value), Node::Op(Op::Add, [x, y, _]) if is_read(x) && is_read(y))
                .then_some(operand)
        }
        _ => None,
    })
}

/// Where the unit at this offset starts, when the form's units are read as one number.
fn position(machine: &Machine, form: &Form, unit: usize) -> Option<u32> {
    let from_end = form.size.checked_sub(unit as u32 + 1)?;
    Some(machine.code().unit * if machine.code().endian == Endian::Little { unit as u32 } else { from_end })
}

/// The mask and the values of an encoding's fixed bits, in the units that `form` spans.
fn fixed_bits(machine: &Machine, form: &Form, encoding: &Encoding) -> Pattern {
    let units =
        encoding.fixed.iter().enumerate().filter_map(|(unit, &bits)| Some((position(machine, form, unit)?, bits)));
    units.fold((0, 0), |all, (at, (fixed, bits))| (all.0 | u128::from(fixed) << at, all.1 | u128::from(bits) << at))
}

/// Masks of the top bits of each run of fixed ones, the widest first.
fn offset_places(fixed: u128) -> impl Iterator<Item = u128> {
    let tops = (0..u128::BITS).rev().filter(move |&at| fixed >> at & 3 == 1);
    let masks = move |bits| tops.clone().filter_map(move |top| Some(mask(bits) << (top + 1).checked_sub(bits)?));
    OFFSET_BITS.rev().flat_map(masks).filter(move |offset| offset & !fixed == 0)
}

/// Those that no instruction could be read as, whatever the bits of `offset` are. The bits that tell the sum from its
/// siblings are changed first.
fn free_codes((fixed, own): Pattern, offset: u128, taken: &[Pattern], wanted: usize) -> Vec<u128> {
    let siblings = taken.iter().filter(|other| other.0 == fixed).fold(0, |all, other| all | (other.1 ^ own));
    let (fixed, own) = (fixed & !offset, own & !offset);
    let places = |bits: u128| (0..u128::BITS).rev().filter(move |at| bits >> at & 1 == 1);
    let order = Vec::from_iter(places(fixed & siblings).chain(places(fixed & !siblings)));
    let code = |count: u128| order.iter().enumerate().fold(own, |code, (bit, at)| code ^ (count >> bit & 1) << at);
    let is_free = |code: &u128| taken.iter().all(|&(other, bits)| (code ^ bits) & other & fixed != 0);
    (1..=mask(order.len().max(1) as u32).min(MAX_TRIES)).map(code).filter(is_free).take(wanted).collect()
}
