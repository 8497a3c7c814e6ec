//! A mistake gets its file, line, a marked excerpt and the cause, and one run reports several.

use super::support::{Folder, MACHINES, Ran};

/// Each mistake is its line, the text that is marked, and part of the cause.
#[track_caller]
fn check(ran: Ran, file: &str, mistakes: &[(usize, &str, &str)]) {
    let ran = ran.fails(1, file);
    assert_eq!(ran.error_count(), mistakes.len(), "{ran}");
    for (line, marked, cause) in mistakes {
        let error = ran.stderr.split("error: ").find(|error| error.contains(&format!("--> {file}:{line}:")));
        let error = error.unwrap_or_else(|| panic!("nothing on line {line} from {ran}"));
        let lines: Vec<&str> = error.lines().collect();
        let marks = lines.iter().position(|line| line.contains('^')).unwrap();
        let range = lines[marks].find('^').unwrap()..=lines[marks].rfind('^').unwrap();
        assert_eq!(&lines[marks - 1][range], *marked, "{ran}");
        assert!(error.contains(cause), "expected {cause:?} from {ran}");
    }
}

#[test]
fn in_a_description() {
    let folder = Folder::new();
    let text = r#"extends = "rv32im"
[instructions.mac]
syntax = "mac {rd}, {rs1}, {rs2}"
encoding = "0000000 rs2 rs1 000 rd 0001011"
semantics = "rd = rd + rs1 * rs3"
class = "mul"
[instructions.msub]
syntax = "msub {rd}, {rs1}, {rs2}"
encoding = "0000000 rs2 rs1 001 rd 0001011"
semantics = "rd = rd - rs1 * rs2"
clas = "mul"
"#;
    folder.write("bad.toml", text);
    let mistakes = [(5, "rs3", "`rs3`"), (11, "clas", "did you mean `class`?")];
    check(folder.isakit("build hello.tin -S --isa bad.toml"), "bad.toml", &mistakes);
}

#[test]
fn in_assembly() {
    let folder = Folder::new();
    folder.write("bad.s", "_start:\n  addd a0, a0, a0\n  add a0, a0, a9\n  ret\n");
    let mistakes = [(2, "addd", "did you mean"), (3, "a9", "cannot take")];
    check(folder.isakit("build bad.s -o out --isa rv32im"), "bad.s", &mistakes);
}

#[test]
fn in_tin() {
    let folder = Folder::new();
    folder.write("bad.tin", "fun main() {\n    var total = 1;\n    print(totl);\n    if (total) exit(1);\n}\n");
    let mistakes = [(3, "totl", "did you mean `total`?"), (4, "total", "bool")];
    check(folder.isakit("build bad.tin -o out"), "bad.tin", &mistakes);
    check(folder.isakit("build bad.tin -S"), "bad.tin", &mistakes);
    check(folder.isakit("sweep bad.tin --registers 3..6 -O0 -O2"), "bad.tin", &mistakes);
}

#[test]
fn in_several_files_at_once() {
    let folder = Folder::new();
    folder.write("a.tin", "fun main() { x; }");
    folder.write("b.tin", "fun f( {}");
    folder.write("c.s", "nonsense");
    folder.isakit("build a.tin b.tin c.s -o out").fails(1, "a.tin:1").says("b.tin:1").says("c.s:1");
}

#[test]
fn deep_nesting_is_an_error_and_not_a_crash() {
    let folder = Folder::new();
    folder.write("deep.tin", format!("fun main() {{ print({}1{}); }}", "(\n".repeat(50_000), ")\n".repeat(50_000)));
    folder.isakit("build deep.tin -S").fails(1, "deep.tin");
    folder.isakit("sweep deep.tin").fails(1, "deep.tin");
}

#[test]
fn too_few_registers_are_told_how_many_the_machine_needs() {
    let folder = Folder::new();
    for isa in MACHINES {
        let fewest = &folder
            .isakit(&format!("sweep hello.tin --isa {isa} --registers all --format json"))
            .column("registers")[0];
        folder
            .isakit(&format!("run hello.tin --isa {isa} --registers 1"))
            .fails(125, &format!("needs at least {fewest}"));
    }
    folder.isakit("build hello.tin -S --isa cisc16 --registers 99").fails(1, "15");
}
