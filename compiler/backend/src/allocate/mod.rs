//! Register allocation: spill on SSA until pressure fits, then coalesce and colour.
//!
//! Fixed registers never constrain a value's colour. A unit copies to and from them itself, so they are only hints to
//! the values involved and clobbers to the rest.

mod again;
mod check;
mod colour;
mod conflicts;
mod interference;
mod liveness;
mod ranges;
mod recolour;
mod reorder;
mod slots;
mod spill;

use isakit_source::Diagnostic;

pub use again::Attempt;
pub use check::check;
pub use conflicts::{Coloured, Conflicts, conflicts};
pub use ranges::{LiveRange, live_ranges};
pub use reorder::{Objects, Place, reorder};

use crate::flow::Flow;
use crate::mir::{Function, Loc, VReg};
use crate::target::{Bank, Reg, RegSet, Target};
use interference::Interference;
use liveness::{Distances, Liveness};
use spill::{Problem, Restriction};

#[derive(Default)]
pub struct Allocation {
    /// With its spill code, and the same blocks as before.
    pub function: Function,
    pub colours: Vec<Reg>,
    pub slots: u32,
    /// What each name stands for: itself, or an earlier one.
    values: Vec<VReg>,
    /// For each block, the registers that hold something when it ends.
    pub live_out: Vec<RegSet>,
}

impl Allocation {
    /// The value of the function before allocation that a name holds.
    pub fn value_named(&self, mut name: VReg) -> VReg {
        while self.values[name.index()] != name {
            name = self.values[name.index()];
        }
        name
    }

    pub fn register(&self, loc: Loc) -> Reg {
        match loc {
            Loc::Virtual(vreg) => self.colours[vreg.index()],
            Loc::Physical(reg) => reg,
        }
    }
}

pub fn allocate(
    target: &Target,
    function: &Function,
    allowed: RegSet,
    returns_twice: bool,
) -> Result<Allocation, Diagnostic> {
    let flow = &Flow::of(function);
    let liveness = &Liveness::new(function, flow);
    let slots = &slots::Slots::new(function, flow, liveness, returns_twice);
    let mut restrictions = vec![Restriction::None; function.vregs as usize];
    let too_few = |needed: usize| {
        let needed = needed + target.frame_registers;
        Diagnostic::new(format!("too few registers: this program needs at least {needed} on `{}`", target.machine.name))
    };
    loop {
        let problem = Problem { target, function, flow, liveness, slots, allowed, restrictions: &restrictions };
        let mut spilled = spill::spill(&problem).map_err(too_few)?;
        let liveness = Liveness::new(&spilled.function, flow);
        let graph = Interference::new(target, &spilled.function, flow, &liveness);
        let crowds = match colour::colour(&graph, allowed) {
            Ok(mut colours) => {
                recolour::recolour(&graph, &mut colours);
                let registers =
                    |live: &Distances| live.iter().fold(0, |set, live| set | 1 << colours[live.0.index()].0);
                let live_out = liveness.live_out.iter().map(registers).collect();
                let slots = slots.assign(&mut spilled.function, function, flow);
                return Ok(Allocation { function: spilled.function, colours, slots, values: spilled.values, live_out });
            }
            Err(crowds) => crowds,
        };
        // Pressure fits, so only values that must avoid clobbered registers can be to blame. Keep one of each crowd less.
        let before = restrictions.clone();
        for crowd in crowds {
            let values =
                crowd.iter().map(|name| (spilled.values[name.index()].index(), graph.vertices[name.index()].forbidden));
            let candidates =
                values.filter(|&(value, _)| before.get(value).is_some_and(|&level| level < Restriction::OnlyWhileUsed));
            if let Some((value, _)) = candidates.min_by_key(|&(value, forbidden)| {
                (before[value], forbidden & allowed & target.registers.all_of(function.bank(VReg(value as u32))) == 0)
            }) {
                restrictions[value] = if before[value] == Restriction::None {
                    Restriction::NotAcrossClobbers
                } else {
                    Restriction::OnlyWhileUsed
                };
            }
        }
        if restrictions == before {
            return Err(too_few((allowed & target.registers.all_of(Bank::General)).count_ones() as usize + 1));
        }
    }
}
