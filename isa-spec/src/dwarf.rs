//! The numbers by which DWARF names a machine's registers.
//!
//! A platform numbers the registers of the stack pointer's file. Any other machine numbers all of its registers in the
//! order of their declaration, views included, so a stack pointer or link that is made of several has one number.

use crate::{Machine, RegisterId};

impl Machine {
    pub fn dwarf_number(&self, id: RegisterId) -> Option<u16> {
        let Some(platform) = self.abi.platform else { return id.as_u32().try_into().ok() };
        let (register, dwarf) = (&self.registers[id], platform.dwarf_registers());
        let is_numbered = register.file == self.registers[self.abi.stack_pointer?].file;
        let number = dwarf.numbers.get(register.index as usize).copied().or(register.index.try_into().ok())?;
        // Registers that a variant adds must not take the number of a return address that is in none.
        (is_numbered && (dwarf.pushed == 0 || number != dwarf.return_column)).then_some(number)
    }

    pub fn dwarf_register(&self, number: u16) -> Option<RegisterId> {
        self.registers.keys().find(|&id| self.dwarf_number(id) == Some(number))
    }

    /// The number that stands for the return address: the link's, or else one that no register has.
    pub fn dwarf_return_column(&self) -> u16 {
        let of_link = self.abi.link.and_then(|link| self.dwarf_number(link));
        let of_platform = self.abi.platform.map(|platform| platform.dwarf_registers().return_column);
        of_link.or(of_platform).unwrap_or(self.registers.len().try_into().unwrap_or(u16::MAX))
    }

    /// The size of the return address that `.cfi_startproc` takes to be on the stack. Only a platform implies one.
    pub fn dwarf_pushed_on_entry(&self) -> u64 {
        self.abi.platform.map_or(0, |platform| platform.dwarf_registers().pushed)
    }
}
