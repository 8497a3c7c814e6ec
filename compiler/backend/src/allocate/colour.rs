//! Chaitin-Briggs colouring with coalescing.
//!
//! Copies are first coalesced wherever they do not interfere. If that leaves a value with no colour, those around it are
//! coalesced only where Briggs's test shows it to be safe, and in the end all are.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::interference::{Interference, Vertex};
use crate::mir::VReg;
use crate::sets::Sets;
use crate::target::{Reg, RegSet, members};

const OPTIMISTIC_ROUNDS: usize = 4;
/// A longer list is slow to keep in order. A variable of a long function meets nearly every other value.
const MAX_SORTED: usize = 512;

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
        let lists = self.vertices.iter_mut().map(|vertex| Neighbours::Sorted(std::mem::take(&mut vertex.neighbours)));
        let mut lists = Vec::from_iter(lists);
        for &(_, first, second) in &graph.copies {
            let [first_leader, second_leader] = [first, second].map(|value| self.merged.leader(value.index()));
            let (kept, absorbed) = match lists[first_leader].len() >= lists[second_leader].len() {
                true => (first_leader, second_leader),
                false => (second_leader, first_leader),
            };
            let forbidden = self.vertices[kept].forbidden | self.vertices[absorbed].forbidden;
            let choices = (self.allowed & !forbidden).count_ones() as usize;
            if kept == absorbed || choices == 0 || lists[absorbed].contains(kept as u32) {
                continue;
            }
            let is_cautious = cautious[first.index()] || cautious[second.index()];
            if is_cautious && self.significant_neighbours(&lists, [kept, absorbed]).take(choices).count() == choices {
                continue;
            }
            self.merged.join(kept, absorbed);
            for neighbour in std::mem::replace(&mut lists[absorbed], Neighbours::Sorted(Vec::new())).iter() {
                lists[neighbour as usize].remove(absorbed as u32);
                if lists[neighbour as usize].insert(kept as u32) {
                    lists[kept].insert(neighbour);
                }
            }
            let gone = std::mem::take(&mut self.vertices[absorbed]);
            self.vertices[kept].forbidden = forbidden;
            self.vertices[kept].hints.extend_from_slice(&gone.hints);
        }
        self.vertices.iter_mut().zip(lists).for_each(|(vertex, list)| vertex.neighbours = list.into_sorted());
    }

    /// The neighbours of the merged pair that simplification would not remove first.
    fn significant_neighbours(&self, lists: &[Neighbours], pair: [usize; 2]) -> impl Iterator<Item = u32> {
        let [a, b] = pair.map(|vertex| &lists[vertex]);
        let significant = move |other: u32, shared: bool| {
            lists[other as usize].len() - usize::from(shared) >= self.choices(other as usize)
        };
        let of_a = a.iter().filter(move |&other| significant(other, b.contains(other)));
        of_a.chain(b.iter().filter(move |&other| !a.contains(other) && significant(other, false)))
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

/// Those of one vertex, while coalescing changes them.
enum Neighbours {
    Sorted(Vec<u32>),
    Hashed(FxHashSet<u32>),
}

impl Neighbours {
    fn len(&self) -> usize {
        match self {
            Neighbours::Sorted(list) => list.len(),
            Neighbours::Hashed(set) => set.len(),
        }
    }

    fn contains(&self, vertex: u32) -> bool {
        match self {
            Neighbours::Sorted(list) => list.binary_search(&vertex).is_ok(),
            Neighbours::Hashed(set) => set.contains(&vertex),
        }
    }

    fn iter(&self) -> impl Iterator<Item = u32> {
        let (list, set) = match self {
            Neighbours::Sorted(list) => (&list[..], None),
            Neighbours::Hashed(set) => (&[][..], Some(set)),
        };
        list.iter().chain(set.into_iter().flatten()).copied()
    }

    /// Gives whether it is new.
    fn insert(&mut self, vertex: u32) -> bool {
        match self {
            Neighbours::Sorted(list) if list.len() > MAX_SORTED => {
                *self = Neighbours::Hashed(list.iter().copied().collect());
                self.insert(vertex)
            }
            Neighbours::Sorted(list) => list.binary_search(&vertex).map_err(|at| list.insert(at, vertex)).is_err(),
            Neighbours::Hashed(set) => set.insert(vertex),
        }
    }

    fn remove(&mut self, vertex: u32) {
        match self {
            Neighbours::Sorted(list) => _ = list.binary_search(&vertex).map(|at| list.remove(at)),
            Neighbours::Hashed(set) => _ = set.remove(&vertex),
        }
    }

    fn into_sorted(self) -> Vec<u32> {
        match self {
            Neighbours::Sorted(list) => list,
            Neighbours::Hashed(set) => {
                let mut list = Vec::from_iter(set);
                list.sort_unstable();
                list
            }
        }
    }
}
