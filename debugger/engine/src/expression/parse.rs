//! From text to an [`Expression`], by precedence climbing.

use super::Expression;
use crate::{Result, fail};

/// This also bounds how deeply an expression nests.
const MAX_CHARACTERS: usize = 400;

/// Each with its precedence, and before any that it begins with. As in Tin, bitwise operators bind more tightly than
/// comparisons, where C's order is of no use.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1), ("&&", 2), ("<<", 7), (">>", 7), ("==", 3), ("!=", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("|", 4), ("^", 5), ("&", 6), ("+", 8), ("-", 8), ("*", 9), ("/", 9), ("%", 9),
];

pub fn parse(text: &str) -> Result<Expression> {
    if text.len() > MAX_CHARACTERS {
        return fail(format!("an expression may have at most {MAX_CHARACTERS} characters"));
    }
    let mut parser = Parser { rest: text.trim() };
    let expression = parser.binary(0)?;
    if parser.rest.is_empty() { Ok(expression) } else { parser.expected("an operator") }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn binary(&mut self, above: u8) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some(&(operator, precedence)) = OPERATORS.iter().find(|operator| self.rest.starts_with(operator.0))
            && precedence > above
        {
            self.take(operator);
            left = Expression::Binary(operator, Box::new([left, self.binary(precedence)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = self.rest.chars().next().filter(|&first| "-~!*&".contains(first)) {
            self.rest = self.rest[1..].trim_start();
            return Ok(Expression::Unary(operator, self.unary()?.into()));
        }
        let mut value = self.primary()?;
        loop {
            value = if self.take("[") {
                Expression::Index(Box::new([value, self.closed_by("]")?]))
            } else if self.take(".") || self.take("->") {
                Expression::Field(value.into(), self.word("a field")?.into())
            } else {
                return Ok(value);
            };
        }
    }

    fn primary(&mut self) -> Result<Expression> {
        if self.take("(") {
            return self.closed_by(")");
        }
        if self.take("$") {
            return Ok(Expression::Register(self.word("a register")?.into()));
        }
        if let Some((character, rest)) = self.rest.strip_prefix('\'').and_then(character) {
            self.rest = rest.trim_start();
            return Ok(Expression::Number(u32::from(character).into()));
        }
        let word = self.word("a value")?;
        if !word.starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(Expression::Name(word.into()));
        }
        if self.rest.starts_with('.') {
            return fail("only whole numbers can be computed with");
        }
        let digits = word.replace('_', "").to_lowercase();
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| digits.starts_with(prefix));
        let (prefix, radix) = prefixed.unwrap_or(("", 10));
        i128::from_str_radix(&digits[prefix.len()..], radix)
            .map(Expression::Number)
            .or_else(|_| fail(format!("`{word}` is not a whole number of up to 127 bits")))
    }

    fn closed_by(&mut self, bracket: &str) -> Result<Expression> {
        let inner = self.binary(0)?;
        if self.take(bracket) { Ok(inner) } else { self.expected(&format!("`{bracket}`")) }
    }

    fn word(&mut self, what: &str) -> Result<&'a str> {
        let end = self.rest.find(|character: char| !character.is_alphanumeric() && character != '_');
        let word = &self.rest[..end.unwrap_or(self.rest.len())];
        if !word.is_empty() && self.take(word) { Ok(word) } else { self.expected(what) }
    }

    fn take(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        match self.rest {
            "" => fail(format!("expected {what} at the end")),
            rest => fail(format!("expected {what} at `{rest}`")),
        }
    }
}

/// A character and its closing quote.
fn character(text: &str) -> Option<(char, &str)> {
    let mut characters = text.chars();
    let character = match characters.next()? {
        '\\' => ['\n', '\r', '\t', '\0', '\\', '\'']["nrt0\\'".find(characters.next()?)?],
        plain => plain,
    };
    Some((character, characters.as_str().strip_prefix('\'')?))
}
