//! Variants that get the same code, and so share a compiler and its executables.

use std::collections::HashSet;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use isakit_compiler::Compiler;
use isakit_reports::{Build, Compiled};
use isakit_simulator::Program;
use isakit_source::Diagnostic;
use isakit_spec::{Description, Machine};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::front::{Analysis, Reading};
use super::measure::{Measurement, Origin, measure};
use super::memo::Memo;
use super::{Outcome, Shared, Variant, Workshop, count, failure, isolated};
use crate::RegisterCounts;
use crate::digest::Digest;
use crate::grid::{Design, Point};

pub struct Family<'a> {
    workshop: &'a Workshop<'a>,
    /// The variant that is checked and compiled for on behalf of all, and its machine.
    first: usize,
    machine: &'a OnceLock<Shared<Arc<Machine>>>,
    code: Digest,
    compiler: OnceLock<Shared<Compiler>>,
    facts: OnceLock<Shared<Facts>>,
    /// One for each program.
    builds: Vec<OnceLock<Shared<Assembled<'a>>>>,
}

struct Assembled<'a> {
    build: Build<'a>,
    /// Those that its assembly asked for.
    paths: Vec<OsString>,
}

/// All that a point in the cache needs of the compiler.
#[derive(Serialize, Deserialize)]
struct Facts {
    registers: RangeInclusive<usize>,
    model: Digest,
    data_model: Digest,
}

/// What some points need, each kept only until the last of them is done.
struct Stock {
    machines: Memo<usize, Shared<Arc<Machine>>>,
    executables: Memo<ExecutableKey, Shared<Arc<Program>>>,
}

/// A program, level and register count.
type ExecutableKey = (usize, Option<usize>, Option<usize>);

impl<'a> Family<'a> {
    pub fn new(
        workshop: &'a Workshop<'a>,
        machine: &'a OnceLock<Shared<Arc<Machine>>>,
        first: usize,
        code: Digest,
    ) -> Family<'a> {
        let builds = workshop.sweep.inputs.iter().map(|_| OnceLock::new()).collect();
        Family { workshop, first, machine, code, compiler: OnceLock::new(), facts: OnceLock::new(), builds }
    }

    pub fn run(&self, variants: &[Variant]) -> Result<Vec<Outcome>, Diagnostic> {
        let mut tasks = Vec::new();
        for variant in variants {
            for point in variant.points.iter().flat_map(|&point| self.with_registers(point)) {
                tasks.extend(self.workshop.sweep.admits(point, &variant.params)?.then_some((point, variant)));
            }
        }
        let planned: usize = variants.iter().map(|variant| variant.points.len()).sum();
        self.workshop.total.fetch_add(tasks.len().wrapping_sub(planned), Relaxed);

        // Whichever are more, machines or executables, are gone through one by one while the others are kept.
        let executables = tasks.iter().map(|&(point, _)| executable_key(point));
        if HashSet::<ExecutableKey>::from_iter(executables.clone()).len() > variants.len() {
            tasks.sort_by_key(|&(point, _)| executable_key(point));
        }
        let stock = Stock {
            machines: Memo::for_users(tasks.iter().map(|(point, _)| point.design.variant)),
            executables: Memo::for_users(tasks.iter().map(|&(point, _)| executable_key(point))),
        };
        // Points differ in cost by orders of magnitude, so each is a job of its own.
        let outcomes = tasks.par_iter().with_max_len(1).map(|&(point, variant)| {
            let result = isolated(|| self.measurement(point, share(&variant.digests)?.0, &stock));
            stock.machines.release(&point.design.variant);
            stock.executables.release(&executable_key(point));
            self.workshop.advance();
            Outcome { point, result }
        });
        Ok(outcomes.collect())
    }

    pub fn listing(&self, point: Point) -> Shared<String> {
        isolated(|| Ok(self.build(point.program)?.build.disassemble(self.compile(point)?)?))
    }

    /// The point at each register count that it stands for. A machine with no compiler still gets one, to fail.
    fn with_registers(&self, point: Point) -> Vec<Point> {
        let is_open = point.design.level.is_some() && point.design.registers.is_none();
        let Some(Ok(Facts { registers, .. })) = is_open.then(|| self.facts()) else { return vec![point] };
        let fewest = if self.workshop.sweep.study.registers == RegisterCounts::All {
            registers.start()
        } else {
            registers.end()
        };
        let counts = *fewest..=*registers.end();
        counts.map(|count| Point { design: Design { registers: Some(count), ..point.design }, ..point }).collect()
    }

    fn measurement(&self, point: Point, description: Digest, stock: &Stock) -> Shared<Measurement> {
        let Workshop { sweep, cache, work, .. } = self.workshop;
        let (reading, study, variant) = (self.reading(point)?, &sweep.study, point.design.variant);
        let options = format!("{:?} {}", study.simulation, study.counts_mix);
        let key = Digest::of(&("point", reading.digest, description, point.design.registers, options));
        if let Some(known) = cache.get(key) {
            count(&work.recalled);
            return Ok(known);
        }
        let executable = stock.executables.get(executable_key(point), || {
            count(&work.linked);
            Ok(Arc::new(self.build(point.program)?.build.load(self.compile(point)?)?))
        })?;
        let machine = match variant == self.first {
            true => self.machine()?.clone(),
            false => stock.machines.get(variant, || Ok(sweep.machine(variant, Description::sketch)?))?,
        };
        let origin = Origin {
            description,
            program: reading.digest,
            executable: Digest::of(&(reading.digest, self.code, point.design.registers)),
            // Without a compiler, the word stands for the data model.
            data_model: if point.design.level.is_some() { self.facts()?.data_model } else { Digest::of(&machine.word) },
            parameters: point.design.level.map(|_| reading.parameters),
        };
        count(&work.simulated);
        let measurement = measure(&machine, &executable, &sweep.subjects[point.program].input, study, origin)?;
        if !self.analysis(point)?.is_some_and(|analysis| analysis.has_read_more()) {
            cache.put(key, &measurement);
        }
        Ok(measurement)
    }

    fn reading(&self, point: Point) -> Shared<Arc<Reading>> {
        let sweep = self.workshop.sweep;
        let model = point.design.level.map(|_| self.facts()).transpose()?.map(|facts| facts.model);
        // What assembly includes, and which names it shares with C, may depend on anything in the machine.
        let scope = model.filter(|_| sweep.inputs[point.program].is_only_compiled()).unwrap_or(self.code);
        let level = format!("{:?}", sweep.level(point));
        let key = Digest::of(&("reading", sweep.subjects[point.program].digest, scope, level));
        self.workshop.reading(key, || Ok((self.build(point.program)?.paths.clone(), self.analysis(point)?)))
    }

    fn compile(&self, point: Point) -> Shared<Option<Compiled>> {
        let Some(analysis) = self.analysis(point)? else { return Ok(None) };
        Ok(Some(Compiled::new(self.compiler()?, &analysis.program, point.design.registers)?))
    }

    fn analysis(&self, point: Point) -> Shared<Option<Arc<Analysis>>> {
        let Some(level) = self.workshop.sweep.level(point) else { return Ok(None) };
        let (model, Assembled { build, .. }) = (self.compiler()?.model(), self.build(point.program)?);
        self.workshop.analysis(point.program, model, level, build).map(Some)
    }

    fn build(&self, program: usize) -> Shared<&Assembled<'a>> {
        share(self.builds[program].get_or_init(|| {
            let sweep = self.workshop.sweep;
            let mut watch = sweep.sources.watched();
            let build =
                Build::new(&mut watch, self.machine()?, &sweep.inputs[program], &sweep.study.programs[program].recipe);
            self.workshop.front.include(watch.asked());
            Ok(Assembled { build: build?, paths: watch.asked() })
        }))
    }

    fn facts(&self) -> Shared<&Facts> {
        share(self.facts.get_or_init(|| {
            self.workshop.remembered(Digest::of(&("facts", self.code)), || {
                let (registers, model) =
                    self.compiler().map(|compiler| (compiler.register_range(), compiler.model()))?;
                Ok(Facts {
                    registers,
                    model: Digest::of_bytes(format!("{model:?}")),
                    data_model: Digest::of(&model.data),
                })
            })
        }))
    }

    fn compiler(&self) -> Shared<&Compiler> {
        share(self.compiler.get_or_init(|| isolated(|| Compiler::new(self.machine()?.clone()).map_err(failure))))
    }

    fn machine(&self) -> Shared<&'a Arc<Machine>> {
        share(self.machine.get_or_init(|| Ok(self.workshop.sweep.machine(self.first, Description::load)?)))
    }
}

fn executable_key(Point { program, design }: Point) -> ExecutableKey {
    (program, design.level, design.registers)
}

fn share<T>(result: &Shared<T>) -> Shared<&T> {
    result.as_ref().map_err(Clone::clone)
}
