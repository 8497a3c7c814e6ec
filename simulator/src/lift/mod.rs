//! From one decoded instruction to steps over cells and memory, which both engines run.
//!
//! Immediates and `pc` become constants, and views their storage. Every operator is total, so an `if` needs no
//! branch: writes under it become selections, and other effects carry a condition. Registers are written together at
//! the end, so an instruction that faults has changed none, unless it has been through a loop.

mod delay;
mod places;
mod statements;
mod usage;

use std::ops::Range;

use isakit_ops::{Build, Dag, Graph, NodeId, Op, Shape, known_bits};
use isakit_spec::semantics::{Semantics, Service};
use isakit_spec::{Instruction, MemoryId};

use crate::Direction;
use crate::cells::Cell;
use crate::guest::Guest;
use crate::space::covers;
use crate::stack::StackMove;
use crate::timing::{Demands, Event, MAX_EXTRA};
pub use delay::Delayed;
use statements::Lifter;

/// No description has a longer encoding.
const MAX_INSTRUCTION_BITS: u64 = 1024;

/// A value that a step produces; the number only tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input(pub u32);

pub type Values = Dag<Input>;

pub struct Routine {
    pub graph: Values,
    pub steps: Vec<Step>,
    /// The first cell that it leaves free.
    pub scratch: Cell,
}

pub enum Step {
    /// Only values of at most 64 bits are read from or written to cells.
    Read {
        result: NodeId,
        cell: Cell,
    },
    /// All values are computed before any cell changes.
    Write(Vec<(Cell, NodeId)>),
    /// When its condition is false an effect does not happen, and its result is zero.
    Effect {
        when: NodeId,
        effect: Effect,
    },
    LoopStart,
    /// Continues after the matching `LoopEnd` unless the condition holds.
    LoopTest(NodeId),
    LoopEnd,
}

pub enum Effect {
    Access(Access),
    /// The stack pointer gets a new value.
    Stack(NodeId, StackMove),
    Call {
        result: Option<NodeId>,
        service: Service,
        args: Vec<NodeId>,
    },
    Fault(String),
    /// The condition of an interrupt may have changed.
    Poll,
    /// Tells the timing model of an event, with its address or its value. That of an access comes just before it.
    Note(Event, NodeId),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub direction: Direction,
    pub memory: MemoryId,
    pub address: NodeId,
    /// What is stored, or the input that is loaded.
    pub value: NodeId,
    /// The address must be a multiple of this power of two.
    pub alignment: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Jump {
    /// Whether [`Cell::TAKEN`] decides.
    pub conditional: bool,
    /// If it is not constant, it is in [`Cell::TARGET`].
    pub target: Option<u64>,
    /// Whether the instruction saves the address that follows it.
    pub is_call: bool,
}

pub struct Lifted {
    pub routine: Routine,
    pub jump: Option<Jump>,
    pub demands: Demands,
    /// The addresses beyond its own that were decoded for [`Demands::ahead`].
    pub peeked: Vec<Range<u64>>,
}

impl Routine {
    /// Whether it writes to memory under any condition, itself or through the platform.
    pub fn may_store(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Effect { effect: Effect::Access(access), .. } => access.direction == Direction::Store,
            Step::Effect { effect: Effect::Call { service, .. }, .. } => *service == Service::SystemCall,
            _ => false,
        })
    }
}

impl Lifted {
    /// The most that it can add to the run's cycles, if no loop in it repeats.
    pub fn most_cycles(&self, guest: &Guest) -> u64 {
        let graph = &self.routine.graph;
        let events = self.routine.steps.iter().filter_map(|step| match *step {
            Step::Effect { effect: Effect::Note(event, value), .. } => {
                Some((event, known_bits(graph, value).max(graph.width(value)).min(MAX_EXTRA.into()) as u64))
            }
            _ => None,
        });
        guest.model.most_cycles(&self.demands, events)
    }
}

/// The instruction at `pc`, unless it is undefined. `waiting` is the jump in whose delay slot it stands.
pub fn instruction(guest: &Guest, pc: u64, waiting: Option<Delayed>) -> Option<Lifted> {
    let mut lifted = alone(guest, pc, waiting)?;
    let count = guest.model.lookahead(&lifted.demands);
    if count > 0 {
        let target = lifted.demands.branch.and_then(|branch| branch.target.filter(|_| branch.is_conditional));
        let Demands { next, delayed, .. } = lifted.demands;
        let paths = [target, Some(next)].map(|start| ahead(guest, start, delayed, count, &mut lifted.peeked));
        lifted.demands.ahead = Some(paths.into());
    }
    Some(lifted)
}

/// At most `count` instructions in a row. They end with the program's code, beyond which stores are not watched.
fn ahead(
    guest: &Guest,
    start: Option<u64>,
    mut waiting: Option<Delayed>,
    count: u32,
    peeked: &mut Vec<Range<u64>>,
) -> Vec<Demands> {
    let (mut path, mut next) = (Vec::new(), start);
    while let Some(pc) = next.filter(|pc| path.len() < count as usize && guest.program.code.contains(pc)) {
        let demands = alone(guest, pc, waiting).map(|lifted| lifted.demands);
        let size = demands.as_ref().map_or(MAX_INSTRUCTION_BITS / u64::from(guest.machine.code().unit), |it| it.size);
        peeked.push(pc..pc.saturating_add(size));
        let demands = demands.filter(|_| covers(&guest.program.code, pc, size));
        next = demands.as_ref().map(|demands| demands.next);
        waiting = demands.as_ref().and_then(|demands| demands.delayed);
        path.extend(demands);
    }
    path
}

fn alone(guest: &Guest, pc: u64, waiting: Option<Delayed>) -> Option<Lifted> {
    decoded(guest, pc, guest.decode(pc)?, waiting)
}

/// An instruction, or an interrupt's entry, as if it stood at `pc`.
pub fn decoded(guest: &Guest, pc: u64, instruction: Instruction, waiting: Option<Delayed>) -> Option<Lifted> {
    let Instruction { form: id, operands } = instruction;
    let (semantics, form) = (guest.machine.semantics(id)?, &guest.machine.forms[id]);
    let next = pc.wrapping_add(form.size.into()) & guest.memory.space(guest.machine.code_memory).address_mask;
    let mut lifter = Lifter::new(guest, semantics, guest.registers.scratch);
    lifter.bind(form, &operands, pc, next);
    if guest.timing {
        guest.machine.extra_cycles(id).iter().for_each(|extra| lifter.add_cycles(extra));
    }
    lifter.run();
    let jump = lifter.finish_jump();
    let demands = std::mem::take(&mut lifter.usage).into_demands(guest, id, pc..next, jump);
    let mut lifted = Lifted { routine: lifter.finish(), jump, demands, peeked: Vec::new() };
    match waiting {
        Some(waiting) if semantics.may_jump() || form.delay > 0 => lifted.refuse_in_slot(waiting),
        Some(waiting) => lifted.fill_slot(waiting),
        None if form.delay > 0 => lifted.delay_jump(form.delay),
        None => {}
    }
    Some(lifted)
}

/// A device's `read` or `write`, which passes 128 bits through [`Cell::DEVICE_VALUE`].
pub fn device(guest: &Guest, semantics: &Semantics) -> Routine {
    let mut lifter = Lifter::new(guest, semantics, Cell::DEVICE_SCRATCH);
    lifter.bind_written();
    lifter.run();
    lifter.finish_device();
    lifter.finish()
}

/// A value as a variable part, if it has one, plus a constant.
pub fn split_offset(graph: &Values, value: NodeId) -> (Option<NodeId>, u128) {
    let width = graph.width(value);
    match graph.shape(value) {
        Shape::Const(bits) => (None, bits),
        Shape::Op(op @ (Op::Add | Op::Sub), [base, offset, _]) if let Some(offset) = graph.as_const(offset) => {
            let (base, inner) = split_offset(graph, base);
            (base, isakit_ops::eval(op, width, width, [inner, offset, 0]))
        }
        _ => (Some(value), 0),
    }
}
