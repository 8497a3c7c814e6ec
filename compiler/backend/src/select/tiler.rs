//! Finds the cheapest instructions for each node, by dynamic programming over the derived patterns.

use isakit_assembler::Expr;
use isakit_ops::{Build, Graph, Node, NodeId, Op, Width, known_bits, mask, sign_bits};
use smallvec::SmallVec;

use super::usage::{Position, Usage, is_invariant};
use crate::graph::{Atom, WordGraph, sign_extended};
use crate::mir::Loc;
use crate::target::{Goal, Reg, Rule, Site, Target};

/// How many identities may be applied one within another.
const MAX_NESTED_IDENTITIES: u32 = 6;

/// One rule, matched.
#[derive(Clone, Debug)]
pub struct Tile<'a> {
    pub rule: &'a Rule,
    pub inputs: SmallVec<[(Site, NodeId); 3]>,
    pub numbers: SmallVec<[(Field, NodeId); 1]>,
    /// With that of the inputs that only it needs.
    pub cost: u32,
}

/// The bits of a value that an immediate operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub operand: usize,
    low: Width,
    bits: Width,
    signed: bool,
}

#[derive(Clone, Debug, Default)]
enum Label<'a> {
    #[default]
    Unknown,
    InProgress,
    /// With this many identities already applied. With fewer, more are allowed, so it is worth another try.
    Failed {
        nesting: u32,
    },
    Tiled(Tile<'a>),
}

pub struct Tiler<'a> {
    pub target: &'a Target,
    pub graph: WordGraph,
    usage: Vec<Usage>,
    /// For each block, whether its constants are likely to wait in registers.
    hoists: Vec<bool>,
    labels: Vec<Label<'a>>,
    nesting: u32,
    /// Nodes that failed within the current search, perhaps only because they led back to one in progress.
    failed_within: Vec<NodeId>,
}

/// Pattern and node pairs that have still to match.
type Pending = SmallVec<[(NodeId, NodeId); 6]>;

impl<'a> Tiler<'a> {
    pub fn new(target: &'a Target, graph: WordGraph, usage: Vec<Usage>, hoists: Vec<bool>) -> Tiler<'a> {
        let mut tiler =
            Tiler { target, graph, usage, hoists, labels: Vec::new(), nesting: 0, failed_within: Vec::new() };
        // Operands come first, so that long expressions need no deep recursion.
        for node in (0..tiler.usage.len() as u32).map(NodeId) {
            let computed = !tiler.graph.is_static(node) && !matches!(tiler.graph.as_atom(node), Some(Atom::Held(_)));
            if computed && tiler.usage(node).uses > 0 && tiler.graph.width(node) == target.machine.word {
                tiler.tile(node);
            }
        }
        tiler
    }

    pub fn usage(&self, node: NodeId) -> Usage {
        self.usage.get(node.index()).copied().unwrap_or_default()
    }

    /// The register that already holds the node's value.
    pub fn location(&self, node: NodeId) -> Option<Loc> {
        match self.graph.node(node) {
            Node::Leaf(Atom::Held(loc)) => Some(loc),
            Node::Const(0) => self.target.registers.zero.map(Loc::Physical),
            _ => None,
        }
    }

    /// The cheapest way to compute a word into a register.
    pub fn tile(&mut self, node: NodeId) -> Option<&Tile<'a>> {
        if self.labels.len() <= node.index() {
            self.labels.resize(self.graph.len(), Label::Unknown);
        }
        let untried = match self.labels[node.index()] {
            Label::Unknown => true,
            Label::Failed { nesting } => self.nesting < nesting,
            _ => false,
        };
        if untried {
            self.labels[node.index()] = Label::InProgress;
            let at = self.usage(node).home.filter(|_| !is_invariant(&self.graph, node));
            let mut best = self.direct(node, at);
            // An instruction that needs no constant made for it is as good as any, though a sum may beat a shift.
            let settled = |tile: &Tile| tile.inputs.iter().all(|input| !self.graph.is_static(input.1));
            let is_shift = self.graph.as_op(node, Op::Shl).is_some();
            if self.nesting < MAX_NESTED_IDENTITIES && (is_shift || !best.as_ref().is_some_and(settled)) {
                self.nesting += 1;
                for equal in self.identities(node, best.is_some()) {
                    best = cheaper(best, self.direct(equal, at));
                    // The ways to make a number come shortest first.
                    if best.is_some() && self.graph.is_static(node) {
                        break;
                    }
                }
                self.nesting -= 1;
            }
            if self.nesting == 0 {
                for failed in self.failed_within.drain(..) {
                    if matches!(self.labels[failed.index()], Label::Failed { nesting: 1.. }) {
                        self.labels[failed.index()] = Label::Unknown;
                    }
                }
            } else if best.is_none() {
                self.failed_within.push(node);
            }
            self.labels[node.index()] = best.map_or(Label::Failed { nesting: self.nesting }, Label::Tiled);
        }
        if let Label::Tiled(tile) = &self.labels[node.index()] { Some(tile) } else { None }
    }

    fn direct(&mut self, node: NodeId, at: Option<Position>) -> Option<Tile<'a>> {
        let number = if self.graph.is_static(node) { self.best(Goal::Number, &[node], at) } else { None };
        let computed = match self.graph.node(node) {
            Node::Op(op, _) => self.best(Goal::Value(op), &[node], at),
            Node::Leaf(Atom::Load { memory, bits, address, .. }) => {
                self.access(Goal::Load(memory, bits), &[address], at)
            }
            _ => None,
        };
        cheaper(number, computed)
    }

    /// The best load or store, whose first argument is an address that may be written another way.
    pub fn access(&mut self, goal: Goal, args: &[NodeId], at: Option<Position>) -> Option<Tile<'a>> {
        let mut best = self.best(goal, args, at);
        for address in self.address_forms(args[0]) {
            let args: SmallVec<[NodeId; 2]> = std::iter::once(address).chain(args[1..].iter().copied()).collect();
            best = cheaper(best, self.best(goal, &args, at));
        }
        best
    }

    /// The best jump on a comparison, and whether it is taken when the comparison fails.
    pub fn branch(&mut self, condition: NodeId, at: Option<Position>) -> Option<(Tile<'a>, bool)> {
        // The last resort is to make a number of the comparison, and jump on that.
        let (value, zero) =
            (self.graph.build_raw(Op::ZExt, self.target.machine.word, &[condition]), self.graph.word_const(0));
        let is_set = self.graph.build_raw(Op::Ne, 1, &[value, zero]);
        [(condition, false), (condition, true), (is_set, false)].into_iter().find_map(|(condition, desperate)| {
            let spellings = self.comparisons(condition, desperate).into_iter();
            let tiles =
                spellings.filter_map(|way| Some((self.best(Goal::Branch(way.op), &way.sides, at)?, way.negated)));
            tiles.min_by_key(|found| found.0.cost)
        })
    }

    /// The cheapest rule for the goal whose patterns match `args`, for an instruction that runs `at` that position.
    pub fn best(&mut self, goal: Goal, args: &[NodeId], at: Option<Position>) -> Option<Tile<'a>> {
        let swaps = matches!(goal, Goal::Branch(op) | Goal::Chain { op, .. } if op.is_commutative());
        let root = matches!(goal, Goal::Value(_)).then(|| args[0]);
        let mut best: Option<Tile<'a>> = None;
        let mut matches = Vec::new();
        for rule in self.target.rules(goal) {
            if best.as_ref().is_some_and(|best| best.cost <= rule.cost) {
                break;
            }
            let blank = || Tile { rule, inputs: SmallVec::new(), numbers: SmallVec::new(), cost: rule.cost };
            let patterns = rule.patterns.iter().copied();
            self.matches(patterns.clone().zip(args.iter().copied()).collect(), blank(), root, at, &mut matches);
            if swaps {
                self.matches(patterns.zip(args.iter().rev().copied()).collect(), blank(), root, at, &mut matches);
            }
            for tile in matches.drain(..) {
                best = cheaper(best, self.priced(tile, at));
            }
        }
        best
    }

    fn matches(
        &self,
        mut pending: Pending,
        mut tile: Tile<'a>,
        root: Option<NodeId>,
        at: Option<Position>,
        found: &mut Vec<Tile<'a>>,
    ) {
        let (patterns, graph) = (&self.target.patterns, &self.graph);
        while let Some((pattern, node)) = pending.pop() {
            let foldable = || root == Some(node) || self.may_fold(node, at);
            match (patterns.node(pattern), graph.node(node)) {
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
                // An address that is narrower than a word ignores the word's upper bits.
                (Node::Op(Op::Trunc, [whole, ..]), _) if graph.width(node) == patterns.width(whole) => {
                    pending.push((whole, node))
                }
                (Node::Op(op, wanted), Node::Op(actual, args))
                    if op == actual && patterns.width(pattern) == graph.width(node) && foldable() =>
                {
                    if op.is_commutative() && !patterns.is_static(wanted[1]) {
                        let mut swapped = pending.clone();
                        swapped.extend([(wanted[0], args[1]), (wanted[1], args[0])]);
                        swapped.extend(Some((wanted[2], args[2])).filter(|_| op.arity() == 3));
                        self.matches(swapped, tile.clone(), root, at, found);
                    }
                    pending.extend(wanted.into_iter().zip(args).take(op.arity()));
                }
                (
                    Node::Leaf(Atom::Load { memory, bits, address: wanted, .. }),
                    Node::Leaf(Atom::Load { memory: from, bits: size, address, .. }),
                ) if (memory, bits) == (from, size) && foldable() && !self.repeats_load(&tile, pattern) => {
                    pending.push((wanted, address));
                }
                (Node::Leaf(Atom::Pair { high, low }), Node::Leaf(Atom::Pair { high: upper, low: lower })) => {
                    pending.extend([(high, upper), (low, lower)]);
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
            isakit_spec::OperandKind::Immediate { sign: isakit_spec::Sign::Signed, .. } => sign_extended(value, bits),
            _ => value,
        }
    }

    /// Adds the inputs' costs; `None` if an input cannot be computed or the form refuses a number.
    fn priced(&mut self, mut tile: Tile<'a>, at: Option<Position>) -> Option<Tile<'a>> {
        let (target, template) = (self.target, &self.target.templates[tile.rule.template]);
        if !tile.numbers.is_empty() {
            let mut operands = template.fixed_operands();
            for &(field, node) in &tile.numbers {
                if let Expr::Const(value) = self.number(&tile, field, node) {
                    operands[field.operand] = Some(value);
                }
            }
            target.machine.accepts(template.form, &operands).then_some(())?;
        }
        for (index, &(site, node)) in tile.inputs.iter().enumerate() {
            if tile.inputs[..index].iter().any(|earlier| earlier.1 == node) {
                continue;
            }
            let Usage { home, uses, value_uses } = self.usage(node);
            let elsewhere = uses > 0 && home.zip(at).is_some_and(|(home, at)| home.block != at.block);
            // An operand that is overwritten has to be copied first if its value lives on, unless it can swap with one that dies.
            let dies = |&(_, other): &(Site, NodeId)| self.usage(other).uses <= 1 && !is_invariant(&self.graph, other);
            let swaps = template.commutes.is_some() && tile.inputs.iter().any(dies);
            let overwritten = matches!(site, Site::Operand(_)) && tile.rule.output == Some(site) && !swaps;
            let copy = if overwritten { target.route(Reg(0), Reg(0))?.cost } else { 0 };
            let cost = match (self.location(node), site) {
                (Some(Loc::Physical(reg)), Site::Fixed(fixed)) if target.route(reg, fixed).is_some() => 0,
                (Some(Loc::Physical(reg)), _) if !target.reaches(tile.rule.template, site, reg) => {
                    target.route(reg, Reg(0))?.cost
                }
                (Some(Loc::Physical(_)), _) => copy / 2,
                (Some(_), _) => {
                    if uses > 1 {
                        copy / 2
                    } else {
                        0
                    }
                }
                _ if is_invariant(&self.graph, node) => {
                    let cost = self.tile(node)?.cost;
                    if at.is_some_and(|at| self.hoists[at.block]) { cost.min(cost / 4 + copy) } else { cost }
                }
                _ if elsewhere || uses > 1 && value_uses > 0 => self.tile(node).map(|_| copy)?,
                _ => self.tile(node)?.cost / uses.max(1),
            };
            tile.cost = tile.cost.saturating_add(cost);
        }
        Some(tile)
    }
}

fn cheaper<'a>(first: Option<Tile<'a>>, second: Option<Tile<'a>>) -> Option<Tile<'a>> {
    first.into_iter().chain(second).min_by_key(|tile| tile.cost)
}
