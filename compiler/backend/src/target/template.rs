//! Templates: the ways in which the compiler can use each form, found by binding its operands.

use isakit_assembler::Expr;
use isakit_ops::{Build, NodeId};
use isakit_spec::semantics::Statement;
use isakit_spec::{Form, FormId, Machine, MemoryId, OperandKind};

use super::registers::{Reg, Registers};
use super::summary::{Summary, summarise};
use crate::graph::{Atom, WordGraph};

/// Operands with more choices than this are tried with their first ones only.
const MAX_ENUMERATED: usize = 4;
const MAX_VARIANTS: usize = 64;

/// Where an instruction takes or leaves a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// The general register that this operand names.
    Operand(usize),
    Fixed(Reg),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Any general register.
    Register,
    /// The address of any general register, where those are kept in this memory.
    Cell(MemoryId),
    /// Any number that fits.
    Number,
    Fixed(i128),
}

#[derive(Debug)]
pub struct Template {
    pub form: FormId,
    pub bindings: Vec<Binding>,
    pub summary: Summary,
    pub reads: Vec<Site>,
    pub cost: u32,

    /// For a conditional jump, the one with the same operands and the opposite condition.
    pub inverse: Option<usize>,
}

impl Template {
    /// The operand's value that makes `site` mean `reg`, if it can.
    pub fn operand_for(&self, machine: &Machine, registers: &Registers, operand: usize, reg: Reg) -> Option<i128> {
        operand_for(&machine.forms[self.form], self.bindings[operand], registers, operand, reg)
    }

    /// The operands that are known before any register or number is chosen.
    pub fn fixed_operands(&self) -> Vec<Option<i128>> {
        fixed_operands(&self.bindings)
    }

    /// Operands to be filled in; the free ones start as zero.
    pub fn blank_operands(&self) -> Vec<Expr> {
        self.fixed_operands().into_iter().map(|value| Expr::Const(value.unwrap_or(0))).collect()
    }

    /// The operand that names where an instruction jumps.
    pub fn target_operand(&self, graph: &WordGraph) -> Option<usize> {
        let target = self.summary.jump?.target;
        let target = graph.as_op(target, isakit_ops::Op::ZExt).map_or(target, |args| args[0]);
        match graph.as_atom(target)? {
            Atom::Immediate(index) => Some(index),
            _ => None,
        }
    }
}

/// Every usable binding of every form, cheapest first.
pub fn templates(machine: &Machine, registers: &Registers, graph: &mut WordGraph) -> Vec<Template> {
    let mut templates = Vec::new();
    for id in machine.all_forms() {
        let (form, Some(semantics)) = (&machine.forms[id], machine.semantics(id)) else { continue };
        for bindings in variants(machine, registers, form, jumps(&semantics.body)) {
            if !takes_any_general_register(machine, registers, id, &bindings) {
                continue;
            }
            let Some(mut summary) = summarise(machine, registers, graph, semantics, Some((form, &bindings))) else {
                continue;
            };
            summary.writes_early |= form.expands_to.is_some_and(|length| length > 1);
            let Some(reads) = reads(graph, summary.expressions(), &bindings) else { continue };
            let size = form.size * machine.memories[machine.code_memory].unit / 8;
            let always_jumps = summary.jump.is_some_and(|jump| graph.as_const(jump.condition).is_some());
            let cycles = form.cycles + if always_jumps { form.taken_cycles } else { 0 };
            // A branch that is bound to be taken is as quick as a jump, but harder to read.
            let cost =
                8 * (form.expands_to.unwrap_or(1) + cycles) + size + u32::from(always_jumps && form.taken_cycles > 0);
            templates.push(Template { form: id, bindings, summary, reads, cost, inverse: None });
        }
    }
    templates.sort_by_key(|template| template.cost);
    templates
}

fn jumps(body: &[Statement]) -> bool {
    body.iter().any(|statement| match statement {
        Statement::If { then, otherwise, .. } => jumps(then) || jumps(otherwise),
        _ => matches!(statement, Statement::Jump(_)),
    })
}

fn variants(machine: &Machine, registers: &Registers, form: &Form, jumps: bool) -> Vec<Vec<Binding>> {
    let only_registers = form.operands.iter().all(|operand| matches!(operand.kind, OperandKind::Register(_)));
    let mut variants = vec![Vec::new()];
    for (index, operand) in form.operands.iter().enumerate() {
        let mut choices = Vec::new();
        match operand.kind {
            OperandKind::Register(file) if registers.is_general_file(file) => {
                choices.push(Binding::Register);
                // A zero makes jumps of calls, and moves of sums; the link makes calls and returns of jumps.
                let zero = registers.zero.filter(|_| jumps || only_registers && index + 1 == form.operands.len());
                let link = registers.link.first().copied().filter(|_| jumps);
                let numbers = zero.into_iter().chain(link).filter_map(|reg| registers.number_in(file, reg));
                choices.extend(numbers.map(|number| Binding::Fixed(number.into())));
            }
            OperandKind::Register(file) => {
                let count = machine.files[file].registers.len().min(MAX_ENUMERATED);
                choices.extend((0..count as i128).map(Binding::Fixed));
            }
            OperandKind::Immediate { relative, .. } => {
                choices.push(Binding::Number);
                if relative.is_none() {
                    choices.push(Binding::Fixed(0));
                    choices.extend(registers.cell(Reg(0)).map(|(memory, _)| Binding::Cell(memory)));
                }
            }
        }
        let longer = variants.iter().flat_map(|start| choices.iter().map(move |&last| [&start[..], &[last]].concat()));
        variants = longer.take(MAX_VARIANTS).collect();
    }
    variants
}

fn fixed_operands(bindings: &[Binding]) -> Vec<Option<i128>> {
    bindings.iter().map(|binding| if let Binding::Fixed(value) = binding { Some(*value) } else { None }).collect()
}

fn operand_for(form: &Form, binding: Binding, registers: &Registers, operand: usize, reg: Reg) -> Option<i128> {
    match (binding, form.operands[operand].kind) {
        (Binding::Register, OperandKind::Register(file)) => registers.number_in(file, reg).map(i128::from),
        (Binding::Cell(memory), _) => registers.cell(reg).filter(|cell| cell.0 == memory).map(|cell| cell.1.into()),
        _ => None,
    }
}

fn takes_any_general_register(machine: &Machine, registers: &Registers, id: FormId, bindings: &[Binding]) -> bool {
    let mut operands = fixed_operands(bindings);
    let free: Vec<usize> =
        (0..bindings.len()).filter(|&index| matches!(bindings[index], Binding::Register | Binding::Cell(_))).collect();
    // Each register is tried in each operand, alone and beside its neighbours, which finds `rd != rs` too.
    let strides = if free.len() > 1 { 0..2 } else { 0..1 };
    strides.flat_map(|stride| (0..if free.is_empty() { 1 } else { registers.general }).map(move |at| (stride, at))).all(
        |(stride, first)| {
            free.iter().enumerate().all(|(position, &index)| {
                let reg = Reg(((first + stride * position) % registers.general) as u32);
                operands[index] = operand_for(&machine.forms[id], bindings[index], registers, index, reg);
                operands[index].is_some()
            }) && machine.accepts(id, &operands)
        },
    )
}

/// The registers that the expressions read; `None` if one uses a cell's address as a number.
fn reads(graph: &WordGraph, expressions: impl Iterator<Item = NodeId>, bindings: &[Binding]) -> Option<Vec<Site>> {
    let mut sites = Vec::new();
    for atom in expressions.flat_map(|expression| graph.atoms(expression)) {
        match atom {
            Atom::Input(site) if !sites.contains(&site) => sites.push(site),
            Atom::Immediate(index) if bindings[index] != Binding::Number => return None,
            _ => {}
        }
    }
    Some(sites)
}
