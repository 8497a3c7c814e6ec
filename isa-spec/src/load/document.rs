//! Reads a description with all that it extends, and applies the settings.

use std::ops::Range;
use std::path::Path;

use isakit_source::{Diagnostic, Diagnostics, FileId, Sources, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::table::{Entry, Kind, Table, Value};
use super::text::Text;
use super::{KEYS, Result};
use crate::BUILT_IN;

/// That of a file which states none.
const FORMAT: i128 = 1;
const MAX_EXTENDS_DEPTH: usize = 16;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_KEY_PARTS: usize = 8;

/// Finds a built-in machine, or a file. A path is relative to the file that names it.
pub fn open(sources: &mut Sources, name_or_path: &str, named_at: Option<Span>) -> Result<FileId> {
    if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == name_or_path) {
        return Ok(sources.add(format!("<{name}>"), text));
    }
    let folder = named_at.and_then(|span| Path::new(&sources.file(span.file).name).parent());
    let path = folder.unwrap_or(Path::new("")).join(name_or_path);
    sources.load(&path).map_err(|cause| {
        let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        let mut error = if name_or_path.contains(['.', '/']) || cause.kind() != std::io::ErrorKind::NotFound {
            Diagnostic::new(format!("cannot read the description `{}`: {cause}", path.display()))
        } else {
            Diagnostic::new(format!("there is no machine or file named `{name_or_path}`"))
                .suggest(name_or_path, names.iter().copied())
                .help(format!("the built-in machines are {}", names.join(", ")))
        };
        error.labels.extend(named_at.map(|span| (span, String::new())));
        error
    })
}

pub fn read(sources: &mut Sources, file: FileId) -> Result<Table, Diagnostics> {
    read_extended(sources, file, &mut Vec::new())
}

fn read_extended(sources: &mut Sources, file: FileId, chain: &mut Vec<String>) -> Result<Table, Diagnostics> {
    let source = sources.file(file).clone();
    if source.text.len() > MAX_FILE_BYTES {
        let message = format!("`{}` is larger than the limit of 1 MiB for a description", source.name);
        return Err(Diagnostic::new(message).into());
    }
    let converter = Converter { file, text: &source.text, offset: 0 };
    let parsed = parse_toml(file, &source.text)?;
    let mut table = converter.table(&parsed, converter.span(0..0));
    if let Some(format) = table.get("format").filter(|it| !matches!(it.kind, Kind::Integer(FORMAT, _))) {
        let error = Diagnostic::at(format.span, format!("this isakit reads only descriptions of format {FORMAT}"));
        return Err(error.help("a later format needs a later isakit").into());
    }
    let Some(extends) = table.get("extends") else { return Ok(table) };
    let (span, base) = (extends.span, extends.string()?);
    let base = open(sources, &base.text, Some(span))?;
    chain.push(identity(&source.name));
    if chain.contains(&identity(&sources.file(base).name)) {
        return Err(Diagnostic::at(span, "this description extends itself").into());
    }
    if chain.len() > MAX_EXTENDS_DEPTH {
        return Err(Diagnostic::at(span, format!("`extends` goes deeper than {MAX_EXTENDS_DEPTH} files")).into());
    }
    let mut merged = read_extended(sources, base, chain)?;
    // A variant is another machine, so it goes by its file's name unless it gives one.
    if table.get("name").is_none() {
        let stem = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy();
        let value = Value { span, kind: Kind::String(Text::new(stem.into_owned(), span, "")) };
        table.entries.push(Entry { key: "name".into(), key_span: span, value });
    }
    merged.span = table.span;
    merged.merge(table);
    Ok(merged)
}

/// The whole text of a file as TOML in which all knows its place, or each mistake of syntax.
pub fn parse_toml(file: FileId, text: &str) -> Result<DeTable<'_>, Diagnostics> {
    let (parsed, errors) = DeTable::parse_recoverable(text);
    let error = |error: &toml::de::Error| {
        let range = error.span().unwrap_or(0..0);
        let is_odd_space = text.get(range.start..).unwrap_or_default().starts_with('\u{a0}');
        let cause = if is_odd_space { "this is a no-break space: type a plain one" } else { error.message() };
        Diagnostic::at(Span::new(file, range), cause)
    };
    if errors.is_empty() { Ok(parsed.into_inner()) } else { Err(errors.iter().map(error).collect()) }
}

fn identity(name: &str) -> String {
    std::fs::canonicalize(name).map_or_else(|_| name.to_owned(), |path| path.display().to_string())
}

/// Applies `KEY=VALUE`. The tables on the way must exist, so that a slip cannot pass as a new row.
pub fn apply(sources: &Sources, root: &mut Table, file: FileId) -> Result<()> {
    let setting = sources.file(file).text.as_str();
    let Some((key, written)) = setting.split_once('=').filter(|(key, _)| key.split('.').count() <= MAX_KEY_PARTS)
    else {
        return Err(Diagnostic::at(Span::new(file, 0..setting.len()), "a setting is written KEY=VALUE"));
    };
    let key_span = Span::new(file, 0..key.len());
    let written = written.trim_start();
    let converter = Converter { file, text: setting, offset: setting.len() - written.len() };
    let span = converter.span(0..written.len());
    let value = match DeValue::parse(written).map(|parsed| converter.value(&parsed)) {
        Ok(value) if !matches!(value.kind, Kind::Other(_)) => value,
        _ => Value { span, kind: Kind::String(Text::new(written.to_owned(), span, written)) },
    };

    let mut path: Vec<&str> = key.split('.').map(str::trim).collect();
    let params = root.get("params").and_then(|params| params.table().ok());
    let is_param = |name: &str| params.is_some_and(|params| params.get(name).is_some());
    if path.len() == 1 && (is_param(path[0]) || !KEYS.contains(&path[0])) {
        path.insert(0, "params");
    }
    match path[..] {
        ["extends"] => return Err(Diagnostic::at(key_span, "`extends` cannot be set: choose another description")),
        ["params", name] if !is_param(name) => {
            let names: Vec<&str> = params.into_iter().flat_map(Table::keys).collect();
            let listing = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(Diagnostic::at(key_span, format!("the machine has no parameter `{name}`"))
                .suggest(name, names)
                .help(format!("its parameters: {listing}")));
        }
        _ => {}
    }
    let is_optional_section = path.len() == 2 && KEYS.contains(&path[0]) && root.get(path[0]).is_none();
    // The parts of a core are optional too, and loading checks their names.
    let is_optional_section = is_optional_section || matches!(path[..], ["timing", part, _] if part != "classes");
    let mut table = &*root;
    for part in path[..path.len() - 1].iter().filter(|_| !is_optional_section) {
        table = table.get(part).and_then(|value| value.table().ok()).ok_or_else(|| {
            Diagnostic::at(key_span, format!("the description has no table `{part}` here")).suggest(part, table.keys())
        })?;
    }
    let nest = |value, key: &&str| {
        let entries = vec![Entry { key: (*key).to_owned(), key_span, value }];
        Value { span: key_span, kind: Kind::Table(Table { span: key_span, entries }) }
    };
    if let Kind::Table(change) = path.iter().rev().fold(value, nest).kind {
        root.merge(change);
    }
    Ok(())
}

/// Turns TOML that was parsed from `text[offset..]` into our tree.
struct Converter<'t> {
    file: FileId,
    text: &'t str,
    offset: usize,
}

impl Converter<'_> {
    fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.file, range.start + self.offset..range.end + self.offset)
    }

    fn table(&self, table: &DeTable, span: Span) -> Table {
        let entries = table.iter().map(|(key, value)| {
            let (key_span, mut value) = (self.span(key.span()), self.value(value));
            if let Kind::Table(table) = &mut value.kind {
                table.span = key_span;
            }
            Entry { key: key.get_ref().to_string(), key_span, value }
        });
        Table { span, entries: entries.collect() }
    }

    fn value(&self, value: &Spanned<DeValue>) -> Value {
        let span = self.span(value.span());
        let text = |text: String| Text::new(text, span, self.text.get(span.range()).unwrap_or(""));
        let kind = match value.get_ref() {
            DeValue::String(string) => Kind::String(text(string.to_string())),
            DeValue::Integer(integer) => match i128::from_str_radix(integer.as_str(), integer.radix()) {
                Ok(number) => Kind::Integer(number, text(integer.to_string())),
                Err(_) => Kind::Other("a number that is too large"),
            },
            DeValue::Boolean(flag) => Kind::Boolean(text(flag.to_string())),
            DeValue::Table(table) => Kind::Table(self.table(table, span)),
            DeValue::Float(_) => Kind::Other("a fraction"),
            DeValue::Datetime(_) => Kind::Other("a date"),
            DeValue::Array(_) => Kind::Other("an array (a list is one string, with spaces between its items)"),
        };
        Value { span, kind }
    }
}
