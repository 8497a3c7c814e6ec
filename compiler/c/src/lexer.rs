//! Text to preprocessing tokens. Nothing here fails: what is no token may yet be skipped by an `#if`.

use crate::preprocess::MAX_TOKENS;
use bumpalo::Bump;
use isakit_source::{FileId, Span};

use crate::origin::ExpansionId;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// Where it is spelled, which may be in the definition of a macro.
    pub span: Span,
    pub expansion: Option<ExpansionId>,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It was met within the macro that it names, and so is never expanded.
    pub is_painted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    Number,
    Character,
    String,
    Punctuator,
    Invalid,
    OpenComment,
    /// Follows the replacement of the macro that `text` names.
    EndOfMacro,
    End,
}

const DIGRAPHS: [(&str, &str); 6] = [("<:", "["), (":>", "]"), ("<%", "{"), ("%>", "}"), ("%:", "#"), ("%:%:", "##")];

impl<'a> Token<'a> {
    pub fn new(kind: TokenKind, text: &'a str, span: Span) -> Token<'a> {
        Token { kind, text, span, expansion: None, starts_line: false, follows_space: false, is_painted: false }
    }

    /// The text, with a digraph as what it stands for.
    pub fn meaning(&self) -> &'a str {
        if self.kind != TokenKind::Punctuator || self.text.len() == 1 {
            return self.text;
        }
        DIGRAPHS.iter().find(|digraph| digraph.0 == self.text).map_or(self.text, |digraph| digraph.1)
    }

    pub fn is(&self, text: &str) -> bool {
        self.meaning() == text
    }

    /// The token that takes this one's place.
    pub fn replaced(self, kind: TokenKind, text: &'a str) -> Token<'a> {
        Token { kind, text, is_painted: false, ..self }
    }
}

pub fn lex<'a>(text: &'a str, file: FileId, arena: &'a Bump) -> Vec<Token<'a>> {
    let (text, splices) = splice(text, arena);
    let original = |offset: usize| {
        let passed = splices.partition_point(|splice| splice.at <= offset);
        offset + splices[..passed].last().map_or(0, |splice| splice.removed)
    };
    let mut tokens = Vec::with_capacity((text.len() / 6).min(MAX_TOKENS + 1));
    let (mut at, mut starts_line, mut follows_space) = (0, true, false);
    while at < text.len() && tokens.len() <= MAX_TOKENS {
        let rest = &text[at..];
        let blank = match rest.as_bytes() {
            [b'\n', ..] => {
                starts_line = true;
                1
            }
            [b' ' | b'\t' | b'\x0b' | b'\x0c', ..] => 1,
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => rest[2..].find("*/").map_or(0, |length| length + 4),
            _ => 0,
        };
        if blank > 0 {
            (at, follows_space) = (at + blank, true);
            continue;
        }
        let (kind, length) = first_token(rest);
        let span = Span::new(file, original(at)..original(at + length - 1) + 1);
        tokens.push(Token { starts_line, follows_space, ..Token::new(kind, &rest[..length], span) });
        at = if kind == TokenKind::OpenComment { text.len() } else { at + length };
        (starts_line, follows_space) = (false, false);
    }
    tokens
}

/// The kind and length of the token that a text starts with.
pub fn first_token(text: &str) -> (TokenKind, usize) {
    let bytes = text.as_bytes();
    let punctuator = |length| (TokenKind::Punctuator, length);
    match bytes {
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(text, 1),
        [b'u', b'8', b'"', ..] => quoted(text, 2),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &[u8]| match pair {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
                _ => pair[1].is_ascii_alphanumeric() || matches!(pair[1], b'.' | b'_'),
            };
            (TokenKind::Number, 1 + bytes.windows(2).take_while(|pair| continues(pair)).count())
        }
        [b'/', b'*', ..] => (TokenKind::OpenComment, 2),
        [b'%', b':', b'%', b':', ..] => punctuator(4),
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => punctuator(3),
        [first @ (b'+' | b'-' | b'&' | b'|' | b'<' | b'>' | b'#'), second, ..] if first == second => punctuator(2),
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..]
        | [b'-' | b':' | b'%', b'>', ..]
        | [b'<' | b'%', b':', ..]
        | [b'<', b'%', ..] => punctuator(2),
        [first, ..] if first.is_ascii_punctuation() && !b"_$@`\\".contains(first) => punctuator(1),
        _ => match text.find(|letter: char| !letter.is_alphanumeric() && letter != '_' && letter != '$') {
            Some(0) => (TokenKind::Invalid, text.ceil_char_boundary(1)),
            length => (TokenKind::Name, length.unwrap_or(text.len())),
        },
    }
}

fn quoted(text: &str, prefix: usize) -> (TokenKind, usize) {
    let bytes = text.as_bytes();
    let mut at = prefix + 1;
    while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'\n') {
        if byte == bytes[prefix] {
            return (if byte == b'"' { TokenKind::String } else { TokenKind::Character }, at + 1);
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    (TokenKind::Invalid, text.find('\n').unwrap_or(text.len()))
}

/// A place in the joined text, and how many bytes have been removed up to there.
struct Splice {
    at: usize,
    removed: usize,
}

/// Joins each line that ends in a backslash to the next.
fn splice<'a>(text: &'a str, arena: &'a Bump) -> (&'a str, Vec<Splice>) {
    let (mut joined, mut splices, mut copied) = (String::new(), Vec::new(), 0);
    for (backslash, _) in text.match_indices('\\') {
        if let Some(rest) = text[backslash + 1..].trim_start_matches([' ', '\t']).strip_prefix('\n') {
            joined += &text[copied..backslash];
            copied = text.len() - rest.len();
            splices.push(Splice { at: joined.len(), removed: copied - joined.len() });
        }
    }
    (if splices.is_empty() { text } else { arena.alloc_str(&(joined + &text[copied..])) }, splices)
}
