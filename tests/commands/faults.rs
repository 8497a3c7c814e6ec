//! A guest that goes wrong stops cleanly, and at the same point on both engines.
//!
//! Each program first loops for long enough that the JIT is running it when it goes wrong.

use serde_json::Value;

use super::support::{Folder, MACHINES, Ran};

/// Makes `work` hot, and then lets it go wrong.
const DRIVER: &str = "fun main() {
    print(1);
    for (var i = 0; i < 10; i += 1) for (var j = 0; j < 30000; j += 1) work(i == 9 && j == 100);
}";

#[track_caller]
fn stops(folder: &Folder, arguments: &str, reason: &str) -> (Ran, Value) {
    let [reference, jit] = ["reference", "jit"].map(|engine| {
        let (ran, stats) = folder.run_with_stats(&format!("{arguments} --engine {engine}"));
        (ran.fails(125, reason), stats)
    });
    assert_eq!((&reference.0.stdout, &reference.0.stderr, &reference.1), (&jit.0.stdout, &jit.0.stderr, &jit.1));
    assert!(jit.1["status"].as_str().unwrap().contains(reason));
    jit
}

#[test]
fn a_wild_pointer() {
    let folder = Folder::new();
    // All of cisc16's addresses are memory, unless it is given less.
    let cases = [("risc32", "0x70000000"), ("rv32im", "0x70000000"), ("acc8", "0xf000")];
    for (isa, address) in cases.into_iter().chain([("cisc16 --set memory.ram.size=0x8000", "0xf000")]) {
        let work = format!("var p = if (wild) {address} as *u8 else &cell;\n    *(p as *volatile u8) = 1;");
        folder.write("wild.tin", format!("var cell: u8;\nfun work(wild: bool) {{\n    {work}\n}}\n{DRIVER}"));
        let (ran, _) = stops(&folder, &format!("wild.tin --isa {isa}"), &format!("store to address {address}"));
        ran.prints("1\n").says("at 0x").says(": `").says("(wild.tin:4)");
    }
}

#[test]
fn an_undefined_instruction() {
    let folder = Folder::new();
    folder.write("main.tin", format!("extern fun bad();\nfun work(wrong: bool) {{ if (wrong) bad(); }}\n{DRIVER}"));
    folder.write("bad.s", ".globl bad\nbad: .byte 0xff, 0xff, 0xff, 0xff\n");
    for isa in MACHINES {
        let (ran, _) = stops(&folder, &format!("main.tin bad.s --isa {isa}"), "undefined instruction");
        ran.prints("1\n").says(" in bad");
    }
}

#[test]
fn a_stack_overflow() {
    let folder = Folder::new();
    let dive = "fun dive(n: int) {\n    dive(n + 1);\n    print(n);\n}\nfun work(wrong: bool) { if (wrong) dive(0); }";
    folder.write("dive.tin", format!("{dive}\n{DRIVER}"));
    for isa in MACHINES {
        let (ran, stats) = stops(&folder, &format!("dive.tin --isa {isa}"), "stack overflow");
        ran.prints("1\n").says("dive.tin:");
        assert!(stats["stack_bytes"].as_u64() > Some(30_000), "{stats}");
    }
}

#[test]
fn the_instruction_limit() {
    let folder = Folder::new();
    for isa in MACHINES {
        for limit in [0, 1, 3_000_001] {
            let arguments = format!("spin.tin --isa {isa} --max-instructions {limit}");
            assert_eq!(stops(&folder, &arguments, "reached the limit").1["instructions"], limit);
        }
    }
}

#[test]
fn a_program_may_use_its_whole_limit() {
    let folder = Folder::new();
    folder.isakit("run seven.s --isa rv32im --max-instructions 3").exits(7);
    folder.isakit("run seven.s --isa rv32im --max-instructions 2").fails(125, "limit of 2 instructions");
    folder.isakit("run seven.s --isa rv32im --max-instructions -1").fails(125, "-1");
}
