//! The timing model: what one completed instruction costs. [`Model::retire`] is its definition.
//!
//! An instruction's cycles are the sum of two parts:
//!
//! - The `pipeline` part depends only on which instructions came before. Both engines work it out once for each path.
//! - The rest depends on addresses, operands and the tables of the `cache`s and the `predictor`. It freezes the whole
//!   pipeline, so it never changes the first part.

mod bound;
pub(crate) mod cache;
mod demands;
mod observe;
pub(crate) mod pipeline;
pub(crate) mod predictor;
mod states;

use std::ops::RangeInclusive;

use isakit_spec::timing::{Replay, Timing};
use isakit_spec::{Machine, MemoryId};

pub use demands::BranchKind;
pub(crate) use demands::{Branch, Demands, Transfer};
pub use observe::{CacheLine, Phases, Retired, Schedule};
pub use pipeline::Resource;
pub(crate) use pipeline::{Issue, Pipeline};
pub(crate) use states::{State, States};

use crate::Direction;
use crate::counts::Counts;
use cache::Cache;
use predictor::{Guess, Predictor};

/// Why a cycle was spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    Work,
    DataHazard,
    BusyUnit,
    Branch,
    InstructionMiss,
    DataMiss,
    Bus,
}

impl Cause {
    pub const ALL: [Cause; 7] = [
        Cause::Work,
        Cause::DataHazard,
        Cause::BusyUnit,
        Cause::Branch,
        Cause::InstructionMiss,
        Cause::DataMiss,
        Cause::Bus,
    ];

    pub fn name(self) -> &'static str {
        ["work", "data hazard", "busy unit", "branch", "instruction miss", "data miss", "bus"][self as usize]
    }
}

/// The most that one `extra` adds.
pub(crate) const MAX_EXTRA: u64 = 0xFFFF;
/// Marks a remembered store that no load overlaps.
pub(crate) const FORGOTTEN: u64 = 1 << 63;

/// A machine's timing. It never changes: the state is a [`Pipeline`], and the words of the tables.
#[derive(Clone)]
pub(crate) struct Model {
    pub timing: Timing,
    pub instruction_cache: Option<Cache>,
    pub data_cache: Option<Cache>,
    pub predictor: Option<Predictor>,
    /// Where in the tables the addresses of the latest stores are, newest first.
    pub recent_stores: usize,
    /// How many words the tables have.
    pub words: usize,
    pub code_memory: MemoryId,
    pub data_memory: MemoryId,
    /// For each memory, the units in a word, which is what its bus moves at once.
    word_units: Vec<u64>,
    /// The addresses in the data memory that no cache holds.
    devices: Vec<u64>,
}

/// What the model needs to know of one run of an instruction, besides its [`Demands`] and its jump.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    Access(Transfer),
    /// A class's `extra` was computed.
    Extra,
}

impl Model {
    /// Without timing, the model has no parts.
    pub fn new(machine: &Machine, is_timed: bool) -> Model {
        let timing = if is_timed { machine.timing.clone() } else { Timing::default() };
        let (code_memory, data_memory) = (machine.code_memory, machine.abi.data_memory);
        let word_units: Vec<u64> =
            machine.memories.values().map(|memory| (machine.word / memory.unit).max(1).into()).collect();
        let mut words = 0;
        let mut cache = |shape: Option<isakit_spec::timing::Cache>, memory: MemoryId| {
            let line_words = shape?.line.div_ceil(word_units[memory.as_u32() as usize]);
            Some(Cache::new(shape?, line_words * u64::from(1 + timing.waits[memory]), &mut words))
        };
        let (instruction_cache, data_cache) =
            (cache(timing.instruction_cache, code_memory), cache(timing.data_cache, data_memory));
        let predictor = timing.predictor.map(|shape| Predictor::new(shape, machine, &mut words));
        let recent_stores = reserve(&mut words, timing.replay.map_or(0, |replay| replay.window));
        let devices = machine.devices.iter().filter(|device| device.memory == data_memory);
        let devices = devices.map(|device| device.address).collect();
        Model {
            timing,
            instruction_cache,
            data_cache,
            predictor,
            recent_stores,
            words,
            code_memory,
            data_memory,
            word_units,
            devices,
        }
    }

    /// Puts zeroed tables in their state at reset.
    pub fn reset(&self, tables: &mut [u64]) {
        self.instruction_cache.iter().chain(&self.data_cache).for_each(|cache| cache.reset(tables));
        self.predictor.iter().for_each(|predictor| predictor.reset(tables));
    }

    /// Accounts for one instruction. Each event comes with its address or its value. `start` is the cycles so far.
    pub fn retire(
        &self,
        (pipeline, tables): (&mut Pipeline, &mut [u64]),
        demands: &Demands,
        events: impl Iterator<Item = (Event, u64)>,
        jumped_to: Option<u64>,
        start: u64,
    ) -> Retired {
        let issue = self.issue(pipeline, demands);
        let mut counts = issue.counts;

        for line in self.lines(demands.pc, demands.size) {
            self.fetch(tables, line, issue.fetch_backlog, &mut counts);
        }
        let fetching = counts.cycles().wrapping_sub(issue.counts.cycles()) + self.fetch_wait(demands);

        for (event, value) in events {
            self.observe(tables, &issue, event, value, &mut counts);
        }
        let before_jump = counts.cycles();

        counts += self.leave(pipeline, demands, jumped_to.is_some());
        self.predict(tables, demands, &issue, jumped_to, &mut counts);

        let waiting = issue.waiting();
        let working = counts.cycles_of(Cause::Work);
        let accessing = before_jump - fetching - waiting - working;
        Retired {
            pc: demands.pc,
            next: demands.next,
            form: demands.form,
            branch: demands.branch.map(|branch| branch.kind),
            jumped_to,
            start,
            counts,
            phases: Phases { fetching, waiting, working, accessing, redirecting: counts.cycles() - before_jump },
            waited_for: issue.waited_for,
        }
    }

    /// The lines of the instruction cache that hold these addresses. With no cache there are none.
    pub fn lines(&self, address: u64, units: u64) -> impl Iterator<Item = u64> + use<> {
        self.instruction_cache.filter(|_| units > 0).map(|cache| cache.lines(address, units)).into_iter().flatten()
    }

    #[inline(always)]
    pub fn fetch(&self, tables: &mut [u64], line: u64, backlog: u32, counts: &mut Counts) {
        if let Some(cache) = &self.instruction_cache
            && cache.touch(tables, line, Direction::Load).is_miss
        {
            *counts += self.instruction_miss(backlog, 0);
        }
    }

    /// A miss waits for the `backlog` of stores, and `hidden` cycles of it are already paid for.
    pub fn instruction_miss(&self, backlog: u32, hidden: u32) -> Counts {
        let cycles = self.instruction_cache.map_or(0, |cache| cache.miss_cycles()).saturating_sub(hidden.into());
        Counts { instruction_misses: 1, ..Counts::stall(Cause::InstructionMiss, cycles) }
            + Counts::stall(Cause::Bus, backlog)
    }

    /// Whether accesses can cost anything, so that they must be reported.
    pub fn watches_accesses(&self) -> bool {
        let Timing { waits, shares_bus, replay, .. } = &self.timing;
        self.data_cache.is_some() || *shares_bus || replay.is_some() || waits.values().any(|&wait| wait > 0)
    }

    #[inline(always)]
    pub fn observe(&self, tables: &mut [u64], issue: &Issue, event: Event, value: u64, counts: &mut Counts) {
        match event {
            Event::Access(transfer) => self.access(tables, issue, transfer, value, counts),
            Event::Extra => *counts += Counts::stall(Cause::Work, value),
        }
    }

    #[inline(always)]
    fn access(&self, tables: &mut [u64], issue: &Issue, transfer: Transfer, address: u64, counts: &mut Counts) {
        let cache =
            self.data_cache.as_ref().filter(|_| self.cache_for(transfer).is_some() && !self.devices.contains(&address));
        *counts += self.access_cost(transfer, cache.is_some());
        let window = self.replay_for(transfer).map_or(0, |replay| replay.window as usize);
        let recent = self.recent_stores..self.recent_stores + window;
        if let Some(cache) = cache {
            for line in cache.lines(address, transfer.units.into()) {
                let found = cache.touch(tables, line, transfer.direction);
                if found.is_miss {
                    if transfer.direction == Direction::Load {
                        tables[recent.clone()].fill(FORGOTTEN);
                    }
                    *counts += self.data_miss(transfer, issue.backlog);
                }
                if found.evicts_dirty {
                    *counts += self.write_back();
                }
            }
        }
        if window > 0 {
            let recent = &mut tables[recent];
            let overlaps = |(&store, &units): (&u64, &u8)| {
                address.wrapping_sub(store) < units.into() || store.wrapping_sub(address) < transfer.units.into()
            };
            if transfer.direction == Direction::Store {
                recent.rotate_right(1);
                recent[0] = address;
            } else if recent.iter().zip(&issue.recent_stores).any(overlaps) {
                // As after a miss, the stores are done by the time the load starts again.
                recent.fill(FORGOTTEN);
                *counts += Counts::stall(Cause::DataHazard, issue.replay_penalty);
            }
        }
    }

    pub fn cache_for(&self, transfer: Transfer) -> Option<Cache> {
        self.data_cache.filter(|_| transfer.memory == self.data_memory)
    }

    /// Only the accesses that the pipeline knows of take part in replays.
    pub fn replay_for(&self, transfer: Transfer) -> Option<Replay> {
        self.timing.replay.filter(|_| transfer.is_foreseen)
    }

    /// What an access costs whether or not it hits.
    #[inline(always)]
    pub fn access_cost(&self, transfer: Transfer, is_cached: bool) -> Counts {
        let cache = self.data_cache.filter(|_| is_cached);
        let is_store = transfer.direction == Direction::Store;
        let reaches_bus = cache.is_none_or(|cache| is_store && !cache.shape.writes_back);
        let cycles = if reaches_bus && !self.is_buffered(transfer) { self.bus_wait(transfer) } else { 0 };
        let looks_up = cache.is_some_and(|cache| cache.fills_for(transfer.direction));
        Counts { data_lookups: looks_up.into(), ..Counts::stall(Cause::Bus, cycles) }
    }

    /// What an access adds for each line that it does not find.
    pub fn data_miss(&self, transfer: Transfer, backlog: u32) -> Counts {
        match self.data_cache {
            Some(cache) if cache.fills_for(transfer.direction) => {
                Counts { data_misses: 1, ..Counts::stall(Cause::DataMiss, cache.miss_cycles()) }
                    + Counts::stall(Cause::Bus, backlog)
            }
            Some(cache) if cache.shape.writes_back => Counts::stall(Cause::Bus, self.bus_wait(transfer)),
            _ => Counts::default(),
        }
    }

    pub fn write_back(&self) -> Counts {
        Counts {
            write_backs: 1,
            ..Counts::stall(Cause::DataMiss, self.data_cache.map_or(0, |cache| cache.line_cycles))
        }
    }

    /// Whether a store passes through the pipeline's write buffer, which then accounts for the bus.
    fn is_buffered(&self, transfer: Transfer) -> bool {
        transfer.is_foreseen
            && transfer.direction == Direction::Store
            && self.timing.write_buffer > 0
            && self.data_cache.is_none_or(|cache| !cache.shape.writes_back)
    }

    /// The cycles that an access to memory adds to the one that its instruction allows for.
    fn bus_wait(&self, Transfer { memory, units, .. }: Transfer) -> u64 {
        let words = self.words_of(memory, units.into());
        // Without a cache, a pipeline fetches in every cycle.
        let delays_fetch = self.timing.shares_bus && self.timing.pipeline.is_some() && self.instruction_cache.is_none();
        words * (u64::from(self.timing.waits[memory]) + u64::from(delays_fetch))
    }

    /// The cycles that fetching an instruction adds where there is no cache.
    fn fetch_wait(&self, demands: &Demands) -> u64 {
        let wait = if self.instruction_cache.is_some() { 0 } else { self.timing.waits[self.code_memory] };
        self.words_of(self.code_memory, demands.size) * u64::from(wait)
    }

    fn words_of(&self, memory: MemoryId, units: u64) -> u64 {
        units.div_ceil(self.word_units[memory.as_u32() as usize])
    }

    /// The part of a jump's cost that depends on the tables.
    #[inline(always)]
    pub fn predict(
        &self,
        tables: &mut [u64],
        demands: &Demands,
        issue: &Issue,
        jumped_to: Option<u64>,
        counts: &mut Counts,
    ) {
        let (Some(predictor), Some(branch)) = (&self.predictor, demands.predicted()) else { return };
        let guess = match predictor.foresee(demands.pc, branch, jumped_to.is_some()) {
            Some(guess) => guess,
            None => match predictor.judge(tables, demands, branch, jumped_to) {
                Guess::Right => return,
                guess => {
                    *counts += predictor.cost(guess);
                    guess
                }
            },
        };
        if guess != Guess::Wrong {
            return;
        }
        *counts += predictor.late_flush(issue, jumped_to.is_some());
        if let Some(cache) = self.instruction_cache {
            for (line, hidden) in self.wrong_path(demands, jumped_to.is_some()) {
                // A miss stops the fetching, so it is the last.
                if cache.touch(tables, line, Direction::Load).is_miss {
                    *counts += self.instruction_miss(0, hidden);
                    break;
                }
            }
        }
    }

    /// The lines that are fetched after a wrong guess, each with the cycles of the penalty that are then still to come.
    /// Instructions there are taken to be as long as the branch.
    pub fn wrong_path(&self, demands: &Demands, is_taken: bool) -> impl Iterator<Item = (u64, u32)> + use<> {
        let (cache, size) = (self.instruction_cache, demands.size);
        let start = if is_taken { Some(demands.next) } else { demands.branch.and_then(|branch| branch.target) };
        let (first, slots, penalty) = self.predictor.map_or((0, 0, 0), |predictor| {
            (predictor.first_wrong_slot(is_taken), predictor.shape.wrong_path, predictor.shape.penalty)
        });
        (first..slots).filter_map(move |slot| {
            let lines: RangeInclusive<u64> = cache?.lines(start?.wrapping_add(u64::from(slot - first) * size), 1);
            Some((*lines.start(), penalty.saturating_sub(slot)))
        })
    }
}

/// Takes room in the tables, and gives where it starts.
fn reserve(words: &mut usize, count: u32) -> usize {
    std::mem::replace(words, *words + count as usize)
}
