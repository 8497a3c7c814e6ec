//! Applies edits that may lie within each other, and loses no comment.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use isakit_source::{FileId, SourceFile, Span};

use crate::text;

pub struct Edit {
    pub span: Span,
    pub pieces: Vec<Piece>,
}

#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// With the edits that lie in it.
    Source(Range<usize>),
    /// A new line if people are to read it, and else a space.
    Break,
    /// Comments, which only people are given.
    Remark(Range<usize>),
}

/// The changes to one file.
pub struct Rewrite {
    pub file: FileId,
    source: Arc<SourceFile>,
    edits: Vec<Edit>,
}

enum Segment {
    New(String),
    Kept(Range<usize>),
}

struct Renderer<'a> {
    text: &'a str,
    edits: &'a [Edit],
    keeps_lines: bool,
    segments: Vec<Segment>,
    /// The first segment of the outermost edit in hand.
    first: usize,
}

impl Rewrite {
    pub(super) fn new(file: FileId, source: Arc<SourceFile>, mut edits: Vec<Edit>) -> Rewrite {
        edits.sort_by_key(|edit| (edit.span.start, edit.span.start < edit.span.end, Reverse(edit.span.end)));
        Rewrite { file, source, edits }
    }

    /// For the compiler. Every line keeps its number, so messages, `__LINE__` and debuggers agree with the user's file.
    pub fn text(&self) -> String {
        let spell = |segment| match segment {
            Segment::New(text) => text,
            Segment::Kept(range) => self.source.text[range].to_owned(),
        };
        self.render(true).into_iter().map(spell).collect()
    }

    /// For people. It has the same tokens, and the line ends and stray bytes of the file as it is on disk.
    pub fn bytes(&self, original: &[u8]) -> Vec<u8> {
        let text = self.source.text.as_bytes();
        let offsets = offsets(original);
        // A file in UTF-16 comes out in UTF-8.
        let (original, offsets) =
            if offsets.len() == text.len() + 1 { (original, offsets) } else { (text, self::offsets(text)) };
        let first_end = text.iter().position(|&byte| byte == b'\n');
        let line_end = first_end.map_or(&b"\n"[..], |at| &original[offsets[at]..offsets[at + 1]]);
        let mut bytes = original[..offsets[0]].to_vec();
        for segment in self.render(false) {
            match segment {
                Segment::New(text) => bytes.extend(Vec::from_iter(text.split('\n').map(str::as_bytes)).join(line_end)),
                Segment::Kept(range) => bytes.extend(&original[offsets[range.start]..offsets[range.end]]),
            }
        }
        bytes
    }

    fn render(&self, keeps_lines: bool) -> Vec<Segment> {
        let text = &self.source.text;
        let mut renderer = Renderer { text, edits: &self.edits, keeps_lines, segments: Vec::new(), first: 0 };
        let mut at = 0;
        for (index, edit) in self.edits.iter().enumerate() {
            if edit.span.start as usize >= at {
                renderer.segments.push(Segment::Kept(at..edit.span.start as usize));
                renderer.first = renderer.segments.len();
                renderer.apply(index);
                match keeps_lines {
                    true => renderer.restore_line_ends(edit.span.range()),
                    false => renderer.restore_comments(edit.span.range()),
                }
                at = edit.span.end as usize;
            }
        }
        renderer.segments.push(Segment::Kept(at..text.len()));
        renderer.segments
    }
}

impl Renderer<'_> {
    fn apply(&mut self, index: usize) {
        let edit = &self.edits[index];
        for piece in &edit.pieces {
            match piece {
                Piece::Text(text) => self.segments.push(Segment::New(text.clone())),
                Piece::Source(range) => self.copy(range.clone(), index + 1),
                Piece::Break if self.keeps_lines => self.segments.push(Segment::New(" ".into())),
                Piece::Break => self.new_line(edit.span.start as usize),
                Piece::Remark(range) => self.segments.extend((!self.keeps_lines).then(|| Segment::Kept(range.clone()))),
            }
        }
    }

    /// Only the edits from `from` on can lie within the range.
    fn copy(&mut self, range: Range<usize>, from: usize) {
        let mut at = range.start;
        let within =
            self.edits.iter().enumerate().skip(from).take_while(|(_, it)| (it.span.start as usize) < range.end);
        for (index, edit) in within {
            let inner = edit.span.range();
            if at <= inner.start && range.start < inner.end && inner.end <= range.end {
                self.keep(at..inner.start);
                self.apply(index);
                at = inner.end;
            }
        }
        self.keep(at..range.end);
    }

    /// Only the first copy of a text has its comments and line ends.
    fn keep(&mut self, range: Range<usize>) {
        let text = &self.text[range.clone()];
        let is_repeated = text.contains(['\n', '/']) && self.is_kept(&range);
        self.segments.push(if is_repeated { Segment::New(text::on_one_line(text)) } else { Segment::Kept(range) });
    }

    fn is_kept(&self, range: &Range<usize>) -> bool {
        let covers =
            |it: &Segment| matches!(it, Segment::Kept(kept) if kept.start <= range.start && range.end <= kept.end);
        self.segments[self.first..].iter().any(covers)
    }

    /// Adds those that an edit has left out.
    fn restore_comments(&mut self, range: Range<usize>) {
        for comment in text::comments(&self.text[range.clone()]) {
            let comment = range.start + comment.start..range.start + comment.end;
            if !self.is_kept(&comment) {
                self.segments.extend([Segment::New(" ".into()), Segment::Kept(comment.clone())]);
                if self.text[comment].starts_with("//") {
                    self.new_line(range.start);
                }
            }
        }
    }

    fn restore_line_ends(&mut self, range: Range<usize>) {
        let lines = |segment: &Segment| match segment {
            Segment::New(text) => text.matches('\n').count(),
            Segment::Kept(range) => self.text[range.clone()].matches('\n').count(),
        };
        let missing = lines(&Segment::Kept(range)).saturating_sub(self.segments[self.first..].iter().map(lines).sum());
        self.segments.push(Segment::New("\n".repeat(missing)));
    }

    /// It is indented as the line of `at` is.
    fn new_line(&mut self, at: usize) {
        let line = &self.text[text::line_around(self.text, at)];
        self.segments.push(Segment::New(format!("\n{}", &line[..line.len() - line.trim_start().len()])));
    }
}

/// For each offset in the text that `Sources` makes of a file, the offset in the file.
fn offsets(original: &[u8]) -> Vec<usize> {
    let body = original.strip_prefix("\u{feff}".as_bytes()).unwrap_or(original);
    let (mut offsets, mut at) = (Vec::new(), original.len() - body.len());
    for chunk in body.utf8_chunks() {
        let valid = at..at + chunk.valid().len();
        offsets.extend(valid.clone().filter(|&at| !original[..=at].ends_with(b"\r\n")));
        if !chunk.invalid().is_empty() {
            offsets.extend([valid.end; char::REPLACEMENT_CHARACTER.len_utf8()]);
        }
        at = valid.end + chunk.invalid().len();
    }
    offsets.push(at);
    offsets
}
