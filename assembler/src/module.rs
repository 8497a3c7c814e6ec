//! Instructions and data before layout: what the parser and the compiler produce, and what an object holds.

use cranelift_entity::{PrimaryMap, entity_impl};
use isakit_spec::FormId;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub sections: Vec<Section>,
    /// The names of the source files that [`Item::Line`] refers to.
    pub files: Vec<String>,
}

/// A name for an address. One that no item of its module defines is looked for in the others, then among the linker's.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Unique in its module, and any text: printing quotes a name that would not parse back as a symbol.
    pub name: String,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A jump target that is left out of the symbol table.
    Label,
    Local,
    Global,
}

/// The unit that the linker keeps or drops.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    /// In address units.
    pub align: u64,
    pub items: Vec<Item>,
}

/// Code goes to the code memory, and the rest to the data memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Code,
    ReadOnly,
    Data,
    Zeroed,
}

#[derive(Clone, Debug)]
pub enum Item {
    Label(SymbolId),
    /// Exactly this form. An operand is a register's index in its file, or a number.
    Instruction {
        form: FormId,
        operands: Vec<Expr>,
        role: Role,
    },
    /// The first of these sequences whose operands all fit. They hold only instructions and labels of their own.
    Choice(Vec<Vec<Item>>),
    /// A number that fills this many address units, in the memory's byte order.
    Value {
        units: u32,
        value: Expr,
    },
    /// Address units, each stored as in an executable.
    Bytes(Vec<u8>),
    /// This many units of zero.
    Zeros(u64),
    Align(u64),
    /// The source of what follows.
    Line {
        file: u32,
        line: u32,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    SpillLoad,
    SpillStore,
}

/// A number that may not be known until layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Const(i128),
    Symbol(SymbolId),
    /// An operator on 128-bit two's complement numbers.
    Binary(isakit_ops::Op, Box<[Expr; 2]>),
}
