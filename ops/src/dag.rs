//! A value-numbered expression graph over any kind of leaf.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Build, Graph, Op, Shape, Width};

/// Operands always have lower ids than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

impl NodeId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<L> {
    Const(u128),
    Op(Op, [NodeId; 3]),
    Leaf(L),
}

#[derive(Clone, Debug)]
pub struct Dag<L> {
    nodes: IndexSet<(Node<L>, Width), FxBuildHasher>,
}

impl<L> Default for Dag<L> {
    fn default() -> Self {
        // Room for most instructions' semantics, of which there are many, each in a graph of its own.
        Dag { nodes: IndexSet::with_capacity_and_hasher(14, FxBuildHasher) }
    }
}

impl<L: Copy + Eq + Hash> Dag<L> {
    pub fn leaf(&mut self, leaf: L, width: Width) -> NodeId {
        self.intern(Node::Leaf(leaf), width)
    }

    pub fn node(&self, id: NodeId) -> Node<L> {
        self.nodes[id.index()].0
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Rebuilds `root` in another graph, rewriting as it goes. `copied` has an entry per node of this graph and
    /// remembers finished ones; `leaf` gives the value for each leaf that it lacks.
    pub fn copy_into<G: Graph>(
        &self,
        root: NodeId,
        graph: &mut G,
        copied: &mut [Option<G::Value>],
        leaf: &mut impl FnMut(&mut G, L, Width) -> G::Value,
    ) -> G::Value {
        if let Some(value) = copied[root.index()] {
            return value;
        }
        let (node, width) = self.nodes[root.index()];
        let value = match node {
            Node::Const(bits) => graph.constant(width, bits),
            Node::Leaf(kind) => leaf(graph, kind, width),
            Node::Op(op, args) => {
                let args = args.map(|arg| self.copy_into(arg, graph, copied, leaf));
                graph.build(op, width, &args)
            }
        };
        copied[root.index()] = Some(value);
        value
    }

    /// Whether any leaf under `root` passes the test.
    pub fn any_leaf(&self, root: NodeId, test: &mut impl FnMut(L) -> bool) -> bool {
        match self.node(root) {
            Node::Const(_) => false,
            Node::Leaf(leaf) => test(leaf),
            Node::Op(op, args) => args[..op.arity()].iter().any(|&arg| self.any_leaf(arg, test)),
        }
    }

    /// The value of `root`, given its leaves'. Meant for small expressions: shared nodes are computed again.
    pub fn evaluate(&self, root: NodeId, leaf: &mut impl FnMut(L) -> u128) -> u128 {
        let (node, width) = self.nodes[root.index()];
        match node {
            Node::Const(bits) => bits,
            Node::Leaf(kind) => leaf(kind) & crate::mask(width),
            Node::Op(op, args) => {
                let values = std::array::from_fn(|at| if at < op.arity() { self.evaluate(args[at], leaf) } else { 0 });
                crate::eval(op, self.width(args[0]), width, values)
            }
        }
    }

    /// The value of every node, each computed once.
    pub fn evaluate_all(&self, leaf: &mut impl FnMut(L) -> u128) -> Vec<u128> {
        let mut values = Vec::with_capacity(self.len());
        for &(node, width) in &self.nodes {
            values.push(match node {
                Node::Const(bits) => bits,
                Node::Leaf(kind) => leaf(kind) & crate::mask(width),
                Node::Op(op, args) => crate::eval(op, self.width(args[0]), width, args.map(|arg| values[arg.index()])),
            });
        }
        values
    }

    fn intern(&mut self, node: Node<L>, width: Width) -> NodeId {
        NodeId(self.nodes.insert_full((node, width)).0 as u32)
    }
}

impl<L: Copy + Eq + Hash> Graph for Dag<L> {
    type Value = NodeId;

    fn width(&self, value: NodeId) -> Width {
        self.nodes[value.index()].1
    }

    fn shape(&self, value: NodeId) -> Shape<NodeId> {
        match self.node(value) {
            Node::Const(bits) => Shape::Const(bits),
            Node::Op(op, args) => Shape::Op(op, args),
            Node::Leaf(_) => Shape::Opaque,
        }
    }

    fn intern_const(&mut self, width: Width, bits: u128) -> NodeId {
        self.intern(Node::Const(bits), width)
    }

    fn intern_op(&mut self, op: Op, width: Width, args: [NodeId; 3]) -> NodeId {
        self.intern(Node::Op(op, args), width)
    }
}
