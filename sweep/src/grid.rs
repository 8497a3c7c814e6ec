//! The points of a study, in a fixed order that needs no machine to be loaded.
//!
//! A **variant** is a machine with one value of each axis. Slots are numbered by variant, level, register count and
//! program, the last fastest, so a range of them holds few machines and every program.

use std::ops::Range;

use isakit_source::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::{RegisterCounts, Study};

pub const MAX_POINTS: usize = 200_000;
/// How many points a slot of `all` register counts stands for, when they are held against the limit.
const USUAL_REGISTER_COUNTS: usize = 32;

pub struct Grid {
    axis_lengths: Vec<usize>,
    pub variants: usize,
    levels: usize,
    /// A count is absent if it depends on the machine.
    registers: Vec<Option<usize>>,
    /// For each program, whether levels and register counts mean anything to it.
    compiles: Vec<bool>,
}

/// Points sort in the order of a report's rows. All but the register count are indexes into the study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Point {
    pub program: usize,
    pub design: Design,
}

/// All of a point but its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Design {
    pub variant: usize,
    /// None if the program has nothing to compile.
    pub level: Option<usize>,
    /// Keeps register counts in the order in which they were listed.
    pub position: usize,
    pub registers: Option<usize>,
}

impl Grid {
    pub fn new(study: &Study, compiles: Vec<bool>) -> Result<Grid, Diagnostic> {
        let registers = match &study.registers {
            RegisterCounts::Listed(counts) => counts.iter().copied().map(Some).collect(),
            _ => vec![None],
        };
        let axis_lengths = Vec::from_iter(study.axes.iter().map(|axis| axis.values.len()));
        let variants = axis_lengths.iter().fold(study.isas.len(), |product, &length| product.saturating_mul(length));
        let counts = if study.registers == RegisterCounts::All { USUAL_REGISTER_COUNTS } else { registers.len() };
        if [study.levels.len(), counts, compiles.len()].into_iter().fold(variants, usize::saturating_mul) > MAX_POINTS {
            return Err(Diagnostic::new(format!("this sweep has more than the limit of {MAX_POINTS} points"))
                .help("give fewer programs, machines, values, levels or register counts"));
        }
        Ok(Grid { axis_lengths, variants, levels: study.levels.len(), registers, compiles })
    }

    pub fn slots(&self) -> usize {
        self.variants * self.slots_per_variant()
    }

    pub fn slots_per_variant(&self) -> usize {
        self.levels * self.registers.len() * self.compiles.len()
    }

    pub fn variants_of(&self, isa: usize) -> Range<usize> {
        let count: usize = self.axis_lengths.iter().product();
        isa * count..(isa + 1) * count
    }

    /// The variant's machine, and its value on each axis.
    pub fn choices(&self, mut variant: usize) -> (usize, Vec<usize>) {
        let mut values = vec![0; self.axis_lengths.len()];
        for (value, length) in values.iter_mut().zip(&self.axis_lengths).rev() {
            (variant, *value) = (variant / length, variant % length);
        }
        (variant, values)
    }

    /// A program with nothing to compile fills only the first of its slots on each variant.
    pub fn point(&self, slot: usize) -> Option<Point> {
        let (rest, program) = (slot / self.compiles.len(), slot % self.compiles.len());
        let (rest, position) = (rest / self.registers.len(), rest % self.registers.len());
        let (variant, level) = (rest / self.levels, rest % self.levels);
        let design = match self.compiles[program] {
            true => Design { variant, level: Some(level), position, registers: self.registers[position] },
            false if (level, position) == (0, 0) => Design::plain(variant),
            false => return None,
        };
        Some(Point { program, design })
    }
}

impl Design {
    pub fn plain(variant: usize) -> Design {
        Design { variant, level: None, position: 0, registers: None }
    }
}
