//! Reads a study file. `docs/sweeps.md` explains each key.

use std::path::Path;

use isakit_compiler::{Level, Options, pass_names};
use isakit_reports::{Inputs, Recipe, level_name};
use isakit_source::{Diagnostic, Diagnostics, Sources};
use toml::Spanned;
use toml::de::DeValue;

use super::node::{Node, Result};
use super::{Axis, Program, RegisterCounts, Setting, Study, Written, values};
use crate::digest::Digest;

const FORMAT: u32 = 1;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "format", "title", "programs", "isa", "level", "registers", "set", "vary", "where", "baseline", "columns", "pareto",
    "within", "mix", "timing", "max_instructions", "include", "define", "disable",
];
const PROGRAM_KEYS: &[&str] =
    &["name", "sources", "input", "expected", "entry", "args", "include", "define", "disable"];

impl Study {
    /// Its paths are left as they are written, so it must be run from the file's folder.
    pub fn read(sources: &mut Sources, path: &Path) -> std::result::Result<Study, Diagnostics> {
        let mut sources = sources.watched();
        let file = Inputs::load(&mut sources, path)?;
        let text = &sources.file(file).text;
        let root = Spanned::new(0..0, DeValue::Table(isakit_spec::parse_toml(file, text)?));
        let name = path.file_name().unwrap_or_default().display().to_string();
        let origin = sources.bytes(path).ok().map(|bytes| (name, Digest::of_bytes(bytes)));
        Ok(Study { origin, ..study(Node::new(file, text, &root))? })
    }
}

fn study(root: Node) -> Result<Study> {
    check_format(root)?;
    root.allow_keys(KEYS)?;
    let shared = flags(root, Options::default())?;
    let programs = root.list("programs", |node| program(node, &shared))?;
    if programs.is_empty() {
        return Err(root
            .error("a study needs `programs`")
            .help("write `programs = [\"main.c\"]` above the first table"));
    }
    let levels = [Level::O0, Level::O1, Level::O2, Level::Os].map(|level| (level_name(level), level));
    let percentage = |node: Node| Study::check_percentage(node.real()?).map_err(|cause| node.error(cause));
    let columns = root.optional("columns", Node::entries)?.unwrap_or_default().into_iter();
    let mut study = Study {
        title: root.optional("title", Node::string)?.map(|title| title.text),
        origin: None,
        programs,
        isas: root.list("isa", Node::string)?,
        settings: root.optional("set", settings)?.unwrap_or_default(),
        axes: Vec::new(),
        levels: root.list("level", |node| node.choice("levels", &levels))?,
        registers: root.optional("registers", register_counts)?.unwrap_or_default(),
        constraints: root.list("where", Node::formula)?,
        simulation: isakit_simulator::Options {
            timing: root.optional("timing", Node::flag)?.unwrap_or(true),
            max_instructions: root.optional("max_instructions", Node::integer)?,
            ..Default::default()
        },
        counts_mix: root.optional("mix", Node::flag)?.unwrap_or(false),
        splits_arrays: false,
        baseline: root.optional("baseline", settings)?.unwrap_or_default(),
        columns: columns.map(|(name, node)| Ok((name, node.formula()?))).collect::<Result<_>>()?,
        pareto: root.optional("pareto", pair)?,
        within: root.optional("within", percentage)?,
    };
    for (key, node) in root.optional("vary", Node::leaves)?.unwrap_or_default() {
        let axis = Axis::new(key, values(node)?);
        let mut earlier = study.axes.iter().map(|axis| &axis.key).chain(study.settings.iter().map(|it| &it.key));
        if let Some(span) = earlier.find(|key| axis.has_key(&key.text)).and_then(|key| key.span) {
            return Err(axis.key.error(format!("`{}` is given twice", axis.key.text)).label(span, "and here"));
        }
        study.axes.push(axis);
    }
    Ok(study)
}

fn check_format(root: Node) -> Result<()> {
    let Some(format) = root.get("format") else {
        return Err(root
            .error(format!("this is not a study, as it does not begin `format = {FORMAT}`"))
            .help("a description goes after `--isa`"));
    };
    match format.integer()? {
        FORMAT => Ok(()),
        other => Err(format.error(format!("this isakit reads studies of format {FORMAT}, not {other}"))),
    }
}

fn program(node: Node, shared: &Options) -> Result<Program> {
    let span = Some(node.span());
    if !node.is_table() {
        return Ok(Program {
            paths: vec![node.string()?.text.into()],
            recipe: Recipe::of(shared.clone()),
            span,
            ..Program::default()
        });
    }
    node.allow_keys(PROGRAM_KEYS)?;
    let paths = node.list("sources", |path| Ok(path.string()?.text.into()))?;
    if paths.is_empty() {
        return Err(node.error("a program needs `sources`"));
    }
    let options = Options {
        entry: node.optional("entry", Node::string)?.map(|entry| entry.text),
        args: node.list("args", Node::integer)?,
        ..flags(node, shared.clone())?
    };
    Ok(Program {
        name: node.optional("name", Node::string)?.map(|name| name.text),
        paths,
        recipe: Recipe::of(options),
        input: node.optional("input", Node::string)?,
        expected: node.optional("expected", Node::string)?,
        span: node.get("sources").map(Node::span),
    })
}

/// Adds those that both the study and each program may give.
fn flags(node: Node, mut options: Options) -> Result<Options> {
    let passes = Vec::from_iter(pass_names().into_iter().map(|name| (name, name)));
    options.include_dirs.extend(node.list("include", |folder| Ok(folder.string()?.text.into()))?);
    options.defines.extend(node.list("define", |define| Ok(isakit_reports::definition(&define.string()?.text)))?);
    options.disabled.extend(node.list("disable", |pass| pass.choice("passes", &passes).map(str::to_owned))?);
    Ok(options)
}

fn settings(node: Node) -> Result<Vec<Setting>> {
    node.leaves()?.into_iter().map(|(key, value)| Ok(Setting { key, value: value.scalar()? })).collect()
}

/// An array of values and ranges, or one string of them with commas between.
fn values(node: Node) -> Result<Vec<Written>> {
    let (mut all, split) = (Vec::new(), if node.is_array() { values::expand } else { values::list });
    for item in node.items() {
        let Written { text, span } = item.scalar()?;
        all.extend(split(&text).map_err(|cause| item.error(cause))?.into_iter().map(|text| Written { text, span }));
        values::check_count(all.len()).map_err(|cause| node.error(cause))?;
    }
    if all.is_empty() { Err(node.error("this list is empty")) } else { Ok(all) }
}

fn register_counts(node: Node) -> Result<RegisterCounts> {
    let counts = Vec::from_iter(values(node)?.into_iter().map(|count| count.text));
    RegisterCounts::listed(&counts).map_err(|cause| node.error(cause))
}

fn pair(node: Node) -> Result<[Written; 2]> {
    let names = node.items().into_iter().map(Node::string).collect::<Result<Vec<_>>>()?;
    names.try_into().map_err(|_| Diagnostic::at(node.span(), "expected two columns, such as [\"area\", \"cycles\"]"))
}
