//! Dominators and loops of blocks that stand in reverse postorder, each loop's blocks together.

use crate::mir::Function;

/// What [`Flow::weight`] gives for a block that runs once.
const ONCE: f32 = 1024.0;
/// A constant is worth a register round a loop that needs it on this share of its trips.
const OFTEN: f32 = 0.1;

#[derive(Debug)]
pub struct Flow {
    pub predecessors: Vec<Vec<usize>>,
    /// The entry is its own.
    pub dominator: Vec<usize>,
    /// For a loop's first block, its last one.
    pub loop_end: Vec<Option<usize>>,
    /// The first block of the innermost loop around each block.
    innermost_loop: Vec<Option<usize>>,
    /// The same, leaving out a loop that the block itself begins.
    outer_loop: Vec<Option<usize>>,
    pub depth: Vec<u32>,
    weights: Vec<f32>,
    /// Each block's span in a preorder walk of the dominator tree.
    subtree: Vec<std::ops::Range<usize>>,
}

impl Flow {
    pub fn of(function: &Function) -> Flow {
        Flow::new(function.blocks.iter().map(|block| (block.exit.successors(), block.weight)))
    }

    /// From each block's successors and weight.
    pub fn new<'a>(blocks: impl ExactSizeIterator<Item = (&'a [usize], f32)>) -> Flow {
        let (count, mut weights) = (blocks.len(), Vec::new());
        let mut predecessors = vec![Vec::new(); count];
        let mut loop_end = vec![None; count];
        for (block, (successors, weight)) in blocks.enumerate() {
            weights.push(weight);
            for &next in successors {
                predecessors[next].push(block);
                if next <= block {
                    loop_end[next] = Some(block);
                }
            }
        }
        let dominator = dominators(&predecessors);
        let mut sizes = vec![1; count];
        (1..count).rev().for_each(|block| sizes[dominator[block]] += sizes[block]);
        let (mut subtree, mut next_free) = (vec![0..count; count], vec![1; count]);
        let (mut depth, mut innermost_loop, mut open) = (Vec::new(), Vec::new(), Vec::new());
        let mut outer_loop = Vec::new();
        for block in 0..count {
            if block > 0 {
                let start = next_free[dominator[block]];
                next_free[dominator[block]] += sizes[block];
                (subtree[block], next_free[block]) = (start..start + sizes[block], start + 1);
            }
            open.retain(|&header: &usize| loop_end[header] >= Some(block));
            outer_loop.push(open.last().copied());
            open.extend(loop_end[block].map(|_| block));
            depth.push(open.len() as u32);
            innermost_loop.push(open.last().copied());
        }
        Flow { predecessors, dominator, loop_end, innermost_loop, outer_loop, depth, weights, subtree }
    }

    pub fn dominates(&self, first: usize, second: usize) -> bool {
        self.subtree[first].contains(&self.subtree[second].start)
    }

    /// The first block of each, from the innermost out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost_loop[block], |&header| self.outer_loop[header])
    }

    /// Where to make a constant for `block`: before each loop around it that is likely to need it more than once.
    pub fn before_loops(&self, block: usize) -> usize {
        let mut home = block;
        while let Some(header) = self.innermost_loop[home] {
            let before = self.dominator[header];
            if self.weights[home] < OFTEN * self.weights[header] || self.weights[home] < self.weights[before] {
                break;
            }
            home = before;
        }
        home
    }

    /// A guess at how often a block runs.
    pub fn weight(&self, block: usize) -> u64 {
        1 + (self.weights[block] * ONCE) as u64
    }

    /// How many times control leaves `block` by other ways, for each time that it goes to `next`.
    pub fn odds_against(&self, block: usize, next: usize) -> f32 {
        (self.weights[block] / self.weights[next] - 1.0).max(0.0)
    }
}

/// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
fn dominators(predecessors: &[Vec<usize>]) -> Vec<usize> {
    const UNSET: usize = usize::MAX;
    let mut dominator = vec![UNSET; predecessors.len()];
    dominator[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in 1..predecessors.len() {
            let known = predecessors[block].iter().copied().filter(|&previous| dominator[previous] != UNSET);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = if a > b { (dominator[a], b) } else { (a, dominator[b]) };
                }
                a
            });
            let common = common.expect("every block is reached from an earlier one");
            changed |= std::mem::replace(&mut dominator[block], common) != common;
        }
    }
    dominator
}
