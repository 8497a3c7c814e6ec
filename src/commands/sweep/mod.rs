//! `isakit sweep` and `isakit merge`: measure programs across a design space, here or in shards, and report.

mod progress;
mod slurm;
mod study;

use std::path::{Path, PathBuf};

use isakit_source::{Diagnostic, Sources};
use isakit_sweep::{Cache, Format, Part, Report, Results, Shard, Sweep};

pub(super) use self::progress::Progress;
use self::slurm::Slurm;
use self::study::StudyArguments;
use crate::options::one_of;
use crate::output::{self, Destination};
use crate::{Error, Result};

/// Each with the extension that chooses it.
const FORMATS: [(&str, &str, Format); 6] = [
    ("table", "txt", Format::Table),
    ("csv", "csv", Format::Csv),
    ("json", "json", Format::Json),
    ("markdown", "md", Format::Markdown),
    ("html", "html", Format::Html),
    ("svg", "svg", Format::Svg),
];
const SHARD_EXTENSION: &str = "shard";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    study: StudyArguments,
    #[command(flatten)]
    output: Output,
    /// Neither use nor keep stored results
    #[arg(long)]
    no_cache: bool,
    /// Say how much work was done, and how much the cache saved
    #[arg(long, short)]
    verbose: bool,
    /// Run only the Kth of N shares of the points, and write it to `-o` for `isakit merge`
    #[arg(long, value_name = "K/N", help_heading = "Clusters")]
    shard: Option<Shard>,
    #[command(flatten)]
    slurm: Slurm,
}

#[derive(clap::Args)]
pub struct MergeArguments {
    #[command(flatten)]
    study: StudyArguments,
    #[command(flatten)]
    output: Output,
    /// What `sweep --shard` wrote: files, or folders of files named `*.shard`
    #[arg(long = "from", value_name = "SHARD", required = true, num_args = 1..)]
    shards: Vec<PathBuf>,
}

#[derive(clap::Args)]
struct Output {
    /// How to write the report [default: by OUT's extension, or `table`]
    #[arg(long, value_parser = one_of(FORMATS.map(|(name, _, format)| (name, format))))]
    format: Option<Format>,
    /// Write only these tables of the report
    #[arg(long = "show", value_name = "TABLES", value_delimiter = ',', value_parser = one_of(Part::ALL))]
    parts: Vec<Part>,
    /// Write the report to this file
    #[arg(short = 'o', value_name = "OUT")]
    path: Option<PathBuf>,
}

/// Where and how a report is to be written.
struct Writer {
    destination: Destination,
    format: Format,
    parts: Vec<Part>,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let Arguments { study, mut output, no_cache, verbose, shard, slurm } = arguments;
    match (shard, slurm.task_output(shard)) {
        (_, Some(path)) => output.path = Some(path),
        (Some(_), None) if slurm.is_wanted() => return Err(Error::usage("`--slurm` chooses the shards itself")),
        (Some(_), None) if output.path.is_none() => return Err(Error::usage("`--shard` needs `-o` to name its file")),
        _ => {}
    }
    // These know the working folder, which a study file changes.
    let cache = if no_cache { Cache::default() } else { Cache::from_environment()? };
    let cluster = shard.is_none().then(|| slurm.cluster()).transpose()?.flatten();
    let writer = Writer::new(output, &study)?;
    let sweep = study.sweep(sources)?;
    writer.protect(&sweep, &[], sources)?;
    if let Some(cluster) = cluster {
        return cluster.run(&sweep, |results| writer.write(&sweep, results, sources));
    }

    let progress = Progress::new("points");
    let mut results = sweep.run(shard.unwrap_or(Shard::WHOLE), &cache, &|done, total| progress.show(done, total))?;
    drop(progress);
    results.warnings.extend(cache.trouble());
    if verbose {
        output::note(&format!("{}\n", results.work));
    }
    let Some(shard) = shard else { return writer.write(&sweep, results, sources) };
    output::report(sources, &results.warnings);
    writer.protect(&sweep, &[], sources)?;
    writer.destination.write(sweep.shard_file(shard, results))
}

pub fn merge(MergeArguments { study, output, shards }: MergeArguments, sources: &mut Sources) -> Result<()> {
    let shards = shards.iter().map(|path| shard_files(&absolute(path)?)).collect::<Result<Vec<_>>>()?.concat();
    let writer = Writer::new(output, &study)?;
    let sweep = study.sweep(sources)?;
    writer.protect(&sweep, &shards, sources)?;
    writer.write(&sweep, sweep.merge(&shards)?, sources)
}

impl Writer {
    fn new(Output { format, parts, path }: Output, study: &StudyArguments) -> Result<Writer> {
        let extension = path.as_deref().and_then(Path::extension).unwrap_or_default();
        let implied = FORMATS.iter().find(|format| extension.eq_ignore_ascii_case(format.1)).map(|format| format.2);
        let format = format.or(implied).unwrap_or_default();
        if format.is_for_programs() && parts.len() > 1 {
            return Err(Error::usage("CSV and JSON hold one table, so `--show` may name only one"));
        }
        let moves = study.file().is_some() && path.as_deref() != Some(Path::new("-"));
        let destination = Destination::new(if moves { path.as_deref().map(absolute).transpose()? } else { path })?;
        destination.protect(&Vec::from_iter(study.file().map(Path::to_owned)), &Sources::default())?;
        Ok(Writer { destination, format, parts })
    }

    fn protect(&self, sweep: &Sweep, more: &[PathBuf], sources: &Sources) -> Result<()> {
        let programs = sweep.inputs().iter().flat_map(|inputs| inputs.paths.clone());
        let streams = sweep.study().programs.iter().flat_map(|program| program.input.iter().chain(&program.expected));
        let files = programs.chain(streams.map(|path| path.text.clone().into())).chain(more.iter().cloned());
        self.destination.protect(&Vec::from_iter(files), sources)
    }

    fn write(&self, sweep: &Sweep, mut results: Results, sources: &Sources) -> Result<()> {
        let warnings = std::mem::take(&mut results.warnings);
        let report = Report::new(sweep, results)?;
        // Only now are the files that the programs include known.
        self.protect(sweep, &Vec::from_iter(report.files.iter().map(PathBuf::from)), sources)?;
        let text = self.format.render(&report, &self.parts);
        // Failed points may be why a table is missing.
        let text = text.map_err(|error| Vec::from_iter(report.errors.iter().cloned().chain([error])))?;
        self.destination.write(text)?;
        output::report(sources, &warnings);
        if report.errors.is_empty() { Ok(()) } else { Err(report.errors.into()) }
    }
}

fn shard_files(path: &Path) -> Result<Vec<PathBuf>> {
    let Ok(entries) = path.read_dir() else { return Ok(vec![path.to_owned()]) };
    let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == SHARD_EXTENSION));
    paths.sort();
    Ok(paths)
}

fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)
        .map_err(|cause| Diagnostic::new(format!("cannot use `{}`: {cause}", path.display())))?)
}
