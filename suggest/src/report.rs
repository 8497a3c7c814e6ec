//! What was found, and how it is put to people.

use std::fmt;

use isakit_reports::with_separators;
use isakit_source::Diagnostics;

use crate::mine::Candidate;

pub struct Advice {
    /// One that extends the original with the additions.
    pub description: String,
    pub warnings: Diagnostics,
    pub(crate) has_room: bool,
    pub(crate) trials: usize,
    pub(crate) additions: Vec<Addition>,
    /// Each name, with its cycles before and after.
    pub(crate) programs: Vec<(String, u64, u64)>,
    pub(crate) ratio: f64,
    pub(crate) removals: Vec<Removal>,
}

pub struct Addition {
    pub name: String,
    pub candidate: Candidate,
    /// The share of the cycles, beside the other additions.
    pub saves: Option<f64>,
}

pub struct Removal {
    pub key: String,
    /// The growth in cycles and in code. None if the programs cannot do without it.
    pub costs: Option<[f64; 2]>,
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_additions(out)?;
        self.write_removals(out)
    }
}

impl Advice {
    fn write_additions(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if !self.has_room {
            return writeln!(
                out,
                "Nothing can be added. That needs an instruction that adds two general registers, a free code in its\n\
                 layout, and a description that is not large."
            );
        }
        if self.trials == 0 {
            return writeln!(out, "No instruction was tried.");
        }
        if self.additions.is_empty() {
            return writeln!(out, "None of {} candidates is worth adding.", self.trials);
        }
        writeln!(out, "The best of {} candidates, each measured beside the others:\n", self.trials)?;
        writeln!(out, "name      saves  latency  reads  semantics")?;
        for Addition { name, candidate, saves } in &self.additions {
            let saves = saves.map_or(String::new(), |share| format!("{:.1}%", 100.0 * share));
            writeln!(
                out,
                "{name:<8}{saves:>7}{:>9}{:>7}  {}",
                candidate.timing.latency, candidate.reads, candidate.semantics
            )?;
        }
        writeln!(out, "\n       cycles      with them   change  program")?;
        for (name, before, after) in &self.programs {
            let (change, name) = (growth(*after as f64 / *before as f64 - 1.0), name.replace(char::is_control, " "));
            writeln!(out, "{:>13}{:>15}{change:>9}  {name}", with_separators(*before), with_separators(*after))?;
        }
        if self.programs.len() > 1 {
            writeln!(out, "{:>37}  geometric mean", growth(self.ratio - 1.0))?;
        }
        Ok(())
    }

    fn write_removals(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let costs = self.removals.iter().filter_map(|removal| Some((removal.costs?, &removal.key)));
        let mut costly = Vec::from_iter(costs.filter(|(costs, _)| *costs != [0.0; 2]));
        costly.sort_by(|first, second| first.0[0].total_cmp(&second.0[0]));
        if !costly.is_empty() {
            writeln!(out, "\nWhat it costs to remove one instruction:\n\n   cycles      code  instruction")?;
        }
        for (costs, key) in costly {
            writeln!(out, "{:>9}{:>10}  {key}", growth(costs[0]), growth(costs[1]))?;
        }
        for (lead, costs) in [("Each free to remove", Some([0.0; 2])), ("Needed", None)] {
            let keys = Vec::from_iter(self.removals.iter().filter(|it| it.costs == costs).map(|it| it.key.as_str()));
            if !keys.is_empty() {
                writeln!(out, "\n{lead}: {}", keys.join(", "))?;
            }
        }
        Ok(())
    }
}

fn growth(share: f64) -> String {
    // Adding zero turns a negative zero into a positive one.
    format!("{:+.1}%", (1000.0 * share).round() / 10.0 + 0.0)
}
