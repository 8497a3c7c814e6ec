//! The table with a row for each point.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use isakit_reports::{Costs, Row};
use isakit_source::Diagnostic;

use super::Part;
use super::designs::Designs;
use crate::cell::Cell;
use crate::digest::Digest;
use crate::run::{Measurement, Outcome};
use crate::sweep::COORDINATES;
use crate::table::{Column, Role, Table};
use crate::{Study, Sweep, Written, tool};

pub const MIX: &str = "mix_";
pub const RATIO: &str = "_ratio";
/// The figures that are compared with the baseline's, besides the user's own.
pub const COMPARED: [&str; 3] = ["instructions", "cycles", "code_bytes"];
const PROVENANCE: [&str; 3] = ["tool", "program_hash", "description_hash"];

/// The name of each axis's column: its key, and a parameter's without `params.` unless that name is taken.
pub fn axis_names(study: &Study) -> Vec<String> {
    let row = Row::default();
    let taken = Vec::from_iter(row.fields().map(|(name, _)| name).chain(PROVENANCE).chain(["region"]));
    let name = |key: &str| match key.strip_prefix("params.").unwrap_or(key) {
        bare if taken.contains(&bare) || bare.ends_with(RATIO) || bare.starts_with("region_") => {
            format!("params.{bare}")
        }
        bare => bare.to_owned(),
    };
    study.axes.iter().map(|axis| name(&axis.key.text)).collect()
}

pub fn table(
    sweep: &Sweep,
    outcomes: &[Outcome],
    failures: Vec<Option<String>>,
) -> Result<(Table, Designs), Diagnostic> {
    let runs = Vec::from_iter(outcomes.iter().map(|outcome| outcome.result.as_ref().ok()));
    let are_sound = Vec::from_iter(failures.iter().map(Option::is_none));
    let label = |name: &str| Column::new(name, Role::Label, outcomes.iter().map(|it| sweep.value(it.point, &[], name)));
    let mut table = Table::new(Part::Points, "Points", vec![short_names(sweep, outcomes)]);
    table.columns.extend(COORDINATES.into_iter().chain(sweep.axis_names.iter().map(String::as_str)).map(label));
    table.columns[1].role = Role::Detail;
    table.columns.extend(measured(&runs, failures));
    table.columns.extend(mix(&runs));

    let designs = Designs::new(sweep, outcomes, are_sound)?;
    let shown = if sweep.study.wants_summaries() { Role::Figure } else { Role::Detail };
    for name in COMPARED {
        let ratios = designs.ratios(table.column(name).expect("a row has this field"));
        table.columns.push(Column { role: if name == "cycles" { shown } else { Role::Detail }, ..ratios });
    }
    let hashes = |digest: fn(&Measurement) -> Digest| {
        Vec::from_iter(runs.iter().map(|run| run.map_or(Cell::Empty, |run| Cell::text(&digest(run).short()))))
    };
    let provenance = [
        vec![Cell::text(&tool::name()); runs.len()],
        hashes(|it| it.origin.program),
        hashes(|it| it.origin.description),
    ];
    table
        .columns
        .extend(PROVENANCE.into_iter().zip(provenance).map(|(name, cells)| Column::new(name, Role::Detail, cells)));
    add_formulas(sweep, outcomes, &designs, &mut table)?;
    Ok((table, designs))
}

/// The fields that `run --stats` writes too. People see the region and the exit status only if they say something.
fn measured(runs: &[Option<&Measurement>], failures: Vec<Option<String>>) -> Vec<Column> {
    let fields = |row: &Row| {
        let region = row.region_fields().map(|(name, value)| (name, value, true));
        Vec::from_iter(row.fields().skip(COORDINATES.len()).map(|(name, value)| (name, value, false)).chain(region))
    };
    let has_status = runs.iter().flatten().any(|run| run.exit_status != 0);
    let mut columns = Vec::from_iter(fields(&Row::default()).into_iter().map(|(name, _, is_of_region)| match name {
        _ if is_of_region => Column::new(format!("region_{name}"), Role::RegionDetail, []),
        "status" => Column::new(name, Role::Status, []),
        _ if Costs::NAMES.contains(&name) || name == "exit_status" && has_status => Column::new(name, Role::Figure, []),
        _ => Column::new(name, Role::Detail, []),
    }));
    for (run, failure) in runs.iter().zip(failures) {
        let row =
            Row { costs: run.map(|it| it.costs), exit_status: run.map(|it| it.exit_status), failure, ..Row::default() };
        columns.iter_mut().zip(fields(&row)).for_each(|(column, (_, value, _))| column.cells.push(value.into()));
    }
    if runs.iter().flatten().any(|run| run.costs.region.is_some()) {
        let brief =
            columns.iter().filter(|column| ["region_instructions", "region_cycles"].contains(&column.name.as_str()));
        let brief = Vec::from_iter(brief.map(|column| Column { role: Role::Aid, ..column.clone() }));
        columns.splice(Costs::NAMES.len()..Costs::NAMES.len(), brief);
    }
    columns
}

fn mix(runs: &[Option<&Measurement>]) -> impl Iterator<Item = Column> {
    BTreeSet::from_iter(runs.iter().flatten().flat_map(|run| run.mix.keys())).into_iter().map(|class| {
        let count = |run: &Measurement| Cell::Integer(run.mix.get(class).map_or(0, |&count| count as i64));
        Column::new(format!("{MIX}{class}"), Role::Detail, runs.iter().map(|run| run.map_or(Cell::Empty, count)))
    })
}

/// Each of the user's columns may use those before it.
fn add_formulas(sweep: &Sweep, outcomes: &[Outcome], designs: &Designs, table: &mut Table) -> Result<(), Diagnostic> {
    let mut params = BTreeMap::new();
    for variant in outcomes.iter().map(|it| it.point.design.variant).filter(|_| !sweep.study.columns.is_empty()) {
        params.entry(variant).or_insert_with(|| sweep.params(variant));
    }
    for (name, formula) in &sweep.study.columns {
        let mut known = sweep.known_names(table.for_programs().map(|column| column.name.clone()));
        check_name(name, &known)?;
        if outcomes.is_empty() && sweep.study.counts_mix {
            // Which classes there are is known only after the run.
            let words = formula.text.split(|character: char| !is_word_character(character));
            known.extend(words.filter(|word| word.starts_with(MIX)).map(str::to_owned));
        }
        formula.check(&known)?;
        let cells = outcomes.iter().enumerate().map(|(row, Outcome { point, result })| {
            let value_of = |name: &str| match table.column(name) {
                Some(column) => column.cells[row].clone(),
                None => sweep.value(*point, &params[&point.design.variant], name),
            };
            if result.is_ok() { formula.evaluate(&value_of) } else { Ok(Cell::Empty) }
        });
        let column = Column::computed(&name.text, Role::Figure, cells.collect::<Result<_, _>>()?);
        let ratios = designs.ratios(&column);
        table.columns.extend([column, ratios]);
    }
    Ok(())
}

fn check_name(name: &Written, known: &[String]) -> Result<(), Diagnostic> {
    let text = &name.text;
    if !text.chars().all(is_word_character) || !text.starts_with(|first: char| first.is_ascii_alphabetic()) {
        Err(name.error(format!("`{text}` cannot name a column")).help("use a letter, and then letters, digits and `_`"))
    } else if known.contains(text)
        || text.ends_with(RATIO)
        || text.starts_with(MIX)
        || ["region", "chart", "pick", super::SWEEP_HASH].contains(&text.as_str())
    {
        Err(name.error(format!("the name `{text}` is taken")))
    } else {
        Ok(())
    }
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn short_names(sweep: &Sweep, outcomes: &[Outcome]) -> Column {
    let names = program_names(sweep);
    Column::new("program", Role::Aid, outcomes.iter().map(|outcome| names[outcome.point.program].clone()))
}

/// Each program's path without folders or extension, unless it has a name or two would then look alike.
pub fn program_names(sweep: &Sweep) -> Vec<Cell> {
    let short = sweep.study.programs.iter().zip(&sweep.inputs).map(|(program, inputs)| {
        let stem = || Path::new(&inputs.name).file_stem().and_then(|stem| stem.to_str());
        program.name.as_deref().or_else(stem).unwrap_or(&inputs.name)
    });
    if HashSet::<&str>::from_iter(short.clone()).len() == sweep.subjects.len() {
        short.map(Cell::text).collect()
    } else {
        sweep.subjects.iter().map(|subject| subject.name.clone()).collect()
    }
}
