//! Spills and splits until at most K values are in each bank of registers anywhere, keeping SSA form.
//!
//! After Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": within a block the value
//! whose next use is farthest leaves, and edges make up the difference between blocks. Spills and reloads name the
//! value whose slot they use.

mod joins;
mod tidy;

use std::ops::Range;

use isakit_ir::debug::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::liveness::Liveness;
use super::slots::Slots;
use crate::flow::Flow;
use crate::mir::{Block, Exit, Function, Loc, Timeline, Touch, Unit, VReg};
use crate::target::{Bank, RegSet, Target};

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
    let (mut idle, steps) = (FxHashSet::default(), Steps::new(problem));
    for attempt in 0.. {
        let known = idle.len();
        let values = (0..problem.function.vregs).map(VReg).collect();
        let mut spiller = Spiller {
            problem,
            idle,
            values,
            floats: problem.function.floats.clone(),
            held: Vec::new(),
            units: Vec::new(),
            block: 0,
            now: 0,
            gains: FxHashMap::default(),
        };
        let mut function = spiller.run(&steps)?;
        idle = spiller.idle;
        idle.extend(spiller.gains.into_iter().filter(|entry| entry.1 < 0).map(|entry| entry.0));
        if idle.len() == known || attempt == RETRIES {
            (function.vregs, function.floats) = (spiller.values.len() as u32, spiller.floats);
            tidy::tidy(&mut function, &spiller.values, problem.flow);
            return Ok(Spilled { function, values: spiller.values });
        }
    }
    unreachable!("the last attempt is accepted")
}

/// What every attempt needs to know of the units.
struct Steps<'a> {
    /// Block by block, without those of recipes: a value that has one is made only once it is wanted.
    blocks: Vec<Range<usize>>,
    all: Vec<Step<'a>>,
}

struct Step<'a> {
    unit: &'a Unit,
    position: u32,
    line: Timeline,
    /// Where the values that it touches are next used.
    later_uses: SmallVec<[(VReg, u32); 4]>,
}

impl<'a> Steps<'a> {
    fn new(&Problem { target, function, liveness, .. }: &Problem<'a>) -> Steps<'a> {
        let in_recipes: FxHashSet<_> = function.recipes.values().flatten().map(|unit| unit.origin).collect();
        let count = function.blocks.iter().map(|block| block.units.len()).sum();
        let mut steps = Steps { blocks: Vec::with_capacity(function.blocks.len()), all: Vec::with_capacity(count) };
        // Each distance holds only in the block that noted it.
        let mut next = vec![(usize::MAX, NEVER); function.vregs as usize];
        for (index, Block { units, .. }) in function.blocks.iter().enumerate() {
            let start = steps.all.len();
            for &(vreg, distance) in &liveness.live_out[index] {
                next[vreg.index()] = (index, distance + units.len() as u32);
            }
            for (unit, position) in units.iter().zip(0..units.len() as u32).rev() {
                if !in_recipes.contains(&unit.origin) {
                    let (line, mut later_uses) = (unit.timeline(target), SmallVec::new());
                    for &Touch { vreg, .. } in line.uses.iter().chain(&line.defs) {
                        let (block, distance) = next[vreg.index()];
                        later_uses.push((vreg, if block == index { distance } else { NEVER }));
                    }
                    steps.all.push(Step { unit, position, line, later_uses });
                }
                unit.uses().for_each(|vreg| next[vreg.index()] = (index, position));
            }
            steps.blocks.push(start..steps.all.len());
        }
        steps
    }

    fn of(&self, block: usize) -> impl Iterator<Item = &Step<'a>> {
        self.all[self.blocks[block].clone()].iter().rev()
    }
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
    /// For a loop's first block and a value that it begins with: the loads and stores that this saves, less those it costs.
    gains: FxHashMap<(usize, VReg), i64>,
    values: Vec<VReg>,
    /// The names that are held in registers for floats.
    floats: FxHashSet<VReg>,
    held: Vec<Held>,
    units: Vec<Unit>,
    block: usize,
    now: u32,
}

impl Spiller<'_> {
    fn bank(&self, name: VReg) -> Bank {
        if self.floats.contains(&name) { Bank::Float } else { Bank::General }
    }

    fn capacity(&self, bank: Bank) -> usize {
        (self.problem.allowed & self.problem.target.registers.all_of(bank)).count_ones() as usize
    }

    /// The positions of the values that are held in one bank.
    fn held_in(&self, bank: Bank) -> impl Iterator<Item = usize> + Clone {
        (0..self.held.len()).filter(move |&index| self.bank(self.held[index].value) == bank)
    }

    fn run(&mut self, steps: &Steps) -> Result<Function, usize> {
        let original = self.problem.function;
        let mut blocks = Vec::with_capacity(original.blocks.len());
        let (mut entries, mut exits): (Vec<Vec<Held>>, Vec<Vec<Held>>) = Default::default();
        for (index, block) in original.blocks.iter().enumerate() {
            (self.block, self.now) = (index, 0);
            let params = self.enter(&exits);
            entries.push(self.held.clone());
            self.units.reserve_exact(block.units.len());
            steps.of(index).try_for_each(|step| self.unit(step))?;
            exits.push(self.held.clone());
            blocks.push(Block {
                params,
                units: std::mem::take(&mut self.units),
                exit: block.exit.clone(),
                weight: block.weight,
                origin: block.origin,
            });
        }
        for (index, (block, held)) in blocks.iter_mut().zip(exits).enumerate() {
            let Exit::Jump(next, args) = &mut block.exit else { continue };
            (self.block, self.now, self.held) = (index, 0, held);
            *args = self.edge(*next, &entries[*next]);
            block.units.reserve_exact(self.units.len());
            block.units.append(&mut self.units);
        }
        Ok(Function { blocks, ..Function::default() })
    }

    fn unit(&mut self, Step { unit, position, line, later_uses }: &Step) -> Result<(), usize> {
        let mut unit = Unit::clone(unit);
        self.now = *position;
        let next_use = |vreg: VReg| later_uses.iter().find(|later| later.0 == vreg).map_or(NEVER, |later| later.1);
        let operands: SmallVec<[VReg; 4]> = line.uses.iter().map(|touch| touch.vreg).collect();
        let part =
            |bank| (bank, line.within(self.problem.target.registers.all_of(bank), |vreg| self.bank(vreg) == bank));
        let parts = (!self.floats.is_empty()).then(|| [Bank::General, Bank::Float].map(part));
        let whole = parts.is_none().then_some((Bank::General, line));
        let mut parts = parts.iter().flatten().map(|(bank, part)| (*bank, part)).chain(whole);
        if let Some((_, part)) = parts.clone().find(|(bank, part)| part.uses.len() > self.capacity(*bank)) {
            return Err(part.uses.len());
        }
        self.bring(&operands, unit.span);
        operands.iter().for_each(|&value| self.note_use(value));
        for held in self.held.iter_mut().filter(|held| operands.contains(&held.value)) {
            (held.next_use, held.idle_since, held.reloaded_for) = (next_use(held.value), None, None);
        }
        unit.rename_uses(|value| Loc::Virtual(self.name_of(value)));
        parts.try_for_each(|(bank, part)| self.make_room(bank, part, unit.span))?;
        self.held.retain(|held| held.next_use != NEVER);
        for value in unit.defs().filter(|&value| next_use(value) != NEVER) {
            self.held.push(Held::new(value, value, next_use(value), false));
        }
        self.units.push(unit);
        Ok(())
    }

    /// Releases values until those that outlive a unit fit in the bank beside its own.
    fn make_room(&mut self, bank: Bank, line: &Timeline, span: Option<Point>) -> Result<(), usize> {
        let capacity = self.capacity(bank);
        let clobbered = (line.clobbers & self.problem.allowed).count_ones() as usize;
        let kept_apart =
            line.uses.iter().chain(&line.defs).filter(|touch| clobbered > 0 && !touch.may_be_clobbered).count();
        let limit = if line.clobbers & self.problem.target.registers.all_of(bank) == 0 {
            Restriction::OnlyWhileUsed
        } else {
            Restriction::NotAcrossClobbers
        };
        let is_roomy = self.held.len() + line.uses.len() + line.defs.len() + clobbered <= capacity;
        if is_roomy && self.held.iter().all(|held| self.restriction(held.value) < limit) {
            return Ok(());
        }
        loop {
            let survivors = self.held_in(bank).filter(|&index| self.held[index].next_use != NEVER);
            // The registers needed if the value `leaving` did not outlive the unit.
            let needed = |leaving: Option<VReg>| {
                let staying =
                    survivors.clone().map(|index| self.held[index].value).filter(|&value| Some(value) != leaving);
                let own = line.demand(|vreg| staying.clone().all(|value| value != vreg));
                staying.count() + own.max(clobbered + kept_apart)
            };
            let now_needed = needed(None);
            let victim = match survivors.clone().find(|&index| self.restriction(self.held[index].value) >= limit) {
                Some(index) => index,
                None if now_needed <= capacity => return Ok(()),
                None => {
                    let helps = |value: VReg| {
                        line.uses.iter().all(|used| used.vreg != value) || needed(Some(value)) < now_needed
                    };
                    let urge = |&index: &usize| (helps(self.held[index].value), self.urge_to_evict(&self.held[index]));
                    match survivors.clone().max_by_key(urge) {
                        Some(index) => index,
                        None if line.demand(|_| true) <= capacity => return Ok(()),
                        None => return Err(line.demand(|_| true)),
                    }
                }
            };
            drop(survivors);
            self.release(victim, span);
        }
    }

    /// Gets all of `values` into registers.
    fn bring(&mut self, values: &[VReg], span: Option<Point>) {
        for &value in values {
            if self.position(value).is_some() {
                continue;
            }
            let bank = self.bank(value);
            if self.held_in(bank).count() == self.capacity(bank) {
                let others = self.held_in(bank).filter(|&index| !values.contains(&self.held[index].value));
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
    fn release(&mut self, index: usize, span: Option<Point>) {
        self.note_idle(index);
        self.save(index, span);
        self.held[index].next_use = NEVER;
    }

    fn save(&mut self, index: usize, span: Option<Point>) {
        let Held { value, name, saved, .. } = self.held[index];
        if !saved && !self.problem.function.recipes.contains_key(&value) {
            // Storing before the last use lets that unit's result take over the register.
            let last =
                self.units.iter().rposition(|unit| unit.uses().chain(unit.defs()).any(|touched| touched == name));
            let at = last.map_or(0, |last| last + usize::from(self.units[last].defs().any(|def| def == name)));
            let span = last.map_or(span.map(Point::displaced), |last| self.units[last].span);
            self.units.insert(at, Unit::spill(value, name, span));
        }
        self.held[index].saved = true;
    }

    /// The distance to the next use, stretched for values that are cheap to get back.
    fn urge_to_evict(&self, held: &Held) -> u64 {
        let distance = u64::from(held.next_use.saturating_sub(self.now)) + 1;
        match self.problem.function.recipes.get(&held.value) {
            Some(recipe) => distance * 12 / (2 * recipe.len() as u64 - 1),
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
        let name = VReg(self.values.len() as u32);
        self.values.push(value);
        self.floats.extend((self.bank(value) == Bank::Float).then_some(name));
        name
    }
}
