//! What is known of the memory that a unit touches, so that a load may pass a store to somewhere else.

use isakit_ops::{Build, Node, NodeId, Op, Width, mask};
use rustc_hash::FxHashMap;

use crate::graph::{Atom, WordGraph};
use crate::lower::Body;
use crate::mir::{Exit, Loc, VReg};

/// Through how many sums an address is followed.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// The symbol or the stack pointer, from which no sum leads into another object.
    object: Option<NodeId>,
    base: NodeId,
    offset: u128,
    units: u128,
    address_bits: Width,
}

impl Place {
    pub fn is_apart_from(&self, other: &Place) -> bool {
        let is_past = |a: &Place, b: &Place| a.offset.wrapping_sub(b.offset) & mask(self.address_bits) >= b.units;
        match self.object.zip(other.object) {
            _ if self.base == other.base => is_past(self, other) && is_past(other, self),
            objects => objects.is_some_and(|(own, others)| own != others),
        }
    }
}

/// The object that each parameter points into, if that is always the same.
#[derive(Default)]
pub struct Objects(FxHashMap<VReg, NodeId>);

impl Objects {
    /// A parameter is taken to stay in the first object that it is given, until some edge shows otherwise.
    pub fn new(body: &Body) -> Objects {
        let mut objects = Objects::default();
        let jumps = || {
            body.blocks
                .iter()
                .filter_map(|it| if let Exit::Jump(to, args) = &it.exit { Some((to, args)) } else { None })
        };
        let passed =
            || jumps().flat_map(|(&to, args)| body.blocks[to].params.iter().copied().zip(args.iter().copied()));
        for (param, arg) in passed() {
            if let Some(object) = objects.of(&body.graph, arg, MAX_DEPTH) {
                objects.0.entry(param).or_insert(object);
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (param, arg) in passed() {
                if objects.0.get(&param).is_some_and(|&own| objects.of(&body.graph, arg, MAX_DEPTH) != Some(own)) {
                    changed = objects.0.remove(&param).is_some();
                }
            }
        }
        objects
    }

    pub fn place(&self, graph: &WordGraph, address: NodeId, units: u128) -> Place {
        let sum = graph.as_op(address, Op::Add).and_then(|[base, offset, _]| Some((base, graph.as_const(offset)?)));
        let (base, offset) = sum.unwrap_or((address, 0));
        let address_bits = isakit_ops::Graph::width(graph, address);
        Place { object: self.of(graph, base, MAX_DEPTH), base, offset, units, address_bits }
    }

    fn of(&self, graph: &WordGraph, node: NodeId, depth: u32) -> Option<NodeId> {
        match graph.node(node) {
            Node::Leaf(Atom::Symbol(_) | Atom::Held(Loc::Physical(_))) => Some(node),
            Node::Leaf(Atom::Held(Loc::Virtual(vreg))) => self.0.get(&vreg).copied(),
            Node::Op(Op::Add, [x, y, _]) if depth > 0 => {
                let is_plain = |side| !has_difference(graph, side, MAX_DEPTH);
                (is_plain(x) && is_plain(y)).then(|| self.of(graph, x, depth - 1).xor(self.of(graph, y, depth - 1)))?
            }
            _ => None,
        }
    }
}

/// A difference may be between two objects, and so lead from one to the other.
fn has_difference(graph: &WordGraph, node: NodeId, depth: u32) -> bool {
    match graph.node(node) {
        Node::Op(Op::Sub, _) => true,
        Node::Op(Op::Add, [x, y, _]) => depth == 0 || [x, y].iter().any(|&side| has_difference(graph, side, depth - 1)),
        _ => false,
    }
}
