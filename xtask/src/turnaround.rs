//! How long the smallest jobs take, beside the host's GCC: a whole sweep, a run of C, and loading the largest description.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::best_time;
use crate::tools::{Tools, repository, succeed};

const RUNS: u32 = 30;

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

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    sweep(&tools)?;
    load(&tools)
}

fn load(tools: &Tools) -> Result<()> {
    let time =
        |command: &dyn Fn() -> Command| Ok::<_, anyhow::Error>(best_time(RUNS, || succeed(&mut command()))?.1 * 1e3);
    let compile = |name: &str, text: &str, compiler: &dyn Fn() -> Command| {
        fs::write(tools.scratch(name), text)?;
        time(&|| {
            let mut command = compiler();
            command.arg("-c").arg(tools.scratch(name)).arg("-o").arg(tools.scratch("empty.o"));
            command
        })
    };
    let isakit = |args: &[&str]| {
        let mut command = tools.isakit();
        command.args(args);
        command
    };
    let build = || isakit(&["build", "--isa", "x86-64"]);
    let (gcc, start) = (compile("empty.c", "", &|| Command::new("gcc"))?, time(&|| isakit(&["--version"]))?);
    let (loading, compiling) =
        (compile("empty.s", "", &build)? - start, compile("empty.tin", "fun main() {}", &build)? - start);
    println!("gcc -c of an empty file {gcc:.2} ms; isakit starts in {start:.2} ms");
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
    let options = ["--isa", "cisc16", "--arg", "20", "--registers", "3..6"];
    let (_, sweep) = best_time(RUNS, || succeed(tools.isakit().arg("sweep").arg(&program).args(options)))?;
    let (_, run) = best_time(RUNS, || succeed(tools.isakit().arg("run").arg(&source)))?;
    for (name, time) in [("sweep", sweep), ("run of the C", run)] {
        println!("gcc {:.1} ms, {name} {:.1} ms: {:.1} times as fast", gcc * 1e3, time * 1e3, gcc / time);
        ensure!(time < gcc, "the {name} is slower than GCC");
    }
    Ok(())
}
