//! The built-in functions on bits, on floats and for overflow. All are written out in line, with no branches, so that
//! they fold when their operands are constants.

use isakit_hir::{self as hir, Expr, Operator};
use isakit_ops::{Width, mask};

use super::emit::{self, binary, convert, with_constant};
use super::{Checker, Value};
use crate::ast;
use crate::origin::{At, Checked};
use crate::types::{Int, Kind, Precision, Rank, Type};

#[derive(Clone, Copy)]
pub(super) enum Numeric {
    Count(Count, Rank),
    SwapBytes(Width),
    /// With no rank, the operands keep their own types.
    Overflow {
        operator: Operator,
        fixed: Option<(Rank, bool)>,
        stores: bool,
    },
    Special {
        precision: Precision,
        is_nan: bool,
    },
    Abs(Precision),
    CopySign(Precision),
    Test(Test),
    /// A comparison that is false of a NaN, or none for whether there is one.
    Compare(Option<Operator>),
}

#[derive(Clone, Copy)]
pub(super) enum Count {
    Leading,
    Trailing,
    Ones,
    Parity,
    FirstSet,
    SignCopies,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    Nan,
    Infinite,
    Finite,
    Normal,
    Negative,
}

impl Numeric {
    /// By its name after `__builtin_`, with the number of its arguments.
    pub fn find(name: &str) -> Option<(Numeric, usize)> {
        let ranks = [("", Rank::Int), ("l", Rank::Long), ("ll", Rank::LongLong)];
        let precisions = [("", Precision::Double), ("f", Precision::Single), ("l", Precision::Long)];
        let compare = |operator| Some((Numeric::Compare(operator), 2));
        match name {
            "bswap16" | "bswap32" | "bswap64" => Some((Numeric::SwapBytes(name["bswap".len()..].parse().ok()?), 1)),
            "isgreater" => compare(Some(Operator::Greater)),
            "isgreaterequal" => compare(Some(Operator::GreaterOrEqual)),
            "isless" => compare(Some(Operator::Less)),
            "islessequal" => compare(Some(Operator::LessOrEqual)),
            "islessgreater" => compare(Some(Operator::NotEqual)),
            "isunordered" => compare(None),
            _ => (ranks.iter().find_map(|&(suffix, rank)| Numeric::on_integers(name, suffix, rank))).or_else(|| {
                precisions.iter().find_map(|&(suffix, own)| Numeric::on_floats(name.strip_suffix(suffix)?, own))
            }),
        }
    }

    fn on_integers(name: &str, suffix: &str, rank: Rank) -> Option<(Numeric, usize)> {
        let Some((stem, tail @ ("" | "_p"))) = name.split_once("_overflow") else {
            let count = match name.strip_suffix(suffix)? {
                "clz" => Count::Leading,
                "ctz" => Count::Trailing,
                "popcount" => Count::Ones,
                "parity" => Count::Parity,
                "ffs" => Count::FirstSet,
                "clrsb" => Count::SignCopies,
                _ => return None,
            };
            return Some((Numeric::Count(count, rank), 1));
        };
        let stem = stem.strip_suffix(suffix)?;
        let (sign, operation) = stem.split_at_checked(stem.len().checked_sub(3)?)?;
        let operators = [("add", Operator::Add), ("sub", Operator::Subtract), ("mul", Operator::Multiply)];
        let operator = operators.iter().find(|entry| entry.0 == operation)?.1;
        let fixed = match sign {
            "" if suffix.is_empty() => None,
            "s" | "u" => Some((rank, sign == "s")),
            _ => return None,
        };
        Some((Numeric::Overflow { operator, fixed, stores: tail.is_empty() }, 3))
    }

    fn on_floats(name: &str, precision: Precision) -> Option<(Numeric, usize)> {
        Some(match name {
            "inf" | "huge_val" => (Numeric::Special { precision, is_nan: false }, 0),
            "nan" => (Numeric::Special { precision, is_nan: true }, 1),
            "fabs" => (Numeric::Abs(precision), 1),
            "copysign" => (Numeric::CopySign(precision), 2),
            "isnan" => (Numeric::Test(Test::Nan), 1),
            "isinf" => (Numeric::Test(Test::Infinite), 1),
            "isfinite" | "finite" => (Numeric::Test(Test::Finite), 1),
            "isnormal" => (Numeric::Test(Test::Normal), 1),
            "signbit" => (Numeric::Test(Test::Negative), 1),
            _ => return None,
        })
    }
}

/// The bits of infinity and of the least normal number.
fn landmarks(width: Width) -> (u128, u128) {
    match width {
        32 => (f32::INFINITY.to_bits().into(), f32::MIN_POSITIVE.to_bits().into()),
        _ => (f64::INFINITY.to_bits().into(), f64::MIN_POSITIVE.to_bits().into()),
    }
}

fn magnitude(bits: Expr) -> Expr {
    let below_sign = mask(bits.ty.width() - 1);
    with_constant(bits, Operator::And, below_sign)
}

impl<'a> Checker<'a> {
    pub(super) fn numeric(&mut self, numeric: Numeric, arguments: &[ast::Expr<'a>], at: At) -> Checked<Value> {
        let (mut code, int) = (Vec::new(), Type::from(self.types.plain_int()));
        let (expr, ty) = match numeric {
            Numeric::Count(count, rank) => {
                let operand = self.value_as(&arguments[0], self.types.int(rank, false).into())?.expr;
                (self.count(count, operand, &mut code), int)
            }
            Numeric::SwapBytes(width) => {
                let ty = Int { width, ..self.types.least(width).with_sign(false) }.into();
                let operand = self.value_as(&arguments[0], ty)?.expr;
                let operand = self.pin(operand, &mut code);
                let moved = (0..u128::from(width)).step_by(8).map(|shift| {
                    let byte =
                        with_constant(with_constant(operand.clone(), Operator::ShiftRight, shift), Operator::And, 0xff);
                    with_constant(byte, Operator::ShiftLeft, u128::from(width) - 8 - shift)
                });
                (moved.reduce(|high, low| binary(Operator::Or, high, low)).expect("there is a byte"), ty)
            }
            Numeric::Overflow { operator, fixed, stores } => {
                (self.overflow(operator, fixed, stores, arguments, &mut code)?, int)
            }
            Numeric::Special { precision, is_nan } => {
                let (ty, (infinity, least)) = (Kind::Float(precision).into(), landmarks(precision.width()));
                (Expr::constant(infinity | if is_nan { least >> 1 } else { 0 }, self.types.lowered(ty), at.span), ty)
            }
            Numeric::Abs(precision) | Numeric::CopySign(precision) => {
                let ty = Kind::Float(precision).into();
                let mut bits = magnitude(self.float_bits(&arguments[0], Some(ty))?);
                if let Some(sign) = arguments.get(1) {
                    let sign =
                        with_constant(self.float_bits(sign, Some(ty))?, Operator::And, 1 << (precision.width() - 1));
                    bits = binary(Operator::Or, bits, sign);
                }
                (self.reinterpret(bits, self.types.lowered(ty)), ty)
            }
            Numeric::Test(test) => (self.test(test, &arguments[0])?, int),
            Numeric::Compare(operator) => (self.quiet_comparison(operator, arguments, &mut code)?, int),
        };
        Ok(Value { expr: convert(expr, self.types.lowered(ty)), ty, at }.after(code))
    }

    /// Each is a count of ones, made by adding neighbouring fields of doubling width.
    fn count(&mut self, count: Count, operand: Expr, code: &mut Vec<Expr>) -> Expr {
        let (width, mut x) = (operand.ty.width(), self.pin(operand, code));
        let shifts = (0..width.next_power_of_two().ilog2()).map(|step| 1 << step);
        let shifted = |x: &Expr, by| with_constant(x.clone(), Operator::ShiftRight, by);
        if let Count::SignCopies = count {
            let changes = binary(Operator::Xor, x.clone(), with_constant(x, Operator::ShiftLeft, 1));
            x = self.pin(with_constant(changes, Operator::Or, 1), code);
        }
        let less_one = with_constant(x.clone(), Operator::Subtract, 1);
        x = match count {
            Count::Leading | Count::SignCopies => {
                emit::not(shifts.clone().fold(x, |x, by| self.pin(binary(Operator::Or, shifted(&x, by), x), code)))
            }
            Count::Trailing => binary(Operator::And, emit::not(x), less_one),
            Count::FirstSet => {
                let none_if_zero =
                    with_constant(convert(emit::not(emit::truth(x.clone())), x.ty), Operator::Subtract, 1);
                binary(Operator::And, none_if_zero, binary(Operator::Xor, x, less_one))
            }
            Count::Ones | Count::Parity => x,
        };
        for by in shifts {
            let (sums, low_halves) = (self.pin(x, code), u128::MAX / ((1 << by) + 1));
            let [high, low] = [shifted(&sums, by), sums].map(|half| with_constant(half, Operator::And, low_halves));
            x = binary(Operator::Add, high, low);
        }
        if let Count::Parity = count { with_constant(x, Operator::And, 1) } else { x }
    }

    fn float_bits(&mut self, argument: &ast::Expr<'a>, ty: Option<Type>) -> Checked<Expr> {
        let value = match ty {
            Some(ty) => self.value_as(argument, ty)?,
            None => self.value(argument)?,
        };
        if !value.ty.is_float() {
            return self.mismatch(&value, "a float");
        }
        let raw = hir::Type::unsigned(value.expr.ty.width());
        Ok(self.reinterpret(value.expr, raw))
    }

    fn test(&mut self, test: Test, argument: &ast::Expr<'a>) -> Checked<Expr> {
        let bits = self.float_bits(argument, None)?;
        let (width, (infinity, least)) = (bits.ty.width(), landmarks(bits.ty.width()));
        Ok(match test {
            Test::Nan => with_constant(magnitude(bits), Operator::Greater, infinity),
            Test::Infinite => with_constant(magnitude(bits), Operator::Equal, infinity),
            Test::Finite => with_constant(magnitude(bits), Operator::Less, infinity),
            Test::Normal => with_constant(
                with_constant(magnitude(bits), Operator::Subtract, least),
                Operator::Less,
                infinity - least,
            ),
            Test::Negative => with_constant(bits, Operator::Greater, mask(width - 1)),
        })
    }

    fn quiet_comparison(
        &mut self,
        operator: Option<Operator>,
        arguments: &[ast::Expr<'a>],
        code: &mut Vec<Expr>,
    ) -> Checked<Expr> {
        let (left, right) = (self.value(&arguments[0])?, self.value(&arguments[1])?);
        let ty = self.types.common(left.ty, right.ty).filter(|ty| ty.is_float());
        let Some(ty) = ty else { return self.mismatch(&left, "a float") };
        let [left, right] = [left, right].map(|value| self.pin(self.converted(value, ty).expr, code));
        let compare = |operator| binary(operator, left.clone(), right.clone());
        Ok(match operator {
            None => emit::not(binary(Operator::Or, compare(Operator::Less), compare(Operator::GreaterOrEqual))),
            Some(Operator::NotEqual) => binary(Operator::Or, compare(Operator::Less), compare(Operator::Greater)),
            Some(operator) => compare(operator),
        })
    }
}
