//! A description that has been read but not yet loaded, so that many variants can be made of it cheaply.

use std::fmt::Write;

use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};

use super::table::{Kind, Table};
use super::{Checks, Loader, build, document};
use crate::{BUILT_IN, Machine};

/// One tree of all the files that it extends and all its settings.
#[derive(Clone, Debug)]
pub struct Description {
    root: Table,
    /// The tests check the built-in machines, so a run need not.
    is_trusted: bool,
}

impl Description {
    /// Reads a built-in machine or a file.
    pub fn read(sources: &mut Sources, name_or_path: &str) -> Result<Description, Diagnostics> {
        let file = document::open(sources, name_or_path, None)?;
        let is_trusted = BUILT_IN.iter().any(|(name, _)| *name == name_or_path);
        Ok(Description { is_trusted, ..Description::of_file(sources, file)? })
    }

    pub(super) fn of_file(sources: &mut Sources, file: FileId) -> Result<Description, Diagnostics> {
        Ok(Description { root: document::read(sources, file)?, is_trusted: false })
    }

    /// Applies the settings of a command line.
    pub(super) fn with(mut self, sources: &mut Sources, settings: &[String]) -> Result<Description, Diagnostics> {
        let apply = |setting: &String| {
            let file = sources.add("--set", setting);
            self.set(sources, file).err()
        };
        let errors = Diagnostics::from_iter(settings.iter().filter_map(apply));
        if errors.is_empty() { Ok(self) } else { Err(errors) }
    }

    /// Applies a text that is `KEY=VALUE`.
    pub fn set(&mut self, sources: &Sources, setting: FileId) -> Result<(), Diagnostic> {
        self.is_trusted = false;
        document::apply(sources, &mut self.root, setting)
    }

    pub fn load(self) -> Result<Machine, Diagnostics> {
        build(self.root, if self.is_trusted { Checks::None } else { Checks::All })
    }

    /// Loads without checking each form, which is most of the work. The machine is fit to run only if another with the
    /// same instructions has passed [`Description::load`].
    pub fn sketch(self) -> Result<Machine, Diagnostics> {
        build(self.root, if self.is_trusted { Checks::None } else { Checks::Tables })
    }

    pub fn name(&self) -> Option<&str> {
        Some(&self.root.get("name")?.string().ok()?.text)
    }

    /// Each parameter's name and value. One with a mistake counts as 1 until loading reports it.
    pub fn params(&self) -> Vec<(String, i128)> {
        let mut loader = Loader::new(&self.root);
        loader.params();
        loader.rules.params.iter().map(|param| (param.name.to_owned(), param.value)).collect()
    }

    /// A text that is the same for two descriptions only if they load alike, whatever their files and comments.
    pub fn canonical_text(&self) -> String {
        let mut text = String::new();
        write_table(&self.root, &|_| false, &mut Vec::new(), &mut text);
        text
    }
}

impl Machine {
    /// As [`Description::canonical_text`], but without these tables of `[timing]`, or the parameters that only they use.
    pub fn canonical_text_without_timing(&self, tables: &[&str]) -> String {
        let is_left_out = |path: &[&str]| match path {
            ["params" | "limits"] => true,
            ["timing", table] => tables.contains(table),
            _ => false,
        };
        let mut text = String::new();
        write_table(self.forms.root(), &is_left_out, &mut Vec::new(), &mut text);
        let used = Vec::from_iter(self.params.iter().filter(|(name, _)| text.contains(name.as_str())));
        text + &format!("{used:?}")
    }
}

fn write_table<'t>(table: &'t Table, is_left_out: &dyn Fn(&[&str]) -> bool, path: &mut Vec<&'t str>, out: &mut String) {
    // With its length, no text can pass for the end of one and the start of another.
    let write = |out: &mut String, tag: char, text: &str| _ = write!(out, "{tag}{}:{text}", text.len());
    for entry in &table.entries {
        path.push(&entry.key);
        if !is_left_out(path) {
            write(out, '\n', &entry.key);
            match &entry.value.kind {
                Kind::String(text) => write(out, '"', &text.text),
                Kind::Integer(_, text) => write(out, '#', &text.text),
                Kind::Boolean(text) => write(out, '?', &text.text),
                Kind::Other(kind) => write(out, '!', kind),
                Kind::Table(table) => {
                    out.push('{');
                    write_table(table, is_left_out, path, out);
                    out.push('}');
                }
            }
        }
        path.pop();
    }
}
