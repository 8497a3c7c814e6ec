//! Source files, places in them, and the one diagnostic type for descriptions, assembly and programs.

mod diagnostic;
mod disk;
mod line;
pub mod stored;
pub mod threads;
pub mod types;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use diagnostic::{Diagnostic, Diagnostics, closest};
pub use line::Line;

/// The largest text file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: std::ops::Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, later: Span) -> Span {
        Span { end: later.end.max(self.end), ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Every text that a run has read. Clones share one list, so a span means the same to all, whichever added its file.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Arc<boxcar::Vec<Arc<SourceFile>>>,
    watch: Option<disk::Watch>,
    /// The only folders that may be read, as canonical paths.
    confines: Option<Arc<[PathBuf]>>,
}

#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    line_starts: Vec<u32>,
}

impl SourceFile {
    /// Whether it is one that isakit carries, such as a part of a library.
    pub fn is_built_in(&self) -> bool {
        self.name.starts_with('<')
    }
}

impl Sources {
    /// Adds a text, with every line end turned into `\n` so that no parser meets another kind.
    pub fn add(&mut self, name: impl Into<String>, text: &str) -> FileId {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        FileId(self.files.push(SourceFile { name: name.into(), text, line_starts }.into()) as u32)
    }

    /// Reads a text file. Bytes that are not text become U+FFFD, which parsers refuse outside comments.
    pub fn load(&mut self, path: &Path) -> io::Result<FileId> {
        let bytes = self.bytes(path)?;
        Ok(self.add(path.display().to_string(), &encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// A handle that stays valid while more files are added.
    pub fn file(&self, id: FileId) -> &Arc<SourceFile> {
        &self.files[id.0 as usize]
    }

    /// The name of each text, which is its path if it was read from a file.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(_, file)| file.name.as_str())
    }

    /// The line on which a span starts, counted from 1.
    pub fn line(&self, span: Span) -> u32 {
        self.file(span.file).line_starts.partition_point(|&start| start <= span.start) as u32
    }
}
