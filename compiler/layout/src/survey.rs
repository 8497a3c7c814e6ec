//! Gathers what is known of each array of a program.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use isakit_ir::Module;
use isakit_source::{Sources, Span};

use crate::classify::{Findings, classify};
use crate::loops::Loops;
use crate::obstacle::annotation;
use crate::unit::{Record, RecordId, Unit, VariableId};
use crate::{Loop, Names, Obstacle, Plan, plan};

pub struct Survey {
    pub arrays: Vec<Array>,
    pub(crate) units: Vec<(Unit, Findings)>,
    pub(crate) sources: Sources,
    pub(crate) names: Names,
}

/// An array, or several that one pointer may point into. They are split alike or not at all.
pub struct Array {
    /// The variables that are declared as arrays, or are given new memory.
    pub holders: Vec<(String, Span)>,
    /// The deepest first.
    pub loops: Vec<Loop>,
    /// The most telling first.
    pub obstacles: Vec<Obstacle>,
    pub(crate) unit: usize,
    pub(crate) leader: VariableId,
    record: RecordId,
}

impl Survey {
    /// `module` is the IR of the same files, before any pass.
    pub fn new(sources: &Sources, units: Vec<Unit>, module: &Module, names: Names) -> Survey {
        let findings = Vec::from_iter(units.iter().map(classify));
        let units = Vec::from_iter(units.into_iter().zip(findings));
        let mut survey = Survey { arrays: Vec::new(), units, sources: sources.clone(), names };
        let loops = Loops::new(module);
        let leaders = survey.units.iter().enumerate().flat_map(|(unit, (_, found))| {
            let leaders = found.leaders.iter().enumerate().filter(|(variable, leader)| variable == *leader);
            leaders.map(move |(leader, _)| (unit, leader))
        });
        let mut arrays = Vec::from_iter(leaders.filter_map(|(unit, leader)| survey.array(unit, leader, &loops)));
        arrays.sort_by_key(|array| (array.unit, array.holders[0].1));
        survey.arrays = arrays;
        survey
    }

    pub fn record(&self, array: &Array) -> &Record {
        &self.units[array.unit].0.records[array.record]
    }

    /// Each is safe, and none is known to pay.
    pub fn plans(&self, array: &Array) -> Vec<Plan> {
        if array.obstacles.is_empty() { plan::plans(self.record(array), &array.loops) } else { Vec::new() }
    }

    fn array(&self, index: usize, leader: VariableId, loops: &Loops) -> Option<Array> {
        let (unit, found) = &self.units[index];
        let is_own = |variable: VariableId| found.leaders[variable] == leader;
        let variables = unit.variables.iter().enumerate().filter(|(id, _)| is_own(*id));
        let holders = variables.filter(|(id, variable)| {
            let is_holder = variable.is_array || found.allocations.iter().any(|(pointer, _)| pointer == id);
            is_holder && !self.sources.file(variable.span.file).is_built_in()
        });
        let holders = Vec::from_iter(holders.map(|(_, variable)| (variable.name.clone(), variable.span)));
        let record = &unit.records[unit.variables[leader].record];
        let declared = holders.first().map(|_| holders.iter().map(|holder| holder.1).chain([record.span]))?;

        let mut obstacles = Vec::from_iter(declared.filter_map(|span| annotation(&self.sources, span)));
        obstacles.extend(record.obstacle);
        obstacles.extend(found.obstacles.iter().filter(|(variable, _)| is_own(*variable)).map(|(_, it)| it));
        obstacles.sort();
        obstacles.dedup();

        let mut by_place = BTreeMap::new();
        for touch in found.touches.iter().filter(|touch| is_own(touch.variable)) {
            for around in loops.around(touch.span) {
                let fields = touch.field.map_or(0..record.fields.len(), |field| field..field + 1);
                by_place.entry(around.span).or_insert(around).fields.extend(fields);
            }
        }
        let mut loops = Vec::from_iter(by_place.into_values());
        loops.sort_by_key(|it| Reverse(it.depth));
        Some(Array { holders, loops, obstacles, unit: index, leader, record: unit.variables[leader].record })
    }
}
