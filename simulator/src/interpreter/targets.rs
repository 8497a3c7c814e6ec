//! Where a computed jump has gone, for the JIT to expect.

use std::cmp::Reverse;

/// A sample is enough, and after it the interpreter runs at full speed.
const MAX_RECORDED: u64 = 4096;
const MAX_TARGETS: usize = 64;

#[derive(Default)]
pub struct Targets {
    recorded: u64,
    /// Addresses, each with the jumps to it.
    counts: Vec<(u64, u64)>,
}

impl Targets {
    #[inline(always)]
    pub fn record(&mut self, target: u64) {
        if self.recorded < MAX_RECORDED {
            self.count(target);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = u64> {
        self.counts.iter().map(|entry| entry.0)
    }

    /// At most `few` addresses, the commonest first. There are none unless they took most of the jumps.
    pub fn usual(&self, few: usize) -> Vec<u64> {
        let mut counts = self.counts.clone();
        counts.retain(|entry| entry.1 > self.recorded / 8);
        counts.sort_by_key(|entry| Reverse(entry.1));
        counts.truncate(few);
        let are_most = counts.iter().map(|entry| entry.1).sum::<u64>() > self.recorded / 4 * 3;
        counts.into_iter().filter(|_| are_most).map(|entry| entry.0).collect()
    }

    #[inline(never)]
    fn count(&mut self, target: u64) {
        self.recorded += 1;
        if let Some(known) = self.counts.iter_mut().find(|entry| entry.0 == target) {
            known.1 += 1;
        } else if self.counts.len() < MAX_TARGETS {
            self.counts.push((target, 1));
        }
    }
}
