//! How long a new instruction would take, from the critical path of its operators.
//!
//! Delays are shares of the time that the machine allows its simplest instruction, which is taken to fit an adder and a
//! little logic. Accesses, products and shifts by a register take what they take in the instructions that are replaced.

use isakit_ops::{Build, Node, NodeId, Op};
use isakit_spec::semantics::Statement;
use isakit_spec::{FormId, Machine};

use crate::fragment::{Fragment, Input};

/// In hundredths of a cycle.
const CYCLE: u32 = 100;
const ADDER: u32 = 70;
const GATE: u32 = 15;
/// Turns three terms of a sum into two, with no carry between bits.
const COMPRESSOR: u32 = 2 * GATE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    pub latency: u32,
    /// The cycles for which it keeps the next instruction back, and a unit that one of the replaced ones needs.
    pub occupies: u32,
    pub unit: Option<String>,
}

struct Path<'a> {
    machine: &'a Machine,
    fragment: &'a Fragment,
    simplest: u32,
    /// When each node is ready.
    delays: Vec<u32>,
}

/// `simplest` is the cycles of an instruction that only adds. None if it would need a second multiplier, or a shifter or
/// multiplier whose time depends on its operands.
pub fn estimate(machine: &Machine, fragment: &Fragment, simplest: u32) -> Option<Timing> {
    let (mut path, nodes) =
        (Path { machine, fragment, simplest, delays: vec![0; fragment.graph.len()] }, fragment.nodes());
    (nodes.iter().filter(|&&node| path.is_product(node)).count() <= 1).then_some(())?;
    for node in nodes {
        path.delays[node.index()] = path.ready(node)?;
    }
    let result = path.delays[fragment.result.index()];
    // An access that is late would meet that of the next instruction, so the pipeline waits for it.
    let (late, end) = match fragment.access {
        None => (0, result),
        Some(access) if !access.is_store => (lateness(path.delays[access.address.index()]), result),
        Some(access) => {
            let late = lateness(path.delays[access.address.index()].max(result));
            (late, path.after_access(late)?)
        }
    };
    let classes = fragment.forms.iter().map(|&form| &machine.forms[form].class);
    let (latency, occupies) = (simplest.max(1) + lateness(end), classes.clone().map(|class| class.occupies).max());
    Some(Timing {
        latency,
        occupies: if machine.timing.pipeline.is_some() { latency.min(occupies.unwrap_or(1) + late) } else { 1 },
        unit: classes.filter_map(|class| class.unit).next().map(|unit| machine.timing.units[unit].clone()),
    })
}

impl Path<'_> {
    fn ready(&self, node: NodeId) -> Option<u32> {
        let graph = &self.fragment.graph;
        let (op, args) = match (graph.node(node), self.fragment.access) {
            (Node::Op(op, args), _) => (op, args),
            (Node::Leaf(Input::Loaded), Some(it)) => {
                return self.after_access(lateness(self.delays[it.address.index()]));
            }
            _ => return Some(0),
        };
        let start = args[..op.arity()].iter().map(|arg| self.delays[arg.index()]).max().unwrap_or(0);
        let own = match (op, graph.as_const(args[1]).filter(|_| op.arity() == 2)) {
            (Op::Add | Op::Sub, _) => return Some(self.sum([args[0], args[1]]).min(start + ADDER)),
            // These are only wires.
            (Op::ZExt | Op::SExt | Op::Trunc, _) | (Op::And | Op::Or | Op::Shl | Op::LShr | Op::AShr, Some(_)) => 0,
            (Op::And | Op::Or | Op::Xor | Op::Select, _) => GATE,
            (Op::Eq | Op::Ne, _) => 2 * GATE,
            // A tree of adders, as deep as the constant has ones.
            (Op::Mul, Some(bits)) => ADDER * bits.count_ones().next_power_of_two().ilog2(),
            _ if multiplies(op) => self.beyond_simplest(|form| self.applies(form, multiplies))? + CYCLE,
            _ if op.is_shift() => self.beyond_simplest(|form| self.applies(form, Op::is_shift))? + ADDER,
            _ => ADDER,
        };
        Some(start + own)
    }

    /// Nested sums share their last adder, as synthesis makes them do. A term that is ready before a product's partial
    /// products are summed is one more of those, as in any multiply-accumulate unit.
    fn sum(&self, [x, y]: [NodeId; 2]) -> u32 {
        let delay = |node: NodeId| self.delays[node.index()];
        let absorbs = |&(product, term): &(NodeId, NodeId)| {
            self.is_product(product) && delay(term) + COMPRESSOR + ADDER <= delay(product)
        };
        if let Some((product, _)) = [(x, y), (y, x)].into_iter().find(absorbs) {
            return delay(product);
        }
        let is_sum = |node| matches!(self.fragment.graph.node(node), Node::Op(Op::Add | Op::Sub, _));
        let terms = [x, y].map(|node| delay(node) - if is_sum(node) { ADDER } else { 0 });
        terms[0].max(terms[1]) + COMPRESSOR * [x, y].into_iter().filter(|&node| is_sum(node)).count() as u32 + ADDER
    }

    fn is_product(&self, node: NodeId) -> bool {
        let graph = &self.fragment.graph;
        matches!(graph.node(node), Node::Op(op, [_, y, _]) if multiplies(op) && graph.as_const(y).is_none())
    }

    /// When an access ends that starts so many cycles late.
    fn after_access(&self, late: u32) -> Option<u32> {
        let is_access = |statement: &Statement| matches!(statement, Statement::Load { .. } | Statement::Store { .. });
        let accesses = |form| self.machine.semantics(form).is_some_and(|it| it.any_statement(is_access));
        Some((late + 1) * CYCLE + self.beyond_simplest(accesses)?)
    }

    /// For the slowest of the replaced instructions that pass the test.
    fn beyond_simplest(&self, test: impl Fn(FormId) -> bool) -> Option<u32> {
        self.fragment.forms.iter().filter(|&&form| test(form)).try_fold(0, |slowest: u32, &form| {
            let beyond = self.machine.forms[form].cycles.saturating_sub(self.simplest) * CYCLE;
            self.machine.extra_cycles(form).is_empty().then_some(slowest.max(beyond))
        })
    }

    fn applies(&self, form: FormId, test: fn(Op) -> bool) -> bool {
        self.machine.semantics(form).is_some_and(|it| {
            (0..it.graph.len() as u32).any(|node| matches!(it.graph.node(NodeId(node)), Node::Op(op, _) if test(op)))
        })
    }
}

/// By how many cycles a delay outlasts the first.
fn lateness(delay: u32) -> u32 {
    delay.div_ceil(CYCLE).saturating_sub(1)
}

fn multiplies(op: Op) -> bool {
    matches!(op, Op::Mul | Op::UMulHigh | Op::SMulHigh)
}
