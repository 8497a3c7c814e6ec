//! A value of a TOML file, read as the type that is expected of it, with errors at its place.

use isakit_source::{Diagnostic, FileId, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Formula, Written, offer};

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Node<'t> {
    file: FileId,
    /// That of the whole file.
    text: &'t str,
    value: &'t Spanned<DeValue<'t>>,
}

impl<'t> Node<'t> {
    pub fn new(file: FileId, text: &'t str, value: &'t Spanned<DeValue<'t>>) -> Node<'t> {
        Node { file, text, value }
    }

    pub fn span(self) -> Span {
        Span::new(self.file, self.value.span())
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.span(), message)
    }

    pub fn is_table(self) -> bool {
        self.table().is_ok()
    }

    pub fn is_array(self) -> bool {
        matches!(self.value.get_ref(), DeValue::Array(_))
    }

    /// In file order.
    pub fn entries(self) -> Result<Vec<(Written, Node<'t>)>> {
        let entries = self.table()?.iter().map(|(key, value)| {
            let key = Written { text: key.get_ref().to_string(), span: Some(Span::new(self.file, key.span())) };
            (key, Node { value, ..self })
        });
        Ok(entries.collect())
    }

    /// The values that are not tables, however deep, each with its dotted key.
    pub fn leaves(self) -> Result<Vec<(Written, Node<'t>)>> {
        let mut leaves = Vec::new();
        for (key, node) in self.entries()? {
            if node.is_table() {
                let nest = |(inner, leaf): (Written, _)| {
                    (Written { text: format!("{}.{}", key.text, inner.text), ..inner }, leaf)
                };
                leaves.extend(node.leaves()?.into_iter().map(nest));
            } else {
                leaves.push((key, node));
            }
        }
        Ok(leaves)
    }

    pub fn allow_keys(self, allowed: &[&str]) -> Result<()> {
        let Some((key, _)) = self.entries()?.into_iter().find(|(key, _)| !allowed.contains(&key.text.as_str())) else {
            return Ok(());
        };
        Err(offer(key.error(format!("unknown key `{}`", key.text)), &key.text, "keys", allowed.iter().copied()))
    }

    pub fn get(self, key: &str) -> Option<Node<'t>> {
        self.table().ok()?.get(key).map(|value| Node { value, ..self })
    }

    /// The value of a key that may be absent.
    pub fn optional<T>(self, key: &str, read: impl FnOnce(Node<'t>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The items of a key that may be absent.
    pub fn list<T>(self, key: &str, read: impl FnMut(Node<'t>) -> Result<T>) -> Result<Vec<T>> {
        self.get(key).into_iter().flat_map(Node::items).map(read).collect()
    }

    /// One value stands for a list of one.
    pub fn items(self) -> Vec<Node<'t>> {
        match self.value.get_ref() {
            DeValue::Array(items) => items.iter().map(|value| Node { value, ..self }).collect(),
            _ => vec![self],
        }
    }

    pub fn string(self) -> Result<Written> {
        if matches!(self.value.get_ref(), DeValue::String(_)) { self.scalar() } else { Err(self.mismatch("a string")) }
    }

    /// As it would be written after `--set`.
    pub fn scalar(self) -> Result<Written> {
        let text = match self.value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Boolean(flag) => flag.to_string(),
            _ => return Err(self.mismatch("a whole number, a boolean or a string")),
        };
        Ok(Written { text, span: Some(self.span()) })
    }

    pub fn flag(self) -> Result<bool> {
        if let DeValue::Boolean(flag) = self.value.get_ref() { Ok(*flag) } else { Err(self.mismatch("true or false")) }
    }

    pub fn integer<T: TryFrom<i128>>(self) -> Result<T> {
        let DeValue::Integer(number) = self.value.get_ref() else { return Err(self.mismatch("a whole number")) };
        let number = i128::from_str_radix(number.as_str(), number.radix()).ok();
        number.and_then(|number| number.try_into().ok()).ok_or_else(|| self.error("this number is out of range"))
    }

    pub fn real(self) -> Result<f64> {
        match self.value.get_ref() {
            DeValue::Float(number) => number.as_str().parse().map_err(|_| self.mismatch("a number")),
            DeValue::Integer(_) => Ok(self.integer::<i64>()? as f64),
            _ => Err(self.mismatch("a number")),
        }
    }

    pub fn formula(self) -> Result<Formula> {
        let written = &self.text[self.value.span()];
        let text = if self.real().is_ok() { written.to_owned() } else { self.string()?.text };
        Formula::parse(&text, self.span(), written)
    }

    /// One of a few words, which are called `plural` in an error.
    pub fn choice<T: Copy>(self, plural: &str, choices: &[(&str, T)]) -> Result<T> {
        let word = self.scalar()?.text;
        choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
            let error = self.error(format!("`{word}` is not one of the {plural}"));
            error.help(format!("they are {}", Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ")))
        })
    }

    fn table(self) -> Result<&'t DeTable<'t>> {
        if let DeValue::Table(table) = self.value.get_ref() { Ok(table) } else { Err(self.mismatch("a table")) }
    }

    fn mismatch(self, expected: &str) -> Diagnostic {
        self.error(format!("expected {expected}, found a value of type {}", self.value.get_ref().type_str()))
    }
}
