//! Instruction selection: tiles a legalised body, and lays the chosen instructions out in the order of its statements.

mod identities;
mod tiler;
mod usage;

use isakit_ops::{Node, NodeId, Op};
use isakit_source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::flow::Flow;
use crate::graph::Atom;
use crate::lower::{Body, Kind, Statement};
use crate::mir::{Action, Block, Exit, Function, Loc, Operation, Unit, VReg};
use crate::target::{Goal, Reg, Site, Target};
use tiler::{Tile, Tiler};
use usage::{Position, is_invariant};

/// With fewer registers than this, a loop seldom has one to spare, so a constant there is priced as if made every time.
const ROOM_FOR_CONSTANTS: usize = 6;

/// With `hoist`, constants are shared and made before loops.
pub fn select(target: &Target, body: Body, hoist: bool) -> Result<Function, Diagnostic> {
    // Reading a register that is kept in memory is no quicker than making a constant again.
    let hoist = hoist && target.registers.cell(Reg(0)).is_none();
    let flow = Flow::new(body.blocks.iter().map(|block| block.exit.successors()));
    let positions = usage::positions(&body);
    let usage = usage::analyse(&body, &positions);
    let hoists = flow.depth.iter().map(|&depth| hoist && depth > 0 && body.registers >= ROOM_FOR_CONSTANTS).collect();
    let mut selector = Selector {
        target,
        tiler: Tiler::new(target, body.graph, usage, hoists),
        flow,
        hoist,
        granted: body.registers + target.frame_registers,
        function: Function { vregs: body.vregs, ..Function::default() },
        wanted: FxHashSet::default(),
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
    for block in body.blocks {
        selector.function.blocks.push(Block { params: block.params, ..Block::default() });
        let mut negated = false;
        for (statement, plan) in block.statements.iter().zip(&mut plans) {
            negated = plan.negated;
            selector.statement(statement, &plan.tiles)?;
        }
        selector.current().exit = match block.exit {
            Exit::Jump(next, args) => {
                Exit::Jump(next, args.into_iter().map(|arg| selector.own_copy(arg)).collect::<Result<_, _>>()?)
            }
            Exit::Branch([holds, fails]) => Exit::Branch(if negated { [fails, holds] } else { [holds, fails] }),
            Exit::Stop => Exit::Stop,
        };
    }
    selector.function.remove_dead_code();
    Ok(selector.function)
}

/// The instructions for one statement.
struct Plan<'a> {
    tiles: Vec<Tile<'a>>,
    negated: bool,
}

struct Selector<'a> {
    target: &'a Target,
    tiler: Tiler<'a>,
    flow: Flow,
    hoist: bool,
    /// How many general registers the function may use. A convention may demand later ones, for a moment.
    granted: usize,
    function: Function,
    /// The nodes that some chosen instruction takes from a register.
    wanted: FxHashSet<NodeId>,
    /// The blocks in which each node has been computed, and into what.
    computed: FxHashMap<NodeId, SmallVec<[(usize, VReg); 1]>>,
    span: Option<Span>,
    units: u32,
}

impl<'a> Selector<'a> {
    fn plan(&mut self, statement: &Statement, at: Position) -> Result<Plan<'a>, Diagnostic> {
        let (args, at, target) = (&statement.args[..], Some(at), self.target);
        let mut negated = false;
        let tiles = match statement.kind {
            Kind::Store(memory, bits) => {
                let tile = self.tiler.access(Goal::Store(memory, bits), args, at);
                let name = &target.machine.memories[memory].name;
                vec![tile.ok_or_else(|| target.lacks(&format!("way to store {bits} bits in `{name}`")))?]
            }
            Kind::Service(port) => Vec::from_iter(self.tiler.best(Goal::Service(port), args, at)),
            Kind::Branch => {
                let found = self.tiler.branch(args[0], at).ok_or_else(|| self.failure(args[0]))?;
                negated = found.1;
                vec![found.0]
            }
            Kind::Chain(op) => {
                let (x, y) = args.split_at(args.len() / 2);
                let links = (0..x.len())
                    .map(|word| self.tiler.best(Goal::Chain { op, first: word == 0 }, &[x[word], y[word]], at));
                links.collect::<Option<_>>().unwrap_or_default()
            }
            _ => return self.want(args.to_vec()).map(|()| Plan { tiles: Vec::new(), negated }),
        };
        if tiles.is_empty() {
            self.want(args.to_vec())?;
            return Err(target.lacks(&format!("instruction that takes these operands for {:?}", statement.kind)));
        }
        self.want(tiles.iter().flat_map(|tile| &tile.inputs).map(|input| input.1).collect())?;
        Ok(Plan { tiles, negated })
    }

    fn want(&mut self, mut nodes: Vec<NodeId>) -> Result<(), Diagnostic> {
        while let Some(node) = nodes.pop() {
            if self.tiler.location(node).is_none() && self.wanted.insert(node) {
                nodes.extend(self.tile(node)?.inputs.iter().map(|input| input.1));
            }
        }
        Ok(())
    }

    fn tile(&mut self, node: NodeId) -> Result<Tile<'a>, Diagnostic> {
        self.tiler.tile(node).cloned().ok_or_else(|| self.failure(node))
    }

    /// Names the innermost operation under `node` that has no instructions.
    fn failure(&mut self, node: NodeId) -> Diagnostic {
        let word = self.target.machine.word;
        for child in self.tiler.graph.children(node) {
            let is_word = isakit_ops::Graph::width(&self.tiler.graph, child) == word;
            if is_word && self.tiler.location(child).is_none() && self.tiler.tile(child).is_none() {
                return self.failure(child);
            }
        }
        self.target.lacks(&match self.tiler.graph.node(node) {
            Node::Const(bits) => format!("way to make the number {bits:#x}"),
            _ if self.tiler.graph.is_static(node) => "way to make an address".to_owned(),
            Node::Leaf(Atom::Load { memory, bits, .. }) => {
                format!("way to load {bits} bits from `{}`", self.target.machine.memories[memory].name)
            }
            Node::Op(op, _) if op.is_comparison() => format!("way to jump on the comparison `{}`", op.name()),
            Node::Op(Op::ZExt, _) => "way to turn a comparison into a number".to_owned(),
            Node::Op(op, _) => format!("way to compute `{}`", op.name()),
            Node::Leaf(_) => "way to form an address".to_owned(),
        })
    }

    fn statement(&mut self, statement: &Statement, tiles: &[Tile]) -> Result<(), Diagnostic> {
        self.span = statement.span;
        for node in statement.nodes.clone().map(NodeId) {
            if self.wanted.contains(&node) && !is_invariant(&self.tiler.graph, node) {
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
            Kind::VolatileLoad => {
                let loaded = self.value(statement.args[0])?.vreg();
                let mut units = self.current().units.iter_mut().rev();
                units.find(|unit| unit.defs().next() == loaded).into_iter().for_each(|unit| unit.pinned = true);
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
            Kind::Return(regs) => self.supply(bare(Action::Return, SmallVec::new()), &at(regs), &mut operations)?,
            Kind::Set(regs) => {
                for (&reg, &arg) in regs.iter().zip(&statement.args) {
                    operations.push(Operation::copy(Loc::Physical(reg), self.value(arg)?));
                }
            }
            Kind::Store(..) | Kind::Chain(_) | Kind::Service(_) | Kind::Branch => {
                for (index, tile) in tiles.iter().enumerate() {
                    let result = statement.results.get(index).copied().unwrap_or_else(|| self.function.new_vreg());
                    let operation = self.instruction(tile, result);
                    self.supply(operation, &tile.inputs, &mut operations)?;
                    let jump =
                        tile.rule.then_jump.map(|template| Action::Instruction { template, numbers: Vec::new() });
                    operations.extend(jump.map(|action| bare(action, SmallVec::new())));
                }
            }
        }
        let unit = self.unit(operations, !matches!(statement.kind, Kind::Chain(_)));
        self.current().units.push(unit);
        Ok(())
    }

    /// The tile's instruction, as yet with no inputs.
    fn instruction(&self, tile: &Tile, result: VReg) -> Operation {
        let numbers =
            tile.numbers.iter().map(|&(field, node)| (field.operand, self.tiler.number(tile, field, node))).collect();
        let outputs = tile.rule.output.map(|site| (site, Loc::Virtual(result))).into_iter().collect();
        Operation {
            action: Action::Instruction { template: tile.rule.template, numbers },
            inputs: SmallVec::new(),
            outputs,
        }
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
            inputs.iter().all(|input| matches!(input.0, Site::Fixed(reg) if self.target.registers.is_general(reg)));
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
            let mut loc = self.usable(loc, &operation, site);
            // Nothing else uses a register that was not granted, so it is filled beforehand and the value needs no other.
            if let (Site::Fixed(reg), true) = (site, self.is_extra(site)) {
                let unit = self.unit(smallvec::smallvec![Operation::new(Action::Transfer, &[(site, loc)], &[])], true);
                self.current().units.push(unit);
                loc = Loc::Physical(reg);
            }
            operation.inputs.push((site, loc));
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
            Site::Operand(_) => operation.template().is_some_and(|template| self.target.reaches(template, site, reg)),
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
        if let Some(loc) = self.tiler.location(node) {
            return Ok(loc);
        }
        let block = self.function.blocks.len() - 1;
        let mut known = self.computed.get(&node).into_iter().flatten().rev();
        if let Some(&(_, vreg)) = known.find(|place| self.flow.dominates(place.0, block)) {
            return Ok(Loc::Virtual(vreg));
        }
        let (home, vreg) = if !is_invariant(&self.tiler.graph, node) {
            let (tile, vreg) = (self.tile(node)?, self.function.new_vreg());
            let mut operations = SmallVec::new();
            self.supply(self.instruction(&tile, vreg), &tile.inputs, &mut operations)?;
            let unit = self.unit(operations, false);
            self.current().units.push(unit);
            (block, vreg)
        } else if self.hoist {
            let home = self.flow.outermost_loop[block].map_or(block, |header| self.flow.dominator[header]);
            (home, self.make(node, home)?)
        } else {
            return self.make(node, block).map(Loc::Virtual);
        };
        self.computed.entry(node).or_default().push((home, vreg));
        Ok(Loc::Virtual(vreg))
    }

    /// A virtual register for a value that is about to be overwritten or passed on, so that a constant is not shared.
    fn own_copy(&mut self, node: NodeId) -> Result<VReg, Diagnostic> {
        if self.tiler.location(node).is_none() && is_invariant(&self.tiler.graph, node) {
            return self.make(node, self.function.blocks.len() - 1);
        }
        let loc = self.value(node)?;
        Ok(loc.vreg().unwrap_or_else(|| self.copy(loc)))
    }

    /// Makes an invariant value at the end of `block`.
    fn make(&mut self, node: NodeId, block: usize) -> Result<VReg, Diagnostic> {
        let units = self.recipe(node)?;
        let vreg = units.iter().flat_map(Unit::defs).last().expect("a recipe makes a value");
        if self.needs_one_register(&units) {
            self.function.recipes.insert(vreg, units.clone());
        }
        let block = &mut self.function.blocks[block];
        let end = block.units.len() - usize::from(matches!(block.exit, Exit::Branch(_)));
        block.units.splice(end..end, units);
        Ok(vreg)
    }

    /// Units that make an invariant value from nothing.
    fn recipe(&mut self, node: NodeId) -> Result<Vec<Unit>, Diagnostic> {
        let (tile, vreg) = (self.tile(node)?, self.function.new_vreg());
        let mut operation = self.instruction(&tile, vreg);
        let mut units = Vec::new();
        for &(site, input) in &tile.inputs {
            let loc = match self.tiler.location(input) {
                Some(Loc::Physical(reg)) if !self.target.reaches(tile.rule.template, site, reg) => {
                    let copy = Loc::Virtual(self.function.new_vreg());
                    units.push(self.unit(smallvec::smallvec![Operation::copy(copy, Loc::Physical(reg))], false));
                    copy
                }
                Some(loc) => loc,
                None => {
                    units.extend(self.recipe(input)?);
                    Loc::Virtual(units.iter().flat_map(Unit::defs).last().expect("a recipe makes a value"))
                }
            };
            operation.inputs.push((site, loc));
        }
        units.push(self.unit(smallvec::smallvec![operation], false));
        Ok(units)
    }

    fn needs_one_register(&self, units: &[Unit]) -> bool {
        units.iter().all(|unit| {
            let line = unit.timeline(self.target);
            line.clobbers == 0 && line.demand(|_| true) == 1
        })
    }

    fn unit(&mut self, operations: SmallVec<[Operation; 1]>, pinned: bool) -> Unit {
        self.units += 1;
        Unit { operations, pinned, origin: Some(self.units), span: self.span }
    }

    fn current(&mut self) -> &mut Block {
        self.function.blocks.last_mut().expect("a block has been begun")
    }
}
