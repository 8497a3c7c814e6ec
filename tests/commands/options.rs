//! The options that commands share, and `machines`.

use std::collections::BTreeSet;

use super::support::{Folder, MACHINES};

#[test]
fn the_defaults_are_risc32_and_o2() {
    let folder = Folder::new();
    assert_eq!(folder.stats("sort.tin"), folder.stats("sort.tin --isa risc32 -O2"));
}

#[test]
fn every_level_gives_the_same_output() {
    let folder = Folder::new();
    for level in ["-O0", "-O1", "-O2", "-Os"] {
        folder
            .isakit(&format!("run sort.tin {level} --verify"))
            .exits(0)
            .prints(include_str!("../../programs/sort.expected"));
    }
    assert!(folder.instructions("sort.tin -O0") > folder.instructions("sort.tin -O2"));
    folder.isakit("build sort.tin -S -O3").fails(2, "0, 1, 2, s");
}

#[test]
fn machines_are_listed_and_can_be_copied() {
    let folder = Folder::new();
    for isa in MACHINES {
        folder.isakit("machines").exits(0).shows(isa);
        folder.write("copy.toml", folder.isakit(&format!("machines {isa}")).exits(0).stdout);
        assert_eq!(folder.stats("hello.tin --isa copy.toml"), folder.stats(&format!("hello.tin --isa {isa}")));
    }
    folder.isakit("machines risc23").fails(1, "did you mean `risc32`?");
    folder.isakit("disasm hello.tin --isa risc23").fails(1, "did you mean `risc32`?");
}

#[test]
fn any_key_can_be_set() {
    let folder = Folder::new();
    folder.write("square.tin", "fun square(x: int) { print(x * x); }");
    let stats = |setting: &str| folder.stats(&format!("square.tin --arg 99 {setting}"));
    assert!(stats("--set params.multiplier=false")["instructions"].as_u64() > stats("")["instructions"].as_u64());
    assert!(stats("--set timing.classes.alu.latency=9")["cycles"].as_u64() > stats("")["cycles"].as_u64());
    folder.isakit("build hello.tin -S --set params.regsters=8").fails(1, "did you mean `registers`?");
    folder.isakit("build hello.tin -S --set registers").fails(2, "KEY=VALUE");
}

#[test]
fn registers_bind_the_program_and_its_library() {
    let folder = Folder::new();
    for count in [3, 5] {
        let listing = folder.isakit(&format!("disasm sort.tin --registers {count}")).exits(0).stdout;
        let words = listing.split(|character: char| !character.is_alphanumeric());
        let used: BTreeSet<u32> = words.filter_map(|word| word.strip_prefix('r')?.parse().ok()).collect();
        assert_eq!(used.len(), count, "{used:?}");
    }
}

#[test]
fn registers_leave_the_encoding_and_the_parameter_changes_it() {
    let folder = Folder::new();
    folder.isakit("build hello.tin --registers 3 -o few").exits(0);
    folder.isakit("run few").exits(3).prints("hello\n");
    folder.isakit("build hello.tin --registers 3 --set params.registers=8 -o small").exits(0);
    folder.isakit("run small --set params.registers=8").exits(3).prints("hello\n");
    assert_ne!(folder.bytes("few"), folder.bytes("small"));
}

#[test]
fn a_pass_can_be_disabled() {
    let folder = Folder::new();
    assert!(folder.instructions("caller.tin twice.tin --disable inline") > folder.instructions("caller.tin twice.tin"));
    folder.isakit("build hello.tin -S --disable inlien").fails(2, "did you mean `inline`?");
}

#[test]
fn includes_and_defines_reach_assembly() {
    let folder = Folder::new();
    folder.write("lib/exit.inc", "li a7, 93\necall\n");
    folder.write("a.s", "li a0, BASE + ONE\n.include \"exit.inc\"\n");
    folder.isakit("run a.s --isa rv32im -I lib -D BASE=40 -DONE").exits(41);
    folder.isakit("run a.s --isa rv32im -D BASE=40 -DONE").fails(125, "exit.inc");
}

#[test]
fn options_that_cannot_apply_are_refused() {
    let folder = Folder::new();
    folder.isakit("build hello.tin -o hello").exits(0);
    for option in ["--registers 4", "-O0", "--entry main", "--arg 1", "--disable inline", "--verify", "-I .", "-D X"] {
        folder.isakit(&format!("run hello {option}")).fails(125, "applies only to").prints("");
        folder.isakit(&format!("disasm hello {option}")).fails(2, "applies only to");
        folder.isakit(&format!("sweep hello {option}")).fails(2, "applies only to");
    }
    folder.isakit("build hello.tin -S -D X").fails(2, "applies only to C or assembly");
}

#[test]
fn bad_usage_exits_with_2_and_bad_input_with_1() {
    let folder = Folder::new();
    for command in ["build -S", "sweep", "disasm"] {
        folder.isakit(command).fails(2, "required");
        folder.isakit(&format!("{command} hello.tin --bogus")).fails(2, "--bogus");
        folder.isakit(&format!("{command} missing.tin")).fails(1, "cannot read `missing.tin`");
    }
    folder.isakit("biuld").fails(2, "build");
    folder.isakit("").exits(2).says("Usage");
    folder.isakit("build hello.tin -S -O0 -O2").fails(2, "multiple times");
}

#[test]
fn the_stack_is_aligned_wherever_memory_ends() {
    let folder = Folder::new();
    for setting in ["abi.stack_top=0xFFFF", "memory.ram.size=50001"] {
        folder.isakit(&format!("run sort.tin -O0 --registers 3 --set {setting}")).exits(0);
    }
}
