//! `isakit graph`: export one of the compiler's trees or graphs.

use std::path::PathBuf;

use isakit_compiler::{Compiler, Outline, Stage, analyse, analyse_until, pass_names, schedule, syntax_trees};
use isakit_graphs::{Code, Picture};
use isakit_reports::integer;
use isakit_simulator::debug_info::Symbols;
use isakit_simulator::stepper::Stepper;
use isakit_source::{Diagnostic, Sources};

use crate::job::{Job, JobArguments};
use crate::options::one_of;
use crate::output::Destination;
use crate::{Error, Result};

const MACHINE: &str = "machine";

#[derive(clap::Args)]
pub struct Arguments {
    kind: Kind,
    /// The file to write: SVG if its name ends in `.svg`, and else DOT, which is also what standard output gets
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Show this function alone; it is then not inlined
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// The IR as first built, in SSA form, after a pass or after them all; or the machine's code
    #[arg(long, value_name = "STAGE", value_parser = one_of(stages()))]
    stage: Option<&'static str>,
    /// Run the program, and show how often each block, edge or call ran
    #[arg(long)]
    profile: bool,
    /// Give up on a profile after this many instructions
    #[arg(long, value_name = "N", default_value = "100000000", requires = "profile", value_parser = integer::<u64>)]
    max_instructions: u64,
    #[command(flatten)]
    job: JobArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// The syntax tree
    Ast,
    /// Blocks and jumps
    Cfg,
    /// Which values each operation uses
    Dataflow,
    /// Which values cannot share a register
    Interference,
    /// Which functions call which
    Calls,
}

fn stages() -> impl Iterator<Item = (&'static str, &'static str)> {
    let names =
        [Stage::Ir.name(), Stage::Ssa.name()].into_iter().chain(pass_names()).chain([Stage::Optimised.name(), MACHINE]);
    names.map(|name| (name, name))
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let is_svg = arguments.output.as_ref().and_then(|path| path.extension()).map(|end| end.to_ascii_lowercase());
    let is_svg = match is_svg.as_ref().and_then(|end| end.to_str()) {
        None | Some("dot" | "gv") => false,
        Some("svg") => true,
        Some(other) => return Err(Error::usage(format!("a graph is written as `.dot` or `.svg`, not as `.{other}`"))),
    };
    let destination = Destination::new(arguments.output.clone())?;
    let mut job = Job::new(arguments.job.clone(), sources)?;
    job.options.require_args = arguments.profile;
    job.options.never_inline.clone_from(&arguments.function);
    if !arguments.profile {
        job.allow_library(sources);
    }
    let picture = arguments.picture(&job, sources)?;
    let text = if is_svg { picture.to_svg()? } else { picture.to_dot() };
    destination.protect(&job.inputs.paths, sources)?;
    destination.write(text)
}

impl Arguments {
    fn picture(&self, job: &Job, sources: &mut Sources) -> Result<Picture> {
        let follows_control = matches!(self.kind, Kind::Cfg | Kind::Calls);
        if self.profile && !follows_control {
            return Err(Error::usage("`--profile` applies only to `cfg` and `calls`"));
        }
        if self.stage.is_some_and(|stage| !follows_control && (self.kind != Kind::Dataflow || stage == MACHINE)) {
            return Err(Error::usage("`--stage` applies to `cfg` and `calls`, and for the IR to `dataflow`"));
        }
        match job.compiler()? {
            Some(compiler) if self.stage != Some(MACHINE) => self.of_sources(job, compiler, sources),
            _ if follows_control && self.stage.is_none_or(|stage| stage == MACHINE) => {
                self.of_machine_code(job, sources)
            }
            _ => Err(Error::usage("this graph is of the compiler's work, and no input is compiled")),
        }
    }

    fn of_sources(&self, job: &Job, compiler: &Compiler, sources: &Sources) -> Result<Picture> {
        let (files, model) = (&job.inputs.compiled, compiler.model());
        match self.kind {
            Kind::Ast => {
                let mut items =
                    self.chosen(syntax_trees(sources, files, model, &job.options)?, |item| item.0.clone())?;
                let root = match items.pop_if(|_| self.function.is_some()) {
                    Some((_, function)) => function,
                    None => Outline::new(&job.inputs.name, items.into_iter().map(|item| item.1)),
                };
                return Ok(isakit_graphs::syntax_tree(&root));
            }
            Kind::Interference => {
                let all = compiler.conflicts(&analyse(sources, files, model, &job.options)?, job.registers)?;
                return Ok(isakit_graphs::interference(&self.chosen(all, |function| function.name.clone())?));
            }
            _ => {}
        }
        // Once calls are inlined, little of the call graph is left.
        let default = if self.kind == Kind::Calls { Stage::Ssa } else { Stage::Optimised };
        let program = analyse_until(sources, files, model, &job.options, self.stage.unwrap_or(default.name()))?;
        let module = program.ir();
        let profile = self.profile.then(|| program.profile(self.max_instructions)).transpose()?;
        let functions = self.chosen(program.functions(), |&id| module.functions[id].name.clone())?;
        if self.kind == Kind::Calls {
            let functions = if self.function.is_some() { module.reachable_from(&functions) } else { functions };
            return Ok(isakit_graphs::ir_calls(module, &functions, profile.as_ref()));
        }
        let defined = functions.into_iter().filter(|&id| !module.functions[id].blocks.is_empty());
        let is_final = self.stage.is_none_or(|stage| stage == Stage::Optimised.name());
        let functions: Vec<_> =
            defined.map(|id| (id, schedule(&module.functions[id], is_final && program.is_optimised()))).collect();
        Ok(match self.kind {
            Kind::Cfg => isakit_graphs::ir_flow(module, &functions, profile.as_ref()),
            _ => isakit_graphs::dataflow(module, &functions),
        })
    }

    fn of_machine_code(&self, job: &Job, sources: &mut Sources) -> Result<Picture> {
        if self.kind == Kind::Calls && self.function.is_some() {
            return Err(Error::usage("the calls of machine code are shown whole, with no `--function`"));
        }
        let (build, compiled) = job.translate(sources)?;
        let program = build.load(compiled)?;
        let stepper = Stepper::new(&job.machine, &program, &Default::default());
        let mut stepper =
            stepper.map_err(|cause| Diagnostic::new(format!("cannot map the machine's memory: {cause}")))?;
        let mut code = Code::read(&stepper, &Symbols::read(&program));
        self.chosen(code.names().collect(), |name| name.to_string())?;
        if self.profile {
            code.profile(&mut stepper, self.max_instructions)?;
        }
        Ok(if self.kind == Kind::Cfg { code.flow(self.function.as_deref()) } else { code.calls() })
    }

    /// Those that have the name of `--function`, or else all.
    fn chosen<T>(&self, mut all: Vec<T>, name: impl Fn(&T) -> String) -> Result<Vec<T>> {
        let Some(wanted) = &self.function else { return Ok(all) };
        let others: Vec<String> = all.extract_if(.., |item| name(item) != *wanted).map(|item| name(&item)).collect();
        if all.is_empty() {
            let error = Diagnostic::new(format!("the program reaches no function `{wanted}`"));
            return Err(error.suggest(wanted, others.iter().map(String::as_str)).into());
        }
        Ok(all)
    }
}
