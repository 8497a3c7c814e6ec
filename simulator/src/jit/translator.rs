//! One tier's host code: where a hot block's region starts, which thread compiles it, and running it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::analysis::Observers;
use super::background::{Background, has_spare_core};
use super::compiler::Compiler;
use super::counter;
use super::emit::{self, Setting};
use super::host::Host;
use super::pace::{Pace, Tier};
use super::region::{Copies, Profile, Region};
use crate::cells::Cell;
use crate::counts::Counts;
use crate::guest::Guest;
use crate::interpreter::{Block, Blocks};

/// A loop that goes round at most this often for each call is translated with its function, which will soon be hot.
const SHORT_LOOP: u64 = 32;

/// It must only ever be given one guest.
pub struct Translator {
    host: Host,
    max_budget: u64,
    pace: Pace,
    tier: Tier,
    compiler: Compiler,
    setting: Arc<Setting>,
    background: Option<Background>,
    copies: Copies,
    /// Addresses at which no region can start.
    refused: FxHashSet<u64>,
    /// The instructions in all regions, and in those that the guest's own thread has compiled.
    translated: u64,
    waited_for: u64,
    /// The instructions that its code has run.
    ran: u64,
}

impl Translator {
    /// Gives nothing where the host cannot run generated code, or the counter cannot hold the machine's cycles.
    pub fn new(guest: &Guest, pace: Pace, tier: Tier) -> Option<Translator> {
        let mut compiler = Compiler::new(tier)?;
        let host = Host::new(&mut compiler, &guest.program.code)?;
        let spaces = guest.memory.spaces().to_vec();
        let marks = guest.memory.is_recorded.then_some(guest.memory.page_shift);
        let setting = Arc::new(Setting { observers: Observers::new(guest), spaces, table: host.table.place(), marks });
        let (copies, refused) = Default::default();
        Some(Translator {
            host,
            max_budget: counter::max_budget(guest.machine)?,
            pace,
            tier,
            compiler,
            setting,
            background: None,
            copies,
            refused,
            translated: 0,
            waited_for: 0,
            ran: 0,
        })
    }

    /// How many more instructions its code should run before it makes way for better.
    pub fn life(&self) -> u64 {
        match self.tier {
            Tier::Draft => (self.translated.max(1) * self.pace.runs_per_draft).saturating_sub(self.ran),
            Tier::Final => u64::MAX,
        }
    }

    /// Runs regions from the guest's `pc` until one hands over, or a little beyond the budget.
    #[allow(unsafe_code)]
    pub fn enter(&mut self, guest: &mut Guest, budget: u64) {
        let full = counter::full(budget.min(self.life()).min(self.max_budget));
        let cells = guest.memory.cells();
        (cells[Cell::COUNTER], cells[Cell::PC]) = (full, guest.pc);
        // SAFETY: the regions were built for this guest's memory, whose shape never changes. They reach cells by index,
        // and guest addresses only where `checks` or `trace` has shown that those are plain storage, or the
        // marks of those addresses.
        unsafe { self.host.enter(&mut guest.memory) };
        let cells = guest.memory.cells();
        let [spill_loads, spill_stores] =
            [Cell::SPILL_LOADS, Cell::SPILL_STORES].map(|cell| std::mem::take(&mut cells[cell]));
        let spent = counter::spent(cells[Cell::COUNTER].wrapping_sub(full));
        self.ran += spent.instructions;
        guest.counts += Counts { spill_loads, spill_stores, ..spent };
        guest.pc = cells[Cell::PC];
    }

    pub fn has_region(&self, pc: u64) -> bool {
        self.host.table.has_region(pc)
    }

    /// Takes in what the spare core has finished.
    pub fn collect(&mut self, blocks: &Blocks) {
        while let Some((addresses, code)) = self.background.as_mut().and_then(Background::receive) {
            self.install(blocks, &addresses, code);
        }
    }

    /// Translates a hot block now, or sends it to be translated, or leaves it until it is hot again.
    pub fn consider(&mut self, guest: &Guest, blocks: &Blocks, hot: &Block) {
        hot.set_heat(0);
        if !self.could_start(hot) {
            return;
        }
        let executed = guest.counts.instructions;
        let has_core = executed >= self.pace.background_after && has_spare_core();
        if has_core && self.background.is_none() {
            self.background = Background::start(self.setting.clone(), self.tier);
        }
        let can_send = has_core && self.background.as_ref().is_some_and(Background::has_room);
        if !can_send && !self.pace.may_wait(executed, self.waited_for) {
            return self.pace.postpone(hot);
        }
        let is_better = |root: &&Block| self.could_start(root) && root.runs >= hot.runs / SHORT_LOOP;
        let entry = blocks.get(hot.root).filter(is_better).unwrap_or(hot);
        let (warm, repeats, table) = (self.pace.warm(), self.tier.repeats(executed), &self.host.table);
        let Some(region) =
            Region::around(Profile { guest, blocks, warm, repeats, table, copies: &mut self.copies }, entry)
        else {
            self.refused.insert(entry.pc);
            return;
        };
        self.translated += region.instructions();
        match &mut self.background {
            Some(background) if can_send => background.send(region),
            _ => {
                self.waited_for += region.instructions();
                let code = emit::region(&mut self.compiler, &region, &self.setting);
                self.install(blocks, &region.addresses(), code);
            }
        }
    }

    fn could_start(&self, block: &Block) -> bool {
        block.is_translatable()
            && !self.has_region(block.pc)
            && !self.refused.contains(&block.pc)
            && !self.background.as_ref().is_some_and(|background| background.holds(block.pc))
    }

    /// A block that starts a region stays hot, so that the interpreter makes way there. The others start afresh.
    fn install(&mut self, blocks: &Blocks, addresses: &[u64], code: Option<Vec<u8>>) {
        if code.and_then(|code| self.host.add(addresses[0], &code)).is_none() {
            self.refused.insert(addresses[0]);
        }
        for block in addresses.iter().filter_map(|&pc| blocks.get(pc)) {
            block.set_heat(if self.has_region(block.pc) { self.pace.hot } else { 0 });
        }
    }
}
