//! `#if` and its kin.

use super::Preprocessor;
use super::directive::macro_name;
use crate::lexer::{Token, TokenKind};
use crate::origin::{At, Checked};
use crate::{check, parser};

pub(super) struct Conditional {
    pub at: At,
    was_taken: bool,
    has_else: bool,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn conditional(&mut self, name: &str, rest: &[Token<'a>], at: At) -> Checked<()> {
        let mut open = match name.starts_with("if") {
            true => Conditional { at, was_taken: false, has_else: false },
            false => self.file().conditionals.pop().ok_or_else(|| at.error(format!("this `#{name}` has no `#if`")))?,
        };
        let is_taken = match name {
            "endif" => return Ok(()),
            _ if open.has_else => return at.fail(format!("this `#{name}` comes after the `#else`")),
            _ if open.was_taken => false,
            "else" => true,
            "ifdef" | "ifndef" => self.macros.contains_key(macro_name(rest, at)?) == (name == "ifdef"),
            _ => self.condition(rest, at)?,
        };
        open.was_taken |= is_taken;
        open.has_else = name == "else";
        let file = self.file();
        file.conditionals.push(open);
        if !is_taken {
            file.next += group_length(&file.tokens[file.next..]);
        }
        Ok(())
    }

    fn condition(&mut self, tokens: &[Token<'a>], at: At) -> Checked<bool> {
        let Some(last) = tokens.last() else { return at.fail("this has no condition") };
        self.in_condition = true;
        let mut tokens = self.expand_all(tokens, at)?;
        self.in_condition = false;
        for token in tokens.iter_mut().filter(|token| token.kind == TokenKind::Name) {
            *token = token.replaced(TokenKind::Number, "0");
        }
        tokens.push(last.replaced(TokenKind::End, ""));
        check::directive_condition(&parser::parse_expression(&tokens, &self.output.origins)?, self.options.model)
    }

    /// Takes the operand of `defined`.
    pub(super) fn is_defined(&mut self, at: At) -> Checked<bool> {
        let first = self.next()?;
        let name = if first.is("(") { self.next()? } else { first };
        if first.is("(") && !self.next()?.is(")") {
            return at.fail("this `defined` has no `)`");
        }
        Ok(self.macros.contains_key(macro_name(&[name], at)?))
    }
}

/// How many tokens come before the `#elif`, `#else` or `#endif` that ends a group.
fn group_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    for (index, pair) in tokens.windows(2).enumerate() {
        if pair[0].starts_line && pair[0].is("#") && !pair[1].starts_line {
            match pair[1].text {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "elif" | "else" | "endif" if depth == 0 => return index,
                "endif" => depth -= 1,
                _ => {}
            }
        }
    }
    tokens.len()
}

/// The macro whose `#ifndef` encloses a whole file.
pub(super) fn include_guard<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let [hash, directive, name, rest @ ..] = tokens else { return None };
    let is_whole = || matches!(&rest[group_length(rest)..], [_, last] if last.is("endif"));
    (hash.is("#") && directive.is("ifndef") && is_whole()).then_some(name.text)
}
