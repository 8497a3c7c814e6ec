//! What is too slow for the tests of sweeps, or needs outside tools.

mod large;
mod manual;
mod page;
mod slurm;
mod speed;
mod suggest;

use anyhow::Result;

use crate::tools::Tools;

#[derive(clap::Subcommand)]
pub enum Task {
    /// Times a sweep of the C benchmarks beside GCC, on one core and two, and from the cache
    Speed {
        #[arg(long, default_value_t = 3)]
        runs: u32,
    },
    /// Runs 10,000 points: whole, killed and resumed, and with a shared, damaged or read-only cache
    Large {
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Runs a study on a Slurm of its own and cancels a job. It needs root, `slurm-wlm`, `munge` and `iproute2`.
    Slurm {
        /// Whether it is in its own network already.
        #[arg(long, hide = true)]
        is_isolated: bool,
    },
    /// Opens a report's page in Chromium, offline, and clicks on it
    Page,
    /// Measures what `isakit suggest` saves each benchmark, and how long it takes
    Suggest(suggest::Arguments),
    /// Remakes the figures and plots of the manual's study
    Manual,
}

pub fn run(task: Task) -> Result<()> {
    let tools = Tools::new()?;
    match task {
        Task::Speed { runs } => speed::run(&tools, runs),
        Task::Large { seed } => large::run(&tools, seed),
        Task::Slurm { is_isolated: false } => slurm::isolate(&tools),
        Task::Slurm { is_isolated: true } => slurm::run(&tools),
        Task::Page => page::run(&tools),
        Task::Suggest(arguments) => suggest::run(&tools, &arguments),
        Task::Manual => manual::run(&tools),
    }
}
