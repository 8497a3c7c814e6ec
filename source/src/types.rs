//! The types of a source language, as a debugger needs them. Sizes count address units.

use serde::{Deserialize, Serialize};

/// An index into the table of one translation unit's types. Where one is optional, none means `void`.
pub type TypeIndex = u32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Type {
    /// Empty where the language gives it none.
    pub name: String,
    pub kind: TypeKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeKind {
    /// It takes the fewest units that hold its bits, and lies at their least significant end.
    Scalar {
        meaning: Scalar,
        bits: u32,
    },
    Pointer {
        to: Option<TypeIndex>,
        bits: u32,
    },
    Array {
        element: TypeIndex,
        count: Option<u64>,
    },
    /// With no size, it is only declared.
    Record {
        is_union: bool,
        size: Option<u64>,
        members: Vec<Member>,
    },
    Enumeration {
        base: TypeIndex,
        size: u64,
        values: Vec<(String, i64)>,
    },
    Function {
        result: Option<TypeIndex>,
        parameters: Vec<TypeIndex>,
    },
    Alias(Option<TypeIndex>),
    Const(Option<TypeIndex>),
    Volatile(Option<TypeIndex>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Boolean,
    Integer { signed: bool },
    Character { signed: bool },
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub ty: TypeIndex,
    pub position: Position,
}

/// Where a member lies in its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Position {
    Units(u64),
    /// A bit-field. Bits count from the most significant in a big-endian memory, and else from the least.
    Bits {
        offset: u64,
        width: u32,
    },
}
