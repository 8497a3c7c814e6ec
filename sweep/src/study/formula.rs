//! Constraints and the user's columns: a description's expressions, but over real numbers and texts.

use std::sync::Arc;

use isakit_source::{Diagnostic, Sources, Span};
use isakit_spec::expression::{self, Expr, ExprKind, Name, Op, Operator};

use super::offer;
use crate::cell::Cell;

type Result<T> = std::result::Result<T, Diagnostic>;
/// Its name, how many arguments it takes, and what it gives.
type Function = (&'static str, usize, fn(&[f64]) -> f64);

const FUNCTIONS: &[Function] = &[
    ("min", 2, |x| x[0].min(x[1])),
    ("max", 2, |x| x[0].max(x[1])),
    ("pow", 2, |x| x[0].powf(x[1])),
    ("sqrt", 1, |x| x[0].sqrt()),
    ("log2", 1, |x| x[0].log2()),
    ("clog2", 1, |x| x[0].max(1.0).log2().ceil()),
    ("floor", 1, |x| x[0].floor()),
    ("ceil", 1, |x| x[0].ceil()),
    ("abs", 1, |x| x[0].abs()),
];

#[derive(Clone, Debug)]
pub struct Formula {
    pub(crate) text: String,
    expr: Arc<Expr>,
}

impl Formula {
    /// One that is given after this option of the command line.
    pub fn of_option(sources: &mut Sources, option: &str, text: &str) -> Result<Formula> {
        let file = sources.add(option, text);
        let text = &sources.file(file).text;
        Formula::parse(text, Span::new(file, 0..text.len()), text)
    }

    pub(super) fn parse(text: &str, span: Span, written: &str) -> Result<Formula> {
        Ok(Formula { text: text.to_owned(), expr: Arc::new(expression::parse(text, span, written)?) })
    }

    /// Finds the mistakes that do not depend on values, so that they are known before a long run.
    pub(crate) fn check(&self, known: &[String]) -> Result<()> {
        check(&self.expr, known)
    }

    /// It is empty if it needs a value that is, or has no finite result.
    pub(crate) fn evaluate(&self, value_of: &dyn Fn(&str) -> Cell) -> Result<Cell> {
        evaluate(&self.expr, value_of)
    }

    /// None if that depends on what is not known.
    pub(crate) fn holds(&self, value_of: &dyn Fn(&str) -> Cell) -> Result<Option<bool>> {
        Ok(number(&self.expr, value_of)?.map(|number| number != 0.0))
    }
}

fn check(expr: &Expr, known: &[String]) -> Result<()> {
    let parts = match &expr.kind {
        ExprKind::Number(_) | ExprKind::String(_) => &[],
        ExprKind::Name(name) => {
            let name = full_name(name);
            if known.contains(&name) || name.parse::<bool>().is_ok() {
                return Ok(());
            }
            let error = Diagnostic::at(expr.span, format!("there is no value named `{name}` here"));
            return Err(offer(error, &name, "names", known.iter().map(String::as_str)));
        }
        ExprKind::Negate(x) | ExprKind::Not(x) => std::slice::from_ref(&**x),
        ExprKind::Binary(Operator::Plain(Op::Xor), _) => {
            return Err(Diagnostic::at(expr.span, "a study has no `^`").help("a power is written `pow(x, y)`"));
        }
        ExprKind::Binary(_, sides) => &sides[..],
        ExprKind::Conditional(sides) => &sides[..],
        ExprKind::Call(name, args) => function(name, args).map(|_| &args[..])?,
        _ => return Err(Diagnostic::at(expr.span, "a study's formulas have no slices or `~`")),
    };
    parts.iter().try_for_each(|part| check(part, known))
}

fn evaluate(expr: &Expr, value_of: &dyn Fn(&str) -> Cell) -> Result<Cell> {
    let number = |expr| number(expr, value_of);
    let truth = |expr| Ok(number(expr)?.map(|number| number != 0.0));
    let real = |number: Option<f64>| number.filter(|number| number.is_finite()).map_or(Cell::Empty, Cell::Real);
    let flag = |flag: Option<bool>| flag.map_or(Cell::Empty, Cell::Flag);
    Ok(match &expr.kind {
        ExprKind::Number(value) => Cell::Real(*value as f64),
        ExprKind::String(text) => Cell::text(text),
        ExprKind::Name(name) => name.name.parse().map_or_else(|_| value_of(&full_name(name)), Cell::Flag),
        ExprKind::Negate(x) => real(number(x)?.map(|x| -x)),
        ExprKind::Not(x) => flag(truth(x)?.map(|x| !x)),
        ExprKind::Binary(operator @ (Operator::And | Operator::Or), sides) => {
            let decisive = *operator == Operator::Or;
            match [truth(&sides[0])?, truth(&sides[1])?] {
                sides if sides.contains(&Some(decisive)) => Cell::Flag(decisive),
                [x, y] => flag(x.and(y)),
            }
        }
        ExprKind::Binary(Operator::Plain(op @ (Op::Eq | Op::Ne)), sides) => {
            let (x, y) = (evaluate(&sides[0], value_of)?, evaluate(&sides[1], value_of)?);
            flag((x != Cell::Empty && y != Cell::Empty).then(|| x.matches(&y) == (*op == Op::Eq)))
        }
        ExprKind::Binary(operator @ (Operator::Plain(op) | Operator::Swapped(op)), sides) => {
            let Some((x, y)) = number(&sides[0])?.zip(number(&sides[1])?) else { return Ok(Cell::Empty) };
            let (x, y) = if matches!(operator, Operator::Swapped(_)) { (y, x) } else { (x, y) };
            match op {
                Op::ULt => Cell::Flag(x < y),
                Op::ULe => Cell::Flag(x <= y),
                _ => real(arithmetic(*op, x, y)),
            }
        }
        ExprKind::Conditional(sides) => match truth(&sides[0])? {
            Some(holds) => evaluate(&sides[if holds { 1 } else { 2 }], value_of)?,
            None => Cell::Empty,
        },
        ExprKind::Call(name, args) => {
            let values: Option<Vec<f64>> = args.iter().map(number).collect::<Result<_>>()?;
            let apply = function(name, args)?;
            real(values.map(|values| apply(&values)))
        }
        _ => Cell::Empty,
    })
}

fn number(expr: &Expr, value_of: &dyn Fn(&str) -> Cell) -> Result<Option<f64>> {
    match evaluate(expr, value_of)? {
        Cell::Text(text) => Err(Diagnostic::at(expr.span, format!("expected a number, found the text `{text}`"))),
        cell => Ok(cell.number()),
    }
}

fn arithmetic(op: Op, x: f64, y: f64) -> Option<f64> {
    Some(match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::UDiv => x / y,
        Op::URem => x % y,
        Op::Shl => x * y.exp2(),
        Op::LShr => (x / y.exp2()).floor(),
        Op::And => (x as i64 & y as i64) as f64,
        Op::Or => (x as i64 | y as i64) as f64,
        _ => return None,
    })
}

fn function(name: &Name, args: &[Expr]) -> Result<fn(&[f64]) -> f64> {
    let written = full_name(name);
    match FUNCTIONS.iter().find(|function| function.0 == written) {
        Some(&(_, arity, apply)) if arity == args.len() => Ok(apply),
        Some((_, arity, _)) => Err(Diagnostic::at(
            name.span,
            format!("the number of arguments of `{written}` is {arity}, not {}", args.len()),
        )),
        None => {
            let error = Diagnostic::at(name.span, format!("there is no function `{written}`"));
            Err(offer(error, &written, "functions", FUNCTIONS.iter().map(|function| function.0)))
        }
    }
}

fn full_name(name: &Name) -> String {
    name.column.as_ref().map_or_else(|| name.name.clone(), |rest| format!("{}.{rest}", name.name))
}
