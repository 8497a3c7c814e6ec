//! Legalised code: statements over word-wide expressions, ready to be tiled.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use isakit_ir::Value;
use isakit_ir::debug::Point;
use isakit_ops::{NodeId, Op, Width};
use isakit_spec::MemoryId;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::graph::WordGraph;
use crate::mir::{Assembly, Destination, Exit, VReg};
use crate::target::{Port, Reg, RegSet, Site, TemplateId};

/// A value's words, least significant first. Bits above its width may hold anything, except that a condition is 0 or 1.
pub type Words = SmallVec<[NodeId; 4]>;

/// What a new virtual register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Word,
    Float(Width),
}

#[derive(Debug)]
pub struct Body {
    pub graph: WordGraph,
    /// Ordered and split as [`crate::mir::Function`] says.
    pub blocks: Vec<Block>,
    pub vregs: u32,
    /// Those that are held in registers for floats.
    pub floats: FxHashSet<VReg>,
    /// How many registers the allocator will have.
    pub registers: usize,
    pub for_size: bool,
    /// The nodes that are computed in each block that uses them.
    pub repeated: FxHashSet<NodeId>,
    /// The words of each value of the IR, if a debugger is to be told of them.
    pub words: SecondaryMap<Value, Words>,
}

#[derive(Debug, Default)]
pub struct Block {
    pub params: Vec<VReg>,
    pub statements: Vec<Statement>,
    pub exit: Exit<NodeId>,
    /// See [`crate::mir::Block::weight`].
    pub weight: f32,
    pub origin: Option<isakit_ir::Block>,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: Kind,
    pub args: Words,
    pub results: SmallVec<[VReg; 2]>,
    /// The nodes that were made since the last statement. Those that need a register are computed here.
    pub nodes: Range<u32>,
    pub span: Option<Point>,
}

#[derive(Debug)]
pub enum Kind {
    /// Only places its nodes.
    Compute,
    /// Computes one of [`Body::repeated`] here, if it needs a register.
    Again(NodeId),
    /// A load that must happen here, whether or not its value is used.
    VolatileLoad,
    Store(MemoryId, Width),
    /// Gives its argument as a word of which nothing is known.
    Hold,
    /// Links of a [`crate::target::Goal::Chain`], each on a word from the first half of the arguments and one from the second.
    Chain(Op),
    Fused(usize),
    Service(Port),
    /// The function's start: its results arrive in these registers.
    Enter(Vec<Reg>),
    Call {
        callee: Destination,
        clobbers: RegSet,
        arguments: Vec<Reg>,
        results: Vec<Reg>,
    },
    Return(Vec<Reg>),
    Assembly {
        assembly: Arc<Assembly>,
        inputs: Vec<Site>,
        outputs: Vec<Site>,
    },
    /// Leaves each argument in a register.
    Set(Vec<Reg>),
    /// No code, but no load is put off past it.
    Barrier,
    /// Its argument is a comparison.
    Branch,
    /// Its argument is an address, which the template takes at that site.
    JumpTo(TemplateId, Site),
}

impl Kind {
    /// Whether a load may not be moved past it.
    pub fn is_barrier(&self) -> bool {
        !matches!(self, Kind::Compute | Kind::Again(_) | Kind::Hold | Kind::Chain(_) | Kind::Fused(_))
    }
}

/// Keeps the reachable blocks of `order`, and gives each branch to a shared block one of its own to put copies in.
pub fn arrange(mut blocks: Vec<Block>, order: &[usize]) -> Vec<Block> {
    let mut predecessors = vec![0; blocks.len()];
    let mut reached = Vec::new();
    for &block in order {
        if reached.is_empty() || predecessors[block] > 0 {
            reached.push(block);
            blocks[block].exit.successors().iter().for_each(|&next| predecessors[next] += 1);
        }
    }
    // Sorting by these puts a forward edge's block just before its target, outside any loop that the edge leaves.
    let mut rank: Vec<(usize, usize)> = vec![(0, 0); blocks.len()];
    reached.iter().enumerate().for_each(|(position, &block)| rank[block] = (position, 1));
    let is_bare_edge =
        |block: &Block| block.params.is_empty() && block.statements.iter().all(|s| matches!(s.kind, Kind::Compute));
    for &block in reached.iter().skip(1).rev() {
        if let Exit::Jump(next, _) = blocks[block].exit
            && predecessors[block] == 1
            && predecessors[next] > 1
            && rank[next] > rank[block]
            && is_bare_edge(&blocks[block])
        {
            rank[block] = (rank[next].0, 0);
        }
    }
    for block in reached.clone() {
        let Exit::Branch(mut targets) = blocks[block].exit else { continue };
        for target in targets.iter_mut().filter(|target| predecessors[**target] > 1) {
            rank.push(if rank[*target] > rank[block] { (rank[*target].0, 0) } else { (rank[block].0, 2) });
            reached.push(blocks.len());
            let weight = blocks[block].weight.min(blocks[*target].weight) / 2.0;
            blocks.push(Block { exit: Exit::Jump(*target, Vec::new()), weight, ..Block::default() });
            *target = blocks.len() - 1;
        }
        blocks[block].exit = Exit::Branch(targets);
    }
    reached.sort_by_key(|&block| rank[block]);
    let mut position = vec![0; blocks.len()];
    reached.iter().enumerate().for_each(|(index, &block)| position[block] = index);
    let renumbered = reached.into_iter().map(|block| {
        let mut block = std::mem::take(&mut blocks[block]);
        block.exit.successors_mut().iter_mut().for_each(|next| *next = position[*next]);
        block
    });
    renumbered.collect()
}
