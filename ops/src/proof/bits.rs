//! Each bit of an expression as an ordered binary decision diagram, in which equal functions are one node.
//!
//! After Bryant, "Graph-Based Algorithms for Boolean Function Manipulation". The inputs' bits are interleaved, lowest
//! first, which keeps sums, comparisons and shifts by an input small.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::{Dag, Graph, Node, NodeId, Op};

type Bit = u32;
/// Least significant first.
type Bits = Vec<Bit>;

const FALSE: Bit = 0;
const TRUE: Bit = 1;

/// `None` if the diagrams take more steps than this, or an operator has none.
pub fn are_equal<L: Copy + Eq + Hash>(graph: &Dag<L>, x: NodeId, y: NodeId, max_steps: usize) -> Option<bool> {
    let constants = vec![(u64::MAX, [FALSE; 2]), (u64::MAX, [TRUE; 2])];
    let mut diagrams = Diagrams { nodes: constants, max_steps, ..Diagrams::default() };
    Some(diagrams.of(graph, x)? == diagrams.of(graph, y)?)
}

#[derive(Default)]
struct Diagrams {
    /// The variable that each tests, and where it leads if that is clear or set.
    nodes: Vec<(u64, [Bit; 2])>,
    numbers: FxHashMap<(u64, [Bit; 2]), Bit>,
    choices: FxHashMap<[Bit; 3], Bit>,
    of_node: FxHashMap<NodeId, Bits>,
    max_steps: usize,
}

impl Diagrams {
    fn of<L: Copy + Eq + Hash>(&mut self, graph: &Dag<L>, node: NodeId) -> Option<Bits> {
        if let Some(bits) = self.of_node.get(&node) {
            return Some(bits.clone());
        }
        let width = graph.width(node);
        let bits = match graph.node(node) {
            Node::Const(bits) => (0..width).map(|place| (bits >> place & 1) as Bit).collect(),
            Node::Leaf(_) => {
                (0..width).map(|place| self.test(u64::from(place) << 32 | u64::from(node.0), [FALSE, TRUE])).collect()
            }
            Node::Op(op, [x, y, z]) => {
                let args = [self.of(graph, x)?, self.of(graph, y)?, self.of(graph, z)?];
                self.operation(op, args, width as usize)?
            }
        };
        Some(self.of_node.entry(node).or_insert(bits).clone())
    }

    fn operation(&mut self, op: Op, [mut x, mut y, z]: [Bits; 3], width: usize) -> Option<Bits> {
        let top = x.len() - 1;
        match op {
            Op::And => x.iter().zip(y).map(|(&a, b)| self.choose(a, b, FALSE)).collect(),
            Op::Or => x.iter().zip(y).map(|(&a, b)| self.choose(a, TRUE, b)).collect(),
            Op::Xor => x.iter().zip(y).map(|(&a, b)| self.differ(a, b)).collect(),
            Op::Select => y.iter().zip(z).map(|(&a, b)| self.choose(x[0], a, b)).collect(),
            Op::ZExt | Op::SExt | Op::Trunc => {
                x.resize(width, if op == Op::SExt { x[top] } else { FALSE });
                Some(x)
            }
            Op::Add => Some(self.sum(&x, &y, FALSE)?.0),
            Op::Carry => Some(vec![self.sum(&x, &y, z[0])?.1]),
            Op::Overflow => {
                let sign = self.sum(&x, &y, z[0])?.0[top];
                let changed = [self.differ(x[top], sign)?, self.differ(y[top], sign)?];
                Some(vec![self.choose(changed[0], changed[1], FALSE)?])
            }
            Op::Sub => {
                let inverted = self.inverted(&y)?;
                Some(self.sum(&x, &inverted, TRUE)?.0)
            }
            Op::Mul => (0..width).try_fold(vec![FALSE; width], |total, place| {
                let shifted = std::iter::repeat_n(&FALSE, place).chain(&x).take(width);
                let term: Option<Bits> = shifted.map(|&bit| self.choose(y[place], bit, FALSE)).collect();
                Some(self.sum(&total, &term?, FALSE)?.0)
            }),
            Op::Shl | Op::LShr | Op::AShr => y.iter().enumerate().try_fold(x, |value, (power, &is_set)| {
                let (by, fill) = (1usize << power.min(8), if op == Op::AShr { value[top] } else { FALSE });
                let source = |place: usize| if op == Op::Shl { place.checked_sub(by) } else { Some(place + by) };
                let moved = |place| source(place).and_then(|source| value.get(source)).copied().unwrap_or(fill);
                (0..width).map(|place| self.choose(is_set, moved(place), value[place])).collect()
            }),
            _ if op.is_comparison() => {
                if op.is_signed() {
                    std::mem::swap(&mut x[top], &mut y[top]);
                }
                let when_equal = Bit::from(matches!(op, Op::Eq | Op::ULe | Op::SLe));
                let decide = |so_far, (&a, b): (&Bit, Bit)| {
                    let differs = self.differ(a, b)?;
                    self.choose(differs, if op.is_commutative() { when_equal ^ TRUE } else { b }, so_far)
                };
                Some(vec![x.iter().zip(y).try_fold(when_equal, decide)?])
            }
            _ => None,
        }
    }

    /// With its carry out.
    fn sum(&mut self, x: &[Bit], y: &[Bit], mut carry: Bit) -> Option<(Bits, Bit)> {
        let mut sum = Bits::new();
        for (&a, &b) in x.iter().zip(y) {
            let differs = self.differ(a, b)?;
            sum.push(self.differ(differs, carry)?);
            carry = self.choose(differs, carry, a)?;
        }
        Some((sum, carry))
    }

    fn inverted(&mut self, x: &[Bit]) -> Option<Bits> {
        x.iter().map(|&bit| self.choose(bit, FALSE, TRUE)).collect()
    }

    fn differ(&mut self, x: Bit, y: Bit) -> Option<Bit> {
        let opposite = self.choose(y, FALSE, TRUE)?;
        self.choose(x, opposite, y)
    }

    fn choose(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Option<Bit> {
        let all = [condition, then, otherwise];
        match all {
            [TRUE, ..] => return Some(then),
            [_, TRUE, FALSE] => return Some(condition),
            _ if condition == FALSE || then == otherwise => return Some(otherwise),
            _ if let Some(&known) = self.choices.get(&all) => return Some(known),
            _ => (self.choices.len() < self.max_steps).then_some(())?,
        }
        let variable = all.iter().map(|&bit| self.nodes[bit as usize].0).min()?;
        let mut given = |side: usize| {
            let [condition, then, otherwise] = all.map(|bit| match self.nodes[bit as usize] {
                (own, sides) if own == variable => sides[side],
                _ => bit,
            });
            self.choose(condition, then, otherwise)
        };
        let sides = [given(0)?, given(1)?];
        let result = if sides[0] == sides[1] { sides[0] } else { self.test(variable, sides) };
        Some(*self.choices.entry(all).or_insert(result))
    }

    fn test(&mut self, variable: u64, sides: [Bit; 2]) -> Bit {
        *self.numbers.entry((variable, sides)).or_insert_with(|| {
            self.nodes.push((variable, sides));
            self.nodes.len() as Bit - 1
        })
    }
}
