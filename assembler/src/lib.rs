//! The assembler, linker and disassembler for any described machine.
//!
//! [`assemble`] and the compiler both make a [`Module`], which [`print`] turns back into text and [`write_object`]
//! into a file. [`link`] lays modules out as an [`Executable`].

mod archive;
pub mod declarations;
mod disassemble;
mod dwarf;
mod elf;
mod executable;
mod foreign;
mod link;
mod machine_record;
mod module;
mod names;
mod object_file;
mod parse;
mod placement;
mod platform_object;
mod print;
mod rom;
mod room;
mod shorten;

pub use archive::{archive_members, is_archive, needed_members};
pub use disassemble::{disassemble, disassemble_lines};
pub use dwarf::DebugInfo;
pub use executable::*;
pub use link::sections::lists_constructors;
pub use link::{link, may_provide};
pub use machine_record::check_machine;
pub use module::*;
pub use names::Names;
pub use object_file::{is_object, object_ir, object_names, read_object, write_object, write_object_with_ir};
pub use parse::{assemble, assemble_inline, assemble_parts};
pub use placement::Placement;
pub use print::{print, print_expression, print_lines};
pub use rom::*;
pub use shorten::shorten;
