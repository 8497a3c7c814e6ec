//! The entries for types. Each is made when it is first named.

use gimli::write::{AttributeValue, Unit, UnitEntryId};
use gimli::{DwAte, DwTag};
use isakit_source::types::{Member, Position, Scalar, Type, TypeIndex, TypeKind};
use rustc_hash::FxHashMap;

use super::storable;

pub(super) struct TypeWriter<'a> {
    tables: &'a [Vec<Type>],
    /// The bits in a unit of the data memory.
    unit_bits: u32,
    entries: FxHashMap<(u32, TypeIndex), UnitEntryId>,
    /// A queue rather than recursion, as types may refer to each other without end.
    unfilled: Vec<(u32, &'a Type, UnitEntryId)>,
}

impl<'a> TypeWriter<'a> {
    pub fn new(tables: &'a [Vec<Type>], unit_bits: u32) -> TypeWriter<'a> {
        TypeWriter { tables, unit_bits, entries: FxHashMap::default(), unfilled: Vec::new() }
    }

    /// Gives an entry its type, if it has one.
    pub fn refer(&mut self, unit: &mut Unit, from: UnitEntryId, table: u32, index: Option<TypeIndex>) {
        let Some(index) = index else { return };
        let Some(ty) = self.tables.get(table as usize).and_then(|types| types.get(index as usize)) else { return };
        let id = *self.entries.entry((table, index)).or_insert_with(|| {
            let id = named(unit, unit.root(), tag(&ty.kind), &ty.name);
            self.unfilled.push((table, ty, id));
            id
        });
        unit.get_mut(from).set(gimli::DW_AT_type, AttributeValue::UnitRef(id));
    }

    pub fn finish(mut self, unit: &mut Unit) {
        while let Some((table, ty, id)) = self.unfilled.pop() {
            let inner = self.fill(unit, table, &ty.kind, id);
            self.refer(unit, id, table, inner);
        }
    }

    /// Gives the type that this one is made from.
    fn fill(&mut self, unit: &mut Unit, table: u32, kind: &TypeKind, id: UnitEntryId) -> Option<TypeIndex> {
        match *kind {
            TypeKind::Scalar { meaning, bits } => {
                unit.get_mut(id).set(gimli::DW_AT_encoding, AttributeValue::Encoding(encoding(meaning)));
                self.set_bits(unit, id, bits);
                None
            }
            TypeKind::Pointer { to, bits } => {
                self.set_bits(unit, id, bits);
                to
            }
            TypeKind::Array { element, count } => {
                let range = unit.add(id, gimli::DW_TAG_subrange_type);
                count.into_iter().for_each(|count| set_number(unit, range, gimli::DW_AT_count, count));
                Some(element)
            }
            TypeKind::Record { size, ref members, .. } => {
                match size {
                    Some(size) => set_number(unit, id, gimli::DW_AT_byte_size, size),
                    None => unit.get_mut(id).set(gimli::DW_AT_declaration, AttributeValue::Flag(true)),
                }
                members.iter().for_each(|member| self.member(unit, table, member, id));
                None
            }
            TypeKind::Enumeration { base, size, ref values } => {
                set_number(unit, id, gimli::DW_AT_byte_size, size);
                for (name, value) in values {
                    let enumerator = named(unit, id, gimli::DW_TAG_enumerator, name);
                    unit.get_mut(enumerator).set(gimli::DW_AT_const_value, AttributeValue::Sdata(*value));
                }
                Some(base)
            }
            TypeKind::Function { result, ref parameters } => {
                for &ty in parameters {
                    let parameter = unit.add(id, gimli::DW_TAG_formal_parameter);
                    self.refer(unit, parameter, table, Some(ty));
                }
                result
            }
            TypeKind::Alias(inner) | TypeKind::Const(inner) | TypeKind::Volatile(inner) => inner,
        }
    }

    fn member(&mut self, unit: &mut Unit, table: u32, member: &Member, record: UnitEntryId) {
        let id = named(unit, record, gimli::DW_TAG_member, &member.name);
        self.refer(unit, id, table, Some(member.ty));
        match member.position {
            Position::Units(offset) => set_number(unit, id, gimli::DW_AT_data_member_location, offset),
            Position::Bits { offset, width } => {
                set_number(unit, id, gimli::DW_AT_data_bit_offset, offset);
                set_number(unit, id, gimli::DW_AT_bit_size, width.into());
            }
        }
    }

    fn set_bits(&self, unit: &mut Unit, id: UnitEntryId, bits: u32) {
        set_number(unit, id, gimli::DW_AT_byte_size, bits.div_ceil(self.unit_bits).into());
        if !bits.is_multiple_of(self.unit_bits) {
            set_number(unit, id, gimli::DW_AT_bit_size, bits.into());
        }
    }
}

fn named(unit: &mut Unit, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
    let id = unit.add(parent, tag);
    if !name.is_empty() {
        unit.get_mut(id).set(gimli::DW_AT_name, AttributeValue::String(storable(name)));
    }
    id
}

fn set_number(unit: &mut Unit, id: UnitEntryId, attribute: gimli::DwAt, number: u64) {
    unit.get_mut(id).set(attribute, AttributeValue::Udata(number));
}

fn tag(kind: &TypeKind) -> DwTag {
    match kind {
        TypeKind::Scalar { .. } => gimli::DW_TAG_base_type,
        TypeKind::Pointer { .. } => gimli::DW_TAG_pointer_type,
        TypeKind::Array { .. } => gimli::DW_TAG_array_type,
        TypeKind::Record { is_union: false, .. } => gimli::DW_TAG_structure_type,
        TypeKind::Record { is_union: true, .. } => gimli::DW_TAG_union_type,
        TypeKind::Enumeration { .. } => gimli::DW_TAG_enumeration_type,
        TypeKind::Function { .. } => gimli::DW_TAG_subroutine_type,
        TypeKind::Alias(_) => gimli::DW_TAG_typedef,
        TypeKind::Const(_) => gimli::DW_TAG_const_type,
        TypeKind::Volatile(_) => gimli::DW_TAG_volatile_type,
    }
}

fn encoding(meaning: Scalar) -> DwAte {
    match meaning {
        Scalar::Boolean => gimli::DW_ATE_boolean,
        Scalar::Integer { signed: true } => gimli::DW_ATE_signed,
        Scalar::Integer { signed: false } => gimli::DW_ATE_unsigned,
        Scalar::Character { signed: true } => gimli::DW_ATE_signed_char,
        Scalar::Character { signed: false } => gimli::DW_ATE_unsigned_char,
        Scalar::Float => gimli::DW_ATE_float,
    }
}
