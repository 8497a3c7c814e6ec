//! Recognises the expressions that lead from a variable to an element, and on into a field.

use super::Classifier;
use crate::unit::{Kind, Member, Mention, Node, Operator, Shape};

/// An element, or with a rank above 0 a pointer or an array that leads to elements.
pub struct Path<'a> {
    pub root: Mention,
    pub rank: usize,
    /// The indexes and distances on the way.
    pub offsets: Vec<&'a Node>,
}

/// A place that lies within one field of an element.
pub struct Within<'a> {
    pub element: Path<'a>,
    pub member: &'a Member,
    /// The indexes into arrays within the field.
    pub indexes: Vec<&'a Node>,
}

impl<'a> Classifier<'a> {
    pub(super) fn path(&self, node: &'a Node) -> Option<Path<'a>> {
        let onward = |base: &'a Node, offset: Option<&'a Node>, descent: usize| {
            let mut path = self.path(base).filter(|path| path.rank > 0)?;
            path.offsets.extend(offset);
            Some(Path { rank: path.rank - descent, ..path })
        };
        match &node.kind {
            &Kind::Variable(root) => {
                Some(Path { root, rank: self.unit.variables[root.variable].rank, offsets: Vec::new() })
            }
            Kind::Index(base, index) => onward(base, Some(index), 1),
            Kind::Target(base) => onward(base, None, 1),
            Kind::Binary(Operator::Add | Operator::Subtract, base, distance) if distance.shape == Shape::Number => {
                onward(base, Some(distance), 0)
            }
            // The address of a pointer would let it be changed unseen.
            Kind::Address(place) if place.shape != Shape::Other => {
                self.path(place).map(|path| Path { rank: path.rank + 1, ..path })
            }
            _ => None,
        }
    }

    /// A pointer to an element. The address of a whole array stands for that of its first.
    pub(super) fn pointer(&self, node: &'a Node) -> Option<Path<'a>> {
        let is_of_array = matches!(&node.kind, Kind::Address(place) if place.shape == Shape::Array);
        self.path(node).filter(|path| path.rank == 1 + usize::from(is_of_array))
    }

    pub(super) fn within(&self, node: &'a Node) -> Option<Within<'a>> {
        match &node.kind {
            Kind::Member(member) => match self.path(&member.base) {
                Some(element) if element.rank == usize::from(member.through_pointer) => {
                    Some(Within { element, member, indexes: Vec::new() })
                }
                _ if member.through_pointer => None,
                _ => self.within(&member.base),
            },
            Kind::Index(base, index) if base.shape == Shape::Array => {
                let mut within = self.within(base)?;
                within.indexes.push(index);
                Some(within)
            }
            Kind::Target(base) if base.shape == Shape::Array => self.within(base),
            _ => None,
        }
    }
}
