//! Stack slots for spilled values. A block parameter shares one with its arguments where their lives allow, so that a
//! variable which stays in memory round a loop is never copied.

use smallvec::{SmallVec, smallvec};

use super::liveness::Liveness;
use crate::flow::Flow;
use crate::mir::{Action, Exit, Function, VReg};
use crate::sets::Sets;

/// Half-open spans of positions, in order.
type Life = SmallVec<[(u32, u32); 2]>;

pub struct Slots {
    classes: Sets,
    /// For the leader of each class.
    lives: Vec<Life>,
    /// Each block's last position, at which the copies of its edge happen.
    edges: Vec<u32>,
}

impl Slots {
    /// If the function `returns_twice` from some call, a value may be needed again after its last use.
    pub fn new(function: &Function, flow: &Flow, liveness: &Liveness, returns_twice: bool) -> Slots {
        let count = function.vregs as usize;
        let mut slots = Slots { classes: Sets::new(count), lives: vec![Life::new(); count], edges: Vec::new() };
        let (mut start, mut ends) = (0, vec![0; count]);
        for (index, block) in function.blocks.iter().enumerate() {
            let edge = start + block.units.len() as u32 + 1;
            for (unit, at) in block.units.iter().zip(start + 1..) {
                unit.uses().for_each(|vreg| ends[vreg.index()] = at);
            }
            liveness.live_out[index].iter().for_each(|live| ends[live.0.index()] = edge + 1);
            let arriving = liveness.live_in[index].iter().map(|live| (live.0, start));
            let defined =
                block.units.iter().zip(start + 1..).flat_map(|(unit, at)| unit.defs().map(move |def| (def, at)));
            for (vreg, from) in arriving.chain(defined) {
                let (life, end) = (&mut slots.lives[vreg.index()], ends[vreg.index()].max(from + 1));
                match life.last_mut() {
                    Some(last) if last.1 == from => last.1 = end,
                    _ => life.push((from, end)),
                }
            }
            slots.edges.push(edge);
            start = edge + 1;
        }
        if returns_twice {
            slots.lives.fill(smallvec![(0, start)]);
        }
        let mut hottest_first: Vec<usize> = (0..function.blocks.len()).collect();
        hottest_first.sort_by_key(|&block| std::cmp::Reverse(flow.depth[block]));
        for block in hottest_first {
            let Exit::Jump(next, args) = &function.blocks[block].exit else { continue };
            for (&param, &arg) in function.blocks[*next].params.iter().zip(args) {
                let (a, b) = (slots.class(param), slots.class(arg));
                if a != b && !function.recipes.contains_key(&arg) && !overlap(&slots.lives[a], &slots.lives[b]) {
                    let absorbed = std::mem::take(&mut slots.lives[b]);
                    extend(&mut slots.lives[a], &absorbed);
                    slots.classes.join(a, b);
                }
            }
        }
        slots
    }

    /// Values of one class are kept in the same slot.
    pub fn class(&self, value: VReg) -> usize {
        self.classes.leader(value.index())
    }

    /// Turns the value that each spill and reload names into a slot, and gives the number of slots. Classes that are
    /// never live together share one, and the busiest come first, where they are cheapest to reach.
    pub fn assign(&self, function: &mut Function, original: &Function, flow: &Flow) -> u32 {
        let mut operations = function.blocks.iter().flat_map(|block| &block.units).flat_map(|unit| &unit.operations);
        if !operations.any(|operation| matches!(operation.action, Action::Spill(_) | Action::Reload(_))) {
            return 0;
        }
        let count = function.vregs as usize;
        let (mut weights, mut lives) = (vec![0; count], self.lives.clone());
        lives.resize(count, Life::new());
        for (index, block) in function.blocks.iter().enumerate() {
            let edge = [(self.edges[index], self.edges[index] + 1)];
            for operation in block.units.iter().flat_map(|unit| &unit.operations) {
                let (Action::Spill(value) | Action::Reload(value)) = operation.action else { continue };
                weights[self.class(VReg(value))] += flow.weight(index);
                if value >= original.vregs {
                    extend(&mut lives[value as usize], &edge);
                }
            }
            // A parameter's slot is written on the edge, before its life begins.
            for &param in
                original.blocks[index].exit.successors().iter().flat_map(|&next| &original.blocks[next].params)
            {
                extend(&mut lives[self.class(param)], &edge);
            }
        }
        let mut spilled: Vec<usize> = (0..count).filter(|&class| weights[class] > 0).collect();
        spilled.sort_by_key(|&class| std::cmp::Reverse(weights[class]));
        let (mut occupied, mut slot_of): (Vec<Life>, _) = (Vec::new(), vec![0; count]);
        for class in spilled {
            slot_of[class] = occupied.iter().position(|life| !overlap(life, &lives[class])).unwrap_or(occupied.len());
            occupied.resize(occupied.len().max(slot_of[class] + 1), Life::new());
            extend(&mut occupied[slot_of[class]], &lives[class]);
        }
        for operation in
            function.blocks.iter_mut().flat_map(|block| &mut block.units).flat_map(|unit| &mut unit.operations)
        {
            if let Action::Spill(value) | Action::Reload(value) = &mut operation.action {
                *value = slot_of[self.class(VReg(*value))] as u32;
            }
        }
        occupied.len() as u32
    }
}

fn overlap(first: &Life, second: &Life) -> bool {
    second
        .iter()
        .any(|&(start, end)| first.get(first.partition_point(|span| span.1 <= start)).is_some_and(|span| span.0 < end))
}

fn extend(life: &mut Life, more: &[(u32, u32)]) {
    for &(start, end) in more {
        let touched = life.partition_point(|span| span.1 < start)..life.partition_point(|span| span.0 <= end);
        if touched.is_empty() {
            life.insert(touched.start, (start, end));
        } else {
            life[touched.start] = (life[touched.start].0.min(start), life[touched.end - 1].1.max(end));
            life.drain(touched.start + 1..touched.end);
        }
    }
}
