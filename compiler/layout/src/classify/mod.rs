//! Sorts every mention of a variable into a use that can be rewritten, or an obstacle.

mod binding;
mod call;
mod path;

use isakit_source::Span;
use rustc_hash::FxHashMap;

use crate::unit::{Kind, Mention, Node, Operator, Shape, Unit, VariableId};
use crate::uses::{Declared, Hole, Joint, Template, Touch, Use};
use crate::{Obstacle, Reason};
use path::{Path, Within};

#[derive(Default)]
pub struct Findings {
    pub uses: Vec<(VariableId, Use)>,
    pub declarations: Vec<Declared>,
    pub touches: Vec<Touch>,
    pub obstacles: Vec<(VariableId, Obstacle)>,
    /// The pointers that are given new memory, and whether that may fail.
    pub allocations: Vec<(VariableId, bool)>,
    /// For each variable, the least of those that must be split as it is.
    pub leaders: Vec<VariableId>,
}

struct Classifier<'a> {
    unit: &'a Unit,
    found: Findings,
    claimed: FxHashMap<Span, usize>,
    /// The variables through which more than one struct is reached.
    roaming: Vec<VariableId>,
    loans: Vec<call::Loan>,
}

pub fn classify(unit: &Unit) -> Findings {
    let declared = unit.variables.iter().enumerate().flat_map(|(id, it)| it.obstacles.iter().map(move |&it| (id, it)));
    let (leaders, obstacles) = ((0..unit.variables.len()).collect(), declared.collect());
    let found = Findings { leaders, obstacles, ..Findings::default() };
    let mut classifier =
        Classifier { unit, found, claimed: FxHashMap::default(), roaming: Vec::new(), loans: Vec::new() };
    classifier.values(&unit.code);
    classifier.found.leaders = (0..unit.variables.len()).map(|variable| classifier.leader(variable)).collect();
    classifier.settle_loans();
    classifier.found
}

impl<'a> Classifier<'a> {
    fn values(&mut self, nodes: impl IntoIterator<Item = &'a Node>) {
        nodes.into_iter().for_each(|node| self.value(node, Reason::Escapes));
    }

    /// `reason` is what it means for an address to be the value.
    fn value(&mut self, node: &'a Node, reason: Reason) {
        if let Some(path) = self.path(node) {
            return if path.rank == 0 { self.element(node, node, None) } else { self.lose(path, reason.at(node.span)) };
        }
        if let Some((place, within)) = self.member_address(node) {
            let reason = if reason == Reason::Escapes { Reason::MemberEscapes } else { reason };
            self.refuse(within.element.root.variable, reason.at(node.span));
            return self.field(within, place.span);
        }
        if let Some(within) = self.within(node) {
            return self.field(within, node.span);
        }
        match &node.kind {
            Kind::Cast(inner) => self.value(inner, Reason::Cast),
            Kind::Size(inner) => match self.path(inner) {
                Some(path) => self.lose(path, Reason::Size.at(node.span)),
                None => self.place(inner),
            },
            Kind::Test(inner) => self.test(inner),
            Kind::Binary(operator, left, right) => {
                if self.relation(node, *operator, left, right).is_none() {
                    self.values([&**left, right]);
                }
            }
            Kind::Discard { inner, stands_alone } => self.effect(inner, *stands_alone),
            Kind::Assign(target, _) | Kind::Update(target, _) => {
                match self.path(target) {
                    Some(path) => self.lose(path, Reason::Unknown.at(node.span)),
                    None => self.place(target),
                }
                self.values(node.children().into_iter().skip(1));
            }
            Kind::Call(call) => self.call(call),
            Kind::Declaration(declaration) => self.declaration(node, declaration),
            Kind::Opaque(_) => {
                node.mentions().into_iter().for_each(|it| self.refuse(it.variable, Reason::Unknown.at(it.span)));
                self.values(node.children());
            }
            _ => self.values(node.children()),
        }
    }

    /// Where an array does not stand for its address.
    fn place(&mut self, node: &'a Node) {
        match self.within(node) {
            Some(within) => self.field(within, node.span),
            None => self.value(node, Reason::Escapes),
        }
    }

    fn member_address(&self, node: &'a Node) -> Option<(&'a Node, Within<'a>)> {
        match &node.kind {
            Kind::Address(place) => Some((place, self.within(place)?)),
            _ if node.shape == Shape::Array => Some((node, self.within(node)?)),
            _ => None,
        }
    }

    fn effect(&mut self, node: &'a Node, stands_alone: bool) {
        let joint = Joint::Effects { stands_alone };
        match &node.kind {
            Kind::Assign(target, value) if self.path(target).is_some_and(|path| path.rank == 0) => {
                self.element(node, target, Some(value));
            }
            _ if self.assignment(node, joint.clone()).is_some() => {}
            Kind::Service(service) if !service.allocates => self.service(node, service, joint),
            _ => self.value(node, Reason::Escapes),
        }
    }

    fn field(&mut self, Within { element, member, indexes }: Within<'a>, span: Span) {
        let (root, through_pointer) = (element.root, member.through_pointer);
        let fields = &self.unit.records[self.unit.variables[root.variable].record].fields;
        let field = fields.iter().position(|field| field.name == member.name);
        match (field, member.selector) {
            (Some(field), Some(selector)) => {
                self.add(root.variable, Use::Field { root, field, selector, through_pointer })
            }
            (Some(_), None) => self.refuse(root.variable, Reason::Macro.at(span)),
            (None, _) => self.refuse(root.variable, Reason::Unknown.at(span)),
        }
        self.found.touches.push(Touch { variable: root.variable, field, span });
        self.follow(element);
        self.values(indexes);
    }

    /// `node` reads the whole of `element`, or gives it `value`.
    fn element(&mut self, node: &'a Node, element: &'a Node, value: Option<&'a Node>) {
        let (base, index) = match &element.kind {
            Kind::Index(base, index) => (&**base, Some(&**index)),
            _ => (element.children()[0], None),
        };
        let path = self.path(base).expect("an element is reached through a path");
        let variable = path.root.variable;
        self.roaming.extend(index.map(|_| variable));
        [node, base].into_iter().chain(index).chain(value).for_each(|part| self.require_whole(variable, part));
        let pointer = Template { span: base.span, holes: vec![self.repeat(path)] };
        let [index_span, value_span] = [index, value].map(|part| part.map(|part| part.span));
        self.add(variable, Use::Element { span: node.span, pointer, index: index_span, value: value_span });
        self.found.touches.push(Touch { variable, field: None, span: element.span });
        self.values(index.into_iter().chain(value));
    }

    fn test(&mut self, node: &'a Node) {
        match node.kind {
            Kind::Variable(root) => {
                self.name(root);
                self.add(root.variable, Use::Test(root));
            }
            _ if self.tested_assignment(node).is_some() => {}
            _ => self.value(node, Reason::Unknown),
        }
    }

    /// Comparisons and differences of pointers, and the length of an array.
    fn relation(&mut self, node: &'a Node, operator: Operator, left: &'a Node, right: &'a Node) -> Option<()> {
        match (operator, &left.kind, &right.kind) {
            (Operator::Divide, Kind::Size(whole), Kind::Size(_)) if whole.shape == Shape::Array => {
                let variable = self.path(whole)?.root.variable;
                self.measured(right).filter(|&record| record == self.unit.variables[variable].record)?;
                let holes = [left, right].map(|size| self.size(variable, size));
                holes.into_iter().for_each(|hole| self.add(variable, Use::AnyPart(hole)));
            }
            (Operator::Equal | Operator::NotEqual, Kind::Null, _) => self.null_test(node, operator, right)?,
            (Operator::Equal | Operator::NotEqual, _, Kind::Null) => self.null_test(node, operator, left)?,
            _ if operator != Operator::Subtract && !operator.is_comparison() => return None,
            _ => {
                let paths = [left, right].map(|side| self.path(side).filter(|path| path.rank == 1));
                let [Some(first), Some(second)] = paths else { return None };
                self.join(first.root.variable, second.root.variable, node.span);
                for path in [first, second] {
                    let (variable, hole) = (path.root.variable, self.follow(path));
                    self.add(variable, Use::AnyPart(hole));
                }
            }
        }
        Some(())
    }

    fn null_test(&mut self, node: &'a Node, operator: Operator, pointer: &'a Node) -> Option<()> {
        let Kind::Variable(root) = pointer.kind else { return self.tested_assignment(pointer) };
        self.require_whole(root.variable, node);
        let template = Template { span: node.span, holes: vec![self.name(root)] };
        self.add(root.variable, Use::EachPart(template, Joint::Comparison { any: operator == Operator::Equal }));
        Some(())
    }

    fn name(&mut self, mention: Mention) -> Hole {
        if !mention.is_written {
            self.refuse(mention.variable, Reason::Macro.at(mention.span));
        }
        self.require_at_home(mention.variable, mention.span);
        Hole::Name(mention.span)
    }

    /// For a path that is evaluated once.
    fn follow(&mut self, path: Path<'a>) -> Hole {
        self.roaming.extend((!path.offsets.is_empty()).then_some(path.root.variable));
        self.values(path.offsets);
        self.name(path.root)
    }

    /// For a path that is evaluated for each part.
    fn repeat(&mut self, path: Path<'a>) -> Hole {
        path.offsets.iter().for_each(|offset| self.require_pure(path.root.variable, offset));
        self.follow(path)
    }

    fn lose(&mut self, path: Path<'a>, obstacle: Obstacle) {
        self.refuse(path.root.variable, obstacle);
        self.values(path.offsets);
    }

    fn add(&mut self, variable: VariableId, found: Use) {
        let span = found.span();
        self.require_at_home(variable, span);
        let index = *self.claimed.entry(span).or_insert(self.found.uses.len());
        match self.found.uses.get(index) {
            None => self.found.uses.push((variable, found)),
            Some((first, earlier)) if *first == variable && *earlier == found => {}
            Some(&(first, _)) => [first, variable].into_iter().for_each(|it| self.refuse(it, Reason::Macro.at(span))),
        }
    }

    fn require_pure(&mut self, variable: VariableId, node: &Node) {
        if node.has_effects() {
            self.refuse(variable, Reason::Effects.at(node.span));
        }
    }

    fn require_whole(&mut self, variable: VariableId, node: &Node) {
        self.require_at_home(variable, node.span);
        if !node.is_whole && self.is_at_home(variable, node.span) {
            self.refuse(variable, Reason::Macro.at(node.span));
        }
    }

    fn require_at_home(&mut self, variable: VariableId, span: Span) {
        if !self.is_at_home(variable, span) {
            self.refuse(variable, Reason::OtherFile.at(span));
        }
    }

    fn is_at_home(&self, variable: VariableId, span: Span) -> bool {
        span.file == self.unit.records[self.unit.variables[variable].record].anchor.span.file
    }

    fn refuse(&mut self, variable: VariableId, obstacle: Obstacle) {
        self.found.obstacles.push((variable, obstacle));
    }

    fn join(&mut self, first: VariableId, second: VariableId, span: Span) {
        if self.unit.variables[first].record != self.unit.variables[second].record {
            return [first, second].into_iter().for_each(|variable| self.refuse(variable, Reason::Cast.at(span)));
        }
        let (first, second) = (self.leader(first), self.leader(second));
        self.found.leaders[first.max(second)] = first.min(second);
    }

    fn leader(&self, mut variable: VariableId) -> VariableId {
        while self.found.leaders[variable] != variable {
            variable = self.found.leaders[variable];
        }
        variable
    }
}
