//! A place for every floating value.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Block, Effect, Value};

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// The reachable blocks in reverse postorder, with each loop's blocks together and in source order where possible.
    pub order: Vec<Block>,
    /// Each block's effects and `Def::Op` values in the order in which they run. Constants and addresses are not placed.
    pub steps: SecondaryMap<Block, Vec<Step>>,
    /// A guess at how often each block runs for one call.
    pub frequencies: SecondaryMap<Block, f32>,
    /// Operations that few paths need. Each has a step in the first block that uses it, but is to be computed only
    /// where it is used, if no dominator has.
    pub repeated: EntitySet<Value>,
    /// Those of them that are computed at the end of each block, for a loop that follows.
    pub before_loops: SecondaryMap<Block, Vec<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Value(Value),
    Effect(Effect),
}
