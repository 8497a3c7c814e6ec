//! Finds the cheapest instructions for each node, by dynamic programming over the derived patterns.

use isakit_ops::{Build, Graph, Node, NodeId, Op};
use smallvec::SmallVec;

use super::matcher::{Field, Pending};
use super::usage::{Position, Usage, is_invariant};
use crate::graph::{Atom, WordGraph};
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
    /// Frame code runs among live registers, so it may not demand any particular one.
    is_frame_code: bool,
    labels: Vec<Label<'a>>,
    nesting: u32,
    /// Nodes that failed within the current search, perhaps only because they led back to one in progress.
    failed_within: Vec<NodeId>,
}

impl<'a> Tiler<'a> {
    pub fn new(
        target: &'a Target,
        graph: WordGraph,
        usage: Vec<Usage>,
        hoists: Vec<bool>,
        is_frame_code: bool,
    ) -> Tiler<'a> {
        let mut tiler = Tiler {
            target,
            graph,
            usage,
            hoists,
            is_frame_code,
            labels: Vec::new(),
            nesting: 0,
            failed_within: Vec::new(),
        };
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
        let is_access = matches!(goal, Goal::Load(..) | Goal::Store(..));
        let mut best: Option<Tile<'a>> = None;
        let mut matches = Vec::new();
        let is_frame_code = self.is_frame_code;
        for rule in self.target.rules(goal).iter().filter(|rule| !(is_frame_code && rule.fixes_general_register)) {
            if best.as_ref().is_some_and(|best| best.cost <= rule.cost) {
                break;
            }
            let blank = || Tile { rule, inputs: SmallVec::new(), numbers: SmallVec::new(), cost: rule.cost };
            let pending = |args: &[NodeId]| -> Pending {
                let pairs = rule.patterns.iter().zip(args).enumerate();
                pairs.map(|(index, (&pattern, &arg))| (pattern, arg, is_access && index == 0)).collect()
            };
            self.matches(pending(args), blank(), root, at, &mut matches);
            if swaps {
                self.matches(pending(&[args[1], args[0]]), blank(), root, at, &mut matches);
            }
            for tile in matches.drain(..) {
                best = cheaper(best, self.priced(tile, at));
            }
        }
        best
    }

    /// Adds the inputs' costs; `None` if an input cannot be computed or the form refuses a number.
    fn priced(&mut self, mut tile: Tile<'a>, at: Option<Position>) -> Option<Tile<'a>> {
        let target = self.target;
        self.accepts_numbers(&tile).then_some(())?;
        for (index, &(site, node)) in tile.inputs.iter().enumerate() {
            if tile.inputs[..index].iter().any(|earlier| earlier.1 == node) {
                continue;
            }
            let Usage { home, uses, value_uses } = self.usage(node);
            let elsewhere = uses > 0 && home.zip(at).is_some_and(|(home, at)| home.block != at.block);
            // An operand that is overwritten has to be copied first if its value lives on, unless it can swap with one that dies.
            let dies = |&(_, other): &(Site, NodeId)| self.usage(other).uses <= 1 && !is_invariant(&self.graph, other);
            let swaps = tile.rule.commutes.is_some() && tile.inputs.iter().any(dies);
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
