//! The shape of a function's control flow: order, predecessors, dominators and natural loops.

use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{Block, Function};

/// Facts about the blocks that the entry reaches.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// Reverse postorder, with each loop's blocks together and a branch's `then` before its `otherwise`.
    pub order: Vec<Block>,
    nodes: Nodes,
}

/// Blocks that are added later count as unreachable. A `SecondaryMap` would do that too, but is slow to fill.
#[derive(Clone, Debug, Default)]
struct Nodes(Vec<Node>, Node);

#[derive(Clone, Debug, Default)]
struct Node {
    position: Option<u32>,
    predecessors: SmallVec<[Block; 2]>,
    idom: Option<Block>,
    /// The block's number in a preorder walk of the dominator tree, and how many blocks it dominates.
    preorder: u32,
    dominated: u32,
    /// The header of the innermost loop around the block; a header names itself.
    header: Option<Block>,
    /// For a header: the header of the next loop out, and how many blocks its own loop has.
    outer: Option<Block>,
    loop_size: u32,
    loop_depth: u32,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let mut cfg = Cfg::default();
        if !function.blocks.is_empty() {
            cfg.nodes.0.resize_with(function.blocks.len(), Node::default);
            cfg.order.reserve_exact(function.blocks.len());
            cfg.find_order(function);
            cfg.find_dominators(function);
            cfg.find_loops();
            cfg.group_loops(function);
        }
        cfg
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].position.is_some()
    }

    /// The block's index in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block].position.map_or(usize::MAX, |position| position as usize)
    }

    /// One entry per edge from a reachable block.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    /// The immediate dominator. The entry has none.
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.nodes[above];
        (above.preorder..above.preorder + above.dominated).contains(&self.nodes[below].preorder)
    }

    /// The deepest block that dominates both.
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        let (earlier, later) = if self.position(a) < self.position(b) { (a, b) } else { (b, a) };
        let mut above = std::iter::successors(Some(earlier), |&block| self.idom(block));
        above.find(|&block| block == later || self.dominates(block, later)).expect("the entry dominates both")
    }

    /// The same, while the tree is still being found.
    fn meeting_point(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.position(a) > self.position(b) { &mut a } else { &mut b };
            *later = self.idom(*later).expect("only the entry has no dominator, and it comes first");
        }
        a
    }

    pub fn loop_depth(&self, block: Block) -> u32 {
        self.nodes[block].loop_depth
    }

    /// The header of the innermost loop that holds the block.
    pub fn loop_header(&self, block: Block) -> Option<Block> {
        self.nodes[block].header
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.loop_header(block) == Some(block)
    }

    /// The blocks of the loop with this header, those of inner loops included.
    pub fn loop_blocks(&self, header: Block) -> &[Block] {
        &self.order[self.position(header)..][..self.nodes[header].loop_size as usize]
    }

    pub fn loop_contains(&self, header: Block, block: Block) -> bool {
        self.position(block).wrapping_sub(self.position(header)) < self.nodes[header].loop_size as usize
    }

    fn find_order(&mut self, function: &Function) {
        let successors = |block: Block| function.blocks[block].terminator.edges().rev();
        let entry = function.entry();
        let mut stack = Vec::with_capacity(function.blocks.len());
        stack.push((entry, successors(entry)));
        while let Some((block, edges)) = stack.last_mut() {
            let block = *block;
            match edges.next() {
                Some(edge) => {
                    let predecessors = &mut self.nodes[edge.block].predecessors;
                    predecessors.push(block);
                    if predecessors.len() == 1 && edge.block != entry {
                        stack.push((edge.block, successors(edge.block)));
                    }
                }
                None => {
                    self.order.push(block);
                    stack.pop();
                }
            }
        }
        self.order.reverse();
        self.number();
    }

    fn number(&mut self) {
        for (position, &block) in self.order.iter().enumerate() {
            self.nodes[block].position = Some(position as u32);
        }
    }

    /// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
    fn find_dominators(&mut self, function: &Function) {
        self.improve_dominators();
        self.number_dominators(function);
        // One round is enough unless some cycle has several ways in.
        let is_entered_once = |&block: &Block| {
            self.predecessors(block)
                .iter()
                .all(|&from| self.position(from) < self.position(block) || self.dominates(block, from))
        };
        if !self.order.iter().all(is_entered_once) {
            while self.improve_dominators() {}
            self.order.iter().for_each(|&block| self.nodes[block].dominated = 0);
            self.number_dominators(function);
        }
    }

    fn improve_dominators(&mut self) -> bool {
        let (mut changed, mut sources) = (false, Vec::new());
        for &block in &self.order[1..] {
            let idom = if let &[only] = self.predecessors(block) {
                Some(only)
            } else {
                let done = |&from: &Block| from == self.order[0] || self.idom(from).is_some();
                sources.extend(self.predecessors(block).iter().copied().filter(done));
                // Latest first, so that where many nested branches join, the tree is climbed once and not for each.
                sources.sort_unstable_by_key(|&from| std::cmp::Reverse(self.position(from)));
                sources.drain(..).reduce(|a, b| self.meeting_point(a, b))
            };
            changed |= std::mem::replace(&mut self.nodes[block].idom, idom) != idom;
        }
        changed
    }

    fn number_dominators(&mut self, function: &Function) {
        for &block in self.order.iter().rev() {
            self.nodes[block].dominated += 1;
            if let Some(idom) = self.nodes[block].idom {
                self.nodes[idom].dominated += self.nodes[block].dominated;
            }
        }
        let mut taken = function.per_block::<u32>();
        for &block in &self.order {
            if let Some(idom) = self.nodes[block].idom {
                self.nodes[block].preorder = self.nodes[idom].preorder + 1 + taken[idom];
                taken[idom] += self.nodes[block].dominated;
            }
        }
    }

    /// Walks back from each back edge, inner loops first. A cycle with several ways in is not counted as a loop.
    fn find_loops(&mut self) {
        let mut work: Vec<Block> = Vec::new();
        for &header in self.order.iter().rev() {
            work.extend(self.predecessors(header).iter().filter(|&&from| self.dominates(header, from)));
            if work.is_empty() {
                continue;
            }
            self.nodes[header].header = Some(header);
            let mut size = 1;
            while let Some(mut block) = work.pop() {
                if let Some(inner) = self.nodes[block].header {
                    block = std::iter::successors(Some(inner), |&at| self.nodes[at].outer).last().unwrap_or(inner);
                    if block == header {
                        continue;
                    }
                    self.nodes[block].outer = Some(header);
                    size += self.nodes[block].loop_size;
                } else {
                    self.nodes[block].header = Some(header);
                    size += 1;
                }
                work.extend(self.predecessors(block));
            }
            self.nodes[header].loop_size = size;
        }
    }

    /// Gives each loop a stretch of the order to itself, and fills the stretch in reverse postorder.
    fn group_loops(&mut self, function: &Function) {
        let mut next_within = function.per_block::<u32>();
        let mut next_outside = 0;
        for block in self.order.clone() {
            let is_header = self.is_loop_header(block);
            let node = &self.nodes[block];
            let around = if is_header { node.outer } else { node.header };
            let next = around.map_or(&mut next_outside, |header| &mut next_within[header]);
            let position = *next;
            *next += node.loop_size.max(1);
            next_within[block] = position + 1;
            self.order[position as usize] = block;
            self.nodes[block].loop_depth = around.map_or(0, |header| self.loop_depth(header)) + u32::from(is_header);
        }
        self.number();
    }
}

impl Index<Block> for Nodes {
    type Output = Node;

    fn index(&self, block: Block) -> &Node {
        self.0.get(block.index()).unwrap_or(&self.1)
    }
}

impl IndexMut<Block> for Nodes {
    fn index_mut(&mut self, block: Block) -> &mut Node {
        &mut self.0[block.index()]
    }
}
