//! Errors about users' input, and how they are shown.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Sources, Span};

/// More errors than this in one run are counted, not shown.
const MAX_SHOWN: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    /// The first label is the place of the mistake; the others give context.
    pub labels: Vec<(Span, String)>,
    pub help: Vec<String>,
    pub is_warning: bool,
}

pub type Diagnostics = Vec<Diagnostic>;

impl Diagnostic {
    /// An error that has no place in a source file.
    pub fn new(message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), labels: Vec::new(), help: Vec::new(), is_warning: false }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).label(span, "")
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help.push(text.into());
        self
    }

    pub fn into_warning(self) -> Diagnostic {
        Diagnostic { is_warning: true, ..self }
    }

    /// Suggests the known name that `written` is most likely a slip for, if there is one.
    pub fn suggest<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match closest(written, known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Diagnostics {
        vec![diagnostic]
    }
}

/// The known name nearest to `written`, if it is near enough to be a slip.
pub fn closest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::osa_distance(&written, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= (written.len() / 3).max(1))
        .min()
        .map(|(_, name)| name)
}

impl Sources {
    /// Each error with its file, line and a marked excerpt. Every one begins `error:` or `warning:`.
    pub fn render(&self, diagnostics: &[Diagnostic], colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut text = String::new();
        for diagnostic in diagnostics.iter().take(MAX_SHOWN) {
            text += &renderer.render(&[self.group(diagnostic)]);
            text.push('\n');
        }
        if diagnostics.len() > MAX_SHOWN {
            let level = if diagnostics[MAX_SHOWN].is_warning { "warning" } else { "error" };
            text += &format!("{level}: and {} more\n", diagnostics.len() - MAX_SHOWN);
        }
        text
    }

    fn group<'a>(&'a self, diagnostic: &'a Diagnostic) -> Group<'a> {
        let snippets = diagnostic.labels.iter().enumerate().map(|(index, (span, text))| {
            let file = self.file(span.file);
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let (start, end) =
                (file.text.floor_char_boundary(span.start as usize), file.text.ceil_char_boundary(span.end as usize));
            // The renderer indexes all that it is given, so it gets only the lines around the span.
            let first = self.line(*span).saturating_sub(2) as usize;
            let after = file.line_starts.partition_point(|&line| line <= span.end);
            let from = file.line_starts[first] as usize;
            let to = file.line_starts.get(after + 1).map_or(file.text.len(), |&line| line as usize);
            let mark = kind.span(start - from..end - from).label((!text.is_empty()).then_some(text.as_str()));
            Snippet::source(&file.text[from..to]).line_start(first + 1).path(file.name.as_str()).annotation(mark)
        });
        let level = if diagnostic.is_warning { Level::WARNING } else { Level::ERROR };
        Group::with_title(level.primary_title(diagnostic.message.as_str()))
            .elements(snippets)
            .elements(diagnostic.help.iter().map(|help| Level::HELP.message(help.as_str())))
            .elements(
                diagnostic.labels.first().and_then(|label| self.disguise(label.0)).map(|it| Level::HELP.message(it)),
            )
    }

    /// Word processors and web pages put in characters that an excerpt cannot tell from plain ones.
    fn disguise(&self, span: Span) -> Option<String> {
        self.file(span.file)
            .text
            .get(span.start as usize..)?
            .chars()
            .take(span.range().len().max(1))
            .take_while(|&it| it != '\n')
            .find_map(|character| {
                let kind = match character {
                    '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => "not a plain space",
                    '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "invisible",
                    '\u{2018}'..='\u{201f}' => "not a plain quotation mark",
                    '\u{2010}'..='\u{2015}' | '\u{2212}' => "not a plain minus sign",
                    _ => return None,
                };
                Some(format!("there is a U+{:04X} here, which is {kind}", u32::from(character)))
            })
    }
}
