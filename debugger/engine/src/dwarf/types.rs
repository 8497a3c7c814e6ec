//! Types, with their qualifiers and aliases resolved.

use std::rc::Rc;

use gimli::{AttributeValue, constants::*};
use isakit_ops::Width;
use isakit_simulator::debug_info::Damage;
use isakit_spec::{Endian, Memory};
use rustc_hash::FxHashMap;

use super::entries::Entry;

#[derive(Clone, Debug)]
pub struct Type {
    pub name: String,
    /// Of its storage; 0 if that is not known.
    pub bits: u64,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Whatever has no value to show, such as `void`, a function or a struct that is only declared.
    Opaque,
    /// Its value is the low `width` bits of its storage.
    Integer {
        width: Width,
        signed: bool,
        style: Style,
    },
    Float,
    Pointer(Pointee),
    Array {
        element: Rc<Type>,
        count: Option<u64>,
    },
    Record(Rc<[Field]>),
}

#[derive(Clone, Debug)]
pub enum Style {
    Number,
    Character,
    Boolean,
    /// What the machine holds, which is best shown in hexadecimal too.
    Raw,
    Enumeration(Rc<[(String, i128)]>),
}

#[derive(Clone, Debug)]
pub enum Pointee {
    /// The offset of an entry. A struct may point at itself, so this is looked up only when it is followed.
    Entry(usize),
    Known(Rc<Type>),
}

#[derive(Debug)]
pub struct Field {
    /// Empty for a struct or a union whose fields count as its parent's.
    pub name: String,
    pub ty: Rc<Type>,
    /// In bits, in the order of memory.
    pub offset: u64,
}

impl Type {
    pub fn integer(name: &str, width: Width, signed: bool, style: Style) -> Rc<Type> {
        Rc::new(Type { name: name.into(), bits: width.into(), kind: Kind::Integer { width, signed, style } })
    }

    fn void() -> Rc<Type> {
        Rc::new(Type { name: "void".into(), bits: 0, kind: Kind::Opaque })
    }
}

pub struct TypeReader<'a> {
    memory: &'a Memory,
    types: FxHashMap<usize, Rc<Type>>,
    pointees: Vec<Entry<'a>>,
}

impl<'a> TypeReader<'a> {
    pub fn new(memory: &'a Memory) -> TypeReader<'a> {
        TypeReader { memory, types: FxHashMap::default(), pointees: Vec::new() }
    }

    /// The type that an entry has.
    pub fn of(&mut self, owner: Entry<'a>, depth: usize) -> Result<Rc<Type>, Damage> {
        owner.ty()?.map_or(Ok(Type::void()), |entry| self.read(entry, depth + 1))
    }

    /// All the types that have been asked for, and all that they point at.
    pub fn finish(mut self) -> Result<FxHashMap<usize, Rc<Type>>, Damage> {
        while let Some(entry) = self.pointees.pop() {
            self.read(entry, 0)?;
        }
        Ok(self.types)
    }

    fn read(&mut self, entry: Entry<'a>, depth: usize) -> Result<Rc<Type>, Damage> {
        if let Some(known) = self.types.get(&entry.offset) {
            return Ok(known.clone());
        }
        entry.check_depth(depth)?;
        let bits = entry.number(DW_AT_byte_size).map(|units| units.saturating_mul(self.memory.unit.into()));
        #[expect(non_upper_case_globals)]
        let (bits, kind) = match entry.tag() {
            DW_TAG_base_type => (bits.unwrap_or(0), scalar(entry, bits.unwrap_or(0))),
            DW_TAG_enumeration_type => (bits.unwrap_or(0), self.enumeration(entry, bits.unwrap_or(0), depth)?),
            DW_TAG_pointer_type | DW_TAG_reference_type => {
                let pointee = entry.ty()?;
                self.pointees.extend(pointee);
                let pointee = pointee.map_or(Pointee::Known(Type::void()), |entry| Pointee::Entry(entry.offset));
                (bits.unwrap_or(self.memory.address.next_multiple_of(self.memory.unit).into()), Kind::Pointer(pointee))
            }
            DW_TAG_array_type => self.array(entry, depth).map(|array| (array.bits, array.kind.clone()))?,
            DW_TAG_structure_type | DW_TAG_union_type | DW_TAG_class_type if let Some(bits) = bits => {
                let members = entry.children().filter(|child| child.tag() == DW_TAG_member);
                (bits, Kind::Record(members.map(|member| self.field(member, depth)).collect::<Result<_, _>>()?))
            }
            DW_TAG_typedef | DW_TAG_const_type | DW_TAG_volatile_type | DW_TAG_restrict_type | DW_TAG_atomic_type => {
                self.of(entry, depth).map(|plain| (plain.bits, plain.kind.clone()))?
            }
            _ => (0, Kind::Opaque),
        };
        let ty = Rc::new(Type { name: name(Some(entry), 0)?, bits, kind });
        self.types.insert(entry.offset, ty.clone());
        Ok(ty)
    }

    fn array(&mut self, entry: Entry<'a>, depth: usize) -> Result<Rc<Type>, Damage> {
        let counts = counts(entry);
        entry.check_depth(depth + counts.len())?;
        let innermost = self.of(entry, depth)?;
        let base = innermost.name.clone();
        Ok(counts.iter().enumerate().rfold(innermost, |element, (index, &count)| {
            let bits = element.bits.saturating_mul(count.unwrap_or(0));
            Rc::new(Type { name: array_name(&base, &counts[index..]), bits, kind: Kind::Array { element, count } })
        }))
    }

    fn enumeration(&mut self, entry: Entry<'a>, bits: u64, depth: usize) -> Result<Kind, Damage> {
        let mut names = Vec::new();
        for child in entry.children() {
            names.extend(child.text(DW_AT_name)?.zip(child.own(DW_AT_const_value).and_then(constant)));
        }
        let signed = matches!(self.of(entry, depth)?.kind, Kind::Integer { signed: true, .. })
            || names.iter().any(|name| name.1 < 0);
        Ok(integer(bits, signed, Style::Enumeration(names.into())))
    }

    fn field(&mut self, member: Entry<'a>, depth: usize) -> Result<Field, Damage> {
        let (name, mut ty) = (member.text(DW_AT_name)?.unwrap_or_default(), self.of(member, depth)?);
        if member.own(DW_AT_data_member_location).is_some() && member.number(DW_AT_data_member_location).is_none() {
            ty = Rc::new(Type { kind: Kind::Opaque, ..Type::clone(&ty) });
        }
        let mut offset = member.number(DW_AT_data_member_location).unwrap_or(0).saturating_mul(self.memory.unit.into());
        offset = offset.saturating_add(member.number(DW_AT_data_bit_offset).unwrap_or(0));
        if let (Some(bits), Kind::Integer { signed, style, .. }) = (member.number(DW_AT_bit_size), &ty.kind) {
            // Before DWARF 5, a bit field is placed from the most significant end of a whole integer.
            if let Some(above) = member.own(DW_AT_bit_offset).and_then(constant) {
                let below = i128::from(ty.bits) - above - i128::from(bits);
                offset =
                    offset.saturating_add_signed(if self.memory.endian == Endian::Big { above } else { below } as i64);
            }
            ty = Rc::new(Type { name: ty.name.clone(), bits, kind: integer(bits, *signed, style.clone()) });
        }
        Ok(Field { name, ty, offset })
    }
}

pub fn constant(value: AttributeValue<impl gimli::Reader>) -> Option<i128> {
    value.udata_value().map(i128::from).or(value.sdata_value().map(i128::from))
}

fn integer(bits: u64, signed: bool, style: Style) -> Kind {
    if (1..=128).contains(&bits) { Kind::Integer { width: bits as Width, signed, style } } else { Kind::Opaque }
}

#[expect(non_upper_case_globals)]
fn scalar(entry: Entry, storage: u64) -> Kind {
    let bits = entry.number(DW_AT_bit_size).unwrap_or(storage).min(storage);
    let Some(AttributeValue::Encoding(encoding)) = entry.own(DW_AT_encoding) else { return Kind::Opaque };
    match encoding {
        DW_ATE_signed | DW_ATE_unsigned | DW_ATE_UTF => integer(bits, encoding == DW_ATE_signed, Style::Number),
        DW_ATE_signed_char | DW_ATE_unsigned_char => integer(bits, encoding == DW_ATE_signed_char, Style::Character),
        DW_ATE_boolean => integer(bits, false, Style::Boolean),
        DW_ATE_float if bits == 32 || bits == 64 => Kind::Float,
        _ => Kind::Opaque,
    }
}

/// The length of each dimension of an array, where it is a constant.
fn counts(array: Entry) -> Vec<Option<u64>> {
    let count = |range: Entry| range.number(DW_AT_count).or_else(|| range.number(DW_AT_upper_bound)?.checked_add(1));
    let counts: Vec<_> = array.children().filter(|child| child.tag() == DW_TAG_subrange_type).map(count).collect();
    if counts.is_empty() { vec![None] } else { counts }
}

/// The lengths come in the order of the indexes, so before any of the element's own.
fn array_name(element: &str, counts: &[Option<u64>]) -> String {
    let is_of_length = |character: char| "[]".contains(character) || character.is_ascii_digit();
    let last = element.trim_end_matches(is_of_length).len();
    let (base, inner) = element.split_at(element[last..].find('[').map_or(element.len(), |index| last + index));
    let outer = String::from_iter(counts.iter().map(|count| count.map_or("[]".into(), |count| format!("[{count}]"))));
    format!("{base}{outer}{inner}")
}

/// The name that the compiler gave a type, or else one in the manner of C.
#[expect(non_upper_case_globals)]
fn name(entry: Option<Entry>, depth: usize) -> Result<String, Damage> {
    let Some(entry) = entry else { return Ok("void".into()) };
    entry.check_depth(depth)?;
    if let Some(name) = entry.text(DW_AT_name)? {
        return Ok(name);
    }
    let inner = name(entry.ty()?, depth + 1)?;
    Ok(match entry.tag() {
        DW_TAG_pointer_type | DW_TAG_reference_type => inner + "*",
        DW_TAG_array_type => array_name(&inner, &counts(entry)),
        DW_TAG_subroutine_type => inner + "()",
        DW_TAG_structure_type | DW_TAG_class_type => "struct".into(),
        DW_TAG_union_type => "union".into(),
        DW_TAG_enumeration_type => "enum".into(),
        _ => inner,
    })
}
