//! Finds, reads and parses the files that a program imports. Each is read once, by however many paths it is reached.

use std::io;
use std::path::{Path, PathBuf};

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources, Span};
use rustc_hash::FxHashMap;

use crate::ast::{File, Import, ItemKind};

macro_rules! library {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../library/", $name, ".tin")))),*] };
}

/// The standard library: the name and the text of each module.
const LIBRARY: &[(&str, &str)] = library!["c", "io", "list", "math", "memory", "random", "region", "sort", "text"];

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct ModuleId(u32);
entity_impl!(ModuleId, "module");

pub(crate) struct Module<'a> {
    pub file: FileId,
    pub tree: File<'a>,
    /// What its first importer calls it. A file that the command names has none.
    pub name: Option<&'a str>,
    pub is_library: bool,
    /// The module of each import that was found, by the span of its path.
    pub imports: FxHashMap<Span, ModuleId>,
}

pub(crate) type Modules<'a> = PrimaryMap<ModuleId, Module<'a>>;

struct Loader<'a, 'e> {
    sources: &'a Sources,
    modules: Modules<'a>,
    by_path: FxHashMap<PathBuf, ModuleId>,
    errors: &'e mut Diagnostics,
}

pub(crate) fn load<'a>(sources: &'a Sources, roots: &[FileId], errors: &mut Diagnostics) -> Modules<'a> {
    let mut loader = Loader { sources, modules: Modules::new(), by_path: FxHashMap::default(), errors };
    for &root in roots {
        let key = identity(sources, Path::new(&sources.file(root).name));
        if !loader.by_path.contains_key(&key) {
            loader.add(key, root, None, false);
        }
    }
    let mut next = 0;
    while next < loader.modules.len() {
        loader.follow_imports(ModuleId::new(next));
        next += 1;
    }
    loader.modules
}

pub(crate) fn is_in_library(name: &str) -> bool {
    LIBRARY.iter().any(|module| module.0 == name)
}

/// A text that is in no file is known by its name.
fn identity(sources: &Sources, path: &Path) -> PathBuf {
    sources.locate(path).unwrap_or_else(|| path.into())
}

impl<'a> Loader<'a, '_> {
    fn add(&mut self, key: PathBuf, file: FileId, name: Option<&'a str>, is_library: bool) -> ModuleId {
        let tree = crate::parse_leniently(self.sources, file, self.errors);
        let id = self.modules.push(Module { file, tree, name, is_library, imports: FxHashMap::default() });
        self.by_path.insert(key, id);
        id
    }

    fn follow_imports(&mut self, importer: ModuleId) {
        let imports = self.modules[importer].tree.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Import(import) => Some((item.name.text, import.clone())),
            _ => None,
        });
        for (name, import) in Vec::from_iter(imports) {
            let found = if import.is_library { self.library(name, &import) } else { self.file(name, &import) };
            match found {
                Ok(id) => _ = self.modules[importer].imports.insert(import.span, id),
                Err(error) => self.errors.push(error),
            }
        }
    }

    fn library(&mut self, name: &'a str, import: &Import) -> Result<ModuleId, Diagnostic> {
        let Some(&(own_name, text)) = LIBRARY.iter().find(|module| module.0 == import.path) else {
            let names = Vec::from_iter(LIBRARY.iter().map(|module| module.0));
            return Err(Diagnostic::at(import.span, format!("the standard library has no module `{}`", import.path))
                .help(format!("its modules are `{}`", names.join("`, `")))
                .help(format!("a file of your own is imported as `import \"{name}.tin\";`")));
        };
        let path = format!("<tin>/{own_name}.tin");
        if let Some(&id) = self.by_path.get(Path::new(&path)) {
            return Ok(id);
        }
        let file = self.sources.clone().add(&path, text);
        Ok(self.add(path.into(), file, Some(own_name), true))
    }

    fn file(&mut self, name: &'a str, import: &Import) -> Result<ModuleId, Diagnostic> {
        let folder = Path::new(&self.sources.file(import.span.file).name).parent().unwrap_or(Path::new(""));
        let path = folder.join(&import.path);
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tin")) {
            let error = Diagnostic::at(import.span, "the name of an imported file ends in `.tin`");
            return Err(error.help("C and assembly are named in the command, and reached with `extern`"));
        }
        let key = identity(self.sources, &path);
        if let Some(&id) = self.by_path.get(&key) {
            return Ok(id);
        }
        // Reading a pipe or a device might never end.
        let loaded = match self.sources.locate(&path) {
            Some(_) => self.sources.clone().load(&path),
            None => self.sources.admit(&path).and(path.metadata()).and(Err(io::Error::other("it is not a file"))),
        };
        let file = loaded.map_err(|cause| {
            Diagnostic::at(import.span, format!("cannot read `{}`: {cause}", path.display()))
                .help("a path starts from the folder of the file that imports it")
        })?;
        Ok(self.add(key, file, Some(name), false))
    }
}
