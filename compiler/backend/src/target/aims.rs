//! How a jump, or a load of a literal, is pointed at an address in the code, and how far it reaches.
//!
//! Its operand may be the address itself, or a count of steps from some origin that the semantics compute from `pc`, as
//! with a paged jump. Either way the reach is measured, by asking the encoder what fits.

use std::sync::OnceLock;

use isakit_assembler::{Expr, SymbolId};
use isakit_ops::{Build, Graph, NodeId, Op, Width, mask};
use isakit_spec::{OperandKind, Sign};
use smallvec::SmallVec;

use super::{Binding, Target, Template, TemplateId};
use crate::graph::{Atom, WordGraph, sign_extended};

/// Added to a count that is out of range, so that no field takes it.
const MISFIT_BIT: i128 = 70;

#[derive(Debug)]
pub struct Aim {
    pub slot: usize,
    /// What the addresses that it points at are multiples of.
    step: u64,
    reach: OnceLock<Reach>,
    count: Option<Count>,
}

/// The distances that are in reach wherever the instruction stands. A paged or a short absolute address has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach {
    pub ahead: u64,
    pub back: u64,
}

#[derive(Debug)]
struct Count {
    /// Its one symbol stands for the instruction's address.
    origin: Expr,
    shift: Width,
    bits: Width,
    /// How the semantics read the field, and how the description declares it.
    read: Sign,
    declared: Sign,
}

impl Reach {
    pub const TOTAL: Reach = Reach { ahead: u64::MAX, back: u64::MAX };

    pub fn both_ways(self) -> u64 {
        self.ahead.min(self.back)
    }
}

impl Aim {
    /// Whether the operand depends on where the instruction stands.
    pub fn needs_own_address(&self) -> bool {
        self.count.as_ref().is_some_and(|count| count.origin.as_const().is_none())
    }

    pub fn operand(&self, here: &Expr, address: Expr) -> Expr {
        let Some(Count { origin, shift, bits, read, declared }) = &self.count else { return address };
        let with = |op, x, y| if y == 0 && op != Op::And { x } else { Expr::binary(op, x, Expr::Const(y)) };
        let distance = match origin.with_symbols(here) {
            Expr::Const(origin) => with(Op::Sub, address, origin),
            origin => Expr::binary(Op::Sub, address, origin),
        };
        let count = with(Op::AShr, distance, (*shift).into());
        if read == declared {
            return count;
        }
        let (least, most) = read.range(*bits);
        let misfit = Expr::binary(Op::ULt, Expr::Const(most - least), with(Op::Sub, count.clone(), least));
        let field = with(Op::And, count, mask(*bits) as i128);
        let field = if *declared == Sign::Signed { sign_extended(field, *bits) } else { field };
        Expr::binary(Op::Add, field, with(Op::Shl, misfit, MISFIT_BIT))
    }
}

impl Target {
    /// Of where the template jumps, or else of what it loads. Any register in a load's address is taken to be zero.
    pub fn aim(&self, id: TemplateId) -> Option<&Aim> {
        self.templates[id].aim.get_or_init(|| self.derive_aim(id)).as_ref()
    }

    pub fn reach(&self, id: TemplateId) -> Reach {
        let aim = self.aim(id).expect("it is pointed at an address");
        *aim.reach.get_or_init(|| self.measure(id, aim))
    }

    /// In units of the code memory.
    pub fn size_of(&self, id: TemplateId) -> u64 {
        self.machine.forms[self.encode(id.into(), &[], &[]).0].size.into()
    }

    /// The value of an expression of a template that stands at `here`, if `given` knows its other atoms.
    pub(super) fn evaluate_at(
        &self,
        id: TemplateId,
        root: NodeId,
        here: u128,
        given: impl Fn(Atom) -> Option<u128>,
    ) -> Option<u128> {
        let graph = &self.templates[id].graph;
        graph.evaluate(root, &|node| match graph.as_atom(node)? {
            Atom::Here => Some(here),
            Atom::Next => Some(here + u128::from(self.size_of(id))),
            atom => given(atom),
        })
    }

    fn derive_aim(&self, id: TemplateId) -> Option<Aim> {
        let Template { graph, summary, operands, .. } = &self.templates[id];
        let (address, step) = match summary.jump {
            Some(jump) => (jump.target, self.machine.instruction_alignment()),
            None => (self.templates[id].loaded_address()?, self.literal_units()),
        };
        let mut slot = None;
        for atom in graph.atoms([address]) {
            match atom {
                Atom::Immediate(own) if slot.is_none() && operands[own].binding == Binding::Number => slot = Some(own),
                Atom::Here | Atom::Next => {}
                Atom::Input(_) if summary.jump.is_none() => {}
                _ => return None,
            }
        }
        let slot = slot.filter(|_| self.is_usable(id))?;
        let field = graph.as_op(address, Op::ZExt).map_or(address, |args| args[0]);
        let count = match operands[slot].kind {
            OperandKind::Immediate { sign, relative, bits } if graph.as_atom(field).is_some() => {
                let is_address = relative.is_some() || sign != Sign::Signed || bits >= self.machine.code().address;
                if is_address { None } else { Some(self.count(id, address, bits, sign, step)?) }
            }
            OperandKind::Immediate { sign, relative: None, bits } => Some(self.count(id, address, bits, sign, step)?),
            _ => return None,
        };
        Some(Aim { slot, step, reach: OnceLock::new(), count })
    }

    /// `None` unless the address grows evenly with the field, by no more than `step`.
    fn count(&self, id: TemplateId, address: NodeId, bits: Width, declared: Sign, step: u64) -> Option<Count> {
        let template = &self.templates[id];
        let within = mask(template.graph.width(address).min(self.machine.code().address));
        let at = |here: u128, count: i128| {
            let given = |atom| Some(if let Atom::Immediate(_) = atom { count as u128 } else { 0 });
            self.evaluate_at(id, address, here, given).map(|address| address & within)
        };
        let stride = at(0, 1)?.wrapping_sub(at(0, 0)?) & within;
        (stride.is_power_of_two() && stride <= step.into()).then_some(())?;
        let is_even = |read: &Sign| {
            let (least, most) = read.range(bits);
            let places = [0, within / 3, within / 2 + 1].map(|here| here - here % u128::from(step));
            let trials = places.into_iter().flat_map(|here| [least, least / 3, most / 3, most].map(|it| (here, it)));
            trials.into_iter().all(|(here, count)| {
                at(here, count)
                    == at(here, 0).map(|origin| origin.wrapping_add(stride.wrapping_mul(count as u128)) & within)
            })
        };
        let read = [Sign::Unsigned, Sign::Signed].into_iter().find(is_even)?;
        let mut graph = WordGraph::new(self.machine.word);
        let mut leaf = |graph: &mut WordGraph, atom, width| {
            let here = graph.atom(Atom::Symbol(SymbolId::from_u32(0)), width);
            match atom {
                Atom::Here => here,
                Atom::Next => graph.binary_const(Op::Add, here, self.size_of(id).into()),
                _ => graph.constant(width, 0),
            }
        };
        let origin = template.graph.copy_into(address, &mut graph, &mut vec![None; template.graph.len()], &mut leaf);
        let origin = graph.is_static(origin).then(|| graph.to_expr(origin, 0, within.count_ones()))?;
        Some(Count { origin, shift: stride.ilog2(), bits, read, declared })
    }

    fn measure(&self, id: TemplateId, aim: &Aim) -> Reach {
        let (code, step) = (self.machine.code(), i128::from(aim.step));
        let (form, operands) = self.encode(id.into(), &[], &[(aim.slot, Expr::Symbol(SymbolId::from_u32(0)))]);
        let fits = |here: i128, address: i128| {
            let own = aim.operand(&Expr::Const(here), Expr::Const(address - address.rem_euclid(step)));
            let values: SmallVec<[_; 4]> =
                operands.iter().map(|operand| operand.with_symbols(&own).as_const()).collect();
            self.machine.check(form, &values, Some(here as u64)).is_ok()
        };
        let (size, alignment) =
            (i128::from(self.machine.forms[form].size), i128::from(self.machine.instruction_alignment()));
        let places = [0, i128::from(code.size / 2), i128::from(code.size) - size].map(|it| it - it % alignment);
        if places.iter().all(|&here| places.iter().all(|&address| fits(here, address))) {
            return Reach::TOTAL;
        }
        // The middle of the addresses is the edge of a page of any size.
        let middle = 1i128 << (code.address - 1);
        let farthest = |direction: i128| {
            let from = |here: i128| {
                let further = |distance: i128, bit: u32| {
                    distance | i128::from(fits(here, here + direction * (distance | 1 << bit))) << bit
                };
                (0..code.address - 1).rev().fold(0, further)
            };
            let shorten =
                |least: i128, here| if fits(here, here + direction * least) { least } else { least.min(from(here)) };
            let least = [middle - alignment, middle - size].into_iter().fold(from(middle), shorten);
            (least - step + 1).max(0) as u64
        };
        Reach { ahead: farthest(1), back: farthest(-1) }
    }
}
