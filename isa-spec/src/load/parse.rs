//! Parsers for the strings of a description. Expressions have C's operators and precedence.

use isakit_ops::Op;
use isakit_source::{Diagnostic, Span};
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, digit1, one_of, satisfy};
use nom::combinator::{opt, recognize};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser as _};

use super::Result;
use super::ast::{EncodingPiece, Expr, ExprKind, Name, Operator, Statement, TemplatePiece};
use super::text::Text;

/// The deepest tree that is built, so that walking one cannot exhaust the stack.
const MAX_DEPTH: u32 = 64;

/// Each with its precedence. A spelling comes before any that it begins with.
#[rustfmt::skip]
const OPERATORS: &[(&str, Operator, u8)] = &[
    ("||", Operator::Or, 1), ("&&", Operator::And, 2),
    ("|", Operator::Plain(Op::Or), 3), ("^", Operator::Plain(Op::Xor), 4), ("&", Operator::Plain(Op::And), 5),
    ("==", Operator::Plain(Op::Eq), 6), ("!=", Operator::Plain(Op::Ne), 6),
    ("<<", Operator::Plain(Op::Shl), 8), (">>", Operator::Plain(Op::LShr), 8),
    ("<=", Operator::Plain(Op::ULe), 7), (">=", Operator::Swapped(Op::ULe), 7),
    ("<", Operator::Plain(Op::ULt), 7), (">", Operator::Swapped(Op::ULt), 7),
    ("+", Operator::Plain(Op::Add), 9), ("-", Operator::Plain(Op::Sub), 9),
    ("*", Operator::Plain(Op::Mul), 10), ("/", Operator::Plain(Op::UDiv), 10), ("%", Operator::Plain(Op::URem), 10),
];

pub fn program(text: &Text) -> Result<Vec<Statement>> {
    let mut parser = Parser::new(text, &text.text);
    let statements = parser.statements()?;
    parser.end()?;
    Ok(statements)
}

/// One expression that fills this part of the text.
pub fn expression(text: &Text, part: &str) -> Result<Expr> {
    let mut parser = Parser::new(text, part);
    let expr = parser.expression()?;
    parser.end()?;
    Ok(expr)
}

/// An expression that is not of a description: its numbers may have a decimal point, which makes them a quotient, and
/// its names any number of dots. `written` is what the file holds at `span`.
pub fn real_expression(text: &str, span: Span, written: &str) -> Result<Expr> {
    let text = Text::new(text.to_owned(), span, written);
    let mut parser = Parser { is_real: true, ..Parser::new(&text, &text.text) };
    let expr = parser.expression()?;
    parser.end()?;
    Ok(expr)
}

/// `low..high`.
pub fn range(text: &Text) -> Result<(Expr, Expr)> {
    let (low, high) =
        (text.text.split_once("..")).ok_or_else(|| Diagnostic::at(text.span, "expected a range, such as \"6..64\""))?;
    Ok((expression(text, low)?, expression(text, high)?))
}

/// The number at the start of an operand in a line that `expands` has made, and the rest of the line.
pub fn expansion_operand<'t>(expands: &'t Text, line: &'t str) -> Result<(Expr, usize)> {
    let mut parser = Parser { in_expansion: true, ..Parser::new(expands, line) };
    Ok((parser.expression()?, parser.rest.len()))
}

pub fn template(text: &Text) -> Result<Vec<TemplatePiece>> {
    let mut parser = Parser::new(text, &text.text);
    let mut pieces = Vec::new();
    while !parser.rest.is_empty() {
        if let Some(literal) = parser.take(take_while1(|character| character != '{' && character != '}')) {
            pieces.push(TemplatePiece::Text(literal.to_owned()));
        } else if let Some(brace) = parser.take(tag("{{").or(tag("}}"))) {
            pieces.push(TemplatePiece::Text(brace[..1].to_owned()));
        } else {
            parser.expect("{")?;
            pieces.push(TemplatePiece::Hole(parser.name().ok_or_else(|| parser.expected("an operand's name"))?));
            parser.expect("}")?;
        }
    }
    Ok(pieces)
}

pub fn encoding(text: &Text) -> Result<Vec<EncodingPiece>> {
    let mut parser = Parser::new(text, &text.text);
    let mut pieces = Vec::new();
    while !parser.at_end() {
        if parser.eat(",") {
            pieces.push(EncodingPiece::WordEnd);
        } else if let Some(digits) = parser.take(numeral) {
            let error =
                || Diagnostic::at(text.span_of(digits), "fixed bits are binary digits, or hexadecimal after 0x");
            pieces.push(EncodingPiece::Bits(bits_of(digits).ok_or_else(error)?));
        } else {
            let name = parser.name().ok_or_else(|| parser.expected("bits or an operand's name"))?;
            let mut slice = None;
            if parser.eat("[") {
                let high = parser.expression()?;
                slice = Some(Box::new((high, parser.eat(":").then(|| parser.expression()).transpose()?)));
                parser.expect("]")?;
            }
            pieces.push(EncodingPiece::Field(name, slice));
        }
    }
    Ok(pieces)
}

fn bits_of(numeral: &str) -> Option<Vec<bool>> {
    let (digits, width) = numeral.strip_prefix("0x").map_or((numeral.trim_start_matches("0b"), 1), |hex| (hex, 4));
    let mut bits = Vec::new();
    for digit in digits.chars().filter(|&digit| digit != '_') {
        let value = digit.to_digit(1 << width)?;
        bits.extend((0..width).rev().map(|bit| value >> bit & 1 == 1));
    }
    (!bits.is_empty()).then_some(bits)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn identifier(input: &str) -> IResult<&str, &str, ()> {
    recognize((satisfy(|first| first.is_ascii_alphabetic() || first == '_'), take_while(is_name_character)))
        .parse(input)
}

fn numeral(input: &str) -> IResult<&str, &str, ()> {
    recognize((digit1, take_while(is_name_character))).parse(input)
}

fn quoted<'t>(quote: char) -> impl nom::Parser<&'t str, Output = &'t str, Error = ()> {
    delimited(char(quote), take_till(move |character| character == quote), char(quote))
}

struct Parser<'t> {
    text: &'t Text,
    rest: &'t str,
    depth: u32,
    /// The input was made from `text` and is not a slice of it. It has `{0}` for operands and `%` before calls.
    in_expansion: bool,
    /// See [`real_expression`].
    is_real: bool,
}

impl<'t> Parser<'t> {
    fn new(text: &'t Text, rest: &'t str) -> Self {
        Parser { text, rest, depth: 0, in_expansion: false, is_real: false }
    }

    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            while self.eat(";") {}
            if self.at_end() || self.rest.starts_with('}') {
                return Ok(statements);
            }
            let statement = self.statement()?;
            let ends_itself = matches!(statement, Statement::If(..) | Statement::While(..));
            statements.push(statement);
            if !ends_itself && !self.at_end() && !self.rest.starts_with([';', '}']) {
                return Err(self.expected("`;`"));
            }
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        if self.keyword("let") {
            self.skip_space();
            let name = self.take(identifier).ok_or_else(|| self.expected("a name"))?;
            self.expect("=")?;
            return Ok(Statement::Let(name.to_owned(), self.expression()?));
        }
        if self.keyword("if") {
            let (condition, then) = (self.condition()?, self.block()?);
            let otherwise = if self.keyword("else") { self.block()? } else { Vec::new() };
            return Ok(Statement::If(condition, then, otherwise));
        }
        if self.keyword("while") {
            return Ok(Statement::While(self.condition()?, self.block()?));
        }
        let target = self.expression()?;
        let compound = self.operator_ahead().filter(|(spelling, ..)| self.rest[spelling.len()..].starts_with('='));
        if let Some((spelling, ..)) = compound {
            self.eat(spelling);
        }
        if !self.eat("=") {
            return Ok(Statement::Expr(target));
        }
        Ok(Statement::Assign(target, compound.map(|(_, operator, _)| operator), self.expression()?))
    }

    fn condition(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        self.nested(|parser| {
            if parser.eat("{") {
                let statements = parser.statements()?;
                parser.expect("}")?;
                return Ok(statements);
            }
            let statement = parser.statement()?;
            parser.eat(";");
            Ok(vec![statement])
        })
    }

    fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(1)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(":")?;
            let otherwise = parser.expression()?;
            let span = condition.span.to(otherwise.span);
            Ok(Expr { span, kind: ExprKind::Conditional(Box::new([condition, then, otherwise])) })
        })
    }

    fn binary(&mut self, least_precedence: u8) -> Result<Expr> {
        let depth = self.depth;
        let mut left = self.unary()?;
        while let Some((spelling, operator, precedence)) = self.operator_ahead() {
            if precedence < least_precedence || self.rest[spelling.len()..].starts_with('=') {
                break;
            }
            self.eat(spelling);
            self.deepen()?;
            let right = self.binary(precedence + 1)?;
            left = Expr { span: left.span.to(right.span), kind: ExprKind::Binary(operator, Box::new([left, right])) };
        }
        self.depth = depth;
        Ok(left)
    }

    fn operator_ahead(&mut self) -> Option<(&'static str, Operator, u8)> {
        self.skip_space();
        let first = self.rest.bytes().next()?;
        OPERATORS.iter().find(|(text, ..)| text.as_bytes()[0] == first && self.rest.starts_with(text)).copied()
    }

    fn unary(&mut self) -> Result<Expr> {
        self.skip_space();
        let start = self.rest;
        let wrap = match start.bytes().next() {
            Some(b'-') => ExprKind::Negate,
            Some(b'~') => ExprKind::Complement,
            Some(b'!') => ExprKind::Not,
            _ => return self.postfix(),
        };
        self.rest = &start[1..];
        let operand = self.nested(Self::unary)?;
        Ok(Expr { span: self.span_from(start).to(operand.span), kind: wrap(Box::new(operand)) })
    }

    fn postfix(&mut self) -> Result<Expr> {
        let (start, depth) = (self.rest, self.depth);
        let mut expr = self.primary()?;
        // In assembly a bracket may belong to the instruction, as in `4[r1]`.
        let is_slice = |rest: &str| rest.split(']').next().is_some_and(|inside| inside.contains(':'));
        while (!self.in_expansion || is_slice(self.rest)) && self.take(char('[')).is_some() {
            self.deepen()?;
            let index = self.expression()?;
            let kind = if self.eat(":") {
                ExprKind::Slice(Box::new([expr, index, self.expression()?]))
            } else {
                let bits = self.eat(",").then(|| self.expression()).transpose()?;
                ExprKind::Index(Box::new([expr, index]), bits.map(Box::new))
            };
            self.expect("]")?;
            expr = Expr { span: self.span_from(start), kind };
        }
        self.depth = depth;
        Ok(expr)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.rest;
        let kind = if self.is_real
            && let Some((whole, (fraction, exponent))) = self.take((digit1, fraction_and_exponent))
        {
            let span = self.span_from(start);
            let power = |exponent: i64| 10i128.checked_pow(exponent.max(0).try_into().ok()?);
            let shift = i64::from(exponent) - fraction.len() as i64;
            let above = format!("{whole}{fraction}").parse().ok().and_then(|digits| power(shift)?.checked_mul(digits));
            let terms = above.zip(power(-shift)).ok_or_else(|| Diagnostic::at(span, "this has too many digits"));
            let terms = <[i128; 2]>::from(terms?);
            let terms = terms.map(|term| Expr { span, kind: ExprKind::Number(term) });
            ExprKind::Binary(Operator::Plain(Op::UDiv), Box::new(terms))
        } else if let Some(numeral) = self.take(numeral) {
            let digits = numeral.replace('_', "");
            let (digits, radix) = match digits.get(..2) {
                Some("0x") => (&digits[2..], 16),
                Some("0b") => (&digits[2..], 2),
                _ => (&digits[..], 10),
            };
            let error = |_| Diagnostic::at(self.span_from(start), format!("`{numeral}` is not a number below 2^127"));
            ExprKind::Number(i128::from_str_radix(digits, radix).map_err(error)?)
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            inner.kind
        } else if let Some(string) = self.take(quoted('"').or(quoted('\''))) {
            ExprKind::String(string.to_owned())
        } else if self.in_expansion
            && let Some(index) = self.take(delimited(char('{'), nom::character::complete::usize, char('}')))
        {
            ExprKind::Operand(index)
        } else {
            let is_marked = self.in_expansion && self.eat("%");
            let name = self.name().ok_or_else(|| self.expected("a value"))?;
            if (is_marked || !self.in_expansion) && self.eat("(") {
                ExprKind::Call(name, self.arguments()?)
            } else {
                ExprKind::Name(name)
            }
        };
        Ok(Expr { span: self.span_from(start), kind })
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.expression()?);
        }
        Ok(arguments)
    }

    fn name(&mut self) -> Option<Name> {
        self.skip_space();
        let start = self.rest;
        let (name, column) = self.take((identifier, opt(preceded(char('.'), identifier))))?;
        let mut column = column.map(str::to_owned);
        while self.is_real
            && let Some(more) = self.take(recognize((char('.'), identifier)))
        {
            column.get_or_insert_default().push_str(more);
        }
        Some(Name { span: self.span_from(start), name: name.to_owned(), column })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.deepen()?;
        let parsed = parse(self)?;
        self.depth -= 1;
        Ok(parsed)
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Diagnostic::at(
                self.span_from(self.rest),
                format!("this is nested more than {MAX_DEPTH} deep"),
            ));
        }
        Ok(())
    }

    fn take<T>(&mut self, mut token: impl nom::Parser<&'t str, Output = T, Error = ()>) -> Option<T> {
        let (rest, value) = token.parse(self.rest).ok()?;
        self.rest = rest;
        Some(value)
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|character| character != '\n').trim_ascii_start();
        }
    }

    fn at_end(&mut self) -> bool {
        self.skip_space();
        self.rest.is_empty()
    }

    fn end(&mut self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the string")) }
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.skip_space();
        self.take(tag(mark)).is_some()
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.skip_space();
        identifier(self.rest).is_ok_and(|(_, found)| found == word) && self.eat(word)
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let length = identifier(self.rest).map_or(self.rest.ceil_char_boundary(1), |(_, word)| word.len());
        let found = &self.rest[..length];
        let described = if found.is_empty() { "the end of the string".to_owned() } else { format!("`{found}`") };
        Diagnostic::at(self.span_of(found), format!("expected {what}, found {described}"))
    }

    fn span_from(&self, start: &str) -> Span {
        self.span_of(start[..start.len() - self.rest.len()].trim_ascii_end())
    }

    fn span_of(&self, part: &str) -> Span {
        if self.in_expansion { self.text.span } else { self.text.span_of(part) }
    }
}

/// What follows the whole part of a real number: at least one of the two.
fn fraction_and_exponent(text: &str) -> IResult<&str, (&str, i32), ()> {
    let exponent = || preceded(one_of("eE"), nom::character::complete::i32);
    let with_fraction = (preceded(char('.'), digit1), opt(exponent()).map(Option::unwrap_or_default));
    with_fraction.or(exponent().map(|exponent| ("", exponent))).parse(text)
}
