//! The files of one program, read and sorted by kind.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isakit_assembler::{
    RomContents, RomFile, archive_members, is_archive, is_object, looks_like_logisim, object_ir, object_names,
};
use isakit_compiler::{Level, Member, ObjectIr};
use isakit_source::{Diagnostic, Diagnostics, FileId, Sources};

const MAX_BINARY_BYTES: u64 = 256 << 20;
const KINDS: &str = "inputs are C (.c), Tin (.tin), assembly (.s, .S, .asm), objects, archives, ELF executables, \
    Intel HEX (.hex) and raw images (.bin)";
const INTEL_HEX: [&str; 3] = ["hex", "ihex", "ihx"];
const RAW: [&str; 2] = ["bin", "rom"];

/// An executable alone, images alone, or any mix of the other kinds.
#[derive(Debug, Default)]
pub struct Inputs {
    /// What reports call the program: the path of its folder or first file.
    pub name: String,
    pub paths: Vec<PathBuf>,
    /// C and Tin, which are compiled together.
    pub compiled: Vec<FileId>,
    /// Those that are C only because the command line says so.
    pub(crate) other_c: Vec<FileId>,
    /// In the order given, which is the order in which they are linked.
    pub(crate) parts: Vec<Part>,
    /// The objects of all archives, in order.
    pub(crate) members: Vec<(Binary, Member)>,
    pub(crate) executable: Option<Binary>,
    pub(crate) roms: Vec<RomFile>,
    /// The name and contents of each file that is not text, and so not among the sources.
    pub binaries: Vec<(String, Arc<[u8]>)>,
}

/// An input that needs no front end.
#[derive(Debug)]
pub(crate) enum Part {
    Assembly {
        file: FileId,
        is_preprocessed: bool,
    },
    /// It links by its IR, if it has any of this version.
    Object(Binary, Option<Arc<ObjectIr>>),
}

#[derive(Debug)]
pub(crate) struct Binary {
    pub name: String,
    file: Arc<[u8]>,
    /// The whole file, or a member of an archive.
    range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Tin,
    C,
    Assembly,
    /// It goes through the C preprocessor first.
    PreprocessedAssembly,
}

impl Inputs {
    pub fn read(sources: &mut Sources, paths: &[PathBuf]) -> Result<Inputs, Diagnostics> {
        Inputs::read_as(sources, &Vec::from_iter(paths.iter().map(|path| (path.clone(), Language::of(path)))))
    }

    /// A file with no language is known by its contents.
    pub fn read_as(sources: &mut Sources, files: &[(PathBuf, Option<Language>)]) -> Result<Inputs, Diagnostics> {
        let paths = Vec::from_iter(files.iter().map(|(path, _)| path.clone()));
        let name = paths.first().map(|path| path.display().to_string()).unwrap_or_default();
        let mut inputs = Inputs { name, paths, ..Inputs::default() };
        let mut errors: Diagnostics =
            files.iter().filter_map(|(path, language)| inputs.add(sources, path, *language).err()).collect();
        if let Some(executable) = inputs.executable.as_ref().filter(|_| files.len() > 1) {
            let message = format!("`{}` is an executable, so it cannot be linked with other files", executable.name);
            errors.push(Diagnostic::new(message));
        }
        if let Some(rom) = inputs.roms.first().filter(|_| errors.is_empty() && inputs.roms.len() < files.len()) {
            errors
                .push(Diagnostic::new(format!("`{}` is an image, so it cannot be linked with other files", rom.name)));
        }
        if errors.is_empty() { Ok(inputs) } else { Err(errors) }
    }

    /// Reads one text.
    pub fn load(sources: &mut Sources, path: &Path) -> Result<FileId, Diagnostic> {
        sources.load(path).map_err(|cause| unreadable(path, cause))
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
        paths.retain(|path| {
            Language::of(path).is_some() && extension(path) != "i" && !is_hidden(path) && !path.is_dir()
        });
        paths.sort();
        if paths.is_empty() {
            let message = format!("the folder `{}` holds no C, Tin or assembly files", path.display());
            return Err(Diagnostic::new(message).into());
        }
        Ok(Inputs { name: path.display().to_string(), ..Inputs::read(sources, &paths)? })
    }

    /// Whether there is C, Tin or IR for the compiler.
    pub fn has_compiled(&self) -> bool {
        !self.compiled.is_empty() || self.objects().chain(self.member_objects()).next().is_some()
    }

    pub fn has_c(&self) -> bool {
        self.paths.iter().any(|path| Language::of(path) == Some(Language::C))
    }

    pub fn has_assembly(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Assembly { .. }))
    }

    /// Whether every input is C or Tin.
    pub fn is_only_compiled(&self) -> bool {
        self.compiled.len() == self.paths.len()
    }

    pub fn is_one_object(&self) -> bool {
        self.paths.len() == 1 && matches!(self.parts[..], [Part::Object(..)])
    }

    pub fn is_executable(&self) -> bool {
        self.executable.is_some() || !self.roms.is_empty()
    }

    pub fn has_archive(&self) -> bool {
        !self.members.is_empty()
    }

    /// The level for a link that names none: the highest among the objects, and the default if there are sources.
    pub fn level(&self) -> Level {
        let own = self.objects().map(|object| object.level()).chain(self.compiled.iter().map(|_| Level::default()));
        own.max().or_else(|| self.member_objects().map(|object| object.level()).max()).unwrap_or_default()
    }

    /// The register count for a link that names none: the least that any object was given.
    pub fn registers(&self) -> Option<usize> {
        self.objects().filter_map(|object| object.registers).min()
    }

    /// Has each object stand for its code, as it must if it is only to be listed.
    pub fn ignore_ir(&mut self) {
        for part in &mut self.parts {
            if let Part::Object(_, ir) = part {
                *ir = None;
            }
        }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Arc<ObjectIr>> {
        self.parts.iter().filter_map(|part| if let Part::Object(_, ir) = part { ir.as_ref() } else { None })
    }

    fn member_objects(&self) -> impl Iterator<Item = &Arc<ObjectIr>> {
        self.members.iter().filter_map(|(_, member)| if let Member::Ir(ir) = member { Some(ir) } else { None })
    }

    fn add(&mut self, sources: &mut Sources, path: &Path, language: Option<Language>) -> Result<(), Diagnostic> {
        let Some(language) = language else { return self.add_binary(sources, path) };
        let file = Inputs::load(sources, path)?;
        match language {
            Language::Tin | Language::C => self.compiled.push(file),
            _ => self.parts.push(Part::Assembly { file, is_preprocessed: language == Language::PreprocessedAssembly }),
        }
        self.other_c.extend((language == Language::C && extension(path) != "c").then_some(file));
        Ok(())
    }

    fn add_binary(&mut self, sources: &mut Sources, path: &Path) -> Result<(), Diagnostic> {
        let binary = read_binary(path)?;
        self.binaries.push((binary.name.clone(), binary.file.clone()));
        if !is_known_by_contents(binary.bytes()) {
            let contents = match RAW.contains(&extension(path).as_str()) {
                true if looks_like_logisim(binary.bytes()) => return Err(unloadable(path)),
                true => RomContents::Raw(binary.bytes().to_vec()),
                false => RomContents::IntelHex(Inputs::load(sources, path)?),
            };
            self.roms.push(RomFile { name: binary.name, contents });
        } else if is_object(binary.bytes()) {
            let ir = binary.ir()?;
            self.parts.push(Part::Object(binary, ir));
        } else if is_archive(binary.bytes()) {
            for (name, range) in archive_members(binary.bytes()).map_err(|error| binary.blame(error))? {
                let object = Binary { name: format!("{}({name})", binary.name), file: binary.file.clone(), range };
                let member = match object.ir()? {
                    Some(ir) => Member::Ir(ir),
                    None => Member::Code(object_names(object.bytes()).map_err(|error| object.blame(error))?.into()),
                };
                self.members.push((object, member));
            }
        } else {
            self.executable = Some(binary);
        }
        Ok(())
    }
}

impl Binary {
    pub fn bytes(&self) -> &[u8] {
        &self.file[self.range.clone()]
    }

    /// Names this file in an error about its contents.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{}: {}", self.name, error.message), ..error }
    }

    fn ir(&self) -> Result<Option<Arc<ObjectIr>>, Diagnostic> {
        let Some(bytes) = object_ir(self.bytes()).map_err(|error| self.blame(error))? else { return Ok(None) };
        Ok(ObjectIr::read(&self.name, bytes, &working_folder())?.map(Arc::new))
    }
}

impl Language {
    /// What a file's name says it is.
    pub fn of(path: &Path) -> Option<Language> {
        match extension(path).as_str() {
            "tin" => Some(Language::Tin),
            "s" if path.extension().is_some_and(|it| it == "S") => Some(Language::PreprocessedAssembly),
            "s" | "asm" => Some(Language::Assembly),
            "c" | "i" => Some(Language::C),
            _ => None,
        }
    }
}

/// What relative names of sources count from, so that they are found from wherever a file is used.
pub fn working_folder() -> String {
    std::env::current_dir().map_or(".".to_owned(), |folder| folder.display().to_string())
}

pub(crate) fn is_compiled(name: &str) -> bool {
    matches!(Language::of(Path::new(name)), Some(Language::Tin | Language::C))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Objects, archives and executables are, whatever they are called.
fn is_known_by_contents(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") || is_archive(bytes)
}

fn read_binary(path: &Path) -> Result<Binary, Diagnostic> {
    let name = path.display().to_string();
    let mut file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    let mut bytes = Vec::new();
    let mut read = |bytes: &mut Vec<u8>, most| (&mut file).take(most).read_to_end(bytes);
    read(&mut bytes, 8).map_err(|cause| unreadable(path, cause))?;
    let extension = extension(path);
    if !is_known_by_contents(&bytes) && !INTEL_HEX.iter().chain(&RAW).any(|known| *known == extension) {
        return Err(match extension.as_str() {
            "mem" | "mif" | "coe" | "srec" => unloadable(path),
            "toml" => Diagnostic::new(format!("`{name}` is not a program")).help("a description goes after `--isa`"),
            _ => Diagnostic::new(format!("cannot tell what kind of file `{name}` is")).help(KINDS),
        });
    }
    read(&mut bytes, MAX_BINARY_BYTES).map_err(|cause| unreadable(path, cause))?;
    if bytes.len() as u64 > MAX_BINARY_BYTES {
        return Err(Diagnostic::new(format!("`{name}` is larger than the limit of {} MiB", MAX_BINARY_BYTES >> 20)));
    }
    Ok(Binary { name, range: 0..bytes.len(), file: bytes.into() })
}

fn unreadable(path: &Path, cause: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read `{}`: {cause}", path.display()))
}

fn unloadable(path: &Path) -> Diagnostic {
    Diagnostic::new(format!("cannot use `{}`: only raw and Intel HEX images can be loaded", path.display())).help(KINDS)
}
