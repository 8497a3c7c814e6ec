//! A module as bytes, as a front end leaves it. Spans need the context that [`isakit_source::stored`] gives.

use std::sync::Arc;

use isakit_source::types::Type;

use crate::debug::{Declaration, Point};
use crate::verify::is_sound;
use crate::{Def, EffectKind, Function, Module, Symbol, Value};

/// Raise it when a stored type changes, or what the IR means to the C library, and convert the older form as it is read.
pub const FORMAT_VERSION: u32 = 1;

/// The tables of types, and the index of each declaration's.
type Tables = (Vec<Arc<[Type]>>, Vec<u32>);

impl Module {
    pub fn into_bytes(mut self) -> Vec<u8> {
        let (mut tables, mut indexes): Tables = Default::default();
        for Declaration { types, .. } in self.declarations() {
            let index = tables.iter().position(|table| Arc::ptr_eq(table, types)).unwrap_or(tables.len());
            tables.extend((index == tables.len()).then(|| types.clone()));
            indexes.push(index as u32);
        }
        postcard::to_stdvec(&(self, (tables, indexes))).expect("the IR can be serialised")
    }

    /// None unless the bytes hold a sound module.
    pub fn from_bytes(bytes: &[u8]) -> Option<Module> {
        let (mut module, (tables, indexes)): (Module, Tables) = postcard::from_bytes(bytes).ok()?;
        let mut indexes = indexes.into_iter();
        for declaration in module.declarations() {
            declaration.types = tables.get(indexes.next()? as usize)?.clone();
        }
        (module.is_closed() && is_sound(&module)).then_some(module)
    }

    fn declarations(&mut self) -> impl Iterator<Item = &mut Declaration> {
        let sources = self.functions.values_mut().filter_map(|function| function.debugging.source.as_mut());
        let own = sources.map(Arc::make_mut).flat_map(|source| {
            source.variables.iter_mut().map(|variable| &mut variable.declaration).chain([&mut source.declaration])
        });
        own.chain(self.globals.values_mut().filter_map(|global| global.declaration.as_mut()).map(Arc::make_mut))
    }

    /// Whether every id names something, which the verifier takes for granted.
    fn is_closed(&self) -> bool {
        let addresses = self.globals.values().flat_map(|global| &global.initial).filter_map(|initial| initial.address);
        self.model.unit > 0
            && addresses.into_iter().all(|symbol| self.has(symbol))
            && self.functions.values().all(|function| self.is_closed_function(function))
    }

    fn has(&self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Function(id) => self.functions.is_valid(id),
            Symbol::Global(id) => self.globals.is_valid(id),
        }
    }

    fn is_closed_function(&self, function: &Function) -> bool {
        let Function { blocks, values, effects, slots, debugging, .. } = function;
        let exist = |ids: &[Value]| ids.iter().all(|&id| values.is_valid(id));
        // Only the optimiser makes calls and moments.
        let is_plain = |point: Option<Point>| point.is_none_or(|point| point == point.span.into());
        let values_are_closed = values.values().all(|data| {
            is_plain(data.span)
                && match data.def {
                    Def::Address(symbol) => self.has(symbol),
                    Def::SlotAddress(slot) => slots.is_valid(slot),
                    Def::Op(op, operands) => exist(&operands[..op.arity()]),
                    Def::Param(block) => blocks.is_valid(block),
                    Def::Result(effect) => effects.is_valid(effect),
                    Def::Const(_) => true,
                }
        });
        let effects_are_closed = effects.values().all(|data| {
            let lacks_callee = matches!(data.kind, EffectKind::Call(id) if !self.functions.is_valid(id));
            is_plain(data.span) && exist(&data.args) && exist(&data.results) && !lacks_callee
        });
        let blocks_are_closed = blocks.values().all(|data| {
            is_plain(data.span)
                && exist(&data.params)
                && data.effects.iter().all(|&effect| effects.is_valid(effect))
                && data.terminator.uses().all(|value| values.is_valid(value))
                && data.terminator.edges().all(|edge| blocks.is_valid(edge.block))
        });
        let variables = debugging.source.as_ref().map_or(0, |source| source.variables.len());
        let homes_exist = (debugging.homes.iter())
            .all(|&(slot, it)| slots.is_valid(slot) && it.call.is_none() && (it.index as usize) < variables);
        let is_new = debugging.calls.is_empty() && debugging.moments.is_empty();
        values_are_closed && effects_are_closed && blocks_are_closed && homes_exist && is_new
    }
}
