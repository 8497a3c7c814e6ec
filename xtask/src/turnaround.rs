//! How long a whole small sweep takes, beside one compile and link by the host's GCC.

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
    let source = tools.scratch("firstnfibs.c");
    fs::write(&source, FIRSTNFIBS)?;
    let (_, gcc) =
        best_time(RUNS, || succeed(Command::new("gcc").arg(&source).arg("-o").arg(tools.scratch("firstnfibs"))))?;
    let program = repository().join("programs/firstnfibs.tin");
    let options = ["--isa", "cisc16", "--arg", "20", "--registers", "3..6"];
    let (_, sweep) = best_time(RUNS, || succeed(tools.isakit().arg("sweep").arg(&program).args(options)))?;
    println!("gcc {:.1} ms, sweep {:.1} ms: {:.1} times as fast", gcc * 1e3, sweep * 1e3, gcc / sweep);
    ensure!(sweep < gcc, "the sweep is slower than GCC");
    Ok(())
}
