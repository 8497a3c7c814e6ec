//! A timer's interrupts come at the cycle that they should, on long runs and under any timing.

use std::io;

use super::programs::run_elf;
use super::settings::{classes, random_timing};
use super::{AT_ONCE, NEVER, SOON, assemble, machine_with, seeds, simulator};
use crate::stepper::{Stepper, Stops};
use crate::timing::Cause;
use crate::{Options, Program, Streams};

/// The handler hashes the time and a register that is dead for most of the loop.
fn ticking(period: u64) -> String {
    format!(
        "_start: li r3, {period} | sw r3, -232(zero) | ei | li r4, 0x8000
        again: addi r5, r5, 52 | andi r6, r5, 0x3ffc | add r6, r6, r4 | lw r7, 0(r6) | mul r7, r7, r5 | sw r7, 4(r6)
        andi r8, r5, 8 | beq r8, zero, again | div r9, r5, r3 | j again
        tick: lw r10, -244(zero) | add r10, r10, r7 | add r11, r11, r11 | xor r11, r11, r10 | sw r11, -256(zero) | rti
        .section .vectors, \"a\" | .word tick"
    )
}

#[test]
fn each_comes_before_the_first_instruction_that_starts_late_enough() {
    let knob = || vec!["interrupts=true".to_owned()];
    let plain = machine_with("risc32", &knob());
    let classes = classes(&plain);
    for seed in seeds().take_while(|seed| seed * 3 < seeds().end) {
        let mut settings = if seed % 4 == 0 { Vec::new() } else { random_timing(&plain, &classes, seed) };
        // An `extra` of a whole register would leave no time between interrupts.
        settings.retain(|setting| {
            !setting.contains("extra=") || setting.contains("extra='0'") || setting.contains("[2:0]")
        });
        let (machine, period) =
            (machine_with("risc32", &[knob(), settings].concat()), [1009, 40_000, 600_000][seed as usize % 3]);
        let program = Program::load(&machine, &assemble(&machine, &ticking(period))).unwrap();
        let (options, mut expected) = (Options { max_instructions: Some(150_000), ..Options::default() }, Vec::new());
        let mut deadline = u64::MAX;
        let streams = Streams { input: &mut io::empty(), output: &mut expected, error: &mut io::sink() };
        let observed = crate::observe(&machine, &program, &options, streams, &mut |retired| {
            let is_entry = machine.forms[retired.form].name == "interrupt timer";
            assert_eq!(is_entry, retired.start >= deadline, "seed {seed}: {retired:?}");
            if is_entry {
                deadline += period;
            } else if deadline == u64::MAX && machine.forms[retired.form].name.starts_with("store") {
                deadline = retired.start + period;
            }
        });
        for pace in [NEVER, AT_ONCE, SOON] {
            let mut output = Vec::new();
            let streams = Streams { input: &mut io::empty(), output: &mut output, error: &mut io::sink() };
            let outcome = simulator(&machine, &program, pace).finish(150_000, streams, None);
            assert_eq!((outcome.counts, &output), (observed.counts, &expected), "seed {seed}");
        }
    }
}

#[test]
fn going_back_takes_them_again() {
    let machine = machine_with("risc32", &["interrupts=true".into()]);
    let program = Program::load(&machine, &assemble(&machine, &ticking(500))).unwrap();
    let mut stepper = Stepper::new(&machine, &program, &Options::default()).unwrap();
    let snapshots = Vec::from_iter((0..700).map(|_| (stepper.snapshot(), stepper.step().unwrap()).0));
    stepper.run(5000, &Stops::default()).unwrap();
    let end = |stepper: &Stepper| (stepper.counts(), stepper.register(machine.register_named("r11").unwrap()));
    let expected = end(&stepper);
    assert_ne!(expected.1, 0);
    for snapshot in snapshots {
        stepper.restore(&snapshot);
        stepper.run(5000, &Stops::default()).unwrap();
        assert_eq!(end(&stepper), expected);
    }
}

#[test]
fn an_entry_waits_for_a_result_that_the_interrupted_block_never_reads() {
    let settings = [
        "timing.model=pipeline",
        "timing.stages=fetch decode execute memory writeback",
        "timing.classes.mul={latency=9}",
        "interrupts.lap={pending='t0[3:0] == 15', entry='t0 += 1; a1 += a2; pc = pc'}",
    ];
    let machine = machine_with("rv32im", &settings.map(String::from));
    let filler = "addi a3, a3, 1 | ".repeat(12);
    let text = format!("again: mul a2, a3, a3 | j next | next: addi t0, t0, 1 | {filler} j again");
    let (outcome, _) = run_elf(&machine, &assemble(&machine, &text), "");
    assert!(outcome.counts.cycles_of(Cause::DataHazard) > 0, "{outcome:?}");
}
