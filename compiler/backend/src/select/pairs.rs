//! Instructions with two results, such as a load that steps its pointer, or a quotient with its remainder.
//!
//! Tiling cannot see these. As each instruction is about to be laid out, one is sought that does its work and also
//! computes another node from the same operands.

use isakit_ops::{Graph, Node, NodeId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::matcher::{Match, Search};
use super::tiler::Tile;
use super::usage::{Position, is_invariant};
use crate::graph::Atom;
use crate::mir::VReg;
use crate::target::{Goal, Rule, Site};

/// How many units back the uses of a value are counted.
const WINDOW: usize = 32;

/// For each node, the operators on it that are wanted in registers.
pub type Users = FxHashMap<NodeId, SmallVec<[NodeId; 2]>>;

/// A tile, and the further node that it leaves at a site.
pub type Pair<'a> = (Tile<'a>, Site, NodeId);

impl<'a> Selector<'a> {
    pub(super) fn pair_for_value(&mut self, node: NodeId, alone: &Tile) -> Option<Pair<'a>> {
        let at = self.tiler.usage(node).home.filter(|home| home.block + 1 == self.function.blocks.len())?;
        match self.tiler.graph.node(node) {
            _ if self.tiler.graph.is_floating(node) => None,
            Node::Leaf(Atom::Load { memory, bits, address, .. }) => {
                self.pair(Goal::Load(memory, bits), &[address], at, alone)
            }
            Node::Op(op, _) if !op.is_float() => {
                self.pair(Goal::Value(op, self.tiler.graph.width(node)), &[node], at, alone)
            }
            _ => None,
        }
    }

    /// The one that saves most over `alone`.
    pub(super) fn pair(&mut self, goal: Goal, args: &[NodeId], at: Position, alone: &Tile) -> Option<Pair<'a>> {
        let (target, optimises, is_access) = (self.target, self.optimises, !matches!(goal, Goal::Value(..)));
        let mut best: Option<(u32, Pair<'a>)> = None;
        for rule in target.rules(goal).iter().filter(|rule| rule.has_further_result && optimises) {
            let search = |root| Search { patterns: target.patterns(rule), root: Some(root), at: Some(at) };
            let mut halves = Vec::new();
            self.tiler.match_rule(search(args[0]), rule, args, is_access, &mut halves);
            for (half, (site, pattern)) in
                halves.iter().flat_map(|half| target.further_results(rule).map(move |it| (half, it)))
            {
                for partner in self.partners(half, at).into_iter().filter(|&partner| is_access || partner != args[0]) {
                    let mut wholes = Vec::new();
                    self.tiler.matches(
                        search(partner),
                        smallvec![(pattern, partner, false)],
                        half.clone(),
                        &mut wholes,
                    );
                    for whole in wholes {
                        let Some(tile) = self.as_tile(rule, site, whole, at) else { continue };
                        let apart = alone.rule.cost + self.tiler.tile(partner)?.rule.cost;
                        let saved = apart.saturating_sub(rule.cost - rule.cost_of_further_results);
                        if saved > best.as_ref().map_or(0, |best| best.0) {
                            best = Some((saved, (tile, site, partner)));
                        }
                    }
                }
            }
        }
        best.map(|best| best.1)
    }

    /// The nodes of this block, or of one that it leads to, that use the match's inputs, and that nothing has used yet.
    fn partners(&mut self, found: &Match, at: Position) -> Vec<NodeId> {
        let Selector { tiler, wanted, users, .. } = self;
        let users = users.get_or_insert_with(|| {
            let mut users = Users::default();
            for node in (0..tiler.graph.len() as u32).map(NodeId).filter(|node| wanted.contains(node)) {
                let is_operator = matches!(tiler.graph.node(node), Node::Op(..)) && !is_invariant(&tiler.graph, node);
                tiler
                    .graph
                    .children(node)
                    .into_iter()
                    .filter(|_| is_operator)
                    .for_each(|child| users.entry(child).or_default().push(node));
            }
            users
        });
        let mut partners =
            Vec::from_iter(found.inputs.iter().filter_map(|input| users.get(&input.1)).flatten().copied());
        partners.retain(|&node| {
            self.tiler.usage(node).home.is_some_and(|home| {
                self.flow.dominates(at.block, home.block) && self.flow.depth[home.block] >= self.flow.depth[at.block]
            }) && self
                .computed
                .get(&node)
                .is_none_or(|places| places.iter().all(|place| self.recent_uses(place.1) == Some(0)))
        });
        partners
    }

    /// `None` unless its inputs are at hand, and one that it steps is not needed afterwards.
    fn as_tile(&mut self, rule: &'a Rule, further: Site, found: Match, at: Position) -> Option<Tile<'a>> {
        for &(site, node) in &found.inputs {
            let place = self.tiler.location(node).map(|loc| loc.vreg()).or_else(|| Some(Some(self.known(node)?)));
            let is_last_use = |vreg| self.tiler.usage(node).uses as usize <= self.uses_in_window(vreg) + 2;
            match place {
                _ if site == further => place.flatten().filter(|&vreg| is_last_use(vreg)).map(drop)?,
                None => is_invariant(&self.tiler.graph, node).then_some(())?,
                Some(_) => {}
            }
        }
        let mut tile = None;
        self.tiler.consider(
            &mut tile,
            rule,
            None,
            found,
            Search { patterns: self.target.patterns(rule), root: None, at: Some(at) },
        );
        tile
    }

    /// `None` unless it was made lately.
    fn recent_uses(&self, vreg: VReg) -> Option<usize> {
        let mut units = self.function.blocks.last()?.units.iter().rev().take(WINDOW);
        units.any(|unit| unit.defs().eq([vreg])).then(|| self.uses_in_window(vreg))
    }

    fn uses_in_window(&self, vreg: VReg) -> usize {
        let units = self.function.blocks.last().into_iter().flat_map(|block| block.units.iter().rev().take(WINDOW));
        units.filter(|unit| unit.uses().any(|used| used == vreg)).count()
    }
}
