//! Templates: the ways in which the compiler can use each instruction, found by binding its operands.

use std::sync::{Arc, OnceLock};

use isakit_ops::{Build, NodeId};
use isakit_spec::semantics::{Place, Statement};
use isakit_spec::{MemoryId, OperandKind, Outline, Price};

use super::Target;
use super::aims::Aim;
use super::catalogue::touches_floats;
use super::encodings::Encodings;
use super::offers::Offer;
use super::registers::{Bank, Reg, RegSet};
use super::summary::{Summary, summarise};
use crate::graph::{Atom, WordGraph};

/// Operands with more choices than this are tried with their first ones only.
const MAX_ENUMERATED: usize = 8;
const MAX_VARIANTS: usize = 64;

/// Where an instruction takes or leaves a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// The allocated register that the operand in this slot names.
    Operand(usize),
    Fixed(Reg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Any register of the operand's bank.
    Register,
    /// The address of any general register, where those are kept in this memory.
    Cell(MemoryId),
    /// Any number that fits.
    Number,
    Fixed(i128),
}

/// An operand and what it may be. A template's slots count from zero, and an addressing mode's come after them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub slot: usize,
    pub kind: OperandKind,
    pub binding: Binding,
}

#[derive(Debug)]
pub struct Template {
    pub outline: Arc<Outline>,
    pub operands: Vec<Bound>,
    /// Holds the nodes of the summary, and of the rules that are made from it.
    pub graph: WordGraph,
    pub summary: Summary,
    pub reads: Vec<Site>,
    /// With the cheapest addressing mode, if it takes one.
    pub cost: u32,
    pub(super) is_float: bool,
    pub(super) offers: Vec<Offer>,
    /// For a conditional jump, the condition under which it is not taken.
    pub(super) opposite: Option<NodeId>,
    pub(super) aim: OnceLock<Option<Aim>>,
    /// For each addressing mode, or else just one.
    pub(super) encodings: Vec<OnceLock<Option<Encodings>>>,
}

impl Template {
    /// The operand that says where it jumps.
    pub fn target_slot(&self) -> Option<usize> {
        let slot = |atom| if let Atom::Immediate(slot) = atom { Some(slot) } else { None };
        self.graph.atoms([self.summary.jump?.target]).into_iter().find_map(slot)
    }

    /// The address of the one load in what it writes.
    pub(super) fn loaded_address(&self) -> Option<NodeId> {
        let address = |atom| if let Atom::Load { address, .. } = atom { Some(address) } else { None };
        self.graph.atoms(self.summary.expressions()).into_iter().find_map(address)
    }

    pub fn has_free_number(&self) -> bool {
        self.operands.iter().any(|operand| operand.binding == Binding::Number)
    }
}

impl Target {
    /// The bank that an operand's register is chosen from.
    pub(super) fn bank_of(&self, bound: &Bound) -> Bank {
        match bound.kind {
            OperandKind::Register(file) => self.registers.bank_of_file(file).unwrap_or_default(),
            OperandKind::Immediate { .. } => Bank::General,
        }
    }

    /// Every binding of the outline's operands.
    pub(super) fn bind(&self, outline: Outline) -> Vec<Template> {
        let (machine, outline) = (&*self.machine, Arc::new(outline));
        let (instructions, Price { bits, cycles, taken_cycles }) = match outline.price {
            Some(price) => (1, price),
            None => {
                let Some(form) = machine.forms_of(&outline, None).next().map(|id| &machine.forms[id]) else {
                    return Vec::new();
                };
                let bits = form.size * machine.code().unit;
                (form.expands_to.unwrap_or(1), Price { bits, cycles: form.cycles, taken_cycles: form.taken_cycles })
            }
        };
        // A predictor does not know that a branch is bound to be taken.
        let is_branch = outline.semantics.body.iter().any(|statement| matches!(statement, Statement::If { .. }));
        let taken_cycles = taken_cycles + machine.timing.predictor.filter(|_| is_branch).map_or(0, |it| it.penalty);
        let is_float = touches_floats(&self.registers, &outline);
        let template = |operands: Vec<Bound>| {
            let mut graph = WordGraph::new(machine.word);
            let mut summary = summarise(machine, &self.registers, &mut graph, &outline.semantics, &operands)?;
            let reads = reads(&graph, summary.expressions(), &operands)?;
            let offers = if is_float {
                self.float_offers(&mut graph, &summary, &operands)
            } else {
                self.offers(&mut graph, &summary)
            };
            summary.writes_early |= instructions > 1;
            let always_jumps = summary.jump.is_some_and(|jump| graph.as_const(jump.condition).is_some());
            // A branch that is bound to be taken is as quick as a jump, but harder to read.
            let taken = if always_jumps { cost(taken_cycles, 8 * u32::from(is_branch)) } else { 0 };
            // A skip comes with a jump.
            let is_skip = is_branch
                && summary.jump.is_some_and(|jump| {
                    graph.atoms([jump.target]).iter().all(|atom| matches!(atom, Atom::Here | Atom::Next))
                });
            let cost = (cost(instructions + cycles, bits) + taken) * (1 + u32::from(is_skip));
            let opposite = summary.jump.map(|jump| graph.not(jump.condition));
            let modes = outline.modes.map_or(1, |set| self.modes(set).modes.len());
            let encodings = std::iter::repeat_with(OnceLock::new).take(modes).collect();
            let outline = outline.clone();
            let aim = OnceLock::new();
            Some(Template {
                outline,
                operands,
                graph,
                summary,
                reads,
                cost,
                is_float,
                offers,
                opposite,
                aim,
                encodings,
            })
        };
        self.variants(&outline).into_iter().filter_map(template).collect()
    }

    /// The general registers that the template overwrites whatever its operands are.
    pub(super) fn clobbers(&self, template: &Template) -> RegSet {
        let fixed = template
            .summary
            .writes
            .iter()
            .filter_map(|write| if let Site::Fixed(reg) = write.0 { Some(reg) } else { None });
        fixed.fold(0, |set, reg| set | self.registers.bit(reg))
    }

    /// Whether a template may leave rubbish in a fixed register that holds no value. A pseudo-instruction's author may
    /// have reserved one for that.
    pub(super) fn may_spoil(&self, template: &Template, site: Site) -> bool {
        let (Site::Fixed(reg), registers) = (site, &self.registers) else { return false };
        let is_reserved = || {
            !registers.is_allocated(reg) && !registers.stack_pointer.contains(&reg) && !registers.link.contains(&reg)
        };
        registers.is_scratch(reg) || template.outline.price.is_none() && is_reserved()
    }

    fn variants(&self, outline: &Outline) -> Vec<Vec<Bound>> {
        let (machine, registers, jumps) = (&self.machine, &self.registers, outline.semantics.may_jump());
        let only_registers = outline.operands.iter().all(|operand| matches!(operand.kind, OperandKind::Register(_)));
        let is_read = |&slot: &usize| {
            let reads = |it: &Statement| matches!(it, Statement::Read { place, .. } if *place == Place::Operand(slot));
            outline.semantics.any_statement(reads)
        };
        // They differ where the destination is written last.
        let last = [outline.operands.len().checked_sub(1), (0..outline.operands.len()).rfind(is_read)];
        let mut variants = vec![Vec::new()];
        for (slot, kind) in outline.operands.iter().map(|operand| operand.kind).enumerate() {
            let mut choices = Vec::new();
            match kind {
                OperandKind::Register(file) if registers.is_general_file(file) => {
                    choices.push(Binding::Register);
                    // A zero makes jumps of calls, and moves of sums; the link makes calls and returns of jumps.
                    let zero = registers.zero.filter(|_| jumps || only_registers && last.contains(&Some(slot)));
                    let link = registers.link.first().copied().filter(|_| jumps);
                    let numbers = zero.into_iter().chain(link).filter_map(|reg| registers.number_in(file, reg));
                    choices.extend(numbers.map(|number| Binding::Fixed(number.into())));
                }
                OperandKind::Register(file) if registers.bank_of_file(file).is_some() => {
                    choices.push(Binding::Register)
                }
                OperandKind::Register(file) => {
                    let count = machine.files[file].registers.len().min(MAX_ENUMERATED);
                    choices.extend((0..count as i128).map(Binding::Fixed));
                }
                OperandKind::Immediate { relative, .. } => {
                    choices.push(Binding::Number);
                    // Where addressing modes are stated apart, a zero adds nothing that they lack.
                    if relative.is_none() && machine.mode_sets() == 0 {
                        choices.push(Binding::Fixed(0));
                        choices.extend(registers.cell(Reg(0)).map(|(memory, _)| Binding::Cell(memory)));
                    }
                }
            }
            let with = |start: &[Bound], binding| [start, &[Bound { slot, kind, binding }]].concat();
            let longer = variants.iter().flat_map(|start| choices.iter().map(move |&binding| with(start, binding)));
            variants = longer.take(MAX_VARIANTS).collect();
        }
        variants
    }
}

/// Instructions and cycles count alike, and size breaks ties.
pub fn cost(instructions_and_cycles: u32, bits: u32) -> u32 {
    8 * instructions_and_cycles + bits / 8
}

/// The registers that the expressions read; `None` if one uses a cell's address as a number.
fn reads(graph: &WordGraph, expressions: impl Iterator<Item = NodeId>, operands: &[Bound]) -> Option<Vec<Site>> {
    let mut sites = Vec::new();
    for atom in graph.atoms(expressions) {
        match atom {
            Atom::Input(site) => sites.push(site),
            Atom::Immediate(slot) if operands[slot].binding != Binding::Number => return None,
            _ => {}
        }
    }
    Some(sites)
}
