//! The study that a command line describes: a study file or some programs, with what the options add.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use isakit_compiler::Level;
use isakit_reports::Recipe;
use isakit_source::{Diagnostic, Sources};
use isakit_spec::BUILT_IN;
use isakit_sweep::{Axis, Formula, Program, RegisterCounts, Setting, Study, Sweep, Written};

use super::absolute;
use crate::options::{self, DEFAULT_ISA, Layout, Simulation, Translation};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct StudyArguments {
    /// Each is one file or one folder of sources; or else one study file (.toml)
    #[arg(value_name = "PROGRAM|STUDY", required = true)]
    programs: Vec<PathBuf>,
    /// A built-in machine, or a description file; repeat it to compare several [default: risc32]
    #[arg(long = "isa", value_name = "NAME|FILE")]
    isas: Vec<String>,
    /// The register counts to try: `3..8` (both ends included), a list such as `3,4,8..12`, or `all`
    #[arg(long, value_name = "COUNTS")]
    registers: Option<RegisterCounts>,
    /// How to optimise; repeat it to compare several [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = options::level())]
    levels: Vec<Level>,
    /// Try these values of any key of the description: `ways=1,2,4`, `uart=0..64+16` or `dcache=256..8192*2`
    #[arg(long = "vary", value_name = "KEY=VALUES")]
    axes: Vec<Axis>,
    /// Keep only the points where this holds, such as `icache >= dcache`
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    constraints: Vec<String>,
    /// Compare with the design that has this value on an axis [default: the first value of each]
    #[arg(long, value_name = "AXIS=VALUE")]
    baseline: Vec<Setting>,
    /// Add a column, such as `area = 900 + 0.4 * dcache`
    #[arg(long = "column", value_name = "NAME=FORMULA")]
    columns: Vec<Setting>,
    /// The cost and the merit whose trade-off is shown [default: code_bytes,cycles]
    #[arg(long, value_name = "COLUMN,COLUMN", value_parser = pair)]
    pareto: Option<[Written; 2]>,
    /// How many percent worse than the best is good enough [default: 1]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    within: Option<f64>,
    /// Count the instructions of each class, at the interpreter's speed
    #[arg(long)]
    mix: bool,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    translation: Translation,
    #[command(flatten)]
    simulation: Simulation,
}

impl StudyArguments {
    pub fn file(&self) -> Option<&Path> {
        let is_study = |path: &&PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        self.programs.iter().find(is_study).map(PathBuf::as_path)
    }

    /// With a study file, this moves to its folder. A program can see its own path, through `__FILE__`, so its results
    /// would otherwise depend on where the command was typed.
    pub fn sweep(self, sources: &mut Sources) -> Result<Sweep> {
        let mut study = self.start(sources)?;
        self.add_flags(&mut study)?;
        self.add_axes(&mut study)?;
        self.add_formulas(&mut study, sources)?;
        if let Some(folder) = self.file().and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty()) {
            let moved = std::env::set_current_dir(folder);
            moved.map_err(|cause| Diagnostic::new(format!("cannot enter `{}`: {cause}", folder.display())))?;
        }
        let sweep = Sweep::new(study, sources)?;
        self.translation.refuse_unused(sweep.inputs(), !self.levels.is_empty(), self.registers.is_some())?;
        Ok(sweep)
    }

    fn start(&self, sources: &mut Sources) -> Result<Study> {
        if let Some(file) = self.file() {
            let study = Study::read(sources, file)?;
            return match self.programs.len() {
                1 => Ok(study),
                _ => Err(Error::usage(format!("the study `{}` names its own programs", file.display()))),
            };
        }
        let mut seen = HashSet::new();
        let paths = self.programs.iter().filter(|path| seen.insert(*path));
        let programs = paths.map(|path| Program { paths: vec![path.clone()], ..Program::default() });
        Ok(Study::of(programs.collect()))
    }

    /// A program of a study file keeps its own entry and arguments.
    fn add_flags(&self, study: &mut Study) -> Result<()> {
        let are_several = study.programs.len() > 1;
        for Program { recipe, .. } in &mut study.programs {
            let own = std::mem::take(&mut recipe.compiler);
            let mut compiler = self.translation.added_to(own.clone())?;
            for folder in &mut compiler.include_dirs[own.include_dirs.len()..] {
                *folder = self.as_typed(folder)?;
            }
            compiler.entry = own.entry.or(compiler.entry);
            compiler.allow_surplus_args = are_several && own.args.is_empty() && !compiler.args.is_empty();
            if !own.args.is_empty() {
                compiler.args = own.args;
            }
            *recipe = Recipe::of(compiler);
        }
        let typed = self.simulation.options();
        study.simulation.engine = typed.engine;
        study.simulation.timing &= typed.timing;
        study.simulation.max_instructions = typed.max_instructions.or(study.simulation.max_instructions);
        study.counts_mix |= self.mix;
        study.splits_arrays = self.layout.is_auto();
        Ok(())
    }

    fn add_axes(&self, study: &mut Study) -> Result<()> {
        let isa = |name: &String| match BUILT_IN.iter().any(|built_in| built_in.0 == name) {
            true => Ok(name.as_str().into()),
            false => Ok(Written::from(&*self.as_typed(Path::new(name))?.to_string_lossy())),
        };
        replace_unless_empty(&mut study.isas, self.isas.iter().map(isa).collect::<Result<_>>()?, DEFAULT_ISA.into());
        replace_unless_empty(&mut study.levels, self.levels.clone(), Level::default());
        study.registers = self.registers.clone().unwrap_or(std::mem::take(&mut study.registers));
        for setting in &self.translation.settings {
            let setting: Setting = setting.parse().map_err(Error::usage)?;
            if self.axes.iter().any(|axis| axis.has_key(&setting.key.text)) {
                return Err(Error::usage(format!("`{}` is both set and varied", setting.key.text)));
            }
            study.set(setting);
        }
        for (index, axis) in self.axes.iter().enumerate() {
            if self.axes[..index].iter().any(|earlier| earlier.has_key(&axis.key.text)) {
                return Err(Error::usage(format!(
                    "`{}` is varied twice: give all its values in one list",
                    axis.key.text
                )));
            }
            study.vary(axis.clone());
        }
        study.baseline.retain(|old| self.baseline.iter().all(|new| new.key.text != old.key.text));
        study.baseline.extend(self.baseline.iter().cloned());
        Ok(())
    }

    fn add_formulas(&self, study: &mut Study, sources: &mut Sources) -> Result<()> {
        for constraint in &self.constraints {
            study.constraints.push(Formula::of_option(sources, "--where", constraint).map_err(Error::Usage)?);
        }
        for Setting { key, value } in &self.columns {
            let formula = Formula::of_option(sources, "--column", &value.text).map_err(Error::Usage)?;
            match study.columns.iter_mut().find(|(name, _)| name.text == key.text) {
                Some((_, old)) => *old = formula,
                None => study.columns.push((key.clone(), formula)),
            }
        }
        study.pareto = self.pareto.clone().or(study.pareto.take());
        study.within = self.within.or(study.within);
        Ok(())
    }

    /// A path from the command line, made to mean the same from a study's folder.
    fn as_typed(&self, path: &Path) -> Result<PathBuf> {
        let moves = self.file().and_then(Path::parent).is_some_and(|folder| !folder.as_os_str().is_empty());
        if moves { absolute(path) } else { Ok(path.to_owned()) }
    }
}

fn replace_unless_empty<T>(list: &mut Vec<T>, typed: Vec<T>, default: T) {
    if !typed.is_empty() {
        *list = typed;
    } else if list.is_empty() {
        list.push(default);
    }
}

fn pair(text: &str) -> Result<[Written; 2], &'static str> {
    let names = Vec::from_iter(text.split(',').map(|name| name.trim().into()));
    names.try_into().map_err(|_| "name two columns, such as `area,cycles`")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    Study::check_percentage(text.trim().trim_end_matches('%').parse().unwrap_or(f64::NAN))
}
