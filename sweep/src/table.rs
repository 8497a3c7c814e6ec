//! The one model of a report's contents, which every format writes.

use crate::cell::Cell;
use crate::report::Part;

pub struct Table {
    pub part: Part,
    pub title: String,
    /// Sentences that say how to read it, or what it shows.
    pub notes: Vec<String>,
    pub columns: Vec<Column>,
    pub plots: Vec<Plot>,
    /// The design that each row is of, in a table that is by design.
    pub designs: Vec<usize>,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub role: Role,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Says which point a row is.
    Label,
    Figure,
    /// Why a row has no figures, or `ok`.
    Status,
    /// Only for people: a chart, or a label in brief.
    Aid,
    /// Only for programs.
    Detail,
    /// The same, and JSON nests it in `region`.
    RegionDetail,
}

pub struct Plot {
    pub title: String,
    pub axes: [String; 2],
    pub marks: Marks,
}

pub enum Marks {
    /// One for each design. Those of the front come last, in its order.
    Dots(Vec<Dot>),
    /// A value of each series at each tick. The first series is the one that matters most.
    Lines { ticks: Vec<String>, series: Vec<(String, Vec<Option<f64>>)> },
    /// For each bar, the share of each series.
    Shares { bars: Vec<String>, series: Vec<(String, Vec<Option<f64>>)> },
}

pub struct Dot {
    pub at: (f64, f64),
    pub design: usize,
    pub label: String,
    pub is_on_front: bool,
    /// What it is pointed out as, if it is.
    pub callout: Option<String>,
}

impl Table {
    pub fn new(part: Part, title: impl Into<String>, columns: Vec<Column>) -> Table {
        Table { part, title: title.into(), notes: Vec::new(), columns, plots: Vec::new(), designs: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    /// By the name that programs know it by.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.for_programs().find(|column| column.name == name)
    }

    pub fn for_people(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !matches!(column.role, Role::Detail | Role::RegionDetail))
    }

    pub fn for_programs(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| column.role != Role::Aid)
    }
}

impl Column {
    pub fn new(name: impl Into<String>, role: Role, cells: impl IntoIterator<Item = Cell>) -> Column {
        Column { name: name.into(), role, cells: cells.into_iter().collect() }
    }

    /// Its numbers are all integers if they can be, so that they line up.
    pub fn computed(name: impl Into<String>, role: Role, cells: Vec<Cell>) -> Column {
        let is_whole = |number: f64| number.fract() == 0.0 && number.abs() < 2f64.powi(f64::MANTISSA_DIGITS as i32);
        let are_whole = cells.iter().filter_map(Cell::number).all(is_whole);
        let cells = cells.into_iter().map(|cell| match (&cell, cell.number()) {
            (Cell::Integer(_) | Cell::Real(_), Some(number)) if are_whole => Cell::Integer(number as i64),
            (Cell::Integer(_) | Cell::Real(_), Some(number)) => Cell::real(number),
            _ => cell,
        });
        Column::new(name, role, cells)
    }

    /// These of its rows, in this order.
    pub fn select(&self, rows: &[usize]) -> Column {
        Column::new(&self.name, self.role, rows.iter().map(|&row| self.cells[row].clone()))
    }

    pub fn numbers(&self) -> impl Iterator<Item = Option<f64>> {
        self.cells.iter().map(Cell::number)
    }

    pub fn has_text(&self) -> bool {
        self.cells.iter().any(|cell| matches!(cell, Cell::Text(_) | Cell::Flag(_)))
    }

    pub fn only_value(&self) -> Option<&Cell> {
        self.cells.first().filter(|first| self.cells.iter().all(|cell| cell == *first))
    }

    /// With spaces between its words.
    pub fn title(&self) -> String {
        crate::cell::printable(&self.name.replace('_', " "))
    }
}
