//! Which build of isakit this is. Two builds of one version may compile differently, so results belong to a build.

use std::fs::File;
use std::io::{self, Read};
use std::sync::LazyLock;

use goblin::container::Ctx;
use goblin::elf::note::NT_GNU_BUILD_ID;
use goblin::elf::{Elf, ProgramHeader};
use sha2::{Digest as _, Sha256};

use crate::digest::Digest;

/// Linkers put their notes straight after the program headers.
const HEAD_BYTES: u64 = 8 << 10;

/// None if the executable cannot be read. Then no stored result can be trusted.
pub static BUILD: LazyLock<Option<Digest>> = LazyLock::new(|| identify().ok());

/// The version and the build, as reports record them.
pub fn name() -> String {
    let build = BUILD.map_or("unknown".to_owned(), Digest::short);
    format!("isakit {} (build {build})", env!("CARGO_PKG_VERSION"))
}

/// By the hash that the linker has left, if it has: reading the whole file takes longer than a small sweep.
fn identify() -> io::Result<Digest> {
    // This link leads to the file that is running, even once another has taken its name.
    let mut file = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?))?;
    let mut head = Vec::new();
    (&mut file).take(HEAD_BYTES).read_to_end(&mut head)?;
    if let Some(id) = build_id(&head) {
        return Ok(Digest::of_bytes(id));
    }
    let mut hasher = Sha256::new_with_prefix(head);
    io::copy(&mut file, &mut hasher)?;
    Ok(hasher.into())
}

fn build_id(head: &[u8]) -> Option<&[u8]> {
    let header = Elf::parse_header(head).ok()?;
    let context = Ctx::new(header.container().ok()?, header.endianness().ok()?);
    let mut elf = Elf::lazy_parse(header).ok()?;
    elf.program_headers = ProgramHeader::parse(head, header.e_phoff as usize, header.e_phnum.into(), context).ok()?;
    let mut notes = elf.iter_note_headers(head)?.map_while(Result::ok);
    notes.find(|note| note.n_type == NT_GNU_BUILD_ID && note.name == "GNU").map(|note| note.desc)
}
