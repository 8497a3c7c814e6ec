//! The program at points within the pipeline, for those who look at the compiler's work.

use isakit_backend::{Conflicts, Listing, Stages};
use isakit_hir::Outline;
use isakit_ir::{EvalError, Function, FunctionId, Profile};
use isakit_source::{Diagnostic, Diagnostics, FileId, Line, Sources};
use isakit_spec::image;

use crate::front::FrontEnds;
use crate::{Compiler, Level, Model, Options, Program, Stage, for_each_file};

/// A function after one step, with the journal of that step.
#[derive(Debug)]
pub struct Version {
    /// The name of a stage or a pass.
    pub step: &'static str,
    pub id: FunctionId,
    pub function: Function,
}

pub fn tokens(sources: &Sources, files: &[FileId], model: Model, options: &Options) -> Result<Vec<Line>, Diagnostics> {
    let front = FrontEnds::new(sources, model, options);
    Ok(for_each_file(files, |file| front.tokens(file))?.concat())
}

/// The HIR of each function.
pub fn typed_trees(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
) -> Result<Vec<Outline>, Diagnostics> {
    let programs = FrontEnds::new(sources, model, options).compile(files, &mut Vec::new())?;
    Ok(programs.iter().flat_map(isakit_hir::Program::outlines).collect())
}

/// Each item at the top of the files, with its name.
pub fn syntax_trees(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
) -> Result<Vec<(String, Outline)>, Diagnostics> {
    let front = FrontEnds::new(sources, model, options);
    Ok(for_each_file(files, |file| front.outlines(file))?.into_iter().flatten().collect())
}

/// `point` is a stage that has IR, or a pass, after whose first run the optimiser stops.
pub fn analyse_until(
    sources: &Sources,
    files: &[FileId],
    model: Model,
    options: &Options,
    point: &str,
) -> Result<Program, Diagnostics> {
    let stage = Stage::ALL.into_iter().find(|stage| stage.name() == point);
    if stage.is_none() && !isakit_optimiser::runs_pass(point, options.level, &options.disabled) {
        let error = Diagnostic::new(format!("the pass `{point}` does not run"));
        return Err(vec![error.help("it is disabled, or needs a higher `-O` level")]);
    }
    let options = Options { last_pass: stage.is_none().then(|| point.to_owned()), ..options.clone() };
    Program::at(stage.unwrap_or(Stage::Optimised), sources, files, model, &options)
}

impl Program {
    /// In the order in which they were made. There are none unless the options asked for them.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    pub fn is_optimised(&self) -> bool {
        self.level != Level::O0
    }

    /// Those that it reaches, callers first; or all of a library that exports none.
    pub fn functions(&self) -> Vec<FunctionId> {
        let (mut functions, _) = self.ir().reachable();
        functions.reverse();
        if functions.is_empty() { self.ir().functions.keys().collect() } else { functions }
    }

    /// Evaluates the IR, with no input, for at most this many operations.
    pub fn profile(&self, limit: u64) -> Result<Profile, Diagnostic> {
        let start = self
            .ir()
            .function_named(image::ENTRY)
            .ok_or_else(|| Diagnostic::new("the program has nowhere to start"))?;
        let error = match isakit_ir::evaluate(self.ir(), start, &[], b"", limit) {
            Ok(evaluation) => return Ok(evaluation.profile),
            Err(error) => error,
        };
        let help = if error == EvalError::OutOfFuel {
            "`--max-instructions` sets the limit"
        } else {
            "`--stage machine` runs the real code"
        };
        Err(Diagnostic::new(format!("cannot profile the IR: {error}")).help(help))
    }
}

impl Compiler {
    /// As [`Compiler::generate`], with the stages of the functions whose versions are kept.
    pub fn generate_in_stages(
        &self,
        program: &Program,
        registers: Option<usize>,
    ) -> Result<(isakit_assembler::Module, Vec<Stages>), Diagnostics> {
        self.back_end(program, registers, Some(Listing::Stages)).map(|compiled| (compiled.module, compiled.stages))
    }

    /// The interference graph of each function, those of the runtime library included.
    pub fn conflicts(&self, program: &Program, registers: Option<usize>) -> Result<Vec<Conflicts>, Diagnostics> {
        Ok(self.back_end(program, registers, Some(Listing::Conflicts))?.conflicts)
    }
}
