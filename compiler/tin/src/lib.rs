//! The front end of Tin: text to tokens, to a syntax tree, to typed HIR. `docs/tin.md` describes the language.

pub mod ast;
mod check;
mod lexer;
mod load;
mod outline;
mod parser;
pub mod random;

use isakit_ir::DataModel;
use isakit_source::{Diagnostics, FileId, Line, Sources};

pub use lexer::{Token, TokenKind};

/// The tokens of a file. The last is [`TokenKind::End`].
pub fn tokens(sources: &Sources, file: FileId) -> Result<Vec<Token<'_>>, Diagnostics> {
    let mut errors = Vec::new();
    let tokens = lexer::lex(&sources.file(file).text, file, &mut errors);
    finish(tokens, errors)
}

pub fn parse(sources: &Sources, file: FileId) -> Result<ast::File<'_>, Diagnostics> {
    let mut errors = Vec::new();
    let tree = parse_leniently(sources, file, &mut errors);
    finish(tree, errors)
}

/// Checks a file and its imports, and lays them out for a data model. Mistakes of syntax do not hide those of types in
/// other functions.
pub fn compile(sources: &Sources, file: FileId, model: DataModel) -> Result<isakit_hir::Program, Diagnostics> {
    compile_together(sources, &[file], model)
}

/// The same for several files, which share what they import. Their `export` and `extern` names are left to be linked.
pub fn compile_together(
    sources: &Sources,
    files: &[FileId],
    model: DataModel,
) -> Result<isakit_hir::Program, Diagnostics> {
    let mut errors = Vec::new();
    let modules = load::load(sources, files, &mut errors);
    let program = check::check(&modules, model, &mut errors);
    finish(program, errors)
}

/// What must be known of files that compile, in order to split their arrays. Their words are added to `names`.
pub fn layout_unit(
    sources: &Sources,
    files: &[FileId],
    model: DataModel,
    names: &mut isakit_layout::Names,
) -> isakit_layout::unit::Unit {
    let modules = load::load(sources, files, &mut Vec::new());
    check::layout_unit(sources, &modules, model, names)
}

/// One token to a line, each with its line number and its kind.
pub fn dump_tokens(sources: &Sources, file: FileId) -> Result<Vec<Line>, Diagnostics> {
    let line =
        |token: &Token| Line { text: format!("{:<5} {token}", sources.line(token.span)), spans: vec![token.span] };
    Ok(tokens(sources, file)?.iter().map(line).collect())
}

pub fn dump_ast(sources: &Sources, file: FileId) -> Result<String, Diagnostics> {
    Ok(parse(sources, file)?.to_string())
}

fn parse_leniently<'a>(sources: &'a Sources, file: FileId, errors: &mut Diagnostics) -> ast::File<'a> {
    let tokens = lexer::lex(&sources.file(file).text, file, errors);
    parser::parse(&tokens, errors)
}

/// The result, or the errors in the order of the text.
fn finish<T>(result: T, mut errors: Diagnostics) -> Result<T, Diagnostics> {
    errors.sort_by_key(|error| error.labels.first().map(|(span, _)| *span));
    errors.dedup();
    if errors.is_empty() { Ok(result) } else { Err(errors) }
}
