//! All the entries of `.debug_info`, by their offset in the section.

use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, DwTag, Dwarf, Unit, UnitRef};
use isakit_simulator::debug_info::{Damage, Reader};
use rustc_hash::FxHashMap;

pub struct Entries<'a> {
    dwarf: Dwarf<Reader<'a>>,
    units: Vec<Unit<Reader<'a>>>,
    stored: FxHashMap<usize, Stored<'a>>,
    roots: Vec<usize>,
}

struct Stored<'a> {
    unit: usize,
    entry: DebuggingInformationEntry<Reader<'a>>,
    children: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub offset: usize,
    all: &'a Entries<'a>,
    stored: &'a Stored<'a>,
}

impl<'a> Entries<'a> {
    pub fn read(dwarf: Dwarf<Reader<'a>>) -> Result<Entries<'a>, Damage> {
        let mut entries = Entries { dwarf, units: Vec::new(), stored: FxHashMap::default(), roots: Vec::new() };
        let mut offset = 0;
        entries.read_units(&mut offset).map_err(|cause| damage(offset, cause))?;
        Ok(entries)
    }

    /// The top entry of each unit.
    pub fn roots(&'a self) -> impl Iterator<Item = Entry<'a>> {
        self.roots.iter().filter_map(|&offset| self.get(offset))
    }

    fn get(&'a self, offset: usize) -> Option<Entry<'a>> {
        self.stored.get(&offset).map(|stored| Entry { offset, all: self, stored })
    }

    /// Keeps `offset` at the last entry that could be read.
    fn read_units(&mut self, offset: &mut usize) -> gimli::Result<()> {
        let mut headers = self.dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = self.dwarf.unit(header)?;
            let (mut cursor, mut parents) = (unit.entries(), Vec::new());
            while let Some(entry) = cursor.next_dfs()? {
                *offset = entry.offset().to_unit_section_offset(&unit.header).0;
                parents.truncate(entry.depth().max(0) as usize);
                match parents.last().and_then(|parent| self.stored.get_mut(parent)) {
                    Some(parent) => parent.children.push(*offset),
                    None => self.roots.push(*offset),
                }
                parents.push(*offset);
                self.stored
                    .insert(*offset, Stored { unit: self.units.len(), entry: entry.clone(), children: Vec::new() });
            }
            self.units.push(unit);
        }
        Ok(())
    }
}

impl<'a> Entry<'a> {
    pub fn tag(self) -> DwTag {
        self.stored.entry.tag()
    }

    pub fn unit(self) -> UnitRef<'a, Reader<'a>> {
        self.all.units[self.stored.unit].unit_ref(&self.all.dwarf)
    }

    pub fn raw(self) -> &'a DebuggingInformationEntry<Reader<'a>> {
        &self.stored.entry
    }

    pub fn children(self) -> impl Iterator<Item = Entry<'a>> {
        self.stored.children.iter().filter_map(|&offset| self.all.get(offset))
    }

    /// An attribute that the entry has itself.
    pub fn own(self, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.raw().attr_value(name)
    }

    /// The entry that this is an instance or the definition of.
    pub fn origin(self) -> Option<Entry<'a>> {
        self.follow(self.own(gimli::DW_AT_abstract_origin).or(self.own(gimli::DW_AT_specification))?)
    }

    /// An attribute of the entry or of its origins, with the entry that has it.
    pub fn inherited(self, name: DwAt) -> Option<(Entry<'a>, AttributeValue<Reader<'a>>)> {
        let mut lineage = std::iter::successors(Some(self), |entry| entry.origin()).take(super::MAX_DEPTH);
        lineage.find_map(|entry| Some((entry, entry.own(name)?)))
    }

    pub fn number(self, name: DwAt) -> Option<u64> {
        self.inherited(name)?.1.udata_value()
    }

    pub fn text(self, name: DwAt) -> Result<Option<String>, Damage> {
        let Some((owner, value)) = self.inherited(name) else { return Ok(None) };
        Ok(Some(self.check(owner.unit().attr_string(value))?.to_string_lossy().into_owned()))
    }

    /// No type is `void`.
    pub fn ty(self) -> Result<Option<Entry<'a>>, Damage> {
        let Some((owner, value)) = self.inherited(gimli::DW_AT_type) else { return Ok(None) };
        self.check(owner.follow(value).ok_or(gimli::Error::NoEntryAtGivenOffset(self.offset as u64))).map(Some)
    }

    /// Blames this entry for a failure.
    pub fn check<T>(self, result: gimli::Result<T>) -> Result<T, Damage> {
        result.map_err(|cause| damage(self.offset, cause))
    }

    pub fn check_depth(self, depth: usize) -> Result<(), Damage> {
        let cause = "entries contain themselves, or nest too deeply".into();
        if depth < super::MAX_DEPTH { Ok(()) } else { Err(Damage { section: SECTION, offset: self.offset, cause }) }
    }

    fn follow(self, reference: AttributeValue<Reader<'a>>) -> Option<Entry<'a>> {
        self.all.get(match reference {
            AttributeValue::UnitRef(offset) => self.unit().header.offset().0.checked_add(offset.0)?,
            AttributeValue::DebugInfoRef(offset) => offset.0,
            _ => return None,
        })
    }
}

const SECTION: &str = ".debug_info";

fn damage(offset: usize, cause: gimli::Error) -> Damage {
    Damage { section: SECTION, offset, cause: cause.to_string() }
}
