//! Where things lie in a function's stack frame.
//!
//! From the stack pointer up: outgoing arguments, the emergency slot, saved registers, spill slots, locals, and
//! room for what arrives in registers and is wanted in memory. What is used most is nearest, where short offsets reach it.

use cranelift_entity::SecondaryMap;
use isakit_ir::{Def, Function, Slot};

use crate::allocate::Allocation;
use crate::lower::Needs;
use crate::target::{Bank, Reg, Target};

#[derive(Clone, Debug, Default)]
pub struct Frame {
    word: u64,
    align: u64,
    /// What the call that entered the function pushed.
    pub pushed: u64,
    locals: SecondaryMap<Slot, u64>,
    locals_size: u64,
    locals_align: u64,
    /// The room below the locals. Code is selected for a guess at this, and again if the guess was too small.
    reserved: u64,
    outgoing_words: u64,
    /// The room at the top.
    homes: u64,
    /// The size of a spill slot, and of the emergency slot.
    slot: u64,
    /// Whether there is a slot in which to set a register aside when spill code needs one.
    has_emergency_slot: bool,
    /// Whether the stack pointer must be aligned even if the frame holds nothing.
    pub is_aligned: bool,
    /// Whether a register is kept from values, for reaching the frame.
    pub spares_register: bool,
    /// Whether the function is so long that its jumps may have to go by way of a register.
    pub jumps_far: bool,
    /// Registers to save whatever the convention says, in an interrupt's handler.
    pub also_saved: Vec<Reg>,
    pub saved: Vec<Reg>,
    saved_sizes: Vec<u64>,
}

impl Frame {
    pub fn new(target: &Target, function: &Function, is_called: bool) -> Frame {
        let used = function.used_values();
        let slots = function.values.iter().filter(|(value, _)| used[value.as_u32() as usize]).filter_map(
            |(_, data)| match data.def {
                Def::SlotAddress(slot) => Some(slot),
                _ => None,
            },
        );
        let mut slots: Vec<Slot> = slots.collect();
        slots.sort_by_key(|&slot| (function.slots[slot].size, slot));
        slots.dedup();
        let word = target.word_units();
        let (mut locals, mut locals_size, mut locals_align) = (SecondaryMap::new(), 0u64, word);
        for slot in slots {
            let data = &function.slots[slot];
            locals[slot] = locals_size.next_multiple_of(data.align);
            (locals_size, locals_align) = (locals[slot] + data.size, locals_align.max(data.align));
        }
        Frame {
            word,
            align: target.machine.abi.stack_align.max(word).max(target.data_model().align_of(64)),
            pushed: if is_called { target.control.pushed } else { 0 },
            locals,
            locals_size,
            locals_align,
            slot: word,
            ..Frame::default()
        }
    }

    /// Makes room for these, and tells whether that moved the locals.
    pub fn fit(&mut self, target: &Target, needs: Needs, saved: Vec<Reg>, allocation: &Allocation) -> bool {
        let size = |reg| u64::from(target.registers.held_bits(reg).div_ceil(target.machine.word)) * self.word;
        self.saved_sizes = saved.iter().copied().map(size).collect();
        if !allocation.function.floats.is_empty() {
            self.slot = size(target.registers.first(Bank::Float));
        }
        (self.outgoing_words, self.saved) = (needs.outgoing_words, saved);
        self.reserve(self.spill_slot(allocation.slots), needs)
    }

    /// Makes the room that is sure to be needed whatever the allocation, and tells whether that moved the locals.
    pub fn fit_least(&mut self, needs: Needs, saved_words: u64) -> bool {
        self.reserve((needs.outgoing_words + saved_words) * self.word, needs)
    }

    fn reserve(&mut self, size: u64, needs: Needs) -> bool {
        let needed = size.next_multiple_of(self.locals_align);
        let moved = needed > self.reserved || needs.homes > self.homes;
        (self.reserved, self.homes) = (self.reserved.max(needed), self.homes.max(needs.homes));
        moved
    }

    /// False if there was one already.
    pub fn add_emergency_slot(&mut self) -> bool {
        !std::mem::replace(&mut self.has_emergency_slot, true)
    }

    pub fn size(&self) -> u64 {
        match self.reserved + self.locals_size + self.homes {
            0 if !self.is_aligned => 0,
            size => (size + self.pushed).next_multiple_of(self.align) - self.pushed,
        }
    }

    pub fn emergency_slot(&self) -> Option<u64> {
        self.has_emergency_slot.then_some(self.outgoing_words * self.word)
    }

    pub fn saved_slot(&self, index: usize) -> u64 {
        self.outgoing_words * self.word
            + u64::from(self.has_emergency_slot) * self.slot
            + self.saved_sizes[..index].iter().sum::<u64>()
    }

    pub fn spill_slot(&self, slot: u32) -> u64 {
        self.saved_slot(self.saved.len()) + u64::from(slot) * self.slot
    }

    pub fn local(&self, slot: Slot) -> u64 {
        self.reserved + self.locals[slot]
    }

    /// The caller's outgoing arguments.
    pub fn incoming(&self) -> u64 {
        self.size() + self.pushed
    }
}
