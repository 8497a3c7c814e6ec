//! Address checks for a trace.
//!
//! A failed check only hands over to the interpreter, so it may be early and pessimistic. One check therefore serves
//! all the accesses near one base, such as a whole stack frame.

use std::ops::Range;

use isakit_ops::{Build, Graph, NodeId, Op, mask, to_signed};
use isakit_spec::MemoryId;

use super::trace::{Action, Joined};
use crate::Direction;
use crate::guest::Guest;
use crate::lift::{Access, Values, split_offset};

/// The largest offset that shares a check with its base.
const NEAR: i128 = 4096;
/// A smaller offset is taken for a field's, and not for the address of a table whose index may be negative.
const LOWEST_TABLE: i128 = 128;

/// The offsets from one base that are loaded, or that are stored.
struct Group {
    memory: MemoryId,
    base: NodeId,
    direction: Direction,
    offsets: Range<i128>,
    /// Once checked: a value and a constant whose sum, with no wrapping, is the address of the first offset.
    start: Option<(NodeId, i64)>,
}

struct Checker<'a> {
    guest: &'a Guest<'a>,
    graph: &'a mut Values,
    groups: Vec<Group>,
    /// The conditions that are known to be false.
    passed: Vec<NodeId>,
}

/// Makes every access plain, and puts each check ahead of its instruction's stores.
pub fn insert(guest: &Guest, graph: &mut Values, instructions: &mut [Joined]) {
    let mut checker = Checker { guest, graph, groups: Vec::new(), passed: Vec::new() };
    for action in instructions.iter().flat_map(|instruction| &instruction.actions) {
        if let Action::Unchecked(access) = action {
            checker.gather(access);
        }
    }
    for instruction in instructions {
        let mut checked = Vec::new();
        for action in instruction.actions.drain(..) {
            let Action::Unchecked(access) = action else {
                checked.push(action);
                continue;
            };
            let (plain, conditions) = checker.check(access);
            let place = checked.iter().position(Action::is_store).unwrap_or(checked.len());
            checked.splice(place..place, conditions.into_iter().map(Action::HandOverIf));
            checked.push(plain);
        }
        instruction.actions = checked;
    }
}

impl Checker<'_> {
    /// The base of an address that is not constant, and the offsets that the access covers.
    fn locate(&self, access: &Access) -> Option<(NodeId, Range<i128>)> {
        let (base, offset) = split_offset(self.graph, access.address);
        let (base, offset) = (base?, to_signed(offset, self.graph.width(access.address)));
        let (base, offset) = if offset.abs() <= NEAR { (base, offset) } else { (access.address, 0) };
        let units = self.guest.memory.space(access.memory).units(self.graph.width(access.value));
        Some((base, offset..offset + i128::from(units)))
    }

    fn find(&self, memory: MemoryId, base: NodeId, direction: Direction) -> Option<usize> {
        self.groups.iter().position(|group| (group.memory, group.base, group.direction) == (memory, base, direction))
    }

    fn gather(&mut self, access: &Access) {
        let Some((base, offsets)) = self.locate(access) else { return };
        let Access { memory, direction, .. } = *access;
        match self.find(memory, base, direction) {
            Some(index) => {
                let all = &mut self.groups[index].offsets;
                *all = all.start.min(offsets.start)..all.end.max(offsets.end);
            }
            None => self.groups.push(Group { memory, base, direction, offsets, start: None }),
        }
    }

    /// The plain access, and the conditions under which it must not happen.
    fn check(&mut self, access: Access) -> (Action, Vec<NodeId>) {
        let Some((base, offsets)) = self.locate(&access) else { return (Action::Plain(access, 0), Vec::new()) };
        // Whatever may be stored to may be loaded.
        let stores = self.find(access.memory, base, Direction::Store).filter(|&index| {
            let stored = &self.groups[index].offsets;
            stored.start <= offsets.start && offsets.end <= stored.end
        });
        let index = stores.or(self.find(access.memory, base, Direction::Load)).expect("every access was gathered");
        let mut conditions = Vec::new();
        let (address, origin) = self.groups[index].start.unwrap_or_else(|| self.check_group(index, &mut conditions));
        if access.alignment > 1 {
            let low_bits = u128::from(access.alignment - 1);
            let residue = self.graph.binary_const(Op::And, base, low_bits);
            conditions.push(self.graph.binary_const(Op::Ne, residue, offsets.start.wrapping_neg() as u128 & low_bits));
        }
        conditions.retain(|condition| self.graph.as_const(*condition) != Some(0) && !self.passed.contains(condition));
        self.passed.extend(&conditions);
        let displacement = origin + (offsets.start - self.groups[index].offsets.start) as i64;
        (Action::Plain(Access { address, ..access }, displacement), conditions)
    }

    fn check_group(&mut self, index: usize, conditions: &mut Vec<NodeId>) -> (NodeId, i64) {
        let Group { memory, base, direction, offsets: Range { start, end }, .. } = self.groups[index];
        let width = self.graph.width(base);
        let space = self.guest.memory.space(memory);
        let plain = space.plain(direction).iter().take(space.tried);
        let ranges = plain.map(|range| (i128::from(range.start), i128::from(range.end) - (end - start)));
        let ranges: Vec<_> = ranges.filter(|(least, most)| least <= most).collect();
        // The host adds the offset for free, but does not wrap. Use that unless a base that wraps is plausible.
        let wraps = |&(least, most): &(i128, i128)| start - least > LOWEST_TABLE || most - start > mask(width) as i128;
        let offset = match ranges[..] {
            _ if !ranges.iter().any(wraps) => start,
            // The sum that the check needs anyway then serves as the address.
            [(least, _)] => least,
            _ => 0,
        };
        let address = self.graph.binary_const(Op::Add, base, (start - offset) as u128);
        let mut outside = self.graph.constant(1, 1);
        for (least, most) in ranges.into_iter().map(|(least, most)| ((least - offset).max(0), most - offset)) {
            if least <= most {
                let distance = self.graph.binary_const(Op::Sub, address, least as u128);
                let extent = self.graph.constant(width, (most - least) as u128);
                let beyond = self.graph.binary(Op::ULt, extent, distance);
                outside = self.graph.binary(Op::And, outside, beyond);
            }
        }
        conditions.push(outside);
        *self.groups[index].start.insert((address, offset as i64))
    }
}
