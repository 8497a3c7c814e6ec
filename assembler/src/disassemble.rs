//! A listing of the code in an ELF file.

use std::collections::BTreeMap;

use goblin::elf::{Elf, sym};
use isakit_source::Diagnostic;
use isakit_spec::{Instruction, Machine, OperandKind};

use crate::elf::machine_number;
use crate::{is_object, print, read_object};

/// Lists an executable's instructions with their addresses, units and symbols. An object is printed as assembly.
pub fn disassemble(machine: &Machine, bytes: &[u8]) -> Result<String, Diagnostic> {
    if is_object(bytes) {
        return Ok(print(machine, &read_object(machine, bytes)?));
    }
    Ok(disassemble_lines(machine, bytes)?.iter().flat_map(|(_, text)| [text, "\n"]).collect())
}

/// The lines of an executable's listing. Those of instructions have their addresses.
pub fn disassemble_lines(machine: &Machine, bytes: &[u8]) -> Result<Vec<(Option<u64>, String)>, Diagnostic> {
    let damaged = |cause: String| Diagnostic::new(format!("this is not an ELF file that can be read: {cause}"));
    let elf = Elf::parse(bytes).map_err(|error| damaged(error.to_string()))?;
    if elf.header.e_machine != machine_number(machine) {
        let name = goblin::elf::header::machine_to_str(elf.header.e_machine);
        let owner = if elf.header.e_machine == 0 { "a machine with no platform" } else { name };
        return Err(Diagnostic::new(format!("this file is for {owner}, not for {}", machine.name)));
    }
    // Each stretch of code as its section's index, address, offset and size. A stripped file has only segments.
    let sections = elf.section_headers.iter().enumerate().filter(|(_, section)| section.is_executable());
    let mut stretches: Vec<_> = sections.map(|(index, it)| (index, it.sh_addr, it.sh_offset, it.sh_size)).collect();
    if stretches.is_empty() {
        let segments = elf.program_headers.iter().filter(|segment| segment.is_executable());
        stretches.extend(segments.map(|segment| (usize::MAX, segment.p_vaddr, segment.p_offset, segment.p_filesz)));
    }
    let mut listing = Listing { machine, symbols: BTreeMap::new(), lines: Vec::new() };
    for symbol in elf.syms.iter().filter(|symbol| stretches.iter().any(|stretch| stretch.0 == symbol.st_shndx)) {
        let name = elf.strtab.get_at(symbol.st_name).unwrap_or("");
        // GNU as marks where code and data begin with symbols such as `$x`.
        if !name.is_empty() && !name.starts_with('$') && symbol.st_type() != sym::STT_SECTION {
            listing.symbols.entry(symbol.st_value).or_default().push(name);
        }
    }
    for (_, address, offset, size) in stretches {
        let code = bytes.get(offset as usize..).and_then(|rest| rest.get(..size as usize));
        listing.stretch(address, code.ok_or_else(|| damaged("its code lies beyond its end".into()))?);
    }
    Ok(listing.lines)
}

struct Listing<'a> {
    machine: &'a Machine,
    symbols: BTreeMap<u64, Vec<&'a str>>,
    lines: Vec<(Option<u64>, String)>,
}

impl Listing<'_> {
    fn stretch(&mut self, start: u64, code: &[u8]) {
        let (machine, memory) = (self.machine, self.machine.code());
        let (address_digits, unit_digits) = (memory.address.div_ceil(4) as usize, memory.unit.div_ceil(4) as usize);
        let fetch = |address: u64| memory.unit_at(code, address.wrapping_sub(start));
        let mut lines = Vec::new();
        let step = machine.instruction_alignment();
        let mut address = start;
        while fetch(address).is_some() {
            // Data among the code must not swallow the start of the next function.
            let next_symbol = self.symbols.range(address.saturating_add(1)..).next().map(|(&next, _)| next);
            let room = next_symbol.map_or(u64::MAX, |next| next.wrapping_sub(address)).max(1);
            let size_of = |instruction: &Instruction| u64::from(machine.forms[instruction.form].size);
            let instruction = machine.decode(fetch, address).filter(|instruction| size_of(instruction) <= room);
            let size = instruction.as_ref().map_or((step - address % step).min(room), size_of);
            let units: Vec<u64> = (0..size).map_while(|offset| fetch(address.wrapping_add(offset))).collect();
            let text = match instruction {
                Some(instruction) => machine.format(&instruction) + &self.target(&instruction),
                None => {
                    format!(".byte {}", units.iter().map(|unit| format!("{unit:#x}")).collect::<Vec<_>>().join(", "))
                }
            };
            let units: String = units.iter().map(|unit| format!("{unit:0unit_digits$x} ")).collect();
            lines.push((address, units, text));
            address = address.wrapping_add(size);
        }
        let units_width = lines.iter().map(|line| line.1.len()).max().unwrap_or(0);
        for (address, units, text) in lines {
            for name in self.symbols.get(&address).into_iter().flatten() {
                let follows_code = self.lines.last().is_some_and(|line| line.0.is_some());
                self.lines.extend(follows_code.then(|| (None, String::new())));
                self.lines.push((None, format!("{name}:")));
            }
            self.lines.push((Some(address), format!("  {address:0address_digits$x}:  {units:units_width$} {text}")));
        }
    }

    /// The symbol that an instruction jumps to or refers to, as a comment.
    fn target(&self, instruction: &Instruction) -> String {
        let form = &self.machine.forms[instruction.form];
        let jumps = self.machine.semantics(instruction.form).is_some_and(|semantics| semantics.may_jump());
        let mut targets = form.operands.iter().zip(&instruction.operands).filter(|(operand, _)| match operand.kind {
            OperandKind::Immediate { relative: Some(_), .. } => true,
            OperandKind::Immediate { bits, .. } => jumps && bits >= self.machine.code().address,
            OperandKind::Register(_) => false,
        });
        let Some((_, &target)) = targets.next() else { return String::new() };
        match self.symbols.range(..=target as u64).next_back() {
            Some((&address, names)) if address == target as u64 => format!("  // {}", names[0]),
            Some((&address, names)) => format!("  // {} + {:#x}", names[0], target as u64 - address),
            None => String::new(),
        }
    }
}
