//! Steps pointers through arrays, in place of computing each address from a counter.
//!
//! Where the counter then serves only the exit test, that becomes a test for a pointer's last value, and the counter
//! goes. The pointer must not reach that value too soon. It cannot if the trips are known to be few, or if every trip
//! makes an access through it, as it would have to leave its array to go round the address space.

use cranelift_entity::SecondaryMap;
use isakit_ir::{Block, Builder, Cfg, Def, EffectKind, Function, Intrinsic, Terminator, Value};
use isakit_ops::{Build, Op, mask, to_signed};
use rustc_hash::FxHashMap;

use super::{Count, Loops};
use crate::conditions::Test;
use crate::copy::Replacements;
use crate::schedule::runs_every_trip;

/// What a loop may spend.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// Each costs a register, and an addition on every trip that an indexed addressing mode would not.
    pub pointers: usize,
    /// Whether a pointer is worth having where the counter stays too.
    pub keeps_counters: bool,
}

/// On any machine this needs no more registers than before.
pub(crate) const MODEST: Allowance = Allowance { pointers: 2, keeps_counters: false };

#[derive(Clone, Copy)]
enum User {
    Operation(Value),
    /// A load or store in this block, as its address.
    Access(Block),
    /// The argument for this parameter.
    Argument(Value),
    Other,
}

/// A counter, and the addresses that depend on it.
struct Walk {
    header: Block,
    latch: Block,
    position: usize,
    counter: Value,
    step: u128,
    /// Each value that grows evenly with the counter, and how many operators it takes beyond constant offsets.
    terms: FxHashMap<Value, u32>,
    /// The addresses, less their constant offsets.
    pointers: Vec<Value>,
    /// If the first pointer is to take over the exit test.
    ending: Option<(Count, Option<u64>)>,
}

pub(crate) fn run(function: &mut Function, cfg: &Cfg, allowance: Allowance, replacements: &mut Replacements) -> bool {
    let Some(loops) = Loops::new(function, cfg) else { return false };
    let search = Search { users: users(function, cfg), function, loops: &loops, allowance };
    let mut walks = Vec::new();
    for (header, latch) in loops.headers().filter_map(|header| Some((header, loops.latch(header)?))) {
        let mut room = allowance.pointers;
        for position in 0..function.blocks[header].params.len() {
            walks.extend(search.walk(header, latch, position, room).inspect(|walk| room -= walk.pointers.len()));
        }
    }
    let mut builder = Builder::new(function);
    walks.iter().filter_map(|walk| walk.apply(&mut builder, cfg, replacements)).count() > 0
}

fn users(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Vec<User>> {
    let mut users: SecondaryMap<Value, Vec<User>> = SecondaryMap::new();
    for (value, _) in function.values.keys().zip(function.used_values()).filter(|&(_, used)| used) {
        function.operands(value).iter().for_each(|&operand| users[operand].push(User::Operation(value)));
    }
    for &block in &cfg.order {
        let data = &function.blocks[block];
        for effect in data.effects.iter().map(|&effect| &function.effects[effect]) {
            for (index, &arg) in effect.args.iter().enumerate() {
                users[arg].push(if index == 0 && effect.memory_access().is_some() {
                    User::Access(block)
                } else {
                    User::Other
                });
            }
        }
        data.terminator.operands().iter().for_each(|&operand| users[operand].push(User::Other));
        for edge in data.terminator.edges() {
            let params = &function.blocks[edge.block].params;
            edge.args.iter().zip(params).for_each(|(&arg, &param)| users[arg].push(User::Argument(param)));
        }
    }
    users
}

struct Search<'a> {
    function: &'a Function,
    loops: &'a Loops<'a>,
    allowance: Allowance,
    users: SecondaryMap<Value, Vec<User>>,
}

impl Search<'_> {
    fn walk(&self, header: Block, latch: Block, position: usize, room: usize) -> Option<Walk> {
        let (function, cfg) = (self.function, self.loops.cfg);
        let (counter, terminator) = (function.blocks[header].params[position], &function.blocks[latch].terminator);
        let next = terminator.edges().find(|edge| edge.block == header)?.args[position];
        let (_, step) = Some(function.base_and_offset(next)).filter(|next| next.0 == counter && next.1 != 0)?;
        let mut walk = Walk {
            header,
            latch,
            position,
            counter,
            step,
            terms: FxHashMap::default(),
            pointers: Vec::new(),
            ending: None,
        };
        let count = self.loops.count(function, header).filter(|count| count.position == position);
        let (mut has_other_use, mut steady) = (false, Vec::new());
        // Operands come before their users, so taking the lowest first finds each term from finished ones.
        let mut pending = std::collections::BTreeSet::from([counter]);
        while let Some(value) = pending.pop_first() {
            let Some(cost) = (if value == counter { Some(0) } else { self.cost(&walk, value) }) else {
                has_other_use |= count.is_none() || terminator.operands() != [value] || self.users[value].len() > 1;
                continue;
            };
            walk.terms.insert(value, cost);
            for &user in &self.users[value] {
                match user {
                    User::Operation(user) => drop(pending.insert(user)),
                    User::Argument(param) if param == counter && value == next => {}
                    User::Access(block) if cfg.loop_contains(header, block) => {
                        let (pointer, _) = function.base_and_offset(value);
                        walk.pointers.extend((!walk.pointers.contains(&pointer)).then_some(pointer));
                        steady.extend(runs_every_trip(cfg, header, block).then_some(pointer));
                    }
                    User::Access(_) | User::Argument(_) | User::Other => has_other_use = true,
                }
            }
        }
        let is_replaceable = !has_other_use && walk.pointers.len() <= room && !walk.pointers.contains(&counter);
        if let Some(count) = count.filter(|_| is_replaceable)
            && let Some((leader, trips)) = steady.iter().find_map(|&it| Some((it, self.may_end(&walk, &count, it)?)))
        {
            walk.pointers.sort_by_key(|&pointer| pointer != leader);
            return Some(Walk { ending: Some((count, trips)), ..walk });
        }
        walk.pointers.retain(|pointer| steady.contains(pointer) && walk.terms[pointer] > 1);
        walk.pointers.truncate(room);
        (self.allowance.keeps_counters && !walk.pointers.is_empty()).then_some(walk)
    }

    /// `Some` if the pointer can tell when the loop ends, with the trips if they are known.
    fn may_end(&self, walk: &Walk, count: &Count, pointer: Value) -> Option<Option<u64>> {
        let (function, width) = (self.function, self.function.values[pointer].width);
        let stride = to_signed(self.stride(walk, pointer)?.wrapping_mul(walk.step) & mask(width), width).unsigned_abs();
        let trips = self.loops.trips(function, count).filter(|&trips| u128::from(trips) * stride <= mask(width));
        let may_stop = |kind: EffectKind| {
            kind.is_call() || matches!(kind, EffectKind::Intrinsic(Intrinsic::SystemCall | Intrinsic::Exit))
        };
        let mut effects =
            self.loops.cfg.loop_blocks(walk.header).iter().flat_map(|&block| &function.blocks[block].effects);
        let runs_to_its_end =
            self.loops.is_plain(function, count) && !effects.any(|&effect| may_stop(function.effects[effect].kind));
        (stride != 0 && (trips.is_some() || runs_to_its_end && count.step.abs() == 1 && count.offset == walk.step))
            .then_some(trips)
    }

    /// `None` unless the value grows evenly with the counter.
    fn cost(&self, walk: &Walk, value: Value) -> Option<u32> {
        let Def::Op(op, [x, y, _]) = self.function.values[value].def else { return None };
        let of =
            |operand| walk.terms.get(&operand).copied().or(self.loops.is_invariant(walk.header, operand).then_some(0));
        let is_even = match op {
            Op::Add | Op::Sub => true,
            Op::Shl => self.function.constant_of(y).is_some(),
            Op::Mul => !walk.terms.contains_key(&x) || !walk.terms.contains_key(&y),
            _ => false,
        };
        is_even.then_some(
            of(x)?.saturating_add(of(y)?).saturating_add(u32::from(self.function.base_and_offset(value).0 == value)),
        )
    }

    /// How far a term moves when the counter grows by one, if that is a constant.
    fn stride(&self, walk: &Walk, value: Value) -> Option<u128> {
        let mut strides = FxHashMap::from_iter([(walk.counter, Some(1))]);
        for term in walk.terms_up_to(value) {
            let data = &self.function.values[term];
            let Def::Op(op, [x, y, _]) = data.def else { continue };
            let of = |operand| strides.get(&operand).copied().unwrap_or(Some(0));
            let right = if matches!(op, Op::Add | Op::Sub) { of(y) } else { self.function.constant_of(y) };
            strides
                .insert(term, of(x).zip(right).map(|(x, y)| isakit_ops::eval(op, data.width, data.width, [x, y, 0])));
        }
        strides[&value]
    }
}

impl Walk {
    /// `None`, with nothing changed that is used, if the counter might start beyond its bound.
    fn apply(&self, builder: &mut Builder, cfg: &Cfg, replacements: &mut Replacements) -> Option<()> {
        let mut entries: Vec<Block> =
            cfg.predecessors(self.header).iter().copied().filter(|&block| block != self.latch).collect();
        entries.sort();
        entries.dedup();
        if let Some((count, None)) = &self.ending {
            entries.iter().all(|&entry| starts_within_bound(builder, count, entry)).then_some(())?;
        }
        builder.span = builder.function.blocks[self.latch].span;
        let width = builder.function.values[self.counter].width;
        for (index, &address) in self.pointers.iter().enumerate() {
            let (pointer, step) = (builder.function.add_param(self.header, width), builder.constant(width, self.step));
            let (stride, mut first) = (self.at(builder, address, step, false), step);
            let next = builder.binary(Op::Add, pointer, stride);
            for &block in entries.iter().chain([&self.latch]) {
                let mut terminator = builder.function.blocks[block].terminator.clone();
                for edge in terminator.edges_mut().filter(|edge| edge.block == self.header) {
                    first = if block == self.latch { first } else { edge.args[self.position] };
                    edge.args.push(if block == self.latch { next } else { self.at(builder, address, first, true) });
                }
                if let (Terminator::Branch { condition, then, .. }, Some((count, trips))) =
                    (&mut terminator, self.ending.filter(|_| block == self.latch && index == 0))
                {
                    let last = match trips {
                        Some(trips) => builder.binary_const(Op::Add, first, self.step.wrapping_mul(trips.into())),
                        None => builder.binary_const(
                            Op::Add,
                            count.bound,
                            if matches!(count.test, Op::ULe | Op::SLe) { self.step } else { 0 },
                        ),
                    };
                    let end = self.at(builder, address, last, true);
                    *condition = builder.binary(if then.block == self.header { Op::Ne } else { Op::Eq }, next, end);
                }
                builder.function.blocks[block].terminator = terminator;
            }
            replacements.insert(address, pointer);
        }
        Some(())
    }

    fn terms_up_to(&self, value: Value) -> Vec<Value> {
        let mut terms = Vec::from_iter(self.terms.keys().copied().filter(|&other| other <= value));
        terms.sort();
        terms
    }

    /// `value` as it is when the counter equals `count`; or if it is not to be `whole`, only the part that grows.
    fn at(&self, builder: &mut Builder, value: Value, count: Value, whole: bool) -> Value {
        let mut values = FxHashMap::from_iter([(self.counter, count)]);
        let zero = builder.constant(builder.function.values[count].width, 0);
        for term in self.terms_up_to(value) {
            if let Def::Op(op, [x, y, _]) = builder.function.values[term].def {
                let is_kept = whole || matches!(op, Op::Mul | Op::Shl);
                let [x, y] =
                    [x, y].map(|operand| *values.get(&operand).unwrap_or(if is_kept { &operand } else { &zero }));
                values.insert(term, builder.binary(op, x, y));
            }
        }
        values[&value]
    }
}

/// Whether the loop's own test is known to hold for the counter's first value, on each edge from `entry`.
fn starts_within_bound(builder: &mut Builder, count: &Count, entry: Block) -> bool {
    let terminator = builder.function.blocks[entry].terminator.clone();
    terminator.edges().zip([true, false]).filter(|(edge, _)| edge.block == count.header).all(|(edge, taken)| {
        let (first, bound) = (edge.args[count.position], count.bound);
        let holds = if count.step > 0 {
            builder.binary(count.test, first, bound)
        } else {
            builder.binary(count.test, bound, first)
        };
        let guarded = |condition| {
            let [guard, test] = [condition, holds].map(|value| Test::of(builder.function, value));
            guard.subject == test.subject && test.outcome(guard.side(taken)) == Some(true)
        };
        count.test == Op::Ne
            || builder.as_const(holds) == Some(1)
            || matches!(terminator, Terminator::Branch { condition, .. } if guarded(condition))
    })
}
