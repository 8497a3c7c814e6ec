//! All that a user asks of a sweep. A study file and the command line both only build this.

mod file;
mod formula;
mod node;
mod values;

use std::path::PathBuf;

use isakit_compiler::Level;
use isakit_reports::Recipe;
use isakit_source::{Diagnostic, Diagnostics, Span};

pub use self::formula::Formula;
pub use self::values::RegisterCounts;
pub(crate) use self::values::cell_of;
use crate::digest::Digest;

const DEFAULT_WITHIN: f64 = 1.0;

/// Its paths start from the working folder.
#[derive(Clone, Debug, Default)]
pub struct Study {
    pub title: Option<String>,
    /// The name and digest of the file that it was read from.
    pub(crate) origin: Option<(String, Digest)>,
    pub programs: Vec<Program>,
    pub isas: Vec<Written>,
    pub settings: Vec<Setting>,
    pub axes: Vec<Axis>,
    pub levels: Vec<Level>,
    pub registers: RegisterCounts,
    /// A point is left out if one of these is false.
    pub constraints: Vec<Formula>,
    pub simulation: isakit_simulator::Options,
    /// Whether to count the instructions of each class, which only the interpreter can.
    pub counts_mix: bool,
    pub splits_arrays: bool,
    /// An axis that is not named here has its first value.
    pub baseline: Vec<Setting>,
    pub columns: Vec<(Written, Formula)>,
    /// A cost and a merit. Less is better, unless a name begins `max:`.
    pub pareto: Option<[Written; 2]>,
    /// How many percent worse than the best still counts as good enough.
    pub within: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Without one, it goes by its first path.
    pub name: Option<String>,
    /// One folder, or the files that are linked together.
    pub paths: Vec<PathBuf>,
    pub recipe: Recipe,
    pub input: Option<Written>,
    pub expected: Option<Written>,
    pub span: Option<Span>,
}

/// A text, with its place if it is from a study file.
#[derive(Clone, Debug)]
pub struct Written {
    pub text: String,
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub key: Written,
    pub value: Written,
}

/// A key of the description, and the values to try. There is at least one.
#[derive(Clone, Debug)]
pub struct Axis {
    pub key: Written,
    pub values: Vec<Written>,
}

impl Study {
    pub fn of(programs: Vec<Program>) -> Study {
        Study { programs, ..Study::default() }
    }

    /// Takes the place of any axis that has the same key.
    pub fn vary(&mut self, axis: Axis) {
        match self.axes.iter_mut().find(|old| old.has_key(&axis.key.text)) {
            Some(old) => *old = axis,
            None => self.axes.push(axis),
        }
    }

    /// Gives a key one value, even if it was an axis.
    pub fn set(&mut self, setting: Setting) {
        for axis in self.axes.extract_if(.., |axis| axis.has_key(&setting.key.text)) {
            self.baseline.retain(|choice| choice.key.text == "registers" || !axis.has_key(&choice.key.text));
        }
        self.settings.push(setting);
    }

    /// Whether it asks for more than a plain table of points.
    pub fn wants_summaries(&self) -> bool {
        let counts = [self.axes.len(), self.baseline.len(), self.columns.len()];
        self.origin.is_some() || counts != [0; 3] || self.pareto.is_some() || self.within.is_some() || self.counts_mix
    }

    pub(crate) fn tolerance(&self) -> f64 {
        self.within.unwrap_or(DEFAULT_WITHIN)
    }

    pub fn check_percentage(number: f64) -> Result<f64, &'static str> {
        if (0.0..=1000.0).contains(&number) { Ok(number) } else { Err("write a percentage from 0 to 1000, such as 5") }
    }
}

impl Written {
    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        placed(self.span, Diagnostic::new(message))
    }
}

impl From<&str> for Written {
    fn from(text: &str) -> Written {
        Written { text: text.to_owned(), span: None }
    }
}

impl std::str::FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Setting, &'static str> {
        let (key, value) = text.split_once('=').ok_or("this is written KEY=VALUE")?;
        Ok(Setting { key: key.trim().into(), value: value.into() })
    }
}

impl Axis {
    /// A parameter may be written with its table or without.
    pub fn has_key(&self, key: &str) -> bool {
        let [own, other] = [&self.key.text, key].map(|key| key.strip_prefix("params.").unwrap_or(key));
        own == other
    }
}

/// Gives this place to each error that has none.
pub(crate) fn all_placed(span: Option<Span>, errors: Diagnostics) -> Diagnostics {
    errors.into_iter().map(|error| placed(span, error)).collect()
}

fn placed(span: Option<Span>, error: Diagnostic) -> Diagnostic {
    match span.filter(|_| error.labels.is_empty()) {
        Some(span) => error.label(span, ""),
        None => error,
    }
}

/// Adds the known word that `written` is a slip for, or else all of them.
pub(crate) fn offer<'a>(
    error: Diagnostic,
    written: &str,
    plural: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Diagnostic {
    let error = error.suggest(written, known.clone());
    if error.help.is_empty() {
        error.help(format!("the {plural} here are {}", Vec::from_iter(known).join(", ")))
    } else {
        error
    }
}
