//! The cache of a sweep saves time, and never changes a report.

use std::fs;
use std::path::PathBuf;

use super::support::{CACHE, Folder, Ran};

const SWEEP: &str =
    "sweep hello.tin sort.tin --vary dcache=64..1024*2 --vary ways=1,2 --registers 3..5 --format csv -v";

fn entries(folder: &Folder) -> Vec<PathBuf> {
    let within = |path: PathBuf| path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    within(folder.path(CACHE)).flat_map(within).collect()
}

fn plain_report(folder: &Folder) -> String {
    let report =
        folder.isakit(&format!("{SWEEP} --no-cache")).exits(0).says("2 optimised, 6 linked, 60 simulated").stdout;
    assert!(!folder.path(CACHE).exists());
    report
}

#[test]
fn a_second_run_does_no_work_and_a_wider_one_only_what_is_new() {
    let folder = Folder::new();
    let report = plain_report(&folder);
    folder.isakit(SWEEP).prints(&report).says("60 simulated");
    folder.isakit(SWEEP).prints(&report).says("0 optimised, 0 linked, 0 simulated, 60 from the cache");
    folder.isakit(&SWEEP.replace("3..5", "3..6")).says("2 linked, 20 simulated, 60 from the cache");
    for option in ["--no-timing", "--mix", "-O1", "--disable inline", "--set uart=1", "--max-instructions 9999999"] {
        let line = "sweep hello.tin --set dcache=64 --set ways=1 --registers 3 -v";
        folder.isakit(line).says("1 from the cache");
        folder.isakit(&format!("{line} {option}")).exits(0).says("1 simulated, 0 from the cache");
    }
}

#[test]
fn a_run_that_is_killed_goes_on_where_it_was() {
    let folder = Folder::new();
    let report = plain_report(&folder);
    for goal in [1, 20, 35, 50] {
        let mut child = folder.command(SWEEP).spawn().unwrap();
        while entries(&folder).len() < goal && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let _ = child.kill();
        child.wait().unwrap();
    }
    let ran = folder.isakit(SWEEP).prints(&report);
    assert!(!ran.stderr.contains(" 0 from the cache"), "{ran}");
}

#[test]
fn runs_may_share_it() {
    let folder = Folder::new();
    let report = plain_report(&folder);
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| folder.isakit(SWEEP).exits(0).prints(&report))));
}

#[test]
fn damage_costs_only_time() {
    let folder = Folder::new();
    let report = folder.isakit(SWEEP).exits(0).stdout;
    let paths = entries(&folder);
    let contents = Vec::from_iter(paths.iter().map(|path| fs::read(path).unwrap()));
    for (index, (path, mut bytes)) in paths.iter().zip(contents.clone()).enumerate() {
        let at = index * 7 % bytes.len();
        match index % 4 {
            0 => bytes[at] ^= 1,
            1 => bytes.truncate(at),
            2 => bytes = contents[index - 1].clone(),
            _ => bytes.push(0),
        }
        fs::write(path, bytes).unwrap();
    }
    folder.isakit(SWEEP).exits(0).prints(&report).says("60 simulated");
    folder.isakit(SWEEP).prints(&report).says("60 from the cache");
}

/// Permissions would not stop root, but a file in place of the folder does.
#[test]
fn one_that_cannot_be_written_costs_only_time() {
    let folder = Folder::new();
    let report = plain_report(&folder);
    folder.write(CACHE, "");
    folder.isakit(SWEEP).exits(0).prints(&report).says("warning: cannot write to the cache");
}

#[test]
fn it_keeps_to_its_size_and_removes_only_its_own_files() {
    let folder = Folder::new();
    let line = "sweep seven.s --isa rv32im --vary timing.predictor.returns=1..200";
    (0..=255).for_each(|bucket| folder.write(&format!("{CACHE}/{bucket:02x}/notes"), ""));
    Ran::of(folder.command(line).env("ISAKIT_CACHE_MIB", "1")).exits(0);
    let (notes, ours): (Vec<_>, Vec<_>) = entries(&folder).into_iter().partition(|path| path.ends_with("notes"));
    assert!(notes.len() == 256 && (100..=256).contains(&ours.len()), "{} entries", ours.len());
    Ran::of(folder.command(line).env("ISAKIT_CACHE_MIB", "1G")).fails(1, "a whole number");
}

/// Each step writes a file, and then the program must exit with that status, from the cache or not.
#[track_caller]
fn follows(folder: &Folder, arguments: &str, steps: &[(&str, &str, u8)]) {
    for &(name, text, status) in steps {
        folder.write(name, text);
        for _ in 0..2 {
            let ran = folder.isakit(&format!("sweep {arguments} --format json")).exits(0);
            assert_eq!(ran.column("exit_status"), [status], "after writing {name}");
        }
    }
}

#[test]
fn a_changed_header_or_one_that_hides_it_is_seen() {
    let folder = Folder::new();
    let main = "#include <stddef.h>\n#include \"value.h\"\n#if __has_include(\"flag.h\")\n#define MORE 100\n#endif\n\
        #ifndef MORE\n#define MORE 0\n#endif\nint main(void) { return VALUE + MORE; }";
    folder.write("main.c", main);
    let steps = [
        ("far/value.h", "#define VALUE 1", 1),
        ("far/value.h", "#define VALUE 2", 2),
        ("near/value.h", "#define VALUE 3", 3),
        ("value.h", "#define VALUE 4", 4),
        ("far/stddef.h", "#define MORE 10", 14),
        ("far/stddef.h", "", 4),
        ("flag.h", "", 104),
        ("main.c", "int main(void) { return 5; }", 5),
    ];
    follows(&folder, "main.c -I near -I far", &steps);
}

#[test]
fn what_tin_imports_and_assembly_includes_is_seen() {
    let folder = Folder::new();
    folder.write("main.tin", "import \"part.tin\";\nfun main() -> int { part.value() }");
    let part = |value| format!("pub fun value() -> int {{ {value} }}");
    follows(&folder, "main.tin", &[("part.tin", &part(1), 1), ("part.tin", &part(2), 2)]);

    folder.write("main.s", ".include \"value.inc\"\nli a7, 93\necall");
    let steps = [("far/value.inc", "li a0, 1", 1), ("far/value.inc", "li a0, 2", 2), ("value.inc", "li a0, 3", 3)];
    follows(&folder, "main.s -I far --isa rv32im", &steps);

    folder.write("inline.c", "int main(void) { asm volatile(\".include \\\"late.inc\\\"\\nli a7, 93\\necall\"); }");
    follows(&folder, "inline.c --isa rv32im", &[("late.inc", "li a0, 4", 4), ("late.inc", "li a0, 5", 5)]);
}

#[test]
fn a_changed_description_input_folder_or_executable_is_seen() {
    let folder = Folder::new();
    folder.write("top.toml", "extends = 'base.toml'");
    folder.write("add.s", "add a0, zero, zero\nli a7, 93\necall");
    let base = |more| format!("extends = 'rv32im'\ninstructions.add.semantics = 'rd = rs1 + rs2 + {more}'");
    follows(&folder, "add.s --isa top.toml", &[("base.toml", &base(1), 1), ("base.toml", &base(2), 2)]);

    folder.write("read.tin", "fun main() -> int { getchar() }");
    folder.write("study.toml", "format = 1\nprograms = [{ sources = 'read.tin', input = 'input' }]");
    follows(&folder, "study.toml", &[("input", "\r", 13), ("input", "\n", 10)]);

    let weak = "__attribute__((weak)) int value(void) { return 1; }\nint main(void) { return value(); }";
    follows(&folder, "project", &[("project/a.c", weak, 1), ("project/b.c", "int value(void) { return 2; }", 2)]);

    for (source, status) in [("seven.s", 7), ("add.s", 0)] {
        folder.isakit(&format!("build {source} --isa rv32im -o program")).exits(0);
        follows(&folder, "program --isa rv32im", &[("unused", "", status)]);
    }
}

#[test]
fn warnings_are_shown_every_time() {
    let folder = Folder::new();
    folder.write("warn.c", "#warning mind this\nint main(void) { return 0; }");
    for _ in 0..2 {
        assert_eq!(folder.isakit("sweep warn.c -O0 -O2").exits(0).stderr.matches("warning:").count(), 1);
    }
}
