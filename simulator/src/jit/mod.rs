//! Hot code, translated for the host with Cranelift.
//!
//! `region` picks the blocks, `trace` joins each block's instructions, `checks` guards their addresses, `analysis`
//! finds what is live, `emit` builds the function and `host` runs it. Translated code never faults and never calls
//! out: it hands over to the interpreter at the start of an instruction, with exact counts and every live register in
//! place.

mod analysis;
mod cell_set;
mod checks;
mod emit;
mod host;
mod operators;
mod path;
mod region;
mod storage;
mod trace;

use rustc_hash::FxHashSet;

use crate::cells::Cell;
use crate::counts::Counts;
use crate::guest::Guest;
use crate::interpreter::Blocks;
use crate::lift::{self, Step};
use analysis::Observers;
use host::Host;
use region::{Copies, Profile, Region};

/// Translating an instruction costs as much as interpreting it a few thousand times, and what has run this often
/// is likely to go on.
pub const HOT: u64 = 1200;
/// A block joins a region when it has run at least this fraction of the hot count.
const WARM_DIVISOR: u64 = 128;
/// The budget is checked only at loop heads and region entries, by a counter that may lag by two paths through a
/// region. So translated code stops this far short of a limit, and the interpreter does the rest.
const MARGIN: u64 = 3 * region::MAX_INSTRUCTIONS + 1;

/// It must only ever be given one guest.
pub struct Jit {
    hot: u64,
    /// Set up when code first becomes hot, so that short runs pay nothing.
    translator: Option<Translator>,
}

struct Translator {
    host: Host,
    observers: Observers,
    copies: Copies,
    /// Addresses at which no region can start.
    refused: FxHashSet<u64>,
}

impl Jit {
    /// Translates what has been interpreted `hot` times.
    pub fn new(hot: u64) -> Jit {
        Jit { hot, translator: None }
    }

    /// The heat at which the interpreter should make way, given how many instructions may still run.
    pub fn threshold(&self, allowed: u64) -> u64 {
        if allowed > MARGIN { self.hot } else { u64::MAX }
    }

    #[cfg(test)]
    pub fn has_translated(&self) -> bool {
        self.translator.is_some()
    }

    pub fn forget_code(&mut self) {
        self.translator = None;
    }

    /// Runs translated code for as long as there is any to run, and never as far as `limit`.
    pub fn run(&mut self, guest: &mut Guest, blocks: &Blocks, limit: u64) {
        while let Some(budget) = (limit - guest.counts.instructions).checked_sub(MARGIN)
            && let Some(host) = self.host_for(guest, blocks)
        {
            let before = guest.counts.instructions;
            enter(host, guest, budget.min(i64::MAX as u64 / 2));
            if guest.counts.instructions == before {
                break;
            }
        }
    }

    /// The host code, if it has a region at the guest's `pc` or that is hot enough to be given one.
    fn host_for(&mut self, guest: &Guest, blocks: &Blocks) -> Option<&Host> {
        if !self.translator.as_ref().is_some_and(|translator| translator.host.table.has_region(guest.pc)) {
            let entry = blocks.get(guest.pc).filter(|block| block.heat() >= self.hot && block.is_watched())?;
            if self.translator.is_none() {
                self.translator = Translator::new(guest);
            }
            let Some(Translator { host, observers, copies, refused }) = &mut self.translator else {
                self.hot = u64::MAX;
                return None;
            };
            if refused.contains(&guest.pc) {
                return None;
            }
            let profile = Profile { guest, blocks, warm: self.hot.div_ceil(WARM_DIVISOR), table: &host.table, copies };
            let added = Region::around(profile, entry).and_then(|region| {
                host.add(guest.pc, |builder, table| emit::region(builder, &region, observers, &guest.memory, table))
            });
            if added.is_none() {
                refused.insert(guest.pc);
                return None;
            }
        }
        self.translator.as_ref().map(|translator| &translator.host)
    }
}

impl Translator {
    fn new(guest: &Guest) -> Option<Translator> {
        let semantics = guest.machine.devices.iter().flat_map(|device| device.read.iter().chain(&device.write));
        let steps = semantics.flat_map(|semantics| lift::device(guest, semantics).steps);
        let registers = Cell::FIRST_REGISTER..guest.registers.scratch;
        let reads = steps.filter_map(|step| if let Step::Read { cell, .. } = step { Some(cell) } else { None });
        let observers = Observers {
            all_registers: (registers.start.0..registers.end.0).map(Cell).collect(),
            devices: reads.filter(|cell| registers.contains(cell)).collect(),
        };
        Some(Translator {
            host: Host::new(&guest.program.code)?,
            observers,
            copies: Copies::default(),
            refused: FxHashSet::default(),
        })
    }
}

#[allow(unsafe_code)]
fn enter(host: &Host, guest: &mut Guest, budget: u64) {
    let cells = guest.memory.cells();
    (cells[Cell::BUDGET], cells[Cell::PC]) = (budget, guest.pc);
    // SAFETY: the regions were built for this guest's memory, whose shape never changes. They reach cells by index,
    // and guest addresses only where `checks` or `trace` has shown that those are plain storage.
    unsafe { host.enter(&mut guest.memory) };
    let cells = guest.memory.cells();
    let [stalls, spill_loads, spill_stores] =
        [Cell::STALLS, Cell::SPILL_LOADS, Cell::SPILL_STORES].map(|cell| std::mem::take(&mut cells[cell]));
    guest.counts +=
        Counts { instructions: budget.wrapping_sub(cells[Cell::BUDGET]), stalls, spill_loads, spill_stores };
    guest.pc = cells[Cell::PC];
}
