//! Rows as text: [`tables`] for people, and [`records`] for programs.

mod records;
mod tables;

pub use self::records::json_object;
use crate::{Costs, Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Csv,
    Json,
    Markdown,
}

impl Format {
    pub fn render(self, rows: &[Row]) -> String {
        match self {
            Format::Table => tables::plain(rows),
            Format::Csv => records::csv(rows),
            Format::Json => records::json_array(rows),
            Format::Markdown => tables::markdown(rows),
        }
    }
}

/// One run's costs in a line.
pub fn summary(costs: Costs) -> String {
    let [instructions, cycles, code, data, stack, ..] = costs.values().map(with_separators);
    format!("{instructions} instructions, {cycles} cycles; bytes: {code} code, {data} data, {stack} stack\n")
}

fn with_separators(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_separators(number / 1000), number % 1000),
    }
}
