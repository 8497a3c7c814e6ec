//! What a design's cycles and instructions are made of.

use isakit_simulator::Counts;

use super::Part;
use super::designs::{Designs, mean};
use super::points::MIX;
use crate::cell::Cell;
use crate::table::{Column, Marks, Plot, Role, Table};

const CAUSE: &str = "cycles_";

pub fn causes(designs: &Designs, points: &Table, notable: &[usize]) -> Option<Table> {
    let names = Counts::default().details().map(|(name, _)| name);
    let parts = names.iter().filter_map(|name| Some((name.strip_prefix(CAUSE)?, points.column(name)?)));
    table(Part::Causes, "Cycles by cause", designs, notable, parts.collect(), points.column("cycles")?)
}

pub fn mix(designs: &Designs, points: &Table, notable: &[usize]) -> Option<Table> {
    let counts = points.for_programs().filter(|column| column.role == Role::Detail);
    let parts = counts.filter_map(|column| Some((column.name.strip_prefix(MIX)?, column)));
    table(Part::Mix, "Instruction mix", designs, notable, parts.collect(), points.column("instructions")?)
}

/// Each share is the mean of the programs' shares, so a long program counts for no more than a short one.
fn table(
    part: Part,
    title: &str,
    designs: &Designs,
    notable: &[usize],
    parts: Vec<(&str, &Column)>,
    whole: &Column,
) -> Option<Table> {
    let rows = Vec::from_iter(notable.iter().copied().filter(|&design| designs.figures(design, whole).is_some()));
    if rows.is_empty() || parts.is_empty() {
        return None;
    }
    let share = |design, column| {
        let figures = designs.figures(design, column)?.into_iter().zip(designs.figures(design, whole)?);
        Some(Cell::share(mean(&Vec::from_iter(figures.map(|(part, whole)| part / whole)), false)))
    };
    let shares = Vec::from_iter(parts.into_iter().map(|(name, column)| {
        Column::new(name, Role::Figure, rows.iter().map(|&design| share(design, column).unwrap_or_default()))
    }));
    let used = shares.iter().filter(|column| column.numbers().flatten().any(|share| share > 0.0));
    let labels = designs.label_columns();
    let across = |text: &dyn Fn(&Column) -> String| {
        Vec::from_iter(labels.iter().filter(|label| label.role == Role::Label).map(text)).join(" / ")
    };
    let marks = Marks::Shares {
        bars: rows.iter().map(|&design| across(&|label| label.cells[design].plain())).collect(),
        series: used.map(|column| (column.title(), column.numbers().collect())).collect(),
    };
    let plot = Plot {
        title: title.to_owned(),
        axes: [format!("percent of {}", whole.title()), across(&Column::title)],
        marks,
    };
    let columns = labels.iter().map(|label| label.select(&rows)).chain(shares).collect();
    let note = (notable.len() < designs.rows.len()).then(|| "Of the baseline, and then along the front.".to_owned());
    Some(Table { plots: vec![plot], notes: Vec::from_iter(note), designs: rows, ..Table::new(part, title, columns) })
}
