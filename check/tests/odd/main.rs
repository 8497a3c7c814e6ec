//! Random machines, each with the least that C needs in some odd form. `ISAKIT_MACHINES=FROM..TO` tries others.

mod design;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isakit_compiler::{Compiler, Level, Options, analyse};
use isakit_simulator::{Program, Stop, Streams};
use isakit_source::{Diagnostics, Sources};
use isakit_spec::Machine;
use rayon::prelude::*;

use design::Design;

/// Between them they have tables, bytes, structs, bit-fields, calls through pointers and 32-bit arithmetic.
const C_BENCHMARKS: [&str; 4] = ["aes.c", "dijkstra.c", "packets.c", "timers.c"];
const MAX_INSTRUCTIONS: u64 = 4_000_000_000;

/// Fails with every machine whose trial does, and leaves their descriptions to be looked at.
fn try_each(default: u64, trial: impl Fn(u64, &Design) -> Result<(), (String, String)> + Sync) {
    let range = std::env::var("ISAKIT_MACHINES").unwrap_or(format!("0..{default}"));
    let (from, to) = range.split_once("..").expect("ISAKIT_MACHINES is FROM..TO");
    let failure = |seed: u64| {
        let (text, cause) = trial(seed, &Design::draw(seed)).err()?;
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("odd{seed}.toml"));
        std::fs::write(&path, text).unwrap();
        Some(format!("{}: {cause}", path.display()))
    };
    let pool = rayon::ThreadPoolBuilder::new().stack_size(isakit_reports::STACK_BYTES).build().unwrap();
    let failures: Vec<String> = pool
        .install(|| (from.parse::<u64>().unwrap()..to.parse().unwrap()).into_par_iter().filter_map(failure).collect());
    assert!(failures.is_empty(), "{} machines failed:\n{}", failures.len(), failures.join("\n"));
}

fn first_message(errors: Diagnostics) -> String {
    errors[0].message.clone()
}

fn load(text: &str) -> Result<Arc<Machine>, String> {
    let mut sources = Sources::default();
    let file = sources.add("machine.toml", text);
    isakit_spec::load_file(&mut sources, file, &[]).map(Arc::new).map_err(first_message)
}

fn programs() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../programs")).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| {
        path.extension().is_some_and(|end| end == "tin") || C_BENCHMARKS.iter().any(|name| path.ends_with(name))
    });
    paths.sort();
    assert!(paths.len() >= 16);
    paths
}

fn run(machine: &Machine, compiler: &Compiler, path: &Path, level: Level, registers: usize) -> Result<(), String> {
    let (mut sources, text) = (Sources::default(), std::fs::read_to_string(path).unwrap());
    let args = text.lines().next().and_then(|line| line.strip_prefix("// args:")).unwrap_or_default();
    let args = args.split_whitespace().map(|arg| arg.parse().unwrap()).collect();
    let options = Options {
        level,
        args,
        require_entry: true,
        verify: true,
        outside: Some(Default::default()),
        ..Options::default()
    };
    let file = sources.add(path.to_string_lossy(), &text);
    let program = analyse(&sources, &[file], compiler.model(), &options).map_err(first_message)?;
    let module = compiler.generate(&program, Some(registers)).map_err(first_message)?;
    let executable = isakit_assembler::link(machine, &[module]).map_err(first_message)?;
    let (program, mut output) = (Program::load(machine, &executable.to_elf(machine)).unwrap(), Vec::new());
    let streams = Streams { input: &mut std::io::empty(), output: &mut output, error: &mut std::io::sink() };
    let options = isakit_simulator::Options { max_instructions: Some(MAX_INSTRUCTIONS), ..Default::default() };
    match isakit_simulator::run(machine, &program, &options, streams).stop {
        Stop::Exit(0) if output == std::fs::read(path.with_extension("expected")).unwrap() => Ok(()),
        stop => Err(format!("{stop:?} after {:.60?}", String::from_utf8_lossy(&output))),
    }
}

/// The levels and register counts take turns.
fn run_all(text: &str, seed: u64) -> Result<(), String> {
    let machine = load(text)?;
    let compiler = Compiler::new(machine.clone()).map_err(|error| error.message)?;
    let (fewest, most) = compiler.register_range().into_inner();
    programs().iter().zip(seed..).try_for_each(|(path, turn)| {
        let level = if turn % 4 == 0 { Level::O0 } else { Level::O2 };
        let registers = if turn % 3 == 0 { (fewest + 1).min(most) } else { most };
        run(&machine, &compiler, path, level, registers).map_err(|cause| {
            format!("{:?} at {level:?} with {registers} registers: {cause}", path.file_name().unwrap())
        })
    })
}

#[test]
fn random_machines_run_the_programs() {
    try_each(16, |seed, design| {
        let text = text::description(design, &text::instructions(design));
        run_all(&text, seed).map_err(|cause| (text, cause))
    });
}

#[test]
fn a_paged_jump_is_not_the_last_resort_where_a_relative_one_reaches() {
    let design = Design::draw(329);
    let machine = load(&text::description(&design, &text::instructions(&design))).unwrap();
    let aes = programs().into_iter().find(|path| path.ends_with("aes.c")).unwrap();
    assert_eq!(run(&machine, &Compiler::new(machine.clone()).unwrap(), &aes, Level::O2, 10), Ok(()));
}

#[test]
fn random_machines_pass_the_check() {
    try_each(4, |_, design| {
        let text = text::description(design, &text::instructions(design));
        let check = || {
            let report = isakit_check::check(&mut Sources::default(), load(&text)?).map_err(first_message)?;
            if report.has_errors() { Err(first_message(report.findings)) } else { Ok(()) }
        };
        check().map_err(|cause| (text.clone(), cause))
    });
}

#[test]
fn a_damaged_machine_is_told_what_it_lacks() {
    // How the names of the lost instructions begin, and what a true reason may speak of.
    let damages: [(&[&str], &[&str]); 6] = [
        (&["st"], &["way to store"]),
        (&["ld"], &["way to load"]),
        (&["if", "skip"], &["way to jump on"]),
        (&["ad", "sub", "sbc", "ldi", "sti"], &["`add`", "`sub`", "way to make", "way to copy"]),
        (&["and", "or", "xor", "nand", "nor", "bic"], &["`and`", "`or`", "`xor`", "`sub`"]),
        (&["jr", "callr", "ret"], &["return"]),
    ];
    try_each(12, |seed, design| {
        let ((lost, reasons), mut instructions) = (damages[seed as usize % damages.len()], text::instructions(design));
        instructions.retain(|instruction| !lost.iter().any(|start| instruction.name.starts_with(start)));
        let text = text::description(design, &instructions);
        let reason =
            load(&text).map(|machine| isakit_check::why_c_is_impossible(&machine).map(|reason| reason.message));
        match reason {
            Ok(Some(reason)) if reasons.iter().any(|part| reason.contains(part)) => Ok(()),
            other => Err((text, format!("without {lost:?}: {other:?}"))),
        }
    });
}
