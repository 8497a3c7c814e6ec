//! Drops comparisons whose flags an earlier instruction has already set, in the same block or on the only way into it.

use isakit_ops::{Build, NodeId};
use smallvec::SmallVec;

use super::instruction::{Instruction, Kind};
use super::segments::{Segment, Segments};
use crate::graph::{Atom, WordGraph};
use crate::mir::{Exit, Loc, VReg};
use crate::target::{Reg, Site, Target};

/// The instruction that last wrote a flag, and the registers that have been written since.
#[derive(Clone)]
struct Source {
    instruction: Instruction,
    changed: SmallVec<[Reg; 8]>,
}

pub fn reuse_flags(target: &Target, segments: &mut Segments, jumps_far: bool) {
    let is_flag = |&reg: &Reg| target.is_flag(Site::Fixed(reg));
    // A far branch may go by way of a jump.
    let jumps_keep_flags = !jumps_far && target.hops().count() == target.control.jumps.len();
    let mut arriving: Vec<Option<Source>> = vec![None; segments.all.len()];
    for (index, Segment { code, exit, .. }) in segments.all.iter_mut().enumerate() {
        let mut source = arriving[index].take();
        let mut position = 0;
        while let Some((instruction, later)) = code[position..].split_first() {
            if source.as_ref().is_some_and(|source| source.stands_for(target, instruction, later)) {
                code.remove(position);
                continue;
            }
            match &mut source {
                _ if instruction.writes.iter().any(is_flag) => {
                    source = Some(Source { instruction: instruction.clone(), changed: SmallVec::new() });
                }
                Some(source) => source.changed.extend(instruction.writes.iter().copied()),
                None => {}
            }
            position += 1;
        }
        if let (Exit::Branch(sides), true) = (&*exit, jumps_keep_flags) {
            sides.iter().for_each(|&side| arriving[side] = source.clone());
        }
    }
}

impl Source {
    fn stands_for(&self, target: &Target, comparison: &Instruction, later: &[Instruction]) -> bool {
        let earlier = &self.instruction;
        let is_shared =
            |reg: &Reg| (earlier.reads.contains(reg) || earlier.writes.contains(reg)) && !self.changed.contains(reg);
        if comparison.pinned
            || !comparison.is_test
            || comparison.writes.is_empty()
            || !comparison.reads.iter().all(is_shared)
        {
            return false;
        }
        let is_needed = |flag: &Reg| {
            let next = later.iter().find(|next| next.reads.contains(flag) || next.writes.contains(flag));
            next.is_some_and(|next| next.reads.contains(flag))
        };
        let mut run = Run { target, graph: WordGraph::new(target.machine.word), unknowns: 0 };
        let Some(before) = run.effects(earlier, &[]) else { return false };
        let Some(after) = run.effects(comparison, &before) else { return false };
        after.iter().all(|write| !is_needed(&write.0) || before.contains(write))
    }
}

struct Run<'a> {
    target: &'a Target,
    graph: WordGraph,
    unknowns: u32,
}

impl Run<'_> {
    /// What an instruction writes, in terms of the registers before the one that wrote `state`.
    fn effects(&mut self, instruction: &Instruction, state: &[(Reg, NodeId)]) -> Option<Vec<(Reg, NodeId)>> {
        let Kind::Plain { opcode, sites, numbers, .. } = &instruction.kind else { return None };
        let template = &self.target.templates[opcode.template];
        let reg_at = |site: Site| match site {
            Site::Fixed(reg) => Some(reg),
            Site::Operand(_) => sites.iter().find(|known| known.0 == site).map(|known| known.1),
        };
        let unknowns = &mut self.unknowns;
        let mut leaf = |graph: &mut WordGraph, atom, width| {
            let known = match atom {
                Atom::Input(site) => reg_at(site).map(|reg| match state.iter().find(|write| write.0 == reg) {
                    Some(write) => write.1,
                    None => graph.atom(Atom::Held(Loc::Physical(reg)), width),
                }),
                Atom::Immediate(slot) => {
                    let number = numbers.iter().find(|number| number.0 == slot).and_then(|number| number.1.as_const());
                    number.map(|value| graph.constant(width, value as u128))
                }
                _ => None,
            };
            known.unwrap_or_else(|| {
                *unknowns += 1;
                graph.atom(Atom::Held(Loc::Virtual(VReg(*unknowns))), width)
            })
        };
        let mut copied = vec![None; template.graph.len()];
        let mut writes: Vec<(Reg, NodeId)> = Vec::new();
        for &(site, value) in &template.summary.writes {
            let reg = reg_at(site)?;
            writes.retain(|earlier| earlier.0 != reg);
            writes.push((reg, template.graph.copy_into(value, &mut self.graph, &mut copied, &mut leaf)));
        }
        Some(writes)
    }
}
