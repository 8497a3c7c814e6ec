//! Compiles a program's functions, callees first, so that each call knows which registers it really overwrites.

use std::collections::BTreeSet;
use std::sync::Arc;

use isakit_assembler::{Scope, SectionKind, SymbolId, lists_constructors};
use isakit_ir::assembly::private_labels;
use isakit_ir::{EffectKind, Function, FunctionId, Intrinsic, Linkage, Symbol};
use isakit_optimiser::{Motion, Room, choose_without_branches, fit_loops, make_tables, schedule_with};
use isakit_source::{Diagnostic, Diagnostics, Line};
use isakit_spec::{Endian, image};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::allocate::{Allocation, Attempt, Conflicts, allocate, check, conflicts, reorder};
use crate::describe::{Describer, History, Holdings, Staleness, Subject};
use crate::emit::{
    Expander, Failure, Frame, Handler, Instruction, Kind, Segments, Snippets, Trimmings, hoist_arms, lay_out,
    may_outgrow_jumps, on_entry, reuse_flags, scratch_written, shrink_wrap,
};
use crate::fuse::{Fused, fuse};
use crate::guidance::{Guidance, mark_blocks};
use crate::listing::{Stages, listing};
use crate::lower::{Callee, Needs, Routine, is_expression, jump_for_tables, lower, split_edges};
use crate::mir::{self, Destination};
use crate::output::Output;
use crate::select::{Mode, select};
use crate::target::{Bank, Convention, Reg, RegSet, Target, members};
use crate::{Compiled, Library, Listing, Options, Unit, rom};

/// One function of one unit. Unit 0 is the program, and each routine of the library is another.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub unit: usize,
    function: &'a Function,
}

impl<'a> Source<'a> {
    pub fn function(self) -> &'a Function {
        self.function
    }

    pub fn is_start(self) -> bool {
        self.function.linkage == Linkage::Export && self.function.name == image::ENTRY
    }
}

pub struct Program<'t> {
    pub target: &'t Target,
    /// How many registers the allocator has.
    pub registers: usize,
    pub errors: Diagnostics,
    /// Only outside code may rely on the stack's alignment.
    calls_outside: bool,
    /// Of the program's own symbols. Such a function may be called from anywhere.
    address_taken: FxHashSet<Symbol>,
    options: &'t Options,
    library: &'t dyn Library,
    units: Vec<Arc<Unit>>,
    routines: FxHashMap<Routine, (usize, FunctionId)>,
    symbols: FxHashMap<(usize, Symbol), SymbolId>,
    /// For the functions that are done.
    clobbers: FxHashMap<(usize, FunctionId), RegSet>,
    /// The scratch registers that any of them changes.
    scratch: BTreeSet<Reg>,
    snippets: Snippets,
    output: Output,
    listing: String,
    conflicts: Vec<Conflicts>,
    stages: Vec<Stages>,
}

pub fn compile(
    target: &Target,
    unit: Arc<Unit>,
    library: &dyn Library,
    options: &Options,
    registers: usize,
) -> Result<Compiled, Diagnostics> {
    let mut output = Output::new(unit.module.model, unit.sources.clone());
    let visible = unit.module.symbols().filter(|&symbol| unit.module.linkage(symbol) != Linkage::Internal);
    visible.for_each(|symbol| output.reserve(unit.module.name(symbol)));
    output.aligns_arrays = options.fitting.may_grow;
    output.private_labels = private_labels(unit.module.assemblies().into_iter());
    let mut program = Program {
        target,
        registers: registers - target.frame_registers,
        errors: Vec::new(),
        address_taken: FxHashSet::default(),
        calls_outside: unit.module.functions.values().any(|function| {
            function.linkage == Linkage::Import
                || function
                    .placed_effects()
                    .any(|effect| effect.kind == EffectKind::CallIndirect || effect.assembly().is_some())
        }),
        options,
        library,
        units: vec![unit],
        routines: FxHashMap::default(),
        symbols: FxHashMap::default(),
        clobbers: FxHashMap::default(),
        scratch: BTreeSet::new(),
        snippets: Snippets::default(),
        output,
        listing: String::new(),
        conflicts: Vec::new(),
        stages: Vec::new(),
    };
    program.unit(0);
    isakit_assembler::shorten(&target.machine, &mut program.output.module);
    let lists = program.output.module.sections.iter().filter(|section| lists_constructors(&section.name));
    program.errors.extend(lists.map(|it| {
        Diagnostic::new(format!("`{}` holds constructors or destructors, which are not supported", it.name))
    }));
    program.output.module.declarations = options.describe.then(|| program.output.catalogue.declarations.into());
    let mut errors = Diagnostics::new();
    for error in program.errors {
        if !errors.contains(&error) {
            errors.push(error);
        }
    }
    if errors.is_empty() {
        let Program { output: Output { module, .. }, listing, conflicts, stages, .. } = program;
        Ok(Compiled { module, listing, conflicts, stages })
    } else {
        Err(errors)
    }
}

fn first(count: usize) -> RegSet {
    isakit_ops::mask(count as u32)
}

impl Program<'_> {
    pub fn symbol(&mut self, unit: usize, symbol: Symbol) -> SymbolId {
        let module = &self.units[unit].module;
        let (name, output) = (module.name(symbol), &mut self.output);
        *self.symbols.entry((unit, symbol)).or_insert_with(|| match module.linkage(symbol) {
            Linkage::Internal => output.symbol(name, Scope::Local),
            Linkage::Export if unit > 0 => output.symbol(name, Scope::Local),
            _ => {
                let shared = output.shared(name);
                if module.is_weak(symbol) {
                    output.module.symbols[shared].scope = Scope::Weak;
                }
                shared
            }
        })
    }

    pub fn is_for_size(&self) -> bool {
        self.options.fitting.for_size
    }

    pub fn label(&mut self) -> SymbolId {
        self.output.label()
    }

    pub fn callee(&mut self, unit: usize, id: FunctionId) -> Callee {
        let convention = self.convention(unit, id);
        // A function that is not done yet, being recursive or outside, may overwrite whatever its convention allows.
        let function = &self.units[unit].module.functions[id];
        if function.traits.is_handler {
            self.errors
                .push(Diagnostic::new(format!("`{}` handles an interrupt, so it cannot be called", function.name)));
        }
        let clobbers = match self.clobbers.get(&(unit, id)) {
            _ if function.linkage == Linkage::Import || function.traits.is_naked => self.target.registers.all(),
            Some(&known) => known,
            None => self.usable(),
        } & !convention.preserved
            | self.target.calls_clobber();
        Callee { destination: Destination::Symbol(self.symbol(unit, Symbol::Function(id))), convention, clobbers }
    }

    /// Compiles the routine if this is its first use; `None` after an error.
    pub fn routine(&mut self, routine: Routine) -> Option<Callee> {
        if !self.routines.contains_key(&routine) {
            let (unit, id) =
                self.library.routine(self.target, routine).map_err(|error| self.errors.push(error)).ok()?;
            self.routines.insert(routine, (self.units.len(), id));
            self.units.push(unit);
            self.unit(self.units.len() - 1);
        }
        let (unit, id) = self.routines[&routine];
        Some(self.callee(unit, id))
    }

    /// The registers that the program's own code may overwrite.
    fn usable(&self) -> RegSet {
        first(self.registers + self.target.frame_registers)
            | self.target.calls_clobber()
            | self.target.registers.all_of(Bank::Float)
    }

    /// Those that a function's values may be given.
    fn allowed(&self, function: &mir::Function, frame: &Frame) -> RegSet {
        first(self.registers - usize::from(frame.spares_register)) & !self.for_far_jumps(frame).unwrap_or(0)
            | if function.floats.is_empty() { 0 } else { self.target.registers.all_of(Bank::Float) }
    }

    /// The general register that the function's far jumps take, if it has any. With none, they take the link.
    fn for_far_jumps(&self, frame: &Frame) -> Option<RegSet> {
        frame.jumps_far.then(|| self.target.far_jump()).flatten().map(|detour| detour.clobbers)
    }

    fn convention(&self, unit: usize, id: FunctionId) -> Convention {
        match self.units[unit].module.functions[id].linkage {
            Linkage::Import => self.target.outside_convention(),
            _ if self.units[unit].module.functions[id].traits.is_handler => {
                Convention { preserved: self.target.registers.all(), ..self.target.outside_convention() }
            }
            _ if self.units[unit].module.functions[id].traits.is_naked => self.target.outside_convention(),
            _ if unit == 0 && self.address_taken.contains(&Symbol::Function(id)) => self.target.outside_convention(),
            Linkage::Export if unit == 0 => self.target.outside_convention(),
            _ => self.target.inside_convention(self.registers),
        }
    }

    fn unit(&mut self, index: usize) {
        let unit = self.units[index].clone();
        let (mut functions, mut globals) = unit.module.reachable();
        functions.sort_by_key(|&id| unit.module.functions[id].traits.is_handler);
        if index == 0 {
            let reached =
                functions.iter().copied().map(Symbol::Function).chain(globals.iter().copied().map(Symbol::Global));
            self.address_taken = reached.flat_map(|symbol| unit.module.addresses_in(symbol)).collect();
            self.address_taken.extend(unit.module.symbols().filter(|&symbol| unit.module.is_kept(symbol)));
        }
        let outer_sources = std::mem::replace(&mut self.output.sources, unit.sources.clone());
        let staleness = (self.options.describe && index == 0).then(|| Staleness::of(&unit.module));
        for id in functions.into_iter().filter(|&id| unit.module.functions[id].linkage != Linkage::Import) {
            if let Err(error) = self.function(index, id, staleness) {
                self.errors.push(error);
            }
        }
        globals.retain(|&id| unit.module.globals[id].linkage != Linkage::Import);
        let mut marks = staleness.map(|_| self.output.declare_globals(&unit.module, &globals)).into_iter().flatten();
        for id in globals {
            let global = &unit.module.globals[id];
            let addresses: Vec<_> =
                global.initial.iter().map(|initial| Some(self.symbol(index, initial.address?))).collect();
            let kept = global.initial.iter().find_map(|it| rom::in_code_memory(self.target, &unit.module, it.address?));
            self.errors.extend(kept.map(|kept| rom::misuse(self.target, kept, &global.name)));
            let symbol = self.symbol(index, Symbol::Global(id));
            self.output.global(symbol, global, &addresses, marks.next());
        }
        self.output.sources = outer_sources;
    }

    /// The whole back end for one function. It is described for a debugger if there is a `staleness`.
    fn function(&mut self, unit: usize, id: FunctionId, staleness: Option<Staleness>) -> Result<(), Diagnostic> {
        let mut function = self.units[unit].module.functions[id].clone();
        rom::redirect_loads(self.target, &self.units[unit].module, &mut function)?;
        if self.options.hoist {
            self.remove_branches(&mut function);
        }
        let (model, registers) = (self.target.data_model(), self.registers);
        fit_loops(&mut function, self.options.fitting, || Room {
            model,
            registers,
            scales_indexes: self.target.scales_indexes(),
        });
        let (target, hoists, may_grow) = (self.target, self.options.hoist, self.options.fitting.may_grow);
        if self.options.fitting.tables {
            make_tables(&mut function, model, may_grow, || jump_for_tables(target).is_some());
        }
        let fitted = function.hand_over_journal();
        let mut function = split_edges(function);
        let may_repeat = &|value| hoists && is_expression(target, &function, value);
        let symbol = self.symbol(unit, Symbol::Function(id));
        let name = self.output.module.symbols[symbol].name.clone();
        let guidance = &self.options.guidance;
        let count = |block| guidance.count(&name, block);
        let counts = matches!(guidance, Guidance::Counts(_)).then_some(&count as _);
        let schedule = schedule_with(&function, Motion { hoists, may_grow, counts, may_repeat });
        let fused = if self.options.hoist { fuse(self.target, &function, &schedule) } else { Fused::default() };
        let mut history = staleness.map(|_| History::settle(&mut function, &schedule));
        let (function, convention) = (&function, self.convention(unit, id));
        let source = Source { unit, function };
        let mut frame = Frame::new(target, function, !source.is_start() || target.machine.abi.platform.is_none());
        let is_handler = function.traits.is_handler && !function.traits.is_naked;
        let mut handler = is_handler.then(|| Handler::new(target, function)).transpose()?;
        frame.pushed = handler.as_ref().map_or(frame.pushed, Handler::pushed);
        frame.is_aligned = self.calls_outside
            && !function.traits.is_naked
            && function.placed_effects().any(|effect| effect.kind.is_call());
        let returns_twice =
            function.placed_effects().any(|effect| effect.kind == EffectKind::Intrinsic(Intrinsic::SetJump));
        let mut earlier = None;
        let (selected, allocation, mut code, results) = loop {
            let (body, needs) = lower(self, source, (&schedule, &fused), &convention, &frame);
            let saves_link = needs.makes_calls && !source.is_start() && !function.traits.is_naked;
            let saved_words = if saves_link { target.registers.link.len() as u64 } else { 0 };
            if frame.fit_least(needs, saved_words) && needs.depends_on_frame {
                continue;
            }
            let mut selected = select(target, body, if hoists { Mode::Hoisting } else { Mode::Plain })?;
            if self.options.fitting.reorders {
                let past_store = |moment| history.as_mut().map(|history| history.without_memory(moment));
                reorder(target, &mut selected, registers - usize::from(frame.spares_register), past_store);
            }
            let allowed = self.allowed(&selected, &frame);
            let reused = earlier.take().and_then(|it: Attempt| it.allocation_for(&selected, allowed));
            let allocation = reused.map_or_else(|| allocate(target, &selected, allowed, returns_twice), Ok)?;
            let Some(code) = self.expand(source, &allocation, needs, convention.preserved, &mut frame)? else {
                earlier = Some(Attempt { selected, allowed, allocation });
                continue;
            };
            if let Some(handler) = &mut handler
                && !handler.covers(&code, &self.scratch)?
            {
                frame.also_saved.clone_from(&handler.saved);
                continue;
            }
            let is_long = !frame.jumps_far && !function.traits.is_naked && may_outgrow_jumps(target, &code);
            frame.jumps_far |= is_long;
            let is_ready =
                self.for_far_jumps(&frame).is_none_or(|taken| taken == 0 && (needs.makes_calls || source.is_start()));
            if !is_long || is_ready {
                break (selected, allocation, code, needs.results | self.for_far_jumps(&frame).unwrap_or(0));
            }
        };
        if self.options.verify {
            check(target, &selected, &allocation, self.allowed(&selected, &frame)).map_err(|cause| {
                Diagnostic::new(format!("internal error: bad allocation in `{}`: {cause}", function.name))
            })?;
        }
        let text = |shown, colours| {
            format!(
                "{}:\n{}",
                function.name,
                Line::join(&listing(target, &self.output.module, &function.debugging, shown, colours).0)
            )
        };
        match self.options.listing {
            Some(Listing::Selected) => self.listing += &text(&selected, None),
            Some(Listing::Allocated) => self.listing += &text(&allocation.function, Some(&allocation.colours[..])),
            Some(Listing::Conflicts) => self.conflicts.push(conflicts(target, &function.name, &allocation)),
            Some(Listing::Stages) => self.stages.extend(
                fitted.map(|fitted| Stages::new(target, &self.output.module, (id, fitted), &selected, &allocation)),
            ),
            None => {}
        }
        // A result may be in its register already, and so never be written.
        // A call of itself overwrites only what the rest does.
        let others = code
            .iter()
            .flatten()
            .filter(|it| !matches!(it.kind, Kind::Call(Destination::Symbol(callee)) if callee == symbol));
        let written = others.flat_map(|instruction| &instruction.writes);
        self.clobbers.insert(
            (source.unit, id),
            written.fold(results | target.calls_clobber(), |set, &reg| set | target.registers.bit(reg)),
        );
        self.scratch.extend(scratch_written(target, &code));
        handler.iter().try_for_each(|handler| handler.wrap(&allocation.function.blocks, &mut code))?;
        let is_outermost = source.is_start() || is_handler;
        let (rules, mut segments) =
            (on_entry(target, &frame, is_outermost), Segments::new(&allocation.function.blocks, code));
        let is_training = matches!(guidance, Guidance::Training);
        let may_wrap = self.options.fitting.wraps && !is_training && !is_outermost && !returns_twice;
        let frame_states =
            may_wrap.then(|| shrink_wrap(target, &frame, &mut segments, may_grow)).flatten().unwrap_or_default();
        if is_training {
            mark_blocks(&name, &allocation.function.blocks, &mut segments, &mut self.output);
        } else if hoists {
            reuse_flags(target, &mut segments, frame.jumps_far);
            hoist_arms(target, &allocation, &mut segments, may_grow);
        }
        let describer = history.zip(staleness).map(|(history, staleness)| {
            let subject = Subject { target, function, selected: &selected, frame: &frame };
            Describer::new(
                subject,
                history,
                staleness,
                Holdings::on_entry(target, &selected, &allocation, &segments),
                &self.output,
            )
        });
        let origins = (self.options.listing == Some(Listing::Stages)).then_some(&function.debugging);
        let trimmings = Trimmings {
            heading: function.span,
            on_entry: rules,
            frame_states,
            describer,
            origins,
            jumps_far: frame.jumps_far,
        };
        let items = lay_out(target, &mut self.output, segments, trimmings, self.options)?;
        self.output.section(
            symbol,
            function.siting.section.as_deref(),
            SectionKind::Code,
            function.siting.align.unwrap_or(1),
            items,
        );
        Ok(())
    }

    /// Makes choices of all the cheap branches if the machine chooses by flags, or else of those that will be fused.
    fn remove_branches(&self, function: &mut Function) {
        let mut fused_choices = FxHashSet::default();
        if self.target.fusions().chooses {
            let mut trial = function.clone();
            choose_without_branches(&mut trial, |_| true);
            fused_choices = fuse(self.target, &trial, &isakit_optimiser::schedule(&trial, true)).choices(&trial);
        }
        choose_without_branches(function, |choice| {
            choice.point.is_some_and(|point| fused_choices.contains(&point.span))
                || self.target.can_choose(self.registers)
                || choice.is_count && self.target.can_set()
        });
    }

    /// Each block's instructions; `None` if the frame has changed in a way that the code did not allow for.
    fn expand(
        &mut self,
        source: Source,
        allocation: &Allocation,
        needs: Needs,
        preserved: RegSet,
        frame: &mut Frame,
    ) -> Result<Option<Vec<Vec<Instruction>>>, Diagnostic> {
        let (target, machine) = (self.target, &self.target.machine);
        let is_naked = source.function.traits.is_naked;
        let preserved = if source.is_start() { 0 } else { preserved };
        let saves_link = needs.makes_calls || self.for_far_jumps(frame) == Some(0);
        let mut saved =
            if is_naked { Vec::new() } else { self.registers_to_save(source, allocation, saves_link, preserved) };
        saved.extend(Vec::from_iter(frame.also_saved.iter().filter(|reg| !saved.contains(reg))));
        let untouchable = saved.iter().fold(preserved, |set, &reg| set & !target.registers.bit(reg));
        loop {
            if frame.fit(target, needs, saved.clone(), allocation) && needs.depends_on_frame {
                return Ok(None);
            }
            if is_naked && frame.size() > 0 {
                return Err(Diagnostic::new(format!("`{}` is naked, so it can have no frame", source.function.name)));
            }
            if frame.size() > machine.abi.stack_top {
                let (name, size, top) = (&source.function.name, frame.size(), machine.abi.stack_top);
                return Err(Diagnostic::new(format!(
                    "`{name}` needs {size} addresses of stack, and `{}` has {top}",
                    machine.name
                )));
            }
            let sets_stack =
                source.is_start() && machine.abi.platform.is_none() && (needs.makes_calls || frame.size() > 0);
            let usable = self.usable() & !untouchable;
            let mut expander = Expander {
                target,
                allocation,
                frame,
                snippets: &mut self.snippets,
                usable,
                stack_top: sets_stack.then_some(machine.abi.stack_top),
                notes_values: !source.function.debugging.moments.is_empty(),
            };
            match (0..allocation.function.blocks.len()).map(|block| expander.block(block)).collect() {
                Ok(code) => return Ok(Some(code)),
                Err(Failure::NeedsEmergencySlot) => assert!(frame.add_emergency_slot(), "one slot is enough"),
                Err(Failure::NeedsFreeRegister) if !std::mem::replace(&mut frame.spares_register, true) => {
                    return Ok(None);
                }
                Err(Failure::NeedsFreeRegister) => {
                    return Err(target.lacks("register free for reaching so large a stack frame"));
                }
                Err(Failure::Impossible(error)) => return Err(error),
            }
        }
    }

    /// The link, if calls overwrite it, and the preserved registers that the function or its callees change.
    fn registers_to_save(
        &self,
        source: Source,
        allocation: &Allocation,
        saves_link: bool,
        preserved: RegSet,
    ) -> Vec<Reg> {
        let units = allocation.function.blocks.iter().flat_map(|block| &block.units).filter(|_| preserved != 0);
        let clobbered = units.fold(0, |set, unit| set | unit.timeline(self.target).clobbers);
        let changed = allocation.colours.iter().fold(clobbered, |set, reg| set | 1 << reg.0);
        let mut saved = if saves_link && !source.is_start() { self.target.registers.link.clone() } else { Vec::new() };
        // A debugger reads the link as one number.
        if self.target.machine.data().endian == Endian::Big {
            saved.reverse();
        }
        saved.extend(members(changed & preserved));
        saved
    }
}
