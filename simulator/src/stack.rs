//! Watching the stack pointer, for the stack's peak and its overflow.
//!
//! The stack is *at home* once the pointer has been at the top that the executable names. Only then can it overflow.
//! A program may put it anywhere else, and then its depth is measured from there.

use crate::Cause;
use crate::cells::{Cell, Cells};

/// What an instruction alone tells of a write to the stack pointer.
#[derive(Clone, Copy, Debug)]
pub struct StackMove {
    /// By how much the pointer goes down, where that is a constant; otherwise 0.
    pub drop: u64,
    /// Whether the new value may derive from the old one.
    pub relative: bool,
}

#[derive(Clone, Debug)]
pub struct Stack {
    /// All the bits of the stack pointer.
    mask: u64,
    top: u64,
    limit: u64,
    at_home: bool,
    /// In address units.
    pub peak: u64,
}

/// The depth after a move. The drop is added last, so that a frame which wraps around the address space shows.
#[inline(always)]
pub fn depth(base: u64, pointer: u64, drop: u64, mask: u64) -> u64 {
    (base.wrapping_sub(pointer).wrapping_sub(drop) & mask).wrapping_add(drop)
}

impl Stack {
    pub fn new(mask: u64, top: u64, limit: u64) -> Stack {
        Stack { mask, top: top & mask, limit, at_home: false, peak: 0 }
    }

    /// Judges a move whose [`depth`] has reached [`Cell::STACK_BOUND`]. The engines skip all others.
    pub fn judge(
        &mut self,
        cells: &mut Cells,
        pointer: u64,
        StackMove { drop, relative }: StackMove,
    ) -> Result<(), Cause> {
        let origin = pointer.wrapping_add(drop) & self.mask;
        if origin == self.top && !self.at_home {
            self.measure_from(cells, origin);
        }
        let reached = depth(cells[Cell::STACK_BASE], pointer, drop, self.mask);
        let capacity = if self.at_home { self.distance(self.limit, self.top) } else { self.mask / 2 };
        let continues = self.at_home || relative && cells[Cell::STACK_BOUND] > 0;
        if continues && reached <= capacity {
            self.reach(cells, reached);
            return Ok(());
        }
        let ran_over = match drop {
            0 => relative && self.distance(pointer, self.limit) <= self.distance(self.top, pointer),
            _ => reached.wrapping_sub(drop) <= capacity,
        };
        if self.at_home && ran_over {
            return Err(Cause::StackOverflow { pointer, limit: self.limit });
        }
        self.measure_from(cells, origin);
        self.reach(cells, drop);
        Ok(())
    }

    pub fn measure_from(&mut self, cells: &mut Cells, base: u64) {
        self.at_home = base == self.top;
        cells[Cell::STACK_BASE] = base;
        cells[Cell::STACK_BOUND] = 1;
    }

    fn reach(&mut self, cells: &mut Cells, depth: u64) {
        self.peak = self.peak.max(depth);
        cells[Cell::STACK_BOUND] = depth.saturating_add(1);
    }

    fn distance(&self, low: u64, high: u64) -> u64 {
        high.wrapping_sub(low) & self.mask
    }
}
