//! Which accesses may touch the same memory.
//!
//! An address that is a global's or a slot's plus anything stays within that object. An object whose address is put to
//! any other use has escaped, and any pointer of unknown origin may name it. Each global is an alias class, so that
//! what a call reads and writes is a set of classes.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{
    Block, DataModel, Def, EffectData, EffectKind, Field, Function, FunctionId, GlobalId, Intrinsic, Linkage, Module,
    Slot, Space, Symbol, Value,
};
use isakit_ops::{Op, mask};

use crate::pipeline::Context;

/// A set of alias classes. Globals share bits if there are very many, which only makes them seem to alias.
type Classes = u128;

/// The class of escaped slots, and of memory that is no object of the program's.
const OTHER: Classes = 1;

fn class_of(global: GlobalId) -> Classes {
    2 << (global.as_u32() % (Classes::BITS - 1))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Object {
    Global(GlobalId),
    Slot(Slot),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Footprint {
    reads: Classes,
    writes: Classes,
}

const EVERYTHING: Footprint = Footprint { reads: Classes::MAX, writes: Classes::MAX };

/// What is known of memory across a module.
pub(crate) struct MemoryFacts {
    /// What a pointer of unknown origin may name.
    shared: Classes,
    /// The globals that may come to differ from their first value.
    changing: EntitySet<GlobalId>,
    footprints: SecondaryMap<FunctionId, Footprint>,
}

impl MemoryFacts {
    /// `order` is what is reached.
    pub fn new(module: &Module, order: &[FunctionId]) -> MemoryFacts {
        let mut escaped = EntitySet::new();
        for (id, global) in &module.globals {
            escaped.extend((global.linkage != Linkage::Internal || global.siting.is_kept).then_some(id));
            escaped.extend(global.initial.iter().filter_map(|initial| match initial.address? {
                Symbol::Global(id) => Some(id),
                Symbol::Function(_) => None,
            }));
        }
        let origins: Vec<Origins> = order.iter().map(|&id| Origins::new(&module.functions[id])).collect();
        escaped.extend(origins.iter().flat_map(|origins| origins.escaped_globals.iter().copied()));
        let shared = escaped.iter().map(class_of).fold(OTHER, |all, class| all | class);
        let mut facts = MemoryFacts { shared, changing: escaped, footprints: SecondaryMap::new() };
        for (&id, origins) in order.iter().zip(&origins) {
            facts.footprints[id] = facts.own_footprint(&module.functions[id], origins);
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &id in order {
                for callee in module.functions[id].callees() {
                    let (old, added) = (facts.footprints[id], facts.footprints[callee]);
                    facts.footprints[id] =
                        Footprint { reads: old.reads | added.reads, writes: old.writes | added.writes };
                    changed |= facts.footprints[id] != old;
                }
            }
        }
        facts
    }

    /// What a function touches outside its own frame, apart from through its calls.
    fn own_footprint(&mut self, function: &Function, origins: &Origins) -> Footprint {
        // An import may call any export, and so may whatever replaces a weak function.
        let is_unknown =
            function.linkage == Linkage::Import || function.traits.is_weak && function.linkage == Linkage::Export;
        let mut footprint = if is_unknown || function.traits.is_barrier { EVERYTHING } else { Footprint::default() };
        for effect in function.placed_effects() {
            let object = effect.memory_access().and_then(|(_, address, _)| origins.objects[address]);
            let classes = match object {
                Some(Object::Global(id)) => class_of(id),
                Some(Object::Slot(_)) => 0,
                None => self.shared,
            };
            match effect.kind {
                kind if kind.runs_unknown_code() => footprint = EVERYTHING,
                EffectKind::Load(_) => footprint.reads |= classes,
                EffectKind::Store(_) => footprint.writes |= classes,
                EffectKind::Intrinsic(Intrinsic::SystemCall) => {
                    footprint = Footprint { reads: footprint.reads | classes, writes: footprint.writes | classes };
                }
                _ => {}
            }
            if let (EffectKind::Store(_), Some(Object::Global(id))) = (effect.kind, object) {
                self.changing.insert(id);
            }
        }
        footprint
    }

    pub(super) fn may_change(&self, global: GlobalId) -> bool {
        self.changing.contains(global)
    }
}

/// The object that each value of a function points into, and the objects whose addresses go elsewhere.
#[derive(Default)]
pub(crate) struct Origins {
    objects: SecondaryMap<Value, Option<Object>>,
    escaped_globals: Vec<GlobalId>,
    escaped_slots: EntitySet<Slot>,
}

/// The object that each address is known to point into.
pub fn objects_of(function: &Function) -> SecondaryMap<Value, Option<Object>> {
    Origins::new(function).objects
}

impl Origins {
    pub(super) fn new(function: &Function) -> Origins {
        let mut origins = Origins { objects: function.per_value(), ..Origins::default() };
        let uses = function.use_counts();
        for (value, data) in function.values.iter().filter(|&(value, _)| uses[value] > 0) {
            origins.objects[value] = match data.def {
                Def::Address(Symbol::Global(id)) => Some(Object::Global(id)),
                Def::SlotAddress(slot) => Some(Object::Slot(slot)),
                Def::Op(op, [x, y, _]) => match (op, origins.objects[x], origins.objects[y]) {
                    (Op::Add | Op::Sub, Some(object), None) | (Op::Add, None, Some(object)) => Some(object),
                    _ if op.is_comparison() => None,
                    _ => {
                        function.operands(value).iter().for_each(|&operand| origins.escape(operand));
                        None
                    }
                },
                _ => None,
            };
        }
        for effect in function.placed_effects() {
            let addresses = usize::from(effect.memory_access().is_some());
            effect.args[addresses..].iter().for_each(|&arg| origins.escape(arg));
        }
        function.blocks.values().flat_map(|block| block.terminator.uses()).for_each(|value| origins.escape(value));
        origins
    }

    fn escape(&mut self, value: Value) {
        match self.objects[value] {
            Some(Object::Global(id)) => self.escaped_globals.push(id),
            Some(Object::Slot(slot)) => drop(self.escaped_slots.insert(slot)),
            None => {}
        }
    }
}

/// The units that an access touches.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub object: Option<Object>,
    pub base: Value,
    pub offset: u128,
    pub size: u64,
    pub space: Space,
    pub volatile: bool,
    field: Option<Field>,
    classes: Classes,
}

impl Location {
    /// How far into this one the other starts, if it lies wholly within.
    pub fn place_of(&self, other: &Location) -> Option<u64> {
        let start =
            other.offset.checked_sub(self.offset).filter(|_| (self.base, self.space) == (other.base, other.space))?;
        (start.checked_add(other.size.into())? <= self.size.into()).then_some(start as u64)
    }

    pub fn is_same(&self, other: &Location) -> bool {
        (self.base, self.offset, self.size, self.space) == (other.base, other.offset, other.size, other.space)
    }
}

/// Answers questions about the accesses of one function.
pub(super) struct Aliasing<'a> {
    facts: Option<&'a MemoryFacts>,
    pub model: DataModel,
    origins: &'a Origins,
    shared: Classes,
}

/// What an effect may read, or what it may write.
#[derive(Clone, Copy)]
pub(super) enum Touch {
    Location(Location),
    Classes(Classes),
}

impl<'a> Aliasing<'a> {
    pub fn new(function: &Function, context: &Context<'a>) -> Aliasing<'a> {
        let origins = context.analyses.origins.get_or_init(|| Origins::new(function));
        // A rewrite since the module was analysed may have hidden the origin of an address.
        let shared = origins.escaped_globals.iter().fold(context.memory.shared, |all, &id| all | class_of(id));
        Aliasing { facts: Some(context.memory), model: context.module.model, origins, shared }
    }

    /// With nothing known of the rest of the module.
    pub fn alone(origins: &'a Origins, model: DataModel) -> Aliasing<'a> {
        Aliasing { facts: None, model, origins, shared: Classes::MAX }
    }

    /// Whether a pointer of unknown origin may name a global.
    pub fn is_shared(&self, global: GlobalId) -> bool {
        self.shared & class_of(global) != 0
    }

    pub fn location(&self, function: &Function, effect: &EffectData) -> Option<Location> {
        let (access, address, value) = effect.memory_access()?;
        let (object, (base, offset)) = (self.origins.objects[address], function.base_and_offset(address));
        let classes = match object {
            Some(Object::Global(id)) => class_of(id),
            Some(Object::Slot(slot)) => Classes::from(self.has_escaped(slot)) * OTHER,
            None => self.shared,
        };
        let size = self.model.size_of(function.values[value].width);
        Some(Location {
            object,
            base,
            offset,
            size,
            space: access.space,
            volatile: access.volatile,
            field: access.field,
            classes,
        })
    }

    pub fn has_escaped(&self, slot: Slot) -> bool {
        self.origins.escaped_slots.contains(slot)
    }

    pub fn reads(&self, function: &Function, effect: &EffectData) -> Option<Touch> {
        match effect.kind {
            EffectKind::Load(_) => self.location(function, effect).map(Touch::Location),
            _ => self.footprint(effect).map(|footprint| Touch::Classes(footprint.reads)),
        }
    }

    pub fn writes(&self, function: &Function, effect: &EffectData) -> Option<Touch> {
        match effect.kind {
            EffectKind::Store(_) => self.location(function, effect).map(Touch::Location),
            _ => self.footprint(effect).map(|footprint| Touch::Classes(footprint.writes)),
        }
    }

    /// All that some blocks may write. If that is too many locations to search, it is given by class and by slot.
    pub fn written_in(&self, function: &Function, blocks: &[Block]) -> Vec<Touch> {
        let effects = blocks.iter().flat_map(|&block| &function.blocks[block].effects);
        let mut touches: Vec<Touch> =
            effects.filter_map(|&effect| self.writes(function, &function.effects[effect])).collect();
        if touches.len() > super::MAX_TRACKED {
            let mut all = 0;
            let mut slots = EntitySet::new();
            touches.retain_mut(|touch| match touch {
                Touch::Location(location @ Location { object: Some(Object::Slot(_)), .. }) => {
                    (location.size, location.field) = (u64::MAX, None);
                    matches!(location.object, Some(Object::Slot(slot)) if slots.insert(slot))
                }
                Touch::Location(Location { classes, .. }) | Touch::Classes(classes) => {
                    all |= *classes;
                    false
                }
            });
            touches.push(Touch::Classes(all));
        }
        touches
    }

    pub fn may_touch(&self, touch: &Touch, b: &Location) -> bool {
        let a = match touch {
            Touch::Classes(classes) => return classes & b.classes != 0,
            Touch::Location(location) => location,
        };
        let starts_within =
            |a: &Location, b: &Location| a.offset.wrapping_sub(b.offset) & mask(self.model.pointer) < b.size.into();
        match (a.object, b.object, a.field, b.field) {
            // On a machine with one memory, code and data may be the same.
            _ if a.space != b.space => a.classes & b.classes != 0,
            _ if a.base == b.base => starts_within(a, b) || starts_within(b, a),
            (_, _, Some(x), Some(y)) if x.record_size == y.record_size && are_apart(x, a.size, y, b.size) => false,
            (Some(x), Some(y), ..) => x == y,
            _ => a.classes & b.classes != 0,
        }
    }

    fn footprint(&self, effect: &EffectData) -> Option<Footprint> {
        match effect.kind {
            kind if kind.runs_unknown_code() => Some(EVERYTHING),
            EffectKind::Call(callee) => Some(self.facts.map_or(EVERYTHING, |facts| facts.footprints[callee])),
            EffectKind::Intrinsic(Intrinsic::SystemCall) => Some(Footprint { reads: self.shared, writes: self.shared }),
            _ => None,
        }
    }
}

fn are_apart(a: Field, a_size: u64, b: Field, b_size: u64) -> bool {
    u64::from(a.offset) + a_size <= b.offset.into() || u64::from(b.offset) + b_size <= a.offset.into()
}
