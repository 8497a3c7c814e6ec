//! What another linker must fill in: the operands and data that depend on where it puts things.
//!
//! An object is laid out like an executable, with its imports at zero. Beside its value in that layout, each expression
//! has a [`Base`] that says how the value moves.

use isakit_ops::Op;
use isakit_spec::semantics::Statement;
use isakit_spec::{
    AddressField, Body, Encoding, Endian, FormId, Formula, Holds, Machine, Memory, OperandKind, Relative, Sign,
};
use smallvec::SmallVec;

use super::emit::push_value;
use super::resolve::Program;
use crate::{Expr, Scope, SymbolId};

/// Something that the linker places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// An index into the module's sections.
    Section(usize),
    Export(SymbolId, usize),
    Import(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Fixed,
    At(Anchor),
    /// The distance to an anchor from a section.
    From(usize, Anchor),
    /// No relocation can compute it.
    Tangled,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub value: i128,
    pub base: Base,
}

pub struct Relocation {
    pub section: usize,
    pub address: u64,
    pub kind: u32,
    pub anchor: Anchor,
    /// The anchor's address in this layout, plus the addend.
    pub target: i128,
}

/// The base of each symbol of a program that has one module.
pub struct Bases(Vec<Base>);

/// Encodes the contents of one section.
pub struct Relocator<'a> {
    pub machine: &'a Machine,
    pub section: usize,
    pub bytes: &'a mut Vec<u8>,
    pub relocations: &'a mut Vec<Relocation>,
}

impl Anchor {
    pub fn section(self) -> Option<usize> {
        match self {
            Anchor::Section(section) | Anchor::Export(_, section) => Some(section),
            Anchor::Import(_) => None,
        }
    }
}

impl Base {
    fn combine(op: Op, x: Base, y: Base) -> Base {
        match (op, x, y) {
            (_, Base::Fixed, Base::Fixed) => Base::Fixed,
            (Op::Add | Op::Sub, base, Base::Fixed) | (Op::Add, Base::Fixed, base) => base,
            (Op::Sub, Base::At(to), Base::At(from)) => match from.section() {
                Some(section) if to.section() == Some(section) => Base::Fixed,
                Some(section) => Base::From(section, to),
                None => Base::Tangled,
            },
            _ => Base::Tangled,
        }
    }
}

impl Bases {
    pub fn new(program: &Program) -> Bases {
        let mut bases = Bases(vec![Base::Tangled; program.is_used.len()]);
        for (id, symbol) in &program.modules[0].symbols {
            let slot = program.slot(0, id);
            bases.0[slot] = match (program.home(slot), symbol.scope) {
                (Some(section), Scope::Global) => Base::At(Anchor::Export(id, section)),
                (Some(section), _) => Base::At(Anchor::Section(section)),
                (None, Scope::Label) => Base::Tangled,
                (None, _) => Base::At(Anchor::Import(id)),
            };
        }
        for &(slot, _, value) in &program.equations {
            bases.0[slot] = bases.of(program, value);
        }
        bases
    }

    pub fn of(&self, program: &Program, expr: &Expr) -> Base {
        match expr {
            Expr::Const(_) => Base::Fixed,
            Expr::Symbol(symbol) => self.0[program.slot(0, *symbol)],
            Expr::Binary(op, sides) => Base::combine(*op, self.of(program, &sides[0]), self.of(program, &sides[1])),
        }
    }
}

impl Relocator<'_> {
    pub fn value(&mut self, memory: &Memory, units: u32, term: Term, address: u64) -> Result<(), String> {
        let (anchor, holds, target) = match term.base {
            Base::Fixed => return push_value(memory, units, term.value, self.bytes),
            Base::At(anchor) => (anchor, Holds::Address, term.value),
            Base::From(section, anchor) if section == self.section => {
                (anchor, Holds::Distance, term.value.wrapping_add(address.into()))
            }
            _ => return Err(no_relocation()),
        };
        self.relocate(AddressField { bits: units * memory.unit, holds }, address, anchor, target)?;
        push_value(memory, units, 0, self.bytes)
    }

    pub fn instruction(&mut self, id: FormId, operands: &[Term], pc: u64) -> Result<(), String> {
        let (machine, form) = (self.machine, &self.machine.forms[id]);
        let next = pc.wrapping_add(form.size.into());
        if form.constraints.iter().any(|(formula, _)| self.evaluate(formula, operands, pc, next).base != Base::Fixed) {
            return Err(no_relocation());
        }
        let encoding = match &form.body {
            Body::Encoded(encoding) => encoding,
            Body::Expanded(steps) => {
                let known: Vec<_> = operands.iter().map(|it| (it.base == Base::Fixed).then_some(it.value)).collect();
                machine.check(id, &known, None).map_err(|error| error.describe(machine))?;
                let mut address = pc;
                for step in steps {
                    let terms: Vec<Term> =
                        step.operands.iter().map(|it| self.evaluate(it, operands, pc, next)).collect();
                    self.instruction(step.form, &terms, address)?;
                    address = address.wrapping_add(machine.forms[step.form].size.into());
                }
                return Ok(());
            }
        };
        let mut values = SmallVec::<[i128; 4]>::new();
        for (index, (operand, term)) in form.operands.iter().zip(operands).enumerate() {
            let origin = match operand.kind {
                OperandKind::Immediate { relative: Some(Relative::Pc), .. } => Some(pc),
                OperandKind::Immediate { relative: Some(Relative::Next), .. } => Some(next),
                _ => None,
            };
            let (anchor, bits, sign) = match (term.base, operand.kind, origin) {
                (Base::Fixed, _, None) => {
                    values.push(term.value);
                    continue;
                }
                (Base::At(anchor), _, Some(_)) if anchor.section() == Some(self.section) => {
                    values.push(term.value);
                    continue;
                }
                (Base::At(anchor), OperandKind::Immediate { bits, sign, .. }, _) => (anchor, bits, sign),
                _ => return Err(no_relocation()),
            };
            let address = pc + first_byte(machine, encoding, index, bits).ok_or_else(no_relocation)?;
            let holds = match origin {
                Some(_) if jumps_directly(machine, id) => Holds::JumpDistance,
                Some(_) => Holds::Distance,
                None if sign == Sign::Signed => Holds::SignedAddress,
                None => Holds::Address,
            };
            // A relocation measures from its field, and the instruction from its own start or end.
            let gap = origin.map_or(0, |origin| i128::from(origin) - i128::from(address));
            self.relocate(AddressField { bits, holds }, address, anchor, term.value.wrapping_sub(gap))?;
            values.push(origin.unwrap_or(0).into());
        }
        machine.encode(id, &values, pc, self.bytes).map_err(|error| error.describe(machine))
    }

    fn relocate(&mut self, field: AddressField, address: u64, anchor: Anchor, target: i128) -> Result<(), String> {
        let kind =
            self.machine.abi.platform.and_then(|platform| platform.relocation(field)).ok_or_else(no_relocation)?;
        self.relocations.push(Relocation { section: self.section, address, kind, anchor, target });
        Ok(())
    }

    fn evaluate(&self, formula: &Formula, operands: &[Term], pc: u64, next: u64) -> Term {
        let here = |address: u64| Term { value: address.into(), base: Base::At(Anchor::Section(self.section)) };
        match formula {
            Formula::Const(value) => Term { value: *value, base: Base::Fixed },
            Formula::Operand(index) => operands[*index],
            Formula::Pc => here(pc),
            Formula::Next => here(next),
            Formula::Binary(op, sides) => {
                let [x, y] = sides.each_ref().map(|side| self.evaluate(side, operands, pc, next));
                Term { value: Formula::apply(*op, x.value, y.value), base: Base::combine(*op, x.base, y.base) }
            }
        }
    }
}

fn no_relocation() -> String {
    "this depends on an address in a way that the platform has no relocation for".to_owned()
}

/// Where an operand starts, if it is encoded once and as a plain little-endian number of whole bytes.
fn first_byte(machine: &Machine, encoding: &Encoding, operand: usize, bits: u32) -> Option<u64> {
    let fields = || encoding.fields.iter().filter(|field| field.operand == operand);
    let first = fields().map(|field| field.unit).min()?;
    let is_plain = (machine.code().unit, machine.code().endian) == (8, Endian::Little)
        && fields().all(|field| field.low == (field.unit - first) as u32 * 8 + field.shift)
        && fields().map(|field| field.bits).sum::<u32>() == bits;
    is_plain.then_some(first as u64)
}

/// A jump that reads its target from memory names data, which a stub cannot stand for.
fn jumps_directly(machine: &Machine, form: FormId) -> bool {
    let loads = |statement: &Statement| matches!(statement, Statement::Load { .. });
    machine.semantics(form).is_some_and(|semantics| semantics.may_jump() && !semantics.body.iter().any(loads))
}
