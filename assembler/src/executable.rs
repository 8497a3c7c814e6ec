//! A linked program, and its form as the ELF file that [`isakit_spec::image`] describes.

use rustc_hash::FxHashSet;

use std::ops::Range;

use gimli::write::{Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections};
use isakit_spec::{Endian, FormId, Machine, MemoryId, image};
use object::elf;

use crate::elf::{ElfFile, ElfSection, ElfSegment, ElfSymbol};
use crate::machine_record::add_record;
use crate::{Role, SectionKind};

/// The size of a platform's pages, in which segments are mapped and protected.
pub(crate) const PAGE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    pub entry: u64,
    /// One for each kind of section, in the order of [`SectionKind`].
    pub regions: [Region; 4],
    /// Where the code memory holds the initial data, if start-up code copies it from there.
    pub data_load: Option<u64>,
    pub symbols: Vec<PlacedSymbol>,
    pub files: Vec<String>,
    /// In address order.
    pub lines: Vec<LineRow>,
    pub spills: Vec<(u64, Role)>,
    /// The real instructions that the code holds.
    pub forms: FxHashSet<FormId>,
}

/// All the sections of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub kind: SectionKind,
    pub addresses: Range<u64>,
    /// Empty for zeroed data.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacedSymbol {
    pub name: String,
    pub value: u64,
    /// In address units.
    pub size: u64,
    /// The linker's own symbols are in no section.
    pub kind: Option<SectionKind>,
    pub is_global: bool,
}

/// The source of the code from this address up to the next row's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRow {
    pub address: u64,
    /// An index into `files`, and a line.
    pub source: Option<(u32, u32)>,
}

impl Executable {
    pub fn region(&self, kind: SectionKind) -> &Region {
        &self.regions[kind as usize]
    }

    pub fn symbol(&self, name: &str) -> Option<u64> {
        self.symbols.iter().find(|symbol| symbol.name == name).map(|symbol| symbol.value)
    }

    pub fn to_elf(&self, machine: &Machine) -> Vec<u8> {
        let mut file = ElfFile::new(machine, elf::ET_EXEC, self.entry);
        let offsets = self.add_segments(machine, &mut file);
        let mut indexes = [None; 4];
        for (region, offset) in self.regions.iter().zip(offsets).filter(|(region, _)| !region.addresses.is_empty()) {
            let (name, kind, flags) = match region.kind {
                SectionKind::Code => (".text", elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
                SectionKind::ReadOnly => (".rodata", elf::SHT_PROGBITS, 0),
                SectionKind::Data => (".data", elf::SHT_PROGBITS, elf::SHF_WRITE),
                SectionKind::Zeroed => (".bss", elf::SHT_NOBITS, elf::SHF_WRITE),
            };
            let (address, size) = (region.addresses.start, bytes_in(machine, region.kind, &region.addresses));
            indexes[region.kind as usize] = Some(file.sections.len());
            file.sections.push(ElfSection { name, kind, flags: flags | elf::SHF_ALLOC, address, offset, size });
        }
        add_record(machine, &self.forms, &mut file);
        if !self.spills.is_empty() {
            let mark = |role| if role == Role::SpillLoad { image::SPILL_LOAD } else { image::SPILL_STORE };
            let entries = self.spills.iter().flat_map(|&(at, role)| at.to_le_bytes().into_iter().chain([mark(role)]));
            file.add_note(image::SPILL_SECTION, &entries.collect::<Vec<u8>>());
        }
        if !self.lines.is_empty() {
            self.add_lines(machine, &mut file).expect("a line table with plain addresses can be written");
        }
        file.symbols.extend(self.symbols.iter().map(|symbol| ElfSymbol {
            name: &symbol.name,
            value: symbol.value,
            size: symbol.kind.map_or(0, |kind| bytes_in(machine, kind, &(0..symbol.size))),
            section: symbol.kind.and_then(|kind| indexes[kind as usize]),
            kind: match symbol.kind {
                Some(SectionKind::Code) => elf::STT_FUNC,
                Some(_) => elf::STT_OBJECT,
                None => elf::STT_NOTYPE,
            },
            is_global: symbol.is_global,
        }));
        file.write()
    }

    /// Returns where each region's bytes lie in the file's contents.
    fn add_segments(&self, machine: &Machine, file: &mut ElfFile) -> [u64; 4] {
        let [code, read_only, data, zeroed] = &self.regions;
        let (code_memory, data_memory) = (machine.code_memory, machine.abi.data_memory);
        let mut segment = |memory: MemoryId, address: u64, bytes: &[u8], size: u64, flags: u32| {
            let offset = file.add_contents(bytes, (size > 0).then_some(address));
            let flags = flags | elf::PF_R | memory.as_u32() << image::SEGMENT_MEMORY_SHIFT;
            file.segments.extend((size > 0).then_some(ElfSegment {
                flags,
                address,
                offset,
                stored: bytes.len() as u64,
                size,
            }));
            offset
        };
        let data_bytes = |from: u64, to: u64| bytes_in(machine, SectionKind::Data, &(from..to));
        let code_at = segment(code_memory, code.addresses.start, &code.bytes, code.bytes.len() as u64, elf::PF_X);
        let (read_only_at, data_at) = match self.data_load {
            Some(load) => {
                let start =
                    if read_only.addresses.is_empty() { data.addresses.start } else { read_only.addresses.start };
                let data_offset = data_bytes(start, data.addresses.start);
                let mut stored = read_only.bytes.clone();
                stored.resize(data_offset as usize, 0);
                stored.extend_from_slice(&data.bytes);
                stored.resize(stored.len().next_multiple_of(machine.code().unit_bytes()), 0);
                let stored_at = segment(code_memory, load, &stored, stored.len() as u64, 0);
                segment(data_memory, start, &[], data_bytes(start, zeroed.addresses.end), elf::PF_W);
                (stored_at, stored_at + data_offset)
            }
            None => {
                let size = data_bytes(data.addresses.start, zeroed.addresses.end);
                (
                    segment(data_memory, read_only.addresses.start, &read_only.bytes, read_only.bytes.len() as u64, 0),
                    segment(data_memory, data.addresses.start, &data.bytes, size, elf::PF_W),
                )
            }
        };
        [code_at, read_only_at, data_at, data_at + data.bytes.len() as u64]
    }

    /// Writes `.debug_line`, with the one compilation unit through which other tools find it.
    fn add_lines(&self, machine: &Machine, file: &mut ElfFile) -> gimli::write::Result<()> {
        let address_size = if file.is_64 { 8 } else { 4 };
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size };
        // The format has no way to write an empty name, or one with a zero byte.
        let string =
            |name: &str| LineString::String(if name.is_empty() { "?" } else { name }.replace('\0', "?").into());
        let first_name = self.files.first().map_or("", String::as_str);
        let mut program = LineProgram::new(encoding, Default::default(), string("."), None, string(first_name), None);
        let directory = program.default_directory();
        let ids: Vec<_> = self.files.iter().map(|name| program.add_file(string(name), directory, None)).collect();
        let code = &self.region(SectionKind::Code).addresses;
        let mut sequence_start = 0;
        for row in self.lines.iter().chain([&LineRow { address: code.end, source: None }]) {
            match row.source {
                Some((file, line)) => {
                    if !program.in_sequence() {
                        program.begin_sequence(Some(Address::Constant(row.address)));
                        sequence_start = row.address;
                    }
                    let next = program.row();
                    (next.address_offset, next.file, next.line) =
                        (row.address - sequence_start, ids[file as usize], line.into());
                    program.generate_row();
                }
                None if program.in_sequence() => program.end_sequence(row.address - sequence_start),
                None => {}
            }
        }
        let mut dwarf = DwarfUnit::new(encoding);
        dwarf.unit.line_program = program;
        let root = dwarf.unit.root();
        let unit = dwarf.unit.get_mut(root);
        unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(code.start)));
        unit.set(gimli::DW_AT_high_pc, AttributeValue::Udata(code.end - code.start));
        let is_little = machine.code().endian == Endian::Little;
        let endian = if is_little { gimli::RunTimeEndian::Little } else { gimli::RunTimeEndian::Big };
        let mut sections = Sections::new(EndianVec::new(endian));
        dwarf.write(&mut sections)?;
        sections.for_each(|id, contents| {
            if !contents.slice().is_empty() {
                file.add_note(id.name(), contents.slice());
            }
            Ok(())
        })
    }
}

fn bytes_in(machine: &Machine, kind: SectionKind, addresses: &Range<u64>) -> u64 {
    (addresses.end - addresses.start) * kind.memory(machine).unit_bytes() as u64
}
