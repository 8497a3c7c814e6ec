//! The bytes, symbols, lines and frames of a program that has been laid out.

use std::cell::OnceCell;

use isakit_ops::mask;
use isakit_source::Diagnostics;
use isakit_spec::{Body, Endian, FormId, Machine, Memory, Sign, image};
use smallvec::SmallVec;

use super::layout::{KINDS, Layout, PlacedSection, aligned};
use super::relocate::{Relocation, Relocator};
use super::resolve::{PROVIDED, Program};
use super::{Origin, fixed};
use crate::declarations::PlacedDeclarations;
use crate::{Executable, Expr, Item, LineRow, Module, NamedSection, PlacedSymbol, Region, Role, Scope, SectionKind};

pub(crate) const ONLY_ZEROS: &str = "a zeroed section, such as `.bss`, can hold only zeros";

/// There are relocations only if the layout is an object's.
pub fn program(
    machine: &Machine,
    program: &Program,
    layout: &Layout,
) -> Result<(Executable, Vec<Relocation>), Diagnostics> {
    let regions = std::array::from_fn(|index| Region {
        kind: KINDS[index],
        addresses: layout.extents[index].clone(),
        bytes: Vec::new(),
    });
    let is_shown = |name: &str| ![image::HEAP_START, image::HEAP_END].contains(&name) || layout.uses(name);
    let provided =
        PROVIDED.iter().zip(&layout.values).filter(|(name, _)| is_shown(name)).map(|(name, value)| PlacedSymbol {
            name: (*name).to_owned(),
            value: value.unwrap_or(0) as u64,
            size: 0,
            kind: None,
            is_global: true,
        });
    let declarations = program.modules.iter().scan(0..0, |files, module| {
        *files = files.end..files.end + module.files.len();
        let place = |declarations| PlacedDeclarations { declarations, files: files.clone(), marks: Default::default() };
        Some(module.declarations.clone().map(place))
    });
    let out = Executable {
        entry: 0,
        regions,
        data_load: layout.data_load.as_ref().map(|load| load.start),
        symbols: provided.collect(),
        files: program.modules.iter().flat_map(|module| module.files.iter().cloned()).collect(),
        lines: Vec::new(),
        frames: Vec::new(),
        spans: Vec::new(),
        declarations: declarations.collect(),
        spills: Vec::new(),
        forms: Default::default(),
        named: Vec::new(),
        fixed: Vec::new(),
    };
    let mut emitter = Emitter {
        machine,
        program,
        layout,
        out,
        relocations: Vec::new(),
        first_code: None,
        filler: OnceCell::new(),
        errors: Vec::new(),
    };
    let mut sections = Vec::from_iter(&layout.sections);
    sections.sort_by_key(|section| (section.kind as usize, section.addresses.start));
    sections.into_iter().for_each(|section| emitter.section(section));
    emitter.out.enclose_fixed(machine);
    let entry = program.entry.and_then(|slot| layout.values[slot]).map(|entry| entry as u64);
    emitter.out.entry = fixed::entry(machine, program, layout, entry).or(emitter.first_code).unwrap_or(machine.start);
    if emitter.errors.is_empty() { Ok((emitter.out, emitter.relocations)) } else { Err(emitter.errors) }
}

struct Emitter<'a> {
    machine: &'a Machine,
    program: &'a Program<'a>,
    layout: &'a Layout<'a>,
    out: Executable,
    relocations: Vec<Relocation>,
    first_code: Option<u64>,
    filler: OnceCell<Vec<u8>>,
    errors: Diagnostics,
}

/// The section being filled.
struct Cursor<'a> {
    module_index: usize,
    section_index: usize,
    module: &'a Module,
    first_file: u32,
    kind: SectionKind,
    memory: &'a Memory,
    address: u64,
    /// The region's bytes so far.
    bytes: Vec<u8>,
}

impl Emitter<'_> {
    fn section(&mut self, placed: &PlacedSection) {
        self.note_name(placed);
        let module_index = placed.id.0;
        let mut own = Region { kind: placed.kind, addresses: placed.addresses.clone(), bytes: Vec::new() };
        let region = if placed.fixed.is_some() { &mut own } else { &mut self.out.regions[placed.kind as usize] };
        let mut cursor = Cursor {
            module_index,
            section_index: placed.id.1,
            module: &self.program.modules[module_index],
            first_file: self.program.modules[..module_index].iter().map(|module| module.files.len() as u32).sum(),
            kind: placed.kind,
            memory: placed.kind.memory(self.machine),
            address: placed.addresses.start,
            bytes: std::mem::take(&mut region.bytes),
        };
        let region_start = region.addresses.start;
        let first_symbol = self.out.symbols.len();
        let (mut origin, mut chosen) = (Origin::default(), placed.chosen());
        let first_code = self.first_code;
        cursor.catch_up(region_start);
        for item in &self.program.section(placed.id).items {
            let items = match item {
                Item::Choice(sequences) if !sequences.is_empty() => chosen.next().unwrap_or_default(),
                _ => std::slice::from_ref(item),
            };
            for item in items {
                origin.follow(item);
                if let Err(message) = self.item(&mut cursor, item) {
                    self.errors.push(origin.error(cursor.module, message));
                }
                cursor.address += item.fixed_size(self.machine, cursor.memory).unwrap_or(0);
                cursor.catch_up(region_start);
            }
        }
        if placed.fixed.is_some() {
            self.first_code = first_code;
        }
        if placed.kind == SectionKind::Code {
            self.line(cursor.address, None);
        }
        // A symbol reaches to the next one that stands further on.
        let (mut end, mut previous) = (cursor.address, cursor.address);
        for symbol in self.out.symbols[first_symbol..].iter_mut().rev() {
            if symbol.value < previous {
                (end, previous) = (previous, symbol.value);
            }
            symbol.size = end - symbol.value;
        }
        match placed.fixed {
            Some(_) => self.out.add_fixed(
                self.machine,
                &self.program.section(placed.id).name,
                Region { bytes: cursor.bytes, ..own },
            ),
            None => self.out.regions[placed.kind as usize].bytes = cursor.bytes,
        }
    }

    fn note_name(&mut self, placed: &PlacedSection) {
        let section = self.program.section(placed.id);
        if !section.has_own_name() || placed.fixed.is_some() {
            return;
        }
        let is_next = |last: &mut NamedSection| last.name == section.name && last.kind == placed.kind;
        let start = self.out.named.pop_if(is_next).map_or(placed.addresses.start, |last| last.addresses.start);
        let (name, kind) = (section.name.clone(), placed.kind);
        self.out.named.push(NamedSection { name, kind, addresses: start..placed.addresses.end });
    }

    /// Appends what an item holds. Zeros may be left for the cursor to catch up on.
    fn item(&mut self, cursor: &mut Cursor, item: &Item) -> Result<(), String> {
        let (machine, layout, module_index) = (self.machine, self.layout, cursor.module_index);
        let value_of = |expr: &Expr| layout.evaluate(module_index, expr).ok_or("an operand has no value");
        let has_content = matches!(item, Item::Instruction { .. } | Item::Value { .. } | Item::Bytes(_));
        if has_content && cursor.kind == SectionKind::Code {
            self.first_code.get_or_insert(cursor.address);
        }
        match item {
            Item::Instruction { .. } if cursor.kind != SectionKind::Code => {
                return Err("instructions belong in a code section, such as `.text`".into());
            }
            Item::Instruction { form, operands, .. } if layout.is_for_object() => {
                let pc = cursor.address;
                self.relocator(cursor).instruction(*form, operands, pc)?;
            }
            Item::Value { units, value } if layout.is_for_object() => {
                let (memory, address, before) = (cursor.memory, cursor.address, self.relocations.len());
                self.relocator(cursor).value(memory, *units, layout.term(value), address)?;
                if cursor.kind == SectionKind::Zeroed && self.relocations.len() > before {
                    return Err(ONLY_ZEROS.into());
                }
            }
            Item::Org(_) if layout.is_for_object() => return Err("`.org` fixes an address".into()),
            Item::Align(units) if layout.is_for_object() && !units.is_power_of_two() => {
                return Err("this alignment is not a power of two".into());
            }
            Item::Instruction { form, operands, role } => {
                let values = operands.iter().map(value_of).collect::<Result<SmallVec<[_; 4]>, _>>()?;
                machine.encode(*form, &values, cursor.address, &mut cursor.bytes).map_err(|it| it.describe(machine))?;
                self.note_use(*form);
                if *role != Role::Plain {
                    self.out.spills.push((cursor.address, *role));
                }
            }
            Item::Value { units, value } => push_value(cursor.memory, *units, value_of(value)?, &mut cursor.bytes)?,
            Item::Bytes(bytes) => cursor.bytes.extend_from_slice(bytes),
            Item::Align(units) => {
                let gap = aligned(cursor.address, *units) - cursor.address;
                cursor.address += gap;
                if cursor.kind == SectionKind::Code && gap > 0 {
                    self.pad_code(gap as usize * cursor.memory.unit_bytes(), &mut cursor.bytes);
                }
            }
            Item::Org(address) if *address < cursor.address => {
                return Err(format!("`.org` cannot go back to {address:#x} from {:#x}", cursor.address));
            }
            Item::Org(address) => cursor.address = *address,
            Item::Label(id) => {
                let symbol = &cursor.module.symbols[*id];
                let is_replaced = self.program.slot(module_index, *id) != self.program.own_slot(module_index, *id);
                if symbol.scope != Scope::Label && !is_replaced {
                    let (name, is_global) = (symbol.name.clone(), symbol.scope.is_shared());
                    let kind = Some(cursor.kind);
                    self.out.symbols.push(PlacedSymbol { name, value: cursor.address, size: 0, kind, is_global });
                }
            }
            Item::Line { file, line } if cursor.kind == SectionKind::Code => {
                let is_known = (*file as usize) < cursor.module.files.len();
                self.line(cursor.address, is_known.then(|| (cursor.first_file + file, *line)));
            }
            Item::PrologueEnd if cursor.kind == SectionKind::Code => self.end_prologue(cursor.address),
            Item::Frame(rule) if cursor.kind == SectionKind::Code => self.out.frames.push((cursor.address, *rule)),
            Item::Source(span) if cursor.kind == SectionKind::Code => self.out.spans.push((cursor.address, *span)),
            Item::Mark(mark) => {
                if let Some(placed) = &mut self.out.declarations[module_index] {
                    placed.marks.insert(*mark, cursor.address);
                }
            }
            Item::Line { .. } | Item::PrologueEnd | Item::Frame(_) => {}
            Item::Zeros(_) | Item::Define(..) | Item::Source(_) | Item::Choice(_) => {}
        }
        if cursor.kind == SectionKind::Zeroed && cursor.bytes.drain(..).any(|byte| byte != 0) {
            return Err(ONLY_ZEROS.into());
        }
        Ok(())
    }

    fn relocator<'r>(&'r mut self, cursor: &'r mut Cursor) -> Relocator<'r> {
        Relocator {
            machine: self.machine,
            layout: self.layout,
            section: cursor.section_index,
            bytes: &mut cursor.bytes,
            relocations: &mut self.relocations,
            is_last_resort: true,
        }
    }

    fn note_use(&mut self, form: FormId) {
        match &self.machine.forms[form].body {
            Body::Encoded(_) => drop(self.out.forms.insert(form)),
            Body::Expanded(steps) => steps.iter().for_each(|step| self.note_use(step.form)),
        }
    }

    fn line(&mut self, address: u64, source: Option<(u32, u32)>) {
        let lines = &mut self.out.lines;
        let replaced = lines.pop_if(|row| row.address == address && row.source.is_some());
        let ends_prologue = source.is_some() && replaced.is_some_and(|row| row.ends_prologue);
        if ends_prologue || lines.last().and_then(|row| row.source) != source {
            lines.push(LineRow { address, source, ends_prologue });
        }
    }

    fn end_prologue(&mut self, address: u64) {
        let lines = &mut self.out.lines;
        let Some(source @ Some(_)) = lines.last().map(|row| row.source) else { return };
        lines.pop_if(|row| row.address == address);
        lines.push(LineRow { address, source, ends_prologue: true });
    }

    /// Execution may run through padding, so as much of it as possible is instructions that do nothing.
    fn pad_code(&self, length: usize, bytes: &mut Vec<u8>) {
        let filler = self.filler.get_or_init(|| {
            let mut filler = Vec::new();
            let idle = self.machine.idle_instruction();
            idle.and_then(|idle| self.machine.encode(idle.form, &idle.operands, 0, &mut filler).ok());
            filler
        });
        if let Some(count) = length.checked_div(filler.len()) {
            bytes.resize(bytes.len() + length % filler.len(), 0);
            bytes.extend(filler.repeat(count));
        }
    }
}

impl Cursor<'_> {
    /// Pads the region's bytes with zeros up to the address.
    fn catch_up(&mut self, region_start: u64) {
        if self.kind != SectionKind::Zeroed {
            self.bytes.resize((self.address - region_start) as usize * self.memory.unit_bytes(), 0);
        }
    }
}

/// Appends a number that fills this many units.
pub(crate) fn push_value(memory: &Memory, units: u32, value: i128, out: &mut Vec<u8>) -> Result<(), String> {
    let bits = units.saturating_mul(memory.unit);
    if bits < 127 {
        let (min, max) = Sign::Either.range(bits);
        if !(min..=max).contains(&value) {
            return Err(format!("{value} does not fit in {bits} bits"));
        }
    }
    for index in 0..units {
        let index = if memory.endian == Endian::Little { index } else { units - 1 - index };
        let unit = value >> index.saturating_mul(memory.unit).min(127);
        memory.push_unit((unit as u128 & mask(memory.unit)) as u64, out);
    }
    Ok(())
}
