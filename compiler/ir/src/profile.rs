//! How often each part of a module ran.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use crate::{Block, FunctionId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub(crate) blocks: SecondaryMap<FunctionId, SecondaryMap<Block, Counts>>,
    pub(crate) calls: BTreeMap<(FunctionId, FunctionId), u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub runs: u64,
    pub exits: [u64; 2],
}

impl Profile {
    pub fn runs(&self, function: FunctionId, block: Block) -> u64 {
        self.blocks[function][block].runs
    }

    /// For each edge of the block's terminator.
    pub fn exits(&self, function: FunctionId, block: Block) -> [u64; 2] {
        self.blocks[function][block].exits
    }

    pub fn calls(&self, caller: FunctionId, callee: FunctionId) -> u64 {
        self.calls.get(&(caller, callee)).copied().unwrap_or(0)
    }

    pub fn callees(&self, caller: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.calls.keys().filter(move |call| call.0 == caller).map(|call| call.1)
    }
}
