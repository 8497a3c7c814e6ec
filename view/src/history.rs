//! Each function's versions, from the first IR to what the selector is given.

use isakit_compiler::{Program, Stage, Stages};
use isakit_ir::{Cfg, Copies, Function, FunctionId, Module, Terminator};
use serde_json::{Value, json};

use crate::ir::Shown;
use crate::names::{Namer, lineage};
use crate::rewrites::rewrites;
use crate::rows::{Places, Row};

/// The step for all that the back end does to the IR.
const FIT: &str = "fit";

/// What each step is for.
#[rustfmt::skip]
const PURPOSES: [(&str, &str); 23] = [
    ("ir", "The HIR becomes blocks, with each variable in a slot. Values are simplified as they are made."),
    ("ssa", "Variables leave their slots. Where paths join, a block takes their values as parameters."),
    ("rewrite", "Every value is simplified again."),
    ("arguments", "Parameters that are constant or unused go, and so do results that nobody takes."),
    ("simplify-cfg", "Jumps pass over empty blocks, and a block merges with its only predecessor."),
    ("tail-calls", "A function's call of itself becomes a loop."),
    ("library-calls", "Short copies and fills are written out, and constant strings are measured."),
    ("inline", "Calls are replaced by the bodies of their functions."),
    ("direct-calls", "A call through a known pointer names its function."),
    ("split", "Accesses of a whole struct or array are cut into its parts, which can then be promoted."),
    ("promote", "Slots whose addresses no longer escape become values."),
    ("sccp", "Sparse conditional constant propagation finds what is constant on every path that can be taken."),
    ("copies", "A parameter that is always given one value is that value."),
    ("branches", "A branch is decided by an earlier one."),
    ("loads", "A load takes the value that was last stored or loaded there."),
    ("hoist-loads", "A load that no trip changes is made before the loop."),
    ("keep-in-registers", "Memory that a loop updates is kept in a value, and stored after it."),
    ("stores", "Stores that nothing reads are removed."),
    ("dead-code", "Dead code elimination removes loads and parameters on which nothing depends."),
    ("unroll", "A loop of a few known trips is written out."),
    ("ranges", "The ranges of values decide tests, and make signs and masks needless."),
    ("induction", "Addresses that step with a counter become pointers of their own."),
    (FIT, "Loops, choices and switches are fitted to this machine and its registers."),
];

pub struct History(Vec<Life>);

struct Life {
    id: FunctionId,
    steps: Vec<Step>,
}

struct Step {
    name: &'static str,
    function: Function,
    /// For each of its lineage.
    names: Vec<Copies>,
}

impl History {
    pub fn new(program: &Program, stages: &[Stages]) -> History {
        let early = program.versions().iter().map(|version| (version.step, version.id, &version.function));
        let mut all = Vec::from_iter(early.chain(stages.iter().map(|stages| (FIT, stages.id, &stages.fitted))));
        // A function that only takes in the user's code comes last.
        all.sort_by_key(|&(_, id, _)| {
            (!program.versions().iter().any(|it| it.id == id && it.step == Stage::Ir.name()), id)
        });
        let life = |versions: &[(&'static str, FunctionId, &Function)]| {
            let (mut namer, mut steps) = (Namer::default(), Vec::<Step>::new());
            for &(name, _, function) in versions {
                let names = lineage(function).into_iter().map(|function| namer.name(function)).collect();
                let step = Step { name, function: function.clone(), names };
                let is_idle = |last: &Step| {
                    ["rewrite", FIT].contains(&name) && step.text(program.ir()) == last.text(program.ir())
                };
                steps.extend((!steps.last().is_some_and(is_idle)).then_some(step));
            }
            Life { id: versions[0].1, steps }
        };
        History(all.chunk_by(|first, second| first.1 == second.1).map(life).collect())
    }

    /// Each function's steps, with what they change.
    pub fn contents(&self) -> Value {
        let function = |Life { steps, .. }: &Life| {
            let sizes = Vec::from_iter(steps.iter().map(|step| size(&step.function)));
            let step = |(index, step): (usize, &Step)| {
                let purpose = PURPOSES.iter().find(|purpose| purpose.0 == step.name).map(|purpose| purpose.1);
                let change = index.checked_sub(1).map(|before| difference(sizes[before], sizes[index]));
                json!({ "name": step.name, "purpose": purpose, "change": change.unwrap_or_default() })
            };
            json!({ "name": steps[0].function.name, "steps": Vec::from_iter(steps.iter().enumerate().map(step)) })
        };
        self.0.iter().map(function).collect()
    }

    pub fn step_names(&self) -> impl Iterator<Item = String> {
        let lives = self.0.iter().enumerate();
        lives.flat_map(|(function, life)| (0..life.steps.len()).map(move |index| format!("step/{function}/{index}")))
    }

    pub fn step(&self, module: &Module, name: &str, places: &Places) -> Option<Value> {
        let (function, index) = name.strip_prefix("step/")?.split_once('/')?;
        let (steps, index) = (&self.0.get(function.parse::<usize>().ok()?)?.steps, index.parse::<usize>().ok()?);
        let (step, mut rows) = (steps.get(index)?, Vec::new());
        step.shown(module, places).add_rows(&mut rows);
        let lineage = lineage(&step.function).into_iter().zip(&step.names);
        let lineage = Vec::from_iter(lineage.map(|(function, names)| Shown { module, function, names, places }));
        let before = index.checked_sub(1).map(|before| steps[before].shown(module, places));
        Some(json!({ "rows": rows, "rewrites": rewrites(step.name, before, &lineage) }))
    }

    /// Once they are optimised, only the functions that are still called.
    pub fn at_stage(&self, module: &Module, stage: Stage, places: &Places) -> Vec<Row> {
        let (reached, mut rows) = (module.reachable().0, Vec::new());
        for Life { id, steps } in &self.0 {
            let step = match stage {
                Stage::Optimised => steps.iter().rfind(|step| step.name != FIT).filter(|_| reached.contains(id)),
                _ => steps.iter().find(|step| step.name == stage.name()),
            };
            step.iter().for_each(|step| step.shown(module, places).add_rows(&mut rows));
        }
        rows
    }
}

impl Step {
    fn names(&self) -> &Copies {
        self.names.last().expect("a lineage ends in the function itself")
    }

    fn shown<'a>(&'a self, module: &'a Module, places: &'a Places) -> Shown<'a> {
        Shown { module, function: &self.function, names: self.names(), places }
    }

    fn text(&self, module: &Module) -> String {
        module.printer(&self.function, Some(self.names())).to_string()
    }
}

/// Counts of things, each with its name for one and for several.
type Size = [(usize, [&'static str; 2]); 6];

fn size(function: &Function) -> Size {
    let (order, is_used) = (Cfg::new(function).order, function.used_values());
    let blocks = || order.iter().map(|&block| &function.blocks[block]);
    let effects = || blocks().flat_map(|block| &block.effects).map(|&effect| &function.effects[effect]);
    let operations =
        function.values.keys().zip(is_used).filter(|&(it, is_used)| is_used && !function.operands(it).is_empty());
    [
        (order.len(), ["block", "blocks"]),
        (
            blocks().filter(|block| matches!(block.terminator, Terminator::Branch { .. })).count(),
            ["branch", "branches"],
        ),
        (effects().filter(|effect| effect.kind.is_call()).count(), ["call", "calls"]),
        (effects().filter(|effect| effect.memory_access().is_some()).count(), ["access", "accesses"]),
        (operations.count(), ["operation", "operations"]),
        (blocks().map(|block| block.params.len()).sum(), ["parameter", "parameters"]),
    ]
}

fn difference(before: Size, after: Size) -> String {
    let changes = before.into_iter().zip(after).filter(|(old, new)| old.0 != new.0).map(|((old, nouns), (new, _))| {
        let amount = old.abs_diff(new);
        format!("{}{amount} {}", if new < old { '−' } else { '+' }, nouns[usize::from(amount > 1)])
    });
    Vec::from_iter(changes).join(", ")
}

#[cfg(test)]
mod tests {
    use isakit_compiler::{Level, pass_names, runs_pass};

    #[test]
    fn every_pass_of_the_optimiser_has_a_purpose() {
        for name in pass_names().into_iter().filter(|name| runs_pass(name, Level::O2, &[])) {
            assert!(super::PURPOSES.iter().any(|purpose| purpose.0 == name), "{name}");
        }
    }
}
