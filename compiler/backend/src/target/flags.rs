//! Rules that pass through flags: a comparison with its jump, and sums that carry from word to word.
//!
//! Descriptions spell flags in many ways, so these are found by running the semantics on edge and random operands and
//! comparing the truth table with that of each operator.

use isakit_ops::{Build, Graph, Node, NodeId, Op, eval};

use super::registers::Reg;
use super::{Goal, Site, Target, TemplateId, samples};
use crate::graph::Atom;

const COMPARISONS: [Op; 6] = [Op::Eq, Op::Ne, Op::ULt, Op::ULe, Op::SLt, Op::SLe];

/// A template that sets flags from two words.
struct Setter {
    template: TemplateId,
    operands: [NodeId; 2],
    /// Where it leaves a word as well.
    output: Option<(Site, NodeId)>,
    flags: Vec<(Reg, NodeId)>,
    flag_read: Option<Reg>,
}

/// One word of a long sum: its flag holds the carry or borrow, or with `inverted` the opposite.
#[derive(Clone, Copy, PartialEq)]
struct Carry {
    op: Op,
    flag: Reg,
    inverted: bool,
}

impl Target {
    pub(super) fn derive_flag_rules(&mut self) {
        let mut flag_jumps = Vec::new();
        for id in 0..self.templates.len() {
            let Some(condition) = self.jump_condition(id) else { continue };
            self.templates[id].inverse = self.find_inverse(id, condition);
            match self.patterns.node(condition) {
                _ if self.templates[id].reads.iter().all(|&site| self.is_flag(site)) => {
                    flag_jumps.push((id, condition))
                }
                Node::Op(op, [x, y, _]) if op.is_comparison() => {
                    self.add_rule(Goal::Branch(op), id, None, &[x, y], None);
                }
                _ => {}
            }
        }
        let setters: Vec<Setter> = (0..self.templates.len()).filter_map(|id| self.as_setter(id)).collect();
        for setter in setters.iter().filter(|setter| setter.flag_read.is_none()) {
            self.add_branches(setter, &flag_jumps);
        }
        for op in [Op::Add, Op::Sub, Op::LShr] {
            self.add_chain(op, &setters);
        }
    }

    /// The condition of a template that only jumps, conditionally, to an address that it is given.
    fn jump_condition(&self, id: TemplateId) -> Option<NodeId> {
        let template = &self.templates[id];
        let summary = &template.summary;
        let only_jumps = summary.writes.is_empty() && summary.stores.is_empty() && summary.calls.is_empty();
        template.target_operand(&self.patterns)?;
        summary.jump.map(|jump| jump.condition).filter(|&test| only_jumps && self.patterns.as_const(test).is_none())
    }

    fn find_inverse(&mut self, id: TemplateId, condition: NodeId) -> Option<TemplateId> {
        let opposite = self.patterns.not(condition);
        let reads = &self.templates[id].reads;
        let on_flags = reads.len() <= 8 && reads.iter().all(|&site| self.is_flag(site));
        let under = |test: NodeId, state: u128| {
            self.patterns.evaluate(test, &|node| {
                let Atom::Input(site) = self.patterns.as_atom(node)? else { return None };
                reads.iter().position(|&read| read == site).map(|bit| state >> bit & 1)
            })
        };
        let is_opposite = |test: NodeId| {
            test == opposite
                || on_flags
                    && (0..1 << reads.len())
                        .all(|state| under(test, state).is_some() && under(test, state) == under(opposite, state))
        };
        (0..self.templates.len()).find(|&other| {
            self.templates[other].bindings == self.templates[id].bindings
                && self.jump_condition(other).is_some_and(is_opposite)
                && self.templates[other].target_operand(&self.patterns)
                    == self.templates[id].target_operand(&self.patterns)
        })
    }

    fn as_setter(&mut self, id: TemplateId) -> Option<Setter> {
        let zero = self.patterns.word_const(0);
        let (graph, summary) = (&self.patterns, &self.templates[id].summary);
        let (flags, words): (Vec<_>, Vec<_>) = summary.writes.iter().copied().partition(|write| self.is_flag(write.0));
        if !summary.is_pure() || flags.is_empty() || words.len() > 1 {
            return None;
        }
        let (mut operands, mut flags_read) = (Vec::new(), Vec::new());
        for &(_, value) in &summary.writes {
            graph.walk(value, &mut |node| {
                let found = match graph.node(node) {
                    Node::Leaf(Atom::Input(site)) if self.is_flag(site) => &mut flags_read,
                    Node::Leaf(_) | Node::Op(Op::SExt | Op::ZExt, _) if self.is_operand(node) => &mut operands,
                    _ => return true,
                };
                if !found.contains(&node) {
                    found.push(node);
                }
                false
            });
        }
        let reg_of = |site| if let Site::Fixed(reg) = site { Some(reg) } else { None };
        let flag_read = match flags_read[..] {
            [] => None,
            [node] => {
                graph.as_atom(node).and_then(|atom| if let Atom::Input(site) = atom { reg_of(site) } else { None })
            }
            _ => return None,
        };
        let operands = match operands[..] {
            [x] if !graph.is_static(x) => [x, zero],
            [x, y] => [x, y],
            _ => return None,
        };
        let flags = flags.into_iter().filter_map(|(site, value)| Some((reg_of(site)?, value))).collect();
        Some(Setter { template: id, operands, output: words.first().copied(), flags, flag_read })
    }

    /// Whether a node is a whole word that an instruction is given: a register, a load or an extended number.
    fn is_operand(&self, node: NodeId) -> bool {
        let graph = &self.patterns;
        graph.width(node) == self.machine.word
            && (graph.as_atom(node).is_some()
                || graph.is_static(node) && graph.as_atom(graph.children(node)[0]).is_some())
    }

    /// Operand values to try. A second operand that is the constant zero stays so.
    fn cases(&self, setter: &Setter) -> Vec<(u128, u128)> {
        let constant = self.patterns.as_const(setter.operands[1]);
        samples(self.machine.word).into_iter().map(|(x, y)| (x, constant.unwrap_or(y))).collect()
    }

    fn run(&self, setter: &Setter, root: NodeId, (x, y): (u128, u128), flag: u128) -> Option<u128> {
        self.patterns.evaluate(root, &|node| match self.patterns.as_atom(node) {
            _ if node == setter.operands[0] => Some(x),
            _ if node == setter.operands[1] => Some(y),
            Some(Atom::Input(Site::Fixed(reg))) if Some(reg) == setter.flag_read => Some(flag),
            _ => None,
        })
    }

    fn add_branches(&mut self, setter: &Setter, jumps: &[(TemplateId, NodeId)]) {
        let (word, cases) = (self.machine.word, self.cases(setter));
        // Each case's flags are computed only if some comparison still fits.
        let mut states: Vec<Vec<Option<u128>>> = Vec::new();
        for &(jump, condition) in jumps {
            let mut fitting: Vec<(Op, bool)> = COMPARISONS.iter().flat_map(|&op| [(op, false), (op, true)]).collect();
            for (index, &(x, y)) in cases.iter().enumerate() {
                if index == states.len() {
                    states.push(setter.flags.iter().map(|flag| self.run(setter, flag.1, (x, y), 0)).collect());
                }
                let taken = self.patterns.evaluate(condition, &|node| {
                    let Atom::Input(Site::Fixed(reg)) = self.patterns.as_atom(node)? else { return None };
                    states[index][setter.flags.iter().position(|flag| flag.0 == reg)?]
                });
                fitting.retain(|&(op, swapped)| {
                    taken == Some(eval(op, word, 1, if swapped { [y, x, 0] } else { [x, y, 0] }))
                });
                if fitting.is_empty() {
                    break;
                }
            }
            let [x, y] = setter.operands;
            let output = setter.output.map(|output| output.0).filter(|site| matches!(site, Site::Operand(_)));
            for (op, swapped) in fitting.into_iter().filter(|&(op, swapped)| !(swapped && op.is_commutative())) {
                self.add_rule(
                    Goal::Branch(op),
                    setter.template,
                    Some(jump),
                    &if swapped { [y, x] } else { [x, y] },
                    output,
                );
            }
        }
    }

    fn add_chain(&mut self, op: Op, setters: &[Setter]) {
        let registers_only = |setter: &&Setter| self.templates[setter.template].summary.loads == 0;
        let mut later = setters.iter().filter(registers_only).flat_map(|setter| {
            let flags = setter.flag_read.into_iter();
            flags.flat_map(move |flag| [false, true].map(|inverted| (setter, Carry { op, flag, inverted })))
        });
        let Some((_, carry)) = later.find(|&(setter, carry)| self.chain_order(setter, carry).is_some()) else { return };
        let mut hops = self.routes.values().flat_map(|route| &route.hops);
        if hops.any(|hop| self.templates[hop.template].summary.written(Site::Fixed(carry.flag)).is_some()) {
            return;
        }
        let links: Vec<_> = setters
            .iter()
            .filter(registers_only)
            .filter_map(|setter| Some((setter, self.chain_order(setter, carry)?)))
            .collect();
        for (setter, [x, y]) in links {
            let goal = Goal::Chain { op, first: setter.flag_read.is_none() };
            self.add_rule(goal, setter.template, None, &[x, y], setter.output.map(|output| output.0));
        }
    }

    /// The setter's operands in the order in which it adds or subtracts them with this carry, if it does.
    fn chain_order(&self, setter: &Setter, carry: Carry) -> Option<[NodeId; 2]> {
        let word = self.machine.word;
        let (_, result) = setter.output?;
        let &(_, carry_out) = setter.flags.iter().find(|flag| flag.0 == carry.flag)?;
        let carries_in = match setter.flag_read {
            None => 0..1,
            Some(flag) if flag == carry.flag => 0..2,
            Some(_) => return None,
        };
        let cases = self.cases(setter);
        let [a, b] = setter.operands;
        [[a, b], [b, a]].into_iter().find(|order| {
            cases.iter().flat_map(|&case| carries_in.clone().map(move |bit| (case, bit))).all(|((x, y), bit)| {
                let (left, right) = if order[0] == a { (x, y) } else { (y, x) };
                // The result, with the carry out above it.
                let long = match carry.op {
                    Op::LShr if right == 0 => left >> 1 | bit << (word - 1) | (left & 1) << word,
                    Op::LShr => return false,
                    op => eval(op, word + 1, word + 1, [left, right + bit, 0]),
                };
                let run = |root| self.run(setter, root, (x, y), bit ^ u128::from(carry.inverted));
                run(result) == Some(long & isakit_ops::mask(word))
                    && run(carry_out) == Some(long >> word ^ u128::from(carry.inverted))
            })
        })
    }
}
