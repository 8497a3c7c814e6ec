//! What is compiled for x86-64 does on this processor what it should.

use std::process::Command;

use isakit_compiler::Level;
use isakit_spec::image;

use crate::programs::examples;
use crate::seeds::seeds;
use crate::support::Toolchain;

/// The output and status at -O0 and -O2, with 4 registers and with all.
#[cfg_attr(not(unix), expect(unused_mut))]
fn run_natively(tools: &Toolchain, text: &str) -> Vec<(Vec<u8>, Option<i32>)> {
    let points = [Level::O0, Level::O2].into_iter().flat_map(|level| [(level, Some(4)), (level, None)]);
    let run = |(level, registers)| {
        let module = tools.compiler.generate(&tools.analyse(text, level), registers).unwrap();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let path = builder.tempfile().unwrap().into_temp_path();
        std::fs::write(&path, isakit_assembler::link(&tools.machine, &[module]).unwrap().to_elf(&tools.machine))
            .unwrap();
        let output = Command::new(&path).output().unwrap();
        (output.stdout, output.status.code())
    };
    points.map(run).collect()
}

/// One test on one thread: a process that another started would hold open the file that this is about to run.
#[test]
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), ignore = "it needs x86-64 Linux to run on")]
fn the_examples_and_random_programs_are_right() {
    let tools = Toolchain::named("x86-64");
    for example in examples() {
        let expected = (example.expected.into_bytes(), Some(0));
        assert_eq!(run_natively(&tools, &example.text), vec![expected; 4], "{}", example.name);
    }
    for seed in seeds(30) {
        let text = isakit_tin::random::program(seed);
        let plain = tools.analyse(&text, Level::O0);
        let start = plain.ir().function_named(image::ENTRY).unwrap();
        let expected = isakit_ir::evaluate(plain.ir(), start, &[], b"", 100_000_000).unwrap();
        assert!(run_natively(&tools, &text) == vec![(expected.output, Some(expected.status.into())); 4], "seed {seed}");
    }
}
