//! The order of a function's blocks: chains of them that fall through, joined along the edges that save most first.
//!
//! After Pettis and Hansen, "Profile Guided Code Positioning".

use super::segments::{Segment, Segments};
use crate::mir::Exit;
use crate::sets::Sets;

/// What falling through saves, for each time that an edge is taken.
const FOR_JUMP: f32 = 3.0;
const FOR_BRANCH: f32 = 1.0;
/// Other things being equal, a loop has its test last, and the source's order stands.
const FOR_ROTATION: f32 = 1.1;
const FOR_NEIGHBOUR: f32 = 1.05;
/// A chain that runs this seldom for each call goes last.
const COLD: f32 = 0.01;
/// A chain that has so many instructions, with those entered from it, lets smaller ones go first.
const LARGE: usize = 64;
/// A branch back that is taken less often than this, for each time that it is not, had better be guessed not taken.
const SELDOM_BACK: f32 = 0.35;

struct Link {
    from: usize,
    to: usize,
    saving: f32,
}

struct Chains<'a> {
    segments: &'a Segments,
    positions: Vec<usize>,
    next: Vec<Option<usize>>,
    is_head: Vec<bool>,
    members: Sets,
}

/// If not `for_speed`, the aim is the fewest and shortest jumps.
pub fn order_segments(segments: &Segments, for_speed: bool) -> Vec<usize> {
    let (Segments { all, kept }, positions) = (segments, segments.positions(&segments.kept));
    let (mut links, mut is_jumped_back_to) = (Vec::new(), vec![false; all.len()]);
    for &from in kept {
        for (side, &to) in segments.successors(from).iter().enumerate() {
            let is_back = positions[to] < positions[from];
            let (saving, weight) = match all[from].exit {
                Exit::Jump(..) if to != from => (FOR_JUMP, all[from].weight),
                Exit::Branch(_) if to != from && !is_back => (FOR_BRANCH, all[from].side_weights[side]),
                _ => continue,
            };
            let bias = if is_back {
                FOR_ROTATION
            } else if positions[to] == positions[from] + 1 {
                FOR_NEIGHBOUR
            } else {
                1.0
            };
            is_jumped_back_to[to] |= is_back;
            links.push(Link { from, to, saving: saving * bias * if for_speed { weight } else { 1.0 } });
        }
    }
    // Whether a loop is entered at its top is settled once its body is in order.
    links.sort_by(|a, b| is_jumped_back_to[a.to].cmp(&is_jumped_back_to[b.to]).then(b.saving.total_cmp(&a.saving)));
    let (next, is_head, members) = (vec![None; all.len()], vec![true; all.len()], Sets::new(all.len()));
    let mut chains = Chains { segments, positions, next, is_head, members };
    links.iter().for_each(|link| chains.link(link.from, link.to));

    let heads = kept.iter().filter(|&&segment| chains.is_head[segment]);
    let mut found = Vec::from_iter(heads.map(|&head| Vec::from_iter(chains.from(head))));
    let is_cold = |chain: &[usize]| for_speed && chain.iter().all(|&it| all[it].weight < COLD * all[0].weight);
    let (cold, hot): (Vec<usize>, _) = nested_order(segments, &found).partition(|&it| is_cold(&found[it]));
    hot.into_iter().chain(cold).flat_map(|chain| std::mem::take(&mut found[chain])).collect()
}

/// For a predictor that takes every branch back: one that is seldom taken goes forward instead, to a jump back.
pub fn turn_seldom_branches(segments: &mut Segments, order: &[usize]) -> Vec<usize> {
    let (positions, mut turned, mut waiting) = (segments.positions(order), Vec::new(), Vec::new());
    for (position, &index) in order.iter().enumerate() {
        let (following, detour) = (order.get(position + 1), segments.all.len());
        let Segment { exit, side_weights, is_framed, .. } = &mut segments.all[index];
        let falls_through = following.is_some_and(|next| exit.successors().contains(next));
        if let Exit::Branch(sides) = exit
            && let side = usize::from(following == Some(&sides[0]))
            && falls_through
            && positions[sides[side]] <= position
            && side_weights[side] < SELDOM_BACK * side_weights[1 - side]
        {
            let exit = Exit::Jump(std::mem::replace(&mut sides[side], detour), Vec::new());
            let (weight, is_framed) = (side_weights[side], [is_framed[1]; 2]);
            segments.all.push(Segment { code: Vec::new(), exit, weight, side_weights: [0.0; 2], is_framed });
            waiting.push(detour);
        }
        turned.push(index);
        if !falls_through {
            turned.append(&mut waiting);
        }
    }
    turned
}

/// Each chain is followed by those that are entered from it, which keeps branches short.
fn nested_order(segments: &Segments, chains: &[Vec<usize>]) -> impl Iterator<Item = usize> + use<> {
    let mut chain_of = vec![0; segments.all.len()];
    chains.iter().enumerate().for_each(|(index, chain)| chain.iter().for_each(|&segment| chain_of[segment] = index));
    let (mut children, mut is_seen) = (vec![Vec::new(); chains.len()], vec![false; chains.len()]);
    let (mut entered_from, mut seen) = (vec![None; segments.all.len()], Vec::new());
    for &segment in &segments.kept {
        let chain = chain_of[segment];
        if !std::mem::replace(&mut is_seen[chain], true) {
            children[entered_from[segment].unwrap_or(chain_of[0])].extend((segment != 0).then_some(chain));
            seen.push(chain);
        }
        segments.successors(segment).iter().for_each(|&next| entered_from[next] = Some(chain));
    }
    let mut sizes =
        Vec::from_iter(chains.iter().map(|chain| chain.iter().map(|&it| segments.all[it].code.len()).sum::<usize>()));
    for chain in seen.into_iter().rev() {
        children[chain].sort_by_key(|&child: &usize| sizes[child] > LARGE);
        sizes[chain] += children[chain].iter().map(|&child| sizes[child]).sum::<usize>();
    }
    let mut pending = vec![chain_of[0]];
    std::iter::from_fn(move || pending.pop().inspect(|&chain| pending.extend(children[chain].iter().rev())))
}

impl Chains<'_> {
    fn from(&self, head: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(head), |&block| self.next[block])
    }

    fn link(&mut self, from: usize, to: usize) {
        if self.next[from].is_some() || !self.is_head[to] {
            return;
        }
        if self.members.leader(from) != self.members.leader(to) {
            self.members.join(self.members.leader(from), self.members.leader(to));
        } else if let Some((branch, along, aside)) = self.opening(to) {
            self.is_head[along] = true;
            self.next[branch] = None;
            self.link(branch, aside);
        } else {
            return;
        }
        (self.next[from], self.is_head[to]) = (Some(to), false);
    }

    /// Where a chain that is to become a ring is best opened: a branch, the side that follows it, and one that can instead.
    fn opening(&self, head: usize) -> Option<(usize, usize, usize)> {
        let at = |branch: usize| {
            let (segment, along) = (&self.segments.all[branch], self.next[branch]?);
            let Exit::Branch(sides) = segment.exit else { return None };
            let other = usize::from(sides[0] == along);
            let (aside, gain) = (sides[other], segment.side_weights[other] - segment.side_weights[1 - other]);
            let is_free = self.is_head[aside] && self.members.leader(aside) != self.members.leader(head);
            (is_free && self.positions[aside] > self.positions[branch]).then_some((gain, (branch, along, aside)))
        };
        self.from(head).filter_map(at).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }
}
