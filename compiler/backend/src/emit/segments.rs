//! A function's finished code, as the graph that layout works on.

use super::instruction::Instruction;
use crate::mir::{Block, Exit};

pub struct Segment {
    pub code: Vec<Instruction>,
    pub exit: Exit<()>,
    pub weight: f32,
    /// Of a branch's two edges.
    pub side_weights: [f32; 2],
    /// Whether the frame stands when it begins, and when it ends.
    pub is_framed: [bool; 2],
}

/// The first segments are the function's blocks.
pub struct Segments {
    pub all: Vec<Segment>,
    /// Those that are needed, in reverse postorder.
    pub kept: Vec<usize>,
}

impl Segments {
    pub fn new(blocks: &[Block], code: Vec<Vec<Instruction>>) -> Segments {
        let segment = |(block, code): (&Block, _)| {
            let (exit, side_weights) = match &block.exit {
                Exit::Jump(next, _) => (Exit::Jump(*next, Vec::new()), [0.0; 2]),
                Exit::Branch(sides) => (Exit::Branch(*sides), sides.map(|side| blocks[side].weight)),
                Exit::Table(table) => (Exit::Table(table.clone()), [0.0; 2]),
                Exit::Stop => (Exit::Stop, [0.0; 2]),
            };
            Segment { code, exit, weight: block.weight, side_weights, is_framed: [true; 2] }
        };
        Segments { all: blocks.iter().zip(code).map(segment).collect(), kept: (0..blocks.len()).collect() }
    }

    pub fn successors(&self, segment: usize) -> &[usize] {
        self.all[segment].exit.successors()
    }

    /// Where each segment stands in this order.
    pub fn positions(&self, order: &[usize]) -> Vec<usize> {
        let mut positions = vec![0; self.all.len()];
        order.iter().enumerate().for_each(|(position, &segment)| positions[segment] = position);
        positions
    }

    /// An empty segment stands for the one that it jumps to. A loop of them keeps one, to jump to itself.
    pub fn skip_empty(&mut self) {
        let mut forward: Vec<usize> = (0..self.all.len()).collect();
        let resolve = |forward: &[usize], segment| {
            let steps = std::iter::successors(Some(segment), |&at| Some(forward[at]).filter(|&next| next != at));
            steps.last().unwrap_or(segment)
        };
        for &segment in self.kept[1..].iter().rev().filter(|&&segment| self.all[segment].code.is_empty()) {
            if let Exit::Jump(next, _) = self.all[segment].exit {
                forward[segment] = resolve(&forward, next);
            }
        }
        self.kept.retain(|&segment| forward[segment] == segment);
        for &segment in &self.kept {
            self.all[segment].exit.successors_mut().iter_mut().for_each(|next| *next = resolve(&forward, *next));
        }
    }
}
