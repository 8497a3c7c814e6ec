//! Choosing what to translate together: the warm blocks around a hot one, with small callees copied in.

use isakit_ops::Build;
use rustc_hash::{FxHashMap, FxHashSet};

use super::host::Table;
use super::trace::{End, Trace};
use crate::guest::Guest;
use crate::interpreter::{Block, Blocks};

/// No path through a region is longer than this without passing a check of the budget.
pub const MAX_INSTRUCTIONS: u64 = 640;
const MAX_CALLEE_INSTRUCTIONS: u64 = 160;
const MAX_CALL_DEPTH: usize = 3;
/// How many regions may hold one block, apart from those that start at it or copy in its function.
const MAX_COPIES: u8 = 3;
/// So many instructions may be translated again at once, and one more for each so many that have run.
const FREE_REPEATS: u64 = 2000;
const RUNS_PER_REPEAT: u64 = 500_000;

/// Node 0 is the only entry, and nodes are in reverse postorder.
pub struct Region {
    pub nodes: Vec<Node>,
}

pub struct Node {
    pub pc: u64,
    pub heat: u64,
    pub mostly_jumps: bool,
    pub trace: Trace,
    /// Where it goes when it does not jump.
    pub fall: Option<Target>,
    pub jump: Option<Target>,
    /// In a callee, the return address that a computed jump is compared with.
    pub expected: Option<(u64, Target)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Node(usize),
    /// Whichever region starts at this address.
    Outside {
        pc: u64,
        is_cold: bool,
    },
    Computed,
    Interpreter(u64),
}

/// What the interpreter has seen, and what has been translated.
pub struct Profile<'a> {
    pub guest: &'a Guest<'a>,
    pub blocks: &'a Blocks,
    /// The fewest runs that are worth translating.
    pub warm: u64,
    pub table: &'a Table,
    pub copies: &'a mut Copies,
}

/// Translating a block again saves passing between regions, which pays in small programs and in long runs.
#[derive(Default)]
pub struct Copies {
    /// How many regions hold each block.
    counts: FxHashMap<u64, u8>,
    /// The instructions that have been translated again.
    repeated: u64,
}

/// The return addresses of the calls that have been followed.
type Calls = Vec<u64>;

struct Builder<'a> {
    profile: Profile<'a>,
    /// The blocks that have been taken in. Those beyond the nodes are still to be explored.
    members: Vec<(&'a Block, Calls)>,
    instructions: u64,
}

impl Node {
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        [self.fall, self.jump, self.expected.map(|expected| expected.1)].into_iter().flatten()
    }

    pub fn successors(&self) -> impl Iterator<Item = usize> {
        self.targets().filter_map(|target| if let Target::Node(index) = target { Some(index) } else { None })
    }
}

impl Region {
    /// Gives nothing if only the interpreter can run the first instruction.
    pub fn around<'a>(profile: Profile<'a>, entry: &'a Block) -> Option<Region> {
        let mut builder = Builder { profile, members: Vec::new(), instructions: 0 };
        builder.admit(entry, Calls::new());
        let mut nodes = Vec::new();
        while let Some((block, calls)) = builder.members.get(nodes.len()).cloned() {
            nodes.push(builder.explore(block, calls));
        }
        (!nodes[0].trace.instructions.is_empty()).then(|| Region { nodes: in_reverse_postorder(nodes) })
    }
}

impl<'a> Builder<'a> {
    fn explore(&mut self, block: &Block, mut calls: Calls) -> Node {
        let trace = Trace::new(self.profile.guest, block.pc, self.length(block));
        let (mut fall, mut jump, mut expected) = (None, None, None);
        match trace.end {
            End::HandsOver => fall = Some(Target::Interpreter(trace.next)),
            End::FallsThrough => fall = Some(self.target(trace.next, &calls)),
            End::Jumps { taken, target, is_call, .. } => {
                let (taken, target) = (trace.graph.as_const(taken), trace.graph.as_const(target).map(|pc| pc as u64));
                if taken != Some(1) {
                    fall = Some(self.target(trace.next, &calls));
                }
                jump = (taken != Some(0)).then(|| match target {
                    Some(callee) if is_call => self.call(callee, trace.next, calls),
                    Some(pc) => self.target(pc, &calls),
                    None => {
                        expected = calls.pop().filter(|_| !is_call).map(|pc| (pc, self.target(pc, &calls)));
                        Target::Computed
                    }
                });
            }
        }
        Node { pc: block.pc, heat: block.runs, mostly_jumps: block.jumps > block.runs / 2, trace, fall, jump, expected }
    }

    fn call(&mut self, callee: u64, return_address: u64, mut calls: Calls) -> Target {
        let size = self.callee_size(callee, calls.len());
        if size.is_some_and(|size| self.instructions + size <= MAX_INSTRUCTIONS && self.can_repeat(size)) {
            calls.push(return_address);
            self.target(callee, &calls)
        } else if callee == self.members[0].0.pc {
            Target::Node(0)
        } else {
            Target::Outside { pc: callee, is_cold: false }
        }
    }

    /// The warm instructions of a function and of all that it calls, if they are few.
    fn callee_size(&self, entry: u64, depth: usize) -> Option<u64> {
        if depth == MAX_CALL_DEPTH {
            return None;
        }
        let (mut size, mut seen, mut pending) = (0, FxHashSet::default(), vec![entry]);
        while let Some(pc) = pending.pop() {
            let Some(block) = self.warm_block(pc).filter(|_| seen.insert(pc)) else { continue };
            let length = self.length(block);
            size += length;
            let jump = block.jump.filter(|_| length == block.cost.instructions);
            match jump {
                Some(jump) if jump.is_call => size += self.callee_size(jump.target?, depth + 1)?,
                Some(jump) => pending.extend(jump.target),
                None => {}
            }
            if jump.is_none_or(|jump| jump.conditional || jump.is_call) {
                pending.push(block.marks[length as usize].pc);
            }
            if size > MAX_CALLEE_INSTRUCTIONS {
                return None;
            }
        }
        Some(size)
    }

    fn target(&mut self, pc: u64, calls: &Calls) -> Target {
        if let Some(index) = self.members.iter().position(|member| member.0.pc == pc && member.1 == *calls) {
            return Target::Node(index);
        }
        let Some(block) = self.warm_block(pc) else { return Target::Outside { pc, is_cold: true } };
        let length = self.length(block);
        let copies = self.profile.copies.counts.get(&pc).copied().unwrap_or(0);
        // Stopping where no region starts would only make one start there.
        let is_worthwhile = copies < MAX_COPIES && (self.can_repeat(length) || !self.profile.table.has_region(pc));
        if self.instructions + length > MAX_INSTRUCTIONS || calls.is_empty() && !is_worthwhile {
            return Target::Outside { pc, is_cold: false };
        }
        if pc != self.members[0].0.pc && !self.profile.table.has_region(pc) {
            block.cool();
        }
        self.admit(block, calls.clone());
        Target::Node(self.members.len() - 1)
    }

    fn admit(&mut self, block: &'a Block, calls: Calls) {
        let length = self.length(block);
        let Copies { counts, repeated } = self.profile.copies;
        let copies = counts.entry(block.pc).or_default();
        *repeated += if *copies > 0 || !calls.is_empty() { length } else { 0 };
        *copies = copies.saturating_add(calls.is_empty().into());
        self.instructions += length;
        self.members.push((block, calls));
    }

    fn can_repeat(&self, instructions: u64) -> bool {
        self.profile.copies.repeated + instructions
            <= FREE_REPEATS + self.profile.guest.counts.instructions / RUNS_PER_REPEAT
    }

    /// The interpreter's blocks overlap where a jump lands inside one. A node ends there instead.
    fn length(&self, block: &Block) -> u64 {
        let overlap = block.marks[1..].iter().find(|mark| self.warm_block(mark.pc).is_some());
        overlap.map_or(block.cost.instructions, |mark| mark.cost.instructions)
    }

    fn warm_block(&self, pc: u64) -> Option<&'a Block> {
        self.profile.blocks.get(pc).filter(|block| block.is_watched() && block.runs >= self.profile.warm)
    }
}

fn in_reverse_postorder(nodes: Vec<Node>) -> Vec<Node> {
    fn visit(nodes: &[Node], index: usize, seen: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut seen[index], true) {
            nodes[index].successors().for_each(|successor| visit(nodes, successor, seen, order));
            order.push(index);
        }
    }
    let mut order = Vec::new();
    visit(&nodes, 0, &mut vec![false; nodes.len()], &mut order);
    let mut place = vec![0; nodes.len()];
    order.iter().rev().enumerate().for_each(|(new, &old)| place[old] = new);
    let mut placed: Vec<_> = place.iter().copied().zip(nodes).collect();
    placed.sort_by_key(|entry| entry.0);
    let renumber = |(_, mut node): (usize, Node)| {
        let expected = node.expected.as_mut().map(|expected| &mut expected.1);
        for target in node.fall.iter_mut().chain(&mut node.jump).chain(expected) {
            if let Target::Node(index) = target {
                *index = place[*index];
            }
        }
        node
    };
    placed.into_iter().map(renumber).collect()
}
