//! List scheduling for a pipeline: within a block, units move so that results are ready when they are read.
//!
//! It runs before allocation, and moves nothing if that would take more registers than there are.

mod places;

use isakit_ir::debug::{Moment, Point};
use isakit_spec::timing::Pipeline;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use places::{Objects, Place};

use super::liveness::Liveness;
use crate::flow::Flow;
use crate::mir::{Exit, Function, Loc, Unit, VReg};
use crate::target::{Site, Target};

/// How many units one may pass, and with how many earlier accesses it is compared.
const WINDOW: usize = 24;
/// For a constant that is made where it is used.
const SPARE_REGISTERS: i32 = 1;

/// A unit among those that may be reordered.
#[derive(Default)]
struct Task {
    /// The cycles until the next unit may start, and until any may read its results.
    occupies: u32,
    latency: u32,
    /// How much later than its start it needs its operands.
    slack: u32,
    /// Earlier tasks, each with the cycles that must pass after its start.
    follows: SmallVec<[(usize, u32); 4]>,
    /// The cycles from its start to the end, if nothing else were in the way.
    height: u32,
    /// How many registers are in use after it.
    pressure: i32,
    stores: bool,
}

struct Scheduler<'a> {
    target: &'a Target,
    pipeline: &'a Pipeline,
    function: &'a Function,
    limit: i32,
    /// The parameter that each argument becomes, and so should share a register with.
    becomes: FxHashMap<VReg, VReg>,
    /// The origins of units that are run only once their results are wanted.
    deferred: FxHashSet<Option<u32>>,
    /// In the block: how many uses of each value are still to come. One that outlives it has one more.
    uses_left: Vec<u32>,
}

/// A unit that passes a store gets the moment that `past_store` gives.
pub fn reorder(
    target: &Target,
    function: &mut Function,
    registers: usize,
    mut past_store: impl FnMut(Moment) -> Option<Moment>,
) {
    let Some(pipeline) = &target.machine.timing.pipeline else { return };
    let jumps = function
        .blocks
        .iter()
        .filter_map(|it| if let Exit::Jump(to, args) = &it.exit { Some((*to, args)) } else { None });
    let mut scheduler = Scheduler {
        target,
        pipeline,
        function,
        limit: registers as i32 - SPARE_REGISTERS,
        becomes: jumps
            .flat_map(|(to, args)| args.iter().copied().zip(function.blocks[to].params.iter().copied()))
            .collect(),
        deferred: function.recipes.values().flatten().map(|unit| unit.origin).collect(),
        uses_left: vec![0; function.vregs as usize],
    };
    let (liveness, mut orders) = (std::cell::OnceCell::new(), Vec::new());
    for (index, block) in function.blocks.iter().enumerate() {
        let is_slow =
            |unit: &Unit| scheduler.task(unit).is_some_and(|task| task.latency > task.occupies + pipeline.earliest);
        if block.units.len() > 2 && (pipeline.earliest > 0 || block.units.iter().any(is_slow)) {
            let liveness = liveness.get_or_init(|| Liveness::new(function, &Flow::of(function)));
            orders.push((index, scheduler.block(&block.units, liveness.live_out[index].iter().map(|live| live.0))));
        }
    }
    for (index, order) in orders {
        let mut units = Vec::from_iter(std::mem::take(&mut function.blocks[index].units).into_iter().map(Some));
        function.blocks[index].units.extend(order.into_iter().map(|(position, passes_store)| {
            let unit = units[position].take().expect("each has one place");
            let moved = |point: Point| Point { moment: point.moment.and_then(&mut past_store), ..point };
            Unit { span: if passes_store { unit.span.map(moved) } else { unit.span }, ..unit }
        }));
    }
}

impl Scheduler<'_> {
    /// The units' positions in their new order, each with whether it has passed a store.
    fn block(&mut self, units: &[Unit], live_out: impl Iterator<Item = VReg> + Clone) -> Vec<(usize, bool)> {
        let pressures = self.count_uses(units, live_out.clone());
        let (mut order, mut stretch) = (Vec::with_capacity(units.len()), Vec::new());
        for (position, unit) in units.iter().enumerate() {
            if self.deferred.contains(&unit.origin) {
                order.push((position, false));
                continue;
            }
            let task = self.task(unit);
            let is_fixed = task.is_none();
            stretch.push((position, Task { pressure: pressures[position], ..task.unwrap_or_default() }));
            if is_fixed {
                self.stretch(units, std::mem::take(&mut stretch), true, &mut order);
            }
        }
        self.stretch(units, stretch, false, &mut order);
        live_out.chain(units.iter().flat_map(Unit::uses)).for_each(|value| self.uses_left[value.index()] = 0);
        order
    }

    /// Gives the pressure after each unit.
    fn count_uses(&mut self, units: &[Unit], live_out: impl Iterator<Item = VReg>) -> Vec<i32> {
        let mut live = 0;
        for value in live_out {
            self.uses_left[value.index()] = 1;
            live += 1;
        }
        let mut pressures = vec![0; units.len()];
        for (unit, pressure) in units.iter().zip(&mut pressures).rev() {
            *pressure = live;
            live -= unit.defs().filter(|def| self.uses_left[def.index()] > 0).count() as i32;
            for value in unit.uses() {
                live += i32::from(self.uses_left[value.index()] == 0);
                self.uses_left[value.index()] += 1;
            }
        }
        pressures
    }

    /// `None` if nothing may pass the unit.
    fn task(&self, unit: &Unit) -> Option<Task> {
        let mut task = Task::default();
        for operation in &unit.operations {
            let opcode = operation.opcode()?;
            let (summary, form) = (&self.target.templates[opcode.template].summary, self.target.longest_form(opcode)?);
            let is_own = |site: Site| !matches!(site, Site::Fixed(reg) if !self.target.registers.is_scratch(reg));
            let is_plain = summary.jump.is_none()
                && summary.calls.is_empty()
                && (!summary.may_fault || summary.touches_memory())
                && summary.writes.iter().all(|write| is_own(write.0))
                && operation.inputs.iter().all(|input| is_own(input.0))
                && operation.outputs.iter().all(|output| matches!(output.1, Loc::Virtual(_)));
            is_plain.then_some(())?;
            let (latency, slack) = self.pipeline.result_timing(form.cycles, form.class.occupies, form.class.early);
            (task.latency, task.slack) = (task.occupies + latency, slack);
            task.occupies += form.class.occupies;
            task.stores |= !summary.stores.is_empty();
        }
        (unit.pinned == task.stores).then_some(task)
    }

    fn stretch(
        &mut self,
        units: &[Unit],
        stretch: Vec<(usize, Task)>,
        ends_fixed: bool,
        order: &mut Vec<(usize, bool)>,
    ) {
        let (positions, mut tasks): (Vec<usize>, Vec<Task>) = stretch.into_iter().unzip();
        let own = Vec::from_iter(positions.iter().map(|&position| &units[position]));
        self.link(&own, &mut tasks);
        let as_given = Vec::from_iter(0..tasks.len());
        let chosen = self.choose(&own, &mut tasks, ends_fixed);
        let chosen = if cycles(&tasks, &chosen) < cycles(&tasks, &as_given) { chosen } else { as_given };
        let stores_before = |order: &[usize]| {
            let (mut before, mut count) = (vec![0; order.len()], 0);
            order.iter().for_each(|&index| (before[index], count) = (count, count + u32::from(tasks[index].stores)));
            before
        };
        let (was, is) = (stores_before(&Vec::from_iter(0..tasks.len())), stores_before(&chosen));
        order.extend(chosen.into_iter().map(|index| (positions[index], was[index] != is[index])));
    }

    /// Finds what each task must follow, and its height.
    fn link(&self, units: &[&Unit], tasks: &mut [Task]) {
        let (mut makers, mut users) =
            (FxHashMap::<VReg, usize>::default(), FxHashMap::<VReg, SmallVec<[usize; 4]>>::default());
        let mut accesses = Vec::<(usize, Option<&Place>)>::new();
        for (index, unit) in units.iter().enumerate() {
            let slack = tasks[index].slack;
            let sources = unit.uses().filter_map(|value| makers.get(&value));
            let mut follows =
                SmallVec::from_iter(sources.map(|&maker| (maker, tasks[maker].latency.saturating_sub(slack))));
            // Otherwise the two values would both be live, and one would have to be copied.
            let tied = unit.operations.iter().filter_map(|operation| operation.tied()?.1.vreg());
            let replaced = tied.chain(unit.defs().filter_map(|def| self.becomes.get(&def).copied()));
            follows.extend(replaced.filter_map(|value| users.get(&value)).flatten().map(|&user| (user, 0)));
            let templates = unit.operations.iter().filter_map(|operation| operation.template());
            if templates.into_iter().any(|template| self.target.templates[template].summary.touches_memory()) {
                let place = unit.origin.and_then(|origin| self.function.places.get(&origin));
                let conflicts = |&&(earlier, other): &&(usize, Option<&Place>)| match (
                    tasks[earlier].stores,
                    tasks[index].stores,
                ) {
                    (false, false) => false,
                    (true, true) => true,
                    _ => !place.zip(other).is_some_and(|(own, other)| own.is_apart_from(other)),
                };
                follows.extend(accesses.iter().rev().take(WINDOW).filter(conflicts).map(|access| (access.0, 0)));
                accesses.push((index, place));
            }
            tasks[index].follows = follows;
            unit.uses().for_each(|value| users.entry(value).or_default().push(index));
            makers.extend(unit.defs().map(|def| (def, index)));
        }
        for index in (0..tasks.len()).rev() {
            let height = tasks[index].height.max(tasks[index].latency);
            tasks[index].height = height;
            for (earlier, delay) in tasks[index].follows.clone() {
                tasks[earlier].height = tasks[earlier].height.max(height + delay);
            }
        }
    }

    /// Each time, takes the task that waits least, and of those the one with the longest way still to go.
    fn choose(&mut self, units: &[&Unit], tasks: &mut [Task], ends_fixed: bool) -> Vec<usize> {
        let movable = tasks.len() - usize::from(ends_fixed);
        let (mut order, mut starts, mut now) = (Vec::from_iter(0..tasks.len()), vec![None; tasks.len()], 0);
        for done in 0..tasks.len() {
            let (mut peak, mut best) = (0, None);
            // A task passes only the accesses that it has been compared with.
            let in_reach =
                (done..movable.max(done + 1)).take_while(|&position| order[position] <= order[done] + WINDOW);
            for position in in_reach {
                let (index, task) = (order[position], &tasks[order[position]]);
                let ready = task.follows.iter().try_fold(now, |ready: u32, it| Some(ready.max(starts[it.0]? + it.1)));
                let rank = ready.map(|ready| (ready, std::cmp::Reverse(task.height), position));
                if rank.is_some() && (best.is_none() || rank < best) {
                    let growth = self.growth(units[index]);
                    best = if position == done || growth <= 0 || peak + growth <= self.limit { rank } else { best };
                }
                peak = peak.max(task.pressure);
            }
            let (start, _, position) = best.expect("the first that is left follows only what is done");
            let (index, growth) = (order[position], self.growth(units[order[position]]));
            order[done..position].iter().for_each(|&passed| tasks[passed].pressure += growth);
            order[done..=position].rotate_right(1);
            units[index].uses().for_each(|value| self.uses_left[value.index()] -= 1);
            (starts[index], now) = (Some(start), start + tasks[index].occupies);
        }
        order
    }

    /// How many more registers are in use after the unit, if it goes next.
    fn growth(&self, unit: &Unit) -> i32 {
        unit.defs().count() as i32 - unit.uses().filter(|value| self.uses_left[value.index()] == 1).count() as i32
    }
}

/// Until the last result is ready.
fn cycles(tasks: &[Task], order: &[usize]) -> u32 {
    let (mut starts, mut now, mut end) = (vec![0; tasks.len()], 0, 0);
    for &index in order {
        starts[index] =
            tasks[index].follows.iter().map(|&(earlier, delay)| starts[earlier] + delay).fold(now, u32::max);
        now = starts[index] + tasks[index].occupies;
        end = end.max(now).max(starts[index] + tasks[index].latency);
    }
    now + end
}
