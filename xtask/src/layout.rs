//! What `isakit layout` saves on `programs/layout`, measured on the source that it prints, which GCC must accept too.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::tools::{Tools, files, succeed};

const ISA: &str = "--isa=vexriscv";
const LEAST_SAVING: f64 = 0.3;
const GCC_FLAGS: [&str; 6] =
    ["-std=c17", "-O2", "-Wall", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover"];

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    println!("| Program | Cycles before | After | Saved | Data misses before | After |\n|---|--:|--:|--:|--:|--:|");
    for source in [files("programs/layout", "c")?, files("programs/layout", "tin")?].concat() {
        let name = source.file_name().context("a program has a name")?.to_string_lossy();
        let (rewritten, expected) = (tools.scratch(&name), fs::read(source.with_extension("expected"))?);
        succeed(tools.isakit().args(["layout", ISA, "--rewrite", "-o"]).arg(&rewritten).arg(&source))?;
        let [cycles, misses] = measure(&tools, &source, &expected)?;
        let [new_cycles, new_misses] = measure(&tools, &rewritten, &expected)?;
        let saved = 1.0 - new_cycles as f64 / cycles as f64;
        println!("| `{name}` | {cycles} | {new_cycles} | {:.0}% | {misses} | {new_misses} |", 100.0 * saved);
        ensure!(saved >= LEAST_SAVING, "too little is saved on {name}");
        if name.ends_with(".c") {
            let executable = tools.scratch("native");
            succeed(Command::new("gcc").args(GCC_FLAGS).arg(&rewritten).arg("-o").arg(&executable))?;
            ensure!(succeed(&mut Command::new(executable))?.stdout == expected, "GCC's {name} prints something else");
        }
    }
    println!("GCC compiles each rewritten C program to the same output");
    Ok(())
}

/// Its cycles and its data misses.
fn measure(tools: &Tools, source: &Path, expected: &[u8]) -> Result<[u64; 2]> {
    let stats = tools.scratch("stats.json");
    let output = succeed(tools.isakit().args(["run", ISA, "--stats"]).arg(&stats).arg(source))?;
    ensure!(output.stdout == expected, "{} prints something else", source.display());
    let stats: serde_json::Value = serde_json::from_slice(&fs::read(stats)?)?;
    let figure = |name: &str| stats[name].as_u64().with_context(|| format!("the counts have no `{name}`"));
    Ok([figure("cycles")?, figure("data_misses")?])
}
