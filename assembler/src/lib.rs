//! The assembler, linker and disassembler for any described machine.
//!
//! [`assemble`] and the compiler both make a [`Module`], which [`print`] turns back into text and [`write_object`]
//! into a file. [`link`] lays modules out as an [`Executable`].

pub mod declarations;
mod disassemble;
mod dwarf;
mod elf;
mod executable;
mod link;
mod machine_record;
mod module;
mod object_file;
mod parse;
mod platform_object;
mod print;

pub use disassemble::disassemble;
pub use dwarf::DebugInfo;
pub use executable::*;
pub use link::link;
pub use machine_record::check_machine;
pub use module::*;
pub use object_file::{is_object, read_object, write_object};
pub use parse::assemble;
pub use print::print;
