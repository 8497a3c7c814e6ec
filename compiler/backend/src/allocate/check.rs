//! An independent check of an allocation: runs the code on symbols, and sees that every operand is where it is read from.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Allocation;
use crate::mir::{Action, Exit, Function, Loc, Operation, Unit, VReg};
use crate::target::{Reg, RegSet, Site, Target, members};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(Reg),
    Slot(u32),
}

/// The original values that each place certainly holds.
type State = BTreeMap<Place, BTreeSet<VReg>>;

pub fn check(target: &Target, original: &Function, allocation: &Allocation, allowed: RegSet) -> Result<(), String> {
    let originals = original.blocks.iter().flat_map(|block| &block.units).filter_map(|unit| Some((unit.origin?, unit)));
    let checker = Checker { target, allocation, allowed, originals: originals.collect() };
    let mut entries: Vec<Option<State>> = vec![None; original.blocks.len()];
    entries[0] = Some(State::new());
    let mut pending = BTreeSet::from([0]);
    while let Some(index) = pending.pop_first() {
        let (before, after) = (&original.blocks[index], &allocation.function.blocks[index]);
        let effects =
            |units: &[Unit]| units.iter().filter(|unit| unit.pinned).filter_map(|unit| unit.origin).collect::<Vec<_>>();
        if effects(&before.units) != effects(&after.units) {
            return Err(format!("block {index} has other effects than before"));
        }
        let mut state = entries[index].clone().unwrap_or_default();
        for unit in &after.units {
            checker.unit(unit, &mut state).map_err(|cause| format!("block {index}: {cause}"))?;
        }
        if let Exit::Jump(next, args) = &after.exit {
            let moved: Vec<_> = args.iter().map(|&arg| held(&state, checker.place(arg))).collect();
            state.extend(allocation.function.blocks[*next].params.iter().map(|&param| checker.place(param)).zip(moved));
            let params = &original.blocks[*next].params;
            for values in state.values_mut() {
                let received: Vec<VReg> = params
                    .iter()
                    .zip(before.exit.args())
                    .filter(|pair| values.contains(pair.1))
                    .map(|pair| *pair.0)
                    .collect();
                values.retain(|value| !params.contains(value));
                values.extend(received);
            }
        }
        for &next in after.exit.successors() {
            let common = match &entries[next] {
                Some(known) => known.iter().map(|(&place, values)| (place, values & &held(&state, place))).collect(),
                None => state.clone(),
            };
            if entries[next].replace(common) != entries[next] {
                pending.insert(next);
            }
        }
    }
    Ok(())
}

fn held(state: &State, place: Place) -> BTreeSet<VReg> {
    state.get(&place).cloned().unwrap_or_default()
}

struct Checker<'a> {
    target: &'a Target,
    allocation: &'a Allocation,
    allowed: RegSet,
    originals: FxHashMap<u32, &'a Unit>,
}

impl Checker<'_> {
    fn place(&self, name: VReg) -> Place {
        Place::Register(self.allocation.colours[name.index()])
    }

    fn unit(&self, unit: &Unit, state: &mut State) -> Result<(), String> {
        if let Some(name) = unit.defs().find(|name| self.allowed >> self.allocation.colours[name.index()].0 & 1 == 0) {
            return Err(format!("v{} has a register that is not allowed", name.0));
        }
        let (to, from) = match (&unit.operations[0].action, unit.uses().chain(unit.defs()).next()) {
            (&Action::Spill(slot), Some(name)) => (Place::Slot(slot), self.place(name)),
            (&Action::Reload(slot), Some(name)) => (self.place(name), Place::Slot(slot)),
            _ => {
                let original =
                    unit.origin.and_then(|origin| self.originals.get(&origin)).ok_or("a unit has no original")?;
                return unit
                    .operations
                    .iter()
                    .zip(&original.operations)
                    .try_for_each(|(now, before)| self.operation(now, before, state));
            }
        };
        state.insert(to, held(state, from));
        Ok(())
    }

    fn operation(&self, now: &Operation, before: &Operation, state: &mut State) -> Result<(), String> {
        let registers = &self.target.registers;
        let reg = |loc: Loc| self.allocation.register(loc);
        let expect = |state: &State, site: Site, at: Reg| {
            let wanted = before.inputs.iter().find(|input| input.0 == site).and_then(|input| input.1.vreg());
            match wanted.filter(|value| !held(state, Place::Register(at)).contains(value)) {
                Some(value) => Err(format!("v{} is not in {}", value.0, registers.names[at.index()])),
                None => Ok(()),
            }
        };
        now.inputs.iter().try_for_each(|&(site, loc)| expect(state, site, reg(loc)))?;
        // Copy the inputs to their sites, as the emitter will, and see that the rest have survived.
        let result = now.outputs.first().map(|output| reg(output.1));
        let swapped = now.swappable(self.target).is_some_and(|other| Some(reg(other.1)) == result);
        let destination = |site: Site, loc: Loc| match site {
            Site::Fixed(fixed) => fixed,
            _ if !swapped && now.tied().is_some_and(|tied| tied.0 == site) => result.unwrap_or(reg(loc)),
            _ => reg(loc),
        };
        let copies: Vec<_> = now
            .inputs
            .iter()
            .map(|&(site, loc)| (Place::Register(destination(site, loc)), held(state, Place::Register(reg(loc)))))
            .collect();
        state.extend(copies);
        now.inputs.iter().try_for_each(|&(site, loc)| expect(state, site, destination(site, loc)))?;

        let summary = now.template().map(|template| &self.target.templates[template].summary);
        if summary.is_some_and(|summary| summary.writes_early) {
            let mut untied =
                now.inputs.iter().filter(|&&input| Some(input) != now.tied() && matches!(input.0, Site::Operand(_)));
            if untied.any(|input| input.1.vreg().is_some() && Some(reg(input.1)) == result) {
                return Err("a result that is written early shares a register with an operand".to_owned());
            }
        }
        let written = summary.iter().flat_map(|summary| &summary.writes).filter_map(|write| match write.0 {
            Site::Fixed(fixed) => Some(fixed),
            Site::Operand(_) => None,
        });
        let clobbers = if let Action::Call { clobbers, .. } = now.action { clobbers } else { 0 };
        written.chain(members(clobbers)).for_each(|gone| drop(state.remove(&Place::Register(gone))));
        for &(site, loc) in &now.outputs {
            let value = before.outputs.iter().find(|output| output.0 == site).and_then(|output| output.1.vreg());
            state.insert(Place::Register(reg(loc)), value.into_iter().collect());
        }
        Ok(())
    }
}
