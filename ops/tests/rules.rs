//! Each rewrite rule, in an expression that it applies to, for every constant and every input at a small width.

use std::collections::{BTreeMap, BTreeSet};

use isakit_ops::{Build, Dag, Graph, NodeId, Op, Shape, Width};

const SOURCES: [&str; 4] = [
    include_str!("../src/rewrite/arithmetic.rs"),
    include_str!("../src/rewrite/bitwise.rs"),
    include_str!("../src/rewrite/compare.rs"),
    include_str!("../src/rewrite/resize.rs"),
];

/// Widths are 1 bit, this, and twice this.
const NARROW: Width = 2;
const WIDE: Width = 2 * NARROW;
/// Of all the inputs and constants of one expression together.
const MAX_BITS: Width = 16;
/// How many different expressions each rule is checked in, if there are so many.
const EXAMPLES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tree {
    Input(Width, usize),
    Constant(Width, usize),
    Op(Width, usize, Vec<Tree>),
}

/// A graph that notes which rules apply.
#[derive(Default)]
struct Watched {
    dag: Dag<(Width, usize)>,
    rules: BTreeSet<&'static str>,
}

impl Graph for Watched {
    type Value = NodeId;

    fn width(&self, value: NodeId) -> Width {
        self.dag.width(value)
    }

    fn shape(&self, value: NodeId) -> Shape<NodeId> {
        self.dag.shape(value)
    }

    fn intern_const(&mut self, width: Width, bits: u128) -> NodeId {
        self.dag.intern_const(width, bits)
    }

    fn intern_op(&mut self, op: Op, width: Width, args: [NodeId; 3]) -> NodeId {
        self.dag.intern_op(op, width, args)
    }

    fn observe(&mut self, rewrite: isakit_ops::Rewrite<NodeId>) {
        // Folding is the evaluation that the others are checked against.
        self.rules.extend((rewrite.rule != "fold-constants").then_some(rewrite.rule));
    }
}

type Leaves = Vec<(Width, usize)>;

fn op(op: Op, width: Width, operands: &[&Tree]) -> Tree {
    let index = Op::ALL.iter().position(|&other| other == op).unwrap();
    Tree::Op(width, index, operands.iter().copied().cloned().collect())
}

impl Tree {
    fn random(rng: &mut fastrand::Rng, width: Width, depth: u32) -> Tree {
        let (operator, other) = (rng.choice(Op::ALL).unwrap(), rng.choice([1, NARROW, WIDE]).unwrap());
        let widths = match operator {
            _ if depth == 0 || rng.u8(..3) == 0 => {
                return if rng.u8(..5) < 3 {
                    Tree::Input(width, rng.usize(..2))
                } else {
                    Tree::Constant(width, rng.usize(..3))
                };
            }
            Op::ZExt | Op::SExt if other < width => vec![other],
            Op::Trunc if other > width => vec![other],
            Op::Select => vec![1, width, width],
            Op::Carry | Op::Overflow if width == 1 => vec![other, other, 1],
            _ if operator.is_comparison() && width == 1 => vec![other, other],
            _ if operator.arity() == 2 && !operator.is_comparison() && !operator.is_float() => vec![width, width],
            _ => return Tree::random(rng, width, depth),
        };
        let operands = Vec::from_iter(widths.into_iter().map(|width| Tree::random(rng, width, depth - 1)));
        op(operator, width, &Vec::from_iter(&operands))
    }

    /// Its inputs and its constants.
    fn leaves(&self) -> [Leaves; 2] {
        let (mut leaves, mut pending) = ([BTreeSet::new(), BTreeSet::new()], vec![self]);
        while let Some(tree) = pending.pop() {
            match tree {
                &Tree::Input(width, name) => drop(leaves[0].insert((width, name))),
                &Tree::Constant(width, name) => drop(leaves[1].insert((width, name))),
                Tree::Op(.., operands) => pending.extend(operands),
            }
        }
        leaves.map(Vec::from_iter)
    }

    /// As written, and through the rules.
    fn build(&self, graph: &mut Watched, constants: &Leaves, bits: u128) -> [NodeId; 2] {
        match self {
            &Tree::Input(width, name) => [graph.dag.leaf((width, name), width); 2],
            &Tree::Constant(width, name) => [graph.constant(width, field(constants, (width, name), bits)); 2],
            Tree::Op(width, index, operands) => {
                let (raw, built): (Vec<_>, Vec<_>) =
                    operands.iter().map(|it| it.build(graph, constants, bits).into()).unzip();
                [graph.build_raw(Op::ALL[*index], *width, &raw), graph.build(Op::ALL[*index], *width, &built)]
            }
        }
    }

    /// Gives the rules that applied.
    fn check_exhaustively(&self) -> BTreeSet<&'static str> {
        let ([inputs, constants], mut graph) = (self.leaves(), Watched::default());
        for constant_bits in 0..1 << bits_in(&constants) {
            let [raw, built] = self.build(&mut graph, &constants, constant_bits);
            for input_bits in (0..1 << bits_in(&inputs)).filter(|_| raw != built) {
                let [expected, actual] =
                    [raw, built].map(|node| graph.dag.evaluate(node, &mut |leaf| field(&inputs, leaf, input_bits)));
                assert_eq!(actual, expected, "{self:?}, constants {constant_bits:#x}, inputs {input_bits:#x}");
            }
        }
        graph.rules
    }
}

fn bits_in(leaves: &[(Width, usize)]) -> Width {
    leaves.iter().map(|leaf| leaf.0).sum()
}

/// The part of `bits` that one of the leaves takes.
fn field(leaves: &[(Width, usize)], leaf: (Width, usize), bits: u128) -> u128 {
    bits >> bits_in(&leaves[..leaves.binary_search(&leaf).unwrap()]) & isakit_ops::mask(leaf.0)
}

/// Those that are too particular to be met by chance.
fn rare_expressions() -> Vec<Tree> {
    let ([x, y], [a, b, c]) = ([0, 1].map(|it| Tree::Input(WIDE, it)), [0, 1, 2].map(|it| Tree::Constant(WIDE, it)));
    let (carry, wide) =
        (Tree::Constant(1, 0), |operator, left: &Tree, right: &Tree| op(operator, WIDE, &[left, right]));
    let sign = op(Op::SLt, 1, &[&wide(Op::Sub, &x, &y), &a]);
    let product = |extension| {
        let [p, q] = [0, 1].map(|name| op(extension, WIDE, &[&Tree::Input(NARROW, name)]));
        op(Op::Trunc, NARROW, &[&wide(Op::LShr, &wide(Op::Mul, &p, &q), &a)])
    };
    vec![
        op(Op::Xor, 1, &[&sign, &op(Op::Overflow, 1, &[&x, &wide(Op::Xor, &y, &b), &carry])]),
        product(Op::ZExt),
        product(Op::SExt),
        wide(Op::Add, &wide(Op::Add, &x, &wide(Op::Xor, &y, &a)), &b),
        wide(Op::And, &wide(Op::Or, &wide(Op::And, &x, &a), &b), &c),
        op(Op::SExt, WIDE, &[&op(Op::Trunc, NARROW, &[&wide(Op::AShr, &x, &a)])]),
        op(Op::Or, 1, &[&op(Op::ULt, 1, &[&x, &y]), &op(Op::Eq, 1, &[&x, &y])]),
    ]
}

#[test]
fn every_rule_holds_for_all_constants_and_inputs() {
    let mut checked = BTreeMap::<&str, BTreeSet<Tree>>::new();
    let mut check = |tree: Tree, rules: BTreeSet<&'static str>| {
        if rules.is_empty() || rules.iter().any(|rule| checked.get(rule).is_none_or(|trees| trees.len() < EXAMPLES)) {
            tree.check_exhaustively()
                .into_iter()
                .for_each(|rule| checked.entry(rule).or_default().extend([tree.clone()]));
        }
    };
    rare_expressions().into_iter().for_each(|tree| check(tree, BTreeSet::new()));
    for seed in 0..300_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let width = rng.choice([1, NARROW, WIDE, WIDE]).unwrap();
        let (tree, mut graph) = (Tree::random(&mut rng, width, 2 + u32::from(seed % 4 == 0)), Watched::default());
        let [inputs, constants] = tree.leaves();
        tree.build(&mut graph, &constants, rng.u128(..));
        if !graph.rules.is_empty() && bits_in(&inputs) + bits_in(&constants) <= MAX_BITS {
            check(tree, graph.rules);
        }
    }
    let named = SOURCES.iter().flat_map(|source| source.split("(\"").skip(1)).filter_map(|rest| rest.split('"').next());
    let missed = Vec::from_iter(named.filter(|name| !checked.contains_key(name)));
    assert!(missed.is_empty() && !checked.is_empty(), "no expression was found for {missed:?}");
}
