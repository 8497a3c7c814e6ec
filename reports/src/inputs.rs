//! The files of one program, read and sorted by kind.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};

const MAX_BINARY_BYTES: u64 = 256 << 20;
const KINDS: &str = "inputs are C (.c), Tin (.tin), assembly (.s, .S, .asm), objects and ELF executables";

/// Either an executable alone, or any mix of the other kinds.
#[derive(Debug, Default)]
pub struct Inputs {
    /// What reports call the program: the path of its folder or first file.
    pub name: String,
    pub paths: Vec<PathBuf>,
    /// C and Tin, which are compiled together.
    pub compiled: Vec<FileId>,
    /// In the order given, which is the order in which they are linked.
    pub(crate) parts: Vec<Part>,
    pub(crate) executable: Option<Binary>,
}

/// An input that goes to the linker without being compiled.
#[derive(Debug)]
pub(crate) enum Part {
    Assembly(FileId),
    Object(Binary),
}

#[derive(Debug)]
pub(crate) struct Binary {
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Tin,
    Assembly,
    C,
}

impl Inputs {
    pub fn read(sources: &mut Sources, paths: &[PathBuf]) -> Result<Inputs, Diagnostics> {
        let name = paths.first().map(|path| path.display().to_string()).unwrap_or_default();
        let mut inputs = Inputs { name, paths: paths.to_vec(), ..Inputs::default() };
        let mut errors: Diagnostics = paths.iter().filter_map(|path| inputs.add(sources, path).err()).collect();
        if let Some(executable) = inputs.executable.as_ref().filter(|_| paths.len() > 1) {
            let message = format!("`{}` is an executable, so it cannot be linked with other files", executable.name);
            errors.push(Diagnostic::new(message));
        }
        if errors.is_empty() { Ok(inputs) } else { Err(errors) }
    }

    /// Reads one file, or the sources that lie directly in a folder, in the order of their names.
    pub fn read_file_or_folder(sources: &mut Sources, path: &Path) -> Result<Inputs, Diagnostics> {
        if !path.is_dir() {
            return Inputs::read(sources, &[path.to_owned()]);
        }
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(|cause| unreadable(path, cause))?;
        // Editors and archivers leave hidden files with the same extension beside a source.
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        paths.retain(|path| language(path).is_some() && !is_hidden(path) && !path.is_dir());
        paths.sort();
        if paths.is_empty() {
            let message = format!("the folder `{}` holds no C, Tin or assembly files", path.display());
            return Err(Diagnostic::new(message).into());
        }
        Ok(Inputs { name: path.display().to_string(), ..Inputs::read(sources, &paths)? })
    }

    pub fn has_compiled(&self) -> bool {
        !self.compiled.is_empty()
    }

    pub fn has_c(&self) -> bool {
        self.paths.iter().any(|path| language(path) == Some(Language::C))
    }

    pub fn has_assembly(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Assembly(_)))
    }

    pub fn is_only_compiled(&self) -> bool {
        self.compiled.len() == self.paths.len()
    }

    /// Whether the input is a single object or executable.
    pub fn is_one_binary(&self) -> bool {
        self.paths.len() == 1 && !self.has_compiled() && !self.has_assembly()
    }

    pub fn is_executable(&self) -> bool {
        self.executable.is_some()
    }

    fn add(&mut self, sources: &mut Sources, path: &Path) -> Result<(), Diagnostic> {
        let mut load = || sources.load(path).map_err(|cause| unreadable(path, cause));
        match language(path) {
            Some(Language::Tin | Language::C) => self.compiled.push(load()?),
            Some(Language::Assembly) => self.parts.push(Part::Assembly(load()?)),
            None => match read_elf(path)? {
                binary if isakit_assembler::is_object(&binary.bytes) => self.parts.push(Part::Object(binary)),
                binary => self.executable = Some(binary),
            },
        }
        Ok(())
    }
}

impl Binary {
    /// Names this file in an error about its contents.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{}: {}", self.name, error.message), ..error }
    }
}

pub(crate) fn is_compiled(name: &str) -> bool {
    matches!(language(Path::new(name)), Some(Language::Tin | Language::C))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn language(path: &Path) -> Option<Language> {
    match extension(path).as_str() {
        "tin" => Some(Language::Tin),
        "s" | "asm" => Some(Language::Assembly),
        "c" => Some(Language::C),
        _ => None,
    }
}

/// Objects and executables are known by their contents, whatever they are called.
fn read_elf(path: &Path) -> Result<Binary, Diagnostic> {
    let name = path.display().to_string();
    let mut file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    let mut bytes = Vec::new();
    let mut read = |bytes: &mut Vec<u8>, most| (&mut file).take(most).read_to_end(bytes);
    read(&mut bytes, 8).map_err(|cause| unreadable(path, cause))?;
    if !bytes.starts_with(b"\x7fELF") {
        return Err(match extension(path).as_str() {
            _ if bytes.starts_with(b"!<arch>") => unsupported(path, "archives are"),
            "bin" | "hex" | "ihex" | "rom" | "mem" | "srec" => unsupported(path, "ROM images are"),
            "toml" => Diagnostic::new(format!("`{name}` is not a program")).help("a description goes after `--isa`"),
            _ => Diagnostic::new(format!("cannot tell what kind of file `{name}` is")).help(KINDS),
        });
    }
    read(&mut bytes, MAX_BINARY_BYTES).map_err(|cause| unreadable(path, cause))?;
    if bytes.len() as u64 > MAX_BINARY_BYTES {
        return Err(Diagnostic::new(format!("`{name}` is larger than the limit of {} MiB", MAX_BINARY_BYTES >> 20)));
    }
    Ok(Binary { name, bytes })
}

fn unreadable(path: &Path, cause: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read `{}`: {cause}", path.display()))
}

fn unsupported(path: &Path, subject: &str) -> Diagnostic {
    Diagnostic::new(format!("cannot use `{}`: {subject} not supported", path.display())).help(KINDS)
}
