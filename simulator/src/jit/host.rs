//! Host code: compiling it, keeping it, finding it by guest address and calling it.

use std::cell::Cell as Slot;
use std::ops::Range;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use memmap2::{Mmap, MmapMut};

use super::storage::Mapping;
use crate::cells::Cell;
use crate::memory::Memory;

const CHUNK_BYTES: usize = 256 << 10;
const CODE_ALIGNMENT: usize = 64;
/// Code beyond this many addresses is left to the interpreter, which bounds the table's size.
const MAX_TABLE_ENTRIES: u64 = 1 << 24;

/// A region takes the mapping, the budget, the stalls and its `pc`. It gives back the last three.
pub fn region_signature() -> Signature {
    words(CallConv::Tail, 4, 3)
}

fn words(call_conv: CallConv, params: usize, returns: usize) -> Signature {
    let word = AbiParam::new(types::I64);
    Signature { params: vec![word; params], returns: vec![word; returns], call_conv }
}

/// For each address of the program's code, the host code to run there.
pub struct Table {
    pub start: u64,
    entries: Vec<Slot<usize>>,
    /// Code that only returns, for addresses with no region.
    missing: usize,
}

impl Table {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn address(&self) -> usize {
        self.entries.as_ptr().expose_provenance()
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
    compiler: Compiler,
    pub table: Table,
    /// Calls a region by the host's own convention, passing the counters through cells.
    trampoline: usize,
}

impl Host {
    /// Gives nothing where the host cannot run generated code.
    pub fn new(code: &Range<u64>) -> Option<Host> {
        let mut compiler = Compiler::new()?;
        let missing = compiler.compile(region_signature(), |builder| {
            let parameters = begin(builder);
            builder.ins().return_(&parameters[1..]);
        })?;
        let trampoline = compiler.compile(words(compiler.isa.default_call_conv(), 2, 0), |builder| {
            let parameters = begin(builder);
            let (mapping, cells) = (Mapping(parameters[0]), [Cell::BUDGET, Cell::STALLS, Cell::PC]);
            let [budget, stalls, pc] = cells.map(|cell| mapping.load_cell(builder, cell, types::I64));
            let signature = builder.import_signature(region_signature());
            let call = builder.ins().call_indirect(signature, parameters[1], &[mapping.0, budget, stalls, pc]);
            for (cell, result) in cells.into_iter().zip(builder.inst_results(call).to_vec()) {
                mapping.store_cell(builder, cell, result);
            }
            builder.ins().return_(&[]);
        })?;
        let entries = vec![Slot::new(missing); (code.end - code.start).min(MAX_TABLE_ENTRIES) as usize];
        Some(Host { compiler, table: Table { start: code.start, entries, missing }, trampoline })
    }

    /// Compiles the region that starts at `pc`.
    pub fn add(&mut self, pc: u64, build: impl FnOnce(&mut FunctionBuilder, &Table)) -> Option<()> {
        let entry = self.table.entry(pc)?;
        entry.set(self.compiler.compile(region_signature(), |builder| build(builder, &self.table))?);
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

/// Opens a function's first block and gives its parameters.
pub fn begin(builder: &mut FunctionBuilder) -> Vec<Value> {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.block_params(entry).to_vec()
}

struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    frontend: FunctionBuilderContext,
    /// Never writable and executable at once. Only the last has room.
    chunks: Vec<Mmap>,
    used: usize,
}

impl Compiler {
    fn new() -> Option<Compiler> {
        // Generated code assumes little-endian 64-bit words, and that new instructions need no cache flush.
        if !cfg!(target_arch = "x86_64") {
            return None;
        }
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").ok()?;
        flags.set("enable_verifier", &cfg!(test).to_string()).ok()?;
        flags.set("unwind_info", "false").ok()?;
        // Cranelift's tail calls need them.
        flags.enable("preserve_frame_pointers").ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Compiler {
            isa,
            context: Context::new(),
            frontend: FunctionBuilderContext::new(),
            chunks: Vec::new(),
            used: 0,
        })
    }

    /// Gives the address of the new function.
    fn compile(&mut self, signature: Signature, build: impl FnOnce(&mut FunctionBuilder)) -> Option<usize> {
        self.context.clear();
        self.context.func.signature = signature;
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.frontend);
        build(&mut builder);
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
        // The interpreter can stand in for whatever Cranelift refuses, but tests should hear of it.
        let compiled = if cfg!(test) { compiled.expect("the function is valid") } else { compiled.ok()? };
        let code = compiled.buffer.relocs().is_empty().then(|| compiled.code_buffer())?;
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
