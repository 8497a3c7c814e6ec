//! The preprocessor: reads files, obeys their directives and expands their macros.

mod condition;
mod define;
mod directive;
mod expand;
mod include;
mod predefined;
mod text;

use std::path::PathBuf;
use std::rc::Rc;

use bumpalo::Bump;
use isakit_source::{FileId, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::lexer::{Token, TokenKind, lex};
use crate::origin::{At, Checked, Mistake, Origins};
use define::Macro;
pub use text::Expanded;

/// How many tokens one file may read and make, with all its includes and expansions.
pub(crate) const MAX_TOKENS: usize = 1 << 23;

/// What the preprocessor leaves for the later stages.
#[derive(Default)]
pub struct Preprocessed<'a> {
    /// The last is [`TokenKind::End`].
    pub tokens: Vec<Token<'a>>,
    pub origins: Origins<'a>,
    /// From which token on each `#pragma pack` holds.
    pub packing: Vec<(usize, Option<u64>)>,
    pub warnings: Vec<Mistake>,
    /// For text, each pragma that a compiler must see, with the index of the token that follows it.
    pragmas: Vec<(usize, Span, String)>,
    headers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Compiling,
    /// What is no token passes through.
    Text,
    /// So do lines that are no directives, and a `#` or `##` that cannot be obeyed.
    Assembly,
}

struct Preprocessor<'a> {
    sources: &'a Sources,
    arena: &'a Bump,
    options: &'a Options<'a>,
    purpose: Purpose,
    /// The innermost is last.
    files: Vec<OpenFile<'a>>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token<'a>>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// The macros whose replacements are being read.
    active: FxHashSet<&'a str>,
    /// How many arguments are being expanded, one within another.
    depth: usize,
    in_condition: bool,
    /// A macro began the line, and nothing has come of it yet.
    is_line_empty: bool,
    /// Files that need not be read again: ever, or while a macro is defined.
    guards: FxHashMap<PathBuf, Option<&'a str>>,
    saved_macros: Vec<(String, Option<Rc<Macro<'a>>>)>,
    saved_packing: Vec<Option<u64>>,
    counter: u32,
    spent: usize,
    end: Token<'a>,
    output: Preprocessed<'a>,
}

struct OpenFile<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    conditionals: Vec<condition::Conditional>,
    found: include::Found,
    /// The name and the offset that `#line` may change.
    name: String,
    line_offset: i64,
}

/// Stops at the first mistake, as a missing header or macro would only cause more.
pub fn preprocess<'a>(
    sources: &'a Sources,
    file: FileId,
    options: &'a Options,
    purpose: Purpose,
    arena: &'a Bump,
) -> (Preprocessed<'a>, Option<Mistake>) {
    let length = sources.file(file).text.trim_end().len();
    let mut preprocessor = Preprocessor {
        sources,
        arena,
        options,
        purpose,
        files: Vec::new(),
        pending: Vec::new(),
        macros: define::built_in_macros(),
        active: FxHashSet::default(),
        depth: 0,
        in_condition: false,
        is_line_empty: false,
        guards: FxHashMap::default(),
        saved_macros: Vec::new(),
        saved_packing: Vec::new(),
        counter: 0,
        spent: 0,
        end: Token::new(TokenKind::End, "", Span::new(file, length..length)),
        output: Preprocessed::default(),
    };
    let mistake = preprocessor.run(file).err();
    preprocessor.output.tokens.push(preprocessor.end);
    (preprocessor.output, mistake)
}

impl<'a> Preprocessor<'a> {
    fn run(&mut self, file: FileId) -> Checked<()> {
        let Options { defines, undefines, includes, .. } = self.options;
        let lines = (undefines.iter().map(|name| format!("#undef {name}\n")))
            .chain((self.purpose == Purpose::Assembly).then(|| "#define __ASSEMBLER__ 1\n".to_owned()))
            .chain(defines.iter().map(|(name, value)| format!("#define {name} {value}\n")))
            .chain(includes.iter().map(|name| format!("#include \"{name}\"\n")));
        let command_line = self.sources.clone().add("<command line>", &String::from_iter(lines));
        let built_in = self.sources.clone().add("<built-in>", &predefined::text(self.options.model));
        for file in [file, command_line, built_in] {
            self.open(file, include::Found::default())?;
        }
        loop {
            let token = self.next_expanded()?;
            match token.kind {
                TokenKind::End => return Ok(()),
                _ if self.purpose != Purpose::Compiling => {
                    let starts_line = std::mem::take(&mut self.is_line_empty) || token.starts_line;
                    self.output.tokens.push(Token { starts_line, ..token });
                }
                TokenKind::Invalid if token.text.contains(['"', '\'']) => {
                    return self.at(&token).fail("this literal has no closing quote");
                }
                TokenKind::Invalid => {
                    return self.at(&token).fail(format!("the character {:?} has no meaning in C", token.text));
                }
                _ => self.output.tokens.push(Token { text: token.meaning(), ..token }),
            }
        }
    }

    fn open(&mut self, file: FileId, found: include::Found) -> Checked<()> {
        let source = self.sources.file(file);
        let tokens = lex(&source.text, file, self.arena);
        if let Some(last) = tokens.last() {
            self.spend(tokens.len(), self.at(last))?;
            if last.kind == TokenKind::OpenComment {
                return self.at(last).fail("this comment has no end");
            }
        }
        let name = source.name.clone();
        self.files.push(OpenFile { tokens, next: 0, conditionals: Vec::new(), found, name, line_offset: 0 });
        Ok(())
    }

    /// The next token, not yet expanded.
    fn next(&mut self) -> Checked<Token<'a>> {
        while let Some(mut token) = self.pending.pop() {
            if token.kind == TokenKind::EndOfMacro {
                self.active.remove(token.text);
                continue;
            }
            token.is_painted |= token.kind == TokenKind::Name && self.active.contains(token.text);
            return Ok(token);
        }
        loop {
            let is_last = self.files.len() == 1;
            let file = self.file();
            match file.tokens.get(file.next).copied() {
                Some(token) if token.starts_line && token.is("#") => self.directive()?,
                Some(token) => {
                    file.next += 1;
                    return Ok(token);
                }
                None => {
                    if let Some(open) = file.conditionals.last() {
                        return open.at.fail("this has no `#endif`");
                    } else if is_last {
                        return Ok(self.end);
                    }
                    self.files.pop();
                }
            }
        }
    }

    fn file(&mut self) -> &mut OpenFile<'a> {
        self.files.last_mut().expect("the first file is never closed")
    }

    fn at(&self, token: &Token) -> At {
        self.output.origins.at(token)
    }

    fn spend(&mut self, tokens: usize, at: At) -> Checked<()> {
        self.spent += tokens;
        if self.spent > MAX_TOKENS {
            return at.fail(format!("this file expands to more than the limit of {MAX_TOKENS} tokens"));
        }
        Ok(())
    }
}

/// The text of some tokens, with one space wherever there was any.
fn spell<'a>(tokens: &[Token<'a>], text_of: impl Fn(&Token<'a>) -> String) -> String {
    let spaced = |(index, token): (usize, &Token<'a>)| match index > 0 && token.follows_space {
        true => format!(" {}", text_of(token)),
        false => text_of(token),
    };
    tokens.iter().enumerate().map(spaced).collect()
}
