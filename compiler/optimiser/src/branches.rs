//! Folds a branch that earlier ones have decided on every path to it, and sends an edge past a bare test that is decided
//! on that edge.

use isakit_ir::{Block, Cfg, Function, Terminator};
use rustc_hash::FxHashMap;

use crate::conditions::{Outcomes, Subject, Test};

/// Only this many of the latest facts about one subject are searched, which keeps the pass linear.
const MAX_FACTS: usize = 8;
const MAX_HOPS: usize = 16;

/// What is true of each subject in all that some block dominates.
#[derive(Default)]
struct Facts(FxHashMap<Subject, Vec<(Block, Outcomes)>>);

pub(crate) fn run(function: &mut Function, cfg: &Cfg) -> bool {
    let mut tests = function.per_block::<Option<Test>>();
    for &block in &cfg.order {
        if let Terminator::Branch { condition, .. } = function.blocks[block].terminator {
            tests[block] = Some(Test::of(function, condition));
        }
    }
    let (mut facts, mut changed) = (Facts::default(), false);
    for &block in &cfg.order {
        let (mut terminator, mut own) = (function.blocks[block].terminator.clone(), tests[block].as_ref());
        if let (Terminator::Branch { then, otherwise, .. }, Some(test)) = (&terminator, own)
            && let Some(holds) = facts.outcome(cfg, block, test, None)
        {
            (terminator, own, changed) = (Terminator::Jump(if holds { then } else { otherwise }.clone()), None, true);
        }
        for (edge, holds) in terminator.edges_mut().zip([true, false]) {
            let on_edge = own.map(|test| (test.subject, test.side(holds)));
            if let Some((subject, outcomes)) = on_edge.filter(|_| cfg.predecessors(edge.block).len() == 1) {
                facts.0.entry(subject).or_default().push((edge.block, outcomes.clone()));
            }
            for _ in 0..MAX_HOPS {
                let next = &function.blocks[edge.block];
                // Passing a header would give its loop a second way in.
                let is_bare = next.params.is_empty() && next.effects.is_empty() && !cfg.is_loop_header(edge.block);
                let (Terminator::Branch { then, otherwise, .. }, Some(test), true) =
                    (&next.terminator, &tests[edge.block], is_bare)
                else {
                    break;
                };
                let Some(holds) = facts.outcome(cfg, block, test, on_edge) else { break };
                (*edge, changed) = (if holds { then } else { otherwise }.clone(), true);
            }
        }
        function.blocks[block].terminator = terminator;
    }
    changed
}

impl Facts {
    /// Whether the test holds at the end of `block`, given one more fact.
    fn outcome(&self, cfg: &Cfg, block: Block, test: &Test, further: Option<(Subject, &Outcomes)>) -> Option<bool> {
        let latest = self.0.get(&test.subject).into_iter().flatten().rev().take(MAX_FACTS);
        let mut known = latest.filter(|fact| cfg.dominates(fact.0, block)).map(|fact| &fact.1);
        let first = further.filter(|fact| fact.0 == test.subject).map(|fact| fact.1).or_else(|| known.next())?;
        test.outcome(&known.fold(first.clone(), |possible, outcomes| possible.and(outcomes)))
    }
}
