//! A study whose files have been read and whose mistakes have been looked for, ready to run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use isakit_compiler::Level;
use isakit_reports::DEFAULT_MAX_INSTRUCTIONS;
use isakit_reports::{Inputs, level_name};
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources, Span};
use isakit_spec::{Description, Machine};

use crate::cell::Cell;
use crate::digest::Digest;
use crate::grid::{Grid, Point};
use crate::study::{all_placed, cell_of};
use crate::{Program, Study, Written, report};

/// The columns that say where a point is, besides the axes.
pub const COORDINATES: [&str; 4] = ["program", "isa", "level", "registers"];

pub struct Sweep {
    pub(crate) study: Study,
    /// Watched, so that every point sees a file as it was when it was first read.
    pub(crate) sources: Sources,
    pub(crate) inputs: Vec<Inputs>,
    pub(crate) subjects: Vec<Subject>,
    pub(crate) isas: Vec<Isa>,
    pub(crate) grid: Grid,
    /// The name of each axis's column.
    pub(crate) axis_names: Vec<String>,
    /// For each axis, the text `KEY=VALUE` of each value.
    axis_settings: Vec<Vec<FileId>>,
    places: Places,
}

/// What is known of a program besides its inputs.
pub struct Subject {
    pub name: Cell,
    pub input: Arc<[u8]>,
    pub expected: Option<Digest>,
    /// Of its files, flags and input, but not of what the files include.
    pub digest: Digest,
}

pub struct Isa {
    pub name: Cell,
    pub description: Description,
    params: Vec<String>,
    /// Its first variant that loads, which is kept as most sweeps have no other.
    first: Option<(usize, Arc<Machine>)>,
}

/// For the text of each setting that is from a study file, where its key and its value are there.
#[derive(Default)]
struct Places(HashMap<FileId, [Span; 2]>);

impl Sweep {
    /// The study must have a program, a machine and a level.
    pub fn new(mut study: Study, sources: &Sources) -> Result<Sweep, Diagnostics> {
        let mut sources = sources.watched();
        study.simulation.max_instructions.get_or_insert(DEFAULT_MAX_INSTRUCTIONS);
        study.programs.iter_mut().for_each(|program| program.recipe.compiler.require_args = true);
        keep_distinct(&mut study.isas, |isa| isa.text.clone());
        keep_distinct(&mut study.levels, |&level| level);

        let (mut places, mut errors) = (Places::default(), Diagnostics::new());
        let mut add = |option, key: &Written, value| places.add(&mut sources, option, key, value);
        let settings = Vec::from_iter(study.settings.iter().map(|it| add("--set", &it.key, &it.value)));
        let axis_settings = study
            .axes
            .iter()
            .map(|axis| axis.values.iter().map(|value| add("--vary", &axis.key, value)).collect())
            .collect();
        let descriptions = study.isas.iter().map(|isa| {
            let description =
                Description::read(&mut sources, &isa.text).map_err(|errors| all_placed(isa.span, errors))?;
            places.apply(&sources, description, settings.iter().copied())
        });
        let descriptions = gather(descriptions, &mut errors);
        let programs = gather(study.programs.iter().map(|program| read_program(&sources, program)), &mut errors);
        if !errors.is_empty() {
            return Err(errors);
        }
        let (inputs, subjects): (Vec<_>, Vec<_>) = programs.into_iter().unzip();
        check_names(&study, &subjects)?;
        let grid = Grid::new(&study, inputs.iter().map(Inputs::has_compiled).collect())?;
        let (isas, axis_names) = (isas(&study, descriptions), report::axis_names(&study));
        let mut sweep = Sweep { study, sources, inputs, subjects, isas, grid, axis_names, axis_settings, places };
        let firsts = gather((0..sweep.isas.len()).map(|isa| sweep.first_machine(isa)), &mut errors);
        if !errors.is_empty() {
            return Err(errors);
        }
        if sweep.study.splits_arrays {
            sweep.split_arrays(&firsts[0].1);
        }
        sweep.isas.iter_mut().zip(firsts).for_each(|(isa, first)| isa.first = Some(first));
        let known = sweep.known_names(COORDINATES.map(String::from).into_iter().chain(sweep.axis_names.clone()));
        sweep.study.constraints.iter().try_for_each(|constraint| constraint.check(&known))?;
        report::check(&sweep)?;
        Ok(sweep)
    }

    pub fn study(&self) -> &Study {
        &self.study
    }

    pub fn inputs(&self) -> &[Inputs] {
        &self.inputs
    }

    /// About how many points it has. Constraints leave some out, and `all` register counts are taken for one.
    pub fn size(&self) -> usize {
        self.grid.slots()
    }

    /// Each file that has been read so far, with its digest.
    pub(crate) fn files(&self, included: &[std::ffi::OsString]) -> BTreeMap<String, Digest> {
        let (probe, mut files) = (self.sources.watched(), BTreeMap::new());
        let (asked, named) = (self.sources.asked(), self.inputs.iter().flat_map(|inputs| &inputs.paths));
        for path in asked.iter().chain(included).map(Path::new).chain(named.map(|path| path.as_path())) {
            let contents = probe.locate(path).and_then(|_| probe.bytes(path).ok());
            files.extend(contents.map(|contents| (path.display().to_string(), Digest::of_bytes(contents))));
        }
        let binaries = self.inputs.iter().flat_map(|inputs| &inputs.binaries);
        files.extend(binaries.map(|(name, contents)| (name.clone(), Digest::of_bytes(contents))));
        files
    }

    pub(crate) fn description(&self, variant: usize) -> Result<Description, Diagnostics> {
        let (isa, values) = self.grid.choices(variant);
        let settings = self.axis_settings.iter().zip(values).map(|(settings, value)| settings[value]);
        self.places.apply(&self.sources, self.isas[isa].description.clone(), settings)
    }

    /// `load` is [`Description::load`], or [`Description::sketch`] where that will do.
    pub(crate) fn machine(
        &self,
        variant: usize,
        load: fn(Description) -> Result<Machine, Diagnostics>,
    ) -> Result<Arc<Machine>, Diagnostics> {
        match &self.isas[self.grid.choices(variant).0].first {
            Some((first, machine)) if *first == variant => Ok(machine.clone()),
            _ => load(self.description(variant)?).map(Arc::new).map_err(|errors| self.places.relocate(errors)),
        }
    }

    /// The value of each parameter, as [`Sweep::value`] wants them.
    pub(crate) fn params(&self, variant: usize) -> Vec<i128> {
        self.description(variant).iter().flat_map(Description::params).map(|(_, value)| value).collect()
    }

    pub(crate) fn level(&self, point: Point) -> Option<Level> {
        point.design.level.map(|index| self.study.levels[index])
    }

    /// What a name in a formula stands for at a point, if that is known before it runs.
    pub(crate) fn value(&self, point: Point, params: &[i128], name: &str) -> Cell {
        let (isa, values) = self.grid.choices(point.design.variant);
        let integer =
            |number: Option<i128>| number.and_then(|it| it.try_into().ok()).map_or(Cell::Empty, Cell::Integer);
        let param =
            self.isas[isa].params.iter().position(|param| param == name.strip_prefix("params.").unwrap_or(name));
        match (name, param) {
            ("program", _) => self.subjects[point.program].name.clone(),
            ("isa", _) => self.isas[isa].name.clone(),
            ("level", _) => self.level(point).map_or(Cell::Empty, |level| Cell::text(level_name(level))),
            ("registers", _) => integer(point.design.registers.map(|count| count as i128)),
            (_, Some(param)) if param < params.len() => integer(Some(params[param])),
            _ => match self.axis_names.iter().position(|axis| axis == name) {
                Some(axis) => cell_of(&self.study.axes[axis].values[values[axis]].text),
                None => Cell::Empty,
            },
        }
    }

    /// Whether no constraint is false. One that needs a register count waits until the point has one.
    pub(crate) fn admits(&self, point: Point, params: &[i128]) -> Result<bool, Diagnostic> {
        let mut verdicts = self.study.constraints.iter().map(|it| it.holds(&|name| self.value(point, params, name)));
        verdicts.try_fold(true, |all, verdict| Ok(all && verdict? != Some(false)))
    }

    /// These names, and those of every machine's parameters.
    pub(crate) fn known_names(&self, names: impl Iterator<Item = String>) -> Vec<String> {
        let params = self.isas.iter().flat_map(|isa| &isa.params);
        let mut names =
            Vec::from_iter(names.chain(params.clone().cloned()).chain(params.map(|it| format!("params.{it}"))));
        keep_distinct(&mut names, String::clone);
        names
    }

    /// The point in words, such as "sort.tin on risc32 at -O2 with 4 registers, ways=2".
    pub(crate) fn describe(&self, point: Point) -> String {
        let value = |name| self.value(point, &[], name).shown();
        let level = self.level(point).map(|level| format!(" at -{}", level_name(level))).unwrap_or_default();
        let registers = match point.design.registers {
            None => String::new(),
            Some(1) => " with 1 register".to_owned(),
            Some(count) => format!(" with {count} registers"),
        };
        let axes = self.study.axes.iter().zip(self.grid.choices(point.design.variant).1);
        let axes = axes.map(|(axis, value)| format!(", {}={}", axis.key.text, axis.values[value].text));
        format!("{} on {}{level}{registers}{}", value("program"), value("isa"), String::from_iter(axes))
    }

    /// A variant with a mistake only fails its points, but a machine with no sound variant is a mistake in the study.
    fn first_machine(&self, isa: usize) -> Result<(usize, Arc<Machine>), Diagnostics> {
        let mut first_errors = None;
        for variant in self.grid.variants_of(isa) {
            let errors = match self.description(variant)?.load() {
                Ok(machine) => return Ok((variant, Arc::new(machine))),
                Err(errors) => errors,
            };
            let at_key = |span: Span| span.start == 0 && self.axis_settings.iter().any(|it| it.contains(&span.file));
            // No other value will mend a key.
            if errors.iter().flat_map(|error| error.labels.first()).any(|label| at_key(label.0)) {
                return Err(self.places.relocate(errors));
            }
            first_errors.get_or_insert(errors);
        }
        Err(self.places.relocate(first_errors.unwrap_or_default()))
    }
}

impl Places {
    fn add(&mut self, sources: &mut Sources, option: &str, key: &Written, value: &Written) -> FileId {
        let file = sources.add(option, &format!("{}={}", key.text, value.text));
        self.0.extend(key.span.zip(value.span).map(|places| (file, places.into())));
        file
    }

    fn apply(
        &self,
        sources: &Sources,
        mut description: Description,
        settings: impl Iterator<Item = FileId>,
    ) -> Result<Description, Diagnostics> {
        let errors = Diagnostics::from_iter(settings.filter_map(|setting| description.set(sources, setting).err()));
        if errors.is_empty() { Ok(description) } else { Err(self.relocate(errors)) }
    }

    fn relocate(&self, mut errors: Diagnostics) -> Diagnostics {
        for (span, _) in errors.iter_mut().flat_map(|error| &mut error.labels) {
            *span = self.0.get(&span.file).map_or(*span, |places| places[usize::from(span.start > 0)]);
        }
        errors
    }
}

fn read_program(sources: &Sources, program: &Program) -> Result<(Inputs, Subject), Diagnostics> {
    let mut own = sources.watched();
    let inputs = match &program.paths[..] {
        [path] => Inputs::read_file_or_folder(&mut own, path),
        paths => Inputs::read(&mut own, paths),
    };
    let inputs = inputs.map_err(|errors| all_placed(program.span, errors))?;
    let read = |path: &Written| {
        sources
            .bytes(Path::new(&path.text))
            .map_err(|cause| path.error(format!("cannot read `{}`: {cause}", path.text)))
    };
    let input = program.input.as_ref().map(read).transpose()?.unwrap_or_default();
    let expected = program.expected.as_ref().map(read).transpose()?.map(Digest::of_bytes);
    let texts =
        Vec::from_iter(own.asked().iter().map(|path| sources.bytes(Path::new(path)).ok().map(Digest::of_bytes)));
    let binaries = Vec::from_iter(inputs.binaries.iter().map(|(_, contents)| Digest::of_bytes(contents)));
    // As text, the options take in any that is added later.
    let options = format!("{:?} {:?}", inputs.paths, program.recipe);
    let digest = Digest::of(&(options, texts, binaries, Digest::of_bytes(&input)));
    let name = Cell::text(program.name.as_ref().unwrap_or(&inputs.name));
    Ok((inputs, Subject { name, input, expected, digest }))
}

fn check_names(study: &Study, subjects: &[Subject]) -> Result<(), Diagnostics> {
    let mut seen = HashSet::new();
    let Some(second) = subjects.iter().position(|subject| !seen.insert(subject.name.shown())) else { return Ok(()) };
    let error = Diagnostic::new(format!("two programs are called `{}`", subjects[second].name.shown()));
    Err(all_placed(study.programs[second].span, error.help("give one of them a `name`").into()))
}

/// Each goes by its own name, unless another has the same: a copied description often keeps it.
fn isas(study: &Study, descriptions: Vec<Description>) -> Vec<Isa> {
    let names = Vec::from_iter(descriptions.iter().map(|description| description.name().map(str::to_owned)));
    let isas = descriptions.into_iter().zip(&names).zip(&study.isas).map(|((description, name), written)| {
        let is_unique = names.iter().filter(|other| *other == name).count() == 1;
        let name = Cell::text(name.as_ref().filter(|_| is_unique).unwrap_or(&written.text));
        Isa { name, params: description.params().into_iter().map(|(name, _)| name).collect(), description, first: None }
    });
    isas.collect()
}

/// The values, having added each error that is new.
fn gather<T>(results: impl Iterator<Item = Result<T, Diagnostics>>, errors: &mut Diagnostics) -> Vec<T> {
    let mut keep = |error| errors.extend((!errors.contains(&error)).then_some(error));
    results.filter_map(|result| result.map_err(|more| more.into_iter().for_each(&mut keep)).ok()).collect()
}

fn keep_distinct<T, Key: Eq + std::hash::Hash>(items: &mut Vec<T>, key: impl Fn(&T) -> Key) {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
}
