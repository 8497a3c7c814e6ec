//! The `isakit` command: it reads the command line, hands over to a module of [`commands`], and reports what went wrong.

mod commands;
mod help;
mod images;
mod input;
mod job;
mod options;
mod output;
mod tracing;

use std::process::ExitCode;
use std::thread;

use clap::FromArgMatches;
use isakit_source::{Diagnostic, Diagnostics, Sources};

use self::help::CommandLine;

const BAD_INPUT: u8 = 1;
const BAD_USAGE: u8 = 2;
/// `run` leaves every other status to the program.
const RUN_FAILED: u8 = 125;

enum Error {
    /// The command line asks for something that makes no sense.
    Usage(Diagnostic),
    Input(Diagnostics),
}

type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn usage(message: impl Into<String>) -> Error {
        Error::Usage(Diagnostic::new(message))
    }
}

impl From<Diagnostics> for Error {
    fn from(errors: Diagnostics) -> Error {
        Error::Input(errors)
    }
}

impl From<Diagnostic> for Error {
    fn from(error: Diagnostic) -> Error {
        Error::Input(error.into())
    }
}

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| output::note(&format!("error: internal error: {panic}\n"))));
    // Looked at by hand, as it decides the status of a command line that does not parse.
    let is_run = std::env::args_os().nth(1).is_some_and(|command| command == "run");
    let failure = |status| if is_run { RUN_FAILED } else { status };
    let worker = thread::Builder::new().stack_size(isakit_reports::STACK_BYTES).spawn(execute);
    let result = match worker {
        Ok(worker) => worker.join().unwrap_or(Err(BAD_INPUT)),
        Err(cause) => {
            output::note(&format!("error: cannot start a thread: {cause}\n"));
            Err(BAD_INPUT)
        }
    };
    result.unwrap_or_else(failure).into()
}

/// The exit status, as an error if the failure is ours and not the program's.
fn execute() -> Result<u8, u8> {
    isakit_reports::widen_heap();
    let command =
        match help::command_line().try_get_matches().and_then(|matches| CommandLine::from_arg_matches(&matches)) {
            Ok(line) => line.command,
            Err(message) => {
                // There is nowhere left to report that a message could not be shown.
                let _ = message.print();
                return if message.use_stderr() { Err(BAD_USAGE) } else { Ok(0) };
            }
        };
    let mut sources = Sources::default();
    command.execute(&mut sources).map_err(|error| {
        let (errors, status) = match error {
            Error::Usage(error) => (error.into(), BAD_USAGE),
            Error::Input(errors) => (errors, BAD_INPUT),
        };
        output::report(&sources, &errors);
        status
    })
}
