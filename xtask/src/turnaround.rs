//! How long the smallest jobs take, beside the host's GCC: a whole sweep, a run of C, loading the largest description,
//! and trying an edit of one. `check` is timed too.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::best_time;
use crate::tools::{Tools, repository, succeed};

const RUNS: u32 = 30;
const RUNS_OF_CHECK: u32 = 3;
const MAX_SECONDS_OF_CHECK: f64 = 2.0;
/// Together these have 200 lines.
const PARTS: [&str; 3] = ["dijkstra", "packets", "huffman"];

/// `programs/firstnfibs.tin` in twenty lines of C.
const FIRSTNFIBS: &str = r#"#include <stdio.h>
unsigned fibs[100];
void firstnfibs(unsigned n) {
    fibs[0] = 0;
    fibs[1] = 1;
    unsigned i = 2;
    while (i <= n) {
        fibs[i] = fibs[i - 1] + fibs[i - 2];
        i = i + 1;
    }
    i = 0;
    while (i <= n) {
        printf("%u\n", fibs[i]);
        i = i + 1;
    }
}
int main(void) {
    firstnfibs(20);
    return 0;
}
"#;

const SMALLEST_MACHINE: &str = r#"
name = "smallest"
word = 8
memory.ram.address = 8
registers.a = {}
instructions.nop = { syntax = "nop", encoding = "0x00", semantics = "" }
"#;

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    // One figure that is too high does not hide the others.
    [sweep, load, edit, check].map(|measure| measure(&tools)).into_iter().collect()
}

/// A C file of that length, with its header beside it.
pub fn two_hundred_lines(tools: &Tools) -> Result<PathBuf> {
    let (programs, source) = (repository().join("programs"), tools.scratch("joined.c"));
    fs::copy(programs.join("benchmark.h"), tools.scratch("benchmark.h"))?;
    let mut text = String::new();
    for name in PARTS {
        text +=
            &fs::read_to_string(programs.join(name).with_extension("c"))?.replace("int main(", &format!("int {name}("));
    }
    text += &format!("int main(void) {{ return {}(); }}\n", PARTS.join("() | "));
    fs::write(&source, text)?;
    Ok(source)
}

/// From saving a description to the new count. Nothing is kept between runs, so each is as good as the first.
fn edit(tools: &Tools) -> Result<()> {
    let (source, isa) = (two_hundred_lines(tools)?, tools.scratch("edited.toml"));
    let gcc = |options: &[&str]| {
        let mut gcc = Command::new("gcc");
        succeed(gcc.args(options).arg(&source).arg("-o").arg(tools.scratch("joined")))
    };
    let (plain, optimised) = (best_time(RUNS, || gcc(&[]))?.1, best_time(RUNS, || gcc(&["-O2"]))?.1);
    let description = String::from_utf8(succeed(tools.isakit().args(["machines", "risc32"]))?.stdout)?;
    let (_, ours) = best_time(RUNS, || {
        fs::write(&isa, description.replace("multiplier = true", "multiplier = false"))?;
        succeed(tools.isakit().arg("run").arg(&source).arg("--isa").arg(&isa))
    })?;
    let [plain, optimised, ours] = [plain, optimised, ours].map(|seconds| seconds * 1e3);
    let lines = fs::read_to_string(source)?.lines().count();
    println!(
        "{lines} lines of C: gcc {plain:.1} ms, gcc -O2 {optimised:.1} ms, from an edit to the count {ours:.1} ms"
    );
    ensure!(ours < plain, "trying an edit is slower than GCC");
    Ok(())
}

fn check(tools: &Tools) -> Result<()> {
    for (name, _) in isakit_spec::BUILT_IN {
        let (_, seconds) = best_time(RUNS_OF_CHECK, || succeed(tools.isakit().args(["check", name])))?;
        println!("check {name}: {seconds:.2} s");
        ensure!(seconds < MAX_SECONDS_OF_CHECK, "`check` takes too long");
    }
    Ok(())
}

fn load(tools: &Tools) -> Result<()> {
    let milliseconds = |name: &str, text: &str, isa: Option<&Path>| -> Result<f64> {
        fs::write(tools.scratch(name), text)?;
        let compile = || {
            let mut command = isa.map_or(Command::new("gcc"), |_| tools.isakit());
            command.args(isa.into_iter().flat_map(|isa| [Path::new("build"), Path::new("--isa"), isa]));
            succeed(command.arg("-c").arg(tools.scratch(name)).arg("-o").arg(tools.scratch("empty.o")))
        };
        Ok(best_time(RUNS, compile)?.1 * 1e3)
    };
    let (smallest, largest) = (tools.scratch("smallest.toml"), Some(Path::new("x86-64")));
    fs::write(&smallest, SMALLEST_MACHINE)?;
    let (gcc, base) = (milliseconds("empty.c", "", None)?, milliseconds("empty.s", "", Some(&smallest))?);
    let loading = milliseconds("empty.s", "", largest)? - base;
    let compiling = milliseconds("empty.tin", "fun main() {}", largest)? - base;
    println!("an empty file takes gcc {gcc:.2} ms, and isakit {base:.2} ms for a machine of one instruction");
    println!("loading x86-64 adds {loading:.2} ms ({:.2} of GCC's time)", loading / gcc);
    println!("loading it and compiling an empty `main` add {compiling:.2} ms ({:.2})", compiling / gcc);
    ensure!(loading < gcc / 5.0, "loading takes more than a fifth of GCC's time");
    Ok(())
}

fn sweep(tools: &Tools) -> Result<()> {
    let source = tools.scratch("firstnfibs.c");
    fs::write(&source, FIRSTNFIBS)?;
    let (_, gcc) =
        best_time(RUNS, || succeed(Command::new("gcc").arg(&source).arg("-o").arg(tools.scratch("firstnfibs"))))?;
    let program = repository().join("programs/firstnfibs.tin");
    let options = ["--isa", "cisc16", "--arg", "20", "--registers", "3..6", "--no-cache"];
    let (_, sweep) = best_time(RUNS, || succeed(tools.isakit().arg("sweep").arg(&program).args(options)))?;
    let (_, run) = best_time(RUNS, || succeed(tools.isakit().arg("run").arg(&source)))?;
    for (name, time) in [("sweep", sweep), ("run of the C", run)] {
        println!("gcc {:.1} ms, {name} {:.1} ms: {:.1} times as fast", gcc * 1e3, time * 1e3, gcc / time);
        ensure!(time < gcc, "the {name} is slower than GCC");
    }
    Ok(())
}
