//! The symbol table.

use std::ops::Range;

use goblin::elf::sym::{STT_FUNC, STT_NOTYPE, STT_OBJECT};

use super::Sections;
use crate::Program;

pub struct Symbols(Vec<Symbol>);

pub struct Symbol {
    pub name: String,
    pub address: u64,
    /// In bytes; 0 if it is not known.
    pub size: u64,
    /// The addresses of its section, if it names code.
    pub code: Option<Range<u64>>,
    is_function: bool,
}

impl Symbols {
    pub fn read(program: &Program) -> Symbols {
        let elf = Sections::of(program).elf;
        let symbols = elf.syms.iter().filter(|symbol| [STT_FUNC, STT_NOTYPE, STT_OBJECT].contains(&symbol.st_type()));
        let symbols = symbols.filter_map(|symbol| {
            let name =
                elf.strtab.get_at(symbol.st_name).filter(|name| !name.is_empty() && !name.starts_with(['$', '.']))?;
            let section = elf.section_headers.get(symbol.st_shndx);
            let section = section.filter(|header| header.is_executable() && symbol.st_type() != STT_OBJECT);
            Some(Symbol {
                name: name.to_owned(),
                address: symbol.st_value,
                size: symbol.st_size,
                code: section.map(|header| header.sh_addr..header.sh_addr.saturating_add(header.sh_size)),
                is_function: symbol.is_function(),
            })
        });
        Symbols(symbols.collect())
    }

    pub fn all(&self) -> &[Symbol] {
        &self.0
    }

    /// Those that are marked as functions. Plain labels are not.
    pub fn functions(&self) -> impl Iterator<Item = &Symbol> {
        self.0.iter().filter(|symbol| symbol.is_function && symbol.code.is_some())
    }

    /// Whether an address is in a section of code that has a symbol.
    pub fn is_code(&self, address: u64) -> bool {
        self.0.iter().any(|symbol| symbol.code.as_ref().is_some_and(|code| code.contains(&address)))
    }

    /// The function that holds an address, or else the nearest label before it.
    pub fn function(&self, address: u64) -> Option<&Symbol> {
        let precedes = |symbol: &&Symbol| {
            symbol.address <= address && symbol.code.as_ref().is_some_and(|code| code.contains(&address))
        };
        self.0.iter().filter(precedes).max_by_key(|symbol| {
            let encloses = symbol.is_function && address - symbol.address < symbol.size;
            (encloses, symbol.address, symbol.is_function, &symbol.name)
        })
    }
}
