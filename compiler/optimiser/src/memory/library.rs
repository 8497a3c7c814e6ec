//! Writes out calls of the C library's functions on memory where the size is known and small.

use isakit_ir::{Access, Builder, DataModel, Def, EffectData, EffectKind, Function, Space, Symbol, Value};
use isakit_ops::{Build, Graph, Op, Width, known_bits};

use super::loads::first_value;
use crate::Level;
use crate::copy::Replacements;
use crate::inline::limit;
use crate::pipeline::Context;

/// A longer string is not measured, as that would be tried again in every round.
const MAX_LENGTH: u64 = 256;
/// The most loads or stores that take the place of a call: for speed, and for size.
const MAX_PIECES: u32 = 12;
const MAX_PIECES_FOR_SIZE: u32 = 2;

const NAMES: [&str; 5] = ["strlen", "strcpy", "memcpy", "memmove", "memset"];

#[derive(Clone, Copy)]
enum Contents {
    Memory(Value),
    Repeated(Value),
}

pub(crate) fn is_known_routine(function: &Function) -> bool {
    function.traits.is_library && NAMES.contains(&&*function.name)
}

pub(crate) fn write_out_calls(function: &mut Function, context: &Context, replacements: &mut Replacements) -> bool {
    let name_of = |kind: EffectKind| {
        let EffectKind::Call(id) = kind else { return None };
        Some(&context.module.functions[id]).filter(|callee| is_known_routine(callee)).map(|callee| &*callee.name)
    };
    if function.placed_effects().all(|effect| name_of(effect.kind).is_none()) {
        return false;
    }
    let (mut writer, mut changed) = (Writer { builder: Builder::new(function), context }, false);
    for block in writer.builder.function.blocks.keys() {
        writer.builder.block = block;
        for effect in std::mem::take(&mut writer.builder.function.blocks[block].effects) {
            let call = writer.builder.function.effects[effect].clone();
            match name_of(call.kind).and_then(|name| writer.call(name, &call)) {
                Some(result) => {
                    replacements.insert(call.results[0], result);
                    changed = true;
                }
                None => writer.builder.function.blocks[block].effects.push(effect),
            }
        }
    }
    changed
}

struct Writer<'a> {
    builder: Builder<'a>,
    context: &'a Context<'a>,
}

impl Writer<'_> {
    fn call(&mut self, name: &str, call: &EffectData) -> Option<Value> {
        self.builder.span = call.span;
        let (to, contents, size) = match (name, &call.args[..]) {
            ("strlen", &[text]) => {
                let (length, width) = (self.length(text)?, self.builder.width(call.results[0]));
                return Some(self.builder.constant(width, length.into()));
            }
            ("strcpy", &[to, text]) => (to, Contents::Memory(text), u128::from(self.length(text)?) + 1),
            ("memset", &[to, unit, size]) => (to, Contents::Repeated(unit), self.builder.as_const(size)?),
            (_, &[to, from, size]) => (to, Contents::Memory(from), self.builder.as_const(size)?),
            _ => return None,
        };
        self.fill(to, contents, size.try_into().ok()?).map(|()| to)
    }

    fn model(&self) -> DataModel {
        self.context.module.model
    }

    /// Of a string that never changes.
    fn length(&self, text: Value) -> Option<u64> {
        let mut units = (0..MAX_LENGTH).map_while(|index| self.constant_at(text, index, self.model().unit));
        units.position(|unit| unit == 0).map(|length| length as u64)
    }

    fn constant_at(&self, address: Value, index: u64, width: Width) -> Option<u128> {
        let (base, offset) = self.builder.function.base_and_offset(address);
        let Def::Address(Symbol::Global(id)) = self.builder.function.values[base].def else { return None };
        let offset = u64::try_from(offset).ok()?.checked_add(index)?;
        first_value(self.context, id, offset, width).filter(|first| first.1.is_none()).map(|first| first.0)
    }

    /// All is read before anything is written, so the two may overlap.
    fn fill(&mut self, to: Value, contents: Contents, size: u64) -> Option<()> {
        let model = self.model();
        let most = if self.context.level == Level::Os { MAX_PIECES_FOR_SIZE } else { limit(MAX_PIECES, model) };
        (size <= u64::from(most) * model.size_of(model.word)).then_some(())?;
        let is_constant = |from| (0..size).all(|index| self.constant_at(from, index, model.unit).is_some());
        let source =
            if let Contents::Memory(from) = contents { Some(from).filter(|&it| !is_constant(it)) } else { None };
        let widest = source.into_iter().chain([to]).map(|address| self.alignment(address)).min()?;
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < size {
            let units = widest.min(1 << (size - offset).ilog2());
            pieces.push((offset, units as Width * model.unit));
            offset += units;
        }
        (pieces.len() <= most as usize).then_some(())?;
        source.into_iter().chain([to]).for_each(|address| self.align(address, widest));
        let access = Access::new(Space::Data, false);
        let values = pieces.iter().map(|&(offset, width)| match contents {
            Contents::Memory(from) if let Some(bits) = self.constant_at(from, offset, width) => {
                self.builder.constant(width, bits)
            }
            Contents::Memory(from) => {
                let address = self.builder.binary_const(Op::Add, from, offset.into());
                self.builder.effect(EffectKind::Load(access), &[address], &[width])[0]
            }
            Contents::Repeated(unit) => {
                let unit = self.builder.resize(unit, model.unit, false);
                let ones = (0..width).step_by(model.unit as usize).map(|shift| 1 << shift).sum();
                let wide = self.builder.resize(unit, width, false);
                self.builder.binary_const(Op::Mul, wide, ones)
            }
        });
        for (value, &(offset, _)) in Vec::from_iter(values).into_iter().zip(&pieces) {
            let address = self.builder.binary_const(Op::Add, to, offset.into());
            self.builder.effect(EffectKind::Store(access), &[address, value], &[]);
        }
        Some(())
    }

    /// In units, up to a word. A slot can be given whatever is wanted.
    fn alignment(&self, address: Value) -> u64 {
        let (model, (base, offset)) = (self.model(), self.builder.function.base_and_offset(address));
        let zeros = match self.builder.function.values[base].def {
            Def::SlotAddress(_) => offset.trailing_zeros(),
            _ => known_bits(&self.builder, address).zeros.trailing_ones(),
        };
        1 << zeros.min(model.align_of(model.word).ilog2())
    }

    fn align(&mut self, address: Value, align: u64) {
        let function = &mut *self.builder.function;
        if let Def::SlotAddress(slot) = function.values[function.base_and_offset(address).0].def {
            function.slots[slot].align = function.slots[slot].align.max(align);
        }
    }
}
