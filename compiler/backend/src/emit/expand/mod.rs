//! Turns allocated units into instructions: their copies, their spill code, and the prologue and epilogue.
//!
//! It tracks which registers hold equal values, so a copy that is already done is skipped and any other is taken from
//! the nearest holder. That is what keeps a value in an accumulator from one unit to the next.

mod copies;

use isakit_assembler::{Expr, FrameRule, Role, SymbolId};
use isakit_ir::debug::Point;
use isakit_source::Diagnostic;
use smallvec::SmallVec;

use self::copies::Copies;
use super::frame::Frame;
use super::instruction::{Holder, Instruction, Kind, tidy};
use super::snippet::{Snippet, Snippets};
use super::{CALL_AND_RETURN, unwind};
use crate::allocate::Allocation;
use crate::mir::{Action, Destination, Exit, Loc, Operation};
use crate::target::{Bank, Opcode, Reg, RegSet, Site, Target, members};

pub enum Failure {
    /// Spill code found no free register, and the frame has nowhere to set one aside.
    NeedsEmergencySlot,
    /// That slot is out of reach too.
    NeedsFreeRegister,
    Impossible(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Impossible(diagnostic)
    }
}

pub struct Expander<'a> {
    pub target: &'a Target,
    pub allocation: &'a Allocation,
    pub frame: &'a Frame,
    pub snippets: &'a mut Snippets,
    /// The registers that frame code may use when they hold nothing.
    pub usable: RegSet,
    /// The address at which to put the stack, for the function that starts the program.
    pub stack_top: Option<u64>,
    /// Whether instructions are to say where they leave values.
    pub notes_values: bool,
}

/// One block being expanded.
struct Writer<'a, 'b> {
    context: &'b mut Expander<'a>,
    code: Vec<Instruction>,
    /// Registers with the same number hold the same value.
    contents: Vec<u32>,
    values: u32,
    /// The registers that hold something at some time during the current unit.
    busy: RegSet,
    /// Fixed registers that an earlier operation of the unit filled for a later one.
    prepared: RegSet,
    role: Role,
    span: Option<Point>,
}

impl Expander<'_> {
    pub fn block(&mut self, index: usize) -> Result<Vec<Instruction>, Failure> {
        let (target, allocation) = (self.target, self.allocation);
        let block = &allocation.function.blocks[index];
        let set = |vregs: &mut dyn Iterator<Item = _>| {
            vregs.fold(0, |set: RegSet, vreg| set | 1 << allocation.register(Loc::Virtual(vreg)).0)
        };
        let mut busy = vec![0; block.units.len()];
        let mut live = allocation.live_out[index];
        for (unit, busy) in block.units.iter().zip(&mut busy).rev() {
            *busy = live | set(&mut unit.defs().chain(unit.uses()));
            live = live & !set(&mut unit.defs()) | set(&mut unit.uses());
        }
        let mut writer = Writer::new(self);
        writer.code.reserve(block.units.len());
        for (position, (unit, busy)) in block.units.iter().zip(busy).enumerate() {
            writer.span = unit.span.or(writer.span);
            writer.prepared = 0;
            let sites = unit.operations.iter().flat_map(|operation| operation.inputs.iter().chain(&operation.outputs));
            let sites = sites.fold(
                0,
                |set, &(site, _)| if let Site::Fixed(reg) = site { set | target.registers.bit(reg) } else { set },
            );
            writer.busy = sites;
            if (index, position) == (0, 0) {
                writer.prologue()?;
            }
            writer.busy |= busy;
            unit.operations.iter().try_for_each(|operation| writer.operation(operation))?;
        }
        let mut live_out = allocation.live_out[index];
        if let Exit::Jump(next, args) = &block.exit {
            let params = &allocation.function.blocks[*next].params;
            let copies = params
                .iter()
                .zip(args)
                .map(|(param, arg)| (allocation.colours[param.index()], allocation.colours[arg.index()]))
                .collect();
            live_out |= set(&mut params.iter().copied());
            writer.busy = live_out;
            writer.copy_all(copies)?;
        }
        Ok(tidy(target, writer.code, live_out))
    }
}

/// Frame code that belongs to no function, if it can do with these registers.
pub fn frame_code_alone(target: &Target, snippet: Snippet, usable: RegSet) -> Option<Vec<Instruction>> {
    let (allocation, frame, snippets) = &mut Default::default();
    let mut context = Expander { target, allocation, frame, snippets, usable, stack_top: None, notes_values: false };
    let mut writer = Writer::new(&mut context);
    writer.frame_code(snippet).ok().map(|()| writer.code)
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(context: &'b mut Expander<'a>) -> Writer<'a, 'b> {
        let values = context.target.registers.len() as u32;
        let contents = (0..values).collect();
        Writer { context, code: Vec::new(), contents, values, busy: 0, prepared: 0, role: Role::Plain, span: None }
    }

    fn prologue(&mut self) -> Result<(), Failure> {
        let (frame, target) = (self.context.frame, self.context.target);
        // The simulator measures the stack from its top, so the pointer goes there first.
        if let Some(top) = self.context.stack_top {
            self.frame_code(Snippet::SetStack(top))?;
        }
        self.move_stack(-1)?;
        for (index, &reg) in frame.saved.iter().enumerate() {
            self.frame_code(Snippet::Store(reg, frame.saved_slot(index)))?;
            self.code.extend(unwind::saved(target, frame, index).map(Instruction::frame));
        }
        self.code.iter_mut().for_each(|instruction| instruction.is_frame_code = true);
        Ok(())
    }

    fn epilogue(&mut self) -> Result<(), Failure> {
        let (frame, target, start) = (self.context.frame, self.context.target, self.code.len());
        self.busy = self.prepared;
        for (index, &reg) in frame.saved.iter().enumerate() {
            self.frame_code(Snippet::Load(reg, frame.saved_slot(index)))?;
            self.busy |= target.registers.bit(reg);
        }
        // Whatever follows the return still has the frame.
        let has_frame = frame.size() > 0;
        self.code.extend(has_frame.then(|| Instruction::frame(FrameRule::Remember)));
        self.code.extend(unwind::restored(target, frame).map(Instruction::frame));
        self.move_stack(1)?;
        let ret = target.control.ret.ok_or_else(|| target.lacks(CALL_AND_RETURN))?;
        let returned = Vec::from_iter(members(self.busy).chain(frame.also_saved.iter().copied()));
        let position = self.code.len();
        self.instruction(ret.into(), &[], &[]).reads.extend(returned);
        self.code.extend(has_frame.then(|| Instruction::frame(FrameRule::Recall)));
        (start..self.code.len()).for_each(|index| self.code[index].is_frame_code = index != position);
        Ok(())
    }

    /// Moves the stack pointer over the frame. A step of half the address space would look like one the other way.
    fn move_stack(&mut self, direction: i128) -> Result<(), Failure> {
        let (frame, target) = (self.context.frame, self.context.target);
        let longest: u64 = 1 << (target.data_model().pointer - 2);
        let mut left = frame.size();
        while left > 0 {
            let (step, start) = (if left / 2 < longest { left } else { longest }, self.code.len());
            self.frame_code(Snippet::MoveStack(direction * i128::from(step)))?;
            left -= step;
            self.note_stack_depth(start, if direction < 0 { frame.size() - left } else { left });
        }
        Ok(())
    }

    /// Says where the code from `start` on leaves the stack pointer. While that is half written, it leads nowhere.
    fn note_stack_depth(&mut self, start: usize, depth: u64) {
        let (frame, target) = (self.context.frame, self.context.target);
        let moves_stack =
            |&index: &usize| self.code[index].writes.iter().any(|reg| target.registers.stack_pointer.contains(reg));
        let mut moves = (start..self.code.len()).filter(moves_stack);
        let (Some(first), last) = (moves.next(), moves.next_back()) else { return };
        self.code.insert(last.unwrap_or(first) + 1, Instruction::frame(unwind::stack_depth(target, frame, depth)));
        if let Some(last) = last {
            self.code.insert(last + 1, Instruction::frame(FrameRule::Recall));
            self.code.splice(
                first + 1..first + 1,
                [FrameRule::Remember, unwind::caller_is_lost(target)].map(Instruction::frame),
            );
        }
    }

    fn operation(&mut self, operation: &Operation) -> Result<(), Failure> {
        let (target, allocation, frame) = (self.context.target, self.context.allocation, self.context.frame);
        let physical = |&(site, loc): &(Site, Loc)| (site, allocation.register(loc));
        let mut sites: SmallVec<[(Site, Reg); 4]> = operation.inputs.iter().map(physical).collect();
        let outputs: SmallVec<[(Site, Reg); 2]> = operation.outputs.iter().map(physical).collect();
        if let (Some((tied, first)), Some((other, second))) = (operation.tied(), operation.swappable())
            && allocation.register(second) == outputs[0].1
        {
            let swapped = [(tied, second), (other, first)];
            sites.retain(|input| input.0 != tied && input.0 != other);
            sites.extend(swapped.iter().map(physical));
        }
        let mut copies = Copies::new();
        for (site, reg) in &mut sites {
            let destination = match *site {
                Site::Fixed(fixed) => fixed,
                Site::Operand(_) => outputs.iter().find(|output| output.0 == *site).map_or(*reg, |output| output.1),
            };
            copies.push((destination, std::mem::replace(reg, destination)));
            self.prepared |= if matches!(site, Site::Fixed(_)) { target.registers.bit(destination) } else { 0 };
        }
        self.copy_all(copies)?;
        let start = self.code.len();
        match &operation.action {
            Action::Transfer => {}
            Action::Instruction { opcode, numbers, .. } => {
                sites.extend(outputs.iter().copied());
                self.instruction(*opcode, &sites, numbers);
            }
            &Action::Call { callee, clobbers } => {
                let call = if let Destination::Pointer = callee { target.indirect_call() } else { None };
                let pointer = call.into_iter().flat_map(|call| &call.sites).map(|site| site.1);
                let writes = members(clobbers).chain(target.registers.link.iter().copied());
                self.opaque(Kind::Call(callee), members(self.prepared).chain(pointer), writes);
            }
            Action::Assembly(assembly) => {
                let reads: SmallVec<[Reg; 4]> = sites.iter().map(|site| site.1).chain(members(self.prepared)).collect();
                let written = |&(site, reg): &(Site, Reg)| if let Site::Fixed(fixed) = site { fixed } else { reg };
                let writes = outputs.iter().filter(|_| !assembly.source.template.is_empty()).map(written);
                sites.extend(outputs.iter().copied());
                self.opaque(Kind::Assembly(assembly.clone(), sites), reads, writes.chain(members(assembly.clobbers)));
                if let (Some((&done, labels)), Some(&(_, count))) = (assembly.labels.split_last(), outputs.last()) {
                    self.count_labels(labels, done, count)?;
                }
            }
            Action::Return => self.epilogue()?,
            &Action::Spill(slot) => {
                self.spill_code(Snippet::Store(sites[0].1, frame.spill_slot(slot)), Role::SpillStore)?
            }
            &Action::Reload(slot) => {
                self.spill_code(Snippet::Load(outputs[0].1, frame.spill_slot(slot)), Role::SpillLoad)?
            }
        }
        if self.context.notes_values {
            self.note_values(operation, start);
        }
        let made_in_place = operation
            .outputs
            .iter()
            .filter_map(|output| if let Loc::Physical(reg) = output.1 { Some(reg) } else { None });
        self.prepared |= made_in_place.fold(0, |set, reg| set | target.registers.bit(reg));
        let results = outputs
            .iter()
            .filter_map(|&(site, reg)| if let Site::Fixed(fixed) = site { Some((reg, fixed)) } else { None });
        self.copy_all(results.collect())
    }

    /// Code that may leave anything in the scratch registers.
    fn opaque(&mut self, kind: Kind, reads: impl IntoIterator<Item = Reg>, writes: impl IntoIterator<Item = Reg>) {
        let registers = &self.context.target.registers;
        let scratch = (0..registers.len() as u32).map(Reg).filter(|&reg| registers.is_scratch(reg));
        let (reads, writes) = (reads.into_iter().collect(), writes.into_iter().chain(scratch).collect());
        self.push(Instruction { reads, writes, ..Instruction::bare(kind, self.span) });
    }

    /// Each label adds one to `count` and runs on into the one before it.
    fn count_labels(&mut self, labels: &[SymbolId], done: SymbolId, count: Reg) -> Result<(), Failure> {
        self.opaque(Kind::Jump(done), [count], []);
        for &label in labels.iter().rev() {
            self.opaque(Kind::Label(label), [count], [count]);
            self.frame_code(Snippet::Increment(count))?;
        }
        self.opaque(Kind::Label(done), [count], [count]);
        Ok(())
    }

    /// Says what an operation has made or stored, on the last of its instructions from `start` on that does so.
    fn note_values(&mut self, operation: &Operation, start: usize) {
        let (allocation, code) = (self.context.allocation, &mut self.code[start..]);
        let mut note = |loc: Loc, holder: Holder| {
            let fills = |instruction: &&mut Instruction| match holder {
                Holder::Slot(_) => matches!(instruction.kind, Kind::Plain { role: Role::SpillStore, .. }),
                Holder::Register(reg) => instruction.writes.contains(&reg),
            };
            if let (Some(name), Some(instruction)) = (loc.vreg(), code.iter_mut().rfind(fills)) {
                instruction.leaves.push((allocation.value_named(name), holder));
            }
        };
        if let Action::Spill(slot) = operation.action {
            note(operation.inputs[0].1, Holder::Slot(slot));
        }
        for &(site, loc) in &operation.outputs {
            note(loc, Holder::Register(if let Site::Fixed(reg) = site { reg } else { allocation.register(loc) }));
        }
    }

    fn spill_code(&mut self, snippet: Snippet, role: Role) -> Result<(), Failure> {
        let operations = match self.snippet(snippet)? {
            Some(operations) => operations,
            None => return self.spill_code_with_borrowed_register(snippet, role),
        };
        let (outer, prepared) = (std::mem::replace(&mut self.role, role), self.prepared);
        operations.iter().try_for_each(|operation| self.operation(operation))?;
        (self.role, self.prepared) = (outer, prepared);
        Ok(())
    }

    fn spill_code_with_borrowed_register(&mut self, snippet: Snippet, role: Role) -> Result<(), Failure> {
        let (Snippet::Store(own, offset) | Snippet::Load(own, offset)) = snippet else {
            return Err(Failure::NeedsFreeRegister);
        };
        let slot = self.context.frame.emergency_slot().ok_or(Failure::NeedsEmergencySlot)?;
        let borrowed = members(self.busy & self.usable(Bank::General))
            .find(|&reg| reg != own && offset != slot)
            .ok_or(Failure::NeedsFreeRegister)?;
        self.spill_code(Snippet::Store(borrowed, slot), Role::SpillStore)?;
        self.busy &= !(1 << borrowed.0);
        self.snippet(snippet)?.ok_or(Failure::NeedsFreeRegister)?;
        self.spill_code(snippet, role)?;
        self.busy |= 1 << borrowed.0;
        self.spill_code(Snippet::Load(borrowed, slot), Role::SpillLoad)
    }

    fn usable(&self, bank: Bank) -> RegSet {
        self.context.usable & self.context.target.registers.all_of(bank)
    }

    fn frame_code(&mut self, snippet: Snippet) -> Result<(), Failure> {
        self.spill_code(snippet, Role::Plain)
    }

    fn snippet(&mut self, snippet: Snippet) -> Result<Option<Vec<Operation>>, Diagnostic> {
        let own = if let Snippet::Store(reg, _) = snippet { self.context.target.registers.bit(reg) } else { 0 };
        let free = self.usable(Bank::General) & !self.busy & !own;
        self.context.snippets.get(self.context.target, snippet, free)
    }

    fn instruction(&mut self, opcode: Opcode, sites: &[(Site, Reg)], numbers: &[(usize, Expr)]) -> &mut Instruction {
        self.push(Instruction::new(self.context.target, opcode, sites, numbers, self.role, self.span))
    }

    fn push(&mut self, instruction: Instruction) -> &mut Instruction {
        for reg in &instruction.writes {
            self.contents[reg.index()] = self.values;
            self.values += 1;
        }
        self.code.push_mut(instruction)
    }
}
