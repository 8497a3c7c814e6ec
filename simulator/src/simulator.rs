//! Driving the engines over one guest.

use std::io;

use isakit_spec::Machine;

use rustc_hash::FxHashSet;

use crate::console::Console;
use crate::guest::Guest;
use crate::interpreter::{Interpreter, Trap};
use crate::jit::{Jit, Pace, SETTLING};
use crate::log::Log;
use crate::region::Meter;
use crate::timing::Retired;
use crate::{Cause, Engine, Fault, Options, Outcome, Place, Program, Stop, Streams};

/// Output is flushed after this many instructions, so that a long run shows its progress.
const FLUSH_INTERVAL: u64 = 1 << 27;
/// An observer hears of so many instructions at a time.
const OBSERVED_INTERVAL: u64 = 1 << 13;
/// The interpreter makes way after so many instructions, so that the states of the pipeline cannot pile up unseen.
const LONGEST_TURN: u64 = 1 << 20;
/// Whoever reads a log keeps over a kilobyte for each address, and a program may run off through all of memory.
const MAX_LOGGED_ADDRESSES: usize = 250_000;

pub struct Simulator<'a> {
    pub guest: Guest<'a>,
    pub interpreter: Interpreter,
    pub jit: Jit,
    meter: Option<Meter>,
}

pub enum Observer<'o> {
    Instructions(&'o mut dyn FnMut(&Retired)),
    Logs(&'o mut dyn FnMut(&Log)),
    /// Sees the guest at the start and after each instruction, and says whether to go on.
    Steps(&'o mut dyn FnMut(&mut Guest) -> bool),
}

impl<'a> Simulator<'a> {
    pub fn new(machine: &'a Machine, program: &'a Program, options: &Options) -> io::Result<Simulator<'a>> {
        let jit = Jit::new(if options.engine == Engine::Jit { Pace::USUAL } else { Pace::NEVER });
        Ok(Simulator {
            guest: Guest::new(machine, program, options.timing)?,
            interpreter: Interpreter::default(),
            jit,
            meter: None,
        })
    }

    /// Runs until the guest stops or has executed `limit` instructions in all.
    pub fn finish(&mut self, mut limit: u64, streams: Streams, mut observer: Option<Observer>) -> Outcome {
        let mut console = Console::new(streams);
        self.interpreter.look_ahead(&mut self.guest, &mut console);
        let interval = match &mut observer {
            Some(Observer::Steps(tell)) => {
                tell(&mut self.guest);
                1
            }
            Some(_) => OBSERVED_INTERVAL,
            None => FLUSH_INTERVAL,
        };
        self.guest.trail = matches!(observer, Some(Observer::Instructions(_))).then(Vec::new);
        self.guest.log = matches!(observer, Some(Observer::Logs(_))).then(Box::default);
        self.meter = Meter::new(self.guest.program);
        self.interpreter.blocks.breaks.extend(self.meter.iter().flat_map(Meter::addresses));
        let mut logged = FxHashSet::default();
        let stop = loop {
            let pause = limit.min(self.guest.counts.instructions.saturating_add(interval));
            let stop = self.resume(&mut console, pause);
            match (&mut observer, &mut self.guest.trail, &mut self.guest.log) {
                (Some(Observer::Instructions(tell)), Some(trail), _) => trail.drain(..).for_each(|it| tell(&it)),
                (Some(Observer::Logs(tell)), _, Some(log)) => {
                    tell(log);
                    logged.extend(log.routes.iter().flat_map(|route| &route.steps).map(|step| step.pc));
                    log.clear();
                }
                (Some(Observer::Steps(tell)), ..) => limit = if tell(&mut self.guest) { limit } else { pause },
                _ => {}
            }
            match (stop, console.flush()) {
                (Stop::Exit(_) | Stop::InstructionLimit, Err(error)) => break Stop::OutputFailed(error),
                (Stop::InstructionLimit, _) if logged.len() > MAX_LOGGED_ADDRESSES => {
                    let place = Place::new(self.guest.pc, None, self.guest.program);
                    break Stop::Fault(Fault {
                        cause: Cause::TooMuchCode(MAX_LOGGED_ADDRESSES),
                        place,
                        departure: None,
                    });
                }
                (Stop::InstructionLimit, _) if pause < limit => {}
                (stop, _) => break stop,
            }
        };
        let Guest { machine, counts, ref stack, read_counter, .. } = self.guest;
        let unit_bytes = machine.data().unit_bytes() as u64;
        let region = self.meter.as_ref().map(|meter| meter.read(counts));
        Outcome { stack_bytes: stack.peak.saturating_mul(unit_bytes), read_counter, region, ..counts.outcome(stop) }
    }

    /// After [`Stop::InstructionLimit`], this can be called again with a higher limit.
    pub fn resume(&mut self, console: &mut Console, limit: u64) -> Stop {
        let stop = self.take_turns(console, limit);
        self.guest.settle();
        stop
    }

    fn take_turns(&mut self, console: &mut Console, limit: u64) -> Stop {
        loop {
            if let Some(status) = self.guest.exit_status {
                return Stop::Exit(status);
            }
            if self.guest.counts.instructions >= limit {
                return Stop::InstructionLimit;
            }
            if let Some(meter) = &mut self.meter {
                meter.visit(&mut self.guest);
            }
            if let Err(trap) = self.advance(console, limit) {
                return match *trap {
                    Trap::Fault(cause) => Stop::Fault(self.guest.fault(cause)),
                    Trap::Output(error) => Stop::OutputFailed(error),
                };
            }
            self.forget_changed_code();
        }
    }

    /// Gives each engine a turn. At least one instruction runs, and no break is passed but one at the start.
    pub fn advance(&mut self, console: &mut Console, limit: u64) -> Result<(), Box<Trap>> {
        if self.guest.states.are_too_many() {
            let pipeline = std::mem::take(&mut self.guest.states).pipeline(self.guest.state);
            self.guest.state = self.guest.states.number(&pipeline);
            self.forget_code();
        }
        let before = self.guest.counts.instructions;
        let reach = if self.guest.memory.is_recorded { limit.saturating_sub(SETTLING).max(before) } else { limit };
        let in_time = self.guest.reach(reach);
        self.jit.run(&mut self.guest, &self.interpreter.blocks, in_time);
        let reach = self.guest.reach(reach);
        if self.guest.counts.instructions > before && self.interpreter.blocks.breaks.contains(&self.guest.pc) {
            return Ok(());
        }
        let hot = self.jit.threshold(reach - self.guest.counts.instructions);
        let pause = limit.min(self.guest.counts.instructions.saturating_add(LONGEST_TURN));
        self.interpreter.run(&mut self.guest, console, pause, hot)
    }

    pub fn forget_changed_code(&mut self) {
        let blocks = &self.interpreter.blocks;
        if self.guest.code_stores.drain(..).any(|(address, units)| blocks.has_decoded(address, units)) {
            self.forget_code();
        }
    }

    pub fn forget_code(&mut self) {
        self.interpreter.blocks.clear();
        self.jit.forget_code();
        self.guest.log.iter_mut().for_each(|log| log.forget_routes());
    }
}
