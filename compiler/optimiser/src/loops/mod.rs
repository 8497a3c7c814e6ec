//! Passes over loops, and what they ask of one.

pub(crate) mod induction;
pub(crate) mod steps;
pub(crate) mod unroll;

use cranelift_entity::SecondaryMap;
use isakit_ir::{Block, Cfg, Def, Edge, Function, Terminator, Value};
use isakit_ops::{Op, mask, to_signed};

use crate::schedule::earliest_blocks;

pub(crate) struct Loops<'a> {
    pub cfg: &'a Cfg,
    earliest: SecondaryMap<Value, Option<Block>>,
}

/// The test at the end of a loop, where that compares a counter with a bound.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub header: Block,
    pub latch: Block,
    /// Among the header's parameters.
    pub position: usize,
    pub step: i128,
    /// What is compared is the counter plus this.
    pub offset: u128,
    /// The loop goes on while this holds, with the side that is to reach the other on the left if it rises.
    pub test: Op,
    pub bound: Value,
}

impl<'a> Loops<'a> {
    /// `None` if there are none.
    pub fn new(function: &Function, cfg: &'a Cfg) -> Option<Loops<'a>> {
        cfg.order
            .iter()
            .any(|&block| cfg.is_loop_header(block))
            .then(|| Loops { cfg, earliest: earliest_blocks(function, cfg) })
    }

    pub fn headers(&self) -> impl Iterator<Item = Block> {
        self.cfg.order.iter().copied().filter(|&block| self.cfg.is_loop_header(block))
    }

    pub fn is_invariant(&self, header: Block, value: Value) -> bool {
        self.earliest[value].is_some_and(|block| !self.cfg.loop_contains(header, block))
    }

    /// The block that goes round again, if there is just one way to.
    pub fn latch(&self, header: Block) -> Option<Block> {
        let mut latches = self.cfg.predecessors(header).iter().filter(|&&from| self.cfg.loop_contains(header, from));
        latches.next().copied().filter(|_| latches.next().is_none())
    }

    /// Whether it has no loop within it, and no way out but at its end.
    pub fn is_plain(&self, function: &Function, count: &Count) -> bool {
        self.cfg.loop_blocks(count.header).iter().all(|&block| {
            let mut edges = function.blocks[block].terminator.edges();
            self.cfg.loop_header(block) == Some(count.header)
                && (block == count.latch || edges.all(|edge| self.cfg.loop_contains(count.header, edge.block)))
        })
    }

    pub fn count(&self, function: &Function, header: Block) -> Option<Count> {
        let latch = self.latch(header)?;
        let Terminator::Branch { condition, then, otherwise } = &function.blocks[latch].terminator else { return None };
        let Def::Op(op, [x, y, _]) = function.values[*condition].def else { return None };
        let (back, (test, low, high)) = match [then, otherwise].map(|edge| self.cfg.loop_contains(header, edge.block)) {
            [true, false] if op.is_comparison() => (then, (op, x, y)),
            [false, true] => (otherwise, (op.negated_swapped()?, y, x)),
            _ => return None,
        };
        let width = Some(function.values[x].width).filter(|width| (2..=64).contains(width) && test != Op::Eq)?;
        [(low, high, 1), (high, low, -1)].into_iter().find_map(|(tested, bound, direction)| {
            let (counter, offset) = function.base_and_offset(tested);
            let position = function.blocks[header].params.iter().position(|&param| param == counter)?;
            let (base, step) = function.base_and_offset(back.args[position]);
            let step = to_signed(step, width);
            let approaches = step != 0 && (test == Op::Ne || step.signum() == direction);
            (base == counter && approaches && self.is_invariant(header, bound)).then_some(Count {
                header,
                latch,
                position,
                step,
                offset,
                test,
                bound,
            })
        })
    }

    /// How often the body runs unless it leaves early, if that is always the same and the counter does not wrap.
    pub fn trips(&self, function: &Function, count: &Count) -> Option<u64> {
        let entries = self.cfg.predecessors(count.header).iter().filter(|&&from| from != count.latch);
        let edges = entries.flat_map(|&from| function.blocks[from].terminator.edges());
        let mut starts = edges.filter(|edge| edge.block == count.header).map(|edge| edge.args[count.position]);
        let start = starts.next().filter(|&first| starts.all(|other| other == first))?;
        let width = function.values[start].width;
        let split = |value| match function.constant_of(value) {
            Some(bits) => (None, bits),
            None => (Some(function.base_and_offset(value).0), function.base_and_offset(value).1),
        };
        let ((origin, first), (its_origin, bound)) = (split(start), split(count.bound));
        let (first, stride) = (first.wrapping_add(count.offset) & mask(width), count.step.abs());
        if count.test == Op::Ne {
            let distance = (bound.wrapping_sub(first).wrapping_mul(count.step.signum() as u128) & mask(width)) as i128;
            return (origin == its_origin && distance % stride == 0)
                .then(|| (distance / stride + 1).try_into().ok())?;
        }
        let number = |bits: u128| if count.test.is_signed() { to_signed(bits, width) } else { bits as i128 };
        let distance =
            (number(bound) - number(first)) * count.step.signum() + i128::from(matches!(count.test, Op::ULe | Op::SLe));
        let repeats = (distance.max(0) + stride - 1) / stride;
        let last = number(first) + repeats * count.step;
        (origin.is_none() && its_origin.is_none() && number(last as u128 & mask(width)) == last)
            .then(|| (repeats + 1).try_into().ok())?
    }
}

/// A new block through which every way into a loop passes.
pub(crate) fn add_preheader(function: &mut Function, cfg: &Cfg, header: Block) -> Block {
    let preheader = add_block_like(function, header);
    function.blocks[preheader].terminator = Terminator::Jump(Edge::new(header, &function.blocks[preheader].params));
    for &from in cfg.predecessors(header).iter().filter(|&&from| !cfg.loop_contains(header, from)) {
        retarget(function, from, header, preheader);
    }
    preheader
}

/// An empty one with the same parameters.
fn add_block_like(function: &mut Function, block: Block) -> Block {
    let widths = Vec::from_iter(function.blocks[block].params.iter().map(|&param| function.values[param].width));
    function.add_block(&widths)
}

fn retarget(function: &mut Function, from: Block, old: Block, new: Block) {
    function.blocks[from].terminator.edges_mut().filter(|edge| edge.block == old).for_each(|edge| edge.block = new);
}
