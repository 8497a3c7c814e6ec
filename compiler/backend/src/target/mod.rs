//! What the compiler derives from a description: its registers, and the instructions that do each thing it needs.
//!
//! Values live in the general registers, or in those for floats. Flags, accumulators and pointer pairs are scratch: a value passes through them
//! only within one unit of code, so the allocator never separates a comparison from its jump.
//!
//! Only copies, calls and frames are derived at once. The rest waits until a program needs it.

mod accesses;
mod ahead;
mod aims;
mod catalogue;
mod conditions;
mod control;
mod encodings;
mod flags;
mod floats;
mod fused;
mod literals;
mod logic;
mod modes;
mod moves;
mod offers;
mod registers;
mod rules;
mod same_code;
mod services;
mod summary;
mod template;

use std::sync::{Arc, OnceLock};

use isakit_ir::{Calls, DataModel};
use isakit_ops::{Width, mask};
use isakit_source::Diagnostic;
use isakit_spec::{Endian, Machine, OperandKind, Platform};

pub use aims::Reach;
pub use control::{Convention, IndirectCall};
pub use encodings::Opcode;
pub use fused::{MAX_INPUTS, fusable_widths, trial_input};
pub use literals::LITERAL_SLOT;
pub use moves::Hop;
pub use registers::{Bank, Reg, RegSet, Registers, members};
pub use rules::{Goal, Rule};
pub use same_code::code_key;
pub use services::{COUNTER_BITS, Port};
pub use template::{Binding, Site, Template};

use crate::emit::Detours;
use crate::graph::Atom;

/// Ids depend on the order in which rules were needed, so nothing may be sorted by them.
pub type TemplateId = usize;

/// Two operands and a result, or a base, an index and a stored value.
const FEWEST_REGISTERS: usize = 3;

#[derive(Debug)]
pub struct Target {
    pub machine: Arc<Machine>,
    pub(crate) registers: Registers,
    pub(crate) templates: boxcar::Vec<Template>,
    pub(crate) control: control::Control,
    /// General registers that are set aside because even the nearest stack slot takes some to reach.
    pub(crate) frame_registers: usize,
    routes: moves::Routes,
    catalogue: Vec<catalogue::Entry>,
    modes: Vec<OnceLock<modes::ModeSet>>,
    tables: rules::Tables,
    branches: OnceLock<Vec<conditions::Branch>>,
    setting: OnceLock<conditions::FlagUsers>,
    choosing: OnceLock<conditions::FlagUsers>,
    floats: OnceLock<floats::Floats>,
    fusions: OnceLock<fused::Fusions>,
    services: OnceLock<services::Services>,
    indirect_call: OnceLock<Option<control::IndirectCall>>,
    detours: OnceLock<Detours>,
    idle: OnceLock<Option<isakit_spec::Instruction>>,
    literal_rule: OnceLock<Option<Rule>>,
    logic: OnceLock<logic::Logic>,
    shifts_right: OnceLock<bool>,
    is_position_independent: OnceLock<bool>,
}

impl Target {
    pub fn derive(machine: Arc<Machine>) -> Result<Target, Diagnostic> {
        Target::check_data_model(&machine)?;
        let registers = Registers::new(&machine);
        let mut target = Target {
            catalogue: catalogue::catalogue(&machine, &registers),
            modes: std::iter::repeat_with(OnceLock::new).take(machine.mode_sets()).collect(),
            machine,
            registers,
            templates: boxcar::Vec::new(),
            control: control::Control::default(),
            frame_registers: 0,
            routes: moves::Routes::default(),
            tables: rules::Tables::default(),
            branches: OnceLock::new(),
            setting: OnceLock::new(),
            choosing: OnceLock::new(),
            floats: OnceLock::new(),
            fusions: OnceLock::new(),
            services: OnceLock::new(),
            indirect_call: OnceLock::new(),
            detours: OnceLock::new(),
            idle: OnceLock::new(),
            literal_rule: OnceLock::new(),
            logic: OnceLock::new(),
            shifts_right: OnceLock::new(),
            is_position_independent: OnceLock::new(),
        };
        if target.registers.stack_pointer.is_empty() {
            return Err(target.lacks("stack pointer").help("name one with `stack_pointer` under `[abi]`"));
        }
        if target.registers.general == 0 {
            return Err(target.lacks("word-wide registers to keep values in"));
        }
        target.derive_routes();
        if target.route(Reg(0), Reg(0)).is_none() {
            return Err(target.lacks("way to copy one register to another"));
        }
        target.derive_control();
        target.frame_registers = crate::emit::registers_to_reach_stack(&target)?;
        Ok(target)
    }

    pub fn check_data_model(machine: &Machine) -> Result<(), Diagnostic> {
        let model = Target::data_model_of(machine);
        if model.word > 64 || model.pointer > 64 || !model.word.is_multiple_of(model.unit) {
            return Err(lacks(machine, "word of at most 64 bits that is a whole number of address units"));
        }
        Ok(())
    }

    pub fn data_model(&self) -> DataModel {
        Target::data_model_of(&self.machine)
    }

    pub fn data_model_of(machine: &Machine) -> DataModel {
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
            int: machine.abi.int,
            calls: machine.abi.platform.map(|platform| match platform {
                Platform::LinuxRiscV => Calls::RiscV { is_embedded: machine.is_embedded() },
                Platform::LinuxAArch64 => Calls::Aapcs64,
                Platform::LinuxX86_64 => Calls::SystemV,
            }),
            signed_char: machine.abi.platform.is_none_or(Platform::has_signed_char),
        }
    }

    /// The register counts that code can be compiled for.
    pub fn register_range(&self) -> std::ops::RangeInclusive<usize> {
        let pointer_words = self.data_model().pointer.div_ceil(self.machine.word) as usize;
        self.frame_registers + FEWEST_REGISTERS.max(2 * pointer_words + 1)..=self.registers.general
    }

    /// How far beyond all of memory a distance of this many bits reaches, if it reaches all.
    pub(crate) fn spare_reach(&self, bits: Width) -> Option<i128> {
        let machine = &self.machine;
        let spare = (1i128 << bits) / 2 - i128::from(machine.code().size);
        (machine.code_memory == machine.abi.data_memory && spare > 0).then_some(spare)
    }

    /// Whether any symbol's address can be made from its distance. Code then holds no absolute ones, and runs anywhere.
    pub(crate) fn is_position_independent(&self) -> bool {
        *self.is_position_independent.get_or_init(|| {
            self.rules(Goal::Number).iter().any(|rule| {
                let template = &self.templates[rule.template];
                let is_distance = |atom| {
                    let Some(Atom::Immediate(slot)) = atom else { return false };
                    matches!(self.bound(template, slot).kind, OperandKind::Immediate { bits, relative: Some(_), .. } if self.spare_reach(bits).is_some())
                };
                match template.outline.modes.map(|set| self.modes(set)) {
                    Some(set) => set.modes.iter().any(|mode| is_distance(set.graph.as_atom(mode.pattern))),
                    None => is_distance(template.graph.as_atom(rule.patterns[0])),
                }
            })
        })
    }

    /// Whether a word can be shifted right by a constant with no jump.
    pub fn shifts_right(&self) -> bool {
        *self.shifts_right.get_or_init(|| crate::select::can_halve(self))
    }

    pub(crate) fn detours(&self) -> &Detours {
        self.detours.get_or_init(|| Detours::derive(self))
    }

    pub(crate) fn idle(&self) -> Option<&isakit_spec::Instruction> {
        self.idle.get_or_init(|| self.machine.idle_instruction()).as_ref()
    }

    /// Address units in a word.
    pub(crate) fn word_units(&self) -> u64 {
        (self.machine.word / self.data_model().unit).into()
    }

    pub(crate) fn lacks(&self, what: &str) -> Diagnostic {
        lacks(&self.machine, what)
    }

    pub(crate) fn is_flag(&self, site: Site) -> bool {
        matches!(site, Site::Fixed(reg) if self.registers.bits(reg) == 1 && self.registers.is_scratch(reg))
    }
}

fn lacks(machine: &Machine, what: &str) -> Diagnostic {
    Diagnostic::new(format!("cannot compile for `{}`: it has no {what}", machine.name))
}

/// Pairs of operands that tell operators apart: scattered ones first, then every pair of edge values.
fn samples(width: Width) -> Vec<(u128, u128)> {
    let top = 1 << (width - 1);
    let edges = [0, 1, 2, top - 1, top, top + 1, mask(width) - 1, mask(width)];
    let scattered = |seed: u128| seed.wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835) >> (128 - width);
    let random = (1..25).map(|seed| (scattered(seed), scattered(if seed % 4 == 0 { seed } else { seed * seed + 7 })));
    random.chain(edges.into_iter().flat_map(|x| edges.map(|y| (x, y)))).collect()
}
