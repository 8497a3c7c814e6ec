//! Where results and messages go.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use isakit_source::{Diagnostic, Sources};

use crate::{Error, Result};

/// A file, or standard output.
pub struct Destination {
    path: Option<PathBuf>,
}

impl Destination {
    pub const STANDARD_OUTPUT: Destination = Destination { path: None };

    /// No path, or `-`, is standard output. A missing folder is found now, before any long work.
    pub fn new(path: Option<PathBuf>) -> Result<Destination> {
        match path.filter(|path| path != Path::new("-")) {
            Some(path) if path.is_dir() => Err(unwritable(&path, "it is a folder")),
            Some(path) if !folder(&path).is_dir() => Err(unwritable(&path, "its folder does not exist")),
            path => Ok(Destination { path }),
        }
    }

    pub fn is_standard_output(&self) -> bool {
        self.path.is_none()
    }

    /// Refuses to replace one of these files, or any text that has been read: descriptions and includes are inputs too.
    pub fn protect(&self, files: &[PathBuf], sources: &Sources) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|path| path.is_file()) else { return Ok(()) };
        let Ok(target) = path.canonicalize() else { return Ok(()) };
        let mut inputs = files.iter().map(PathBuf::as_path).chain(sources.names().map(Path::new));
        // Most texts are embedded, and one system call shows that.
        if inputs.any(|input| input.exists() && input.canonicalize().is_ok_and(|input| input == target)) {
            return Err(Error::usage(format!("the output `{}` is also an input", path.display())));
        }
        Ok(())
    }

    pub fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with_mode(contents.as_ref(), 0o666)
    }

    pub fn write_executable(&self, contents: &[u8]) -> Result<()> {
        self.write_with_mode(contents, 0o777)
    }

    /// For what is written as it is made, and is of use even if it is cut short.
    pub fn open(&self) -> Result<Box<dyn Write>> {
        let Some(path) = &self.path else { return Ok(Box::new(io::stdout())) };
        let file = if is_stream(path) { OpenOptions::new().append(true).open(path) } else { fs::File::create(path) };
        Ok(Box::new(BufWriter::new(file.map_err(|cause| unwritable(path, cause))?)))
    }

    fn write_with_mode(&self, contents: &[u8], mode: u32) -> Result<()> {
        let written = match &self.path {
            None => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
            Some(path) if is_stream(path) => {
                OpenOptions::new().append(true).open(path).and_then(|mut stream| stream.write_all(contents))
            }
            Some(path) => replace(path, contents, mode),
        };
        match written {
            // A reader that closes its pipe has all that it wants.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(unwritable(self.path.as_deref().unwrap_or(Path::new("standard output")), cause))
            }
            _ => Ok(()),
        }
    }
}

pub fn report(sources: &Sources, errors: &[Diagnostic]) {
    note(&sources.render(errors, io::stderr().is_terminal() && allows_colour()));
}

pub fn allows_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Devices and pipes cannot be replaced. Nor can `/dev/stdout` and its like, even where they lead to a plain file.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"));
    is_descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// Replaces a file whole or not at all. A symbolic link keeps pointing at it.
fn replace(path: &Path, contents: &[u8], #[cfg_attr(not(unix), expect(unused))] mode: u32) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        // A file that was private stays so. Whoever could read it may run it.
        let before = fs::metadata(&path).map_or(mode, |metadata| metadata.permissions().mode());
        builder.permissions(PermissionsExt::from_mode(mode & (before | (before & 0o444) >> 2)));
    }
    // Only the kind is kept, as the whole error would name a temporary file that the user never asked for.
    let mut file = builder.prefix(".isakit-").tempfile_in(folder(&path)).map_err(|cause| cause.kind())?;
    file.as_file_mut().write_all(contents)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Diagnostic::new(format!("cannot write to `{}`: {cause}", path.display())).into()
}
