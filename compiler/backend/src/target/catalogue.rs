//! Sorts instructions by what they are roughly for, so that a large description is studied only where a program needs.

use std::sync::OnceLock;

use isakit_ops::{Graph, Node, Op};
use isakit_spec::semantics::{Leaf, Place, Semantics, Statement};
use isakit_spec::{Family, Machine};
use smallvec::SmallVec;

use super::{Registers, Target, TemplateId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It moves, loads, stores or extends a value.
    Moves,
    Computes(Op),
    /// It changes nothing but flags.
    Compares,
    /// Its result depends on flags.
    ReadsFlags,
    Branches,
    Jumps,
    Serves,
}

#[derive(Debug)]
pub struct Entry {
    family: Family,
    /// A family of a small description has no example to judge by, and is studied for every purpose.
    purposes: Option<SmallVec<[Purpose; 2]>>,
    templates: OnceLock<Vec<TemplateId>>,
}

pub fn catalogue(machine: &Machine, registers: &Registers) -> Vec<Entry> {
    let entry = |family: Family| Entry {
        purposes: family.example.as_ref().map(|example| purposes(machine, &example.semantics)),
        family,
        templates: OnceLock::new(),
    };
    machine.families(&|file| registers.is_worth_naming(machine, file)).into_iter().map(entry).collect()
}

impl Target {
    /// The templates that may serve any of these purposes, cheapest first.
    pub(super) fn templates_for(&self, wanted: &[Purpose]) -> Vec<TemplateId> {
        let serves =
            |entry: &&Entry| entry.purposes.as_ref().is_none_or(|own| own.iter().any(|it| wanted.contains(it)));
        let entries = self.catalogue.iter().filter(serves);
        let mut ids: Vec<TemplateId> =
            entries.flat_map(|entry| entry.templates.get_or_init(|| self.study(&entry.family))).copied().collect();
        ids.sort_by_key(|&id| self.templates[id].cost);
        ids
    }

    fn study(&self, family: &Family) -> Vec<TemplateId> {
        let outlines = self.machine.outlines(family, &|file| self.registers.is_worth_naming(&self.machine, file));
        outlines
            .into_iter()
            .flat_map(|outline| self.bind(outline))
            .map(|template| self.templates.push(template))
            .collect()
    }
}

fn purposes(machine: &Machine, semantics: &Semantics) -> SmallVec<[Purpose; 2]> {
    let graph = &semantics.graph;
    let is_flag = |place: Place| matches!(place, Place::Register(id) if machine.registers[id].bits == 1);
    let (mut purposes, mut flags_read) = (SmallVec::new(), Vec::new());
    for statement in &semantics.body {
        let mut value = match *statement {
            Statement::Jump(_) => return [Purpose::Jumps][..].into(),
            Statement::Call { .. } => return [Purpose::Serves][..].into(),
            Statement::Read { result, place } if is_flag(place) => {
                flags_read.push(graph.node(result));
                continue;
            }
            Statement::Write { place, value } if !is_flag(place) => value,
            Statement::Store { value, .. } => value,
            _ => continue,
        };
        while let Node::Op(Op::ZExt | Op::SExt | Op::Trunc, [inner, ..]) = graph.node(value) {
            value = inner;
        }
        purposes.push(match graph.node(value) {
            _ if graph.any_leaf(value, &mut |leaf: Leaf| flags_read.contains(&Node::Leaf(leaf))) => Purpose::ReadsFlags,
            Node::Op(op, _) if graph.width(value) > 1 => Purpose::Computes(op),
            _ => Purpose::Moves,
        });
    }
    if semantics.may_jump() {
        purposes.push(Purpose::Branches);
    } else if purposes.is_empty() {
        purposes.push(if flags_read.is_empty() { Purpose::Compares } else { Purpose::ReadsFlags });
    }
    purposes
}
