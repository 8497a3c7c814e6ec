//! Damaged files through the real command line. Whatever a file holds, isakit must end soon, with a result or an error.

mod damage;
mod targets;

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;

use self::targets::{Sample, Target};
use crate::tools::{Tools, kept_folder};

/// Seconds of processor time, so that a busy machine makes no hang; and then KiB of data.
const LIMITED: &str = r#"ulimit -t 10 && ulimit -d 2097152 && exec "$@""#;
/// `run` gives the program's status, so only the others are used.
const STATUSES: [i32; 3] = [0, 1, 2];

#[derive(clap::Args)]
pub struct Arguments {
    /// What to damage [default: each kind]
    targets: Vec<Target>,
    /// For each kind
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(Arguments { targets, seconds, seed }: &Arguments) -> Result<()> {
    let (tools, mut findings) = (Tools::new()?, 0);
    for &target in if targets.is_empty() { Target::value_variants() } else { targets } {
        let (samples, mut random) = (target.samples(&tools)?, Rng::with_seed(*seed));
        let (end, mut tried, mut accepted) = (Instant::now() + Duration::from_secs(*seconds), 0, 0);
        let mut faults = BTreeMap::new();
        while Instant::now() < end {
            let sample = &samples[random.usize(..samples.len())];
            let damaged = target.damage(&mut random, sample, &samples);
            let options = &sample.commands[random.usize(..sample.commands.len())];
            match attempt(&tools, sample, &damaged, options)? {
                Ok(is_accepted) => accepted += usize::from(is_accepted),
                Err(fault) if faults.contains_key(&fault) => {}
                Err(fault) => {
                    let kept = kept_folder("fuzz")?.join(format!("{target:?}-{seed}-{tried}.{}", sample.extension));
                    fs::write(&kept, damaged)?;
                    println!("isakit {}\n  {fault}", options.replace("{}", &kept.to_string_lossy()));
                    faults.insert(fault, kept);
                }
            }
            tried += 1;
        }
        println!("{target:?}: {tried} files, of which {accepted} were accepted; {} faults", faults.len());
        ensure!(accepted > 0, "every file was refused, so the commands may be wrong");
        findings += faults.len();
    }
    ensure!(findings == 0, "isakit failed in {findings} ways");
    Ok(())
}

/// Whether the file was accepted, or else isakit's fault.
fn attempt(tools: &Tools, sample: &Sample, damaged: &[u8], options: &str) -> Result<Result<bool, String>> {
    let name = format!("damaged.{}", sample.extension);
    fs::write(tools.scratch(&name), damaged)?;
    let mut command: Command = tools.isakit_under(&["sh", "-c", LIMITED, "sh"]);
    command.args(options.replace("{}", &name).split(' ')).current_dir(tools.scratch(""));
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    Ok(match (messages.lines().find(|line| line.starts_with("error: internal error")), output.status.code()) {
        (Some(line), _) => Err(line.to_owned()),
        (None, Some(status)) if STATUSES.contains(&status) => Ok(status == 0),
        _ => Err(output.status.to_string()),
    })
}
