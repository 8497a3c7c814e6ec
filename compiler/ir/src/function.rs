//! A function: blocks of effects, and the values that they use.

use cranelift_entity::{PrimaryMap, entity_impl};
use isakit_ops::{Op, Width};
use isakit_source::Span;
use smallvec::SmallVec;

use crate::{FunctionId, Linkage, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Effect(u32);
entity_impl!(Effect, "e");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub params: Vec<Width>,
    pub results: Vec<Width>,
    /// The first block is the entry: its parameters are the function's, and nothing jumps to it. An import has none.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, ValueData>,
    pub effects: PrimaryMap<Effect, EffectData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct ValueData {
    pub def: Def,
    pub width: Width,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Const(u128),
    Address(Symbol),
    SlotAddress(Slot),
    /// Floats. A shift by the width or more gives an unspecified value. A division here has a constant divisor that is
    /// neither 0 nor -1; any other is an [`EffectKind::Divide`].
    Op(Op, [Value; 3]),
    Param(Block),
    Result(Effect),
}

/// Storage in the function's frame.
#[derive(Clone, Debug)]
pub struct SlotData {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub params: Values,
    pub effects: Vec<Effect>,
    pub terminator: Terminator,
    /// The source of the terminator.
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct EffectData {
    pub kind: EffectKind,
    pub args: Values,
    pub results: Values,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// `(address) -> value`. The value is a whole number of units, and the address is aligned for it.
    Load(Access),
    /// `(address, value)`.
    Store(Access),
    /// `(dividend, divisor) -> value`. Pinned, as it may fault on some machines.
    Divide(Op),
    Call(FunctionId),
    Intrinsic(Intrinsic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub space: Space,
    pub volatile: bool,
}

/// The address space that a pointer names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Data,
    Code,
}

/// Services that each machine gives in its own way. Only `SystemCall` touches the program's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `(character: 8 bits)`.
    PutChar,
    /// `() -> 16 bits`: the next byte of input, or all ones at its end.
    GetChar,
    /// `() -> 8 bits`: the next byte of input, which must exist. With `EndOfInput`, what `GetChar` is made of.
    ReadByte,
    /// `() -> 1 bit`.
    EndOfInput,
    /// `(value)`, of any width, as a decimal and a newline.
    Print { signed: bool },
    /// `(status: 8 bits)`. Never returns.
    Exit,
    /// `() -> 32 bits`: the low bits of the cycle counter.
    Cycles,
    /// `(number, a, b, c) -> result`, all words.
    SystemCall,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// The condition is 1 bit wide.
    Branch {
        condition: Value,
        then: Edge,
        otherwise: Edge,
    },
    Return(Values),
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}
