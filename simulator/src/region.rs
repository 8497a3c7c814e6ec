//! The part of a run that a program has marked to be measured.
//!
//! The markers are symbols. Both engines make way at their addresses, as they do for breakpoints.

use isakit_spec::image::{self, Marker};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::debug_info::Symbols;
use crate::guest::Guest;
use crate::{Counts, Program};

/// The sum of all passes through the region. One that the run ends in counts up to there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    pub entries: u64,
    pub counts: Counts,
}

/// Measures the region as a run goes on.
pub struct Meter {
    markers: FxHashMap<u64, Marker>,
    closed: Region,
    /// The run's counts when it entered the region, if it is there.
    entered: Option<Counts>,
}

impl Program {
    /// The addresses at which the region begins or ends. Where it does both, nothing happens.
    pub fn markers(&self) -> FxHashMap<u64, Marker> {
        let symbols = Symbols::read(self);
        let code = symbols.all().iter().filter(|symbol| symbol.code.is_some());
        let all = Vec::from_iter(code.filter_map(|symbol| Some((symbol.address, image::marker(&symbol.name)?))));
        let is_alone = |&(address, marker): &(u64, Marker)| all.iter().all(|it| it.0 != address || it.1 == marker);
        all.iter().copied().filter(is_alone).collect()
    }
}

impl Meter {
    /// There is none for a program in which no region begins.
    pub fn new(program: &Program) -> Option<Meter> {
        let markers = program.markers();
        let begins = markers.values().any(|&marker| marker == Marker::Begin);
        begins.then_some(Meter { markers, closed: Region::default(), entered: None })
    }

    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.markers.keys().copied()
    }

    /// Obeys the marker of the instruction that is about to run. Doing so twice changes nothing.
    pub fn visit(&mut self, guest: &mut Guest) {
        match (self.markers.get(&guest.pc), self.entered) {
            (Some(Marker::Begin), None) => {
                guest.settle();
                self.entered = Some(guest.counts);
            }
            (Some(Marker::End), Some(_)) => {
                guest.settle();
                (self.closed, self.entered) = (self.read(guest.counts), None);
            }
            _ => return,
        }
        guest.log.iter_mut().for_each(|log| log.is_in_region = self.entered.is_some());
    }

    /// The region so far, given the counts of the run.
    pub fn read(&self, now: Counts) -> Region {
        let Region { entries, counts } = self.closed;
        self.entered.map_or(self.closed, |entered| Region { entries: entries + 1, counts: counts + (now - entered) })
    }
}
