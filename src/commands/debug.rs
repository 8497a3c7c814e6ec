//! `isakit debug`: step through a program in a terminal, or by a script.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use isakit_assembler::DebugInfo;
use isakit_compiler::{Level, Variables};
use isakit_debugger::{Script, Target};
use isakit_source::{Diagnostic, Sources};
use signal_hook::consts::SIGINT;

use crate::job::{Job, JobArguments};
use crate::options::Simulation;
use crate::{Error, Result, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    #[command(flatten)]
    simulation: Simulation,
    /// Run the commands in this file, with no terminal
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let target = build(&arguments, sources)?;
    let mut rebuild = || {
        let mut sources = Sources::default();
        build(&arguments, &mut sources).map_err(|error| match error {
            Error::Usage(error) => sources.render(&[error], false),
            Error::Input(errors) => sources.render(&errors, false),
        })
    };
    let Some(path) = &arguments.script else {
        if !io::stdout().is_terminal() {
            let error = Diagnostic::new("standard output is not a terminal");
            return Err(Error::Usage(error.help("`--script FILE` runs commands without one")));
        }
        return Ok(isakit_terminal::run(target, &mut rebuild, output::allows_colour())?);
    };
    let file =
        sources.load(path).map_err(|cause| Diagnostic::new(format!("cannot read `{}`: {cause}", path.display())))?;
    let script = Script::parse(sources, file)?;
    // Ctrl-C ends a motion. If nothing has taken notice of it, a second one ends the process.
    let interrupt = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, interrupt.clone())
        .and_then(|_| signal_hook::flag::register(SIGINT, interrupt.clone()))
        .map_err(|cause| Diagnostic::new(format!("cannot catch Ctrl-C: {cause}")))?;
    Ok(script.run(target, &mut rebuild, (&mut io::stdin(), &mut io::stdout()), &interrupt)?)
}

fn build(arguments: &Arguments, sources: &mut Sources) -> Result<Target> {
    let mut job = Job::new(arguments.job.clone(), sources)?;
    job.refuse_training("debugging")?;
    job.options.level = arguments.job.level.unwrap_or(Level::O0);
    job.options.variables = Variables::InMemory;
    let (build, compiled) = job.translate(sources)?;
    let program = build.load_with(compiled, DebugInfo::Full { folder: "." })?;
    Ok(Target::new(&job.inputs.name, job.machine.clone(), program, arguments.simulation.options())?)
}
