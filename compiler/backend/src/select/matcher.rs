//! Matches one rule's patterns against nodes, and fits numbers into its immediates.

use isakit_assembler::Expr;
use isakit_ops::{Build, Graph, Node, NodeId, Op, Width, known_bits, mask, sign_bits};
use isakit_spec::{Body, OperandKind, Sign};
use smallvec::SmallVec;

use super::tiler::{Tile, Tiler};
use super::usage::{Position, Usage, is_invariant};
use crate::graph::{Atom, sign_extended};
use crate::mir::Loc;
use crate::target::Site;

/// The bits of a value that an immediate operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub operand: usize,
    low: Width,
    bits: Width,
    signed: bool,
}

/// A pattern and the node that it has still to match, and whether they are an address.
pub type Pending = SmallVec<[(NodeId, NodeId, bool); 6]>;

impl<'a> Tiler<'a> {
    /// Adds each way to finish `tile` to `found`.
    pub(super) fn matches(
        &self,
        mut pending: Pending,
        mut tile: Tile<'a>,
        root: Option<NodeId>,
        at: Option<Position>,
        found: &mut Vec<Tile<'a>>,
    ) {
        let (patterns, graph) = (&self.target.patterns, &self.graph);
        while let Some((mut pattern, node, is_address)) = pending.pop() {
            // An address that is narrower than the words that hold it ignores their upper bits. Nothing else may.
            if is_address && let Some([whole, ..]) = patterns.as_op(pattern, Op::Trunc) {
                pattern = whole;
            }
            if patterns.width(pattern) != graph.width(node) && !(is_address && patterns.is_static(pattern)) {
                return;
            }
            let foldable = || root == Some(node) || self.may_fold(node, at);
            match (patterns.node(pattern), graph.node(node)) {
                (Node::Leaf(Atom::Input(Site::Fixed(reg))), _)
                    if self.target.registers.stack_pointer.contains(&reg) =>
                {
                    if self.location(node) != Some(Loc::Physical(reg)) {
                        return;
                    }
                }
                (Node::Leaf(Atom::Input(site)), _) if graph.width(node) == self.target.machine.word => {
                    match tile.inputs.iter().find(|input| input.0 == site) {
                        Some(input) if input.1 != node => return,
                        Some(_) => {}
                        None => tile.inputs.push((site, node)),
                    }
                }
                (Node::Const(wanted), Node::Const(bits)) if wanted == bits => {}
                _ if patterns.is_static(pattern) => match self.field_for(pattern, node) {
                    Some(field)
                        if tile
                            .numbers
                            .iter()
                            .all(|&other| other.0.operand != field.operand || other == (field, node)) =>
                    {
                        tile.numbers.push((field, node));
                    }
                    _ => return,
                },
                (Node::Op(op, wanted), Node::Op(actual, args)) if op == actual && foldable() => {
                    let pairs =
                        |args: [NodeId; 3]| (0..op.arity()).map(move |index| (wanted[index], args[index], false));
                    if op.is_commutative() && !patterns.is_static(wanted[1]) {
                        let mut swapped = pending.clone();
                        swapped.extend(pairs([args[1], args[0], args[2]]));
                        self.matches(swapped, tile.clone(), root, at, found);
                    }
                    pending.extend(pairs(args));
                }
                (
                    Node::Leaf(Atom::Load { memory, bits, address: wanted, .. }),
                    Node::Leaf(Atom::Load { memory: from, bits: size, address, .. }),
                ) if (memory, bits) == (from, size) && foldable() && !self.repeats_load(&tile, pattern) => {
                    pending.push((wanted, address, true));
                }
                (Node::Leaf(Atom::Pair { high, low }), Node::Leaf(Atom::Pair { high: upper, low: lower })) => {
                    pending.extend([(high, upper, false), (low, lower, false)]);
                }
                _ => return,
            }
        }
        found.push(tile);
    }

    /// Whether the rule uses this load twice. Code never does: a load with two uses is not folded.
    fn repeats_load(&self, tile: &Tile, load: NodeId) -> bool {
        let mut count = 0;
        for &pattern in &tile.rule.patterns {
            self.target.patterns.walk(pattern, &mut |node| {
                count += u32::from(node == load);
                true
            });
        }
        count > 1
    }

    /// Whether an instruction may compute `node` itself, rather than take it from a register.
    fn may_fold(&self, node: NodeId, at: Option<Position>) -> bool {
        let Usage { home, uses, value_uses } = self.usage(node);
        if matches!(self.graph.as_atom(node), Some(Atom::Load { .. })) {
            return uses == 1 && home.is_some() && home == at;
        }
        let same_block = home.zip(at).is_none_or(|(home, at)| home.block == at.block);
        let is_displacement = self.graph.as_op(node, Op::Add).is_some_and(|args| self.graph.is_static(args[1]));
        uses == 0
            || same_block && uses == 1
            || value_uses == 0 && (same_block || is_displacement)
            || self.graph.width(node) != self.target.machine.word
            || is_invariant(&self.graph, node)
    }

    /// How a static pattern's immediate would hold `node`, if it can.
    fn field_for(&self, pattern: NodeId, node: NodeId) -> Option<Field> {
        let patterns = &self.target.patterns;
        let (mut inner, mut low, mut signed) = (pattern, 0, false);
        if let Some([shifted, amount, _]) = patterns.as_op(inner, Op::Shl) {
            (inner, low) = (shifted, patterns.as_const(amount)? as Width);
        }
        if let Node::Op(op @ (Op::ZExt | Op::SExt), [narrow, ..]) = patterns.node(inner) {
            (inner, signed) = (narrow, op == Op::SExt);
        }
        let (Atom::Immediate(operand), true) = (patterns.as_atom(inner)?, self.graph.is_static(node)) else {
            return None;
        };
        let (bits, width) = (patterns.width(inner), self.graph.width(node));
        let zeros = known_bits(&self.graph, node).zeros;
        let above = mask(patterns.width(pattern).min(width)) & !mask((low + bits).min(128));
        let fits = above == 0
            || if signed { sign_bits(&self.graph, node) > width - low - bits } else { zeros & above == above };
        (fits && zeros & mask(low) == mask(low)).then_some(Field { operand, low, bits, signed })
    }

    /// The operand that puts `node` in the field.
    pub fn number(&self, tile: &Tile, Field { operand, low, bits, .. }: Field, node: NodeId) -> Expr {
        let value = self.graph.to_expr(node, low, bits);
        let form = &self.target.machine.forms[self.target.templates[tile.rule.template].form];
        match form.operands[operand].kind {
            OperandKind::Immediate { sign: Sign::Signed, .. } => sign_extended(value, bits),
            _ => value,
        }
    }

    /// Whether the form takes the tile's numbers. One that only the linker will know needs a form that takes any.
    pub(super) fn accepts_numbers(&self, tile: &Tile) -> bool {
        let (machine, template) = (&self.target.machine, &self.target.templates[tile.rule.template]);
        let form = &machine.forms[template.form];
        let mut operands = template.fixed_operands();
        tile.numbers.iter().all(|&(field, node)| match (self.number(tile, field, node), &form.body) {
            (Expr::Const(value), _) => {
                operands[field.operand] = Some(value);
                machine.accepts(template.form, &operands)
            }
            (_, Body::Encoded(encoding)) if encoding.covered[field.operand] != mask(field.bits) => false,
            _ => form.constraints.is_empty(),
        })
    }
}
