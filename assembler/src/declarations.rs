//! What a module says of its variables, and of the scopes and inlined calls that hold them.
//!
//! Sizes and offsets count units of the data memory. Addresses are not known until layout, so marks stand for them.

use std::ops::Range;

use isakit_source::types::{Type, TypeIndex};
use serde::{Deserialize, Serialize};

/// The number of an [`crate::Item::Mark`] in the same module.
pub type Mark = u32;

/// An index into the module's files, and a line.
pub type SourceLine = (u32, u32);

/// Readers recurse over scopes, so they nest no deeper than this.
pub const MAX_SCOPE_DEPTH: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declarations {
    /// A table for each translation unit.
    pub types: Vec<Vec<Type>>,
    pub globals: Vec<Variable>,
    /// Each comes after the one that it is within.
    pub scopes: Vec<CodeScope>,
}

/// What a variable and a function both have.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Declared {
    pub name: String,
    pub line: SourceLine,
    /// A table, and an index into it. For a function, its result.
    pub ty: Option<(u32, TypeIndex)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeScope {
    pub kind: ScopeKind,
    pub ranges: Vec<Range<Mark>>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScopeKind {
    /// It starts where a symbol does. Code that the compiler wrote has no declaration.
    Function(Option<Declared>),
    Block {
        within: u32,
    },
    Inlined {
        within: u32,
        callee: Declared,
        site: SourceLine,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub declared: Declared,
    pub is_parameter: bool,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    Static(Mark),
    /// Throughout its scope.
    Fixed(Place),
    /// It is optimised out wherever no range holds.
    Moving(Vec<(Range<Mark>, Place)>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Whole(Holder),
    /// Each with its size, in the order of memory.
    Pieces(Vec<(u64, Holder)>),
    /// In memory, at the address that these pieces make up.
    Behind(Vec<(u64, Holder)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    Nothing,
    /// The low bits of the register with this [`isakit_spec::Machine::dwarf_number`].
    Register(u16),
    /// Memory at this offset from the frame's address.
    Frame(i64),
    Constant {
        units: u32,
        bits: u128,
    },
}

/// A module's declarations, once it has been laid out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacedDeclarations {
    pub declarations: std::sync::Arc<Declarations>,
    /// Where its files are among the program's.
    pub files: Range<usize>,
    /// The address of each mark in a section that was kept.
    pub marks: rustc_hash::FxHashMap<Mark, u64>,
}
