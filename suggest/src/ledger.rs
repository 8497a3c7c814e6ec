//! What each candidate has been measured to save, and so which to measure next.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::mine::Candidate;

/// A smaller share of the cycles is as likely to come from where the code happens to lie.
pub const LEAST_GAIN: f64 = 0.003;
/// A shortlist has three parts of this length.
const PART: usize = 10;
pub const SHORTLIST: usize = 3 * PART;
/// Each failure divides a candidate's promise by this.
const DOUBT: u64 = 4;

#[derive(Default)]
pub struct Ledger {
    entries: HashMap<u64, Entry>,
    /// How often the chosen set has changed.
    era: usize,
}

struct Entry {
    candidate: Candidate,
    /// The share of the cycles that it last saved, and when.
    gain: f64,
    era: usize,
    failures: u32,
}

impl Ledger {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Of several that are noted for one candidate in an era, the first stands.
    pub fn note(&mut self, candidate: &Candidate, gain: f64) {
        let known = self.entries.get(&candidate.fingerprint);
        if known.is_none_or(|known| known.era < self.era) {
            let failures = known.map_or(0, |known| known.failures) + u32::from(gain < LEAST_GAIN);
            let entry = Entry { candidate: candidate.clone(), gain, era: self.era, failures };
            self.entries.insert(candidate.fingerprint, entry);
        }
    }

    /// For when the chosen set has changed, so that any candidate may now save something else.
    pub fn start_era(&mut self) {
        self.era += 1;
    }

    /// Those that did best before, those that promise most, and those that promise most for their size. The compiler often
    /// fails to find a large one, and their many variants would crowd out the rest.
    pub fn shortlist(&self, mut mined: Vec<Candidate>, barred: &[Candidate]) -> Vec<Candidate> {
        let is_open = |candidate: &Candidate| {
            barred.iter().all(|it| it.fingerprint != candidate.fingerprint)
                && self.entries.get(&candidate.fingerprint).is_none_or(|entry| entry.era < self.era)
        };
        let mut proven =
            Vec::from_iter(self.entries.values().filter(|it| it.gain >= LEAST_GAIN && is_open(&it.candidate)));
        proven.sort_by(|first, second| {
            second.gain.total_cmp(&first.gain).then(first.candidate.fingerprint.cmp(&second.candidate.fingerprint))
        });
        let mut list = Vec::from_iter(proven.into_iter().take(PART).map(|entry| entry.candidate.clone()));
        mined.retain(|candidate| is_open(candidate) && list.iter().all(|it| it.fingerprint != candidate.fingerprint));
        let promise = |candidate: &Candidate| {
            let failures = self.entries.get(&candidate.fingerprint).map_or(0, |entry| entry.failures);
            candidate.promise / DOUBT.saturating_pow(failures)
        };
        mined.sort_by_key(|it| (Reverse(promise(it)), it.fingerprint));
        list.extend(mined.drain(..PART.min(mined.len())));
        mined.sort_by_key(|it| (Reverse(promise(it) / it.operators.max(1) as u64), it.fingerprint));
        list.extend(mined.into_iter().take(SHORTLIST - list.len()));
        list
    }
}
