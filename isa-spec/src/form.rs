//! A form: one instruction with a case chosen for each of its operands that has cases.

use cranelift_entity::entity_impl;
use isakit_ops::Width;
use smallvec::SmallVec;

use crate::RegisterFileId;
use crate::semantics::Semantics;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FormId(u32);
entity_impl!(FormId, "form");

#[derive(Debug)]
pub struct Form {
    /// The instruction's key and its path of cases, for messages.
    pub name: String,
    /// The registers and immediates that the syntax (or a hint's expansion) names. Semantics index this list.
    pub operands: Vec<Operand>,
    /// Only a pseudo-instruction may have none.
    pub semantics: Option<Semantics>,
    /// How many real instructions a pseudo-instruction expands to at most; `None` for a real one.
    pub expands_to: Option<u32>,
    /// In units of the code memory; for a pseudo-instruction, that of its longest expansion. So too the cycles.
    pub size: u32,
    pub cycles: u32,
    /// Added to `cycles` when the instruction writes `pc`.
    pub taken_cycles: u32,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub kind: OperandKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Register(RegisterFileId),
    Immediate { bits: Width, sign: Sign, relative: Option<Relative> },
}

/// Which numbers an immediate accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
    /// Either reading of its bits.
    Either,
}

/// The address that a relative immediate is encoded as a distance from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relative {
    Pc,
    Next,
}

/// A form with a value for each operand: a register's index in its file, or a number as assembly writes it. A relative
/// immediate's value is the address that it names, not the distance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub form: FormId,
    pub operands: SmallVec<[i128; 4]>,
}
