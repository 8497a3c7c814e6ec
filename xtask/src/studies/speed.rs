//! What a point of a sweep costs beside one build by GCC, and what a second core and the cache save.

use std::fs;

use anyhow::Result;
use rayon::prelude::*;

use crate::bench::best_time;
use crate::code::gcc::Gcc;
use crate::code::{at_most, programs, verdict};
use crate::tools::{CACHE, Tools, files, succeed};

const REGISTERS: std::ops::RangeInclusive<usize> = 3..=27;
const MOST_OF_GCC: f64 = 0.2;
const LEAST_FOR_TWO_CORES: f64 = 1.8;
const MOST_OF_COLD: f64 = 0.05;
/// GCC builds each program this often, so that its last build leaves a core idle for little of the time.
const GCC_ROUNDS: usize = 4;

pub fn run(tools: &Tools, runs: u32) -> Result<()> {
    let paths = files("programs", "c")?;
    let names = Vec::from_iter(paths.iter().map(|path| path.file_stem().unwrap_or_default().display().to_string()));
    let programs = programs::choose(&names)?;
    let sweep = |cores: &str| {
        let mut sweep = tools.isakit_under(&["taskset", "--cpu-list", cores]);
        let registers = format!("--registers={}..{}", REGISTERS.start(), REGISTERS.end());
        succeed(sweep.env_remove("RAYON_NUM_THREADS").args(["sweep", "--isa=rv32im", &registers]).args(&paths))
    };
    let cold = |cores| {
        let times = (0..runs).map(|_| {
            let _ = fs::remove_dir_all(tools.scratch(CACHE));
            Ok(best_time(1, || sweep(cores))?.1)
        });
        Ok::<f64, anyhow::Error>(times.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::INFINITY, f64::min))
    };
    let (one, two) = (cold("0")?, cold("0,1")?);
    let (_, warm) = best_time(runs, || sweep("0,1"))?;

    // Its library is compiled beforehand, and ours is not.
    let gcc = Gcc::new("sweep", vec!["-O2".into(), "-fno-lto".into()])?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    let build = |program| (0..GCC_ROUNDS).try_for_each(|_| gcc.build(program).map(drop));
    let (_, builds) = best_time(runs, || pool.install(|| programs.par_iter().with_max_len(1).try_for_each(build)))?;

    let points = programs.len() * REGISTERS.count();
    let (point, build) = (1e3 * two / points as f64, 1e3 * builds / (GCC_ROUNDS * programs.len()) as f64);
    let (share, gain) = (point / build, one / two);
    println!("{points} points of {} programs take {two:.2} s on two cores", programs.len());
    println!(
        "a point: {point:.2} ms; a build by GCC: {build:.1} ms; {share:.3} of that{}",
        at_most(share, MOST_OF_GCC)
    );
    let is_met = verdict(&format!("at least {LEAST_FOR_TWO_CORES}"), gain >= LEAST_FOR_TWO_CORES);
    println!("one core: {one:.2} s, so two give {gain:.2} times{is_met}");
    println!("again: {:.1} ms, {:.4} of the first{}", warm * 1e3, warm / two, at_most(warm / two, MOST_OF_COLD));
    Ok(())
}
