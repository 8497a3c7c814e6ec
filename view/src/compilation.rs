//! One draft, compiled for one configuration as far as it will go.

use std::sync::Arc;

use isakit_assembler::{DebugInfo, Module};
use isakit_compiler::{Compiler, Model, Options, Program, Stages, analyse};
use isakit_reports::{Build, Compiled, Recipe, integer};
use isakit_source::threads::while_working;
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources, Span};
use isakit_spec::Machine;

use crate::subject::{Configuration, Draft, Subject};

/// Each stage is there if all went well up to it.
#[derive(Default)]
pub struct Compilation {
    pub sources: Sources,
    /// The warnings, and the errors that ended it.
    pub diagnostics: Diagnostics,
    pub front: Option<Front>,
    pub registers: Option<[usize; 2]>,
    pub program: Option<Program>,
    pub code: Option<(Module, Vec<Stages>)>,
    pub linked: Option<Linked>,
}

/// What the front ends are given.
pub struct Front {
    pub machine: Arc<Machine>,
    /// The draft is the first.
    pub files: Vec<FileId>,
    pub options: Options,
}

pub struct Linked {
    pub elf: Vec<u8>,
    pub spans: Vec<(u64, Span)>,
}

impl Compilation {
    pub fn new(subject: &Subject, draft: &Draft, configuration: &Configuration, sources: Sources) -> Compilation {
        let mut compilation = Compilation { sources, ..Compilation::default() };
        let errors = compilation.advance(subject, draft, configuration).err().unwrap_or_default();
        compilation.diagnostics.splice(..0, errors);
        compilation
    }

    fn advance(&mut self, subject: &Subject, draft: &Draft, configuration: &Configuration) -> Result<(), Diagnostics> {
        let machine = Arc::new(subject.machine(&mut self.sources, configuration)?);
        Model::check(&machine)?;
        let inputs = subject.inputs(&mut self.sources, draft)?;
        self.sources = subject.confine(&self.sources);
        let recipe = Recipe::of(Options {
            level: configuration.level()?,
            args: arguments(&draft.arguments)?,
            allow_surplus_args: true,
            keeps_versions: true,
            ..subject.options.clone()
        });
        let build = Build::new(&mut self.sources, &machine, &inputs, &recipe)?;
        let mut options = recipe.options_for(&inputs);
        options.outside.iter_mut().for_each(|outside| build.add_names(&mut outside.names));
        let front = self.front.insert(Front { machine: machine.clone(), files: inputs.compiled.clone(), options });

        let (sources, model) = (&self.sources, Model::of(&machine));
        // Functions with no `main` are still worth seeing. Only the run is then missing.
        let analyse_somehow = || match analyse(sources, &front.files, model, &front.options) {
            Ok(program) => Ok((program, None)),
            Err(errors) => {
                let library = Options { require_entry: false, outside: None, ..front.options.clone() };
                analyse(sources, &front.files, model, &library).map_err(|_| errors.clone()).map(|it| (it, Some(errors)))
            }
        };
        let (analysed, compiler) = while_working(analyse_somehow, |has_time| {
            Compiler::new(machine.clone()).inspect(|compiler| compiler.prepare(has_time))
        });
        self.registers = compiler.as_ref().ok().map(|it| it.register_range().into_inner().into());
        let (program, cannot_start) = analysed?;
        let program = self.program.insert(program);
        self.diagnostics.extend_from_slice(program.warnings());

        let (module, _) = self.code.insert(compiler?.generate_in_stages(program, configuration.registers)?);
        if let Some(errors) = cannot_start {
            return Err(errors.into_iter().map(Diagnostic::into_warning).collect());
        }
        let executable = build.linked(Some(Compiled::of(module.clone(), program)))?;
        self.linked = Some(Linked { elf: executable.to_elf_with(&machine, DebugInfo::Lines), spans: executable.spans });
        Ok(())
    }
}

fn arguments(text: &str) -> Result<Vec<i128>, Diagnostic> {
    let words = text.split([' ', ',']).filter(|word| !word.is_empty());
    words
        .map(|word| integer(word).map_err(|cause| Diagnostic::new(format!("bad argument `{word}`: {cause}"))))
        .collect()
}
