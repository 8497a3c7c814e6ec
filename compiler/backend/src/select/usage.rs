//! Where each node of a body stands and how it is used, which decides what may be folded into one instruction.

use isakit_ops::{Build, Node, NodeId, Op};

use crate::graph::{Atom, WordGraph};
use crate::lower::{Body, Kind};
use crate::mir::Loc;

/// A stretch of one block in which memory does not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub block: usize,
    pub epoch: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Nodes that selection invents have none.
    pub home: Option<Position>,
    pub uses: u32,
    /// Uses other than as a part of an address.
    pub value_uses: u32,
}

/// Each statement's position, block by block.
pub fn positions(body: &Body) -> Vec<Vec<Position>> {
    let of_block = |(block, data): (usize, &crate::lower::Block)| {
        let epochs = data.statements.iter().scan(0, |epoch, statement| {
            let here = *epoch;
            *epoch += u32::from(statement.kind.is_barrier());
            Some(Position { block, epoch: here })
        });
        epochs.collect()
    };
    body.blocks.iter().enumerate().map(of_block).collect()
}

pub fn analyse(body: &Body, positions: &[Vec<Position>]) -> Vec<Usage> {
    let mut usage = vec![Usage::default(); body.graph.len()];
    let note = |usage: &mut [Usage], node: NodeId, as_address: bool, times: u32| {
        usage[node.index()].uses = usage[node.index()].uses.saturating_add(times);
        usage[node.index()].value_uses += u32::from(!as_address);
    };
    for (block, positions) in body.blocks.iter().zip(positions) {
        for (statement, &position) in block.statements.iter().zip(positions) {
            statement.nodes.clone().for_each(|node| usage[node as usize].home = Some(position));
            for (index, &arg) in statement.args.iter().enumerate() {
                note(&mut usage, arg, index == 0 && matches!(statement.kind, Kind::Store(..)), 1);
            }
        }
        block.exit.args().iter().for_each(|&arg| note(&mut usage, arg, false, 1));
    }
    for node in (0..usage.len() as u32).rev().map(NodeId) {
        let own = usage[node.index()];
        // A sum that is only an address may be folded into every access, each of which then uses its operands.
        let (as_address, times) = match body.graph.node(node) {
            Node::Op(Op::Add, _) if own.value_uses == 0 => (true, own.uses),
            // These are never computed, so each of their uses is one of their operand.
            Node::Op(Op::Trunc, _) => (false, own.uses),
            Node::Leaf(Atom::Floating(_) | Atom::WordOf { .. }) => (false, 1),
            _ if body.graph.held_as(node) != node => (false, own.uses),
            other => (matches!(other, Node::Leaf(_)), 1),
        };
        if own.uses > 0 {
            body.graph.children(node).into_iter().for_each(|child| note(&mut usage, child, as_address, times));
        }
    }
    // Wherever it is used, an address can take in a displacement for nothing.
    for &node in &body.repeated {
        if body.graph.as_op(node, Op::Add).is_some_and(|[_, offset, _]| body.graph.is_static(offset)) {
            usage[node.index()].value_uses = 0;
        }
    }
    usage
}

/// Whether a node has the same value throughout the function: a static one, or an address in the frame.
pub fn is_invariant(graph: &WordGraph, node: NodeId) -> bool {
    let in_frame = |[base, offset, _]: [NodeId; 3]| {
        graph.is_static(offset) && matches!(graph.as_atom(base), Some(Atom::Held(Loc::Physical(_))))
    };
    let is_constant_float = matches!(graph.as_atom(node), Some(Atom::Floating(bits)) if graph.as_const(bits).is_some());
    graph.is_static(node) || is_constant_float || graph.as_op(node, Op::Add).is_some_and(in_frame)
}
