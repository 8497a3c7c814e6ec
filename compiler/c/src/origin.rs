//! Places in preprocessed text, and the includes and macro expansions that led to each.

use cranelift_entity::{PrimaryMap, entity_impl};
use isakit_source::{Diagnostic, FileId, Span};
use rustc_hash::FxHashMap;

use crate::lexer::Token;

/// An error shows no more links of each chain than this.
const MAX_LINKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExpansionId(u32);
entity_impl!(ExpansionId);

/// A piece of the program.
#[derive(Clone, Copy, Debug, Default)]
pub struct At {
    /// The text that it stands for, outside any macro.
    pub span: Span,
    /// Where its first token is spelled, if a macro gave that.
    inner: Option<(Span, ExpansionId)>,
}

/// An error or a warning. It is empty if it only follows from one that has been reported.
#[derive(Debug)]
pub struct Mistake(Option<Box<(At, Diagnostic)>>);

pub type Checked<T> = Result<T, Mistake>;

#[derive(Default)]
pub struct Origins<'a> {
    expansions: PrimaryMap<ExpansionId, Expansion<'a>>,
    includes: FxHashMap<FileId, Span>,
}

struct Expansion<'a> {
    name: &'a str,
    call: At,
    /// The file that defines the macro.
    home: FileId,
    /// Whether an argument became a string, or part of another token.
    quotes: bool,
}

impl At {
    /// From here to the end of a later piece. Macros can reorder text, and includes can split it.
    pub fn to(self, later: At) -> At {
        if self.span.file == later.span.file { At { span: self.span.to(later.span), ..self } } else { self }
    }

    /// Its last character.
    pub fn end(self) -> At {
        At { span: Span { start: self.span.end.saturating_sub(1), ..self.span }, inner: None }
    }

    pub fn error(self, message: impl Into<String>) -> Mistake {
        self.report(Diagnostic::at(self.span, message))
    }

    pub fn report(self, diagnostic: Diagnostic) -> Mistake {
        Mistake(Some(Box::new((self, diagnostic))))
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Checked<T> {
        Err(self.error(message))
    }

    /// The subject ends in its verb: "nested functions are".
    pub fn refuse<T>(self, subject: &str) -> Checked<T> {
        self.fail(format!("{subject} not supported"))
    }
}

impl Mistake {
    pub const REPORTED: Mistake = Mistake(None);

    pub fn with(mut self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Mistake {
        self.0 = self.0.map(|inner| Box::new((inner.0, change(inner.1))));
        self
    }

    pub fn help(self, text: impl Into<String>) -> Mistake {
        self.with(|diagnostic| diagnostic.help(text))
    }

    pub fn label(self, at: At, text: &str) -> Mistake {
        self.with(|diagnostic| diagnostic.label(at.span, text))
    }
}

impl<'a> Origins<'a> {
    pub fn at(&self, token: &Token) -> At {
        match token.expansion {
            Some(id) => At { span: self.expansions[id].call.span, inner: Some((token.span, id)) },
            None => At { span: token.span, inner: None },
        }
    }

    pub fn add_expansion(&mut self, name: &'a str, call: At, home: FileId) -> ExpansionId {
        self.expansions.push(Expansion { name, call, home, quotes: false })
    }

    pub fn note_quoting(&mut self, id: ExpansionId) {
        self.expansions[id].quotes = true;
    }

    /// For each use of a macro: its text, the file that defines the macro, and whether it quotes an argument.
    pub fn macro_calls(&self) -> impl Iterator<Item = (Span, FileId, bool)> {
        self.expansions.values().map(|expansion| (expansion.call.span, expansion.home, expansion.quotes))
    }

    pub fn included(&self) -> impl Iterator<Item = FileId> {
        self.includes.keys().copied()
    }

    pub fn add_include(&mut self, file: FileId, directive: Span) {
        self.includes.insert(file, directive);
    }

    /// Adds the chain of expansions, outermost first, and then that of includes.
    pub fn explain(&self, mistake: Mistake) -> Option<Diagnostic> {
        let (at, mut diagnostic) = *mistake.0?;
        let expansions = Vec::from_iter(std::iter::successors(at.inner, |&(_, id)| self.expansions[id].call.inner));
        for &(span, id) in expansions.iter().rev().take(MAX_LINKS) {
            diagnostic = diagnostic.label(span, format!("in the expansion of `{}`", self.expansions[id].name));
        }
        let includer = |span: &Span| self.includes.get(&span.file).copied();
        let includes = std::iter::successors(includer(&at.span), includer).take(MAX_LINKS);
        Some(includes.fold(diagnostic, |diagnostic, span| diagnostic.label(span, "included from here")))
    }
}
