//! From TOML to a [`Machine`].
//!
//! [`document`] merges the files and settings into one tree. [`storage`], [`abi`] and [`rules`] read its tables.
//! [`forms`] then multiplies each instruction's cases out: an [`instance`] holds one choice of them, and [`number`],
//! [`encoding`], [`expansion`] and [`lower`] turn the instruction's strings into that form's parts.
//! [`claim`] runs each pseudo-instruction that has semantics against its expansion, and [`clash`] each instruction
//! against any that has its encoding.

mod abi;
mod ast;
mod claim;
mod clash;
mod deleted;
mod document;
mod encoding;
mod evaluate;
mod expansion;
mod forms;
mod instance;
mod lower;
mod number;
mod parse;
mod rules;
mod storage;
mod table;
mod text;

use std::ops::RangeInclusive;

use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};

use self::instance::Instance;
use self::rules::{Param, Rules};
use self::table::{Kind, Table, Value};
use crate::Machine;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "name", "summary", "extends", "word", "start", "params", "limits", "memory", "registers", "abi", "devices",
    "functions", "operands", "instructions", "timing",
];

/// Loads a built-in machine or a file. Each setting is `KEY=VALUE`.
pub fn load(sources: &mut Sources, name_or_path: &str, settings: &[String]) -> Result<Machine, Diagnostics> {
    let file = document::open(sources, name_or_path, None)?;
    load_file(sources, file, settings)
}

/// Loads a description that is already among the sources.
pub fn load_file(sources: &mut Sources, file: FileId, settings: &[String]) -> Result<Machine, Diagnostics> {
    let root = document::read(sources, file, settings)?;
    let mut loader = Loader::new(&root);
    match loader.machine() {
        Some(machine) if loader.errors.is_empty() => Ok(machine),
        _ => Err(loader.errors),
    }
}

struct Loader<'d> {
    root: &'d Table,
    rules: Rules<'d>,
    errors: Diagnostics,
    /// Whether `when` has removed a case of an operand, and whether to read such cases all the same.
    has_deleted_cases: bool,
    keeps_deleted_cases: bool,
}

impl<'d> Loader<'d> {
    fn new(root: &'d Table) -> Self {
        Loader {
            root,
            rules: Rules::default(),
            errors: Vec::new(),
            has_deleted_cases: false,
            keeps_deleted_cases: false,
        }
    }

    /// Each stage reports all that it can, but does not run on the ruins of one that it depends on.
    fn machine(&mut self) -> Option<Machine> {
        self.allow_keys(self.root, KEYS);
        self.unless_errors(Self::params)?;
        self.unless_errors(Self::limits)?;
        let mut machine = self.unless_errors(Self::storage)??;
        self.abi(&mut machine);
        self.functions();
        self.timing();
        self.operands();
        machine.functions = self.number_functions();
        self.devices(&mut machine);
        self.instructions(&mut machine);
        Some(machine)
    }

    fn params(&mut self) {
        for entry in self.section(self.root, "params") {
            let value = self.number(&entry.value, i128::MIN..=i128::MAX).unwrap_or(1);
            let is_flag = matches!(entry.value.kind, Kind::Boolean(_));
            self.rules.params.push(Param { name: &entry.key, value, is_flag, span: entry.value.span });
        }
    }

    fn limits(&mut self) {
        for entry in self.section(self.root, "limits") {
            let checked = self.check_limit(entry);
            self.report(checked);
        }
    }

    fn check_limit(&self, entry: &table::Entry) -> Result<()> {
        let name = &entry.key;
        let param = self.rules.param(name).ok_or_else(|| {
            Diagnostic::at(entry.key_span, format!("there is no parameter `{name}` to limit"))
                .suggest(name, self.rules.params.iter().map(|param| param.name))
        })?;
        let (min, max) = parse::range(entry.value.string()?)?;
        let mut instance = Instance::new(&self.rules);
        let (min, max) = (instance.constant(&min, None)?, instance.constant(&max, None)?);
        if (min..=max).contains(&param.value) {
            return Ok(());
        }
        Err(Diagnostic::at(param.span, format!("`{name}` is {}, but it must be {min} to {max}", param.value))
            .label(entry.value.span, "the limit"))
    }

    fn unless_errors<T>(&mut self, stage: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let before = self.errors.len();
        let value = stage(self);
        (self.errors.len() == before).then_some(value)
    }

    /// Keeps an error, unless one at the same place is known: a case's mistake shows in every form that uses it.
    fn error(&mut self, error: Diagnostic) {
        let place = |error: &Diagnostic| error.labels.first().map(|label| label.0);
        let repeats = |known: &Diagnostic| place(known) == place(&error) && known.message == error.message;
        if !self.errors.iter().any(repeats) {
            self.errors.push(error);
        }
    }

    fn report<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.error(error)).ok()
    }

    fn allow_keys(&mut self, table: &Table, allowed: &[&str]) {
        for entry in table.entries.iter().filter(|entry| !allowed.contains(&entry.key.as_str())) {
            let mut error = Diagnostic::at(entry.key_span, format!("unknown key `{}`", entry.key))
                .suggest(&entry.key, allowed.iter().copied());
            if error.help.is_empty() {
                error = error.help(format!("the keys here are {}", allowed.join(", ")));
            }
            self.error(error);
        }
    }

    /// The entries of a table that may be absent.
    fn section(&mut self, parent: &'d Table, key: &str) -> &'d [table::Entry] {
        parent.get(key).and_then(|value| self.report(value.table())).map_or(&[], |table| &table.entries)
    }

    /// The tables in a section, each with its key, less those whose `when` is false.
    fn rows(&mut self, parent: &'d Table, key: &str) -> Vec<(&'d table::Entry, &'d Table)> {
        let entries = self.section(parent, key);
        let rows = entries.iter().filter_map(|entry| {
            let table = self.report(entry.value.table())?;
            let (is_case, is_kept) = (key == "cases", self.flag(table, "when").unwrap_or(true));
            self.has_deleted_cases |= is_case && !is_kept;
            (is_kept || is_case && self.keeps_deleted_cases).then_some((entry, table))
        });
        rows.collect()
    }

    fn required(&mut self, table: &'d Table, key: &str) -> Option<&'d Value> {
        self.report(table.get(key).ok_or_else(|| Diagnostic::at(table.span, format!("the key `{key}` is missing"))))
    }

    /// A number, or an expression over the parameters.
    fn number(&mut self, value: &Value, range: RangeInclusive<i128>) -> Option<i128> {
        let number = match value.kind {
            Kind::Integer(number, _) => Ok(number),
            Kind::Boolean(ref text) => Ok((text.text == "true").into()),
            _ => value.text().and_then(|text| Instance::new(&self.rules).constant(text.expression()?, None)),
        };
        self.report(number.and_then(|number| within(number, range, value.span)))
    }

    fn optional_number(&mut self, table: &Table, key: &str, range: RangeInclusive<i128>) -> Option<i128> {
        self.number(table.get(key)?, range)
    }

    fn flag(&mut self, table: &Table, key: &str) -> Option<bool> {
        self.optional_number(table, key, i128::MIN..=i128::MAX).map(|value| value != 0)
    }

    fn string(&mut self, table: &'d Table, key: &str) -> Option<&'d text::Text> {
        self.report(table.get(key)?.string())
    }

    /// One of a few words.
    fn keyword<T: Copy>(&mut self, table: &'d Table, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let written = self.string(table, key)?;
        let found = choices.iter().find(|(word, _)| *word == written.text).map(|&(_, value)| value);
        self.report(found.ok_or_else(|| {
            let words: Vec<String> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
            Diagnostic::at(written.span, format!("`{key}` must be {}", words.join(" or ")))
        }))
    }
}

fn within(number: i128, range: RangeInclusive<i128>, span: isakit_source::Span) -> Result<i128> {
    if range.contains(&number) {
        return Ok(number);
    }
    Err(Diagnostic::at(span, format!("this is {number}, but it must be {} to {}", range.start(), range.end())))
}
