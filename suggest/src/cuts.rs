//! The groups of a flow's values that could become one instruction.

use std::collections::BTreeSet;

use crate::flow::Flow;

const MAX_SMALL_CUTS: usize = 60;
const MAX_CONE: usize = 32;
/// A cut with this many inputs too many may still grow into one that fits.
const SPARE_INPUTS: usize = 2;

/// Values of one flow. The greatest is the root, and each other is used only within the cut.
pub type Cut = BTreeSet<usize>;

/// All the smallest with this root, and a few large ones.
pub fn cuts(flow: &Flow, root: usize, reads: usize) -> Vec<Cut> {
    let mut cuts = Vec::from_iter(flow.values[root].definition.map(|_| Cut::from([root])));
    let (large, mut next) = (cuts.first().map(|root| waists(flow, root)).unwrap_or_default(), 0);
    while let Some(cut) = cuts.get(next).filter(|_| cuts.len() < MAX_SMALL_CUTS).cloned() {
        next += 1;
        let has_access = cut.iter().any(|&member| flow.values[member].access.is_some());
        for larger in grown(flow, &cut, !has_access) {
            cuts.extend(
                (inputs(flow, &larger).len() <= reads + SPARE_INPUTS && !cuts.contains(&larger)).then_some(larger),
            );
        }
    }
    let large = Vec::from_iter(large.into_iter().filter(|cut| !cuts.contains(cut)));
    [cuts, large].concat()
}

pub fn inputs(flow: &Flow, cut: &Cut) -> Vec<usize> {
    let operands =
        cut.iter().flat_map(|&member| &flow.values[member].operands).filter(|operand| !cut.contains(operand));
    Vec::from_iter(BTreeSet::from_iter(operands.copied()))
}

/// Takes in all that only the root needs, latest first, and gives the stages after which there would be more inputs. In
/// an unrolled loop, those are whole steps.
fn waists(flow: &Flow, root: &Cut) -> Vec<Cut> {
    let stages = std::iter::successors(Some(root.clone()), |cut| grown(flow, cut, false).pop());
    let stages = Vec::from_iter(stages.take(MAX_CONE));
    let widths = Vec::from_iter(stages.iter().map(|cut| inputs(flow, cut).len()).chain([usize::MAX]));
    stages.into_iter().zip(widths.windows(2)).filter(|(_, widths)| widths[0] < widths[1]).map(|it| it.0).collect()
}

/// The cut with each one more value that nothing else needs.
fn grown(flow: &Flow, cut: &Cut, may_load: bool) -> Vec<Cut> {
    let can_join = |&input: &usize| {
        let value = &flow.values[input];
        let is_private = !value.escapes && value.users.iter().all(|user| cut.contains(user));
        value.definition.is_some() && is_private && (may_load || value.access.is_none())
    };
    inputs(flow, cut).into_iter().filter(can_join).map(|input| cut.iter().copied().chain([input]).collect()).collect()
}
