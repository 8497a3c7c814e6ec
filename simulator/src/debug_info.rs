//! From an address to its function and source line. Damaged or missing information gives no answer.

use gimli::{DebugLine, DebugLineOffset, Dwarf, EndianSlice, LineRow, RunTimeEndian};
use goblin::elf::Elf;
use goblin::elf::sym::STT_NOTYPE;

use crate::program::section;
use crate::space::covers;

/// The function that holds an address, or else the nearest label before it.
pub fn function(elf: &Elf, address: u64) -> Option<String> {
    let holds_address = |index: usize| {
        elf.section_headers.get(index).is_some_and(|header| {
            header.is_executable()
                && covers(&(header.sh_addr..header.sh_addr.saturating_add(header.sh_size)), address, 1)
        })
    };
    let candidates = elf.syms.iter().filter(|symbol| symbol.st_value <= address && holds_address(symbol.st_shndx));
    let named = candidates.filter_map(|symbol| {
        let name =
            elf.strtab.get_at(symbol.st_name).filter(|name| !name.is_empty() && !name.starts_with(['$', '.']))?;
        let encloses = symbol.is_function() && address - symbol.st_value < symbol.st_size;
        (symbol.is_function() || symbol.st_type() == STT_NOTYPE).then_some((
            encloses,
            symbol.st_value,
            symbol.is_function(),
            name,
        ))
    });
    named.max().map(|(.., name)| name.to_string())
}

/// The file and line that an address was made from.
pub fn line(elf: &Elf, file: &[u8], address: u64) -> Option<(String, u64)> {
    let endian = if elf.little_endian { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let dwarf = Dwarf::load(|id| Ok::<_, ()>(EndianSlice::new(section(elf, file, id.name()), endian))).ok()?;
    // Line programs are walked directly, as an executable need have no `.debug_info` to point at them.
    let programs = DebugLine::new(section(elf, file, ".debug_line"), endian);
    let mut offset = 0;
    loop {
        let program = programs.program(DebugLineOffset(offset), if elf.is_64 { 8 } else { 4 }, None, None).ok()?;
        offset += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
        let mut rows = program.rows();
        let mut previous: Option<LineRow> = None;
        while let Some((header, &row)) = rows.next_row().ok()? {
            if let Some(found) = previous.filter(|previous| (previous.address()..row.address()).contains(&address)) {
                let name = dwarf.attr_line_string(found.file(header)?.path_name()).ok()?;
                return Some((name.to_string_lossy().into_owned(), found.line()?.get()));
            }
            previous = (!row.end_sequence()).then_some(row);
        }
    }
}
