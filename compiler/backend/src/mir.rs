//! Selected instructions in SSA form, before and after register allocation.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use isakit_assembler::{Expr, SymbolId};
use isakit_ir::Value;
use isakit_ir::debug::Point;
use isakit_ops::Width;
use isakit_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::allocate::Place;
use crate::target::{Bank, Opcode, Reg, RegSet, Site, Target, TemplateId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(pub u32);

impl VReg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loc {
    Virtual(VReg),
    Physical(Reg),
}

impl Loc {
    pub fn vreg(self) -> Option<VReg> {
        if let Loc::Virtual(vreg) = self { Some(vreg) } else { None }
    }
}

/// Blocks stand in reverse postorder. A block that is reached by a branch has no other predecessor and no parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub blocks: Vec<Block>,
    pub vregs: u32,
    /// Those that are held in registers for floats.
    pub floats: FxHashSet<VReg>,
    /// For values that are cheaper to make again than to spill: the units that make them, each feeding the next.
    pub recipes: FxHashMap<VReg, Vec<Unit>>,
    /// The words of each value of the IR, if a debugger is to be told of them.
    pub words: SecondaryMap<Value, Vec<Word>>,
    /// For a pipeline's sake, what the unit of each origin loads or stores.
    pub places: FxHashMap<u32, Place>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Constant(u128),
    /// It may be computed in several blocks, or in none.
    Computed(SmallVec<[VReg; 1]>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub params: Vec<VReg>,
    pub units: Vec<Unit>,
    pub exit: Exit<VReg>,
    /// How often it is thought to run for one call.
    pub weight: f32,
    /// The block of the IR that it begins.
    pub origin: Option<isakit_ir::Block>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Exit<V> {
    Jump(usize, Vec<V>),
    /// The last unit jumps to the first block, or else goes on to the second.
    Branch([usize; 2]),
    /// The last unit jumps to an address from the table.
    Table(Box<Table>),
    #[default]
    Stop,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub symbol: SymbolId,
    pub ways: Vec<usize>,
    /// Positions in `ways`.
    pub entries: Vec<usize>,
}

impl<V> Exit<V> {
    pub fn successors(&self) -> &[usize] {
        match self {
            Exit::Jump(block, _) => std::slice::from_ref(block),
            Exit::Branch(blocks) => blocks,
            Exit::Table(table) => &table.ways,
            Exit::Stop => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [usize] {
        match self {
            Exit::Jump(block, _) => std::slice::from_mut(block),
            Exit::Branch(blocks) => blocks,
            Exit::Table(table) => &mut table.ways,
            Exit::Stop => &mut [],
        }
    }

    /// Whether the last unit chooses the way, so that no code can follow it.
    pub fn forks(&self) -> bool {
        matches!(self, Exit::Branch(_) | Exit::Table(_))
    }

    pub fn args(&self) -> &[V] {
        if let Exit::Jump(_, args) = self { args } else { &[] }
    }
}

/// Operations that nothing may come between, because they pass values in scratch registers.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub operations: SmallVec<[Operation; 1]>,
    /// It has an effect beyond its results.
    pub pinned: bool,
    /// Which unit of the function before allocation this is, or repeats.
    pub origin: Option<u32>,
    pub span: Option<Point>,
}

/// Copies the inputs to their sites all at once, acts, and copies the outputs from theirs.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub action: Action,
    pub inputs: SmallVec<[(Site, Loc); 3]>,
    pub outputs: SmallVec<[(Site, Loc); 1]>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Nothing but the copies.
    Transfer,
    /// A template that jumps takes its target from the block's exit.
    Instruction {
        opcode: Opcode,
        numbers: Vec<(usize, Expr)>,
        /// Two operands whose values may be swapped.
        commutes: Option<(usize, usize)>,
    },
    Call {
        callee: Destination,
        clobbers: RegSet,
    },
    Return,
    Assembly(Arc<Assembly>),
    Spill(u32),
    Reload(u32),
}

/// Inline assembly. Each of its outputs is written early, as it may be several instructions.
#[derive(Debug)]
pub struct Assembly {
    pub source: Arc<isakit_ir::assembly::Assembly>,
    pub operands: Vec<Spelling>,
    /// Those that it may jump to, and then one to go on from.
    pub labels: Vec<SymbolId>,
    pub clobbers: RegSet,
    pub span: Span,
}

/// No two statements count as the same.
impl PartialEq for Assembly {
    fn eq(&self, other: &Assembly) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Debug)]
pub enum Spelling {
    /// This many bits of a register.
    Register(Site, Width),
    /// This many bits at the address in a register.
    Memory(Site, Width),
    Number(i128),
    Address(SymbolId, i128),
    /// No operand, but what the text means by a name.
    Name(String, SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Destination {
    Symbol(SymbolId),
    /// The address in the registers that the machine's indirect call takes.
    Pointer,
}

/// When, within a unit, each register is last read or first written, and which registers the unit overwrites.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub uses: SmallVec<[Touch; 4]>,
    pub defs: SmallVec<[Touch; 2]>,
    pub clobbers: RegSet,
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub vreg: VReg,
    pub time: u32,
    /// Whether it may share a register that the unit overwrites.
    pub may_be_clobbered: bool,
}

impl Timeline {
    /// What it says of these registers, and of the values that `belong` in them.
    pub fn within(&self, registers: RegSet, belongs: impl Fn(VReg) -> bool) -> Timeline {
        let mut part = Timeline { clobbers: self.clobbers & registers, ..self.clone() };
        part.uses.retain(|touch| belongs(touch.vreg));
        part.defs.retain(|touch| belongs(touch.vreg));
        part
    }

    /// The most registers in use at once by the results and by the operands that `die` here.
    pub fn demand(&self, dies: impl Fn(VReg) -> bool) -> usize {
        let at = |time: u32| {
            let unread = self.uses.iter().filter(|touch| touch.time >= time && dies(touch.vreg));
            unread.count() + self.defs.iter().filter(|touch| touch.time <= time).count()
        };
        self.defs.iter().map(|touch| at(touch.time)).fold(at(0), usize::max)
    }
}

impl Operation {
    pub fn new(action: Action, inputs: &[(Site, Loc)], outputs: &[(Site, Loc)]) -> Operation {
        Operation { action, inputs: inputs.into(), outputs: outputs.into() }
    }

    pub fn copy(to: Loc, from: Loc) -> Operation {
        Operation::new(Action::Transfer, &[(Site::Operand(0), from)], &[(Site::Operand(0), to)])
    }

    pub fn template(&self) -> Option<TemplateId> {
        self.opcode().map(|opcode| opcode.template)
    }

    pub fn opcode(&self) -> Option<Opcode> {
        if let Action::Instruction { opcode, .. } = self.action { Some(opcode) } else { None }
    }

    /// What a call or inline assembly overwrites beyond its outputs.
    pub fn clobbers(&self) -> RegSet {
        match &self.action {
            Action::Call { clobbers, .. } => *clobbers,
            Action::Assembly(assembly) => assembly.clobbers,
            _ => 0,
        }
    }

    /// The input that is copied into a result's register first, with its site.
    pub fn tied(&self) -> Option<(Site, Loc)> {
        let mut sites = self.outputs.iter().map(|output| output.0).filter(|site| matches!(site, Site::Operand(_)));
        sites.find_map(|site| self.inputs.iter().copied().find(|input| input.0 == site))
    }

    /// The input that could be tied instead.
    pub fn swappable(&self) -> Option<(Site, Loc)> {
        let Action::Instruction { commutes: Some((a, b)), .. } = self.action else { return None };
        let (tied, _) = self.tied()?;
        let other = [(a, b), (b, a)].into_iter().find(|pair| Site::Operand(pair.0) == tied)?.1;
        self.inputs.iter().copied().find(|input| input.0 == Site::Operand(other))
    }
}

impl Unit {
    /// Stores `name` in the slot of `value`.
    pub fn spill(value: VReg, name: VReg, span: Option<Point>) -> Unit {
        let store = Operation::new(Action::Spill(value.0), &[(Site::Operand(0), Loc::Virtual(name))], &[]);
        Unit { operations: smallvec::smallvec![store], pinned: true, origin: None, span }
    }

    pub fn reload(value: VReg, name: VReg, span: Option<Point>) -> Unit {
        let load = Operation::new(Action::Reload(value.0), &[], &[(Site::Operand(0), Loc::Virtual(name))]);
        Unit { operations: smallvec::smallvec![load], pinned: false, origin: None, span }
    }

    pub fn uses(&self) -> impl Iterator<Item = VReg> {
        self.operations.iter().flat_map(|operation| &operation.inputs).filter_map(|input| input.1.vreg())
    }

    pub fn defs(&self) -> impl Iterator<Item = VReg> {
        self.operations.iter().flat_map(|operation| &operation.outputs).filter_map(|output| output.1.vreg())
    }

    pub fn rename_uses(&mut self, mut rename: impl FnMut(VReg) -> Loc) {
        for (_, loc) in self.operations.iter_mut().flat_map(|operation| &mut operation.inputs) {
            *loc = loc.vreg().map_or(*loc, &mut rename);
        }
    }

    pub fn rename_defs(&mut self, mut rename: impl FnMut(VReg) -> Loc) {
        for (_, loc) in self.operations.iter_mut().flat_map(|operation| &mut operation.outputs) {
            *loc = loc.vreg().map_or(*loc, &mut rename);
        }
    }

    pub fn timeline(&self, target: &Target) -> Timeline {
        let mut line = Timeline::default();
        let bit = |site: Site| if let Site::Fixed(reg) = site { target.registers.bit(reg) } else { 0 };
        for (index, operation) in self.operations.iter().enumerate() {
            let start = 4 * index as u32;
            let summary = operation.template().map(|template| &target.templates[template].summary);
            let is_assembly = matches!(operation.action, Action::Assembly(_));
            let writes_early = is_assembly || summary.is_some_and(|summary| summary.writes_early);
            let tied = operation.tied().filter(|_| operation.swappable().is_none());
            for &(site, loc) in &operation.inputs {
                line.clobbers |= bit(site);
                let Some(vreg) = loc.vreg() else { continue };
                let copied = matches!(site, Site::Fixed(_))
                    || is_assembly && operation.outputs.iter().any(|output| output.0 == site)
                    || tied.is_some_and(|tied| tied.0 == site || tied.1 == loc && !writes_early);
                let touch = Touch {
                    vreg,
                    time: start + if copied { 0 } else { 2 },
                    may_be_clobbered: index == 0 && matches!(site, Site::Fixed(_)),
                };
                match line.uses.iter_mut().find(|earlier| earlier.vreg == vreg) {
                    Some(earlier) => {
                        earlier.time = earlier.time.max(touch.time);
                        earlier.may_be_clobbered &= touch.may_be_clobbered;
                    }
                    None => line.uses.push(touch),
                }
            }
            for &(site, loc) in &operation.outputs {
                line.clobbers |= bit(site);
                let early = matches!(site, Site::Operand(_)) && (tied.is_some() || writes_early);
                let may_be_clobbered = index + 1 == self.operations.len() && bit(site) != 0;
                match loc {
                    Loc::Virtual(vreg) => {
                        line.defs.push(Touch { vreg, time: start + if early { 1 } else { 3 }, may_be_clobbered })
                    }
                    Loc::Physical(reg) => line.clobbers |= target.registers.bit(reg),
                }
            }
            line.clobbers |=
                summary.iter().flat_map(|summary| &summary.writes).fold(0, |set, write| set | bit(write.0));
            line.clobbers |= operation.clobbers();
        }
        line
    }
}

impl Function {
    pub fn new_vreg(&mut self) -> VReg {
        self.vregs += 1;
        VReg(self.vregs - 1)
    }

    pub fn bank(&self, vreg: VReg) -> Bank {
        if self.floats.contains(&vreg) { Bank::Float } else { Bank::General }
    }

    /// Drops the units and block parameters whose values no effect depends on.
    pub fn remove_dead_code(&mut self) {
        let mut sources: Vec<SmallVec<[VReg; 3]>> = vec![SmallVec::new(); self.vregs as usize];
        let mut pending: Vec<VReg> = Vec::new();
        for block in &self.blocks {
            for unit in &block.units {
                unit.defs().for_each(|def| sources[def.index()].extend(unit.uses()));
                pending.extend(unit.uses().filter(|_| unit.pinned));
            }
            if let Exit::Jump(next, args) = &block.exit {
                self.blocks[*next].params.iter().zip(args).for_each(|(param, &arg)| sources[param.index()].push(arg));
            }
        }
        let mut live = vec![false; sources.len()];
        while let Some(vreg) = pending.pop() {
            if !std::mem::replace(&mut live[vreg.index()], true) {
                pending.extend(&sources[vreg.index()]);
            }
        }
        self.retain_params(|param| live[param.index()]);
        for block in &mut self.blocks {
            block.units.retain(|unit| unit.pinned || unit.defs().any(|def| live[def.index()]));
            for operation in block.units.iter_mut().flat_map(|unit| &mut unit.operations) {
                operation.outputs.retain(|(site, loc)| {
                    matches!(site, Site::Operand(_)) || loc.vreg().is_none_or(|def| live[def.index()])
                });
            }
        }
    }

    /// Removes the block parameters that fail the test, and their arguments.
    pub fn retain_params(&mut self, keep: impl Fn(VReg) -> bool) {
        let kept: Vec<Vec<bool>> =
            self.blocks.iter().map(|block| block.params.iter().map(|&param| keep(param)).collect()).collect();
        for block in &mut self.blocks {
            block.params.retain(|&param| keep(param));
            if let Exit::Jump(next, args) = &mut block.exit {
                let mut kept = kept[*next].iter();
                args.retain(|_| kept.next() == Some(&true));
            }
        }
    }
}
