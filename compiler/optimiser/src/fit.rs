//! The passes that wait until the machine and the register count are known.

use isakit_ir::{Cfg, DataModel, Function};

use crate::copy::{Replacements, rebuild};
use crate::loops::induction::{self, Allowance};
use crate::loops::{Loops, steps, unroll};
use crate::{Level, dead_code, memory, runs_pass, simplify_cfg};

/// Those that only the back end runs.
pub(crate) const LATE_PASSES: [&str; 4] = ["steps", "tables", "reorder", "shrink-wrap"];

/// Each pointer that a loop steps is allowed for so many registers.
const REGISTERS_PER_POINTER: usize = 4;
/// With fewer, a counter that stays beside its pointers would be spilled.
const ROOM_FOR_COUNTERS: usize = 12;
/// Each register beyond these may carry a load from one trip to the next.
const ROOM_FOR_LOOP: usize = 3;
const MAX_CARRIED: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub model: DataModel,
    pub registers: usize,
    /// Whether an access can add a scaled index to its base.
    pub scales_indexes: bool,
}

/// Which of them run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fitting {
    induction: bool,
    unroll: bool,
    carry: bool,
    steps: bool,
    pub tables: bool,
    /// Whether the back end orders instructions for a pipeline.
    pub reorders: bool,
    pub wraps: bool,
    /// Whether size may be spent on speed.
    pub may_grow: bool,
    /// Whether speed may be spent on size.
    pub for_size: bool,
}

impl Fitting {
    pub fn new(level: Level, disabled: &[String]) -> Fitting {
        let runs = |pass| level == Level::O2 && runs_pass(pass, level, disabled);
        let [steps, tables, reorders, wraps] =
            LATE_PASSES.map(|pass| level >= Level::O2 && !disabled.iter().any(|name| name == pass));
        Fitting {
            induction: runs("induction"),
            unroll: runs("unroll"),
            carry: runs("loads"),
            steps,
            tables,
            reorders,
            wraps,
            may_grow: level == Level::O2,
            for_size: level == Level::Os,
        }
    }
}

pub fn fit_loops(function: &mut Function, fitting: Fitting, room: impl FnOnce() -> Room) {
    let mut cfg = Cfg::new(function);
    if !(fitting.induction || fitting.unroll || fitting.carry || fitting.steps)
        || cfg.order.iter().all(|&block| !cfg.is_loop_header(block))
    {
        return;
    }
    let (room, mut replacements) = (room(), Replacements::default());
    let registers = room.registers / room.model.pointer.div_ceil(room.model.word) as usize;
    let allowance = Allowance {
        pointers: registers / REGISTERS_PER_POINTER,
        keeps_counters: registers >= ROOM_FOR_COUNTERS && !room.scales_indexes,
    };
    let carried = registers.saturating_sub(ROOM_FOR_LOOP).min(MAX_CARRIED);
    if fitting.carry && memory::carry_round_loops(function, &cfg, room.model, carried, &mut replacements) {
        rebuild(function, &std::mem::take(&mut replacements), true);
        cfg = Cfg::new(function);
    }
    if fitting.induction && induction::run(function, &cfg, allowance, &mut replacements) {
        rebuild(function, &replacements, true);
        if dead_code::run(function) {
            rebuild(function, &Replacements::default(), true);
        }
        cfg = Cfg::new(function);
    }
    if fitting.unroll && Loops::new(function, &cfg).is_some_and(|loops| unroll::repeat_bodies(function, &loops, room)) {
        rebuild(function, &Replacements::default(), true);
        replacements = Replacements::default();
        simplify_cfg::run(function, &Cfg::new(function), &mut replacements);
        rebuild(function, &replacements, true);
        cfg = Cfg::new(function);
    }
    if let Some(loops) = Loops::new(function, &cfg).filter(|_| fitting.steps) {
        steps::use_stepped(function, &loops);
    }
}
