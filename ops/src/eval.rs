//! What each operator computes: the one definition, shared by constant folding and every evaluator.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use crate::{Op, Width};

/// The low `width` bits set.
#[inline]
pub const fn mask(width: Width) -> u128 {
    if width == 0 { 0 } else { u128::MAX >> (128 - width) }
}

/// A `width`-bit value read as two's complement.
#[inline]
pub const fn to_signed(value: u128, width: Width) -> i128 {
    ((value << (128 - width)) as i128) >> (128 - width)
}

/// Applies `op`. `from` is the width of the first operand and `to` that of the result; operands beyond the operator's
/// arity are ignored. Values are zero above their width, going in and coming out.
///
/// An oversized shift moves every bit out. Division by zero gives all ones and leaves the dividend as the remainder.
/// The most negative number divided by -1 is itself, with no remainder.
#[inline(always)]
pub fn eval<W: Word>(op: Op, from: Width, to: Width, [x, y, z]: [W; 3]) -> W {
    let ones = !W::ZERO >> (W::BITS - to);
    let signed = |value: W| (value << (W::BITS - from)).signed_shr(W::BITS - from);
    let biased = |value: W| value ^ (W::from_u128(1) << (from - 1));
    let flag = |condition: bool| W::from_u128(condition as u128);
    let oversized = y >= W::from_u128(from as u128);
    let amount = y.to_u128() as u32;
    let top_bit = |value: W| (value >> (from - 1)) & flag(true);
    match op {
        Op::Add => x.add(y) & ones,
        Op::Sub => x.sub(y) & ones,
        Op::Mul => x.mul(y) & ones,
        Op::UMulHigh => W::from_u128(x.to_u128().wrapping_mul(y.to_u128()) >> from),
        Op::SMulHigh => {
            let product = to_signed(x.to_u128(), from).wrapping_mul(to_signed(y.to_u128(), from));
            W::from_u128((product >> from) as u128) & ones
        }
        Op::UDiv | Op::SDiv if y == W::ZERO => ones,
        Op::URem | Op::SRem if y == W::ZERO => x,
        Op::UDiv => x.div(y),
        Op::URem => x.rem(y),
        Op::SDiv => signed(x).signed_div(signed(y)) & ones,
        Op::SRem => signed(x).signed_rem(signed(y)) & ones,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Shl | Op::LShr if oversized => W::ZERO,
        Op::Shl => (x << amount) & ones,
        Op::LShr => x >> amount,
        Op::AShr => signed(x).signed_shr(if oversized { from - 1 } else { amount }) & ones,
        Op::Eq => flag(x == y),
        Op::Ne => flag(x != y),
        Op::ULt => flag(x < y),
        Op::ULe => flag(x <= y),
        Op::SLt => flag(biased(x) < biased(y)),
        Op::SLe => flag(biased(x) <= biased(y)),
        Op::ZExt => x,
        Op::SExt => signed(x) & ones,
        Op::Trunc => x & ones,
        Op::Select if x != W::ZERO => y,
        Op::Select => z,
        Op::Carry => top_bit((x & y) | ((x | y) & !x.add(y).add(z))),
        Op::Overflow => top_bit(!(x ^ y) & (x ^ x.add(y).add(z))),
        _ => W::from_u128(crate::float::eval(op, from, to, x.to_u128(), y.to_u128())),
    }
}

/// A host integer that holds values, so that narrow ones need not pay for 128-bit arithmetic. All of it wraps.
pub trait Word:
    Copy
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const ZERO: Self;
    const BITS: u32;
    fn from_u128(value: u128) -> Self;
    fn to_u128(self) -> u128;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn rem(self, other: Self) -> Self;
    fn signed_div(self, other: Self) -> Self;
    fn signed_rem(self, other: Self) -> Self;
    fn signed_shr(self, amount: u32) -> Self;
}

macro_rules! word {
    ($unsigned:ty, $signed:ty) => {
        #[rustfmt::skip]
        impl Word for $unsigned {
            const ZERO: Self = 0;
            const BITS: u32 = <$unsigned>::BITS;
            #[inline(always)] fn from_u128(value: u128) -> Self { value as Self }
            #[inline(always)] fn to_u128(self) -> u128 { self as u128 }
            #[inline(always)] fn add(self, other: Self) -> Self { self.wrapping_add(other) }
            #[inline(always)] fn sub(self, other: Self) -> Self { self.wrapping_sub(other) }
            #[inline(always)] fn mul(self, other: Self) -> Self { self.wrapping_mul(other) }
            #[inline(always)] fn div(self, other: Self) -> Self { self / other }
            #[inline(always)] fn rem(self, other: Self) -> Self { self % other }
            #[inline(always)] fn signed_div(self, other: Self) -> Self { (self as $signed).wrapping_div(other as $signed) as Self }
            #[inline(always)] fn signed_rem(self, other: Self) -> Self { (self as $signed).wrapping_rem(other as $signed) as Self }
            #[inline(always)] fn signed_shr(self, amount: u32) -> Self { (self as $signed >> amount) as Self }
        }
    };
}

word!(u32, i32);
word!(u64, i64);
word!(u128, i128);
