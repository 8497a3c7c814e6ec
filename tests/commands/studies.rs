//! Study files: their keys, their paths and their mistakes.

use super::support::Folder;

const STUDY: &str = r#"format = 1
title = "Ways"
isa = "small.toml"
level = ["O1", "O2"]
registers = "4,8"
where = ["ways == 1 || dcache > 64", "level == 'O2' || registers == 8"]
include = "headers"

[[programs]]
name = "echo"
sources = ["main.c", "count.c"]
define = "EXTRA=2"
args = [30]
input = "input.txt"
expected = "output.txt"
entry = "start"

[set]
icache = 256

[vary]
dcache = "64..128*2"
params.ways = [1, 2]

[columns]
area = "0.5 * (icache + dcache) + params.registers"
"#;

fn folder() -> Folder {
    let folder = Folder::new();
    let main = "#include <stdio.h>\n#include <count.h>\n\
        int start(int n) { puts(__FILE__); return n + EXTRA + count(); }";
    let count = "#include <stdio.h>\nint count(void) { int n = 0; while (getchar() != EOF) n++; return n; }";
    for (name, text) in [
        ("study.toml", STUDY),
        ("small.toml", "extends = 'risc32'\nparams.registers = 16"),
        ("main.c", main),
        ("count.c", count),
        ("headers/count.h", "int count(void);"),
        ("input.txt", "abc"),
        ("output.txt", "main.c\n"),
    ] {
        folder.write(&format!("study/{name}"), text);
    }
    folder
}

#[test]
fn a_study_holds_all_that_the_options_can_say() {
    let folder = folder();
    let ran = folder.isakit("sweep study/study.toml --format json").exits(0);
    assert_eq!(ran.column("program"), ["echo"; 9]);
    assert_eq!(ran.column("exit_status"), [35; 9]);
    assert_eq!(ran.column("level"), ["O1", "O2", "O2"].repeat(3));
    assert_eq!(ran.column("registers"), [8, 4, 8].repeat(3));
    assert_eq!(ran.column("ways"), [1, 1, 1, 1, 1, 1, 2, 2, 2]);
    assert_eq!(ran.column("area"), [176, 176, 176, 208, 208, 208, 208, 208, 208]);
}

#[test]
fn its_report_is_the_same_from_any_folder() {
    let folder = folder();
    folder.isakit("sweep study/study.toml -o outside.md").exits(0);
    let inside =
        folder.command("sweep study.toml --format markdown --no-cache").current_dir(folder.path("study")).output();
    assert_eq!(inside.unwrap().stdout, folder.bytes("outside.md"));
}

#[test]
fn options_amend_it() {
    let folder = folder();
    folder.write("other.toml", "extends = 'risc32'");
    let line =
        "sweep study/study.toml --format json --isa other.toml -O2 --registers 5 --set ways=1 --vary dcache=0,32";
    let ran = folder.isakit(&format!("{line} --column area=dcache+1")).exits(0);
    assert_eq!(ran.column("isa"), ["other"; 2]);
    assert_eq!(ran.column("area"), [1, 33]);
    folder.isakit("sweep study/study.toml hello.tin").fails(2, "names its own programs");
    for input in ["study.toml", "small.toml", "main.c", "headers/count.h", "input.txt", "output.txt"] {
        folder.isakit(&format!("sweep study/study.toml -o study/{input}")).fails(2, "is also an input");
    }
}

#[test]
fn a_point_with_other_output_than_expected_fails() {
    let folder = folder();
    folder.isakit("sweep study/study.toml").exits(0);
    folder.write("study/output.txt", "main.c");
    let ran = folder.isakit("sweep study/study.toml --format json").fails(1, "study.toml:15");
    assert_eq!(ran.column("status"), ["the output differs from `output.txt`"; 9]);
}

#[test]
fn each_mistake_is_shown_at_its_place_before_anything_runs() {
    let folder = folder();
    for (old, new, line, reason) in [
        ("format = 1", "", 1, "a description goes after `--isa`"),
        ("format = 1", "format = 2", 1, "of format 1, not 2"),
        ("title", "titel", 2, "did you mean `title`?"),
        ("\"Ways\"", "\"Ways", 2, "string"),
        ("small.toml", "smal.toml", 3, "cannot read the description"),
        ("\"O1\"", "\"O3\"", 4, "O0, O1, O2, Os"),
        ("\"4,8\"", "\"8..4\"", 5, "write `4..8`"),
        ("\"4,8\"", "[]", 5, "is empty"),
        ("dcache > 64", "dcahce > 64", 6, "did you mean `dcache`?"),
        ("dcache > 64", "cycles > 64", 6, "no value named `cycles`"),
        ("dcache > 64", "dcache >", 6, "expected a value"),
        ("dcache > 64", "level > 64", 6, "found the text `O1`"),
        ("include = \"headers\"", "pareto = [\"aera\", \"cycles\"]", 7, "did you mean `area`?"),
        ("include = \"headers\"", "pareto = \"area\"", 7, "expected two columns"),
        ("include = \"headers\"", "within = -1", 7, "a percentage"),
        ("include = \"headers\"", "baseline.ways = 3", 7, "the values are 1, 2"),
        ("include = \"headers\"", "baseline.icache = 256", 7, "not an axis"),
        ("include = \"headers\"", "disable = \"inlin\"", 7, "not one of the passes"),
        ("count.c\"", "cuont.c\"", 11, "cannot read `cuont.c`"),
        ("args", "arg", 13, "did you mean `args`?"),
        ("[30]", "[\"30\"]", 13, "expected a whole number"),
        ("input.txt", "none.txt", 14, "cannot read `none.txt`"),
        ("icache = 256", "icahce = 256", 19, "did you mean `icache`?"),
        ("icache = 256", "ways = 2", 23, "given twice"),
        ("[1, 2]", "[1.5]", 23, "found a value of type float"),
        ("params.ways", "timing.data_cache.wasy", 23, "did you mean `ways`?"),
        ("area =", "cycles =", 26, "is taken"),
        ("area =", "\"<b>\" =", 26, "cannot name a column"),
        ("0.5 *", "sqr(2) *", 26, "did you mean `sqrt`?"),
        ("0.5 *", "2 ^", 26, "pow(x, y)"),
    ] {
        folder.write("study/study.toml", STUDY.replacen(old, new, 1));
        folder.isakit("sweep study/study.toml").fails(1, reason).says(&format!("study.toml:{line}:")).prints("");
    }
    assert!(!folder.path(super::support::CACHE).exists());
}
