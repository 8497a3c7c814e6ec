//! Follows a function's instructions as they are laid out, marking each address at which a scope or a place changes.

use std::ops::Range;

use isakit_assembler::Item;
use isakit_assembler::declarations::{self, CodeScope, Location, Mark, Place, ScopeKind};
use isakit_ir::debug::{Point, Variable};
use rustc_hash::FxHashMap;

use super::history::History;
use super::holdings::Holdings;
use super::places::Locator;
use super::scopes::{Opener, Scope, Scopes, Surroundings};
use super::{Staleness, Subject};
use crate::emit::{Instruction, Kind};
use crate::output::Output;

pub struct Describer<'a> {
    subject: Subject<'a>,
    locator: Locator<'a>,
    scopes: Scopes<'a>,
    on_entry: Vec<Holdings>,
    holdings: Holdings,
    point: Option<Point>,
    surroundings: Surroundings,
    /// What has held since the last mark.
    stretch: Stretch,
    /// Room for the next, which is mostly the same.
    spare: Stretch,
    next_mark: Mark,
    ranges: FxHashMap<usize, Vec<(Range<Mark>, ())>>,
    lists: FxHashMap<Variable, Vec<(Range<Mark>, Place)>>,
}

/// The scopes from one mark to the next, and the places of their variables.
#[derive(Default, PartialEq)]
struct Stretch {
    scopes: Vec<usize>,
    places: Vec<(Variable, Place)>,
}

impl<'a> Describer<'a> {
    pub fn new(
        subject: Subject<'a>,
        history: History,
        staleness: Staleness,
        on_entry: Vec<Holdings>,
        output: &Output,
    ) -> Describer<'a> {
        Describer {
            subject,
            locator: Locator::new(subject, history, staleness),
            scopes: Scopes::new(&subject.function.debugging),
            on_entry,
            holdings: Holdings::default(),
            point: None,
            surroundings: Surroundings { scopes: vec![0], variables: Vec::new() },
            stretch: Stretch::default(),
            spare: Stretch::default(),
            next_mark: output.catalogue.marks,
            ranges: FxHashMap::default(),
            lists: FxHashMap::default(),
        }
    }

    pub fn enter(&mut self, block: usize) {
        self.holdings = self.on_entry.get(block).cloned().unwrap_or_default();
    }

    /// The mark to put before an instruction, or with none before a jump that layout adds.
    pub fn before(&mut self, instruction: Option<&Instruction>) -> Option<Item> {
        // Code with no source of its own is in the line and the scope of what lies before it.
        let point = instruction.and_then(|instruction| instruction.span);
        if let Some(point) = point.map(Point::displaced).filter(|&point| self.point != Some(point)) {
            self.point = Some(point);
            self.scopes.find_around(point, &mut self.surroundings);
        }
        match instruction.map(|instruction| (&instruction.kind, instruction)) {
            Some((Kind::Frame(_), _)) => return None,
            Some((Kind::Plain { .. }, _)) | None => {}
            // While the callee runs, a debugger takes this frame to be within the call.
            Some((_, call)) => self.holdings.overwrite(call),
        }
        let places = self.surroundings.variables.iter().filter_map(|&variable| {
            let is_indirect = self.scopes.source(variable).is_indirect;
            let place = match self.subject.function.debugging.keeps_variables {
                true => self.locator.home(variable, is_indirect),
                false => self.locator.place(variable, is_indirect, point?.moment?, &self.holdings),
            };
            Some((variable, place?))
        });
        self.spare.scopes.clone_from(&self.surroundings.scopes);
        self.spare.places.clear();
        self.spare.places.extend(places);
        instruction.into_iter().for_each(|instruction| self.holdings.run(instruction, self.subject.selected));
        (self.spare != self.stretch).then(|| self.begin())
    }

    /// Declares the scopes, and gives the mark for the function's end.
    pub fn finish(mut self, output: &mut Output) -> Item {
        let first_scope = output.catalogue.declarations.scopes.len();
        for (index, scope) in self.scopes.all.iter().enumerate() {
            let ranges = self.ranges.remove(&index).unwrap_or_default();
            let variables = scope.variables.iter().map(|&variable| {
                let source = self.scopes.source(variable);
                let is_kept = self.subject.function.debugging.keeps_variables
                    && (source.is_parameter || scope.opener == Opener::Variable(variable));
                let location = match self.locator.home(variable, source.is_indirect).filter(|_| is_kept) {
                    Some(place) => Location::Fixed(place),
                    None => Location::Moving(self.lists.remove(&variable).unwrap_or_default()),
                };
                let declared = output.declare(&source.declaration);
                declarations::Variable { declared, is_parameter: source.is_parameter, location }
            });
            let (variables, ranges) = (variables.collect(), ranges.into_iter().map(|range| range.0).collect());
            let kind = self.kind(scope, (first_scope + scope.outer) as u32, output);
            output.catalogue.declarations.scopes.push(CodeScope { kind, ranges, variables });
        }
        output.catalogue.marks = self.next_mark;
        Item::Mark(output.catalogue.new_mark())
    }

    fn kind(&self, scope: &Scope, within: u32, output: &mut Output) -> ScopeKind {
        let facts = &self.subject.function.debugging;
        match scope.opener {
            Opener::Function => ScopeKind::Function(facts.source.as_ref().map(|it| output.declare(&it.declaration))),
            Opener::Call(call) if let Some(source) = &facts.calls[call].source => {
                let (callee, site) = (output.declare(&source.declaration), output.line(facts.calls[call].site.span));
                ScopeKind::Inlined { within, callee, site }
            }
            _ => ScopeKind::Block { within },
        }
    }

    fn begin(&mut self) -> Item {
        std::mem::swap(&mut self.stretch, &mut self.spare);
        let (stretch, mark) = (&self.stretch, self.next_mark);
        stretch.scopes.iter().for_each(|&scope| extend(self.ranges.entry(scope).or_default(), mark, &()));
        stretch
            .places
            .iter()
            .for_each(|(variable, place)| extend(self.lists.entry(*variable).or_default(), mark, place));
        self.next_mark += 1;
        Item::Mark(mark)
    }
}

/// Adds the stretch that starts at `mark`, joining it to the one before if they agree.
fn extend<T: Clone + PartialEq>(list: &mut Vec<(Range<Mark>, T)>, mark: Mark, fact: &T) {
    match list.last_mut() {
        Some((range, last)) if range.end == mark && last == fact => range.end += 1,
        _ => list.push((mark..mark + 1, fact.clone())),
    }
}
