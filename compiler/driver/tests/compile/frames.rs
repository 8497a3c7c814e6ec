//! The rules for unwinding, pinned for each way of keeping a return address. `cargo xtask interop` has gdb follow them.

use isakit_compiler::Level;

use crate::support::Toolchain;

const PROGRAM: &str = "
    extern fun g(x: int) -> int;
    export fun f(x: int) -> int { if (x == 0) return 1; g(x) + 1 }
    export fun twice() -> int { if (g(0) == 0) return 1; g(1) + 1 }
    fun main() {}";

/// A function's `.cfi_` directives, with a `*` for each run of instructions between them.
fn rules(tools: &Toolchain, function: &str) -> String {
    let module = tools.compiler.generate(&tools.analyse(PROGRAM, Level::O2), None).unwrap();
    let text = isakit_assembler::print(&tools.machine, &module);
    let body = text.split(&format!("\n{function}:\n    .cfi_startproc\n")).nth(1).unwrap().split(".cfi_endproc").next();
    let lines = body.unwrap().lines().map(str::trim).filter(|line| !line.is_empty());
    let mut steps: Vec<&str> =
        lines.filter_map(|line| line.strip_prefix(".cfi_").or((!line.starts_with('.')).then_some("*"))).collect();
    steps.dedup();
    steps.join("; ")
}

#[test]
fn a_link_is_saved_and_an_early_return_keeps_the_frame() {
    let leaving = "*; remember_state; restore link; *; def_cfa_offset 0; *";
    assert_eq!(
        rules(&Toolchain::described(include_str!("machines/words16.toml")), "twice"),
        format!("*; def_cfa_offset 1; *; offset link, -1; {leaving}; restore_state; {leaving}")
    );
}

#[test]
fn a_way_that_needs_no_frame_has_the_rules_of_the_entry() {
    let with_frame = "*; def_cfa_offset 1; *; offset link, -1; *; remember_state; restore link; *; def_cfa_offset 0; *";
    assert_eq!(
        rules(&Toolchain::described(include_str!("machines/words16.toml")), "f"),
        format!("{with_frame}; restore_state; restore link; def_cfa_offset 0; *")
    );
}

#[test]
fn a_pushed_return_address_is_stated_on_entry() {
    let tools = Toolchain::named("cisc16");
    let column = tools.machine.dwarf_return_column();
    assert_eq!(rules(&tools, "f"), format!("def_cfa_offset 2; offset {column}, -2; *"));
}

#[test]
fn a_half_moved_stack_pointer_leads_nowhere() {
    let rules = rules(&Toolchain::named("acc8"), "f");
    let prologue = "*; remember_state; undefined bc; *; restore_state; def_cfa_offset 2; *; offset bc, -2; *";
    assert!(rules.starts_with(prologue), "{rules}");
}

#[test]
fn start_up_code_has_no_caller() {
    assert!(rules(&Toolchain::named("rv32im"), "_start").starts_with("undefined ra; *"));
    assert!(rules(&Toolchain::named("x86-64"), "_start").starts_with("def_cfa_offset 0; undefined 16; *"));
}
