//! Where paths join, a load whose value is at hand on most of them becomes a parameter, and only the others load it.
//! At the head of a loop, that carries a value from one trip to the next.

use cranelift_entity::SecondaryMap;
use isakit_ir::debug::Point;
use isakit_ir::{Block, Builder, Cfg, DataModel, Def, Edge, Effect, EffectKind, Function, Terminator, Value, Values};

use super::alias::{Aliasing, Location, Origins};
use super::loads::{Known, forward};
use crate::copy::Replacements;
use crate::pipeline::Context;
use crate::schedule::earliest_blocks;

/// How far into a block loads are looked for, and through how many operators their addresses are followed.
const MAX_EFFECTS: usize = 12;
const MAX_DEPTH: u32 = 4;
const MAX_WAYS: usize = 8;

/// An edge, by its block and its position there.
type Way = (Block, usize);

#[derive(Clone, Copy)]
enum Source {
    Held(Value),
    Address(Value),
}

pub(crate) fn carry_to_joins(function: &mut Function, context: &Context, replacements: &mut Replacements) -> bool {
    let (cfg, aliasing) = (context.cfg(function), Aliasing::new(function, context));
    carry(function, cfg, &aliasing, |join| if cfg.is_loop_header(join) { 0 } else { MAX_EFFECTS }, replacements)
}

/// Each value takes a register all round its loop, so a loop gets at `most` so many.
pub(crate) fn carry_round_loops(
    function: &mut Function,
    cfg: &Cfg,
    model: DataModel,
    most: usize,
    replacements: &mut Replacements,
) -> bool {
    let origins = Origins::new(function);
    carry(
        function,
        cfg,
        &Aliasing::alone(&origins, model),
        |join| if cfg.is_loop_header(join) { most } else { 0 },
        replacements,
    )
}

fn carry(
    function: &mut Function,
    cfg: &Cfg,
    aliasing: &Aliasing,
    most: impl Fn(Block) -> usize,
    replacements: &mut Replacements,
) -> bool {
    let is_join = |&&block: &&Block| (2..=MAX_WAYS).contains(&cfg.predecessors(block).len()) && most(block) > 0;
    let mut joins = cfg.order.iter().filter(is_join);
    if joins.all(|&join| first_loads(function, aliasing, join).is_empty()) {
        return false;
    }
    let (mut changed, at_end) = forward(function, cfg, aliasing, None, replacements);
    let earliest = earliest_blocks(function, cfg);
    let mut finder = Finder { builder: Builder::new(function), cfg, at_end, earliest };
    let mut plans = Vec::new();
    for &join in cfg.order.iter().filter(is_join) {
        let (loads, ways) = (first_loads(finder.builder.function, aliasing, join), finder.ways_to(join));
        let found =
            loads.into_iter().filter_map(|(load, location)| Some((load, finder.sources(join, &ways, load, location)?)));
        let found = Vec::from_iter(found.take(most(join)));
        plans.push((join, ways, found));
    }
    for (join, mut ways, found) in plans {
        let mut is_split = vec![false; ways.len()];
        for (load, sources) in found {
            let data = function.effects[load].clone();
            let (width, span) = (function.values[data.results[0]].width, data.span.map(Point::displaced));
            function.blocks[join].effects.retain(|&effect| effect != load);
            replacements.insert(data.results[0], function.add_param(join, width));
            for ((way, is_split), source) in ways.iter_mut().zip(&mut is_split).zip(sources) {
                let arg = match source {
                    Source::Held(value) => value,
                    Source::Address(address) => {
                        if !std::mem::replace(is_split, true) {
                            *way = (split(function, *way), 0);
                        }
                        let copy = function.add_effect(data.kind, &[address], &[width], span);
                        function.blocks[way.0].effects.push(copy);
                        function.effects[copy].results[0]
                    }
                };
                edge(function, *way).args.push(arg);
            }
            changed = true;
        }
    }
    changed
}

/// Those that read what memory held when the block began, and that are sure to be reached.
fn first_loads(function: &Function, aliasing: &Aliasing, block: Block) -> Vec<(Effect, Location)> {
    let (mut loads, mut written) = (Vec::new(), Vec::new());
    for &effect in function.blocks[block].effects.iter().take(MAX_EFFECTS) {
        let data = &function.effects[effect];
        let Some(location) = aliasing.location(function, data).filter(|location| !location.volatile) else { break };
        if matches!(data.kind, EffectKind::Load(_)) && !written.iter().any(|it| aliasing.may_touch(it, &location)) {
            loads.push((effect, location));
        }
        written.extend(aliasing.writes(function, data));
    }
    loads
}

fn edge(function: &mut Function, (from, position): Way) -> &mut Edge {
    function.blocks[from].terminator.edges_mut().nth(position).expect("the block has that edge")
}

fn split(function: &mut Function, way: Way) -> Block {
    let middle = function.add_block(&[]);
    let onwards = std::mem::replace(edge(function, way), Edge::new(middle, &[]));
    (function.blocks[middle].terminator, function.blocks[middle].span) =
        (Terminator::Jump(onwards), function.blocks[way.0].span);
    middle
}

struct Finder<'a> {
    builder: Builder<'a>,
    cfg: &'a Cfg,
    at_end: SecondaryMap<Block, Known>,
    earliest: SecondaryMap<Value, Option<Block>>,
}

impl Finder<'_> {
    fn ways_to(&self, join: Block) -> Vec<Way> {
        let of_block = |&from: &Block| {
            let edges = self.builder.function.blocks[from].terminator.edges().enumerate();
            edges.filter(move |edge| edge.1.block == join).map(move |edge| (from, edge.0))
        };
        let mut ways = Vec::from_iter(self.cfg.predecessors(join).iter().flat_map(of_block));
        ways.sort_unstable();
        ways.dedup();
        ways
    }

    /// `None` unless that saves a load on each trip of a loop, or elsewhere adds no code.
    fn sources(&mut self, join: Block, ways: &[Way], load: Effect, location: Location) -> Option<Vec<Source>> {
        let (_, address, result) = self.builder.function.effects[load].memory_access()?;
        let mut sources = Vec::new();
        for &way in ways {
            let args = edge(self.builder.function, way).args.clone();
            let address = self.translated(address, join, &args, MAX_DEPTH)?;
            let mut there = location;
            (there.base, there.offset) = self.builder.function.base_and_offset(address);
            let held = self.at_end[way.0].iter().find(|entry| entry.0.is_same(&there)).map(|entry| entry.1);
            // A value that never changes is for `hoist_loads`, which knows when it is worth a register.
            if self.cfg.loop_contains(join, way.0) && held.is_none_or(|held| held == result) {
                return None;
            }
            sources.push(held.map_or(Source::Address(address), Source::Held));
        }
        (sources.iter().filter(|source| matches!(source, Source::Address(_))).count() <= 1).then_some(sources)
    }

    /// What a value will be once `join` is entered with `args`.
    fn translated(&mut self, value: Value, join: Block, args: &[Value], depth: u32) -> Option<Value> {
        let function = &*self.builder.function;
        let data = &function.values[value];
        match data.def {
            _ if self.earliest[value]? != join => Some(value),
            Def::Param(_) => Some(args[function.blocks[join].params.iter().position(|&param| param == value)?]),
            Def::Op(op, operands) if depth > 0 => {
                let width = data.width;
                let operands = operands[..op.arity()].iter().map(|&it| self.translated(it, join, args, depth - 1));
                let operands: Values = operands.collect::<Option<_>>()?;
                Some(self.builder.op(op, width, &operands))
            }
            _ => None,
        }
    }
}
