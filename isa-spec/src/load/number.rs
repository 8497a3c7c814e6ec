//! Expressions read as plain numbers: parameters, widths, `where`, and functions that assembly calls.

use isakit_ops::{Op, Width, mask};
use isakit_source::{Diagnostic, Span};

use super::ast::{Expr, ExprKind, Name, Operator, Statement, signed_twin};
use super::instance::{Instance, Meaning, Scope};
use super::rules::Function;
use super::{Loader, Result};
use crate::{Formula, NumberFunction};

const MAX_FORMULA_NODES: usize = 256;

#[derive(Clone)]
pub struct Number {
    pub value: Formula,
    /// Known for a slice, which lets `signed` find its top bit.
    bits: Option<Width>,
}

impl From<Formula> for Number {
    fn from(value: Formula) -> Number {
        Number { value, bits: None }
    }
}

impl Loader<'_> {
    /// The functions that are plain arithmetic on their arguments. The others are for semantics alone.
    pub(super) fn number_functions(&self) -> Vec<NumberFunction> {
        let functions = self.rules.functions.iter().filter_map(|(name, function)| {
            let arity = function.args.len();
            let args = (0..arity).map(|index| Formula::Operand(index).into()).collect();
            let mut instance = Instance::new(&self.rules);
            let value = instance.apply(function, args).ok()?.value;
            let is_placed = value.any_leaf(&|leaf| matches!(leaf, Formula::Pc | Formula::Next));
            (!is_placed && instance.choices.is_empty()).then(|| NumberFunction {
                name: (*name).to_owned(),
                arity,
                value,
            })
        });
        functions.collect()
    }
}

impl<'r> Instance<'r> {
    pub fn bind_number(&mut self, name: &'r str, value: i128) {
        self.numbers.push((name, Formula::Const(value).into()));
    }

    pub fn constant(&mut self, expr: &Expr, scope: Scope) -> Result<i128> {
        match self.formula(expr, scope)? {
            Formula::Const(value) => Ok(value),
            _ => Err(not_constant(expr.span)),
        }
    }

    pub fn formula(&mut self, expr: &Expr, scope: Scope) -> Result<Formula> {
        Ok(self.number(expr, scope)?.value)
    }

    fn number(&mut self, expr: &Expr, scope: Scope) -> Result<Number> {
        self.enter(expr.span)?;
        let number = match &expr.kind {
            ExprKind::Number(value) => Formula::Const(*value).into(),
            ExprKind::Operand(index) if *index < self.fields.len() => Formula::Operand(*index).into(),
            ExprKind::Name(name) => self.named_number(name, scope)?,
            ExprKind::Negate(x) => Formula::binary(Op::Sub, Formula::Const(0), self.formula(x, scope)?).into(),
            ExprKind::Complement(x) => with(Op::Xor, self.formula(x, scope)?, -1).into(),
            ExprKind::Not(x) => with(Op::Eq, self.formula(x, scope)?, 0).into(),
            ExprKind::Binary(operator, sides) => self.operation(*operator, sides, scope)?.into(),
            ExprKind::Conditional(sides) => match with(Op::Ne, self.formula(&sides[0], scope)?, 0) {
                Formula::Const(condition) => self.number(&sides[if condition != 0 { 1 } else { 2 }], scope)?,
                condition => {
                    let then = Formula::binary(Op::Mul, condition.clone(), self.formula(&sides[1], scope)?);
                    let otherwise =
                        Formula::binary(Op::Mul, with(Op::Eq, condition, 0), self.formula(&sides[2], scope)?);
                    Formula::binary(Op::Or, then, otherwise).into()
                }
            },
            ExprKind::Index(sides, None) => self.sliced(&sides[0], &sides[1], &sides[1], scope)?,
            ExprKind::Slice(sides) => self.sliced(&sides[0], &sides[1], &sides[2], scope)?,
            ExprKind::Call(name, args) => {
                let args = args.iter().map(|arg| self.number(arg, scope)).collect::<Result<_>>()?;
                self.called(name, args, expr.span)?
            }
            _ => return Err(Diagnostic::at(expr.span, "expected a number")),
        };
        if number.value.nodes() > MAX_FORMULA_NODES {
            return Err(Diagnostic::at(expr.span, format!("this grows to more than {MAX_FORMULA_NODES} terms")));
        }
        self.leave();
        Ok(number)
    }

    fn named_number(&mut self, name: &Name, scope: Scope) -> Result<Number> {
        if let Some((_, number)) = self.numbers.iter().rfind(|(bound, _)| *bound == name.name) {
            return Ok(number.clone());
        }
        let value = match self.meaning(name, scope)? {
            Meaning::Field(index) => Formula::Operand(index),
            Meaning::Absent(_) => Formula::Const(0),
            Meaning::Case(choice) if name.column.is_none() => Formula::Const(self.case_number(choice, name)?),
            Meaning::Case(choice) => {
                let (column, inner) = self.column(choice, name, "")?;
                return self.number(column.expression()?, inner);
            }
            Meaning::Other => match (self.rules.param(&name.name), name.name.as_str()) {
                (Some(param), _) => Formula::Const(param.value),
                (None, "true") => Formula::Const(1),
                (None, "false") => Formula::Const(0),
                (None, "pc") => Formula::Pc,
                (None, "next") => Formula::Next,
                (None, unknown) => {
                    let params = self.rules.params.iter().map(|param| param.name);
                    return Err(Diagnostic::at(name.span, format!("there is no parameter `{unknown}`"))
                        .suggest(unknown, params.chain(self.rules.operands.keys().copied())));
                }
            },
        };
        Ok(value.into())
    }

    fn operation(&mut self, operator: Operator, [x, y]: &[Expr; 2], scope: Scope) -> Result<Formula> {
        let left = self.formula(x, scope)?;
        Ok(match (operator, &left) {
            (Operator::And, Formula::Const(0)) => left,
            (Operator::Or, Formula::Const(value)) if *value != 0 => Formula::Const(1),
            (Operator::And | Operator::Or, _) => {
                let op = if operator == Operator::And { Op::And } else { Op::Or };
                Formula::binary(op, with(Op::Ne, left, 0), with(Op::Ne, self.formula(y, scope)?, 0))
            }
            (Operator::Swapped(op), _) => Formula::binary(signed_twin(op), self.formula(y, scope)?, left),
            (Operator::Plain(op), _) => match self.formula(y, scope)? {
                Formula::Const(0) if op.is_division() => return Err(Diagnostic::at(y.span, "division by zero")),
                right => Formula::binary(signed_twin(op), left, right),
            },
        })
    }

    fn sliced(&mut self, x: &Expr, high: &Expr, low: &Expr, scope: Scope) -> Result<Number> {
        let value = self.formula(x, scope)?;
        let (low, bits) = slice_bounds(self.constant(high, scope)?, self.constant(low, scope)?, 127, high.span)?;
        let shifted = if low == 0 { value } else { with(Op::AShr, value, low.into()) };
        Ok(Number { value: with(Op::And, shifted, mask(bits) as i128), bits: Some(bits) })
    }

    fn called(&mut self, name: &Name, args: Vec<Number>, span: Span) -> Result<Number> {
        if let Some(function) = self.rules.function(&name.name) {
            check_arity(name, function.args.len(), args.len())?;
            return self.apply(function, args);
        }
        // The compiler writes it in the same shape, so listings can show its expressions as calls.
        let sign_extended = |slice: &Formula, bits: Width| {
            let top_bit = 1 << (bits - 1);
            with(Op::Sub, with(Op::Xor, slice.clone(), top_bit), top_bit)
        };
        Ok(match (name.name.as_str(), args.as_slice()) {
            ("clog2", [Number { value: Formula::Const(value), .. }]) => Formula::Const(clog2(*value)).into(),
            ("signed", [Number { value, bits: Some(bits) }]) | ("sext", [Number { value, bits: Some(bits) }, _]) => {
                sign_extended(value, *bits).into()
            }
            ("signed", [number]) | ("zext", [number, _]) => number.value.clone().into(),
            ("min" | "max", [Number { value: Formula::Const(x), .. }, Number { value: Formula::Const(y), .. }]) => {
                Formula::Const(*if name.name == "min" { x.min(y) } else { x.max(y) }).into()
            }
            ("clog2" | "min" | "max" | "signed" | "sext" | "zext", _) => {
                return Err(Diagnostic::at(span, format!("`{}` cannot take these arguments here", name.name)));
            }
            (unknown, _) => {
                let known = self.rules.functions.iter().map(|(name, _)| *name).chain(["clog2", "min", "max", "signed"]);
                let error = Diagnostic::at(name.span, format!("there is no function `{unknown}` on plain numbers"));
                return Err(error.suggest(unknown, known));
            }
        })
    }

    fn apply(&mut self, function: &Function<'r>, args: Vec<Number>) -> Result<Number> {
        let outer = std::mem::replace(&mut self.numbers, function.args.iter().copied().zip(args).collect());
        let impure = || Diagnostic::at(function.body.span, "only `let` and a result are allowed on plain numbers");
        let [lets @ .., Statement::Expr(result)] = function.body.program()? else { return Err(impure()) };
        for statement in lets {
            let Statement::Let(name, value) = statement else { return Err(impure()) };
            let value = self.number(value, None)?;
            self.numbers.push((name, value));
        }
        let result = self.number(result, None);
        self.numbers = outer;
        result
    }
}

fn with(op: Op, x: Formula, y: i128) -> Formula {
    Formula::binary(op, x, Formula::Const(y))
}

/// The bits that it takes to tell this many things apart.
pub fn clog2(count: i128) -> i128 {
    (count.max(1) as u128).next_power_of_two().ilog2().into()
}

/// The lowest bit and the width of `[high:low]` in a value of `width` bits.
pub fn slice_bounds(high: i128, low: i128, width: Width, span: Span) -> Result<(Width, Width)> {
    if high < low {
        return Err(Diagnostic::at(span, format!("a slice is written [high:low], and {high} is below {low}")));
    }
    if low < 0 || high >= width.into() {
        let bit = if low < 0 { low } else { high };
        return Err(Diagnostic::at(span, format!("there is no bit {bit} in a value of {width} bits")));
    }
    Ok((low as Width, (high - low + 1) as Width))
}

pub fn check_arity(name: &Name, expected: usize, given: usize) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    let noun = if expected == 1 { "argument" } else { "arguments" };
    Err(Diagnostic::at(name.span, format!("`{}` takes {expected} {noun}, not {given}", name.name)))
}

pub fn not_constant(span: Span) -> Diagnostic {
    Diagnostic::at(span, "this must be a constant")
}
