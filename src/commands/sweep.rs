//! `isakit sweep`: measure programs across machines, levels and register counts.

use std::path::PathBuf;
use std::sync::Arc;

use isakit_compiler::Level;
use isakit_reports::{Format, Inputs, RegisterCounts, Sweep};
use isakit_source::{Diagnostics, Sources};
use isakit_spec::Machine;

use crate::Result;
use crate::job::both;
use crate::options::{self, DEFAULT_ISA, Simulation, Translation, one_of};
use crate::output::Destination;

const FORMATS: [(&str, Format); 4] =
    [("table", Format::Table), ("csv", Format::Csv), ("json", Format::Json), ("markdown", Format::Markdown)];

#[derive(clap::Args)]
pub struct Arguments {
    /// Each is one file, or one folder of sources
    #[arg(value_name = "PROGRAM", required = true)]
    programs: Vec<PathBuf>,
    /// A built-in machine, or a description file; repeat it to compare several
    #[arg(long = "isa", value_name = "NAME|FILE", default_value = DEFAULT_ISA)]
    isas: Vec<String>,
    /// The register counts to try: `3..8` (both ends included), a list such as `3,4,8..12`, or `all`
    #[arg(long, value_name = "COUNTS")]
    registers: Option<RegisterCounts>,
    /// How to optimise; repeat it to compare several [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = options::level())]
    levels: Vec<Level>,
    /// How to write the results
    #[arg(long, default_value = "table", value_parser = one_of(FORMATS))]
    format: Format,
    /// Write the results to this file
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    translation: Translation,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let Arguments { programs, isas, registers, levels, format, output, translation, simulation } = arguments;
    let destination = Destination::new(output)?;
    let machines = machines(sources, &distinct(isas), &translation.settings);
    let programs = all(distinct(programs).iter().map(|path| Inputs::read_file_or_folder(sources, path)));
    let (machines, programs) = both(machines, programs)?;
    let mut recipe = translation.recipe(&programs, !levels.is_empty(), registers.is_some())?;
    recipe.compiler.require_args = true;
    let files: Vec<PathBuf> = programs.iter().flat_map(|inputs| inputs.paths.clone()).collect();
    destination.protect(&files, sources)?;

    let levels = if levels.is_empty() { vec![Level::default()] } else { distinct(levels) };
    let registers = registers.unwrap_or_default();
    let report =
        Sweep { programs, machines, levels, registers, recipe, simulation: simulation.options() }.run(sources)?;
    // Only now are the files that assembly includes known.
    destination.protect(&[], sources)?;
    destination.write(format.render(&report.rows))?;
    crate::output::report(sources, &report.warnings);
    let errors = report.diagnostics();
    if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
}

/// Each goes by its own name, unless another has the same: a copied description often keeps it.
fn machines(
    sources: &mut Sources,
    isas: &[String],
    settings: &[String],
) -> Result<Vec<(String, Arc<Machine>)>, Diagnostics> {
    let machines = all(isas.iter().map(|isa| isakit_spec::load(sources, isa, settings).map(Arc::new)))?;
    let labelled = machines.iter().zip(isas).map(|(machine, isa)| {
        let is_unique = machines.iter().filter(|other| other.name == machine.name).count() == 1;
        (if is_unique { machine.name.clone() } else { isa.clone() }, machine.clone())
    });
    Ok(labelled.collect())
}

/// Every value, or every error.
fn all<T>(results: impl Iterator<Item = Result<T, Diagnostics>>) -> Result<Vec<T>, Diagnostics> {
    let mut errors = Diagnostics::new();
    let values = results.filter_map(|result| result.map_err(|more| errors.extend(more)).ok()).collect();
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}
