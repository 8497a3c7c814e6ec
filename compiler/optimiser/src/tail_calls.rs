//! Turns a function's calls of itself into jumps, where it returns at once what they return, or that combined with
//! something that it has already. The loop then gathers those terms, and each real return takes them in.

use isakit_ir::{Block, Builder, Def, Edge, EffectKind, Function, FunctionId, Terminator, Value};
use isakit_ops::{Build, Op};

/// What is done to the result of a call before it is returned.
#[derive(Clone, Copy)]
enum Rest {
    Nothing,
    /// An operator, its other operand, and a constant that is added last.
    Combined(Op, Option<Value>, u128),
}

pub(crate) fn run(function: &mut Function, id: FunctionId) -> bool {
    // A callee may hold the address of a slot, which must then outlive the call.
    if !function.slots.is_empty() || function.callees().all(|callee| callee != id) {
        return false;
    }
    let operator = |rest: Rest| if let Rest::Combined(op, ..) = rest { Some(op) } else { None };
    let tails = |function: &Function| {
        Vec::from_iter(function.blocks.keys().filter_map(|it| Some((it, rest(function, id, it)?))))
    };
    if tails(function).is_empty() {
        return false;
    }
    let (entry, top) = (function.entry(), split_entry(function));
    let mut tails = tails(function);
    let gathers = tails.iter().find_map(|tail| operator(tail.1));
    tails.retain(|tail| operator(tail.1).is_none_or(|op| Some(op) == gathers));
    let mut builder = Builder::new(function);
    let total = gathers.map(|op| {
        let width = builder.function.results[0];
        let (total, start) = (builder.function.add_param(top, width), builder.constant(width, (op == Op::Mul).into()));
        builder.function.blocks[entry].terminator.edges_mut().for_each(|edge| edge.args.push(start));
        (op, total)
    });
    for (block, rest) in tails {
        let call = builder.function.blocks[block].effects.pop().expect("it ends in the call");
        let mut edge = Edge::new(top, &builder.function.effects[call].args);
        builder.span = builder.function.blocks[block].span;
        edge.args.extend(total.map(|(_, total)| match rest {
            Rest::Nothing => total,
            Rest::Combined(op, term, offset) => {
                let combined = term.map_or(total, |term| builder.binary(op, total, term));
                builder.binary_const(Op::Add, combined, offset)
            }
        }));
        builder.function.blocks[block].terminator = Terminator::Jump(edge);
    }
    for block in builder.function.blocks.keys() {
        if let (Some((op, total)), Terminator::Return(values)) = (total, &builder.function.blocks[block].terminator) {
            let value = values[0];
            builder.span = builder.function.blocks[block].span;
            let whole = builder.binary(op, value, total);
            builder.function.blocks[block].terminator = Terminator::Return([whole].into_iter().collect());
        }
    }
    true
}

/// `None` unless the block ends in a call of the function itself, and returns.
fn rest(function: &Function, id: FunctionId, block: Block) -> Option<Rest> {
    let data = &function.blocks[block];
    let call = Some(&function.effects[*data.effects.last()?]).filter(|call| call.kind == EffectKind::Call(id))?;
    let (&[result], &[value]) = (&call.results[..], &returned(function, &data.terminator)?[..]) else {
        return (returned(function, &data.terminator)? == &call.results).then_some(Rest::Nothing);
    };
    let (base, offset) = function.base_and_offset(value);
    let (op, term) = match function.values[base].def {
        _ if value == result => return Some(Rest::Nothing),
        _ if base == result => (Op::Add, None),
        Def::Op(op @ (Op::Add | Op::Mul), [x, y, _]) if (x == result) != (y == result) => {
            (op, Some(if x == result { y } else { x }))
        }
        _ => return None,
    };
    ((op == Op::Add || offset == 0) && function.use_counts()[result] == 1).then_some(Rest::Combined(op, term, offset))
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
