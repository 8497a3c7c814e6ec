//! The tree of one function's scopes. Each variable opens one that lasts while it is visible, and so does each inlined
//! call. A scope is made when code is first found in it.

use std::ops::Range;

use isakit_assembler::declarations::MAX_SCOPE_DEPTH;
use isakit_ir::debug::{Call, Debugging, Point, SourceVariable, Variable};
use isakit_source::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Variables are searched in groups of this many, as a long function has thousands.
const GROUP: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Opener {
    Function,
    Call(Call),
    Variable(Variable),
}

pub struct Scope {
    pub opener: Opener,
    pub outer: usize,
    pub variables: Vec<Variable>,
}

pub struct Scopes<'a> {
    facts: &'a Debugging,
    /// The function's own comes first.
    pub all: Vec<Scope>,
    /// The scope that each has opened, or has joined for want of depth.
    opened: FxHashMap<Opener, usize>,
    /// For each group of a call's variables, the offsets that their scopes lie within.
    extents: FxHashMap<Option<Call>, Vec<Range<u32>>>,
}

/// What surrounds a point.
pub struct Surroundings {
    /// Outermost first, which is always the function's own.
    pub scopes: Vec<usize>,
    /// Those that are visible, in this call and the calls around it.
    pub variables: Vec<Variable>,
}

impl<'a> Scopes<'a> {
    pub fn new(facts: &'a Debugging) -> Scopes<'a> {
        let mut scopes = Scopes { facts, all: Vec::new(), opened: FxHashMap::default(), extents: FxHashMap::default() };
        scopes.open(Opener::Function, None, &mut Vec::new());
        scopes
    }

    pub fn source(&self, variable: Variable) -> &'a SourceVariable {
        &self.declared_in(variable.call)[variable.index as usize]
    }

    pub fn find_around(&mut self, point: Point, found: &mut Surroundings) {
        let mut sites: SmallVec<[Point; 4]> = self.facts.calls_around(Some(point)).map(|call| call.site).collect();
        sites.reverse();
        found.scopes.truncate(1);
        found.variables.clear();
        // Half of the depth is kept for calls.
        for Point { span, call, .. } in sites.into_iter().chain([point]).take(MAX_SCOPE_DEPTH / 2) {
            if let Some(inlined) = call.filter(|_| self.facts.source_of(call).is_some()) {
                self.open(Opener::Call(inlined), call, &mut found.scopes);
            }
            for (variable, source) in self.visible(call, span) {
                found.variables.push(variable);
                if !source.is_parameter {
                    self.open(Opener::Variable(variable), call, &mut found.scopes);
                }
            }
        }
    }

    fn visible(&mut self, call: Option<Call>, span: Span) -> SmallVec<[(Variable, &'a SourceVariable); 32]> {
        let (groups, mut visible) = (self.declared_in(call).chunks(GROUP), SmallVec::new());
        let extent = |group: &[SourceVariable]| {
            let (starts, ends) = (group.iter().map(|it| it.scope.start), group.iter().map(|it| it.scope.end));
            starts.min().unwrap_or(0)..ends.max().unwrap_or(0)
        };
        let extents = self.extents.entry(call).or_insert_with(|| groups.clone().map(extent).collect());
        for (number, group) in groups.enumerate().filter(|group| extents[group.0].contains(&span.start)) {
            for (source, index) in group.iter().zip((number * GROUP) as u32..).filter(|it| starts_in(span, it.0.scope))
            {
                visible.push((Variable { call, index }, source));
            }
        }
        visible
    }

    fn declared_in(&self, call: Option<Call>) -> &'a [SourceVariable] {
        self.facts.source_of(call).map_or(&[], |source| &source.variables)
    }

    fn open(&mut self, opener: Opener, call: Option<Call>, path: &mut Vec<usize>) {
        let (outer, declared) = (path.last().copied().unwrap_or(0), self.declared_in(call));
        let scope = *self.opened.entry(opener).or_insert_with(|| {
            let parameters = declared.iter().zip(0..).filter(|it| it.0.is_parameter);
            let variables = match opener {
                Opener::Variable(variable) if path.len() >= MAX_SCOPE_DEPTH / 2 => {
                    self.all[outer].variables.push(variable);
                    return outer;
                }
                Opener::Variable(variable) => vec![variable],
                _ => parameters.map(|(_, index)| Variable { call, index }).collect(),
            };
            self.all.push(Scope { opener, outer, variables });
            self.all.len() - 1
        });
        path.extend((scope != outer).then_some(scope));
    }
}

fn starts_in(span: Span, scope: Span) -> bool {
    span.file == scope.file && scope.range().contains(&(span.start as usize))
}
