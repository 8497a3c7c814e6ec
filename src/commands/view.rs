//! `isakit view`: a page that shows each step of the compiler's work.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use isakit_compiler::{Level, Options};
use isakit_source::{Diagnostic, Sources};
use isakit_view::{Configuration, Server, Subject, snapshot};

use crate::options::{self, DEFAULT_ISA, Simulation, Translation};
use crate::output::{self, Destination};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The C or Tin file to show, which edits never change, and any others that the program needs [default: an example]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write a snapshot that needs no server
    #[arg(short, value_name = "PAGE.html")]
    output: Option<PathBuf>,
    /// The port to serve on [default: any that is free]
    #[arg(long, conflicts_with = "output")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long, conflicts_with = "output")]
    no_browser: bool,
    /// A built-in machine, or a description file; give two to compare them
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_ISA)]
    isa: Vec<String>,
    /// Let the compiler use only the first N registers; give two to compare them
    #[arg(long, value_name = "N", value_delimiter = ',')]
    registers: Vec<usize>,
    /// How to optimise; give two to compare them
    #[arg(short = 'O', value_parser = options::level(), default_value = "2")]
    level: Vec<Level>,
    #[command(flatten)]
    translation: Translation,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let subject = Subject {
        configurations: arguments.configurations()?,
        options: arguments.translation.added_to(Options::default())?,
        settings: arguments.translation.settings,
        simulation: arguments.simulation.options(),
        files: arguments.files,
    };
    subject.check(sources)?;
    if arguments.output.is_some() {
        let destination = Destination::new(arguments.output)?;
        let page = snapshot(&subject, sources)?;
        destination.protect(&subject.files, sources)?;
        return destination.write(page);
    }
    let failure = |cause| Diagnostic::new(format!("cannot serve the page: {cause}"));
    let server = Server::new(subject, arguments.port.unwrap_or(0)).map_err(failure)?;
    let address = server.address();
    Destination::STANDARD_OUTPUT.write(format!("{address}\n"))?;
    output::note("Open that address in a browser. Ctrl-C stops the server.\n");
    if !arguments.no_browser && io::stdout().is_terminal() {
        // Where there is no browser, the address will do.
        let _ = open::that_detached(address);
    }
    Ok(server.run().map_err(failure)?)
}

impl Arguments {
    fn configurations(&self) -> Result<Vec<Configuration>> {
        let count = self.isa.len().max(self.registers.len()).max(self.level.len());
        if count > 2 {
            return Err(Error::usage(
                "the page compares two configurations: give `--isa`, `--registers` or `-O` at most twice",
            ));
        }
        fn nth<T: Clone>(values: &[T], index: usize) -> Option<T> {
            values.get(index).or(values.last()).cloned()
        }
        let configuration = |index| {
            Configuration::new(
                nth(&self.isa, index).unwrap_or_default(),
                nth(&self.registers, index),
                nth(&self.level, index).unwrap_or_default(),
            )
        };
        Ok((0..count).map(configuration).collect())
    }
}
