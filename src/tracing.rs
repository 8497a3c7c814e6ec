//! What `run` does for hardware: writing a trace, and comparing with one.

use std::io::{self, Write};
use std::path::PathBuf;

use isakit_reports::{Comparison, Inputs, trace_line};
use isakit_simulator::steps::{Step, follow};
use isakit_simulator::{Options, Outcome, Program, Stop, Streams};
use isakit_source::{Diagnostic, Sources};

use crate::Result;
use crate::job::Job;
use crate::output::Destination;

#[derive(clap::Args)]
pub struct Tracing {
    /// Write a line for each instruction, with its register and memory writes
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Stop at the first difference from this trace, and explain it
    #[arg(long, value_name = "TRACE")]
    pub compare: Option<PathBuf>,
}

impl Tracing {
    /// Runs the program. With the outcome comes what the comparison found, or why the run was cut short.
    pub fn run(
        &self,
        job: &Job,
        program: &Program,
        options: &Options,
        sources: &mut Sources,
    ) -> Result<(Outcome, Result<String, Diagnostic>)> {
        let machine = &*job.machine;
        let streams = Streams { input: &mut job.input.whole(), output: &mut io::stdout(), error: &mut io::stderr() };
        if self.trace.is_none() && self.compare.is_none() {
            return Ok((isakit_simulator::run(machine, program, options, streams), Ok(String::new())));
        }
        let file = self.compare.as_ref().map(|path| Inputs::load(sources, path)).transpose()?;
        let compare = |file| Comparison::new(machine, file, &sources.file(file).text);
        let mut comparison = file.map(compare).transpose()?;
        let open = |path: &PathBuf| {
            let destination = Destination::new(Some(path.clone()))?;
            destination.protect(&job.inputs.paths, sources)?;
            destination.open()
        };
        let mut trace = self.trace.as_ref().map(open).transpose()?;

        let unwritable = |cause: io::Error| Diagnostic::new(format!("cannot write the trace: {cause}"));
        let mut observe = |step: &Step| {
            if let Some(trace) = &mut trace {
                writeln!(trace, "{}", trace_line(machine, step)).map_err(unwritable)?;
            }
            comparison.as_mut().map_or(Ok(()), |comparison| comparison.check(step))
        };
        let mut result = Ok(());
        let outcome = follow(machine, program, options, streams, &mut |step| {
            result = observe(step);
            result.is_ok()
        });
        let result = result.and(trace.map_or(Ok(()), |mut trace| trace.flush()).map_err(unwritable));
        let result = result.and_then(|()| match &mut comparison {
            Some(comparison) if matches!(outcome.stop, Stop::Exit(_)) => comparison.check_end(),
            _ => Ok(()),
        });
        Ok((outcome, result.map(|()| comparison.map(|it| it.summary()).unwrap_or_default())))
    }
}
