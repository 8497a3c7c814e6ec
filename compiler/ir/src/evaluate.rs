//! A plain evaluator: what a module means, against which the optimiser and the back end are checked.

use std::fmt;

use cranelift_entity::{EntityRef, SecondaryMap};
use isakit_ops::{Width, eval, mask, to_signed};

use crate::{
    Block, DataModel, Def, Edge, EffectData, EffectKind, Function, FunctionId, GlobalId, Intrinsic, Linkage, Module,
    Profile, Space, Symbol, Terminator, Value,
};

/// Addresses below this belong to nothing, so that a null pointer faults.
const FIRST_ADDRESS: usize = 16;
const MAX_UNITS: u128 = 1 << 25;
/// The symbols with which a linker bounds the heap.
const HEAP: [&str; 2] = ["__heap_start", "__heap_end"];
const MAX_CALL_DEPTH: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evaluation {
    pub output: Vec<u8>,
    /// The argument of `Exit`, or else the entry's result, or else 0.
    pub status: u8,
    /// The fuel that was used.
    pub operations: u64,
    pub profile: Profile,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EvalError {
    OutOfFuel,
    OutOfMemory,
    BadAddress(u128),
    Unreachable,
    /// Something that only a machine or a linker can give.
    Unsupported(String),
}

impl fmt::Display for EvalError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            EvalError::OutOfFuel => write!(out, "the program ran for too long"),
            EvalError::OutOfMemory => write!(out, "the program ran out of memory"),
            EvalError::BadAddress(address) => write!(out, "a wild or misaligned access at {address:#x}"),
            EvalError::Unreachable => write!(out, "the program reached a place that was marked unreachable"),
            EvalError::Unsupported(what) => write!(out, "{what} cannot be evaluated"),
        }
    }
}

impl std::error::Error for EvalError {}

/// Runs `entry`. Each effect, terminator and operation costs one unit of `fuel`. Missing arguments are 0.
pub fn evaluate(
    module: &Module,
    entry: FunctionId,
    args: &[u128],
    input: &[u8],
    fuel: u64,
) -> Result<Evaluation, EvalError> {
    let mut evaluator = Evaluator {
        module,
        memory: Memory { model: module.model, units: vec![0; FIRST_ADDRESS] },
        globals: SecondaryMap::new(),
        input,
        output: Vec::new(),
        operations: 0,
        profile: Profile::default(),
        work: Vec::new(),
    };
    evaluator.lay_out_globals()?;
    let status = evaluator.run(entry, args, fuel)? as u8;
    Ok(Evaluation { output: evaluator.output, status, operations: evaluator.operations, profile: evaluator.profile })
}

struct Evaluator<'a> {
    module: &'a Module,
    memory: Memory,
    globals: SecondaryMap<GlobalId, u128>,
    input: &'a [u8],
    output: Vec<u8>,
    operations: u64,
    profile: Profile,
    work: Vec<Value>,
}

struct Frame<'a> {
    id: FunctionId,
    function: &'a Function,
    block: Block,
    next_effect: usize,
    /// Counts the blocks entered. A floating value is worked out at most once in each.
    visit: u64,
    /// Each value's bits, and the visit in which they were set.
    values: Vec<(u128, u64)>,
    slots: Vec<u128>,
    memory_before: usize,
}

impl Frame<'_> {
    fn set(&mut self, values: &[Value], bits: &[u128]) {
        for (&value, &bits) in values.iter().zip(bits) {
            self.values[value.index()] = (bits & mask(self.function.values[value].width), self.visit);
        }
    }
}

impl<'a> Evaluator<'a> {
    fn lay_out_globals(&mut self) -> Result<(), EvalError> {
        for (id, global) in &self.module.globals {
            self.globals[id] = self.memory.allocate(global.size, global.align)?;
        }
        let named = |name| self.module.globals.iter().find(|(_, global)| global.name == name).map(|(id, _)| id);
        if let [Some(start), Some(end)] = HEAP.map(named) {
            let size = self.memory.room() / 2;
            self.globals[start] = self.memory.allocate(size as u64, 1)?;
            self.globals[end] = self.globals[start] + size;
        }
        for (id, global) in &self.module.globals {
            for initial in &global.initial {
                let bits = initial.bits.wrapping_add(initial.address.map_or(0, |symbol| self.address(symbol)));
                self.memory.store(self.globals[id] + u128::from(initial.offset), initial.width, bits)?;
            }
        }
        Ok(())
    }

    fn address(&self, symbol: Symbol) -> u128 {
        match symbol {
            Symbol::Global(id) => self.globals[id],
            Symbol::Function(id) => id.index() as u128 + 1,
        }
    }

    fn run(&mut self, entry: FunctionId, args: &[u128], fuel: u64) -> Result<u128, EvalError> {
        let mut frame = self.enter(entry, args)?;
        let mut callers: Vec<(Frame, &[Value])> = Vec::new();
        while self.operations < fuel {
            self.operations += 1;
            let function = frame.function;
            let block = &function.blocks[frame.block];
            if let Some(&effect) = block.effects.get(frame.next_effect) {
                frame.next_effect += 1;
                let effect = &function.effects[effect];
                let args = self.values(&mut frame, &effect.args);
                match effect.kind {
                    EffectKind::Intrinsic(Intrinsic::Exit) => return Ok(args[0]),
                    kind if kind.is_call() && callers.len() == MAX_CALL_DEPTH => return Err(EvalError::OutOfMemory),
                    EffectKind::Call(_) | EffectKind::CallIndirect => {
                        let (callee, args) = self.callee(effect.kind, &args)?;
                        *self.profile.calls.entry((frame.id, callee)).or_default() += 1;
                        callers.push((std::mem::replace(&mut frame, self.enter(callee, args)?), &effect.results));
                    }
                    _ => frame.set(&effect.results, &[self.perform(function, effect, &args)?]),
                }
                continue;
            }
            let operands = self.values(&mut frame, block.terminator.operands());
            match &block.terminator {
                Terminator::Jump(edge) => self.follow(&mut frame, edge, 0),
                Terminator::Branch { then, otherwise, .. } => {
                    let side = usize::from(operands[0] == 0);
                    self.follow(&mut frame, [then, otherwise][side], side);
                }
                Terminator::Table(table) => {
                    let way = table.entries.get(operands[0] as usize).ok_or(EvalError::Unreachable)?;
                    self.follow(&mut frame, &table.ways[*way], 0);
                }
                Terminator::Return(_) => {
                    self.memory.units.truncate(frame.memory_before);
                    let Some((caller, results)) = callers.pop() else {
                        return Ok(operands.first().copied().unwrap_or(0));
                    };
                    frame = caller;
                    frame.set(results, &operands);
                }
                Terminator::Unreachable => return Err(EvalError::Unreachable),
            }
        }
        Err(EvalError::OutOfFuel)
    }

    /// The function that a call names, and its arguments.
    fn callee<'v>(&self, call: EffectKind, args: &'v [u128]) -> Result<(FunctionId, &'v [u128]), EvalError> {
        if let EffectKind::Call(callee) = call {
            return Ok((callee, args));
        }
        let callee = self.module.functions.keys().find(|&id| self.address(Symbol::Function(id)) == args[0]);
        Ok((callee.ok_or(EvalError::BadAddress(args[0]))?, &args[1..]))
    }

    fn enter(&mut self, id: FunctionId, args: &[u128]) -> Result<Frame<'a>, EvalError> {
        let function = &self.module.functions[id];
        if function.linkage == Linkage::Import {
            return Err(EvalError::Unsupported(format!("the import `{}`", function.name)));
        }
        self.profile.blocks[id][function.entry()].runs += 1;
        let memory_before = self.memory.units.len();
        let slots = function
            .slots
            .values()
            .map(|slot| self.memory.allocate(slot.size, slot.align))
            .collect::<Result<_, _>>()?;
        let values = vec![(0, 0); function.values.len()];
        let mut frame =
            Frame { id, function, block: function.entry(), next_effect: 0, visit: 1, values, slots, memory_before };
        frame.set(&function.blocks[frame.block].params, args);
        Ok(frame)
    }

    fn follow(&mut self, frame: &mut Frame<'a>, edge: &Edge, side: usize) {
        let counts = &mut self.profile.blocks[frame.id];
        counts[frame.block].exits[side] += 1;
        counts[edge.block].runs += 1;
        let args = self.values(frame, &edge.args);
        (frame.block, frame.next_effect, frame.visit) = (edge.block, 0, frame.visit + 1);
        frame.set(&frame.function.blocks[edge.block].params, &args);
    }

    /// An effect that stays within the frame. Gives its result, or 0 if it has none.
    fn perform(&mut self, function: &Function, effect: &EffectData, args: &[u128]) -> Result<u128, EvalError> {
        let width = |value: Value| function.values[value].width;
        Ok(match effect.kind {
            EffectKind::Load(access) if access.space == Space::Data => {
                self.memory.load(args[0], width(effect.results[0]))?
            }
            EffectKind::Store(access) if access.space == Space::Data => {
                self.memory.store(args[0], width(effect.args[1]), args[1]).map(|()| 0)?
            }
            EffectKind::Divide(op) => eval(op, width(effect.args[0]), width(effect.args[0]), [args[0], args[1], 0]),
            EffectKind::Intrinsic(Intrinsic::PutChar) => {
                self.output.push(args[0] as u8);
                0
            }
            EffectKind::Intrinsic(Intrinsic::Print { signed }) => {
                let text =
                    if signed { to_signed(args[0], width(effect.args[0])).to_string() } else { args[0].to_string() };
                self.output.extend(text.bytes().chain([b'\n']));
                0
            }
            EffectKind::Intrinsic(Intrinsic::GetChar | Intrinsic::ReadByte) => {
                self.input.split_off_first().map_or(u128::MAX, |&byte| byte.into())
            }
            EffectKind::Intrinsic(Intrinsic::EndOfInput) => self.input.is_empty().into(),
            EffectKind::Intrinsic(Intrinsic::Barrier) => 0,
            EffectKind::Intrinsic(Intrinsic::Cycles) => self.operations.into(),
            EffectKind::Load(_) | EffectKind::Store(_) => {
                return Err(EvalError::Unsupported("an access to code".into()));
            }
            _ => return Err(EvalError::Unsupported("a system call, a long jump or assembly".into())),
        })
    }

    fn values(&mut self, frame: &mut Frame, values: &[Value]) -> smallvec::SmallVec<[u128; 4]> {
        values.iter().map(|&value| self.value(frame, value)).collect()
    }

    fn value(&mut self, frame: &mut Frame, root: Value) -> u128 {
        let function = frame.function;
        let is_known = |frame: &Frame, value: Value| {
            matches!(function.values[value].def, Def::Param(_) | Def::Result(_))
                || frame.values[value.index()].1 == frame.visit
        };
        self.work.extend((!is_known(frame, root)).then_some(root));
        while let Some(&value) = self.work.last() {
            if let Some(&operand) = function.operands(value).iter().find(|&&operand| !is_known(frame, operand)) {
                self.work.push(operand);
                continue;
            }
            let data = &function.values[value];
            let bits = match data.def {
                Def::Const(bits) => bits,
                Def::Address(symbol) => self.address(symbol),
                Def::SlotAddress(slot) => frame.slots[slot.index()],
                Def::Op(op, args) => {
                    self.operations += 1;
                    eval(op, function.values[args[0]].width, data.width, args.map(|arg| frame.values[arg.index()].0))
                }
                Def::Param(_) | Def::Result(_) => unreachable!("these are always known"),
            };
            frame.set(&[value], &[bits]);
            self.work.pop();
        }
        frame.values[root.index()].0
    }
}

/// The globals, and above them the slots of the calls in progress.
struct Memory {
    model: DataModel,
    units: Vec<u64>,
}

impl Memory {
    fn room(&self) -> u128 {
        MAX_UNITS.min(mask(self.model.pointer)).saturating_sub(self.units.len() as u128)
    }

    fn allocate(&mut self, size: u64, align: u64) -> Result<u128, EvalError> {
        let start = (self.units.len() as u128).next_multiple_of(align.max(1).into());
        let end = start + u128::from(size);
        if end - self.units.len() as u128 > self.room() {
            return Err(EvalError::OutOfMemory);
        }
        self.units.resize(end as usize, 0);
        Ok(start)
    }

    /// The units of a scalar, each with the lowest bit that it holds.
    fn scalar(&mut self, address: u128, width: Width) -> Result<impl Iterator<Item = (&mut u64, Width)>, EvalError> {
        let model = self.model;
        let start = usize::try_from(address).ok();
        let start =
            start.filter(|&start| start >= FIRST_ADDRESS && start.is_multiple_of(model.align_of(width) as usize));
        let units = start.and_then(|start| self.units.get_mut(start..)?.get_mut(..model.size_of(width) as usize));
        let shifts = (0..).map(move |index| model.unit_shift(width, index));
        Ok(units.ok_or(EvalError::BadAddress(address))?.iter_mut().zip(shifts))
    }

    fn load(&mut self, address: u128, width: Width) -> Result<u128, EvalError> {
        Ok(self.scalar(address, width)?.fold(0, |bits, (unit, shift)| bits | u128::from(*unit) << shift))
    }

    fn store(&mut self, address: u128, width: Width, bits: u128) -> Result<(), EvalError> {
        let ones = mask(self.model.unit);
        self.scalar(address, width)?.for_each(|(unit, shift)| *unit = (bits >> shift & ones) as u64);
        Ok(())
    }
}
