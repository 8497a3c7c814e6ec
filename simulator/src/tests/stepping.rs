//! A stepper on the JIT against one that goes by single instructions, on the programs of `random`.

use fastrand::Rng;
use isakit_spec::{Machine, Storage};

use super::AT_ONCE;
use super::random::{data_address, register_value};
use crate::jit::Jit;
use crate::stepper::{Edit, Halt, Stepper, Stops};
use crate::{Counts, Options, Program};

const LAPS: usize = 12;

#[derive(Debug, PartialEq)]
struct State {
    pc: u64,
    counts: Counts,
    /// Dead ones too, unless the guest cannot go on.
    registers: Vec<u128>,
    memory: Vec<Option<u128>>,
    output: Vec<u8>,
}

/// Every stop must come at the same moment and in the same state, and a snapshot must undo a whole lap.
pub fn check(machine: &Machine, program: &Program, seed: u64) {
    let mut steppers = [(); 2].map(|()| Stepper::new(machine, program, &Options::default()).unwrap());
    let [quick, _] = &mut steppers;
    quick.simulator.jit = Jit::new(AT_ONCE);
    quick.steps_uninstalled = u32::MAX / 2;
    let (mut random, data) = (Rng::with_seed(seed), data_address(program));
    let (addresses, written) = ([(); 2].map(|()| random.u64(program.code.clone())), data + random.u64(..256));
    let stops = Stops {
        addresses: addresses.into_iter().collect(),
        writes: Vec::from_iter(random.bool().then_some((machine.abi.data_memory, written..written + 16))),
    };
    for stepper in &mut steppers {
        stepper.input.supply(b"input");
        stepper.input.supply(b"");
    }
    for _ in 0..LAPS {
        for (id, _) in machine.registers.iter().filter(|(_, register)| matches!(register.storage, Storage::Own { .. }))
        {
            let edit = Edit::Register(id, register_value(&mut random, data));
            steppers.iter_mut().for_each(|stepper| stepper.edit(edit));
        }
        let [quick, plain] = &mut steppers;
        let (start, limit) = (state(quick, data), random.u64(3000..4500));
        let snapshots = [quick.snapshot(), plain.snapshot()];
        for _ in 0..8 {
            let result = quick.run(limit, &stops);
            assert_eq!(result, crawl(plain, limit, &stops), "seed {seed}");
            let [mut found, expected] = [&*quick, &*plain].map(|stepper| state(stepper, data));
            if result.is_err() || quick.exit_status().is_some() {
                found.registers.clone_from(&expected.registers);
            }
            assert_eq!(found, expected, "seed {seed}");
            if result.is_err() || quick.instructions() == limit {
                break;
            }
        }
        for (stepper, snapshot) in steppers.iter_mut().zip(&snapshots) {
            stepper.restore(snapshot);
            stepper.output.forget_future();
            assert_eq!(state(stepper, data), start, "seed {seed}");
        }
    }
}

fn crawl(stepper: &mut Stepper, limit: u64, stops: &Stops) -> Result<bool, Halt> {
    loop {
        let was_written = stepper.run(stepper.instructions() + 1, stops)?;
        let has_ended = stepper.instructions() == limit || stepper.exit_status().is_some();
        if was_written || has_ended || stops.addresses.contains(&stepper.pc()) {
            return Ok(was_written);
        }
    }
}

fn state(stepper: &Stepper, data: u64) -> State {
    let machine = stepper.machine();
    let unit = |address| stepper.read(machine.abi.data_memory, address, machine.data().unit);
    State {
        pc: stepper.pc(),
        counts: stepper.counts(),
        registers: machine.registers.keys().map(|id| stepper.register(id)).collect(),
        memory: (0..128).chain(data - 128..data + 384).map(unit).collect(),
        output: stepper.output.so_far().to_vec(),
    }
}

#[test]
fn a_register_that_is_dead_all_through_a_loop_is_exact_in_it() {
    let machine = super::machine("rv32im");
    let text = "outer: addi t1, t1, 1 | mv t0, t1 | li t2, 2000 | inner: addi t2, t2, -1 | bnez t2, inner | li t0, 0 | j outer";
    let program = Program::load(&machine, &super::assemble(&machine, text)).unwrap();
    let mut stepper = Stepper::new(&machine, &program, &Options::default()).unwrap();
    stepper.simulator.jit = Jit::new(AT_ONCE);
    for lap in (10..200).step_by(10) {
        stepper.run(lap * 4005 + 3900, &Stops::default()).unwrap();
        assert_eq!(stepper.register(machine.register_named("t0").unwrap()), u128::from(lap + 1));
    }
}

#[test]
fn a_dead_register_is_exact_after_a_watched_store_that_has_a_condition() {
    let machine = super::machine("awkward");
    let text = "li r0, 1000 | li r2, 1 | again: add r3, r2 | add r1, r3 | maybe r0, r0 | li r1, 0 | odd r2, again";
    let program = Program::load(&machine, &super::assemble(&machine, text)).unwrap();
    let mut stepper = Stepper::new(&machine, &program, &Options::default()).unwrap();
    (stepper.simulator.jit, stepper.steps_uninstalled) = (Jit::new(AT_ONCE), u32::MAX / 2);
    let stops = Stops { writes: vec![(machine.abi.data_memory, 1000..1001)], ..Stops::default() };
    for lap in 1..20 {
        assert_eq!(stepper.run(100_000, &stops), Ok(true));
        assert_eq!(stepper.register(machine.register_named("r1").unwrap()), lap);
    }
}
