//! The IR that an object carries beside its code, so that a later link can optimise it with the rest of the program.
//!
//! It is stored as the front ends leave it, before any pass. They lower loops and values one way for `-O0` and another
//! for the other levels, so both are kept, and the link gives just the code that compiling the sources there would.

use std::path::Path;

use isakit_assembler::Names;
use isakit_ir::debug::Variables;
use isakit_ir::{DataModel, FORMAT_VERSION, Module};
use isakit_source::stored::{StoredFile, Unreadable, seal, unseal};
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};
use isakit_spec::{Machine, Platform};
use serde::{Deserialize, Serialize};

use crate::{Level, Model, Options, gather, start};

const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::Os];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectIr {
    /// What errors call the object.
    #[serde(skip)]
    name: String,
    machine: String,
    model: DataModel,
    platform: Option<u16>,
    level: u8,
    /// The `--registers` that it was compiled with.
    pub registers: Option<usize>,
    pub names: Names,
    pub(crate) has_c: bool,
    /// The function to start at and its arguments, if `--entry` or `--arg` chose them.
    pub(crate) start: Option<(String, Vec<i128>)>,
    /// What relative names of sources count from.
    folder: String,
    files: Vec<StoredFile>,
    /// For `-O0`, and for the rest.
    modules: [Vec<u8>; 2],
}

impl ObjectIr {
    pub fn compile(
        sources: &Sources,
        files: &[FileId],
        machine: &Machine,
        options: &Options,
        registers: Option<usize>,
        folder: &str,
    ) -> Result<ObjectIr, Diagnostics> {
        let model = Model::of(machine);
        let (programs, has_c) = gather::translate(sources, files, model, options, &mut Vec::new())?;
        let [plain, rewritten] = [false, true].map(|rewrite| {
            gather::lower(
                &programs,
                model,
                isakit_hir::Manner { rewrite, variables: Variables::Described, keeps_journals: false },
            )
        });
        let (plain, rewritten) = (plain?, rewritten?);
        let is_chosen = options.entry.is_some() || !options.args.is_empty();
        let entry = start::find_entry(&plain, options)?.filter(|_| is_chosen);
        let start = entry.map(|entry| (plain.functions[entry].name.clone(), options.args.clone()));
        let names = gather::names(&plain);
        let (modules, files) = sources.storing(|| [plain, rewritten].map(Module::into_bytes));
        Ok(ObjectIr {
            name: String::new(),
            machine: machine.name.clone(),
            model: model.data,
            platform: model.platform.map(Platform::elf_machine),
            level: options.level as u8,
            registers,
            names,
            has_c,
            start,
            folder: if files.iter().any(is_relative) { folder } else { "" }.to_owned(),
            files,
            modules,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        seal(FORMAT_VERSION, &postcard::to_stdvec(self).expect("an object's IR can be serialised"))
    }

    /// None if it is of another version. `folder` is the one that this run's relative names count from.
    pub fn read(name: &str, bytes: &[u8], folder: &str) -> Result<Option<ObjectIr>, Diagnostic> {
        let body = match unseal(FORMAT_VERSION, bytes) {
            Err(Unreadable::Version(_)) => return Ok(None),
            body => body.ok(),
        };
        let object = body.and_then(|body| postcard::from_bytes::<ObjectIr>(body).ok());
        let mut object = object.filter(|it| usize::from(it.level) < LEVELS.len()).ok_or_else(|| damaged(name))?;
        for file in object.files.iter_mut().filter(|file| object.folder != folder && is_relative(file)) {
            let path = Path::new(&object.folder).join(&file.name);
            file.name = path.strip_prefix(folder).unwrap_or(&path).display().to_string();
        }
        Ok(Some(ObjectIr { name: name.to_owned(), ..object }))
    }

    /// The level that it was compiled at.
    pub fn level(&self) -> Level {
        LEVELS[usize::from(self.level)]
    }

    pub(crate) fn module(
        &self,
        sources: &Sources,
        model: Model,
        rewrite: bool,
        variables: Variables,
    ) -> Result<Module, Diagnostic> {
        if (self.model, self.platform) != (model.data, model.platform.map(Platform::elf_machine)) {
            let message = format!(
                "{}: this object file was made for {}, with another data model or platform",
                self.name, self.machine
            );
            return Err(Diagnostic::new(message).help("build it again for this machine"));
        }
        let module = sources.restoring(&self.files, || Module::from_bytes(&self.modules[usize::from(rewrite)]));
        let mut module = module.ok_or_else(|| damaged(&self.name))?;
        for debugging in module.functions.values_mut().map(|function| &mut function.debugging) {
            match variables {
                Variables::Omitted => *debugging = Default::default(),
                Variables::Described => {}
                Variables::InMemory => debugging.keeps_variables = true,
            }
        }
        Ok(module)
    }
}

/// The names of embedded files begin with `<`.
fn is_relative(file: &StoredFile) -> bool {
    !file.name.starts_with('<') && Path::new(&file.name).is_relative()
}

fn damaged(name: &str) -> Diagnostic {
    Diagnostic::new(format!("{name}: the IR in this object file is damaged")).help("build it again")
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "struct s { int a[3]; } g = {{1, 2}}, *p = &g; int f(int);\n\
        int sum(int n) { struct s t = *p; for (int i = 0; i < n; i++) t.a[i % 3] += f(i) / n; return t.a[1]; }";

    /// The checksum is passed by, so that every change reaches the reader.
    #[test]
    fn no_change_to_stored_ir_makes_reading_it_panic() {
        let mut sources = Sources::default();
        let (machine, file) = (isakit_spec::load(&mut sources, "risc32", &[]).unwrap(), sources.add("<a>.c", TEXT));
        let mut object = ObjectIr::compile(&sources, &[file], &machine, &Options::default(), None, ".").unwrap();
        let is_read =
            |it: &ObjectIr| it.module(&Sources::default(), Model::of(&machine), true, Variables::Described).is_ok();
        assert!(is_read(&object));
        for index in 0..object.modules[1].len() {
            for bit in [1, 2, 0x10, 0x80] {
                object.modules[1][index] ^= bit;
                is_read(&object);
                object.modules[1][index] ^= bit;
            }
        }
    }
}
