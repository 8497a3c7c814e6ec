//! What has been done to a function that someone is watching. A function with no journal pays nothing for this.

use cranelift_entity::SecondaryMap;
use isakit_ops::Rewrite;

use crate::debug::Point;
use crate::{Block, Function, Slot, Value};

#[derive(Clone, Debug, Default)]
pub struct Journal {
    /// The rules that have fired on the function's present values, each before those that it set off.
    pub rewrites: Vec<(Rewrite<Value>, Option<Point>)>,
    /// What it has been rebuilt from. That has a journal of its own.
    pub earlier: Option<Earlier>,
}

#[derive(Clone, Debug)]
pub struct Earlier {
    pub function: Function,
    /// Each value that a pass has found another to stand for, and that other.
    pub replaced: Vec<(Value, Value)>,
    pub copies: Copies,
}

/// What each part of a function has become in a copy.
#[derive(Clone, Debug, Default)]
pub struct Copies {
    pub values: SecondaryMap<Value, Option<Value>>,
    pub blocks: SecondaryMap<Block, Option<Block>>,
    pub slots: SecondaryMap<Slot, Option<Slot>>,
}

impl Function {
    /// The function with its journal so far. This one goes on with an empty journal.
    pub fn hand_over_journal(&mut self) -> Option<Function> {
        let journal = std::mem::take(self.journal.as_mut()?);
        Some(Function { journal: Some(journal), ..self.clone() })
    }
}
