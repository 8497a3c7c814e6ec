//! Spills and splits until at most K values are in registers anywhere, keeping SSA form.
//!
//! After Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": within a block the value
//! whose next use is farthest leaves, and edges make up the difference between blocks. Spills and reloads name the
//! value whose slot they use.

use isakit_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::liveness::{LOOP_EXIT, Liveness, passed};
use super::slots::Slots;
use super::tidy;
use crate::flow::Flow;
use crate::mir::{Action, Block, Exit, Function, Loc, Unit, VReg};
use crate::target::{RegSet, Target};

/// The next use of a value that has none.
const NEVER: u32 = u32::MAX;

/// How often to start again, having learned which values a loop should not begin with.
const RETRIES: usize = 2;

/// How little a value may be kept in registers, after colouring failed for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Restriction {
    #[default]
    None,
    NotAcrossClobbers,
    OnlyWhileUsed,
}

pub struct Problem<'a> {
    pub target: &'a Target,
    pub function: &'a Function,
    pub flow: &'a Flow,
    pub liveness: &'a Liveness,
    pub slots: &'a Slots,
    pub allowed: RegSet,
    pub restrictions: &'a [Restriction],
}

pub struct Spilled {
    pub function: Function,
    /// The original value that each name holds.
    pub values: Vec<VReg>,
}

/// The error is the number of registers that some unit needs at once.
pub fn spill(problem: &Problem) -> Result<Spilled, usize> {
    let mut idle = FxHashSet::default();
    for attempt in 0.. {
        let known = idle.len();
        let values = (0..problem.function.vregs).map(VReg).collect();
        let mut spiller = Spiller { problem, idle, values, held: Vec::new(), units: Vec::new(), block: 0, now: 0 };
        let mut function = spiller.run()?;
        idle = spiller.idle;
        if idle.len() == known || attempt == RETRIES {
            function.vregs = spiller.values.len() as u32;
            tidy::tidy(&mut function, &spiller.values, problem.flow);
            return Ok(Spilled { function, values: spiller.values });
        }
    }
    unreachable!("the last attempt is accepted")
}

/// A value in a register.
#[derive(Clone, Copy, Debug)]
struct Held {
    value: VReg,
    /// What it has been called since it last entered a register.
    name: VReg,
    next_use: u32,
    /// Whether its slot holds it too.
    saved: bool,
    /// The outermost loop that began with it in a register, if it has not been used since.
    idle_since: Option<usize>,
    /// The join that some path reloaded it for, if it has not been used since.
    reloaded_for: Option<usize>,
}

impl Held {
    fn new(value: VReg, name: VReg, next_use: u32, saved: bool) -> Held {
        Held { value, name, next_use, saved, idle_since: None, reloaded_for: None }
    }
}

struct Spiller<'a> {
    problem: &'a Problem<'a>,
    /// Blocks, and values that they should not begin with, as those would only be evicted before their first use.
    idle: FxHashSet<(usize, VReg)>,
    values: Vec<VReg>,
    held: Vec<Held>,
    units: Vec<Unit>,
    block: usize,
    now: u32,
}

impl Spiller<'_> {
    fn capacity(&self) -> usize {
        self.problem.allowed.count_ones() as usize
    }

    fn run(&mut self) -> Result<Function, usize> {
        let original = self.problem.function;
        let (mut blocks, mut entries, mut exits): (Vec<Block>, Vec<Vec<Held>>, Vec<Vec<Held>>) = Default::default();
        for (index, block) in original.blocks.iter().enumerate() {
            (self.block, self.now) = (index, 0);
            let params = self.enter(&exits);
            entries.push(self.held.clone());
            for (unit, later_uses) in block.units.iter().zip(self.later_uses()) {
                self.unit(unit.clone(), &later_uses)?;
                self.now += 1;
            }
            exits.push(self.held.clone());
            blocks.push(Block { params, units: std::mem::take(&mut self.units), exit: block.exit.clone() });
        }
        for (index, (block, held)) in blocks.iter_mut().zip(exits).enumerate() {
            let Exit::Jump(next, args) = &mut block.exit else { continue };
            (self.block, self.now, self.held) = (index, 0, held);
            *args = self.edge(*next, &entries[*next]);
            block.units.append(&mut self.units);
        }
        Ok(Function { blocks, ..Function::default() })
    }

    /// For each unit of the block, where the values that it touches are next used.
    fn later_uses(&self) -> Vec<SmallVec<[(VReg, u32); 4]>> {
        let Problem { function, flow, liveness, .. } = self.problem;
        let units = &function.blocks[self.block].units;
        let live_out = liveness.live_out(function, flow, self.block).into_iter();
        let mut next: FxHashMap<VReg, u32> =
            live_out.map(|(vreg, distance)| (vreg, distance + units.len() as u32)).collect();
        let mut later = vec![SmallVec::new(); units.len()];
        for (at, unit) in units.iter().enumerate().rev() {
            later[at]
                .extend(unit.uses().chain(unit.defs()).map(|vreg| (vreg, next.get(&vreg).copied().unwrap_or(NEVER))));
            next.extend(unit.uses().map(|vreg| (vreg, at as u32)));
        }
        later
    }

    /// Chooses what the block begins with in registers, and gives its new parameters.
    fn enter(&mut self, exits: &[Vec<Held>]) -> Vec<VReg> {
        let Problem { function, flow, liveness, restrictions, .. } = *self.problem;
        let (block, data) = (self.block, &function.blocks[self.block]);
        let earlier = flow.predecessors[block].iter().filter(|&&previous| previous < block);
        let earlier: Vec<_> = earlier.map(|&previous| (&exits[previous], passed(function, previous, block))).collect();
        let after_branch =
            flow.predecessors[block].iter().any(|&previous| matches!(function.blocks[previous].exit, Exit::Branch(_)));
        let is_loop = flow.loop_end[block].is_some();
        let is_call =
            |unit: &Unit| unit.operations.iter().any(|operation| matches!(operation.action, Action::Call { .. }));
        // A value that only some paths bring is reloaded on the others, if it is wanted soon or again on this loop's trips.
        let horizon = match data.units.iter().position(is_call) {
            Some(call) => call as u32 + 1,
            None if flow.depth[block] > 0 => LOOP_EXIT,
            None => data.units.len() as u32,
        };
        let mut candidates = Vec::new();
        for &(value, next_use) in &liveness.live_in[block] {
            let arriving = earlier.iter().filter_map(|(held, passed)| {
                held.iter().find(|held| held.value == *passed.get(&value).unwrap_or(&value))
            });
            let arriving: SmallVec<[&Held; 4]> = arriving.collect();
            let (everywhere, is_param) = (arriving.len() == earlier.len(), data.params.contains(&value));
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
                candidates.push((!everywhere && !is_loop, self.urge_to_evict(&held), held));
            }
        }
        candidates.sort_by_key(|candidate| (candidate.0, candidate.1));
        self.held = candidates.into_iter().map(|candidate| candidate.2).take(self.capacity()).collect();
        if after_branch {
            return Vec::new();
        }
        for index in 0..self.held.len() {
            if !data.params.contains(&self.held[index].value) {
                self.held[index].name = self.new_name(self.held[index].value);
            }
        }
        self.held.iter().map(|held| held.name).collect()
    }

    fn unit(&mut self, mut unit: Unit, later_uses: &[(VReg, u32)]) -> Result<(), usize> {
        let line = unit.timeline(self.problem.target);
        let next_use = |vreg: VReg| later_uses.iter().find(|later| later.0 == vreg).map_or(NEVER, |later| later.1);
        let operands: SmallVec<[VReg; 4]> = line.uses.iter().map(|touch| touch.vreg).collect();
        if operands.len() > self.capacity() {
            return Err(operands.len());
        }
        self.bring(&operands, unit.span);
        for held in self.held.iter_mut().filter(|held| operands.contains(&held.value)) {
            (held.next_use, held.idle_since, held.reloaded_for) = (next_use(held.value), None, None);
        }
        unit.rename_uses(|value| Loc::Virtual(self.name_of(value)));
        let clobbered = (line.clobbers & self.problem.allowed).count_ones() as usize;
        let kept_apart =
            line.uses.iter().chain(&line.defs).filter(|touch| clobbered > 0 && !touch.may_be_clobbered).count();
        let limit = if line.clobbers == 0 { Restriction::OnlyWhileUsed } else { Restriction::NotAcrossClobbers };
        // The registers needed if the value `leaving` did not outlive the unit.
        let needed = |held: &[Held], leaving: Option<VReg>| {
            let survives = |held: &Held| held.next_use != NEVER && Some(held.value) != leaving;
            let own = line.demand(|vreg| !held.iter().any(|held| held.value == vreg && survives(held)));
            held.iter().filter(|held| survives(held)).count() + own.max(clobbered + kept_apart)
        };
        loop {
            let now_needed = needed(&self.held, None);
            let survivors = (0..self.held.len()).filter(|&index| self.held[index].next_use != NEVER);
            let restricted = survivors.clone().find(|&index| self.restriction(self.held[index].value) >= limit);
            let victim = match restricted {
                Some(index) => index,
                None if now_needed <= self.capacity() => break,
                None => {
                    let helps = |held: &Held| {
                        !operands.contains(&held.value) || needed(&self.held, Some(held.value)) < now_needed
                    };
                    match survivors
                        .max_by_key(|&index| (helps(&self.held[index]), self.urge_to_evict(&self.held[index])))
                    {
                        Some(index) => index,
                        None if line.demand(|_| true) <= self.capacity() => break,
                        None => return Err(line.demand(|_| true)),
                    }
                }
            };
            self.release(victim, unit.span);
        }
        self.held.retain(|held| held.next_use != NEVER);
        for value in unit.defs().filter(|&value| next_use(value) != NEVER) {
            self.held.push(Held::new(value, value, next_use(value), false));
        }
        self.units.push(unit);
        Ok(())
    }

    /// Puts values where `next` expects them, and gives the arguments for its parameters.
    fn edge(&mut self, next: usize, expected: &[Held]) -> Vec<VReg> {
        let Problem { function, liveness, slots, .. } = *self.problem;
        let passed = passed(function, self.block, next);
        let mut in_registers: Vec<VReg> =
            expected.iter().map(|held| *passed.get(&held.value).unwrap_or(&held.value)).collect();
        let mut stores: Vec<(VReg, VReg)> = Vec::new();
        for &(value, _) in liveness.live_in[next].iter().filter(|live| expected.iter().all(|held| held.value != live.0))
        {
            let source = *passed.get(&value).unwrap_or(&value);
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

    /// Gets all of `values` into registers.
    fn bring(&mut self, values: &[VReg], span: Option<Span>) {
        for &value in values {
            if self.position(value).is_some() {
                continue;
            }
            if self.held.len() == self.capacity() {
                let others = (0..self.held.len()).filter(|&index| !values.contains(&self.held[index].value));
                let victim = others.max_by_key(|&index| self.urge_to_evict(&self.held[index])).expect("the values fit");
                self.release(victim, span);
                self.held.remove(victim);
            }
            let mut name = value;
            for step in self.problem.function.recipes.get(&value).into_iter().flatten() {
                let mut step = Unit { span, ..step.clone() };
                step.rename_uses(|_| Loc::Virtual(name));
                name = self.new_name(value);
                step.rename_defs(|_| Loc::Virtual(name));
                self.units.push(step);
            }
            if name == value {
                name = self.new_name(value);
                self.units.push(Unit::reload(value, name, span));
            }
            self.held.push(Held::new(value, name, self.now, true));
        }
    }

    /// Lets a value leave its register once the current unit has read it.
    fn release(&mut self, index: usize, span: Option<Span>) {
        self.note_idle(index);
        self.save(index, span);
        self.held[index].next_use = NEVER;
    }

    fn save(&mut self, index: usize, span: Option<Span>) {
        let Held { value, name, saved, .. } = self.held[index];
        if !saved && !self.problem.function.recipes.contains_key(&value) {
            // Storing before the last use lets that unit's result take over the register.
            let last =
                self.units.iter().rposition(|unit| unit.uses().chain(unit.defs()).any(|touched| touched == name));
            let at = last.map_or(0, |last| last + usize::from(self.units[last].defs().any(|def| def == name)));
            let span = last.map_or(span, |last| self.units[last].span);
            self.units.insert(at, Unit::spill(value, name, span));
        }
        self.held[index].saved = true;
    }

    /// Remembers the blocks at which holding this value achieved nothing.
    fn note_idle(&mut self, index: usize) {
        self.idle.extend(self.held[index].reloaded_for.map(|join| (join, self.held[index].value)));
        let (Held { value, idle_since: Some(first), .. }, flow) = (self.held[index], self.problem.flow) else { return };
        for header in first..=self.block {
            let Some(end) = flow.loop_end[header].filter(|&end| end >= self.block) else { continue };
            let used_within =
                self.problem.liveness.live_in[header].iter().any(|live| live.0 == value && live.1 < LOOP_EXIT);
            if !used_within || flow.dominates(self.block, end) {
                self.idle.insert((header, value));
            }
        }
    }

    /// The distance to the next use, stretched for values that are cheap to get back.
    fn urge_to_evict(&self, held: &Held) -> u64 {
        let distance = u64::from(held.next_use.saturating_sub(self.now)) + 1;
        match self.problem.function.recipes.get(&held.value) {
            Some(recipe) => distance * 12 / recipe.len().pow(2) as u64,
            None if held.saved => distance * 6,
            None => distance * 3,
        }
    }

    fn restriction(&self, value: VReg) -> Restriction {
        self.problem.restrictions.get(value.index()).copied().unwrap_or_default()
    }

    fn position(&self, value: VReg) -> Option<usize> {
        self.held.iter().position(|held| held.value == value)
    }

    fn name_of(&self, value: VReg) -> VReg {
        self.held[self.position(value).expect("the value is in a register")].name
    }

    fn new_name(&mut self, value: VReg) -> VReg {
        self.values.push(value);
        VReg(self.values.len() as u32 - 1)
    }
}
