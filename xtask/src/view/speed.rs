//! From a key to the painted result, beside the host's GCC on the same 200 lines.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use super::page::{AT_REST, Page};
use crate::bench::best_time;
use crate::code::at_most;
use crate::tools::{Tools, succeed};
use crate::turnaround::two_hundred_lines;

const EDITS: u32 = 21;
const MAX_SNAPSHOT_MIB: f64 = 2.0;

pub fn run(tools: &Tools) -> Result<()> {
    let (source, snapshot) = (two_hundred_lines(tools)?, tools.scratch("snapshot.html"));
    let gcc = |level| {
        best_time(EDITS, || succeed(Command::new("gcc").arg(level).arg(&source).arg("-o").arg(tools.scratch("a.out"))))
    };
    let (plain, optimising) = (gcc("-O0")?.1 * 1e3, gcc("-O2")?.1 * 1e3);
    println!("gcc takes {optimising:.0} ms at -O2, and {plain:.0} ms at -O0");

    let mut page = Page::serve(tools, &[source.as_os_str()])?;
    let edit = format!(
        "(async () => {{ const area = document.querySelector('#text'); area.focus(); area.setSelectionRange(0, 0);
        const start = performance.now(); document.execCommand('insertText', false, ' ');
        await {AT_REST}; return performance.now() - start; }})()"
    );
    for stage in ["passes", "ast", "optimised", "registers", "bytes"] {
        page.press(&format!("[data-stage={stage}]"))?;
        let times = (0..EDITS).map(|_| page.browser.evaluate(&edit)?.as_f64().context("an edit has no time"));
        let mut times: Vec<f64> = times.collect::<Result<_>>()?;
        times.sort_by(f64::total_cmp);
        let (median, ratio) = (times[times.len() / 2], times[times.len() / 2] / optimising);
        println!(
            "an edit shows {stage}, assembly and counts in {median:.0} ms: {ratio:.2} of gcc -O2{}",
            at_most(ratio, 1.0)
        );
    }

    succeed(tools.isakit().arg("view").arg(&source).arg("-o").arg(&snapshot))?;
    let size = fs::metadata(snapshot)?.len() as f64 / f64::from(1 << 20);
    println!("a snapshot has {size:.2} MiB{}", at_most(size, MAX_SNAPSHOT_MIB));
    Ok(())
}
