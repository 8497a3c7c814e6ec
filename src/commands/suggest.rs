//! `isakit suggest`: find the instructions that would speed programs up, and those that they can do without.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isakit_compiler::Level;
use isakit_reports::Inputs;
use isakit_source::{Diagnostic, Sources};
use isakit_spec::BUILT_IN;
use isakit_suggest::{Request, suggest};

use super::sweep::Progress;
use crate::Result;
use crate::job::both;
use crate::options::{self, DEFAULT_ISA, Simulation, Translation};
use crate::output::{self, Destination};

#[derive(clap::Args)]
pub struct Arguments {
    /// Each is one file, or one folder of sources. One set of instructions is chosen for all.
    #[arg(value_name = "PROGRAM", required = true)]
    programs: Vec<PathBuf>,
    /// A built-in machine, or a description file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_ISA)]
    isa: String,
    /// The most instructions to add
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(..=32))]
    count: u8,
    /// The most registers that one may read [default: as many as the machine's sum names, its destination included]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    reads: Option<u8>,
    /// A file for the programs' standard input, which is otherwise empty
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Write a description that extends the machine with them
    #[arg(short, value_name = "OUT.toml")]
    output: Option<PathBuf>,
    /// Let the compiler use only the first N registers
    #[arg(long, value_name = "N")]
    registers: Option<usize>,
    /// How to optimise [default: 2]
    #[arg(short = 'O', value_parser = options::level())]
    level: Option<Level>,
    #[command(flatten)]
    translation: Translation,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let Arguments { programs, isa, count, reads, input, output, registers, level, translation, simulation } = arguments;
    let destination = output.clone().map(|path| Destination::new(Some(path))).transpose()?;
    let machine = isakit_spec::load(sources, &isa, &translation.settings);
    let programs =
        programs.iter().map(|path| Inputs::read_file_or_folder(sources, path)).collect::<Result<Vec<_>, _>>();
    let (machine, programs) = both(machine, programs)?;
    let mut recipe = translation.recipe(&programs, level.is_some(), registers.is_some())?;
    (recipe.compiler.require_args, recipe.compiler.allow_surplus_args) = (true, programs.len() > 1);
    let files = Vec::from_iter(programs.iter().flat_map(|inputs| inputs.paths.clone()).chain(input.clone()));
    destination.iter().try_for_each(|destination| destination.protect(&files, sources))?;
    let read = |path: PathBuf| {
        std::fs::read(&path).map_err(|cause| Diagnostic::new(format!("cannot read `{}`: {cause}", path.display())))
    };
    let extends = name_from(output.as_deref().unwrap_or(Path::new("")), &isa);
    let request = Request {
        isa,
        settings: translation.settings,
        machine: Arc::new(machine),
        programs,
        input: input.map(read).transpose()?.unwrap_or_default(),
        recipe,
        level: level.unwrap_or_default(),
        registers,
        simulation: simulation.options(),
        count: count.into(),
        reads: reads.map(usize::from),
    };
    let progress = Progress::new("trials");
    let advice = suggest(&request, &extends, sources, &|done, total| progress.show(done, total))?;
    drop(progress);
    output::report(sources, &advice.warnings);
    if let Some(destination) = &destination {
        destination.protect(&files, sources)?;
        destination.write(&advice.description)?;
    }
    if destination.is_some_and(|destination| destination.is_standard_output()) {
        output::note(&advice.to_string());
        return Ok(());
    }
    Destination::STANDARD_OUTPUT.write(advice.to_string())
}

/// What a description in this file must call the machine.
fn name_from(file: &Path, isa: &str) -> String {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
    let Some(folder) = folder.filter(|_| BUILT_IN.iter().all(|built_in| built_in.0 != isa)) else {
        return isa.to_owned();
    };
    let [folder, path] = [folder, Path::new(isa)].map(|path| path.canonicalize().unwrap_or_else(|_| path.to_owned()));
    Path::new(".").join(pathdiff::diff_paths(&path, folder).unwrap_or(path)).display().to_string()
}
