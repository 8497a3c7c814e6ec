//! Where each value of an allocation is live, for showing beside its listing.

use rustc_hash::FxHashMap;

use super::Allocation;
use super::liveness::Liveness;
use crate::flow::Flow;
use crate::mir::VReg;
use crate::target::Target;

/// A value's stay in a register, within one block.
#[derive(Clone, Debug)]
pub struct LiveRange {
    /// As in the listing.
    pub number: u32,
    pub register: String,
    /// The register's place in the allocation order.
    pub colour: usize,
    /// The lines of the listing at which it begins and ends.
    pub lines: [usize; 2],
}

/// `blocks` has the lines of the listing that each block takes: its heading, one for each operation, and any exit.
pub fn live_ranges(target: &Target, allocation: &Allocation, blocks: &[std::ops::Range<usize>]) -> Vec<LiveRange> {
    let function = &allocation.function;
    let liveness = Liveness::new(function, &Flow::of(function));
    let mut ranges = Vec::new();
    for (index, (block, lines)) in function.blocks.iter().zip(blocks).enumerate() {
        let arriving = liveness.live_in[index].iter().map(|live| (live.0, [lines.start; 2]));
        let mut stays = FxHashMap::<VReg, [usize; 2]>::from_iter(arriving);
        for (operation, line) in block.units.iter().flat_map(|unit| &unit.operations).zip(lines.start + 1..) {
            let touched = operation.inputs.iter().chain(&operation.outputs).filter_map(|(_, loc)| loc.vreg());
            touched.for_each(|value| stays.entry(value).or_insert([line; 2])[1] = line);
        }
        for &(value, _) in &liveness.live_out[index] {
            stays.entry(value).or_insert([lines.start; 2])[1] = lines.end - 1;
        }
        ranges.extend(stays.into_iter().map(|(value, lines)| {
            let colour = allocation.colours[value.index()].index();
            LiveRange { number: value.0, register: target.registers.names[colour].clone(), colour, lines }
        }));
    }
    ranges.sort_by_key(|range| (range.lines, range.number));
    ranges
}
