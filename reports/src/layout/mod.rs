//! Measures each way of splitting a program's arrays, and keeps those that pay.

mod report;

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::sync::Arc;

use isakit_compiler::{Compiler, Options, analyse, survey_arrays};
use isakit_layout::{Array, Plan, Rewrite, Survey};
use isakit_simulator::{Counts, Streams};
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};
use isakit_spec::Machine;

use crate::{Build, Compiled, DEFAULT_MAX_INSTRUCTIONS, Inputs, Recipe, exit_status};

/// A plan pays if it saves this share of the cycles. One with more parts must save it again, over one with fewer.
const LEAST_GAIN: f64 = 0.02;

/// A program, and how it is to be compiled and run.
pub struct Trial<'a> {
    pub sources: &'a Sources,
    pub machine: &'a Arc<Machine>,
    pub compiler: &'a Compiler,
    pub inputs: &'a Inputs,
    pub recipe: &'a Recipe,
    pub level: isakit_compiler::Level,
    pub registers: Option<usize>,
    pub simulation: isakit_simulator::Options,
    /// Gives the same bytes each time.
    pub input: &'a dyn Fn() -> Box<dyn Read + 'a>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub behaviour: Behaviour,
    figures: Figures,
}

#[derive(Clone, Copy, Debug, Default)]
struct Figures {
    /// Those of the marked region, if it has one that was entered.
    counts: Counts,
    is_of_region: bool,
    read_counter: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// Hashes of the standard output and the standard error.
    streams: [u64; 2],
    pub status: Result<u8, Diagnostic>,
}

pub struct Advice {
    pub rewrites: Vec<Rewrite>,
    survey: Survey,
    /// One for each array.
    verdicts: Vec<Verdict>,
    before: Figures,
    after: Figures,
}

#[derive(Default)]
struct Verdict {
    /// With the plans that were chosen for the arrays before it.
    unchanged: Counts,
    tried: Vec<(Plan, Result<Figures, Failure>)>,
    chosen: Option<usize>,
}

enum Failure {
    Differs,
    DoesNotBuild(String),
}

#[derive(Default)]
struct Hashed(DefaultHasher);

impl Trial<'_> {
    pub fn survey(&self) -> Result<Survey, Diagnostics> {
        let (_, options) = self.prepare()?;
        survey_arrays(self.sources, &self.inputs.compiled, self.compiler.model(), &options)
    }

    pub fn run(&self, rewrites: &[Rewrite]) -> Result<Run, Diagnostics> {
        let (build, mut options) = self.prepare()?;
        let mut files = self.inputs.compiled.clone();
        substitute(self.sources, rewrites, [&mut files, &mut options.other_c]);
        let program = analyse(self.sources, &files, self.compiler.model(), &options)?;
        let program = build.load(Some(Compiled::new(self.compiler, &program, self.registers)?))?;
        let max_instructions = self.simulation.max_instructions.or(Some(DEFAULT_MAX_INSTRUCTIONS));
        let (simulation, [mut output, mut error]) =
            (isakit_simulator::Options { max_instructions, ..self.simulation }, <[Hashed; 2]>::default());
        let streams = Streams { input: &mut (self.input)(), output: &mut output, error: &mut error };
        let outcome = isakit_simulator::run(self.machine, &program, &simulation, streams);
        let region = outcome.region.filter(|region| region.entries > 0);
        let figures = Figures {
            counts: region.map_or(outcome.counts, |region| region.counts),
            is_of_region: region.is_some(),
            read_counter: outcome.read_counter,
        };
        let behaviour = Behaviour { streams: [output.0.finish(), error.0.finish()], status: exit_status(&outcome) };
        Ok(Run { behaviour, figures })
    }

    /// Takes the arrays one at a time. If the program does not exit, that is the inner error.
    pub fn advise(&self) -> Result<Result<Advice, Diagnostic>, Diagnostics> {
        let survey = self.survey()?;
        let plans_for = |array: &Array| if array.loops.is_empty() { Vec::new() } else { survey.plans(array) };
        if survey.arrays.iter().all(|array| plans_for(array).is_empty()) {
            let (verdicts, unmeasured) =
                (survey.arrays.iter().map(|_| Verdict::default()).collect(), Figures::default());
            return Ok(Ok(Advice { rewrites: Vec::new(), survey, verdicts, before: unmeasured, after: unmeasured }));
        }
        let Run { behaviour, figures: before } = self.run(&[])?;
        if let Err(stop) = &behaviour.status {
            let message = format!("layouts cannot be compared, as the run did not end: {}", stop.message);
            return Ok(Err(Diagnostic { message, ..stop.clone() }));
        }
        let (mut after, mut choices, mut verdicts) = (before, Vec::new(), Vec::new());
        for array in &survey.arrays {
            let measure = |plan: Plan| {
                let earlier = choices.iter().map(|(array, plan)| (*array, plan));
                let run = match self.run(&survey.rewrite(&Vec::from_iter(earlier.chain([(array, &plan)])))) {
                    Ok(run) if run.behaviour == behaviour => Ok(run.figures),
                    Ok(_) => Err(Failure::Differs),
                    Err(errors) => Err(Failure::DoesNotBuild(crate::Row::reason(&errors[0]))),
                };
                (plan, run)
            };
            let verdict = Verdict::new(after.counts, plans_for(array).into_iter().map(measure).collect());
            if let Some((plan, Ok(run))) = verdict.chosen.map(|index| &verdict.tried[index]) {
                choices.push((array, plan.clone()));
                after = *run;
            }
            verdicts.push(verdict);
        }
        let rewrites = survey.rewrite(&Vec::from_iter(choices.iter().map(|(array, plan)| (*array, plan))));
        Ok(Ok(Advice { rewrites, survey, verdicts, before, after }))
    }

    fn prepare(&self) -> Result<(Build<'_>, Options), Diagnostics> {
        let build = Build::new(&mut self.sources.clone(), self.machine, self.inputs, self.recipe)?;
        let mut options = Options { level: self.level, ..self.recipe.options_for(self.inputs) };
        build.add_names(&mut options.outside.get_or_insert_default().names);
        Ok((build, options))
    }
}

impl Verdict {
    fn new(unchanged: Counts, tried: Vec<(Plan, Result<Figures, Failure>)>) -> Verdict {
        let (mut chosen, mut least) = (None, unchanged.cycles());
        for (index, (_, run)) in tried.iter().enumerate() {
            if let Ok(run) = run
                && run.counts.cycles() as f64 <= (1.0 - LEAST_GAIN) * least as f64
            {
                (chosen, least) = (Some(index), run.counts.cycles());
            }
        }
        let verdict = Verdict { unchanged, tried, chosen };
        // A program that notices one layout cannot be trusted with another.
        Verdict { chosen: chosen.filter(|_| !verdict.was_noticed()), ..verdict }
    }

    fn was_noticed(&self) -> bool {
        self.tried.iter().any(|(_, run)| matches!(run, Err(Failure::Differs)))
    }
}

impl Inputs {
    /// From now on the rewritten texts are compiled, under the names of the files.
    pub fn rewrite(&mut self, sources: &Sources, rewrites: &[Rewrite]) {
        substitute(sources, rewrites, [&mut self.compiled, &mut self.other_c]);
    }
}

fn substitute(sources: &Sources, rewrites: &[Rewrite], mut lists: [&mut Vec<FileId>; 2]) {
    for rewrite in rewrites {
        let new = sources.clone().add(&sources.file(rewrite.file).name, &rewrite.text());
        let files = lists.iter_mut().flat_map(|list| list.iter_mut());
        files.filter(|file| **file == rewrite.file).for_each(|file| *file = new);
    }
}

impl Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        bytes.iter().for_each(|&byte| self.0.write_u8(byte));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
