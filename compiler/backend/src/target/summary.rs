//! Runs semantics on symbols, to get each of an instruction's effects as one expression over what it starts with.

use isakit_ops::{Build, Graph, NodeId, Op, Width, mask};
use isakit_spec::semantics::{Leaf, Place, Semantics, Service, Statement};
use isakit_spec::{Form, Machine, MemoryId, OperandKind, RegisterId, Storage};

use super::registers::{Piece, Registers};
use super::{Binding, Site};
use crate::graph::{Atom, WordGraph};

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub writes: Vec<(Site, NodeId)>,
    pub stores: Vec<Store>,
    pub jump: Option<Jump>,
    pub calls: Vec<(Service, Vec<NodeId>)>,
    pub result: Option<NodeId>,
    pub loads: usize,
    pub may_fault: bool,
    /// An operand is read after another was written, so the two may not share a register.
    pub writes_early: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub memory: MemoryId,
    pub address: NodeId,
    pub value: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub condition: NodeId,
    pub target: NodeId,
}

impl Summary {
    pub fn written(&self, site: Site) -> Option<NodeId> {
        self.writes.iter().find(|write| write.0 == site).map(|write| write.1)
    }

    /// Whether it changes nothing but registers.
    pub fn is_pure(&self) -> bool {
        self.stores.is_empty() && self.jump.is_none() && self.calls.is_empty()
    }

    pub fn expressions(&self) -> impl Iterator<Item = NodeId> {
        let stores = self.stores.iter().flat_map(|store| [store.address, store.value]);
        let jump = self.jump.iter().flat_map(|jump| [jump.condition, jump.target]);
        let calls = self.calls.iter().flat_map(|call| call.1.iter().copied());
        self.writes.iter().map(|write| write.1).chain(stores).chain(jump).chain(calls)
    }
}

/// What `semantics` does with its operands bound so; `None` if that is more than a summary can say.
pub fn summarise(
    machine: &Machine,
    registers: &Registers,
    graph: &mut WordGraph,
    semantics: &Semantics,
    operands: Option<(&Form, &[Binding])>,
) -> Option<Summary> {
    let always = graph.constant(1, 1);
    let mut run = Run {
        values: vec![None; semantics.graph.len()],
        locals: semantics.locals.iter().map(|&width| graph.constant(width, 0)).collect(),
        machine,
        registers,
        graph,
        semantics,
        operands,
        summary: Summary::default(),
    };
    run.block(&semantics.body, always)?;
    run.summary.result = semantics.result.map(|result| run.value(result));
    Some(run.summary)
}

struct Run<'a> {
    machine: &'a Machine,
    registers: &'a Registers,
    graph: &'a mut WordGraph,
    semantics: &'a Semantics,
    operands: Option<(&'a Form, &'a [Binding])>,
    values: Vec<Option<NodeId>>,
    locals: Vec<NodeId>,
    summary: Summary,
}

impl Run<'_> {
    /// Runs statements that are reached only when `path` holds.
    fn block(&mut self, body: &[Statement], path: NodeId) -> Option<()> {
        let certain = match self.graph.as_const(path) {
            Some(0) => return Some(()),
            known => known.is_some(),
        };
        for statement in body {
            match statement {
                Statement::Read { result, place } => self.values[result.index()] = Some(self.read(*place)),
                Statement::Write { place, value } => {
                    let mut value = self.value(*value);
                    if !certain {
                        let old = self.read(*place);
                        value = self.graph.select(path, value, old);
                    }
                    self.write(*place, value);
                }
                Statement::Load { result, memory, address } if self.summary.stores.is_empty() => {
                    let (address, bits) = (self.value(*address), self.semantics.graph.width(*result));
                    self.values[result.index()] = Some(match self.cell(*memory, address, bits) {
                        Some(site) => self.read_site(site, bits),
                        None => {
                            self.summary.loads += 1;
                            self.narrow(Atom::Load { memory: *memory, bits, address, serial: 0 }, bits)
                        }
                    });
                }
                Statement::Store { memory, address, value } if certain => {
                    let (address, value) = (self.value(*address), self.value(*value));
                    match self.cell(*memory, address, self.graph.width(value)) {
                        Some(site) => self.write_site(site, value),
                        None => self.summary.stores.push(Store { memory: *memory, address, value }),
                    }
                }
                Statement::Jump(target) if self.summary.jump.is_none() => {
                    self.summary.jump = Some(Jump { condition: path, target: self.value(*target) });
                }
                Statement::If { condition, then, otherwise } => {
                    let condition = self.value(*condition);
                    for (holds, body) in [(condition, then), (self.graph.not(condition), otherwise)] {
                        let path = self.graph.binary(Op::And, path, holds);
                        self.block(body, path)?;
                    }
                }
                Statement::Call { result, service, args } if certain => {
                    let args = args.iter().map(|&arg| self.value(arg)).collect();
                    self.summary.calls.push((*service, args));
                    if let Some(result) = result {
                        let bits = self.semantics.graph.width(*result);
                        self.values[result.index()] = Some(self.narrow(Atom::Answer { service: *service, bits }, bits));
                    }
                }
                Statement::Fault(_) if !certain => self.summary.may_fault = true,
                _ => return None,
            }
        }
        Some(())
    }

    fn value(&mut self, node: NodeId) -> NodeId {
        let bindings = self.operands.map_or(&[][..], |operands| operands.1);
        self.semantics.graph.copy_into(node, self.graph, &mut self.values, &mut |graph, leaf, width| match leaf {
            Leaf::Immediate(index) => match bindings[index] {
                Binding::Fixed(value) => graph.constant(width, value as u128),
                _ => graph.atom(Atom::Immediate(index), width),
            },
            Leaf::Next => graph.atom(Atom::Next, width),
            Leaf::Written => graph.atom(Atom::Written, width),
            Leaf::Pc | Leaf::Address | Leaf::Undefined | Leaf::Result(_) => graph.atom(Atom::Unknown, width),
        })
    }

    /// A `bits`-wide value, as the low part of an atom of at least a word.
    fn narrow(&mut self, atom: Atom, bits: Width) -> NodeId {
        let whole = self.graph.atom(atom, bits.max(self.machine.word));
        self.graph.resize(whole, bits, false)
    }

    /// The operand, if this access is to the general register whose address that operand gives.
    fn cell(&self, memory: MemoryId, address: NodeId, bits: Width) -> Option<Site> {
        let address = self.graph.as_op(address, Op::ZExt).map_or(address, |args| args[0]);
        let Atom::Immediate(index) = self.graph.as_atom(address)? else { return None };
        (self.operands?.1[index] == Binding::Cell(memory) && bits == self.machine.word).then_some(Site::Operand(index))
    }

    /// The one register that a place names, or else the operand that is free to be any general one.
    fn resolve(&self, place: Place) -> Result<RegisterId, Site> {
        match (place, self.operands) {
            (Place::Register(id), _) => Ok(id),
            (Place::Operand(index), Some((form, bindings))) => match (form.operands[index].kind, bindings[index]) {
                (OperandKind::Register(file), Binding::Fixed(number)) => {
                    Ok(self.machine.files[file].registers[number as usize])
                }
                _ => Err(Site::Operand(index)),
            },
            _ => unreachable!("locals are handled by the caller, and devices have no operands"),
        }
    }

    fn read(&mut self, place: Place) -> NodeId {
        if let Place::Local(index) = place {
            return self.locals[index];
        }
        let id = match self.resolve(place) {
            Ok(id) => id,
            Err(site) => return self.read_site(site, self.machine.word),
        };
        if self.machine.registers[id].storage == Storage::Zero {
            return self.graph.constant(self.machine.registers[id].bits, 0);
        }
        let pieces = self.registers.pieces(id).iter().map(|&Piece { reg, low, bits }| {
            let whole = self.read_site(Site::Fixed(reg), self.registers.bits(reg));
            self.graph.slice(whole, low, bits)
        });
        let pieces: Vec<NodeId> = pieces.collect();
        self.graph.join(&pieces)
    }

    fn write(&mut self, place: Place, value: NodeId) {
        if let Place::Local(index) = place {
            self.locals[index] = value;
            return;
        }
        let id = match self.resolve(place) {
            Ok(id) => id,
            Err(site) => return self.write_site(site, value),
        };
        let clears = match self.machine.registers[id].storage {
            Storage::Zero => return,
            Storage::View { clears, .. } => clears,
            Storage::Own { .. } => false,
        };
        let mut done = 0;
        for &Piece { reg, low, bits } in self.registers.pieces(id) {
            let (site, width) = (Site::Fixed(reg), self.registers.bits(reg));
            let piece = self.graph.slice(value, done, bits);
            let piece = self.graph.resize(piece, width, false);
            let mut whole = self.graph.binary_const(Op::Shl, piece, low.into());
            if bits < width && !clears {
                let old = self.read_site(site, width);
                let kept = self.graph.binary_const(Op::And, old, !(mask(bits) << low));
                whole = self.graph.binary(Op::Or, whole, kept);
            }
            self.write_site(site, whole);
            done += bits;
        }
    }

    fn read_site(&mut self, site: Site, width: Width) -> NodeId {
        let is_general = |site: Site| match site {
            Site::Operand(_) => true,
            Site::Fixed(reg) => self.registers.is_general(reg),
        };
        let may_alias = self.summary.writes.iter().any(|&(other, _)| other != site && is_general(other));
        self.summary.writes_early |= may_alias && is_general(site);
        self.summary.written(site).unwrap_or_else(|| self.graph.atom(Atom::Input(site), width))
    }

    fn write_site(&mut self, site: Site, value: NodeId) {
        self.summary.writes.retain(|write| write.0 != site);
        self.summary.writes.push((site, value));
    }
}
