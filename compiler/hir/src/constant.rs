//! The expressions whose value is known before the program runs.

use isakit_ir::Symbol;
use isakit_ops::{eval, mask};

use crate::{Connective, Expr, ExprKind, Operator};

/// A number, plus an address if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub bits: u128,
    pub address: Option<Symbol>,
}

impl Expr {
    /// The value, if it needs no memory and no call and does not divide by zero.
    pub fn evaluate(&self) -> Option<Constant> {
        let width = self.ty.width();
        let number = |bits: u128| Some(Constant { bits: bits & mask(width), address: None });
        match &self.kind {
            ExprKind::Const(bits) => number(*bits),
            ExprKind::Address(symbol) => Some(Constant { bits: 0, address: Some(*symbol) }),
            ExprKind::Negate(operand) if self.ty.is_float() => number(operand.number()? ^ 1 << (width - 1)),
            ExprKind::Negate(operand) => number(operand.number()?.wrapping_neg()),
            ExprKind::Not(operand) => number(!operand.number()?),
            ExprKind::Convert(operand) if operand.ty.conversion(self.ty).next().is_none() => operand.evaluate(),
            ExprKind::Convert(operand) => {
                let step = |(bits, from), (op, to)| (eval(op, from, to, [bits, 0, 0]), to);
                number(operand.ty.conversion(self.ty).fold((operand.number()?, operand.ty.width()), step).0)
            }
            ExprKind::Binary(operator, left, right) if left.ty.is_float() => {
                let ([x, y], (op, inverts)) = (operator.ordered(left.number()?, right.number()?), operator.float_op());
                number(eval(op, left.ty.width(), width, [x, y, 0]) ^ u128::from(inverts))
            }
            ExprKind::Binary(operator, left, right) => {
                let (op, from) = (operator.op(left.ty.is_signed()), left.ty.width());
                let (left, right) = (left.evaluate()?, right.number()?);
                let moves_address = matches!(operator, Operator::Add | Operator::Subtract);
                if left.address.is_some() && !moves_address || op.is_division() && right == 0 {
                    return None;
                }
                let [x, y] = operator.ordered(left.bits, if op.is_shift() { right % u128::from(from) } else { right });
                Some(Constant { bits: eval(op, from, width, [x, y, 0]), ..left })
            }
            ExprKind::Logical(connective, left, right) => match (connective, left.number()?) {
                (Connective::And, 0) => number(0),
                (Connective::Or, 1) => number(1),
                _ => right.evaluate(),
            },
            ExprKind::If { arms, otherwise } => {
                for (condition, body) in arms {
                    if condition.number()? != 0 {
                        return body.evaluate();
                    }
                }
                otherwise.as_ref()?.evaluate()
            }
            ExprKind::Block(parts) if parts.len() == 1 => parts[0].evaluate(),
            _ => None,
        }
    }

    /// The value, if it is a constant that involves no address.
    pub fn number(&self) -> Option<u128> {
        self.evaluate().filter(|constant| constant.address.is_none()).map(|constant| constant.bits)
    }
}
