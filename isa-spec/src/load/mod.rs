//! From TOML to a [`Machine`].
//!
//! [`document`] merges the files and settings into one tree. [`storage`], [`abi`], [`timing`] and [`rules`] read its tables.
//! The machine keeps those as its [`grammar`], and [`forms`] makes each form when it is asked for: an [`instance`] holds
//! one choice of cases, and [`number`], [`encoding`], [`expansion`] and [`lower`] turn the instruction's strings into
//! that form's parts. The assembler and the decoder find forms through a [`tree`], and the compiler by [`outline`].
//! [`check`] looks for mistakes: [`claim`] runs each pseudo-instruction that has semantics against its expansion, and
//! [`clash`] each instruction against any that has its encoding.

mod abi;
pub(crate) mod ast;
mod check;
mod claim;
mod clash;
mod deleted;
mod description;
mod document;
mod encoding;
mod evaluate;
mod examples;
mod expansion;
mod forms;
mod grammar;
mod handler;
mod idle;
mod inspect;
mod instance;
mod interrupts;
mod lower;
mod notation;
mod number;
mod outline;
mod parse;
mod rules;
mod sections;
mod status;
mod storage;
mod survey;
mod table;
mod text;
mod timing;
mod trail;
mod tree;

use std::ops::RangeInclusive;

use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};

pub use self::description::Description;
pub use self::document::parse_toml;
pub use self::examples::{Example, Fact};
use self::grammar::Grammar;
pub(crate) use self::grammar::Selection;
pub use self::grammar::{Forms, Rank};
pub use self::handler::Handler;
pub use self::inspect::Passage;
use self::instance::Instance;
pub use self::interrupts::Interrupt;
pub use self::outline::{Family, Mode, Outline, Price};
pub use self::parse::real_expression;
use self::rules::{Param, Rules};
use self::table::{Kind, Table, Value};
pub(crate) use self::tree::{Forest, Tree};
use crate::{Form, Machine};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "format", "name", "summary", "extends", "word", "start", "params", "limits", "memory", "registers", "abi", "devices",
    "functions", "operands", "instructions", "examples", "timing", "assembly", "sections", "interrupts", "handlers",
];

/// Loads a built-in machine or a file. Each setting is `KEY=VALUE`.
pub fn load(sources: &mut Sources, name_or_path: &str, settings: &[String]) -> Result<Machine, Diagnostics> {
    Description::read(sources, name_or_path)?.with(sources, settings)?.load()
}

/// Loads and checks a description that is already among the sources.
pub fn load_file(sources: &mut Sources, file: FileId, settings: &[String]) -> Result<Machine, Diagnostics> {
    Description::of_file(sources, file)?.with(sources, settings)?.load()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Checks {
    None,
    /// The forms too only if there is a mistake, so that all are reported together.
    Tables,
    All,
}

fn build(root: Table, checks: Checks) -> Result<Machine, Diagnostics> {
    let (mut machine, mut errors, mut has_broken_instruction, mut entries) = Default::default();
    let grammar = Grammar::new(root, |root| {
        let mut loader = Loader { is_trusted: checks == Checks::None, ..Loader::new(root) };
        machine = loader.machine();
        (errors, has_broken_instruction, entries) = (loader.errors, loader.has_broken_instruction, loader.entries);
        loader.rules
    });
    let Some(machine) = machine else { return Err(errors) };
    let mut machine = Machine { forms: Forms::new(grammar), ..machine };
    for (interrupt, entry) in machine.interrupts.iter_mut().zip(entries) {
        interrupt.entry = machine.forms.keep(entry);
    }
    if checks == Checks::All || checks == Checks::Tables && !Vec::is_empty(&errors) {
        check::check_forms(&machine, has_broken_instruction, &mut errors);
    }
    if errors.is_empty() { Ok(machine) } else { Err(errors) }
}

struct Loader<'d> {
    root: &'d Table,
    rules: Rules<'d>,
    errors: Diagnostics,
    /// The form of each interrupt's entry.
    entries: Vec<Form>,
    is_trusted: bool,
    has_broken_instruction: bool,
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
            entries: Vec::new(),
            is_trusted: false,
            has_broken_instruction: false,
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
        machine.notation = self.notation().unwrap_or_default();
        machine.sections = self.sections(&machine);
        self.functions();
        machine.timing = self.timing(&machine);
        self.operands();
        machine.functions = self.number_functions();
        self.devices(&mut machine);
        self.lower_stack_below_devices(&mut machine);
        self.status_bits(&mut machine);
        self.instructions(&machine);
        machine.interrupts = self.interrupts(&machine);
        self.handlers();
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

    fn error(&mut self, error: Diagnostic) {
        keep_error(&mut self.errors, error);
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
        self.report(one_of(key, &written.text, written.span, choices))
    }
}

fn one_of<T: Copy>(key: &str, written: &str, span: isakit_source::Span, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|(word, _)| *word == written).map(|&(_, value)| value).ok_or_else(|| {
        let words: Vec<String> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        Diagnostic::at(span, format!("`{key}` must be {}", words.join(" or ")))
    })
}

/// Keeps an error, unless one at the same place is known: a case's mistake shows in every form that uses it.
fn keep_error(errors: &mut Diagnostics, error: Diagnostic) {
    let place = |error: &Diagnostic| error.labels.first().map(|label| label.0);
    let repeats = |known: &Diagnostic| place(known) == place(&error) && known.message == error.message;
    if !errors.iter().any(repeats) {
        errors.push(error);
    }
}

fn within(number: i128, range: RangeInclusive<i128>, span: isakit_source::Span) -> Result<i128> {
    if range.contains(&number) {
        return Ok(number);
    }
    Err(Diagnostic::at(span, format!("this is {number}, but it must be {} to {}", range.start(), range.end())))
}
