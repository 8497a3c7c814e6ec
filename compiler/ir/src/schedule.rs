//! A place for every floating value.

use cranelift_entity::SecondaryMap;

use crate::{Block, Effect, Value};

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// The reachable blocks in reverse postorder, with each loop's blocks together and in source order where possible.
    pub order: Vec<Block>,
    /// Each block's effects and `Def::Op` values in the order in which they run. Constants and addresses are not placed.
    pub steps: SecondaryMap<Block, Vec<Step>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Value(Value),
    Effect(Effect),
}
