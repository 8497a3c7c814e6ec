//! The Pareto front of two columns: the designs that no other beats in one without losing in the other.

use isakit_source::Diagnostic;

use super::designs::Designs;
use super::points::MIX;
use super::{Part, charts};
use crate::cell::Cell;
use crate::study::offer;
use crate::table::{Column, Dot, Marks, Plot, Role, Table};
use crate::{Sweep, Written};

const USUAL: [&str; 2] = ["code_bytes", "cycles"];
const MAXIMISED: &str = "max:";

struct Objective<'t> {
    column: &'t Column,
    /// What makes less better.
    sign: f64,
}

pub fn column_name(objective: &Written) -> &str {
    objective.text.strip_prefix(MAXIMISED).unwrap_or(&objective.text)
}

/// None if there are not two designs to compare.
pub fn table(sweep: &Sweep, designs: &Designs, means: &Table) -> Result<Option<Table>, Diagnostic> {
    let names = sweep.study.pareto.clone().unwrap_or(USUAL.map(Written::from));
    // Which classes there are is known only after the run.
    if means.rows() == 0 && sweep.study.counts_mix && names.iter().any(|name| column_name(name).starts_with(MIX)) {
        return Ok(None);
    }
    let [cost, merit] = [objective(means, &names[0])?, objective(means, &names[1])?];
    let is_whole = |design: usize| designs.rows[design].iter().all(Option::is_some);
    let placed = (0..means.rows()).filter(|&it| is_whole(it)).filter_map(|it| Some((it, cost.of(it)?, merit.of(it)?)));
    let mut placed = Vec::from_iter(placed);
    if placed.len() < 2 {
        return Ok(None);
    }
    placed.sort_by(|first, second| first.1.total_cmp(&second.1).then(first.2.total_cmp(&second.2)));
    let mut front = Vec::<(usize, f64, f64)>::new();
    for &candidate @ (_, x, y) in &placed {
        front.extend(front.last().is_none_or(|last| y < last.2 || (x, y) == (last.1, last.2)).then_some(candidate));
    }
    let (best, tolerance) = (front[front.len() - 1].2, sweep.study.tolerance());
    let loss = |y: f64| if y == best { 0.0 } else { (y - best) / best.abs() };
    let (pick, ..) = *front.iter().find(|it| loss(it.2) <= tolerance / 100.0).expect("the best is on the front");

    let rows = Vec::from_iter(front.iter().map(|it| it.0));
    let mut columns = Vec::from_iter(designs.label_columns().iter().map(|label| label.select(&rows)));
    for Objective { column, .. } in [&cost, &merit] {
        match columns.iter_mut().find(|known| known.name == column.name) {
            Some(label) => label.role = Role::Label,
            None => columns.push(Column { role: Role::Figure, ..column.select(&rows) }),
        }
    }
    columns.push(Column::new("from_best", Role::Figure, front.iter().map(|it| Cell::share(loss(it.2)))));
    columns.push(charts::bars(&merit.column.select(&rows)));
    columns.push(Column::new("pick", Role::Detail, rows.iter().map(|&design| Cell::Flag(design == pick))));

    let [x, y] = [&cost, &merit].map(|objective| objective.column.title());
    let extreme = if cost.sign > 0.0 { "least" } else { "most" };
    let verdict = format!(
        "The {extreme} {x} within {tolerance}% of the best {y} is {}, with {}.",
        cost.column.cells[pick].shown(),
        designs.describe(pick)
    );
    let dot = |&(design, x, y): &(usize, f64, f64), is_on_front| {
        let callout = [(pick, format!("within {tolerance}%")), (designs.baseline, "baseline".to_owned())];
        let callout = callout.into_iter().find(|it| it.0 == design).map(|it| it.1);
        Dot { at: (x * cost.sign, y * merit.sign), design, label: designs.describe(design), is_on_front, callout }
    };
    let on_front = std::collections::HashSet::<usize>::from_iter(rows.iter().copied());
    let others = placed.iter().filter(|it| !on_front.contains(&it.0)).map(|it| dot(it, false));
    let marks = Marks::Dots(others.chain(front.iter().map(|it| dot(it, true))).collect());
    let title = format!("The Pareto front of {x} and {y}");
    let plots = vec![Plot { title: title.clone(), axes: [x, y], marks }];
    Ok(Some(Table { notes: vec![verdict], plots, designs: rows, ..Table::new(Part::Front, title, columns) }))
}

fn objective<'t>(means: &'t Table, written: &Written) -> Result<Objective<'t>, Diagnostic> {
    let name = column_name(written);
    let is_number = |column: &&Column| {
        !["isa", "level", "status"].contains(&column.name.as_str())
            && !column.cells.iter().any(|it| matches!(it, Cell::Text(_)))
    };
    let numeric = means.for_programs().filter(is_number);
    let column = numeric.clone().find(|column| column.name == name).ok_or_else(|| {
        let error = written.error(format!("there is no column of numbers named `{name}`"));
        offer(error, name, "columns", numeric.map(|column| column.name.as_str()))
    })?;
    Ok(Objective { column, sign: if written.text.starts_with(MAXIMISED) { -1.0 } else { 1.0 } })
}

impl Objective<'_> {
    fn of(&self, design: usize) -> Option<f64> {
        Some(self.sign * self.column.cells[design].number()?)
    }
}
