//! A string of a description. It is parsed at most once for each language that it is read in.

use std::sync::OnceLock;

use isakit_source::{Diagnostic, Span};

use super::ast::{EncodingPiece, Expr, Statement, TemplatePiece};
use super::{Result, parse};

#[derive(Debug)]
pub struct Text {
    pub text: String,
    pub span: Span,
    /// Where the text starts in its file, unless escapes make the two differ.
    start: Option<u32>,
    program: Parsed<Statement>,
    template: Parsed<TemplatePiece>,
    encoding: Parsed<EncodingPiece>,
}

type Parsed<T> = OnceLock<Result<Vec<T>, Box<Diagnostic>>>;

/// The copy is parsed anew, if it is needed.
impl Clone for Text {
    fn clone(&self) -> Text {
        Text { start: self.start, ..Text::new(self.text.clone(), self.span, "") }
    }
}

impl Text {
    /// `written` is what the file holds at `span`.
    pub fn new(text: String, span: Span, written: &str) -> Text {
        // It is nearly always just inside a pair of quotes, and a search is slow to set up.
        let offset = if written.get(1..).is_some_and(|inside| inside.starts_with(&text)) {
            Some(1)
        } else {
            written.find(&text)
        };
        let start = offset.map(|offset| span.start + offset as u32);
        Text { text, span, start, program: OnceLock::new(), template: OnceLock::new(), encoding: OnceLock::new() }
    }

    /// The place of a part of the text, which must be a slice of it.
    pub fn span_of(&self, part: &str) -> Span {
        let Some(start) = self.start else { return self.span };
        let start = start + (part.as_ptr().addr() - self.text.as_ptr().addr()) as u32;
        Span { start, end: start + part.len() as u32, ..self.span }
    }

    pub fn words(&self) -> impl Iterator<Item = (&str, Span)> {
        let words = self.text.split(|character: char| character.is_whitespace() || character == ',');
        words.filter(|word| !word.is_empty()).map(|word| (word, self.span_of(word)))
    }

    pub fn program(&self) -> Result<&[Statement]> {
        self.parsed(&self.program, parse::program)
    }

    pub fn expression(&self) -> Result<&Expr> {
        match self.program()? {
            [Statement::Expr(expr)] => Ok(expr),
            _ => Err(Diagnostic::at(self.span, "expected one expression")),
        }
    }

    pub fn template(&self) -> Result<&[TemplatePiece]> {
        self.parsed(&self.template, parse::template)
    }

    pub fn encoding(&self) -> Result<&[EncodingPiece]> {
        self.parsed(&self.encoding, parse::encoding)
    }

    fn parsed<'t, T>(&self, cell: &'t Parsed<T>, parse: fn(&Text) -> Result<Vec<T>>) -> Result<&'t [T]> {
        cell.get_or_init(|| parse(self).map_err(Box::new)).as_deref().map_err(|error| (**error).clone())
    }
}
