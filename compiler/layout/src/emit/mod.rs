//! Turns plans into edits of the source.

mod declaration;
mod edits;
mod split;

use std::collections::BTreeMap;

use isakit_source::{Sources, Span};
use rustc_hash::FxHashMap;

use crate::classify::Findings;
use crate::unit::{Unit, VariableId};
use crate::uses::{Hole, Joint, Template, Use};
use crate::{Array, Plan, Survey};
pub use edits::Rewrite;
use edits::{Edit, Piece};
use split::{PartNames, Split};

struct Emitter<'a> {
    sources: &'a Sources,
    unit: &'a Unit,
    found: &'a Findings,
    names: &'a mut PartNames,
    splits: Vec<Split<'a>>,
    /// The index of the split of each leader that has one.
    chosen: FxHashMap<VariableId, usize>,
    edits: Vec<Edit>,
}

impl Survey {
    /// One for each file that changes.
    pub fn rewrite(&self, choices: &[(&Array, &Plan)]) -> Vec<Rewrite> {
        let (mut names, mut by_file) = (PartNames::new(self.names.clone()), BTreeMap::<_, Vec<Edit>>::new());
        for (index, (unit, found)) in self.units.iter().enumerate() {
            let (mut splits, mut chosen) = (Vec::<Split>::new(), FxHashMap::default());
            for &(array, plan) in choices.iter().filter(|(array, _)| array.unit == index) {
                let record = self.record(array);
                let known = splits.iter().position(|it| std::ptr::eq(it.record, record) && it.plan == plan);
                chosen.insert(array.leader, known.unwrap_or(splits.len()));
                splits.extend(known.is_none().then(|| Split::new(record, plan, &mut names.names)));
            }
            let mut emitter =
                Emitter { sources: &self.sources, unit, found, names: &mut names, splits, chosen, edits: Vec::new() };
            found.uses.iter().for_each(|(variable, found)| emitter.edit_use(*variable, found));
            emitter.declarations();
            emitter.edits.into_iter().for_each(|edit| by_file.entry(edit.span.file).or_default().push(edit));
        }
        by_file.into_iter().map(|(file, edits)| Rewrite::new(file, self.sources.file(file).clone(), edits)).collect()
    }
}

fn text(text: impl Into<String>) -> Vec<Piece> {
    vec![Piece::Text(text.into())]
}

fn source(span: Span) -> Vec<Piece> {
    vec![Piece::Source(span.range())]
}

fn joined(versions: Vec<Vec<Piece>>, [before, between, after]: [&str; 3]) -> Vec<Piece> {
    [text(before), versions.join(&Piece::Text(between.into())), text(after)].concat()
}

impl<'a> Emitter<'a> {
    fn split_of(&self, variable: VariableId) -> Option<usize> {
        self.chosen.get(&self.found.leaders[variable]).copied()
    }

    fn edit_use(&mut self, variable: VariableId, found: &Use) {
        let Some(split) = self.split_of(variable) else { return };
        let leader = self.found.leaders[variable];
        // Only an allocation can leave some parts null and not others.
        let can_fail =
            self.found.allocations.iter().any(|&(it, can_fail)| can_fail && self.found.leaders[it] == leader);
        match found {
            &Use::Field { root, field, selector, through_pointer } => {
                let part = self.splits[split].part_of(field);
                self.fill_in_place(split, part, &Hole::Name(root.span));
                if self.splits[split].types[part].column().is_some() {
                    self.replace(selector, text(if through_pointer { "[0]" } else { "" }));
                }
            }
            Use::Element { span, pointer, index, value } => {
                let accessor = self.splits[split].accessor(value.is_some(), &mut self.names.names);
                let mut arguments = self.versions(split, pointer);
                arguments.push(index.map_or(text("0"), |index| {
                    let [before, after] = self.unit.dialect.index(self.text_of(index));
                    [text(before), source(index), text(after)].concat()
                }));
                arguments.extend(value.map(source));
                self.replace(*span, joined(arguments, [&format!("{accessor}("), ", ", ")"]));
            }
            Use::AnyPart(hole) => self.fill_in_place(split, 0, hole),
            Use::Test(root) if can_fail => {
                let names = self.all_names(split, root.span);
                self.replace(root.span, text(format!("({})", names.join(" && "))));
            }
            Use::Test(root) => self.fill_in_place(split, 0, &Hole::Name(root.span)),
            Use::EachPart(template, Joint::Comparison { .. }) if !can_fail => {
                self.fill_in_place(split, 0, &template.holes[0]);
            }
            Use::EachPart(template, joint) => self.repeat(split, template, joint),
        }
    }

    fn repeat(&mut self, split: usize, template: &Template, joint: &Joint) {
        let (versions, mut span) = (self.versions(split, template), template.span);
        let pieces = match joint {
            Joint::Effects { stands_alone } => joined(versions, self.unit.dialect.sequence(*stands_alone)),
            Joint::Arguments => joined(versions, ["", ", ", ""]),
            Joint::Comparison { any } => joined(versions, ["(", if *any { " || " } else { " && " }, ")"]),
            Joint::Tested(name) => {
                let names = self.all_names(split, *name);
                joined(versions, ["(", ", ", &format!(", {} ? {} : 0)", names[1..].join(" && "), names[0])])
            }
            Joint::Receiver { receiver, is_last } => {
                span = receiver.opening;
                let address = if receiver.implies_address { "&" } else { "" };
                let (before, between) = (format!("{}({address}", receiver.function), format!(", {address}"));
                joined(versions, [&before, &between, if *is_last { "" } else { ", " }])
            }
        };
        self.replace(span, pieces);
    }

    fn versions(&mut self, split: usize, template: &Template) -> Vec<Vec<Piece>> {
        let parts = 0..self.splits[split].types.len();
        parts.map(|part| self.version(split, part, template.span, &template.holes)).collect()
    }

    /// Holes outside the span are ignored.
    fn version(&mut self, split: usize, part: usize, span: Span, holes: &[Hole]) -> Vec<Piece> {
        let mut holes =
            Vec::from_iter(holes.iter().filter(|it| span.start <= it.span().start && it.span().end <= span.end));
        holes.sort_by_key(|hole| hole.span());
        let (mut pieces, mut start) = (Vec::new(), span.start);
        for hole in holes {
            pieces.extend(source(Span { start, end: hole.span().start, ..span }));
            pieces.extend(self.filling(split, part, hole));
            start = hole.span().end;
        }
        [pieces, source(Span { start, ..span })].concat()
    }

    fn filling(&mut self, split: usize, part: usize, hole: &Hole) -> Vec<Piece> {
        match *hole {
            Hole::Name(span) => text(self.name(split, part, span)),
            Hole::Type(_) => text(&self.splits[split].types[part].name),
            Hole::Table(_, ref rows) => self.table(split, part, rows),
            Hole::Once { value, array, .. } if part == 0 => self.version(split, 0, value, &[Hole::Name(array)]),
            Hole::Once { array, target, .. } => {
                let [own, first, target] =
                    [(part, array), (0, array), (0, target)].map(|it| self.name(split, it.0, it.1));
                text(format!("&{own}[{target} - &{first}[0]]"))
            }
        }
    }

    fn fill_in_place(&mut self, split: usize, part: usize, hole: &Hole) {
        let pieces = self.filling(split, part, hole);
        self.replace(hole.span(), pieces);
    }

    /// The name of a part of the variable that is named at `span`.
    fn name(&mut self, split: usize, part: usize, span: Span) -> String {
        self.names.of(self.text_of(span), &self.splits[split].plan.parts[part].suffix)
    }

    fn all_names(&mut self, split: usize, span: Span) -> Vec<String> {
        (0..self.splits[split].types.len()).map(|part| self.name(split, part, span)).collect()
    }

    fn text_of(&self, span: Span) -> &'a str {
        &self.sources.file(span.file).text[span.range()]
    }

    fn replace(&mut self, span: Span, pieces: Vec<Piece>) {
        self.edits.push(Edit { span, pieces });
    }
}
