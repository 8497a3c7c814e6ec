//! The compiler's pipeline, in two phases.
//!
//! [`analyse`] runs the front end and the optimiser. It knows only the data model, so every point of a sweep that has
//! the same one shares its result. [`Compiler::generate`] knows the machine and the register count.

mod front;
mod gather;
mod inspect;
mod layout;
mod libc;
mod object;
mod runtime;
mod start;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use isakit_backend::{Listing, Target, Unit};
use isakit_hir::Manner;
use isakit_ir::{FunctionId, Module};
use isakit_optimiser::Fitting;
use isakit_source::{Diagnostic, Diagnostics, FileId, Line, Sources};
use isakit_spec::{Machine, Platform};

use front::FrontEnds;
use gather::Gathered;

pub use gather::{Member, Outside};
pub use inspect::{Version, analyse_until, syntax_trees, tokens, typed_trees};
pub use isakit_backend::{Guidance, LiveRange, Stages, code_key};
pub use isakit_c::Expanded;
pub use isakit_hir::Outline;
pub use isakit_ir::DataModel;
pub use isakit_ir::debug::Variables;
pub use isakit_optimiser::{Level, Object, objects_of, pass_names, runs_pass, schedule};
pub use layout::survey_arrays;
pub use libc::is_in_library;
pub use object::ObjectIr;
pub use start::has_main;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub level: Level,
    /// The names of passes to skip.
    pub disabled: Vec<String>,
    /// The pass after whose first run the optimiser stops.
    pub last_pass: Option<String>,
    /// A function that is to stay one, so that it can be looked at.
    pub never_inline: Option<String>,
    /// The function to start at, in place of `main`.
    pub entry: Option<String>,
    pub args: Vec<i128>,
    /// Whether a missing argument is an error, rather than zero.
    pub require_args: bool,
    /// Whether arguments beyond the parameters are ignored, rather than an error.
    pub allow_surplus_args: bool,
    /// Whether the program must start in these files. If not, start-up code is added only for a `main` or an `entry`.
    pub require_entry: bool,
    /// Whether the C library's start-up code may run the program too, by calling `main`.
    pub exports_main: bool,
    /// Whether the code is an object's, which leaves the C library and C's start-up code to the link.
    pub is_object: bool,
    /// Whether to check the IR, and every register allocation.
    pub verify: bool,
    /// Whether to keep each version of the functions that are not the library's.
    pub keeps_versions: bool,
    /// What a debugger is told. In optimised code, variables that are to be in memory are only described.
    pub variables: Variables,
    pub include_dirs: Vec<PathBuf>,
    /// C's macros, each with its replacement.
    pub defines: Vec<(String, String)>,
    /// Predefined macros to forget, and headers to read before each file.
    pub undefines: Vec<String>,
    pub includes: Vec<String>,
    /// Whether plain `char` is signed, if that is not the machine's choice.
    pub signed_char: Option<bool>,
    /// Files that are C whatever they are called.
    pub other_c: Vec<FileId>,
    /// The rest of the executable, if that is known. Then C keeps to itself every name that the rest does not use.
    pub outside: Option<Outside>,
}

/// All that the first phase knows of a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Model {
    pub data: DataModel,
    pub platform: Option<Platform>,
}

impl Model {
    pub fn of(machine: &Machine) -> Model {
        Model { data: Target::data_model_of(machine), platform: machine.abi.platform }
    }

    /// Fails if no program can be analysed for the machine. [`Compiler::new`] checks this and much more.
    pub fn check(machine: &Machine) -> Result<(), Diagnostic> {
        Target::check_data_model(machine)
    }
}

/// A point in the pipeline that can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Tokens,
    Ast,
    Hir,
    Ir,
    Ssa,
    Optimised,
    Selected,
    Allocated,
}

impl Stage {
    pub const ALL: [Stage; 8] = [
        Stage::Tokens,
        Stage::Ast,
        Stage::Hir,
        Stage::Ir,
        Stage::Ssa,
        Stage::Optimised,
        Stage::Selected,
        Stage::Allocated,
    ];

    pub fn name(self) -> &'static str {
        ["tokens", "ast", "hir", "ir", "ssa", "optimised", "selected", "allocated"][self as usize]
    }
}

/// A whole program, optimised for one data model.
#[derive(Clone, Debug)]
pub struct Program {
    unit: Arc<Unit>,
    level: Level,
    fitting: Fitting,
    guidance: Guidance,
    verify: bool,
    describe: bool,
    parameters: usize,
    members: Vec<usize>,
    warnings: Diagnostics,
    versions: Arc<[Version]>,
}

impl Program {
    fn at(
        stage: Stage,
        sources: &Sources,
        files: &[FileId],
        model: Model,
        options: &Options,
    ) -> Result<Program, Diagnostics> {
        let mut warnings = Vec::new();
        let (Gathered { mut module, members, .. }, parameters) = to_ir(sources, files, model, options, &mut warnings)?;
        for function in module.functions.values_mut() {
            function.journal.take_if(|_| function.span.is_none_or(|span| sources.file(span.file).is_built_in()));
        }
        let versions = optimise(&mut module, options, stage)?.into();
        if options.outside.is_none() && model.platform.is_some_and(Platform::links_dynamically) {
            module.load_distant_addresses();
        }
        Ok(Program {
            unit: Arc::new(Unit { module, sources: sources.clone() }),
            level: options.level,
            fitting: Fitting::new(options.level, &options.disabled),
            guidance: Guidance::Guesses,
            verify: options.verify,
            describe: options.variables != Variables::Omitted,
            parameters,
            members,
            warnings,
            versions,
        })
    }

    pub fn guided_by(&self, guidance: Guidance) -> Program {
        Program { guidance, ..self.clone() }
    }

    /// The indexes of the archives' members that must be linked by their code.
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// How many arguments the function that it starts at takes.
    pub fn parameters(&self) -> usize {
        self.parameters
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub fn ir(&self) -> &Module {
        &self.unit.module
    }
}

pub fn analyse(sources: &Sources, files: &[FileId], model: Model, options: &Options) -> Result<Program, Diagnostics> {
    Program::at(Stage::Optimised, sources, files, model, options)
}

/// Runs only the C preprocessor.
pub fn preprocess(
    sources: &Sources,
    file: FileId,
    model: Model,
    options: &Options,
    is_assembly: bool,
    warnings: &mut Diagnostics,
) -> Result<Expanded, Diagnostics> {
    let front = FrontEnds::new(sources, model.for_sources(options), options);
    isakit_c::expand(sources, file, &front.c_options(), is_assembly, warnings)
}

/// The whole program's IR before any pass, and how many arguments the program takes.
fn to_ir(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
    warnings: &mut Diagnostics,
) -> Result<(Gathered, usize), Diagnostics> {
    let rewrite = options.level != Level::O0;
    let variables = match options.variables {
        Variables::InMemory if rewrite => Variables::Described,
        variables => variables,
    };
    let manner = Manner { rewrite, variables, keeps_journals: options.keeps_versions };
    let mut gathered = gather::gather(sources, files, model, options, manner, warnings)?;
    let Gathered { module, has_c, outside, start, .. } = &mut gathered;
    let outside = outside.as_ref();
    // Text that lacks nothing but the library is a whole program too.
    let is_whole = outside.is_some()
        || !options.is_object
            && start::find_entry(module, options)?.is_some()
            && gather::certain_names(module).missing().all(is_in_library);
    let serves_outside = outside.is_some_and(|outside| outside.missing().any(is_in_library));
    let surroundings = start::Surroundings { is_whole, has_c: *has_c, outside, chosen: start.take() };
    let parameters = start::add_start(module, options, surroundings)?;
    let front = FrontEnds::new(sources, model, options);
    let lower =
        |program: &isakit_hir::Program| isakit_hir::lower_with(program, Manner { keeps_journals: false, ..manner });
    if !is_whole {
        if model.platform.is_some() {
            libc::add_private_parts(module, &front, lower)?;
        }
        module.detach_weak_definitions();
    } else if *has_c || serves_outside || outside.is_some_and(has_main) || libc::is_needed_by_tin(module, outside) {
        libc::complete(module, &front, outside, lower)?;
    }
    module.resolve_aliases();
    Ok((gathered, parameters))
}

/// Takes the IR as far as `stage`, and gives the versions of the functions that have journals.
fn optimise(module: &mut Module, options: &Options, stage: Stage) -> Result<Vec<Version>, Diagnostic> {
    let kept = module.functions.values_mut().filter(|function| Some(&function.name) == options.never_inline.as_ref());
    kept.for_each(|function| function.traits.inline = isakit_ir::Inline::Never);
    for marker in module.functions.values_mut().filter(|it| isakit_spec::image::marker(&it.name).is_some()) {
        (marker.traits.inline, marker.traits.is_barrier) = (isakit_ir::Inline::Never, true);
    }
    let mut versions = Vec::new();
    let mut observe = |step, id: FunctionId, module: &mut Module| {
        versions.extend(module.functions[id].hand_over_journal().map(|function| Version { step, id, function }));
    };
    module.functions.keys().for_each(|id| observe(Stage::Ir.name(), id, module));
    if stage >= Stage::Ssa {
        isakit_optimiser::to_ssa(module, options.level != Level::O0);
        module.functions.keys().for_each(|id| observe(Stage::Ssa.name(), id, module));
    }
    if stage >= Stage::Optimised {
        isakit_optimiser::optimise_observed(
            module,
            &isakit_optimiser::Options {
                level: options.level,
                disabled: options.disabled.clone(),
                last_pass: options.last_pass.clone(),
            },
            &mut observe,
        );
    }
    if options.verify {
        isakit_ir::verify(module).map_err(|cause| Diagnostic::new(format!("internal error: bad IR: {cause}")))?;
    }
    Ok(versions)
}

/// Gathers the errors of all files, not only of the first that has any.
fn for_each_file<T>(
    files: &[FileId],
    mut work: impl FnMut(FileId) -> Result<T, Diagnostics>,
) -> Result<Vec<T>, Diagnostics> {
    let mut errors = Diagnostics::new();
    let results = files.iter().filter_map(|&file| work(file).map_err(|more| errors.extend(more)).ok()).collect();
    if errors.is_empty() { Ok(results) } else { Err(errors) }
}

/// A code generator for one machine.
pub struct Compiler {
    target: Target,
    runtime: runtime::Runtime,
}

impl Compiler {
    pub fn new(machine: Arc<Machine>) -> Result<Compiler, Diagnostic> {
        let target = Target::derive(machine)?;
        Ok(Compiler { runtime: runtime::Runtime::default(), target })
    }

    /// Derives ahead what most programs need, for as long as there is time to spare.
    pub fn prepare(&self, has_time: &dyn Fn() -> bool) {
        self.target.prepare(has_time);
    }

    pub fn model(&self) -> Model {
        Model::of(&self.target.machine)
    }

    pub fn register_range(&self) -> RangeInclusive<usize> {
        self.target.register_range()
    }

    /// The program and the routines that it needs, keeping values in at most `registers` registers.
    pub fn generate(
        &self,
        program: &Program,
        registers: Option<usize>,
    ) -> Result<isakit_assembler::Module, Diagnostics> {
        Ok(self.back_end(program, registers, None)?.module)
    }

    /// The program as text at one stage.
    pub fn emit(
        &self,
        stage: Stage,
        sources: &Sources,
        files: &[FileId],
        options: &Options,
        registers: Option<usize>,
    ) -> Result<String, Diagnostics> {
        let model = self.model();
        let front = FrontEnds::new(sources, model, options);
        let listing =
            |listing| Ok(self.back_end(&analyse(sources, files, model, options)?, registers, Some(listing))?.listing);
        match stage {
            Stage::Tokens => Ok(Line::join(&tokens(sources, files, model, options)?)),
            Stage::Ast => {
                Ok(syntax_trees(sources, files, model, options)?.iter().map(|item| format!("{}\n", item.1)).collect())
            }
            Stage::Hir => Ok(front.compile(files, &mut Vec::new())?.iter().map(ToString::to_string).collect()),
            Stage::Ir | Stage::Ssa | Stage::Optimised => {
                Ok(Program::at(stage, sources, files, model, options)?.ir().to_string())
            }
            Stage::Selected => listing(Listing::Selected),
            Stage::Allocated => listing(Listing::Allocated),
        }
    }

    fn back_end(
        &self,
        program: &Program,
        registers: Option<usize>,
        listing: Option<Listing>,
    ) -> Result<isakit_backend::Compiled, Diagnostics> {
        let options = isakit_backend::Options {
            registers,
            hoist: program.level != Level::O0,
            fitting: program.fitting,
            verify: program.verify,
            describe: program.describe,
            listing,
            guidance: program.guidance.clone(),
        };
        isakit_backend::compile(&self.target, program.unit.clone(), &self.runtime, &options)
    }
}
