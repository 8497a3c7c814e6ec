//! Our figures over GCC's, program by program.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::gcc::Gcc;
use super::programs::{Group, Program};
use super::{Part, at_most, figure};
use crate::bench::geometric_mean;
use crate::tools::{Tools, kept_folder, none_differ, succeed};

/// What GCC may not use, when it has `ra`, `a0` to `a7` and one of [`PAIRS`].
const FIXED: &str = "t2 t3 t4 t5 t6 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11";
/// Some programs are better off with preserved registers and some with scratch ones, so GCC gets its better result.
const PAIRS: [&str; 2] = ["t0 t1", "s0 s1"];
/// Far more than any program needs, so that wrong code ends.
pub const LIMIT: &str = "--max-instructions=2000000000";

/// One way to build and run each program.
struct Contest {
    part: Part,
    title: &'static str,
    level: &'static str,
    isa: &'static str,
    has_few_registers: bool,
    columns: &'static [Column],
}

/// A statistic, and the targets for its geometric mean and its worst ratio.
type Column = (&'static str, f64, Option<f64>);

const PLAIN: Contest = Contest {
    part: Part::Instructions,
    title: "-O2 on rv32im",
    level: "-O2",
    isa: "rv32im",
    has_few_registers: false,
    columns: &[("instructions", 0.9, Some(1.1)), ("code_bytes", 1.5, None)],
};
const CONTESTS: [Contest; 4] = [
    PLAIN,
    Contest {
        part: Part::Cycles,
        title: "-O2 on vexriscv",
        isa: "vexriscv",
        columns: &[("cycles", 0.9, None)],
        ..PLAIN
    },
    Contest {
        part: Part::FewRegisters,
        title: "-O2 on rv32im, with ten registers and ra",
        has_few_registers: true,
        columns: &[("instructions", 0.9, None)],
        ..PLAIN
    },
    Contest { part: Part::Size, title: "-Os on rv32im", level: "-Os", columns: &[("code_bytes", 1.0, None)], ..PLAIN },
];

/// For each column, our figure and GCC's.
type Row<'a> = (&'a Program, Vec<[f64; 2]>);

pub fn run(tools: &Tools, programs: &[Program], is_chosen: impl Fn(Part) -> bool) -> Result<()> {
    let (mut failures, mut built) = (Vec::new(), HashMap::new());
    for contest in CONTESTS.iter().filter(|contest| is_chosen(contest.part)) {
        let rivals = contest.rivals();
        for (name, options) in &rivals {
            if !built.contains_key(name) {
                let gcc = Gcc::new(name, options.clone())?;
                built.insert(name.clone(), programs.par_iter().map(|it| gcc.build(it)).collect::<Result<Vec<_>>>()?);
            }
        }
        let results = programs.par_iter().enumerate().map(|(index, program)| {
            let theirs = rivals.iter().map(|(name, _)| built[name][index].as_path());
            contest.measure(tools, program, theirs).with_context(|| format!("{} at {}", program.name, contest.title))
        });
        // One program that fails does not hide the others' figures.
        let mut rows = Vec::new();
        for result in results.collect::<Vec<_>>() {
            match result {
                Ok(row) => rows.push(row),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        for (title, group) in
            [("our benchmarks", Group::Ours), ("outside code", Group::Outside), ("held-out code", Group::HeldOut)]
        {
            contest.print(title, &Vec::from_iter(rows.iter().filter(|row| row.0.group == group)));
        }
    }
    none_differ(&failures)
}

impl Contest {
    /// The name and options of each way in which GCC builds.
    fn rivals(&self) -> Vec<(String, Vec<String>)> {
        let (name, level) = (format!("gcc{}", self.level), self.level.to_owned());
        if !self.has_few_registers {
            return vec![(name, vec![level])];
        }
        let without = |pair: &str| {
            let fixed = FIXED.split(' ').chain(pair.split(' ')).map(|register| format!("-ffixed-{register}"));
            (format!("{name}-few-without-{}", pair.replace(' ', "-")), fixed.chain([level.clone()]).collect())
        };
        PAIRS.map(without).into()
    }

    fn measure<'a, 'b>(
        &self,
        tools: &Tools,
        program: &'a Program,
        rivals: impl Iterator<Item = &'b Path>,
    ) -> Result<Row<'a>> {
        let (our_output, ours) = self.simulate(tools, &self.build(tools, program)?)?;
        let mut figures = Vec::from_iter(ours.into_iter().map(|figure| [figure, f64::INFINITY]));
        for executable in rivals {
            let (their_output, theirs) = self.simulate(tools, executable)?;
            ensure!(our_output == their_output, "ours prints {our_output:?}, and GCC's {their_output:?}");
            figures.iter_mut().zip(theirs).for_each(|([_, best], figure)| *best = best.min(figure));
        }
        Ok((program, figures))
    }

    fn build(&self, tools: &Tools, program: &Program) -> Result<PathBuf> {
        let folder = format!("code/{}{}{}", self.isa, self.level, if self.has_few_registers { "-few" } else { "" });
        let executable = kept_folder(&folder)?.join(&program.name);
        let mut isakit = tools.isakit();
        isakit.args(["build", self.level, "--isa", self.isa]).args(self.has_few_registers.then_some("--registers=10"));
        succeed(isakit.args(&program.options).args(program.sources()?).arg("-o").arg(&executable))?;
        Ok(executable)
    }

    /// The output of a run that succeeds, and its figure for each column.
    fn simulate(&self, tools: &Tools, executable: &Path) -> Result<(String, Vec<f64>)> {
        let (stats, mut isakit) = (executable.with_extension("json"), tools.isakit());
        isakit.arg("run").arg(executable).args(["--isa", self.isa, LIMIT, "--stats"]).arg(&stats);
        let output = String::from_utf8(succeed(&mut isakit)?.stdout)?;
        let stats = serde_json::from_slice(&fs::read(stats)?)?;
        Ok((output, self.columns.iter().map(|column| figure(&stats, column.0)).collect::<Result<_>>()?))
    }

    fn print(&self, group: &str, rows: &[&Row]) {
        if rows.is_empty() {
            return;
        }
        let headings = self.columns.iter().map(|column| format!("{:>14}{:>12}{:>8}", column.0, "GCC's", "ratio"));
        println!("\n{}: {group}\n{:<22}{}", self.title, "", String::from_iter(headings));
        for (program, figures) in rows {
            let name = format!("{}{}", program.name, if program.has_floats { " (soft float)" } else { "" });
            let cells = figures.iter().map(|[ours, theirs]| format!("{ours:>14}{theirs:>12}{:>8.3}", ours / theirs));
            println!("{name:<22}{}", String::from_iter(cells));
        }
        for (index, &(statistic, mean_target, worst_target)) in self.columns.iter().enumerate() {
            let summarise = |which: &str, rows: &[&Row]| {
                let ratio = |row: &Row| row.1[index][0] / row.1[index][1];
                let Some(worst) = rows.iter().max_by(|first, second| ratio(first).total_cmp(&ratio(second))) else {
                    return;
                };
                let mean = geometric_mean(&Vec::from_iter(rows.iter().map(|row| ratio(row))));
                println!(
                    "{statistic}{which}: geometric mean {mean:.3}{}; worst {}, {:.3}{}",
                    at_most(mean, mean_target),
                    worst.0.name,
                    ratio(worst),
                    worst_target.map(|target| at_most(ratio(worst), target)).unwrap_or_default()
                );
            };
            summarise("", rows);
            if rows.iter().any(|row| row.0.has_floats) {
                summarise(" without soft float", &Vec::from_iter(rows.iter().copied().filter(|row| !row.0.has_floats)));
            }
        }
    }
}
