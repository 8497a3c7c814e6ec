//! Matches patterns against nodes, and fits numbers into their immediates.

use isakit_assembler::Expr;
use isakit_ops::{Build, Graph, Node, NodeId, Op, Width, known_bits, mask, sign_bits};
use isakit_spec::{OperandKind, Sign};
use smallvec::SmallVec;

use super::tiler::Tiler;
use super::usage::{Position, Usage, is_invariant};
use crate::graph::{Atom, WordGraph, sign_extended};
use crate::mir::Loc;
use crate::target::{Rule, Site, Template};

/// Every value of so short an immediate is tried. A longer one must be among the constants that it has to give.
const MAX_SEARCHED_BITS: Width = 6;

/// The bits of a value that an immediate operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub slot: usize,
    low: Width,
    bits: Width,
}

/// What a pattern's leaves stand for.
#[derive(Clone, Debug, Default)]
pub struct Match {
    pub inputs: SmallVec<[(Site, NodeId); 3]>,
    pub numbers: SmallVec<[(Field, NodeId); 1]>,
    /// What is left for an addressing mode to form.
    pub address: Option<NodeId>,
    /// Expressions of an immediate, each with the constant that it must come to.
    equations: Vec<(NodeId, u128)>,
}

/// A pattern and the node that it has still to match, and whether they are an address.
pub(super) type Pending = SmallVec<[(NodeId, NodeId, bool); 6]>;

/// What stays the same throughout one search.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub patterns: &'a WordGraph,
    /// The node that is being computed, which is folded whatever its uses.
    pub root: Option<NodeId>,
    pub at: Option<Position>,
}

impl Tiler<'_> {
    /// Adds each way in which a rule's patterns match `args`, of which an access's first is its address.
    pub(super) fn match_rule(
        &mut self,
        search: Search,
        rule: &Rule,
        args: &[NodeId],
        is_access: bool,
        matches: &mut Vec<Match>,
    ) {
        let mut pending = Pending::new();
        for (index, (&pattern, &arg)) in rule.patterns.iter().zip(args).enumerate() {
            pending.push((pattern, arg, is_access && index == 0));
        }
        self.matches(search, pending, Match::default(), matches);
    }

    /// Adds each way to finish `found` to `matches`.
    pub(super) fn matches(&mut self, search: Search, mut pending: Pending, mut found: Match, matches: &mut Vec<Match>) {
        let Search { patterns, root, at } = search;
        while let Some((mut pattern, node, is_address)) = pending.pop() {
            // An address that is narrower than the words that hold it ignores their upper bits. Nothing else may.
            if is_address && let Some([whole, ..]) = patterns.as_op(pattern, Op::Trunc) {
                pattern = whole;
            }
            if patterns.width(pattern) != self.graph.width(node) && !(is_address && patterns.is_static(pattern)) {
                return;
            }
            if let Some(site) = patterns.as_input(pattern) {
                let Some(node) = self.in_register(node) else { return };
                if patterns.reads_float(pattern) != self.graph.is_floating(node) {
                    return;
                }
                match (site, found.inputs.iter().find(|input| input.0 == site)) {
                    (Site::Fixed(reg), _) if self.target.registers.stack_pointer.contains(&reg) => {
                        if self.location(node) != Some(Loc::Physical(reg)) {
                            return;
                        }
                    }
                    (_, Some(input)) if input.1 != node => return,
                    (_, Some(_)) => {}
                    (_, None) => found.inputs.push((site, node)),
                }
                continue;
            }
            let foldable = || root == Some(node) || self.may_fold(node, at);
            match (patterns.node(pattern), self.graph.node(node)) {
                (_, Node::Leaf(Atom::Floating(inner))) if foldable() => {
                    pending.push((patterns.as_op(pattern, Op::Trunc).map_or(pattern, |args| args[0]), inner, false));
                }
                (Node::Leaf(Atom::Address), _) if *found.address.get_or_insert(node) == node => {}
                (Node::Const(wanted), Node::Const(bits)) if wanted == bits => {}
                (Node::Const(_), _) => return,
                (_, actual) if patterns.is_static(pattern) => match (as_field(patterns, pattern), actual) {
                    (Some((field, signed)), _) if self.fits(field, signed, patterns.width(pattern), node) => {
                        if found.numbers.iter().any(|&other| other.0.slot == field.slot && other != (field, node)) {
                            return;
                        }
                        found.numbers.push((field, node));
                    }
                    (None, Node::Const(bits)) => found.equations.push((pattern, bits)),
                    _ => return,
                },
                (Node::Op(op, wanted), Node::Op(actual, args)) if op == actual && foldable() => {
                    let pairs =
                        |args: [NodeId; 3]| (0..op.arity()).map(move |index| (wanted[index], args[index], false));
                    // Constants stand on the right, but a symbol may be on either side.
                    let may_swap = !patterns.is_static(wanted[1]) || self.graph.is_static(args[0]);
                    if op.is_commutative() && may_swap && args[0] != args[1] {
                        let mut swapped = Pending::from_slice(&pending);
                        pairs([args[1], args[0], args[2]]).for_each(|pair| swapped.push(pair));
                        self.matches(search, swapped, found.clone(), matches);
                    }
                    pairs(args).for_each(|pair| pending.push(pair));
                }
                (
                    Node::Leaf(Atom::Load { memory, bits, address: wanted, .. }),
                    Node::Leaf(Atom::Load { memory: from, bits: size, address, .. }),
                ) if (memory, bits) == (from, size) && foldable() => pending.push((wanted, address, true)),
                (Node::Leaf(Atom::Pair { high, low }), Node::Leaf(Atom::Pair { high: upper, low: lower })) => {
                    pending.extend([(high, upper, false), (low, lower, false)]);
                }
                _ => return,
            }
        }
        if let Some(found) = self.solve(patterns, found) {
            matches.push(found);
        }
    }

    /// The node whose register has this one in its low bits.
    fn in_register(&mut self, node: NodeId) -> Option<NodeId> {
        match self.graph.node(node) {
            _ if self.graph.fills_register(node) => Some(self.graph.held_as(node)),
            _ if self.graph.width(node) > self.graph.word() => None,
            Node::Op(Op::Trunc, [whole, ..]) if self.graph.fills_register(whole) => Some(self.graph.held_as(whole)),
            Node::Const(bits) => Some(self.graph.word_const(bits)),
            _ => None,
        }
    }

    /// Finds an immediate that is used in ways other than as a field, such as a rotation's or a bit's number.
    fn solve(&mut self, patterns: &WordGraph, mut found: Match) -> Option<Match> {
        let Some(&(first, _)) = found.equations.first() else { return Some(found) };
        let mut unknown = None;
        patterns.walk(first, &mut |node| {
            unknown = patterns.as_atom(node).map(|atom| (node, atom)).or(unknown);
            true
        });
        let (unknown, Atom::Immediate(slot)) = unknown? else { return None };
        let bits = patterns.width(unknown);
        let solves = |&value: &u128| {
            let given = |node| (node == unknown).then_some(value);
            found.equations.iter().all(|&(pattern, wanted)| patterns.evaluate(pattern, &given) == Some(wanted))
        };
        if let Some(&(field, node)) = found.numbers.iter().find(|number| number.0.slot == slot) {
            return solves(&(self.graph.as_const(node)? >> field.low & mask(bits))).then_some(found);
        }
        let every = 0..if bits <= MAX_SEARCHED_BITS { 1 << bits } else { 0 };
        let value = found.equations.iter().map(|equation| equation.1 & mask(bits)).chain(every).find(solves)?;
        found.numbers.push((Field { slot, low: 0, bits }, self.graph.constant(bits, value)));
        Some(found)
    }

    /// Whether an instruction may compute `node` itself, rather than take it from a register.
    pub(super) fn may_fold(&self, node: NodeId, at: Option<Position>) -> bool {
        let Usage { home, uses, value_uses } = self.usage(node);
        if matches!(self.graph.as_atom(node), Some(Atom::Load { .. })) {
            return uses == 1 && home.is_some() && home == at;
        }
        let same_block = home.zip(at).is_none_or(|(home, at)| home.block == at.block);
        let is_displacement = self.graph.as_op(node, Op::Add).is_some_and(|args| self.graph.is_static(args[1]));
        // An identity may have the very node that it spells as a part.
        uses == 0
            || self.is_in_progress(node)
            || same_block && uses == 1
            || value_uses == 0 && (same_block || is_displacement)
            || !self.graph.fills_register(node)
            || is_invariant(&self.graph, node)
            || matches!(self.graph.node(node), Node::Op(op @ (Op::And | Op::Or | Op::Xor), _) if self.target.cost_of(op).is_none())
    }

    /// Whether the field, extended to `width`, holds the node.
    fn fits(&self, Field { low, bits, .. }: Field, signed: bool, width: Width, node: NodeId) -> bool {
        if !self.graph.is_static(node) {
            return false;
        }
        let (own, zeros) = (self.graph.width(node), known_bits(&self.graph, node).zeros);
        let above = mask(width.min(own)) & !mask((low + bits).min(128));
        let fits =
            above == 0 || if signed { sign_bits(&self.graph, node) > own - low - bits } else { zeros & above == above };
        fits && zeros & mask(low) == mask(low)
    }

    /// The operands that put the nodes in their fields; `None` if one cannot be known to fit wherever the code lands.
    pub(super) fn numbers(&self, template: &Template, found: &Match) -> Option<Vec<(usize, Expr)>> {
        let number = |&(Field { slot, low, bits }, node): &(Field, NodeId)| {
            let value = match self.target.bound(template, slot).kind {
                OperandKind::Immediate { relative: Some(_), bits: distance, .. } => {
                    let (symbol, offset) = self.graph.as_symbol_and_offset(node).filter(|_| low == 0)?;
                    let is_near = offset.abs() < self.target.spare_reach(distance)?;
                    is_near.then(|| {
                        if offset == 0 {
                            Expr::Symbol(symbol)
                        } else {
                            Expr::binary(Op::Add, Expr::Symbol(symbol), Expr::Const(offset))
                        }
                    })?
                }
                _ if self.graph.as_const(node).is_none() && self.target.is_position_independent() => return None,
                OperandKind::Immediate { sign: Sign::Signed, .. } => {
                    sign_extended(self.graph.to_expr(node, low, bits), bits)
                }
                _ => self.graph.to_expr(node, low, bits),
            };
            Some((slot, value))
        };
        found.numbers.iter().map(number).collect()
    }
}

/// The field of a pattern that only extends and shifts an immediate, and whether it extends by the sign.
fn as_field(patterns: &WordGraph, pattern: NodeId) -> Option<(Field, bool)> {
    let (mut inner, mut low, mut signed) = (pattern, 0, false);
    if let Some([shifted, amount, _]) = patterns.as_op(inner, Op::Shl) {
        (inner, low) = (shifted, patterns.as_const(amount)? as Width);
    }
    if let Node::Op(op @ (Op::ZExt | Op::SExt), [narrow, ..]) = patterns.node(inner) {
        (inner, signed) = (narrow, op == Op::SExt);
    }
    let Atom::Immediate(slot) = patterns.as_atom(inner)? else { return None };
    Some((Field { slot, low, bits: patterns.width(inner) }, signed))
}
