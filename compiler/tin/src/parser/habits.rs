//! What to write in place of another language's syntax.

use super::Parser;
use crate::lexer::TokenKind;

impl Parser<'_, '_> {
    /// Advice for a mistake at the next token, if it looks like a habit from C or Rust.
    pub(super) fn advice(&self) -> Option<&'static str> {
        let behind = |distance| self.at.checked_sub(distance).map(|index| &self.tokens[index]);
        let (previous, next) = (behind(1)?, self.peek());
        let before = behind(2).map_or("", |token| token.text);
        Some(match (before, previous.text, next.text) {
            (.., "++" | "--") => "`++` and `--` have no value: `i++;` is a whole statement",
            (_, "..", "=") => "a range leaves out its end, so write `0..n + 1`",
            (_, ".", _) if matches!(next.kind, TokenKind::Integer(_)) => "Tin has no floating-point numbers",
            (":", _, "[" | "*") | (_, ":", "&") => "an array's type is written `[int; 10]`, and a pointer's `*int`",
            ("{" | "}" | ";" | "(", "let" | "int" | "uint" | "char" | "bool" | "auto", _)
                if next.kind == TokenKind::Name =>
            {
                "a variable is declared as `var x = 1;` or `var x: int;`"
            }
            _ => return None,
        })
    }
}
