//! Macro expansion. A replacement is put back before the input, followed by a mark that lets its macro expand again.

use super::define::{Definition, Macro};
use super::{Preprocessor, Purpose, spell};
use crate::lexer::{Token, TokenKind, first_token, lex};
use crate::origin::{At, Checked, ExpansionId};
use crate::{check, literal, parser};

const MAX_DEPTH: usize = 500;

/// One use of a macro.
struct Call<'a, 'm> {
    definition: &'m Definition<'a>,
    arguments: Vec<Vec<Token<'a>>>,
    /// Each argument is expanded at most once.
    expanded: Vec<Option<Vec<Token<'a>>>>,
    id: ExpansionId,
    at: At,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn next_expanded(&mut self) -> Checked<Token<'a>> {
        loop {
            let token = self.next()?;
            if token.kind != TokenKind::Name || token.is_painted {
                return Ok(token);
            }
            if self.in_condition && token.is("defined") {
                let is_defined = self.is_defined(self.at(&token))?;
                return Ok(self.number(token, is_defined.into()));
            }
            let result = match self.macros.get(token.text).cloned().as_deref() {
                Some(Macro::Written(definition)) => self.replace(token, definition)?,
                Some(Macro::BuiltIn) => self.built_in(token)?,
                None => Some(token),
            };
            if let Some(token) = result {
                return Ok(token);
            }
        }
    }

    /// Expands some tokens as if nothing came after them.
    pub(super) fn expand_all(&mut self, tokens: &[Token<'a>], at: At) -> Checked<Vec<Token<'a>>> {
        if self.depth == MAX_DEPTH {
            return at.fail(format!("macro arguments are nested deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        self.pending.push(self.end);
        self.pending.extend(tokens.iter().rev());
        let mut expanded = Vec::with_capacity(tokens.len());
        loop {
            match self.next_expanded()? {
                Token { kind: TokenKind::End, .. } => break,
                token => expanded.push(token),
            }
        }
        self.depth -= 1;
        Ok(expanded)
    }

    /// Gives the name back if it lacks the arguments that make it a use of the macro.
    fn replace(&mut self, name: Token<'a>, definition: &Definition<'a>) -> Checked<Option<Token<'a>>> {
        let (mut at, mut arguments) = (self.at(&name), Vec::new());
        if let Some(parameters) = &definition.parameters {
            let most = if definition.is_variadic { parameters.len() } else { usize::MAX };
            let Some(found) = self.arguments(most, &mut at)? else { return Ok(Some(name)) };
            arguments = found;
            if parameters.is_empty() && arguments[0].is_empty() {
                arguments.remove(0);
            } else if definition.is_variadic && arguments.len() + 1 == parameters.len() {
                arguments.push(Vec::new());
            }
            if arguments.len() != parameters.len() {
                let mistake = check::wrong_count(name.text, parameters.len(), arguments.len(), at);
                return Err(mistake.label(definition.at, "the macro"));
            }
        }
        self.is_line_empty |= name.starts_line;
        let id = self.output.origins.add_expansion(name.text, at, definition.at.span.file);
        let mut call = Call { definition, expanded: vec![None; arguments.len()], arguments, id, at };
        let mut replacement = self.substitute(&mut call, &definition.body)?;
        self.spend(1, at)?;
        if let Some(first) = replacement.first_mut() {
            first.follows_space = name.follows_space;
        }
        self.active.insert(name.text);
        self.pending.push(name.replaced(TokenKind::EndOfMacro, name.text));
        self.pending.extend(replacement.iter().rev());
        Ok(None)
    }

    /// Takes up to `most` arguments in parentheses, if any follow, and extends `at` over them.
    fn arguments(&mut self, most: usize, at: &mut At) -> Checked<Option<Vec<Vec<Token<'a>>>>> {
        let open = self.next()?;
        if !open.is("(") {
            self.pending.push(open);
            return Ok(None);
        }
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next()?;
            self.spend(1, *at)?;
            match token.text {
                _ if token.kind == TokenKind::End => return at.fail("the arguments of this macro have no `)`"),
                "," if depth == 0 && arguments.len() + 1 < most => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                ")" if depth == 0 => {
                    arguments.push(current);
                    *at = at.to(self.at(&token));
                    return Ok(Some(arguments));
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            current.push(Token { starts_line: false, ..token });
        }
    }

    fn substitute(&mut self, call: &mut Call<'a, '_>, mut body: &[Token<'a>]) -> Checked<Vec<Token<'a>>> {
        let mut output: Vec<Token<'a>> = Vec::with_capacity(body.len());
        // Where the left operand of a `##` starts: it is empty if that is the end.
        let mut operand = 0;
        while let Some(first) = body.first() {
            let is_pasted = first.is("##") && body.len() > 1;
            body = &body[usize::from(is_pasted)..];
            let (start, head) = (output.len(), body[0]);
            body = self.substitute_one(call, body, is_pasted, &mut output)?;
            self.spend(output.len() - start, call.at)?;
            if let Some(token) = output.get_mut(start) {
                token.follows_space = head.follows_space;
            }
            let is_rest = call.definition.is_variadic
                && call.definition.parameter(&head).is_some_and(|index| index + 1 == call.arguments.len());
            if !is_pasted {
                operand = start;
            } else if operand < start && is_rest && output[start - 1].is(",") {
                // GNU C drops the comma of `, ## __VA_ARGS__` if there are no more arguments.
                output.truncate(if output.len() == start { start - 1 } else { output.len() });
            } else if operand < start && start < output.len() {
                match self.paste(output[start - 1], output[start], call) {
                    Err(_) if self.purpose == Purpose::Assembly => output[start].follows_space = false,
                    pasted => drop(output.splice(start - 1..=start, [pasted?])),
                }
            }
        }
        Ok(output)
    }

    /// Writes what the start of `body` stands for, and gives the rest.
    fn substitute_one<'b>(
        &mut self,
        call: &mut Call<'a, '_>,
        body: &'b [Token<'a>],
        is_pasted: bool,
        output: &mut Vec<Token<'a>>,
    ) -> Checked<&'b [Token<'a>]> {
        let (token, rest) = (Token { expansion: Some(call.id), ..body[0] }, &body[1..]);
        if token.is("#")
            && let Some(index) = rest.first().and_then(|next| call.definition.parameter(next))
        {
            let text = spell(&call.arguments[index], |token| match token.kind {
                TokenKind::String | TokenKind::Character => literal::escaped(token.text),
                _ => token.text.to_owned(),
            });
            self.spend(text.len() / 8, call.at)?;
            self.output.origins.note_quoting(call.id);
            output.push(token.replaced(TokenKind::String, self.arena.alloc_str(&format!("\"{text}\""))));
            return Ok(&rest[1..]);
        }
        match call.definition.parameter(&token) {
            Some(index) if is_pasted || rest.first().is_some_and(|next| next.is("##")) => {
                output.extend(&call.arguments[index]);
            }
            Some(index) => {
                if call.expanded[index].is_none() {
                    call.expanded[index] = Some(self.expand_all(&call.arguments[index], call.at)?);
                }
                output.extend(call.expanded[index].iter().flatten());
            }
            None => output.push(token),
        }
        Ok(rest)
    }

    fn paste(&mut self, left: Token<'a>, right: Token<'a>, call: &Call) -> Checked<Token<'a>> {
        let text = self.arena.alloc_str(&[left.text, right.text].concat());
        self.spend(text.len() / 8, call.at)?;
        self.output.origins.note_quoting(call.id);
        match first_token(text) {
            (kind, length) if length == text.len() && kind != TokenKind::OpenComment => Ok(left.replaced(kind, text)),
            _ => {
                let mistake = call.at.error(format!("`##` makes `{text}`, which is not one token"));
                Err(mistake.label(call.definition.at, "the macro"))
            }
        }
    }

    fn built_in(&mut self, name: Token<'a>) -> Checked<Option<Token<'a>>> {
        let mut at = self.at(&name);
        let value = match name.text {
            "__FILE__" => {
                let text = format!("\"{}\"", literal::escaped(&self.file().name));
                return Ok(Some(name.replaced(TokenKind::String, self.arena.alloc_str(&text))));
            }
            "__LINE__" => i64::from(self.sources.line(at.span)) + self.file().line_offset,
            "__INCLUDE_LEVEL__" => self.files.len() as i64 - 1,
            "__COUNTER__" => {
                self.counter += 1;
                i64::from(self.counter) - 1
            }
            // An argument may be used twice or never, so its pragmas wait until it is read again.
            "_Pragma" if self.depth > 0 => return Ok(Some(name)),
            _ => {
                let arguments = self.arguments(1, &mut at)?;
                let operand = arguments.ok_or_else(|| at.error("this needs an operand in parentheses"))?.concat();
                let word = operand.first().map_or("", |token| token.text);
                match name.text {
                    "__has_include" => self.has_include(&operand, at)?.into(),
                    "__has_attribute" => parser::has_attribute(word).into(),
                    "__has_builtin" => check::has_builtin(word).into(),
                    _ => return self.pragma_operator(&operand, at).map(|()| None),
                }
            }
        };
        Ok(Some(self.number(name, value)))
    }

    fn pragma_operator(&mut self, operand: &[Token<'a>], at: At) -> Checked<()> {
        let [string @ Token { kind: TokenKind::String, .. }] = self.expand_all(operand, at)?[..] else {
            return at.fail("`_Pragma` takes one string");
        };
        let tokens = lex(self.arena.alloc_str(&literal::text(string.text, at)?), at.span.file, self.arena);
        self.pragma(&Vec::from_iter(tokens.iter().map(|token| Token { span: at.span, ..*token })), at)
    }

    fn number(&self, place: Token<'a>, value: i64) -> Token<'a> {
        place.replaced(TokenKind::Number, self.arena.alloc_str(&value.to_string()))
    }
}
