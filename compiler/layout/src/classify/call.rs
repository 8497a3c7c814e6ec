//! Arguments, and the library's services.

use isakit_source::Span;
use rustc_hash::FxHashSet;

use super::Classifier;
use crate::Reason;
use crate::unit::{Call, Callee, Kind, Node, RecordId, Service, Shape, VariableId};
use crate::uses::{Hole, Joint, Template, Use};

/// The address of a struct within an element is an argument. That is safe if the callee looks no further.
pub struct Loan {
    lender: VariableId,
    parameter: VariableId,
    span: Span,
}

impl<'a> Classifier<'a> {
    pub(super) fn call(&mut self, call: &'a Call) {
        for (index, argument) in call.arguments.iter().enumerate() {
            match (&call.callee, self.member_address(argument)) {
                (Callee::Own(parameters), _) if let Some(&Some(parameter)) = parameters.get(index) => {
                    let joint = match call.receiver.clone().filter(|_| index == 0) {
                        Some(receiver) => Joint::Receiver { receiver, is_last: call.arguments.len() == 1 },
                        None => Joint::Arguments,
                    };
                    self.argument(parameter, argument, joint);
                }
                (Callee::Confined, Some((place, within))) => self.field(within, place.span),
                (Callee::Bytes, _) => self.bytes(argument),
                _ => self.value(argument, Reason::Escapes),
            }
        }
    }

    fn bytes(&mut self, argument: &'a Node) {
        match &argument.kind {
            Kind::Cast(inner) => self.bytes(inner),
            _ => self.value(argument, Reason::Bytes),
        }
    }

    fn argument(&mut self, parameter: VariableId, argument: &'a Node, joint: Joint) {
        let shape = Shape::Record(self.unit.variables[parameter].record);
        if let Some((place, within)) = self.member_address(argument).filter(|(place, _)| place.shape == shape) {
            self.loans.push(Loan { lender: within.element.root.variable, parameter, span: argument.span });
            self.refuse(parameter, Reason::Foreign.at(argument.span));
            return self.field(within, place.span);
        }
        self.require_whole(parameter, argument);
        let holes = self.bind(parameter, None, argument);
        self.add(parameter, Use::EachPart(Template { span: argument.span, holes }, joint));
    }

    /// A loan is unsafe if the callee's pointer roams or escapes, or is lent on unsafely.
    pub(super) fn settle_loans(&mut self) {
        let lost =
            self.found.obstacles.iter().filter(|(_, it)| !it.reason.is_about_text()).map(|(variable, _)| variable);
        let mut loose = FxHashSet::from_iter(self.roaming.iter().chain(lost).map(|&it| self.found.leaders[it]));
        while let Some(index) = self.loans.iter().position(|loan| loose.contains(&self.found.leaders[loan.parameter])) {
            let Loan { lender, span, .. } = self.loans.swap_remove(index);
            loose.insert(self.found.leaders[lender]);
            self.refuse(lender, Reason::MemberEscapes.at(span));
        }
    }

    /// One that gives no memory.
    pub(super) fn service(&mut self, node: &'a Node, service: &'a Service, joint: Joint) {
        let Some(path) = service.pointers.first().and_then(|pointer| self.pointer(pointer)) else {
            return node.children().into_iter().for_each(|child| self.value(child, Reason::Bytes));
        };
        let variable = path.root.variable;
        self.require_whole(variable, node);
        // The first part may be cleared before the others' addresses and counts are worked out.
        for read in path.offsets.into_iter().chain(&service.counts).filter(|it| reads_elements(it)) {
            self.refuse(variable, Reason::Effects.at(read.span));
        }
        self.roaming.push(variable);
        let holes = self.service_holes(variable, service);
        self.add(variable, Use::EachPart(Template { span: node.span, holes }, joint));
    }

    pub(super) fn service_holes(&mut self, variable: VariableId, service: &'a Service) -> Vec<Hole> {
        let paths = Vec::from_iter(service.pointers.iter().filter_map(|pointer| self.pointer(pointer)));
        let mut holes = Vec::from_iter(paths.into_iter().map(|path| self.repeat(path)));
        for size in &service.sizes {
            if self.measured(size) == Some(self.unit.variables[variable].record) {
                holes.push(self.size(variable, size));
            } else {
                self.refuse(variable, Reason::Cast.at(size.span));
                self.value(size, Reason::Size);
            }
        }
        service.counts.iter().for_each(|count| self.require_steady(variable, count));
        self.values(&service.counts);
        holes
    }

    /// The struct of which this is the size, or a whole multiple.
    pub(super) fn measured(&self, size: &'a Node) -> Option<RecordId> {
        match subject(size) {
            Node { kind: Kind::Type(record), .. } => Some(*record),
            Node { shape: Shape::Other, .. } => None,
            place => Some(self.unit.variables[self.path(place)?.root.variable].record),
        }
    }

    /// For a size that has been `measured`, and is to be that of a part of `variable`.
    pub(super) fn size(&mut self, variable: VariableId, size: &'a Node) -> Hole {
        let Some(path) = self.path(subject(size)) else {
            self.require_whole(variable, subject(size));
            return Hole::Type(subject(size).span);
        };
        self.join(variable, path.root.variable, size.span);
        self.follow(path)
    }
}

fn subject(size: &Node) -> &Node {
    if let Kind::Size(inner) = &size.kind { inner } else { size }
}

/// Whether it may depend on what an array holds.
fn reads_elements(node: &Node) -> bool {
    match node.kind {
        Kind::Size(_) => false,
        _ => matches!(node.kind, Kind::Variable(_)) || node.children().into_iter().any(reads_elements),
    }
}
