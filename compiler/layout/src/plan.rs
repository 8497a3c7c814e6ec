//! The ways of splitting a struct that are worth measuring.

use std::collections::BTreeSet;

use crate::Loop;
use crate::unit::Record;

/// How many sets of fields are tried as the hot ones.
const MAX_GUESSES: usize = 3;

/// It has at least two parts, and each field is in one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// What is added to a variable's name.
    pub suffix: String,
    pub fields: Vec<usize>,
    /// Whether it has the fields that are left over.
    pub is_cold: bool,
}

type Fields = BTreeSet<usize>;

/// Those with fewer parts come first. `loops` has the deepest first.
pub fn plans(record: &Record, loops: &[Loop]) -> Vec<Plan> {
    let mut plans = Vec::new();
    let columns = |fields: &Fields| Vec::from_iter(fields.iter().map(|&field| vec![field]));
    for scans in guesses(record, loops) {
        let hot = Fields::from_iter(scans.iter().flat_map(|scan| scan.iter().copied()));
        let mut together = Vec::from_iter(hot.iter().copied());
        let company = |field: &usize| Vec::from_iter(scans.iter().map(|scan| !scan.contains(field)));
        let whole = vec![together.clone()];
        together.sort_by_key(company);
        let by_company = together.chunk_by(|a, b| company(a) == company(b)).map(<[usize]>::to_vec).collect();
        plans.extend([whole, by_company, columns(&hot)].map(|groups| plan(record, groups)));
    }
    plans.push(plan(record, columns(&(0..record.fields.len()).collect())));
    plans.sort_by_key(|plan| plan.parts.len());
    let mut distinct = Vec::<Plan>::new();
    let groups = |plan: &Plan| BTreeSet::from_iter(plan.parts.iter().map(|part| part.fields.clone()));
    for plan in plans {
        if plan.parts.len() > 1 && distinct.iter().all(|earlier| groups(earlier) != groups(&plan)) {
            distinct.push(plan);
        }
    }
    distinct
}

/// Sets of loops that may be where the time goes: those of some depth or more, and then each that skips most of a struct.
fn guesses<'a>(record: &Record, loops: &'a [Loop]) -> Vec<Vec<&'a Fields>> {
    let size = |fields: &Fields| fields.iter().map(|&field| record.fields[field].size).sum::<u64>();
    let scans = Vec::from_iter(loops.iter().filter(|it| it.fields.len() < record.fields.len()));
    let from_depth = |depth| Vec::from_iter(scans.iter().filter(|it| it.depth >= depth).map(|it| &it.fields));
    let narrow = scans.iter().filter(|it| 2 * size(&it.fields) <= record.size).map(|it| vec![&it.fields]);
    let mut guesses = Vec::new();
    for guess in scans.iter().map(|it| from_depth(it.depth)).chain(narrow) {
        if guesses.len() < MAX_GUESSES && !guesses.contains(&guess) {
            guesses.push(guess);
        }
    }
    guesses
}

/// The fields that are in no group make a cold part.
fn plan(record: &Record, groups: Vec<Vec<usize>>) -> Plan {
    let cold = Vec::from_iter((0..record.fields.len()).filter(|field| !groups.iter().any(|it| it.contains(field))));
    let part = |fields: Vec<usize>, name: Option<&str>| {
        let first = &record.fields[fields[0]].name;
        let suffix =
            if fields.len() == 1 { first.clone() } else { name.map_or(format!("{first}_group"), str::to_owned) };
        Part { suffix, fields, is_cold: name == Some("cold") }
    };
    let hot = (groups.len() == 1).then_some("hot");
    let mut parts = Vec::from_iter(groups.into_iter().map(|fields| part(fields, hot)));
    parts.extend((!cold.is_empty()).then(|| part(cold, Some("cold"))));
    // A field may itself be called `hot` or `cold`.
    for index in 1..parts.len() {
        while parts[..index].iter().any(|earlier| earlier.suffix == parts[index].suffix) {
            parts[index].suffix.push('_');
        }
    }
    Plan { parts }
}
