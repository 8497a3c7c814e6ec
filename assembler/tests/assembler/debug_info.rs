//! DWARF, as a reader finds it.

use expect_test::expect;
use gimli::{BaseAddresses, DebugFrame, Dwarf, EndianSlice, RunTimeEndian, UnwindContext, UnwindSection};
use goblin::elf::Elf;
use isakit_assembler::{DebugInfo, print};
use isakit_source::Sources;
use isakit_spec::BUILT_IN;

use crate::{WORDS, build, machine, modules, try_build};

/// Each `set` takes two addresses and four bytes.
const FUNCTIONS: &str = r#"
    .file 1 "source/a.tin"
    .globl outer
    outer: .cfi_startproc
    .loc 1 3
    set r0, #inner
    .cfi_def_cfa_offset 3
    .cfi_offset r1, -1
    .loc 1 4 prologue_end
    set r0, #0
    .cfi_remember_state
    .cfi_adjust_cfa_offset -3
    .cfi_restore r1
    set r0, #0
    .cfi_restore_state
    .cfi_adjust_cfa_offset 1
    set r0, #0
    .cfi_endproc
    .section .text.inner
    inner: .cfi_startproc
    .cfi_escape 0x0f, 0
    .loc 1 4
    set r0, #0
    .cfi_endproc"#;

fn with_stack() -> isakit_spec::Machine {
    machine(&format!("abi.stack_pointer = 'r3'{WORDS}"))
}

fn section<'a>(bytes: &'a [u8], name: &str) -> EndianSlice<'a, RunTimeEndian> {
    let elf = Elf::parse(bytes).unwrap();
    let header = elf.section_headers.iter().find(|section| &elf.shdr_strtab[section.sh_name] == name);
    EndianSlice::new(header.map_or(&[], |header| &bytes[header.file_range().unwrap()]), RunTimeEndian::Big)
}

#[test]
fn lines_and_functions_count_address_units() {
    let machine = with_stack();
    let bytes = build(&machine, &[FUNCTIONS]).to_elf_with(&machine, DebugInfo::Full { folder: "/project" });
    let dwarf = Dwarf::load(|id| Ok::<_, ()>(section(&bytes, id.name()))).unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let [name, folder] = [unit.name, unit.comp_dir].map(|text| text.unwrap().to_string_lossy());
    let mut text = format!("version {}: {name} in {folder}\n", unit.header.version());
    let mut entries = unit.entries();
    while let Some(entry) = entries.next_dfs().unwrap() {
        let name = dwarf.attr_string(&unit, entry.attr_value(gimli::DW_AT_name).unwrap()).unwrap().to_string_lossy();
        let range = dwarf.die_ranges(&unit, entry).unwrap().next().unwrap().unwrap();
        text += &format!("{} {name} {:x}..{:x}\n", entry.tag(), range.begin, range.end);
    }
    let mut rows = unit.line_program.clone().unwrap().rows();
    while let Some((_, row)) = rows.next_row().unwrap() {
        assert!(row.is_stmt());
        let mark = if row.end_sequence() {
            " end"
        } else if row.prologue_end() {
            " body"
        } else {
            ""
        };
        text += &format!("{:x} line {}{mark}\n", row.address(), row.line().unwrap());
    }
    expect![[r#"
        version 5: source/a.tin in /project
        DW_TAG_compile_unit source/a.tin 100..10a
        DW_TAG_subprogram outer 100..108
        DW_TAG_subprogram inner 108..10a
        100 line 3
        102 line 4 body
        108 line 4 end
        108 line 4
        10a line 4 end
    "#]]
    .assert_eq(&text);
}

#[test]
fn frames_follow_their_directives() {
    let machine = with_stack();
    let linked = build(&machine, &[FUNCTIONS]);
    let bytes = linked.to_elf(&machine);
    let (frames, mut context) = (DebugFrame::from(section(&bytes, ".debug_frame")), UnwindContext::new());
    let rows = (0x100..0x10a).step_by(2).map(|address| {
        let row = frames
            .unwind_info_for_address(&BaseAddresses::default(), &mut context, address, DebugFrame::cie_from_offset)
            .unwrap();
        format!("{:?} {:?}\n", row.cfa(), row.registers().collect::<Vec<_>>())
    });
    expect![[r#"
        RegisterAndOffset { register: Register(3), offset: 0 } []
        RegisterAndOffset { register: Register(3), offset: 3 } [(Register(1), Offset(-1))]
        RegisterAndOffset { register: Register(3), offset: 0 } []
        RegisterAndOffset { register: Register(3), offset: 4 } [(Register(1), Offset(-1))]
        RegisterAndOffset { register: Register(3), offset: 0 } [(Register(4), Undefined)]
    "#]]
    .assert_eq(&rows.collect::<String>());
    assert!(section(&linked.to_elf_with(&machine, DebugInfo::Lines), ".debug_frame").is_empty());

    let printed = print(&machine, &modules(&machine, &mut Sources::default(), &[FUNCTIONS]).unwrap()[0]);
    assert_eq!(build(&machine, &[&printed]), linked);
}

#[test]
fn misplaced_frame_directives_are_refused() {
    let machine = machine("x86-64");
    let texts = [
        ".cfi_startproc; ret",
        "ret; .cfi_endproc",
        ".cfi_startproc; .cfi_startproc",
        ".data; .cfi_startproc",
        ".cfi_startproc; .cfi_offset eax, 8",
    ];
    expect![[r#"
        <.cfi_startproc> this has no `.cfi_endproc`
        <.cfi_endproc> this needs a `.cfi_startproc` before it in the same section
        <.cfi_startproc> <.cfi_startproc> functions cannot nest
        <.cfi_startproc> functions belong in a code section, such as `.text`
        <eax> DWARF has no number for this register
    "#]]
    .assert_eq(&texts.map(|text| try_build(&machine, &[text]).unwrap_err()).concat());
}

#[test]
fn register_numbers_go_both_ways() {
    for machine in BUILT_IN.iter().map(|(name, _)| machine(name)) {
        let abi = &machine.abi;
        for &id in abi.allocate.iter().chain(&abi.stack_pointer).chain(&abi.link) {
            assert_eq!(machine.dwarf_register(machine.dwarf_number(id).unwrap()), Some(id));
        }
        assert_eq!(machine.dwarf_register(machine.dwarf_return_column()), abi.link);
    }
    let machine = machine("x86-64");
    let names = (0..9).map(|number| machine.registers[machine.dwarf_register(number).unwrap()].name());
    assert_eq!(names.collect::<Vec<_>>().join(" "), "rax rdx rcx rbx rsi rdi rbp rsp r8");
}
