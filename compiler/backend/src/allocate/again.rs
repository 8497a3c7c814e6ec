//! When a frame grows, its function is selected again. Mostly only offsets differ, so the allocation still serves.

use rustc_hash::FxHashMap;

use super::Allocation;
use crate::mir::{Action, Function, Unit};
use crate::target::RegSet;

pub struct Attempt {
    pub selected: Function,
    pub allowed: RegSet,
    pub allocation: Allocation,
}

impl Attempt {
    /// The allocation of `selected`, if that differs only in its instructions' numbers.
    pub fn allocation_for(mut self, selected: &Function, allowed: RegSet) -> Option<Allocation> {
        let units = selected.blocks.iter().flat_map(|block| &block.units).chain(selected.recipes.values().flatten());
        let by_origin: FxHashMap<u32, &Unit> = units.filter_map(|unit| Some((unit.origin?, unit))).collect();
        take_numbers(&mut self.selected, &by_origin);
        self.selected.places.clone_from(&selected.places);
        (self.allowed == allowed && self.selected == *selected).then(|| {
            take_numbers(&mut self.allocation.function, &by_origin);
            self.allocation
        })
    }
}

fn take_numbers(function: &mut Function, by_origin: &FxHashMap<u32, &Unit>) {
    let units = function.blocks.iter_mut().flat_map(|block| &mut block.units);
    for unit in units.chain(function.recipes.values_mut().flatten()) {
        let Some(other) = unit.origin.and_then(|origin| by_origin.get(&origin)) else { continue };
        for (own, other) in unit.operations.iter_mut().zip(&other.operations) {
            if let (Action::Instruction { numbers, .. }, Action::Instruction { numbers: wanted, .. }) =
                (&mut own.action, &other.action)
            {
                numbers.clone_from(wanted);
            }
        }
    }
}
