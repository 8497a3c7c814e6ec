//! The load that takes a number from a pool among the code.

use isakit_ops::Graph;

use super::catalogue::Purpose;
use super::rules::Table;
use super::{Goal, Rule, Site, Target, TemplateId};
use crate::graph::Atom;

/// Stands in for an operand's slot: the number is not the operand, but is to be put where the operand points.
pub const LITERAL_SLOT: usize = usize::MAX;

/// A load of shorter reach would need a pool every few instructions.
const SHORTEST_REACH_IN_LITERALS: u64 = 16;

impl Target {
    /// Each register that it reads must be given zero.
    pub fn literal_rule(&self) -> Option<&Rule> {
        let find = || {
            let mut table = Table::default();
            let ids = if self.machine.mode_sets() == 0 {
                self.templates_for(&[Purpose::Moves], &[self.machine.word])
            } else {
                Vec::new()
            };
            ids.into_iter().for_each(|id| _ = self.add_literal_rule(&mut table, id));
            table.into_values().flatten().min_by_key(|rule| (rule.cost, std::cmp::Reverse(self.reach(rule.template))))
        };
        self.literal_rule.get_or_init(find).as_ref()
    }

    /// The units of the code memory that a literal takes, and is aligned to.
    pub fn literal_units(&self) -> u64 {
        self.machine.word.div_ceil(self.machine.code().unit).into()
    }

    fn add_literal_rule(&self, table: &mut Table, id: TemplateId) -> Option<()> {
        let (template, machine) = (&self.templates[id], &self.machine);
        let is_literal = |&&(_, value): &&(Site, _)| {
            template.graph.width(value) == machine.word
                && matches!(template.graph.as_atom(value), Some(Atom::Load { memory, bits, .. }) if (memory, bits) == (machine.code_memory, machine.word))
        };
        let &(output, _) = template.summary.writes.iter().find(is_literal)?;
        let takes_zero = |site: &Site| {
            matches!(site, Site::Operand(_))
                && self.registers.zero.is_some_and(|zero| self.reaches(id.into(), *site, zero))
        };
        (template.summary.is_pure() && template.summary.loads == 1 && template.reads.iter().all(takes_zero))
            .then_some(())?;
        (self.aim(id).is_some() && self.reach(id).ahead >= SHORTEST_REACH_IN_LITERALS * self.literal_units())
            .then_some(())?;
        self.add_rule(table, Goal::Load(machine.code_memory, machine.word), id, None, &[], Some(output))
    }
}
