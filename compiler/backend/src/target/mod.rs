//! What the compiler derives from a description: its registers, and the instructions that do each thing it needs.
//!
//! Values live in the general registers. Flags, accumulators and pointer pairs are scratch: a value passes through them
//! only within one unit of code, so the allocator never separates a comparison from its jump.

mod control;
mod flags;
mod moves;
mod registers;
mod rules;
mod services;
mod summary;
mod template;

use std::sync::Arc;

use isakit_ir::DataModel;
use isakit_ops::{Width, mask};
use isakit_source::Diagnostic;
use isakit_spec::{Endian, Machine, MemoryId};
use rustc_hash::FxHashMap;

pub use control::Convention;
pub use moves::Hop;
pub use registers::{Reg, RegSet, Registers, members};
pub use rules::{Goal, Rule};
pub use services::{COUNTER_BITS, Port};
pub use template::{Binding, Site, Template};

use crate::graph::WordGraph;

pub type TemplateId = usize;

/// Two operands and a result, or a base, an index and a stored value.
const FEWEST_REGISTERS: usize = 3;

#[derive(Debug)]
pub struct Target {
    pub machine: Arc<Machine>,
    pub(crate) registers: Registers,
    pub(crate) patterns: WordGraph,
    pub(crate) templates: Vec<Template>,
    pub(crate) control: control::Control,
    /// General registers that are set aside because even the nearest stack slot takes some to reach.
    pub(crate) frame_registers: usize,
    routes: moves::Routes,
    rules: FxHashMap<Goal, Vec<Rule>>,
    devices: FxHashMap<Port, (MemoryId, u64)>,
}

impl Target {
    pub fn derive(machine: Arc<Machine>) -> Result<Target, Diagnostic> {
        let registers = Registers::new(&machine);
        let mut target = Target {
            patterns: WordGraph::new(machine.word),
            machine,
            registers,
            templates: Vec::new(),
            control: control::Control::default(),
            frame_registers: 0,
            routes: moves::Routes::default(),
            rules: FxHashMap::default(),
            devices: FxHashMap::default(),
        };
        let model = target.data_model();
        if model.word > 64 || model.pointer > 64 || !model.word.is_multiple_of(model.unit) {
            return Err(target.lacks("word of at most 64 bits that is a whole number of address units"));
        }
        if target.registers.stack_pointer.is_empty() {
            return Err(target.lacks("stack pointer").help("name one with `stack_pointer` under `[abi]`"));
        }
        if target.registers.general == 0 {
            return Err(target.lacks("word-wide registers to keep values in"));
        }
        target.templates = template::templates(&target.machine, &target.registers, &mut target.patterns);
        target.derive_routes();
        if target.route(Reg(0), Reg(0)).is_none() {
            return Err(target.lacks("way to copy one register to another"));
        }
        target.derive_rules();
        target.derive_flag_rules();
        target.derive_control();
        target.derive_services();
        // Cheapest first, and of equals those that leave least to compute, so that a search can stop early.
        let inputs = |rule: &Rule| target.templates[rule.template].reads.len();
        target.rules.values_mut().for_each(|rules| rules.sort_by_key(|rule| (rule.cost, inputs(rule))));
        target.frame_registers = crate::emit::registers_to_reach_stack(&target)?;
        Ok(target)
    }

    pub fn data_model(&self) -> DataModel {
        let machine = &self.machine;
        let data = &machine.memories[machine.abi.data_memory];
        // A pointer is padded to a width that machines load and store.
        let padded = |bits: Width| match bits < machine.word {
            true => bits.next_power_of_two().next_multiple_of(data.unit).min(machine.word),
            false => bits.next_multiple_of(machine.word),
        };
        DataModel {
            unit: data.unit,
            word: machine.word,
            pointer: padded(data.address),
            code_pointer: padded(machine.code().address),
            big_endian: data.endian == Endian::Big,
        }
    }

    /// The register counts that code can be compiled for.
    pub fn register_range(&self) -> std::ops::RangeInclusive<usize> {
        let pointer_words = self.data_model().pointer.div_ceil(self.machine.word) as usize;
        self.frame_registers + FEWEST_REGISTERS.max(2 * pointer_words + 1)..=self.registers.general
    }

    pub(crate) fn rules(&self, goal: Goal) -> &[Rule] {
        self.rules.get(&goal).map_or(&[], Vec::as_slice)
    }

    /// Address units in a word.
    pub(crate) fn word_units(&self) -> u64 {
        (self.machine.word / self.data_model().unit).into()
    }

    pub(crate) fn lacks(&self, what: &str) -> Diagnostic {
        Diagnostic::new(format!("cannot compile for `{}`: it has no {what}", self.machine.name))
    }

    fn is_flag(&self, site: Site) -> bool {
        matches!(site, Site::Fixed(reg) if self.registers.bits(reg) == 1 && self.registers.is_scratch(reg))
    }

    fn has_free_number(&self, id: TemplateId) -> bool {
        self.templates[id].bindings.contains(&Binding::Number)
    }
}

/// Pairs of operands that tell operators apart: scattered ones first, then every pair of edge values.
fn samples(width: Width) -> Vec<(u128, u128)> {
    let top = 1 << (width - 1);
    let edges = [0, 1, 2, top - 1, top, top + 1, mask(width) - 1, mask(width)];
    let scattered = |seed: u128| seed.wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835) >> (128 - width);
    let random = (1..25).map(|seed| (scattered(seed), scattered(if seed % 4 == 0 { seed } else { seed * seed + 7 })));
    random.chain(edges.into_iter().flat_map(|x| edges.map(|y| (x, y)))).collect()
}
