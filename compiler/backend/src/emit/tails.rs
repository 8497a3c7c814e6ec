//! For size: segments that end with the same instructions and go on to the same place share one copy of them.

use std::collections::BTreeMap;

use isakit_assembler::FrameRule;
use isakit_ir::debug::Point;

use super::instruction::{Instruction, Kind};
use super::segments::{Segment, Segments};
use crate::mir::{Destination, Exit};
use crate::target::Target;

/// A segment is compared with this many kinds of ending, which keeps the search linear.
const MAX_ENDINGS: usize = 32;
/// Segments that have become empty can make others alike.
const MAX_ROUNDS: usize = 4;

pub fn share_tails(target: &Target, segments: &mut Segments) {
    for _ in 0..MAX_ROUNDS {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for &segment in segments.kept.iter().filter(|&&it| !matches!(segments.all[it].exit, Exit::Table(_))) {
            let key = (segments.successors(segment).to_vec(), segments.all[segment].is_framed[1]);
            groups.entry(key).or_default().push(segment);
        }
        let (mut pending, mut added) = (Vec::from_iter(groups.into_values()), Vec::new());
        while let Some(group) = pending.pop() {
            for alike in by_ending(segments, group) {
                if let Some(shared) = share(target, segments, &alike) {
                    added.push((alike[alike.len() - 1], shared));
                    pending.push(alike);
                }
            }
        }
        if added.is_empty() {
            return;
        }
        // Each follows the last of those that lead to it, and a later one leads to an earlier.
        let positions = segments.positions(&segments.kept);
        let originals = segments.kept.iter().map(|&segment| (positions[segment], segment));
        let mut order = Vec::from_iter(originals.chain(added.iter().rev().map(|it| (positions[it.0], it.1))));
        order.sort_by_key(|entry| entry.0);
        segments.kept = order.into_iter().map(|entry| entry.1).collect();
        segments.skip_empty();
    }
}

/// The sets of several segments that have one last instruction.
fn by_ending(segments: &Segments, group: Vec<usize>) -> impl Iterator<Item = Vec<usize>> + use<> {
    let mut sets = Vec::<Vec<usize>>::new();
    for segment in group {
        let Some(last) = segments.all[segment].code.last() else { continue };
        let is_alike = |set: &&mut Vec<usize>| segments.all[set[0]].code.last().is_some_and(|it| are_same(it, last));
        match sets.iter_mut().rev().take(MAX_ENDINGS).find(is_alike) {
            Some(set) => set.push(segment),
            None => sets.push(vec![segment]),
        }
    }
    sets.into_iter().filter(|set| set.len() > 1)
}

/// Moves what all of them end with to a new segment, if that saves anything.
fn share(target: &Target, segments: &mut Segments, members: &[usize]) -> Option<usize> {
    let first = &segments.all[members[0]];
    let (mut length, mut size, mut in_epilogue) = (0, 0, false);
    let (mut units, mut scratch) = (0, Vec::new());
    for (back, instruction) in first.code.iter().rev().enumerate() {
        let has_it = |&member: &usize| {
            segments.all[member].code.iter().nth_back(back).is_some_and(|it| are_same(it, instruction))
        };
        match instruction.kind {
            _ if !members.iter().all(has_it) => break,
            Kind::Frame(FrameRule::Recall) => in_epilogue = true,
            Kind::Frame(FrameRule::Remember) => in_epilogue = false,
            Kind::Frame(_) if !in_epilogue => break,
            Kind::Frame(_) => {}
            _ => units += instruction.opcode().map_or(jump_size(target), |opcode| target.most_units(opcode)),
        }
        // A jump may change the scratch registers.
        scratch.retain(|reg| !instruction.writes.contains(reg));
        scratch.extend(instruction.reads.iter().copied().filter(|&reg| target.registers.is_scratch(reg)));
        if !in_epilogue && scratch.is_empty() {
            (length, size) = (back + 1, units);
        }
    }
    let adds_jumps =
        !matches!(first.exit, Exit::Jump(..)) && members.iter().any(|&it| segments.all[it].code.len() > length);
    (size > if adds_jumps { jump_size(target) } else { 0 }).then_some(())?;
    // It runs for several places in the source, so no variable can be shown.
    let code = first.code[first.code.len() - length..].iter().cloned();
    let code = code.map(|it| Instruction { span: it.span.map(Point::displaced), leaves: Vec::new(), ..it }).collect();
    let (shared, weight) = (segments.all.len(), members.iter().map(|&member| segments.all[member].weight).sum());
    segments.all.push(Segment { code, exit: first.exit.clone(), weight, is_framed: [first.is_framed[1]; 2], ..*first });
    for &member in members {
        let segment = &mut segments.all[member];
        segment.code.truncate(segment.code.len() - length);
        segment.exit = Exit::Jump(shared, Vec::new());
    }
    Some(shared)
}

fn jump_size(target: &Target) -> u64 {
    target.control.jumps.first().map_or(u64::MAX / 4, |&jump| target.size_with_slots(jump))
}

fn are_same(first: &Instruction, second: &Instruction) -> bool {
    match (&first.kind, &second.kind) {
        (
            Kind::Plain { opcode, sites, numbers, role, .. },
            Kind::Plain { opcode: other, sites: its_sites, numbers: its_numbers, role: its_role, .. },
        ) => (opcode, sites, numbers, role) == (other, its_sites, its_numbers, its_role),
        (Kind::Call(callee @ Destination::Symbol(_)), Kind::Call(other)) => callee == other,
        (Kind::Frame(rule), Kind::Frame(other)) => rule == other,
        _ => false,
    }
}
