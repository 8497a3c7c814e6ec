//! Turns a function's calls of itself into jumps, where it returns at once what they return.

use isakit_ir::{Block, Def, Edge, EffectKind, Function, FunctionId, Terminator};

pub(crate) fn run(function: &mut Function, id: FunctionId) -> bool {
    let ends_in_tail_call = |function: &Function, block: Block| {
        let data = &function.blocks[block];
        data.effects.last().map(|&effect| &function.effects[effect]).is_some_and(|call| {
            call.kind == EffectKind::Call(id) && returned(function, &data.terminator) == Some(&call.results)
        })
    };
    // A callee may hold the address of a slot, which must then outlive the call.
    if !function.slots.is_empty() || !function.blocks.keys().any(|block| ends_in_tail_call(function, block)) {
        return false;
    }
    let top = split_entry(function);
    for block in function.blocks.keys() {
        if ends_in_tail_call(function, block)
            && let Some(call) = function.blocks[block].effects.pop()
        {
            function.blocks[block].terminator = Terminator::Jump(Edge::new(top, &function.effects[call].args));
        }
    }
    true
}

/// The values that a terminator returns, itself or through a block that does nothing else.
fn returned<'a>(function: &Function, terminator: &'a Terminator) -> Option<&'a isakit_ir::Values> {
    match terminator {
        Terminator::Return(values) => Some(values),
        Terminator::Jump(edge) => {
            let target = &function.blocks[edge.block];
            let returns_params = matches!(&target.terminator, Terminator::Return(values) if *values == target.params);
            (target.effects.is_empty() && returns_params).then_some(&edge.args)
        }
        _ => None,
    }
}

/// Moves the entry's contents to a new block, to which it then jumps.
fn split_entry(function: &mut Function) -> Block {
    let (entry, top) = (function.entry(), function.add_block(&[]));
    let empty = function.blocks[top].clone();
    function.blocks[top] = std::mem::replace(&mut function.blocks[entry], empty);
    for param in function.blocks[top].params.clone() {
        function.values[param].def = Def::Param(top);
        function.add_param(entry, function.values[param].width);
    }
    function.blocks[entry].terminator = Terminator::Jump(Edge::new(top, &function.blocks[entry].params));
    top
}
