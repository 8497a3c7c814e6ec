//! One value of a table or a formula.

use std::sync::Arc;

use isakit_reports::with_separators;
use serde::{Serialize, Serializer};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cell {
    #[default]
    Empty,
    Integer(i64),
    Real(f64),
    /// A fraction, which people see as a percentage.
    Share(f64),
    Flag(bool),
    Text(Arc<str>),
}

impl Cell {
    pub fn text(text: &str) -> Cell {
        Cell::Text(text.into())
    }

    /// Rounded to twelve digits, so that it does not depend on the last bit of a host's logarithm.
    pub fn real(number: f64) -> Cell {
        format!("{number:.11e}").parse().ok().filter(|it: &f64| it.is_finite()).map_or(Cell::Empty, Cell::Real)
    }

    pub fn share(fraction: f64) -> Cell {
        Cell::real(fraction).number().map_or(Cell::Empty, Cell::Share)
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Cell::Integer(number) => Some(number as f64),
            Cell::Real(number) | Cell::Share(number) => Some(number),
            Cell::Flag(flag) => Some(u8::from(flag).into()),
            Cell::Empty | Cell::Text(_) => None,
        }
    }

    /// Whether the two are equal, taking `true` for 1.
    pub fn matches(&self, other: &Cell) -> bool {
        self == other || self.number().is_some_and(|number| Some(number) == other.number())
    }

    /// As a user would type it.
    pub fn plain(&self) -> String {
        if let Cell::Integer(number) = self { number.to_string() } else { self.shown() }
    }

    /// As people read it, on one line.
    pub fn shown(&self) -> String {
        match *self {
            Cell::Empty => String::new(),
            Cell::Integer(number) => {
                format!("{}{}", &"-"[..usize::from(number < 0)], with_separators(number.unsigned_abs()))
            }
            Cell::Real(number) if (1e3..1e15).contains(&number.abs()) => Cell::Integer(number.round() as i64).shown(),
            Cell::Real(number) if number == 0.0 || (1e-2..1e3).contains(&number.abs()) => format!("{number:.3}"),
            Cell::Real(number) => format!("{number:.2e}"),
            Cell::Share(share) => format!("{:.1}%", 100.0 * share),
            Cell::Flag(flag) => flag.to_string(),
            Cell::Text(ref text) => printable(text),
        }
    }
}

impl From<Value> for Cell {
    fn from(value: Value) -> Cell {
        match value {
            Value::String(text) => Cell::Text(text.into()),
            other => other.as_i64().map_or(Cell::Empty, Cell::Integer),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Cell::Empty => serializer.serialize_none(),
            Cell::Integer(number) => number.serialize(serializer),
            Cell::Real(number) | Cell::Share(number) => number.serialize(serializer),
            Cell::Flag(flag) => flag.serialize(serializer),
            Cell::Text(text) => text.serialize(serializer),
        }
    }
}

/// Without what would steer a terminal, break a line or be refused by XML.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), " ")
}
