//! A block's instructions joined in one graph, so that the rewrite rules see across them.
//!
//! That is what turns a compare's flags and a branch's condition back into one comparison. Within an instruction,
//! every reason to hand over to the interpreter comes before every change to the guest, so the interpreter can always
//! start the instruction afresh.

use isakit_ops::{Build, Graph, Node, NodeId, Op, Width};

use super::cell_set::CellSet;
use super::checks;
use super::division::{self, Division};
use super::host::Point;
use crate::Direction;
use crate::cells::Cell;
use crate::counts::Counts;
use crate::guest::Guest;
use crate::lift::{self, Access, Delayed, Effect, Input, Lifted, Step, Values, split_offset};
use crate::space::covers;
use crate::timing::{Demands, Event, Issue, Pipeline, State};

pub struct Trace {
    pub graph: Values,
    pub instructions: Vec<Joined>,
    /// Where execution goes unless it jumps.
    pub next: u64,
    pub end: End,
    /// What its end costs and leaves in the pipeline without the jump, and with it.
    pub exits: [(Counts, State); 2],
}

pub struct Joined {
    pub demands: Demands,
    /// The pipeline before it, how it gets through, and how many stores may then make a load start again.
    pub state: State,
    pub issue: Issue,
    pub recent_stores: usize,
    /// What the timing model hears from it.
    pub events: Vec<(Event, NodeId)>,
    /// What it costs whatever the tables hold.
    pub cost: Counts,
    pub actions: Vec<Action>,
    /// The registers that the interpreter would read.
    pub reads: CellSet,
    pub writes: Vec<(Cell, NodeId)>,
    /// Whether it may write to memory, even if only the interpreter would.
    pub may_store: bool,
}

pub enum Action {
    /// Gives an input the value that a cell had at the start of the trace.
    Read(NodeId, Cell),
    HandOverIf(NodeId),
    /// An access whose address is still to be checked.
    Unchecked(Access),
    /// An access to plain storage. Its real address is its `address` plus this constant, with no wrapping.
    Plain(Access, i64),
}

impl Action {
    pub fn is_store(&self) -> bool {
        matches!(self, Action::Plain(Access { direction: Direction::Store, .. }, _))
    }
}

pub enum End {
    FallsThrough,
    Jumps {
        taken: NodeId,
        target: NodeId,
        is_call: bool,
    },
    /// Only the interpreter can run the next instruction.
    HandsOver,
}

impl Trace {
    /// Joins the first `count` instructions from a point, of which only the last may jump. It never ends in a
    /// delay slot: the interpreter is left the jump as well.
    pub fn new(guest: &Guest, Point { pc, state }: Point, count: u64) -> Trace {
        let pipeline = guest.states.pipeline(state);
        let mut joiner = Joiner { guest, graph: Values::default(), held: Vec::new(), inputs: 0, pipeline };
        let (mut instructions, mut next, mut end) = (Vec::<Joined>::new(), pc, End::FallsThrough);
        for _ in 0..count {
            let lifted = lift::instruction(guest, next, joiner.pipeline.delayed);
            let Some((joined, ending)) = lifted.and_then(|lifted| joiner.join(lifted)) else {
                end = End::HandsOver;
                break;
            };
            (next, end) = (joined.demands.next, ending);
            instructions.push(joined);
        }
        if joiner.pipeline.delayed.is_some() {
            let settled = instructions.iter().rposition(|joined| !joined.state.is_in_slot()).unwrap_or(0);
            return Trace { end: End::HandsOver, ..Trace::new(guest, Point { pc, state }, settled as u64) };
        }
        checks::insert(guest, &mut joiner.graph, &mut instructions);
        let exits = match instructions.last() {
            Some(last) => guest.model.exits(&joiner.pipeline, &last.demands),
            None => [(); 2].map(|()| (Counts::default(), joiner.pipeline.clone())),
        };
        let exits = exits.map(|(counts, pipeline)| (counts, guest.states.number(&pipeline)));
        Trace { graph: joiner.graph, instructions, next, end, exits }
    }

    /// The registers that it reads and then changes by more than a constant.
    pub fn accumulators(&self) -> CellSet {
        let accumulator = |action: &Action| {
            let Action::Read(input, cell) = *action else { return None };
            let (_, last) =
                self.instructions.iter().flat_map(|joined| &joined.writes).rfind(|write| write.0 == cell)?;
            split_offset(&self.graph, *last).0.is_some_and(|base| base != input).then_some(cell)
        };
        self.instructions.iter().flat_map(|joined| &joined.actions).filter_map(accumulator).collect()
    }
}

struct Joiner<'a> {
    guest: &'a Guest<'a>,
    graph: Values,
    held: Vec<(Cell, NodeId)>,
    inputs: u32,
    pipeline: Pipeline,
}

/// An instruction that is being joined.
struct Partial<'a> {
    source: &'a Values,
    copied: Vec<Option<NodeId>>,
    actions: Vec<Action>,
    /// Stores wait until the checks are done, or until a load might see them.
    stores: Vec<Access>,
    has_stored: bool,
    events: Vec<(Event, NodeId)>,
    /// Whether it may jump to itself.
    repeats: bool,
}

impl Joiner<'_> {
    /// Gives nothing for an instruction that is left to the interpreter.
    fn join(&mut self, lifted: Lifted) -> Option<(Joined, End)> {
        let source = &lifted.routine.graph;
        let mut wide_divisions = division::too_wide(source);
        let mut partial = Partial {
            source,
            copied: vec![None; source.len()],
            actions: Vec::new(),
            stores: Vec::new(),
            has_stored: false,
            events: Vec::new(),
            repeats: lifted.jump.is_some_and(|jump| jump.target == Some(lifted.demands.pc)),
        };
        let (mut reads, mut writes) =
            (CellSet::from_iter(self.pipeline.delayed.iter().flat_map(Delayed::cells)), Vec::new());
        for step in &lifted.routine.steps {
            self.narrow_divisions(&mut partial, &mut wide_divisions)?;
            match *step {
                Step::Read { result, cell } => {
                    reads.insert(cell);
                    partial.copied[result.index()] = Some(self.read(&mut partial, cell, source.width(result)));
                }
                Step::Write(ref values) => {
                    writes = values.iter().map(|&(cell, value)| (cell, self.value(&mut partial, value))).collect()
                }
                Step::Effect { when, ref effect } => self.effect(&mut partial, when, effect)?,
                Step::LoopStart | Step::LoopTest(_) | Step::LoopEnd => return None,
            }
        }
        partial.flush_stores();
        let end = self.end(&lifted, &mut writes);
        for &(cell, value) in &writes {
            self.held.retain(|held| held.0 != cell);
            self.held.push((cell, value));
        }
        let may_store = lifted.routine.may_store();
        let (Partial { actions, events, .. }, model) = (partial, &self.guest.model);
        let state = self.guest.states.number(&self.pipeline);
        let issue = model.issue(&mut self.pipeline, &lifted.demands);
        let cost = events.iter().fold(issue.counts, |cost, event| match event.0 {
            Event::Access(transfer) => cost + model.access_cost(transfer, model.cache_for(transfer).is_some()),
            Event::Extra => cost,
        });
        let (demands, recent_stores) = (lifted.demands, self.pipeline.recent_stores());
        Some((Joined { demands, state, issue, recent_stores, events, cost, actions, reads, writes, may_store }, end))
    }

    /// Gives a value to each wide division whose operands are ready, and hands over unless they are narrow.
    fn narrow_divisions(&mut self, partial: &mut Partial, divisions: &mut Vec<Division>) -> Option<()> {
        while let Some(index) = divisions.iter().position(|division| partial.can_compute(division.node)) {
            let Division { node, op, operands } = divisions.remove(index);
            let operands = operands.map(|operand| self.value(partial, operand));
            let (result, is_wrong) = division::narrowed(&mut self.graph, op, operands);
            self.hand_over_if(partial, is_wrong)?;
            partial.copied[node.index()] = Some(result);
        }
        Some(())
    }

    /// Takes the jump's condition and target out of the writes.
    fn end(&mut self, lifted: &Lifted, writes: &mut Vec<(Cell, NodeId)>) -> End {
        let Some(jump) = lifted.jump else { return End::FallsThrough };
        if let Some(waiting) = self.pipeline.delayed {
            writes.extend(self.held.iter().filter(|held| waiting.cells().any(|cell| cell == held.0)));
        }
        let mut take = |cell| Some(writes.remove(writes.iter().position(|write| write.0 == cell)?).1);
        let taken = take(Cell::TAKEN).unwrap_or_else(|| self.graph.constant(1, 1));
        let target = take(Cell::TARGET).unwrap_or_else(|| self.graph.constant(64, jump.target.unwrap_or(0).into()));
        End::Jumps { taken, target, is_call: jump.is_call }
    }

    fn effect(&mut self, partial: &mut Partial, when: NodeId, effect: &Effect) -> Option<()> {
        let when = self.value(partial, when);
        match *effect {
            Effect::Access(access) if self.graph.as_const(when) == Some(1) => self.access(partial, access),
            // An instruction that repeats itself mostly has work to do.
            Effect::Access(access) if partial.repeats => {
                let is_idle = self.graph.not(when);
                self.hand_over_if(partial, is_idle)?;
                self.access(partial, access)
            }
            Effect::Stack(pointer, movement) => {
                let pointer = self.value(partial, pointer);
                let news = self.stack_news(partial, pointer, movement.drop);
                let condition = self.graph.binary(Op::And, when, news);
                self.hand_over_if(partial, condition)
            }
            // Its access comes next, and hands over in the other case.
            Effect::Note(event, value) => {
                if partial.repeats || self.graph.as_const(when) == Some(1) {
                    let value = self.value(partial, value);
                    partial.events.push((event, value));
                }
                Some(())
            }
            // An effect that is handed over never gives translated code a result.
            _ => self.hand_over_if(partial, when),
        }
    }

    fn hand_over_if(&mut self, partial: &mut Partial, condition: NodeId) -> Option<()> {
        match self.graph.as_const(condition) {
            Some(0) => {}
            None if !partial.has_stored => partial.actions.push(Action::HandOverIf(condition)),
            _ => return None,
        }
        Some(())
    }

    /// Whether [`crate::stack::depth`] reaches its bound.
    fn stack_news(&mut self, partial: &mut Partial, pointer: NodeId, drop: u64) -> NodeId {
        let [base, bound] = [Cell::STACK_BASE, Cell::STACK_BOUND].map(|cell| self.read(partial, cell, 64));
        let base = self.graph.resize(base, self.graph.width(pointer), false);
        let origin = self.graph.binary_const(Op::Add, pointer, drop.into());
        let before = self.graph.binary(Op::Sub, base, origin);
        let before = self.graph.resize(before, 64, false);
        let depth = self.graph.binary_const(Op::Add, before, drop.into());
        self.graph.binary(Op::ULe, bound, depth)
    }

    fn access(&mut self, partial: &mut Partial, original: Access) -> Option<()> {
        let width = partial.source.width(original.value);
        let mut access = Access { address: self.value(partial, original.address), ..original };
        let constant = self.graph.as_const(access.address).map(|address| address as u64);
        if let Some(address) = constant {
            let space = self.guest.memory.space(access.memory);
            let plain = space.plain(access.direction).iter().any(|range| covers(range, address, space.units(width)));
            if !plain || !address.is_multiple_of(access.alignment) {
                return None;
            }
        } else if partial.has_stored {
            return None;
        }
        if access.direction == Direction::Store {
            access.value = self.value(partial, original.value);
            partial.stores.push(access);
            return Some(());
        }
        if let Some(store) = partial.stores.iter().rfind(|store| store.memory == access.memory) {
            if store.address == access.address && self.graph.width(store.value) == width {
                partial.copied[original.value.index()] = Some(store.value);
                return Some(());
            }
            constant?;
            partial.flush_stores();
        }
        access.value = self.input(width);
        partial.copied[original.value.index()] = Some(access.value);
        partial.actions.push(Action::Unchecked(access));
        Some(())
    }

    fn read(&mut self, partial: &mut Partial, cell: Cell, width: Width) -> NodeId {
        if let Some(held) = self.held.iter().find(|held| held.0 == cell) {
            return held.1;
        }
        let input = self.input(width);
        partial.actions.push(Action::Read(input, cell));
        self.held.push((cell, input));
        input
    }

    fn input(&mut self, width: Width) -> NodeId {
        self.inputs += 1;
        self.graph.leaf(Input(self.inputs), width)
    }

    fn value(&mut self, partial: &mut Partial, node: NodeId) -> NodeId {
        partial
            .source
            .copy_into(node, &mut self.graph, &mut partial.copied, &mut |graph, _, width| graph.constant(width, 0))
    }
}

impl Partial<'_> {
    /// Whether all the inputs of a value have been read.
    fn can_compute(&self, node: NodeId) -> bool {
        self.copied[node.index()].is_some()
            || match self.source.node(node) {
                Node::Const(_) => true,
                Node::Op(op, args) => args[..op.arity()].iter().all(|&arg| self.can_compute(arg)),
                Node::Leaf(_) => false,
            }
    }

    fn flush_stores(&mut self) {
        self.has_stored |= !self.stores.is_empty();
        self.actions.extend(self.stores.drain(..).map(Action::Unchecked));
    }
}
