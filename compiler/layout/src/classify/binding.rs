//! What gives a variable its value: declarations and assignments.

use isakit_source::Span;

use super::Classifier;
use crate::Reason;
use crate::unit::{Declaration, Declarator, Kind, Node, VariableId};
use crate::uses::{Declared, Hole, Joint, Template, Use};

impl<'a> Classifier<'a> {
    pub(super) fn declaration(&mut self, node: &'a Node, declaration: &'a Declaration) {
        let &Declaration { head, ty, form, ref definition, .. } = declaration;
        let mut declarators = Vec::new();
        for declarator in &declaration.declarators {
            self.values(&declarator.lengths);
            let holes = match declarator.variable {
                Some(variable) => {
                    self.require_whole(variable, node);
                    self.declarator(variable, declarator)
                }
                None => {
                    self.values(&declarator.value);
                    Vec::new()
                }
            };
            declarators.push((declarator.variable, Template { span: declarator.span, holes }));
        }
        let definition = definition.clone();
        self.found.declarations.push(Declared { span: node.span, head, ty, form, definition, declarators });
    }

    fn declarator(&mut self, variable: VariableId, declarator: &'a Declarator) -> Vec<Hole> {
        let name = declarator.name;
        let mut holes = Vec::from_iter(name.map(Hole::Name));
        declarator.lengths.iter().for_each(|length| self.require_steady(variable, length));
        let Some(value) = &declarator.value else { return holes };
        match &value.kind {
            _ if !self.unit.variables[variable].is_array => holes.extend(self.bind(variable, name, value)),
            Kind::Zeros => {}
            Kind::Table(rows) => {
                for field in value.children() {
                    self.require_whole(variable, field);
                    self.require_steady(variable, field);
                }
                self.values(value.children());
                let spans = |row: &Vec<(usize, Node)>| row.iter().map(|(field, value)| (*field, value.span)).collect();
                holes.push(Hole::Table(value.span, rows.iter().map(spans).collect()));
            }
            _ => {
                self.refuse(variable, Reason::Initialiser.at(value.span));
                self.value(value, Reason::Escapes);
            }
        }
        holes
    }

    /// Takes it only if it sets or moves a pointer variable.
    pub(super) fn assignment(&mut self, node: &'a Node, joint: Joint) -> Option<()> {
        let (Kind::Assign(target, _) | Kind::Update(target, _)) = &node.kind else { return None };
        let Kind::Variable(root) = target.kind else { return None };
        let variable = Some(root.variable).filter(|&variable| !self.unit.variables[variable].is_array)?;
        self.require_whole(variable, node);
        let mut holes = vec![self.name(root)];
        match &node.kind {
            Kind::Assign(_, value) => holes.extend(self.bind(variable, Some(root.span), value)),
            _ => {
                let distance = node.children().get(1).copied();
                self.roaming.push(variable);
                distance.into_iter().for_each(|distance| self.require_steady(variable, distance));
                self.values(distance);
            }
        }
        self.add(variable, Use::EachPart(Template { span: node.span, holes }, joint));
        Some(())
    }

    pub(super) fn tested_assignment(&mut self, node: &'a Node) -> Option<()> {
        let Kind::Assign(target, _) = &node.kind else { return None };
        self.assignment(node, Joint::Tested(target.mentions().first()?.span))
    }

    /// The holes in a value that the pointer `target` is given. With a `name`, its parts are set one after another.
    pub(super) fn bind(&mut self, target: VariableId, name: Option<Span>, value: &'a Node) -> Vec<Hole> {
        if let Some(path) = self.pointer(value) {
            let source = &self.unit.variables[path.root.variable];
            self.join(target, path.root.variable, value.span);
            let Some(name) = name else { return vec![self.repeat(path)] };
            let unsteady = path.offsets.iter().find(|offset| !self.is_steady(target, offset));
            let is_fixed = source.is_array && source.rank == 1 && source.name != self.unit.variables[target].name;
            match unsteady {
                Some(_) if is_fixed && value.is_whole => {
                    let array = self.follow(path).span();
                    return vec![Hole::Once { value: value.span, array, target: name }];
                }
                Some(offset) => self.refuse(target, Reason::Effects.at(offset.span)),
                None => {}
            }
            return vec![self.follow(path)];
        }
        match &value.kind {
            Kind::Null => Vec::new(),
            // If memory moved for only some parts, another pointer to it could not be used again.
            Kind::Service(service)
                if service.allocates
                    && service
                        .pointers
                        .iter()
                        .all(|it| matches!(it.kind, Kind::Variable(it) if it.variable == target)) =>
            {
                self.found.allocations.push((target, service.can_fail));
                self.service_holes(target, service)
            }
            _ => {
                self.refuse(target, Reason::Foreign.at(value.span));
                self.value(value, Reason::Escapes);
                Vec::new()
            }
        }
    }

    pub(super) fn require_steady(&mut self, target: VariableId, node: &Node) {
        if !self.is_steady(target, node) {
            self.refuse(target, Reason::Effects.at(node.span));
        }
    }

    /// Whether it stays the same while the parts of `target` are set. A new variable hides any other of its name.
    fn is_steady(&self, target: VariableId, node: &Node) -> bool {
        let name = |variable: VariableId| &self.unit.variables[variable].name;
        !node.has_effects() && node.mentions().iter().all(|mention| name(mention.variable) != name(target))
    }
}
