//! The table of passes, and the driver that runs them.

use std::cell::OnceCell;

use cranelift_entity::EntitySet;
use isakit_ir::{Cfg, Function, FunctionId, Linkage, Module};

use crate::copy::{Replacements, rebuild};
use crate::inline::Calls;
use crate::loops::{induction, unroll};
use crate::memory::{MemoryFacts, Origins};
use crate::{
    arguments, branches, copies, dead_code, debug, direct_calls, inline, memory, promote, ranges, sccp, simplify_cfg,
    split, tail_calls,
};

/// The passes repeat on a function until none changes it, or this many times.
const MAX_ROUNDS: usize = 6;
/// Inlining uncovers facts about the whole module, such as addresses that no longer escape, so it is visited again.
const MAX_SWEEPS: usize = 2;

/// The one pass over the whole module, which comes before each sweep.
const ARGUMENTS: &str = "arguments";

/// Told of a pass that has changed a function. It may take the function's journal, and must change nothing else.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, FunctionId, &mut Module);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Level {
    O0,
    O1,
    #[default]
    O2,
    Os,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub level: Level,
    /// Names from [`pass_names`].
    pub disabled: Vec<String>,
    /// The pass after whose first run to stop.
    pub last_pass: Option<String>,
}

impl Pass {
    fn runs(&self, level: Level, disabled: &[String]) -> bool {
        level >= self.level && !disabled.iter().any(|name| name == self.name)
    }
}

pub fn runs_pass(name: &str, level: Level, disabled: &[String]) -> bool {
    PASSES.iter().chain(&LAST_PASSES).any(|pass| pass.name == name && pass.runs(level, disabled))
}

/// What a pass may know beyond its own function, which is missing from `module` while it runs.
pub(crate) struct Context<'a> {
    pub module: &'a Module,
    pub id: FunctionId,
    pub level: Level,
    pub memory: &'a MemoryFacts,
    pub calls: &'a Calls,
    pub analyses: &'a Analyses,
}

/// What passes have found out about a function since one last changed it.
#[derive(Default)]
pub(crate) struct Analyses {
    cfg: OnceCell<Cfg>,
    pub origins: OnceCell<Origins>,
}

impl<'a> Context<'a> {
    /// As it was when the pass began, which must ask before it changes anything.
    pub fn cfg(&self, function: &Function) -> &'a Cfg {
        self.analyses.cfg.get_or_init(|| Cfg::new(function))
    }
}

struct Pass {
    name: &'static str,
    /// The lowest level at which it runs.
    level: Level,
    /// Gives whether it changed anything.
    run: fn(&mut Function, &Context, &mut Replacements) -> bool,
}

#[rustfmt::skip]
const PASSES: [Pass; 16] = [
    Pass { name: "simplify-cfg", level: Level::O1, run: |function, context, replaced| simplify_cfg::run(function, context.cfg(function), replaced) },
    Pass { name: "tail-calls", level: Level::O2, run: |function, context, _| tail_calls::run(function, context.id) },
    Pass { name: "library-calls", level: Level::O2, run: memory::write_out_calls },
    Pass { name: "inline", level: Level::O1, run: inline::run },
    Pass { name: "direct-calls", level: Level::O1, run: |function, context, _| direct_calls::run(function, context) },
    Pass { name: "split", level: Level::O2, run: |function, context, replaced| split::run(function, context.module.model, replaced) },
    Pass { name: "promote", level: Level::O1, run: |function, context, replaced| promote::run(function, context.module.model, replaced).is_some() },
    Pass { name: "sccp", level: Level::O1, run: |function, _, replaced| sccp::run(function, replaced) },
    Pass { name: "copies", level: Level::O1, run: |function, context, replaced| copies::run(function, context.cfg(function), replaced) },
    Pass { name: "branches", level: Level::O1, run: |function, context, _| branches::run(function, context.cfg(function)) },
    Pass { name: "loads", level: Level::O1, run: memory::forward_loads },
    Pass { name: "hoist-loads", level: Level::O2, run: |function, context, _| memory::hoist_loads(function, context) },
    Pass { name: "keep-in-registers", level: Level::O2, run: memory::keep_in_registers },
    Pass { name: "stores", level: Level::O1, run: |function, context, _| memory::remove_dead_stores(function, context) },
    Pass { name: "dead-code", level: Level::O1, run: |function, _, _| dead_code::run(function) },
    Pass { name: "unroll", level: Level::O2, run: |function, context, _| unroll::write_out(function, context) },
];

/// These are slow, or hide which object an address is in, so they wait until the others are done.
#[rustfmt::skip]
const LAST_PASSES: [Pass; 4] = [
    Pass { name: "loads", level: Level::O2, run: memory::carry_to_joins },
    Pass { name: "ranges", level: Level::O2, run: |function, context, replaced| ranges::run(function, context.cfg(function), replaced) },
    Pass { name: "induction", level: Level::O2, run: |function, context, replaced| induction::run(function, context.cfg(function), induction::MODEST, replaced) },
    Pass { name: "dead-code", level: Level::O2, run: |function, _, _| dead_code::run(function) },
];

/// The passes, in the order in which they first run.
pub fn pass_names() -> Vec<&'static str> {
    let last = LAST_PASSES.iter().filter(|last| PASSES.iter().all(|pass| pass.name != last.name));
    std::iter::once(ARGUMENTS)
        .chain(PASSES.iter().chain(last).map(|pass| pass.name))
        .chain(crate::fit::LATE_PASSES)
        .collect()
}

/// Turns the variables of every function into SSA values, except those whose address escapes.
pub fn to_ssa(module: &mut Module, rewrite: bool) {
    for function in module.functions.values_mut().filter(|function| function.linkage != Linkage::Import) {
        let mut replacements = Replacements::default();
        let before = function.debugging.source.as_ref().map(|_| function.blocks.clone());
        let starts = promote::run(function, module.model, &mut replacements).unwrap_or_default();
        if let Some(before) = before.filter(|_| !function.debugging.keeps_variables) {
            debug::record(function, &before, &starts);
        }
        copies::run(function, &Cfg::new(function), &mut replacements);
        rebuild(function, &replacements, rewrite);
        if dead_code::run(function) {
            rebuild(function, &Replacements::default(), rewrite);
        }
    }
}

/// Optimises the functions that the exports reach. The others may no longer be fit to be called.
pub fn optimise(module: &mut Module, options: &Options) {
    optimise_observed(module, options, &mut |_, _, _| {});
}

/// As [`optimise`], telling `observer` of each pass that changes a function.
pub fn optimise_observed(module: &mut Module, options: &Options, observer: Observer) {
    let mut rebuilt = EntitySet::new();
    for (table, sweeps) in [(&PASSES[..], MAX_SWEEPS), (&LAST_PASSES[..], 1)] {
        let enabled = |pass: &&Pass| pass.runs(options.level, &options.disabled);
        let last = table.iter().position(|pass| Some(pass.name) == options.last_pass.as_deref());
        let passes: Vec<&Pass> = table[..last.map_or(table.len(), |last| last + 1)].iter().filter(enabled).collect();
        let passes_arguments = options.level >= Level::O2 && !options.disabled.iter().any(|name| name == ARGUMENTS);
        let before_sweep = |module: &mut Module, observer: Observer| {
            let changed = if passes_arguments { arguments::run(module, &module.reachable().0) } else { Vec::new() };
            changed.into_iter().for_each(|id| observer(ARGUMENTS, id, module));
        };
        before_sweep(module, observer);
        if options.last_pass.as_deref() == Some(ARGUMENTS) {
            return;
        }
        if last.is_some() {
            sweep(module, &mut rebuilt, &passes, 1, options.level, observer);
            return;
        }
        for count in 0..sweeps {
            if count > 0 {
                before_sweep(module, observer);
            }
            if passes.is_empty() || !sweep(module, &mut rebuilt, &passes, MAX_ROUNDS, options.level, observer) {
                break;
            }
        }
    }
}

/// Runs the passes on each function that is reached, callees first, and tells whether they changed any.
fn sweep(
    module: &mut Module,
    rebuilt: &mut EntitySet<FunctionId>,
    passes: &[&Pass],
    rounds: usize,
    level: Level,
    observer: Observer,
) -> bool {
    let (order, _) = module.reachable();
    let (memory, calls) = (MemoryFacts::new(module, &order), Calls::new(module, &order));
    let mut any_changed = false;
    for id in order {
        if module.functions[id].linkage == Linkage::Import {
            continue;
        }
        if rebuilt.insert(id) {
            rebuild(&mut module.functions[id], &Replacements::default(), true);
            observer("rewrite", id, module);
        }
        let (mut unchanged_for, mut analyses) = (0, Analyses::default());
        for pass in passes.iter().cycle().take(rounds * passes.len()) {
            let absent = Function::new("", Linkage::Import, Vec::new(), Vec::new());
            let mut function = std::mem::replace(&mut module.functions[id], absent);
            let context = Context { module, id, level, memory: &memory, calls: &calls, analyses: &analyses };
            let mut replacements = Replacements::default();
            let changed = (pass.run)(&mut function, &context, &mut replacements);
            module.functions[id] = function;
            if changed {
                analyses = Analyses::default();
                rebuild(&mut module.functions[id], &replacements, true);
                observer(pass.name, id, module);
            } else if let Some(journal) = &mut module.functions[id].journal {
                // It has only tried things out.
                journal.rewrites.clear();
            }
            any_changed |= changed;
            unchanged_for = if changed { 0 } else { unchanged_for + 1 };
            if unchanged_for == passes.len() {
                break;
            }
        }
    }
    any_changed
}
