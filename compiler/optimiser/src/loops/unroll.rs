//! Repeats the body of a counted loop, so that fewer trips pay for its steps and its test.
//!
//! The copies have no way out, and the loop's own body always runs last. So what follows still sees only that one.

use isakit_ir::debug::{Content, Event, Point};
use isakit_ir::{Block, Builder, DataModel, Def, Edge, EffectKind, Function, Intrinsic, Terminator, Value, Values};
use isakit_ops::{Build, Op, to_signed};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Count, Loops, add_block_like, add_preheader, retarget};
use crate::debug::Repetition;
use crate::inline::{effect_size, limit, operation_size, size};
use crate::pipeline::Context;
use crate::{Level, Room};

/// Sizes are rough counts of instructions. These are of a loop that is written out whole, and of its function.
const MAX_TRIPS: u64 = 32;
const MAX_WRITTEN_OUT: u32 = 144;
const MAX_FUNCTION: u32 = 1500;
/// The most that the repeated bodies of one loop come to, and how many there are.
const MAX_REPEATED: u32 = 48;
const MAX_REPEATS: u32 = 8;
/// With fewer repeats, setting up a loop of unknown length costs more than it is likely to save.
const REPEATS_IF_UNKNOWN: u32 = 4;
/// What repeating may add to a function, or its own size if that is more.
const MIN_GROWTH: u32 = 64;

/// Writes out the loops that have few trips.
pub(crate) fn write_out(function: &mut Function, context: &Context) -> bool {
    let Some(loops) = Loops::new(function, context.cfg(function)) else { return false };
    let model = context.module.model;
    let mut room = MAX_FUNCTION.saturating_sub(size(function, model));
    let chosen = plain_loops(function, &loops).filter_map(|count| {
        let trips = loops.trips(function, &count).filter(|&trips| trips <= MAX_TRIPS)?;
        let total = trips as u32 * body_size(function, &loops, &count, model, true);
        let most = if context.level == Level::Os {
            body_size(function, &loops, &count, model, false) + 2
        } else {
            limit(MAX_WRITTEN_OUT, model)
        };
        room = room.checked_sub(total).filter(|_| total <= most)?;
        Some((count, trips as u32))
    });
    let chosen = Vec::from_iter(chosen);
    let mut unroller = Unroller::new(function, &loops);
    for (count, trips) in &chosen {
        let preheader = add_preheader(unroller.builder.function, loops.cfg, count.header);
        let next = unroller.repeat(count, preheader, trips - 1);
        unroller.builder.jump(count.header, &next);
        let latch = &mut unroller.builder.function.blocks[count.latch].terminator;
        let exit = latch.edges().find(|edge| edge.block != count.header).expect("the test leaves the loop").clone();
        *latch = Terminator::Jump(exit);
    }
    !chosen.is_empty()
}

/// Gives the small loops several trips to each test.
pub(crate) fn repeat_bodies(function: &mut Function, loops: &Loops, Room { model, .. }: Room) -> bool {
    let mut room = limit(size(function, model).max(MIN_GROWTH), model);
    let mut counts = Vec::from_iter(plain_loops(function, loops));
    counts.sort_by_key(|count| std::cmp::Reverse(loops.cfg.loop_depth(count.header)));
    let chosen = counts.into_iter().filter_map(|count| {
        let size = body_size(function, loops, &count, model, false);
        let (most, trips) =
            ((limit(MAX_REPEATED, model).min(room) / size).min(MAX_REPEATS), loops.trips(function, &count));
        let divisor = trips.and_then(|trips| (2..=most).rev().find(|&times| trips.is_multiple_of(times.into())));
        let is_long = trips.is_none_or(|trips| trips > (4 * REPEATS_IF_UNKNOWN).into());
        let width = function.values[count.bound].width;
        let span = count.step.unsigned_abs() * u128::from(REPEATS_IF_UNKNOWN);
        let with_rest =
            (most >= REPEATS_IF_UNKNOWN && is_long && span < 1 << (width - 1)).then_some(REPEATS_IF_UNKNOWN);
        let times = divisor.filter(|&times| 2 * times > with_rest.unwrap_or(0)).or(with_rest)?;
        room -= times * size;
        Some((count, times, divisor == Some(times)))
    });
    let chosen = Vec::from_iter(chosen);
    let mut unroller = Unroller::new(function, loops);
    for (count, times, is_exact) in &chosen {
        let preheader = add_preheader(unroller.builder.function, loops.cfg, count.header);
        if *is_exact {
            let next = unroller.repeat(count, preheader, times - 1);
            unroller.builder.jump(count.header, &next);
            retarget(unroller.builder.function, count.latch, count.header, preheader);
        } else {
            unroller.put_faster_loop_first(count, preheader, *times);
        }
    }
    !chosen.is_empty()
}

/// A call costs more than the steps and the test do.
fn plain_loops(function: &Function, loops: &Loops) -> impl Iterator<Item = Count> {
    let is_cheap = |kind: EffectKind| match kind {
        EffectKind::Intrinsic(intrinsic) => matches!(intrinsic, Intrinsic::Print { .. }),
        _ => !kind.is_call(),
    };
    loops.headers().filter_map(|header| loops.count(function, header)).filter(move |count| {
        let mut effects = loops.cfg.loop_blocks(count.header).iter().flat_map(|&block| &function.blocks[block].effects);
        loops.is_plain(function, count) && effects.all(|&effect| is_cheap(function.effects[effect].kind))
    })
}

/// Where the counter is known, what depends on nothing else folds away, and so do sums with that.
fn body_size(function: &Function, loops: &Loops, count: &Count, model: DataModel, knows_counter: bool) -> u32 {
    let blocks = loops.cfg.loop_blocks(count.header);
    let (mut work, mut seen) = (Vec::from_iter(blocks.iter().flat_map(|&block| function.uses(block))), Vec::new());
    let mut visited = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !loops.is_invariant(count.header, value) && visited.insert(value) {
            seen.push(value);
            work.extend(function.operands(value));
        }
    }
    seen.sort_unstable();
    let mut known = FxHashSet::from_iter(knows_counter.then_some(function.blocks[count.header].params[count.position]));
    let mut total = blocks.len() as u32 - u32::from(knows_counter);
    for value in seen {
        let is_known = |operand: &Value| known.contains(operand) || function.constant_of(*operand).is_some();
        match function.values[value].def {
            Def::Op(..) if function.operands(value).iter().all(is_known) => drop(known.insert(value)),
            Def::Op(Op::Add, sides) if sides.iter().any(is_known) => {}
            _ => total += operation_size(function, value, model),
        }
    }
    let effects = blocks.iter().flat_map(|&block| &function.blocks[block].effects);
    (total + effects.map(|&effect| effect_size(function, &function.effects[effect], model)).sum::<u32>()).max(1)
}

struct Unroller<'a> {
    builder: Builder<'a>,
    loops: &'a Loops<'a>,
    /// In the copy that is being made.
    values: FxHashMap<Value, Value>,
    moments: Repetition,
}

impl<'a> Unroller<'a> {
    fn new(function: &'a mut Function, loops: &'a Loops<'a>) -> Unroller<'a> {
        Unroller {
            builder: Builder::new(function),
            loops,
            values: FxHashMap::default(),
            moments: Repetition::default(),
        }
    }

    fn set_span(&mut self, original: Option<Point>) {
        self.builder.span = self.moments.point(&mut self.builder.function.debugging, original);
    }

    /// A loop that runs while so many more tests are sure to pass. The original does the rest.
    fn put_faster_loop_first(&mut self, count: &Count, preheader: Block, times: u32) {
        let builder = &mut self.builder;
        let (first, faster, guarded) = (
            builder.function.blocks[preheader].params.clone(),
            add_block_like(builder.function, count.header),
            builder.function.add_block(&[]),
        );
        let test = if count.test == Op::Ne { Op::ULt } else { count.test };
        let precedes = |builder: &mut Builder, op, x, y| {
            if count.step > 0 { builder.binary(op, x, y) } else { builder.binary(op, y, x) }
        };
        builder.span = builder.function.blocks[count.latch].span.map(Point::displaced);
        // Where the test looks one step ahead, the limit can allow for that.
        let looks_ahead = to_signed(count.offset, builder.function.values[count.bound].width) == count.step;
        let limit = builder.binary_const(
            Op::Add,
            count.bound,
            (-count.step * i128::from(times - u32::from(!looks_ahead))) as u128,
        );
        let go_on = |builder: &mut Builder, args: &[Value]| {
            let tested =
                builder.binary_const(Op::Add, args[count.position], if looks_ahead { 0 } else { count.offset });
            let condition = precedes(builder, test, tested, limit);
            builder.terminate(Terminator::Branch {
                condition,
                then: Edge::new(faster, args),
                otherwise: Edge::new(count.header, args),
            });
        };
        let condition = precedes(builder, if test.is_signed() { Op::SLt } else { Op::ULt }, limit, count.bound);
        builder.block = preheader;
        builder.terminate(Terminator::Branch {
            condition,
            then: Edge::new(guarded, &[]),
            otherwise: Edge::new(count.header, &first),
        });
        builder.block = guarded;
        go_on(builder, &first);
        let next = self.repeat(count, faster, times);
        go_on(&mut self.builder, &next);
    }

    /// Copies the body from the end of `start`, whose parameters begin the first trip. Gives those of the trip to come.
    fn repeat(&mut self, count: &Count, start: Block, times: u32) -> Values {
        self.builder.block = start;
        self.moments.begin(self.builder.function, self.loops.cfg, count.header);
        (0..times).fold(self.builder.params(), |args, _| self.copy_trip(count, &args))
    }

    fn copy_trip(&mut self, count: &Count, args: &[Value]) -> Values {
        let (originals, function) = (self.loops.cfg.loop_blocks(count.header), &mut *self.builder.function);
        let mut blocks = FxHashMap::from_iter([(count.header, self.builder.block)]);
        self.values = function.blocks[count.header].params.iter().copied().zip(args.iter().copied()).collect();
        for &block in &originals[1..] {
            let copy = add_block_like(function, block);
            self.values.extend(function.blocks[block].params.iter().copied().zip(function.blocks[copy].params.clone()));
            blocks.insert(block, copy);
        }
        let mut next = Values::new();
        for &block in originals {
            let data = self.builder.function.blocks[block].clone();
            self.builder.block = blocks[&block];
            for effect in data.effects {
                let effect = self.builder.function.effects[effect].clone();
                let (args, widths) = (
                    self.copies(count, &effect.args),
                    Vec::from_iter(effect.results.iter().map(|&it| self.builder.function.values[it].width)),
                );
                self.set_span(effect.span);
                let results = self.builder.detailed_effect(effect.kind, effect.detail, &args, &widths);
                self.values.extend(effect.results.into_iter().zip(results));
            }
            let mut terminator = data.terminator;
            if block == count.latch {
                next = self.copies(
                    count,
                    &terminator.edges().find(|edge| edge.block == count.header).expect("it goes round").args,
                );
                continue;
            }
            terminator
                .edges_mut()
                .for_each(|edge| *edge = Edge { block: blocks[&edge.block], args: self.copies(count, &edge.args) });
            if let Terminator::Branch { condition, .. } = &mut terminator {
                *condition = self.copy(count, *condition);
            }
            self.set_span(data.span);
            self.builder.terminate(terminator);
        }
        self.builder.block = blocks[&count.latch];
        self.set_span(self.builder.function.blocks[count.latch].span);
        let end = self.builder.span;
        self.settle_moments(count);
        self.builder.span = end;
        next
    }

    /// No value is made just for a debugger, as that could change the code.
    fn settle_moments(&mut self, count: &Count) {
        for (moment, value) in self.moments.finish(&self.builder.function.debugging) {
            let copy =
                self.values.get(&value).copied().or(self.loops.is_invariant(count.header, value).then_some(value));
            if let Event::Assignment(_, content) = &mut self.builder.function.debugging.moments[moment].event {
                *content = copy.map_or(Content::Unknown, Content::Value);
            }
        }
    }

    fn copies(&mut self, count: &Count, values: &[Value]) -> Values {
        values.iter().map(|&value| self.copy(count, value)).collect()
    }

    fn copy(&mut self, count: &Count, value: Value) -> Value {
        let data = &self.builder.function.values[value];
        match (self.values.get(&value), data.def) {
            (Some(&copy), _) => copy,
            (None, Def::Op(op, args)) if !self.loops.is_invariant(count.header, value) => {
                let (width, span) = (data.width, data.span);
                let args = self.copies(count, &args[..op.arity()]);
                self.set_span(span);
                let copy = self.builder.op(op, width, &args);
                *self.values.entry(value).or_insert(copy)
            }
            _ => value,
        }
    }
}
