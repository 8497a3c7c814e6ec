//! Tests that run whole guests. They live in the crate so that they can make the JIT translate at once.

mod loading;
mod programs;
mod random;
mod stepping;

use isakit_source::Sources;
use isakit_spec::Machine;

use crate::jit::{Jit, Pace};
use crate::simulator::Simulator;
use crate::{Options, Program};

const NEVER: Pace = Pace::NEVER;
/// Nearly everything is translated, before it runs again or else on another thread.
const AT_ONCE: Pace = Pace { hot: 2, background_after: u64::MAX, wait_after: 0, runs_per_wait: 0, runs_per_draft: 50 };
const IN_BACKGROUND: Pace = Pace { background_after: 0, ..AT_ONCE };
/// Late enough for the profile to shape the regions.
const SOON: Pace = Pace { hot: 40, ..AT_ONCE };

fn machine(name: &str) -> Machine {
    let mut sources = Sources::default();
    let loaded = if name == "awkward" {
        let file = sources.add("awkward.toml", include_str!("awkward.toml"));
        isakit_spec::load_file(&mut sources, file, &[])
    } else {
        isakit_spec::load(&mut sources, name, &[])
    };
    loaded.unwrap_or_else(|errors| panic!("{errors:#?}"))
}

/// An executable from assembly, in which `|` also ends a line.
fn assemble(machine: &Machine, text: &str) -> Vec<u8> {
    let mut sources = Sources::default();
    let file = sources.add("test.s", &text.replace('|', "\n"));
    let module = isakit_assembler::assemble(machine, &mut sources, file, &[], &[]);
    let linked = module.and_then(|module| isakit_assembler::link(machine, &[module]));
    linked.unwrap_or_else(|errors| panic!("{text}: {errors:#?}")).to_elf(machine)
}

fn simulator<'a>(machine: &'a Machine, program: &'a Program, pace: Pace) -> Simulator<'a> {
    let mut simulator = Simulator::new(machine, program, &Options::default()).unwrap();
    simulator.jit = Jit::new(pace);
    simulator
}
