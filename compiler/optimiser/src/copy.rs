//! Copies a function's body through a builder: into a fresh function to rebuild it, or into a caller to inline it.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use isakit_ir::debug::{Debugging, Point};
use isakit_ir::{
    Block, Builder, Copies, Def, Earlier, Edge, EffectData, EffectKind, Function, Journal, Slot, Table, Terminator,
    Value, Values,
};
use isakit_ops::{Build, Width};

use crate::debug::{Graft, carry};

/// Values that stand for others. A replacement must be available wherever the value that it replaces is used.
#[derive(Default)]
pub(crate) struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(self.resolve(new));
    }

    pub fn resolve(&self, value: Value) -> Value {
        std::iter::successors(Some(value), |&value| self.0[value]).last().unwrap_or(value)
    }
}

/// Leaves only what the entry reaches, with the replacements made. Replaced parameters are dropped.
pub(crate) fn rebuild(function: &mut Function, replacements: &Replacements, rewrite: bool) {
    let mut fresh = Function::new(
        std::mem::take(&mut function.name),
        function.linkage,
        function.params.clone(),
        function.results.clone(),
    );
    fresh.span = function.span;
    (fresh.traits, fresh.signature) = (function.traits, function.signature.take());
    fresh.siting = std::mem::take(&mut function.siting);
    fresh.journal = function.journal.as_ref().map(|_| Box::default());
    let mut builder = Builder::new(&mut fresh);
    builder.rewrite = rewrite;
    builder.reserve_for(function);
    let args = builder.params();
    let mut debugging = std::mem::take(&mut function.debugging);
    let copies = Copier::new(function, replacements, &mut builder, None).run(&args, &mut debugging);
    let mut old = std::mem::replace(function, Function { debugging, ..fresh });
    if let Some(Journal { earlier, .. }) = function.journal.as_deref_mut() {
        old.debugging.calls = function.debugging.calls.clone();
        let replaced = replacements.0.iter().filter_map(|(value, new)| Some((value, replacements.resolve((*new)?))));
        *earlier = Some(Earlier { function: old, replaced: replaced.collect(), copies });
    }
}

/// Copies `callee` to the builder's position in place of `call`. Its returns become jumps to `after`. Whoever
/// watches the callee now watches the caller too.
pub(crate) fn splice(builder: &mut Builder, callee: &Function, call: &EffectData, after: Block) {
    if callee.journal.is_some() {
        builder.function.journal.get_or_insert_default();
    }
    let graft = call.span.map(|site| Graft::new(&mut builder.function.debugging, callee, site));
    let mut debugging = callee.debugging.clone();
    Copier::new(callee, &Replacements::default(), builder, Some(Site { graft, after })).run(&call.args, &mut debugging);
    if let Some(graft) = graft {
        graft.finish(&mut builder.function.debugging, callee, debugging);
    }
}

struct Site {
    graft: Option<Graft>,
    after: Block,
}

struct Copier<'a, 'b> {
    source: &'a Function,
    replacements: &'a Replacements,
    builder: &'a mut Builder<'b>,
    site: Option<Site>,
    values: SecondaryMap<Value, Option<Value>>,
    blocks: SecondaryMap<Block, Option<Block>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    /// Blocks that are reached but not yet copied. Any search from the entry meets a block after its dominators.
    reached: VecDeque<(Block, Block)>,
    work: Vec<Value>,
}

impl<'a, 'b> Copier<'a, 'b> {
    fn new(
        source: &'a Function,
        replacements: &'a Replacements,
        builder: &'a mut Builder<'b>,
        site: Option<Site>,
    ) -> Self {
        let (values, blocks) = (source.per_value(), source.per_block());
        Copier {
            source,
            replacements,
            builder,
            site,
            values,
            blocks,
            slots: SecondaryMap::new(),
            reached: VecDeque::new(),
            work: Vec::new(),
        }
    }

    fn run(mut self, args: &[Value], debugging: &mut Debugging) -> Copies {
        let source = self.source;
        self.define(&source.blocks[source.entry()].params, args);
        self.reached.push_back((source.entry(), self.builder.block));
        self.blocks[source.entry()] = Some(self.builder.block);
        while let Some((from, to)) = self.reached.pop_front() {
            self.builder.block = to;
            let block = &source.blocks[from];
            self.builder.function.blocks[to].effects.reserve(block.effects.len());
            block.effects.iter().for_each(|&effect| self.effect(&source.effects[effect]));
            let terminator = self.terminator(&block.terminator);
            self.builder.span = self.point(block.span);
            self.builder.terminate(terminator);
        }
        carry(debugging, (source, self.replacements), self.builder.function, &self.values, &self.slots);
        Copies { values: self.values, blocks: self.blocks, slots: self.slots }
    }

    fn point(&self, point: Option<Point>) -> Option<Point> {
        self.site.as_ref().map_or(point, |site| Some(site.graft?.point(point?)))
    }

    fn effect(&mut self, effect: &EffectData) {
        let args = self.all(&effect.args);
        self.builder.span = self.point(effect.span);
        if let EffectKind::Divide(op) = effect.kind {
            let result = self.builder.divide(op, args[0], args[1]);
            return self.define(&effect.results, &[result]);
        }
        let results =
            self.builder.detailed_effect(effect.kind, effect.detail.clone(), &args, &self.widths(&effect.results));
        self.define(&effect.results, &results);
    }

    fn terminator(&mut self, terminator: &Terminator) -> Terminator {
        let operands = self.all(terminator.operands());
        match terminator {
            Terminator::Jump(edge) => Terminator::Jump(self.edge(edge)),
            Terminator::Branch { then, otherwise, .. } => match self.builder.as_const(operands[0]) {
                Some(bits) => Terminator::Jump(self.edge(if bits != 0 { then } else { otherwise })),
                None => Terminator::Branch {
                    condition: operands[0],
                    then: self.edge(then),
                    otherwise: self.edge(otherwise),
                },
            },
            Terminator::Table(table) => {
                let ways = table.ways.iter().map(|way| self.edge(way)).collect();
                Terminator::Table(Box::new(Table { index: operands[0], ways, entries: table.entries.clone() }))
            }
            Terminator::Return(_) => match &self.site {
                Some(site) => Terminator::Jump(Edge { block: site.after, args: operands }),
                None => Terminator::Return(operands),
            },
            Terminator::Unreachable => Terminator::Unreachable,
        }
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        let (source, replacements) = (self.source, self.replacements);
        let pairs = source.blocks[edge.block].params.iter().zip(&edge.args);
        let kept = pairs.filter(|&(&param, _)| replacements.0[param].is_none());
        let mut args = Values::new();
        kept.clone().for_each(|(_, &arg)| args.push(self.value(arg)));
        if let Some(block) = self.blocks[edge.block] {
            return Edge { block, args };
        }
        let block = self.builder.function.add_block(&[]);
        for (&param, _) in kept {
            let copy = self.builder.function.add_param(block, source.values[param].width);
            self.define(&[param], &[copy]);
        }
        self.blocks[edge.block] = Some(block);
        self.reached.push_back((edge.block, block));
        Edge { block, args }
    }

    fn widths(&self, values: &[Value]) -> smallvec::SmallVec<[Width; 4]> {
        let mut widths = smallvec::SmallVec::new();
        values.iter().for_each(|&value| widths.push(self.source.values[value].width));
        widths
    }

    fn define(&mut self, originals: &[Value], copies: &[Value]) {
        for (&original, &copy) in originals.iter().zip(copies) {
            self.values[original] = Some(copy);
            let variable = &mut self.builder.function.values[copy].variable;
            if variable.is_none() {
                variable.clone_from(&self.source.values[original].variable);
            }
        }
    }

    fn all(&mut self, values: &[Value]) -> Values {
        let mut copies = Values::from_slice(values);
        copies.iter_mut().for_each(|value| *value = self.value(*value));
        copies
    }

    fn copied(&self, value: Value) -> Option<Value> {
        self.values[self.replacements.resolve(value)]
    }

    /// Iterative, as a chain of operations can be as long as the function.
    fn value(&mut self, root: Value) -> Value {
        let source = self.source;
        loop {
            if let Some(copy) = self.copied(root) {
                return copy;
            }
            let value = self.replacements.resolve(self.work.pop().unwrap_or(root));
            if let Some(&operand) = source.operands(value).iter().find(|&&operand| self.copied(operand).is_none()) {
                self.work.extend([value, operand]);
                continue;
            }
            let data = &source.values[value];
            self.builder.span = self.point(data.span);
            let copy = match data.def {
                Def::Const(bits) => self.builder.constant(data.width, bits),
                Def::Address(symbol) => self.builder.aligned_address(symbol, data.width, 1 << data.low_zeros),
                Def::SlotAddress(slot) => {
                    let slot = *self.slots[slot]
                        .get_or_insert_with(|| self.builder.function.slots.push(source.slots[slot].clone()));
                    self.builder.slot_address(slot, data.width)
                }
                Def::Op(op, operands) => {
                    let args = operands.map(|operand| self.copied(operand).unwrap_or(operand));
                    self.builder.op(op, data.width, &args[..op.arity()])
                }
                Def::Param(_) | Def::Result(_) => unreachable!("{value} is used where it is not defined"),
            };
            self.define(&[value], &[copy]);
        }
    }
}
