//! Motions in both directions against a plain run.

use fastrand::Rng;
use isakit_compiler::Level;
use isakit_debugger::Session;
use isakit_simulator::stepper::{Stepper, Stops};
use isakit_simulator::{Engine, Options};

use crate::{Built, command, machines, now};

#[derive(Debug, PartialEq)]
struct State {
    counts: [u64; 3],
    registers: Vec<u128>,
    memory: u128,
    output: Vec<u8>,
}

/// The memory is the start of the data, and the stack.
fn state(stepper: &Stepper, data: u64) -> State {
    let machine = stepper.machine();
    let addresses = (data..data + 8192).chain(machine.abi.stack_top - 4096..machine.abi.stack_top);
    let units = addresses.filter_map(|address| stepper.read(machine.abi.data_memory, address, machine.data().unit));
    State {
        counts: [stepper.pc(), stepper.instructions(), stepper.cycles()],
        registers: machine.registers.keys().map(|id| stepper.register(id)).collect(),
        memory: units.fold(0, |sum, unit| sum.wrapping_mul(257).wrapping_add(unit)),
        output: stepper.output.so_far().to_vec(),
    }
}

#[test]
fn any_mix_of_motions_ends_in_the_state_of_a_plain_run() {
    let seeds = std::env::var("SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for (seed, machine) in (0..seeds).flat_map(|seed| machines().map(move |machine| (seed, machine))) {
        let mut random = Rng::with_seed(seed);
        let built = Built::new(
            ["queens", "sort", "recursion"][seed as usize % 3],
            machine,
            [Level::O0, Level::O2][seed as usize % 2],
        );
        let (target, mut visits, mut lines) = (built.target(), Vec::new(), Vec::new());
        let (mut session, data) = (Session::new(&target).unwrap(), target.data_start());
        // The first run is long enough for its code to be translated.
        command(&mut session, "continue");
        let (length, memory) = (now(&session), &built.machine.data().name);
        for _ in 0..80 {
            let reverse = if random.bool() { "reverse-" } else { "" };
            let line = match random.u8(..12) {
                0 => format!("goto {}", random.u64(..=length)),
                1 => format!("{reverse}stepi {}", random.u64(..length) >> random.u8(..20)),
                2 | 3 => format!("{reverse}continue"),
                4 => "break".into(),
                5 => format!("watch {memory}[{}]", data + random.u64(..32)),
                6 => format!("last-write {memory}[{}]", data + random.u64(..32)),
                7 => "delete".into(),
                _ => format!("{reverse}{}", random.choice(["step", "next", "nexti", "finish"]).unwrap()),
            };
            command(&mut session, &line);
            lines.push(line);
            visits.push((state(session.view().stepper, data), lines.len()));
        }
        let (program, options) = (built.program(), Options { engine: Engine::Reference, ..Options::default() });
        let mut plain = Stepper::new(&built.machine, &program, &options).unwrap();
        visits.sort_by_key(|visit| visit.0.counts[1]);
        for (found, commands) in visits {
            if plain.instructions() < found.counts[1] {
                plain.run(found.counts[1], &Stops::default()).unwrap();
            }
            assert_eq!(found, state(&plain, data), "seed {seed} on {machine} after {:?}", &lines[..commands]);
        }
    }
}

#[test]
fn going_backwards_meets_the_stops_of_going_forwards() {
    for (machine, level) in machines().flat_map(|machine| [(machine, Level::O0), (machine, Level::O2)]) {
        let target = Built::new("queens", machine, level).target();
        let mut session = Session::new(&target).unwrap();
        for (setup, motion) in [("delete", "step"), ("break", "continue")] {
            for line in ["goto 300000", "step", setup, motion] {
                command(&mut session, line);
            }
            let mut go = |line: &str| {
                let from = now(&session);
                command(&mut session, line);
                (from, now(&session))
            };
            let forwards: Vec<_> = (0..40).map(|_| go(motion)).filter(|(from, to)| from != to).collect();
            for &(from, to) in forwards.iter().rev() {
                assert_eq!(go(&format!("reverse-{motion}")), (to, from), "{motion} on {machine} at {level:?}");
            }
        }
    }
}
