//! Reading and writing storage. Within one instruction, what has been read or written is not read again.

use isakit_ops::{Build, Graph, NodeId, Op, Width, mask};

use super::Lowering;
use crate::semantics::{Leaf, Place, Statement};
use crate::{MemoryId, OperandKind, RegisterId, Storage};

/// Something that can be assigned to.
#[derive(Clone)]
pub(super) enum Target {
    Register(Place),
    Memory {
        memory: MemoryId,
        address: NodeId,
        bits: Width,
    },
    Pc,
    Slice {
        whole: Box<Target>,
        low: Width,
        bits: Width,
    },
    /// Most significant first.
    Cat(Vec<Target>),
    /// A variable that reads as signed.
    Signed(Box<Target>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Held {
    Register(Place),
    Memory(MemoryId, NodeId, Width),
}

impl Lowering<'_, '_> {
    pub(super) fn width_of(&self, target: &Target) -> Width {
        match target {
            Target::Register(Place::Local(index)) => self.out.locals[*index],
            Target::Register(place) => self.machine.registers[self.registers_of(place)[0]].bits,
            Target::Memory { bits, .. } | Target::Slice { bits, .. } => *bits,
            Target::Pc => self.machine.code().address,
            Target::Cat(parts) => parts.iter().map(|part| self.width_of(part)).sum(),
            Target::Signed(inner) => self.width_of(inner),
        }
    }

    pub(super) fn load(&mut self, target: &Target) -> NodeId {
        let width = self.width_of(target);
        let held = match target {
            Target::Register(place) if self.is_zero(place) => return self.out.graph.constant(width, 0),
            Target::Register(place) => Held::Register(*place),
            Target::Memory { memory, address, bits } => Held::Memory(*memory, *address, *bits),
            Target::Pc => return self.out.graph.leaf(Leaf::Pc, width),
            Target::Signed(inner) => return self.load(inner),
            Target::Slice { whole, low, bits } => {
                let whole = self.load(whole);
                return self.out.graph.slice(whole, *low, *bits);
            }
            Target::Cat(parts) => {
                let first = self.load(&parts[0]);
                return parts[1..].iter().fold(first, |high, part| {
                    let low = self.load(part);
                    self.out.graph.concat(high, low)
                });
            }
        };
        if let Some(&(_, value)) = self.held.iter().find(|(known, _)| *known == held) {
            return value;
        }
        let result = self.result(width);
        self.out.body.push(match held {
            Held::Register(place) => Statement::Read { result, place },
            Held::Memory(memory, address, _) => Statement::Load { result, memory, address },
        });
        self.held.push((held, result));
        result
    }

    /// The value must be as wide as the target.
    pub(super) fn store(&mut self, target: &Target, value: NodeId) {
        match target {
            Target::Register(place) if self.is_zero(place) => {}
            &Target::Register(place) => {
                self.out.body.push(Statement::Write { place, value });
                self.remember(Held::Register(place), value);
            }
            &Target::Memory { memory, address, bits } => {
                self.out.body.push(Statement::Store { memory, address, value });
                self.remember(Held::Memory(memory, address, bits), value);
            }
            Target::Pc => self.out.body.push(Statement::Jump(value)),
            Target::Signed(inner) => self.store(inner, value),
            Target::Slice { whole, low, bits } => {
                let old = self.load(whole);
                let graph = &mut self.out.graph;
                let kept = graph.binary_const(Op::And, old, !(mask(*bits) << low));
                let widened = graph.resize(value, graph.width(old), false);
                let placed = graph.binary_const(Op::Shl, widened, (*low).into());
                let merged = graph.binary(Op::Or, kept, placed);
                self.store(whole, merged);
            }
            Target::Cat(parts) => {
                let mut low = self.width_of(target);
                for part in parts {
                    let bits = self.width_of(part);
                    low -= bits;
                    let piece = self.out.graph.slice(value, low, bits);
                    self.store(part, piece);
                }
            }
        }
    }

    fn remember(&mut self, written: Held, value: NodeId) {
        let mut held = std::mem::take(&mut self.held);
        held.retain(|&(other, _)| !self.may_overlap(written, other));
        // An operand may choose the zero register, which keeps nothing.
        if !matches!(written, Held::Register(place) if self.storages(&place).any(|it| *it == Storage::Zero)) {
            held.push((written, value));
        }
        self.held = held;
    }

    fn may_overlap(&self, x: Held, y: Held) -> bool {
        let is_view = |place: &Place| self.storages(place).any(|storage| matches!(storage, Storage::View { .. }));
        match (x, y) {
            (Held::Memory(x, ..), Held::Memory(y, ..)) => x == y,
            (Held::Register(Place::Local(_)), _) | (_, Held::Register(Place::Local(_))) => x == y,
            (Held::Memory(..), Held::Register(place)) | (Held::Register(place), Held::Memory(..)) => is_view(&place),
            (Held::Register(x), Held::Register(y)) => {
                let (xs, ys) = (self.registers_of(&x), self.registers_of(&y));
                xs.contains(&ys[0]) || ys.contains(&xs[0]) || is_view(&x) || is_view(&y)
            }
        }
    }

    fn is_zero(&self, place: &Place) -> bool {
        matches!(place, Place::Register(id) if self.machine.registers[*id].storage == Storage::Zero)
    }

    fn storages<'s>(&'s self, place: &'s Place) -> impl Iterator<Item = &'s Storage> {
        self.registers_of(place).iter().map(|&id| &self.machine.registers[id].storage)
    }

    /// The registers that a place may be.
    fn registers_of<'s>(&'s self, place: &'s Place) -> &'s [RegisterId] {
        match place {
            Place::Register(id) => std::slice::from_ref(id),
            Place::Operand(index) => match self.instance.fields[*index].operand.kind {
                OperandKind::Register(file) => &self.machine.files[file].registers,
                OperandKind::Immediate { .. } => &[],
            },
            Place::Local(_) => &[],
        }
    }
}
