//! Seeded random programs do on every machine what the IR evaluator says. `ISAKIT_SEEDS=FROM..TO` runs others.

use isakit_compiler::Level;
use isakit_simulator::{Engine, Stop};
use rayon::prelude::*;

use crate::seeds::seeds;
use crate::support::{MACHINES, Toolchain};

pub fn agrees_with_evaluator(
    tools: &Toolchain,
    text: &str,
    level: Level,
    registers: usize,
    engine: Engine,
) -> Result<(), String> {
    let plain = tools.analyse(text, Level::O0);
    let start = plain.ir().function_named(isakit_spec::image::ENTRY).unwrap();
    let expected = isakit_ir::evaluate(plain.ir(), start, &[], b"", 100_000_000).unwrap();
    let run = tools.run(&tools.build(&tools.analyse(text, level), Some(registers))?, engine, b"")?;
    let expected_output = String::from_utf8_lossy(&expected.output);
    if run.output == expected_output && matches!(run.outcome.stop, Stop::Exit(status) if status == expected.status) {
        return Ok(());
    }
    let line = run.output.lines().zip(expected_output.lines()).position(|(actual, expected)| actual != expected);
    Err(format!("the results differ, from line {line:?}"))
}

pub fn check_random_programs(tools: &Toolchain, count: u64) {
    let (fewest, most) = tools.compiler.register_range().into_inner();
    let points = seeds(count).into_par_iter().flat_map_iter(|seed| {
        let few = (fewest + seed as usize % 4).min(most);
        [
            (seed, Level::O0, few),
            (seed, Level::O2, few),
            (seed, if seed % 3 == 0 { Level::O0 } else { Level::O2 }, most),
        ]
    });
    let results = points.map(|(seed, level, registers)| {
        let engine = if seed.is_multiple_of(2) { Engine::Jit } else { Engine::Reference };
        agrees_with_evaluator(tools, &isakit_tin::random::program(seed), level, registers, engine)
            .map_err(|cause| format!("seed {seed} at {level:?} with {registers} registers: {cause}"))
    });
    let results: Vec<_> = results.collect();
    // Programs full of 64-bit arithmetic can outgrow a 16-bit address space, and are then refused.
    let is_refusal = |cause: &&str| tools.machine.code().size <= 1 << 16 && cause.contains("does not fit");
    let (refused, failures): (Vec<_>, Vec<_>) =
        results.iter().filter_map(|result| result.as_ref().err().map(String::as_str)).partition(is_refusal);
    assert!(failures.is_empty(), "{} failures on {}:\n{}", failures.len(), tools.machine.name, failures.join("\n"));
    println!("{}: {} of {} points were too large to run", tools.machine.name, refused.len(), results.len());
    assert!(2 * refused.len() < results.len(), "most points were too large for {}", tools.machine.name);
}

#[test]
fn random_programs_agree_with_the_evaluator() {
    for name in MACHINES {
        check_random_programs(&Toolchain::named(name), 60);
    }
}
