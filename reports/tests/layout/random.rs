//! Seeded random programs behave the same under every safe plan. `ISAKIT_SEEDS=FROM..TO` runs others.

use std::collections::BTreeMap;

use isakit_compiler::Level;
use isakit_layout::Reason;
use rayon::prelude::*;

use crate::generator::{self, C, TIN};
use crate::support::Program;

#[path = "../../../compiler/driver/tests/compile/seeds.rs"]
mod seeds;

struct Tally {
    /// For each array, why it is refused.
    refusals: Vec<Option<Reason>>,
    versions: usize,
    has_hazard: bool,
}

fn check(seed: u64) -> Tally {
    let language = if seed % 3 == 2 { &TIN } else { &C };
    let (text, has_hazard) = generator::program(language, seed);
    let mut program = Program::new(&[(language.file, &text)]);
    program.level = if seed.is_multiple_of(4) { Level::O2 } else { Level::O0 };
    let survey = program.survey();
    let versions = program.check_every_plan(&survey).unwrap_or_else(|cause| panic!("seed {seed}:\n{text}\n{cause}"));
    let refusals = Vec::from_iter(survey.arrays.iter().map(|array| array.obstacles.first().map(|it| it.reason)));
    assert_eq!(refusals.iter().any(Option::is_some), has_hazard, "seed {seed}: {refusals:?}\n{text}");
    Tally { refusals, versions: versions.len(), has_hazard }
}

#[test]
fn random_programs_behave_the_same_under_every_safe_plan() {
    let tallies: Vec<_> = seeds::seeds(24).into_par_iter().map(check).collect();
    let count = |holds: fn(&Tally) -> bool| tallies.iter().filter(|tally| holds(tally)).count();
    let (rewritten, hazardous) = (count(|tally| tally.versions > 0), count(|tally| tally.has_hazard));
    let versions: usize = tallies.iter().map(|tally| tally.versions).sum();
    println!("{} programs, {hazardous} with unsafe uses; {rewritten} rewritten, in {versions} versions", tallies.len());
    let mut arrays = BTreeMap::<_, usize>::new();
    tallies.iter().flat_map(|tally| &tally.refusals).for_each(|reason| *arrays.entry(reason).or_default() += 1);
    println!("arrays, by the reason for refusing: {arrays:?}");
    assert!(2 * rewritten > tallies.len(), "most programs have an array to split");
}
