//! The timing of a whole block at once. The pipeline's part is remembered for each state that the block is entered in.

use super::Block;
use crate::counts::Counts;
use crate::guest::Guest;
use crate::log::Ledger;
use crate::timing::{Issue, Pipeline, State};

/// A block that is entered in more states than this works some out again.
const MAX_PASSAGES: usize = 16;

pub struct Passage {
    from: State,
    /// What it costs and leaves behind without its jump, and with it.
    exits: [(Counts, State); 2],
    /// One for each instruction, if the model has anything to look up.
    issues: Box<[Issue]>,
    /// The lines of the instruction cache that it passes, each with its first instruction and that one's `fetch_backlog`.
    lines: Box<[(u64, usize, u32)]>,
}

impl Block {
    /// Does what retiring each of its instructions would.
    #[inline(always)]
    pub fn retire(&mut self, guest: &mut Guest, jumped_to: Option<u64>, ledger: &mut impl Ledger) {
        let known = self.passages.iter().position(|passage| passage.from == guest.state);
        let index = known.unwrap_or_else(|| self.add_passage(guest));
        let passage = &self.passages[index];
        let (counts, state) = &passage.exits[usize::from(jumped_to.is_some())];
        guest.counts += *counts;
        guest.state = *state;
        if !passage.issues.is_empty() {
            self.look_up(passage, guest, jumped_to, ledger);
        }
    }

    /// The idle state, if from this block on nothing could tell it from `state`. Fewer states need less translating.
    pub fn simplify(&self, guest: &Guest, state: State) -> State {
        // A store could turn the instructions into others that would tell, and so could an interrupt's entry among them.
        let is_moot = state != State::IDLE
            && !guest.program.code_is_writable()
            && guest.machine.interrupts.is_empty()
            && self.rehearse(guest, state) == self.rehearse(guest, State::IDLE);
        if is_moot { State::IDLE } else { state }
    }

    #[inline(never)]
    fn look_up(&self, passage: &Passage, guest: &mut Guest, jumped_to: Option<u64>, ledger: &mut impl Ledger) {
        let Guest { model, memory, counts, notes, .. } = guest;
        let tables = memory.tables();
        for &(line, instruction, backlog) in &passage.lines {
            ledger.charge(instruction, counts, |counts| model.fetch(tables, line, backlog, counts));
        }
        for (note, value) in notes.drain(..) {
            let (instruction, event) = self.code.notes[usize::from(note)];
            let issue = &passage.issues[instruction];
            ledger.charge(instruction, counts, |counts| model.observe(tables, issue, event, value, counts));
        }
        let last = self.demands.len() - 1;
        let (demands, issue) = (&self.demands[last], &passage.issues[last]);
        ledger.charge(last, counts, |counts| model.predict(tables, demands, issue, jumped_to, counts));
    }

    #[inline(never)]
    fn add_passage(&mut self, guest: &Guest) -> usize {
        let (mut issues, exits) = self.rehearse(guest, guest.state);
        let sum = issues.iter().fold(Counts::default(), |sum, issue| sum + issue.counts);
        let lines = self.demands.iter().zip(&issues).enumerate().flat_map(|(index, (demands, issue))| {
            guest.model.lines(demands.pc, demands.size).map(move |line| (line, index, issue.fetch_backlog))
        });
        let mut lines: Vec<_> = lines.collect();
        lines.dedup_by_key(|line| line.0);
        if guest.model.words == 0 && self.code.notes.is_empty() {
            issues.clear();
        }
        let exits = exits.map(|(counts, pipeline)| (sum + counts, guest.states.number(&pipeline)));
        self.passages.truncate(MAX_PASSAGES - 1);
        self.passages.reserve_exact(1);
        self.passages.push(Passage { from: guest.state, exits, issues: issues.into(), lines: lines.into() });
        self.passages.len() - 1
    }

    pub fn rehearse(&self, guest: &Guest, from: State) -> (Vec<Issue>, [(Counts, Pipeline); 2]) {
        let mut pipeline = guest.states.pipeline(from);
        let issues = self.demands.iter().map(|demands| guest.model.issue(&mut pipeline, demands)).collect();
        (issues, guest.model.exits(&pipeline, &self.demands[self.demands.len() - 1]))
    }
}
