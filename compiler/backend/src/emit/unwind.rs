//! The rules by which a debugger finds a function's caller, as its prologue and epilogues change them.

use isakit_assembler::FrameRule;
use isakit_spec::{Endian, RegisterId};

use super::frame::Frame;
use crate::target::{Reg, Target};

/// What holds at a function's first instruction, beyond what [`FrameRule::Start`] implies.
pub fn on_entry(target: &Target, frame: &Frame, is_outermost: bool) -> Vec<FrameRule> {
    let (machine, mut rules) = (&target.machine, vec![FrameRule::Start]);
    let is_implied = frame.pushed == machine.dwarf_pushed_on_entry();
    rules.extend((!is_implied).then(|| stack_depth(target, frame, 0)));
    if is_outermost {
        rules.push(caller_is_lost(target));
    } else if machine.abi.link.is_none() && !is_implied {
        let address_units = machine.code().address.div_ceil(machine.data().unit).into();
        // An address that does not fill what was pushed lies at its least significant end.
        let below = if machine.data().endian == Endian::Big { frame.pushed.min(address_units) } else { frame.pushed };
        rules.push(FrameRule::Saved(machine.dwarf_return_column(), -(below as i32)));
    }
    rules
}

/// The stack pointer stands this far below where it did on entry.
pub fn stack_depth(target: &Target, frame: &Frame, depth: u64) -> FrameRule {
    (depth + frame.pushed).try_into().map_or(caller_is_lost(target), FrameRule::Distance)
}

pub fn caller_is_lost(target: &Target) -> FrameRule {
    FrameRule::Lost(target.machine.dwarf_return_column())
}

/// The rule that holds once `frame.saved[index]` has been stored, if that is the last unit of a register.
pub fn saved(target: &Target, frame: &Frame, index: usize) -> Option<FrameRule> {
    let (machine, (id, units)) = (&target.machine, register_ending_at(target, &frame.saved, index)?);
    // A register that does not fill its words lies at their least significant end.
    let spare_bits = (units as u32 * machine.word).saturating_sub(machine.registers[id].bits);
    let skipped = if machine.data().endian == Endian::Big { spare_bits / machine.data().unit } else { 0 };
    let below = frame.incoming() - frame.saved_slot(index + 1 - units) - u64::from(skipped);
    Some(FrameRule::Saved(machine.dwarf_number(id)?, -i32::try_from(below).ok()?))
}

/// The rules that hold once every saved register has been loaded.
pub fn restored(target: &Target, frame: &Frame) -> impl Iterator<Item = FrameRule> {
    let registers = (0..frame.saved.len()).filter_map(|index| register_ending_at(target, &frame.saved, index));
    registers.filter_map(|(id, _)| target.machine.dwarf_number(id)).map(FrameRule::Restored)
}

/// A register and its number of units. The link's come first in a frame, and every other has one.
fn register_ending_at(target: &Target, saved: &[Reg], index: usize) -> Option<(RegisterId, usize)> {
    let (abi, link) = (&target.machine.abi, &target.registers.link);
    if link.contains(&saved[index]) {
        return abi.link.filter(|_| index + 1 == link.len()).map(|id| (id, link.len()));
    }
    abi.allocate.iter().find(|&&id| target.registers.regs(id) == [saved[index]]).map(|&id| (id, 1))
}
