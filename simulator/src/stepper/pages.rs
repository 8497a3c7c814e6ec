//! Copies of guest memory. They share every page that is the same in them, so one costs only what has changed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use memmap2::{MmapMut, MmapOptions};

use crate::memory::Memory;

const PAGES_PER_GROUP: usize = 256;
/// What the sharing adds to each page and group, generously.
const OVERHEAD: usize = 64;
const GROUP_BYTES: usize = PAGES_PER_GROUP * size_of::<usize>() + OVERHEAD;
const PAGES_PER_SLAB: usize = 4096;

/// A page that it lacks is zero.
#[derive(Clone, Default)]
pub struct Image(BTreeMap<usize, Rc<Group>>);

/// Takes and restores the images of one memory.
pub struct Pages {
    /// What the memory holds, apart from its marked pages.
    base: Image,
    store: Rc<RefCell<Store>>,
}

struct Group {
    pages: Vec<Option<Rc<Page>>>,
    store: Rc<RefCell<Store>>,
}

struct Page {
    slot: usize,
    store: Rc<RefCell<Store>>,
}

/// Pages lie in large slabs, as the host takes far longer to give out small pages than it takes to fill them.
#[derive(Default)]
struct Store {
    slabs: Vec<MmapMut>,
    zero: Vec<u8>,
    /// How many slots have ever been used, and those that are free again.
    slots: usize,
    free: Vec<usize>,
    groups: usize,
}

impl Pages {
    pub fn new(memory: &Memory) -> Pages {
        let store = Store { zero: vec![0; 1 << memory.page_shift], ..Store::default() };
        Pages { base: Image::default(), store: Rc::new(store.into()) }
    }

    /// The size of all images that still exist.
    pub fn bytes(&self) -> usize {
        let store = self.store.borrow();
        store.bytes(store.slots - store.free.len(), store.groups)
    }

    /// The most by which [`Pages::save`] would add to that.
    pub fn unsaved_bytes(&self, memory: &Memory) -> usize {
        let marked = memory.marked_pages();
        self.store.borrow().bytes(marked.len(), marked.chunk_by(same_group).count())
    }

    pub fn save(&mut self, memory: &mut Memory) -> Image {
        let marked = memory.marked_pages();
        for indexes in marked.chunk_by(same_group) {
            let key = indexes[0] / PAGES_PER_GROUP;
            let mut pages = self.base.0.get(&key).map_or(vec![None; PAGES_PER_GROUP], |group| group.pages.clone());
            for &index in indexes {
                let (page, kept) = (&*memory.page(index), &mut pages[index % PAGES_PER_GROUP]);
                if page != self.store.borrow().get(kept.as_ref()) {
                    let slot = self.store.borrow_mut().add(page);
                    *kept = Some(Rc::new(Page { slot, store: self.store.clone() }));
                }
            }
            self.store.borrow_mut().groups += 1;
            self.base.0.insert(key, Rc::new(Group { pages, store: self.store.clone() }));
        }
        memory.clear_marks(&marked);
        self.base.clone()
    }

    pub fn restore(&mut self, memory: &mut Memory, image: &Image) {
        let marked = memory.marked_pages();
        let keys: BTreeSet<_> = self.base.0.keys().chain(image.0.keys()).collect();
        let keys =
            keys.into_iter().filter(|key| self.base.0.get(key).map(Rc::as_ptr) != image.0.get(key).map(Rc::as_ptr));
        let indexes = keys.flat_map(|key| key * PAGES_PER_GROUP..(key + 1) * PAGES_PER_GROUP);
        let differs = |index: &usize| self.base.page(*index).map(Rc::as_ptr) != image.page(*index).map(Rc::as_ptr);
        let unmarked = indexes.filter(differs).filter(|index| marked.binary_search(index).is_err());
        for index in unmarked.chain(marked.iter().copied()) {
            let store = self.store.borrow();
            let (page, kept) = (memory.page(index), store.get(image.page(index)));
            // Writing to a page that was never used would make the host back it.
            if page != kept {
                page.copy_from_slice(kept);
            }
        }
        memory.clear_marks(&marked);
        self.base = image.clone();
    }
}

impl Image {
    fn page(&self, index: usize) -> Option<&Rc<Page>> {
        self.0.get(&(index / PAGES_PER_GROUP))?.pages[index % PAGES_PER_GROUP].as_ref()
    }
}

impl Store {
    fn bytes(&self, pages: usize, groups: usize) -> usize {
        pages * (self.zero.len() + OVERHEAD) + groups * GROUP_BYTES
    }

    fn get(&self, page: Option<&Rc<Page>>) -> &[u8] {
        let size = self.zero.len();
        page.map_or(&self.zero, |page| {
            &self.slabs[page.slot / PAGES_PER_SLAB][page.slot % PAGES_PER_SLAB * size..][..size]
        })
    }

    /// Gives the slot of the copy.
    fn add(&mut self, page: &[u8]) -> usize {
        let slot = self.free.pop().unwrap_or(self.slots);
        self.slots = self.slots.max(slot + 1);
        if slot / PAGES_PER_SLAB == self.slabs.len() {
            let slab = MmapOptions::new()
                .len(PAGES_PER_SLAB * page.len())
                .no_reserve_swap()
                .map_anon()
                .expect("the host has memory for a snapshot");
            // A host that declines is only slower.
            #[cfg(target_os = "linux")]
            let _ = (slot > 0).then(|| slab.advise(memmap2::Advice::HugePage));
            self.slabs.push(slab);
        }
        self.slabs[slot / PAGES_PER_SLAB][slot % PAGES_PER_SLAB * page.len()..][..page.len()].copy_from_slice(page);
        slot
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.store.borrow_mut().free.push(self.slot);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.store.borrow_mut().groups -= 1;
    }
}

fn same_group(first: &usize, second: &usize) -> bool {
    first / PAGES_PER_GROUP == second / PAGES_PER_GROUP
}
