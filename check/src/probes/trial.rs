//! Compiles one probe into a loop, and turns that once for each pair of operands.
//!
//! The operands and the result pass through memory, so a machine needs no console to be tried.

use std::ops::Range;

use isakit_assembler::{Executable, link};
use isakit_compiler::{Compiler, Options, analyse};
use isakit_ops::{Op, Width, eval, mask};
use isakit_simulator::Cause;
use isakit_simulator::stepper::{Halt, Stepper, Stops};
use isakit_source::Sources;
use isakit_spec::{FormId, Machine};

use super::catalogue::{Group, Meaning, Probe, Type};
use super::operands::pairs;
use super::{Cost, Outcome, Trial};
use crate::guest::{store, with_guest};

const MAX_INSTRUCTIONS_PER_TURN: u64 = 2_000_000;
/// A slow routine is given every fourth pair once it has run this many instructions.
const THOROUGH_INSTRUCTIONS: u64 = 100_000;
const JUMPS_MEASURED: usize = 5;
/// Enough for a predictor's counters to settle.
const WARMING_TURNS: usize = 2;
const MAX_CODE_SHOWN: usize = 64;
/// How the linker says that a memory is too small.
const NO_ROOM: &str = "does not fit: it needs";
const CHARACTER: u8 = b'k';

/// `turn` has a word to itself, as a machine with no narrow stores would write it along with its neighbours.
const DECLARATIONS: &str =
    "volatile T first, second, cell; volatile R result; volatile struct { _Alignas(long long) char mark; } turn;";

pub struct Bench<'m> {
    machine: &'m Machine,
    compiler: &'m Compiler,
    /// What a function that only returns runs.
    overhead: Vec<Step>,
}

/// An instruction that was run.
struct Step {
    form: FormId,
    pc: u64,
    cycles: u64,
}

/// A probe in the simulator.
struct Run<'r, 'm> {
    guest: &'r mut Stepper<'m>,
    executable: &'r Executable,
    probe: &'r Probe,
}

impl<'m> Bench<'m> {
    /// Also gives the trial of the function that only returns, by which it is calibrated.
    pub fn new(machine: &'m Machine, compiler: &'m Compiler, nothing: Probe) -> (Bench<'m>, Trial) {
        let bench = Bench { machine, compiler, overhead: Vec::new() };
        let steps = bench.build(&nothing).and_then(|executable| bench.run(&nothing, &executable, |_, steps| steps));
        let first = bench.try_out(nothing);
        (Bench { overhead: steps.unwrap_or_default(), ..bench }, first)
    }

    pub fn try_out(&self, probe: Probe) -> Trial {
        let executable = match self.build(&probe) {
            Ok(executable) => executable,
            Err(outcome) => return Trial { probe, outcome, forms: Vec::new() },
        };
        let mut forms = Vec::from_iter(executable.forms.iter().copied());
        let cost = self.run(&probe, &executable, |run, steps| {
            // The decoder may know the same bits by another name.
            forms.extend(steps.iter().map(|step| step.form));
            self.cost(run, steps)
        });
        Trial { probe, outcome: cost.map_or_else(|failure| failure, Outcome::Works), forms }
    }

    fn build(&self, probe: &Probe) -> Result<Executable, Outcome> {
        let spelled = |ty: Type, sign| if ty.is_float { ty.name.to_owned() } else { format!("{sign} {}", ty.name) };
        let [operand, signed, result] =
            [(probe.operand, "unsigned"), (probe.operand, "signed"), (probe.result, "unsigned")]
                .map(|it| spelled(it.0, it.1));
        let types = format!("typedef {operand} T; typedef {signed} S; typedef {result} R;");
        let mut sources = Sources::default();
        let start = format!("void _start(void) {{ for (;;) {{ turn.mark = 1; {}; }} }}", probe.call);
        let file = sources.add("probe.c", &format!("{types} {DECLARATIONS}\n{}\n{start}", probe.text));
        let never_inline = Some("probe".to_owned());
        let options = Options { never_inline, outside: Some(Default::default()), ..Options::default() };
        let program = analyse(&sources, &[file], self.compiler.model(), &options);
        let module = program.and_then(|program| self.compiler.generate(&program, None));
        let module = module.map_err(|mut errors| Outcome::Lacks(errors.swap_remove(0)))?;
        link(self.machine, &[module]).map_err(|mut errors| match errors.swap_remove(0) {
            error if error.message.contains(NO_ROOM) => Outcome::TooLarge(error.message),
            error => Outcome::Lacks(error),
        })
    }

    /// Tests the probe, and gives `finish` the instructions of one typical call.
    fn run<T>(
        &self,
        probe: &Probe,
        executable: &Executable,
        finish: impl FnOnce(&Run, Vec<Step>) -> T,
    ) -> Result<T, Outcome> {
        let outcome = with_guest(self.machine, executable, |guest| {
            let mut run = Run { guest, executable, probe };
            run.turn()?;
            let steps = run.test()?;
            Ok(finish(&run, steps))
        });
        outcome.map_err(Outcome::TooLarge).flatten()
    }

    fn cost(&self, run: &Run, mut steps: Vec<Step>) -> Cost {
        for overhead in self.overhead.iter().rev() {
            if let Some(at) = steps.iter().rposition(|step| step.form == overhead.form) {
                steps.remove(at);
            }
        }
        let (own, mut parts) = (run.extent("probe"), Vec::new());
        for step in steps.iter().filter(|step| own.contains(&step.pc)) {
            let Some(decoded) = run.guest.decode(step.pc) else { continue };
            let symbol = run.executable.symbols.iter().find(|it| it.size > 0 && Some(it.value) == decoded.flow.target);
            // What leads up to a routine says little.
            if let Some(routine) = symbol.filter(|_| decoded.flow.is_call && run.probe.group != Group::Others) {
                return Cost { code: format!("calls {}", routine.name), ..total(&steps) };
            }
            parts.push(decoded.text);
        }
        let fitting = (0..=parts.len()).take_while(|&count| parts[..count].join("; ").len() <= MAX_CODE_SHOWN).last();
        let rest = parts.split_off(fitting.unwrap_or(0));
        parts.extend((!rest.is_empty()).then(|| "...".to_owned()));
        Cost { code: parts.join("; "), ..total(&steps) }
    }
}

fn total(steps: &[Step]) -> Cost {
    Cost { instructions: steps.len(), cycles: steps.iter().map(|step| step.cycles).sum(), code: String::new() }
}

impl Run<'_, '_> {
    /// Gives the instructions of one typical call.
    fn test(&mut self) -> Result<Vec<Step>, Outcome> {
        let Meaning::Gives(meaning) = &self.probe.meaning else { return self.test_service() };
        let defined = pairs(self.probe.operand).into_iter().filter_map(|(x, y)| Some((x, y, meaning(x, y)?)));
        let defined = Vec::from_iter(defined);
        for (index, &(x, y, expected)) in defined.iter().enumerate() {
            if self.guest.instructions() > THOROUGH_INSTRUCTIONS && index % 4 != 0 {
                continue;
            }
            self.give(x, y);
            self.turn()?;
            let (actual, ty) = (self.read("result", self.probe.result.width), self.probe.result);
            let is_nan = |bits| ty.is_float && eval(Op::FEq, ty.width, 1, [bits, bits, 0]) == 0;
            if actual != expected && !(is_nan(actual) && is_nan(expected)) {
                return Err(Outcome::Wrong(format!(
                    "for x = {x:#x} and y = {y:#x} it gives {actual:#x}, not {expected:#x}"
                )));
            }
        }
        // A jump is measured where it skips the store, and has the most to compare.
        let typical = defined.iter().filter(|case| case.2 == 0 || !self.probe.is_jump);
        let mut longest = Vec::new();
        for &(x, y, _) in typical.take(if self.probe.is_jump { JUMPS_MEASURED } else { 1 }) {
            for _ in 0..WARMING_TURNS {
                self.give(x, y);
                self.turn()?;
            }
            let steps = self.trace()?;
            self.turn()?;
            longest = std::cmp::max_by_key(steps, longest, Vec::len);
        }
        Ok(longest)
    }

    fn test_service(&mut self) -> Result<Vec<Step>, Outcome> {
        self.guest.input.supply(&[CHARACTER; 2]);
        self.give(CHARACTER.into(), 0);
        let mut results = [0; 2];
        let mut steps = Vec::new();
        for result in &mut results {
            steps = self.trace()?;
            if self.guest.exit_status().is_some() {
                break;
            }
            self.turn()?;
            *result = self.read("result", self.probe.result.width);
        }
        let works = match self.probe.meaning {
            Meaning::Writes => self.guest.output.so_far().iter().all(|&byte| byte == CHARACTER),
            Meaning::Reads => results == [CHARACTER.into(); 2],
            Meaning::Counts => true,
            _ => self.guest.exit_status().is_some(),
        };
        if works { Ok(steps) } else { Err(Outcome::Wrong("it runs, but does not have that effect".to_owned())) }
    }

    fn extent(&self, name: &str) -> Range<u64> {
        let symbol = self.executable.symbols.iter().find(|symbol| symbol.name == name);
        symbol.map_or(0..0, |symbol| symbol.value..symbol.value + symbol.size)
    }

    fn give(&mut self, x: u128, y: u128) {
        let (memory, Probe { operand, result, .. }) = (self.guest.machine().abi.data_memory, self.probe);
        for (name, width, value) in
            [("first", operand.width, x), ("second", operand.width, y), ("result", result.width, 0)]
        {
            if let Some(address) = self.executable.symbol(name) {
                store(self.guest, memory, address, self.padded(width), value & mask(width));
            }
        }
    }

    /// A variable that the optimiser has found no use for is zero.
    fn read(&self, name: &str, width: Width) -> u128 {
        let memory = self.guest.machine().abi.data_memory;
        let read = |address| self.guest.read(memory, address, self.padded(width));
        self.executable.symbol(name).and_then(read).unwrap_or(0) & mask(width)
    }

    fn padded(&self, width: Width) -> Width {
        width.next_multiple_of(self.guest.machine().data().unit)
    }

    /// Runs to the start of the loop's next turn.
    fn turn(&mut self) -> Result<(), Outcome> {
        let stops =
            Stops { writes: vec![(self.guest.machine().abi.data_memory, self.extent("turn"))], ..Stops::default() };
        let limit = self.guest.instructions() + MAX_INSTRUCTIONS_PER_TURN;
        while self.guest.instructions() < limit {
            // Start-up code may clear it first.
            if self.guest.run(limit, &stops).map_err(failure)?
                && self.read("turn", self.guest.machine().data().unit) == 1
            {
                return Ok(());
            }
        }
        Err(endless())
    }

    /// Steps through one call. Each instruction counts as if the next had to wait for its result.
    fn trace(&mut self) -> Result<Vec<Step>, Outcome> {
        let (own, caller, mut steps) = (self.extent("probe"), self.extent("_start"), Vec::new());
        for _ in 0..MAX_INSTRUCTIONS_PER_TURN {
            let pc = self.guest.pc();
            if caller.contains(&pc) && !steps.is_empty() || self.guest.exit_status().is_some() {
                return Ok(steps);
            }
            let retired = match self.guest.step() {
                Err(Halt::Exit(_)) if matches!(self.probe.meaning, Meaning::Exits) => return Ok(steps),
                retired => retired.map_err(failure)?,
            };
            if own.contains(&pc) || !steps.is_empty() {
                let (phases, latency) = (retired.phases, self.guest.machine().forms[retired.form].cycles);
                let cycles =
                    phases.fetching + phases.working.max(latency.into()) + phases.accessing + phases.redirecting;
                steps.push(Step { form: retired.form, pc, cycles });
            }
        }
        Err(endless())
    }
}

fn endless() -> Outcome {
    Outcome::Wrong(format!("it is still running after {MAX_INSTRUCTIONS_PER_TURN} instructions"))
}

fn failure(halt: Halt) -> Outcome {
    match halt {
        Halt::Fault(fault) if matches!(fault.cause, Cause::StackOverflow { .. }) => {
            Outcome::TooLarge(fault.cause.to_string())
        }
        Halt::Fault(fault) => {
            let instruction = fault.place.instruction.map_or(String::new(), |text| format!(" in `{text}`"));
            Outcome::Wrong(format!("{}{instruction}", fault.cause))
        }
        Halt::Exit(_) | Halt::NeedsInput => Outcome::Wrong("it stops the machine".to_owned()),
    }
}
