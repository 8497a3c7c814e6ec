//! Host code: keeping it, finding it by guest address and calling it.

use std::cell::Cell as Slot;
use std::ops::Range;

use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, types};
use cranelift_codegen::isa::CallConv;
use memmap2::{Mmap, MmapMut};

use super::compiler::{Compiler, begin};
use super::storage::Mapping;
use crate::cells::Cell;
use crate::memory::Memory;

const CHUNK_BYTES: usize = 64 << 10;
const CODE_ALIGNMENT: usize = 64;
/// Code beyond this many addresses is left to the interpreter, which bounds the table's size.
const MAX_TABLE_ENTRIES: u64 = 1 << 24;

/// A region takes the mapping, the counter and its `pc`. It gives back the last two.
pub fn region_signature() -> Signature {
    words(CallConv::Tail, 3, 2)
}

fn words(call_conv: CallConv, params: usize, returns: usize) -> Signature {
    let word = AbiParam::new(types::I64);
    Signature { params: vec![word; params], returns: vec![word; returns], call_conv }
}

/// For each address of the program's code, the host code to run there.
pub struct Table {
    start: u64,
    entries: Vec<Slot<usize>>,
    /// Code that only returns, for addresses with no region.
    missing: usize,
}

/// What generated code needs to find an entry of the table.
#[derive(Clone, Copy)]
pub struct TablePlace {
    /// The guest address of the first entry.
    pub start: u64,
    pub entries: usize,
    /// Its host address.
    pub address: usize,
}

impl Table {
    pub fn place(&self) -> TablePlace {
        TablePlace {
            start: self.start,
            entries: self.entries.len(),
            address: self.entries.as_ptr().expose_provenance(),
        }
    }

    pub fn has_region(&self, pc: u64) -> bool {
        self.entry(pc).is_some_and(|entry| entry.get() != self.missing)
    }

    fn entry(&self, pc: u64) -> Option<&Slot<usize>> {
        self.entries.get(usize::try_from(pc.checked_sub(self.start)?).ok()?)
    }
}

/// All the code for one guest's memory. Dropping it frees that code.
pub struct Host {
    chunks: Chunks,
    pub table: Table,
    /// Calls a region by the host's own convention, passing the counter and `pc` through cells.
    trampoline: usize,
}

impl Host {
    pub fn new(compiler: &mut Compiler, code: &Range<u64>) -> Option<Host> {
        let missing = compiler.compile(region_signature(), |builder| {
            let parameters = begin(builder);
            builder.ins().return_(&parameters[1..]);
        })?;
        let trampoline = compiler.compile(words(compiler.host_convention(), 2, 0), |builder| {
            let parameters = begin(builder);
            let (mapping, cells) = (Mapping(parameters[0]), [Cell::COUNTER, Cell::PC]);
            let [counter, pc] = cells.map(|cell| mapping.load_cell(builder, cell, types::I64));
            let signature = builder.import_signature(region_signature());
            let call = builder.ins().call_indirect(signature, parameters[1], &[mapping.0, counter, pc]);
            for (cell, result) in cells.into_iter().zip(builder.inst_results(call).to_vec()) {
                mapping.store_cell(builder, cell, result);
            }
            builder.ins().return_(&[]);
        })?;
        let mut chunks = Chunks::default();
        let (missing, trampoline) = (chunks.place(&missing)?, chunks.place(&trampoline)?);
        let entries = vec![Slot::new(missing); (code.end - code.start).min(MAX_TABLE_ENTRIES) as usize];
        Some(Host { chunks, table: Table { start: code.start, entries, missing }, trampoline })
    }

    /// Keeps the code of the region that starts at `pc`.
    pub fn add(&mut self, pc: u64, code: &[u8]) -> Option<()> {
        self.table.entry(pc)?.set(self.chunks.place(code)?);
        Some(())
    }

    /// Runs regions from [`Cell::PC`] until one returns.
    ///
    /// # Safety
    ///
    /// Every region must have been built for a memory of this shape, and must access only what lies within it.
    #[allow(unsafe_code)]
    pub unsafe fn enter(&self, memory: &mut Memory) {
        let Some(entry) = self.table.entry(memory.cells()[Cell::PC]) else { return };
        let trampoline = std::ptr::with_exposed_provenance::<u8>(self.trampoline);
        // SAFETY: the trampoline was compiled with this signature. It and all that the table names lie in executable
        // chunks that `self` keeps mapped. The caller vouches for what the regions do.
        let trampoline = unsafe { std::mem::transmute::<*const u8, extern "C" fn(*mut u8, usize)>(trampoline) };
        trampoline(memory.as_mut_ptr(), entry.get());
    }
}

#[derive(Default)]
struct Chunks {
    /// Never writable and executable at once. Only the last has room.
    chunks: Vec<Mmap>,
    used: usize,
}

impl Chunks {
    /// Gives the address of the copy.
    fn place(&mut self, code: &[u8]) -> Option<usize> {
        if self.chunks.last().is_none_or(|chunk| self.used + code.len() > chunk.len()) {
            self.chunks.push(MmapMut::map_anon(code.len().max(CHUNK_BYTES)).and_then(MmapMut::make_exec).ok()?);
            self.used = 0;
        }
        // The table points into this chunk, so there is no going on without it.
        let mut chunk = self.chunks.pop()?.make_mut().expect("host code can be made writable again");
        chunk[self.used..][..code.len()].copy_from_slice(code);
        let chunk = chunk.make_exec().expect("host code can be made executable again");
        let address = chunk.as_ptr().expose_provenance() + self.used;
        self.used = (self.used + code.len()).next_multiple_of(CODE_ALIGNMENT);
        self.chunks.push(chunk);
        Some(address)
    }
}
