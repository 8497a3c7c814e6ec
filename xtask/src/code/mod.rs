//! Our compiler's code and speed beside GCC's. A wrong result fails the task; a missed target is only marked.

mod compile_time;
pub mod gcc;
pub mod programs;
mod ratios;
mod sweeps;

use anyhow::{Context, Result};

use crate::tools::Tools;

const DEFAULT_RUNS: u32 = 5;

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// The programs to measure, such as `fft` or `inflate` [default: all]
    programs: Vec<String>,
    /// The figures to take, separated by commas [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,
    /// Take the best of this many runs for a time [default: 5]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Instructions and size at -O2
    Instructions,
    /// Cycles on vexriscv
    Cycles,
    /// Instructions with ten registers and the link
    FewRegisters,
    /// Size at -Os
    Size,
    /// The largest cost of one more register
    OneMoreRegister,
    /// Instructions of firstnfibs on cisc16
    Firstnfibs,
    /// Compile time beside GCC's
    CompileTime,
    /// Time and memory for ten times the source
    Growth,
}

pub fn run(Arguments { programs, only, runs }: &Arguments) -> Result<()> {
    let (tools, programs, runs) = (Tools::new()?, programs::choose(programs)?, runs.unwrap_or(DEFAULT_RUNS));
    let is_chosen = |part| only.is_empty() || only.contains(&part);
    // One part that fails does not hide the others.
    let results = [
        Some(ratios::run(&tools, &programs, is_chosen)),
        is_chosen(Part::OneMoreRegister).then(|| sweeps::one_more_register(&tools, &programs)),
        is_chosen(Part::Firstnfibs).then(|| sweeps::firstnfibs(&tools)),
        is_chosen(Part::CompileTime).then(|| compile_time::against_gcc(&tools, runs)),
        is_chosen(Part::Growth).then(|| crate::growth::of_the_compiler(&tools, runs)),
    ];
    results.into_iter().flatten().collect()
}

fn figure(statistics: &serde_json::Value, name: &str) -> Result<f64> {
    statistics[name].as_f64().with_context(|| format!("the statistics lack `{name}`"))
}

pub fn at_most(value: f64, target: f64) -> String {
    verdict(&format!("at most {target}"), value <= target)
}

pub fn verdict(target: &str, is_met: bool) -> String {
    format!(" ({target}: {})", if is_met { "met" } else { "MISSED" })
}
