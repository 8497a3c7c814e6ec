//! The assembly that a page carries. No point keeps its own, so they are built again.

use std::collections::{HashMap, HashSet};

use isakit_source::Diagnostic;

use crate::{Part, Report};

const MAX_LISTINGS: usize = 1000;
const MAX_BYTES: usize = 24 << 20;

#[derive(Default)]
pub struct Listings {
    /// Each distinct text, with its program.
    pub texts: Vec<(usize, String)>,
    /// For each row of the points, the index of its text.
    pub of_row: Vec<Option<usize>>,
}

impl Listings {
    /// If not all fit, the baseline comes first, and then the front.
    pub fn new(report: &Report) -> Result<Listings, Diagnostic> {
        let Report { designs, outcomes, .. } = report;
        let executable =
            |row: usize| Some((outcomes[row].point.program, outcomes[row].result.as_ref().ok()?.origin.executable));
        let front = report.table(Part::Front).into_iter().flat_map(|front| &front.designs);
        let first =
            [&designs.baseline].into_iter().chain(front).flat_map(|&design| designs.rows[design].iter().flatten());
        let mut seen = HashSet::new();
        let rows =
            first.copied().chain(0..outcomes.len()).filter(|&row| executable(row).is_some_and(|it| seen.insert(it)));
        let rows = Vec::from_iter(rows.take(MAX_LISTINGS));
        let row_of = HashMap::<_, _>::from_iter(rows.iter().map(|&row| (outcomes[row].point, row)));

        let (mut indexes, mut of_executable, mut bytes) = (HashMap::new(), HashMap::new(), 0);
        report.sweep.list(&Vec::from_iter(rows.iter().map(|&row| outcomes[row].point)), |point, text| {
            let (next, length) = (indexes.len(), text.len());
            let index = *indexes.entry((point.program, text)).or_insert(next);
            of_executable.insert(executable(row_of[&point]), index);
            bytes += if index == next { length } else { 0 };
            bytes < MAX_BYTES
        })?;
        let mut texts = Vec::from_iter(indexes);
        texts.sort_by_key(|&(_, index)| index);
        Ok(Listings {
            texts: texts.into_iter().map(|(text, _)| text).collect(),
            of_row: (0..outcomes.len()).map(|row| of_executable.get(&executable(row)).copied()).collect(),
        })
    }
}
