//! Instructions that do several operators at once. They are known by what they compute, however that is written.

use isakit_ops::{Build, Dag, Graph, Node, NodeId, Op, Width, are_provably_equal, mask};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::catalogue::Purpose;
use super::rules::Table;
use super::{Goal, Site, Target, TemplateId};
use crate::graph::{Atom, WordGraph};

pub const MAX_INPUTS: usize = 4;
/// Expressions are tried on this many sets of inputs before a proof is sought.
const TRIALS: usize = 24;

/// For each of an instruction's inputs, which of an expression's it is.
pub type Order = SmallVec<[usize; MAX_INPUTS]>;

/// What is looked up: the number of inputs, the one that is a condition, and the result's width and its value in the
/// first trial.
pub type Fingerprint = (usize, Option<usize>, Width, u128);

#[derive(Debug, Default)]
pub struct Fusions {
    pub rules: Table,
    pub most_inputs: usize,
    /// Whether any chooses between values.
    pub chooses: bool,
    meanings: Vec<(Dag<usize>, NodeId)>,
    candidates: FxHashMap<Fingerprint, Vec<(usize, Order)>>,
    /// For each number of inputs, those that choose, with their inputs in every order.
    choosers: [Vec<(usize, Order)>; MAX_INPUTS + 1],
}

/// An instruction may also compute a narrow value, in the low bits of its result.
pub fn fusable_widths(word: Width) -> impl Iterator<Item = Width> {
    [8, 16, 32].into_iter().filter(move |&width| width < word).chain([word])
}

/// The value of an input in a trial. In the later ones it is small, or at an edge, or like another.
pub fn trial_input(trial: usize, input: usize, width: Width) -> u128 {
    let scattered =
        ((trial * MAX_INPUTS + input + 1) as u128).pow(3).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835) >> 60;
    let edges = [0, 1, 5, 200, u128::MAX, u128::MAX - 300, 1 << (width - 1), mask(width) >> 1];
    (if trial < TRIALS / 3 { scattered } else { edges[(scattered >> 20) as usize % edges.len()] }) & mask(width)
}

impl Target {
    /// A large description has too many instructions to study them all.
    pub fn fusions(&self) -> &Fusions {
        self.fusions.get_or_init(|| {
            let mut fusions = Fusions::default();
            if !self.machine.is_large() {
                self.templates_for(&[Purpose::Moves], &[])
                    .into_iter()
                    .for_each(|id| _ = self.add_fusion(&mut fusions, id));
            }
            fusions
        })
    }

    fn add_fusion(&self, fusions: &mut Fusions, id: TemplateId) -> Option<()> {
        let (template, word) = (&self.templates[id], self.machine.word);
        let mut results = template.summary.writes.iter().filter(|write| !self.is_flag(write.0));
        let (&(output, value), None) = (results.next()?, results.next()) else { return None };
        let is_plain = template.summary.is_pure() && !template.summary.may_fault && !template.has_free_number();
        (is_plain && template.graph.width(value) == word).then_some(())?;
        let (mut meaning, mut inputs) = (Dag::default(), Vec::new());
        let root = self.transcribe(&template.graph, value, &mut meaning, &mut inputs, &mut FxHashMap::default())?;
        let operators = Vec::from_iter((0..meaning.len() as u32).filter_map(|node| operator(&meaning, NodeId(node))));
        let is_fused = operators.len() > 1 && !operators.iter().any(|op| op.is_division());
        (is_fused && (1..=MAX_INPUTS).contains(&inputs.len()) && self.is_usable(id)).then_some(())?;
        let index = fusions.meanings.len();
        self.add_rule(&mut fusions.rules, Goal::Fused(index), id, None, &inputs, Some(output))?;
        for order in orders(inputs.len()) {
            fusions.choosers[inputs.len()].extend(operators.contains(&Op::Select).then(|| (index, order.clone())));
            for condition in std::iter::once(None).chain((0..inputs.len()).map(Some)) {
                let mut input =
                    |input: usize| trial_input(0, order[input], if condition == Some(order[input]) { 1 } else { word });
                let result = meaning.evaluate(root, &mut input);
                for width in fusable_widths(word) {
                    let fingerprint = (inputs.len(), condition, width, result & mask(width));
                    fusions.candidates.entry(fingerprint).or_default().push((index, order.clone()));
                }
            }
        }
        fusions.most_inputs = fusions.most_inputs.max(inputs.len());
        fusions.chooses |= operators.contains(&Op::Select);
        fusions.meanings.push((meaning, root));
        Some(())
    }

    /// `None` unless the value depends on nothing but words in registers, which are added to `inputs`.
    fn transcribe(
        &self,
        graph: &WordGraph,
        value: NodeId,
        meaning: &mut Dag<usize>,
        inputs: &mut Vec<NodeId>,
        done: &mut FxHashMap<NodeId, NodeId>,
    ) -> Option<NodeId> {
        let width = graph.width(value);
        let copy = match graph.node(value) {
            _ if let Some(&copy) = done.get(&value) => copy,
            Node::Const(bits) => meaning.constant(width, bits),
            Node::Leaf(Atom::Input(Site::Fixed(reg))) if self.registers.stack_pointer.contains(&reg) => return None,
            Node::Leaf(Atom::Input(_)) if width == self.machine.word => {
                inputs.push(value);
                meaning.leaf(inputs.len() - 1, width)
            }
            Node::Leaf(_) => return None,
            Node::Op(op, args) => {
                let [x, y, z] = args.map(|arg| self.transcribe(graph, arg, meaning, inputs, done));
                meaning.build_raw(op, width, &[x?, y?, z?])
            }
        };
        Some(*done.entry(value).or_insert(copy))
    }
}

impl Fusions {
    pub fn candidates(&self, fingerprint: Fingerprint) -> &[(usize, Order)] {
        self.candidates.get(&fingerprint).map_or(&[], Vec::as_slice)
    }

    pub fn choosers(&self, inputs: usize) -> &[(usize, Order)] {
        &self.choosers[inputs]
    }

    /// Whether one counts the zeros above the highest one of a word.
    pub fn counts_leading_zeros(&self) -> bool {
        self.meanings.iter().any(|(meaning, root)| {
            let word = meaning.width(*root);
            (0..word).all(|zeros| meaning.evaluate(*root, &mut |_| 1 << (word - 1 - zeros) | 1) == zeros.into())
        })
    }

    pub fn cost(&self, index: usize) -> u32 {
        self.rules[&Goal::Fused(index)][0].cost
    }

    /// The first of the candidates that provably computes `root` from these nodes of its graph.
    pub fn find(
        &self,
        candidates: &[(usize, Order)],
        graph: &mut Dag<usize>,
        root: NodeId,
        leaves: &[NodeId],
        patience: &mut u32,
    ) -> Option<(usize, Order)> {
        let widths = Vec::from_iter(leaves.iter().map(|&leaf| graph.width(leaf)));
        let computes_it = |(index, order): &&(usize, Order)| {
            let (meaning, own) = &self.meanings[*index];
            let mut input =
                |graph: &mut Dag<usize>, input: usize, width| graph.resize(leaves[order[input]], width, false);
            let own = meaning.copy_into(*own, graph, &mut vec![None; meaning.len()], &mut input);
            let own = graph.resize(own, graph.width(root), false);
            let agree = |trial| {
                let [first, second] =
                    [root, own].map(|node| graph.evaluate(node, &mut |leaf| trial_input(trial, leaf, widths[leaf])));
                first == second
            };
            (0..TRIALS).all(agree) && are_provably_equal(graph, root, own, patience)
        };
        candidates.iter().find(computes_it).cloned()
    }
}

/// Changes of width do not count, and nor does keeping the bits of a shift's amount.
fn operator(graph: &Dag<usize>, node: NodeId) -> Option<Op> {
    let Node::Op(op, [_, y, _]) = graph.node(node) else { return None };
    let is_amount = op == Op::And && graph.as_const(y) == Some((graph.width(node) - 1).into());
    (op.arity() > 1 && !is_amount).then_some(op)
}

/// Every order of so many things.
fn orders(count: usize) -> Vec<Order> {
    let with =
        |order: &Order, at: usize, new: usize| order[..at].iter().chain(&[new]).chain(&order[at..]).copied().collect();
    (0..count).fold(vec![Order::new()], |orders, new| {
        orders.iter().flat_map(|order| (0..=new).map(move |at| with(order, at, new))).collect()
    })
}
