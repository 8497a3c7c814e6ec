//! One module for each subcommand.

mod build;
mod cc;
mod check;
mod debug;
mod disasm;
mod examples;
mod graph;
mod layout;
mod machines;
mod new;
mod profile;
mod run;
mod shell;
mod suggest;
mod sweep;
mod view;

use isakit_source::Sources;

use crate::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a program and simulate it
    Run(run::TracedArguments),
    /// Make an executable, a ROM image, an object, assembly, or a listing of a compiler stage
    Build(build::Arguments),
    /// Compile and link with a C compiler's flags, as `make CC="isakit cc"` does
    Cc(cc::Arguments),
    /// Measure programs across machines, register counts and any key of a description
    Sweep(sweep::Arguments),
    /// Report on a sweep that was run in shards
    Merge(sweep::MergeArguments),
    /// Find the instructions that would speed programs up, and those that they can do without
    Suggest(suggest::Arguments),
    /// Show where a program's cycles go, or draw its instructions in the pipeline
    Profile(profile::Arguments),
    /// Step through a program, forwards and backwards
    Debug(debug::Arguments),
    /// Export a syntax tree, or a graph of control flow, data flow, interference or calls
    Graph(graph::Arguments),
    /// Open a page that shows each step of the compiler's work as you type
    View(view::Arguments),
    /// Split arrays of structs into columns, or hot and cold parts, where that is safe and saves cycles
    Layout(layout::Arguments),
    /// List the instructions of an executable, an object or a source
    Disasm(disasm::Arguments),
    /// Write a description to start from
    New(new::Arguments),
    /// Find the mistakes in a description, show what C costs on it, or write its reference card
    Check(check::Arguments),
    /// List the built-in machines, or print the description of one
    Machines(machines::Arguments),
    /// Write out the example programs, descriptions and studies
    Examples(examples::Arguments),
    /// Print a script that completes commands and options in a shell
    Completions(shell::CompletionArguments),
    /// Print the manual page, for `man -l -`
    Man,
}

impl Command {
    /// Gives the exit status.
    pub fn execute(self, sources: &mut Sources) -> Result<u8> {
        match self {
            Command::Run(arguments) => return run::execute(arguments, sources),
            Command::Build(arguments) => build::execute(arguments, sources)?,
            Command::Cc(arguments) => cc::execute(arguments, sources)?,
            Command::Sweep(arguments) => sweep::execute(arguments, sources)?,
            Command::Merge(arguments) => sweep::merge(arguments, sources)?,
            Command::Suggest(arguments) => suggest::execute(arguments, sources)?,
            Command::Profile(arguments) => profile::execute(arguments, sources)?,
            Command::Debug(arguments) => debug::execute(arguments, sources)?,
            Command::Graph(arguments) => graph::execute(arguments, sources)?,
            Command::View(arguments) => view::execute(arguments, sources)?,
            Command::Layout(arguments) => layout::execute(arguments, sources)?,
            Command::Disasm(arguments) => disasm::execute(arguments, sources)?,
            Command::New(arguments) => new::execute(arguments)?,
            Command::Check(arguments) => return check::execute(arguments, sources),
            Command::Machines(arguments) => machines::execute(arguments, sources)?,
            Command::Examples(arguments) => examples::execute(arguments)?,
            Command::Completions(arguments) => shell::completions(arguments)?,
            Command::Man => shell::man()?,
        }
        Ok(0)
    }
}
