//! Choices of the back end, each pinned by assembly that must and must not appear.

use isakit_compiler::Level;

use crate::support::Toolchain;

/// Looks at the function `f`, which is exported so that it stays whole.
#[track_caller]
fn check(machine: &str, registers: Option<usize>, text: &str, present: &[&str], absent: &[&str]) {
    let tools = Toolchain::named(machine);
    let program = tools.analyse(&format!("{text} fun main() {{}}"), Level::O2);
    let assembly = isakit_assembler::print(&tools.machine, &tools.compiler.generate(&program, registers).unwrap());
    let function = assembly.split(".section").find(|section| section.contains("\nf:")).unwrap();
    present.iter().for_each(|piece| assert!(function.contains(piece), "no `{piece}` in {function}"));
    absent.iter().for_each(|piece| assert!(!function.contains(piece), "`{piece}` in {function}"));
}

#[test]
fn an_indexed_load_folds_into_arithmetic() {
    check("cisc16", None, "export fun f(p: *int, i: int) -> int { i + p[i] }", &["add r1, (r0, r1, 2)"], &["shl"]);
}

#[test]
fn a_load_does_not_fold_across_a_store() {
    let text = "export fun f(p: *int, q: *int) -> int { var old = *p; *q = 1; old * (q as int) }";
    check("cisc16", None, text, &["(r0)"], &["mul r1, (r0)"]);
}

#[test]
fn an_offset_folds_into_every_access() {
    check("risc32", None, "export fun f(p: *int) { p[3] += p[4]; }", &["12(r3)", "16(r3)"], &["addi"]);
}

#[test]
fn a_masked_shift_amount_is_left_to_the_hardware() {
    check("rv32im", None, "export fun f(x: uint, n: uint) -> uint { x << n }", &["sll a0, a0, a1"], &["and"]);
}

#[test]
fn a_wide_sum_uses_the_carry() {
    check("acc8", None, "export fun f(x: u16) -> u16 { x + 300 }", &["add #44", "adc #1"], &["jc", "jnc"]);
}

#[test]
fn a_slow_divider_gives_way_to_a_reciprocal() {
    check("rv32im", None, "export fun f(x: uint) -> uint { x / 10 }", &["mulhu"], &["divu"]);
}

#[test]
fn values_stay_in_the_registers_that_a_callee_leaves_alone() {
    check("risc32", None, "export fun f(x: int, y: int) -> int { print(x); y }", &["call"], &["spill"]);
}

#[test]
fn constants_are_made_again_rather_than_spilled() {
    let text =
        "export fun f(x: uint, n: uint) -> uint { while (n != 0) { x = (x ^ 0x12345678) + 0x76543210; n -= 1; } x }";
    check("risc32", Some(3), text, &["lui"], &["spill"]);
}
