//! A cache's tags. The data always comes from memory, so a cache changes only how long a run takes.

use std::ops::RangeInclusive;

use isakit_spec::timing::{self, Replacement};

use super::{CacheLine, reserve};
use crate::Direction;

/// A way holds the number of its line, which is below these marks, or else [`EMPTY`].
pub const EMPTY: u64 = 1 << 62;
pub const DIRTY: u64 = 1 << 63;

/// Random victims come from Knuth's linear congruential generator for MMIX.
pub const MULTIPLIER: u64 = 6364136223846793005;
pub const INCREMENT: u64 = 1442695040888963407;

/// Each set lists its ways in the tables. Unless victims are random, the next is the last.
#[derive(Clone, Copy)]
pub struct Cache {
    pub shape: timing::Cache,
    /// The cycles that it takes to move a line to or from memory.
    pub line_cycles: u64,
    pub first_set: usize,
    pub generator: usize,
}

#[derive(Default)]
pub struct Found {
    pub is_miss: bool,
    pub evicts_dirty: bool,
}

impl Cache {
    pub fn new(shape: timing::Cache, line_cycles: u64, words: &mut usize) -> Cache {
        Cache { shape, line_cycles, first_set: reserve(words, shape.sets * shape.ways), generator: reserve(words, 1) }
    }

    pub fn reset(&self, tables: &mut [u64]) {
        tables[self.first_set..self.generator].fill(EMPTY);
        tables[self.generator] = self.shape.seed.into();
    }

    pub fn miss_cycles(&self) -> u64 {
        self.line_cycles + u64::from(self.shape.penalty)
    }

    /// Whether such an access fetches a line that it does not find.
    pub fn fills_for(&self, direction: Direction) -> bool {
        direction == Direction::Load || self.shape.allocates
    }

    #[inline(always)]
    pub fn lines(&self, address: u64, units: u64) -> RangeInclusive<u64> {
        let line = |address: u64| (address >> self.shape.line.trailing_zeros()) % EMPTY;
        line(address)..=line(address.saturating_add(units - 1))
    }

    /// Where a line's set starts in the tables.
    #[inline(always)]
    pub fn set(&self, line: u64) -> usize {
        self.first_set + (line as usize & (self.shape.sets as usize - 1)) * self.shape.ways as usize
    }

    /// What such an access adds to the way that it uses.
    pub fn mark(&self, direction: Direction) -> u64 {
        if direction == Direction::Store && self.shape.writes_back { DIRTY } else { 0 }
    }

    #[inline(always)]
    pub fn touch(&self, tables: &mut [u64], line: u64, direction: Direction) -> Found {
        let first = &mut tables[self.set(line)];
        if *first & !DIRTY != line {
            return self.search(tables, line, direction);
        }
        *first |= self.mark(direction);
        Found::default()
    }

    #[inline(never)]
    fn search(&self, tables: &mut [u64], line: u64, direction: Direction) -> Found {
        let (set, count, mark) = (self.set(line), self.shape.ways as usize, self.mark(direction));
        let ways = &mut tables[set..][..count];
        if let Some(way) = ways.iter().position(|way| way & !DIRTY == line) {
            ways[way] |= mark;
            if way > 0 && self.shape.replacement == Replacement::Lru {
                ways[..=way].rotate_right(1);
            }
            return Found::default();
        }
        if !self.fills_for(direction) {
            return Found { is_miss: true, evicts_dirty: false };
        }
        let victim = if self.shape.replacement == Replacement::Random && count > 1 {
            tables[self.generator] = tables[self.generator].wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
            (((tables[self.generator] >> 32) * count as u64) >> 32) as usize
        } else {
            ways.rotate_right(1);
            0
        };
        let evicted = std::mem::replace(&mut tables[set + victim], line | mark);
        Found { is_miss: true, evicts_dirty: evicted & DIRTY != 0 }
    }

    /// For each set, its ways.
    pub fn contents(&self, tables: &[u64]) -> Vec<Vec<Option<CacheLine>>> {
        let line = |&way: &u64| {
            (way != EMPTY).then(|| CacheLine { address: (way & !DIRTY) * self.shape.line, is_dirty: way & DIRTY != 0 })
        };
        let sets = tables[self.first_set..self.generator].chunks(self.shape.ways as usize);
        sets.map(|ways| ways.iter().map(line).collect()).collect()
    }
}
