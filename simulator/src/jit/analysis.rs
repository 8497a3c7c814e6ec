//! Which registers matter where in a region, and which of them its loops keep in host registers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use isakit_ops::{Graph, Width};

use super::cell_set::CellSet;
use super::region::{Node, Region, Target};
use super::trace::{Action, Joined};
use crate::cells::Cell;
use crate::guest::Guest;
use crate::lift::{self, Routine, Step};

/// About as many as the host has to spare. Any more would only be spilled.
const MAX_CARRIED: usize = 11;

pub struct Analysis {
    /// For each node, the registers that the guest may yet read, before each instruction and after the last.
    pub live: Vec<Vec<CellSet>>,
    /// For each node, the registers that the region itself may yet read.
    pub used: Vec<CellSet>,
    /// For each node that heads a loop, what goes round it.
    pub carried: Vec<Option<Vec<Carried>>>,
    /// For each node, the head of the innermost loop that holds it.
    pub head: Vec<Option<usize>>,
}

#[derive(Clone, Copy)]
pub struct Carried {
    pub cell: Cell,
    pub width: Width,
    /// Whether the cell may be out of date.
    pub dirty: bool,
}

/// What code outside a region may read.
pub struct Observers {
    pub all_registers: CellSet,
    /// A device may run at any hand-over.
    devices: CellSet,
    /// What a loop that never ends may be found to hold. For a debugger that is everything, so that a register is dead
    /// only if it is about to be written, and the interpreter soon makes it exact.
    endless: CellSet,
    /// Whether every register may be seen after a store: a debugger may stop there, or the code may have changed.
    sees_stores: bool,
    /// Whether that is so at any hand-over, for an interrupt's handler or after a device's store.
    sees_hand_overs: bool,
}

impl Observers {
    pub fn new(guest: &Guest) -> Observers {
        let semantics = guest.machine.devices.iter().flat_map(|device| device.read.iter().chain(&device.write));
        let routines = Vec::from_iter(semantics.map(|semantics| lift::device(guest, semantics)));
        let sees_stores = guest.memory.has_holes || guest.program.code_is_writable();
        let sees_hand_overs =
            !guest.machine.interrupts.is_empty() || sees_stores && routines.iter().any(Routine::may_store);
        let steps = routines.into_iter().flat_map(|routine| routine.steps);
        let registers = Cell::FIRST_REGISTER..guest.registers.scratch;
        let reads = steps.filter_map(|step| if let Step::Read { cell, .. } = step { Some(cell) } else { None });
        let all_registers: CellSet = (registers.start.0..registers.end.0).map(Cell).collect();
        let devices = reads.filter(|cell| registers.contains(cell)).collect();
        let endless = if guest.memory.is_recorded { all_registers.clone() } else { CellSet::default() };
        Observers { all_registers, devices, endless, sees_stores, sees_hand_overs }
    }
}

impl Analysis {
    pub fn new(region: &Region, observers: &Observers) -> Analysis {
        let live = backwards(region, &observers.all_registers, &observers.endless, |instruction, live| {
            let is_observed = observers.sees_hand_overs || observers.sees_stores && instruction.may_store;
            live.add(if is_observed { &observers.all_registers } else { &observers.devices });
        });
        let used = backwards(region, &CellSet::default(), &CellSet::default(), |_, _| {});
        let used: Vec<_> = used.into_iter().map(|mut sets| sets.swap_remove(0)).collect();
        let bodies = loop_bodies(region);
        let innermost = |node| (0..=node).rfind(|&head| bodies[head].contains(&node));
        let head: Vec<_> = (0..region.nodes.len()).map(innermost).collect();
        let carried = bodies.iter().enumerate().map(|(index, body)| {
            let own = body.iter().filter(|&&node| head[node] == Some(index)).map(|&node| &region.nodes[node]);
            let written = body.iter().flat_map(|&node| &region.nodes[node].trace.instructions).flat_map(written);
            (!body.is_empty()).then(|| choose_carried(own, &used[index], &written.collect()))
        });
        Analysis { carried: carried.collect(), live, used, head }
    }
}

fn written(instruction: &Joined) -> impl Iterator<Item = Cell> {
    instruction.writes.iter().map(|write| write.0)
}

/// Liveness, given what is live on leaving the region and on never leaving it, and what else each instruction needs.
fn backwards(
    region: &Region,
    outside: &CellSet,
    endless: &CellSet,
    also: impl Fn(&Joined, &mut CellSet),
) -> Vec<Vec<CellSet>> {
    let sets = |node: &Node| vec![endless.clone(); node.trace.instructions.len() + 1];
    let mut live: Vec<_> = region.nodes.iter().map(sets).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, node) in region.nodes.iter().enumerate().rev() {
            let mut current = CellSet::default();
            for target in node.targets() {
                current.add(if let Target::Node(successor) = target { &live[successor][0] } else { outside });
            }
            for (position, instruction) in node.trace.instructions.iter().enumerate().rev() {
                live[index][position + 1] = current.clone();
                also(instruction, &mut current);
                current.remove(&written(instruction).collect());
                current.add(&instruction.reads);
                also(instruction, &mut current);
            }
            changed |= current != live[index][0];
            live[index][0] = current;
        }
    }
    live
}

/// For each node, the nodes of the loop that it heads.
fn loop_bodies(region: &Region) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); region.nodes.len()];
    for (index, node) in region.nodes.iter().enumerate() {
        node.successors().for_each(|successor| predecessors[successor].push(index));
    }
    let body = |head: usize| {
        let (mut body, mut pending) = (Vec::new(), predecessors[head].clone());
        while let Some(node) = pending.pop() {
            if node >= head && !body.contains(&node) {
                body.push(node);
                pending.extend(&predecessors[node]);
            }
        }
        body
    };
    (0..region.nodes.len()).map(body).collect()
}

/// The registers that a loop reads most, of those that it needs at its head.
fn choose_carried<'a>(nodes: impl Iterator<Item = &'a Node>, used: &CellSet, written: &CellSet) -> Vec<Carried> {
    let mut weights = BTreeMap::new();
    for node in nodes {
        for action in node.trace.instructions.iter().flat_map(|instruction| &instruction.actions) {
            if let Action::Read(input, cell) = *action
                && used.contains(cell)
            {
                let carried = Carried { cell, width: node.trace.graph.width(input), dirty: written.contains(cell) };
                weights.entry(cell).or_insert((0, carried)).0 += node.heat << u8::from(carried.dirty);
            }
        }
    }
    let mut ranked: Vec<_> = weights.into_values().collect();
    ranked.sort_by_key(|&(weight, _)| Reverse(weight));
    ranked.into_iter().take(MAX_CARRIED).map(|(_, carried)| carried).collect()
}
