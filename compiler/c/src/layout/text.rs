//! Which ranges of a file can be edited as they stand, given what its macros do.

use isakit_layout::Names;
use isakit_layout::text::{flatten, is_word_character};
use isakit_source::{FileId, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::Name;
use crate::lexer::Token;
use crate::preprocess::Preprocessed;

pub struct Text<'a> {
    pub sources: &'a Sources,
    pub file: FileId,
    tokens: &'a [Token<'a>],
    /// A name in the tree is its token's text, so the address of that finds the token.
    by_address: FxHashMap<*const u8, usize>,
    /// For each offset, whether a range that starts or ends there may hold only some of what a macro gives.
    is_ragged: Vec<bool>,
    is_quoted: Vec<bool>,
    calls: Vec<Span>,
}

impl<'a> Text<'a> {
    pub fn new(sources: &'a Sources, file: FileId, input: &'a Preprocessed<'a>, names: &mut Names) -> Text<'a> {
        input.origins.included().chain([file]).for_each(|file| names.reserve(&sources.file(file).text));
        input.tokens.iter().for_each(|token| names.reserve(token.text));
        let (text, tokens) = (&sources.file(file).text, &input.tokens[..]);
        let by_address = tokens.iter().enumerate().map(|(index, token)| (token.text.as_ptr(), index)).collect();

        let call_of = |token: &Token| token.expansion.map(|_| input.origins.at(token).span);
        let operands = tokens.chunk_by(|a, b| call_of(a) == call_of(b)).filter(|run| is_one_operand(run));
        let operands = FxHashSet::from_iter(operands.filter_map(|run| call_of(&run[0])));
        let (mut is_ragged, mut is_quoted) = (vec![false; text.len() + 1], vec![false; text.len() + 1]);
        for (call, home, quotes) in input.origins.macro_calls().filter(|(call, ..)| call.file == file) {
            let range = call.range();
            if !operands.contains(&call) || !text[range.clone()].chars().all(is_word_character) {
                (is_ragged[range.start], is_ragged[range.end]) = (true, true);
            }
            // The library's macros take each argument whole, and quote one only to say that it failed.
            if !sources.file(home).name.starts_with(crate::LIBRARY_HEADERS) && !range.is_empty() {
                is_ragged[range.start + 1..range.end].fill(true);
                is_quoted[range].iter_mut().for_each(|is_quoted| *is_quoted |= quotes);
            }
        }
        let calls = input.origins.macro_calls().map(|(call, ..)| call).collect();
        Text { sources, file, tokens, by_address, is_ragged, is_quoted, calls }
    }

    pub fn of(&self, span: Span) -> &'a str {
        self.sources.file(span.file).text.get(span.range()).unwrap_or_default()
    }

    pub fn is_whole(&self, span: Span) -> bool {
        let is_clean = |offset: u32| self.is_ragged.get(offset as usize) == Some(&false);
        span.file == self.file && is_clean(span.start) && is_clean(span.end) && !self.has_directive(span)
    }

    pub fn has_directive(&self, span: Span) -> bool {
        self.of(span).split('\n').skip(1).any(|line| line.trim_start().starts_with('#'))
    }

    /// The uses of macros that overlap it.
    pub fn macros_in(&self, span: Span) -> impl Iterator<Item = Span> {
        self.calls.iter().copied().filter(move |it| it.file == span.file && it.start < span.end && span.start < it.end)
    }

    /// Where a name is, if it can be changed there with no other effect.
    pub fn written(&self, name: Name) -> Option<Span> {
        let token = &self.tokens[*self.by_address.get(&name.text.as_ptr())?];
        let is_quoted = token.span.file == self.file && self.is_quoted[token.span.start as usize];
        (token.expansion.is_none() && self.of(token.span) == name.text && !is_quoted).then_some(token.span)
    }

    /// A member's name with the operator before it, if those follow their operand in the text.
    pub fn selector(&self, name: Name, operator: &str) -> Option<Span> {
        let name = self.written(name)?;
        let before =
            self.of(Span { start: 0, end: name.start, ..name }).trim_end_matches([' ', '\t']).strip_suffix(operator)?;
        let follows_operand = !before.trim_end().ends_with([',', '(']);
        follows_operand.then_some(Span { start: before.len() as u32, ..name })
    }

    /// Just after the semicolon that follows a declaration.
    pub fn after_semicolon(&self, declaration: Span) -> Option<Span> {
        let is_later = |token: &&Token| token.span.file == declaration.file && token.span.start >= declaration.end;
        let next = self.tokens.iter().filter(|token| token.expansion.is_none()).find(is_later)?;
        let gap = Span { start: declaration.end, end: next.span.start, ..declaration };
        (next.text == ";" && flatten(self.of(gap)).is_empty()).then_some(Span { start: next.span.end, ..next.span })
    }
}

/// One token, or anything in parentheses.
fn is_one_operand(tokens: &[Token]) -> bool {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0
    };
    tokens.iter().position(closes) == Some(tokens.len() - 1)
}
