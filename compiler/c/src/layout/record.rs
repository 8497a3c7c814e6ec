//! Structs: their fields as they are written, and where their parts can be defined.

use isakit_layout::text::flatten;
use isakit_layout::unit::{Anchor, Field, Record};
use isakit_layout::{Names, Obstacle, Reason};
use isakit_source::Span;

use super::{Lowering, record_of};
use crate::ast::{self, Base, Declaration, Declarator, Specifiers, Storage};
use crate::types::{Kind, Member, Type};

impl<'a> Lowering<'a, '_> {
    pub(super) fn find_records(&mut self, file: &[Declaration<'a>], names: &mut Names) {
        let nowhere = Span::new(self.text.file, 0..0);
        let unplaced = |(id, record): (_, &crate::types::Record)| {
            let ty = Kind::Record(id).into();
            let members = record.layout.iter().flat_map(|layout| &layout.members);
            Record {
                name: self.types.show(ty),
                stem: record.tag.unwrap_or_default().to_owned(),
                span: nowhere,
                size: self.types.size(ty).unwrap_or(0),
                fields: members.map(|member| self.field(member)).collect(),
                anchor: Anchor { span: nowhere, follows_definition: false },
                obstacle: Some(Reason::LocalStruct.at(nowhere)),
            }
        };
        self.records = self.types.records.iter().map(unplaced).collect();
        (0..file.len()).for_each(|index| _ = self.place_record(&file[index..], names));
    }

    fn field(&self, member: &Member) -> Field {
        Field {
            name: member.name.unwrap_or("(unnamed)").to_owned(),
            size: self.types.size(member.ty).unwrap_or(0),
            declaration: Default::default(),
            plain_type: None,
            zero: if member.ty.is_scalar() { "0" } else { "{0}" }.to_owned(),
            is_array: member.ty.is_array(),
            is_bits: member.bits.is_some(),
        }
    }

    /// Fills in the struct that the first of these declarations defines, if it defines one.
    fn place_record(&mut self, rest: &[Declaration<'a>], names: &mut Names) -> Option<()> {
        let Declaration::Names(specifiers, declarators) = &rest[0] else { return None };
        let Base::Record(syntax) = &specifiers.base else { return None };
        let (members, ty) = (syntax.members.as_ref()?, self.notes.base_of(specifiers)?);
        let (id, span) = (record_of(ty)?, syntax.at.span);
        let is_typedef = specifiers.storage == Some(Storage::Typedef);
        let mut declarators = declarators.iter().map(|(declarator, _)| declarator);
        let alias = declarators.clone().find(|it| is_typedef && it.derivations.is_empty()).and_then(|it| it.name);
        let record = &mut self.records[id];
        record.span = span;
        match (syntax.tag, alias) {
            (Some(_), _) => {}
            (None, Some(alias)) => (record.name, record.stem) = (alias.text.into(), alias.text.into()),
            (None, None) if is_typedef => return None,
            (None, None) => {
                record.stem = names.fresh(&format!("{}_item", declarators.next()?.name?.text));
                record.name = format!("struct {}", record.stem);
            }
        }
        let anchor = self.anchor(rest);
        let obstacle = match anchor {
            _ if syntax.is_union => Some(Reason::Union.at(span)),
            _ if !syntax.attributes.is_empty() || syntax.max_align.is_some() => Some(Reason::Placed.at(span)),
            _ if self.text.sources.file(span.file).is_built_in() => Some(Reason::OtherFile.at(span)),
            None if span.file != self.text.file => Some(Reason::OtherFile.at(span)),
            None => Some(Reason::Macro.at(span)),
            Some(_) => self.spell_fields(ty, members).err(),
        };
        let record = &mut self.records[id];
        (record.anchor, record.obstacle) = (anchor.unwrap_or(record.anchor), obstacle);
        Some(())
    }

    /// After the first of these declarations. If that is in a header, before the first that is not.
    fn anchor(&self, rest: &[Declaration<'a>]) -> Option<Anchor> {
        let mut spans = rest.iter().filter_map(super::declaration::span_of).enumerate();
        let (index, first) = spans.find(|(_, span)| span.file == self.text.file)?;
        if index == 0 {
            return self.text.after_semicolon(first).map(|span| Anchor { span, follows_definition: true });
        }
        // It may be within a macro's arguments, or follow words that the tree does not keep.
        let span = Span { end: first.start, ..first };
        let before = self.text.of(Span { start: 0, ..span }).trim_end_matches([' ', '\t']);
        (!self.text.macros_in(first).any(|call| call.start < span.start) && before.ends_with('\n'))
            .then_some(Anchor { span, follows_definition: false })
    }

    fn spell_fields(&mut self, ty: Type, members: &[ast::Member<'a>]) -> Result<(), Obstacle> {
        let id = record_of(ty).expect("this is a struct");
        for member in members {
            let ast::Member::Names(specifiers, declarators) = member else { continue };
            for (declarator, width) in declarators {
                // A bit-field with no name is only padding.
                if declarator.name.is_none() && width.is_some() {
                    continue;
                }
                let name = declarator.name.ok_or(Reason::Member.at(specifiers.at.span))?;
                let (span, fields) = (name.at.span, &self.records[id].fields);
                let index = fields.iter().position(|field| field.name == name.text).ok_or(Reason::Member.at(span))?;
                let member = self.types.layout(ty).expect("it has been defined").members[index];
                if self.has_volatile(member.ty) {
                    return Err(Reason::Volatile.at(span));
                } else if !specifiers.attributes.is_empty() || !declarator.attributes.is_empty() {
                    return Err(Reason::Placed.at(span));
                } else if self.types.has_const(member.ty) || fields[index].size == 0 {
                    return Err(Reason::Member.at(span));
                }
                let copied = self.copy_member(specifiers, declarator, width.as_ref());
                let plain_type =
                    copied.as_ref().filter(|_| self.is_plain(specifiers, declarator)).map(|it| it[0].trim().into());
                let by_type_of =
                    || [format!("__typeof__((({} *)0)->{}) ", self.records[id].name, name.text), String::new()];
                let declaration = copied.or_else(|| width.is_none().then(by_type_of)).ok_or(Reason::Macro.at(span))?;
                let field = &mut self.records[id].fields[index];
                (field.declaration, field.plain_type) = (declaration, plain_type);
            }
        }
        Ok(())
    }

    /// What stands around a member's name, if that would mean the same where the parts are defined.
    fn copy_member(
        &self,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
        width: Option<&ast::Expr<'a>>,
    ) -> Option<[String; 2]> {
        let (head, name) = (specifiers.at.span, self.text.written(declarator.name?)?);
        let own = width.map_or(declarator.whole, |width| declarator.whole.to(width.at.span));
        let is_at_home = head.file == self.text.file;
        // After a header, one of its own macros may have changed. The library's stay as they are.
        let is_steady = |call: Span| match is_at_home {
            true => call.end <= name.start || name.end <= call.start,
            false => self.text.of(call) == "bool",
        };
        let is_copyable = |span: Span| {
            span.file == name.file
                && !self.text.has_directive(span)
                && !self.text.of(span).contains(['{', ';'])
                && self.text.macros_in(span).all(is_steady)
        };
        let [head, before, after] = [head, Span { end: name.start, ..own }, Span { start: name.end, ..own }]
            .map(|span| is_copyable(span).then(|| flatten(self.text.of(span))));
        let before = before?;
        let gap = if before.ends_with(isakit_layout::text::is_word_character) { " " } else { "" };
        Some([format!("{} {before}{gap}", head?), after?])
    }

    /// Whether its type is made of keywords, or is one of the library's.
    fn is_plain(&self, specifiers: &Specifiers<'a>, declarator: &Declarator<'a>) -> bool {
        let is_fixed = match specifiers.base {
            Base::Int { .. } | Base::Float(_) => true,
            Base::Typedef(name) => name.text.ends_with("_t") && name.text.trim_start_matches('u').starts_with("int"),
            _ => false,
        };
        let is_bare = self.text.of(declarator.whole) == declarator.name.map_or("", |name| name.text);
        is_fixed && is_bare && self.text.macros_in(specifiers.at.span).next().is_none()
    }

    fn has_volatile(&self, ty: Type) -> bool {
        let ty = self.types.innermost(ty);
        let mut members = self.types.layout(ty).into_iter().flat_map(|layout| &layout.members);
        ty.qualifiers.is_volatile || members.any(|member| self.has_volatile(member.ty))
    }
}
