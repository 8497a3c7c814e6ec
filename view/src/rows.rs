//! The lines that every listing of the page is made of.

use std::ops::Not;

use isakit_source::{FileId, Line, Sources, Span};
use serde::Serialize;

/// Part of the draft, counted in UTF-16 units, as the page counts.
pub type Range = [u32; 2];

/// It can fold away the deeper rows that follow it.
#[derive(Debug, Default, Serialize)]
pub struct Row {
    pub text: String,
    pub depth: usize,
    /// Where it comes from, and then each call that was inlined to bring it here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The alias class of a load or a store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// The indexes of the rows that control may go to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jumps: Vec<usize>,
    #[serde(skip_serializing_if = "Not::not")]
    pub folded: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Loop,
    Block,
}

/// Finds spans in the draft.
pub struct Places {
    draft: Option<FileId>,
    /// The end of each character that has more bytes than units, and how many more there are up to there.
    surplus: Vec<(u32, u32)>,
}

impl Row {
    pub fn new(text: impl Into<String>, depth: usize) -> Row {
        Row { text: text.into(), depth, ..Row::default() }
    }

    pub fn heading(kind: Kind, text: impl Into<String>, depth: usize) -> Row {
        Row { kind: Some(kind), ..Row::new(text, depth) }
    }
}

impl Places {
    pub fn new(sources: &Sources, draft: Option<FileId>) -> Places {
        let wide = draft.iter().flat_map(|&id| sources.file(id).text.char_indices()).filter(|(_, it)| !it.is_ascii());
        let surplus = wide.scan(0, |total, (start, character)| {
            *total += character.len_utf8() - character.len_utf16();
            Some(((start + character.len_utf8()) as u32, *total as u32))
        });
        Places { surplus: surplus.collect(), draft }
    }

    pub fn range(&self, span: Span) -> Option<Range> {
        self.draft.filter(|&id| id == span.file)?;
        Some([span.start, span.end].map(|offset| {
            offset - self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)].last().map_or(0, |it| it.1)
        }))
    }

    pub fn of(&self, spans: &[Span]) -> Vec<Range> {
        spans.iter().filter_map(|&span| self.range(span)).collect()
    }

    pub fn row(&self, line: &Line, depth: usize) -> Row {
        Row { spans: self.of(&line.spans), ..Row::new(line.text.trim_start(), depth) }
    }
}
