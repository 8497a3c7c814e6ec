//! The operators and their algebraic properties.

use serde::{Deserialize, Serialize};

/// An operator on bit-vectors. Every one is total; [`crate::eval`] defines the results.
///
/// Operands share one width, shift amounts included. The exceptions are the 1-bit condition of `Select` and the 1-bit
/// third operand of `Carry` and `Overflow`. `~x` is `x ^ -1`, `-x` is `0 - x`, and `a > b` is `b < a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// The upper half of the double-width product. At most 64 bits wide.
    UMulHigh,
    SMulHigh,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    ZExt,
    SExt,
    Trunc,
    /// `condition ? x : y`.
    Select,
    /// Whether the unsigned sum `x + y + c` does not fit.
    Carry,
    /// Whether the signed sum `x + y + c` does not fit.
    Overflow,
    /// These work on the bits of floats.
    FAdd,
    FSub,
    FMul,
    FDiv,
    FSqrt,
    FEq,
    FLt,
    FLe,
    /// A float at another width.
    FResize,
    /// A float from an integer, or an integer from a float by rounding towards zero.
    FromSigned,
    FromUnsigned,
    ToSigned,
    ToUnsigned,
}

impl Op {
    /// Those on integers.
    #[rustfmt::skip]
    pub const ALL: [Op; 27] = [
        Op::Add, Op::Sub, Op::Mul, Op::UMulHigh, Op::SMulHigh, Op::UDiv, Op::SDiv, Op::URem, Op::SRem,
        Op::And, Op::Or, Op::Xor, Op::Shl, Op::LShr, Op::AShr,
        Op::Eq, Op::Ne, Op::ULt, Op::ULe, Op::SLt, Op::SLe,
        Op::ZExt, Op::SExt, Op::Trunc, Op::Select, Op::Carry, Op::Overflow,
    ];

    #[inline]
    pub const fn arity(self) -> usize {
        match self {
            Op::ZExt | Op::SExt | Op::Trunc => 1,
            Op::FSqrt | Op::FResize | Op::FromSigned | Op::FromUnsigned | Op::ToSigned | Op::ToUnsigned => 1,
            Op::Select | Op::Carry | Op::Overflow => 3,
            _ => 2,
        }
    }

    /// Whether the first two operands may be swapped.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Mul | UMulHigh | SMulHigh | And | Or | Xor | Eq | Ne | Carry | Overflow | FAdd | FMul | FEq
        )
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self as usize >= Op::ALL.len()
    }

    /// Whether its operands are floats.
    pub const fn takes_float(self) -> bool {
        self.is_float() && !matches!(self, Op::FromSigned | Op::FromUnsigned)
    }

    pub const fn gives_float(self) -> bool {
        self.is_float() && !self.is_test() && !matches!(self, Op::ToSigned | Op::ToUnsigned)
    }

    /// Whether the result of two operands is one bit.
    pub const fn is_test(self) -> bool {
        self.is_comparison() || matches!(self, Op::FEq | Op::FLt | Op::FLe)
    }

    /// Whether it compares integers.
    pub const fn is_comparison(self) -> bool {
        matches!(self, Op::Eq | Op::Ne | Op::ULt | Op::ULe | Op::SLt | Op::SLe)
    }

    pub const fn is_shift(self) -> bool {
        matches!(self, Op::Shl | Op::LShr | Op::AShr)
    }

    pub const fn is_division(self) -> bool {
        matches!(self, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
    }

    /// Whether the operator reads its operands as two's complement.
    pub const fn is_signed(self) -> bool {
        matches!(self, Op::SMulHigh | Op::SDiv | Op::SRem | Op::AShr | Op::SLt | Op::SLe | Op::SExt | Op::Overflow)
    }

    /// For a comparison, the one that gives the opposite answer when the operands are swapped too.
    pub const fn negated_swapped(self) -> Option<Op> {
        Some(match self {
            Op::Eq => Op::Ne,
            Op::Ne => Op::Eq,
            Op::ULt => Op::ULe,
            Op::ULe => Op::ULt,
            Op::SLt => Op::SLe,
            Op::SLe => Op::SLt,
            _ => return None,
        })
    }

    /// The name in printed IR.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
