//! What each block begins with in registers, and the code on its edges that makes that so.

use super::{Held, Problem, Restriction, Spiller};
use crate::allocate::liveness::LOOP_EXIT;
use crate::mir::{Action, Unit, VReg};
use crate::target::Bank;

impl Spiller<'_> {
    /// Chooses what the block begins with in registers, and gives its new parameters.
    pub(super) fn enter(&mut self, exits: &[Vec<Held>]) -> Vec<VReg> {
        let Problem { function, flow, liveness, restrictions, .. } = *self.problem;
        let (block, data) = (self.block, &function.blocks[self.block]);
        let earlier = || flow.predecessors[block].iter().copied().filter(|&previous| previous < block);
        let after_branch = flow.predecessors[block].iter().any(|&previous| function.blocks[previous].exit.forks());
        let is_loop = flow.loop_end[block].is_some();
        let is_call =
            |unit: &Unit| unit.operations.iter().any(|operation| matches!(operation.action, Action::Call { .. }));
        // A value that only some paths bring is reloaded on the others, if it is wanted soon or again on this loop's trips.
        let horizon = match data.units.iter().position(is_call) {
            Some(call) => call as u32 + 1,
            None if flow.depth[block] > 0 => LOOP_EXIT,
            None => data.units.len() as u32,
        };
        let (mut candidates, mut arriving) = (Vec::with_capacity(liveness.live_in[block].len()), Vec::new());
        for &(value, next_use) in &liveness.live_in[block] {
            arriving.clear();
            for previous in earlier() {
                arriving.extend(match liveness.passed(&function.blocks[previous], block, value) {
                    Some(arg) if function.recipes.contains_key(&arg) => Some(Held::new(arg, arg, 0, true)),
                    arg => exits[previous].iter().find(|held| held.value == arg.unwrap_or(value)).copied(),
                });
            }
            let (everywhere, is_param) = (arriving.len() == earlier().count(), liveness.is_param(block, value));
            let wanted = match is_loop {
                _ if after_branch => everywhere,
                _ if restrictions[value.index()] == Restriction::OnlyWhileUsed => false,
                true => (everywhere || next_use < LOOP_EXIT) && !self.idle.contains(&(block, value)),
                false if everywhere => true,
                false => {
                    !arriving.is_empty() && (is_param || next_use < horizon) && !self.idle.contains(&(block, value))
                }
            };
            if wanted {
                let idle_since = arriving.iter().filter_map(|held| held.idle_since).min().filter(|_| !is_param);
                let held = Held {
                    value,
                    name: if after_branch { arriving[0].name } else { value },
                    next_use,
                    saved: !is_param && arriving.iter().all(|held| held.saved),
                    idle_since: idle_since.or(is_loop.then_some(block)),
                    reloaded_for: if everywhere {
                        arriving[0].reloaded_for.filter(|_| !is_param)
                    } else {
                        Some(block).filter(|_| !is_loop)
                    },
                };
                // A loop's variable that is left in memory costs a store on every trip, as well as a load.
                let urge = self.urge_to_evict(&held) / if is_loop && is_param { 2 } else { 1 };
                candidates.push((!everywhere && !is_loop, urge, held));
            }
        }
        candidates.sort_by_key(|candidate| (candidate.0, candidate.1));
        let mut room = [Bank::General, Bank::Float].map(|bank| 0..self.capacity(bank));
        let held = candidates.into_iter().map(|candidate| candidate.2);
        let mut kept = std::mem::take(&mut self.held);
        kept.clear();
        kept.extend(held.filter(|held| room[self.bank(held.value) as usize].next().is_some()));
        self.held = kept;
        if after_branch {
            return Vec::new();
        }
        for index in 0..self.held.len() {
            if !liveness.is_param(block, self.held[index].value) {
                self.held[index].name = self.new_name(self.held[index].value);
            }
        }
        self.held.iter().map(|held| held.name).collect()
    }

    /// Puts values where `next` expects them, and gives the arguments for its parameters.
    pub(super) fn edge(&mut self, next: usize, expected: &[Held]) -> Vec<VReg> {
        let Problem { function, liveness, slots, .. } = *self.problem;
        let block = &function.blocks[self.block];
        let passed = |value| liveness.passed(block, next, value).unwrap_or(value);
        let mut in_registers: Vec<VReg> = expected.iter().map(|held| passed(held.value)).collect();
        if next <= self.block {
            let weight = self.problem.flow.weight(self.block) as i64;
            for (held, &source) in expected.iter().zip(&in_registers) {
                // A reload on each way round takes more room than one at the use, so it must save a little more.
                let gain = match self.position(source).map(|index| self.held[index]) {
                    None if source == held.value || !self.problem.function.recipes.contains_key(&source) => {
                        -weight - weight / 8
                    }
                    Some(arriving) if arriving.saved || source == held.value => continue,
                    _ => weight,
                };
                *self.gains.entry((next, held.value)).or_default() += gain;
            }
        }
        let mut stores: Vec<(VReg, VReg)> = Vec::new();
        for &(value, _) in liveness.live_in[next].iter().filter(|live| expected.iter().all(|held| held.value != live.0))
        {
            let source = passed(value);
            if slots.class(source) != slots.class(value) {
                stores.push((value, source));
            } else if let Some(index) = self.position(source) {
                self.note_idle(index);
                self.save(index, None);
            }
        }
        let still_needed: Vec<VReg> = stores.iter().map(|store| store.1).chain(in_registers.iter().copied()).collect();
        self.held.retain(|held| still_needed.contains(&held.value));
        self.held.iter_mut().for_each(|held| held.next_use = u32::from(in_registers.contains(&held.value)));
        // A value whose slot is about to be overwritten carries on under a new identity, with a slot of its own.
        let overwritten: Vec<usize> = stores.iter().map(|store| slots.class(store.0)).collect();
        let mut endangered: Vec<VReg> =
            still_needed.into_iter().filter(|&value| overwritten.contains(&slots.class(value))).collect();
        endangered.sort();
        endangered.dedup();
        for value in endangered {
            self.bring(&[value], None);
            let (index, moved) = (self.position(value).expect("it was just brought in"), self.new_name(value));
            (self.held[index].value, self.held[index].saved) = (moved, false);
            let sources = stores.iter_mut().map(|store| &mut store.1).chain(&mut in_registers);
            sources.filter(|source| **source == value).for_each(|source| *source = moved);
        }
        stores.sort_by_key(|store| self.position(store.1).is_none());
        for (index, &(param, source)) in stores.iter().enumerate() {
            self.bring(&[source], None);
            self.units.push(Unit::spill(param, self.name_of(source), None));
            if !in_registers.contains(&source) && stores[index + 1..].iter().all(|later| later.1 != source) {
                self.held.retain(|held| held.value != source);
            }
        }
        self.bring(&in_registers, None);
        in_registers.into_iter().map(|value| self.name_of(value)).collect()
    }

    /// Credits the loops that began with this value in a register.
    pub(super) fn note_use(&mut self, value: VReg) {
        let (first, flow) = (self.position(value).and_then(|index| self.held[index].idle_since), self.problem.flow);
        for header in flow.loops_around(self.block).take_while(|&header| first.is_some_and(|first| first <= header)) {
            *self.gains.entry((header, value)).or_default() += flow.weight(self.block).min(flow.weight(header)) as i64;
        }
    }

    /// Remembers the blocks at which holding this value achieved nothing.
    pub(super) fn note_idle(&mut self, index: usize) {
        self.idle.extend(self.held[index].reloaded_for.map(|join| (join, self.held[index].value)));
        let (Held { value, idle_since: Some(first), .. }, flow) = (self.held[index], self.problem.flow) else { return };
        for header in flow.loops_around(self.block).take_while(|&header| first <= header) {
            let end = flow.loop_end[header].expect("it is a loop");
            let used_within =
                self.problem.liveness.live_in[header].iter().any(|live| live.0 == value && live.1 < LOOP_EXIT);
            if !used_within || flow.dominates(self.block, end) {
                self.idle.insert((header, value));
            }
        }
    }
}
