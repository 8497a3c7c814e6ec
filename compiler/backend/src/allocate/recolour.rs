//! Removes copies that colouring has left, the most often run first, by exchanging two registers among a few values.
//!
//! The values that change are a Kempe chain, so the colouring stays valid. After Hack and Goos, "Copy Coalescing by Graph
//! Recoloring".

use smallvec::SmallVec;

use super::interference::Interference;
use crate::target::Reg;

/// The most values that one exchange takes in.
const MAX_CHAIN: usize = 48;
/// For each value of the function, how many neighbours may be looked at in all, which keeps this linear.
const STEPS_PER_VALUE: usize = 200;
const MAX_ROUNDS: usize = 2;

struct Recolourer<'a> {
    graph: &'a Interference,
    colours: &'a mut [Reg],
    /// Those that each value is copied to or from, and how often.
    partners: Vec<SmallVec<[(u32, u64); 2]>>,
    in_chain: Vec<bool>,
    steps_left: usize,
}

pub fn recolour(graph: &Interference, colours: &mut [Reg]) {
    let is_avoidable = |colours: &[Reg], first: usize, second: usize| {
        colours[first] != colours[second] && graph.vertices[first].neighbours.binary_search(&(second as u32)).is_err()
    };
    if !graph.copies.iter().any(|copy| is_avoidable(colours, copy.1.index(), copy.2.index())) {
        return;
    }
    let (count, mut partners) = (colours.len(), vec![SmallVec::new(); colours.len()]);
    for &(weight, first, second) in &graph.copies {
        partners[first.index()].push((second.0, weight));
        partners[second.index()].push((first.0, weight));
    }
    let mut recolourer =
        Recolourer { graph, colours, partners, in_chain: vec![false; count], steps_left: count * STEPS_PER_VALUE };
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for &(weight, first, second) in &graph.copies {
            if is_avoidable(recolourer.colours, first.index(), second.index()) {
                let ways = [(first, second), (second, first)].map(|(moved, goal)| (moved.index(), goal.index()));
                // Partners go along if they matter as much as this copy, or failing that whatever they matter.
                let mut tries = [weight, 0].into_iter().flat_map(|least| ways.map(|way| (way, least)));
                changed |= tries.any(|((moved, goal), least)| recolourer.exchange(moved, goal, least));
            }
        }
        if !changed {
            return;
        }
    }
}

impl Recolourer<'_> {
    /// Gives `moved` the register of `goal`, if that is allowed and saves copies.
    fn exchange(&mut self, moved: usize, goal: usize, least: u64) -> bool {
        let pair = [self.colours[moved], self.colours[goal]];
        let other = |reg: Reg| pair[usize::from(reg == pair[0])];
        let mut chain = SmallVec::<[usize; MAX_CHAIN]>::from_slice(&[moved]);
        self.in_chain[moved] = true;
        let mut is_whole = true;
        for position in 0.. {
            let Some(&value) = chain.get(position) else { break };
            let (vertex, own) = (&self.graph.vertices[value], self.colours[value]);
            self.steps_left = self.steps_left.saturating_sub(vertex.neighbours.len() + self.partners[value].len());
            is_whole = value != goal
                && position < MAX_CHAIN
                && self.steps_left > 0
                && vertex.forbidden >> other(own).0 & 1 == 0;
            if !is_whole {
                break;
            }
            let rivals = vertex.neighbours.iter().copied().filter(|&it| self.colours[it as usize] == other(own));
            let partners = self.partners[value].iter().filter(|it| it.1 >= least && self.colours[it.0 as usize] == own);
            let joined = rivals.chain(partners.map(|partner| partner.0)).map(|value| value as usize);
            chain.extend(joined.filter(|&value| !std::mem::replace(&mut self.in_chain[value], true)));
        }
        let gain = |&value: &usize| {
            let outside = self.partners[value].iter().filter(|partner| !self.in_chain[partner.0 as usize]);
            let wishes = outside.map(|&(partner, weight)| (self.colours[partner as usize], weight));
            let (old, new) = (self.colours[value], other(self.colours[value]));
            let change = |(reg, weight): (Reg, u64)| (i64::from(reg == new) - i64::from(reg == old)) * weight as i64;
            wishes.chain(self.graph.vertices[value].hints.iter().copied()).map(change).sum::<i64>()
        };
        let pays = is_whole && chain.iter().map(gain).sum::<i64>() > 0;
        for value in chain {
            self.in_chain[value] = false;
            self.colours[value] = if pays { other(self.colours[value]) } else { self.colours[value] };
        }
        pays
    }
}
