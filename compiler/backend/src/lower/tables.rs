//! Jumps through tables of addresses.

use isakit_ir as ir;
use isakit_ops::Op;

use super::{Kind, Lowering};
use crate::graph::Atom;
use crate::mir::{Exit, Table};
use crate::target::{Site, Target, TemplateId};

/// A jump to the address in one register, if addresses of both kinds are one word, and a power of two in size.
pub fn jump_for_tables(target: &Target) -> Option<(TemplateId, Site)> {
    let model = target.data_model();
    let is_plain = model.pointer == model.word && model.code_pointer == model.word;
    let jump = (is_plain && target.word_units().is_power_of_two()).then(|| target.transfer_by_register(true))??;
    Some((jump.template, jump.sites[0].0))
}

impl Lowering<'_, '_> {
    pub(super) fn jump_through(&mut self, table: &ir::Table) {
        let (target, word, symbol) = (self.code.target, self.code.word, self.program.label());
        let (template, site) = jump_for_tables(target).expect("tables are made only where it is found");
        let (index, start) = (self.words(table.index), self.code.graph.atom(Atom::Symbol(symbol), word));
        let offset = self.code.shift_by(Op::Shl, word, &index, target.word_units().ilog2());
        let entry = self.code.add(Op::Add, &offset, &[start]);
        let address = self.load(target.machine.abi.data_memory, &entry, word, false);
        self.code.push(Kind::JumpTo(template, site), &address, 0);
        let ways = table.ways.iter().map(|way| self.blocks[way.block]).collect();
        self.code.end(Exit::Table(Box::new(Table { symbol, ways, entries: table.entries.clone() })));
    }
}
