//! The entries for one module's globals, and for the variables, blocks and inlined calls of its functions.
//!
//! Declarations may come from an object file, so whatever refers to nothing is left out.

use std::ops::Range;

use gimli::DwTag;
use gimli::write::{AttributeValue, Expression, FileId, LocationList, Unit, UnitEntryId};
use rustc_hash::FxHashMap;

use super::types::TypeWriter;
use super::{Subject, places, storable};
use crate::declarations::*;

/// `functions` has the subprogram that starts at each address.
pub(super) fn describe(
    subject: &Subject,
    module: &PlacedDeclarations,
    unit: &mut Unit,
    files: &[FileId],
    functions: &FxHashMap<u64, UnitEntryId>,
) {
    let (declarations, root) = (&module.declarations, unit.root());
    let types = TypeWriter::new(&declarations.types, subject.machine.data().unit);
    let mut writer =
        Writer { subject, module, unit, files: &files[module.files.clone()], types, callees: FxHashMap::default() };
    declarations.globals.iter().for_each(|global| writer.variable(global, root));
    // Each scope's entry and its depth.
    let mut entries: Vec<Option<(UnitEntryId, usize)>> = Vec::new();
    for scope in &declarations.scopes {
        let ranges: Vec<_> = scope.ranges.iter().filter_map(|marks| writer.addresses(marks)).collect();
        let entry = match scope.kind {
            _ if ranges.is_empty() => None,
            ScopeKind::Function(ref declared) => functions.get(&ranges[0].start).map(|&id| {
                declared.iter().for_each(|declared| writer.declare(id, declared));
                (id, 0)
            }),
            ScopeKind::Block { within } | ScopeKind::Inlined { within, .. } => {
                let outer = entries.get(within as usize).copied().flatten().filter(|outer| outer.1 < MAX_SCOPE_DEPTH);
                outer.map(|(outer, depth)| (writer.inner_scope(&scope.kind, &ranges, outer), depth + 1))
            }
        };
        if let Some((id, _)) = entry {
            scope.variables.iter().for_each(|variable| writer.variable(variable, id));
        }
        entries.push(entry);
    }
    writer.types.finish(writer.unit);
}

struct Writer<'a> {
    subject: &'a Subject<'a>,
    module: &'a PlacedDeclarations,
    unit: &'a mut Unit,
    files: &'a [FileId],
    types: TypeWriter<'a>,
    /// The abstract subprogram of each function that has been inlined.
    callees: FxHashMap<&'a Declared, UnitEntryId>,
}

impl<'a> Writer<'a> {
    fn inner_scope(&mut self, kind: &'a ScopeKind, ranges: &[Range<u64>], outer: UnitEntryId) -> UnitEntryId {
        let id = if let ScopeKind::Inlined { callee, site, .. } = kind {
            let (origin, id) = (self.callee(callee), self.unit.add(outer, gimli::DW_TAG_inlined_subroutine));
            self.unit.get_mut(id).set(gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            self.set_line(id, [gimli::DW_AT_call_file, gimli::DW_AT_call_line], *site);
            id
        } else {
            self.unit.add(outer, gimli::DW_TAG_lexical_block)
        };
        self.subject.set_ranges(self.unit, id, ranges);
        id
    }

    fn callee(&mut self, callee: &'a Declared) -> UnitEntryId {
        if let Some(&id) = self.callees.get(callee) {
            return id;
        }
        let id = self.add(self.unit.root(), gimli::DW_TAG_subprogram, callee);
        self.unit.get_mut(id).set(gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        self.callees.insert(callee, id);
        id
    }

    fn variable(&mut self, variable: &Variable, scope: UnitEntryId) {
        let tag = if variable.is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable };
        let id = self.add(scope, tag, &variable.declared);
        if let Some(location) = self.location(&variable.location) {
            self.unit.get_mut(id).set(gimli::DW_AT_location, location);
        }
    }

    fn location(&mut self, location: &Location) -> Option<AttributeValue> {
        let (subject, memory) = (self.subject, self.subject.machine.data());
        match location {
            Location::Static(mark) => {
                let mut code = Expression::new();
                code.op_addr(subject.data_address(*self.module.marks.get(mark)?)?);
                Some(AttributeValue::Exprloc(code))
            }
            Location::Fixed(place) => Some(AttributeValue::Exprloc(places::expression(memory, place))),
            Location::Moving(stretches) => {
                let list = stretches.iter().filter_map(|(marks, place)| {
                    let (Range { start, end }, data) = (self.addresses(marks)?, places::expression(memory, place));
                    Some(gimli::write::Location::StartLength {
                        begin: subject.address(start),
                        length: end - start,
                        data,
                    })
                });
                let list = Some(LocationList(list.collect())).filter(|list| !list.0.is_empty())?;
                Some(AttributeValue::LocationListRef(self.unit.locations.add(list)))
            }
        }
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag, declared: &Declared) -> UnitEntryId {
        let id = self.unit.add(parent, tag);
        self.declare(id, declared);
        id
    }

    fn declare(&mut self, id: UnitEntryId, declared: &Declared) {
        self.unit.get_mut(id).set(gimli::DW_AT_name, AttributeValue::String(storable(&declared.name)));
        self.set_line(id, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line], declared.line);
        if let Some((table, index)) = declared.ty {
            self.types.refer(self.unit, id, table, Some(index));
        }
    }

    fn set_line(&mut self, id: UnitEntryId, attributes: [gimli::DwAt; 2], (file, line): SourceLine) {
        let entry = self.unit.get_mut(id);
        entry.set(attributes[0], AttributeValue::FileIndex(self.files.get(file as usize).copied()));
        entry.set(attributes[1], AttributeValue::Udata(line.into()));
    }

    /// The code between two marks, if there is any.
    fn addresses(&self, marks: &Range<Mark>) -> Option<Range<u64>> {
        let (start, end) = (*self.module.marks.get(&marks.start)?, *self.module.marks.get(&marks.end)?);
        Some(start..end).filter(|_| start < end && super::range_holding(self.subject.code, start).is_some())
    }
}
