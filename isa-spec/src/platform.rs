//! What an operating system dictates, which a description selects by a key but cannot describe.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    LinuxRiscV,
    LinuxX86_64,
}

/// The numbers of the system calls that guests may make.
#[derive(Clone, Copy, Debug)]
pub struct SystemCalls {
    pub read: u64,
    pub write: u64,
    pub brk: u64,
    pub exit: u64,
    pub exit_group: u64,
}

impl Platform {
    /// The values of `abi.platform`.
    pub const KEYS: &[(&str, Platform)] =
        &[("linux-riscv", Platform::LinuxRiscV), ("linux-x86-64", Platform::LinuxX86_64)];

    pub fn system_calls(self) -> SystemCalls {
        match self {
            Platform::LinuxRiscV => SystemCalls { read: 63, write: 64, brk: 214, exit: 93, exit_group: 94 },
            Platform::LinuxX86_64 => SystemCalls { read: 0, write: 1, brk: 12, exit: 60, exit_group: 231 },
        }
    }

    pub fn elf_machine(self) -> u16 {
        match self {
            Platform::LinuxRiscV => 243,
            Platform::LinuxX86_64 => 62,
        }
    }
}
