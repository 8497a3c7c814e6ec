//! What an executable says about its addresses: symbols and source lines.

mod lines;
mod symbols;

use gimli::{Dwarf, EndianSlice, RunTimeEndian};
use goblin::elf::Elf;

use crate::Program;
use crate::program::section;
pub use lines::{File, Lines, Row};
pub use symbols::{Symbol, Symbols};

pub type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// The sections of an executable, as gimli reads them.
pub struct Sections<'a> {
    elf: Elf<'a>,
    file: &'a [u8],
}

impl<'a> Sections<'a> {
    pub fn of(program: &'a Program) -> Sections<'a> {
        Sections { elf: Elf::parse(&program.elf).expect("it was parsed when it was loaded"), file: &program.elf }
    }

    /// Empty if there is none.
    pub fn get(&self, name: &str) -> Reader<'a> {
        let endian = if self.elf.little_endian { RunTimeEndian::Little } else { RunTimeEndian::Big };
        EndianSlice::new(section(&self.elf, self.file, name), endian)
    }

    /// Where a section is loaded.
    pub fn address(&self, name: &str) -> u64 {
        let mut headers = self.elf.section_headers.iter();
        headers.find(|header| self.elf.shdr_strtab.get_at(header.sh_name) == Some(name)).map_or(0, |it| it.sh_addr)
    }

    pub fn entry(&self) -> u64 {
        self.elf.entry
    }

    pub fn address_size(&self) -> u8 {
        if self.elf.is_64 { 8 } else { 4 }
    }

    pub fn dwarf(&self) -> Dwarf<Reader<'a>> {
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, std::convert::Infallible>(self.get(id.name())));
        dwarf
    }
}

/// Debugging information that cannot be read.
#[derive(Clone, Debug)]
pub struct Damage {
    pub section: &'static str,
    /// Where the part that holds it starts.
    pub offset: usize,
    pub cause: String,
}

impl std::fmt::Display for Damage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "`{}` is damaged after offset {:#x}: {}", self.section, self.offset, self.cause)
    }
}
