//! How long `-O2` takes beside GCC's.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::{gcc, programs, verdict};
use crate::bench::best_time;
use crate::tools::{Tools, repository, succeed};

const LEAST_SPEED_UP: f64 = 5.0;

pub fn against_gcc(tools: &Tools, runs: u32) -> Result<()> {
    println!("\ntime of -O2 -c for rv32im");
    let large = programs::outside("cp-demangle")?;
    let small = (repository().join("programs/huffman.c"), Vec::new());
    for (source, options) in [small, (large.path.join("cp-demangle.c"), large.options)] {
        let milliseconds = |start: &dyn Fn() -> Command| -> Result<f64> {
            let object = tools.scratch("timed.o");
            let compile = || succeed(start().args(["-O2", "-c"]).args(&options).arg(&source).arg("-o").arg(&object));
            Ok(best_time(runs, compile)?.1 * 1e3)
        };
        let ours = milliseconds(&|| {
            let mut isakit = tools.isakit();
            isakit.args(["build", "--isa=rv32im"]);
            isakit
        })?;
        let theirs = milliseconds(&gcc::command)?;
        println!(
            "{}, {} lines: {ours:.1} ms, GCC {theirs:.1} ms, {:.2} times as fast{}",
            source.file_name().unwrap_or_default().display(),
            fs::read_to_string(&source)?.lines().count(),
            theirs / ours,
            verdict(&format!("at least {LEAST_SPEED_UP}"), theirs / ours >= LEAST_SPEED_UP)
        );
    }
    Ok(())
}
