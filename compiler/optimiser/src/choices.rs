//! Turns a branch whose sides only compute a few values into a choice between them, for machines that can choose with
//! no jump. Both sides are then computed, so it pays only if they are cheap.

use cranelift_entity::SecondaryMap;
use isakit_ir::debug::Point;
use isakit_ir::{Block, Builder, Cfg, Def, Edge, Function, Terminator, Value};
use isakit_ops::{Build, Op};
use rustc_hash::FxHashMap;

use crate::copy::{Replacements, rebuild};

/// How many choices and operations may take the place of one branch.
const MAX_WORK: usize = 5;
/// Each round can fold one more level of nested branches.
const MAX_ROUNDS: usize = 2;

/// A branch that could become a choice.
#[derive(Clone, Copy)]
pub struct Choice {
    pub point: Option<Point>,
    /// It is between one number and the next, and so is a sum with its condition.
    pub is_count: bool,
}

/// The machine is asked whether it `can_choose` only once there is something to choose.
pub fn choose_without_branches(function: &mut Function, can_choose: impl Fn(Choice) -> bool) {
    for _ in 0..MAX_ROUNDS {
        let (cfg, uses) = (Cfg::new(function), function.use_counts());
        let found: Vec<_> = cfg
            .order
            .iter()
            .filter_map(|&block| Some((block, as_choice(function, &uses, block)?)))
            .filter(|(block, (_, first, second))| {
                let is_count = count(function, first, second).is_some();
                can_choose(Choice { point: function.blocks[*block].span, is_count })
            })
            .collect();
        if found.is_empty() {
            return;
        }
        let mut builder = Builder::new(function);
        for (block, (condition, mut first, second)) in found {
            builder.span = builder.function.blocks[block].span;
            let count = count(builder.function, &first, &second);
            for (arg, other) in passed_mut(&mut first).iter_mut().zip(passed(&second)).filter(|pair| pair.0 != pair.1) {
                *arg = match count {
                    Some(rises) => {
                        let condition = if rises { condition } else { builder.not(condition) };
                        let step = builder.resize(condition, builder.function.values[*arg].width, false);
                        builder.binary(Op::Add, if rises { *other } else { *arg }, step)
                    }
                    None => builder.select(condition, *arg, *other),
                };
            }
            builder.function.blocks[block].terminator = first;
        }
        rebuild(function, &Replacements::default(), true);
        let mut replacements = Replacements::default();
        crate::simplify_cfg::run(function, &Cfg::new(function), &mut replacements);
        rebuild(function, &replacements, true);
    }
}

fn passed(terminator: &Terminator) -> &[Value] {
    if let Terminator::Jump(edge) = terminator { &edge.args } else { terminator.operands() }
}

fn passed_mut(terminator: &mut Terminator) -> &mut [Value] {
    match terminator {
        Terminator::Jump(Edge { args: values, .. }) | Terminator::Return(values) => values,
        _ => &mut [],
    }
}

fn differences(first: &Terminator, second: &Terminator) -> Vec<(Value, Value)> {
    passed(first).iter().copied().zip(passed(second).iter().copied()).filter(|(x, y)| x != y).collect()
}

/// If the two differ only in a constant, and that by one: whether the first has the greater.
fn count(function: &Function, first: &Terminator, second: &Terminator) -> Option<bool> {
    let [(x, y)] = differences(first, second)[..] else { return None };
    let (x, y) = (function.constant_of(x)?, function.constant_of(y)?);
    (x.abs_diff(y) == 1).then_some(x > y)
}

/// The condition of the block's branch, and the two ways in which its sides arrive at one block, or return.
fn as_choice(
    function: &Function,
    uses: &SecondaryMap<Value, u32>,
    block: Block,
) -> Option<(Value, Terminator, Terminator)> {
    let Terminator::Branch { condition, then, otherwise } = &function.blocks[block].terminator else { return None };
    let onwards = |edge: &Edge| match &function.blocks[edge.block] {
        side if side.effects.is_empty()
            && side.params.is_empty()
            && matches!(side.terminator, Terminator::Jump(_) | Terminator::Return(_)) =>
        {
            side.terminator.clone()
        }
        _ => Terminator::Jump(edge.clone()),
    };
    let (condition, first, second) = (*condition, onwards(then), onwards(otherwise));
    let is_comparison = matches!(function.values[condition].def, Def::Op(op, _) if op.is_comparison());
    let [first_goal, second_goal] = [&first, &second].map(|side| side.edges().next().map(|edge| edge.block));
    (first_goal == second_goal && is_comparison).then_some(())?;
    let differing = differences(&first, &second);
    let work = exclusive_operations(function, uses, differing.iter().flat_map(|&(x, y)| [x, y]))?;
    (differing.len() + work <= MAX_WORK).then_some((condition, first, second))
}

/// How many operations only these uses need; `None` if they are too many, or one is slow.
fn exclusive_operations(
    function: &Function,
    uses: &SecondaryMap<Value, u32>,
    roots: impl Iterator<Item = Value>,
) -> Option<usize> {
    let (mut pending, mut seen, mut count): (Vec<Value>, FxHashMap<Value, u32>, _) =
        (roots.collect(), FxHashMap::default(), 0);
    while let Some(value) = pending.pop() {
        let times = seen.entry(value).or_default();
        *times += 1;
        let Def::Op(op, _) = function.values[value].def else { continue };
        if *times == uses[value] {
            count += usize::from(op != Op::Trunc);
            (count <= MAX_WORK && !op.is_division() && !op.is_float()).then_some(())?;
            pending.extend(function.operands(value));
        }
    }
    Some(count)
}
