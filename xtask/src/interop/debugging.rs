//! gdb on `steps.tin` and `variables.tin`: breakpoints, steps by line, backtraces and values.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Route, build, source};
use crate::tools::{Tools, succeed};

const COMMANDS: [&str; 8] = ["break steps.tin:6", "run", "backtrace", "next", "next", "break 23", "continue", "next"];
/// The start of each line of source that gdb then shows.
const STOPS: [&str; 5] =
    ["6\t    total += x;", "7\t    total *= 3;", "8\t    return total;", "23\t    var second", "24\t    return"];
const INNER_FRAMES: [(&str, &str); 5] = [
    ("leaf", "steps.tin:6"),
    ("descend", "steps.tin:12"),
    ("descend", "steps.tin:15"),
    ("descend", "steps.tin:15"),
    ("walk", "steps.tin:22"),
];

const PRINTED: [(&str, &str); 6] = [
    ("scaled", "42"),
    ("factor", "7"),
    ("corner", "{x = -3, y = 6}"),
    ("squares[3]", "9"),
    ("origin", "{x = 1, y = 2}"),
    ("limit", "100"),
];

/// Locals in registers and in the frame, a caller's too, and a global. At `-O2`, `scale` is an inlined call.
pub fn print_variables(tools: &Tools, route: Route) -> Result<()> {
    let executable = route.link(tools, &source("variables.tin"), &[], None)?;
    let prints = PRINTED.map(|(name, _)| format!("print {name}"));
    let [scaled, factor, corner, square, origin, limit] = prints.each_ref().map(String::as_str);
    let shown =
        gdb(&executable, &["break variables.tin:10", "run", scaled, factor, "up", corner, square, origin, limit])?;
    let values = shown.lines().filter(|line| line.starts_with('$')).filter_map(|line| Some(line.split_once(" = ")?.1));
    ensure!(values.eq(PRINTED.map(|printed| printed.1)), "gdb printed other values:\n{shown}");
    Ok(())
}

pub fn step_with_c(tools: &Tools, route: Route) -> Result<()> {
    step(&route.link(tools, &source("steps.tin"), &[], Some(&source("steps.c")))?, &[], &[("main", "steps.c:7")])
}

/// In a static executable, the backtrace must end at the start-up code.
pub fn step_alone(tools: &Tools) -> Result<()> {
    let executable = tools.scratch("static");
    succeed(build(tools, &source("steps.tin")).args(["start.tin", "-O0", "-o"]).arg(&executable))?;
    step(
        &executable,
        &["set backtrace past-main on", "set backtrace past-entry on"],
        &[("main", "start.tin:6"), ("_start", "start.tin:5")],
    )
}

/// At every instruction, unwinding must give the registers that the C caller had.
pub fn unwind(tools: &Tools, route: Route) -> Result<()> {
    let executable = route.link(tools, &source("steps.tin"), &[], Some(&source("steps.c")))?;
    let shown = gdb(&executable, &[&format!("source {}", source("unwind.gdb").display())])?;
    let calls: Vec<&str> = shown.split("\ncall\n").skip(1).collect();
    ensure!(calls.len() == 2 && shown.contains("exited normally"), "gdb did not see both calls through:\n{shown}");
    for call in calls {
        let states: Vec<&str> = call.lines().filter(|line| line.starts_with("caller ")).collect();
        ensure!(states.len() > 2 && states.iter().all(|state| *state == states[0]), "the caller changed:\n{call}");
    }
    Ok(())
}

fn step(executable: &Path, settings: &[&str], outer_frames: &[(&str, &str)]) -> Result<()> {
    let shown = gdb(executable, &[settings, &COMMANDS].concat())?;
    let stops: Vec<&str> =
        shown.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit())).collect();
    let is_right = stops.len() == STOPS.len() && stops.iter().zip(STOPS).all(|(line, start)| line.starts_with(start));
    ensure!(is_right, "gdb stopped elsewhere:\n{shown}");
    let frames = shown.lines().filter(|line| line.starts_with('#')).map(|line| {
        let (function, place) = line.split_once(" (")?;
        Some((function.rsplit(' ').next()?, place.rsplit(['/', ' ']).next()?))
    });
    ensure!(frames.eq(INNER_FRAMES.iter().chain(outer_frames).copied().map(Some)), "the backtrace differs:\n{shown}");
    Ok(())
}

/// Runs away from the sources, so that gdb has to find them.
fn gdb(executable: &Path, commands: &[&str]) -> Result<String> {
    let mut gdb = Command::new("timeout");
    gdb.args(["120", "gdb", "-batch", "-nx"]).args(commands.iter().flat_map(|command| ["-ex", command]));
    let output = succeed(gdb.arg(executable).current_dir("/").env("LC_ALL", "C").env_remove("DEBUGINFOD_URLS"))?;
    Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
}
