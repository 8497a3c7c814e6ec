//! Says where variables are, for a debugger. It only reads the finished code, so it cannot change it.
//!
//! An instruction's point tells which value each variable has there ([`history`]), and [`holdings`] which register or
//! spill slot has that value. Whatever either is unsure of is optimised out.

mod function;
mod history;
mod holdings;
mod places;
mod scopes;

use std::sync::Arc;

use isakit_assembler::declarations::{Declarations, Declared, Holder, Location, Mark, Place, Variable};
use isakit_ir::debug::Declaration;
use isakit_ir::{Function, Global, GlobalId, Linkage, Module};
use isakit_source::types::Type;

pub use function::Describer;
pub use history::History;
pub use holdings::Holdings;

use crate::emit::Frame;
use crate::mir;
use crate::output::Output;
use crate::target::Target;

/// A global that no code uses takes no memory. Up to this size, its value is in its description.
const MAX_UNUSED_GLOBAL: u64 = 4096;

/// A function at the end of the back end.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub target: &'a Target,
    pub function: &'a Function,
    pub selected: &'a mir::Function,
    pub frame: &'a Frame,
}

/// Whether stores to slots were removed anywhere in a program.
#[derive(Clone, Copy)]
pub struct Staleness {
    some_slot: bool,
    /// It is not known which.
    any_slot: bool,
}

/// The declarations of the module being written.
#[derive(Default)]
pub struct Catalogue {
    pub declarations: Declarations,
    /// The source of each of its tables of types.
    tables: Vec<Arc<[Type]>>,
    marks: Mark,
}

impl Staleness {
    pub fn of(module: &Module) -> Staleness {
        let lost = || module.functions.values().map(|function| &function.debugging.lost_stores);
        let any_slot = lost().any(|lost| lost.any_slot);
        Staleness { some_slot: any_slot || lost().any(|lost| lost.own_slots), any_slot }
    }
}

impl Catalogue {
    fn new_mark(&mut self) -> Mark {
        self.marks += 1;
        self.marks - 1
    }
}

impl Output {
    /// Declares a module's globals, and gives a mark for the start of each of those that are `reached`, which is sorted.
    pub fn declare_globals(&mut self, module: &Module, reached: &[GlobalId]) -> Vec<Mark> {
        let marks: Vec<Mark> = reached.iter().map(|_| self.catalogue.new_mark()).collect();
        let lost = module.functions.values().flat_map(|function| &function.debugging.lost_stores.globals);
        let lost: rustc_hash::FxHashSet<_> = lost.collect();
        for (id, global) in module.globals.iter().filter(|global| global.1.linkage != Linkage::Import) {
            let Some(declaration) = &global.declaration else { continue };
            let location = match reached.binary_search(&id) {
                _ if lost.contains(&id) => None,
                Ok(index) => Some(Location::Static(marks[index])),
                Err(_) => first_value(global, module.model.unit).map(Location::Fixed),
            };
            let (declared, location) = (self.declare(declaration), location.unwrap_or(Location::Moving(Vec::new())));
            self.catalogue.declarations.globals.push(Variable { declared, is_parameter: false, location });
        }
        marks
    }

    fn declare(&mut self, Declaration { name, span, types, ty }: &Declaration) -> Declared {
        let Catalogue { declarations, tables, .. } = &mut self.catalogue;
        let table = tables.iter().position(|known| Arc::ptr_eq(known, types)).unwrap_or_else(|| {
            tables.push(types.clone());
            declarations.types.push(types.to_vec());
            tables.len() - 1
        });
        Declared { name: name.clone(), line: self.line(*span), ty: ty.map(|index| (table as u32, index)) }
    }
}

fn first_value(global: &Global, unit: u32) -> Option<Place> {
    let scalars = global.initial.iter().map(|initial| {
        let (units, bits) = (initial.width / unit, initial.bits);
        let holder = if initial.address.is_some() { Holder::Nothing } else { Holder::Constant { units, bits } };
        (initial.offset, units.into(), holder)
    });
    let zeros = |units| Holder::Constant { units: units as u32, bits: 0 };
    (global.size <= MAX_UNUSED_GLOBAL).then(|| Place::Pieces(fill_gaps(scalars, global.size, zeros)))
}

/// Sizes and holders that cover `whole` units, from pieces that have an offset too.
fn fill_gaps(
    pieces: impl Iterator<Item = (u64, u64, Holder)>,
    whole: u64,
    filler: impl Fn(u64) -> Holder,
) -> Vec<(u64, Holder)> {
    let (mut filled, mut end) = (Vec::new(), 0);
    for (offset, size, holder) in pieces.chain([(whole, 0, Holder::Nothing)]) {
        filled.extend((offset > end).then(|| (offset - end, filler(offset - end))));
        filled.extend((size > 0).then_some((size, holder)));
        end = offset + size;
    }
    filled
}
