//! Which register counts a sweep tries.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::MAX_POINTS;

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
    /// The counts for a machine that allows this range. One that cannot be compiled for still gets a point to fail.
    pub(super) fn on(&self, allowed: Option<RangeInclusive<usize>>) -> Vec<Option<usize>> {
        match (self, allowed) {
            (RegisterCounts::Listed(counts), _) => counts.iter().copied().map(Some).collect(),
            (RegisterCounts::All, Some(allowed)) => allowed.map(Some).collect(),
            (_, allowed) => vec![allowed.map(|allowed| *allowed.end())],
        }
    }
}

impl FromStr for RegisterCounts {
    type Err = String;

    /// Reads `all`, or a list of counts and of ranges that include both ends, such as `3,4,8..12`.
    fn from_str(text: &str) -> Result<RegisterCounts, String> {
        if text.trim() == "all" {
            return Ok(RegisterCounts::All);
        }
        let (mut counts, mut seen) = (Vec::new(), HashSet::new());
        for item in text.split(',') {
            let number = |text: &str| {
                text.trim().parse::<usize>().map_err(|_| format!("`{item}` is not a count or a range such as `3..8`"))
            };
            let (first, last) = item.split_once("..=").or(item.split_once("..")).unwrap_or((item, item));
            let (first, last) = (number(first)?, number(last)?);
            if first > last {
                return Err(format!("the range `{item}` is empty: write `{last}..{first}`"));
            }
            counts.extend((first..=last).filter(|&count| seen.insert(count)).take(MAX_POINTS + 1));
            if counts.len() > MAX_POINTS {
                return Err(format!("a sweep has at most {MAX_POINTS} points"));
            }
        }
        Ok(RegisterCounts::Listed(counts))
    }
}
