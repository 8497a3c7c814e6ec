//! C programs that check themselves, each on every kind of machine. `check.h` prints the line of a check that fails.

use std::fs;
use std::path::Path;

use isakit_compiler::{Level, Options};
use isakit_simulator::Engine;
use rayon::prelude::*;

use crate::support::{Toolchain, files};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compile/c/checked");

fn check(tools: &Toolchain, registers: Option<usize>) {
    let paths = files(FOLDER, "c");
    let runs =
        Vec::from_iter(paths.iter().flat_map(|path| [Level::O0, Level::O2, Level::Os].map(|level| (path, level))));
    let failures = runs.par_iter().filter_map(|&(path, level)| {
        let output = output(tools, path, level, registers).unwrap_or_else(|error| error);
        (output != "ok").then(|| format!("{} at {level:?}: {output}", path.display()))
    });
    assert_eq!(failures.collect::<Vec<_>>(), [""; 0]);
}

fn output(tools: &Toolchain, path: &Path, level: Level, registers: Option<usize>) -> Result<String, String> {
    let (name, text) = (path.display().to_string(), fs::read_to_string(path).unwrap());
    let program = tools.analyse_files(&[(&name, &text)], Options { level, ..Options::default() });
    Ok(tools.run(&tools.build(&program, registers)?, Engine::Reference, b"")?.output)
}

#[test]
fn risc32_with_four_registers() {
    check(&Toolchain::named("risc32"), Some(4));
}

#[test]
fn risc32_with_floats() {
    check(&Toolchain::described("extends = 'risc32'\nparams.fpu = true"), None);
    check(&Toolchain::described("extends = 'risc32'\nparams = { fpu = true, registers = 7 }"), None);
}

#[test]
fn floats_in_general_registers() {
    let tools = Toolchain::described(include_str!("machines/shared_floats.toml"));
    check(&tools, None);
    let text = "volatile float x = 3; int main(void) { return x * x < x + 7; }";
    let program = tools.build(&tools.analyse_file("product.c", text, Level::O2), None).unwrap();
    assert!(tools.run(&program, Engine::Reference, b"").unwrap().outcome.counts.instructions < 30);
}

#[test]
fn rv32im() {
    check(&Toolchain::named("rv32im"), None);
}

#[test]
fn aarch64() {
    check(&Toolchain::named("aarch64"), None);
    check(&Toolchain::named("aarch64"), Some(4));
}

#[test]
fn x86_64() {
    check(&Toolchain::named("x86-64"), None);
    check(&Toolchain::named("x86-64"), Some(4));
}

#[test]
fn cisc16() {
    check(&Toolchain::named("cisc16"), None);
}

#[test]
fn words_of_sixteen_bits() {
    check(&Toolchain::described(include_str!("machines/words16.toml")), None);
}

#[test]
fn flags_and_sixty_four_bits() {
    check(&Toolchain::described(include_str!("machines/flags64.toml")), None);
}

#[test]
fn files_share_names_by_the_rules_of_linkage() {
    let first = "
        int putchar(int), twice(int), shared, hook(void) __attribute__((weak)), old();
        static int own(void) { return 'a'; }
        int hook(void) { return '?'; }
        __SIZE_TYPE__ strlen(const char *text) { return 'e'; }
        int main(void) { putchar(own()); putchar(hook()); putchar(shared); putchar(twice(old(50))); putchar(strlen(\"\")); }";
    let second = "
        int shared = 'c';
        static int own(void) { return 'b'; }
        int hook(void) { return own(); }
        int old(x) char x; { return x; }";
    let third = "export fun twice(x: i32) -> i32 { 2 * x }";
    let tools = Toolchain::named("risc32");
    for level in [Level::O0, Level::O2] {
        let files = [("first.c", first), ("second.c", second), ("third.tin", third)];
        let program = tools.analyse_files(&files, Options { level, ..Options::default() });
        assert_eq!(tools.run(&tools.build(&program, None).unwrap(), Engine::Reference, b"").unwrap().output, "abcde");
    }
}

#[test]
fn a_memory_clobber_keeps_plain_accesses_to_a_device() {
    let text = r#"
        int main(void) {
            int *console = (int *)0xFFFFFF00;
            *console = 'o';
            __asm__ volatile("" ::: "memory");
            *console = 'k';
            __asm__ volatile("" ::: "memory");
        }"#;
    let tools = Toolchain::named("risc32");
    let program = tools.analyse_files(&[("device.c", text)], Options { level: Level::O2, ..Options::default() });
    assert_eq!(tools.run(&tools.build(&program, None).unwrap(), Engine::Reference, b"").unwrap().output, "ok");
}
