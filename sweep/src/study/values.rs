//! Lists of values and of ranges, such as `3,4,8..12`, `0..64+16` and `256..8192*2`.

use std::collections::HashSet;
use std::str::FromStr;

use toml::de::DeValue;

use super::{Axis, Setting, Written};
use crate::cell::Cell;
use crate::grid::MAX_POINTS;

const KIB: i128 = 1 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RegisterCounts {
    /// Only the most that each machine has.
    #[default]
    Most,
    /// From the fewest that each machine needs to the most that it has.
    All,
    Listed(Vec<usize>),
}

impl RegisterCounts {
    pub(super) fn listed(values: &[String]) -> Result<RegisterCounts, String> {
        if values == ["all"] {
            return Ok(RegisterCounts::All);
        }
        let count = |value: &String| {
            let count = integer(value).and_then(|count| usize::try_from(count).ok());
            count.ok_or_else(|| format!("`{value}` is not a count or a range such as `3..8`"))
        };
        let (mut counts, mut seen) = (values.iter().map(count).collect::<Result<Vec<_>, _>>()?, HashSet::new());
        counts.retain(|&count| seen.insert(count));
        Ok(RegisterCounts::Listed(counts))
    }
}

impl FromStr for RegisterCounts {
    type Err = String;

    fn from_str(text: &str) -> Result<RegisterCounts, String> {
        RegisterCounts::listed(&list(text)?)
    }
}

impl Axis {
    /// Keeps the first of any values that are equal.
    pub(super) fn new(key: Written, mut values: Vec<Written>) -> Axis {
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(format!("{:?}", cell_of(&value.text))));
        Axis { key, values }
    }
}

impl FromStr for Axis {
    type Err = String;

    fn from_str(text: &str) -> Result<Axis, String> {
        let Setting { key, value } = text.parse().map_err(|_| "this is written KEY=A,B or KEY=FIRST..LAST")?;
        Ok(Axis::new(key, list(&value.text)?.iter().map(|value| value.as_str().into()).collect()))
    }
}

/// What a value of a setting is to tables and formulas.
pub fn cell_of(value: &str) -> Cell {
    match (integer(value).map(i64::try_from), value.trim().parse()) {
        (Some(Ok(number)), _) => Cell::Integer(number),
        (_, Ok(flag)) => Cell::Flag(flag),
        _ => Cell::text(value.trim()),
    }
}

pub(super) fn list(text: &str) -> Result<Vec<String>, String> {
    let mut values = Vec::new();
    for item in text.split(',') {
        values.extend(expand(item)?);
        check_count(values.len())?;
    }
    Ok(values)
}

/// The values of a range, which includes both ends, or else the item itself.
pub(super) fn expand(item: &str) -> Result<Vec<String>, String> {
    let item = item.trim();
    let Some((written_first, rest)) = item.split_once("..=").or(item.split_once("..")) else {
        return if item.is_empty() { Err("a value is missing".to_owned()) } else { Ok(vec![item.to_owned()]) };
    };
    let malformed = || format!("`{item}` is not a range such as `3..8`, `0..64+16` or `256..8192*2`");
    let (written_last, written_step) = rest.split_once(['*', '+']).unwrap_or((rest, "1"));
    let [first, last, step] = [written_first, written_last, written_step].map(|it| integer(it).ok_or_else(malformed));
    let (first, last, step, multiplies) = (first?, last?, step?, rest.contains('*'));
    if first > last {
        return Err(format!("the range `{item}` is empty: write `{}..{}`", written_last.trim(), written_first.trim()));
    }
    let next = |&value: &i128| if multiplies { value.checked_mul(step) } else { value.checked_add(step) };
    if step < 1 || next(&first).is_some_and(|second| second <= first) {
        return Err(format!("the range `{item}` never grows"));
    }
    let numbers = std::iter::successors(Some(first), next).take_while(|&value| value <= last);
    // A plain size counts a memory's units, which need not be bytes.
    let spell = |value: i128| match item.contains("iB") {
        true if value % KIB == 0 => Ok(format!("{} KiB", value / KIB)),
        true => Err(format!("the range `{item}` holds {value}, which is not a whole number of KiB")),
        false => Ok(value.to_string()),
    };
    let values = numbers.take(MAX_POINTS + 1).map(spell).collect::<Result<Vec<_>, _>>()?;
    check_count(values.len()).map(|()| values)
}

pub(super) fn check_count(count: usize) -> Result<(), String> {
    if count > MAX_POINTS { Err(format!("a sweep has at most {MAX_POINTS} points")) } else { Ok(()) }
}

/// As TOML writes one, or a size in bytes such as `4 KiB`.
pub(super) fn integer(text: &str) -> Option<i128> {
    let units = [("KiB", KIB), ("MiB", KIB << 10), ("GiB", KIB << 20), ("", 1)];
    let (digits, unit) = units.into_iter().find_map(|(name, unit)| Some((text.trim().strip_suffix(name)?, unit)))?;
    let DeValue::Integer(number) = DeValue::parse(digits.trim()).ok()?.into_inner() else { return None };
    i128::from_str_radix(number.as_str(), number.radix()).ok()?.checked_mul(unit)
}
