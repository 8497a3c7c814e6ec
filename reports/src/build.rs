//! The one path from a program's inputs to an executable.

use std::borrow::Cow;
use std::sync::Arc;

use isakit_assembler::{
    DebugInfo, Executable, Module, Names, assemble, assemble_parts, check_machine, executable_of_roms, link,
    read_object,
};
use isakit_compiler::{Compiler, Model, Options, Outside, analyse, has_main, is_in_library, preprocess};
use isakit_simulator::Program;
use isakit_source::{Diagnostic, Diagnostics, Sources};
use isakit_spec::{Machine, image};

use crate::inputs::{Binary, Inputs, Part, is_compiled};

/// How to translate sources, whichever they are and whatever the machine.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// Its folders serve assembly too.
    pub compiler: Options,
    /// What is defined for assembly that is not preprocessed.
    pub symbols: Vec<(String, String)>,
}

/// A program on one machine, with all but its C, Tin and IR translated. That is left to the caller, who may share the
/// work between machines, or do it for many levels and register counts.
pub struct Build<'a> {
    pub machine: &'a Arc<Machine>,
    pub inputs: &'a Inputs,
    /// One for each assembly file, and each object that links by its code.
    pub modules: Vec<Module>,
    pub warnings: Diagnostics,
    sources: Sources,
}

/// The code of a program's C, Tin and IR.
pub struct Compiled {
    pub module: Module,
    /// The archives' members that must be linked beside it.
    members: Vec<usize>,
}

impl Recipe {
    /// Assembly gets the same definitions as C.
    pub fn of(compiler: Options) -> Recipe {
        Recipe { symbols: compiler.defines.clone(), compiler }
    }

    /// Where there is assembly or other tools' code, execution may start in that.
    pub fn options_for(&self, inputs: &Inputs) -> Options {
        let require_entry = inputs.objects().count() == inputs.parts.len();
        let outside = Some(inputs.outside(Names::default()));
        Options { require_entry, outside, other_c: inputs.other_c.clone(), ..self.compiler.clone() }
    }
}

/// The name and the value that a `-D` gives.
pub fn definition(text: &str) -> (String, String) {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    (name.to_owned(), value.to_owned())
}

impl Inputs {
    fn outside(&self, names: Names) -> Outside {
        let members = self.members.iter().map(|(_, member)| member.clone()).collect();
        Outside { names, objects: self.objects().cloned().collect(), members }
    }
}

impl Compiled {
    pub fn new(
        compiler: &Compiler,
        program: &isakit_compiler::Program,
        registers: Option<usize>,
    ) -> Result<Compiled, Diagnostics> {
        Ok(Compiled::of(compiler.generate(program, registers)?, program))
    }

    pub fn of(module: Module, program: &isakit_compiler::Program) -> Compiled {
        Compiled { module, members: program.members().to_vec() }
    }
}

impl<'a> Build<'a> {
    /// Reports the mistakes of all files, not only of the first that has any.
    pub fn new(
        sources: &mut Sources,
        machine: &'a Arc<Machine>,
        inputs: &'a Inputs,
        recipe: &Recipe,
    ) -> Result<Build<'a>, Diagnostics> {
        let (mut errors, mut warnings, options) = (Diagnostics::new(), Diagnostics::new(), &recipe.compiler);
        let translate = |part: &Part| match *part {
            Part::Assembly { file, is_preprocessed: false } => {
                assemble(machine, sources, file, &options.include_dirs, &recipe.symbols)
            }
            Part::Assembly { file, is_preprocessed: true } => {
                let parts =
                    preprocess(sources, file, Model::of(machine), options, true, &mut warnings)?.add_to(sources);
                assemble_parts(machine, sources, &parts, &options.include_dirs, &[])
            }
            Part::Object(ref object, _) => object.code(machine),
        };
        let translated = inputs.parts.iter().filter(|part| !matches!(part, Part::Object(_, Some(_)))).map(translate);
        let modules = translated.filter_map(|module| module.map_err(|more| errors.extend(more)).ok()).collect();
        let build = Build { machine, inputs, modules, warnings, sources: sources.clone() };
        if errors.is_empty() { Ok(build) } else { Err(errors) }
    }

    /// Adds the names that its modules share with the rest of the program.
    pub fn add_names(&self, names: &mut Names) {
        self.modules.iter().for_each(|module| names.merge(&module.names()));
    }

    /// The ELF executable, given the code of the program's C, Tin and IR if it has any.
    pub fn link(&self, compiled: Option<Compiled>, debug_info: DebugInfo) -> Result<Cow<'a, [u8]>, Diagnostics> {
        if let Some(executable) = &self.inputs.executable {
            check_machine(self.machine, executable.bytes()).map_err(|error| executable.blame(error))?;
            return Ok(Cow::Borrowed(executable.bytes()));
        }
        if !self.inputs.roms.is_empty() {
            return Ok(Cow::Owned(executable_of_roms(self.machine, &self.sources, &self.inputs.roms)?));
        }
        Ok(Cow::Owned(self.linked(compiled)?.to_elf_with(self.machine, debug_info)))
    }

    pub fn linked(&self, compiled: Option<Compiled>) -> Result<Executable, Diagnostics> {
        let members = compiled.as_ref().map_or_else(|| self.needed_members(), |compiled| compiled.members.clone());
        let mut modules = self.modules.clone();
        for index in members {
            modules.push(self.inputs.members[index].0.code(self.machine)?);
        }
        match compiled {
            Some(compiled) => modules.push(compiled.module),
            None => modules.extend(self.library_for(&modules)?),
        }
        check_start(&modules)?;
        link(self.machine, &modules)
    }

    fn needed_members(&self) -> Vec<usize> {
        let mut names = Names::default();
        self.add_names(&mut names);
        self.inputs.outside(names).needed_members(&Names::default(), None)
    }

    /// The C library and start-up code, if code that was compiled or assembled elsewhere needs them.
    fn library_for(&self, modules: &[Module]) -> Result<Option<Module>, Diagnostics> {
        let mut names = Names::default();
        modules.iter().for_each(|module| names.merge(&module.names()));
        let is_needed = names.missing().any(is_in_library) || has_main(&names) && modules.iter().any(was_compiled);
        // On a machine that C is impossible for, the linker says what is missing.
        let Some(Ok(compiler)) = is_needed.then(|| Compiler::new(self.machine.clone())) else { return Ok(None) };
        let options = Options { outside: Some(Outside { names, ..Outside::default() }), ..Options::default() };
        compiler.generate(&analyse(&self.sources, &[], compiler.model(), &options)?, None).map(Some)
    }

    /// The executable, ready to simulate.
    pub fn load(&self, compiled: Option<Compiled>) -> Result<Program, Diagnostics> {
        self.load_with(compiled, DebugInfo::Lines)
    }

    pub fn load_with(&self, compiled: Option<Compiled>, debug_info: DebugInfo) -> Result<Program, Diagnostics> {
        Program::load(self.machine, &self.link(compiled, debug_info)?).map_err(|cause| self.blame(cause.to_string()))
    }

    /// A listing of the executable's instructions.
    pub fn disassemble(&self, compiled: Option<Compiled>) -> Result<String, Diagnostics> {
        isakit_assembler::disassemble(self.machine, &self.link(compiled, DebugInfo::Lines)?)
            .map_err(|error| self.blame(error.message))
    }

    pub(crate) fn blame(&self, cause: String) -> Diagnostics {
        let error = Diagnostic::new(cause);
        match &self.inputs.executable {
            Some(executable) => executable.blame(error).help("`--isa` names the machine that it was built for").into(),
            None => error.into(),
        }
    }
}

impl Binary {
    fn code(&self, machine: &Machine) -> Result<Module, Diagnostics> {
        read_object(machine, self.bytes()).map_err(|error| self.blame(error).into())
    }
}

fn was_compiled(module: &Module) -> bool {
    module.files.iter().any(|name| is_compiled(name))
}

/// Without a `_start` the first code runs first. Assembly may mean that, but a compiled function needs a caller.
fn check_start(modules: &[Module]) -> Result<(), Diagnostic> {
    let has_start = modules.iter().flat_map(|module| module.symbols.values()).any(|symbol| symbol.name == image::ENTRY);
    if !has_start && modules.first().is_some_and(was_compiled) {
        return Err(Diagnostic::new("there is no function `main` to start at, and no `_start`")
            .help("name another function with `--entry` when its file is compiled"));
    }
    Ok(())
}
