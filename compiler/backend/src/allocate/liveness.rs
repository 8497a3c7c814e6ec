//! Which values are live at each block's ends, and how far away their next uses are.

use crate::flow::Flow;
use crate::mir::{Block, Exit, Function, VReg};

/// Leaving a loop counts as this many units, so that any use within it is nearer than any use after it.
pub const LOOP_EXIT: u32 = 1 << 16;
/// A use beyond an unlikely edge is farther by this many units for each time that the edge is not taken.
const DETOUR: f32 = 12.0;
const MAX_ODDS: f32 = 200.0;

/// Values and their distances, in order of value.
pub type Distances = Vec<(VReg, u32)>;

pub struct Liveness {
    /// A block's live parameters are among these.
    pub live_in: Vec<Distances>,
    /// An argument's next use is that of the parameter that it becomes.
    pub live_out: Vec<Distances>,
    /// For each parameter, its block and its position there.
    params: Vec<Option<(u32, u32)>>,
}

impl Liveness {
    pub fn new(function: &Function, flow: &Flow) -> Liveness {
        let (count, vregs) = (function.blocks.len(), function.vregs as usize);
        let (mut defined_in, mut params) = (vec![usize::MAX; vregs], vec![None; vregs]);
        for (index, block) in function.blocks.iter().enumerate() {
            block.units.iter().flat_map(|unit| unit.defs()).for_each(|def| defined_in[def.index()] = index);
            block
                .params
                .iter()
                .zip(0..)
                .for_each(|(param, position)| params[param.index()] = Some((index as u32, position)));
        }
        let mut found = Distances::new();
        let first_uses = function.blocks.iter().enumerate().map(|(index, block)| {
            found.clear();
            for (unit, at) in block.units.iter().zip(0..) {
                unit.uses().filter(|used| defined_in[used.index()] != index).for_each(|used| found.push((used, at)));
            }
            keep_nearest(&mut found);
            found.clone()
        });
        let first_uses: Vec<Distances> = first_uses.collect();
        let mut liveness = Liveness { live_in: vec![Vec::new(); count], live_out: vec![Vec::new(); count], params };
        let mut stale = vec![true; count];
        while stale.contains(&true) {
            for block in (0..count).rev() {
                if !std::mem::take(&mut stale[block]) {
                    continue;
                }
                liveness.find_live_out(function, flow, block, &mut found);
                liveness.live_out[block].clone_from(&found);
                let length = function.blocks[block].units.len() as u32;
                let through = liveness.live_out[block].iter().filter(|live| defined_in[live.0.index()] != block);
                let through =
                    through.map(|&(vreg, distance)| (vreg, distance.saturating_add(length).min(u32::MAX / 2)));
                merge(through, first_uses[block].iter().copied(), &mut found);
                if found != liveness.live_in[block] {
                    liveness.live_in[block].clone_from(&found);
                    flow.predecessors[block].iter().for_each(|&previous| stale[previous] = true);
                }
            }
        }
        liveness
    }

    pub fn is_param(&self, block: usize, value: VReg) -> bool {
        self.position(block, value).is_some()
    }

    /// The argument that `block` gives for `value`, if that is a parameter of `next`.
    pub fn passed(&self, block: &Block, next: usize, value: VReg) -> Option<VReg> {
        block.exit.args().get(self.position(next, value)?).copied()
    }

    fn position(&self, block: usize, value: VReg) -> Option<usize> {
        self.params[value.index()].filter(|param| param.0 as usize == block).map(|param| param.1 as usize)
    }

    fn find_live_out(&self, function: &Function, flow: &Flow, block: usize, live: &mut Distances) {
        let arriving = |next: usize| {
            let depth = flow.depth[next] - u32::from(flow.loop_end[next].is_some() && next > block);
            let penalty = LOOP_EXIT * flow.depth[block].saturating_sub(depth).min(1024)
                + (DETOUR * flow.odds_against(block, next).min(MAX_ODDS)) as u32;
            self.live_in[next].iter().map(move |&(vreg, distance)| (vreg, distance + penalty))
        };
        live.clear();
        let data = &function.blocks[block];
        if let Exit::Branch([first, second]) = data.exit {
            return merge(arriving(first), arriving(second), live);
        }
        for &next in data.exit.successors() {
            live.extend(
                arriving(next).map(|(vreg, distance)| (self.passed(data, next, vreg).unwrap_or(vreg), distance)),
            );
        }
        keep_nearest(live);
    }
}

fn keep_nearest(distances: &mut Distances) {
    distances.sort_unstable_by_key(|&(vreg, distance)| u64::from(vreg.0) << 32 | u64::from(distance));
    distances.dedup_by_key(|entry| entry.0);
}

/// Both are in order of value. Of one that is in both, the nearer use is kept.
fn merge(first: impl Iterator<Item = (VReg, u32)>, second: impl Iterator<Item = (VReg, u32)>, into: &mut Distances) {
    let mut second = second.peekable();
    into.clear();
    for (vreg, distance) in first {
        while let Some(lower) = second.next_if(|other| other.0 < vreg) {
            into.push(lower);
        }
        into.push((vreg, second.next_if(|other| other.0 == vreg).map_or(distance, |other| other.1.min(distance))));
    }
    into.extend(second);
}
