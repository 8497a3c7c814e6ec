//! `isakit run`: build a program and simulate it.

use std::io;
use std::path::PathBuf;

use isakit_reports::{Costs, Row, exit_status, json_object, summary};
use isakit_simulator::{Outcome, Program, Stop};
use isakit_source::Sources;

use crate::job::{Job, JobArguments};
use crate::options::Simulation;
use crate::output::{self, Destination};
use crate::tracing::Tracing;
use crate::{RUN_FAILED, Result};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    pub job: JobArguments,
    #[command(flatten)]
    pub simulation: Simulation,
    /// Write the run's counts to this file as JSON
    #[arg(long, value_name = "OUT.json")]
    pub stats: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct TracedArguments {
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    tracing: Tracing,
}

pub fn execute(TracedArguments { arguments, tracing }: TracedArguments, sources: &mut Sources) -> Result<u8> {
    let stats = arguments.stats.map(|path| Destination::new(Some(path))).transpose()?;
    let mut job = Job::new(arguments.job, sources)?.until_exit();
    job.options.require_args = true;
    let (build, compiled) = job.translate(sources)?;
    let program = build.load(compiled)?;
    if let Some(stats) = &stats {
        stats.protect(&job.inputs.paths, sources)?;
        stats.protect(tracing.compare.as_slice(), sources)?;
    }

    let (outcome, verdict) = tracing.run(&job, &program, &arguments.simulation.options(), sources)?;
    let (costs, status) = (Costs::new(&program, &outcome), verdict.clone().and_then(|_| exit_status(&outcome)));
    let pipe_closed = matches!(&outcome.stop, Stop::OutputFailed(cause) if cause.kind() == io::ErrorKind::BrokenPipe);
    if !pipe_closed {
        output::report(sources, status.clone().err().as_slice());
        output::note(verdict.as_deref().unwrap_or_default());
        output::note(&summary(costs));
    }

    if let Some(stats) = stats {
        let mut row = stats_row(&job, &program, &outcome);
        verdict.err().iter().for_each(|error| row.fail(error));
        stats.write(json_object(&row))?;
    }
    Ok(status.unwrap_or(RUN_FAILED))
}

/// What `--stats` writes.
pub fn stats_row(job: &Job, program: &Program, outcome: &Outcome) -> Row {
    let compiler = job.compiler().unwrap_or_default();
    let mut row = Row {
        program: job.inputs.name.clone(),
        isa: job.machine.name.clone(),
        level: compiler.map(|_| job.options.level),
        registers: job.registers.or(compiler.map(|compiler| *compiler.register_range().end())),
        costs: Some(Costs::new(program, outcome)),
        ..Row::default()
    };
    match exit_status(outcome) {
        Ok(status) => row.exit_status = Some(status),
        Err(error) => row.fail(&error),
    }
    row
}
