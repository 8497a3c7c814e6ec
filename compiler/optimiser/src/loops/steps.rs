//! Once a counter has been stepped, what follows is put in terms of its new value, so that the old one needs no register.
//!
//! Rewriting would undo that, so the new value passes through a parameter, and this comes after the last rebuilding.

use cranelift_entity::SecondaryMap;
use isakit_ir::{Block, Builder, Cfg, Def, Edge, Function, Terminator, Value, Values};
use isakit_ops::{Build, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Loops;

/// How many operators are followed from a use, and how many blocks after a step are searched.
const MAX_DEPTH: u32 = 4;
const MAX_BLOCKS: usize = 48;

#[derive(Clone, Copy)]
struct Step {
    counter: Value,
    next: Value,
    amount: u128,
}

pub(crate) fn use_stepped(function: &mut Function, loops: &Loops) {
    let (cfg, mut found) = (loops.cfg, Vec::new());
    for header in loops.headers() {
        let Some(latch) = loops.latch(header) else { continue };
        let back = function.blocks[latch].terminator.edges().find(|edge| edge.block == header).expect("it goes round");
        for (&counter, &next) in function.blocks[header].params.iter().zip(&back.args) {
            let (base, amount) = function.base_and_offset(next);
            let is_stepped_in = |&block: &Block| match function.blocks[block].terminator {
                Terminator::Branch { condition, .. }
                    if cfg.loop_header(block) == Some(header) && cfg.dominates(block, latch) =>
                {
                    block == latch || function.operands(condition).contains(&next)
                }
                _ => false,
            };
            if base == counter
                && next != counter
                && let Some(block) = cfg.loop_blocks(header).iter().copied().find(is_stepped_in)
            {
                found.push((header, block, Step { counter, next, amount }));
            }
        }
    }
    let mut rebaser =
        Rebaser { builder: Builder::new(function), cfg, middles: SecondaryMap::new(), done: FxHashMap::default() };
    for (header, block, step) in found {
        let needed = rebaser.needed_up_to(header, block);
        (0..2).for_each(|side| rebaser.rebase_after(block, side, step, &needed));
    }
}

struct Rebaser<'a> {
    builder: Builder<'a>,
    cfg: &'a Cfg,
    /// The blocks that have been put on the two edges of a branch.
    middles: SecondaryMap<Block, [Option<Block>; 2]>,
    done: FxHashMap<Value, Value>,
}

impl Rebaser<'_> {
    /// What a trip has worked out by the end of `last`.
    fn needed_up_to(&self, header: Block, last: Block) -> FxHashSet<Value> {
        let (function, blocks) =
            (&*self.builder.function, &self.cfg.order[self.cfg.position(header)..=self.cfg.position(last)]);
        let effects = blocks.iter().rev().take(MAX_BLOCKS).flat_map(|&block| {
            let data = &function.blocks[block];
            data.effects.iter().flat_map(|&effect| &function.effects[effect].args).chain(data.terminator.operands())
        });
        let (mut needed, mut work) = (FxHashSet::default(), Vec::from_iter(effects.map(|&value| (value, MAX_DEPTH))));
        while let Some((value, depth)) = work.pop() {
            if depth > 0 && needed.insert(value) {
                work.extend(function.operands(value).iter().map(|&operand| (operand, depth - 1)));
            }
        }
        needed
    }

    fn edge(&mut self, block: Block, side: usize) -> &mut Edge {
        self.builder.function.blocks[block].terminator.edges_mut().nth(side).expect("a branch has two")
    }

    fn rebase_after(&mut self, branch: Block, side: usize, step: Step, needed: &FxHashSet<Value>) {
        let (cfg, middle) = (self.cfg, self.middles[branch][side]);
        let onward = middle.map_or((branch, side), |middle| (middle, 0));
        let Edge { block: target, args } = self.edge(onward.0, onward.1).clone();
        let later =
            cfg.order.get(cfg.position(target)..).filter(|_| cfg.predecessors(target).len() == 1).unwrap_or_default();
        let blocks =
            Vec::from_iter(later.iter().copied().take(MAX_BLOCKS).filter(|&block| cfg.dominates(target, block)));
        let function = &*self.builder.function;
        let uses = || args.iter().copied().chain(blocks.iter().flat_map(|&block| function.uses(block)));
        if !uses().any(|value| self.keeps_counter(value, step, needed, MAX_DEPTH)) {
            return;
        }
        let middle = middle.unwrap_or_else(|| {
            let middle = self.builder.function.add_block(&[]);
            let onward = std::mem::replace(self.edge(branch, side), Edge::new(middle, &[]));
            let span = self.builder.function.blocks[branch].span;
            let data = &mut self.builder.function.blocks[middle];
            (data.terminator, data.span) = (Terminator::Jump(onward), span);
            *self.middles[branch][side].insert(middle)
        });
        let stepped = self.builder.function.add_param(middle, self.builder.function.values[step.next].width);
        self.edge(branch, side).args.push(step.next);
        self.builder.span = self.builder.function.values[step.next].span;
        self.done = FxHashMap::from_iter([(step.counter, self.builder.binary_const(Op::Sub, stepped, step.amount))]);
        for block in blocks.into_iter().chain([middle]) {
            for effect in self.builder.function.blocks[block].effects.clone() {
                let args = self.builder.function.effects[effect].args.clone();
                self.builder.function.effects[effect].args = self.all_rebased(&args, needed, MAX_DEPTH);
            }
            let mut terminator = self.builder.function.blocks[block].terminator.clone();
            terminator.edges_mut().for_each(|edge| edge.args = self.all_rebased(&edge.args, needed, MAX_DEPTH));
            match &mut terminator {
                Terminator::Branch { condition, .. } => *condition = self.rebased(*condition, needed, MAX_DEPTH),
                Terminator::Return(values) => *values = self.all_rebased(values, needed, MAX_DEPTH),
                _ => {}
            }
            self.builder.function.blocks[block].terminator = terminator;
        }
    }

    /// A sum with a constant may have been only a part of an address, so it is not at hand even if it was needed.
    fn is_at_hand(&self, value: Value, needed: &FxHashSet<Value>) -> bool {
        needed.contains(&value) && self.builder.function.base_and_offset(value).0 == value
    }

    fn keeps_counter(&self, value: Value, step: Step, needed: &FxHashSet<Value>, depth: u32) -> bool {
        let mut operands = self.builder.function.operands(value).iter();
        value == step.counter
            || value != step.next
                && depth > 0
                && !self.is_at_hand(value, needed)
                && operands.any(|&operand| self.keeps_counter(operand, step, needed, depth - 1))
    }

    fn all_rebased(&mut self, values: &[Value], needed: &FxHashSet<Value>, depth: u32) -> Values {
        values.iter().map(|&value| self.rebased(value, needed, depth)).collect()
    }

    fn rebased(&mut self, value: Value, needed: &FxHashSet<Value>, depth: u32) -> Value {
        let data = &self.builder.function.values[value];
        match (self.done.get(&value), data.def) {
            (Some(&known), _) => known,
            (None, Def::Op(op, args)) if depth > 0 && !self.is_at_hand(value, needed) => {
                let (width, span, old) = (data.width, data.span, &args[..op.arity()]);
                let new = self.all_rebased(old, needed, depth - 1);
                self.builder.span = span;
                if new[..] == *old { value } else { self.builder.op(op, width, &new) }
            }
            _ => value,
        }
    }
}
