//! Input that is past a limit, or that only looks right.

use super::support::Folder;

#[test]
fn a_file_with_too_much_in_it_is_refused_by_its_limit() {
    let folder = Folder::new();
    folder.write("long.c", ";\n".repeat(9 << 20));
    folder.write("long.tin", ";\n".repeat(5 << 20));
    folder.write("long.s", ".text\n".repeat(5 << 20));
    folder.write("large.c", "volatile char all[900000000] = {1}; int main(void) { return all[5]; }");
    for (name, limit) in [("long.c", "8388608"), ("long.tin", "4194304"), ("long.s", "2097152"), ("large.c", "256 MiB")]
    {
        folder.isakit(&format!("build {name} --isa x86-64 -o out")).fails(1, &format!("limit of {limit}"));
    }
}

#[test]
fn a_character_in_disguise_is_named() {
    let folder = Folder::new();
    folder.write("space.toml", "extends\u{a0}= 'risc32'");
    folder.write("minus.c", "int main(void) { return 3 \u{2212} 1; }");
    folder.write("quote.tin", "fun main() { print(\u{201c}a\u{201d}); }");
    folder.isakit("check space.toml").fails(1, "U+00A0 here, which is not a plain space");
    folder.isakit("build minus.c -S").fails(1, "U+2212 here");
    folder.isakit("build quote.tin -S").fails(1, "U+201C here");
}

#[test]
fn a_profile_stops_a_program_that_runs_off_through_empty_memory() {
    let folder = Folder::new();
    let machine = "name = 'slide'\nword = 32\nmemory.ram = { address = 32, size = '1 MiB' }\nregisters.a = {}\n\
        instructions.nop = { syntax = 'nop', encoding = '0x00', semantics = '' }";
    folder.write("slide.toml", machine);
    folder.write("slide.s", "nop");
    folder.isakit("profile slide.s --isa slide.toml").exits(1).says("limit of 250000 different instructions");
}
