//! What one new instruction would compute.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use isakit_ops::{Dag, Node, NodeId, Width, mask};
use isakit_spec::FormId;

/// Two fragments that agree on so many inputs are taken to be the same.
const TRIALS: u128 = 6;

#[derive(Clone, Debug)]
pub struct Fragment {
    pub graph: Dag<Input>,
    pub inputs: usize,
    /// What it gives to a register, or stores.
    pub result: NodeId,
    pub access: Option<Access>,
    /// The instructions that it stands for.
    pub forms: Vec<FormId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// If the destination must be read too, it is the last.
    Register(usize),
    Loaded,
    /// The immediate that is added to its address.
    Offset,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub address: NodeId,
    pub width: Width,
    pub is_store: bool,
}

impl Fragment {
    /// Those that the result and the address need, each after its operands.
    pub fn nodes(&self) -> Vec<NodeId> {
        let mut is_needed = vec![false; self.graph.len()];
        self.access.iter().map(|it| it.address).chain([self.result]).for_each(|it| is_needed[it.index()] = true);
        for node in (0..self.graph.len() as u32).rev().map(NodeId) {
            if let (Node::Op(op, args), true) = (self.graph.node(node), is_needed[node.index()]) {
                args[..op.arity()].iter().for_each(|arg| is_needed[arg.index()] = true);
            }
        }
        (0..self.graph.len() as u32).map(NodeId).filter(|node| is_needed[node.index()]).collect()
    }

    pub fn operators(&self) -> usize {
        self.nodes().into_iter().filter(|&node| matches!(self.graph.node(node), Node::Op(..))).count()
    }

    /// The same for fragments that compute the same, however they are written and in whichever order they take inputs.
    pub fn fingerprint(&self) -> u64 {
        let orders = (0..self.inputs).flat_map(|first| [1, self.inputs - 1].map(|step| (first, step)));
        let outcomes = |(first, step): (usize, usize)| {
            let trials = (0..TRIALS).map(|trial| {
                // Small values take shifts and comparisons other ways than large ones do.
                let bits = if trial % 2 == 0 { 64 } else { 4 };
                let register = |index| u128::from(hash((trial, (first + index * step) % self.inputs))) & mask(bits);
                let address = self
                    .access
                    .map(|access| (self.evaluate(access.address, &register, 0), access.width, access.is_store));
                (address, self.evaluate(self.result, &register, hash(address).into()))
            });
            hash((self.inputs, Vec::from_iter(trials)))
        };
        orders.map(outcomes).min().unwrap_or(0)
    }

    fn evaluate(&self, root: NodeId, register: &dyn Fn(usize) -> u128, loaded: u128) -> u128 {
        let mut input = |input| match input {
            Input::Register(index) => register(index),
            Input::Loaded => loaded,
            Input::Offset => hash(input).into(),
        };
        self.graph.evaluate_all(&mut input)[root.index()]
    }
}

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
