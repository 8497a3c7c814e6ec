//! Guesses how often each block runs for one call of its function.
//!
//! The odds of branches follow Ball and Larus, "Branch Prediction for Free", and are combined and carried round loops as
//! in Wu and Larus, "Static Branch Frequency and Program Profile Analysis".

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, BlockData, Cfg, Def, Function, Terminator, Value};
use isakit_ops::Op;

use crate::schedule::has_call;

/// The odds of taking the side of a branch that has such a trait, where the other has not.
const NEVER_RETURNS: f32 = 1.0 / 500.0;
const ENDS_LOOP: f32 = 1.0 / 7.0;
const BREAKS_LOOP: f32 = 1.0 / 20.0;
const ENTERS_LOOP: f32 = 3.0;
const CALLS: f32 = 0.5;
const RETURNS: f32 = 0.6;
const IS_EQUAL: f32 = 0.45;
const IS_NEGATIVE: f32 = 0.35;
const IS_IN_TABLE: f32 = 20.0;

const MAX_HOPS: usize = 4;
const MAX_TRIPS: f32 = 16.0;
/// Frequencies stay within this factor of the entry's, however deep the nesting.
const MAX_RATIO: f32 = 1e9;

pub type Frequencies = SecondaryMap<Block, f32>;

pub fn frequencies(function: &Function, cfg: &Cfg) -> Frequencies {
    let odds = Guesser::new(function, cfg).all_odds();
    let (mut frequencies, mut trips) = (function.per_block::<f32>(), function.per_block::<f32>());
    // Gives how often control comes back to the first block.
    let mut spread = |blocks: &[Block], trips: &Frequencies| {
        blocks.iter().for_each(|&block| frequencies[block] = 0.0);
        frequencies[blocks[0]] = 1.0;
        let (end, mut returning) = (cfg.position(blocks[0]) + blocks.len(), 0.0);
        for &block in blocks {
            let own = (frequencies[block] * trips[block].max(1.0)).clamp(1.0 / MAX_RATIO, MAX_RATIO);
            frequencies[block] = own;
            let terminator = &function.blocks[block].terminator;
            for (index, edge) in terminator.edges().enumerate() {
                let share = match terminator {
                    Terminator::Branch { .. } => [odds[block], 1.0][index] / (odds[block] + 1.0),
                    Terminator::Table(table) => 1.0 / table.ways.len() as f32,
                    _ => 1.0,
                };
                if edge.block == blocks[0] {
                    returning += own * share;
                } else if (cfg.position(block) + 1..end).contains(&cfg.position(edge.block)) {
                    frequencies[edge.block] += own * share;
                }
            }
        }
        returning
    };
    for &header in cfg.order.iter().rev().filter(|&&block| cfg.is_loop_header(block)) {
        trips[header] = 1.0 / (1.0 - spread(cfg.loop_blocks(header), &trips)).max(1.0 / MAX_TRIPS);
    }
    spread(&cfg.order, &trips);
    frequencies
}

/// Puts counts from a run in place of the guesses, which still tell apart the blocks that never ran.
pub fn correct(frequencies: &mut Frequencies, cfg: &Cfg, count: &dyn Fn(Block) -> u64) {
    let calls = count(cfg.order[0]);
    for &block in cfg.order.iter().filter(|_| calls > 0) {
        let unseen = frequencies[block].min(1.0) * NEVER_RETURNS;
        frequencies[block] = ((count(block) as f32 + unseen) / calls as f32).clamp(1.0 / MAX_RATIO, MAX_RATIO);
    }
}

struct Guesser<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// The blocks from which control soon stops for good.
    doomed: EntitySet<Block>,
}

impl<'a> Guesser<'a> {
    fn new(function: &'a Function, cfg: &'a Cfg) -> Guesser<'a> {
        let mut doomed = EntitySet::new();
        for &block in cfg.order.iter().rev() {
            let terminator = &function.blocks[block].terminator;
            if !matches!(terminator, Terminator::Return(_)) && terminator.edges().all(|it| doomed.contains(it.block)) {
                doomed.insert(block);
            }
        }
        Guesser { function, cfg, doomed }
    }

    /// For each branch, how many times it holds for each time that it fails.
    fn all_odds(&self) -> SecondaryMap<Block, f32> {
        let mut odds = self.function.per_block();
        for &block in &self.cfg.order {
            if let Terminator::Branch { condition, then, otherwise } = &self.function.blocks[block].terminator {
                odds[block] = self.odds(block, *condition, [then.block, otherwise.block]);
            }
        }
        odds
    }

    fn odds(&self, block: Block, condition: Value, sides: [Block; 2]) -> f32 {
        let (function, cfg) = (self.function, self.cfg);
        let by = |odds: f32, has_trait: &dyn Fn(Block) -> bool| match sides.map(has_trait) {
            [true, false] => Some(odds),
            [false, true] => Some(1.0 / odds),
            _ => None,
        };
        let leaving = cfg.loop_header(block).and_then(|header| {
            let is_test = block == header || sides.iter().any(|&side| self.landing(side) == header);
            by(if is_test { ENDS_LOOP } else { BREAKS_LOOP }, &|side| !cfg.loop_contains(header, side))
        });
        let is_table = |side: Block| matches!(function.blocks[side].terminator, Terminator::Table(_));
        if let Some(odds) = leaving.or(by(NEVER_RETURNS, &|it| self.doomed.contains(it))).or(by(IS_IN_TABLE, &is_table))
        {
            return odds;
        }
        let is_own = |side: Block| cfg.predecessors(side).len() == 1;
        let enters_loop = |side| {
            let next = self.landing(side);
            cfg.is_loop_header(next) && !cfg.loop_contains(next, block)
        };
        let signs = [
            by(ENTERS_LOOP, &enters_loop),
            by(CALLS, &|side| is_own(side) && has_call(function, &[side])),
            by(RETURNS, &|side| matches!(function.blocks[self.landing(side)].terminator, Terminator::Return(_))),
            self.odds_of(condition),
        ];
        signs.into_iter().flatten().product()
    }

    fn odds_of(&self, condition: Value) -> Option<f32> {
        let function = self.function;
        let Def::Op(op, [x, y, _]) = function.values[condition].def else { return None };
        let is_zero = |value| function.constant_of(value) == Some(0);
        match op {
            _ if matches!(function.values[x].def, Def::Op(Op::And, _)) => None,
            Op::Eq => Some(IS_EQUAL),
            Op::Ne => Some(1.0 / IS_EQUAL),
            Op::SLt | Op::SLe if is_zero(y) => Some(IS_NEGATIVE),
            Op::SLt | Op::SLe if is_zero(x) => Some(1.0 / IS_NEGATIVE),
            _ => None,
        }
    }

    /// The first block from this one on that does more than lead to the next.
    fn landing(&self, block: Block) -> Block {
        let onward = |&block: &Block| match &self.function.blocks[block] {
            BlockData { terminator: Terminator::Jump(edge), effects, .. }
                if effects.is_empty() && !self.cfg.is_loop_header(block) =>
            {
                Some(edge.block)
            }
            _ => None,
        };
        std::iter::successors(Some(block), onward).take(MAX_HOPS).last().unwrap_or(block)
    }
}
