//! Finds the file that an `#include` names.

use std::path::{Path, PathBuf};

use super::condition::include_guard;
use super::{Preprocessor, spell};
use crate::lexer::{Token, TokenKind};
use crate::origin::{At, Checked};

const MAX_DEPTH: usize = 200;

#[derive(Default)]
pub(super) struct Found {
    /// The same by whatever path the file was reached.
    pub key: PathBuf,
    path: PathBuf,
    embedded: Option<&'static str>,
    /// Where `#include_next` goes on among the folders.
    next_folder: usize,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn include(&mut self, tokens: &[Token<'a>], is_next: bool, at: At) -> Checked<()> {
        let (name, is_quoted) = self.header_name(tokens, at)?;
        let Some(found) = self.find(&name, is_quoted, is_next, at) else {
            let beside = Path::new(&self.sources.file(at.span.file).name).with_file_name(&name);
            let help = self
                .sources
                .admit(&beside)
                .map_or_else(|it| it.to_string(), |()| "`-I` adds a folder to search".into());
            return Err(at.error(format!("cannot find the header `{name}`")).help(help));
        };
        if self.guards.get(&found.key).is_some_and(|guard| guard.is_none_or(|name| self.macros.contains_key(name))) {
            return Ok(());
        }
        if self.files.len() > MAX_DEPTH {
            return at.fail(format!("includes are nested deeper than the limit of {MAX_DEPTH}"));
        }
        let file = match found.embedded {
            Some(text) => self.sources.clone().add(found.path.display().to_string(), text),
            None => {
                let name = found.path.display().to_string();
                if !self.output.headers.contains(&name) {
                    self.output.headers.push(name);
                }
                let loaded = self.sources.clone().load(&found.path);
                loaded.or_else(|cause| at.fail(format!("cannot read `{}`: {cause}", found.path.display())))?
            }
        };
        // Reading even an empty file takes time.
        self.spend(self.sources.file(file).text.len() / 16 + 64, at)?;
        self.output.origins.add_include(file, at.span);
        let key = found.key.clone();
        self.open(file, found)?;
        if let Some(guard) = include_guard(&self.file().tokens) {
            self.guards.insert(key, Some(guard));
        }
        Ok(())
    }

    pub(super) fn has_include(&mut self, tokens: &[Token<'a>], at: At) -> Checked<bool> {
        let (name, is_quoted) = self.header_name(tokens, at)?;
        Ok(self.find(&name, is_quoted, false, at).is_some())
    }

    /// The name, and whether it is in quotes.
    fn header_name(&mut self, tokens: &[Token<'a>], at: At) -> Checked<(String, bool)> {
        let is_computed = tokens.first().is_some_and(|first| first.kind == TokenKind::Name);
        let tokens = if is_computed { &self.expand_all(tokens, at)? } else { tokens };
        match (tokens.first(), tokens.iter().position(|token| token.is(">"))) {
            (Some(name), _) if name.kind == TokenKind::String => Ok((name.text.trim_matches('"').to_owned(), true)),
            (Some(open), Some(close)) if open.is("<") => {
                Ok((spell(&tokens[1..close], |token| token.text.into()), false))
            }
            _ => at.fail("a header is named as \"file.h\" or <file.h>"),
        }
    }

    /// Looks beside the file that asks, then in the folders, and then in the library.
    fn find(&self, name: &str, is_quoted: bool, is_next: bool, at: At) -> Option<Found> {
        let includer = self.sources.file(at.span.file).name.as_str();
        let is_embedded = includer.starts_with('<') && includer.contains('/');
        let embedded = |path: PathBuf| {
            let text = (self.options.embedded)(&path)?;
            Some(Found { key: path.clone(), path, embedded: Some(text), next_folder: usize::MAX })
        };
        let in_folder = |folder: &Path, next_folder| {
            let path = folder.join(name);
            if is_embedded {
                return embedded(path);
            }
            let key = self.sources.locate(&path)?;
            Some(Found { key, path, embedded: None, next_folder })
        };
        let beside = Path::new(includer).parent().filter(|_| is_quoted && !is_next);
        let skipped = self.files.last().filter(|_| is_next).map_or(0, |file| file.found.next_folder);
        let mut folders = self.options.include_dirs.iter().enumerate().skip(skipped);
        beside
            .and_then(|folder| in_folder(folder, 0))
            .or_else(|| folders.find_map(|(index, folder)| in_folder(folder, index + 1)))
            .or_else(|| embedded(Path::new(crate::LIBRARY_HEADERS).join(name)))
    }
}
