//! Dominators and loops of blocks that stand in reverse postorder, each loop's blocks together.

#[derive(Debug)]
pub struct Flow {
    pub predecessors: Vec<Vec<usize>>,
    /// The entry is its own.
    pub dominator: Vec<usize>,
    /// For a loop's first block, its last one.
    pub loop_end: Vec<Option<usize>>,
    /// The first block of the outermost loop around each block.
    pub outermost_loop: Vec<Option<usize>>,
    pub depth: Vec<u32>,
    /// Each block's span in a preorder walk of the dominator tree.
    subtree: Vec<std::ops::Range<usize>>,
}

impl Flow {
    pub fn new<'a>(successors: impl ExactSizeIterator<Item = &'a [usize]>) -> Flow {
        let count = successors.len();
        let mut predecessors = vec![Vec::new(); count];
        let mut loop_end = vec![None; count];
        for (block, successors) in successors.enumerate() {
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
        let (mut depth, mut outermost_loop, mut open) = (Vec::new(), Vec::new(), Vec::new());
        for block in 0..count {
            if block > 0 {
                let start = next_free[dominator[block]];
                next_free[dominator[block]] += sizes[block];
                (subtree[block], next_free[block]) = (start..start + sizes[block], start + 1);
            }
            open.retain(|&header: &usize| loop_end[header] >= Some(block));
            open.extend(loop_end[block].map(|_| block));
            depth.push(open.len() as u32);
            outermost_loop.push(open.first().copied());
        }
        Flow { predecessors, dominator, loop_end, outermost_loop, depth, subtree }
    }

    pub fn dominates(&self, first: usize, second: usize) -> bool {
        self.subtree[first].contains(&self.subtree[second].start)
    }

    /// A guess at how often a block runs.
    pub fn weight(&self, block: usize) -> u64 {
        1 << (3 * self.depth[block].min(10))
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
