//! The run from which `--profile-guided` learns how often each block is reached.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use isakit_assembler::DebugInfo;
use isakit_compiler::{Compiler, Guidance};
use isakit_simulator::{Options, Program, Streams};
use isakit_source::Diagnostics;

use crate::build::{Build, Compiled};

/// A program that runs longer is judged by its beginning.
const MAX_INSTRUCTIONS: u64 = 200_000_000;

impl Build<'_> {
    /// The program, with the counts of a run of it. Its output is dropped, and a fault only ends it.
    pub fn train(
        &self,
        compiler: &Compiler,
        program: &isakit_compiler::Program,
        registers: Option<usize>,
        input: &mut dyn Read,
    ) -> Result<isakit_compiler::Program, Diagnostics> {
        let linked = self.linked(Some(Compiled::new(compiler, &program.guided_by(Guidance::Training), registers)?))?;
        let elf = linked.to_elf_with(self.machine, DebugInfo::Lines);
        let loaded = Program::load(self.machine, &elf).map_err(|cause| self.blame(cause.to_string()))?;
        let options = Options { timing: false, max_instructions: Some(MAX_INSTRUCTIONS), ..Options::default() };
        // The addresses of each route, and how often it was taken.
        let mut routes = Vec::<(Vec<u64>, u64)>::new();
        let streams = Streams { input, output: &mut io::sink(), error: &mut io::sink() };
        isakit_simulator::record(self.machine, &loaded, &options, streams, &mut |log| {
            routes.extend(log.routes.iter().map(|route| (route.steps.iter().map(|step| step.pc).collect(), 0)));
            log.trips().for_each(|(trip, _)| routes[trip.route as usize].1 += 1);
        });
        let mut runs = HashMap::<u64, u64>::new();
        for (addresses, trips) in routes {
            addresses.into_iter().for_each(|address| *runs.entry(address).or_default() += trips);
        }
        let counts = linked.symbols.into_iter().filter_map(|symbol| Some((symbol.name, *runs.get(&symbol.value)?)));
        Ok(program.guided_by(Guidance::Counts(Arc::new(counts.collect()))))
    }
}
