//! One program on one machine: what `run`, `build` and `disasm` start from.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use isakit_compiler::{Compiler, Level, Model, Options, analyse};
use isakit_reports::{Advice, Build, Compiled, Inputs, Recipe, Trial};
use isakit_source::threads::while_working;
use isakit_source::{Diagnostic, Diagnostics, Sources};
use isakit_spec::Machine;

use crate::input::Input;
use crate::options::{self, DEFAULT_ISA, Layout, Translation};
use crate::{Error, Result};

#[derive(Clone, clap::Args)]
pub struct JobArguments {
    /// C (.c), Tin (.tin), assembly (.s, .S, .asm), objects and archives, one ELF executable, or images (.hex, .bin)
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A built-in machine, or a description file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_ISA)]
    isa: String,
    /// Let the compiler use only the first N registers
    #[arg(long, value_name = "N")]
    registers: Option<usize>,
    /// How to optimise [default: 2, or as the objects were compiled; 0 in `debug`]
    #[arg(short = 'O', value_parser = options::level())]
    pub level: Option<Level>,
    /// Run the program once unseen, and compile it again for the ways that it took
    #[arg(long)]
    profile_guided: bool,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    translation: Translation,
}

pub struct Job {
    pub inputs: Inputs,
    pub machine: Arc<Machine>,
    /// There is one only if there is C or Tin, so a machine that cannot be compiled for still runs assembly.
    compiler: Option<OnceLock<Result<Compiler, Diagnostic>>>,
    pub options: Options,
    pub registers: Option<usize>,
    pub warnings: Warnings,
    pub input: Input,
    is_guided: bool,
    /// What `--layout auto` did, which is said once the command has accepted it.
    layout_summary: Option<String>,
    pub recipe: Recipe,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Shown,
    Hidden,
    Fatal,
}

impl Warnings {
    pub fn report(self, sources: &Sources, warnings: &[Diagnostic]) -> Result<(), Diagnostics> {
        let as_error =
            |it: &Diagnostic| Diagnostic { is_warning: false, ..it.clone() }.help("`-Werror` makes it an error");
        match self {
            Warnings::Fatal if !warnings.is_empty() => return Err(warnings.iter().map(as_error).collect()),
            Warnings::Shown => crate::output::report(sources, warnings),
            _ => {}
        }
        Ok(())
    }
}

impl Job {
    pub fn new(arguments: JobArguments, sources: &mut Sources) -> Result<Job> {
        let JobArguments { files, isa, registers, level, profile_guided, layout, translation } = arguments;
        let machine = isakit_spec::load(sources, &isa, &translation.settings);
        let (machine, inputs) = both(machine.map(Arc::new), Inputs::read(sources, &files))?;
        let recipe = translation.recipe(std::slice::from_ref(&inputs), level.is_some(), registers.is_some())?;
        if profile_guided && !inputs.has_compiled() {
            return Err(Error::usage("`--profile-guided` is for C or Tin, and there is none"));
        }
        let mut job = Job { is_guided: profile_guided, ..Job::of(machine, inputs, recipe, level, registers)? };
        if layout.is_auto() {
            job.split_arrays(sources)?;
        }
        Ok(job)
    }

    /// The inner error is that the program did not exit.
    pub fn advise(
        &self,
        sources: &Sources,
        simulation: isakit_simulator::Options,
    ) -> Result<Result<Advice, Diagnostic>> {
        let compiler = self.compiler()?.filter(|_| !self.inputs.compiled.is_empty());
        let compiler = compiler.ok_or_else(|| Error::usage("layouts are changed in C or Tin, and there is none"))?;
        let Job { machine, inputs, recipe, registers, .. } = self;
        let (level, registers) = (self.options.level, *registers);
        let input = &|| Box::new(self.input.for_training()) as _;
        Ok(Trial { sources, machine, compiler, inputs, recipe, level, registers, simulation, input }.advise()?)
    }

    fn split_arrays(&mut self, sources: &Sources) -> Result<()> {
        self.layout_summary = Some(match self.advise(sources, Default::default())? {
            Ok(advice) => {
                self.inputs.rewrite(sources, &advice.rewrites);
                self.options.other_c = self.recipe.options_for(&self.inputs).other_c;
                advice.summary()
            }
            Err(stop) => format!("warning: {}", stop.message),
        });
        Ok(())
    }

    pub fn of(
        machine: Arc<Machine>,
        inputs: Inputs,
        recipe: Recipe,
        level: Option<Level>,
        registers: Option<usize>,
    ) -> Result<Job> {
        let options = Options { level: level.unwrap_or_else(|| inputs.level()), ..recipe.options_for(&inputs) };
        let compiler = inputs.has_compiled().then(|| Model::check(&machine).map(|()| OnceLock::new())).transpose()?;
        let registers = registers.or_else(|| inputs.registers());
        let (warnings, input) = Default::default();
        Ok(Job {
            inputs,
            machine,
            compiler,
            options,
            registers,
            warnings,
            input,
            is_guided: false,
            layout_summary: None,
            recipe,
        })
    }

    /// For a command's only job. Freeing all that has been derived would take a thirtieth of a small one's time.
    pub fn until_exit(self) -> ManuallyDrop<Job> {
        ManuallyDrop::new(self)
    }

    pub fn compiler(&self) -> Result<Option<&Compiler>, Diagnostic> {
        let derived = self.compiler.as_ref().map(|cell| cell.get_or_init(|| Compiler::new(self.machine.clone())));
        derived.map(|derived| derived.as_ref().map_err(Clone::clone)).transpose()
    }

    /// Training needs a whole program, and takes input that only a plain run is given again.
    pub fn refuse_training(&self, purpose: &str) -> Result<()> {
        let option = if self.is_guided { "--profile-guided" } else { "--layout auto" };
        let error = || Diagnostic::new(format!("`{option}` cannot be used for {purpose}"));
        if self.is_guided || self.layout_summary.is_some() {
            Err(Error::Usage(error().help("`build` an executable with it, and use that")))
        } else {
            Ok(())
        }
    }

    /// For a product that is not linked: each object then stands for its code.
    pub fn ignore_ir(&mut self) {
        self.inputs.ignore_ir();
        self.compiler.take_if(|_| self.inputs.compiled.is_empty());
    }

    /// All but the C, Tin and IR, ready to link, and the code of those.
    pub fn translate(&self, sources: &mut Sources) -> Result<(Build<'_>, Option<Compiled>), Diagnostics> {
        let mut options = self.options.clone();
        let build = Build::new(sources, &self.machine, &self.inputs, &self.recipe)
            .and_then(|build| self.warnings.report(sources, &build.warnings).map(|()| build));
        if let (Ok(build), Some(outside)) = (&build, &mut options.outside) {
            build.add_names(&mut outside.names);
        }
        let compiled = self.compiler.as_ref().map(|_| self.compile(sources, &options, build.as_ref().ok())).transpose();
        self.compiler()?;
        let (compiled, build) = both(compiled, build)?;
        self.layout_summary.iter().for_each(|summary| crate::output::note(&format!("{summary}\n")));
        Ok((build, compiled))
    }

    /// The first phase knows only the data model, so another thread derives the back end's rules meanwhile.
    fn compile(&self, sources: &Sources, options: &Options, build: Option<&Build>) -> Result<Compiled, Diagnostics> {
        let (program, compiler) = while_working(
            || analyse(sources, &self.inputs.compiled, Model::of(&self.machine), options),
            |has_time| self.compiler().inspect(|compiler| compiler.iter().for_each(|it| it.prepare(has_time))),
        );
        let (compiler, program) = (compiler?.expect("there is code to compile"), program?);
        self.warnings.report(sources, program.warnings())?;
        let train = |build: &Build| build.train(compiler, &program, self.registers, &mut self.input.for_training());
        let trained = build.filter(|_| self.is_guided).map(train).transpose()?;
        Compiled::new(compiler, trained.as_ref().unwrap_or(&program), self.registers)
    }

    /// Lets a program with nowhere to start be listed as a library. If it has other mistakes, they are met again later.
    pub fn allow_library(&mut self, sources: &Sources) {
        if self.compiler.is_some() && self.inputs.is_only_compiled() {
            let quick = Options { level: Level::O0, ..self.options.clone() };
            if analyse(sources, &self.inputs.compiled, Model::of(&self.machine), &quick).is_err() {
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
