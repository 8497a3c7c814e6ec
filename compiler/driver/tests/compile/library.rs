//! The C library does what the standard says, in every data model.

use isakit_compiler::Level;
use isakit_simulator::{Engine, Stop};
use rayon::prelude::*;

use crate::support::{C_MACHINES, Run, Toolchain, files};

/// Runs the body of a `main` that sees the usual headers.
fn run(machine: &str, definitions: &str, body: &str) -> Run {
    let tools = Toolchain::named(machine);
    tools.run_to_any_end(&build(&tools, definitions, body, None), Engine::Reference, b"")
}

fn build(tools: &Toolchain, definitions: &str, body: &str, registers: Option<usize>) -> isakit_simulator::Program {
    let headers =
        ["assert", "setjmp", "signal", "stdio", "stdlib", "time"].map(|name| format!("#include <{name}.h>\n")).concat();
    let text = format!("{headers}{definitions}\nint main(void) {{ {body} }}");
    tools.build(&tools.analyse_file("program.c", &text, Level::O2), registers).unwrap()
}

#[test]
fn the_functions_pass_their_checks() {
    let mut toolchains = Vec::from(C_MACHINES.map(Toolchain::named));
    toolchains.push(Toolchain::described(include_str!("machines/words16.toml")));
    toolchains.extend([(24, 8), (36, 9), (20, 20), (48, 16)].map(|(word, unit): (usize, usize)| {
        let text =
            include_str!("machines/any_word.toml").replace("PAD", &"0".repeat(19usize.next_multiple_of(unit) - 19));
        Toolchain::described(&text.replace("WORD", &word.to_string()).replace("UNIT", &unit.to_string()))
    }));
    for path in files("tests/compile/library", "c") {
        let (name, text) = (path.to_string_lossy(), std::fs::read_to_string(&path).unwrap());
        toolchains.par_iter().for_each(|tools| {
            let built = tools.build(&tools.analyse_file(&name, &text, Level::O2), None);
            let run = built.and_then(|built| tools.run(&built, Engine::Jit, b"42 apples\nend"));
            assert_eq!(run.map(|run| run.output), Ok(String::new()), "{name} on {}", tools.machine.name);
        });
    }
}

#[test]
fn handlers_run_and_no_output_is_lost() {
    let handlers =
        r#"void a(void) { putchar('a'); } void b(void) { putchar('b'); } void c(int n) { printf("%d", n); }"#;
    for machine in ["rv32im", "cisc16"] {
        for (body, output, status) in [
            ("atexit(a); atexit(b); return 3;", "ba", 3),
            ("atexit(a); signal(SIGABRT, c); b(); abort();", "b6", 134),
            ("signal(SIGINT, c); raise(SIGINT); raise(SIGINT); a();", "2", 130),
            ("static jmp_buf place; if (setjmp(place) == 1) return 5; a(); longjmp(place, 0);", "a", 5),
            (r#"atexit(a); printf("%.1f", 0.25);"#, "0.2a", 0),
        ] {
            let run = run(machine, handlers, body);
            assert!(run.output == output && matches!(run.outcome.stop, Stop::Exit(found) if found == status), "{body}");
        }
    }
    assert_eq!(run("cisc16", "", "assert(1 > 2);").output, "program.c:8: main: assertion failed: 1 > 2\n");
    assert_eq!(run("risc32", "", r#"clock_t then = clock(); printf("a"); printf("%d", clock() > then);"#).output, "a1");
}

#[test]
fn the_heap_and_the_stack_never_meet() {
    let fill = "int *last, *next; while ((next = malloc(100))) *(last = next) = 7; printf(\"full %d\", *last);";
    let descend = "int descend(volatile int *above) { volatile int here = *above; return descend(&here) + here; }";
    let run = run("cisc16", descend, &format!("{fill} return descend(last);"));
    assert_eq!(run.output, "full 7");
    assert!(matches!(&run.outcome.stop, Stop::Fault(fault) if fault.to_string().contains("stack")));
    assert!(run.outcome.stack_bytes <= 16 << 10);
}

#[test]
fn a_printf_of_integers_is_small() {
    let body = r#"unprinted = 1; printf("%d %llx", -1, 1ll << 40);"#;
    for registers in [Some(4), None] {
        let bytes = build(&Toolchain::named("cisc16"), "volatile double unprinted;", body, registers).code_bytes();
        assert!(bytes < 3 << 10, "{bytes} bytes with {registers:?} registers");
    }
}
