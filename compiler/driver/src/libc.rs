//! The C library, which is embedded as source. A file of it is compiled only when a program reaches a name in it.
//!
//! A file's names are found without compiling it, from the lines that begin with a letter or `_`: each that is not
//! `static`, `extern`, a `typedef` or a prototype defines the name before its first `(`, `[`, `=` or `;`.
//!
//! A few names have a second, empty definition in [`ABSENT`], which serves unless something else brings in their file.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use isakit_ir::{Linkage, Module, Symbol};
use isakit_source::{Diagnostic, Diagnostics};

use crate::Outside;
use crate::front::FrontEnds;

type File = (&'static str, &'static str);

const FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/libc.rs"));
const ABSENT: &str = "<libc>/src/absent.c";
const FLOAT_PRINTER: &str = "__format_float";

static DEFINERS: LazyLock<HashMap<&str, File>> =
    LazyLock::new(|| sources().flat_map(|file| defined_names(file.1).map(move |name| (name, file))).collect());

pub fn file(path: &Path) -> Option<&'static str> {
    FILES.iter().find(|file| Path::new(file.0) == path).map(|file| file.1)
}

fn sources() -> impl Iterator<Item = File> {
    FILES.iter().copied().filter(|file| file.0.ends_with(".c") && file.0 != ABSENT)
}

fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.lines().filter(move |line| line.starts_with(is_letter)).filter_map(move |line| {
        if ["static ", "extern ", "typedef "].iter().any(|word| line.starts_with(word)) {
            return None;
        }
        let line = line.split("//").next()?.trim_end();
        let line = line.rsplit_once(")) ").filter(|_| line.starts_with("__attribute__")).map_or(line, |split| split.1);
        let (head, tail) = line.split_at(line.find(['(', '[', '=', ';', '{'])?);
        // The name of a pointer to a function, or of a function that returns one, comes after a parenthesis.
        let (head, tail) = tail
            .strip_prefix("(*")
            .map_or(Some((head, tail)), |rest| Some(rest.split_at(rest.find(['(', '[', ')'])?)))?;
        let is_prototype = tail.starts_with('(') && line.ends_with(';');
        head.trim_end().rsplit(|letter| !is_letter(letter)).next().filter(|_| !is_prototype && !tail.starts_with('{'))
    })
}

/// Links what the program reaches of the library, and hides from the linker all that nothing outside uses.
pub fn complete(
    module: &mut Module,
    front: &FrontEnds,
    outside: Option<&Outside>,
    lower: impl Fn(&isakit_hir::Program) -> Module,
) -> Result<(), Diagnostics> {
    let is_wanted =
        |name: &str| name == isakit_spec::image::ENTRY || outside.is_none_or(|outside| outside.used.contains(name));
    let exports = module.symbols().filter(|&symbol| module.linkage(symbol) == Linkage::Export);
    let roots = HashSet::<Symbol>::from_iter(exports.filter(|&symbol| is_wanted(module.name(symbol))));
    let (mut pending, mut seen) =
        (Vec::from_iter(module.symbols().filter(|symbol| roots.contains(symbol))), roots.clone());
    let absent = (ABSENT, file(Path::new(ABSENT)).expect("it is embedded"));
    // There is no telling what outside code passes to this.
    let is_alone = outside.is_some_and(|outside| outside.defined.is_empty());
    let is_optional =
        |name: &str| defined_names(absent.1).any(|own| own == name) && (is_alone || name != FLOAT_PRINTER);
    let mut postponed = Vec::new();
    while let Some((symbol, is_last)) = pending.pop().zip(Some(false)).or_else(|| postponed.pop().zip(Some(true))) {
        let name = module.name(symbol);
        let is_missing =
            module.linkage(symbol) == Linkage::Import && outside.is_none_or(|outside| !outside.defined.contains(name));
        if is_missing && !is_last && is_optional(name) {
            postponed.push(symbol);
            continue;
        }
        if let Some(&(path, text)) = if is_last { Some(&absent) } else { DEFINERS.get(name) }.filter(|_| is_missing) {
            let mut part = lower(&front.compile_library(path, text)?);
            yield_to(&mut part, module, symbol, outside);
            module.link(&part)?;
        }
        pending.extend(module.references(symbol).into_iter().filter(|&next| seen.insert(next)));
    }
    for symbol in module.symbols().filter(|symbol| !roots.contains(symbol)) {
        if module.linkage(symbol) == Linkage::Export {
            module.set_linkage(symbol, Linkage::Internal, false);
        }
    }
    Ok(())
}

/// Lets the program's own definitions win over those of a part of the library.
fn yield_to(part: &mut Module, program: &Module, wanted: Symbol, outside: Option<&Outside>) {
    let is_function = |symbol| matches!(symbol, Symbol::Function(_));
    let visible = program.symbols().filter(|&symbol| program.linkage(symbol) != Linkage::Internal);
    let visible: HashMap<&str, Symbol> = visible.map(|symbol| (program.name(symbol), symbol)).collect();
    for symbol in part.symbols() {
        let name = part.name(symbol);
        // The program may use the name for something else.
        let is_taken = visible.get(name).is_some_and(|&own| own != wanted && is_function(own) != is_function(symbol));
        match part.linkage(symbol) {
            Linkage::Export if outside.is_some_and(|outside| outside.defined.contains(name)) => {
                part.make_import(symbol)
            }
            Linkage::Export => {
                part.set_linkage(symbol, if is_taken { Linkage::Internal } else { Linkage::Export }, true)
            }
            _ => {}
        }
    }
}

/// Other compilers for a platform pass structs, floats and further arguments in ways that this one does not.
pub fn check_abi(module: &Module) -> Result<(), Diagnostics> {
    let reached = module.reachable().0.into_iter().map(|id| &module.functions[id]);
    let crossing = reached.filter(|function| function.traits.is_private_abi && function.linkage != Linkage::Internal);
    let refuse = |function: &isakit_ir::Function| {
        let name = &function.name;
        let message = match function.linkage {
            Linkage::Import => format!("`{name}` is not defined in the files that are compiled with this one"),
            _ => format!("`{name}` cannot be called from outside the files that are compiled with it"),
        };
        let error = function.span.map_or_else(|| Diagnostic::new(&message), |span| Diagnostic::at(span, &message));
        error.help("passing structs, floats or `...` by this platform's convention is not supported")
    };
    let errors: Diagnostics = crossing.map(refuse).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use isakit_source::Sources;
    use isakit_spec::load;

    use super::*;
    use crate::{Compiler, Options};

    #[test]
    fn every_definition_is_found_without_compiling() {
        for isa in ["rv32im", "cisc16"] {
            let (mut texts, options) = (Sources::default(), Options::default());
            let compiler = Compiler::new(load(&mut texts, isa, &[]).unwrap().into()).unwrap();
            let front = FrontEnds::new(&texts, compiler.model(), &options);
            for (path, text) in sources() {
                let program = front.compile_library(path, text).map_err(|errors| texts.render(&errors, false));
                let module = isakit_hir::lower(&program.unwrap_or_else(|errors| panic!("{errors}")), false);
                let exports = module.symbols().filter(|&symbol| module.linkage(symbol) == Linkage::Export);
                let names = exports.map(|symbol| module.name(symbol));
                let missed =
                    BTreeSet::from_iter(names.filter(|name| DEFINERS.get(name).is_none_or(|file| file.0 != path)));
                assert!(missed.is_empty(), "{path} on {isa}: {missed:?}");
            }
        }
    }
}
