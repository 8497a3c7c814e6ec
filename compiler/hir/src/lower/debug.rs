//! What lowering does for a debugger.

use cranelift_entity::EntityRef;
use isakit_ir::debug::{Debugging, Variable, Variables};
use isakit_ir::{Access, Slot, SlotData, Space};
use isakit_ops::Build;

use super::Lowering;
use crate::Function;

pub(super) fn debugging(function: &Function, variables: Variables) -> Debugging {
    let source = function.source.clone().filter(|_| variables != Variables::Omitted);
    let declared = source.iter().flat_map(|source| &source.variables).zip(0..);
    let homes = declared.map(|(it, index)| (Slot::new(it.local as usize), Variable { call: None, index })).collect();
    Debugging { source, homes, keeps_variables: variables == Variables::InMemory, ..Debugging::default() }
}

impl Lowering<'_> {
    /// Gives a statement that only jumps an instruction of its own to stop at, as its jump may merge with another.
    pub(super) fn leave_a_trace(&mut self) {
        if !self.builder.function.debugging.keeps_variables {
            return;
        }
        let slots = &mut self.builder.function.slots;
        let slot = *self.trace.get_or_insert_with(|| slots.push(SlotData { size: 1, align: 1, variable: None }));
        let model = self.program.model;
        let (address, zero) = (self.builder.slot_address(slot, model.pointer), self.builder.constant(model.unit, 0));
        self.store(address, Access::new(Space::Data, true), zero);
    }
}
