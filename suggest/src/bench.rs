//! Measuring the programs on a machine, by compiling and running them.

use std::sync::Arc;

use isakit_compiler::{Compiler, Options, analyse};
use isakit_reports::{Build, Compiled, exit_status};
use isakit_simulator::{Program, Streams};
use isakit_source::{Diagnostic, Diagnostics, Sources};
use isakit_spec::Machine;
use isakit_sweep::{Capture, Digest};
use rayon::prelude::*;

use crate::Request;
use crate::sites::Sites;

/// A machine that lacks an instruction may execute so many times more, before it is taken to loop for ever.
const MAX_SLOWDOWN: u64 = 200;

pub struct Bench<'a> {
    request: &'a Request,
    pub sources: &'a Sources,
    /// The optimiser knows only the data model, which no trial changes.
    programs: Vec<isakit_compiler::Program>,
    /// On the machine as it is.
    pub original: Vec<Run>,
}

#[derive(Clone)]
pub struct Run {
    pub cycles: u64,
    pub code_bytes: u64,
    pub instructions: u64,
    /// None if it read the cycle counter, as it may then do anything.
    behaviour: Option<(u8, [Digest; 2])>,
}

impl<'a> Bench<'a> {
    pub fn new(request: &'a Request, sources: &'a Sources) -> Result<Bench<'a>, Diagnostics> {
        let model = Compiler::new(request.machine.clone())?.model();
        let programs = request.programs.par_iter().map(|inputs| {
            let mut options = Options { level: request.level, ..request.recipe.options_for(inputs) };
            let build = Build::new(&mut sources.clone(), &request.machine, inputs, &request.recipe)?;
            build.add_names(&mut options.outside.get_or_insert_default().names);
            analyse(sources, &inputs.compiled, model, &options)
        });
        let programs = programs.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        let bench = Bench { request, sources, programs, original: Vec::new() };
        Ok(Bench { original: bench.measure(&request.machine)?, ..bench })
    }

    pub fn warnings(&self) -> Diagnostics {
        self.programs.iter().flat_map(|program| program.warnings()).cloned().collect()
    }

    /// Fails unless every program does what it did on the original.
    pub fn measure(&self, machine: &Arc<Machine>) -> Result<Vec<Run>, Diagnostics> {
        let compiler = Compiler::new(machine.clone())?;
        let run = |index: usize| {
            let (program, name) = (self.build(machine, &compiler, index)?, &self.request.programs[index].name);
            let (mut output, mut error) = (Capture::default(), Capture::default());
            let streams = Streams { input: &mut &self.request.input[..], output: &mut output, error: &mut error };
            let outcome = isakit_simulator::run(machine, &program, &self.simulation(index), streams);
            let status = exit_status(&outcome).map_err(|error| error.help(format!("the program is `{name}`")))?;
            let behaviour = (!outcome.read_counter).then(|| (status, [output, error].map(Capture::digest)));
            if self.original.get(index).is_some_and(|original| original.behaviour != behaviour) {
                return Err(Diagnostic::new(format!("the output of `{name}` changes")).into());
            }
            Ok(Run {
                cycles: outcome.cycles,
                code_bytes: program.code_bytes(),
                instructions: outcome.instructions,
                behaviour,
            })
        };
        (0..self.programs.len()).map(run).collect()
    }

    /// What each program executes.
    pub fn profile(&self, machine: &Arc<Machine>) -> Result<Vec<Sites>, Diagnostics> {
        let compiler = Compiler::new(machine.clone())?;
        let profile = |index| {
            let program = self.build(machine, &compiler, index)?;
            Ok(Sites::record(machine, &program, &self.simulation(index), &self.request.input))
        };
        (0..self.programs.len()).into_par_iter().map(profile).collect()
    }

    fn build(&self, machine: &Arc<Machine>, compiler: &Compiler, index: usize) -> Result<Program, Diagnostics> {
        let build =
            Build::new(&mut self.sources.clone(), machine, &self.request.programs[index], &self.request.recipe)?;
        build.load(Some(Compiled::new(compiler, &self.programs[index], self.request.registers)?))
    }

    fn simulation(&self, index: usize) -> isakit_simulator::Options {
        let limit = match self.original.get(index) {
            Some(original) => original.instructions.saturating_mul(MAX_SLOWDOWN),
            None => self.request.simulation.max_instructions.unwrap_or(isakit_reports::DEFAULT_MAX_INSTRUCTIONS),
        };
        isakit_simulator::Options { max_instructions: Some(limit), ..self.request.simulation }
    }
}

/// The geometric mean of a figure of each run over that of another.
pub fn ratio(runs: &[Run], others: &[Run], figure: fn(&Run) -> u64) -> f64 {
    let ratios = runs.iter().zip(others).map(|(run, other)| figure(run).max(1) as f64 / figure(other).max(1) as f64);
    isakit_sweep::mean(&Vec::from_iter(ratios), true)
}
