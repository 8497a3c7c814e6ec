//! A linked program, and its form as the ELF file that [`isakit_spec::image`] describes.

use rustc_hash::FxHashSet;

use std::ops::Range;

use isakit_source::Span;
use isakit_spec::{FormId, Machine, MemoryId, image};
use object::elf;

use crate::declarations::PlacedDeclarations;
use crate::dwarf::{self, DebugInfo};
use crate::elf::{ElfFile, ElfSection, ElfSegment, ElfSymbol, Home, bytes_in, symbol_type, usual_name};
use crate::machine_record::add_record;
use crate::{FrameRule, Role, SectionKind};

/// The size of a platform's pages, in which segments are mapped and protected.
pub(crate) const PAGE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    pub entry: u64,
    /// One for each kind of section, in the order of [`SectionKind`].
    pub regions: [Region; 4],
    /// The parts of those that have names of their own, in address order for each kind.
    pub named: Vec<NamedSection>,
    /// The sections that have addresses of their own, with their names. The code's region repeats those within it.
    pub fixed: Vec<(String, Region)>,
    /// Where the code memory holds the initial data, if start-up code copies it from there.
    pub data_load: Option<u64>,
    pub symbols: Vec<PlacedSymbol>,
    pub files: Vec<String>,
    /// In address order, as are the frames' rules.
    pub lines: Vec<LineRow>,
    pub frames: Vec<(u64, FrameRule)>,
    /// Where the code from each address on was written, for modules that say so.
    pub spans: Vec<(u64, Span)>,
    /// For each module, in order.
    pub declarations: Vec<Option<PlacedDeclarations>>,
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
pub struct NamedSection {
    pub name: String,
    pub kind: SectionKind,
    pub addresses: Range<u64>,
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
    /// An index into `files`, and a line. A row with none ends each section's rows.
    pub source: Option<(u32, u32)>,
    pub ends_prologue: bool,
}

impl Executable {
    pub fn region(&self, kind: SectionKind) -> &Region {
        &self.regions[kind as usize]
    }

    /// Whether one of `fixed` lies between parts of the code.
    pub(crate) fn is_among_code(&self, machine: &Machine, region: &Region) -> bool {
        region.kind.memory_id(machine) == machine.code_memory
            && self.region(SectionKind::Code).addresses.contains(&region.addresses.start)
    }

    /// The stretches of addresses that hold code, in order.
    pub(crate) fn code_ranges(&self, machine: &Machine) -> Vec<Range<u64>> {
        let apart = self.fixed.iter().map(|fixed| &fixed.1).filter(|region| !self.is_among_code(machine, region));
        let code = apart.chain(&self.regions).filter(|it| it.kind == SectionKind::Code && !it.addresses.is_empty());
        let mut ranges = Vec::from_iter(code.map(|region| region.addresses.clone()));
        ranges.sort_by_key(|range| range.start);
        ranges
    }

    pub fn symbol(&self, name: &str) -> Option<u64> {
        self.symbols.iter().find(|symbol| symbol.name == name).map(|symbol| symbol.value)
    }

    /// With all debug information, in which the names of sources count from wherever the debugger runs.
    pub fn to_elf(&self, machine: &Machine) -> Vec<u8> {
        self.to_elf_with(machine, DebugInfo::Full { folder: "." })
    }

    pub fn to_elf_with(&self, machine: &Machine, debug_info: DebugInfo) -> Vec<u8> {
        let mut file = ElfFile::new(machine, elf::ET_EXEC, self.entry);
        let offsets = self.add_segments(machine, &mut file);
        let parts = Vec::from_iter(self.regions.iter().flat_map(|region| self.parts(region)));
        for NamedSection { name, kind, addresses } in &parts {
            let skipped = self.region(*kind).addresses.start..addresses.start;
            let skipped = if *kind == SectionKind::Zeroed { 0 } else { bytes_in(machine, *kind, &skipped) };
            let (offset, size) = (offsets[*kind as usize] + skipped, bytes_in(machine, *kind, addresses));
            let section = ElfSection::loaded(name.clone(), *kind, offset, size);
            file.sections.push(ElfSection { address: addresses.start, ..section });
        }
        let fixed_homes = Vec::from_iter(self.fixed.iter().map(|(name, region)| {
            let is_it = |part: &NamedSection| part.name == *name && part.addresses == region.addresses;
            parts.iter().position(is_it).unwrap_or_else(|| add_fixed(machine, &mut file, name, region))
        }));
        let home = |symbol: &PlacedSymbol| {
            let holds =
                |it: &Region, end| Some(it.kind) == symbol.kind && (it.addresses.start..end).contains(&symbol.value);
            let fixed = |slack| {
                self.fixed.iter().position(|it| holds(&it.1, it.1.addresses.end + slack)).map(|at| fixed_homes[at])
            };
            let flowing = || {
                parts.iter().rposition(|part| Some(part.kind) == symbol.kind && part.addresses.start <= symbol.value)
            };
            fixed(0).or_else(flowing).or_else(|| fixed(1))
        };
        add_record(machine, &self.forms, &mut file);
        if !self.spills.is_empty() {
            let mark = |role| if role == Role::SpillLoad { image::SPILL_LOAD } else { image::SPILL_STORE };
            let entries = self.spills.iter().flat_map(|&(at, role)| at.to_le_bytes().into_iter().chain([mark(role)]));
            file.add_note(image::SPILL_SECTION, &entries.collect::<Vec<u8>>());
        }
        for section in dwarf::for_executable(machine, self, debug_info, file.is_64) {
            file.add_note(section.id.name(), section.bytes());
        }
        file.symbols.extend(self.symbols.iter().map(|symbol| ElfSymbol {
            name: &symbol.name,
            value: symbol.value,
            size: symbol.kind.map_or(0, |kind| bytes_in(machine, kind, &(0..symbol.size))),
            home: home(symbol).map_or(Home::Absolute, Home::Section),
            kind: symbol.kind.map_or(elf::STT_NOTYPE, symbol_type),
            binding: if symbol.is_global { elf::STB_GLOBAL } else { elf::STB_LOCAL },
        }));
        file.write()
    }

    /// A region as sections of the file: those that have names of their own, and the stretches between them.
    fn parts(&self, region: &Region) -> Vec<NamedSection> {
        let (kind, name) = (region.kind, usual_name(region.kind));
        let (mut parts, mut start) = (Vec::new(), region.addresses.start);
        for named in self.named.iter().filter(|named| named.kind == kind) {
            parts.push(NamedSection { name: name.to_owned(), kind, addresses: start..named.addresses.start });
            parts.push(named.clone());
            start = named.addresses.end;
        }
        parts.push(NamedSection { name: name.to_owned(), kind, addresses: start..region.addresses.end });
        parts.retain(|part| !part.addresses.is_empty());
        parts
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
        let code_at = segment(
            code_memory,
            code.addresses.start,
            &code.bytes,
            code.bytes.len() as u64,
            flags(machine, SectionKind::Code),
        );
        let (read_only_at, data_at) = match self.data_load {
            Some(load) if machine.abi.ram_start.is_some() => {
                let size = data_bytes(data.addresses.start, zeroed.addresses.end);
                let stored = [(read_only.addresses.start, &read_only.bytes), (load, &data.bytes)];
                let offsets =
                    stored.map(|(address, bytes)| segment(code_memory, address, bytes, bytes.len() as u64, 0));
                segment(data_memory, data.addresses.start, &[], size, elf::PF_W);
                offsets.into()
            }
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
}

/// Adds a segment and a section for a region, and gives the section's index.
fn add_fixed(machine: &Machine, file: &mut ElfFile, name: &str, Region { kind, addresses, bytes }: &Region) -> usize {
    let (address, size) = (addresses.start, bytes_in(machine, *kind, addresses));
    let offset = file.add_contents(bytes, Some(address));
    let flags = flags(machine, *kind) | elf::PF_R | kind.memory_id(machine).as_u32() << image::SEGMENT_MEMORY_SHIFT;
    file.segments.push(ElfSegment { flags, address, offset, stored: bytes.len() as u64, size });
    file.segments.sort_by_key(|segment| (segment.flags >> image::SEGMENT_MEMORY_SHIFT, segment.address));
    file.sections.push(ElfSection { address, ..ElfSection::loaded(name.to_owned(), *kind, offset, size) });
    file.sections.len() - 1
}

fn flags(machine: &Machine, kind: SectionKind) -> u32 {
    match kind {
        SectionKind::Code if machine.notation.is_code_writable => elf::PF_X | elf::PF_W,
        SectionKind::Code => elf::PF_X,
        SectionKind::ReadOnly => 0,
        SectionKind::Data | SectionKind::Zeroed => elf::PF_W,
    }
}
