//! Replaces calls with the bodies of their callees: those that are small, and those that have no other caller.
//! Callees are optimised first, so their sizes are final.

use std::cell::{Cell, OnceCell};

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{
    Builder, Cfg, DataModel, Def, EffectData, EffectKind, Function, FunctionId, Inline, Linkage, Module, Terminator,
    Value, Values,
};

use crate::Level;
use crate::copy::{Replacements, splice};
use crate::frequency::frequencies;
use crate::pipeline::Context;

/// Sizes are rough counts of instructions. At `-O2` a callee may be so much larger than its call: anywhere, in a function
/// that runs again and again, and in a loop.
const SMALL: u32 = 10;
const SMALL_IF_REPEATED: u32 = 28;
const SMALL_IN_LOOP: u32 = 64;
/// A call that is made on less than this share of the calls of its function counts as if that ran once.
const COLD: f32 = 0.01;
const SELDOM: f32 = 0.55;
/// A recursive function may take in copies of itself up to this size.
const MAX_UNFOLDED: u32 = 160;
/// A function takes in no more callees once it is this large, which also bounds the back end's work on it.
const MAX_CALLER: u32 = 1500;
/// Callees that are not small nest only this deep. Each level copies and optimises again all that is below it, so a
/// long chain of calls would otherwise take quadratic time.
const MAX_DEPTH: u32 = 8;
/// Inlining that duplicates code may add this much to a module, or half its size if that is more.
const MIN_GROWTH: u32 = 400;
/// Inlined frames add up, where those of calls would take turns. In words.
const MAX_CALLEE_FRAME: u64 = 32;

/// Where code addresses are no wider than this, limits on growth are halved.
const SMALL_ADDRESS: u32 = 16;

/// The call graph of what is reached.
pub(crate) struct Calls {
    facts: SecondaryMap<FunctionId, Facts>,
    /// A function from each cycle of calls: one that calls itself, or another that is optimised after it.
    recursive: EntitySet<FunctionId>,
    growth_left: Cell<u32>,
}

#[derive(Clone, Default)]
struct Facts {
    sites: Cell<u32>,
    /// Measured when it is first called, by which time it is final.
    size: OnceCell<u32>,
    /// How deeply the callees that are not small nest in it.
    depth: Cell<u32>,
    /// Whether it is called from a loop or a recursion, directly or not.
    is_repeated: bool,
}

impl Calls {
    pub fn new(module: &Module, order: &[FunctionId]) -> Calls {
        let total: u32 = order.iter().map(|&id| size(&module.functions[id], module.model)).sum();
        let mut calls = Calls {
            facts: SecondaryMap::new(),
            recursive: EntitySet::new(),
            growth_left: Cell::new(MIN_GROWTH.max(total / 2)),
        };
        calls.facts.resize(module.functions.len());
        let mut earlier = EntitySet::new();
        for &id in order {
            for callee in module.functions[id].callees() {
                *calls.facts[callee].sites.get_mut() += 1;
                if !earlier.contains(callee) {
                    calls.recursive.extend([id, callee]);
                }
            }
            earlier.insert(id);
        }
        for &id in order.iter().rev().filter(|&&id| module.functions[id].callees().next().is_some()) {
            let (function, is_repeated) =
                (&module.functions[id], calls.facts[id].is_repeated || calls.recursive.contains(id));
            calls.facts[id].is_repeated = is_repeated;
            let cfg = (!is_repeated).then(|| Cfg::new(function));
            for (_, block) in
                function.blocks.iter().filter(|it| cfg.as_ref().is_none_or(|cfg| cfg.loop_depth(it.0) > 0))
            {
                for &effect in &block.effects {
                    if let EffectKind::Call(callee) = function.effects[effect].kind {
                        calls.facts[callee].is_repeated = true;
                    }
                }
            }
        }
        calls
    }
}

pub(crate) fn run(function: &mut Function, context: &Context, replacements: &mut Replacements) -> bool {
    let has_others = function.callees().any(|callee| is_candidate(callee, context));
    let itself = (!has_others && may_unfold(function, context)).then(|| function.clone());
    if !has_others && itself.is_none() {
        return false;
    }
    let cfg = context.cfg(function);
    let mut planner = Planner { context, caller_size: size(function, context.module.model) };
    let frequencies = frequencies(function, cfg);
    let allowance = |block| match cfg.loop_depth(block) {
        0 if context.calls.facts[context.id].is_repeated && frequencies[block] >= COLD => {
            limit(SMALL_IF_REPEATED, context.module.model)
        }
        0 => SMALL,
        _ => limit(SMALL_IN_LOOP, context.module.model),
    };
    let mut builder = Builder::new(function);
    let mut changed = false;
    for &block in &cfg.order {
        let data = &mut builder.function.blocks[block];
        let (effects, span) = (std::mem::take(&mut data.effects), data.span);
        let terminator = std::mem::replace(&mut data.terminator, Terminator::Unreachable);
        builder.block = block;
        for effect in effects {
            match builder.function.effects[effect].kind {
                EffectKind::Call(id)
                    if itself.is_some() && id == context.id
                        || planner.accepts(id, allowance(block), frequencies[block] < SELDOM) =>
                {
                    let callee = itself.as_ref().unwrap_or(&context.module.functions[id]);
                    let call = builder.function.effects[effect].clone();
                    let after = builder.function.add_block(&callee.results);
                    splice(&mut builder, callee, &call, after);
                    builder.block = after;
                    let results: Values = builder.params();
                    call.results.iter().zip(results).for_each(|(&old, new)| replacements.insert(old, new));
                    changed = true;
                }
                _ => builder.function.blocks[builder.block].effects.push(effect),
            }
        }
        let last = &mut builder.function.blocks[builder.block];
        (last.terminator, last.span) = (terminator, span);
    }
    changed
}

/// Whether a function is to take in copies of itself. It grows each time, so that ends.
fn may_unfold(function: &Function, context: &Context) -> bool {
    let (calls, model) =
        (function.callees().filter(|&callee| callee == context.id).count() as u32, context.module.model);
    context.level == Level::O2
        && calls > 0
        && function.traits.inline != Inline::Never
        && !function.traits.is_weak
        && function.slots.is_empty()
        && size(function, model) * (calls + 1) <= limit(MAX_UNFOLDED, model)
}

fn is_candidate(id: FunctionId, context: &Context) -> bool {
    let (callee, model) = (&context.module.functions[id], context.module.model);
    let frame: u64 = callee.slots.values().map(|slot| slot.size).sum();
    // Each level of a recursion would pay for the callee's frame.
    let max_frame =
        if context.calls.recursive.contains(context.id) { 0 } else { MAX_CALLEE_FRAME * model.size_of(model.word) };
    let is_wanted = match callee.traits.inline {
        Inline::Auto => frame <= max_frame,
        Inline::Never => false,
        Inline::Always => true,
    };
    let is_final = callee.linkage == Linkage::Internal || callee.linkage == Linkage::Export && !callee.traits.is_weak;
    is_wanted && is_final && !context.calls.recursive.contains(id)
}

struct Planner<'a> {
    context: &'a Context<'a>,
    caller_size: u32,
}

impl Planner<'_> {
    /// Decides on one call, and if it is to be inlined accounts for that.
    fn accepts(&mut self, id: FunctionId, allowance: u32, is_seldom: bool) -> bool {
        let Context { module, calls, level, .. } = self.context;
        let callee = &module.functions[id];
        if !is_candidate(id, self.context) {
            return false;
        }
        let facts = &calls.facts[id];
        let size = *facts.size.get_or_init(|| size(callee, module.model));
        let growth = size.saturating_sub(call_size(callee.params.len()));
        let is_only_call = facts.sites.get() == 1 && callee.linkage == Linkage::Internal;
        let allowed = match level {
            _ if callee.traits.inline == Inline::Always => growth,
            Level::O2 => calls.growth_left.get().min(allowance),
            _ => 0,
        };
        if growth > 0 && (self.caller_size + growth > MAX_CALLER || !is_only_call && growth > allowed) {
            return false;
        }
        if growth > SMALL_IN_LOOP {
            // A caller that is small and seldom needs it does better to stay small, and be inlined itself.
            let caller = &calls.facts[self.context.id];
            if is_seldom
                && *level == Level::O2
                && caller.is_repeated
                && caller.sites.get() > 1
                && self.caller_size <= SMALL_IN_LOOP
                && callee.traits.inline == Inline::Auto
            {
                return false;
            }
            if facts.depth.get() == MAX_DEPTH {
                return false;
            }
            calls.facts[self.context.id].depth.update(|depth| depth.max(facts.depth.get() + 1));
        }
        self.caller_size += growth;
        if !is_only_call {
            calls.growth_left.update(|left| left.saturating_sub(growth));
            callee.callees().for_each(|inner| calls.facts[inner].sites.update(|sites| sites + 1));
        }
        true
    }
}

pub(crate) fn limit(size: u32, model: DataModel) -> u32 {
    if model.code_pointer <= SMALL_ADDRESS { size / 2 } else { size }
}

fn call_size(arguments: usize) -> u32 {
    arguments as u32 + 2
}

/// An operation on several words counts once for each.
pub(crate) fn size(function: &Function, model: DataModel) -> u32 {
    let uses = function.use_counts();
    let operations =
        function.values.keys().filter(|&value| uses[value] > 0).map(|value| operation_size(function, value, model));
    let effects = function.placed_effects().map(|effect| effect_size(function, effect, model));
    operations.chain(effects).sum::<u32>() + function.blocks.len() as u32
}

pub(crate) fn operation_size(function: &Function, value: Value, model: DataModel) -> u32 {
    match function.values[value].def {
        Def::Op(op, _) if op.is_float() => call_size(op.arity()),
        Def::Op(_, [first, ..]) => function.values[value].width.max(function.values[first].width).div_ceil(model.word),
        _ => 0,
    }
}

pub(crate) fn effect_size(function: &Function, effect: &EffectData, model: DataModel) -> u32 {
    match effect.memory_access() {
        Some((_, _, value)) => function.values[value].width.div_ceil(model.word),
        None => call_size(effect.args.len()),
    }
}
