//! Which bits of a value are certain, found by looking a few operators deep.

use crate::{Build, Graph, Op, Shape, Width, mask, to_signed};

/// How far the analyses look, which bounds their cost per rewrite.
const DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Known {
    pub zeros: u128,
    pub ones: u128,
}

impl Known {
    /// The largest unsigned value that fits what is known.
    pub fn max(self, width: Width) -> u128 {
        !self.zeros & mask(width)
    }

    fn at_most(max: u128, width: Width) -> Known {
        Known { zeros: mask(width) & !mask(128 - max.leading_zeros()), ones: 0 }
    }

    fn multiple_of(mut self, log2: u32, width: Width) -> Known {
        self.zeros |= mask(log2.min(width));
        self
    }
}

pub fn known_bits<G: Graph>(graph: &G, value: G::Value) -> Known {
    known_within(graph, value, DEPTH)
}

/// How many of the top bits are certainly equal; at least 1.
pub fn sign_bits<G: Graph>(graph: &G, value: G::Value) -> Width {
    let width = graph.width(value);
    let by_shape = match graph.shape(value) {
        Shape::Op(Op::SExt, [x, ..]) => width - graph.width(x) + 1,
        Shape::Op(Op::AShr, [_, y, _]) => graph.as_const(y).map_or(1, |by| by.min((width - 1).into()) as Width + 1),
        _ => 1,
    };
    let known = known_bits(graph, value);
    let leading = |bits: u128| (bits << (128 - width)).leading_ones();
    by_shape.max(leading(known.zeros)).max(leading(known.ones))
}

fn known_within<G: Graph>(graph: &G, value: G::Value, depth: u32) -> Known {
    let width = graph.width(value);
    let all = mask(width);
    let (op, [x, y, z]) = match graph.shape(value) {
        Shape::Const(bits) => return Known { zeros: !bits & all, ones: bits },
        Shape::Opaque => return graph.known_of_opaque(value),
        Shape::Op(_, _) if depth == 0 => return Known::default(),
        Shape::Op(op, args) => (op, args),
    };
    let of = |operand| known_within(graph, operand, depth - 1);
    let both = |known: Known, change: &dyn Fn(u128) -> u128| Known {
        zeros: change(known.zeros) & all,
        ones: change(known.ones) & all,
    };
    let amount = || graph.as_const(y).filter(|&by| by < width.into()).map(|by| by as u32);
    match op {
        Op::And | Op::Or | Op::Xor => {
            let (a, b) = (of(x), of(y));
            match op {
                Op::And => Known { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
                Op::Or => Known { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
                _ => Known { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros },
            }
        }
        Op::Add | Op::Sub | Op::Mul => {
            let (a, b) = (of(x), of(y));
            let (low_a, low_b) = (a.zeros.trailing_ones(), b.zeros.trailing_ones());
            let (max, low) = match op {
                Op::Add => (a.max(width).saturating_add(b.max(width)), low_a.min(low_b)),
                Op::Mul => (a.max(width).saturating_mul(b.max(width)), low_a + low_b),
                _ => (all, low_a.min(low_b)),
            };
            Known::at_most(max, width).multiple_of(low, width)
        }
        Op::Shl => match amount() {
            Some(by) => both(of(x), &|bits| bits << by).multiple_of(by, width),
            None => Known::default(),
        },
        Op::LShr => {
            let (a, by) = (of(x), amount());
            let bound = Known::at_most(a.max(width) >> by.unwrap_or(0), width);
            by.map_or(bound, |by| Known { zeros: a.zeros >> by | bound.zeros, ones: a.ones >> by })
        }
        Op::AShr => match amount() {
            Some(by) => both(of(x), &|bits| (to_signed(bits, width) >> by) as u128),
            None => Known::default(),
        },
        Op::UDiv | Op::URem => match graph.as_const(y) {
            Some(0) | None => Known::default(),
            Some(divisor) if op == Op::UDiv => Known::at_most(of(x).max(width) / divisor, width),
            Some(divisor) => Known::at_most(divisor - 1, width),
        },
        Op::ZExt => {
            let a = of(x);
            Known { zeros: a.zeros | all & !mask(graph.width(x)), ones: a.ones }
        }
        Op::SExt => both(of(x), &|bits| to_signed(bits, graph.width(x)) as u128),
        Op::Trunc => both(of(x), &|bits| bits),
        Op::Select => {
            let (a, b) = (of(y), of(z));
            Known { zeros: a.zeros & b.zeros, ones: a.ones & b.ones }
        }
        _ => Known::default(),
    }
}
