//! Cutting fragments from the flows of a run, and guessing what each would save.

use std::collections::{HashMap, HashSet};

use isakit_ops::{Build, Dag, Graph, NodeId, Op};
use isakit_spec::Machine;

use crate::cuts::{Cut, cuts, inputs};
use crate::flow::{Flow, Term, flows};
use crate::fragment::{Access, Fragment, Input};
use crate::latency::{Timing, estimate};
use crate::room::Room;
use crate::semantics;
use crate::sites::Sites;

/// The compiler looks for no larger expression.
const MAX_OPERATORS: usize = 32;
/// Savings are in these parts of a program's cycles, so that they add up alike in any order.
const PARTS: f64 = 1e9;

/// An instruction that could be added.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub fingerprint: u64,
    pub semantics: String,
    /// The same with each other input in the destination, if that must hold one.
    pub retied: Vec<String>,
    /// The operand fields that it uses, in the order of its syntax.
    pub fields: Vec<usize>,
    pub reads: usize,
    pub timing: Timing,
    pub operators: usize,
    /// A guess at what it saves.
    pub promise: u64,
}

pub fn candidates(machine: &Machine, room: &Room, profiles: &[Sites]) -> Vec<Candidate> {
    // For each, what it saves in all, what it saves where it saves most, and how it is there.
    let mut found = HashMap::<u64, (u64, u64, Fragment, Timing)>::new();
    for sites in profiles {
        let mut counted = HashSet::new();
        for (place, flow) in [false, true].into_iter().flat_map(|it| flows(machine, sites, it).into_iter().enumerate())
        {
            for cut in (0..flow.values.len()).flat_map(|root| cuts(&flow, root, room.reads)) {
                let Some((fragment, timing)) = timed_fragment(machine, &flow, &cut, room) else { continue };
                let fingerprint = fragment.fingerprint();
                let saving = (PARTS * saving(machine, &flow, &cut, &timing, room) / sites.cycles as f64) as u64;
                // One that holds no constant is found in both views of a flow.
                let root = flow.values[..=*cut.last().expect("a cut has a root")]
                    .iter()
                    .filter(|it| it.form.is_some())
                    .count();
                if saving == 0 || !counted.insert((place, root, fingerprint)) {
                    continue;
                }
                let entry = found.entry(fingerprint).or_insert_with(|| (0, 0, fragment.clone(), timing.clone()));
                entry.0 += saving;
                if saving > entry.1 {
                    (entry.1, entry.2, entry.3) = (saving, fragment, timing);
                }
            }
        }
    }
    let candidates = found.into_iter().filter_map(|(fingerprint, (promise, _, fragment, timing))| {
        let (semantics, fields) = semantics::write(machine, room, &fragment, 0)?;
        let is_tied = fragment.inputs == room.registers && fragment.access.is_none_or(|access| !access.is_store);
        let turns = (1..fragment.inputs).filter(|_| is_tied);
        let retied = turns.filter_map(|turn| Some(semantics::write(machine, room, &fragment, turn)?.0)).collect();
        Some(Candidate {
            fingerprint,
            semantics,
            retied,
            fields,
            reads: fragment.inputs,
            timing,
            operators: fragment.operators(),
            promise,
        })
    });
    candidates.collect()
}

/// An address gets an offset if it needs one, or is no slower for it.
fn timed_fragment(machine: &Machine, flow: &Flow, cut: &Cut, room: &Room) -> Option<(Fragment, Timing)> {
    let timed = |has_offset| {
        let fragment = fragment(flow, cut, room, has_offset)?;
        estimate(machine, &fragment, room.cycles).map(|timing| (fragment, timing))
    };
    let plain = timed(false).filter(|(fragment, _)| fragment.operators() <= MAX_OPERATORS)?;
    let Some(offset) = offset(flow, cut).filter(|_| room.offset_bits.is_some()) else { return Some(plain) };
    timed(true).filter(|(_, timing)| offset != 0 || *timing == plain.1).or(Some(plain))
}

/// None if the cut has no access.
fn offset(flow: &Flow, cut: &Cut) -> Option<i128> {
    cut.iter().find_map(|&member| Some(flow.values[member].access?.offset))
}

fn fragment(flow: &Flow, cut: &Cut, room: &Room, has_offset: bool) -> Option<Fragment> {
    let (&root, mut inputs) = (cut.last()?, inputs(flow, cut));
    let is_several = cut.len() > 1 || flow.values[root].is_compound;
    (is_several && (1..=room.reads).contains(&inputs.len())).then_some(())?;
    // The input that the result takes the place of is best put in the destination.
    inputs.sort_by_key(|&input| {
        let value = &flow.values[input];
        (
            value.register == flow.values[root].register,
            value.definition.is_some() && value.users.iter().all(|&user| user <= root),
        )
    });
    let mut copier = Copier { flow, inputs: &inputs, graph: Dag::default(), members: HashMap::new() };
    let mut access = None;
    for &member in cut {
        let value = &flow.values[member];
        if let Some(own) = value.access {
            let mut address = copier.copy(own.address);
            if has_offset {
                let width = copier.graph.width(address);
                let offset = copier.graph.leaf(Input::Offset, width);
                address = copier.graph.build_raw(Op::Add, width, &[address, offset, address]);
            }
            access = Some(Access { address, width: own.width, is_store: own.stored.is_some() });
        }
        let node = copier.copy(value.definition?);
        copier.members.insert(member, node);
    }
    let forms = cut.iter().filter_map(|&member| flow.values[member].form).collect();
    Some(Fragment { inputs: inputs.len(), result: copier.members[&root], graph: copier.graph, access, forms })
}

struct Copier<'a> {
    flow: &'a Flow,
    inputs: &'a [usize],
    graph: Dag<Input>,
    members: HashMap<usize, NodeId>,
}

impl Copier<'_> {
    fn copy(&mut self, node: NodeId) -> NodeId {
        let mut leaf = |graph: &mut Dag<Input>, term, width| match term {
            Term::Value(value) => match self.inputs.iter().position(|&input| input == value) {
                Some(index) => graph.leaf(Input::Register(index), width),
                None => self.members[&value],
            },
            Term::Loaded(_) => graph.leaf(Input::Loaded, width),
        };
        self.flow.graph.copy_into(node, &mut self.graph, &mut vec![None; node.index() + 1], &mut leaf)
    }
}

/// In cycles of the whole run. About half of a longer latency is hidden, and half of the offsets that do not fit can be
/// moved out of loops.
fn saving(machine: &Machine, flow: &Flow, cut: &Cut, timing: &Timing, room: &Room) -> f64 {
    let members = cut.iter().map(|&member| &flow.values[member]);
    let is_far = offset(flow, cut).is_some_and(|offset| !room.holds_offset(offset));
    // Whatever follows has had to wait for the slowest of them already.
    let slowest =
        members.clone().filter_map(|value| Some(machine.forms[value.form?].cycles)).fold(room.cycles, u32::max);
    let longer = timing.latency.saturating_sub(slowest);
    let each = f64::from(room.cycles) + f64::from(longer + u32::from(is_far)) / 2.0;
    members.map(|value| value.cycles).sum::<u64>() as f64 - each * flow.times as f64
}
