//! `.debug_line`: a sequence for each stretch of code whose source is known. Every row is a place to stop.

use gimli::write::{FileId, LineProgram, LineString};

use super::{Subject, storable};
use crate::SectionKind;

impl Subject<'_> {
    /// The table, and its number for each of the program's files.
    pub(super) fn line_program(&self, folder: &str) -> (LineProgram, Vec<FileId>) {
        let string = |name: &str| LineString::String(storable(name));
        let mut table =
            LineProgram::new(self.encoding, Default::default(), string(folder), None, string(self.main_file()), None);
        let directory = table.default_directory();
        let files: Vec<_> =
            self.program.files.iter().map(|name| table.add_file(string(name), directory, None)).collect();
        let mut start = 0;
        for row in &self.program.lines {
            let Some((file, line)) = row.source else {
                table.end_sequence(row.address - start);
                continue;
            };
            if !table.in_sequence() {
                table.begin_sequence(Some(self.address(row.address)));
                start = row.address;
            }
            let next = table.row();
            (next.address_offset, next.file, next.line) = (row.address - start, files[file as usize], line.into());
            next.prologue_end = row.ends_prologue;
            table.generate_row();
        }
        (table, files)
    }

    /// The source of the first shared function, or else of the first code.
    pub(super) fn main_file(&self) -> &str {
        let program = self.program;
        let shared = program.symbols.iter().filter(|it| it.is_global && it.kind == Some(SectionKind::Code));
        let mut sources = shared.map(|it| self.source_at(it.value)).chain(program.lines.iter().map(|row| row.source));
        sources.find_map(|source| source).map_or("", |(file, _)| &program.files[file as usize])
    }

    /// The file and line of the code at an address.
    pub(super) fn source_at(&self, address: u64) -> Option<(u32, u32)> {
        let lines = &self.program.lines;
        lines[..lines.partition_point(|row| row.address <= address)].last()?.source
    }
}
