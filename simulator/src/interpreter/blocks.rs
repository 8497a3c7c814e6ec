//! Predecoded blocks, found by address.

use std::cell::Cell;
use std::collections::VecDeque;

use isakit_spec::FormId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::Microcode;
use super::passage::Passage;
use super::targets::Targets;
use crate::guest::Guest;
use crate::lift::{self, Delayed, Jump};
use crate::space::covers;
use crate::timing::Demands;

const MAX_INSTRUCTIONS: usize = 64;
const SLOTS_PER_BLOCK: usize = 32;
/// A wild jump may run on through gigabytes of data, each instruction of which is a block.
const MAX_UNWATCHED: usize = 1 << 16;

/// Instructions of which only the last may jump.
pub struct Block {
    pub pc: u64,
    pub code: Microcode,
    /// The start of each instruction, and then the end of the last.
    pub marks: Vec<Mark>,
    pub demands: Vec<Demands>,
    pub passages: Vec<Passage>,
    pub next: u64,
    pub jump: Option<Jump>,
    /// How often it has been interpreted, and how often it then jumped.
    pub runs: u64,
    pub jumps: u64,
    pub targets: Targets,
    /// The block from which this one was first reached without a call or a computed jump: as a rule, its function's first.
    pub root: u64,
    /// The address of its last instruction, or of the one whose jump that makes, if that is among the program's code.
    pub last: Option<u64>,
    /// Whether it starts at one of [`Blocks::breaks`].
    pub is_break: bool,
    /// The runs that no longer count towards its heat.
    cooled: Cell<u64>,
    /// Stores are watched only among the program's code. An instruction from anywhere else is a block of its own,
    /// and keeps its units to be compared before each use.
    unwatched: Option<Box<[Option<u64>]>>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    pub pc: u64,
    pub micro: usize,
}

#[derive(Default)]
pub struct Blocks {
    /// Both engines make way before the instructions at these addresses. One that is added needs a [`Blocks::clear`]
    /// if it has been decoded.
    pub breaks: FxHashSet<u64>,
    /// Whether each instruction is a block of its own, which suits stepping.
    pub single: bool,
    blocks: Vec<Block>,
    by_address: FxHashMap<u64, u32>,
    /// Those that start in a delay slot, or are an interrupt's entry. The JIT never sees them.
    unusual: FxHashMap<(u64, Option<Delayed>, Option<FormId>), u32>,
    /// Those of `by_address` that are not watched, oldest first.
    unwatched: VecDeque<u32>,
    /// A direct-mapped cache of `by_address`, for watched blocks.
    recent: Vec<u32>,
    /// The watched addresses from which instructions have been decoded, where stores can reach them.
    decoded: FxHashSet<u64>,
    /// The root of each block that a decoded one leads to.
    roots: FxHashMap<u64, u64>,
    return_addresses: FxHashSet<u64>,
}

impl Block {
    pub fn instructions(&self) -> u64 {
        self.demands.len() as u64
    }

    /// How often it has been interpreted since the JIT last looked at it.
    pub fn heat(&self) -> u64 {
        self.runs.wrapping_sub(self.cooled.get())
    }

    pub fn set_heat(&self, heat: u64) {
        self.cooled.set(self.runs.wrapping_sub(heat));
    }

    pub fn is_translatable(&self) -> bool {
        self.is_watched() && !self.is_break
    }

    pub fn is_watched(&self) -> bool {
        self.unwatched.is_none()
    }

    fn decode(guest: &Guest, Blocks { breaks, single, decoded, .. }: &mut Blocks) -> Option<Block> {
        let pc = guest.pc;
        let marks = vec![Mark { pc, micro: 0 }];
        let mut block = Block {
            pc,
            code: Microcode::default(),
            marks,
            demands: Vec::new(),
            passages: Vec::new(),
            next: pc,
            jump: None,
            runs: 0,
            jumps: 0,
            targets: Targets::default(),
            root: pc,
            last: None,
            is_break: breaks.contains(&pc),
            cooled: Cell::new(0),
            unwatched: None,
        };
        let mut waiting = guest.delayed();
        while block.jump.is_none() && block.is_watched() && (block.marks.len() <= MAX_INSTRUCTIONS || waiting.is_some())
        {
            let lifted = match guest.alarm.entering {
                Some(_) => guest.next_instruction().and_then(|entry| lift::decoded(guest, pc, entry, None)),
                None => lift::instruction(guest, block.next, waiting),
            };
            let Some(lifted) = lifted else { break };
            if !guest.machine.interrupts.is_empty() {
                guest.triggers.dearest.update(|most| most.max(lifted.most_cycles(guest)));
            }
            let Demands { pc, size, next, .. } = lifted.demands;
            let addresses = (0..size).map(|unit| pc.wrapping_add(unit));
            if !covers(&guest.program.code, pc, size) {
                if block.marks.len() > 1 {
                    break;
                }
                block.unwatched = Some(addresses.map(|address| guest.code_unit(address)).collect());
            } else if guest.program.code_is_writable() {
                decoded.extend(addresses);
            }
            if guest.program.code_is_writable() {
                decoded.extend(lifted.peeked.into_iter().flatten());
            }
            block.code.append(&lifted.routine, &guest.memory);
            (block.next, block.jump, waiting) = (next, lifted.jump, lifted.demands.delayed);
            block.last = Some(lifted.demands.origin()).filter(|origin| guest.program.code.contains(origin));
            block.marks.push(Mark { pc: next, micro: block.code.micros.len() });
            block.demands.push(lifted.demands);
            if *single || guest.alarm.entering.is_some() || block.is_break || breaks.contains(&block.next) {
                break;
            }
        }
        (block.marks.len() > 1).then_some(block)
    }

    /// Where its own function may go on, as far as its instructions tell.
    fn successors(&self) -> impl Iterator<Item = u64> {
        let next = self.jump.is_none_or(|jump| jump.conditional || jump.is_call).then_some(self.next);
        next.into_iter().chain(self.jump.filter(|jump| !jump.is_call).and_then(|jump| jump.target))
    }

    fn is_current(&self, guest: &Guest) -> bool {
        let units = self.unwatched.iter().flatten();
        (0..).zip(units).all(|(index, &unit)| guest.code_unit(self.pc.wrapping_add(index)) == unit)
    }
}

impl Blocks {
    pub fn single() -> Blocks {
        Blocks { single: true, ..Blocks::default() }
    }

    pub fn clear(&mut self) {
        *self = Blocks { breaks: std::mem::take(&mut self.breaks), single: self.single, ..Blocks::default() };
    }

    /// Whether a decoded instruction starts at an address.
    pub fn has_instruction(&self, wanted: impl Fn(u64) -> bool) -> bool {
        self.blocks.iter().any(|block| block.marks.iter().rev().skip(1).any(|mark| wanted(mark.pc)))
    }

    /// The block at the guest's `pc`, unless the instruction there is undefined.
    #[inline(always)]
    pub fn current(&mut self, guest: &Guest) -> Option<&mut Block> {
        let cached = self.recent.get(self.slot(guest.pc)).map(|&index| index as usize);
        let index = match cached {
            _ if guest.state.is_in_slot() || guest.alarm.entering.is_some() => self.find_unusual(guest)?,
            Some(index) if self.blocks.get(index).is_some_and(|block| block.pc == guest.pc) => index,
            _ => self.find_or_decode(guest)?,
        };
        Some(&mut self.blocks[index])
    }

    pub fn get(&self, pc: u64) -> Option<&Block> {
        self.by_address.get(&pc).map(|&index| &self.blocks[index as usize])
    }

    /// Whether a block's computed jump has ever gone to just after a call.
    pub fn returns(&self, block: &Block) -> bool {
        block.targets.all().any(|target| self.return_addresses.contains(&target))
    }

    pub fn cool(&self) {
        self.blocks.iter().for_each(|block| block.set_heat(0));
    }

    pub fn has_decoded(&self, address: u64, units: u64) -> bool {
        (address..address + units).any(|address| self.decoded.contains(&address))
    }

    #[inline(never)]
    fn find_or_decode(&mut self, guest: &Guest) -> Option<usize> {
        let index = match self.by_address.get(&guest.pc) {
            Some(&index) => index as usize,
            None => {
                let mut block = Block::decode(guest, self)?;
                block.root = self.roots.get(&block.pc).copied().unwrap_or(block.pc);
                for successor in block.successors().filter(|_| self.unwatched.len() < MAX_UNWATCHED) {
                    self.roots.entry(successor).or_insert(block.root);
                }
                self.return_addresses.extend(block.jump.filter(|jump| jump.is_call).map(|_| block.next));
                self.add(block)
            }
        };
        if self.blocks[index].is_watched() {
            self.recent.resize((SLOTS_PER_BLOCK * self.blocks.len()).next_power_of_two(), u32::MAX);
            let slot = self.slot(guest.pc);
            self.recent[slot] = index as u32;
        } else if !self.blocks[index].is_current(guest) {
            self.blocks[index] = Block::decode(guest, self)?;
        }
        Some(index)
    }

    fn add(&mut self, block: Block) -> usize {
        let is_full = !block.is_watched() && self.unwatched.len() == MAX_UNWATCHED;
        let index = self.unwatched.pop_front_if(|_| is_full).unwrap_or(self.blocks.len() as u32);
        self.unwatched.extend((!block.is_watched()).then_some(index));
        self.by_address.insert(block.pc, index);
        match self.blocks.get_mut(index as usize) {
            Some(oldest) => drop(self.by_address.remove(&std::mem::replace(oldest, block).pc)),
            None => self.blocks.push(block),
        }
        index as usize
    }

    #[cfg(test)]
    pub fn count(&self) -> usize {
        self.blocks.len()
    }

    #[inline(never)]
    fn find_unusual(&mut self, guest: &Guest) -> Option<usize> {
        let key = (guest.pc, guest.delayed(), guest.alarm.entering);
        let Some(index) = self.unusual.get(&key).map(|&index| index as usize) else {
            let block = Block::decode(guest, self)?;
            self.unusual.insert(key, self.blocks.len() as u32);
            self.blocks.push(block);
            return Some(self.blocks.len() - 1);
        };
        if !self.blocks[index].is_current(guest) {
            self.blocks[index] = Block::decode(guest, self)?;
        }
        self.blocks[index].set_heat(0);
        Some(index)
    }

    /// Mixes in higher bits, as the lowest are zero on machines with long instructions.
    fn slot(&self, pc: u64) -> usize {
        (pc ^ pc >> 7) as usize & self.recent.len().wrapping_sub(1)
    }
}
