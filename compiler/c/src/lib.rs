//! The front end of C: text to preprocessed tokens, to a syntax tree, to typed HIR. `docs/c.md` describes the language.

mod ast;
mod check;
mod layout;
mod lexer;
mod literal;
mod origin;
mod outline;
mod parser;
mod preprocess;
mod types;

use std::path::{Path, PathBuf};

use bumpalo::Bump;
use isakit_hir::Outline;
use isakit_ir::DataModel;
use isakit_source::stored::checksum;
use isakit_source::{Diagnostic, Diagnostics, FileId, Line, Sources};

pub use layout::Neighbours;
use origin::Mistake;
pub use preprocess::Expanded;
use preprocess::{Preprocessed, Purpose};

/// The folder of embedded files that is searched for headers last. The path of every embedded file begins with `<`.
pub const LIBRARY_HEADERS: &str = "<libc>/include";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub model: DataModel,
    pub include_dirs: &'a [PathBuf],
    /// Macros, each with its replacement.
    pub defines: &'a [(String, String)],
    /// Predefined macros to forget before those.
    pub undefines: &'a [String],
    /// Headers to read before the file.
    pub includes: &'a [String],
    /// The text of an embedded file.
    pub embedded: fn(&Path) -> Option<&'static str>,
}

/// Checks a file and lays it out for a data model. The files that it includes are added to `sources`.
pub fn compile(
    sources: &Sources,
    file: FileId,
    options: &Options,
    warnings: &mut Diagnostics,
) -> Result<isakit_hir::Program, Diagnostics> {
    with_tokens(sources, file, options, |input| {
        let mut found = std::mem::take(&mut input.warnings);
        let program = check::check(
            &parser::parse(input)?,
            options.model,
            checksum(sources.file(file).text.as_bytes()) as u32,
            &mut found,
        )?;
        warnings.extend(found.into_iter().filter_map(|warning| Some(input.origins.explain(warning)?.into_warning())));
        Ok(program)
    })
}

/// What must be known of a file that compiles, in order to split its arrays. Its words are added to `names`.
pub fn layout_unit(
    sources: &Sources,
    file: FileId,
    options: &Options,
    neighbours: &Neighbours,
    names: &mut isakit_layout::Names,
) -> Result<isakit_layout::unit::Unit, Diagnostics> {
    options.defines.iter().for_each(|(name, _)| names.reserve(name));
    with_tokens(sources, file, options, |input| {
        let (declarations, text) = (parser::parse(input)?, layout::Text::new(sources, file, input, names));
        Ok(layout::lower(&declarations, check::take_notes(&declarations, options.model), text, neighbours, names))
    })
}

/// Only preprocesses a file. Assembly may hold what is no token of C's, and comments that begin with `#`.
pub fn expand(
    sources: &Sources,
    file: FileId,
    options: &Options,
    is_assembly: bool,
    warnings: &mut Diagnostics,
) -> Result<Expanded, Diagnostics> {
    let arena = Bump::new();
    let purpose = if is_assembly { Purpose::Assembly } else { Purpose::Text };
    let (mut input, mistake) = preprocess::preprocess(sources, file, options, purpose, &arena);
    let found = std::mem::take(&mut input.warnings).into_iter().filter_map(|warning| input.origins.explain(warning));
    warnings.extend(found.map(Diagnostic::into_warning));
    match mistake {
        Some(mistake) => Err(Vec::from_iter(input.origins.explain(mistake))),
        None => Ok(Expanded::new(sources, &input)),
    }
}

/// One preprocessed token to a line, each with its line number and its kind.
pub fn dump_tokens(sources: &Sources, file: FileId, options: &Options) -> Result<Vec<Line>, Diagnostics> {
    with_tokens(sources, file, options, |input| {
        let line = |token: &lexer::Token| {
            let (span, kind) = (input.origins.at(token).span, format!("{:?}", token.kind).to_lowercase());
            let text = format!("{:<5} {kind:<10} {}", sources.line(span), token.text).trim_end().to_owned();
            Line { text, spans: vec![span] }
        };
        Ok(input.tokens.iter().map(line).collect())
    })
}

/// The syntax tree of each declaration outside the library's headers, with the first name that it declares.
pub fn outlines(sources: &Sources, file: FileId, options: &Options) -> Result<Vec<(String, Outline)>, Diagnostics> {
    let named = |declaration: &ast::Declaration| {
        let (name, at) = match declaration {
            ast::Declaration::Names(base, names) => (names.first().and_then(|first| first.0.name), base.at),
            ast::Declaration::Function(function) => (function.declarator.name, function.declarator.at),
            ast::Declaration::Assembly(source) => (None, source.at),
            ast::Declaration::StaticAssert(condition, _) => (None, condition.at),
        };
        let is_own = !sources.file(at.span.file).name.starts_with(LIBRARY_HEADERS);
        is_own.then(|| (name.map_or("", |name| name.text).to_owned(), outline::declaration(declaration)))
    };
    with_tokens(sources, file, options, |input| Ok(parser::parse(input)?.iter().filter_map(named).collect()))
}

fn with_tokens<T>(
    sources: &Sources,
    file: FileId,
    options: &Options,
    work: impl FnOnce(&mut Preprocessed) -> Result<T, Vec<Mistake>>,
) -> Result<T, Diagnostics> {
    let arena = Bump::new();
    let (mut input, mistake) = preprocess::preprocess(sources, file, options, Purpose::Compiling, &arena);
    let result = mistake.map_or_else(|| work(&mut input), |mistake| Err(vec![mistake]));
    result.map_err(|mistakes| mistakes.into_iter().filter_map(|mistake| input.origins.explain(mistake)).collect())
}
