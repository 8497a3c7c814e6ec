//! Which narrow parameters can be kept with zeros above them at no cost, so that their uses need no mask.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Def, EffectKind, Function, Schedule, Value};
use isakit_ops::Width;

pub fn extended_params(
    function: &Function,
    schedule: &Schedule,
    floating: &SecondaryMap<Value, bool>,
    word: Width,
) -> EntitySet<Value> {
    let edges = schedule.order.iter().flat_map(|&block| function.blocks[block].terminator.edges());
    let passed =
        edges.flat_map(|edge| function.blocks[edge.block].params.iter().copied().zip(edge.args.iter().copied()));
    let passed =
        Vec::from_iter(passed.filter(|it| (2..word).contains(&function.values[it.0].width) && !floating[it.0]));
    let (mut extended, mut changed) = (EntitySet::new(), true);
    extended.extend(passed.iter().map(|pair| pair.0));
    while std::mem::take(&mut changed) {
        for &(param, arg) in &passed {
            let is_free = match function.values[arg].def {
                Def::Const(_) => true,
                Def::Result(effect) => matches!(function.effects[effect].kind, EffectKind::Load(_)),
                _ => extended.contains(arg),
            };
            changed |= !is_free && extended.remove(param);
        }
    }
    extended
}
