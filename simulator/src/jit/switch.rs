//! The cases of a computed jump as a host jump table, indexed by the guest's target address.

/// With fewer cases, comparing is as fast.
const MIN_CASES: usize = 4;
const MAX_SLOTS: u64 = 2048;

/// Slot `n` stands for the address `lowest + (n << shift)`.
pub struct Switch {
    pub lowest: u64,
    pub shift: u32,
    pub slots: usize,
}

impl Switch {
    /// Gives nothing if the addresses are too few or too far apart.
    pub fn over(addresses: &[u64]) -> Option<Switch> {
        let lowest = *addresses.iter().min().filter(|_| addresses.len() >= MIN_CASES)?;
        let distances = addresses.iter().map(|address| address - lowest);
        let shift = distances.clone().map(u64::trailing_zeros).min()?;
        let last = distances.max()? >> shift;
        (last < MAX_SLOTS).then(|| Switch { lowest, shift, slots: last as usize + 1 })
    }

    pub fn slot(&self, address: u64) -> usize {
        ((address - self.lowest) >> self.shift) as usize
    }
}
