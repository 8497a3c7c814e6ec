//! Chooses each operation's block, between the earliest that its operands allow and the latest that its uses do.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, Cfg, Def, Function, Terminator, Value};
use isakit_ops::Op;
use smallvec::SmallVec;

use super::{Motion, earliest_blocks, has_call, is_counter_step, is_fixed};
use crate::frequency::Frequencies;

/// Costs count simple instructions.
const RELOAD_COST: u32 = 1;
const MULTIPLY_COST: u32 = 4;
/// A cheap value leaves a loop only if it is needed on this share of the trips.
const OFTEN: f32 = 0.45;
/// An operation is repeated in the blocks that use it if those run less than this share as often as one place for all.
const SELDOM: f32 = 0.7;
/// The step of a counter need only be no worse off, as it then follows the other uses and needs no copy.
const AS_OFTEN: f32 = 1.01;
const MAX_REPEATS: usize = 48;

type Blocks = SmallVec<[Block; 2]>;

pub(super) struct Placement {
    /// Where each parameter, result and used operation is defined.
    pub blocks: SecondaryMap<Value, Option<Block>>,
    /// The cost of an operation and of those that only it uses.
    pub costs: SecondaryMap<Value, u32>,
    /// The values that serve only as the addresses of loads and stores.
    pub addresses: EntitySet<Value>,
    pub repeated: EntitySet<Value>,
    pub before_loops: SecondaryMap<Block, Vec<Value>>,
}

pub(super) fn place(function: &Function, cfg: &Cfg, frequencies: &Frequencies, motion: Motion) -> Placement {
    let (mut placer, mut repeated) = (Placer::new(function, cfg, frequencies), EntitySet::new());
    let mut before_loops = SecondaryMap::<Block, Vec<Value>>::new();
    let mut users = function.per_value::<Blocks>();
    let note_use = |users: &mut SecondaryMap<Value, Blocks>, value: Value, block| {
        if !function.operands(value).is_empty() && users[value].last() != Some(&block) {
            users[value].push(block);
        }
    };
    let mut branches = function.per_value::<u32>();
    for &block in &cfg.order {
        function.uses(block).for_each(|value| note_use(&mut users, value, block));
        if let Terminator::Branch { condition, .. } = function.blocks[block].terminator {
            branches[condition] += 1;
        }
    }
    // Users come before their operands, so each value's uses are all placed when it is reached.
    for value in function.values.keys().rev().filter(|&value| !function.operands(value).is_empty()) {
        let mut blocks = std::mem::take(&mut users[value]);
        // Latest first, so that the tree of dominators is climbed only once.
        blocks.sort_unstable_by_key(|&block| std::cmp::Reverse(cfg.position(block)));
        let latest = blocks.iter().copied().reduce(|a, b| cfg.common_dominator(a, b));
        let Some((earliest, latest)) = placer.blocks[value].zip(latest) else {
            placer.blocks[value] = None;
            continue;
        };
        let best = if motion.hoists { placer.best(value, earliest, latest) } else { latest };
        let share = if motion.may_grow && is_counter_step(function, value) { AS_OFTEN } else { SELDOM };
        let limit = share * frequencies[best];
        let is_spread = (2..=MAX_REPEATS).contains(&blocks.len()) && !blocks.contains(&latest);
        let is_kept_truth = function.values[value].width == 1 && branches[value] < placer.uses[value];
        let places = (is_spread && !is_kept_truth && (motion.may_repeat)(value))
            .then(|| placer.seldom_run(earliest, &blocks, limit))
            .flatten();
        if let Some(places) = &places {
            repeated.insert(value);
            places.iter().filter(|block| !blocks.contains(block)).for_each(|&block| before_loops[block].push(value));
        }
        let places = places.unwrap_or_else(|| Blocks::from_slice(&[best]));
        placer.blocks[value] = Some(places[0]);
        for &operand in function.operands(value) {
            places.iter().for_each(|&block| note_use(&mut users, operand, block));
        }
    }
    Placement { blocks: placer.blocks, costs: placer.costs, addresses: placer.addresses, repeated, before_loops }
}

struct Placer<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    frequencies: &'a Frequencies,
    /// For a value that is not yet placed, its earliest block.
    blocks: SecondaryMap<Value, Option<Block>>,
    costs: SecondaryMap<Value, u32>,
    uses: SecondaryMap<Value, u32>,
    addresses: EntitySet<Value>,
    loop_has_call: SecondaryMap<Block, bool>,
}

impl<'a> Placer<'a> {
    fn new(function: &'a Function, cfg: &'a Cfg, frequencies: &'a Frequencies) -> Placer<'a> {
        let uses = function.use_counts();
        let mut costs = function.per_value::<u32>();
        for (value, data) in &function.values {
            if let Def::Op(op, _) = data.def {
                let is_slow = op.is_division() || matches!(op, Op::Mul | Op::UMulHigh | Op::SMulHigh);
                let below = function
                    .operands(value)
                    .iter()
                    .filter(|&&operand| uses[operand] == 1)
                    .map(|&operand| costs[operand]);
                costs[value] = below.sum::<u32>() + if is_slow { MULTIPLY_COST } else { 1 };
            }
        }
        let (mut other_uses, mut addresses) = (uses.clone(), EntitySet::new());
        for (_, address, _) in function.placed_effects().filter_map(|effect| effect.memory_access()) {
            other_uses[address] -= 1;
            addresses.extend((other_uses[address] == 0).then_some(address));
        }
        let mut loop_has_call = SecondaryMap::new();
        for &header in cfg.order.iter().filter(|&&block| cfg.is_loop_header(block)) {
            loop_has_call[header] = has_call(function, cfg.loop_blocks(header));
        }
        Placer {
            function,
            cfg,
            frequencies,
            blocks: earliest_blocks(function, cfg),
            costs,
            uses,
            addresses,
            loop_has_call,
        }
    }

    fn best(&self, value: Value, earliest: Block, latest: Block) -> Block {
        let function = self.function;
        // A truth value belongs with its branch, and a constant offset folds into the access that uses it.
        let is_offset = function.base_and_offset(value).0 != value && self.addresses.contains(value);
        if function.values[value].width == 1 || is_offset || is_fixed(function, value) {
            return latest;
        }
        let block = self.out_of_loops(earliest, latest, self.costs[value] <= RELOAD_COST);
        let consumed =
            function.operands(value).iter().filter(|&&operand| self.uses[operand] == 1 && !is_fixed(function, operand));
        if consumed.count() >= 2 { self.above_joins(earliest, block) } else { block }
    }

    /// The place for each of the `users`, in order, if those that no other dominates run less often than the `limit`.
    fn seldom_run(&self, earliest: Block, users: &[Block], limit: f32) -> Option<Blocks> {
        let mut places = Blocks::from_iter(users.iter().map(|&user| self.out_of_loops(earliest, user, false)));
        places.sort_unstable_by_key(|&block| self.cfg.position(block));
        places.dedup();
        let mut tops = Blocks::new();
        for &block in &places {
            if !tops.iter().any(|&top| self.cfg.dominates(top, block)) {
                tops.push(block);
            }
        }
        (tops.iter().map(|&top| self.frequencies[top]).sum::<f32>() < limit).then_some(places)
    }

    fn out_of_loops(&self, earliest: Block, latest: Block, is_cheap: bool) -> Block {
        let cfg = self.cfg;
        let (mut best, mut block) = (latest, latest);
        while let Some(header) = cfg.loop_header(block).filter(|&header| cfg.position(earliest) < cfg.position(header))
            && let Some(before) = cfg.idom(header)
        {
            // A cheap value is not worth a register across a call, nor round a loop that may not need it.
            let is_seldom = self.frequencies[block] < OFTEN * self.frequencies[header];
            if is_cheap && (self.loop_has_call[header] || is_seldom) {
                break;
            }
            block = before;
            if cfg.loop_depth(block) < cfg.loop_depth(best) && self.frequencies[block] < self.frequencies[best] {
                best = block;
            }
        }
        best
    }

    /// An operation that ends two lives and starts one goes before the branches that meet again on the way to `block`.
    fn above_joins(&self, earliest: Block, mut block: Block) -> Block {
        let cfg = self.cfg;
        while block != earliest
            && cfg.predecessors(block).len() > 1
            && let Some(above) = cfg.idom(block).filter(|&above| cfg.loop_header(above) == cfg.loop_header(block))
        {
            block = above;
        }
        block
    }
}
