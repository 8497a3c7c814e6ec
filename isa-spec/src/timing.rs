//! What `[timing]` says of a core. `docs/timing.md` explains each key, and the simulator's `timing` module what it does.

use cranelift_entity::SecondaryMap;

use crate::MemoryId;

/// The default is a core whose instructions take their latencies one after another, and never wait.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// Without one, instructions do not overlap.
    pub pipeline: Option<Pipeline>,
    /// The names of the units that take one instruction at a time.
    pub units: Vec<String>,
    pub predictor: Option<Predictor>,
    /// It holds the code memory, and the data cache holds the data memory.
    pub instruction_cache: Option<Cache>,
    pub data_cache: Option<Cache>,
    /// The cycles beyond the first that each memory takes to move a word.
    pub waits: SecondaryMap<MemoryId, u32>,
    /// Whether instructions and data pass over one bus.
    pub shares_bus: bool,
    /// How many words may wait to be stored to the data memory.
    pub write_buffer: u32,
    pub replay: Option<Replay>,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub stages: Vec<String>,
    /// The stage in which an instruction does its work. It waits for its operands in the one before.
    pub execute: usize,
    pub forwarding: bool,
    /// The greatest [`Class::early`] of any class.
    pub earliest: u32,
}

impl Pipeline {
    /// The cycles until the earliest reader may have an instruction's results, and how much later than that reader it
    /// needs its own operands.
    pub fn result_timing(&self, latency: u32, occupies: u32, early: i32) -> (u32, u32) {
        if self.forwarding {
            return (latency + self.earliest, self.earliest.saturating_add_signed(-early));
        }
        // A register is read in the stage before execution, at best while the last stage writes it.
        (latency.max(occupies + (self.stages.len() - self.execute) as u32 - 1), 0)
    }
}

/// What the classes of a form say besides its cycles.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// For how many of its cycles it keeps the next instruction back.
    pub occupies: u32,
    /// How many stages before [`Pipeline::execute`] it needs its operands.
    pub early: i32,
    /// An index into [`Timing::units`].
    pub unit: Option<usize>,
    /// Those of its cases, and then its instruction's.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Predictor {
    pub kind: Prediction,
    /// How many two-bit counters there are, and how many outcomes are mixed into their index.
    pub entries: u32,
    pub history: u32,
    /// The entries of the target buffer and of the return stack.
    pub targets: u32,
    pub returns: u32,
    /// The cycles lost to a wrong guess.
    pub penalty: u32,
    /// Those lost to a right one, if the target has to be decoded.
    pub redirect: u32,
    /// How many instructions after a wrong guess reach the instruction cache.
    pub wrong_path: u32,
    /// Added to the penalty if the last of those is then waiting for an operand.
    pub stalled: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prediction {
    /// Nothing jumps.
    None,
    /// Backward branches are taken, and forward ones are not.
    Static,
    Bimodal,
    Gshare,
}

#[derive(Clone, Copy, Debug)]
pub struct Cache {
    /// In units of its memory. It is a power of two, and so is `sets`.
    pub line: u64,
    pub sets: u32,
    pub ways: u32,
    pub replacement: Replacement,
    pub seed: u32,
    pub writes_back: bool,
    /// Whether a store that misses fetches its line.
    pub allocates: bool,
    /// What a miss costs on top of moving the line.
    pub penalty: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    Lru,
    Fifo,
    Random,
}

/// A load that starts within `window` cycles of a store to the same place must start again.
#[derive(Clone, Copy, Debug)]
pub struct Replay {
    pub window: u32,
    pub penalty: u32,
    /// Added to the penalty if a later instruction is then waiting for an operand.
    pub stalled: u32,
}
