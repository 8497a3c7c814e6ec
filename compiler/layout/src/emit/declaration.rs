//! Declares each part, and defines its type.

use isakit_source::Span;

use super::{Emitter, Piece, joined, source, text};
use crate::text::{flatten, line_around};
use crate::unit::{Anchor, Definition, Form, Record};
use crate::uses::{Declared, Hole, Template};

impl Emitter<'_> {
    /// This comes after the uses, which decide what accessors there are.
    pub(super) fn declarations(&mut self) {
        let mut undefined = Vec::from_iter(self.unit.records.iter().map(Some));
        for declared in &self.found.declarations {
            if declared.declarators.iter().any(|(variable, _)| variable.and_then(|it| self.split_of(it)).is_some()) {
                declared.definition.iter().for_each(|definition| undefined[definition.record] = None);
                self.declaration(declared);
            }
        }
        for record in undefined.into_iter().flatten() {
            self.define_at_anchor(record);
        }
    }

    fn define_at_anchor(&mut self, record: &Record) {
        let (mut pieces, Anchor { span, follows_definition }) = (self.definitions(record), record.anchor);
        if pieces.is_empty() {
            return;
        } else if !follows_definition {
            pieces.rotate_left(2);
            return self.replace(span, pieces);
        }
        let remark = self.remark_after(span);
        self.replace(remark, [vec![Piece::Remark(remark.range())], pieces].concat());
    }

    /// The rest of the line, if it holds only comments. Otherwise it is empty.
    fn remark_after(&self, span: Span) -> Span {
        let line = line_around(&self.sources.file(span.file).text, span.end as usize);
        let rest = Span { start: span.end, end: line.end as u32, ..span };
        let words = self.text_of(rest);
        let is_closed = words.matches("/*").count() == words.matches("*/").count() && !words.ends_with('\\');
        if is_closed && flatten(words).is_empty() { rest } else { Span { end: rest.start, ..rest } }
    }

    /// Each follows an empty line.
    fn definitions(&self, record: &Record) -> Vec<Piece> {
        let splits = self.splits.iter().filter(|split| std::ptr::eq(split.record, record));
        let definitions = splits.flat_map(|split| split.definitions(&*self.unit.dialect, &self.names.names));
        let on_own_line = |line| [Piece::Break, Piece::Text(line)];
        definitions
            .flat_map(|lines| [Piece::Break].into_iter().chain(lines.into_iter().flat_map(on_own_line)))
            .collect()
    }

    fn declaration(&mut self, declared: &Declared) {
        let mut versions = Vec::new();
        for (variable, template) in &declared.declarators {
            match variable.and_then(|variable| self.split_of(variable)) {
                Some(split) => {
                    let parts = 0..self.splits[split].types.len();
                    versions.extend(parts.map(|part| self.declarator(declared, split, part, template)));
                }
                None => versions.push([self.unchanged_head(declared), source(template.span)].concat()),
            }
        }
        let statements = || versions.join(&[Piece::Text(";".into()), Piece::Break][..]);
        match declared.form {
            Form::Statement => {
                let definition = declared.definition.as_ref().zip(declared.ty);
                let before = definition.map(|(definition, ty)| self.own_definition(definition, ty));
                self.replace(declared.span, [before.unwrap_or_default(), statements()].concat());
            }
            Form::Parameter | Form::Receiver(_) => self.replace(declared.span, joined(versions, ["", ", ", ""])),
            // One clause cannot declare variables of several types.
            Form::Clause(whole) => {
                let opening = source(Span { end: declared.span.start, ..whole });
                let pieces = [text("{ "), statements(), text(";"), vec![Piece::Break], opening].concat();
                self.replace(Span { end: declared.span.end, ..whole }, pieces);
                self.replace(Span { start: whole.end, ..whole }, text(" }"));
            }
        }
    }

    fn declarator(&mut self, declared: &Declared, split: usize, part: usize, template: &Template) -> Vec<Piece> {
        let holes = Vec::from_iter(template.holes.iter().cloned().chain(declared.ty.map(Hole::Type)));
        let head = declared.head.map(|head| [self.version(split, part, head, &holes), text(" ")].concat());
        let mut pieces = [head.unwrap_or_default(), self.version(split, part, template.span, &holes)].concat();
        if let Form::Receiver(before_type) = declared.form {
            pieces.extend(text(format!("{before_type}{}", self.splits[split].types[part].name)));
        }
        pieces
    }

    fn unchanged_head(&self, declared: &Declared) -> Vec<Piece> {
        let Some(head) = declared.head else { return Vec::new() };
        let Some((definition, ty)) = declared.definition.as_ref().zip(declared.ty) else {
            return [source(head), text(" ")].concat();
        };
        [source(Span { end: ty.start, ..head }), text(format!("{} ", self.unit.records[definition.record].name))]
            .concat()
    }

    /// A struct's definition as a declaration of its own, and then those of its parts.
    fn own_definition(&self, definition: &Definition, ty: Span) -> Vec<Piece> {
        let record = &self.unit.records[definition.record];
        let whole = match definition.missing_tag {
            Some(start) => [text(&record.name), source(Span { start, ..ty })].concat(),
            None => source(ty),
        };
        [whole, text(";"), self.definitions(record), vec![Piece::Break, Piece::Break]].concat()
    }

    /// The comment that ends the line, if nothing but punctuation lies between an element's last value and that.
    fn remark_on_row(&self, last: Span) -> Option<Vec<Piece>> {
        let rest = self.text_of(Span { start: last.end, end: self.sources.file(last.file).text.len() as u32, ..last });
        let gap = &rest[..rest.len() - rest.trim_start_matches([' ', '\t', ',', '}']).len()];
        let remark = self.remark_after(Span { end: last.end + gap.len() as u32, ..last });
        (remark.start < remark.end && gap.matches('}').count() == 1)
            .then(|| vec![Piece::Text(" ".into()), Piece::Remark(remark.range())])
    }

    pub(super) fn table(&self, split: usize, part: usize, rows: &[Vec<(usize, Span)>]) -> Vec<Piece> {
        let (dialect, split) = (&self.unit.dialect, &self.splits[split]);
        let ty = &split.types[part];
        let element = |row: &Vec<(usize, Span)>| {
            let own = Vec::from_iter(row.iter().filter(|(field, _)| split.part_of(*field) == part));
            if let Some(field) = ty.column() {
                return own.first().map_or_else(|| text(&field.zero), |(_, value)| source(*value));
            }
            let [before, after] = dialect.record_value(ty, own.is_empty());
            let labelled = |&(field, value): &(usize, Span)| {
                [text(dialect.label(&split.record.fields[field])), source(value)].concat()
            };
            joined(own.into_iter().map(labelled).collect(), [&before, ", ", &after])
        };
        let [before, after] = dialect.list();
        let line = |row: &Vec<(usize, Span)>| {
            let remark = row.last().filter(|_| part == 0).and_then(|&(_, last)| self.remark_on_row(last));
            [vec![Piece::Break], text("    "), element(row), text(","), remark.unwrap_or_default()].concat()
        };
        let elements = rows.iter().map(line);
        [text(before), elements.flatten().collect(), vec![Piece::Break], text(after)].concat()
    }
}
