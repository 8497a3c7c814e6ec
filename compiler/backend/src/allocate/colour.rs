//! Chaitin-Briggs colouring with coalescing.
//!
//! Copies are first coalesced wherever they do not interfere. If that leaves a value with no colour, those around it are
//! coalesced only where Briggs's test shows it to be safe, and in the end all are.

use smallvec::SmallVec;

use super::interference::{Interference, Vertex};
use crate::mir::VReg;
use crate::sets::Sets;
use crate::target::{Reg, RegSet, members};

const OPTIMISTIC_ROUNDS: usize = 4;

/// Each value's register; or else the values that got none, each followed by its neighbours.
pub fn colour(graph: &Interference, allowed: RegSet) -> Result<Vec<Reg>, Vec<Vec<VReg>>> {
    let count = graph.vertices.len();
    let mut cautious = vec![false; count];
    for round in 0.. {
        let mut attempt = Attempt { vertices: graph.vertices.clone(), merged: Sets::new(count), allowed };
        if round <= OPTIMISTIC_ROUNDS {
            attempt.coalesce(graph, &cautious);
        }
        let colours = attempt.select(graph, attempt.simplify());
        let colour_of = |value: usize| colours[attempt.merged.leader(value)];
        let failed: Vec<usize> =
            (0..count).filter(|&value| graph.vertices[value].exists && colour_of(value).is_none()).collect();
        if failed.is_empty() {
            return Ok((0..count).map(|value| colour_of(value).unwrap_or(Reg(0))).collect());
        }
        let around =
            |value: usize| std::iter::once(value as u32).chain(graph.vertices[value].neighbours.iter().copied());
        if round > OPTIMISTIC_ROUNDS {
            return Err(failed.into_iter().map(|value| around(value).map(VReg).collect()).collect());
        }
        failed.into_iter().flat_map(around).for_each(|value| cautious[value as usize] = true);
        if round + 1 == OPTIMISTIC_ROUNDS {
            cautious.fill(true);
        }
    }
    unreachable!("the last round decides")
}

struct Attempt {
    vertices: Vec<Vertex>,
    merged: Sets,
    allowed: RegSet,
}

impl Attempt {
    fn choices(&self, vertex: usize) -> usize {
        (self.allowed & !self.vertices[vertex].forbidden).count_ones() as usize
    }

    fn coalesce(&mut self, graph: &Interference, cautious: &[bool]) {
        for &(_, first, second) in &graph.copies {
            let mut pair = [first, second].map(|value| self.merged.leader(value.index()));
            pair.sort_by_key(|&vertex| std::cmp::Reverse(self.vertices[vertex].neighbours.len()));
            let [kept, absorbed] = pair;
            let (a, b) = (&self.vertices[kept], &self.vertices[absorbed]);
            let choices = (self.allowed & !a.forbidden & !b.forbidden).count_ones() as usize;
            if kept == absorbed || choices == 0 || b.neighbours.binary_search(&(kept as u32)).is_ok() {
                continue;
            }
            if (cautious[first.index()] || cautious[second.index()]) && self.significant_neighbours(a, b) >= choices {
                continue;
            }
            self.merged.join(kept, absorbed);
            let gone = std::mem::take(&mut self.vertices[absorbed]);
            for &neighbour in &gone.neighbours {
                let list = &mut self.vertices[neighbour as usize].neighbours;
                if let Ok(position) = list.binary_search(&(absorbed as u32)) {
                    list.remove(position);
                }
                if insert(list, kept as u32) {
                    insert(&mut self.vertices[kept].neighbours, neighbour);
                }
            }
            self.vertices[kept].forbidden |= gone.forbidden;
            self.vertices[kept].hints.extend_from_slice(&gone.hints);
        }
    }

    /// The neighbours of the merged pair that simplification would not remove first.
    fn significant_neighbours(&self, a: &Vertex, b: &Vertex) -> usize {
        let significant = |&&other: &&u32, shared: bool| {
            self.vertices[other as usize].neighbours.len() - usize::from(shared) >= self.choices(other as usize)
        };
        let of_a = a.neighbours.iter().filter(|other| significant(other, b.neighbours.binary_search(other).is_ok()));
        let of_b =
            b.neighbours.iter().filter(|other| a.neighbours.binary_search(other).is_err() && significant(other, false));
        of_a.count() + of_b.count()
    }

    /// The vertices in the order of their removal: those sure of a colour first, then hopefully the least crowded.
    fn simplify(&self) -> Vec<usize> {
        let mut excess: Vec<isize> = (0..self.vertices.len())
            .map(|vertex| self.vertices[vertex].neighbours.len() as isize - self.choices(vertex) as isize)
            .collect();
        let existing = (0..excess.len()).rev().filter(|&vertex| self.vertices[vertex].exists);
        let (mut order, mut crowded): (Vec<usize>, Vec<usize>) = existing.partition(|&vertex| excess[vertex] < 0);
        let mut removed = 0;
        loop {
            while let Some(&vertex) = order.get(removed) {
                removed += 1;
                for &neighbour in &self.vertices[vertex].neighbours {
                    excess[neighbour as usize] -= 1;
                    order.extend((excess[neighbour as usize] == -1).then_some(neighbour as usize));
                }
            }
            crowded.retain(|&vertex| excess[vertex] >= 0);
            let Some(&vertex) = crowded.iter().min_by_key(|&&vertex| excess[vertex]) else { return order };
            excess[vertex] = -1;
            order.push(vertex);
        }
    }

    fn select(&self, graph: &Interference, order: Vec<usize>) -> Vec<Option<Reg>> {
        let mut colours: Vec<Option<Reg>> = vec![None; self.vertices.len()];
        let mut partners = vec![SmallVec::<[_; 2]>::new(); self.vertices.len()];
        for &(weight, first, second) in &graph.copies {
            let (a, b) = (self.merged.leader(first.index()), self.merged.leader(second.index()));
            if a != b {
                partners[a].push((b, weight));
                partners[b].push((a, weight));
            }
        }
        let mut scores = vec![0i64; RegSet::BITS as usize];
        for vertex in order.into_iter().rev() {
            let data = &self.vertices[vertex];
            let mut free = self.allowed & !data.forbidden;
            scores[..=self.allowed.ilog2() as usize].fill(0);
            for &neighbour in &data.neighbours {
                match colours[neighbour as usize] {
                    Some(reg) => free &= !(1 << reg.0),
                    None => self.vertices[neighbour as usize]
                        .hints
                        .iter()
                        .for_each(|hint| scores[hint.0.index()] -= hint.1 as i64 / 2),
                }
            }
            let settled = partners[vertex].iter().filter_map(|&(partner, weight)| Some((colours[partner]?, weight)));
            data.hints.iter().copied().chain(settled).for_each(|(reg, weight)| scores[reg.index()] += weight as i64);
            // Low registers win ties, which leaves the high ones to callers.
            colours[vertex] = members(free).min_by_key(|reg| -scores[reg.index()]);
        }
        colours
    }
}

/// Gives whether it is new.
fn insert(sorted: &mut Vec<u32>, item: u32) -> bool {
    sorted.binary_search(&item).map_err(|position| sorted.insert(position, item)).is_err()
}
