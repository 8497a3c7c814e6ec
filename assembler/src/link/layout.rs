//! Addresses for sections and symbols, and a sequence for each choice.
//!
//! Every choice starts at its first sequence and only ever moves on, so relaxation reaches a fixed point.

use std::ops::Range;

use isakit_source::Diagnostic;
use isakit_spec::{Machine, Memory, MemoryId, Part, Storage, image};
use smallvec::SmallVec;

use super::fixed;
use super::relocate::{Bases, Relocator, Term};
use super::resolve::{PROVIDED, Program, Slot};
use crate::executable::PAGE;
use crate::room::too_large;
use crate::{Expr, Item, Scope, SectionKind};

/// Where there is a heap, the stack keeps one part in this many of the memory that the two share.
const STACK_SHARE: u64 = 4;

/// After this many rounds, whatever does not fit goes straight to its last sequence, and after twice as many every
/// choice does. Only a long chain of branches, each at the very end of its reach, gets that far.
const PATIENT_ROUNDS: usize = 32;
/// The most that the parts of an executable with initial values may hold.
const MAX_IMAGE_BYTES: u64 = 256 << 20;

pub const KINDS: [SectionKind; 4] = [SectionKind::Code, SectionKind::ReadOnly, SectionKind::Data, SectionKind::Zeroed];

pub struct Layout<'a> {
    machine: &'a Machine,
    program: &'a Program<'a>,
    /// In address order within each kind, and in the order of [`KINDS`].
    pub sections: Vec<PlacedSection<'a>>,
    /// The addresses that each of [`KINDS`] takes.
    pub extents: [Range<u64>; 4],
    /// Where the code memory holds the initial data, if start-up code copies it.
    pub data_load: Option<Range<u64>>,
    pub values: Vec<Option<i128>>,
    /// Only an object's layout has these.
    bases: Option<Bases>,
    /// Cells of memory that registers and devices occupy, each with its owner's name.
    pub reserved: Vec<(MemoryId, Range<u64>, &'a str)>,
}

pub struct PlacedSection<'a> {
    pub id: (usize, usize),
    pub kind: SectionKind,
    pub addresses: Range<u64>,
    pub align: u64,
    /// The address that its name gives it and the others of that name. It is then no part of the extents.
    pub fixed: Option<u64>,
    steps: Vec<Step<'a>>,
}

/// A section reduced to what layout cares about.
enum Step<'a> {
    Skip(u64),
    Label(Slot),
    Align(u64),
    Org(u64),
    Choice { sequences: &'a [Vec<Item>], chosen: usize, address: u64 },
}

impl<'a> Layout<'a> {
    pub fn new(machine: &'a Machine, program: &'a Program<'a>) -> Layout<'a> {
        Layout::with_bases(machine, program, None)
    }

    /// For a program of one module, whose sections another linker will move. Each choice holds wherever they go.
    pub fn for_object(machine: &'a Machine, program: &'a Program<'a>) -> Layout<'a> {
        Layout::with_bases(machine, program, Some(Bases::new(program)))
    }

    fn with_bases(machine: &'a Machine, program: &'a Program<'a>, bases: Option<Bases>) -> Layout<'a> {
        let is_object = bases.is_some();
        let code_align = machine.instruction_alignment();
        let of_kind = |kind| program.sections.iter().copied().filter(move |&id| program.kind(id) == kind);
        let sections = KINDS.into_iter().flat_map(of_kind).map(|id| {
            let section = program.section(id);
            let align = section.align.max(if section.kind == SectionKind::Code { code_align } else { 1 });
            let inner = |item: &Item| if let Item::Align(units) = *item { units } else { 1 };
            let align = if is_object { section.items.iter().map(inner).fold(align, u64::max) } else { align };
            let fixed = fixed::address_of(machine, &section.name).filter(|_| !is_object);
            PlacedSection {
                id,
                fixed,
                kind: program.kind(id),
                addresses: 0..0,
                align,
                steps: steps(machine, program, id),
            }
        });
        let mut layout = Layout {
            machine,
            program,
            sections: sections.collect(),
            extents: [0..0, 0..0, 0..0, 0..0],
            data_load: None,
            values: vec![is_object.then_some(0); program.is_used.len()],
            bases,
            reserved: reserved_cells(machine),
        };
        for round in 0.. {
            layout.place();
            if !layout.relax(round) {
                break;
            }
        }
        layout
    }

    pub fn evaluate(&self, module: usize, expr: &Expr) -> Option<i128> {
        expr.evaluate(&|symbol| self.values[self.program.slot(module, symbol)])
    }

    pub fn is_for_object(&self) -> bool {
        self.bases.is_some()
    }

    /// An expression of an object's module.
    pub fn term(&self, expr: &Expr) -> Term {
        let bases = self.bases.as_ref().expect("the layout is an object's");
        Term { value: self.evaluate(0, expr).expect("imports are at zero"), base: bases.of(self.program, expr) }
    }

    fn place(&mut self) {
        let machine = self.machine;
        let is_shared = machine.code_memory == machine.abi.data_memory;
        let place = |section: &mut PlacedSection<'a>, at| section.place(machine, self.program, at, &mut self.values);
        let claims = fixed::place(machine, self.program, &mut self.sections, place);
        let in_data_memory =
            self.reserved.iter().chain(&claims).filter(|(memory, ..)| *memory == machine.abi.data_memory);
        let reserved_end = |below: u64| {
            in_data_memory.clone().filter(|(_, cells, _)| cells.start < below).map(|(_, cells, _)| cells.end).max()
        };
        // Data is one block, so that one loop can copy it. It starts above the null pointer and the low reserved cells.
        let floor = reserved_end(machine.abi.stack_top.midpoint(machine.abi.ram_start.unwrap_or(0))).unwrap_or(1);
        let below_stack = reserved_end(machine.abi.stack_top).unwrap_or(0);

        let mut address = machine.start;
        for (index, kind) in KINDS.into_iter().enumerate() {
            address = match (kind, machine.abi.ram_start) {
                (SectionKind::ReadOnly, None) if is_shared => address.max(floor),
                (SectionKind::ReadOnly, None) => floor,
                (SectionKind::ReadOnly, Some(_)) => address.max(1),
                (SectionKind::Data, Some(ram)) => ram.max(floor),
                _ => address,
            };
            let first = self.sections.iter().find(|section| section.kind == kind && section.fixed.is_none());
            // An operating system protects whole pages.
            let is_new_segment = kind == SectionKind::Data || kind == SectionKind::ReadOnly && first.is_some();
            if machine.abi.platform.is_some() && is_new_segment {
                address = aligned(address, PAGE);
            }
            // A machine may have to store the whole word around a byte.
            if kind == SectionKind::Data {
                address = aligned(address, (machine.word / machine.data().unit).into());
            }
            if let Some(first) = first.filter(|_| kind != SectionKind::Zeroed) {
                address = aligned(address, first.align);
            }
            let mut start = address;
            for section in self.sections.iter_mut().filter(|section| section.kind == kind && section.fixed.is_none()) {
                let is_first = address == start;
                address = section.place(machine, self.program, address, &mut self.values);
                while let Some(beyond) = fixed::beyond(machine, &claims, section) {
                    address = section.place(machine, self.program, beyond, &mut self.values);
                    start = if is_first { beyond } else { start };
                }
            }
            self.extents[index] = start..address;
        }

        let [code, read_only, data, zeroed] = self.extents.clone();
        let stays_in_rom = machine.abi.ram_start.is_some();
        let data_start = if read_only.is_empty() || stays_in_rom { data.start } else { read_only.start };
        let load = if stays_in_rom { read_only.end } else { code.end };
        self.data_load = (machine.copies_data() && self.uses(image::DATA_LOAD)).then(|| {
            let bytes = (data.end - data_start).saturating_mul(machine.data().unit_bytes() as u64);
            load..load.saturating_add(bytes.div_ceil(machine.code().unit_bytes() as u64))
        });
        let (heap, stack_limit) = if self.stack_is_above_data() {
            let start = zeroed.end.max(below_stack);
            let spare = if self.uses(image::HEAP_END) { machine.abi.stack_top.saturating_sub(start) } else { 0 };
            let end = start + spare - spare / STACK_SHARE;
            (start..end, end)
        } else {
            let above = in_data_memory.map(|(_, cells, _)| cells.start).filter(|&start| start >= zeroed.end);
            // One short of the end, which a pointer may be unable to hold.
            (zeroed.end..above.fold(machine.data().size.saturating_sub(1), u64::min), below_stack)
        };
        let data_load = self.data_load.as_ref().map_or(data_start, |load| load.start);
        let provided =
            [machine.abi.stack_top, stack_limit, data_start, data.end, data_load, zeroed.end, heap.start, heap.end];
        for (value, provided) in self.values.iter_mut().zip(provided) {
            *value = Some(provided.into());
        }
        for &slot in &self.program.absent {
            self.values[slot] = Some(0);
        }
        for &(slot, name, is_start) in &self.program.bounds {
            let named = self.sections.iter().filter(|section| self.program.section(section.id).name == name);
            let (starts, ends) = (named.clone().map(|it| it.addresses.start), named.map(|it| it.addresses.end));
            self.values[slot] = if is_start { starts.min() } else { ends.max() }.map(i128::from);
        }
        for &(slot, module, value) in &self.program.equations {
            self.values[slot] = self.evaluate(module, value);
        }
    }

    pub fn uses(&self, provided: &str) -> bool {
        PROVIDED.iter().zip(&self.program.is_used).any(|(name, &is_used)| is_used && *name == provided)
    }

    /// A description may put the stack below everything else, in a page of its own.
    fn stack_is_above_data(&self) -> bool {
        let is_shared = self.machine.code_memory == self.machine.abi.data_memory;
        self.machine.abi.ram_start.is_some() || self.machine.abi.stack_top > self.extents[usize::from(!is_shared)].start
    }

    /// Moves each choice that does not fit to its next sequence, and says whether any moved.
    fn relax(&mut self, round: usize) -> bool {
        let mut sections = std::mem::take(&mut self.sections);
        let mut moved = false;
        for section in &mut sections {
            for step in &mut section.steps {
                let Step::Choice { sequences, chosen, address } = step else { continue };
                let last = sequences.len() - 1;
                if *chosen < last
                    && (round > 2 * PATIENT_ROUNDS || !self.fits(section.id, &sequences[*chosen], *address))
                {
                    *chosen = if round > PATIENT_ROUNDS { last } else { *chosen + 1 };
                    moved = true;
                }
            }
        }
        self.sections = sections;
        moved
    }

    fn fits(&self, (module, section): (usize, usize), sequence: &[Item], mut address: u64) -> bool {
        let (bytes, relocations) = (&mut Vec::new(), &mut Vec::new());
        let mut trial =
            Relocator { machine: self.machine, layout: self, section, bytes, relocations, is_last_resort: false };
        sequence.iter().all(|item| {
            let pc = address;
            address = item.end_in_code(self.machine, pc);
            let Item::Instruction { form, operands, .. } = item else { return true };
            if self.is_for_object() {
                return trial.instruction(*form, operands, pc).is_ok();
            }
            let values: SmallVec<[_; 4]> = operands.iter().map(|operand| self.evaluate(module, operand)).collect();
            values.iter().all(Option::is_some) && self.machine.check(*form, &values, Some(pc)).is_ok()
        })
    }

    /// A symbol reaches to the next, or to the end of its section.
    fn symbol_sizes(&self, section: &PlacedSection) -> impl Iterator<Item = (&'a str, u64)> {
        let (program, module) = (self.program, section.id.0);
        let labels = program.section(section.id).items.iter().rev().filter_map(move |item| {
            let &Item::Label(id) = item else { return None };
            let symbol = Some(&program.modules[module].symbols[id]).filter(|symbol| symbol.scope != Scope::Label)?;
            Some((symbol.name.as_str(), self.values[program.own_slot(module, id)]? as u64))
        });
        labels
            .scan(section.addresses.end, |end, (name, at)| Some((name, std::mem::replace(end, at).saturating_sub(at))))
    }

    pub fn check_room(&self) -> Result<(), Diagnostic> {
        let machine = self.machine;
        let [code, read_only, data, zeroed] = &self.extents;
        let (rom_end, all_data) = match machine.abi.ram_start {
            Some(_) => (read_only.end, data.start..zeroed.end),
            None => (code.end, read_only.start..zeroed.end),
        };
        let code = code.start..self.data_load.as_ref().map_or(rom_end, |load| load.end);
        let (code_memory, data_memory) = (machine.code(), machine.data());
        let ceiling = if self.stack_is_above_data() { machine.abi.stack_top } else { data_memory.size };
        let check_fit = |what, end, memory, room, kinds: &[SectionKind]| {
            let sections = self.sections.iter().filter(|section| kinds.contains(&section.kind));
            let symbols = sections.flat_map(|section| self.symbol_sizes(section));
            if end <= room { Ok(()) } else { Err(too_large(what, end, memory, room, symbols)) }
        };
        if let Some(ram) = machine.abi.ram_start {
            let stored = &KINDS[..if self.data_load.is_some() { 3 } else { 2 }];
            let rom = machine.start..if ram < machine.start { code_memory.size } else { ram };
            check_fit("the ROM's part", code.end - rom.start, code_memory, rom.end.saturating_sub(rom.start), stored)?;
            check_fit("the RAM's part", all_data.end - ram, data_memory, ceiling.saturating_sub(ram), &KINDS[2..])?;
        } else if machine.code_memory != machine.abi.data_memory {
            let stored = &KINDS[..if self.data_load.is_some() { 3 } else { 1 }];
            check_fit("the code", code.end, code_memory, code_memory.size, stored)?;
            check_fit("the data", all_data.end, data_memory, ceiling, &KINDS[1..])?;
        } else {
            check_fit("the program", all_data.end, data_memory, ceiling, &KINDS)?;
        }
        let bytes = |units: u64, memory: &Memory| units * memory.unit_bytes() as u64;
        if bytes(code.end - code.start, code_memory) + bytes(data.end - all_data.start, data_memory) > MAX_IMAGE_BYTES {
            return Err(Diagnostic::new(format!(
                "the executable would be larger than the limit of {} MiB",
                MAX_IMAGE_BYTES >> 20
            )));
        }
        let taken = [(machine.code_memory, code, "code"), (machine.abi.data_memory, all_data, "data")];
        for (memory, addresses, what) in taken.into_iter().filter(|(_, addresses, _)| !addresses.is_empty()) {
            let clash = (self.reserved.iter())
                .find(|(its, cells, _)| *its == memory && cells.start < addresses.end && addresses.start < cells.end);
            if let Some((_, cells, owner)) = clash {
                return Err(Diagnostic::new(format!(
                    "the {what} takes {:#x} to {:#x} of `{}`, but `{owner}` is at {:#x}",
                    addresses.start,
                    addresses.end - 1,
                    machine.memories[memory].name,
                    cells.start
                )));
            }
        }
        Ok(())
    }
}

impl<'a> PlacedSection<'a> {
    /// The sequence taken at each choice, in order.
    pub fn chosen(&self) -> impl Iterator<Item = &'a [Item]> {
        self.steps.iter().filter_map(|step| match step {
            Step::Choice { sequences, chosen, .. } => Some(sequences[*chosen].as_slice()),
            _ => None,
        })
    }

    /// Returns the address after the section.
    fn place(&mut self, machine: &Machine, program: &Program, address: u64, values: &mut [Option<i128>]) -> u64 {
        let start = aligned(address, self.align);
        let mut at = start;
        for step in &mut self.steps {
            match step {
                Step::Skip(units) => at = at.saturating_add(*units),
                Step::Label(slot) => values[*slot] = Some(at.into()),
                Step::Align(units) => at = aligned(at, *units),
                Step::Org(address) => at = at.max(*address),
                Step::Choice { sequences, chosen, address } => {
                    *address = at;
                    for item in &sequences[*chosen] {
                        if let Item::Label(symbol) = item {
                            values[program.own_slot(self.id.0, *symbol)] = Some(at.into());
                        }
                        at = item.end_in_code(machine, at);
                    }
                }
            }
        }
        self.addresses = start..at;
        at
    }
}

pub fn aligned(address: u64, units: u64) -> u64 {
    address.checked_next_multiple_of(units.max(1)).unwrap_or(u64::MAX)
}

fn steps<'a>(machine: &Machine, program: &Program<'a>, id: (usize, usize)) -> Vec<Step<'a>> {
    let section = program.section(id);
    let memory = section.kind.memory(machine);
    let mut steps = Vec::new();
    for item in &section.items {
        let step = match item {
            Item::Label(symbol) => Step::Label(program.own_slot(id.0, *symbol)),
            Item::Align(units) => Step::Align(*units),
            Item::Org(address) => Step::Org(*address),
            Item::Choice(sequences) if !sequences.is_empty() => Step::Choice { sequences, chosen: 0, address: 0 },
            _ => Step::Skip(item.fixed_size(machine, memory).unwrap_or(0)),
        };
        match (steps.last_mut(), step) {
            (_, Step::Skip(0)) => {}
            (Some(Step::Skip(run)), Step::Skip(units)) => *run = run.saturating_add(units),
            (_, step) => steps.push(step),
        }
    }
    steps
}

fn reserved_cells(machine: &Machine) -> Vec<(MemoryId, Range<u64>, &str)> {
    let mut reserved = Vec::new();
    for register in machine.registers.values() {
        let Storage::View { parts, .. } = &register.storage else { continue };
        for part in parts {
            if let Part::Memory { memory, address, bits } = *part {
                let units = u64::from(bits / machine.memories[memory].unit);
                reserved.push((memory, address..address + units, register.name()));
            }
        }
    }
    let devices = machine.devices.iter();
    reserved.extend(devices.map(|it| (it.memory, it.address..it.address.saturating_add(1), it.name.as_str())));
    reserved
}
