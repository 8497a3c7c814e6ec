//! Sets of cells, for liveness.

use smallvec::SmallVec;

use crate::cells::Cell;

/// Its last word is never zero, so equal sets compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CellSet(SmallVec<[u64; 2]>);

impl CellSet {
    pub fn contains(&self, Cell(index): Cell) -> bool {
        self.0.get(usize::from(index / 64)).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn insert(&mut self, Cell(index): Cell) {
        self.grow(usize::from(index / 64) + 1);
        self.0[usize::from(index / 64)] |= 1 << (index % 64);
    }

    pub fn add(&mut self, other: &CellSet) {
        self.grow(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(word, added)| *word |= added);
    }

    pub fn remove(&mut self, other: &CellSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, removed)| *word &= !removed);
        while self.0.last() == Some(&0) {
            self.0.pop();
        }
    }

    fn grow(&mut self, words: usize) {
        self.0.resize(words.max(self.0.len()), 0);
    }
}

impl FromIterator<Cell> for CellSet {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> CellSet {
        let mut set = CellSet::default();
        cells.into_iter().for_each(|cell| set.insert(cell));
        set
    }
}
