//! A TOML tree in which every key and value knows its place, whichever file or setting it came from.

use isakit_source::{Diagnostic, Span};

use super::Result;
use super::text::Text;

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub span: Span,
    /// In file order.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub span: Span,
    pub kind: Kind,
}

/// Numbers and booleans keep a text too, since a case's column may be written as either.
#[derive(Clone, Debug)]
pub enum Kind {
    String(Text),
    Integer(i128, Text),
    Boolean(Text),
    Table(Table),
    /// Nothing in a description takes this type, which is named here.
    Other(&'static str),
}

impl Table {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.key.as_str())
    }

    /// Tables merge key by key; any other value replaces the old one.
    pub fn merge(&mut self, newer: Table) {
        for entry in newer.entries {
            let Some(old) = self.entries.iter_mut().find(|old| old.key == entry.key) else {
                self.entries.push(entry);
                continue;
            };
            match (&mut old.value.kind, entry.value.kind) {
                (Kind::Table(old), Kind::Table(new)) => old.merge(new),
                (_, kind) => {
                    old.key_span = entry.key_span;
                    old.value = Value { span: entry.value.span, kind };
                }
            }
        }
    }

    /// Whether any string in the tree passes the test.
    pub fn any_string(&self, test: &impl Fn(&str) -> bool) -> bool {
        self.entries.iter().any(|entry| match &entry.value.kind {
            Kind::String(text) => test(&text.text),
            Kind::Table(table) => table.any_string(test),
            _ => false,
        })
    }
}

impl Value {
    pub fn table(&self) -> Result<&Table> {
        match &self.kind {
            Kind::Table(table) => Ok(table),
            _ => Err(self.mismatch("a table")),
        }
    }

    pub fn string(&self) -> Result<&Text> {
        match &self.kind {
            Kind::String(text) => Ok(text),
            _ => Err(self.mismatch("a string")),
        }
    }

    pub fn text(&self) -> Result<&Text> {
        match &self.kind {
            Kind::String(text) | Kind::Integer(_, text) | Kind::Boolean(text) => Ok(text),
            _ => Err(self.mismatch("a number or a string")),
        }
    }

    fn mismatch(&self, expected: &str) -> Diagnostic {
        let found = match self.kind {
            Kind::String(_) => "a string",
            Kind::Integer(..) => "a number",
            Kind::Boolean(_) => "a boolean",
            Kind::Table(_) => "a table",
            Kind::Other(name) => name,
        };
        Diagnostic::at(self.span, format!("expected {expected}, found {found}"))
    }
}
