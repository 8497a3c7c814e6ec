//! Arithmetic of any width from the word-wide operators that the machine has. `None` asks for a library routine.

use isakit_ops::{Build, NodeId, Op, Width, mask, to_signed};
use smallvec::smallvec;

use super::body::{Kind, Words};
use super::builder::Builder;

/// With no multiplier, a product with a constant is written out if it has at most this many words to add.
const MAX_SUMMED_WORDS: usize = 12;

impl Builder<'_> {
    pub fn arithmetic(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId]) -> Option<Words> {
        if let Some(word) = self.narrow(op, width, x, y) {
            return Some(smallvec![word]);
        }
        match op {
            Op::Add | Op::Sub => Some(self.add(op, x, y)),
            Op::And | Op::Or | Op::Xor => Some(x.iter().zip(y).map(|(&a, &b)| self.graph.binary(op, a, b)).collect()),
            Op::Mul => self.multiply(width, x, y),
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, width, x, y),
            _ => self.divide(op, width, x, y),
        }
    }

    /// The operation at its own width, where the machine has that. It then needs nothing extended.
    fn narrow(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId]) -> Option<NodeId> {
        let constant = self.as_const(y);
        // A constant divisor has better ways, and so may a factor.
        let is_written_out = constant.is_some_and(|bits| op.is_division() || op == Op::Mul && bits.is_power_of_two());
        if !(2..self.word).contains(&width)
            || is_written_out
            || self.graph.is_static(x[0]) && self.graph.is_static(y[0])
        {
            return None;
        }
        self.target.cost_at(op, width)?;
        let [x, y] = match constant {
            Some(amount) if op.is_shift() => {
                [self.low_part(x[0], width), self.graph.constant(width, (amount & mask(width)).min((width - 1).into()))]
            }
            _ => [x[0], y[0]].map(|word| self.low_part(word, width)),
        };
        let sides = if op.is_commutative() && self.graph.as_const(x).is_some() { [y, x] } else { [x, y] };
        let narrow = self.graph.build_raw(op, width, &sides);
        Some(self.graph.build_raw(Op::ZExt, self.word, &[narrow]))
    }

    /// A sum or difference.
    pub fn add(&mut self, op: Op, x: &[NodeId], y: &[NodeId]) -> Words {
        if let ([a], [b]) = (x, y) {
            return smallvec![self.graph.binary(op, *a, *b)];
        }
        let is_zero = |word: NodeId| self.graph.as_const(word) == Some(0);
        if is_zero(y[0]) || op == Op::Add && is_zero(x[0]) {
            let low = self.graph.binary(op, x[0], y[0]);
            return std::iter::once(low).chain(self.add(op, &x[1..], &y[1..])).collect();
        }
        if let (Some(a), Some(b)) = (self.as_static(x), self.as_static(y)) {
            let whole = self.graph.binary(op, a, b);
            return self.split(whole);
        }
        if self.can_chain(op, x.len()) {
            return self.push(Kind::Chain(op), &[x, y].concat(), x.len());
        }
        let mut words = Words::new();
        let mut carry = self.graph.word_const(0);
        for (&a, &b) in x.iter().zip(y) {
            let partial = self.graph.binary(op, a, b);
            let total = self.graph.binary(op, partial, carry);
            words.push(total);
            if words.len() < x.len() {
                let wraps = if op == Op::Add { [(partial, b), (total, carry)] } else { [(a, b), (partial, carry)] };
                let [first, second] = [0, 1].map(|index| (index, wraps[index])).map(|(index, (less, more))| match self
                    .graph
                    .as_const(more)
                {
                    Some(0) => more,
                    // A carry wraps only one value round, and finding that is quicker than ordering by signs.
                    _ if index == 1 && !self.target.can_order() => {
                        let zero = self.graph.word_const(0);
                        let is_zero = self.test(Op::Eq, self.word, &[less], &[zero]);
                        self.graph.binary(Op::And, is_zero, carry)
                    }
                    _ => self.test(Op::ULt, self.word, &[less], &[more]),
                });
                carry = self.graph.binary(Op::Or, first, second);
            }
        }
        words
    }

    pub(super) fn can_chain(&self, op: Op, words: usize) -> bool {
        2 * words < self.registers && self.target.can_chain(op)
    }

    fn multiply(&mut self, width: Width, x: &[NodeId], y: &[NodeId]) -> Option<Words> {
        let has_halves = || self.word.is_multiple_of(2) || self.target.cost_of(Op::UMulHigh).is_some();
        let multiplier = self.target.cost_of(Op::Mul).filter(|_| x.len() == 1 || x.len() == 2 && has_halves());
        if let Some(factor) = self.as_const(y) {
            let terms = signed_digits(factor, width);
            let steps =
                terms.len().saturating_sub(1) + terms.iter().filter(|term| term.0 > 0 || term.1 == Op::Sub).count();
            let written_out = match (multiplier, self.target.cost_of(Op::Add)) {
                (Some(_), _) if self.for_size => steps <= 2 / x.len(),
                (Some(multiply), Some(add)) if x.len() == 1 => steps as u32 * add <= multiply,
                (Some(_), _) => terms.len() <= 1,
                (None, _) => terms.len() <= 1 || terms.len() * x.len() <= MAX_SUMMED_WORDS,
            };
            if written_out {
                let zero = self.constant(width, 0);
                return Some(terms.into_iter().fold(zero, |sum, (shift, op)| {
                    let term = self.shift_by(Op::Shl, width, x, shift);
                    self.add(op, &sum, &term)
                }));
            }
        }
        multiplier?;
        let mut words: Words = smallvec![self.graph.binary(Op::Mul, x[0], y[0])];
        if x.len() == 2 {
            let carried = self.upper_product(x[0], y[0]);
            words.push(
                [(x[0], y[1]), (x[1], y[0])].into_iter().fold(carried, |sum, (a, b)| self.multiply_add(a, b, sum)),
            );
        }
        Some(words)
    }

    fn multiply_add(&mut self, x: NodeId, y: NodeId, addend: NodeId) -> NodeId {
        let product = self.graph.binary(Op::Mul, x, y);
        self.graph.binary(Op::Add, product, addend)
    }

    /// The upper word of an unsigned product, from half words if need be.
    fn upper_product(&mut self, x: NodeId, y: NodeId) -> NodeId {
        if self.target.cost_of(Op::UMulHigh).is_some() {
            return self.graph.binary(Op::UMulHigh, x, y);
        }
        let ((x_high, x_low), (y_high, y_low)) = (self.halves(x), self.halves(y));
        let lowest = self.graph.binary(Op::Mul, x_low, y_low);
        let (carried, _) = self.halves(lowest);
        let first = self.multiply_add(x_high, y_low, carried);
        let (first_high, first_low) = self.halves(first);
        let second = self.multiply_add(x_low, y_high, first_low);
        let (second_high, _) = self.halves(second);
        let carried = self.graph.binary(Op::Add, first_high, second_high);
        self.multiply_add(x_high, y_high, carried)
    }

    fn halves(&mut self, x: NodeId) -> (NodeId, NodeId) {
        let half = self.word / 2;
        (self.shift_down(Op::LShr, x, half), self.graph.binary_const(Op::And, x, mask(half)))
    }

    fn divide(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId]) -> Option<Words> {
        let signed = op.is_signed();
        let (x, y) = (self.clean(x, width, signed), self.clean(y, width, signed));
        let (whole, quotient_op) = (x.len() as u32 * self.word, if signed { Op::SDiv } else { Op::UDiv });
        let single = |op| self.target.cost_of(op).filter(|_| x.len() == 1);
        let (direct, by_quotient) = (single(op), single(quotient_op));
        let shortcut = self
            .as_const(&y)
            .and_then(|divisor| self.constant_quotient(signed, width, &x, divisor, direct.or(by_quotient)));
        let quotient = match shortcut {
            Some(quotient) => quotient,
            None if direct.is_some() => return Some(smallvec![self.graph.binary(op, x[0], y[0])]),
            None => smallvec![by_quotient.map(|_| self.graph.binary(quotient_op, x[0], y[0]))?],
        };
        if op == quotient_op {
            return Some(quotient);
        }
        let product = self.multiply(whole, &quotient, &y)?;
        Some(self.add(Op::Sub, &x, &product))
    }

    /// A quotient by shifts or a reciprocal, if that beats a divider that costs `to_beat`. The reciprocals are those of
    /// Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
    fn constant_quotient(
        &mut self,
        signed: bool,
        own_width: Width,
        x: &[NodeId],
        divisor: u128,
        to_beat: Option<u32>,
    ) -> Option<Words> {
        let width = x.len() as u32 * self.word;
        let negative = signed && to_signed(divisor, width) < 0;
        let magnitude = if negative { to_signed(divisor, width).unsigned_abs() } else { divisor };
        let log = magnitude.checked_ilog2().filter(|&log| log > 0)?;
        let step = self.target.cost_of(Op::Add)?;
        let for_size = self.for_size;
        let beats = |cost: u32| to_beat.is_none_or(|divider| cost < divider && !for_size);
        let quotient = if magnitude.is_power_of_two() && !signed {
            self.shift_by(Op::LShr, width, x, log)
        } else if magnitude.is_power_of_two() && beats(4 * step) {
            let sign = self.shift_by(Op::AShr, width, x, width - 1);
            let bias = self.shift_by(Op::LShr, width, &sign, width - log);
            let rounded = self.add(Op::Add, x, &bias);
            self.shift_by(Op::AShr, width, &rounded, log)
        } else if !self.target.shifts_right() {
            return None;
        } else if self.target.cost_of(Op::Mul).is_some_and(|cost| beats(cost + 4 * step))
            && let Some(quotient) = self.by_short_reciprocal(signed, own_width, x[0], magnitude)
        {
            smallvec![quotient]
        } else {
            let high = if signed { Op::SMulHigh } else { Op::UMulHigh };
            let usable = x.len() == 1 && !magnitude.is_power_of_two();
            self.target.cost_of(high).filter(|&cost| usable && beats(2 * cost + 4 * step))?;
            smallvec![self.by_reciprocal(high, x[0], magnitude, log)]
        };
        let zero = self.constant(width, 0);
        Some(if negative { self.add(Op::Sub, &zero, &quotient) } else { quotient })
    }

    /// A quotient of a value so narrow that its product with the reciprocal fits in a word.
    fn by_short_reciprocal(&mut self, signed: bool, width: Width, x: NodeId, divisor: u128) -> Option<NodeId> {
        let bits = width - u32::from(signed);
        let room = self.word.checked_sub(width).filter(|_| !divisor.is_power_of_two())?;
        let reciprocal = |shift: u32| (1 << shift) / divisor + 1;
        let is_exact = |&shift: &u32| reciprocal(shift) * divisor - (1 << shift) <= 1 << (shift - bits);
        let shift = (bits..self.word).find(is_exact).filter(|&shift| reciprocal(shift) <= mask(room))?;
        let product = self.graph.binary_const(Op::Mul, x, reciprocal(shift));
        if !signed {
            return Some(self.graph.binary_const(Op::LShr, product, shift.into()));
        }
        let floor = self.graph.binary_const(Op::AShr, product, shift.into());
        let sign = self.graph.binary_const(Op::AShr, x, self.word.into());
        Some(self.graph.binary(Op::Sub, floor, sign))
    }

    fn by_reciprocal(&mut self, high: Op, x: NodeId, divisor: u128, log: u32) -> NodeId {
        let (graph, word) = (&mut self.graph, self.word);
        let reciprocal = (1 << (word + log)) / divisor + 1;
        if high == Op::SMulHigh {
            let product = graph.binary_const(high, x, reciprocal);
            let product = graph.binary(Op::Add, product, x);
            let floor = graph.binary_const(Op::AShr, product, log.into());
            let sign = graph.binary_const(Op::AShr, x, word.into());
            return graph.binary(Op::Sub, floor, sign);
        }
        let scaled = if reciprocal * divisor - (1 << (word + log)) <= 1 << log {
            graph.binary_const(high, x, reciprocal)
        } else {
            let product = graph.binary_const(high, x, (((2 << log) - divisor) << word) / divisor + 1);
            let rest = graph.binary(Op::Sub, x, product);
            let rest = graph.binary_const(Op::LShr, rest, 1);
            graph.binary(Op::Add, rest, product)
        };
        graph.binary_const(Op::LShr, scaled, log.into())
    }
}

/// The fewest powers of two to add or subtract to make `factor`, additions first.
fn signed_digits(mut factor: u128, width: Width) -> Vec<(u32, Op)> {
    let mut terms = Vec::new();
    factor &= mask(width);
    while factor != 0 {
        let shift = factor.trailing_zeros();
        let op = if factor >> shift & 7 == 7 { Op::Sub } else { Op::Add };
        terms.push((shift, op));
        factor = if op == Op::Sub { factor.wrapping_add(1 << shift) } else { factor - (1 << shift) } & mask(width);
    }
    terms.sort_by_key(|term| term.1);
    terms
}
