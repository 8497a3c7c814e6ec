//! Structs, unions and enumerations.

use rustc_hash::FxHashMap;

use super::{Checker, Entity, Tag};
use crate::ast::{self, Attribute, Declarator, Name, Specifiers};
use crate::origin::{At, Checked};
use crate::types::{Int, Kind, Layout, Length, Placement, Rank, Record, RecordId, Spelling, Type};

fn is_packed(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| matches!(attribute, Attribute::Packed))
}

/// A record whose members are being read.
struct Open<'a, 'r> {
    source: &'r ast::Record<'a>,
    layout: Layout<'a>,
    names: FxHashMap<&'a str, At>,
    flexible: Option<At>,
}

impl<'a> Checker<'a> {
    pub(super) fn record(&mut self, source: &ast::Record<'a>) -> Checked<Type> {
        let id = self.record_id(source)?;
        let ty = Kind::Record(id).into();
        let Some(members) = &source.members else { return Ok(ty) };
        let layout = Layout::new(source.is_union, self.asked_align([&source.attributes, &[]])?.unwrap_or(1));
        let mut open = Open { source, layout, names: FxHashMap::default(), flexible: None };
        for member in members {
            match member {
                ast::Member::StaticAssert(condition, message) => self.static_assertion(condition, message)?,
                ast::Member::Names(specifiers, declarators) => {
                    let base = self.base_type(specifiers)?;
                    for (declarator, width) in declarators {
                        self.add_member(&mut open, base, specifiers, declarator, width.as_ref())?;
                    }
                }
            }
        }
        if self.types.records[id].layout.is_some() {
            return source.at.fail(format!("`{}` is defined twice", self.types.show(ty)));
        }
        self.types.records[id].layout = Some(open.layout.into());
        self.within_memory(ty, source.at)
    }

    fn record_id(&mut self, source: &ast::Record<'a>) -> Checked<RecordId> {
        let is_new = source.members.is_some() || source.stands_alone;
        match source.tag.and_then(|tag| self.tag(tag, is_new)) {
            Some(Tag::Record(id)) if self.types.records[id].is_union == source.is_union => Ok(id),
            Some(_) => source.at.fail("this tag names another kind of type"),
            None => {
                let tag = source.tag.map(|tag| tag.text);
                let id = self.types.records.push(Record { is_union: source.is_union, tag, layout: None });
                self.scope().tags.extend(tag.map(|tag| (tag, Tag::Record(id))));
                Ok(id)
            }
        }
    }

    fn tag(&self, name: Name, only_innermost: bool) -> Option<Tag> {
        let mut scopes = self.scopes.iter().rev().take(if only_innermost { 1 } else { usize::MAX });
        scopes.find_map(|scope| scope.tags.get(name.text)).copied()
    }

    fn add_member(
        &mut self,
        open: &mut Open<'a, '_>,
        base: Type,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
        width: Option<&ast::Expr<'a>>,
    ) -> Checked<()> {
        let (mut ty, at) = (self.declared_type(base, specifiers, declarator)?, declarator.at);
        let is_anonymous = matches!(&specifiers.base, ast::Base::Record(record) if record.tag.is_none());
        if declarator.name.is_none() && width.is_none() && !is_anonymous {
            self.warnings.push(specifiers.at.error("this declares no member"));
            return Ok(());
        }
        if let Some(flexible) = open.flexible {
            return flexible.fail("only the last member may be an array with no length");
        }
        match ty.kind {
            _ if self.types.is_variably_modified(ty) => return at.refuse("members of variable length are"),
            Kind::Array(_, Length::Unknown) => open.flexible = Some(at),
            _ => drop(self.size_of(ty, at)?),
        }
        let width = match (width, ty.int()) {
            (None, _) => None,
            (Some(_), None) => return at.fail("a bit-field must be an integer"),
            (Some(width), Some(int)) => {
                let width = self.width_within(width, int, declarator.name.is_some().into())?;
                ty.kind = Kind::Int(Int { width, ..int });
                Some(width)
            }
        };
        if let Some(name) = declarator.name
            && let Some(first) = open.names.insert(name.text, at)
        {
            return Err(at.error(format!("there are two members named `{}`", name.text)).label(first, "first here"));
        }
        let placement = Placement {
            width,
            is_packed: [&open.source.attributes, &specifiers.attributes, &declarator.attributes]
                .into_iter()
                .any(|list| is_packed(list)),
            least_align: self.asked_align([&specifiers.attributes, &declarator.attributes])?,
            max_align: open.source.max_align,
        };
        open.layout.add(&self.types, declarator.name.map(|name| name.text), ty, placement);
        Ok(())
    }

    /// As in GCC, it is unsigned unless a value is negative, and is no narrower than `int` unless it is packed.
    pub(super) fn enumeration(&mut self, source: &ast::Enum<'a>) -> Checked<Type> {
        let earlier = source.tag.and_then(|tag| Some((self.tag(tag, source.enumerators.is_some())?, tag.at)));
        let enumerators = match (earlier, &source.enumerators) {
            (Some((Tag::Record(_), at)), _) => return at.fail("this tag names another kind of type"),
            (Some((Tag::Enum(_), at)), Some(_)) => return at.fail("this enumeration is defined twice"),
            (Some((Tag::Enum(ty), _)), None) => return Ok(ty),
            (None, None) => return Ok(self.types.int(Rank::Int, false).into()),
            (None, Some(enumerators)) => enumerators,
        };
        let (mut next, mut low, mut high) = (0, 0, 0);
        let (mut int, mut values) = (self.types.int(Rank::Int, false), Vec::new());
        for (name, value) in enumerators {
            let value = value.as_ref().map_or(Ok(next), |value| self.integer_constant(value).map(|value| value.0))?;
            (next, low, high) = (value + 1, value.min(low), value.max(high));
            let least = if is_packed(&source.attributes) { Rank::Char } else { Rank::Int };
            let ranks = [Rank::Char, Rank::Short, Rank::Int, Rank::Long, Rank::LongLong].into_iter();
            let mut ints = ranks.filter(|&rank| rank >= least).map(|rank| self.types.int(rank, low < 0));
            let fitting = ints.find(|int| int.range().contains(&low) && int.range().contains(&high));
            int = fitting.ok_or_else(|| name.at.error("no integer type holds all the values of this enumeration"))?;
            values.push((name.text, value));
            let plain = self.types.plain_int();
            self.bind(*name, Entity::Enumerator(value, if plain.range().contains(&value) { plain } else { int }))?;
        }
        let ty = self.types.spelled(int.into(), Spelling::Enum(source.tag.map(|tag| tag.text), values));
        self.scope().tags.extend(source.tag.map(|tag| (tag.text, Tag::Enum(ty))));
        Ok(ty)
    }
}
