//! Constants and frame addresses, which can be made wherever they are wanted, and made again instead of spilled.

use isakit_ir::debug::Point;
use isakit_ops::NodeId;
use isakit_source::Diagnostic;

use super::Selector;
use super::usage::is_invariant;
use crate::mir::{Loc, Operation, Unit, VReg};

impl Selector<'_> {
    /// A virtual register for a value that is about to be overwritten or passed on, so that a constant is not shared.
    pub(super) fn own_copy(&mut self, node: NodeId) -> Result<VReg, Diagnostic> {
        if self.tiler.location(node).is_none() && is_invariant(&self.tiler.graph, node) {
            return self.make(node, self.function.blocks.len() - 1);
        }
        let loc = self.value(node)?;
        Ok(loc.vreg().unwrap_or_else(|| self.copy(loc)))
    }

    /// Makes an invariant value at the end of `block`.
    pub(super) fn make(&mut self, node: NodeId, block: usize) -> Result<VReg, Diagnostic> {
        let mut units = self.recipe(node)?;
        if block + 1 < self.function.blocks.len() {
            units.iter_mut().for_each(|unit| unit.span = unit.span.map(Point::displaced));
        }
        let vreg = units.iter().flat_map(Unit::defs).last().expect("a recipe makes a value");
        if self.needs_one_register(&units) {
            self.function.recipes.insert(vreg, units.clone());
        }
        let block = &mut self.function.blocks[block];
        let end = block.units.len() - usize::from(block.exit.forks());
        block.units.splice(end..end, units);
        Ok(vreg)
    }

    /// Units that make an invariant value from nothing.
    pub(super) fn recipe(&mut self, node: NodeId) -> Result<Vec<Unit>, Diagnostic> {
        let (tile, vreg) = (self.tile(node)?, self.vreg_for(node));
        let mut operation = self.instruction(&tile, vreg);
        let mut units = Vec::new();
        for &(site, input) in &tile.inputs {
            let loc = match self.tiler.location(input) {
                Some(Loc::Physical(reg)) if !self.target.reaches(tile.opcode, site, reg) => {
                    let copy = Loc::Virtual(self.function.new_vreg());
                    units.push(self.unit(smallvec::smallvec![Operation::copy(copy, Loc::Physical(reg))], false));
                    copy
                }
                Some(loc) => loc,
                None if let Some(same) = tile.inputs[..operation.inputs.len()].iter().position(|it| it.1 == input) => {
                    operation.inputs[same].1
                }
                None => {
                    units.extend(self.recipe(input)?);
                    Loc::Virtual(units.iter().flat_map(Unit::defs).last().expect("a recipe makes a value"))
                }
            };
            operation.inputs.push((site, loc));
        }
        units.push(self.unit(smallvec::smallvec![operation], false));
        Ok(units)
    }

    pub(super) fn needs_one_register(&self, units: &[Unit]) -> bool {
        let mut banks = units.iter().flat_map(Unit::defs).map(|def| self.function.bank(def));
        let first = banks.next();
        banks.all(|bank| Some(bank) == first)
            && units.iter().all(|unit| {
                let line = unit.timeline(self.target);
                line.clobbers == 0 && line.demand(|_| true) == 1
            })
    }
}
