//! What executing instructions costs.

use std::cell::Cell;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

use crate::timing::Cause;
use crate::{Outcome, Stop};

/// Sums wrap, so a difference may stand for a negative correction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counts {
    pub instructions: u64,
    /// By cause, the cycles beyond one of work for each instruction. Code that adds none pays nothing to count them.
    pub(crate) stalls: [u64; Cause::ALL.len()],
    pub spill_loads: u64,
    pub spill_stores: u64,
    /// The lines that the instruction cache fetched, those of wrong paths included.
    pub instruction_misses: u64,
    /// The accesses for which the data cache would fetch a line, and the lines that it did fetch and write back.
    pub data_lookups: u64,
    pub data_misses: u64,
    pub write_backs: u64,
    /// The instructions that the predictor saw, which are all that may jump, and those that paid its `penalty`.
    pub predictions: u64,
    pub mispredictions: u64,
}

impl Counts {
    pub fn cycles(&self) -> u64 {
        self.stalls.iter().fold(self.instructions, |sum, &stalls| sum.wrapping_add(stalls))
    }

    /// These add up to [`Counts::cycles`].
    pub fn cycles_of(&self, cause: Cause) -> u64 {
        self.stalls[cause as usize].wrapping_add(if cause == Cause::Work { self.instructions } else { 0 })
    }

    pub(crate) fn stall(cause: Cause, cycles: impl Into<u64>) -> Counts {
        let mut counts = Counts::default();
        counts.stalls[cause as usize] = cycles.into();
        counts
    }

    /// Unlike a comparison, this costs nothing for the counts that are known to be zero where it is inlined.
    #[inline(always)]
    pub(crate) fn is_zero(self) -> bool {
        let bits = Cell::new(0);
        self.zip(self, |count, _| bits.replace(bits.get() | count));
        bits.get() == 0
    }

    pub fn times(self, factor: u64) -> Counts {
        self.zip(self, |count, _| count.wrapping_mul(factor))
    }

    /// The outcome of a run that used no stack and read no counter.
    pub(crate) fn outcome(self, stop: Stop) -> Outcome {
        let Counts { instructions, spill_loads, spill_stores, .. } = self;
        let (cycles, counts) = (self.cycles(), self);
        Outcome {
            stop,
            instructions,
            cycles,
            stack_bytes: 0,
            spill_loads,
            spill_stores,
            counts,
            read_counter: false,
            region: None,
        }
    }

    #[inline(always)]
    fn zip(self, other: Counts, combine: impl Fn(u64, u64) -> u64) -> Counts {
        Counts {
            instructions: combine(self.instructions, other.instructions),
            stalls: std::array::from_fn(|cause| combine(self.stalls[cause], other.stalls[cause])),
            spill_loads: combine(self.spill_loads, other.spill_loads),
            spill_stores: combine(self.spill_stores, other.spill_stores),
            instruction_misses: combine(self.instruction_misses, other.instruction_misses),
            data_lookups: combine(self.data_lookups, other.data_lookups),
            data_misses: combine(self.data_misses, other.data_misses),
            write_backs: combine(self.write_backs, other.write_backs),
            predictions: combine(self.predictions, other.predictions),
            mispredictions: combine(self.mispredictions, other.mispredictions),
        }
    }
}

impl Add for Counts {
    type Output = Counts;

    #[inline(always)]
    fn add(self, other: Counts) -> Counts {
        self.zip(other, u64::wrapping_add)
    }
}

impl AddAssign for Counts {
    #[inline(always)]
    fn add_assign(&mut self, other: Counts) {
        *self = *self + other;
    }
}

impl Sub for Counts {
    type Output = Counts;

    fn sub(self, other: Counts) -> Counts {
        self.zip(other, u64::wrapping_sub)
    }
}
