//! Tests that run whole guests. They live in the crate so that they can make the JIT translate at once.

mod loading;
mod programs;
mod random;

use isakit_source::Sources;
use isakit_spec::Machine;

use crate::jit::Jit;
use crate::simulator::Simulator;
use crate::{Options, Program};

/// A heat at which nothing is translated, and one at which nearly everything is.
const NEVER: u64 = u64::MAX;
const AT_ONCE: u64 = 2;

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

fn simulator<'a>(machine: &'a Machine, program: &'a Program, hot: u64) -> Simulator<'a> {
    let mut simulator = Simulator::new(machine, program, &Options::default()).unwrap();
    simulator.jit = Jit::new(hot);
    simulator
}
