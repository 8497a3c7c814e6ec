//! Turns slots into SSA values. A slot qualifies if it is only loaded and stored, at constant offsets, in pieces that
//! never overlap in part; so small arrays and records qualify too.
//!
//! Parameters are placed on demand, as in Braun and others, "Simple and Efficient Construction of Static Single
//! Assignment Form". The redundant ones are left for [`crate::copies`].

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, Cfg, DataModel, Def, EffectData, EffectKind, Function, Slot, Value};
use isakit_ops::Width;
use rustc_hash::FxHashMap;

use crate::copy::Replacements;

/// A scalar within a slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Piece {
    pub slot: Slot,
    pub offset: u64,
    pub width: Width,
}

/// What pieces hold at the starts of the blocks that need to know.
pub(crate) type Starts = FxHashMap<(Block, Piece), Value>;

/// `None` if nothing changed.
pub(crate) fn run(function: &mut Function, model: DataModel, replacements: &mut Replacements) -> Option<Starts> {
    if function.slots.is_empty() {
        return None;
    }
    let pinned = pinned_slots(function, model);
    if function.slots.keys().all(|slot| pinned.contains(slot)) {
        return None;
    }
    let cfg = Cfg::new(function);
    let mut promoter = Promoter {
        function,
        cfg: &cfg,
        at_end: FxHashMap::default(),
        at_start: FxHashMap::default(),
        unfilled: Vec::new(),
    };
    let mut first_loads = Vec::new();
    for &block in &cfg.order {
        let mut effects = std::mem::take(&mut promoter.function.blocks[block].effects);
        effects.retain(|&effect| {
            let data = &promoter.function.effects[effect];
            let Some((piece, value)) =
                piece_of(promoter.function, data).filter(|(piece, _)| !pinned.contains(piece.slot))
            else {
                return true;
            };
            if matches!(data.kind, EffectKind::Store(_)) {
                promoter.name(value, piece);
                promoter.at_end.insert((block, piece), value);
            } else if let Some(&stored) = promoter.at_end.get(&(block, piece)) {
                replacements.insert(value, stored);
            } else {
                first_loads.push((block, piece, value));
            }
            false
        });
        promoter.function.blocks[block].effects = effects;
    }
    for (block, piece, value) in first_loads {
        replacements.insert(value, promoter.value_at_start(block, piece));
    }
    promoter.fill_edges();
    Some(promoter.at_start)
}

/// The piece that a load or store names, and the value that it moves.
pub(crate) fn piece_of(function: &Function, effect: &EffectData) -> Option<(Piece, Value)> {
    let (access, address, value) = effect.memory_access()?;
    let (base, offset) = function.base_and_offset(address);
    let Def::SlotAddress(slot) = function.values[base].def else { return None };
    let piece = Piece { slot, offset: offset.try_into().ok()?, width: function.values[value].width };
    (!access.volatile && piece.offset < function.slots[slot].size).then_some((piece, value))
}

/// The slots that must stay in memory.
fn pinned_slots(function: &Function, model: DataModel) -> EntitySet<Slot> {
    let (mut pinned, pieces) = pieces_of_slots(function);
    pinned.extend(overlapping_slots(&pieces, model));
    pinned
}

pub(crate) fn overlapping_slots(pieces: &[Piece], model: DataModel) -> impl Iterator<Item = Slot> {
    let overlaps = move |pair: &&[Piece]| {
        pair[0].slot == pair[1].slot && pair[0].offset + model.size_of(pair[0].width) > pair[1].offset
    };
    pieces.windows(2).filter(overlaps).map(|pair| pair[0].slot)
}

/// The slots that are used other than in pieces, and all the pieces in order.
pub(crate) fn pieces_of_slots(function: &Function) -> (EntitySet<Slot>, Vec<Piece>) {
    let used = function.use_counts();
    let mut other_uses = used.clone();
    let mut pieces = Vec::new();
    for effect in function.placed_effects() {
        if let Some((piece, _)) = piece_of(function, effect) {
            pieces.push(piece);
            other_uses[effect.args[0]] -= 1;
        }
    }
    let mut pinned = EntitySet::new();
    pinned.extend(function.debugging.homes.iter().filter(|_| function.debugging.keeps_variables).map(|home| home.0));
    for (value, data) in function.values.iter().rev() {
        match data.def {
            Def::SlotAddress(slot) if other_uses[value] > 0 => drop(pinned.insert(slot)),
            // An operation whose only uses are as the addresses of pieces is a constant offset, and no use of its own.
            Def::Op(..) if used[value] > 0 && other_uses[value] == 0 => {
                function.operands(value).iter().for_each(|&operand| other_uses[operand] -= 1);
            }
            _ => {}
        }
    }
    pieces.sort_unstable();
    pieces.dedup();
    (pinned, pieces)
}

struct Promoter<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    /// What each block stores last.
    at_end: FxHashMap<(Block, Piece), Value>,
    at_start: Starts,
    /// The new parameters, in order, whose arguments are still to be found.
    unfilled: Vec<(Block, Piece)>,
}

impl Promoter<'_> {
    fn value_at_start(&mut self, start: Block, piece: Piece) -> Value {
        let mut passed = smallvec::SmallVec::<[Block; 8]>::new();
        let mut block = start;
        let value = loop {
            if let Some(&value) = self.at_start.get(&(block, piece)) {
                break value;
            }
            passed.push(block);
            match *self.cfg.predecessors(block) {
                [] => break self.function.add_value(Def::Const(0), piece.width, None),
                [only] => match self.at_end.get(&(only, piece)) {
                    Some(&value) => break value,
                    None => block = only,
                },
                _ => {
                    self.unfilled.push((block, piece));
                    let param = self.function.add_param(block, piece.width);
                    self.name(param, piece);
                    break param;
                }
            }
        };
        self.at_start.extend(passed.into_iter().map(|block| ((block, piece), value)));
        value
    }

    fn fill_edges(&mut self) {
        let mut last_filled = SecondaryMap::<Block, usize>::new();
        let mut next = 0;
        while let Some(&(block, piece)) = self.unfilled.get(next) {
            next += 1;
            for &from in self.cfg.predecessors(block) {
                // A block with two edges to this one is listed twice.
                if std::mem::replace(&mut last_filled[from], next) != next {
                    let value =
                        self.at_end.get(&(from, piece)).copied().unwrap_or_else(|| self.value_at_start(from, piece));
                    let edges = self.function.blocks[from].terminator.edges_mut();
                    edges.filter(|edge| edge.block == block).for_each(|edge| edge.args.push(value));
                }
            }
        }
    }

    fn name(&mut self, value: Value, piece: Piece) {
        if self.function.values[value].variable.is_none() {
            self.function.values[value].variable = self.function.slots[piece.slot].variable.clone();
        }
    }
}
