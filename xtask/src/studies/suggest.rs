//! What suggested instructions save each benchmark, as a sweep measures it afterwards.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::{best_time, geometric_mean};
use crate::code::{at_most, verdict};
use crate::tools::{Tools, files, program_arguments, succeed};

const USUAL_ISA: &str = "vexriscv";
const LEAST_PERCENT: f64 = 20.0;
const MOST_SECONDS: f64 = 10.0;

#[derive(Default, PartialEq, clap::Args)]
pub struct Arguments {
    /// The machine [default: vexriscv]
    #[arg(long)]
    isa: Option<String>,
    /// Take the Tin programs, which the search was not developed on, in place of the C ones
    #[arg(long)]
    tin: bool,
    /// The most registers that an instruction may read
    #[arg(long)]
    reads: Option<u8>,
}

pub fn run(tools: &Tools, arguments: &Arguments) -> Result<()> {
    let (description, mut ratios, mut slowest) = (tools.scratch("suggested.toml"), Vec::new(), 0.0);
    let isa = arguments.isa.as_deref().unwrap_or(USUAL_ISA);
    for program in files("programs", if arguments.tin { "tin" } else { "c" })? {
        let isakit = |command| {
            let mut isakit = tools.isakit();
            isakit.arg(command).arg(&program).args(program_arguments(&program)?).args(["--isa", isa]);
            anyhow::Ok(isakit)
        };
        let reads = arguments.reads.map(|reads| format!("--reads={reads}"));
        let (_, seconds) = best_time(1, || succeed(isakit("suggest")?.args(&reads).arg("-o").arg(&description)))?;
        // It fails if the outputs differ.
        let sweep = succeed(isakit("sweep")?.args(["--format=json", "--isa"]).arg(&description))?;
        let rows: Value = serde_json::from_slice(&sweep.stdout)?;
        let ratio = rows[1]["cycles_ratio"].as_f64().context("a row has no ratio")?;
        let name = program.file_stem().unwrap_or_default().to_string_lossy();
        println!("{name:<12}{:>6.1}% in {seconds:.1} s", 100.0 * (1.0 - ratio));
        ratios.push(ratio);
        slowest = seconds.max(slowest);
    }
    let saved = 100.0 * (1.0 - geometric_mean(&ratios));
    let verdicts =
        [verdict(&format!("at least {LEAST_PERCENT}"), saved >= LEAST_PERCENT), at_most(slowest, MOST_SECONDS)];
    let [of_saving, of_time] = if *arguments == Arguments::default() { verdicts } else { Default::default() };
    println!("geometric mean: {saved:.1}% fewer cycles{of_saving}");
    println!("slowest, in seconds: {slowest:.1}{of_time}");
    Ok(())
}
