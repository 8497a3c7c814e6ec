//! One program on one machine: what `run`, `build` and `disasm` start from.

use std::path::PathBuf;
use std::sync::Arc;

use isakit_assembler::Module;
use isakit_compiler::{Compiler, Level, Options, analyse};
use isakit_reports::{Build, Inputs, Recipe};
use isakit_source::{Diagnostics, Sources};
use isakit_spec::Machine;

use crate::Result;
use crate::options::{self, DEFAULT_ISA, Translation};

#[derive(Clone, clap::Args)]
pub struct JobArguments {
    /// C (.c), Tin (.tin), assembly (.s, .S, .asm) and objects, or one ELF executable
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A built-in machine, or a description file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_ISA)]
    isa: String,
    /// Let the compiler use only the first N registers
    #[arg(long, value_name = "N")]
    registers: Option<usize>,
    /// How to optimise [default: 2, or 0 in `debug`]
    #[arg(short = 'O', value_parser = options::level())]
    pub level: Option<Level>,
    #[command(flatten)]
    translation: Translation,
}

pub struct Job {
    pub inputs: Inputs,
    pub machine: Arc<Machine>,
    /// There is one only if there is C or Tin, so a machine that cannot be compiled for still runs assembly.
    pub compiler: Option<Compiler>,
    pub options: Options,
    pub registers: Option<usize>,
    recipe: Recipe,
}

impl Job {
    pub fn new(arguments: JobArguments, sources: &mut Sources) -> Result<Job> {
        let JobArguments { files, isa, registers, level, translation } = arguments;
        let machine = isakit_spec::load(sources, &isa, &translation.settings);
        let (machine, inputs) = both(machine.map(Arc::new), Inputs::read(sources, &files))?;
        let recipe = translation.recipe(std::slice::from_ref(&inputs), level.is_some(), registers.is_some())?;
        let options = Options { level: level.unwrap_or_default(), ..recipe.options_for(&inputs) };
        let compiler = inputs.has_compiled().then(|| Compiler::new(machine.clone())).transpose()?;
        Ok(Job { inputs, machine, compiler, options, registers, recipe })
    }

    /// All but the C and Tin, ready to link, and the code of those.
    pub fn translate(&self, sources: &mut Sources) -> Result<(Build<'_>, Option<Module>), Diagnostics> {
        let (build, mut options) =
            (Build::new(sources, &self.machine, &self.inputs, &self.recipe), self.options.clone());
        if let (Ok(build), Some(outside)) = (&build, &mut options.outside) {
            build.add_names(outside);
        }
        let compile = |compiler: &Compiler| {
            let program = analyse(sources, &self.inputs.compiled, compiler.model(), &options)?;
            crate::output::report(sources, program.warnings());
            compiler.generate(&program, self.registers)
        };
        let (compiled, build) = both(self.compiler.as_ref().map(compile).transpose(), build)?;
        Ok((build, compiled))
    }

    /// Lets a program with nowhere to start be listed as a library. If it has other mistakes, they are met again later.
    pub fn allow_library(&mut self, sources: &Sources) {
        if let Some(compiler) = &self.compiler {
            let quick = Options { level: Level::O0, ..self.options.clone() };
            if analyse(sources, &self.inputs.compiled, compiler.model(), &quick).is_err() {
                (self.options.require_entry, self.options.outside) = (false, None);
            }
        }
    }
}

/// Keeps the errors of both sides, so that one run reports them all.
pub fn both<A, B>(first: Result<A, Diagnostics>, second: Result<B, Diagnostics>) -> Result<(A, B), Diagnostics> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (first, second) => Err(first.err().into_iter().chain(second.err()).flatten().collect()),
    }
}
