//! Finds the expressions that one fused instruction computes, before legalisation takes them apart.
//!
//! A cut of a value is a few values from which it is computed. Each cut is tried on a set of inputs, and those whose
//! result some instruction shares go on to a proof.

use std::cell::Cell;

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Def, Function, Schedule, Step, Value};
use isakit_ops::{Build, Dag, NodeId, Op, Width, eval};
use isakit_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::target::{MAX_INPUTS, Target, fusable_widths, trial_input};

/// For each value, those with the fewest inputs are kept.
const MAX_CUTS: usize = 40;
const MAX_OPERATIONS: usize = 32;
/// In additions: what an operator costs that no instruction does.
const ROUTINE_COST: u32 = 10;
/// The copies of one branch become choices only if more than this many are fused for each that is not.
const UNFUSED_LOSS: i32 = 2;
/// How many long searches for a proof may fail in one function. An inlined expression fails alike in every copy.
const PATIENCE: u32 = 1;

/// An instruction, and for each of its inputs which of a cut's it is.
type Candidate = (usize, SmallVec<[usize; MAX_INPUTS]>);

/// In order.
type Cut = SmallVec<[Value; MAX_INPUTS]>;

#[derive(Default)]
pub struct Fused {
    /// The instruction that computes a value, and its inputs.
    pub roots: FxHashMap<Value, (usize, Cut)>,
    /// The values that are no longer needed.
    pub absorbed: EntitySet<Value>,
}

pub fn fuse(target: &Target, function: &Function, schedule: &Schedule) -> Fused {
    let mut fused = Fused::default();
    if target.fusions().most_inputs == 0 {
        return fused;
    }
    let mut finder =
        Finder { target, function, uses: function.use_counts(), cuts: FxHashMap::default(), patience: PATIENCE.into() };
    // An addressing mode may form these for nothing.
    let addresses = function.placed_effects().filter_map(|effect| Some(effect.memory_access()?.1));
    let addresses = FxHashSet::from_iter(addresses.flat_map(|address| [address, function.base_and_offset(address).0]));
    for &block in schedule.order.iter().rev() {
        let values = schedule.steps[block]
            .iter()
            .filter_map(|step| if let Step::Value(value) = *step { Some(value) } else { None });
        finder.cuts.clear();
        values.clone().for_each(|value| finder.find_cuts(value));
        for root in values.rev().filter(|&root| !addresses.contains(&root) && !schedule.repeated.contains(root)) {
            let Some(Choice { instruction, inputs, dying }) = finder.best(root) else { continue };
            dying.iter().flat_map(|&value| function.operands(value)).for_each(|&operand| finder.uses[operand] -= 1);
            inputs.iter().for_each(|&input| finder.uses[input] += 1);
            fused.absorbed.extend(dying.into_iter().skip(1));
            fused.roots.insert(root, (instruction, inputs));
        }
    }
    fused
}

impl Fused {
    /// The sources of the branches whose choices are mostly fused. One that is inlined or unrolled has several.
    pub fn choices(&self, function: &Function) -> FxHashSet<Span> {
        let (uses, mut gains) = (function.use_counts(), FxHashMap::<Span, i32>::default());
        for (value, data) in function.values.iter().filter(|it| uses[it.0] > 0) {
            if let (Def::Op(Op::Select, _), Some(point)) = (data.def, data.span) {
                let is_fused = self.roots.contains_key(&value) || self.absorbed.contains(value);
                *gains.entry(point.span).or_default() += if is_fused { 1 } else { -UNFUSED_LOSS };
            }
        }
        gains.into_iter().filter_map(|(span, gain)| (gain > 0).then_some(span)).collect()
    }
}

struct Choice {
    instruction: usize,
    inputs: Cut,
    /// The root, and then the values that only it needs.
    dying: Vec<Value>,
}

struct Finder<'a> {
    target: &'a Target,
    function: &'a Function,
    uses: SecondaryMap<Value, u32>,
    /// For the operations of one block.
    cuts: FxHashMap<Value, Vec<Cut>>,
    patience: Cell<u32>,
}

impl Finder<'_> {
    fn find_cuts(&mut self, value: Value) {
        let function = self.function;
        if !matches!(function.values[value].def, Def::Op(op, _) if !op.is_float() && !op.is_division()) {
            return;
        }
        let mut cuts: Vec<Cut> = vec![Cut::new()];
        for &operand in function.operands(value) {
            let width = function.values[operand].width;
            let is_input = width == 1 || fusable_widths(self.target.machine.word).any(|it| it == width);
            let ends = is_input
                .then(|| smallvec![operand])
                .into_iter()
                .chain(function.constant_of(operand).map(|_| Cut::new()));
            let own = Vec::from_iter(ends.chain(self.cuts.get(&operand).into_iter().flatten().cloned()));
            cuts = cuts.iter().flat_map(|cut| own.iter().filter_map(|more| self.joined(cut, more))).collect();
            cuts.sort_unstable_by(|first, second| first.len().cmp(&second.len()).then_with(|| first.cmp(second)));
            cuts.dedup();
            cuts.truncate(MAX_CUTS);
        }
        self.cuts.insert(value, cuts);
    }

    fn joined(&self, first: &Cut, second: &Cut) -> Option<Cut> {
        let mut cut = Cut::from_slice(first);
        for value in second {
            if let Err(position) = cut.binary_search(value) {
                (cut.len() < self.target.fusions().most_inputs).then_some(())?;
                cut.insert(position, *value);
            }
        }
        Some(cut)
    }

    /// The instruction that saves most, if any saves something.
    fn best(&self, root: Value) -> Option<Choice> {
        let (function, fusions) = (self.function, self.target.fusions());
        let width = function.values[root].width;
        (self.uses[root] > 0 && fusable_widths(self.target.machine.word).any(|it| it == width)).then_some(())?;
        let mut best: Option<(u32, Choice)> = None;
        let mut done = SmallVec::new();
        for cut in self.cuts.get(&root)? {
            done.clear();
            let Some(result) = self.fold(root, cut, &mut done, &mut FirstTrial) else { continue };
            let condition = cut.iter().position(|&value| function.values[value].width == 1);
            let fingerprint = (cut.len(), condition, width, result);
            // A choice of a constant may equal an instruction only for the values that its inputs can have, as
            // `bit ? 7 : 0` is the lesser of 7 and a bit above that.
            let is_special = matches!(function.values[root].def, Def::Op(Op::Select, _))
                && cut.iter().any(|&value| function.constant_of(value).is_some());
            let candidates = if is_special { fusions.choosers(cut.len()) } else { &[] };
            if candidates.is_empty() && fusions.candidates(fingerprint).is_empty() {
                continue;
            }
            let dying = self.dying(root, cut);
            let constants = cut.iter().filter(|&&value| function.constant_of(value).is_some_and(|bits| bits != 0));
            let spared: u32 = dying.iter().map(|&value| self.cost(value)).sum();
            let spared = spared.saturating_sub(constants.count() as u32 * self.addition());
            if spared > self.addition()
                && let Some((instruction, order)) = (self.proven(root, cut, fusions.candidates(fingerprint), false))
                    .or_else(|| self.proven(root, cut, candidates, true))
                && let saved = spared.saturating_sub(fusions.cost(instruction))
                && saved > best.as_ref().map_or(0, |best| best.0)
            {
                best = Some((
                    saved,
                    Choice { instruction, inputs: order.iter().map(|&index| cut[index]).collect(), dying },
                ));
            }
        }
        best.map(|best| best.1)
    }

    /// The first of the candidates that computes the root from the cut, for any inputs or `as_known` of them.
    fn proven(&self, root: Value, cut: &Cut, candidates: &[Candidate], as_known: bool) -> Option<Candidate> {
        candidates.first()?;
        let (function, mut expression) = (self.function, Expression::default());
        let mut registers = Vec::new();
        for (index, &value) in cut.iter().enumerate() {
            let (width, graph) = (function.values[value].width, &mut expression.graph);
            // The bits above a narrow value may be anything, but a condition has none.
            let held = if width == 1 { 1 } else { self.target.machine.word };
            let (leaf, as_known) = (graph.leaf(index, held), as_known && held == width);
            let register = match function.values[value].def {
                Def::Const(bits) if as_known => graph.constant(width, bits),
                Def::Op(Op::And, [_, kept, _]) if as_known && let Some(bits) = function.constant_of(kept) => {
                    graph.binary_const(Op::And, leaf, bits)
                }
                _ => leaf,
            };
            registers.push(register);
            expression.inputs.push(graph.resize(register, width, false));
        }
        let node = self.fold(root, cut, &mut SmallVec::new(), &mut expression)?;
        let mut find = |patience: &mut u32| {
            self.target.fusions().find(candidates, &mut expression.graph, node, &registers, patience)
        };
        // Algebra cannot see through a change of width, so most of such searches would be over products, and fail.
        if expression.inputs != registers || function.values[root].width < self.target.machine.word {
            return find(&mut 0);
        }
        let mut patience = self.patience.get();
        let found = find(&mut patience);
        self.patience.set(patience);
        found
    }

    /// Builds something for `value` from what is built for its operands, down to the cut; `None` if they are too many.
    fn fold<F: Fold>(
        &self,
        value: Value,
        cut: &Cut,
        done: &mut SmallVec<[(Value, F::Result); MAX_OPERATIONS]>,
        fold: &mut F,
    ) -> Option<F::Result> {
        let width = self.function.values[value].width;
        let result = match self.function.values[value].def {
            _ if let Ok(index) = cut.binary_search(&value) => return Some(fold.input(index, width)),
            _ if let Some(known) = done.iter().find(|known| known.0 == value) => return Some(known.1),
            Def::Const(bits) => return Some(fold.constant(bits, width)),
            Def::Op(op, args) => {
                let mut results = [self.fold(args[0], cut, done, fold)?; 3];
                for index in 1..op.arity() {
                    results[index] = self.fold(args[index], cut, done, fold)?;
                }
                fold.operation(op, self.function.values[args[0]].width, width, results)
            }
            _ => return None,
        };
        (done.len() < MAX_OPERATIONS).then(|| done.push((value, result)))?;
        Some(result)
    }

    fn dying(&self, root: Value, cut: &Cut) -> Vec<Value> {
        let (mut dying, mut seen, mut next) = (vec![root], FxHashMap::<Value, u32>::default(), 0);
        while let Some(&value) = dying.get(next) {
            next += 1;
            for &operand in
                self.function.operands(value).iter().filter(|it| !cut.contains(it) && self.cuts.contains_key(it))
            {
                *seen.entry(operand).or_default() += 1;
                dying.extend((seen[&operand] == self.uses[operand]).then_some(operand));
            }
        }
        dying
    }

    /// Roughly what the value takes without fused instructions.
    fn cost(&self, value: Value) -> u32 {
        let (data, addition) = (&self.function.values[value], self.addition());
        let Def::Op(op, [x, y, _]) = data.def else { return 0 };
        let (constant, word) = (self.function.constant_of(y), self.target.machine.word);
        let own = self.target.cost_of(op).unwrap_or(ROUTINE_COST * addition);
        data.width.div_ceil(word)
            * match op {
                Op::Trunc => 0,
                Op::ZExt if self.function.values[x].width == 1 => 0,
                Op::And if constant == Some((word - 1).into()) => addition / 2,
                Op::Select => 2 * addition,
                Op::Mul if constant.is_some() => own.min(2 * addition),
                _ if op == Op::Mul || op.is_shift() => own,
                _ => addition,
            }
    }

    fn addition(&self) -> u32 {
        self.target.cost_of(Op::Add).unwrap_or(1)
    }
}

trait Fold {
    type Result: Copy;

    fn input(&mut self, index: usize, width: Width) -> Self::Result;
    fn constant(&mut self, bits: u128, width: Width) -> Self::Result;
    fn operation(&mut self, op: Op, from: Width, to: Width, args: [Self::Result; 3]) -> Self::Result;
}

struct FirstTrial;

impl Fold for FirstTrial {
    type Result = u128;

    fn input(&mut self, index: usize, width: Width) -> u128 {
        trial_input(0, index, width)
    }

    fn constant(&mut self, bits: u128, _: Width) -> u128 {
        bits
    }

    fn operation(&mut self, op: Op, from: Width, to: Width, args: [u128; 3]) -> u128 {
        eval(op, from, to, args)
    }
}

#[derive(Default)]
struct Expression {
    graph: Dag<usize>,
    inputs: Vec<NodeId>,
}

impl Fold for Expression {
    type Result = NodeId;

    fn input(&mut self, index: usize, _: Width) -> NodeId {
        self.inputs[index]
    }

    fn constant(&mut self, bits: u128, width: Width) -> NodeId {
        self.graph.constant(width, bits)
    }

    fn operation(&mut self, op: Op, _: Width, to: Width, args: [NodeId; 3]) -> NodeId {
        self.graph.build(op, to, &args)
    }
}
