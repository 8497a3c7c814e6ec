//! Which registers and spill slots hold which values, on every path to each finished instruction.
//!
//! A definition dominates its uses, so some path to it brings no earlier result of its own. What all paths agree on is
//! therefore always a value's latest result, even in a loop.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::allocate::Allocation;
use crate::emit::{Holder, Instruction, Segments};
use crate::mir::{Action, Exit, Function, Loc, VReg};
use crate::target::{Site, Target};

/// In order, with no repeats.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Holdings(Vec<(VReg, Holder)>);

impl Holdings {
    /// At the start of each block.
    pub fn on_entry(
        target: &Target,
        selected: &Function,
        allocation: &Allocation,
        segments: &Segments,
    ) -> Vec<Holdings> {
        let mut entries: Vec<Option<Holdings>> = vec![None; segments.all.len()];
        entries[0] = Some(Holdings::of_arguments(selected));
        let mut pending = BTreeSet::from([0]);
        while let Some(block) = pending.pop_first() {
            let mut holdings = entries[block].clone().unwrap_or_default();
            segments.all[block].code.iter().for_each(|instruction| holdings.run(instruction, selected));
            // Jumps may use scratch registers.
            holdings.0.retain(|held| !matches!(held.1, Holder::Register(reg) if !target.registers.is_general(reg)));
            holdings.pass_arguments(block, selected, allocation);
            for &next in selected.blocks[block].exit.successors() {
                let before = entries[next].as_ref().map(|known| known.0.len());
                let known = entries[next].get_or_insert_with(|| holdings.clone());
                known.0.retain(|held| before.is_none() || holdings.0.binary_search(held).is_ok());
                if before != Some(known.0.len()) {
                    pending.insert(next);
                }
            }
        }
        entries.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Spill slots first, as they change least.
    pub fn holders(&self, value: VReg) -> impl Iterator<Item = Holder> {
        self.0[self.0.partition_point(|held| held.0 < value)..]
            .iter()
            .take_while(move |held| held.0 == value)
            .map(|held| held.1)
    }

    pub fn run(&mut self, instruction: &Instruction, selected: &Function) {
        let mut gained = SmallVec::<[_; 4]>::new();
        if let Some((to, from)) = instruction.copied() {
            let copied = self.0.iter().filter(|held| held.1 == Holder::Register(from));
            gained.extend(copied.map(|held| (held.0, Holder::Register(to))));
        }
        self.overwrite(instruction);
        for &(value, holder) in &instruction.leaves {
            match holder {
                Holder::Slot(_) => self.0.retain(|held| held.1 != holder),
                // Every step of a recipe goes by the name of its result.
                Holder::Register(_) if selected.recipes.contains_key(&value) => continue,
                Holder::Register(_) => {}
            }
            gained.push((value, holder));
        }
        self.add(gained);
    }

    pub fn overwrite(&mut self, instruction: &Instruction) {
        self.0.retain(|held| !matches!(held.1, Holder::Register(reg) if instruction.writes.contains(&reg)));
    }

    fn of_arguments(selected: &Function) -> Holdings {
        let operations = selected.blocks[0].units.iter().flat_map(|unit| &unit.operations);
        let arrivals = operations.filter(|it| matches!(it.action, Action::Transfer) && it.inputs.is_empty());
        let arguments = arrivals.flat_map(|operation| &operation.outputs).filter_map(|output| match *output {
            (Site::Fixed(reg), Loc::Virtual(value)) => Some((value, Holder::Register(reg))),
            _ => None,
        });
        let mut holdings = Holdings::default();
        holdings.add(arguments);
        holdings
    }

    fn add(&mut self, gained: impl IntoIterator<Item = (VReg, Holder)>) {
        for held in gained {
            if let Err(position) = self.0.binary_search(&held) {
                self.0.insert(position, held);
            }
        }
    }

    fn pass_arguments(&mut self, block: usize, selected: &Function, allocation: &Allocation) {
        let Exit::Jump(next, args) = &selected.blocks[block].exit else { return };
        let params = &selected.blocks[*next].params;
        let passed = params.iter().zip(args).flat_map(|(&param, &arg)| self.holders(arg).map(move |at| (param, at)));
        let in_registers = allocation.function.blocks[*next]
            .params
            .iter()
            .map(|&name| (allocation.value_named(name), Holder::Register(allocation.register(Loc::Virtual(name)))));
        let gained: Vec<_> = passed.chain(in_registers).collect();
        self.0.retain(|held| !params.contains(&held.0));
        self.add(gained);
    }
}
