//! Small programs whose ends are known: each must stop alike, with the same counts, on both engines.

use std::io::{self, Write};

use isakit_source::Sources;
use isakit_spec::Machine;

use super::{AT_ONCE, IN_BACKGROUND, NEVER, SOON, assemble, machine, make_writable, simulator};
use crate::console::Console;
use crate::{Options, Outcome, Program, Stop, Streams};

/// Far more than any of these programs needs, unless it never ends.
const LIMIT: u64 = 1_000_003;

pub fn run_elf(machine: &Machine, elf: &[u8], input: &str) -> (Outcome, String) {
    let program = Program::load(machine, elf).unwrap();
    let [reference, translated @ ..] = [NEVER, AT_ONCE, SOON, IN_BACKGROUND].map(|pace| {
        let mut output = Vec::new();
        let streams = Streams { input: &mut input.as_bytes(), output: &mut output, error: &mut io::sink() };
        (simulator(machine, &program, pace).finish(LIMIT, streams, None), String::from_utf8(output).unwrap())
    });
    for translated in translated {
        assert_eq!(format!("{reference:?}"), format!("{translated:?}"));
    }
    reference
}

fn run(name: &str, text: &str) -> (Outcome, String) {
    let machine = machine(name);
    run_elf(&machine, &assemble(&machine, text), "")
}

#[track_caller]
pub fn faults(name: &str, text: &str, message: &str) -> Outcome {
    let (outcome, _) = run(name, text);
    let Stop::Fault(fault) = &outcome.stop else { panic!("{outcome:?}") };
    assert!(fault.to_string().contains(message), "{fault}");
    outcome
}

#[track_caller]
pub fn exits(name: &str, text: &str) -> Outcome {
    let (outcome, _) = run(name, text);
    assert!(matches!(outcome.stop, Stop::Exit(_)), "{outcome:?}");
    outcome
}

#[test]
fn counts_instructions_and_cycles() {
    let outcome = exits("rv32im", "li a0, 1000 | again: addi a0, a0, -1 | bnez a0, again | li a7, 93 | ecall");
    assert_eq!((outcome.instructions, outcome.cycles), (2003, 2003 + 2 * 999));
    assert!(!outcome.read_counter);
}

#[test]
fn without_timing_an_instruction_takes_one_cycle() {
    let machine = machine("rv32im");
    let program =
        Program::load(&machine, &assemble(&machine, "div a0, a0, a0 | rdcycle a0 | li a7, 93 | ecall")).unwrap();
    for (timing, status, cycles) in [(true, 34, 37), (false, 1, 4)] {
        let streams = Streams { input: &mut io::empty(), output: &mut io::sink(), error: &mut io::sink() };
        let outcome = crate::run(&machine, &program, &Options { timing, ..Options::default() }, streams);
        assert!(matches!(outcome.stop, Stop::Exit(found) if found == status), "{outcome:?}");
        assert_eq!((outcome.cycles, outcome.read_counter), (cycles, true));
    }
}

#[test]
fn a_fault_names_its_cause_and_place() {
    let outcome = faults(
        "rv32im",
        "_start: li a0, 0xFFF0000 | walk: lw a1, 0(a0) | addi a0, a0, 4 | j walk",
        "load from address 0x10000000, which is outside memory `ram`\n  at 0x10004: `lw a1, 0(a0)` in walk (test.s:2)",
    );
    assert_eq!(outcome.instructions, 1 + 3 * 0x4000);
}

#[test]
fn each_kind_of_fault_stops_the_guest() {
    faults("rv32im", "lw a0, 0(zero)", "load from address 0x0");
    faults("rv32im", "jr zero", "execution reached an address outside memory");
    faults("rv32im", "nop | .word 0", "undefined instruction\n  at 0x10004");
    faults("rv32im", "ebreak", "breakpoint");
    faults("rv32im", "li a0, 0x18000 | down: sb a0, 0(a0) | addi a0, a0, -1 | j down", "which is read-only");
    faults(
        "cisc16",
        "mov r0, $0x1000 | again: mov r1, (r0) | add r0, $2 | cmp r0, $0x2000 | jne again | mov r1, 1(r0)",
        "misaligned load from address 0x2001",
    );
    faults("acc8", "ldw hl, #0x7000 | fill: mov [hl], a | inw hl | jmp fill", "store to address 0x8000");
    faults("acc8", "out 3", "outside memory `io`");
    faults("awkward", "li r0, 1 | li r1, -6 | again: load r2, r1 | trap n0 | odd r0, again", "nine");
}

#[test]
fn a_wild_jump_names_the_instruction_that_jumped() {
    // The jump is translated, and expected to go to `again`, long before it goes astray.
    let astray = |target: &str| {
        format!(
            "_start: li s0, 500 | la s1, again | li s2, {target} | sub s2, s2, s1
            again: addi s0, s0, -1 | seqz t0, s0 | mul t0, t0, s2 | add t0, t0, s1 | leap: jalr zero, 0(t0)"
        )
    };
    for (target, cause) in [("8", "outside memory\n  at 0x8"), ("0x200000", "undefined instruction\n  at 0x200000")] {
        faults("rv32im", &astray(target), &format!("{cause}\n  reached from 0x10024: `"));
        faults("rv32im", &astray(target), "in leap (test.s:9)");
    }
    faults("rv32im", "li a0, 500 | again: addi a0, a0, -1 | bnez a0, again", "reached from 0x10008");
    let (outcome, _) = run("rv32im", "j next | next: ebreak");
    assert!(matches!(&outcome.stop, Stop::Fault(fault) if fault.departure.is_none()), "{outcome:?}");
}

#[test]
fn computed_jumps_may_change_their_habits() {
    let text = "li s0, 900 | la s1, one
        again: jalr s1 | call two | addi s0, s0, -1 | li t0, 300 | bne s0, t0, same | la s1, two | same: bnez s0, again
        li t0, 100 | div a0, a0, t0 | li a7, 93 | ecall
        one: addi a0, a0, 1 | ret | two: addi a0, a0, 2 | ret";
    assert!(matches!(exits("rv32im", text).stop, Stop::Exit(30)));
}

#[test]
fn a_switch_reaches_its_cases_and_what_lies_between() {
    // The last laps land on the second instruction of each case, where the profile has seen no jump go.
    let cases: String = (1..=8).map(|case| format!("addi a0, a0, {case} | addi a0, a0, 1 | j next | nop |")).collect();
    let text = format!(
        "li s0, 4000 | la s1, cases
        again: andi t0, s0, 7 | slli t0, t0, 4 | slti t1, s0, 9 | slli t1, t1, 2 | add t0, t0, t1 | add t0, t0, s1 | jr t0
        cases: {cases}
        next: addi s0, s0, -1 | bnez s0, again | li a7, 93 | ecall"
    );
    assert!(matches!(exits("rv32im", &text).stop, Stop::Exit(status) if status == (499 * 36 + 4000) as u8));
}

#[test]
fn slow_instructions_are_counted_exactly() {
    for latency in [100_000, 1_000_000] {
        let mut sources = Sources::default();
        let file = sources.add("slow.toml", &format!("extends = 'rv32im'\ntiming.classes.mul.latency = {latency}"));
        let machine = isakit_spec::load_file(&mut sources, file, &[]).unwrap();
        let (outcome, _) = run_elf(&machine, &assemble(&machine, "again: mul a0, a0, a0 | j again"), "");
        assert!(outcome.cycles > LIMIT / 2 * latency);
    }
}

#[test]
fn a_linux_stack_has_eight_mebibytes() {
    let outcome = faults("rv32im", "deeper: addi sp, sp, -1024 | j deeper", "past its limit of 0xf800000");
    assert_eq!(outcome.stack_bytes, (8 << 20) - 1024);
}

#[test]
fn limits_are_exact_and_runs_resume() {
    let machine = machine("cisc16");
    let elf = assemble(
        &machine,
        "again: inc r0 | cmp r0, $7 | jne again | mov r0, $0 | call leaf | jmp again | leaf: mul r1, r1 | ret",
    );
    let (whole, _) = run_elf(&machine, &elf, "");
    assert!(matches!(whole.stop, Stop::InstructionLimit) && whole.instructions == LIMIT, "{whole:?}");
    let program = Program::load(&machine, &elf).unwrap();
    let mut paused = simulator(&machine, &program, AT_ONCE);
    let (mut input, mut output, mut error) = (io::empty(), io::sink(), io::sink());
    let mut console = Console::new(Streams { input: &mut input, output: &mut output, error: &mut error });
    for limit in (0..20).chain((20..LIMIT).step_by(9973)).chain([LIMIT]) {
        paused.resume(&mut console, limit);
        assert_eq!(paused.guest.counts.instructions, limit);
    }
    assert_eq!(paused.guest.counts.cycles(), whole.cycles);
}

#[test]
fn stacks_overflow() {
    faults("rv32im", "deeper: addi sp, sp, -2048 | j deeper", "stack overflow");
    faults("cisc16", "mov sp, $__stack_top & 0xFFFF | deeper: call deeper", "stack overflow");
    faults("cisc16", "deeper: sub sp, $1000 | jmp deeper", "stack overflow");
    let start = "mov a, #0 | mov [32], a | mov a, #0x80 | mov [33], a";
    faults("acc8", &format!("{start} | deeper: mov a, [33] | sub #1 | mov [33], a | jmp deeper"), "stack overflow");
}

#[test]
fn the_peak_is_measured_wherever_the_stack_is() {
    let pushes = "push r0 | push r0 | pop r0 | push r0 | push r0 | add sp, $6 | push r0 | hlt";
    for start in
        ["", "mov sp, $0", "mov sp, $0x4000", "mov sp, $end | jmp go | .bss | .zero 8 | end: .zero 2 | .text | go:"]
    {
        assert_eq!(exits("cisc16", &format!("{start} | {pushes}")).stack_bytes, 6, "{start}");
    }
    let own_stack = "la sp, top | addi sp, sp, -32 | li a7, 93 | ecall | .bss | .zero 64 | top: .zero 4";
    assert_eq!(exits("rv32im", own_stack).stack_bytes, 32);
    // Between its two writes the pointer is 0x80FD, which means nothing.
    let halves = "mov a, #0x80 | mov [33], a | mov a, #0xFD | mov [32], a | mov a, #0x7F | mov [33], a | out 2";
    assert_eq!(exits("acc8", halves).stack_bytes, 3);
}

#[test]
fn devices_and_services_reach_the_streams() {
    let machine = machine("acc8");
    let echo = assemble(&machine, "next: in 1 | cmp #0 | jnz done | in 0 | xor #32 | out 0 | jmp next | done: out 2");
    let (outcome, output) = run_elf(&machine, &echo, "shout");
    assert!(matches!(outcome.stop, Stop::Exit(1)) && output == "SHOUT", "{outcome:?} {output}");
}

#[test]
fn failed_output_stops_the_guest() {
    let machine = machine("cisc16");
    let program = Program::load(&machine, &assemble(&machine, "again: out r0 | jmp again")).unwrap();
    let full: &mut dyn Write = &mut &mut [0u8; 16][..];
    let outcome = crate::run(
        &machine,
        &program,
        &Options::default(),
        Streams { input: &mut io::empty(), output: full, error: &mut io::sink() },
    );
    assert!(matches!(outcome.stop, Stop::OutputFailed(_)), "{outcome:?}");
}

#[test]
fn views_loops_and_wide_values_follow_their_semantics() {
    let show = |text: &str| run("awkward", &format!("{text} | show w0 | halt")).1;
    assert_eq!(
        show("li r1, -1 | li r0, 0 | middle r0 | widen w0, r1 | li r2, 76 | widen w1, r2 | shl w0, w1 | shr w0, w1"),
        "16711935\n"
    );
    assert_eq!(show("li r1, -1 | li r0, 0x105 | bottom r0 | widen w0, r1"), "5\n");
    assert_eq!(show("li r0, -2 | count r0, r0 | widen w0, r0"), "23\n");
    assert_eq!(
        show("li r0, -1 | widen w0, r0 | li r1, 500 | store w0, r1 | load w0, r1"),
        format!("{}\n", (1u128 << 96) - 1)
    );
}

#[test]
fn wide_divisions_are_exact_whatever_their_operands() {
    let cases: [(&str, i128, i64); 6] = [
        ("div", 1000, 7),
        ("div", 5 << 64 | 9, 7),
        ("idiv", -1000, 7),
        ("idiv", 1 << 63, -7),
        ("idiv", i64::MIN.into(), 3),
        ("idiv", -5 << 64, -77),
    ];
    let text = |name, dividend: i128, divisor| {
        let (high, low) = ((dividend >> 64) as i64, dividend as i64);
        // The operands come from memory, so that translation cannot fold them.
        format!(
            "mov ebx, 300 | again: mov rdx, [rip+x] | mov rax, [rip+x+8] | {name} qword ptr [rip+x+16] | dec ebx | jnz again
            lea edi, [rax+rdx*2] | mov eax, 60 | syscall | .data | x: .quad {high}, {low}, {divisor}"
        )
    };
    for (name, dividend, divisor) in cases {
        let expected = (dividend / i128::from(divisor) + dividend % i128::from(divisor) * 2) as u8;
        let outcome = exits("x86-64", &text(name, dividend, divisor));
        assert!(matches!(outcome.stop, Stop::Exit(status) if status == expected), "{name} {dividend}: {outcome:?}");
    }
    let overflows =
        "mov ebx, 300 | again: mov rax, 1 << 63 | add rax, rbx | cqo | mov rcx, -1 | idiv rcx | dec ebx | jmp again";
    assert_eq!(faults("x86-64", overflows, "does not fit").instructions, 1 + 300 * 7 + 4);
}

#[test]
fn an_instruction_may_repeat_itself() {
    let text = "mov ebx, 200 | again: lea rdi, [rip+x] | mov ecx, ebx | shr ecx | mov eax, ebx | rep stosb | dec ebx | jnz again
        movzx edi, byte ptr [rip+x+50] | mov eax, 60 | syscall | .data | x: .zero 100";
    let outcome = exits("x86-64", text);
    assert!(matches!(outcome.stop, Stop::Exit(102)), "{outcome:?}");
    assert_eq!(outcome.instructions, 4 + (1..=200).map(|round: u64| 6 + (round / 2).max(1)).sum::<u64>());
}

#[test]
fn changed_code_takes_effect() {
    let machine = machine("rv32im");
    // Each round adds one to the immediate of the instruction after the store, then runs a hot loop over it.
    let text = "la s0, patched | li s1, 20 | li s2, 1 << 20
        round: lw t0, 0(s0) | add t0, t0, s2 | li t1, 100 | sw t0, 0(s0)
        patched: addi a1, a1, 0 | addi t1, t1, -1 | bnez t1, patched
        addi s1, s1, -1 | bnez s1, round
        li t0, 100 | div a0, a1, t0 | li a7, 93 | ecall";
    let mut elf = assemble(&machine, text);
    make_writable(&mut elf);
    assert!(matches!(run_elf(&machine, &elf, "").0.stop, Stop::Exit(210)));

    // The same, for code that is written where the executable had none.
    let text = "li s0, 0x100000 | li t0, 0x8067 | sw t0, 4(s0) | li t0, 0x50513 | li s1, 20 | li s2, 1 << 20
        round: add t0, t0, s2 | sw t0, 0(s0) | jalr s0 | addi s1, s1, -1 | bnez s1, round | li a7, 93 | ecall";
    assert!(matches!(exits("rv32im", text).stop, Stop::Exit(210)));
}

#[test]
fn a_run_through_data_does_not_keep_all_that_it_decodes() {
    // Zeros are `add [rax], al`.
    let machine = machine("x86-64");
    let text =
        "_start: lea rax, [rip+cell] | lea rcx, [rip+zeros] | jmp rcx | .bss | cell: .zero 8 | zeros: .zero 400000";
    let program = Program::load(&machine, &assemble(&machine, text)).unwrap();
    let mut simulator = simulator(&machine, &program, NEVER);
    let streams = Streams { input: &mut io::empty(), output: &mut io::sink(), error: &mut io::sink() };
    assert_eq!(simulator.finish(100_000, streams, None).instructions, 100_000);
    assert!(simulator.interpreter.blocks.count() < 70_000);
}
