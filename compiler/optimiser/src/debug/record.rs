//! Gives each point of a function its moment, from the loads and stores that promotion has just removed.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use isakit_ir::debug::{Content, Event, Moment, MomentData, Part, Point, Variable};
use isakit_ir::{Block, BlockData, Cfg, Def, Effect, Function, Slot, Value};

use crate::promote::{Piece, Starts, piece_of};

/// `before` has the blocks as they were before promotion, which found the values in `starts`.
pub(crate) fn record(function: &mut Function, before: &PrimaryMap<Block, BlockData>, starts: &Starts) {
    let cfg = Cfg::new(function);
    let mut recorder = Recorder::new(function, before);
    let mut at_end = SecondaryMap::<Block, Option<Moment>>::new();
    let mut defined_at = SecondaryMap::<Value, Option<Moment>>::new();
    for &block in &cfg.order {
        recorder.now = cfg.idom(block).and_then(|dominator| at_end[dominator]);
        recorder.note(Event::Write);
        if cfg.predecessors(block).len() > 1 {
            for piece in recorder.assigned_on_the_way(&cfg, block) {
                recorder.assign(piece, starts.get(&(block, piece)).copied());
            }
        }
        before[block].params.iter().for_each(|&param| defined_at[param] = recorder.now);
        for &effect in &before[block].effects {
            recorder.effect(effect);
            recorder.function.effects[effect].results.iter().for_each(|&result| defined_at[result] = recorder.now);
        }
        stamp(&mut recorder.function.blocks[block].span, recorder.now);
        at_end[block] = recorder.now;
    }
    // Every use of a variable is still a load of its own, so an operation follows closely on its latest operand.
    for value in function.values.keys() {
        if let Def::Op(..) = function.values[value].def {
            defined_at[value] = function.operands(value).iter().filter_map(|&operand| defined_at[operand]).max();
            stamp(&mut function.values[value].span, defined_at[value]);
        }
    }
}

fn stamp(point: &mut Option<Point>, moment: Option<Moment>) {
    *point = point.map(|point| Point { moment, ..point });
}

struct Recorder<'a> {
    function: &'a mut Function,
    before: &'a PrimaryMap<Block, BlockData>,
    variables: SecondaryMap<Slot, Option<Variable>>,
    remaining: EntitySet<Effect>,
    now: Option<Moment>,
}

impl<'a> Recorder<'a> {
    fn new(function: &'a mut Function, before: &'a PrimaryMap<Block, BlockData>) -> Recorder<'a> {
        let (mut variables, mut remaining) = (SecondaryMap::new(), EntitySet::new());
        function.debugging.homes.iter().for_each(|&(slot, variable)| variables[slot] = Some(variable));
        remaining.extend(function.blocks.values().flat_map(|block| &block.effects).copied());
        Recorder { function, before, variables, remaining, now: None }
    }

    fn effect(&mut self, effect: Effect) {
        if let Some((piece, value)) = self.assignment(effect) {
            self.assign(piece, Some(value));
        } else if self.function.effects[effect].kind.may_write() {
            self.note(Event::Write);
        }
        stamp(&mut self.function.effects[effect].span, self.now);
    }

    /// What a store that was removed gave to its piece.
    fn assignment(&self, effect: Effect) -> Option<(Piece, Value)> {
        let data = &self.function.effects[effect];
        piece_of(self.function, data).filter(|_| data.kind.may_write() && !self.remaining.contains(effect))
    }

    /// The pieces that may change between a join's immediate dominator and the join.
    fn assigned_on_the_way(&self, cfg: &Cfg, join: Block) -> BTreeSet<Piece> {
        let (mut pieces, mut seen, mut work) = (BTreeSet::new(), EntitySet::new(), cfg.predecessors(join).to_vec());
        seen.extend(cfg.idom(join));
        while let Some(block) = work.pop() {
            if seen.insert(block) {
                pieces.extend(self.before[block].effects.iter().filter_map(|&effect| Some(self.assignment(effect)?.0)));
                work.extend(cfg.predecessors(block));
            }
        }
        pieces
    }

    fn assign(&mut self, Piece { slot, offset, width }: Piece, value: Option<Value>) {
        if let Some(variable) = self.variables[slot] {
            let part = Part { variable, offset, width, whole: self.function.slots[slot].size };
            self.note(Event::Assignment(part, value.map_or(Content::Unknown, Content::Value)));
        }
    }

    fn note(&mut self, event: Event) {
        self.now = Some(self.function.debugging.moments.push(MomentData { previous: self.now, event }));
    }
}
