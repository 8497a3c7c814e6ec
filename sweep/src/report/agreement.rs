//! The checks that a program does what is expected of it, and the same at every point.

use std::cmp::Reverse;
use std::collections::HashMap;

use isakit_source::Diagnostic;

use crate::Sweep;
use crate::run::Outcome;

/// An error for each row whose output is not the expected one. Of the others, one for each that differs from the most
/// common behaviour of its program and data model, or from the earliest of those in a tie.
pub fn dissenters(sweep: &Sweep, outcomes: &[Outcome]) -> Vec<(usize, Diagnostic)> {
    let (mut errors, mut runs, mut votes) = (Vec::new(), Vec::new(), HashMap::<_, usize>::new());
    for (row, Outcome { point, result }) in outcomes.iter().enumerate() {
        let Ok(run) = result else { continue };
        let expected =
            sweep.subjects[point.program].expected.zip(sweep.study.programs[point.program].expected.as_ref());
        if let Some((_, path)) = expected.filter(|&(digest, _)| digest != run.streams[0]) {
            let error = path.error(format!("the output differs from `{}`", path.text));
            errors.push((row, error.help("they are compared byte for byte, line ends included")));
        } else if !run.read_counter {
            let vote = ((point.program, run.origin.data_model), (run.streams, run.exit_status));
            *votes.entry(vote).or_default() += 1;
            runs.push((row, vote));
        }
    }
    runs.sort_by_key(|(_, vote)| Reverse(votes[vote]));
    let mut usual = HashMap::new();
    for (row, (group, behaviour)) in runs {
        let (witness, common) = *usual.entry(group).or_insert((row, behaviour));
        if behaviour != common {
            let what = if behaviour.0 == common.0 { "exit status" } else { "output" };
            let witness = sweep.describe(outcomes[witness].point);
            let error = Diagnostic::new(format!("the {what} differs from that of {witness}"));
            errors.push((
                row,
                error.help("look for a read of uninitialised memory, or a mistake in the machine's semantics"),
            ));
        }
    }
    errors
}
