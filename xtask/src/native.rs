//! The example programs, scaled up and run on this processor, beside their twins in C under `gcc -O2`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::best_time;
use crate::tools::{Tools, repository, succeed};

const RUNS: u32 = 7;

/// Each program, and the changes to its text that give it the size of its twin. firstnfibs only prints, so it has none.
#[rustfmt::skip]
const SCALED: &[(&str, &[(&str, &str)])] = &[
    ("crc", &[("LENGTH = 1024", "LENGTH = 16000000")]),
    ("interpreter", &[
        ("PUSH, 40", "PUSH, 250"),
        ("print(*top);", "total += *top;"),
        ("fun main() {", "var total: uint;\nfun main() {"),
        ("run(CODE);", "for (var round = 0; round < 500; round += 1) run(CODE);\nprint(total);"),
    ]),
    ("mandelbrot", &[("MAX_STEPS = 15", "MAX_STEPS = 200000"), ("(real, imaginary)]", "(real, imaginary) & 15]")]),
    ("matmul", &[("N = 20", "N = 600")]),
    ("pi", &[("DIGITS = 80", "DIGITS = 8000")]),
    ("queens", &[("MAX = 8", "MAX = 12")]),
    ("recursion", &[("(3, 5)", "(3, 9)"), ("(12, 8, 4)", "(30, 20, 10)"), ("(17)", "(36)")]),
    ("sha256", &[("i < LENGTH", "i < 32000000")]),
    ("sieve", &[("LIMIT = 8192", "LIMIT = 30000000")]),
    ("sort", &[("COUNT = 600", "COUNT = 2000000")]),
    ("tree", &[("INSERTIONS = 700", "INSERTIONS = 2000000"), ("KEYS = 512", "KEYS = 32768"), ("POOL = 400", "POOL = 32768")]),
];

pub fn run() -> Result<()> {
    ensure!(cfg!(all(target_arch = "x86_64", target_os = "linux")), "this needs x86-64 Linux to run on");
    let tools = Tools::new()?;
    let (source, ours, theirs) = (tools.scratch("scaled.tin"), tools.scratch("ours"), tools.scratch("theirs"));
    let mut product = 1.0;
    println!("{:12} {:>9} {:>9} {:>6}", "program", "isakit ms", "gcc ms", "ratio");
    for &(name, changes) in SCALED {
        let mut text = fs::read_to_string(repository().join(format!("programs/{name}.tin")))?;
        for (old, new) in changes {
            ensure!(text.contains(old), "{name}.tin no longer holds `{old}`");
            text = text.replace(old, new);
        }
        fs::write(&source, text)?;
        succeed(tools.isakit().arg("build").arg(&source).args(["--isa", "x86-64", "-o"]).arg(&ours))?;
        let twin = repository().join(format!("xtask/twins/{name}.c"));
        succeed(
            Command::new("gcc")
                .args(["-O2", "-Wall", "-Wextra", "-Werror", "-static"])
                .arg(twin)
                .arg("-o")
                .arg(&theirs),
        )?;
        let (our_run, our_time) = best_time(RUNS, || succeed(&mut Command::new(&ours)))?;
        let (their_run, their_time) = best_time(RUNS, || succeed(&mut Command::new(&theirs)))?;
        ensure!(our_run.stdout == their_run.stdout, "{name} and its twin print different things");
        println!("{name:12} {:9.1} {:9.1} {:6.2}", our_time * 1e3, their_time * 1e3, our_time / their_time);
        product *= our_time / their_time;
    }
    println!("geometric mean: {:.2} times GCC's time", product.powf(1.0 / SCALED.len() as f64));
    Ok(())
}
