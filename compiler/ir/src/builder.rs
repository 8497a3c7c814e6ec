//! Appends to a function, numbering and rewriting pure values as they are made.

use isakit_ops::{Build, Graph, Known, Op, Rewrite, Shape, Width, mask};
use rustc_hash::FxHashMap;

use crate::debug::Point;
use crate::{Block, Def, Detail, Edge, EffectKind, Function, Slot, Symbol, Terminator, Value, ValueData, Values};

pub struct Builder<'a> {
    pub function: &'a mut Function,
    /// Where effects and the terminator go.
    pub block: Block,
    /// The source of what is built next.
    pub span: Option<Point>,
    /// When off, [`Builder::op`] folds constants and nothing else. The methods of [`Build`] always rewrite.
    pub rewrite: bool,
    /// Made when first needed, as many passes build no value.
    numbering: Option<FxHashMap<(Def, Width), Value>>,
}

impl<'a> Builder<'a> {
    /// Positioned at the end of the entry block, with rewriting on.
    pub fn new(function: &'a mut Function) -> Builder<'a> {
        Builder { block: function.entry(), function, span: None, rewrite: true, numbering: None }
    }

    /// Makes room for a body as large as that of `other`.
    pub fn reserve_for(&mut self, other: &Function) {
        self.function.values.reserve(other.values.len());
        self.function.effects.reserve(other.effects.len());
        self.function.blocks.reserve(other.blocks.len());
        self.numbering.get_or_insert_with(|| number(self.function)).reserve(pure_values(other).count());
    }

    /// The parameters of the current block.
    pub fn params(&self) -> Values {
        Values::from_slice(&self.function.blocks[self.block].params)
    }

    /// An operation, rewritten if rewriting is on.
    pub fn op(&mut self, op: Op, width: Width, args: &[Value]) -> Value {
        if self.rewrite || args[..op.arity()].iter().all(|&arg| self.as_const(arg).is_some()) {
            return self.build(op, width, args);
        }
        self.build_raw(op, width, args)
    }

    /// A quotient or remainder: pure if the divisor is a constant that cannot fault, else an effect.
    pub fn divide(&mut self, op: Op, dividend: Value, divisor: Value) -> Value {
        let width = self.width(dividend);
        match self.as_const(divisor) {
            Some(bits) if bits != 0 && bits != mask(width) => self.op(op, width, &[dividend, divisor]),
            _ => self.effect(EffectKind::Divide(op), &[dividend, divisor], &[width])[0],
        }
    }

    pub fn address(&mut self, symbol: Symbol, width: Width) -> Value {
        self.intern(Def::Address(symbol), width)
    }

    /// The address of a symbol that is a multiple of `align`, a power of two.
    pub fn aligned_address(&mut self, symbol: Symbol, width: Width, align: u64) -> Value {
        self.aligned(Def::Address(symbol), width, align)
    }

    pub fn slot_address(&mut self, slot: Slot, width: Width) -> Value {
        self.aligned(Def::SlotAddress(slot), width, self.function.slots[slot].align)
    }

    pub fn effect(&mut self, kind: EffectKind, args: &[Value], result_widths: &[Width]) -> Values {
        self.detailed_effect(kind, None, args, result_widths)
    }

    pub fn detailed_effect(
        &mut self,
        kind: EffectKind,
        detail: Option<Detail>,
        args: &[Value],
        result_widths: &[Width],
    ) -> Values {
        let effect = self.function.add_effect(kind, args, result_widths, self.span);
        self.function.effects[effect].detail = detail;
        self.function.blocks[self.block].effects.push(effect);
        Values::from_slice(&self.function.effects[effect].results)
    }

    /// Ends the current block. A branch on a constant becomes a jump.
    pub fn terminate(&mut self, terminator: Terminator) {
        let terminator = match terminator {
            Terminator::Branch { condition, then, otherwise } => match self.as_const(condition) {
                Some(0) => Terminator::Jump(otherwise),
                Some(_) => Terminator::Jump(then),
                None if then == otherwise => Terminator::Jump(then),
                None => Terminator::Branch { condition, then, otherwise },
            },
            other => other,
        };
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.span) = (terminator, self.span);
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(target, args)));
    }

    /// A branch to two blocks that have no parameters.
    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch {
            condition,
            then: Edge::new(then, &[]),
            otherwise: Edge::new(otherwise, &[]),
        });
    }

    fn aligned(&mut self, def: Def, width: Width, align: u64) -> Value {
        let value = self.intern(def, width);
        let low_zeros = &mut self.function.values[value].low_zeros;
        *low_zeros = (*low_zeros).max(align.max(1).trailing_zeros().min(width) as u8);
        value
    }

    fn intern(&mut self, def: Def, width: Width) -> Value {
        let numbering = self.numbering.get_or_insert_with(|| number(self.function));
        *numbering.entry((def, width)).or_insert_with(|| self.function.add_value(def, width, self.span))
    }
}

fn pure_values(function: &Function) -> impl Iterator<Item = (Value, &ValueData)> {
    function.values.iter().filter(|(_, data)| !matches!(data.def, Def::Param(_) | Def::Result(_)))
}

fn number(function: &Function) -> FxHashMap<(Def, Width), Value> {
    let mut numbering = FxHashMap::with_capacity_and_hasher(pure_values(function).count(), Default::default());
    numbering.extend(pure_values(function).map(|(value, data)| ((data.def, data.width), value)));
    numbering
}

impl Graph for Builder<'_> {
    type Value = Value;

    fn width(&self, value: Value) -> Width {
        self.function.values[value].width
    }

    fn shape(&self, value: Value) -> Shape<Value> {
        match self.function.values[value].def {
            Def::Const(bits) => Shape::Const(bits),
            Def::Op(op, args) => Shape::Op(op, args),
            _ => Shape::Opaque,
        }
    }

    fn intern_const(&mut self, width: Width, bits: u128) -> Value {
        self.intern(Def::Const(bits), width)
    }

    fn intern_op(&mut self, op: Op, width: Width, args: [Value; 3]) -> Value {
        self.intern(Def::Op(op, args), width)
    }

    fn known_of_opaque(&self, value: Value) -> Known {
        Known { zeros: mask(self.function.values[value].low_zeros.into()), ones: 0 }
    }

    fn observe(&mut self, rewrite: Rewrite<Value>) {
        if let Some(journal) = &mut self.function.journal {
            journal.rewrites.insert(journal.rewrites.len() - rewrite.nested, (rewrite, self.span));
        }
    }

    fn observed(&self) -> usize {
        self.function.journal.as_ref().map_or(0, |journal| journal.rewrites.len())
    }
}
