//! The line table.

use std::ops::Range;
use std::path::PathBuf;

use gimli::{DebugLineOffset, Dwarf, FileEntry, IncompleteLineProgram, LineProgramHeader, LineRow};
use rustc_hash::FxHashMap;

use super::{Damage, Reader, Sections};
use crate::Program;

#[derive(Default)]
pub struct Lines {
    pub files: Vec<File>,
    /// In order of address. A row is empty if a later one starts at the same address.
    pub rows: Vec<Row>,
    /// From the offset of a line program and its own number for a file, to the index in `files`.
    numbers: FxHashMap<(usize, u64), usize>,
}

pub struct File {
    /// As the compiler wrote it.
    pub name: String,
    /// With its folder.
    pub path: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub addresses: Range<u64>,
    pub file: usize,
    pub line: u64,
    /// Whether a statement starts here, so that it is a good place to stop.
    pub is_statement: bool,
    pub ends_prologue: bool,
}

impl Lines {
    pub fn read(program: &Program) -> Result<Lines, Damage> {
        let sections = Sections::of(program);
        let (dwarf, mut lines, mut offset) = (sections.dwarf(), Lines::default(), 0);
        // Line programs are walked directly, as an executable need have no `.debug_info` to point at them.
        while offset < sections.get(".debug_line").len() {
            let program = dwarf.debug_line.program(DebugLineOffset(offset), sections.address_size(), None, None);
            let length = program.and_then(|program| lines.add(&dwarf, program));
            offset += length.map_err(|cause| Damage { section: ".debug_line", offset, cause: cause.to_string() })?;
        }
        lines.rows.sort_by_key(|row| row.addresses.start);
        Ok(lines)
    }

    /// The row that an address was made from.
    pub fn at(&self, address: u64) -> Option<&Row> {
        let before = self.rows.partition_point(|row| row.addresses.start <= address);
        self.rows[..before].iter().rfind(|row| !row.addresses.is_empty()).filter(|row| row.addresses.contains(&address))
    }

    /// The index of the file that a line program gives this number.
    pub fn file(&self, program: DebugLineOffset, number: u64) -> Option<usize> {
        self.numbers.get(&(program.0, number)).copied()
    }

    /// Gives the program's size.
    fn add(&mut self, dwarf: &Dwarf<Reader>, program: IncompleteLineProgram<Reader>) -> gimli::Result<usize> {
        let header = program.header().clone();
        for (number, entry) in (u64::from(header.version() < 5)..).zip(header.file_names()) {
            let file = File::read(dwarf, &header, entry)?;
            let index = self.files.iter().position(|known| known.path == file.path).unwrap_or(self.files.len());
            self.files.extend((index == self.files.len()).then_some(file));
            self.numbers.insert((header.offset().0, number), index);
        }
        let (mut rows, mut previous) = (program.rows(), None::<LineRow>);
        while let Some((_, &next)) = rows.next_row()? {
            if let Some(row) = previous
                && let (Some(file), Some(line)) = (self.file(header.offset(), row.file_index()), row.line())
                && (row.address() < next.address() || !next.end_sequence())
            {
                let (addresses, line) = (row.address()..next.address(), line.get());
                self.rows.push(Row {
                    addresses,
                    file,
                    line,
                    is_statement: row.is_stmt(),
                    ends_prologue: row.prologue_end(),
                });
            }
            previous = (!next.end_sequence()).then_some(next);
        }
        Ok(header.unit_length() + usize::from(header.format().initial_length_size()))
    }
}

impl File {
    fn read(
        dwarf: &Dwarf<Reader>,
        header: &LineProgramHeader<Reader>,
        entry: &FileEntry<Reader>,
    ) -> gimli::Result<File> {
        let text = |value| dwarf.attr_line_string(value).map(|text| text.to_string_lossy().into_owned());
        let name = text(entry.path_name())?;
        // Folder 0 is where the compiler ran, and the others may be relative to it.
        let folders = [header.directory(0), entry.directory(header).filter(|_| entry.directory_index() > 0)];
        let folder = folders.into_iter().flatten().map(text).collect::<gimli::Result<PathBuf>>()?;
        Ok(File { path: folder.join(&name), name })
    }
}
