//! Executables that are sound, damaged, or for another machine.

use std::io;

use super::{assemble, machine};
use crate::{Options, Program, Streams};

const PROGRAM: &str = "la a0, text | la a1, cell | la a2, room | lw a0, 0(zero)
    .section .rodata | text: .zero 12 | .data | cell: .word 1 | .bss | room: .zero 40";

#[test]
fn sizes_count_code_and_data() {
    let machine = machine("rv32im");
    let program = Program::load(&machine, &assemble(&machine, PROGRAM)).unwrap();
    assert_eq!((program.code_bytes(), program.data_bytes()), (28 + 12, 4 + 40));
}

#[test]
fn refusals_give_their_reason() {
    let elf = assemble(&machine("rv32im"), PROGRAM);
    let refusal = |name, bytes| Program::load(&machine(name), bytes).unwrap_err().to_string();
    assert_eq!(refusal("rv32im", b"#!/bin/sh"), "not an ELF file");
    assert!(refusal("rv32im", &elf[..70]).starts_with("the ELF file is damaged"));
    assert_eq!(refusal("risc32", &elf), "the executable is for RISCV, not for `risc32`");
    let harvard = assemble(&machine("acc8"), "ldw hl, #cell | .data | cell: .byte 1");
    assert_eq!(refusal("cisc16", &harvard), "the executable uses more memories than `cisc16` has");
}

#[test]
fn no_damage_causes_a_panic() {
    let machine = machine("rv32im");
    let sound = assemble(&machine, PROGRAM);
    let places: Vec<_> =
        (0..sound.len()).filter(|&at| sound[at.saturating_sub(3)..=at].iter().any(|&byte| byte != 0)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut elf = sound.clone();
        for _ in 0..3 {
            elf[places[random.usize(..places.len())]] = if random.bool() { 0xFF } else { random.u8(..) };
        }
        if let Ok(program) = Program::load(&machine, &elf) {
            let streams = Streams { input: &mut io::empty(), output: &mut io::sink(), error: &mut io::sink() };
            crate::run(&machine, &program, &Options { max_instructions: Some(100), ..Options::default() }, streams);
        }
    }
}
