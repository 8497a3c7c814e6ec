//! `__builtin_add_overflow` and its kin.

use isakit_hir::{self as hir, Expr, Operator};
use isakit_ops::mask;

use super::emit::{self, binary, convert, with_constant};
use super::{Checker, Value};
use crate::ast;
use crate::origin::Checked;
use crate::types::Rank;

impl<'a> Checker<'a> {
    /// Computes the exact result in a type that is wide enough for any.
    pub(super) fn overflow(
        &mut self,
        operator: Operator,
        fixed: Option<(Rank, bool)>,
        stores: bool,
        arguments: &[ast::Expr<'a>],
        code: &mut Vec<Expr>,
    ) -> Checked<Expr> {
        let mut operand = |argument| match fixed {
            Some((rank, signed)) => self.value_as(argument, self.types.int(rank, signed).into()),
            None => self.value(argument),
        };
        let (left, right, last) = (operand(&arguments[0])?, operand(&arguments[1])?, self.value(&arguments[2])?);
        let (first, second, at) = (self.int_of(&left)?, self.int_of(&right)?, last.at);
        let place = if stores { Some(self.dereference(last.clone(), at)?) } else { None };
        let result = self.int_of(&Value { ty: place.as_ref().map_or(last.ty, |place| place.ty), ..last.clone() })?;
        let is_product = operator == Operator::Multiply;
        let needed = if is_product { first.width + second.width } else { first.width.max(second.width) + 2 };
        let signed = first.signed || second.signed || !is_product;
        let wide = hir::Type::Int { width: needed.max(result.width + 1).next_power_of_two(), signed };
        let exact = match is_product && wide.width() > 64 {
            true => self.long_product([left.expr, right.expr], wide, code),
            false => binary(operator, convert(left.expr, wide), convert(right.expr, wide)),
        };
        let exact = self.pin(exact, code);
        let wrapped = convert(exact.clone(), result.lowered());
        match place {
            Some(place) => code.push(self.write(place, wrapped.clone())?),
            None => code.extend(emit::constant(&last.expr).is_none().then_some(last.expr)),
        }
        let is_negative = with_constant(wrapped.clone(), Operator::Less, 0);
        let differs = binary(Operator::NotEqual, convert(wrapped, wide), exact);
        Ok(if signed { differs } else { binary(Operator::Or, differs, is_negative) })
    }

    /// No machine multiplies more than 64 bits, so this sums the products of halves.
    fn long_product(&mut self, factors: [Expr; 2], wide: hir::Type, code: &mut Vec<Expr>) -> Expr {
        let long = |signed| hir::Type::Int { width: 64, signed };
        let [left, right] = factors.map(|factor| {
            let ty = long(factor.ty.is_signed());
            let whole = self.pin(convert(factor, ty), code);
            let low = with_constant(convert(whole.clone(), long(false)), Operator::And, mask(32));
            [(low, 0), (with_constant(whole, Operator::ShiftRight, 32), 32)]
        });
        let product = |(x, x_shift): &(Expr, u128), (y, y_shift): &(Expr, u128)| {
            let ty = long(x.ty.is_signed() || y.ty.is_signed());
            let part = binary(Operator::Multiply, convert(x.clone(), ty), convert(y.clone(), ty));
            with_constant(convert(part, wide), Operator::ShiftLeft, x_shift + y_shift)
        };
        let parts = left.iter().flat_map(|x| right.iter().map(|y| product(x, y)));
        parts.reduce(|sum, part| binary(Operator::Add, sum, part)).expect("there are four")
    }
}
