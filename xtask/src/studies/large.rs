//! A large study stays within its memory, and nothing that befalls its cache changes its report.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::tools::{CACHE, Tools, repository, succeed};

const POINTS: usize = 10_000;
const MOST_MIB: f64 = 1024.0;
const KILLS: u32 = 8;
const PROGRAMS: [&str; 2] = ["programs/timers.c", "programs/sort.tin"];
/// With the programs, these make 1,000 machines and 500 executables.
const AXES: &str = "--registers=3..7 --vary=timing.classes.mul.latency=1..25 --vary=multiplier=true,false \
    --vary=dcache=256..4096*2 --vary=icache=512..4096*2 --format=csv --verbose";

pub fn run(tools: &Tools, seed: u64) -> Result<()> {
    let (cache, peak, mut random) = (tools.scratch(CACHE), tools.scratch("peak"), fastrand::Rng::with_seed(seed));
    let sweep = |wrapper: &[&str]| {
        let mut sweep = tools.isakit_under(wrapper);
        sweep.current_dir(repository()).arg("sweep").args(PROGRAMS).args(AXES.split_whitespace());
        sweep
    };
    let start = Instant::now();
    let whole = succeed(sweep(&["time", "-f", "%M", "-o", &peak.to_string_lossy()]).arg("--no-cache"))?.stdout;
    let (time, mebibytes) = (start.elapsed(), fs::read_to_string(peak)?.trim().parse::<f64>()? / 1024.0);
    let rows = whole.iter().filter(|&&byte| byte == b'\n').count() - 1;
    println!("{rows} points in {time:.1?} and {mebibytes:.0} MiB");
    ensure!(rows == POINTS && mebibytes <= MOST_MIB, "it must be {POINTS} points in at most {MOST_MIB} MiB");
    let check = |what: &str, sweep: &mut Command| {
        let output = succeed(sweep)?;
        ensure!(output.stdout == whole, "the report differs {what}");
        let work = String::from_utf8_lossy(&output.stderr);
        println!("the same report {what}: {}", work.lines().next().unwrap_or_default());
        Ok(())
    };

    for _ in 0..KILLS {
        let mut child = sweep(&[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        std::thread::sleep(time.mul_f64(random.f64()) / KILLS);
        child.kill()?;
        child.wait()?;
    }
    check(&format!("after {KILLS} kills"), &mut sweep(&[]))?;

    for path in entries(&cache)?.into_iter().filter(|_| random.u8(..10) == 0) {
        let mut bytes = fs::read(&path)?;
        bytes.iter_mut().rev().take(1).for_each(|byte| *byte ^= 1);
        fs::write(path, bytes)?;
    }
    // A mount stops root too, which permissions would not.
    let mount = r#"mount --bind -o ro "$ISAKIT_CACHE" "$ISAKIT_CACHE" && exec "$@""#;
    let read_only = ["unshare", "--mount", "--map-root-user", "sh", "-c", mount, "sh"];
    check("from a damaged, read-only cache", &mut sweep(&read_only))?;
    check("from a damaged cache", &mut sweep(&[]))?;

    fs::remove_dir_all(&cache)?;
    let shared = || check("from a shared cache", &mut sweep(&[]));
    let (first, second) = rayon::ThreadPoolBuilder::new().num_threads(2).build()?.join(shared, shared);
    first.and(second)
}

fn entries(cache: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for bucket in cache.read_dir()? {
        paths.extend(bucket?.path().read_dir()?.flatten().map(|entry| entry.path()));
    }
    Ok(paths)
}
