//! Call frame information: `.eh_frame` on a platform, whose tools look there first, and `.debug_frame` elsewhere.

use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry, FrameTable, Sections};
use gimli::{Encoding, Register};

use super::{DwarfSection, Subject};
use crate::FrameRule;

impl Subject<'_> {
    pub(super) fn write_frames(&self, sections: &mut Sections<DwarfSection>) -> gimli::write::Result<()> {
        let Some(common) = self.common_entry() else { return Ok(()) };
        let mut table = FrameTable::default();
        let common = table.add_cie(common);
        for function in self.program.frames.split_inclusive(|&(_, rule)| rule == FrameRule::End) {
            if let [(start, FrameRule::Start), rules @ .., (end, FrameRule::End)] = function
                && start < end
            {
                table.add_fde(common, self.function_entry(*start, *end, rules));
            }
        }
        match self.machine.abi.platform {
            Some(_) => table.write_eh_frame(&mut sections.eh_frame),
            None => table.write_debug_frame(&mut sections.debug_frame),
        }
    }

    /// The state on entry to any function. A machine with no stack has no frames.
    fn common_entry(&self) -> Option<CommonInformationEntry> {
        let machine = self.machine;
        let stack_pointer = Register(machine.dwarf_number(machine.abi.stack_pointer?)?);
        let (return_column, pushed) = (Register(machine.dwarf_return_column()), machine.dwarf_pushed_on_entry() as i32);
        // These sections have versions of their own: DWARF 5's `.debug_frame` is the fourth.
        let encoding = Encoding { version: if machine.abi.platform.is_some() { 1 } else { 4 }, ..self.encoding };
        let mut entry = CommonInformationEntry::new(encoding, 1, -1, return_column);
        if self.is_relocatable {
            entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        }
        entry.add_instruction(CallFrameInstruction::Cfa(stack_pointer, pushed));
        if pushed > 0 {
            entry.add_instruction(CallFrameInstruction::Offset(return_column, -pushed));
        }
        Some(entry)
    }

    fn function_entry(&self, start: u64, end: u64, rules: &[(u64, FrameRule)]) -> FrameDescriptionEntry {
        let mut entry = FrameDescriptionEntry::new(self.address(start), (end - start) as u32);
        let (mut distance, mut remembered) = (self.machine.dwarf_pushed_on_entry() as i32, Vec::new());
        for &(address, rule) in rules {
            let instruction = match rule {
                FrameRule::Start | FrameRule::End => continue,
                FrameRule::Base(register) => CallFrameInstruction::CfaRegister(Register(register)),
                FrameRule::Distance(units) | FrameRule::AddDistance(units) => {
                    distance = units.saturating_add(if rule == FrameRule::Distance(units) { 0 } else { distance });
                    CallFrameInstruction::CfaOffset(distance.max(-i32::MAX))
                }
                FrameRule::Saved(register, offset) => {
                    CallFrameInstruction::Offset(Register(register), offset.max(-i32::MAX))
                }
                FrameRule::Restored(register) => CallFrameInstruction::Restore(Register(register)),
                FrameRule::Lost(register) => CallFrameInstruction::Undefined(Register(register)),
                FrameRule::Remember => {
                    remembered.push(distance);
                    CallFrameInstruction::RememberState
                }
                FrameRule::Recall => {
                    let Some(earlier) = remembered.pop() else { continue };
                    distance = earlier;
                    CallFrameInstruction::RestoreState
                }
            };
            entry.add_instruction((address - start) as u32, instruction);
        }
        entry
    }
}
