//! Labels, `goto` and `switch`, and the repair of the cycles with several ways in that they can make.

use isakit_ir::{Block, Builder, Cfg, Edge, Terminator, Value, Values};
use isakit_ops::{Build, Graph, Op, Width};
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::{Case, Expr, LabelId};

/// This many cases or fewer are tested one by one.
const MAX_IN_A_ROW: usize = 3;
/// Of the number that tells a cycle's one entry where control was going.
const CHOICE_WIDTH: Width = 16;

/// The values from `low` to `high`, and where they go.
struct Way {
    low: u128,
    high: u128,
    edge: Edge,
}

impl Lowering<'_> {
    pub(super) fn label_block(&mut self, label: LabelId) -> Block {
        *self.labels.entry(label).or_insert_with(|| self.builder.function.add_block(&[]))
    }

    pub(super) fn label(&mut self, label: LabelId) {
        let block = self.label_block(label);
        self.builder.jump(block, &[]);
        self.builder.block = block;
        self.placed_labels += 1;
    }

    pub(super) fn switch(&mut self, value: &Expr, cases: &[Case], default: LabelId) -> Option<Value> {
        let (tested, signed) = (self.value(value), value.ty.is_signed());
        let way =
            |case: &Case| Way { low: case.low, high: case.high, edge: Edge::new(self.label_block(case.label), &[]) };
        let mut ways: Vec<Way> = cases.iter().map(way).collect();
        let width = value.ty.width();
        ways.iter_mut()
            .for_each(|way| [way.low, way.high] = [way.low, way.high].map(|bits| bits & isakit_ops::mask(width)));
        ways.sort_by_key(|way| way.low ^ u128::from(signed) << (width - 1));
        ways.dedup_by(|next, kept| {
            let continues = next.edge == kept.edge && next.low == kept.high + 1;
            kept.high = if continues { next.high } else { kept.high };
            continues
        });
        let default = Edge::new(self.label_block(default), &[]);
        search(&mut self.builder, tested, if signed { Op::SLt } else { Op::ULt }, &ways, &default);
        self.builder.block = self.builder.function.add_block(&[]);
        None
    }
}

/// Ends the block with a binary search among ways that are in order.
fn search(builder: &mut Builder, value: Value, less: Op, ways: &[Way], default: &Edge) {
    let width = builder.width(value);
    let with = |builder: &mut Builder, op: Op, x: Value, bits: u128| {
        let y = builder.constant(width, bits);
        builder.op(op, if op.is_comparison() { 1 } else { width }, &[x, y])
    };
    if ways.len() > MAX_IN_A_ROW {
        let (below, rest) = ways.split_at(ways.len() / 2);
        let (condition, sides) =
            (with(builder, less, value, rest[0].low), [(); 2].map(|()| builder.function.add_block(&[])));
        builder.branch(condition, sides[0], sides[1]);
        for (block, ways) in sides.into_iter().zip([below, rest]) {
            builder.block = block;
            search(builder, value, less, ways, default);
        }
        return;
    }
    for way in ways {
        let condition = if way.low == way.high {
            with(builder, Op::Eq, value, way.low)
        } else {
            let distance = with(builder, Op::Sub, value, way.low);
            with(builder, Op::ULe, distance, way.high.wrapping_sub(way.low))
        };
        let next = builder.function.add_block(&[]);
        builder.terminate(Terminator::Branch { condition, then: way.edge.clone(), otherwise: Edge::new(next, &[]) });
        builder.block = next;
    }
    builder.terminate(Terminator::Jump(default.clone()));
}

/// Gives each cycle one way in, as the passes and the back end need: a new block that goes on to the old ways in.
pub(super) fn make_reducible(builder: &mut Builder) {
    loop {
        let cfg = Cfg::new(builder.function);
        let is_entered_twice = |&block: &Block| {
            let mut later = cfg.predecessors(block).iter().filter(|&&from| cfg.position(from) >= cfg.position(block));
            later.any(|&from| !cfg.dominates(block, from))
        };
        let mut suspects = cfg.order.iter().copied().filter(is_entered_twice);
        let Some(entries) = suspects.find_map(|block| Some(ways_in(builder, &cfg, block)).filter(|all| all.len() > 1))
        else {
            return;
        };
        join_entries(builder, &cfg, &entries);
    }
}

/// The blocks by which control enters the largest cycle through `start` that passes no block that dominates it.
fn ways_in(builder: &Builder, cfg: &Cfg, start: Block) -> Vec<Block> {
    let reach = |neighbours: &dyn Fn(Block) -> Vec<Block>| {
        let (mut seen, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
        while let Some(block) = pending.pop() {
            pending
                .extend(neighbours(block).into_iter().filter(|&next| !cfg.dominates(next, start) && seen.insert(next)));
        }
        seen
    };
    let after = reach(&|block| builder.function.blocks[block].terminator.edges().map(|edge| edge.block).collect());
    let before = reach(&|block| cfg.predecessors(block).to_vec());
    let is_inside = |block: &Block| after.contains(block) && before.contains(block);
    cfg.order
        .iter()
        .copied()
        .filter(|block| is_inside(block) && !cfg.predecessors(*block).iter().all(is_inside))
        .collect()
}

fn join_entries(builder: &mut Builder, cfg: &Cfg, entries: &[Block]) {
    let function = &mut *builder.function;
    let passed =
        entries.iter().flat_map(|&entry| &function.blocks[entry].params).map(|&param| function.values[param].width);
    let widths: Vec<Width> = std::iter::once(CHOICE_WIDTH).chain(passed).collect();
    let header = function.add_block(&widths);
    let (params, mut next) = (function.blocks[header].params.clone(), 1);
    let mut ways = Vec::new();
    for (number, &entry) in (0..).zip(entries) {
        let own = next..next + builder.function.blocks[entry].params.len();
        next = own.end;
        // A loop that the entry heads already has one way in.
        for &from in cfg.predecessors(entry).iter().filter(|&&from| !cfg.dominates(entry, from)) {
            let mut terminator = builder.function.blocks[from].terminator.clone();
            for edge in terminator.edges_mut().filter(|edge| edge.block == entry) {
                let mut args: Values = widths.iter().map(|&width| builder.constant(width, number)).collect();
                args[own.clone()].copy_from_slice(&edge.args);
                *edge = Edge { block: header, args };
            }
            builder.function.blocks[from].terminator = terminator;
        }
        ways.push(Way { low: number, high: number, edge: Edge::new(entry, &params[own]) });
    }
    let last = ways.pop().expect("there are several").edge;
    (builder.block, builder.span) = (header, builder.function.blocks[entries[0]].span);
    search(builder, params[0], Op::ULt, &ways, &last);
}
