//! `build` and `disasm`, and how output files are written.

use super::support::{Folder, MACHINES};

#[test]
fn executables_objects_and_assembly_all_run() {
    let folder = Folder::new();
    for isa in MACHINES {
        for (option, name) in [("", "out"), ("-c", "out.o"), ("-S", "out.s")] {
            folder.isakit(&format!("build hello.tin --isa {isa} {option} -o {name}")).exits(0).prints("");
            folder.isakit(&format!("run {name} --isa {isa}")).exits(3).prints("hello\n");
        }
    }
}

#[test]
fn files_compile_apart_and_link() {
    let folder = Folder::new();
    for isa in MACHINES {
        for name in ["caller", "twice"] {
            folder.isakit(&format!("build {name}.tin -c -o {name}.o --isa {isa}")).exits(0);
        }
        folder.isakit(&format!("build twice.o caller.o -o out --isa {isa}")).exits(0);
        folder.isakit(&format!("run out --isa {isa}")).exits(0).prints("42\n");
        folder.isakit(&format!("build caller.o -o out --isa {isa}")).fails(1, "twice");
        folder.isakit(&format!("build twice.o -o out --isa {isa}")).fails(1, "no function `main`");
    }
    folder.isakit("build twice.o caller.o -o out").fails(1, "twice.o: this object file was made for acc8");
}

#[test]
fn narrow_values_reach_outside_code_extended() {
    let folder = Folder::new();
    folder.write(
        "narrow.tin",
        "extern fun whole(x: i8) -> i32;
        extern fun whole_unsigned(x: u16) -> i32;
        extern fun whole_result(x: i32) -> i32;
        extern fun dirty() -> u8;
        export fun narrow(x: i32) -> i16 { x as i16 }
        fun main(x: i32) { print(whole(x as i8)); print(whole_unsigned(x as u16)); print(whole_result(x)); print(dirty()); }",
    );
    let outside = ".globl whole, whole_unsigned, whole_result, dirty
        whole: whole_unsigned: ret
        whole_result: j narrow
        dirty: li a0, 0x1234; ret";
    folder.write("outside.s", outside);
    for level in ["-O0", "-O2"] {
        let ran = folder.isakit(&format!("run narrow.tin outside.s --isa rv32im --arg 0x1234fffe {level}"));
        ran.exits(0).prints("-2\n65534\n-2\n52\n");
    }
    folder.write("wider.tin", "export fun dirty() -> u16 { 1 }");
    folder.isakit("build narrow.tin wider.tin --isa rv32im -o out").fails(1, "two different signatures");
}

#[test]
fn only_a_program_gives_the_c_library_a_main() {
    let folder = Folder::new();
    folder.write("void.tin", "export fun main() {}");
    for (file, is_program) in [("hello.tin", true), ("void.tin", true), ("fibs.tin", true), ("twice.tin", false)] {
        let text = folder.isakit(&format!("build {file} --isa x86-64 -S")).exits(0).stdout;
        assert_eq!(text.contains(".globl main\n"), is_program, "{text}");
    }
    for option in ["-c -o out.o", "-S -o out.s"] {
        folder.isakit(&format!("build fibs.tin --isa x86-64 --arg 2 {option}")).exits(0);
        folder.isakit(&format!("run {} --isa x86-64", &option[6..])).exits(0).prints("0\n1\n1\n");
    }
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let folder = Folder::new();
    for isa in MACHINES {
        folder.isakit(&format!("build sort.tin --isa {isa} -o first")).exits(0);
        folder.isakit(&format!("build sort.tin --isa {isa} -o second")).exits(0);
        assert!(folder.bytes("first") == folder.bytes("second"), "{isa}");
    }
}

#[test]
fn every_stage_prints() {
    let folder = Folder::new();
    for stage in ["tokens", "ast", "hir", "ir", "ssa", "optimised", "selected", "allocated", "asm"] {
        let printed = folder.isakit(&format!("build fibs.tin -O0 --emit {stage}")).exits(0).shows("firstnfibs").stdout;
        folder.isakit(&format!("build fibs.tin -O0 --emit {stage} -o out")).exits(0).prints("");
        assert_eq!(folder.read("out"), printed);
    }
    folder.isakit("build fibs.tin -O0 -S").prints(&folder.read("out"));
    folder.isakit("build fibs.tin --emit optimized").fails(2, "optimised");
}

#[test]
fn a_library_can_be_listed_but_not_linked() {
    let folder = Folder::new();
    folder.write("library.tin", "export fun first() {}\nexport fun second() {}");
    for line in ["build library.tin -S", "build library.tin --emit ssa", "disasm library.tin"] {
        folder.isakit(line).exits(0).shows("first").shows("second");
    }
    folder.isakit("build library.tin -o out").fails(1, "no function `main`");
}

#[test]
fn products_that_make_no_sense_are_refused() {
    let folder = Folder::new();
    folder.isakit("build hello.tin").fails(2, "-o <OUT>");
    folder.isakit("build hello.tin -c -S -o out").fails(2, "cannot be used with");
    folder.isakit("build seven.s --isa rv32im --emit ast").fails(2, "only C and Tin");
    folder.isakit("build caller.tin twice.s --isa rv32im -c -o out").fails(2, "one module");
    folder.isakit("build hello.tin -o hello").exits(0);
    folder.isakit("build hello -o again").fails(2, "executable already");
}

#[test]
fn disasm_lists_sources_objects_and_executables() {
    let folder = Folder::new();
    let listing = folder.isakit("disasm seven.s --isa rv32im").exits(0).shows("00010008:  73 00 00 00").stdout;
    folder.isakit("build seven.s --isa rv32im -o seven").exits(0);
    folder.isakit("disasm seven --isa rv32im").prints(&listing);
    folder.isakit("build twice.s --isa rv32im -c -o twice.o").exits(0);
    folder.isakit("disasm twice.o --isa rv32im").exits(0).shows("add a0, a0, a0");
    folder.isakit("disasm seven").fails(1, "not for `risc32`");
}

#[test]
fn a_failed_build_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("out/old", "precious");
    folder.isakit("build caller.tin -o out/old").fails(1, "twice");
    assert_eq!(folder.read("out/old"), "precious");
    folder.isakit("build hello.tin -o out/old").exits(0);
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 1);
    folder.isakit("build hello.tin -o out").fails(1, "it is a folder");
}

#[test]
fn an_input_is_never_the_output() {
    let folder = Folder::new();
    folder.write("base.toml", "extends = 'rv32im'");
    folder.write("mine.toml", "extends = 'base.toml'");
    folder.write("outer.s", ".include \"seven.s\"");
    folder.isakit("build hello.tin -o hello").exits(0);
    let cases = [
        ("build hello.tin -o ./hello.tin", 2, "hello.tin"),
        ("build hello.tin --isa mine.toml -o base.toml", 2, "base.toml"),
        ("build outer.s --isa rv32im -o seven.s", 2, "seven.s"),
        ("sweep outer.s --isa rv32im -o seven.s", 2, "seven.s"),
        ("sweep hello.tin -o hello.tin", 2, "hello.tin"),
        ("disasm hello -o hello", 2, "hello"),
        ("run hello.tin --stats hello.tin", 125, "hello.tin"),
    ];
    for (line, status, name) in cases {
        let before = folder.bytes(name);
        folder.isakit(line).fails(status, "is also an input");
        assert!(folder.bytes(name) == before, "{line}");
    }
}

#[cfg(unix)]
#[test]
fn only_executables_get_the_execute_bit() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    for (option, is_executable) in [("", true), ("-c", false), ("-S", false)] {
        folder.isakit(&format!("build hello.tin {option} -o out")).exits(0);
        assert_eq!(folder.path("out").metadata().unwrap().permissions().mode() & 0o100 != 0, is_executable);
    }
}

#[cfg(unix)]
#[test]
fn devices_and_links_are_written_through() {
    let folder = Folder::new();
    folder.isakit("build hello.tin -o /dev/null").exits(0);
    folder.isakit("run hello.tin --stats /dev/stdout").exits(3).shows("hello\n{");
    folder.write("real", "");
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    folder.isakit("build hello.tin -S -o link").exits(0);
    assert!(folder.path("link").is_symlink() && folder.read("real").contains("hello"));
}

#[test]
fn an_executable_is_refused_by_a_machine_that_would_misread_it() {
    let folder = Folder::new();
    folder.isakit("build hello.tin --isa cisc16 -o small").exits(0);
    for (command, status) in [("run", 125), ("sweep", 1), ("disasm", 1)] {
        folder.isakit(&format!("{command} small")).fails(status, "built for `cisc16`, not for `risc32`");
    }
    folder.isakit("run small --isa cisc16 --set registers=8").fails(125, "`--set params.registers=16`");
    folder.isakit("build hello.tin --set registers=16 -o narrow").exits(0);
    folder.isakit("run narrow").fails(125, "the encoding of").says("`--set params.registers=16`");
    folder.isakit("run narrow --set registers=16").exits(3);
}

#[test]
fn an_executable_runs_where_only_costs_or_other_instructions_differ() {
    let folder = Folder::new();
    let mac = r#"
        extends = "rv32im"
        [instructions.mac]
        syntax = "mac {rd}, {rs1}, {rs2}"
        encoding = "0000000 rs2 rs1 000 rd 0001011"
        semantics = "rd = rd + rs1 * rs2"
    "#;
    folder.write("mac.toml", mac);
    folder.isakit("build hello.tin --isa rv32im -o hello").exits(0);
    folder.isakit("run hello --isa mac.toml --set timing.classes.alu.latency=5").exits(3).prints("hello\n");
    folder.write("uses.s", "mac a0, a1, a2");
    folder.isakit("build uses.s --isa mac.toml -o uses").exits(0);
    folder.isakit("run uses --isa rv32im").fails(125, "undefined instruction");
    folder.write("other.toml", mac.replace("mac", "msub"));
    folder.isakit("run uses --isa other.toml").fails(125, "built for `mac`");
}

#[test]
fn assembly_that_is_read_back_keeps_its_spill_counts() {
    let folder = Folder::new();
    folder.isakit("build sort.tin --registers 3 -S -o sort.s").exits(0);
    let (compiled, assembled) = (folder.stats("sort.tin --registers 3"), folder.stats("sort.s"));
    for name in ["spill_loads", "spill_stores"] {
        assert!(compiled[name] != 0 && compiled[name] == assembled[name], "{name}");
    }
}

#[test]
fn assembly_splits_addresses_with_the_machines_own_functions() {
    Folder::new().isakit("build fibs.tin -S --isa rv32im").exits(0).shows("%hi(fibs)").shows("%lo(fibs)");
}
