//! Hands each file to the front end of its language.

use std::path::Path;

use isakit_hir::{Outline, Program};
use isakit_source::{Diagnostics, FileId, Line, Sources};

use crate::{Model, Options, for_each_file, libc};

pub struct FrontEnds<'a> {
    pub sources: &'a Sources,
    model: Model,
    options: &'a Options,
    /// The platform's, and then the user's.
    defines: Vec<(String, String)>,
    platform_defines: Vec<(String, String)>,
}

impl<'a> FrontEnds<'a> {
    pub fn new(sources: &'a Sources, model: Model, options: &'a Options) -> FrontEnds<'a> {
        let mut defines = Vec::new();
        if let Some(calls) = model.platform.map(isakit_spec::Platform::system_calls) {
            let numbers = [("read", calls.read), ("write", calls.write), ("brk", calls.brk), ("exit", calls.exit)];
            defines.extend(numbers.map(|(name, number)| (format!("__NR_{name}"), number.to_string())));
        }
        let named = model.platform.into_iter().flat_map(isakit_spec::Platform::macros);
        defines.extend(named.map(|&(name, value)| (name.to_owned(), value.to_owned())));
        let platform_defines = defines.clone();
        defines.retain(|(name, _)| !options.undefines.contains(name));
        defines.extend(options.defines.iter().cloned());
        FrontEnds { sources, model, options, defines, platform_defines }
    }

    pub fn is_c(&self, file: FileId) -> bool {
        let extension = Path::new(&self.sources.file(file).name).extension();
        extension.is_some_and(|extension| extension.eq_ignore_ascii_case("c")) || self.options.other_c.contains(&file)
    }

    /// A program for each C file, and one for all of the Tin files, which may import each other or the same file.
    pub fn compile(&self, files: &[FileId], warnings: &mut Diagnostics) -> Result<Vec<Program>, Diagnostics> {
        let tin = Vec::from_iter(files.iter().copied().filter(|&file| !self.is_c(file)));
        let firsts = files.iter().copied().filter(|&file| self.is_c(file) || file == tin[0]);
        for_each_file(&Vec::from_iter(firsts), |file| match self.is_c(file) {
            true => isakit_c::compile(self.sources, file, &self.c_options(), warnings),
            false => isakit_tin::compile_together(self.sources, &tin, self.model.data),
        })
    }

    /// The library sees none of the program's folders or macros.
    pub fn compile_library(&self, name: &str, text: &str) -> Result<Program, Diagnostics> {
        let defines = &self.platform_defines;
        let options =
            isakit_c::Options { include_dirs: &[], defines, undefines: &[], includes: &[], ..self.c_options() };
        isakit_c::compile(self.sources, self.sources.clone().add(name, text), &options, &mut Vec::new())
    }

    pub fn tokens(&self, file: FileId) -> Result<Vec<Line>, Diagnostics> {
        match self.is_c(file) {
            true => isakit_c::dump_tokens(self.sources, file, &self.c_options()),
            false => isakit_tin::dump_tokens(self.sources, file),
        }
    }

    /// Each item at the top of the file, with its name.
    pub fn outlines(&self, file: FileId) -> Result<Vec<(String, Outline)>, Diagnostics> {
        match self.is_c(file) {
            true => isakit_c::outlines(self.sources, file, &self.c_options()),
            false => Ok(isakit_tin::parse(self.sources, file)?.outlines()),
        }
    }

    pub fn c_options(&self) -> isakit_c::Options<'_> {
        let Options { include_dirs, undefines, includes, .. } = self.options;
        isakit_c::Options {
            model: self.model.data,
            include_dirs,
            defines: &self.defines,
            undefines,
            includes,
            embedded: libc::file,
        }
    }
}
