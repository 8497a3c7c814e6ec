//! What executing instructions costs.

use std::ops::{Add, AddAssign, Sub};

use crate::{Outcome, Stop};

/// Sums wrap, so a difference may stand for a negative correction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub instructions: u64,
    /// The cycles beyond one for each instruction. Most code adds none, and so pays nothing to count them.
    pub stalls: u64,
    pub spill_loads: u64,
    pub spill_stores: u64,
}

impl Counts {
    pub fn cycles(self) -> u64 {
        self.instructions.wrapping_add(self.stalls)
    }

    /// The outcome of a run that used no stack and read no counter.
    pub fn outcome(self, stop: Stop) -> Outcome {
        let Counts { instructions, spill_loads, spill_stores, .. } = self;
        let cycles = self.cycles();
        Outcome { stop, instructions, cycles, stack_bytes: 0, spill_loads, spill_stores, read_counter: false }
    }

    #[inline(always)]
    fn zip(self, other: Counts, combine: fn(u64, u64) -> u64) -> Counts {
        Counts {
            instructions: combine(self.instructions, other.instructions),
            stalls: combine(self.stalls, other.stalls),
            spill_loads: combine(self.spill_loads, other.spill_loads),
            spill_stores: combine(self.spill_stores, other.spill_stores),
        }
    }
}

impl Add for Counts {
    type Output = Counts;

    fn add(self, other: Counts) -> Counts {
        self.zip(other, u64::wrapping_add)
    }
}

impl AddAssign for Counts {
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
