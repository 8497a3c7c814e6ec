//! The C library, which is embedded as source. A file of it is compiled only when a program reaches a name in it.
//!
//! A few names have a second, empty definition in [`ABSENT`], which serves unless something else brings in their file.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use isakit_assembler::{Names, may_provide};
use isakit_ir::{Linkage, Module, Symbol};
use isakit_source::{Diagnostic, Diagnostics};
use isakit_spec::image;

use crate::front::FrontEnds;

type File = (&'static str, &'static str);

const FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/libc.rs"));
/// Each name, in order, with the index of a file that defines it. `build.rs` says how they are found.
const NAMES: &[(&str, usize)] = include!(concat!(env!("OUT_DIR"), "/names.rs"));
const ABSENT: &str = "<libc>/src/absent.c";
/// The files and names that a platform's own library lacks, or has with other types.
const PRIVATE: [&str; 11] = [
    "alloca.c",
    "calendar.c",
    "clock.c",
    "locale.c",
    "rand.c",
    "region.c",
    "setjmp.c",
    "strftime.c",
    "long_double.c",
    "__classify",
    "strtold",
];
/// Only a whole program can do without printing floats, so an object has no need to ask for it.
const PASS_FLOATS: (&str, File) = ("__pass_floats", ("<libc>/object.c", "void __pass_floats(void) {}"));
const FLOAT_PRINTER: &str = "__format_float";

pub fn file(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?;
    FILES.iter().find(|file| file.0.ends_with(name) && Path::new(file.0) == path).map(|file| file.1)
}

pub fn is_in_library(name: &str) -> bool {
    definer(name).is_some()
}

fn definers(name: &str) -> impl Iterator<Item = File> {
    let from = &NAMES[NAMES.partition_point(|entry| entry.0 < name)..];
    from.iter().take_while(move |entry| entry.0 == name).map(|entry| FILES[entry.1])
}

fn definer(name: &str) -> Option<File> {
    definers(name).filter(|file| file.0 != ABSENT).last()
}

/// Tin's built-in forms and standard library call it, and mark what they call as lax. A program's own `extern` is for
/// it only if the rest of the executable is known not to define the name.
pub fn is_needed_by_tin(module: &Module, outside: Option<&Names>) -> bool {
    module.symbols().filter(|&symbol| module.linkage(symbol) == Linkage::Import).any(|symbol| {
        let name = module.name(symbol);
        matches!(symbol, Symbol::Function(id) if module.functions[id].traits.is_lax)
            || outside.is_some_and(|outside| !outside.defined.contains(name) && is_in_library(name))
    })
}

/// Links what the program reaches of the library, and hides from the linker all that nothing outside uses.
pub fn complete(
    module: &mut Module,
    front: &FrontEnds,
    outside: Option<&Names>,
    lower: impl Fn(&isakit_hir::Program) -> Module,
) -> Result<(), Diagnostics> {
    let in_assembly = BTreeSet::from_iter(module.assemblies().into_iter().flat_map(|it| it.names()).map(str::to_owned));
    let is_wanted = |name: &str| {
        name == image::ENTRY || in_assembly.contains(name) || outside.is_none_or(|outside| outside.uses(name))
    };
    let is_outside = |name: &str| outside.is_some_and(|outside| outside.defined.contains(name));
    let compile = |(path, text)| Ok(lower(&front.compile_library(path, text)?));
    let mut exports = exported_names(module);
    let wanted = outside
        .into_iter()
        .flat_map(Names::missing)
        .chain(in_assembly.iter().map(String::as_str).filter(|name| !is_outside(name)));
    for (name, file) in wanted.filter_map(|name| Some((name, definer(name)?))) {
        if !exports.contains(name) {
            link_part(module, compile(file)?, is_outside)?;
            exports = exported_names(module);
        }
    }
    let is_root = |&symbol: &Symbol| module.linkage(symbol) == Linkage::Export && is_wanted(module.name(symbol));
    let roots = Vec::from_iter(module.symbols().filter(is_root));
    let kept = module.symbols().filter(|&symbol| module.is_kept(symbol));
    link_reached(module, roots.iter().copied().chain(kept).collect(), outside, compile)?;
    let roots = HashSet::<Symbol>::from_iter(roots);
    for symbol in module.symbols() {
        let is_outside = is_outside(module.name(symbol));
        match (module.linkage(symbol), symbol) {
            (Linkage::Export, _) if is_outside && module.is_weak(symbol) => module.make_import(symbol),
            (Linkage::Export, _) if !is_outside && !roots.contains(&symbol) => {
                module.set_linkage(symbol, Linkage::Internal, false);
            }
            (Linkage::Import, _) if may_provide(module.name(symbol)) => {}
            (Linkage::Import, _) if outside.is_some() && !is_outside && module.is_weak(symbol) => {
                module.nullify(symbol)
            }
            _ => {}
        }
    }
    Ok(())
}

/// Gives an object its own copy of each part that it could not get from a platform's library. The copies of all objects
/// share the variables that are not `static`.
pub fn add_private_parts(
    module: &mut Module,
    front: &FrontEnds,
    lower: impl Fn(&isakit_hir::Program) -> Module,
) -> Result<(), Diagnostics> {
    let private_file = |name: &str| {
        let is_private = |file: &File| PRIVATE.iter().any(|&it| it == name || Path::new(file.0).ends_with(it));
        if name == PASS_FLOATS.0 { Some(PASS_FLOATS.1) } else { definer(name).filter(is_private) }
    };
    let (own, mut linked) = (exported_names(module), HashSet::new());
    loop {
        let imports = module.symbols().filter(|&symbol| module.linkage(symbol) == Linkage::Import);
        let Some((path, text)) = imports.filter_map(|it| private_file(module.name(it))).find(|it| linked.insert(it.0))
        else {
            break;
        };
        link_part(module, lower(&front.compile_library(path, text)?), |_| false)?;
    }
    for symbol in module.symbols() {
        if matches!(symbol, Symbol::Function(_))
            && module.linkage(symbol) == Linkage::Export
            && !own.contains(module.name(symbol))
        {
            module.set_linkage(symbol, Linkage::Internal, false);
        }
    }
    Ok(())
}

fn exported_names(module: &Module) -> HashSet<String> {
    let exports = module.symbols().filter(|&symbol| module.linkage(symbol) == Linkage::Export);
    exports.map(|symbol| module.name(symbol).to_owned()).collect()
}

fn link_reached(
    module: &mut Module,
    mut pending: Vec<Symbol>,
    outside: Option<&Names>,
    compile: impl Fn(File) -> Result<Module, Diagnostics>,
) -> Result<(), Diagnostics> {
    let is_outside = |name: &str| outside.is_some_and(|outside| outside.defined.contains(name));
    let absent = (ABSENT, file(Path::new(ABSENT)).expect("it is embedded"));
    // There is no telling what outside code passes to this.
    let is_alone = outside.is_some_and(|outside| *outside == Names::default());
    let is_optional = |name: &str| definers(name).any(|file| file.0 == ABSENT) && (is_alone || name != FLOAT_PRINTER);
    let (mut reached, mut postponed) = (HashSet::<Symbol>::from_iter(pending.iter().copied()), Vec::new());
    while let Some((symbol, is_last)) = pending.pop().zip(Some(false)).or_else(|| postponed.pop().zip(Some(true))) {
        let name = module.name(symbol);
        let is_missing = module.linkage(symbol) == Linkage::Import && !is_outside(name);
        if is_missing && !is_last && is_optional(name) {
            postponed.push(symbol);
            continue;
        }
        if let Some(file) = if is_last { Some(absent) } else { definer(name) }.filter(|_| is_missing) {
            link_part(module, compile(file)?, is_outside)?;
        }
        pending.extend(module.references(symbol).into_iter().filter(|&next| reached.insert(next)));
    }
    Ok(())
}

/// Links a part of the library. The program's own definitions win over its.
fn link_part(program: &mut Module, mut part: Module, is_outside: impl Fn(&str) -> bool) -> Result<(), Diagnostic> {
    let is_function = |symbol| matches!(symbol, Symbol::Function(_));
    let visible = program.symbols().filter(|&symbol| program.linkage(symbol) != Linkage::Internal);
    let visible: HashMap<&str, Symbol> = visible.map(|symbol| (program.name(symbol), symbol)).collect();
    part.functions.values_mut().for_each(|function| function.traits.is_library = function.linkage == Linkage::Export);
    for symbol in part.symbols() {
        let name = part.name(symbol);
        // The program may use the name for something else.
        let is_taken = visible.get(name).is_some_and(|&own| is_function(own) != is_function(symbol));
        match part.linkage(symbol) {
            Linkage::Export if is_outside(name) => part.make_import(symbol),
            Linkage::Export => {
                part.set_linkage(symbol, if is_taken { Linkage::Internal } else { Linkage::Export }, true)
            }
            _ => {}
        }
    }
    program.link(&part)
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
            for &(path, text) in FILES.iter().filter(|file| file.0.ends_with(".c") && file.0 != ABSENT) {
                let program = front.compile_library(path, text).map_err(|errors| texts.render(&errors, false));
                let module = isakit_hir::lower(&program.unwrap_or_else(|errors| panic!("{errors}")), false);
                let exports = module.symbols().filter(|&symbol| module.linkage(symbol) == Linkage::Export);
                let names = exports.map(|symbol| module.name(symbol));
                let missed = BTreeSet::from_iter(names.filter(|name| definer(name).is_none_or(|file| file.0 != path)));
                assert!(missed.is_empty(), "{path} on {isa}: {missed:?}");
            }
        }
    }
}
