//! What decides which lines are assembled: includes, macros, repeats and conditions.

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;

use isakit_source::{Diagnostic, FileId, Span};
use isakit_spec::leading_word;

use super::directive::ORIGIN;
use super::lines::{self, Comments, Line, split_arguments};
use super::{Assembler, Result};

/// How deeply includes, macros, repeats and conditions may nest.
const MAX_DEPTH: usize = 100;
/// How much text they may make in all. A line counts as at least [`LINE_COST`] bytes.
const MAX_EXPANDED_BYTES: usize = 64 << 20;
const LINE_COST: usize = 16;

/// The directives that open each kind of block, and the one that closes it.
const BLOCKS: [(&[&str], &str); 3] =
    [(&[".if", ".ifdef", ".ifndef"], ".endif"), (&[".rept", ".irp"], ".endr"), (&[".macro"], ".endm")];
pub const DIRECTIVES: [&str; 14] = [
    ".if", ".ifdef", ".ifndef", ".else", ".elseif", ".endif", ".rept", ".irp", ".endr", ".macro", ".endm", ".exitm",
    ".include", ".end",
];

pub struct Macro {
    /// Each with its default.
    parameters: Vec<(String, Option<String>)>,
    body: Vec<(String, Span, bool)>,
    span: Span,
}

#[derive(Default)]
pub struct Expansion {
    depth: usize,
    bytes: usize,
    /// The uses of macros that are being expanded.
    uses: Vec<Span>,
    /// How many have been expanded, which `\@` gives.
    count: usize,
    is_exiting: bool,
}

impl Expansion {
    pub fn outermost_use(&self) -> Option<Span> {
        self.uses.first().copied()
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn file(&mut self, file: FileId) {
        self.text(file, &self.comments.clone());
    }

    pub(super) fn text(&mut self, file: FileId, comments: &Comments) {
        match comments.strip(&self.sources.file(file).text, file) {
            Ok(stripped) => {
                let lines = lines::split(&stripped, file);
                self.note_labels(&lines);
                self.run(&lines);
            }
            Err(error) => self.report(Err(error)),
        }
    }

    fn run(&mut self, mut lines: &[Line]) {
        while let Some((line, following)) = lines.split_first().filter(|_| !self.is_interrupted()) {
            lines = following;
            let text = self.labels(line);
            let (word, rest) = leading_word(text);
            let directive = self.machine.notation.directive(word);
            let result = if text.is_empty() {
                Ok(())
            } else if directive.starts_with('.') && DIRECTIVES.contains(&&*directive) {
                self.block_directive(line, (&directive, line.span_of(word)), rest, &mut lines)
            } else if let Some(called) = self.macros.get(word).cloned() {
                self.expand(&called, line, rest)
            } else {
                self.statement(line, text)
            };
            self.report(result);
        }
    }

    fn is_interrupted(&self) -> bool {
        self.is_stopped || self.expansion.is_exiting
    }

    /// Takes the directive's block, if it has one, from the front of `lines`.
    fn block_directive(
        &mut self,
        line: &Line,
        (word, span): (&str, Span),
        rest: &str,
        lines: &mut &[Line],
    ) -> Result<()> {
        let Some(&(openers, closer)) = BLOCKS.iter().find(|(openers, _)| openers.contains(&word)) else {
            match word {
                ".include" => return self.include(line, rest),
                ".end" => match lines.iter().position(|line| self.first_word(line).0 == ORIGIN) {
                    Some(next) => *lines = &lines[next..],
                    None => self.is_stopped = true,
                },
                ".exitm" if !self.expansion.uses.is_empty() => self.expansion.is_exiting = true,
                _ => return Err(Diagnostic::at(span, format!("this `{word}` is outside any block that it could end"))),
            }
            return Ok(());
        };
        let all = std::mem::take(lines);
        let end = self
            .find_at_own_level(all, openers, closer, &[closer])
            .ok_or_else(|| Diagnostic::at(span, format!("this `{word}` has no `{closer}`")))?;
        *lines = &all[end + 1..];
        let body = &all[..end];
        match word {
            ".macro" => self.define_macro(line, rest, body),
            ".rept" => {
                let mut operands = self.operands(line, rest);
                let count = operands.constant(0..=u32::MAX.into())?;
                operands.end()?;
                for _ in 0..count {
                    self.nested(line.span, cost(body), |assembler| assembler.run(body))?;
                    if self.is_interrupted() {
                        break;
                    }
                }
                Ok(())
            }
            ".irp" => {
                let arguments = split_arguments(rest);
                let (name, values) =
                    arguments.split_first().ok_or_else(|| Diagnostic::at(span, "`.irp` needs a name"))?;
                values.iter().try_for_each(|value| self.substitute(line.span, body, &[(name, value)]))
            }
            _ => self.conditional(*line, body),
        }
    }

    fn conditional<'t>(&mut self, mut line: Line<'t>, mut body: &[Line<'t>]) -> Result<()> {
        loop {
            let end = self.find_at_own_level(body, BLOCKS[0].0, ".endif", &[".else", ".elseif"]);
            let (word, rest) = self.first_word(&line);
            let mut operands = self.operands(&line, rest);
            let holds = match &*word {
                ".else" => true,
                ".ifdef" | ".ifndef" => {
                    let name = operands.name()?;
                    operands.assembler.symbols.is_defined(&name) == (word == ".ifdef")
                }
                _ => operands.constant(i128::MIN..=i128::MAX)? != 0,
            };
            operands.end()?;
            match end {
                _ if holds => {
                    return self.nested(line.span, 0, |assembler| assembler.run(&body[..end.unwrap_or(body.len())]));
                }
                Some(end) => (line, body) = (body[end], &body[end + 1..]),
                None => return Ok(()),
            }
        }
    }

    /// The directive or other word after a line's labels, and what follows it.
    fn first_word<'t: 'w, 'w>(&self, line: &Line<'t>) -> (Cow<'w, str>, &'t str)
    where
        'a: 'w,
    {
        let (word, rest) = leading_word(self.labels_of(line).1);
        (self.machine.notation.directive(word), rest)
    }

    /// The first line that begins with a wanted word and is not inside a further block of the same kind.
    fn find_at_own_level(&self, lines: &[Line], openers: &[&str], closer: &str, wanted: &[&str]) -> Option<usize> {
        let mut depth = 0;
        lines.iter().position(|line| {
            let word = &*self.first_word(line).0;
            let is_found = depth == 0 && wanted.contains(&word);
            depth += i32::from(openers.contains(&word)) - i32::from(word == closer);
            is_found
        })
    }

    fn include(&mut self, line: &Line, rest: &str) -> Result<()> {
        let mut operands = self.operands(line, rest);
        let name = String::from_utf8_lossy(&operands.string()?).into_owned();
        operands.end()?;
        let own_folder = Path::new(&self.sources.file(line.span.file).name).parent().map(Path::to_owned);
        let folders = own_folder.iter().chain(self.include_dirs);
        let span = line.span_of(rest.trim_ascii());
        let path = folders.map(|folder| folder.join(&name)).find(|path| self.sources.locate(path).is_some());
        let path = path.ok_or_else(|| {
            Diagnostic::at(span, format!("there is no file `{name}` beside this one or in a folder given with -I"))
        })?;
        let file = (self.sources.load(&path))
            .map_err(|cause| Diagnostic::at(span, format!("cannot read `{}`: {cause}", path.display())))?;
        // Opening a file costs about as much as assembling many lines.
        let bytes = self.sources.file(file).text.len() + 100 * LINE_COST;
        self.nested(span, bytes, |assembler| assembler.file(file))
    }

    fn define_macro(&mut self, line: &Line, rest: &str, body: &[Line]) -> Result<()> {
        let (name, rest) = leading_word(rest.trim_ascii_start());
        if name.is_empty() {
            return Err(Diagnostic::at(line.span, "`.macro` needs a name"));
        }
        let span = line.span_of(name);
        if let Some(earlier) = self.macros.get(name) {
            return Err(Diagnostic::at(span, format!("the macro `{name}` is defined twice"))
                .label(earlier.span, "the first definition"));
        }
        let mut parameters = Vec::new();
        for written in split_arguments(rest) {
            let (names, default) = written.split_once('=').map_or((written, None), |(names, it)| (names, Some(it)));
            parameters.extend(names.split_whitespace().map(|name| (name.to_owned(), None)));
            if let (Some((_, last)), Some(default)) = (parameters.last_mut(), default) {
                *last = Some(default.trim_ascii().to_owned());
            }
        }
        let body = body.iter().map(|line| (line.text.to_owned(), line.span, line.is_verbatim)).collect();
        self.macros.insert(name.to_owned(), Rc::new(Macro { parameters, body, span }));
        Ok(())
    }

    fn expand(&mut self, called: &Macro, line: &Line, rest: &str) -> Result<()> {
        let arguments = split_arguments(rest);
        let mistake = |message| Diagnostic::at(line.span, message).label(called.span, "the macro");
        if arguments.len() > called.parameters.len() {
            let (given, taken) = (arguments.len(), called.parameters.len());
            return Err(mistake(format!("too many arguments: the macro takes {taken}, and this gives {given}")));
        }
        let mut bindings = Vec::new();
        for (index, (name, default)) in called.parameters.iter().enumerate() {
            let given = arguments.get(index).copied();
            let value = given.filter(|text| !text.is_empty()).or(default.as_deref()).or(given);
            bindings.push((name.as_str(), value.ok_or_else(|| mistake(format!("the argument `{name}` is missing")))?));
        }
        let count = self.expansion.count.to_string();
        bindings.push(("@", &count));
        let body: Vec<Line> = called
            .body
            .iter()
            .map(|(text, span, is_verbatim)| Line { text, span: *span, is_verbatim: *is_verbatim })
            .collect();
        self.expansion.count += 1;
        self.expansion.uses.push(line.span);
        let result = self.substitute(line.span, &body, &bindings);
        self.expansion.uses.pop();
        self.expansion.is_exiting = false;
        result
    }

    /// Runs the lines with each `\name` replaced.
    fn substitute(&mut self, span: Span, body: &[Line], bindings: &[(&str, &str)]) -> Result<()> {
        let mut room = MAX_EXPANDED_BYTES.saturating_sub(self.expansion.bytes);
        let texts: Vec<String> = body.iter().map(|line| substituted(line.text, bindings, &mut room)).collect();
        let lines: Vec<Line> = (body.iter().zip(&texts))
            .map(|(line, text)| Line {
                text: text.trim_ascii(),
                span: line.span,
                is_verbatim: line.is_verbatim && text == line.text,
            })
            .collect();
        self.nested(span, if room == 0 { MAX_EXPANDED_BYTES + 1 } else { cost(&lines) }, |assembler| {
            assembler.run(&lines)
        })
    }

    fn nested(&mut self, span: Span, bytes: usize, run: impl FnOnce(&mut Self)) -> Result<()> {
        if self.is_stopped {
            return Ok(());
        }
        self.charge(span, bytes)?;
        if self.expansion.depth == MAX_DEPTH {
            return self.stop(span, format!("includes, macros and blocks nest more than {MAX_DEPTH} deep here"));
        }
        self.expansion.depth += 1;
        run(self);
        self.expansion.depth -= 1;
        Ok(())
    }

    /// Counts text or data that the file itself does not hold.
    pub(super) fn charge(&mut self, span: Span, bytes: usize) -> Result<()> {
        self.expansion.bytes += bytes;
        if self.expansion.bytes <= MAX_EXPANDED_BYTES {
            return Ok(());
        }
        self.stop(span, format!("includes, macros, repeats and fills make more than {} MiB", MAX_EXPANDED_BYTES >> 20))
    }

    /// Passing a limit ends assembly, since every level around it would pass it again.
    fn stop(&mut self, span: Span, problem: String) -> Result<()> {
        self.is_stopped = true;
        Err(Diagnostic::at(span, problem))
    }
}

fn cost(lines: &[Line]) -> usize {
    lines.iter().map(|line| line.text.len().max(LINE_COST)).sum::<usize>().max(LINE_COST)
}

/// `\()` ends a name and stands for nothing. Replacements stop once they have used up `room`.
fn substituted(text: &str, bindings: &[(&str, &str)], room: &mut usize) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\').filter(|_| *room > 0) {
        out += before;
        let name_length = after.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let (name, tail) = after.split_at(if after.starts_with(['@', '\\']) { 1 } else { name_length });
        rest = tail;
        match bindings.iter().find(|(parameter, _)| *parameter == name) {
            Some((_, value)) => {
                *room = room.saturating_sub(value.len());
                out += value;
                rest = tail.strip_prefix("\\()").unwrap_or(tail);
            }
            None => out.extend(["\\", name]),
        }
    }
    out + rest
}
