//! Text to tokens.

use std::fmt;

use isakit_source::{Diagnostic, Diagnostics, FileId, Span};
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_until, take_while, take_while_m_n, take_while1};
use nom::character::complete::{anychar, char, multispace1, none_of, one_of, satisfy};
use nom::combinator::{map_opt, opt, recognize, value};
use nom::multi::{fold_many0, many0_count};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::ast::Float;

/// A file with this many bad tokens is not Tin, and the rest of it is not read.
const MAX_ERRORS: usize = 100;
const MAX_TOKENS: usize = 1 << 22;

#[rustfmt::skip]
const KEYWORDS: [&str; 20] = [
    "as", "break", "const", "continue", "else", "export", "extern", "false", "for", "fun", "if", "loop", "null",
    "return", "sizeof", "struct", "true", "type", "var", "while",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TokenKind {
    Name,
    Keyword,
    Symbol,
    /// A number or a character.
    Integer(u64),
    Float(Float),
    String(Vec<u8>),
    /// Text that has been reported as a mistake.
    Invalid,
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            TokenKind::Name => "name",
            TokenKind::Keyword => "keyword",
            TokenKind::Symbol => "symbol",
            TokenKind::Integer(_) => "integer",
            TokenKind::Float(_) => "float",
            TokenKind::String(_) => "string",
            TokenKind::Invalid => "invalid",
            TokenKind::End => return write!(out, "end"),
        };
        write!(out, "{kind:8}{}", self.text)
    }
}

type Parsed<'a, T> = IResult<&'a str, T, ()>;

/// A token, or what is wrong with it.
type Lexeme = Result<TokenKind, String>;

pub(crate) fn lex<'a>(text: &'a str, file: FileId, errors: &mut Diagnostics) -> Vec<Token<'a>> {
    let mut tokens = Vec::with_capacity((text.len() / 4).min(MAX_TOKENS));
    let (mut rest, errors_before) = (skip_blanks(text), errors.len());
    while let Ok((after, lexeme)) = token(rest) {
        let range = text.len() - rest.len()..text.len() - after.len();
        let span = Span::new(file, range.clone());
        if tokens.len() == MAX_TOKENS {
            errors.push(Diagnostic::at(span, format!("this file has more tokens than the limit of {MAX_TOKENS}")));
            tokens.clear();
            break;
        }
        let kind = lexeme.unwrap_or_else(|message| {
            errors.push(Diagnostic::at(span, message));
            TokenKind::Invalid
        });
        tokens.push(Token { kind, text: &text[range], span });
        let gave_up = errors.len() - errors_before >= MAX_ERRORS || rest.starts_with("/*");
        rest = if gave_up { "" } else { skip_blanks(after) };
    }
    let end = tokens.last().map_or(0, |last| last.span.end as usize);
    tokens.push(Token { kind: TokenKind::End, text: "", span: Span::new(file, end..end) });
    tokens
}

fn skip_blanks(input: &str) -> &str {
    let line_comment = preceded(tag("//"), take_till(|c| c == '\n'));
    let block_comment = recognize((tag("/*"), take_until("*/"), tag("*/")));
    let skipped: Parsed<usize> = many0_count(alt((multispace1, line_comment, block_comment))).parse(input);
    skipped.map_or(input, |(rest, _)| rest)
}

fn token(input: &str) -> Parsed<'_, Lexeme> {
    alt((
        float,
        take_while1(is_in_word).map(word),
        tag("/*").map(|_| Err("this comment is never closed".into())),
        symbol.map(|_| Ok(TokenKind::Symbol)),
        quoted('"').map(|bytes| bytes.map(TokenKind::String)),
        quoted('\'').map(|bytes| match bytes?[..] {
            [byte] => Ok(TokenKind::Integer(byte.into())),
            _ => Err("a character literal holds exactly one byte; a string takes double quotes".into()),
        }),
        (anychar, take_while(|c: char| !c.is_ascii())).map(|(first, _)| Err(unexpected(first))),
    ))
    .parse(input)
}

fn symbol(input: &str) -> Parsed<'_, &str> {
    let operator = alt((tag("<<"), tag(">>"), recognize(one_of("+-*/%&|^<>=!"))));
    let pair = alt((tag("->"), tag("&&"), tag("||"), tag("++"), tag("--"), tag("..")));
    alt((pair, recognize(one_of("(){}[],;:.~")), recognize((operator, opt(char('=')))))).parse(input)
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_in_word) && word(text) == Ok(TokenKind::Name)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A point has a digit after it, so that `0..9` is a range.
fn float(input: &str) -> Parsed<'_, Lexeme> {
    let digits = || (satisfy(|c| c.is_ascii_digit()), take_while(|c: char| c.is_ascii_digit() || c == '_'));
    let exponent = || recognize((one_of("eE"), opt(one_of("+-")), digits()));
    let number = recognize((digits(), alt((recognize((char('.'), digits(), opt(exponent()))), exponent()))));
    let lexeme = |(number, suffix): (&str, &str)| {
        let number = number.replace('_', "");
        match (number.parse::<f64>(), number.parse()) {
            _ if !suffix.is_empty() => Err("a float has no suffix; it takes its type from its use".into()),
            (Ok(double), Ok(single)) if double.is_finite() => Ok(TokenKind::Float(Float { double, single })),
            _ => Err("this number does not fit in `f64`".into()),
        }
    };
    (number, take_while(is_in_word)).map(lexeme).parse(input)
}

fn word(text: &str) -> Lexeme {
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(if KEYWORDS.contains(&text) { TokenKind::Keyword } else { TokenKind::Name });
    }
    let prefixed = [("0x", 16), ("0b", 2), ("0o", 8)]
        .iter()
        .find_map(|&(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((text, 10));
    u64::from_str_radix(&digits.replace('_', ""), radix).map(TokenKind::Integer).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "this number does not fit in 64 bits".into(),
        _ => format!("this is not a valid number in base {radix}"),
    })
}

enum Piece {
    Byte(u8),
    Char(char),
    BadEscape,
}

/// The bytes between two quotes on one line.
fn quoted<'a>(quote: char) -> impl Parser<&'a str, Output = Result<Vec<u8>, String>, Error = ()> {
    let stops = if quote == '"' { "\"\n" } else { "'\n" };
    let piece = alt((
        preceded(char('\\'), opt(escape)).map(|byte| byte.map_or(Piece::BadEscape, Piece::Byte)),
        none_of(stops).map(Piece::Char),
    ));
    let body = fold_many0(
        piece,
        || Ok(Vec::new()),
        |bytes: Result<Vec<u8>, String>, piece| {
            let mut bytes = bytes?;
            match piece {
                Piece::Byte(byte) => bytes.push(byte),
                Piece::Char(c @ char::REPLACEMENT_CHARACTER) => return Err(unexpected(c)),
                Piece::Char(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                Piece::BadEscape => {
                    return Err(r#"unknown escape; the escapes are \n \r \t \0 \\ \' \" and \xNN"#.into());
                }
            }
            Ok(bytes)
        },
    );
    (char(quote), body, opt(char(quote))).map(move |(_, bytes, closed)| match closed {
        Some(_) => bytes,
        None => Err(format!("the closing {quote} is missing from this line")),
    })
}

fn escape(input: &str) -> Parsed<'_, u8> {
    let digits = take_while_m_n(2, 2, |c: char| c.is_ascii_hexdigit());
    alt((
        value(b'\n', char('n')),
        value(b'\r', char('r')),
        value(b'\t', char('t')),
        value(0, char('0')),
        one_of("\\'\"").map(|c| c as u8),
        map_opt(preceded(char('x'), digits), |digits| u8::from_str_radix(digits, 16).ok()),
    ))
    .parse(input)
}

fn unexpected(c: char) -> String {
    match c {
        char::REPLACEMENT_CHARACTER => "these bytes are not valid UTF-8".into(),
        '?' => "Tin has no `?:` operator; `if (condition) a else b` is an expression".into(),
        _ => format!("unexpected character {c:?}"),
    }
}
