//! Graphviz must take every kind of graph of every program with no warning, and a large function must export quickly.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::best_time;
use crate::tools::{Tools, files, succeed};

const KINDS: [&str; 10] = [
    "ast",
    "cfg",
    "cfg --stage ir",
    "cfg --profile",
    "cfg --stage machine --isa x86-64 --profile",
    "dataflow",
    "interference",
    "interference --registers 3",
    "calls --profile",
    "calls --stage machine --isa cisc16",
];

const AWKWARD_NAME: &str = "q\"{a|b}<é>&amp;\\N.tin";
const AWKWARD_TIN: &str = r#"fun main() { print("\" { } | <b> &lt; \\ \\N \\l \n é 漢 🙂"); }"#;
/// Only assembly can give a function such a name.
const AWKWARD_ASSEMBLY: &str = r#"_start: call "a \"{b|c}\" <d> \\N é"
li a7, 93
ecall
"a \"{b|c}\" <d> \\N é": ret
"#;

const LARGE_BLOCKS: usize = 2000;

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    let (awkward, assembly) = (tools.scratch(AWKWARD_NAME), tools.scratch("names.s"));
    fs::write(&awkward, AWKWARD_TIN)?;
    fs::write(&assembly, AWKWARD_ASSEMBLY)?;
    let programs = [files("programs", "tin")?, vec![awkward]].concat();
    for program in &programs {
        let text = fs::read_to_string(program)?;
        let args = text.lines().next().and_then(|line| line.strip_prefix("// args:")).unwrap_or_default();
        let args: String = args.split_whitespace().map(|arg| format!(" --arg {arg}")).collect();
        KINDS.iter().try_for_each(|kind| check(&tools, program, &format!("{kind}{args}")))?;
    }
    ["cfg", "calls --profile"].iter().try_for_each(|kind| check(&tools, &assembly, &format!("{kind} --isa rv32im")))?;
    println!("Graphviz takes all {} graphs", programs.len() * KINDS.len() + 2);
    time_large_function(&tools)
}

fn check(tools: &Tools, program: &Path, options: &str) -> Result<()> {
    let [dot, svg] = ["graph.dot", "graph.svg"].map(|name| tools.scratch(name));
    for output in [&dot, &svg] {
        succeed(tools.isakit().arg("graph").args(options.split(' ')).arg(program).arg("-o").arg(output))?;
    }
    let warnings = succeed(Command::new("dot").arg("-Tsvg").arg(&dot))?.stderr;
    ensure!(warnings.is_empty(), "`{options}` of {}: {}", program.display(), String::from_utf8_lossy(&warnings));
    succeed(Command::new("xmllint").arg("--noout").arg(&svg)).map(drop)
}

fn time_large_function(tools: &Tools) -> Result<()> {
    let (source, dot) = (tools.scratch("large.tin"), tools.scratch("large.dot"));
    let tests: String =
        (0..LARGE_BLOCKS / 2).map(|n| format!("if (x % 1009 == {n}) total += x; x = x * 5 + total;\n")).collect();
    fs::write(&source, format!("export var total: uint; fun large(x: uint) {{ {tests} }}"))?;
    for stage in ["optimised", "machine"] {
        let options = ["graph", "cfg", "--function", "large", "--stage", stage, "-o"];
        let (_, seconds) = best_time(3, || succeed(tools.isakit().args(options).arg(&dot).arg(&source)))?;
        let blocks = fs::read_to_string(&dot)?.matches("fillcolor").count();
        ensure!(blocks >= LARGE_BLOCKS, "the large function has only {blocks} blocks");
        println!("{stage}: {blocks} blocks compiled and exported in {:.0} ms", seconds * 1e3);
    }
    Ok(())
}
