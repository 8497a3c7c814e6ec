//! Removes loads whose value is at hand: from an earlier store or load on every path, or from a global that never
//! changes. A store of the value that is already there goes too.

use cranelift_entity::SecondaryMap;
use isakit_ir::{Block, Cfg, DataModel, Def, EffectKind, Function, GlobalId, Linkage, Space, Symbol, Value};
use isakit_ops::{Op, Width, mask};

use super::alias::{Aliasing, Location};
use super::{intersection, track};
use crate::copy::Replacements;
use crate::pipeline::Context;

/// Locations, each with the value that it holds.
pub(super) type Known = Vec<(Location, Value)>;

pub(crate) fn forward_loads(function: &mut Function, context: &Context, replacements: &mut Replacements) -> bool {
    let (cfg, aliasing) = (context.cfg(function), Aliasing::new(function, context));
    forward(function, cfg, &aliasing, Some(context), replacements).0
}

/// Gives whether it changed anything, and what is known at the end of each block. Constants need the `context`.
pub(super) fn forward(
    function: &mut Function,
    cfg: &Cfg,
    aliasing: &Aliasing,
    context: Option<&Context>,
    replacements: &mut Replacements,
) -> (bool, SecondaryMap<Block, Known>) {
    let mut at_end = function.per_block::<Known>();
    let mut changed = false;
    for &block in &cfg.order {
        let mut known = known_on_entry(function, cfg, aliasing, &at_end, block);
        let mut effects = std::mem::take(&mut function.blocks[block].effects);
        let before = effects.len();
        effects.retain(|&effect| {
            let data = &function.effects[effect];
            let (is_load, written) = (matches!(data.kind, EffectKind::Load(_)), aliasing.writes(function, data));
            let mut location = aliasing.location(function, data).filter(|location| !location.volatile);
            // Seeing through the replacements so far lets a chain of pointers be followed in one run.
            location.iter_mut().for_each(|location| location.base = replacements.resolve(location.base));
            let moved = location.zip(data.memory_access().map(|(_, _, value)| replacements.resolve(value)));
            if let Some((location, value)) = moved {
                let held = known.iter().find(|entry| entry.0.is_same(&location)).map(|entry| entry.1);
                if is_load
                    && let Some(held) = held
                        .or_else(|| constant(function, context?, &location))
                        .or_else(|| part(function, aliasing.model, &known, &location))
                {
                    replacements.insert(value, held);
                    return false;
                } else if held == Some(value) {
                    return false;
                }
            }
            if let Some(written) = written {
                known.retain(|(location, _)| !aliasing.may_touch(&written, location));
            }
            moved.into_iter().for_each(|entry| track(&mut known, entry));
            true
        });
        changed |= effects.len() != before;
        function.blocks[block].effects = effects;
        at_end[block] = known;
    }
    (changed, at_end)
}

fn known_on_entry(
    function: &Function,
    cfg: &Cfg,
    aliasing: &Aliasing,
    at_end: &SecondaryMap<Block, Known>,
    block: Block,
) -> Known {
    let from_outside = cfg.predecessors(block).iter().filter(|&&from| !cfg.loop_contains(block, from));
    let mut known = intersection(from_outside.map(|&from| &at_end[from]), |a, b| a.0.is_same(&b.0) && a.1 == b.1);
    if cfg.is_loop_header(block) && !known.is_empty() {
        let written = aliasing.written_in(function, cfg.loop_blocks(block));
        known.retain(|(location, _)| !written.iter().any(|touch| aliasing.may_touch(touch, location)));
    }
    known
}

/// The value at a fixed place in a global that never changes.
fn constant(function: &mut Function, context: &Context, location: &Location) -> Option<Value> {
    let Def::Address(Symbol::Global(id)) = function.values[location.base].def else { return None };
    let width = location.size as Width * context.module.model.unit;
    let offset = location.offset.try_into().ok().filter(|_| location.space == Space::Data)?;
    let (bits, symbol) = first_value(context, id, offset, width)?;
    let number = function.add_value(Def::Const(bits), width, None);
    let Some(symbol) = symbol else { return Some(number) };
    let address = function.add_value(Def::Address(symbol), width, None);
    Some(function.add_value(Def::Op(Op::Add, [address, number, address]), width, None))
}

/// The value at a place within a wider one that is a constant.
fn part(function: &mut Function, model: DataModel, known: &Known, location: &Location) -> Option<Value> {
    let (whole, start, bits) = known
        .iter()
        .find_map(|(whole, value)| Some((whole, whole.place_of(location)?, function.constant_of(*value)?)))?;
    let below = if model.big_endian { whole.size - start - location.size } else { start };
    let width = location.size as Width * model.unit;
    Some(function.add_value(Def::Const(bits >> (below as Width * model.unit) & mask(width)), width, None))
}

/// A scalar of a global that never changes. There is none if it takes in only a part of an address.
pub(super) fn first_value(
    context: &Context,
    id: GlobalId,
    offset: u64,
    width: Width,
) -> Option<(u128, Option<Symbol>)> {
    let (global, model) = (&context.module.globals[id], context.module.model);
    let is_fixed = global.linkage != Linkage::Import && (global.read_only || !context.memory.may_change(id));
    (is_fixed && offset.checked_add(model.size_of(width))? <= global.size).then_some(())?;
    let mut bits = 0;
    for index in 0..model.size_of(width) {
        let at = offset + index;
        let started = &global.initial[..global.initial.partition_point(|initial| initial.offset <= at)];
        let Some(initial) = started.last().filter(|initial| at < initial.offset + model.size_of(initial.width)) else {
            continue;
        };
        if initial.address.is_some() {
            return ((initial.offset, initial.width) == (offset, width))
                .then_some((initial.bits & mask(width), initial.address));
        }
        let unit = initial.bits >> model.unit_shift(initial.width, at - initial.offset) & mask(model.unit);
        bits |= unit << model.unit_shift(width, index);
    }
    Some((bits, None))
}
