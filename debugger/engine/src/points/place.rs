//! The places in code that commands name: `LINE`, `FILE:LINE`, `FUNCTION` or `*ADDRESS`.

use std::path::Path;

use isakit_source::Diagnostic;

use crate::expression::parse;
use crate::{Frame, Line, Result, Target, View, fail};

#[derive(Clone)]
pub struct Place {
    /// There is at least one. A line or a function has several if the compiler has copied or scattered it.
    pub addresses: Vec<u64>,
    pub line: Option<Line>,
    pub description: String,
    anchor: Anchor,
}

/// How to find a place again in a new build.
#[derive(Clone)]
enum Anchor {
    Line { file: String, number: u64, text: Option<String> },
    Function(String),
    Address(u64),
}

impl Place {
    /// No text is where the frame is.
    pub fn parse(view: View, frame: &Frame, text: &str) -> Result<Place> {
        let target = view.target;
        if text.is_empty() {
            return Ok(Place::at_address(target, frame.pc()));
        }
        if let Some(address) = text.strip_prefix('*') {
            let address = view.number(frame, &parse(address)?)?;
            let Ok(address) = u64::try_from(address) else { return fail(format!("{address} is not an address")) };
            return Ok(Place::at_address(target, address));
        }
        Place::parse_line(view, frame, text)?
            .map_or_else(|| Place::at_function(target, text), |line| Place::at_line(target, line))
    }

    /// The line that a text names, if it has that form.
    pub fn parse_line(view: View, frame: &Frame, text: &str) -> Result<Option<Line>> {
        let (name, number) = text.rsplit_once(':').map_or((None, text), |(name, number)| (Some(name), number));
        let Ok(number) = number.trim().parse() else { return Ok(None) };
        let own = frame.line.filter(|line| !view.target.text(line.file).is_empty());
        let file = match (name, own.or(view.target.first_line())) {
            (Some(name), _) => file_named(view.target, name.trim())?,
            (None, Some(line)) => line.file,
            (None, None) => return Err(Diagnostic::new("the program has no source lines").help("compile it with `-g`")),
        };
        Ok(Some(Line { file, number }))
    }

    /// The same place in a new build. A line that has moved is known by its text.
    pub fn find_again(&self, target: &Target) -> Result<Place> {
        match &self.anchor {
            Anchor::Address(address) => Ok(Place::at_address(target, *address)),
            Anchor::Function(name) => Place::at_function(target, name),
            Anchor::Line { file, number, text } => {
                let file = file_named(target, file)?;
                let same = (1..).zip(target.text(file)).filter(|(_, line)| Some(line.trim()) == text.as_deref());
                let nearest = same.map(|(moved, _)| moved).min_by_key(|&moved| number.abs_diff(moved));
                Place::at_line(target, Line { file, number: nearest.unwrap_or(*number) })
            }
        }
    }

    fn at_address(target: &Target, address: u64) -> Place {
        let description =
            target.symbolic(address).map_or(format!("{address:#x}"), |name| format!("{address:#x} ({name})"));
        Place { addresses: vec![address], line: target.line_at(address), description, anchor: Anchor::Address(address) }
    }

    /// A line with no code stands for the next that has some.
    fn at_line(target: &Target, wanted: Line) -> Result<Place> {
        let later = target.statements().filter(|row| row.file == wanted.file && row.line >= wanted.number);
        let Some(line) = later.min_by_key(|row| row.line).map(Line::from) else {
            return fail(format!("there is no code at or after {}", target.line_name(wanted)));
        };
        let statements: Vec<_> = target.statements().collect();
        let runs = statements.chunk_by(|row, next| {
            let is_one_call =
                || target.scopes.at(row.addresses.start).next() == target.scopes.at(next.addresses.start).next();
            Line::from(*row) == line && Line::from(*next) == line && is_one_call()
        });
        let past_prologue = |pc| match target.scopes.at(pc).next() {
            Some(function) if target.is_in_prologue(pc) => target.body(function).unwrap_or(pc),
            _ => pc,
        };
        let addresses = runs.filter(|run| Line::from(run[0]) == line).map(|run| past_prologue(run[0].addresses.start));
        let (file, text) = (target.lines.files[line.file].path.display().to_string(), target.line_text(line));
        let anchor = Anchor::Line { file, number: line.number, text: text.map(|text| text.trim().to_owned()) };
        Ok(Place { addresses: addresses.collect(), line: Some(line), description: target.line_name(line), anchor })
    }

    fn at_function(target: &Target, name: &str) -> Result<Place> {
        let bodies = target.scopes.all.iter().enumerate().filter(|(_, scope)| scope.is_call());
        let labels = target.symbols.all().iter().filter(|symbol| symbol.code.is_some());
        let mut addresses: Vec<_> =
            bodies.clone().filter(|it| it.1.name == name).filter_map(|it| target.body(it.0)).collect();
        if addresses.is_empty() {
            addresses.extend(labels.clone().filter(|symbol| symbol.name == name).map(|symbol| symbol.address));
        }
        let Some(&first) = addresses.first() else {
            let names = bodies.map(|(_, scope)| scope.name.as_str()).chain(labels.map(|symbol| symbol.name.as_str()));
            let error = Diagnostic::new(format!("there is no function or label `{name}`")).suggest(name, names);
            return Err(if error.help.is_empty() {
                error.help("a place is LINE, FILE:LINE, FUNCTION or *ADDRESS")
            } else {
                error
            });
        };
        let line = target.line_at(first);
        let description = line.map_or(name.to_owned(), |line| format!("{name} ({})", target.line_name(line)));
        Ok(Place { addresses, line, description, anchor: Anchor::Function(name.to_owned()) })
    }
}

/// The file with this name, or the only one whose path ends with it.
fn file_named(target: &Target, name: &str) -> Result<usize> {
    let files =
        || target.lines.files.iter().enumerate().filter(|(index, _)| target.statements().any(|row| row.file == *index));
    let exact: Vec<_> = files().filter(|(_, file)| file.path == Path::new(name) || file.name == name).collect();
    let matches =
        if exact.is_empty() { files().filter(|(_, file)| file.path.ends_with(name)).collect() } else { exact };
    match matches[..] {
        [(index, _)] => Ok(index),
        [] => Err(Diagnostic::new(format!("there is no source file `{name}`"))
            .suggest(name, files().map(|it| it.1.name.as_str()))),
        [(_, first), (_, second), ..] => {
            fail(format!("`{name}` could be {} or {}", first.path.display(), second.path.display()))
        }
    }
}
