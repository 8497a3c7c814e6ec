//! The options that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use isakit_compiler::{Level, Options, pass_names};
use isakit_reports::{Inputs, Recipe, definition, integer};
use isakit_simulator::Engine;
use isakit_source::Diagnostic;

use crate::{Error, Result};

pub const DEFAULT_ISA: &str = "risc32";

#[derive(Clone, clap::Args)]
pub struct Translation {
    /// Change any key of the description, such as `params.registers=16`
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<String>,
    /// Start at this function in place of `main`
    #[arg(long, value_name = "FUNCTION")]
    entry: Option<String>,
    /// Pass an integer to the first function; repeat it for each parameter
    #[arg(long = "arg", value_name = "N", allow_hyphen_values = true, value_parser = integer::<i128>)]
    args: Vec<i128>,
    /// Skip an optimisation pass, such as `inline`
    #[arg(long = "disable", value_name = "PASS")]
    disabled: Vec<String>,
    /// Check the IR and every register allocation
    #[arg(long)]
    verify: bool,
    /// Look in this folder for files that C or assembly includes
    #[arg(short = 'I', value_name = "FOLDER")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro for C, or a symbol for assembly
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
}

#[derive(clap::Args)]
pub struct Simulation {
    /// Stop the program after this many instructions
    #[arg(long, value_name = "N", value_parser = integer::<u64>)]
    max_instructions: Option<u64>,
    /// Simulate with the interpreter alone, or translate hot code for the host
    #[arg(long, default_value = "jit", value_parser = one_of([("reference", Engine::Reference), ("jit", Engine::Jit)]))]
    engine: Engine,
    /// Count one cycle for every instruction
    #[arg(long)]
    no_timing: bool,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Layout {
    /// With `auto`, first make the changes that `isakit layout` proposes, in memory
    #[arg(long, default_value = "off", action = clap::ArgAction::Set, value_parser = one_of([("off", false), ("auto", true)]))]
    layout: bool,
}

impl Layout {
    pub fn is_auto(self) -> bool {
        self.layout
    }
}

impl Translation {
    pub fn recipe(&self, programs: &[Inputs], has_level: bool, has_registers: bool) -> Result<Recipe> {
        self.refuse_unused(programs, has_level, has_registers)?;
        Ok(Recipe::of(self.added_to(Options::default())?))
    }

    /// Refuses any option that none of the programs has a use for. The command says whether it was given the two that
    /// it declares for itself.
    pub fn refuse_unused(&self, programs: &[Inputs], has_level: bool, has_registers: bool) -> Result<()> {
        if !programs.iter().any(Inputs::has_compiled) {
            let given = [
                ("--registers", has_registers),
                ("-O", has_level),
                ("--entry", self.entry.is_some()),
                ("--arg", !self.args.is_empty()),
                ("--disable", !self.disabled.is_empty()),
                ("--verify", self.verify),
            ];
            refuse("C or Tin", &given)?;
        }
        if !programs.iter().any(|inputs| inputs.has_c() || inputs.has_assembly()) {
            refuse("C or assembly", &[("-I", !self.include_dirs.is_empty()), ("-D", !self.defines.is_empty())])?;
        }
        Ok(())
    }

    pub fn added_to(&self, mut options: Options) -> Result<Options> {
        self.check_passes()?;
        options.include_dirs.extend(self.include_dirs.iter().cloned());
        options.defines.extend(self.defines.iter().map(|define| definition(define)));
        options.disabled.extend(self.disabled.iter().cloned());
        Ok(Options { entry: self.entry.clone(), args: self.args.clone(), verify: self.verify, ..options })
    }

    fn check_passes(&self) -> Result<()> {
        let passes = Vec::from_iter(pass_names());
        let Some(unknown) = self.disabled.iter().find(|name| !passes.contains(&name.as_str())) else { return Ok(()) };
        let error = Diagnostic::new(format!("there is no pass named `{unknown}`")).suggest(unknown, passes.clone());
        Err(Error::Usage(error.help(format!("the passes are {}", passes.join(", ")))))
    }
}

impl Simulation {
    pub fn options(&self) -> isakit_simulator::Options {
        isakit_simulator::Options {
            engine: self.engine,
            timing: !self.no_timing,
            max_instructions: self.max_instructions,
        }
    }
}

pub fn level() -> impl TypedValueParser<Value = Level> {
    one_of([("0", Level::O0), ("1", Level::O1), ("2", Level::O2), ("s", Level::Os)])
}

/// Chooses among values whose types know nothing of the command line.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices = Vec::from_iter(choices);
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0))
        .map(move |name| choices.iter().find(|choice| choice.0 == name).expect("the name was offered").1)
}

fn refuse(language: &str, options: &[(&str, bool)]) -> Result<()> {
    match options.iter().find(|(_, is_given)| *is_given) {
        Some((name, _)) => {
            Err(Error::usage(format!("`{name}` applies only to {language}, and no input is {language}")))
        }
        None => Ok(()),
    }
}

pub fn setting(text: &str) -> Result<String, &'static str> {
    if text.contains('=') { Ok(text.to_owned()) } else { Err("a setting is written KEY=VALUE") }
}
