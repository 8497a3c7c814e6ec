//! Finds the cheapest instructions for each node, by dynamic programming over the derived patterns.

use std::rc::Rc;

use isakit_assembler::Expr;
use isakit_ops::{Build, Graph, Node, NodeId, Op, Width};
use isakit_spec::MemoryId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::matcher::{Match, Search};
use super::usage::{Position, Usage, is_invariant};
use crate::graph::{Atom, WordGraph};
use crate::mir::Loc;
use crate::target::{Goal, Opcode, Reg, Rule, Site, Target};

/// How many identities may be applied one within another.
const MAX_NESTED_IDENTITIES: u32 = 6;

/// One rule, matched.
#[derive(Clone, Debug)]
pub struct Tile<'a> {
    pub rule: &'a Rule,
    pub opcode: Opcode,
    pub inputs: SmallVec<[(Site, NodeId); 3]>,
    pub numbers: Vec<(usize, Expr)>,
    /// The comparison that must come just before it, for its flags.
    pub test: Option<Box<Tile<'a>>>,
    /// With that of the inputs that only it needs.
    pub cost: u32,
}

impl Tile<'_> {
    /// The nodes that it and its comparison take from registers.
    pub fn operands(&self) -> impl Iterator<Item = NodeId> {
        self.test.iter().flat_map(|test| &test.inputs).chain(&self.inputs).map(|input| input.1)
    }
}

/// Which rules may be chosen.
type Suits = fn(&Rule) -> bool;

/// A set of modes, an address, whether that is the node being computed, and where.
type AddressUse = (usize, NodeId, bool, Option<Position>);

/// An addressing mode that forms some address, and the least that it adds to an instruction.
struct Addressing {
    mode: usize,
    found: Match,
    cost: u32,
}

#[derive(Clone, Debug, Default)]
enum Label<'a> {
    #[default]
    Unknown,
    InProgress,
    /// With this many identities already applied. With fewer, more are allowed, so it is worth another try.
    Failed {
        nesting: u32,
        open_numbers: u32,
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
    pub(super) is_frame_code: bool,
    labels: Vec<Label<'a>>,
    /// Cheapest first.
    addressings: FxHashMap<AddressUse, Rc<[Addressing]>>,
    nesting: u32,
    /// How many numbers are being made, one for another.
    open_numbers: u32,
    steps: FxHashSet<NodeId>,
    /// The parts of addresses, and their sums. Dividing these again would only repeat the search.
    pub(super) undivided: FxHashSet<NodeId>,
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
            addressings: FxHashMap::default(),
            nesting: 0,
            open_numbers: 0,
            steps: FxHashSet::default(),
            undivided: FxHashSet::default(),
            failed_within: Vec::new(),
        };
        // Operands come first, so that long expressions need no deep recursion.
        for node in (0..tiler.usage.len() as u32).map(NodeId) {
            let computed = !tiler.graph.is_static(node) && !matches!(tiler.graph.as_atom(node), Some(Atom::Held(_)));
            if computed && tiler.usage(node).uses > 0 && tiler.graph.fills_register(node) {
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
        let node = self.graph.held_as(node);
        if self.labels.len() <= node.index() {
            self.labels.resize(self.graph.len(), Label::Unknown);
        }
        let untried = match self.labels[node.index()] {
            Label::Unknown => true,
            Label::Failed { nesting, open_numbers } => {
                self.nesting < nesting || self.open_numbers == 0 && open_numbers > 0
            }
            _ => false,
        };
        if untried {
            self.labels[node.index()] = Label::InProgress;
            let at = self.usage(node).home.filter(|_| !is_invariant(&self.graph, node));
            let mut best = self.direct(None, node, at);
            let is_long_number = best.is_none() && self.graph.is_static(node) && !self.is_step(node);
            // An instruction that needs no constant made for it is as good as any, unless a sum could do its work.
            let settled = |tile: &Tile| tile.inputs.iter().all(|input| !self.graph.is_static(input.1));
            let is_like_sum = match self.graph.node(node) {
                Node::Op(op, _) => {
                    matches!(op, Op::Shl | Op::Mul) || op == Op::Add && self.graph.width(node) < self.graph.word()
                }
                _ => false,
            };
            if self.nesting < MAX_NESTED_IDENTITIES && (is_like_sum || !best.as_ref().is_some_and(settled)) {
                self.nesting += 1;
                self.open_numbers += u32::from(is_long_number);
                let equals = self.identities(node, best.is_some());
                for &equal in &equals {
                    if !self.graph.is_static(node) {
                        best = self.direct(best, equal, at);
                    } else if let Some(tile) = self.direct(None, equal, at) {
                        // The ways to make a number come shortest first.
                        best = cheaper(best, Some(tile));
                        break;
                    }
                }
                // The operator at an identity's root may itself be missing.
                if best.is_none() && !is_long_number {
                    best = equals.into_iter().find_map(|equal| self.tile(equal).cloned());
                }
                self.open_numbers -= u32::from(is_long_number);
                self.nesting -= 1;
            }
            if is_long_number {
                best = cheaper(best, self.literal(node)).or_else(|| self.spelled(node));
            }
            if self.nesting == 0 {
                for failed in self.failed_within.drain(..) {
                    if matches!(self.labels[failed.index()], Label::Failed { nesting: 1.., .. }) {
                        self.labels[failed.index()] = Label::Unknown;
                    }
                }
            } else if best.is_none() {
                self.failed_within.push(node);
            }
            self.labels[node.index()] =
                best.map_or(Label::Failed { nesting: self.nesting, open_numbers: self.open_numbers }, Label::Tiled);
        }
        if let Label::Tiled(tile) = &self.labels[node.index()] { Some(tile) } else { None }
    }

    /// Only a number that the program itself needs is spelled out, not one that an identity has suggested for another.
    fn spelled(&mut self, node: NodeId) -> Option<Tile<'a>> {
        if self.open_numbers > 0 {
            return None;
        }
        let outer = std::mem::replace(&mut self.nesting, 1);
        self.open_numbers += 1;
        let tile = self.in_digits(node).and_then(|last| self.tile(last).cloned());
        (self.nesting, self.open_numbers) = (outer, 0);
        tile
    }

    /// Whether a static node is a step on the way to a number, and so is computed like any other value.
    pub(super) fn is_step(&self, node: NodeId) -> bool {
        self.steps.contains(&node)
    }

    pub(super) fn tile_step(&mut self, node: NodeId) -> Option<&Tile<'a>> {
        self.steps.insert(node);
        self.tile(node)
    }

    pub(super) fn is_in_progress(&self, node: NodeId) -> bool {
        matches!(self.labels.get(node.index()), Some(Label::InProgress))
    }

    pub(super) fn may_use(&self, rule: &Rule) -> bool {
        !(self.is_frame_code && rule.fixes_general_register)
    }

    /// The cheapest of `best` and the instructions that compute the node as it is written.
    fn direct(&mut self, mut best: Option<Tile<'a>>, node: NodeId, at: Option<Position>) -> Option<Tile<'a>> {
        if self.graph.is_static(node) {
            best = self.improve(best, Goal::Number, &[node], at);
        }
        let (goal, arg) = match self.graph.node(node) {
            Node::Op(Op::Select, [condition, x, y]) => {
                return cheaper(best, self.by_flags(condition, Goal::Choose, &[x, y], at));
            }
            Node::Leaf(Atom::Halved(whole)) => (Goal::Halve, whole),
            Node::Leaf(Atom::Flagged(condition)) => return cheaper(best, self.by_flags(condition, Goal::Set, &[], at)),
            Node::Op(Op::ZExt, [test, ..])
                if let Node::Op(op @ (Op::FEq | Op::FLt | Op::FLe), [x, ..]) = self.graph.node(test) =>
            {
                (Goal::Float(op, self.graph.width(x), self.graph.word()), node)
            }
            Node::Op(op, [x, ..]) if op.is_float() || self.graph.is_floating(node) => {
                (Goal::Float(op, self.graph.width(x), self.graph.width(node)), node)
            }
            Node::Leaf(Atom::Floating(inner)) => {
                return cheaper(best, self.floating(inner, self.graph.width(node), at));
            }
            Node::Leaf(Atom::WordOf { float, low }) => (Goal::SplitFloat(self.graph.width(float), low), float),
            Node::Op(op, _) => (Goal::Value(op, self.graph.width(node)), node),
            Node::Leaf(Atom::Load { memory, bits, address, .. }) => {
                return cheaper(best, self.access(Goal::Load(memory, bits), &[address], at));
            }
            _ => return best,
        };
        self.improve(best, goal, &[arg], at)
    }

    /// The best way to get the low bits of `inner` into a register for floats.
    fn floating(&mut self, inner: NodeId, width: Width, at: Option<Position>) -> Option<Tile<'a>> {
        let direct = match self.graph.node(inner) {
            Node::Const(0) => self.best(Goal::ZeroFloat, &[], at),
            Node::Leaf(Atom::Load { memory, bits, address, .. }) if bits == width && self.may_fold(inner, at) => {
                self.access(Goal::LoadFloat(memory, bits), &[address], at)
            }
            _ => None,
        };
        direct.or_else(|| {
            let words = self.graph.unjoin(inner);
            self.best(Goal::JoinFloat(width), &words, at)
        })
    }

    /// A comparison, and then an instruction that uses its flags.
    fn by_flags(
        &mut self,
        condition: NodeId,
        goal: fn(usize) -> Goal,
        args: &[NodeId],
        at: Option<Position>,
    ) -> Option<Tile<'a>> {
        let (test, negated) = self.branch_by(condition, at, |rule| rule.then_jump.is_some())?;
        let jump = test.rule.then_jump?;
        let mut tile = self.best(goal(if negated { self.target.branch(jump).inverse? } else { jump }), args, at)?;
        tile.cost = tile.cost.saturating_add(test.cost - self.target.templates[jump].cost);
        tile.test = Some(Box::new(test));
        Some(tile)
    }

    /// The best store of a word's low bits, which may also compute it from what was there.
    pub fn store(&mut self, memory: MemoryId, bits: Width, args: &[NodeId], at: Option<Position>) -> Option<Tile<'a>> {
        if self.graph.is_floating(args[1]) {
            return self.access(Goal::StoreFloat(memory, bits), args, at);
        }
        let plain = self.access(Goal::Store(memory, bits), args, at);
        let graph = &self.graph;
        let is_load = |side| {
            matches!(graph.as_atom(graph.as_op(side, Op::Trunc).map_or(side, |args| args[0])), Some(Atom::Load { .. }))
        };
        match graph.node(graph.held_as(args[1])) {
            Node::Op(op, [x, y, _]) if !op.is_float() && (is_load(x) || is_load(y)) => {
                cheaper(plain, self.access(Goal::Update(memory, bits, op), args, at))
            }
            _ => plain,
        }
    }

    /// The best load or store, whose first argument is an address that may be written another way.
    fn access(&mut self, goal: Goal, args: &[NodeId], at: Option<Position>) -> Option<Tile<'a>> {
        let mut best = self.best(goal, args, at);
        for address in self.address_forms(args[0]) {
            let args: SmallVec<[NodeId; 2]> = std::iter::once(address).chain(args[1..].iter().copied()).collect();
            best = self.improve(best, goal, &args, at);
        }
        best
    }

    /// The best jump on a comparison, and whether it is taken when the comparison fails.
    pub fn branch(&mut self, condition: NodeId, at: Option<Position>) -> Option<(Tile<'a>, bool)> {
        self.branch_by(condition, at, |_| true)
    }

    fn branch_by(&mut self, condition: NodeId, at: Option<Position>, suits: Suits) -> Option<(Tile<'a>, bool)> {
        // The last resort is to make a number of the comparison, and jump on that.
        let (value, zero) =
            (self.graph.build_raw(Op::ZExt, self.target.machine.word, &[condition]), self.graph.word_const(0));
        let is_set = self.graph.build_raw(Op::Ne, 1, &[value, zero]);
        [(condition, false), (condition, true), (is_set, false)].into_iter().find_map(|(condition, desperate)| {
            let (mut best, mut negated) = (None, false);
            for way in self.comparisons(condition, desperate) {
                let (goal, before) = (Goal::Branch(way.op, self.graph.width(way.sides[0])), cost_of(&best));
                best = self.improve_by(best, goal, &way.sides, at, suits);
                negated = if cost_of(&best) == before { negated } else { way.negated };
            }
            best.zip(Some(negated))
        })
    }

    /// The cheapest rule for the goal whose patterns match `args`, for an instruction that runs `at` that position.
    pub fn best(&mut self, goal: Goal, args: &[NodeId], at: Option<Position>) -> Option<Tile<'a>> {
        self.improve(None, goal, args, at)
    }

    /// As [`Tiler::best`], but it looks only at what could be cheaper than the `best` so far.
    fn improve(
        &mut self,
        best: Option<Tile<'a>>,
        goal: Goal,
        args: &[NodeId],
        at: Option<Position>,
    ) -> Option<Tile<'a>> {
        self.improve_by(best, goal, args, at, |_| true)
    }

    fn improve_by(
        &mut self,
        mut best: Option<Tile<'a>>,
        goal: Goal,
        args: &[NodeId],
        at: Option<Position>,
        suits: Suits,
    ) -> Option<Tile<'a>> {
        let swaps = matches!(goal, Goal::Branch(op, _) | Goal::Chain { op, .. } if op.is_commutative());
        let root = matches!(goal, Goal::Value(..) | Goal::Float(..) | Goal::Number).then(|| args[0]);
        let is_access = matches!(
            goal,
            Goal::Load(..) | Goal::Store(..) | Goal::Update(..) | Goal::LoadFloat(..) | Goal::StoreFloat(..)
        );
        let target = self.target;
        let mut matches = Vec::new();
        for rule in target.rules(goal) {
            if !self.may_use(rule) || !suits(rule) {
                continue;
            }
            if best.as_ref().is_some_and(|best| best.cost <= rule.cost) {
                break;
            }
            let search = Search { patterns: target.patterns(rule), root, at };
            self.match_rule(search, rule, args, is_access, &mut matches);
            if swaps {
                self.match_rule(search, rule, &[args[1], args[0]], is_access, &mut matches);
            }
            for found in matches.drain(..) {
                let Some((set, address)) = target.templates[rule.template].outline.modes.zip(found.address) else {
                    self.consider(&mut best, rule, None, found, search);
                    continue;
                };
                for addressing in self.addressings(set, address, root == Some(address), at).iter() {
                    if best.as_ref().is_some_and(|best| best.cost <= rule.cost.saturating_add(addressing.cost)) {
                        break;
                    }
                    let mut whole = found.clone();
                    whole.inputs.extend(addressing.found.inputs.iter().copied());
                    whole.numbers.extend(addressing.found.numbers.iter().copied());
                    self.consider(&mut best, rule, Some(addressing.mode), whole, search);
                }
            }
        }
        best
    }

    fn addressings(&mut self, set: usize, address: NodeId, is_root: bool, at: Option<Position>) -> Rc<[Addressing]> {
        if let Some(known) = self.addressings.get(&(set, address, is_root, at)) {
            return known.clone();
        }
        let modes = self.target.modes(set);
        let search = Search { patterns: &modes.graph, root: is_root.then_some(address), at };
        let (mut addressings, mut matches) = (Vec::new(), Vec::new());
        for (index, mode) in modes.modes.iter().enumerate() {
            self.matches(search, smallvec![(mode.pattern, address, true)], Match::default(), &mut matches);
            for found in
                matches.drain(..).filter(|found| !is_root || found.inputs.iter().all(|input| input.1 != address))
            {
                let cost =
                    self.cost_of_inputs(None, &found.inputs, search, None).map(|cost| cost.saturating_add(mode.cost));
                addressings.extend(cost.map(|cost| Addressing { mode: index, found, cost }));
            }
        }
        addressings.sort_by_key(|addressing| addressing.cost);
        let addressings: Rc<[Addressing]> = addressings.into();
        // Within an identity, an input may have failed only because it is in progress.
        if self.nesting == 0 {
            self.addressings.insert((set, address, is_root, at), addressings.clone());
        }
        addressings
    }

    /// Makes the match the best tile if it is cheaper, its inputs can be computed, and some form takes its numbers.
    pub(super) fn consider(
        &mut self,
        best: &mut Option<Tile<'a>>,
        rule: &'a Rule,
        mode: Option<usize>,
        found: Match,
        search: Search,
    ) -> Option<()> {
        let (target, opcode) = (self.target, Opcode { template: rule.template, mode });
        let template = &target.templates[rule.template];
        let of_mode = template.outline.modes.zip(mode).map_or(0, |(set, mode)| target.modes(set).modes[mode].cost);
        let (own, numbers) = (rule.cost + of_mode, self.numbers(template, &found)?);
        let limit = cost_of(best).map(|cost| cost.saturating_sub(own));
        let cost = self.cost_of_inputs(Some((rule, opcode)), &found.inputs, search, limit)?.saturating_add(own);
        if cost_of(best).is_none_or(|best| cost < best) && target.accepts(opcode, &numbers) {
            *best = Some(Tile { rule, opcode, inputs: found.inputs, numbers, test: None, cost });
        }
        Some(())
    }

    /// `None` if one cannot be computed, or they reach the `limit`. With no instruction given, it is the least that they
    /// could cost.
    fn cost_of_inputs(
        &mut self,
        user: Option<(&Rule, Opcode)>,
        inputs: &[(Site, NodeId)],
        Search { root, at, .. }: Search,
        limit: Option<u32>,
    ) -> Option<u32> {
        // The terms of an address share their cost among its accesses, and so must what is folded from below them.
        let sum = root.filter(|&root| self.graph.as_op(root, Op::Add).is_some()).map(|root| self.usage(root));
        let accesses =
            sum.filter(|sum| sum.value_uses == 0 && self.target.machine.mode_sets() == 0).map_or(0, |sum| sum.uses);
        let (target, mut total) = (self.target, 0u32);
        // Those that are priced already go first, as they may reach the limit with no search for the others.
        let is_priced = |node: NodeId| {
            self.location(node).is_some() || matches!(self.labels.get(node.index()), Some(Label::Tiled(_)))
        };
        let priced = inputs.iter().rev().fold(0u64, |set, input| set << 1 | u64::from(is_priced(input.1)));
        let having = |bit| inputs.iter().enumerate().filter(move |input| priced >> input.0 & 1 == bit);
        for (index, &(site, node)) in having(1).chain(having(0)) {
            if limit.is_some_and(|limit| total >= limit) {
                return None;
            }
            if inputs[..index].iter().any(|earlier| earlier.1 == node) {
                continue;
            }
            let Usage { home, uses, value_uses } = self.usage(node);
            let elsewhere = uses > 0 && home.zip(at).is_some_and(|(home, at)| home.block != at.block);
            // An operand that is overwritten has to be copied first if its value lives on, unless it can swap with one that dies.
            let dies = |&(_, other): &(Site, NodeId)| self.usage(other).uses <= 1 && !is_invariant(&self.graph, other);
            let is_tied = |rule: &Rule| {
                inputs.iter().any(|input| input.1 == node && rule.output == Some(input.0))
                    && !(rule.commutes.is_some() && inputs.iter().any(dies))
            };
            let overwritten = matches!(site, Site::Operand(_)) && user.is_some_and(|user| is_tied(user.0));
            let copy = if overwritten { target.route(Reg(0), Reg(0))?.cost } else { 0 };
            let cost = match (self.location(node), site) {
                (Some(Loc::Physical(reg)), Site::Fixed(fixed)) if target.route(reg, fixed).is_some() => 0,
                (Some(Loc::Physical(reg)), _) if user.is_some_and(|user| !target.reaches(user.1, site, reg)) => {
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
                _ => self.tile(node)?.cost / uses.max(accesses).max(1),
            };
            total = total.saturating_add(cost);
        }
        Some(total)
    }
}

fn cheaper<'a>(first: Option<Tile<'a>>, second: Option<Tile<'a>>) -> Option<Tile<'a>> {
    if second.as_ref().is_some_and(|tile| cost_of(&first).is_none_or(|cost| tile.cost < cost)) { second } else { first }
}

fn cost_of(tile: &Option<Tile>) -> Option<u32> {
    tile.as_ref().map(|tile| tile.cost)
}
