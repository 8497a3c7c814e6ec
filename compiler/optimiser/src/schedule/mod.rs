//! Global code motion (Click, "Global Code Motion / Global Value Numbering"): a block for each floating value, and then
//! an order within each block.

mod order;
mod place;

use cranelift_entity::SecondaryMap;
use isakit_ir::{Block, Cfg, Def, Function, Schedule, Value};

use crate::frequency::{correct, frequencies};

#[derive(Clone, Copy)]
pub struct Motion<'a> {
    /// Whether values leave the loops in which they are invariant. If not, each stays in the latest legal block.
    pub hoists: bool,
    /// Whether size may be spent on speed.
    pub may_grow: bool,
    /// How often each block has run, in place of a guess.
    pub counts: Option<&'a dyn Fn(Block) -> u64>,
    /// Whether an operation may be one of [`Schedule::repeated`]. A truth value is only if branches alone use it.
    pub may_repeat: &'a dyn Fn(Value) -> bool,
}

pub fn schedule(function: &Function, hoists: bool) -> Schedule {
    schedule_with(function, Motion { hoists, may_grow: false, counts: None, may_repeat: &|_| false })
}

pub fn schedule_with(function: &Function, motion: Motion) -> Schedule {
    let cfg = Cfg::new(function);
    let mut frequencies = frequencies(function, &cfg);
    if let Some(counts) = motion.counts {
        correct(&mut frequencies, &cfg, counts);
    }
    let placement = place::place(function, &cfg, &frequencies, motion);
    let steps = order::order(function, &cfg, &placement);
    Schedule {
        steps,
        order: cfg.order,
        frequencies,
        repeated: placement.repeated,
        before_loops: placement.before_loops,
    }
}

/// The first block in which each value can be computed. One that depends on unreachable code has none.
pub(crate) fn earliest_blocks(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Block>> {
    let mut earliest = function.per_value();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let results = data.effects.iter().flat_map(|&effect| &function.effects[effect].results);
        data.params.iter().chain(results).for_each(|&value| earliest[value] = Some(block));
    }
    for (value, _) in function.values.iter().filter(|(_, data)| !matches!(data.def, Def::Param(_) | Def::Result(_))) {
        earliest[value] = function.operands(value).iter().try_fold(function.entry(), |latest, &operand| {
            Some(std::cmp::max_by_key(latest, earliest[operand]?, |&block| cfg.position(block)))
        });
    }
    earliest
}

pub(crate) fn has_call(function: &Function, blocks: &[Block]) -> bool {
    let mut effects = blocks.iter().flat_map(|&block| &function.blocks[block].effects);
    effects.any(|&effect| function.effects[effect].kind.is_call())
}

/// Whether a loop cannot go round without passing through `block`.
pub(crate) fn runs_every_trip(cfg: &Cfg, header: Block, block: Block) -> bool {
    cfg.predecessors(header).iter().all(|&from| !cfg.loop_contains(header, from) || cfg.dominates(block, from))
}

/// Whether a value needs no register of its own: a constant or an address, or a sum of these.
fn is_fixed(function: &Function, value: Value) -> bool {
    matches!(
        function.values[function.base_and_offset(value).0].def,
        Def::Const(_) | Def::Address(_) | Def::SlotAddress(_)
    )
}

/// Whether a value is a parameter plus a constant.
fn is_counter_step(function: &Function, value: Value) -> bool {
    let base = function.base_and_offset(value).0;
    base != value && matches!(function.values[base].def, Def::Param(_))
}
