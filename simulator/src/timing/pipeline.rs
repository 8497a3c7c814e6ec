//! The part of the model that depends only on the path: hazards, busy units, the write buffer and fixed jump costs.

use std::ops::Range;

use isakit_spec::RegisterId;
use smallvec::SmallVec;

use super::{Cause, Demands, Model};
use crate::Direction;
use crate::counts::Counts;
use crate::lift::Delayed;

/// What earlier instructions have left under way. Times count from now, so equal situations compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// In order, each with the cycles until any instruction may have it.
    pending: SmallVec<[(Resource, u32); 3]>,
    /// The cycles until the write buffer is empty.
    backlog: u32,
    /// The stores that may yet make a load start again, newest first: their sizes, and the cycles for which they may.
    stores: SmallVec<[(u8, u32); 2]>,
    /// The jump whose delay slots are running. Being here, it goes wherever the state does: to snapshots, and from one
    /// engine to the other.
    pub delayed: Option<Delayed>,
}

/// What an instruction may have to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Resource {
    Register(RegisterId),
    /// An index into the `units` of the machine's timing.
    Unit(usize),
}

/// How an instruction got through the pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub counts: Counts,
    pub waited_for: Option<Resource>,
    /// The cycles for which a miss in each cache would have to wait for the write buffer.
    pub fetch_backlog: u32,
    pub backlog: u32,
    /// The sizes of the stores that its loads must not overlap, newest first.
    pub recent_stores: SmallVec<[u8; 8]>,
    /// What it would cost to start again.
    pub replay_penalty: u32,
    /// Whether a wrong guess would find the pipeline stalled, without the jump and with it.
    pub would_stall: [bool; 2],
}

impl Model {
    /// Takes an instruction up to its jump.
    pub fn issue(&self, pipeline: &mut Pipeline, demands: &Demands) -> Issue {
        let mut counts = Counts {
            instructions: 1,
            spill_loads: demands.is_spill_load.into(),
            spill_stores: demands.is_spill_store.into(),
            ..Counts::stall(Cause::Work, u64::from(demands.occupies).wrapping_sub(1))
        };
        let fetch_backlog =
            if self.timing.shares_bus && self.instruction_cache.is_some() { pipeline.backlog } else { 0 };
        pipeline.stall(&mut counts, Cause::Bus, self.fetch_wait(demands) as u32);

        // A wait for both operands and a unit is charged to the operands, which a second unit would not hasten.
        let (latency, slack) = self.result_timing(demands);
        let operands = demands.reads.iter().map(|&register| Resource::Register(register));
        let operand = operands.map(|operand| (pipeline.wait_for(operand).saturating_sub(slack), operand)).max();
        let operand = operand.filter(|operand| operand.0 > 0);
        pipeline.stall(&mut counts, Cause::DataHazard, operand.map_or(0, |operand| operand.0));
        let unit = demands.unit.map(Resource::Unit);
        let busy = unit.map(|unit| (pipeline.wait_for(unit), unit)).filter(|unit| unit.0 > 0);
        pipeline.stall(&mut counts, Cause::BusyUnit, busy.map_or(0, |unit| unit.0));

        demands.writes.iter().for_each(|&register| pipeline.claim(Resource::Register(register), latency));
        unit.into_iter().for_each(|unit| pipeline.claim(unit, demands.latency));

        let mut issue = Issue {
            counts,
            waited_for: busy.or(operand).map(|wait| wait.1),
            fetch_backlog,
            backlog: 0,
            recent_stores: SmallVec::new(),
            replay_penalty: 0,
            would_stall: [false; 2],
        };
        self.transfer(pipeline, demands, &mut issue);
        pipeline.elapse(demands.occupies);
        pipeline.delayed = demands.delayed;
        if let Some(replay) = self.timing.replay.filter(|_| !issue.recent_stores.is_empty()) {
            let is_stalled = self.stalls(pipeline, demands.ahead(false), 0..replay.window + 1);
            issue.replay_penalty = replay.penalty + if is_stalled { replay.stalled } else { 0 };
        }
        if let (Some(predictor), Some(_), Some(_)) = (&self.predictor, demands.branch, &demands.ahead) {
            issue.would_stall = [false, true].map(|is_taken| {
                let cycles = predictor.first_wrong_slot(is_taken)..predictor.shape.wrong_path;
                self.stalls(pipeline, demands.ahead(!is_taken), cycles)
            });
        }
        issue
    }

    /// How many instructions after this one may delay a flush that it causes.
    pub fn lookahead(&self, demands: &Demands) -> u32 {
        let loads = demands.transfers.iter().any(|transfer| transfer.direction == Direction::Load);
        let replay = self.timing.replay.filter(|replay| replay.stalled > 0 && loads);
        let predictor = self.timing.predictor.filter(|predictor| predictor.stalled > 0 && demands.branch.is_some());
        replay.map_or(0, |replay| replay.window + 1).max(predictor.map_or(0, |predictor| predictor.wrong_path))
    }

    /// Whether one of the instructions that follow in these cycles is still waiting in the last.
    fn stalls(&self, pipeline: &Pipeline, path: &[Demands], cycles: Range<u32>) -> bool {
        let (mut pipeline, mut cycle) = (pipeline.clone(), cycles.start);
        pipeline.elapse(cycle);
        for demands in path {
            if cycle >= cycles.end {
                break;
            }
            cycle += self.issue(&mut pipeline, demands).waiting() as u32 + 1;
            let redirects = demands.branch.zip(self.predictor).is_some_and(|(branch, predictor)| {
                branch.target.is_some() && predictor.rule(demands.pc, branch) == Some(true)
            });
            if cycle > cycles.end || redirects {
                return cycle > cycles.end;
            }
        }
        false
    }

    /// The cost of an instruction's jump, or of its not jumping, as far as that needs no tables.
    pub fn leave(&self, pipeline: &mut Pipeline, demands: &Demands, is_taken: bool) -> Counts {
        let mut counts = Counts::stall(Cause::Branch, if is_taken { demands.taken } else { 0 });
        if let (Some(predictor), Some(branch)) = (&self.predictor, demands.predicted()) {
            counts.predictions = 1;
            if let Some(guess) = predictor.foresee(demands.pc, branch, is_taken) {
                counts += predictor.cost(guess);
            }
        }
        pipeline.elapse(counts.cycles() as u32);
        counts
    }

    /// What [`Model::leave`] gives and leaves behind without the jump, and with it.
    pub fn exits(&self, pipeline: &Pipeline, demands: &Demands) -> [(Counts, Pipeline); 2] {
        let (may_jump, may_fall) =
            (demands.branch.is_some(), demands.branch.is_none_or(|branch| branch.is_conditional));
        [!may_fall, may_jump].map(|is_taken| {
            let mut pipeline = pipeline.clone();
            (self.leave(&mut pipeline, demands, is_taken), pipeline)
        })
    }

    fn result_timing(&self, demands: &Demands) -> (u32, u32) {
        let shape = self.timing.pipeline.as_ref();
        shape.map_or((0, 0), |shape| shape.result_timing(demands.latency, demands.occupies, demands.early))
    }

    fn transfer(&self, pipeline: &mut Pipeline, demands: &Demands, issue: &mut Issue) {
        let word_cycles = 1 + self.timing.waits[self.data_memory];
        for &transfer in &demands.transfers {
            if self.data_cache.is_some_and(|cache| cache.fills_for(transfer.direction)) {
                issue.backlog = issue.backlog.max(pipeline.backlog);
            }
            if self.is_buffered(transfer) {
                // One word is on the bus, and the others wait behind it.
                let words = self.words_of(transfer.memory, transfer.units.into()) as u32;
                let (wanted, room) =
                    (pipeline.backlog + words * word_cycles, 1 + self.timing.write_buffer * word_cycles);
                issue.counts += Counts::stall(Cause::Bus, wanted.saturating_sub(room));
                pipeline.backlog = wanted.min(room);
            } else if self.data_cache.is_none() {
                issue.counts += Counts::stall(Cause::Bus, std::mem::take(&mut pipeline.backlog));
            }
            match (self.replay_for(transfer), transfer.direction) {
                (Some(replay), Direction::Store) => {
                    pipeline.stores.truncate(replay.window as usize - 1);
                    pipeline.stores.insert(0, (transfer.units, replay.window + 1));
                }
                // An instruction's own store is no hindrance to it.
                (Some(_), Direction::Load) if demands.loads_first() => {
                    issue.recent_stores = pipeline.stores.iter().map(|store| store.0).collect();
                }
                _ => {}
            }
        }
    }
}

impl Issue {
    /// The cycles for which it waited for its operands and its unit.
    pub fn waiting(&self) -> u64 {
        self.counts.cycles_of(Cause::DataHazard) + self.counts.cycles_of(Cause::BusyUnit)
    }
}

impl Demands {
    fn ahead(&self, is_at_target: bool) -> &[Demands] {
        self.ahead.as_ref().map_or(&[], |paths| &paths[usize::from(!is_at_target)])
    }

    fn loads_first(&self) -> bool {
        self.transfers.is_sorted_by_key(|transfer| transfer.direction == Direction::Store)
    }
}

impl Pipeline {
    /// How many stores may yet make a load start again.
    pub fn recent_stores(&self) -> usize {
        self.stores.len()
    }

    fn wait_for(&self, resource: Resource) -> u32 {
        self.pending.iter().find(|pending| pending.0 == resource).map_or(0, |pending| pending.1)
    }

    /// Results arrive in order, so a quick one does not overtake a slow one for the same register.
    fn claim(&mut self, resource: Resource, cycles: u32) {
        match self.pending.binary_search_by_key(&resource, |pending| pending.0) {
            Ok(index) => self.pending[index].1 = self.pending[index].1.max(cycles),
            Err(index) => self.pending.insert(index, (resource, cycles)),
        }
    }

    fn stall(&mut self, counts: &mut Counts, cause: Cause, cycles: u32) {
        if cycles > 0 {
            *counts += Counts::stall(cause, cycles);
            self.elapse(cycles);
        }
    }

    fn elapse(&mut self, cycles: u32) {
        let remains = |left: &mut u32| {
            *left = left.saturating_sub(cycles);
            *left > 0
        };
        self.pending.retain(|pending| remains(&mut pending.1));
        self.stores.retain(|store| remains(&mut store.1));
        remains(&mut self.backlog);
    }
}
