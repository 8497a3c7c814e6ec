//! Names that last. Every rebuild numbers a function anew, which would make each line differ from pass to pass.

use std::mem::discriminant;

use cranelift_entity::{EntityRef, SecondaryMap};
use isakit_ir::{Copies, Def, Earlier, Function};

#[derive(Default)]
pub struct Namer {
    /// Those of the last function that it was shown.
    names: Copies,
    values: usize,
    blocks: usize,
    slots: usize,
}

/// A function, and all that it has been rebuilt from within one step, oldest first.
pub fn lineage(function: &Function) -> Vec<&Function> {
    let mut all = Vec::from_iter(std::iter::successors(Some(function), |&it| Some(&earlier(it)?.function)));
    all.reverse();
    all
}

pub fn earlier(function: &Function) -> Option<&Earlier> {
    function.journal.as_ref()?.earlier.as_ref()
}

impl Namer {
    /// The function is the last one changed in place, or else rebuilt from that.
    pub fn name(&mut self, function: &Function) -> Copies {
        if let Some(Earlier { function: old, copies, .. }) = earlier(function) {
            // An operation that has turned out to be a parameter does not rename it.
            let is_alike = |from, to| discriminant(&old.values[from].def) == discriminant(&function.values[to].def);
            self.names = Copies {
                values: carried(&self.names.values, &copies.values, is_alike),
                blocks: carried(&self.names.blocks, &copies.blocks, |_, _| true),
                slots: carried(&self.names.slots, &copies.slots, |_, _| true),
            };
        }
        let is_named = |def| matches!(def, Def::Op(..) | Def::Param(_) | Def::Result(_));
        let values = function.values.iter().filter(|(_, data)| is_named(data.def)).map(|(value, _)| value);
        name_the_rest(&mut self.names.values, values, &mut self.values);
        name_the_rest(&mut self.names.blocks, function.blocks.keys(), &mut self.blocks);
        name_the_rest(&mut self.names.slots, function.slots.keys(), &mut self.slots);
        self.names.clone()
    }
}

type Map<K> = SecondaryMap<K, Option<K>>;

fn carried<K: EntityRef>(names: &Map<K>, copies: &Map<K>, is_alike: impl Fn(K, K) -> bool) -> Map<K> {
    let mut carried = Map::new();
    for (from, to) in copies.iter().filter_map(|(from, to)| Some((from, (*to)?))) {
        carried[to] = carried[to].or(names[from].filter(|_| is_alike(from, to)));
    }
    carried
}

fn name_the_rest<K: EntityRef>(names: &mut Map<K>, keys: impl Iterator<Item = K>, count: &mut usize) {
    for key in keys {
        if names[key].is_none() {
            names[key] = Some(K::new(*count));
            *count += 1;
        }
    }
}
