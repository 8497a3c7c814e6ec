//! Sends edges past blocks that only pass control on, and joins a block to its only predecessor.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, Builder, Cfg, Def, Edge, Function, Terminator, Value, Values};
use isakit_ops::Build;
use rustc_hash::FxHashMap;

use crate::copy::Replacements;

/// The most operations that are duplicated to pass one block, and the most blocks that one edge passes at a time.
const MAX_OPERATIONS: usize = 4;
const MAX_HOPS: usize = 32;

pub(crate) fn run(function: &mut Function, cfg: &Cfg, replacements: &mut Replacements) -> bool {
    let threaded = thread_edges(function, cfg).then(|| Cfg::new(function));
    merge_blocks(function, threaded.as_ref().unwrap_or(cfg), replacements) || threaded.is_some()
}

/// A block with no effects, whose parameters serve only its own terminator.
#[derive(Clone)]
struct Relay {
    params: Values,
    /// The operations between the parameters and the terminator, operands first.
    operations: Vec<Value>,
    terminator: Terminator,
}

fn thread_edges(function: &mut Function, cfg: &Cfg) -> bool {
    let uses = function.use_counts();
    let mut relays = function.per_block::<Option<Box<Relay>>>();
    // Passing a header would give its loop a second way in.
    for &block in cfg.order[1..].iter().filter(|&&block| !cfg.is_loop_header(block)) {
        relays[block] = Relay::of(function, block, &uses).map(Box::new);
    }
    let mut builder = Builder::new(function);
    let mut passed = EntitySet::new();
    for &block in &cfg.order {
        if builder.function.blocks[block].terminator.edges().all(|edge| relays[edge.block].is_none()) {
            continue;
        }
        let mut terminator = builder.function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            for _ in 0..MAX_HOPS {
                let Some(Terminator::Jump(next)) =
                    relays[edge.block].as_ref().map(|relay| relay.given(&mut builder, &edge.args))
                else {
                    break;
                };
                passed.insert(std::mem::replace(edge, next).block);
            }
        }
        // Branching at once is cheaper than passing a truth value to a block that branches on it.
        if let Terminator::Jump(edge) = &terminator
            && let Some(relay) = &relays[edge.block]
            && matches!(relay.terminator, Terminator::Branch { .. })
            && relay.params.iter().any(|&param| builder.function.values[param].width == 1)
        {
            passed.insert(edge.block);
            terminator = relay.given(&mut builder, &edge.args);
        }
        builder.function.blocks[block].terminator = terminator;
    }
    // These parameters are now set on only some of the ways to the code that follows.
    let mut bypassed = EntitySet::new();
    bypassed.extend(passed.iter().flat_map(|block| &function.blocks[block].params).copied());
    function.forget_values(bypassed);
    passed.iter().next().is_some()
}

impl Relay {
    fn of(function: &Function, block: Block, uses: &SecondaryMap<Value, u32>) -> Option<Relay> {
        let data = &function.blocks[block];
        if !data.effects.is_empty() || data.terminator.edges().next().is_none() {
            return None;
        }
        // The values that have no use but by the terminator and by other such values.
        let mut own = Vec::new();
        let mut seen = FxHashMap::<Value, u32>::default();
        let mut work: Vec<Value> = if data.params.is_empty() { Vec::new() } else { data.terminator.uses().collect() };
        while let Some(value) = work.pop() {
            if *seen.entry(value).and_modify(|count| *count += 1).or_insert(1) == uses[value] {
                own.push(value);
                work.extend(function.operands(value));
            }
        }
        own.retain(|&value| matches!(function.values[value].def, Def::Op(..)));
        own.sort_unstable();
        let is_own = |param: &Value| seen.get(param).copied().unwrap_or(0) == uses[*param];
        (own.len() <= MAX_OPERATIONS && data.params.iter().all(is_own)).then(|| Relay {
            params: data.params.clone(),
            operations: own,
            terminator: data.terminator.clone(),
        })
    }

    /// The terminator as it is when the block is entered with `args`.
    fn given(&self, builder: &mut Builder, args: &[Value]) -> Terminator {
        let mut known: FxHashMap<Value, Value> = self.params.iter().copied().zip(args.iter().copied()).collect();
        let substitute = |known: &FxHashMap<Value, Value>, values: &[Value]| -> Values {
            values.iter().map(|value| *known.get(value).unwrap_or(value)).collect()
        };
        for &value in &self.operations {
            let data = &builder.function.values[value];
            if let Def::Op(op, operands) = data.def {
                builder.span = data.span;
                known.insert(value, builder.op(op, data.width, &substitute(&known, &operands)));
            }
        }
        let edge = |edge: &Edge| Edge { block: edge.block, args: substitute(&known, &edge.args) };
        match &self.terminator {
            Terminator::Branch { condition, then, otherwise } => {
                let condition = substitute(&known, &[*condition])[0];
                match builder.as_const(condition) {
                    Some(bits) => Terminator::Jump(edge(if bits != 0 { then } else { otherwise })),
                    None => Terminator::Branch { condition, then: edge(then), otherwise: edge(otherwise) },
                }
            }
            Terminator::Jump(only) => Terminator::Jump(edge(only)),
            other => other.clone(),
        }
    }
}

fn merge_blocks(function: &mut Function, cfg: &Cfg, replacements: &mut Replacements) -> bool {
    let mut changed = false;
    for &block in &cfg.order {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && cfg.predecessors(edge.block).len() == 1
        {
            let edge = edge.clone();
            let next = &mut function.blocks[edge.block];
            next.params.iter().zip(edge.args).for_each(|(&param, arg)| replacements.insert(param, arg));
            let (effects, span) = (std::mem::take(&mut next.effects), next.span);
            let terminator = std::mem::replace(&mut next.terminator, Terminator::Unreachable);
            let merged = &mut function.blocks[block];
            merged.effects.extend(effects);
            (merged.terminator, merged.span, changed) = (terminator, span, true);
        }
    }
    changed
}
