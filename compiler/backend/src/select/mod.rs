//! Instruction selection: tiles a legalised body, and lays the chosen instructions out in the order of its statements.

mod identities;
mod invariants;
mod matcher;
mod numbers;
mod pairs;
mod plan;
mod tiler;
mod usage;

use isakit_ir::debug::Point;
use isakit_ops::{Build, Node, NodeId, Op, Width};
use isakit_source::Diagnostic;
use isakit_spec::MemoryId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::allocate::Objects;
use crate::flow::Flow;
use crate::graph::{Atom, WordGraph};
use crate::lower::{Body, Kind, Statement};
use crate::mir::{Action, Block, Exit, Function, Loc, Operation, Unit, VReg, Word};
use crate::target::{Goal, Reg, Site, Target};
use tiler::{Tile, Tiler};
use usage::{Position, is_invariant};

/// With fewer registers than this, a loop seldom has one to spare, so a constant there is priced as if made every time.
const ROOM_FOR_CONSTANTS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Plain,
    /// Constants are shared, and made before loops.
    Hoisting,
    /// For code that is added after allocation.
    FrameCode,
}

pub fn select(target: &Target, body: Body, mode: Mode) -> Result<Function, Diagnostic> {
    // Reading a register that is kept in memory is no quicker than making a constant again.
    let hoist = mode == Mode::Hoisting && target.registers.cell(Reg(0)).is_none();
    let flow = Flow::new(body.blocks.iter().map(|block| (block.exit.successors(), block.weight)));
    let objects = (mode == Mode::Hoisting && target.machine.timing.pipeline.is_some()).then(|| Objects::new(&body));
    let positions = usage::positions(&body);
    let usage = usage::analyse(&body, &positions);
    let has_room = hoist && !body.for_size && body.registers >= ROOM_FOR_CONSTANTS;
    let hoists = (0..body.blocks.len()).map(|block| has_room && flow.before_loops(block) != block).collect();
    let mut selector = Selector {
        target,
        tiler: Tiler::new(target, body.graph, usage, hoists, mode == Mode::FrameCode),
        flow,
        hoist,
        for_size: body.for_size,
        optimises: mode == Mode::Hoisting,
        objects,
        users: None,
        granted: body.registers + target.frame_registers,
        function: Function { vregs: body.vregs, floats: body.floats, ..Function::default() },
        wanted: FxHashSet::default(),
        repeated: body.repeated,
        computed: FxHashMap::default(),
        span: None,
        units: 0,
    };
    let mut plans = Vec::new();
    for (block, positions) in body.blocks.iter().zip(&positions) {
        for (statement, &at) in block.statements.iter().zip(positions) {
            plans.push(selector.plan(statement, at)?);
        }
        selector.want(block.exit.args().to_vec())?;
    }
    let mut plans = plans.into_iter();
    for (block, positions) in body.blocks.into_iter().zip(&positions) {
        selector.function.blocks.push(Block {
            params: block.params,
            weight: block.weight,
            origin: block.origin,
            ..Block::default()
        });
        let mut negated = false;
        for ((statement, &at), plan) in block.statements.iter().zip(positions).zip(&mut plans) {
            negated = plan.negated;
            selector.statement(statement, at, &plan.tiles)?;
        }
        selector.current().exit = match block.exit {
            Exit::Jump(next, args) => {
                Exit::Jump(next, args.into_iter().map(|arg| selector.own_copy(arg)).collect::<Result<_, _>>()?)
            }
            Exit::Branch([holds, fails]) => Exit::Branch(if negated { [fails, holds] } else { [holds, fails] }),
            Exit::Table(table) => Exit::Table(table),
            Exit::Stop => Exit::Stop,
        };
    }
    for (value, words) in body.words.iter() {
        selector.function.words[value] = words.iter().map(|&node| selector.word(node)).collect();
    }
    selector.function.remove_dead_code();
    Ok(selector.function)
}

/// Whether instructions shift a word right by one place.
pub fn can_halve(target: &Target) -> bool {
    let mut graph = WordGraph::new(target.machine.word);
    let whole = graph.held(Loc::Virtual(VReg(0)));
    let half = graph.binary_const(Op::LShr, whole, 1);
    Tiler::new(target, graph, Vec::new(), Vec::new(), false).tile(half).is_some()
}

struct Selector<'a> {
    target: &'a Target,
    tiler: Tiler<'a>,
    flow: Flow,
    hoist: bool,
    for_size: bool,
    optimises: bool,
    /// Only where units may be reordered.
    objects: Option<Objects>,
    /// Found when first needed.
    users: Option<pairs::Users>,
    /// How many general registers the function may use. A convention may demand later ones, for a moment.
    granted: usize,
    function: Function,
    /// The nodes that some chosen instruction takes from a register.
    wanted: FxHashSet<NodeId>,
    repeated: FxHashSet<NodeId>,
    /// The blocks in which each node has been computed, and into what.
    computed: FxHashMap<NodeId, SmallVec<[(usize, VReg); 1]>>,
    span: Option<Point>,
    units: u32,
}

impl Selector<'_> {
    fn statement(&mut self, statement: &Statement, position: Position, tiles: &[Tile]) -> Result<(), Diagnostic> {
        self.span = statement.span;
        for node in statement.nodes.clone().map(NodeId) {
            if self.wanted.contains(&node) && !is_invariant(&self.tiler.graph, node) && !self.repeated.contains(&node) {
                self.value(node)?;
            }
        }
        let at = |regs: &[Reg]| -> Vec<(Site, NodeId)> {
            regs.iter().map(|&reg| Site::Fixed(reg)).zip(statement.args.iter().copied()).collect()
        };
        let from = |regs: &[Reg]| -> SmallVec<[(Site, Loc); 1]> {
            regs.iter().zip(&statement.results).map(|(&reg, &vreg)| (Site::Fixed(reg), Loc::Virtual(vreg))).collect()
        };
        let bare = |action, outputs| Operation { action, inputs: SmallVec::new(), outputs };
        let mut operations = SmallVec::new();
        match &statement.kind {
            Kind::Compute => return Ok(()),
            &Kind::Again(node) if self.wanted.contains(&node) => return self.value(node).map(drop),
            Kind::Again(_) | Kind::Barrier => return Ok(()),
            Kind::VolatileLoad => {
                let loaded = self.value(statement.args[0])?.vreg();
                let mut units = self.current().units.iter_mut().rev();
                units
                    .find(|unit| unit.defs().any(|def| Some(def) == loaded))
                    .into_iter()
                    .for_each(|unit| unit.pinned = true);
                return Ok(());
            }
            Kind::Enter(regs) => {
                // An argument in a register that was not granted is safe there until there is room for it.
                let (later, at_once): (SmallVec<[_; 1]>, _) =
                    from(regs).into_iter().partition(|output| self.is_extra(output.0));
                for (index, outputs) in std::iter::once(at_once).chain(later.chunks(1).map(SmallVec::from)).enumerate()
                {
                    let unit = self.unit(smallvec::smallvec![bare(Action::Transfer, outputs)], index == 0);
                    self.current().units.push(unit);
                }
                return Ok(());
            }
            Kind::Call { callee, clobbers, arguments, results } => {
                let call = bare(Action::Call { callee: *callee, clobbers: *clobbers }, from(results));
                self.supply(call, &at(arguments), &mut operations)?;
            }
            Kind::Assembly { assembly, inputs, outputs } => {
                let outputs = outputs.iter().zip(&statement.results).map(|(&site, &vreg)| (site, Loc::Virtual(vreg)));
                let inputs = Vec::from_iter(inputs.iter().copied().zip(statement.args.iter().copied()));
                self.supply(bare(Action::Assembly(assembly.clone()), outputs.collect()), &inputs, &mut operations)?;
            }
            Kind::Return(regs) => self.supply(bare(Action::Return, SmallVec::new()), &at(regs), &mut operations)?,
            &Kind::JumpTo(template, site) => {
                let jump = Action::Instruction { opcode: template.into(), numbers: Vec::new(), commutes: None };
                self.supply(bare(jump, SmallVec::new()), &[(site, statement.args[0])], &mut operations)?;
            }
            Kind::Hold => {
                operations.push(Operation::copy(Loc::Virtual(statement.results[0]), self.value(statement.args[0])?))
            }
            Kind::Set(regs) => {
                for (&reg, &arg) in regs.iter().zip(&statement.args) {
                    operations.push(Operation::copy(Loc::Physical(reg), self.value(arg)?));
                }
            }
            &Kind::Store(memory, bits)
                if let Some(pair) = self.pair(Goal::Store(memory, bits), &statement.args, position, &tiles[0]) =>
            {
                let unused = self.function.new_vreg();
                self.supply_pair(pair, unused, &mut operations)?;
            }
            Kind::Store(..) | Kind::Chain(_) | Kind::Fused(_) | Kind::Service(_) | Kind::Branch => {
                for (index, tile) in tiles.iter().enumerate() {
                    let result = statement.results.get(index).copied().unwrap_or_else(|| self.function.new_vreg());
                    let operation = self.instruction(tile, result);
                    self.supply(operation, &tile.inputs, &mut operations)?;
                    let jump = tile.rule.then_jump.map(|template| Action::Instruction {
                        opcode: template.into(),
                        numbers: Vec::new(),
                        commutes: None,
                    });
                    operations.extend(jump.map(|action| bare(action, SmallVec::new())));
                }
            }
        }
        let unit = self.unit(operations, statement.kind.is_barrier());
        if let Kind::Store(memory, bits) = statement.kind {
            self.note_place(&unit, memory, statement.args[0], bits);
        }
        self.current().units.push(unit);
        Ok(())
    }

    /// The tile's instruction, as yet with no inputs.
    fn instruction(&mut self, tile: &Tile, result: VReg) -> Operation {
        let written = self.target.templates[tile.opcode.template].summary.writes.iter().map(|write| write.0);
        let unwanted = written.filter(|&site| matches!(site, Site::Operand(_)) && Some(site) != tile.rule.output);
        let outputs =
            unwanted.map(|site| (site, self.function.new_vreg())).chain(tile.rule.output.map(|site| (site, result)));
        let outputs = outputs.map(|(site, vreg)| (site, Loc::Virtual(vreg))).collect();
        Operation {
            action: Action::Instruction {
                opcode: tile.opcode,
                numbers: tile.numbers.clone(),
                commutes: tile.rule.commutes,
            },
            inputs: SmallVec::new(),
            outputs,
        }
    }

    fn supply_pair(
        &mut self,
        (tile, site, partner): pairs::Pair,
        result: VReg,
        into: &mut SmallVec<[Operation; 1]>,
    ) -> Result<(), Diagnostic> {
        let (mut operation, further) = (self.instruction(&tile, result), self.function.new_vreg());
        operation.outputs.retain(|output| output.0 != site);
        operation.outputs.insert(0, (site, Loc::Virtual(further)));
        self.supply(operation, &tile.inputs, into)?;
        self.computed.entry(partner).or_default().push((self.function.blocks.len() - 1, further));
        Ok(())
    }

    /// Adds `operation` with its inputs. A constant for a fixed general register is made right there, so it needs no other.
    fn supply(
        &mut self,
        mut operation: Operation,
        inputs: &[(Site, NodeId)],
        into: &mut SmallVec<[Operation; 1]>,
    ) -> Result<(), Diagnostic> {
        let mut in_place = Vec::new();
        let all_fixed =
            inputs.iter().all(|input| matches!(input.0, Site::Fixed(reg) if self.target.registers.is_allocated(reg)));
        for &(site, node) in inputs {
            let is_constant = is_invariant(&self.tiler.graph, node) && self.tiler.location(node).is_none();
            if let (Site::Fixed(reg), true) = (site, is_constant && all_fixed) {
                let units = self.recipe(node)?;
                if self.needs_one_register(&units) {
                    for mut unit in units {
                        unit.rename_uses(|_| Loc::Physical(reg));
                        unit.rename_defs(|_| Loc::Physical(reg));
                        in_place.extend(unit.operations);
                    }
                    continue;
                }
            }
            let overwritten = operation.outputs.iter().any(|output| output.0 == site);
            let copy_cost = self.target.route(Reg(0), Reg(0)).map_or(0, |route| route.cost);
            let loc = match is_constant && overwritten && self.tile(node)?.cost < 2 * copy_cost {
                true => Loc::Virtual(self.own_copy(node)?),
                false => self.value(node)?,
            };
            let loc = self.usable(loc, &operation, site);
            operation.inputs.push((site, loc));
        }
        // Nothing else uses a register that was not granted, so it is filled beforehand and the value needs no other.
        for (site, loc) in &mut operation.inputs {
            if let (Site::Fixed(reg), true) = (*site, self.is_extra(*site)) {
                let fill =
                    Operation::new(Action::Transfer, &[(*site, std::mem::replace(loc, Loc::Physical(reg)))], &[]);
                let unit = self.unit(smallvec::smallvec![fill], true);
                self.current().units.push(unit);
            }
        }
        if !in_place.is_empty() {
            into.push(Operation::new(Action::Transfer, &std::mem::take(&mut operation.inputs), &[]));
            into.extend(in_place);
        }
        into.push(operation);
        Ok(())
    }

    fn is_extra(&self, site: Site) -> bool {
        matches!(site, Site::Fixed(reg) if (self.granted..self.target.registers.general).contains(&reg.index()))
    }

    /// `loc`, or a copy of it if it is a special register that the operation cannot take at that site.
    fn usable(&mut self, loc: Loc, operation: &Operation, site: Site) -> Loc {
        let Loc::Physical(reg) = loc else { return loc };
        let direct = match site {
            Site::Fixed(fixed) => self.target.route(reg, fixed).is_some(),
            Site::Operand(_) => operation.opcode().is_some_and(|opcode| self.target.reaches(opcode, site, reg)),
        };
        if direct { loc } else { Loc::Virtual(self.copy(loc)) }
    }

    fn copy(&mut self, from: Loc) -> VReg {
        let to = self.function.new_vreg();
        let unit = self.unit(smallvec::smallvec![Operation::copy(Loc::Virtual(to), from)], false);
        self.function.recipes.insert(to, vec![unit.clone()]);
        self.current().units.push(unit);
        to
    }

    /// The register that holds `node` at the end of the current block, computing it if no dominator has.
    fn value(&mut self, node: NodeId) -> Result<Loc, Diagnostic> {
        let node = self.tiler.graph.held_as(node);
        if let Some(loc) = self.tiler.location(node) {
            return Ok(loc);
        }
        let block = self.function.blocks.len() - 1;
        if let Some(vreg) = self.known(node) {
            return Ok(Loc::Virtual(vreg));
        }
        let (home, vreg) = if !is_invariant(&self.tiler.graph, node) {
            let (tile, vreg) = (self.tile(node)?, self.vreg_for(node));
            let mut operations = SmallVec::new();
            if let Some(test) = &tile.test {
                let unused = self.function.new_vreg();
                let operation = self.instruction(test, unused);
                self.supply(operation, &test.inputs, &mut operations)?;
            }
            if let Some(pair) = tile.test.is_none().then(|| self.pair_for_value(node, &tile)).flatten() {
                self.supply_pair(pair, vreg, &mut operations)?;
            } else {
                let operation = self.instruction(&tile, vreg);
                self.supply(operation, &tile.inputs, &mut operations)?;
            }
            let unit = self.unit(operations, false);
            self.note_load(&unit, node);
            self.current().units.push(unit);
            (block, vreg)
        } else if self.hoist {
            let home = if self.for_size { block } else { self.flow.before_loops(block) };
            (home, self.make(node, home)?)
        } else {
            return self.make(node, block).map(Loc::Virtual);
        };
        self.computed.entry(node).or_default().push((home, vreg));
        Ok(Loc::Virtual(vreg))
    }

    /// Notes the place of a load that `node` is, or only extends.
    fn note_load(&mut self, unit: &Unit, node: NodeId) {
        match self.tiler.graph.node(node) {
            Node::Leaf(Atom::Load { memory, address, bits, .. }) => self.note_place(unit, memory, address, bits),
            Node::Op(Op::ZExt | Op::SExt | Op::Trunc, [inner, ..]) => self.note_load(unit, inner),
            _ => {}
        }
    }

    /// A unit that touches more than that one place is left to conflict with all others.
    fn note_place(&mut self, unit: &Unit, memory: MemoryId, address: NodeId, bits: Width) {
        let (Some(objects), Some(origin), target) = (&self.objects, unit.origin, self.target) else { return };
        let summaries = unit.operations.iter().filter_map(|it| Some(&target.templates[it.template()?].summary));
        if summaries.map(|summary| summary.loads + summary.stores.len()).sum::<usize>() == 1
            && memory == target.machine.abi.data_memory
        {
            let units = target.data_model().size_of(bits).into();
            self.function.places.insert(origin, objects.place(&self.tiler.graph, address, units));
        }
    }

    /// The register into which a dominator of the current block has computed `node`.
    fn known(&self, node: NodeId) -> Option<VReg> {
        let mut places = self.computed.get(&node)?.iter().rev();
        places.find(|place| self.flow.dominates(place.0, self.function.blocks.len() - 1)).map(|place| place.1)
    }

    fn vreg_for(&mut self, node: NodeId) -> VReg {
        let vreg = self.function.new_vreg();
        self.function.floats.extend(self.tiler.graph.is_floating(node).then_some(vreg));
        vreg
    }

    /// What a node turned out to be.
    fn word(&self, node: NodeId) -> Word {
        let held = self.tiler.graph.held_as(node);
        let computed = self.computed.get(&held).into_iter().flatten().map(|place| place.1);
        let names = self.tiler.location(held).and_then(Loc::vreg).into_iter().chain(computed);
        self.tiler.graph.as_const(node).map_or_else(|| Word::Computed(names.collect()), Word::Constant)
    }

    fn unit(&mut self, operations: SmallVec<[Operation; 1]>, pinned: bool) -> Unit {
        self.units += 1;
        Unit { operations, pinned, origin: Some(self.units), span: self.span }
    }

    fn current(&mut self) -> &mut Block {
        self.function.blocks.last_mut().expect("a block has been begun")
    }
}
