//! Choosing instructions one at a time, by measuring the likeliest beside those that are chosen already.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use isakit_source::Diagnostics;
use isakit_sweep::{Progress, isolated};
use rayon::prelude::*;

use crate::bench::{Bench, Run, ratio};
use crate::draft::Draft;
use crate::ledger::{LEAST_GAIN, Ledger, SHORTLIST};
use crate::mine::{Candidate, candidates};
use crate::report::{Addition, Advice, Removal};

/// So many of a round's best are also measured with another input in the destination.
const RETIED_TRIALS: usize = 4;
/// Rounds beyond one for each instruction look for better sets. Small programs get more, as their trials are quick.
const EXTRA_ROUNDS: RangeInclusive<u64> = 2..=8;
/// What the extra rounds may cost together, in bytes of code that each trial compiles.
const EXTRA_BYTES: u64 = 21_000;
/// Simulating so many instructions takes about as long as compiling a byte.
const INSTRUCTIONS_PER_BYTE: u64 = 250;

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    draft: &'a Draft<'a>,
    chosen: Vec<Candidate>,
    runs: Vec<Run>,
    ledger: Ledger,
    progress: Progress<'a>,
    /// How many machines have been measured, and about how many will be in all.
    done: AtomicUsize,
    planned: usize,
}

/// A candidate, and the runs with it beside the chosen ones.
struct Trial {
    candidate: Candidate,
    runs: Option<Vec<Run>>,
    gain: f64,
}

impl<'a> Search<'a> {
    pub fn new(bench: &'a Bench, draft: &'a Draft, progress: Progress<'a>) -> Search<'a> {
        let (chosen, ledger, done, planned) = Default::default();
        Search { bench, draft, chosen, runs: bench.original.clone(), ledger, progress, done, planned }
    }

    pub fn advise(mut self, extends: &str) -> Result<Advice, Diagnostics> {
        let request = self.draft.request;
        let count = self.draft.room.as_ref().map_or(0, |room| request.count.min(room.codes.len()));
        let keys = Vec::from_iter(request.machine.real_keys().map(|(key, _)| key));
        if count > 0 {
            self.choose(count, keys.len())?;
        }
        self.plan(self.chosen.len() + keys.len());
        let without = self.without_each(&self.chosen);
        let additions =
            self.chosen.iter().zip(self.draft.names()).zip(without).map(|((candidate, name), runs)| Addition {
                name,
                candidate: candidate.clone(),
                saves: runs.map(|runs| 1.0 - ratio(&self.runs, &runs, cycles)),
            });
        let removals = keys.par_iter().with_max_len(1).map(|&key| {
            let costs = self
                .measure(&self.chosen, Some(key))
                .map(|runs| [cycles, |run: &Run| run.code_bytes].map(|figure| ratio(&runs, &self.runs, figure) - 1.0));
            Removal { key: key.to_owned(), costs }
        });
        let programs = request.programs.iter().zip(&self.bench.original).zip(&self.runs);
        Ok(Advice {
            description: self.draft.text(extends, &self.chosen),
            warnings: self.bench.warnings(),
            has_room: self.draft.room.is_some(),
            trials: self.ledger.count(),
            additions: additions.collect(),
            programs: programs
                .map(|((inputs, before), after)| (inputs.name.clone(), before.cycles, after.cycles))
                .collect(),
            ratio: ratio(&self.runs, &self.bench.original, cycles),
            removals: removals.collect(),
        })
    }

    /// Once no round improves a full set, each of its members in turn has to sit a round out. That finds the instructions
    /// that would only do another's work, but leave more for the rest.
    fn choose(&mut self, count: usize, trials_after: usize) -> Result<(), Diagnostics> {
        let size: u64 = self.runs.iter().map(|run| run.code_bytes + run.instructions / INSTRUCTIONS_PER_BYTE).sum();
        let extra = (EXTRA_BYTES / size.max(1)).clamp(*EXTRA_ROUNDS.start(), *EXTRA_ROUNDS.end()) as usize;
        let (mut best, mut benched, mut turn) = ((Vec::new(), self.runs.clone()), None, 0);
        for left in (0..count + extra.min(2 * count)).rev() {
            self.plan((left + 1) * (SHORTLIST + count) + trials_after);
            let has_changed = self.round(count, benched.take())?;
            if self.gain(&best.1) < 0.0 {
                best = (self.chosen.clone(), self.runs.clone());
            }
            if !has_changed && left > 1 && turn < best.0.len() {
                let mut fewer = best.0.clone();
                benched = Some(fewer.remove(turn));
                turn += 1;
                if let Some(runs) = self.measure(&fewer, None) {
                    (self.chosen, self.runs) = (fewer, runs);
                    self.ledger.start_era();
                }
            }
        }
        (self.chosen, self.runs) = best;
        Ok(())
    }

    fn plan(&mut self, trials_left: usize) {
        self.planned = self.done.load(Relaxed) + trials_left;
    }

    /// Adds the best candidate. If that makes too many, the one that is then worth least goes. Says whether the set
    /// has changed.
    fn round(&mut self, count: usize, benched: Option<Candidate>) -> Result<bool, Diagnostics> {
        let mut trials = self.try_each(self.shortlist(benched)?);
        let new = trials.iter().filter(|it| it.gain >= LEAST_GAIN && !it.candidate.retied.is_empty());
        let retied = new.take(RETIED_TRIALS).flat_map(|Trial { candidate, .. }| {
            candidate.retied.iter().map(|it| Candidate {
                semantics: it.clone(),
                retied: Vec::new(),
                ..candidate.clone()
            })
        });
        trials.extend(self.try_each(retied.collect()));
        trials.sort_by(|first, second| second.gain.total_cmp(&first.gain));
        trials.iter().for_each(|trial| self.ledger.note(&trial.candidate, trial.gain));
        Ok(match trials.into_iter().next() {
            Some(Trial { candidate, runs: Some(runs), gain: LEAST_GAIN.. }) => self.admit(candidate, runs, count),
            _ => false,
        })
    }

    /// From the code as it is with the chosen ones.
    fn shortlist(&self, benched: Option<Candidate>) -> Result<Vec<Candidate>, Diagnostics> {
        let Some(room) = self.draft.room.as_ref().filter(|room| self.chosen.len() < room.codes.len()) else {
            return Ok(Vec::new());
        };
        let machine = self.draft.load(self.bench.sources, &self.chosen, None)?;
        let mined = candidates(&machine, room, &self.bench.profile(&machine)?);
        Ok(self.ledger.shortlist(mined, &Vec::from_iter(self.chosen.iter().cloned().chain(benched))))
    }

    /// The best come first.
    fn try_each(&self, candidates: Vec<Candidate>) -> Vec<Trial> {
        let trial = |candidate: Candidate| {
            let runs = self.measure(&[&self.chosen[..], std::slice::from_ref(&candidate)].concat(), None);
            Trial { gain: runs.as_ref().map_or(0.0, |runs| self.gain(runs)), candidate, runs }
        };
        let mut trials: Vec<_> = candidates.into_par_iter().with_max_len(1).map(trial).collect();
        trials.sort_by(|first, second| second.gain.total_cmp(&first.gain));
        trials
    }

    fn admit(&mut self, candidate: Candidate, runs: Vec<Run>, count: usize) -> bool {
        let mut chosen = [&self.chosen[..], &[candidate]].concat();
        let without = self.without_each(&chosen).into_iter().enumerate().filter_map(|(index, it)| Some((index, it?)));
        let weakest = without.min_by(|first, second| self.gain(&second.1).total_cmp(&self.gain(&first.1)));
        let can_go = |fewer: &[Run]| {
            self.gain(fewer) >= LEAST_GAIN && (chosen.len() > count || 1.0 - ratio(&runs, fewer, cycles) < LEAST_GAIN)
        };
        match weakest.filter(|(_, fewer)| can_go(fewer)) {
            Some((index, fewer)) => {
                chosen.remove(index);
                (self.chosen, self.runs) = (chosen, fewer);
            }
            None if chosen.len() <= count => (self.chosen, self.runs) = (chosen, runs),
            None => return false,
        }
        self.ledger.start_era();
        true
    }

    fn gain(&self, runs: &[Run]) -> f64 {
        1.0 - ratio(runs, &self.runs, cycles)
    }

    fn without_each(&self, chosen: &[Candidate]) -> Vec<Option<Vec<Run>>> {
        let without = |index| self.measure(&[&chosen[..index], &chosen[index + 1..]].concat(), None);
        (0..chosen.len()).into_par_iter().map(without).collect()
    }

    /// None if the machine does not load, or a program cannot be built for it or does something else on it.
    fn measure(&self, added: &[Candidate], removed: Option<&str>) -> Option<Vec<Run>> {
        let runs = isolated(|| Ok(self.bench.measure(&self.draft.load(self.bench.sources, added, removed)?)?));
        let done = self.done.fetch_add(1, Relaxed) + 1;
        (self.progress)(done, self.planned.max(done));
        runs.ok()
    }
}

fn cycles(run: &Run) -> u64 {
    run.cycles
}
