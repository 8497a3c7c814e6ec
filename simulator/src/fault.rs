//! What a guest did wrong, and where.

use std::fmt;

use crate::Program;
use crate::debug_info::{Lines, Symbols};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    /// The instruction that faulted.
    pub place: Place,
    /// If that is outside the program's code, the instruction that left it, such as a wild jump.
    pub departure: Option<Box<Place>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub pc: u64,
    /// The disassembly of the instruction there, if there is one.
    pub instruction: Option<String>,
    pub function: Option<String>,
    /// The source file and line.
    pub line: Option<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An address that is neither storage nor a device.
    Unmapped {
        direction: Direction,
        memory: String,
        address: u64,
    },
    Misaligned {
        direction: Direction,
        address: u64,
        alignment: u64,
    },
    ReadOnly {
        address: u64,
    },
    /// Execution reached an address with no storage.
    NoCode,
    UndefinedInstruction,
    StackOverflow {
        pointer: u64,
        limit: u64,
    },
    /// A loop in an instruction's semantics did not end.
    EndlessInstruction,
    /// The semantics called `fault`.
    Described(String),
    /// The host could not map the machine's memories.
    NoHostMemory(String),
    /// A log was kept, and the run reached more than this many different instructions.
    TooMuchCode(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Load,
    Store,
}

impl Place {
    pub(crate) fn new(pc: u64, instruction: Option<String>, program: &Program) -> Place {
        let function = Symbols::read(program).function(pc).map(|symbol| symbol.name.clone());
        // Damaged information gives no answer.
        let lines = Lines::read(program).unwrap_or_default();
        let line = lines.at(pc).map(|row| (lines.files[row.file].name.clone(), row.line));
        Place { pc, instruction, function, line }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}\n  at {}", self.cause, self.place)?;
        self.departure.iter().try_for_each(|departure| write!(formatter, "\n  reached from {departure}"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#x}", self.pc)?;
        if let Some(instruction) = &self.instruction {
            write!(formatter, ": `{instruction}`")?;
        }
        if let Some(function) = &self.function {
            write!(formatter, " in {function}")?;
        }
        if let Some((file, line)) = &self.line {
            write!(formatter, " ({file}:{line})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Unmapped { direction, memory, address } => {
                write!(formatter, "{direction} address {address:#x}, which is outside memory `{memory}`")
            }
            Cause::Misaligned { direction, address, alignment } => {
                write!(formatter, "misaligned {direction} address {address:#x}, which is not a multiple of {alignment}")
            }
            Cause::ReadOnly { address } => write!(formatter, "store to address {address:#x}, which is read-only"),
            Cause::NoCode => formatter.write_str("execution reached an address outside memory"),
            Cause::UndefinedInstruction => formatter.write_str("undefined instruction"),
            Cause::StackOverflow { pointer, limit } => {
                write!(
                    formatter,
                    "stack overflow: the stack pointer moved to {pointer:#x}, past its limit of {limit:#x}"
                )
            }
            Cause::EndlessInstruction => formatter.write_str("a loop in the instruction's semantics does not end"),
            Cause::Described(message) => formatter.write_str(message),
            Cause::TooMuchCode(limit) => {
                write!(formatter, "the run passed a profile's limit of {limit} different instructions")
            }
            Cause::NoHostMemory(error) => write!(formatter, "the host cannot map the machine's memory: {error}"),
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Direction::Load => "load from",
            Direction::Store => "store to",
        })
    }
}
