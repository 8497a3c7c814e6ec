//! Rewriting never changes a value, and brings the usual spellings of one operation together.

use isakit_ops::{Build, Dag, NodeId, Op, Width, eval, known_bits, mask};

type Graph = Dag<usize>;

const LEAVES: usize = 2;

/// An expression as written, and the same one built through the rules.
#[derive(Clone, Copy)]
struct Pair {
    raw: NodeId,
    built: NodeId,
}

struct Generator {
    rng: fastrand::Rng,
    graph: Graph,
    made: Vec<(Width, Pair)>,
    widths: [Width; 4],
}

impl Generator {
    fn number(&mut self, width: Width) -> u128 {
        let top = 1 << (width - 1);
        let choices = [0, 1, 2, u128::MAX, top, top - 1, (width / 2).into(), (width - 1).into(), self.rng.u128(..)];
        choices[self.rng.usize(..choices.len())] & mask(width)
    }

    fn expression(&mut self, width: Width, depth: u32) -> Pair {
        let earlier: Vec<Pair> = self.made.iter().filter(|made| made.0 == width).map(|made| made.1).collect();
        if let Some(pair) = self.rng.choice(earlier).filter(|_| self.rng.u8(..4) == 0) {
            return pair;
        }
        let op = self.rng.choice(Op::ALL).unwrap();
        let other = self.rng.choice(self.widths).unwrap();
        let operand_widths = match op {
            _ if depth == 0 || self.rng.u8(..5) == 0 => return self.leaf(width),
            Op::ZExt | Op::SExt if other < width => vec![other],
            Op::Trunc if other > width => vec![other],
            Op::Select => vec![1, width, width],
            Op::Carry | Op::Overflow if width == 1 => vec![other, other, 1],
            _ if op.is_comparison() && width == 1 => vec![other, other],
            _ if op.arity() == 2 && !op.is_comparison() => vec![width, width],
            _ => return self.expression(width, depth),
        };
        let args: Vec<Pair> = operand_widths.into_iter().map(|width| self.expression(width, depth - 1)).collect();
        let (raw, built): (Vec<_>, Vec<_>) = args.iter().map(|pair| (pair.raw, pair.built)).unzip();
        let pair = Pair { raw: self.graph.build_raw(op, width, &raw), built: self.graph.build(op, width, &built) };
        self.made.push((width, pair));
        pair
    }

    fn leaf(&mut self, width: Width) -> Pair {
        let bits = self.number(width);
        let node = match self.rng.bool() {
            true => self.graph.constant(width, bits),
            false => self.graph.leaf(self.rng.usize(..LEAVES), width),
        };
        Pair { raw: node, built: node }
    }
}

#[test]
fn rules_and_known_bits_agree_with_evaluation() {
    for seed in 0..150_000 {
        let widths = if seed % 4 == 0 { [1, 8, 32, 64] } else { [1, 2, 4, 8] };
        let mut random =
            Generator { rng: fastrand::Rng::with_seed(seed), graph: Graph::default(), made: Vec::new(), widths };
        let width = random.rng.choice(widths).unwrap();
        let Pair { raw, built } = random.expression(width, 1 + seed as u32 % 3);
        let known = known_bits(&random.graph, built);
        for _ in 0..8 {
            let inputs: [u128; LEAVES] = std::array::from_fn(|_| random.number(widths[3]));
            let [expected, actual] = [raw, built].map(|node| random.graph.evaluate(node, &mut |leaf| inputs[leaf]));
            assert_eq!(actual, expected, "seed {seed}, inputs {inputs:?}: {:?}", random.graph);
            assert_eq!((actual & known.zeros, !actual & known.ones), (0, 0), "known bits, seed {seed}");
        }
    }
}

#[test]
fn operators_match_the_hosts_on_all_bytes() {
    for (x, y) in (0..=255u8).flat_map(|x| (0..=255u8).map(move |y| (x, y))) {
        let (a, b) = (x as i8, y as i8);
        let at = |op: Op, to| {
            let narrow = eval(op, 8, to, [u32::from(x), u32::from(y), 1]);
            assert_eq!(u128::from(narrow), eval(op, 8, to, [u128::from(x), u128::from(y), 1]));
            narrow as u8
        };
        assert_eq!(at(Op::Sub, 8), x.wrapping_sub(y));
        assert_eq!(at(Op::SMulHigh, 8), ((i16::from(a) * i16::from(b)) >> 8) as u8);
        assert_eq!(at(Op::UDiv, 8), x.checked_div(y).unwrap_or(255));
        assert_eq!(at(Op::SDiv, 8), if b == 0 { 255 } else { a.wrapping_div(b) as u8 });
        assert_eq!(at(Op::SRem, 8), if b == 0 { x } else { a.wrapping_rem(b) as u8 });
        assert_eq!(at(Op::Shl, 8), x.checked_shl(y.into()).unwrap_or(0));
        assert_eq!(at(Op::AShr, 8), (a >> y.min(7)) as u8);
        assert_eq!(at(Op::SLe, 1), u8::from(a <= b));
        assert_eq!(at(Op::Carry, 1), u8::from(u16::from(x) + u16::from(y) + 1 > 255));
        assert_eq!(at(Op::Overflow, 1), u8::from(i8::try_from(i16::from(a) + i16::from(b) + 1).is_err()));
    }
}

#[test]
fn the_flags_of_a_subtraction_become_comparisons() {
    let mut graph = Graph::default();
    let (x, y, one) = (graph.leaf(0, 16), graph.leaf(1, 16), graph.constant(1, 1));
    let inverted = graph.not(y);
    let sum = graph.binary(Op::Add, x, inverted);
    let sum = graph.binary_const(Op::Add, sum, 1);
    let zero = graph.binary_const(Op::Eq, sum, 0);
    let negative = graph.slice(sum, 15, 1);
    let [carry, overflow] = [Op::Carry, Op::Overflow].map(|op| graph.build(op, 1, &[x, inverted, one]));
    let less = graph.binary(Op::Ne, negative, overflow);
    let not_zero = graph.not(zero);
    assert_eq!(graph.binary(Op::Or, less, zero), graph.binary(Op::SLe, x, y));
    assert_eq!(graph.binary(Op::And, carry, not_zero), graph.binary(Op::ULt, y, x));
}
