//! What the rewrite rules need from a graph of values, and the constructors that apply them.

use crate::{Known, Op, Width, mask, rewrite};

/// What the rules can see of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape<V> {
    Const(u128),
    /// Places beyond the operator's arity repeat the first operand.
    Op(Op, [V; 3]),
    Opaque,
}

/// A rule that gave `result` when asked for `op` of `args`.
#[derive(Clone, Copy, Debug)]
pub struct Rewrite<V> {
    pub rule: &'static str,
    pub op: Op,
    pub args: [V; 3],
    pub result: V,
    /// How many other rules fired while it built that.
    pub nested: usize,
}

/// A store of value-numbered expressions.
pub trait Graph {
    type Value: Copy + Ord;

    fn width(&self, value: Self::Value) -> Width;

    fn shape(&self, value: Self::Value) -> Shape<Self::Value>;

    /// The node for a constant that is already zero above `width`.
    fn intern_const(&mut self, width: Width, bits: u128) -> Self::Value;

    /// The node for exactly this operation, with no rewriting. Operands are padded as in [`Shape::Op`].
    fn intern_op(&mut self, op: Op, width: Width, args: [Self::Value; 3]) -> Self::Value;

    /// What is known of an opaque value, such as the alignment of an address.
    fn known_of_opaque(&self, _value: Self::Value) -> Known {
        Known::default()
    }

    /// Whether rules may move arithmetic to this width. A graph that has been legalised allows only its own.
    fn computes_at(&self, _width: Width) -> bool {
        true
    }

    /// Told of each rule that fires. Those that it has set off in turn come first.
    fn observe(&mut self, _rewrite: Rewrite<Self::Value>) {}

    /// How many it has been told of, if it keeps count.
    fn observed(&self) -> usize {
        0
    }
}

/// Constructors that fold constants and rewrite to the normal form.
pub trait Build: Graph + Sized {
    /// A constant; bits above `width` are dropped.
    fn constant(&mut self, width: Width, bits: u128) -> Self::Value {
        self.intern_const(width, bits & mask(width))
    }

    fn as_const(&self, value: Self::Value) -> Option<u128> {
        match self.shape(value) {
            Shape::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Any operation with a result of `width` bits. Operands beyond the arity are ignored.
    fn build(&mut self, op: Op, width: Width, args: &[Self::Value]) -> Self::Value {
        rewrite::simplify(self, op, width, padded(op, args))
    }

    /// The same operation as written, with no rewriting.
    fn build_raw(&mut self, op: Op, width: Width, args: &[Self::Value]) -> Self::Value {
        self.intern_op(op, width, padded(op, args))
    }

    /// Arithmetic, logic, a shift or a comparison.
    fn binary(&mut self, op: Op, x: Self::Value, y: Self::Value) -> Self::Value {
        let width = if op.is_test() { 1 } else { self.width(x) };
        self.build(op, width, &[x, y])
    }

    fn binary_const(&mut self, op: Op, x: Self::Value, bits: u128) -> Self::Value {
        let y = self.constant(self.width(x), bits);
        self.binary(op, x, y)
    }

    fn not(&mut self, x: Self::Value) -> Self::Value {
        self.binary_const(Op::Xor, x, u128::MAX)
    }

    fn negate(&mut self, x: Self::Value) -> Self::Value {
        let zero = self.constant(self.width(x), 0);
        self.binary(Op::Sub, zero, x)
    }

    fn select(&mut self, condition: Self::Value, x: Self::Value, y: Self::Value) -> Self::Value {
        self.build(Op::Select, self.width(x), &[condition, x, y])
    }

    /// Truncates, or extends with zeros or the sign.
    fn resize(&mut self, x: Self::Value, width: Width, signed: bool) -> Self::Value {
        match width.cmp(&self.width(x)) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Less => self.build(Op::Trunc, width, &[x]),
            std::cmp::Ordering::Greater => self.build(if signed { Op::SExt } else { Op::ZExt }, width, &[x]),
        }
    }

    /// The `width` bits of `x` from bit `low` upwards.
    fn slice(&mut self, x: Self::Value, low: Width, width: Width) -> Self::Value {
        let shifted = self.binary_const(Op::LShr, x, low.into());
        self.resize(shifted, width, false)
    }

    /// A value, no more complex than `x`, that agrees with it in the `wanted` bits.
    fn only_bits(&mut self, x: Self::Value, wanted: u128) -> Self::Value {
        rewrite::only_bits(self, x, wanted)
    }

    fn concat(&mut self, high: Self::Value, low: Self::Value) -> Self::Value {
        let low_width = self.width(low);
        let width = self.width(high) + low_width;
        let (high, low) = (self.resize(high, width, false), self.resize(low, width, false));
        let high = self.binary_const(Op::Shl, high, low_width.into());
        self.binary(Op::Or, high, low)
    }
}

impl<G: Graph> Build for G {}

fn padded<V: Copy>(op: Op, args: &[V]) -> [V; 3] {
    std::array::from_fn(|index| args[if index < op.arity() { index } else { 0 }])
}
