//! Functions, the blocks and inlined calls within them, and their variables.

use std::ops::Range;
use std::rc::Rc;

use gimli::{AttributeValue, constants::*};
use isakit_simulator::debug_info::{Damage, Lines, Sections};
use isakit_spec::Machine;
use rustc_hash::FxHashMap;

use super::entries::{Entries, Entry};
use super::location::Location;
use super::types::{Kind, Pointee, Style, Type, TypeReader};
use crate::Line;

pub type ScopeId = usize;

#[derive(Default)]
pub struct Scopes {
    pub all: Vec<Scope>,
    /// Each stretch of each function, in order.
    functions: Vec<(Range<u64>, ScopeId)>,
    types: FxHashMap<usize, Rc<Type>>,
}

pub struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    /// Where it is declared.
    pub file: Option<usize>,
    pub ranges: Vec<Range<u64>>,
    pub variables: Vec<Variable>,
    /// The unit that it is in.
    pub unit: ScopeId,
    children: Vec<ScopeId>,
}

pub enum ScopeKind {
    /// Its variables are the globals.
    Unit {
        producer: Producer,
    },
    Function {
        frame_base: Location,
    },
    Inlined {
        call: Option<Line>,
    },
    Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Producer {
    Isakit,
    Gcc,
    Other,
}

pub struct Variable {
    pub name: String,
    pub ty: Rc<Type>,
    pub is_parameter: bool,
    pub location: Location,
}

impl Scopes {
    /// The value of an enumeration's constant, if all that have this name agree.
    pub fn enumerator(&self, name: &str) -> Option<i128> {
        let constants = self.types.values().flat_map(|ty| match &ty.kind {
            Kind::Integer { style: Style::Enumeration(constants), .. } => &constants[..],
            _ => &[],
        });
        let mut values = constants.filter(|constant| constant.0 == name).map(|constant| constant.1);
        values.next().filter(|&first| values.all(|value| value == first))
    }

    pub fn read(machine: &Machine, sections: &Sections, lines: &Lines) -> Result<Scopes, Damage> {
        let entries = Entries::read(sections.dwarf())?;
        let mut reader = ScopeReader { lines, types: TypeReader::new(machine.data()), scopes: Scopes::default() };
        for root in entries.roots() {
            let producer = match root.text(DW_AT_producer)?.unwrap_or_default() {
                name if name.starts_with("isakit") => Producer::Isakit,
                name if name.starts_with("GNU C") => Producer::Gcc,
                _ => Producer::Other,
            };
            reader.scope(root, ScopeKind::Unit { producer }, reader.scopes.all.len(), 0)?;
        }
        reader.scopes.functions.sort_by_key(|function| function.0.start);
        Ok(Scopes { types: reader.types.finish()?, ..reader.scopes })
    }

    /// The function that holds an address, and then each scope within it that does.
    pub fn at(&self, pc: u64) -> impl Iterator<Item = ScopeId> {
        let before = self.functions.partition_point(|function| function.0.start <= pc);
        let function = self.functions[..before].last().filter(|function| function.0.contains(&pc));
        let holds = move |id: &ScopeId| self.all[*id].ranges.iter().any(|range| range.contains(&pc));
        std::iter::successors(function.map(|function| function.1), move |&id| {
            self.all[id].children.iter().copied().find(holds)
        })
    }

    pub fn pointee(&self, pointee: &Pointee) -> Rc<Type> {
        match pointee {
            Pointee::Entry(offset) => self.types[offset].clone(),
            Pointee::Known(ty) => ty.clone(),
        }
    }

    pub fn producer(&self, id: ScopeId) -> Producer {
        if let ScopeKind::Unit { producer } = self.all[self.all[id].unit].kind { producer } else { Producer::Other }
    }
}

impl Scope {
    /// Whether it is a function's body, inlined or not.
    pub fn is_call(&self) -> bool {
        matches!(self.kind, ScopeKind::Function { .. } | ScopeKind::Inlined { .. })
    }
}

struct ScopeReader<'a> {
    lines: &'a Lines,
    types: TypeReader<'a>,
    scopes: Scopes,
}

#[expect(non_upper_case_globals)]
impl<'a> ScopeReader<'a> {
    fn scope(&mut self, entry: Entry<'a>, kind: ScopeKind, unit: ScopeId, depth: usize) -> Result<ScopeId, Damage> {
        entry.check_depth(depth)?;
        let (id, name, ranges) = (self.scopes.all.len(), entry.text(DW_AT_name)?.unwrap_or_default(), ranges(entry)?);
        if let ScopeKind::Function { .. } = kind {
            self.scopes.functions.extend(ranges.iter().map(|range| (range.clone(), id)));
        }
        let variables = self.variables(entry)?;
        let file = self.file(entry, DW_AT_decl_file);
        self.scopes.all.push(Scope { kind, name, file, ranges, variables, unit, children: Vec::new() });
        for child in entry.children().filter(|child| child.own(DW_AT_low_pc).or(child.own(DW_AT_ranges)).is_some()) {
            let kind = match child.tag() {
                DW_TAG_subprogram => ScopeKind::Function { frame_base: Location::read(child, DW_AT_frame_base)? },
                DW_TAG_inlined_subroutine => ScopeKind::Inlined { call: self.call_line(child) },
                DW_TAG_lexical_block => ScopeKind::Block,
                _ => continue,
            };
            let inner = self.scope(child, kind, unit, depth + 1)?;
            self.scopes.all[id].children.extend((child.tag() != DW_TAG_subprogram).then_some(inner));
        }
        Ok(id)
    }

    /// An instance leaves out what was optimised away, but that must still hide a global of the same name.
    fn variables(&mut self, scope: Entry<'a>) -> Result<Vec<Variable>, Damage> {
        let is_left_out =
            |entry: &Entry| scope.children().all(|own| own.origin().is_none_or(|it| it.offset != entry.offset));
        let left_out = scope.origin().into_iter().flat_map(Entry::children).filter(is_left_out);
        let mut variables = Vec::new();
        for entry in scope.children().chain(left_out) {
            if let (DW_TAG_variable | DW_TAG_formal_parameter, None) = (entry.tag(), entry.own(DW_AT_declaration))
                && let Some(name) = entry.text(DW_AT_name)?
            {
                let (ty, location) = (self.types.of(entry, 0)?, Location::read(entry, DW_AT_location)?);
                variables.push(Variable { name, ty, is_parameter: entry.tag() == DW_TAG_formal_parameter, location });
            }
        }
        Ok(variables)
    }

    fn call_line(&self, entry: Entry) -> Option<Line> {
        Some(Line { file: self.file(entry, DW_AT_call_file)?, number: entry.number(DW_AT_call_line)? })
    }

    fn file(&self, entry: Entry, attribute: DwAt) -> Option<usize> {
        let (owner, AttributeValue::FileIndex(number)) = entry.inherited(attribute)? else { return None };
        self.lines.file(owner.unit().line_program.as_ref()?.header().offset(), number)
    }
}

fn ranges(entry: Entry) -> Result<Vec<Range<u64>>, Damage> {
    let (mut list, mut ranges) = (entry.check(entry.unit().die_ranges(entry.raw()))?, Vec::new());
    while let Some(range) = entry.check(list.next())? {
        ranges.extend((range.begin < range.end).then_some(range.begin..range.end));
    }
    Ok(ranges)
}
