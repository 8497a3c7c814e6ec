//! Cuts the accesses of a slot wherever another begins or ends, so that it can be promoted. A record that is copied whole
//! and then read by its members is the usual case.

use isakit_ir::{Builder, DataModel, EffectData, EffectKind, Function, Slot, Value};
use isakit_ops::{Build, Op, Width};
use rustc_hash::FxHashMap;

use crate::copy::Replacements;
use crate::promote::{overlapping_slots, piece_of, pieces_of_slots};

/// With more, shifting the parts costs more than the memory does.
const MAX_PARTS: usize = 4;

/// Offsets within an access, from its start to its end.
type Cuts = smallvec::SmallVec<[u64; MAX_PARTS + 1]>;

pub(crate) fn run(function: &mut Function, model: DataModel, replacements: &mut Replacements) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let (pinned, pieces) = pieces_of_slots(function);
    let mut bounds: FxHashMap<Slot, Vec<u64>> = overlapping_slots(&pieces, model)
        .filter(|&slot| !pinned.contains(slot))
        .map(|slot| (slot, Vec::new()))
        .collect();
    for piece in &pieces {
        bounds
            .entry(piece.slot)
            .and_modify(|all| all.extend([piece.offset, piece.offset + model.size_of(piece.width)]));
    }
    for all in bounds.values_mut() {
        all.sort_unstable();
        all.dedup();
    }
    let cuts_in = |all: &[u64], offset: u64, width: Width| -> Cuts {
        let from = all[all.partition_point(|&bound| bound < offset)..].iter().map(|bound| bound - offset);
        from.take_while(|&cut| cut <= model.size_of(width)).collect()
    };
    // Each part must be a scalar that is aligned in its turn.
    let is_usable = |cuts: Cuts| {
        let is_scalar =
            |pair: &[u64]| (pair[1] - pair[0]).is_power_of_two() && pair[0].is_multiple_of(pair[1] - pair[0]);
        cuts.len() == 2 || cuts.len() <= MAX_PARTS + 1 && cuts.windows(2).all(is_scalar)
    };
    for piece in &pieces {
        if bounds.get(&piece.slot).is_some_and(|all| !is_usable(cuts_in(all, piece.offset, piece.width))) {
            bounds.remove(&piece.slot);
        }
    }
    if bounds.is_empty() {
        return false;
    }
    let cuts_of = |function: &Function, effect: &EffectData| {
        let (piece, _) = piece_of(function, effect)?;
        Some(cuts_in(bounds.get(&piece.slot)?, piece.offset, piece.width)).filter(|cuts| cuts.len() > 2)
    };
    // What is loaded only to be stored in parts is loaded in those parts.
    let uses = function.use_counts();
    let stores = function.placed_effects().filter(|effect| matches!(effect.kind, EffectKind::Store(_)));
    let stored =
        stores.filter(|store| uses[store.args[1]] == 1).filter_map(|it| Some((it.args[1], cuts_of(function, it)?)));
    let stored: FxHashMap<Value, Cuts> = stored.collect();
    let mut cutter = Cutter { builder: Builder::new(function), model, parts: FxHashMap::default() };
    for block in cutter.builder.function.blocks.keys() {
        cutter.builder.block = block;
        for effect in std::mem::take(&mut cutter.builder.function.blocks[block].effects) {
            let data = cutter.builder.function.effects[effect].clone();
            let own = cuts_of(cutter.builder.function, &data);
            cutter.builder.span = data.span;
            match (data.kind, own) {
                (EffectKind::Store(_), Some(cuts)) => cutter.store(&data, &cuts),
                (EffectKind::Load(_), Some(cuts)) => replacements.insert(data.results[0], cutter.load(&data, &cuts)),
                (EffectKind::Load(access), None)
                    if !access.volatile
                        && piece_of(cutter.builder.function, &data).is_none()
                        && let Some(cuts) = stored.get(&data.results[0]) =>
                {
                    replacements.insert(data.results[0], cutter.load(&data, cuts));
                }
                _ => cutter.builder.function.blocks[block].effects.push(effect),
            }
        }
    }
    true
}

struct Cutter<'a> {
    builder: Builder<'a>,
    model: DataModel,
    /// Of what has been loaded, by their offsets and widths.
    parts: FxHashMap<(Value, u64, Width), Value>,
}

impl Cutter<'_> {
    /// The offset, width and lowest bit of each part.
    fn shapes(&self, cuts: &[u64]) -> Vec<(u64, Width, Width)> {
        let (model, size) = (self.model, cuts[cuts.len() - 1]);
        let below = |pair: &[u64]| if model.big_endian { size - pair[1] } else { pair[0] };
        let bits = |units: u64| units as Width * model.unit;
        cuts.windows(2).map(|pair| (pair[0], bits(pair[1] - pair[0]), bits(below(pair)))).collect()
    }

    fn load(&mut self, load: &EffectData, cuts: &[u64]) -> Value {
        let (result, width) = (load.results[0], self.builder.function.values[load.results[0]].width);
        let zero = self.builder.constant(width, 0);
        self.shapes(cuts).into_iter().fold(zero, |whole, (offset, bits, low)| {
            let address = self.builder.binary_const(Op::Add, load.args[0], offset.into());
            let part = self.builder.effect(without_field(load.kind), &[address], &[bits])[0];
            self.parts.insert((result, offset, bits), part);
            let wide = self.builder.resize(part, width, false);
            let shifted = self.builder.binary_const(Op::Shl, wide, low.into());
            self.builder.binary(Op::Or, whole, shifted)
        })
    }

    fn store(&mut self, store: &EffectData, cuts: &[u64]) {
        for (offset, bits, low) in self.shapes(cuts) {
            let address = self.builder.binary_const(Op::Add, store.args[0], offset.into());
            let loaded = self.parts.get(&(store.args[1], offset, bits)).copied();
            let part = loaded.unwrap_or_else(|| self.builder.slice(store.args[1], low, bits));
            self.builder.effect(without_field(store.kind), &[address, part], &[]);
        }
    }
}

fn without_field(mut kind: EffectKind) -> EffectKind {
    if let EffectKind::Load(access) | EffectKind::Store(access) = &mut kind {
        access.field = None;
    }
    kind
}
