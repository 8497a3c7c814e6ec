//! The budget and the stalls in one host register, so that one addition counts both.
//!
//! The upper half is how many more instructions may start, and the lower half is the stalls, with a sign. The whole
//! is negative by the time the budget is overspent.

use isakit_spec::Machine;

use super::MARGIN;
use crate::counts::Counts;

pub fn full(budget: u64) -> u64 {
    budget << 32
}

/// What running something adds to the counter.
pub fn change(cost: Counts) -> u64 {
    cost.stalls.wrapping_sub(cost.instructions << 32)
}

/// What has run, given the sum of its [`change`]s.
pub fn spent(change: u64) -> Counts {
    let stalls = change as i32 as u64;
    Counts { instructions: stalls.wrapping_sub(change) >> 32, stalls, ..Counts::default() }
}

/// The largest budget with which the stalls stay within their half, unless instructions are too slow for any.
pub fn max_budget(machine: &Machine) -> Option<u64> {
    (i32::MAX as u64 / machine.cycles_bound()).checked_sub(MARGIN)
}
