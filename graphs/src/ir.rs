//! The control flow and the calls of IR.

use cranelift_entity::SecondaryMap;
use isakit_ir::{Block, EffectKind, FunctionId, Linkage, Module, Profile, Schedule, Terminator};
use rustc_hash::FxHashMap;

use crate::Picture;
use crate::picture::Heat;

/// Each function's blocks, with their operations where its schedule puts them.
pub fn ir_flow(module: &Module, functions: &[(FunctionId, Schedule)], profile: Option<&Profile>) -> Picture {
    let mut picture = Picture::default();
    let runs = |id, block| profile.map_or(0, |profile| profile.runs(id, block));
    let all_runs = functions.iter().flat_map(|(id, schedule)| schedule.order.iter().map(|&block| runs(*id, block)));
    let heat = Heat { most: profile.and(all_runs.max()) };
    for &(id, ref schedule) in functions {
        let (function, mut nodes) = (&module.functions[id], SecondaryMap::<Block, usize>::new());
        for &block in &schedule.order {
            let mut lines = module.block_lines(function, block, &schedule.steps[block]);
            let name = if block == function.entry() { format!("{}: ", function.name) } else { String::new() };
            lines[0] = heat.label(&(name + &lines[0]), runs(id, block));
            nodes[block] = picture.node(lines, heat.fill(runs(id, block)));
        }
        for &block in &schedule.order {
            let terminator = &function.blocks[block].terminator;
            let labels: &[&str] = if let Terminator::Branch { .. } = terminator { &["true", "false"] } else { &[""] };
            for (side, (edge, label)) in terminator.edges().zip(labels).enumerate() {
                let count = profile.map_or(0, |profile| profile.exits(id, block)[side]);
                picture.edge(nodes[block], nodes[edge.block], &heat.label(label, count));
            }
        }
    }
    picture
}

/// Functions that are defined elsewhere are dashed, and so are the calls that go through a pointer.
pub fn ir_calls(module: &Module, functions: &[FunctionId], profile: Option<&Profile>) -> Picture {
    let mut picture = Picture::default();
    let runs = |id: FunctionId| profile.map_or(0, |profile| profile.runs(id, module.functions[id].entry()));
    let heat = Heat { most: profile.and(functions.iter().map(|&id| runs(id)).max()) };
    let mut nodes = FxHashMap::default();
    for &id in functions {
        let node = picture.node([heat.label(&module.functions[id].name, runs(id))], heat.fill(runs(id)));
        picture.nodes[node].is_dashed = module.functions[id].linkage == Linkage::Import;
        nodes.insert(id, node);
    }
    let mut unknown = None;
    for &caller in functions {
        let function = &module.functions[caller];
        let mut named: Vec<FunctionId> = function.callees().collect();
        let mut pointed: Vec<FunctionId> = profile.into_iter().flat_map(|profile| profile.callees(caller)).collect();
        pointed.retain(|callee| !named.contains(callee));
        named.sort_by_key(|callee| nodes.get(callee));
        named.dedup();
        for (callee, is_dashed) in named.iter().map(|&it| (it, false)).chain(pointed.into_iter().map(|it| (it, true))) {
            let count = profile.map_or(0, |profile| profile.calls(caller, callee));
            if let Some(&to) = nodes.get(&callee) {
                picture.edge(nodes[&caller], to, &heat.label("", count)).is_dashed = is_dashed;
            }
        }
        if profile.is_none() && function.placed_effects().any(|effect| effect.kind == EffectKind::CallIndirect) {
            let to = *unknown.get_or_insert_with(|| picture.node(["(through a pointer)"], crate::picture::UNUSED));
            picture.edge(nodes[&caller], to, "").is_dashed = true;
        }
    }
    picture
}
