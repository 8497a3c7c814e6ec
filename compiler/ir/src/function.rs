//! A function: blocks of effects, and the values that they use.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use isakit_ops::{Op, Width, mask};
use isakit_source::Span;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::debug::{Debugging, Point};
use crate::{EffectData, EffectKind, FunctionId, Journal, Linkage, Signature, Siting, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Effect(u32);
entity_impl!(Effect, "e");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub traits: Traits,
    pub siting: Siting,
    pub params: Vec<Width>,
    pub results: Vec<Width>,
    pub signature: Option<Arc<Signature>>,
    /// The parameters and results as the source has them, before any were widened for outside code.
    pub declared: (Vec<Width>, Vec<Width>),
    /// The first block is the entry: its parameters are the function's, and nothing jumps to it. An import has none.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// An operation's operands have lower ids than it has.
    pub values: PrimaryMap<Value, ValueData>,
    pub effects: PrimaryMap<Effect, EffectData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub span: Option<Span>,
    pub debugging: Debugging,
    #[serde(skip)]
    pub journal: Option<Box<Journal>>,
}

/// What a source says of a function beyond its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    pub inline: Inline,
    /// Another definition of its name takes its place.
    pub is_weak: bool,
    /// It may disagree with another module about its signature.
    pub is_lax: bool,
    /// Its calls stay, and count as reading and writing all memory, whatever its body does.
    pub is_barrier: bool,
    /// It is only its assembly, with no frame and no return.
    pub is_naked: bool,
    /// Only the hardware calls it. It leaves every register as it was, and returns from an interrupt.
    pub is_handler: bool,
    /// It only calls another function, whose address it is meant to have.
    pub is_alias: bool,
    /// It is the C library's own, so its name says what it does.
    pub is_library: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Inline {
    #[default]
    Auto,
    Never,
    Always,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ValueData {
    pub def: Def,
    pub width: Width,
    pub span: Option<Point>,
    /// For an address, how many of its low bits are certainly zero.
    pub low_zeros: u8,
    /// The source variable that first held this value.
    pub variable: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SlotData {
    pub size: u64,
    pub align: u64,
    /// The source variable that lives here.
    pub variable: Option<Arc<str>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockData {
    pub params: Values,
    pub effects: Vec<Effect>,
    pub terminator: Terminator,
    /// The source of the terminator.
    pub span: Option<Point>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Terminator {
    Jump(Edge),
    /// The condition is 1 bit wide.
    Branch {
        condition: Value,
        then: Edge,
        otherwise: Edge,
    },
    /// Made only for the back end, once the passes are done.
    Table(Box<Table>),
    Return(Values),
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// As wide as a pointer, and less than the number of entries.
    pub index: Value,
    pub ways: Vec<Edge>,
    /// Positions in `ways`.
    pub entries: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}

impl Function {
    /// A function whose entry block, if it is not an import, is empty and ends in `Unreachable`.
    pub fn new(name: impl Into<String>, linkage: Linkage, params: Vec<Width>, results: Vec<Width>) -> Function {
        let mut function = Function {
            name: name.into(),
            linkage,
            traits: Traits::default(),
            siting: Siting::default(),
            params: Vec::new(),
            signature: None,
            declared: (params.clone(), results.clone()),
            results,
            blocks: PrimaryMap::new(),
            values: PrimaryMap::new(),
            effects: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            span: None,
            debugging: Debugging::default(),
            journal: None,
        };
        if linkage != Linkage::Import {
            function.add_block(&params);
        }
        Function { params, ..function }
    }

    #[inline]
    pub fn entry(&self) -> Block {
        Block(0)
    }

    pub fn add_block(&mut self, params: &[Width]) -> Block {
        let empty =
            BlockData { params: Values::new(), effects: Vec::new(), terminator: Terminator::Unreachable, span: None };
        let block = self.blocks.push(empty);
        for &width in params {
            self.add_param(block, width);
        }
        block
    }

    /// The edges into the block are left for the caller to extend.
    pub fn add_param(&mut self, block: Block, width: Width) -> Value {
        let value = self.add_value(Def::Param(block), width, None);
        self.blocks[block].params.push(value);
        value
    }

    /// A new value, with no numbering or rewriting.
    pub fn add_value(&mut self, def: Def, width: Width, span: Option<Point>) -> Value {
        self.values.push(ValueData { def, width, span, low_zeros: 0, variable: None })
    }

    /// A new effect, which stands in no block yet.
    pub fn add_effect(&mut self, kind: EffectKind, args: &[Value], widths: &[Width], span: Option<Point>) -> Effect {
        let def = Def::Result(self.effects.next_key());
        let mut results = Values::new();
        widths.iter().for_each(|&width| results.push(self.add_value(def, width, span)));
        self.effects.push(EffectData { kind, args: Values::from_slice(args), results, span, detail: None })
    }

    /// The operands of an operation. Other values have none.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        match &self.values[value].def {
            Def::Op(op, args) => &args[..op.arity()],
            _ => &[],
        }
    }

    #[inline]
    pub fn constant_of(&self, value: Value) -> Option<u128> {
        match self.values[value].def {
            Def::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Every effect that stands in a block.
    pub fn placed_effects(&self) -> impl Iterator<Item = &EffectData> {
        self.blocks.values().flat_map(|block| &block.effects).map(|&effect| &self.effects[effect])
    }

    /// The function that each call names.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.placed_effects().filter_map(|effect| match effect.kind {
            EffectKind::Call(callee) => Some(callee),
            _ => None,
        })
    }

    /// Whether a call in this function has the arguments and results that `callee` takes and gives.
    pub fn suits(&self, call: &EffectData, callee: &Function) -> bool {
        let agree =
            |values: &[Value], widths: &[Width]| values.iter().map(|&value| &self.values[value].width).eq(widths);
        agree(call.call_args(), &callee.params)
            && agree(&call.results, &callee.results)
            && Signature::agree(call.signature(), callee.signature.as_deref())
    }

    /// The values that a block's effects and terminator use directly.
    pub fn uses(&self, block: Block) -> impl Iterator<Item = Value> {
        let block = &self.blocks[block];
        let args = block.effects.iter().flat_map(|&effect| self.effects[effect].args.iter().copied());
        args.chain(block.terminator.uses())
    }

    /// A table that is at its full size from the start, which is much quicker than growing.
    pub fn per_value<T: Clone + Default>(&self) -> SecondaryMap<Value, T> {
        let mut table = SecondaryMap::new();
        table.resize(self.values.len());
        table
    }

    pub fn per_block<T: Clone + Default>(&self) -> SecondaryMap<Block, T> {
        let mut table = SecondaryMap::new();
        table.resize(self.blocks.len());
        table
    }

    /// How many times each value is used by an effect, a terminator or an operation that is itself used.
    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut counts = self.per_value();
        let count = |counts: &mut SecondaryMap<Value, u32>, values: &[Value]| {
            values.iter().for_each(|&value| counts[value] += 1)
        };
        for block in self.blocks.values() {
            block.effects.iter().for_each(|&effect| count(&mut counts, &self.effects[effect].args));
            count(&mut counts, block.terminator.operands());
            block.terminator.edges().for_each(|edge| count(&mut counts, &edge.args));
        }
        for value in self.values.keys().rev() {
            if counts[value] > 0 {
                count(&mut counts, self.operands(value));
            }
        }
        counts
    }

    /// For each value, whether it has any use.
    pub fn used_values(&self) -> Vec<bool> {
        let counts = self.use_counts();
        self.values.keys().map(|value| counts[value] > 0).collect()
    }

    /// A value as another plus a constant, which wraps at its width.
    pub fn base_and_offset(&self, mut value: Value) -> (Value, u128) {
        let mut offset = 0u128;
        while let Def::Op(Op::Add, [base, step, _]) = self.values[value].def
            && let Some(step) = self.constant_of(step)
        {
            (value, offset) = (base, offset.wrapping_add(step) & mask(self.values[value].width));
        }
        (value, offset)
    }
}

impl Terminator {
    /// A branch gives `then` first.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        let (first, last): (&[Edge], _) = match self {
            Terminator::Jump(edge) => (&[], Some(edge)),
            Terminator::Branch { then, otherwise, .. } => (std::slice::from_ref(then), Some(otherwise)),
            Terminator::Table(table) => (&table.ways, None),
            Terminator::Return(_) | Terminator::Unreachable => (&[], None),
        };
        first.iter().chain(last)
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        let (first, last): (&mut [Edge], _) = match self {
            Terminator::Jump(edge) => (&mut [], Some(edge)),
            Terminator::Branch { then, otherwise, .. } => (std::slice::from_mut(then), Some(otherwise)),
            Terminator::Table(table) => (&mut table.ways, None),
            Terminator::Return(_) | Terminator::Unreachable => (&mut [], None),
        };
        first.iter_mut().chain(last)
    }

    /// The condition or the returned values: what is used apart from the arguments of edges.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch { condition, .. } => std::slice::from_ref(condition),
            Terminator::Table(table) => std::slice::from_ref(&table.index),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }

    /// The operands, then the arguments of each edge.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().flat_map(|edge| &edge.args)).copied()
    }
}

impl Edge {
    pub fn new(block: Block, args: &[Value]) -> Edge {
        Edge { block, args: Values::from_slice(args) }
    }
}
