//! Copies between registers that are to happen all at once.

use isakit_assembler::Role;
use smallvec::SmallVec;

use super::{Failure, Instruction, Snippet, Writer};
use crate::target::{Reg, members};

/// Each is `(to, from)`.
pub type Copies = SmallVec<[(Reg, Reg); 4]>;

impl Writer<'_, '_> {
    /// Does all the copies as if at once.
    pub(super) fn copy_all(&mut self, mut copies: Copies) -> Result<(), Failure> {
        let target = self.context.target;
        copies.retain(|copy| copy.0 != copy.1);
        // Those that pass through scratch registers go before those that fill them.
        copies.sort_by_key(|&(to, from)| {
            target.route(from, to).is_some_and(|route| target.spoilt_by(route).next().is_none())
        });
        let mut set_aside = None;
        let mut filled: SmallVec<[Reg; 4]> = SmallVec::new();
        while !copies.is_empty() {
            if let Some(index) = copies.iter().position(|copy| copies.iter().all(|other| other.1 != copy.0)) {
                let (to, from) = copies.remove(index);
                let precious: SmallVec<[Reg; 8]> =
                    filled.iter().copied().chain(copies.iter().map(|copy| copy.1)).collect();
                self.copy(to, from, &precious)?;
                filled.push(to);
                continue;
            }
            // Only cycles are left. One is opened with a free register, or else through memory.
            self.restore(set_aside.take())?;
            let (to, from) = copies[0];
            if let Some(free) = members(self.usable(target.registers.bank(from)) & !self.busy).next() {
                self.copy(free, from, &filled)?;
                copies[0].1 = free;
            } else {
                let slot = self.context.frame.emergency_slot().ok_or(Failure::NeedsEmergencySlot)?;
                self.spill_code(Snippet::Store(from, slot), Role::SpillStore)?;
                set_aside = Some(Snippet::Load(to, slot));
                copies.remove(0);
            }
        }
        self.restore(set_aside)
    }

    fn restore(&mut self, set_aside: Option<Snippet>) -> Result<(), Failure> {
        set_aside.map_or(Ok(()), |load| self.spill_code(load, Role::SpillLoad))
    }

    fn copy(&mut self, to: Reg, from: Reg, precious: &[Reg]) -> Result<(), Failure> {
        let (target, value) = (self.context.target, self.contents[from.index()]);
        if self.contents[to.index()] == value {
            return Ok(());
        }
        let others = (target.registers.allocated..self.contents.len()).filter(|&index| self.contents[index] == value);
        let routes = std::iter::once(from)
            .chain(others.map(|index| Reg(index as u32)))
            .filter_map(|source| Some((source, target.route(source, to)?)));
        let safe = routes.filter(|found| target.spoilt_by(found.1).all(|reg| !precious.contains(&reg)));
        let names = &target.registers.names;
        let (mut source, route) = safe.min_by_key(|found| found.1.cost).ok_or_else(|| {
            target.lacks(&format!(
                "way to copy `{}` to `{}` that leaves other operands alone",
                names[from.index()],
                names[to.index()]
            ))
        })?;
        for hop in &route.hops {
            let destination = hop.through.unwrap_or(to);
            self.push(Instruction::copy(target, hop, destination, source, self.span));
            (self.contents[destination.index()], source) = (value, destination);
        }
        Ok(())
    }
}
