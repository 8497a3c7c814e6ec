//! Copies of guest memory. They share every page that is the same in them, so one costs only what has changed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::memory::Memory;

const PAGES_PER_GROUP: usize = 256;
/// What the host's allocator and the sharing add to each page, generously.
const OVERHEAD: usize = 128;

/// A page that it lacks is zero.
#[derive(Clone, Default)]
pub struct Image(BTreeMap<usize, Rc<Group>>);

type Group = Counted<Vec<Option<Rc<Page>>>>;
type Page = Counted<Box<[u8]>>;

/// Takes and restores the images of one memory.
#[derive(Default)]
pub struct Pages {
    /// What the memory holds, apart from its marked pages.
    base: Image,
    total: Rc<Cell<usize>>,
}

/// Something whose size is in a total for as long as it lives.
struct Counted<T> {
    contents: T,
    bytes: usize,
    total: Rc<Cell<usize>>,
}

impl Pages {
    /// The size of all images that still exist.
    pub fn bytes(&self) -> usize {
        self.total.get()
    }

    /// The most by which [`Pages::save`] would add to that.
    pub fn unsaved_bytes(&self, memory: &Memory) -> usize {
        let marked = memory.marked_pages();
        let groups = marked.chunk_by(same_group).count();
        marked.len() * ((1 << memory.page_shift) + OVERHEAD) + groups * (PAGES_PER_GROUP * 8 + OVERHEAD)
    }

    pub fn save(&mut self, memory: &mut Memory) -> Image {
        let (marked, zero) = (memory.marked_pages(), vec![0; 1 << memory.page_shift]);
        for indexes in marked.chunk_by(same_group) {
            let key = indexes[0] / PAGES_PER_GROUP;
            let mut group = self.base.0.get(&key).map_or(vec![None; PAGES_PER_GROUP], |group| group.contents.clone());
            for &index in indexes {
                let (page, kept) = (&*memory.page(index), &mut group[index % PAGES_PER_GROUP]);
                if page != kept.as_ref().map_or(&zero[..], |kept| &kept.contents) {
                    *kept = Some(self.count(page.into(), page.len()));
                }
            }
            self.base.0.insert(key, self.count(group, PAGES_PER_GROUP * 8));
        }
        memory.clear_marks(&marked);
        self.base.clone()
    }

    pub fn restore(&mut self, memory: &mut Memory, image: &Image) {
        let (marked, zero) = (memory.marked_pages(), vec![0; 1 << memory.page_shift]);
        let keys: BTreeSet<_> = self.base.0.keys().chain(image.0.keys()).collect();
        let keys =
            keys.into_iter().filter(|key| self.base.0.get(key).map(Rc::as_ptr) != image.0.get(key).map(Rc::as_ptr));
        let indexes = keys.flat_map(|key| key * PAGES_PER_GROUP..(key + 1) * PAGES_PER_GROUP);
        let differs = |index: &usize| self.base.page(*index).map(Rc::as_ptr) != image.page(*index).map(Rc::as_ptr);
        let unmarked = indexes.filter(differs).filter(|index| marked.binary_search(index).is_err());
        for index in unmarked.chain(marked.iter().copied()) {
            let (page, kept) = (memory.page(index), image.page(index).map_or(&zero[..], |page| &page.contents));
            // Writing to a page that was never used would make the host back it.
            if page != kept {
                page.copy_from_slice(kept);
            }
        }
        memory.clear_marks(&marked);
        self.base = image.clone();
    }

    fn count<T>(&self, contents: T, bytes: usize) -> Rc<Counted<T>> {
        let bytes = bytes + OVERHEAD;
        self.total.update(|total| total + bytes);
        Rc::new(Counted { contents, bytes, total: self.total.clone() })
    }
}

impl Image {
    fn page(&self, index: usize) -> Option<&Rc<Page>> {
        self.0.get(&(index / PAGES_PER_GROUP))?.contents[index % PAGES_PER_GROUP].as_ref()
    }
}

impl<T> Drop for Counted<T> {
    fn drop(&mut self) {
        self.total.update(|total| total - self.bytes);
    }
}

fn same_group(first: &usize, second: &usize) -> bool {
    first / PAGES_PER_GROUP == second / PAGES_PER_GROUP
}
