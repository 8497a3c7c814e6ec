//! When code is worth translating. The choice changes how long a run takes, and never its results.

use crate::interpreter::Block;

/// Most runs end before good code would pay for itself, so all code is first drafted. If the run goes on, the drafts
/// are dropped, and what is still hot is translated again with a fuller profile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    /// Not optimised by Cranelift, and with few blocks copied.
    Draft,
    Final,
}

impl Tier {
    /// How many instructions may be copied into further regions, once so many have run.
    pub fn repeats(self, executed: u64) -> u64 {
        executed / 500_000 + if self == Tier::Draft { 200 } else { 2000 }
    }
}

/// Translating an instruction costs as much as interpreting it a few thousand times.
#[derive(Clone, Copy)]
pub struct Pace {
    /// A block that has been interpreted this often is likely to go on.
    pub hot: u64,
    /// So many instructions must have run before a spare core starts to translate.
    pub background_after: u64,
    /// And so many before the guest is made to wait for a translation.
    pub wait_after: u64,
    /// So many more must run for each instruction whose translation it waits for.
    pub runs_per_wait: u64,
    /// Drafts are dropped when their instructions have run this often on average.
    pub runs_per_draft: u64,
}

impl Pace {
    pub const USUAL: Pace =
        Pace { hot: 400, background_after: 200_000, wait_after: 400_000, runs_per_wait: 2000, runs_per_draft: 250_000 };
    pub const NEVER: Pace = Pace { hot: u64::MAX, ..Pace::USUAL };

    /// The fewest runs for which a block joins the region of a hot one.
    pub fn warm(&self) -> u64 {
        self.hot.div_ceil(64)
    }

    /// Has a hot block come up again soon.
    pub fn postpone(&self, block: &Block) {
        block.set_heat(self.hot / 4 * 3);
    }

    /// Whether a guest that has run for so long, and waited for so many instructions, can afford to wait again.
    pub fn may_wait(&self, executed: u64, waited_for: u64) -> bool {
        executed >= self.wait_after + waited_for * self.runs_per_wait
    }
}
