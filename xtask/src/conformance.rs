//! Executables must behave alike under QEMU and on both engines, down to the instruction count.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::tools::{Behaviour, Target, Tools, files, program_arguments, succeed};

/// Counting under QEMU is slow, so longer runs are compared with it only by what they print and return.
const MAX_COUNTED: u64 = 3_000_000;

/// The optimisation level and size of each build of a C guest. The last gets most of its code translated.
const C_BUILDS: [(&str, u64); 4] = [("-O0", 1), ("-Os", 2), ("-O2", 4), ("-O3", 99)];

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    let mut failures = 0;
    let mut report = |target: Target, source: &Path, level: &str, result: Result<String>| {
        failures += u32::from(result.is_err());
        let verdict = result.map_or_else(|error| format!("FAILED: {error:#}"), |detail| format!("ok, {detail}"));
        println!(
            "{} {:<16} {level:<4} {verdict}",
            target.name(),
            source.file_name().unwrap_or_default().to_string_lossy()
        );
    };
    for source in files("xtask/guests", "c")? {
        for target in [Target::Rv32im, Target::X86_64] {
            for (level, size) in C_BUILDS {
                report(target, &source, level, check_c(&tools, target, &source, level, size));
            }
        }
    }
    for source in files("programs", "tin")? {
        for level in ["-O0", "-O2"] {
            report(Target::Rv32im, &source, level, check_tin(&tools, &source, level));
        }
    }
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

fn check_c(tools: &Tools, target: Target, source: &Path, level: &str, size: u64) -> Result<String> {
    let executable = tools.gcc(target, source, level, size)?;
    compare(tools, target, &executable, &tools.qemu(target, &executable)?)
}

fn check_tin(tools: &Tools, source: &Path, level: &str) -> Result<String> {
    let executable = tools.scratch("program");
    let mut build = tools.isakit();
    build.arg("build").arg(source).args(["--isa", "rv32im", level, "-o"]).arg(&executable);
    succeed(build.args(program_arguments(source)?))?;
    let expected = Behaviour { output: fs::read_to_string(source.with_extension("expected"))?, status: Some(0) };
    let found = tools.qemu(Target::Rv32im, &executable)?;
    ensure!(found == expected, "QEMU gave {found:?}, not {expected:?}");
    compare(tools, Target::Rv32im, &executable, &expected)
}

fn compare(tools: &Tools, target: Target, executable: &Path, qemu: &Behaviour) -> Result<String> {
    let (reference, count) = tools.simulate(target, executable, "reference")?;
    ensure!(reference == *qemu, "the interpreter gave {reference:?}, and QEMU {qemu:?}");
    let (jit, jit_count) = tools.simulate(target, executable, "jit")?;
    ensure!(jit == *qemu, "the JIT gave {jit:?}, and QEMU {qemu:?}");
    ensure!(jit_count == count, "the JIT counted {jit_count} instructions, and the interpreter {count}");
    if count > MAX_COUNTED {
        return Ok(format!("{count} instructions on both engines"));
    }
    let qemu_count = tools.qemu_count(target, executable)?;
    ensure!(count == qemu_count, "both engines counted {count} instructions, and QEMU {qemu_count}");
    Ok(format!("{count} instructions on both engines and under QEMU"))
}
