//! The assembler, linker and disassembler for any described machine.

mod module;

pub use module::*;
