//! The addressing modes of a large description, which are matched apart from the instructions that take them.

use isakit_ops::NodeId;
use isakit_spec::{Operand, OperandKind};

use super::summary::summarise;
use super::template::{Bound, cost};
use super::{Binding, Target};
use crate::graph::WordGraph;

/// No instruction has this many operands of its own.
pub const FIRST_MODE_SLOT: usize = 32;

#[derive(Debug)]
pub struct ModeSet {
    pub graph: WordGraph,
    /// Those of all the modes, from [`FIRST_MODE_SLOT`] on.
    pub operands: Vec<Operand>,
    /// Cheapest first.
    pub modes: Vec<Mode>,
}

#[derive(Debug)]
pub struct Mode {
    pub pattern: NodeId,
    /// Beyond that of the cheapest.
    pub cost: u32,
    /// The description's modes that form this address. They differ in the registers that they can name.
    pub spellings: Vec<isakit_spec::Mode>,
}

impl ModeSet {
    pub fn bound(&self, index: usize) -> Bound {
        let kind = self.operands[index].kind;
        let binding = if let OperandKind::Register(_) = kind { Binding::Register } else { Binding::Number };
        Bound { slot: FIRST_MODE_SLOT + index, kind, binding }
    }
}

impl Target {
    pub fn modes(&self, set: usize) -> &ModeSet {
        self.modes[set].get_or_init(|| {
            let mut found = ModeSet { graph: WordGraph::new(self.machine.word), operands: Vec::new(), modes: Vec::new() };
            let mut spellings = self.machine.modes(set);
            let is_general = |operand: &Operand| !matches!(operand.kind, OperandKind::Register(file) if !self.registers.is_general_file(file));
            spellings.retain(|mode| mode.operands.iter().all(is_general));
            spellings.sort_by_key(|mode| cost(mode.cycles, mode.bits));
            let least = spellings.first().map_or(0, |mode| cost(mode.cycles, mode.bits));
            for spelling in spellings {
                let operands: Vec<Bound> = spelling.operands.iter().map(|operand| found.intern(operand)).collect();
                let summary = summarise(&self.machine, &self.registers, &mut found.graph, &spelling.semantics, &operands);
                let Some(pattern) = summary.and_then(|summary| summary.result) else { continue };
                match found.modes.iter_mut().find(|mode| mode.pattern == pattern) {
                    Some(mode) => mode.spellings.push(spelling),
                    None if self.takes_only_operands(&found.graph, pattern) => {
                        let cost = cost(spelling.cycles, spelling.bits) - least;
                        found.modes.push(Mode { pattern, cost, spellings: vec![spelling] });
                    }
                    None => {}
                }
            }
            found
        })
    }

    fn takes_only_operands(&self, graph: &WordGraph, pattern: NodeId) -> bool {
        use crate::graph::Atom::{Immediate, Input};
        graph.atoms([pattern]).into_iter().all(|atom| matches!(atom, Input(super::Site::Operand(_)) | Immediate(_)))
    }
}

impl ModeSet {
    fn intern(&mut self, operand: &Operand) -> Bound {
        let known = self.operands.iter().position(|known| known == operand);
        let index = known.unwrap_or(self.operands.len());
        self.operands.extend(known.is_none().then(|| operand.clone()));
        self.bound(index)
    }
}
