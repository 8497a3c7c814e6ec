//! From the results of a sweep to its tables.
//!
//! [`points`] has a row for each point. [`designs`] takes the mean of those over the programs, and the other parts are
//! views of the designs.

mod agreement;
mod charts;
mod designs;
mod front;
mod points;
mod shares;
mod slices;

use std::collections::HashMap;

use isakit_reports::Row;
use isakit_source::{Diagnostic, Diagnostics};

use self::designs::Designs;
pub use self::designs::mean;
pub(crate) use self::points::axis_names;
use crate::cell::Cell;
use crate::digest::Digest;
use crate::run::Outcome;
use crate::table::{Column, Role, Table};
use crate::{Results, Sweep, tool};

const SWEEP_HASH: &str = "sweep_hash";

/// A kind of table. A report has those that its study gives a meaning to, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Points,
    Designs,
    Effects,
    Registers,
    Causes,
    Mix,
    Front,
    Inputs,
}

pub struct Report<'a> {
    pub(crate) sweep: &'a Sweep,
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) designs: Designs,
    pub(crate) tables: Vec<Table>,
    /// Of the build, the options and every file that was read.
    pub(crate) hash: String,
    /// Each error once, with a note of the points that it failed.
    pub errors: Diagnostics,
    /// The name of each file that was read.
    pub files: Vec<String>,
}

impl Part {
    pub const ALL: [(&str, Part); 8] = [
        ("points", Part::Points),
        ("designs", Part::Designs),
        ("effects", Part::Effects),
        ("registers", Part::Registers),
        ("causes", Part::Causes),
        ("mix", Part::Mix),
        ("front", Part::Front),
        ("inputs", Part::Inputs),
    ];

    pub fn name(self) -> &'static str {
        Part::ALL[self as usize].0
    }
}

impl<'a> Report<'a> {
    pub fn new(sweep: &'a Sweep, results: Results) -> Result<Report<'a>, Diagnostic> {
        let Results { outcomes, included, .. } = results;
        if outcomes.is_empty() {
            return Err(Diagnostic::new("the constraints leave no point"));
        }
        check_surplus_args(sweep, &outcomes)?;
        let (statuses, errors) = failures(sweep, &outcomes);
        let (points, designs) = points::table(sweep, &outcomes, statuses)?;
        let means = designs.table(sweep, &points);
        let front = front::table(sweep, &designs, &means)?;
        let notable = designs.notable(front.as_ref());
        let views = [
            slices::effects(&designs, &points, &means),
            slices::registers(sweep, &designs, &points, &means),
            shares::causes(&designs, &points, &notable),
            shares::mix(&designs, &points, &notable),
            front,
        ];
        let files = sweep.files(&included);
        let inputs = sweep.study.origin.iter().cloned().chain(files.clone());
        // The sweep's own identity is known before it runs, so it leaves out what the programs include.
        let hash = Digest::of(&(sweep.identity(), &files)).short();
        let inputs = inputs_table(&hash, inputs.map(|(name, digest)| (name, digest.to_string())).collect());
        let summaries = [means].into_iter().chain(views.into_iter().flatten()).chain([inputs]);
        let tables = [points].into_iter().chain(summaries.map(|table| stamped(table, &hash))).collect();
        Ok(Report { sweep, outcomes, designs, tables, hash, errors, files: files.into_keys().collect() })
    }

    pub(crate) fn title(&self) -> String {
        crate::cell::printable(self.sweep.study.title.as_deref().unwrap_or("A sweep"))
    }

    pub(crate) fn table(&self, part: Part) -> Option<&Table> {
        self.tables.iter().find(|table| table.part == part)
    }
}

/// Finds the mistakes in what a study asks of its report, by making the tables with no rows.
pub(crate) fn check(sweep: &Sweep) -> Result<(), Diagnostic> {
    designs::check_baseline(sweep)?;
    let (points, designs) = points::table(sweep, &[], Vec::new())?;
    front::table(sweep, &designs, &designs.table(sweep, &points)).map(drop)
}

/// Programs that share a list of arguments take those that they have parameters for, but some must take the last.
fn check_surplus_args(sweep: &Sweep, outcomes: &[Outcome]) -> Result<(), Diagnostic> {
    let options = |outcome: &Outcome| &sweep.study.programs[outcome.point.program].recipe.compiler;
    let sharing = outcomes.iter().filter(|it| options(it).allow_surplus_args && it.point.design.level.is_some());
    // A program with a mistake might take any number.
    let taken =
        |outcome: &Outcome| outcome.result.as_ref().ok().and_then(|run| run.origin.parameters).unwrap_or(usize::MAX);
    match sharing.map(|outcome| (taken(outcome), options(outcome).args.len())).max() {
        Some((most, given)) if most < given => {
            Err(Diagnostic::new(format!("`--arg` gives {given}, and no program takes more than {most}")))
        }
        _ => Ok(()),
    }
}

/// Why each row failed, if it did, and each distinct error.
fn failures(sweep: &Sweep, outcomes: &[Outcome]) -> (Vec<Option<String>>, Diagnostics) {
    let dissenters = agreement::dissenters(sweep, outcomes);
    let own = outcomes.iter().enumerate().filter_map(|(row, outcome)| Some((row, outcome.result.as_ref().err()?)));
    let all = own.flat_map(|(row, errors)| errors.iter().map(move |error| (row, error)));
    let (mut statuses, mut distinct, mut known) = (vec![None; outcomes.len()], Vec::new(), HashMap::new());
    for (row, error) in all.chain(dissenters.iter().map(|(row, error)| (*row, error))) {
        statuses[row].get_or_insert_with(|| Row::reason(error));
        // A header is a new text each time that it is included, so a place is known by its file's name.
        let place = error.labels.first().map(|(span, _)| (&sweep.sources.file(span.file).name, span.start));
        let index = *known.entry((&error.message, place)).or_insert(distinct.len());
        distinct.extend((index == distinct.len()).then_some((error, row, 0)));
        distinct[index].2 += 1;
    }
    let note = |(error, row, count): (&Diagnostic, usize, usize)| {
        let others = if count > 1 { format!(", and {} more", count - 1) } else { String::new() };
        error.clone().help(format!("the point that failed: {}{others}", sweep.describe(outcomes[row].point)))
    };
    (statuses, distinct.into_iter().map(note).collect())
}

/// CSV and JSON hold one table, so each must say where it is from.
fn stamped(mut table: Table, hash: &str) -> Table {
    for (name, text) in [("tool", tool::name().as_str()), (SWEEP_HASH, hash)] {
        table.columns.push(Column::new(name, Role::Detail, vec![Cell::text(text); table.rows()]));
    }
    table
}

fn inputs_table(hash: &str, files: Vec<(String, String)>) -> Table {
    let columns = vec![
        Column::new("file", Role::Label, files.iter().map(|file| Cell::text(&file.0))),
        Column::new("sha256", Role::Figure, files.iter().map(|file| Cell::text(&file.1))),
    ];
    let note = format!("Measured by {}. With the options, these inputs make sweep {hash}.", tool::name());
    Table { notes: vec![note], ..Table::new(Part::Inputs, "Inputs", columns) }
}
