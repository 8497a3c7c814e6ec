//! Designs: the points that differ only in their program, the baseline among them, and their means.

use std::collections::{BTreeMap, BTreeSet};

use isakit_reports::level_name;
use isakit_source::Diagnostic;

use super::points::{COMPARED, MIX, RATIO, program_names};
use super::{Part, charts};
use crate::cell::Cell;
use crate::grid::{Design, Point};
use crate::run::Outcome;
use crate::study::{cell_of, offer};
use crate::sweep::COORDINATES;
use crate::table::{Column, Role, Table};
use crate::{RegisterCounts, Setting, Sweep};

/// A table that is by design shows them all up to this many, and then only the baseline and the front.
const MAX_NOTABLE: usize = 32;

pub struct Designs {
    /// For each design, the row of each program, unless that failed or was left out.
    pub rows: Vec<Vec<Option<usize>>>,
    pub baseline: usize,
    /// Where each design is: its machine, level and register count, and then the study's axes.
    pub labels: Vec<Column>,
    /// The indexes of the labels that tell designs apart.
    pub axes: Vec<usize>,
    pub programs: Vec<Cell>,
    /// For each row that did not fail, the baseline's row of the same program.
    baseline_rows: Vec<Option<usize>>,
}

impl Designs {
    pub fn new(sweep: &Sweep, outcomes: &[Outcome], are_sound: Vec<bool>) -> Result<Designs, Diagnostic> {
        let points = outcomes.iter().map(|outcome| outcome.point);
        let compiled =
            BTreeSet::from_iter(points.clone().filter(|it| it.design.level.is_some()).map(|it| it.design.variant));
        // A program with nothing to compile is the same in every design of its variant.
        let is_own = |design: &Design| design.level.is_some() || !compiled.contains(&design.variant);
        let designs = Vec::from_iter(BTreeSet::from_iter(points.clone().map(|point| point.design).filter(is_own)));
        let sound = BTreeMap::from_iter(points.clone().zip(0..).filter(|&(_, row)| are_sound[row]));
        let row = |program, design: Design| {
            [design, Design::plain(design.variant)]
                .iter()
                .find_map(|&design| sound.get(&Point { program, design }).copied())
        };
        let rows = Vec::from_iter(
            designs.iter().map(|&it| Vec::from_iter((0..sweep.inputs.len()).map(|program| row(program, it)))),
        );

        let labels = Vec::from_iter(label_names(sweep).map(|name| {
            Column::new(
                name,
                Role::Label,
                designs.iter().map(|&design| sweep.value(Point { program: 0, design }, &[], name)),
            )
        }));
        let is_derived = |label: &Column| label.name == "registers" && sweep.study.registers == RegisterCounts::Most;
        let axes =
            (0..labels.len()).filter(|&at| labels[at].only_value().is_none() && !is_derived(&labels[at])).collect();
        let baseline = find_baseline(sweep, &labels, &rows)?;
        let baseline_rows =
            points.zip(are_sound).map(|(point, is_sound)| rows[baseline][point.program].filter(|_| is_sound));
        let baseline_rows = baseline_rows.collect();
        Ok(Designs { rows, baseline, labels, axes, programs: program_names(sweep), baseline_rows })
    }

    /// Each figure of a column of points over the baseline's.
    pub fn ratios(&self, column: &Column) -> Column {
        let ratios = column
            .numbers()
            .zip(&self.baseline_rows)
            .map(|(number, baseline)| Some(Cell::real(number? / column.cells[(*baseline)?].number()?)));
        Column::new(format!("{}{RATIO}", column.name), Role::Detail, ratios.map(Option::unwrap_or_default))
    }

    /// The figure of each program in a design, if all have one. A mean of only some could not be compared with another.
    pub fn figures(&self, design: usize, column: &Column) -> Option<Vec<f64>> {
        self.rows[design].iter().map(|row| column.cells[(*row)?].number()).collect()
    }

    pub fn table(&self, sweep: &Sweep, points: &Table) -> Table {
        let mut table = Table::new(Part::Designs, "Designs", self.label_columns());
        let is_label = |column: &Column| column.role == Role::Label || column.name == "program";
        let is_figure = |column: &&Column| !is_label(column) && !column.has_text() && column.name != "exit_status";
        let is_users = |name: &str| sweep.study.columns.iter().any(|column| column.0.text == name);
        let is_objective =
            |name: &str| sweep.study.pareto.iter().flatten().any(|it| super::front::column_name(it) == name);
        for column in points.for_programs().filter(is_figure).filter(|column| column.role != Role::Status) {
            let name = column.name.as_str();
            let is_shown = COMPARED.contains(&name) || is_users(name) || is_objective(name);
            let role = if is_shown || name == "cycles_ratio" { Role::Figure } else { Role::Detail };
            // A mix is of counts that are often zero, and is for adding up.
            let is_geometric = !name.starts_with(MIX) && column.numbers().flatten().all(|number| number > 0.0);
            let means =
                (0..self.rows.len()).map(|design| self.figures(design, column).map(|it| mean(&it, is_geometric)));
            let means = means.map(|mean| mean.map_or(Cell::Empty, Cell::Real));
            table.columns.push(match name.ends_with(RATIO) {
                true => Column::new(name, role, means.map(|mean| mean.number().map_or(mean, Cell::real))),
                false => Column::computed(name, role, means.collect()),
            });
        }
        table.columns.extend(table.column("cycles").map(charts::bars));
        let statuses = self.rows.iter().map(|rows| match rows.iter().position(Option::is_none) {
            Some(program) => Cell::text(&format!("no result for {}", self.programs[program].shown())),
            None => Cell::text("ok"),
        });
        table.columns.push(Column::new("status", Role::Status, statuses));
        table.designs = Vec::from_iter(0..self.rows.len());
        if self.programs.len() > 1 {
            table.notes.push(format!("Each figure is the geometric mean of {} programs.", self.programs.len()));
        }
        table.notes.extend((self.rows.len() > 1).then(|| format!("The baseline is {}.", self.describe(self.baseline))));
        table
    }

    /// People see only those that tell designs apart.
    pub fn label_columns(&self) -> Vec<Column> {
        let role =
            |at| if self.axes.contains(&at) || self.axes.is_empty() && at == 0 { Role::Label } else { Role::Detail };
        self.labels.iter().enumerate().map(|(at, label)| Column { role: role(at), ..label.clone() }).collect()
    }

    pub fn describe(&self, design: usize) -> String {
        let parts = self
            .axes
            .iter()
            .map(|&axis| &self.labels[axis])
            .map(|it| format!("{}={}", it.name, it.cells[design].plain()));
        let parts = Vec::from_iter(parts);
        if parts.is_empty() { self.labels[0].cells[design].shown() } else { crate::cell::printable(&parts.join(", ")) }
    }

    /// The designs that are worth a line of their own.
    pub fn notable(&self, front: Option<&Table>) -> Vec<usize> {
        if self.rows.len() <= MAX_NOTABLE {
            return Vec::from_iter(0..self.rows.len());
        }
        let front = Vec::from_iter(front.iter().flat_map(|front| &front.designs).filter(|&&it| it != self.baseline));
        let spread = front.iter().step_by(front.len().div_ceil(MAX_NOTABLE - 1).max(1));
        [self.baseline].into_iter().chain(spread.map(|&&design| design)).collect()
    }
}

pub fn mean(numbers: &[f64], is_geometric: bool) -> f64 {
    let count = numbers.len() as f64;
    if numbers.iter().all(|&number| number == numbers[0]) {
        numbers[0]
    } else if is_geometric {
        (numbers.iter().map(|number| number.ln()).sum::<f64>() / count).exp()
    } else {
        numbers.iter().sum::<f64>() / count
    }
}

/// Each choice must be of an axis, and of one of its values.
pub fn check_baseline(sweep: &Sweep) -> Result<(), Diagnostic> {
    let study = &sweep.study;
    for choice @ Setting { key, value } in &study.baseline {
        let values = match (label_of(sweep, choice)?, &study.registers) {
            (0, _) => sweep.isas.iter().map(|isa| isa.name.clone()).collect(),
            (1, _) => study.levels.iter().map(|&level| Cell::text(level_name(level))).collect(),
            (2, RegisterCounts::Listed(counts)) => counts.iter().map(|&count| Cell::Integer(count as i64)).collect(),
            (2, _) => continue,
            (at, _) => Vec::from_iter(study.axes[at - 3].values.iter().map(|value| cell_of(&value.text))),
        };
        if !values.iter().any(|cell| is_chosen(cell, choice)) {
            let values = Vec::from_iter(values.iter().take(MAX_NOTABLE).map(Cell::plain));
            let error = value.error(format!("the baseline's `{}` is {}, which is not tried", key.text, value.text));
            return Err(error.help(format!("the values are {}", values.join(", "))));
        }
    }
    Ok(())
}

/// The first design that has every choice. If there are no choices, one in which every program ran is preferred.
fn find_baseline(sweep: &Sweep, labels: &[Column], rows: &[Vec<Option<usize>>]) -> Result<usize, Diagnostic> {
    let choices = &sweep.study.baseline;
    let Some(first) = choices.first().filter(|_| !rows.is_empty()) else {
        return Ok(rows.iter().position(|rows| rows.iter().all(Option::is_some)).unwrap_or(0));
    };
    let columns =
        choices.iter().map(|choice| Ok(&labels[label_of(sweep, choice)?])).collect::<Result<Vec<_>, Diagnostic>>()?;
    let fits = |&design: &usize| choices.iter().zip(&columns).all(|(choice, it)| is_chosen(&it.cells[design], choice));
    (0..rows.len()).find(fits).ok_or_else(|| {
        first.key.error("the baseline is not among the points").help("a constraint may have left it out")
    })
}

fn is_chosen(cell: &Cell, choice: &Setting) -> bool {
    cell.matches(&cell_of(&choice.value.text)) || *cell == Cell::text(&choice.value.text)
}

fn label_names(sweep: &Sweep) -> impl Iterator<Item = &str> + Clone {
    COORDINATES[1..].iter().copied().chain(sweep.axis_names.iter().map(String::as_str))
}

fn label_of(sweep: &Sweep, Setting { key, .. }: &Setting) -> Result<usize, Diagnostic> {
    let fixed = COORDINATES[1..].iter().position(|name| *name == key.text);
    let varied =
        || sweep.study.axes.iter().position(|axis| axis.has_key(&key.text)).map(|at| at + COORDINATES.len() - 1);
    fixed.or_else(varied).ok_or_else(|| {
        offer(
            key.error(format!("the baseline names `{}`, which is not an axis", key.text)),
            &key.text,
            "axes",
            label_names(sweep),
        )
    })
}
