//! Removes the loads, divisions and block parameters on which nothing that can be seen depends.

use cranelift_entity::EntitySet;
use isakit_ir::{Block, Def, EffectData, EffectKind, Function, Value};

use crate::copies::incoming_edges;

pub(crate) fn run(function: &mut Function) -> bool {
    let live = live_values(function);
    let entry = function.entry();
    let kept: Vec<Vec<bool>> = function
        .blocks
        .iter()
        .map(|(block, data)| data.params.iter().map(|&param| block == entry || live.contains(param)).collect())
        .collect();
    let prune = |values: &mut isakit_ir::Values, block: Block| {
        let mut keep = kept[block.as_u32() as usize].iter();
        values.retain(|_| keep.next() == Some(&true));
    };
    let mut changed = kept.iter().flatten().any(|kept| !kept);
    for (block, data) in &mut function.blocks {
        prune(&mut data.params, block);
        data.terminator.edges_mut().for_each(|edge| prune(&mut edge.args, edge.block));
        let before = data.effects.len();
        data.effects.retain(|&effect| {
            let effect = &function.effects[effect];
            !is_removable(effect) || effect.results.iter().any(|&result| live.contains(result))
        });
        changed |= data.effects.len() != before;
    }
    changed
}

fn is_removable(effect: &EffectData) -> bool {
    match effect.kind {
        EffectKind::Load(access) => !access.volatile,
        EffectKind::Divide(_) => true,
        EffectKind::Store(_) | EffectKind::Call(_) | EffectKind::CallIndirect | EffectKind::Intrinsic(_) => false,
    }
}

fn live_values(function: &Function) -> EntitySet<Value> {
    let incoming = incoming_edges(function, &Vec::from_iter(function.blocks.keys()));
    let mut work: Vec<Value> =
        function.blocks.values().flat_map(|block| block.terminator.operands()).copied().collect();
    work.extend(function.placed_effects().filter(|effect| !is_removable(effect)).flat_map(|effect| &effect.args));
    let mut live = EntitySet::with_capacity(function.values.len());
    while let Some(value) = work.pop() {
        if !live.insert(value) {
            continue;
        }
        match function.values[value].def {
            Def::Result(effect) => work.extend(&function.effects[effect].args),
            Def::Param(block) => {
                let index = function.blocks[block].params.iter().position(|&param| param == value);
                work.extend(incoming[block].iter().filter_map(|edge| edge.args.get(index?)));
            }
            _ => work.extend(function.operands(value)),
        }
    }
    live
}
