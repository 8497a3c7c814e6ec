//! A whole program: its functions and globals, and the data model that they were laid out for.

use cranelift_entity::{PrimaryMap, entity_impl};
use isakit_ops::Width;

use crate::Function;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Debug)]
pub struct Module {
    pub model: DataModel,
    /// Ids stay valid for good: what is no longer reached is skipped, not removed.
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
}

/// All that front ends and the optimiser's first phase know of a machine. Sizes and offsets count address units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DataModel {
    /// Bits per address in the data memory.
    pub unit: Width,
    /// A scalar is aligned to its size, or to the word's if that is smaller.
    pub word: Width,
    pub pointer: Width,
    pub code_pointer: Width,
    pub big_endian: bool,
}

/// Who else can see a function or global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    /// Defined here, and used by code that the optimiser cannot see. These are the roots of what is reached.
    Export,
    /// Defined elsewhere.
    Import,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub size: u64,
    pub align: u64,
    pub read_only: bool,
    /// In order of offset. What they do not cover is zero.
    pub initial: Vec<Initial>,
}

/// A scalar in a global's first value: a number, plus an address if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Initial {
    pub offset: u64,
    /// A whole number of units.
    pub width: Width,
    pub bits: u128,
    pub address: Option<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Global(GlobalId),
    Function(FunctionId),
}
