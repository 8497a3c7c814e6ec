//! `setjmp`, `longjmp` and calls through pointers, for each way of keeping a return address.

use isakit_compiler::Level;
use isakit_simulator::{Engine, Stop};

use crate::support::{MACHINES, Toolchain};

const PROGRAM: &str = include_str!("c/jumps.c");

#[test]
fn control_comes_back_with_the_values_that_it_left() {
    let with_pointers = format!("#define THROUGH_POINTERS\n{PROGRAM}");
    let described = [include_str!("machines/words16.toml"), include_str!("machines/flags64.toml")];
    for tools in MACHINES.map(Toolchain::named).into_iter().chain(described.map(Toolchain::described)) {
        let few = if tools.machine.name == "acc8" { 12 } else { 4 };
        // The other machines cannot jump to an address in a register.
        let text = if MACHINES.contains(&tools.machine.name.as_str()) { &with_pointers } else { PROGRAM };
        for level in [Level::O0, Level::O2] {
            let program = tools.analyse_file("jumps.c", text, level);
            for registers in [Some(few), None] {
                let run = tools.build(&program, registers).and_then(|built| tools.run(&built, Engine::Reference, b""));
                let stop = run.map(|run| run.outcome.stop);
                assert!(matches!(stop, Ok(Stop::Exit(42))), "{} {level:?} {registers:?}: {stop:?}", tools.machine.name);
            }
        }
    }
}

#[test]
fn a_return_address_out_of_reach_is_refused() {
    let tools = Toolchain::described(include_str!("variants/return_stack.toml"));
    let text = "void *b[8]; int main(void) { return __builtin_setjmp(b); }";
    let error = tools.build(&tools.analyse_file("jumps.c", text, Level::O2), None).err().unwrap();
    assert!(error.contains("which `setjmp` needs"), "{error}");
}
