//! The debugger's speed, timed by when each line of a script's transcript appears.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::bench::{Selection, best_time, geometric_mean};
use crate::tools::{Target, Tools, succeed};

const DISTANCE: u64 = 1_000_000_000;
/// Steps back are tried at so many moments after that, so far apart.
const SAMPLES: usize = 5;
const SPACING: u64 = 47_000_000;
const LEAST_RATIO: f64 = 0.5;
const MOST_MILLISECONDS: f64 = 50.0;
const MOST_MEBIBYTES: u64 = 512;

/// What a command replied, and how many milliseconds it took.
type Turn = (String, f64);

pub fn run(selection: &Selection) -> Result<()> {
    let (tools, mut ratios, mut misses) = (Tools::new()?, Vec::new(), Vec::new());
    println!("guest       run MIPS  continue / run  watching / run  worst step back ms  history MiB");
    for guest in selection.build(&tools) {
        let (name, executable) = guest?;
        let talk = |script: &str| converse(&tools, selection.isa, &executable, script, |_, _| Ok(()));
        let ((_, count), plain) = best_time(selection.runs, || tools.simulate(selection.isa, &executable, "jit"))?;
        // Both are timed as whole processes. The program reaches the breakpoint only at its end.
        let ratio = |watch: &str| {
            let (turns, debugged) = best_time(selection.runs, || talk(&format!("break report\n{watch}continue\n")))?;
            ensure!(turns.iter().any(|turn| turn.0.contains("Breakpoint 1,")), "{name} gave {turns:?}");
            Ok(plain / debugged)
        };
        let (ratio, watching) = (ratio("")?, ratio("watch *($sp + 4)\n")?);
        // How long a step back takes depends on how old the last snapshot is.
        let samples = format!("stepi {SPACING}\nreverse-stepi\n").repeat(SAMPLES);
        let turns = talk(&format!("break report\nstepi {DISTANCE}\ninfo history\n{samples}"))?;
        let back =
            turns.iter().filter(|turn| turn.0.contains("reverse-stepi")).fold(0.0, |most, turn| turn.1.max(most));
        let (moment, history) = turns[2].0.split_once(" snapshots in ").context("there is no history")?;
        ensure!(moment.replace(',', "").contains(&DISTANCE.to_string()), "{name} came to {moment:?}");
        let history: u64 = history.split(' ').next().unwrap_or_default().parse()?;
        println!(
            "{name:<10}{:>10.0}{ratio:>16.2}{watching:>16.2}{back:>20.1}{history:>13}",
            count as f64 / plain / 1e6
        );
        ratios.push([ratio, watching]);
        misses.extend((ratio < LEAST_RATIO || back > MOST_MILLISECONDS || history > MOST_MEBIBYTES).then_some(name));
    }
    let means = [0, 1].map(|column| geometric_mean(&Vec::from_iter(ratios.iter().map(|row| row[column]))));
    println!("{:<20}{:>16.2}{:>16.2}", "geometric mean", means[0], means[1]);
    let interruption = interruption(&tools, selection.isa)?;
    println!("an endless loop is interrupted in {interruption:.1} ms");
    misses.extend((interruption > MOST_MILLISECONDS).then_some("interruption"));
    ensure!(misses.is_empty(), "these miss a target: {}", misses.join(", "));
    Ok(())
}

/// From just before the signal is sent until the next command begins.
fn interruption(tools: &Tools, target: Target) -> Result<f64> {
    let (source, mut waited) = (tools.scratch("spin.tin"), Duration::ZERO);
    fs::write(&source, "fun main() { loop {} }")?;
    let turns = converse(tools, target, &source, "continue\n", |process, line| {
        if line.ends_with("continue") {
            let start = Instant::now();
            std::thread::sleep(Duration::from_millis(500));
            waited = start.elapsed();
            succeed(Command::new("sh").args(["-c", "kill -INT $0", &process.to_string()]))?;
        }
        Ok(())
    })?;
    ensure!(turns[0].0.contains("Interrupted"), "the loop stopped with {:?}", turns[0].0);
    Ok(turns[0].1 - waited.as_secs_f64() * 1e3)
}

/// Runs a script, and shows `observe` the process and each line as it comes.
fn converse(
    tools: &Tools,
    target: Target,
    program: &Path,
    script: &str,
    mut observe: impl FnMut(u32, &str) -> Result<()>,
) -> Result<Vec<Turn>> {
    fs::write(tools.scratch("script"), format!("{script}quit\n"))?;
    let mut isakit = tools.isakit();
    isakit.arg("debug").arg(program).args(["--isa", target.name(), "--script"]).arg(tools.scratch("script"));
    let mut child = isakit.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let (mut turns, mut reply, mut began) = (Vec::new(), String::new(), None::<Instant>);
    for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
        let line = line?;
        if line.starts_with("(isakit) ") {
            let elapsed = began.replace(Instant::now()).map(|began| began.elapsed().as_secs_f64() * 1e3);
            turns.extend(elapsed.map(|elapsed| (std::mem::take(&mut reply), elapsed)));
        }
        reply += &format!("{line}\n");
        observe(child.id(), &line)?;
    }
    ensure!(child.wait()?.success(), "{isakit:?} failed");
    Ok(turns)
}
