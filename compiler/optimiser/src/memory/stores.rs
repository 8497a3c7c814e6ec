//! Removes stores that nothing can read: on every path they are overwritten first, or their frame ends.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, Cfg, EffectKind, Function, Slot};

use super::alias::{Aliasing, Location, Object, Touch};
use super::{intersection, track};
use crate::pipeline::Context;

pub(crate) fn remove_dead_stores(function: &mut Function, context: &Context) -> bool {
    let (cfg, aliasing) = (Cfg::new(function), Aliasing::new(function, context));
    let mut loaded = EntitySet::<Slot>::new();
    for effect in function.placed_effects() {
        if let Some(Touch::Location(Location { object: Some(Object::Slot(slot)), .. })) =
            aliasing.reads(function, effect)
        {
            loaded.insert(slot);
        }
    }
    // The locations that will be overwritten before they are read. A back edge finds none, as its target is not done.
    let mut at_start = SecondaryMap::<Block, Vec<Location>>::new();
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        let data = &function.blocks[block];
        let mut doomed = intersection(data.terminator.edges().map(|edge| &at_start[edge.block]), Location::is_same);
        let mut frame_is_read = data.terminator.edges().next().is_some();
        let mut kept = Vec::with_capacity(data.effects.len());
        for &effect in data.effects.iter().rev() {
            let data = &function.effects[effect];
            if let Some(read) = aliasing.reads(function, data) {
                doomed.retain(|location| !aliasing.may_touch(&read, location));
                frame_is_read = true;
            }
            if let EffectKind::Store(_) = data.kind
                && let Some(location) = aliasing.location(function, data).filter(|location| !location.volatile)
            {
                let is_unread = |slot| !frame_is_read || !loaded.contains(slot) && !aliasing.has_escaped(slot);
                let in_dead_slot = matches!(location.object, Some(Object::Slot(slot)) if is_unread(slot));
                if in_dead_slot || doomed.iter().any(|later| later.is_same(&location)) {
                    changed = true;
                    continue;
                }
                track(&mut doomed, location);
            }
            kept.push(effect);
        }
        kept.reverse();
        function.blocks[block].effects = kept;
        at_start[block] = doomed;
    }
    changed
}
