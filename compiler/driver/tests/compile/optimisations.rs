//! Optimisations of C, each pinned by what it does to the assembly of `f`, and where it has a name by turning it off.

use isakit_compiler::{Level, Options};

use crate::support::Toolchain;

fn assembly(machine: &str, level: Level, disabled: &[&str], text: &str) -> String {
    let (tools, disabled) = (Toolchain::named(machine), disabled.iter().map(|&name| name.into()).collect());
    // Only a whole program has the library.
    let text = format!("{text}\nvoid *volatile kept = f; int main(void) {{ return !kept; }}");
    let program = tools.analyse_files(&[("f.c", &text)], Options { level, disabled, ..Options::default() });
    let assembly = isakit_assembler::print(&tools.machine, &tools.compiler.generate(&program, None).unwrap());
    let function = assembly.split(".section").find(|section| section.contains("\nf:")).unwrap();
    function.lines().map(str::trim).filter(|line| !line.starts_with('.')).map(|line| format!("{line}; ")).collect()
}

/// How often `piece` appears with the pass, and without.
#[track_caller]
fn check(pass: &str, text: &str, piece: &str, expected: [usize; 2]) {
    let both = [&[][..], &[pass]].map(|disabled| assembly("rv32im", Level::O2, disabled, text));
    assert_eq!(both.each_ref().map(|code| code.matches(piece).count()), expected, "{both:#?}");
}

#[track_caller]
fn count(level: Level, text: &str, piece: &str, expected: usize) {
    let code = assembly("rv32im", level, &[], text);
    assert_eq!(code.matches(piece).count(), expected, "{code}");
}

#[test]
fn a_dense_switch_jumps_through_a_table() {
    let cases = String::from_iter((0..10).map(|number| format!("case {number}: p[{number}] = x; break;")));
    check("tables", &format!("void f(int x, int *p) {{ switch (x) {{ {cases} }} }}"), "slli", [1, 0]);
}

#[test]
fn a_constant_argument_goes_into_its_callee() {
    let text = "__attribute__((noinline)) static int g(int x, int by) { return x / by; }
        int f(int x) { return g(x, 77) + g(x + 1, 77); }";
    check("arguments", text, "77", [0, 2]);
}

#[test]
fn a_test_that_an_edge_has_decided_is_passed() {
    let text = "void f(int x, int *p) { if (x < 0) { p[0] = 1; if (x > 5) p[1] = 1; } }";
    count(Level::O2, text, "sw", 1);
    let text = "int f(int x, int y, int *p) { if (x < y && *p) return 1; if (x > y) return p[1]; return p[2]; }";
    let both = [&[][..], &["branches"]].map(|disabled| assembly("rv32im", Level::O2, disabled, text));
    assert_ne!(both[0], both[1]);
}

#[test]
fn a_literal_is_copied_by_words() {
    let text = "#include <string.h>\nvoid (*volatile use)(char *); void f(void) { char s[8]; strcpy(s, \"abcdefg\"); use(s); }";
    check("library-calls", text, "lbu", [0, 1]);
}

#[test]
fn a_program_may_have_its_own_function_of_a_standard_name() {
    count(Level::O2, "static int strlen(const char *s) { return 70; } int f(void) { return strlen(\"a\"); }", "70", 1);
}

#[test]
fn a_record_that_is_copied_and_read_stays_in_registers() {
    let text =
        "struct r { char a, b; short c; }; int f(struct r *p) { struct r own = *p; return own.a + own.b + own.c; }";
    check("split", text, "sh ", [0, 2]);
}

#[test]
fn a_load_is_carried_to_the_next_trip() {
    let text = "void f(int *p, int n) { for (int i = 1; p[i] != n; i++) p[i] += p[i - 1]; }";
    check("loads", text, "-4(", [0, 1]);
}

#[test]
fn a_load_is_made_only_on_the_way_that_lacks_it() {
    let text = "void (*volatile g)(void); int f(int *p) { if (*p == 5) g(); return *p; }";
    let code = assembly("rv32im", Level::O2, &[], text);
    assert_ne!(code, assembly("rv32im", Level::O2, &["loads"], text));
}

#[test]
fn what_follows_a_loop_uses_the_stepped_pointer() {
    let text = "void f(char *p, int n) { do *p++ = 1, *p++ = 2; while ((n = n * n) > 3); p[1] = 3; }";
    check("steps", text, "3(a0)", [0, 1]);
}

#[test]
fn a_load_starts_early_in_a_pipeline() {
    let text = "int f(int *p, int x, int y) { p[1] = x ^ y; return p[0] + 1; }";
    let firsts = [&[][..], &["reorder"]].map(|disabled| assembly("vexriscv", Level::O2, disabled, text));
    assert_eq!(firsts.each_ref().map(|code| code.contains("f:; lw")), [true, false], "{firsts:#?}");
}

#[test]
fn a_load_does_not_pass_a_store_that_may_be_to_its_place() {
    let code = assembly("vexriscv", Level::O2, &[], "int f(int *p, int *q, int x) { *q = x ^ 9; return *p + 1; }");
    assert!(code.find("sw") < code.find("lw"), "{code}");
}

#[test]
fn an_early_return_makes_no_frame() {
    let text = "int (*volatile g)(void); int f(int x) { if (x > 9) return x; return g() + 1; }";
    check("shrink-wrap", text, "addi sp", [2, 3]);
}

#[test]
fn for_size_returns_share_an_epilogue_and_a_divider_is_used() {
    let text = "int (*volatile g)(void); int f(void) { if (g()) return 7; if (g()) return 9; return g() / 10; }";
    for (piece, counts) in [("lw ra", [1, 3]), ("div", [1, 0])] {
        [Level::Os, Level::O2]
            .into_iter()
            .zip(counts)
            .for_each(|(level, expected)| count(level, text, piece, expected));
    }
}

#[test]
fn a_choice_of_one_or_zero_needs_no_branch() {
    count(Level::O2, "int f(int x, int y) { if (x > y) return 1; else return 0; }", "slt", 1);
}

#[test]
fn a_choice_of_two_constants_needs_no_jump() {
    count(Level::Os, "void f(int x, int y, int *p) { p[0] = x > y ? 5 : 9; p[1] = x; }", "j ", 0);
}

#[test]
fn a_sum_that_few_ways_need_is_made_on_each() {
    let text = "void f(int x, int y, int *p) { if (x == 1) p[0] = x + y; else if (x == 2 && p[2]) p[1] = x + y; }";
    count(Level::O2, text, "add ", 2);
}

#[test]
fn a_byte_that_goes_round_a_loop_needs_no_mask() {
    let text =
        "int f(unsigned char *p, int n) { unsigned char c = *p; while (c != n) if (*++p > 5) c = *p; return c; }";
    count(Level::O2, text, "255", 0);
}

#[test]
fn a_recursion_that_sums_its_results_becomes_a_loop() {
    let text = "int f(int *p) { return *p ? *p + f(p + 1) + 1 : 7; }";
    let both = [&["inline"][..], &["inline", "tail-calls"]].map(|off| assembly("rv32im", Level::O2, off, text));
    assert_eq!(both.each_ref().map(|code| code.contains("sw ra")), [false, true], "{both:#?}");
}

#[test]
fn a_small_recursion_takes_in_a_copy_of_itself() {
    let text = "int f(int n) { return n < 2 ? n : f(n - 1) ^ f(n - 2); }";
    let both =
        [&[][..], &["inline"]].map(|disabled| assembly("rv32im", Level::O2, disabled, text).matches(" f;").count());
    assert!(both[0] > 2 && both[1] == 2, "{both:?}");
}

#[test]
fn what_only_some_cases_compare_is_not_worked_out_for_all() {
    let text = "int f(int *p, int n, int m) {
        for (int s = 0;; p++) switch (*p) {
            case 0: if (s < (n ^ m)) s += 7; break;
            case 1: p[1] = 0; break;
            case 2: p[2] = 0; break;
            case 3: if (s < (n ^ m)) s -= 9; n++; break;
            case 4: return s;
            default: m--;
        }
    }";
    let code = assembly("rv32im", Level::O2, &[], text);
    assert!(code.split("lw ").skip(1).all(|after| !after.split("; b").next().unwrap().contains("xor")), "{code}");
}

#[test]
fn a_seldom_branch_back_goes_forward_first_if_its_direction_is_its_guess() {
    let text = "void f(volatile int *p) { again: p[0] = 1; do { if (p[1] == 5) goto again; } while (p[2]); }";
    let both = ["rv32im", "vexriscv"].map(|machine| assembly(machine, Level::O2, &["unroll"], text));
    assert_eq!(
        both.each_ref().map(|code| code.matches("sw ").count() + code.matches("jal ").count()),
        [1, 2],
        "{both:#?}"
    );
}
