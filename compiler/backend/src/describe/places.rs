//! Where a variable is at one instruction.

use cranelift_entity::EntitySet;
use isakit_assembler::declarations::{Holder, Place};
use isakit_ir::debug::{Content, Moment, Part, Variable};
use isakit_ir::{Def, Function, Slot};
use isakit_ops::{Width, mask};
use isakit_spec::Endian;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::history::History;
use super::holdings::Holdings;
use super::{Staleness, Subject, fill_gaps};
use crate::emit;
use crate::mir::Word;

/// The offset, size and holder of each.
type Pieces = SmallVec<[(u64, u64, Holder); 2]>;

pub struct Locator<'a> {
    subject: Subject<'a>,
    history: History,
    homes: FxHashMap<Variable, Slot>,
    /// The DWARF number of each general register.
    numbers: Vec<Option<u16>>,
    staleness: Staleness,
}

impl<'a> Locator<'a> {
    pub fn new(subject: Subject<'a>, history: History, staleness: Staleness) -> Locator<'a> {
        let (machine, registers) = (&subject.target.machine, &subject.target.registers);
        let mut numbers = vec![None; registers.general];
        for &id in &machine.abi.allocate {
            if let [reg] = registers.regs(id)[..]
                && registers.is_general(reg)
                && machine.registers[id].bits == machine.word
            {
                numbers[reg.index()] = machine.dwarf_number(id);
            }
        }
        let (function, used) = (subject.function, used_slots(subject.function));
        let homes = function.debugging.homes.iter().filter(|home| used.contains(home.0) && !staleness.any_slot);
        Locator { subject, history, homes: homes.map(|&(slot, held)| (held, slot)).collect(), numbers, staleness }
    }

    /// For a variable that has a slot.
    pub fn home(&self, variable: Variable, is_indirect: bool) -> Option<Place> {
        let slot = *self.homes.get(&variable)?;
        let holder = self.in_frame(self.subject.frame.local(slot));
        match is_indirect {
            true => self.behind(vec![(self.subject.function.slots[slot].size, holder)]),
            false => Some(Place::Whole(holder)),
        }
    }

    pub fn place(&self, variable: Variable, is_indirect: bool, moment: Moment, holdings: &Holdings) -> Option<Place> {
        let (bindings, matches_memory) = (self.history.bindings(moment, variable), self.history.matches_memory(moment));
        let Some(first) = bindings.first() else { return self.home(variable, is_indirect).filter(|_| matches_memory) };
        let mut known = Pieces::new();
        bindings.iter().for_each(|binding| self.add_pieces(binding.part, binding.content, holdings, &mut known));
        match known[..] {
            [] => return None,
            [(0, size, holder)] if size == first.part.whole && !is_indirect => return Some(Place::Whole(holder)),
            _ => {}
        }
        let pieces = fill_gaps(known.into_iter(), first.part.whole, |_| Holder::Nothing);
        match pieces[..] {
            [(_, Holder::Nothing)] => None,
            _ if is_indirect => self.behind(pieces).filter(|_| matches_memory),
            [(_, holder)] => Some(Place::Whole(holder)),
            _ => Some(Place::Pieces(pieces)),
        }
    }

    /// What an address leads to is some caller's slot.
    fn behind(&self, address: Vec<(u64, Holder)>) -> Option<Place> {
        let is_known = address.iter().all(|piece| piece.1 != Holder::Nothing);
        (is_known && !self.staleness.some_slot).then_some(Place::Behind(address))
    }

    /// Adds each word of a part that is held somewhere, in the order of memory.
    fn add_pieces(&self, part: Part, content: Content, holdings: &Holdings, into: &mut Pieces) {
        let machine = &self.subject.target.machine;
        let (memory, word) = (machine.data(), machine.word);
        let (words, step) = match content {
            Content::Value(value) => (&self.subject.selected.words[value][..], word),
            Content::Constant(bits) => (&[Word::Constant(bits)][..], part.width),
            Content::Unknown => return,
        };
        let pieces = words.iter().zip((0..part.width).step_by(step as usize)).map(|(word, low)| {
            let bits = step.min(part.width - low);
            let before = if memory.endian == Endian::Big { part.width - low - bits } else { low };
            (
                part.offset + u64::from(before / memory.unit),
                (bits / memory.unit).into(),
                self.holder(word, bits, holdings),
            )
        });
        let start = into.len();
        pieces.filter(|piece| piece.2 != Holder::Nothing).for_each(|piece| into.push(piece));
        into[start..].sort_by_key(|piece| piece.0);
    }

    /// Where the low `width` bits of a word are.
    fn holder(&self, word: &Word, width: Width, holdings: &Holdings) -> Holder {
        let machine = &self.subject.target.machine;
        let memory = machine.data();
        let names = match word {
            Word::Constant(bits) => return Holder::Constant { units: width / memory.unit, bits: bits & mask(width) },
            Word::Computed(names) => names,
        };
        let found = names.iter().flat_map(|&name| holdings.holders(name)).find_map(|holder| match holder {
            emit::Holder::Register(reg) => self.numbers.get(reg.index()).copied().flatten().map(Holder::Register),
            emit::Holder::Slot(slot) => {
                let skipped = if memory.endian == Endian::Big { (machine.word - width) / memory.unit } else { 0 };
                Some(self.in_frame(self.subject.frame.spill_slot(slot) + u64::from(skipped)))
            }
        });
        found.unwrap_or(Holder::Nothing)
    }

    fn in_frame(&self, offset: u64) -> Holder {
        Holder::Frame(offset as i64 - self.subject.frame.incoming() as i64)
    }
}

/// Only these have a place in the frame.
fn used_slots(function: &Function) -> EntitySet<Slot> {
    let mut slots = EntitySet::new();
    for (data, is_used) in function.values.values().zip(function.used_values()) {
        if let (Def::SlotAddress(slot), true) = (data.def, is_used) {
            slots.insert(slot);
        }
    }
    slots
}
