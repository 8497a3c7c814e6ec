//! What translated code holds in host registers at one point, and how it settles with the guest's state.

use std::collections::BTreeMap;

use cranelift_codegen::ir::{InstBuilder, Type, Value, types};
use cranelift_frontend::FunctionBuilder;

use super::cell_set::CellSet;
use super::counter;
use super::storage::Mapping;
use crate::cells::Cell;
use crate::counts::Counts;

#[derive(Clone)]
pub struct Path {
    pub mapping: Mapping,
    /// As [`counter`] lays it out.
    pub counter: Value,
    /// What has run but is not yet in the counters. It is a constant, so straight paths count for free.
    pub owed: Counts,
    pub held: BTreeMap<Cell, Held>,
}

#[derive(Clone, Copy)]
pub struct Held {
    pub value: Value,
    /// Whether the cell is out of date.
    pub dirty: bool,
}

impl Path {
    /// A cell's value, loaded if it is not held.
    pub fn read(&mut self, builder: &mut FunctionBuilder, cell: Cell, ty: Type) -> Value {
        let load = || Held { value: self.mapping.load_cell(builder, cell, ty), dirty: false };
        self.held.entry(cell).or_insert_with(load).value
    }

    /// Brings up to date those of the cells that are `wanted`.
    pub fn write_back(&mut self, builder: &mut FunctionBuilder, wanted: impl Fn(Cell) -> bool) {
        for (&cell, held) in self.held.iter_mut().filter(|(cell, held)| held.dirty && wanted(**cell)) {
            self.mapping.store_cell(builder, cell, held.value);
            held.dirty = false;
        }
    }

    /// Updates the counters until exactly `owed` is still missing from them.
    pub fn settle(&mut self, builder: &mut FunctionBuilder, owed: Counts) {
        let due = std::mem::replace(&mut self.owed, owed) - owed;
        let add = |builder: &mut FunctionBuilder, counter, amount: u64| {
            if amount == 0 { counter } else { builder.ins().iadd_imm_s(counter, amount as i64) }
        };
        self.counter = add(builder, self.counter, counter::change(due));
        for (cell, amount) in [(Cell::SPILL_LOADS, due.spill_loads), (Cell::SPILL_STORES, due.spill_stores)] {
            if amount != 0 {
                let counter = self.mapping.load_cell(builder, cell, types::I64);
                let counter = add(builder, counter, amount);
                self.mapping.store_cell(builder, cell, counter);
            }
        }
    }

    /// Leaves the guest's state as code outside the region expects it.
    pub fn close(&mut self, builder: &mut FunctionBuilder, live: &CellSet) {
        self.write_back(builder, |cell| live.contains(cell));
        self.settle(builder, Counts::default());
    }
}
