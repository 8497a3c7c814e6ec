//! `run`: kinds of input, where execution starts, streams, statuses and statistics.

use super::support::{Folder, MACHINES};

#[test]
fn output_and_status_pass_through_and_the_summary_goes_to_standard_error() {
    let folder = Folder::new();
    for isa in MACHINES {
        folder.isakit(&format!("run hello.tin --isa {isa}")).exits(3).prints("hello\n").says(" instructions, ");
    }
}

#[test]
fn input_passes_through() {
    let folder = Folder::new();
    folder.write("echo.tin", "fun main() { loop { var c = getchar(); if (c < 0) break; putchar(c); } }");
    for isa in MACHINES {
        folder.with_input(&format!("run echo.tin --isa {isa}"), "one\ntwo").exits(0).prints("one\ntwo");
    }
}

#[test]
fn its_own_failures_exit_with_125() {
    let folder = Folder::new();
    folder.write("bad.tin", "fun main() { print(x); }");
    folder.isakit("run").fails(125, "<FILE>");
    folder.isakit("run hello.tin --bogus").fails(125, "--bogus");
    folder.isakit("run missing.tin").fails(125, "cannot read `missing.tin`");
    folder.isakit("run bad.tin").fails(125, "bad.tin:1");
    folder.isakit("run hello.tin --stats nowhere/stats.json").fails(125, "folder does not exist").prints("");
    folder.isakit("run --help").exits(0).shows("--stats");
}

#[test]
fn assembly_has_three_extensions() {
    let folder = Folder::new();
    for name in ["a.s", "b.S", "c.asm"] {
        folder.write(name, folder.read("seven.s"));
        folder.isakit(&format!("run {name} --isa rv32im")).exits(7);
    }
}

#[test]
fn tin_assembly_and_objects_mix() {
    let folder = Folder::new();
    folder.isakit("build twice.s -c -o twice.o --isa rv32im").exits(0);
    folder.isakit("build caller.tin -c -o caller.o --isa rv32im").exits(0);
    for caller in ["caller.tin", "caller.o"] {
        for callee in ["twice.tin", "twice.s", "twice.o"] {
            folder.isakit(&format!("run {caller} {callee} --isa rv32im")).exits(0).prints("42\n");
            folder.isakit(&format!("run {callee} {caller} --isa rv32im")).exits(0).prints("42\n");
        }
    }
}

#[test]
fn assembly_can_start_a_program_that_calls_tin() {
    let folder = Folder::new();
    folder.write("start.s", ".globl _start\n_start: li a0, 4\n call twice\n li a7, 93\n ecall\n");
    folder.isakit("run twice.tin start.s --isa rv32im").exits(8);
}

#[test]
fn other_kinds_of_file_are_refused_by_name() {
    let folder = Folder::new();
    folder.write("a.a", "!<arch>\n");
    folder.write("a.mif", "DEPTH = 1;\n");
    folder.write("a.txt", "words");
    folder.write("cut", b"\x7fELF\x01\x01\x01");
    folder.isakit("run a.a").fails(125, "there is no code to link");
    folder.isakit("run a.mif").fails(125, "only raw and Intel HEX images");
    folder.isakit("run a.txt").fails(125, "what kind of file");
    folder.isakit("run cut").fails(125, "damaged");
}

#[test]
fn an_executable_stands_alone_and_keeps_to_its_machine() {
    let folder = Folder::new();
    folder.isakit("build hello.tin -o hello --isa rv32im").exits(0);
    folder.isakit("run hello twice.tin --isa rv32im").fails(125, "cannot be linked");
    folder.isakit("run hello").fails(125, "--isa");
}

#[test]
fn execution_starts_at_main_or_the_entry_or_the_only_function() {
    let folder = Folder::new();
    folder.write("both.tin", "fun other() { print(1); }\nfun main() { print(2); }");
    folder.write("only.tin", "fun only() { print(3); }");
    folder.write("neither.tin", "fun a() {}\nfun b() {}");
    folder.isakit("run both.tin").prints("2\n");
    folder.isakit("run both.tin --entry other").prints("1\n");
    folder.isakit("run only.tin").prints("3\n");
    folder.isakit("run neither.tin").fails(125, "--entry");
    folder.isakit("run both.tin --entry othre").fails(125, "did you mean `other`?");
}

#[test]
fn arguments_may_be_negative_or_hexadecimal() {
    let folder = Folder::new();
    folder.write("two.tin", "fun main(a: int, b: int) { print(a); print(b); }");
    for isa in MACHINES {
        folder.isakit(&format!("run two.tin --isa {isa} --arg -5 --arg 0x10")).exits(0).prints("-5\n16\n");
    }
    folder.isakit("run two.tin --arg -0x10 --arg=1_000").prints("-16\n1000\n");
    folder.isakit("run two.tin --arg 1 --arg x").fails(125, "whole number");
    folder.isakit("run two.tin --arg 1 --arg 70000 --isa cisc16").fails(125, "does not fit");
}

#[test]
fn the_optimiser_never_sees_arguments() {
    let folder = Folder::new();
    let code = |n| folder.isakit(&format!("disasm fibs.tin --arg {n}")).exits(0).stdout;
    assert_eq!(code(0), code(20));
}

#[test]
fn only_run_and_sweep_refuse_a_missing_argument() {
    let folder = Folder::new();
    folder.isakit("run fibs.tin").fails(125, "--arg");
    folder.isakit("sweep fibs.tin").fails(1, "--arg");
    folder.isakit("build fibs.tin -o fibs").exits(0);
    folder.isakit("run fibs").exits(0).prints("0\n");
}

#[test]
fn stats_count_a_known_program_exactly() {
    let folder = Folder::new();
    let code = "_start: addi sp, sp, -32\n lui a1, %hi(seven)\n lw a0, %lo(seven)(a1)\n lui a1, %hi(cell)\n";
    folder.write("known.s", format!("{code} li a7, 93\n ecall\n.rodata\nseven: .word 7\n.bss\ncell: .zero 12\n"));
    let stats = folder.stats("known.s --isa rv32im");
    let expected = [("instructions", 6), ("cycles", 7), ("code_bytes", 28), ("data_bytes", 12), ("stack_bytes", 32)];
    for (name, value) in expected {
        assert_eq!(stats[name], value, "{name}");
    }
}

#[test]
fn an_executable_costs_what_its_source_does() {
    let folder = Folder::new();
    for isa in MACHINES {
        folder.isakit(&format!("build sort.tin -o sort --isa {isa}")).exits(0);
        let (source, built) =
            (folder.stats(&format!("sort.tin --isa {isa}")), folder.stats(&format!("sort --isa {isa}")));
        for name in ["instructions", "cycles", "code_bytes", "data_bytes", "stack_bytes", "spill_loads", "spill_stores"]
        {
            assert!(source[name].is_u64() && source[name] == built[name], "{name} on {isa}");
        }
    }
}

#[test]
fn engines_agree_and_timing_can_be_turned_off() {
    let folder = Folder::new();
    let timed = folder.stats("sort.tin --engine jit");
    assert_eq!(timed, folder.stats("sort.tin --engine reference"));
    assert!(timed["cycles"].as_u64() > timed["instructions"].as_u64());
    assert_eq!(folder.stats("sort.tin --no-timing")["cycles"], timed["instructions"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.write("yes.tin", "fun main() { loop print(1); }");
    assert_eq!(folder.with_closed_pipe("run yes.tin").exits(125).stderr, "");
    for line in ["machines", "machines acc8", "build hello.tin -S", "disasm hello.tin", "sweep hello.tin"] {
        assert_eq!(folder.with_closed_pipe(line).exits(0).stderr, "");
    }
}

#[test]
fn c_is_built_with_its_headers_macros_and_neighbours() {
    let folder = Folder::new();
    folder.write("include/letter.h", "#define LETTER (FIRST + STEP)");
    folder.write("main.c", "#include <letter.h>\nint next(int);\nint main(void) { putchar(next(LETTER)); return 3; }");
    folder.write("next.tin", "export fun next(x: i32) -> i32 { x + 1 }");
    let run = folder.isakit("run main.c next.tin -I include -D FIRST=97 -D STEP");
    run.exits(3).says("warning: `putchar` is called without a declaration").prints("c");
    folder.isakit("run main.c next.tin").fails(125, "cannot find the header `letter.h`");
}

#[test]
fn a_profile_corrects_a_wrong_guess_and_the_program_still_gets_its_input() {
    let folder = Folder::new();
    let text = "#include <stdio.h>
        int main(void) {
            unsigned same = 0, other = 1;
            for (int c; (c = getchar()) != EOF;) {
                if (c == 'a') same += 3; else { other = other * 5 + c; putchar(c); }
            }
            return same + other;
        }";
    folder.write("count.c", text);
    let cycles = ["", "--profile-guided"].map(|option| {
        let line = format!("run count.c --isa vexriscv --stats stats.json {option}");
        folder.with_input(&line, &("a".repeat(256) + "\n")).prints("\n").exits(15);
        serde_json::from_str::<serde_json::Value>(&folder.read("stats.json")).unwrap()["cycles"].as_u64().unwrap()
    });
    assert!(cycles[1] < cycles[0], "{cycles:?}");
    folder.isakit("build count.c -S --profile-guided").fails(2, "cannot be used for listings");
    folder.isakit("run seven.s --isa rv32im --profile-guided").fails(125, "is for C or Tin");
}
