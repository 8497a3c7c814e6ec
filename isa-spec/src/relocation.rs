//! The ELF relocations that each platform's ABI defines. One table serves both writing and reading objects.

use isakit_ops::Width;

use crate::{Encoding, Endian, Machine, Platform};

#[derive(Clone, Copy, Debug)]
pub struct RelocationType {
    pub number: u32,
    pub holds: Holds,
    /// Two lie in successive instructions.
    pub fields: &'static [AddressField],
}

/// A place that a linker can fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressField {
    /// So many bits, as a plain little-endian number.
    Number(Width),
    /// An operand of the instruction that starts there, which takes the value or what this function of the description,
    /// such as `%hi`, makes of it.
    Operand(Runs, Option<&'static str>),
}

/// Where an instruction holds an operand: for each run of bits, its place in the instruction, its place in the operand
/// and its length.
pub type Runs = &'static [(Width, Width, Width)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Address,
    /// An address that the processor extends by its sign.
    SignedAddress,
    /// The address less that of the field.
    Distance,
    /// The same for a jump or call, which the linker may send through a stub.
    JumpDistance,
    /// The distance to a cell that the linker makes, which holds the address.
    CellDistance,
    /// The address of such a cell.
    CellAddress,
    /// The distance that the relocation at the symbol holds.
    SameDistance,
    /// What the field held, plus the address.
    Sum,
    /// What the field held, less the address.
    Difference,
    /// The addend counts bytes of padding, of which as many stay as align what follows to the next power of two.
    Padding,
    /// Only an offer to shorten the code.
    Nothing,
}

use AddressField::{Number, Operand};
use Holds::*;

const fn row(number: u32, holds: Holds, fields: &'static [AddressField]) -> RelocationType {
    RelocationType { number, holds, fields }
}

const HIGH: AddressField = Operand(&[(12, 0, 20)], Some("hi"));
const LOW_I: AddressField = Operand(&[(20, 0, 12)], Some("lo"));
const LOW_S: AddressField = Operand(&[(7, 0, 5), (25, 5, 7)], Some("lo"));
const BRANCH: AddressField = Operand(&[(8, 1, 4), (25, 5, 6), (7, 11, 1), (31, 12, 1)], None);
const JUMP: AddressField = Operand(&[(21, 1, 10), (20, 11, 1), (12, 12, 8), (31, 20, 1)], None);
const SHORT_BRANCH: AddressField = Operand(&[(3, 1, 2), (10, 3, 2), (2, 5, 1), (5, 6, 2), (12, 8, 1)], None);
const SHORT_JUMP: AddressField =
    Operand(&[(3, 1, 3), (11, 4, 1), (2, 5, 1), (7, 6, 1), (6, 7, 1), (9, 8, 2), (8, 10, 1), (12, 11, 1)], None);

#[rustfmt::skip]
const RISC_V: &[RelocationType] = &[
    row(0, Nothing, &[]),                   // R_RISCV_NONE
    row(1, Address, &[Number(32)]),         // R_RISCV_32
    row(2, Address, &[Number(64)]),         // R_RISCV_64
    row(16, JumpDistance, &[BRANCH]),       // R_RISCV_BRANCH
    row(17, JumpDistance, &[JUMP]),         // R_RISCV_JAL
    row(19, JumpDistance, &[HIGH, LOW_I]),  // R_RISCV_CALL_PLT
    row(18, JumpDistance, &[HIGH, LOW_I]),  // R_RISCV_CALL
    row(20, CellDistance, &[HIGH]),         // R_RISCV_GOT_HI20
    row(23, Distance, &[HIGH]),             // R_RISCV_PCREL_HI20
    row(24, SameDistance, &[LOW_I]),        // R_RISCV_PCREL_LO12_I
    row(25, SameDistance, &[LOW_S]),        // R_RISCV_PCREL_LO12_S
    row(26, Address, &[HIGH]),              // R_RISCV_HI20
    row(27, Address, &[LOW_I]),             // R_RISCV_LO12_I
    row(28, Address, &[LOW_S]),             // R_RISCV_LO12_S
    row(33, Sum, &[Number(8)]),             // R_RISCV_ADD8
    row(34, Sum, &[Number(16)]),            // R_RISCV_ADD16
    row(35, Sum, &[Number(32)]),            // R_RISCV_ADD32
    row(36, Sum, &[Number(64)]),            // R_RISCV_ADD64
    row(37, Difference, &[Number(8)]),      // R_RISCV_SUB8
    row(38, Difference, &[Number(16)]),     // R_RISCV_SUB16
    row(39, Difference, &[Number(32)]),     // R_RISCV_SUB32
    row(40, Difference, &[Number(64)]),     // R_RISCV_SUB64
    row(43, Padding, &[]),                  // R_RISCV_ALIGN
    row(44, JumpDistance, &[SHORT_BRANCH]), // R_RISCV_RVC_BRANCH
    row(45, JumpDistance, &[SHORT_JUMP]),   // R_RISCV_RVC_JUMP
    row(51, Nothing, &[]),                  // R_RISCV_RELAX
    row(57, Distance, &[Number(32)]),       // R_RISCV_32_PCREL
];

#[rustfmt::skip]
const X86_64: &[RelocationType] = &[
    row(0, Nothing, &[]),                   // R_X86_64_NONE
    row(1, Address, &[Number(64)]),         // R_X86_64_64
    row(1, SignedAddress, &[Number(64)]),
    row(2, Distance, &[Number(32)]),        // R_X86_64_PC32
    row(4, JumpDistance, &[Number(32)]),    // R_X86_64_PLT32
    row(9, CellDistance, &[Number(32)]),    // R_X86_64_GOTPCREL
    row(10, Address, &[Number(32)]),        // R_X86_64_32
    row(11, SignedAddress, &[Number(32)]),  // R_X86_64_32S
    row(24, Distance, &[Number(64)]),       // R_X86_64_PC64
    row(41, CellDistance, &[Number(32)]),   // R_X86_64_GOTPCRELX
    row(42, CellDistance, &[Number(32)]),   // R_X86_64_REX_GOTPCRELX
];

const PAGE: AddressField = Operand(&[(29, 12, 2), (5, 14, 19)], None);

/// The low part of an address, as the offset of an access whose size has this logarithm.
macro_rules! offset {
    ($log:literal) => {
        Operand(&[(10, $log, 12)], Some("lo12"))
    };
}

#[rustfmt::skip]
const AARCH64: &[RelocationType] = &[
    row(0, Nothing, &[]),                                           // R_AARCH64_NONE
    row(257, Address, &[Number(64)]),                               // R_AARCH64_ABS64
    row(258, Address, &[Number(32)]),                               // R_AARCH64_ABS32
    row(260, Distance, &[Number(64)]),                              // R_AARCH64_PREL64
    row(261, Distance, &[Number(32)]),                              // R_AARCH64_PREL32
    row(274, Distance, &[Operand(&[(29, 0, 2), (5, 2, 19)], None)]), // R_AARCH64_ADR_PREL_LO21
    row(275, Distance, &[PAGE]),                                    // R_AARCH64_ADR_PREL_PG_HI21
    row(277, Address, &[offset!(0)]),                               // R_AARCH64_ADD_ABS_LO12_NC
    row(278, Address, &[offset!(0)]),                               // R_AARCH64_LDST8_ABS_LO12_NC
    row(279, JumpDistance, &[Operand(&[(5, 2, 14)], None)]),        // R_AARCH64_TSTBR14
    row(280, JumpDistance, &[Operand(&[(5, 2, 19)], None)]),        // R_AARCH64_CONDBR19
    row(283, JumpDistance, &[Operand(&[(0, 2, 26)], None)]),        // R_AARCH64_CALL26
    row(282, JumpDistance, &[Operand(&[(0, 2, 26)], None)]),        // R_AARCH64_JUMP26
    row(284, Address, &[offset!(1)]),                               // R_AARCH64_LDST16_ABS_LO12_NC
    row(285, Address, &[offset!(2)]),                               // R_AARCH64_LDST32_ABS_LO12_NC
    row(286, Address, &[offset!(3)]),                               // R_AARCH64_LDST64_ABS_LO12_NC
    row(299, Address, &[offset!(4)]),                               // R_AARCH64_LDST128_ABS_LO12_NC
    row(311, CellDistance, &[PAGE]),                                // R_AARCH64_ADR_GOT_PAGE
    row(312, CellAddress, &[offset!(3)]),                           // R_AARCH64_LD64_GOT_LO12_NC
];

/// In RISC-V's `e_flags`.
const COMPRESSED: u32 = 0x1;
const FLOAT_CONVENTION: u32 = 0x6;
const EMBEDDED: u32 = 0x8;

impl Platform {
    /// Of those that do the same, the first is the one to write.
    pub fn relocations(self) -> &'static [RelocationType] {
        match self {
            Platform::LinuxRiscV => RISC_V,
            Platform::LinuxX86_64 => X86_64,
            Platform::LinuxAArch64 => AARCH64,
        }
    }

    /// The number of the relocation that fills these fields.
    pub fn relocation(self, holds: Holds, fields: &[AddressField]) -> Option<u32> {
        self.relocations().iter().find(|it| it.holds == holds && it.fields == fields).map(|it| it.number)
    }

    /// Whether its own tools make executables that may be loaded anywhere, and that use shared libraries.
    pub fn links_dynamically(self) -> bool {
        self == Platform::LinuxX86_64
    }
}

impl Machine {
    /// Whether it follows RISC-V's convention for 16 registers.
    pub fn is_embedded(&self) -> bool {
        let count = self.abi.stack_pointer.map(|id| self.files[self.registers[id].file].registers.len());
        self.abi.platform == Some(Platform::LinuxRiscV) && count == Some(16)
    }

    pub fn elf_flags(&self) -> u32 {
        let is_compressed = self.abi.platform == Some(Platform::LinuxRiscV) && self.instruction_alignment() == 2;
        u32::from(is_compressed) * COMPRESSED + u32::from(self.is_embedded()) * EMBEDDED
    }

    /// What an object's `e_flags` ask for that this machine's code does not keep to, as the end of a sentence.
    pub fn conflict_with(&self, flags: u32) -> Option<String> {
        self.abi.platform.filter(|&platform| platform == Platform::LinuxRiscV)?;
        let (own, name) = (self.elf_flags(), &self.name);
        if flags & FLOAT_CONVENTION != 0 {
            Some(format!("passes floats in registers of their own, which {name} does not"))
        } else if (flags ^ own) & EMBEDDED != 0 {
            let count = if flags & EMBEDDED != 0 { 16 } else { 32 };
            Some(format!("follows the convention for {count} registers, which {name} does not"))
        } else {
            (flags & !own & COMPRESSED != 0).then(|| format!("has compressed instructions, which {name} lacks"))
        }
    }

    /// Whether an encoding holds an operand in just these bits.
    pub fn holds_in(&self, encoding: &Encoding, operand: usize, runs: Runs) -> bool {
        let fields = encoding.fields.iter().filter(|field| field.operand == operand);
        let held = fields.map(|it| (it.unit as Width * self.code().unit + it.shift, it.low, it.bits));
        let is_wanted = |place: Width, bit: Width| {
            runs.iter().any(|run| (run.0..run.0 + run.2).contains(&place) && place + run.1 == bit + run.0)
        };
        self.code().endian == Endian::Little
            && held.clone().map(|run| run.2).sum::<Width>() == runs.iter().map(|run| run.2).sum()
            && held.into_iter().all(|(place, low, bits)| (0..bits).all(|bit| is_wanted(place + bit, low + bit)))
    }
}
