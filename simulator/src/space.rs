//! The shape of one address space: where its units lie on the host, and which addresses are plain storage.

use std::cmp::Reverse;
use std::ops::Range;

use isakit_ops::{Width, mask};
use isakit_spec::{Endian, Machine, MemoryId};

use crate::{Direction, Program};

#[derive(Clone)]
pub struct Space {
    pub unit: Width,
    pub endian: Endian,
    pub address_mask: u64,
    /// A unit takes `1 << shift` bytes on the host.
    pub shift: u32,
    /// Where address 0 lies among the bytes of all spaces.
    pub offset: usize,
    /// The addresses that have storage.
    pub mapped: Range<u64>,
    /// For loads and for stores, the ranges in which an access has no other effect. There is at least one, and the
    /// largest comes first.
    plain: [Vec<Range<u64>>; 2],
    /// The first of each, where the interpreter reaches it fastest.
    pub largest: [Range<u64>; 2],
    /// How many of the plain ranges translated code tries. Two allow for data on both sides of the code.
    pub tried: usize,
}

impl Space {
    pub fn new(machine: &Machine, program: &Program, id: MemoryId, offset: usize) -> Space {
        let memory = &machine.memories[id];
        let start = if id == machine.abi.data_memory { program.lowest_address } else { 0 };
        let mapped = start..memory.size;
        let devices = machine.devices.iter().filter(|device| device.memory == id);
        let mut holes: Vec<_> = devices.map(|device| device.address..device.address.saturating_add(1)).collect();
        let loads = without(&mapped, &mut holes);
        if id == machine.code_memory {
            holes.extend(program.watched(id));
        }
        let stores = without(&mapped, &mut holes);
        Space {
            unit: memory.unit,
            endian: memory.endian,
            address_mask: mask(memory.address) as u64,
            shift: memory.unit_bytes().next_power_of_two().ilog2(),
            offset,
            mapped,
            largest: [loads[0].clone(), stores[0].clone()],
            plain: [loads, stores],
            tried: 2,
        }
    }

    /// Leaves the interpreter no quick way to store, and translated code none into the holes.
    pub fn divert_stores(&mut self, mut holes: Vec<Range<u64>>) {
        let stores = &mut self.plain[Direction::Store as usize];
        *stores = stores.iter().flat_map(|range| without(range, &mut holes)).collect();
        stores.sort_by_key(|range| Reverse(range.end - range.start));
        self.largest[Direction::Store as usize] = 0..0;
        self.tried += holes.len();
    }

    pub fn plain(&self, direction: Direction) -> &[Range<u64>] {
        &self.plain[direction as usize]
    }

    pub fn units(&self, width: Width) -> u64 {
        (width / self.unit).into()
    }

    /// The size of the one host access that moves a value, if the value's bits lie together.
    pub fn host_bytes(&self, width: Width) -> Option<u32> {
        let bytes = (width / self.unit) << self.shift;
        (bytes.is_power_of_two() && bytes <= 8 && (width == self.unit || width == bytes * 8)).then_some(bytes)
    }

    /// Whether a host access, which is little-endian, finds the bytes of a value in reverse order.
    pub fn is_swapped(&self) -> bool {
        self.endian == Endian::Big
    }

    #[inline(always)]
    pub fn position(&self, address: u64) -> usize {
        self.offset + ((address as usize) << self.shift)
    }
}

/// The lowest bit, within a value of `width` bits, of the unit that is `index` addresses from its start.
pub fn unit_shift(endian: Endian, unit: Width, width: Width, index: u64) -> Width {
    match endian {
        Endian::Little => index as Width * unit,
        Endian::Big => width - (index as Width + 1) * unit,
    }
}

/// Whether `units` addresses from `address` all lie in the range.
#[inline(always)]
pub fn covers(range: &Range<u64>, address: u64, units: u64) -> bool {
    range.start <= address && address <= range.end && units <= range.end - address
}

pub fn overlaps(range: &Range<u64>, address: u64, units: u64) -> bool {
    address < range.end && range.start < address.saturating_add(units)
}

fn without(whole: &Range<u64>, holes: &mut [Range<u64>]) -> Vec<Range<u64>> {
    holes.sort_by_key(|hole| hole.start);
    let mut ranges = Vec::new();
    let mut start = whole.start;
    for hole in holes.iter().filter(|hole| !hole.is_empty()) {
        if start < hole.start.min(whole.end) {
            ranges.push(start..hole.start.min(whole.end));
        }
        start = start.max(hole.end);
    }
    ranges.push(start.min(whole.end)..whole.end);
    ranges.sort_by_key(|range| Reverse(range.end - range.start));
    ranges
}
