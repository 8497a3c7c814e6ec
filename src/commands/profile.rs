//! `isakit profile`: where a program's cycles go, or a pipeline diagram of a stretch of its run.

use std::io::{self, Write};
use std::path::PathBuf;

use isakit_assembler::DebugInfo;
use isakit_compiler::Variables;
use isakit_debugger::{Host, Start, Target, read_some, stretch};
use isakit_profile::{Profile, Scope, format};
use isakit_reports::{exit_status, integer, json_object};
use isakit_simulator::Streams;
use isakit_simulator::stepper::Stepper;
use isakit_source::{Diagnostic, Sources};

use super::run::{self, stats_row};
use crate::job::Job;
use crate::output::{self, Destination};
use crate::{Error, Result};

const USUAL_TOP: usize = 10;
const USUAL_COUNT: u64 = 40;
const MAX_COUNT: u64 = 100_000;
const DIAGRAM_WIDTH: usize = 80;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    run: run::Arguments,
    /// What to write [default: report, or pipeline with --from, --visit or --count]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file; without one, the program's own output goes to standard error
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How many rows each table of the report has [default: 10]
    #[arg(long, value_name = "N", value_parser = integer::<usize>)]
    top: Option<usize>,
    /// Profile all of a program that marks a region
    #[arg(long)]
    whole_run: bool,
    /// Start a diagram after N instructions, or at a FUNCTION, FILE:LINE or *ADDRESS [default: the region, or 0]
    #[arg(long, value_name = "N|PLACE")]
    from: Option<String>,
    /// Start it when the run comes to that place for the Nth time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    visit: Option<u64>,
    /// How many instructions a diagram has [default: 40]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_COUNT))]
    count: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Tables for a terminal
    Report,
    /// Every figure
    Json,
    /// Call stacks, for flame graphs
    Folded,
    /// For KCachegrind
    Callgrind,
    /// A diagram of the stages, as text
    Pipeline,
    /// The same, for Konata
    Kanata,
}

/// Gives the program standard input, and drops its output.
struct InputOnly;

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let format = arguments.format()?;
    let destination = Destination::new(arguments.output.clone())?;
    let stats = arguments.run.stats.clone().map(|path| Destination::new(Some(path))).transpose()?;
    let mut job = Job::new(arguments.run.job.clone(), sources)?;
    if format.is_diagram() {
        job.refuse_training("a diagram")?;
    }
    // The code is the same as `run`'s, and its inlined calls are described.
    job.options.variables = Variables::Described;
    let (build, compiled) = job.translate(sources)?;
    let program = build.load_with(compiled, DebugInfo::Full { folder: "." })?;
    let target = Target::new(&job.inputs.name, job.machine.clone(), program, arguments.run.simulation.options())?;
    stats.iter().chain([&destination]).try_for_each(|output| output.protect(&job.inputs.paths, sources))?;
    if format.is_diagram() {
        return draw(&arguments, format, &target, &destination);
    }

    let is_shared = stats.iter().chain([&destination]).any(Destination::is_standard_output);
    let output: &mut dyn Write = if is_shared { &mut io::stderr() } else { &mut io::stdout() };
    let streams = Streams { input: &mut job.input.whole(), output, error: &mut io::stderr() };
    let profile = Profile::record(&target, if arguments.whole_run { Scope::WholeRun } else { Scope::Region }, streams);
    let row = stats_row(&job, &target.program, &profile.outcome);
    destination.write(match format {
        Format::Json => format::json(&profile, row.status()),
        Format::Folded => format::folded(&profile),
        Format::Callgrind => format::callgrind(&profile),
        _ => format::report(&profile, arguments.top.unwrap_or(USUAL_TOP)),
    })?;
    stats.iter().try_for_each(|stats| stats.write(json_object(&row)))?;
    exit_status(&profile.outcome).map(drop).map_err(|error| error.help("the profile covers the run up to there").into())
}

fn draw(arguments: &Arguments, format: Format, target: &Target, destination: &Destination) -> Result<()> {
    let place = arguments.from.as_deref();
    let start = match place.map(integer::<u64>) {
        Some(Ok(_)) if arguments.visit.is_some() => {
            return Err(Error::usage("`--visit` needs a place, and `--from` gives a number of instructions"));
        }
        Some(Ok(moment)) => Start::Moment(moment),
        _ => Start::Visit(place, arguments.visit.unwrap_or(1)),
    };
    let (diagram, ending) = stretch(target, start, arguments.count.unwrap_or(USUAL_COUNT), &mut InputOnly)?;
    destination.write(match format {
        Format::Kanata => format::kanata(&diagram),
        _ => isakit_debugger::text::printable(&diagram.text(DIAGRAM_WIDTH, None)) + "\n",
    })?;
    if let Some(ending) = ending {
        let note = Diagnostic { is_warning: true, ..Diagnostic::new("the run ends within the diagram") };
        output::report(&Sources::default(), &[note.help(ending)]);
    }
    Ok(())
}

impl Arguments {
    /// Refuses the options that the format has no use for.
    fn format(&self) -> Result<Format> {
        let for_diagrams =
            [("--from", self.from.is_some()), ("--visit", self.visit.is_some()), ("--count", self.count.is_some())];
        let implied = if for_diagrams.iter().any(|option| option.1) { Format::Pipeline } else { Format::Report };
        let format = self.format.unwrap_or(implied);
        let for_profiles = [("--whole-run", self.whole_run), ("--stats", self.run.stats.is_some())];
        let (misplaced, formats) = match format.is_diagram() {
            true => (&for_profiles[..], "does not apply to a diagram"),
            false => (&for_diagrams[..], "applies only to the formats `pipeline` and `kanata`"),
        };
        match misplaced.iter().find(|option| option.1) {
            Some((name, _)) => Err(Error::usage(format!("`{name}` {formats}"))),
            None if self.top.is_some() && format != Format::Report => {
                Err(Error::usage("`--top` applies only to the format `report`"))
            }
            None => Ok(format),
        }
    }
}

impl Format {
    fn is_diagram(self) -> bool {
        matches!(self, Format::Pipeline | Format::Kanata)
    }
}

impl Host for InputOnly {
    fn is_interrupted(&mut self, stepper: &Stepper) -> bool {
        stepper.output.take_new();
        false
    }

    fn read_input(&mut self, _: &Stepper) -> Option<Vec<u8>> {
        Some(read_some(&mut io::stdin()))
    }
}
