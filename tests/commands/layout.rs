//! `isakit layout`, and `--layout auto`.

use super::support::Folder;

/// It reads how many times to scan, and prints the number of its last line.
const SCAN: &str = "struct item { int key; int rest[15]; }; /* large */
struct item items[256];
int main(void) {
    int sum = 0;
    for (int rounds = __isakit_getchar() & 15; rounds > 0; rounds--)
        for (int i = 0; i < 256; i++)
            sum += items[i].key++;  // hot
    __isakit_putchar('0' + __LINE__);
    return sum / 256;
}
";
const TWO_ROUNDS: &str = "2";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("scan.c", SCAN);
    folder
}

#[test]
fn the_report_gives_loops_plans_and_figures() {
    let ran = folder().with_input("layout scan.c --isa vexriscv", TWO_ROUNDS).exits(0);
    let ran = ran.shows("scan.c:2:13: `items` of `struct item`").shows("line 6, in main      2  key");
    ran.shows("proposed: key | rest").shows("and data misses from 5").shows(", with the same output");
}

#[test]
fn a_change_that_does_not_pay_is_not_proposed() {
    let folder = folder();
    folder.with_input("layout scan.c --isa picorv32", TWO_ROUNDS).exits(0).shows("this machine has no data cache");
    folder.with_input("layout scan.c --isa picorv32 --rewrite", TWO_ROUNDS).exits(0).prints(SCAN);
    folder.with_input("layout scan.c --isa picorv32 --diff", TWO_ROUNDS).exits(0).prints("");
}

#[test]
fn a_refusal_has_its_place() {
    let folder = folder();
    folder.write("scan.c", SCAN.replace("sum / 256", "*(char *)items"));
    folder.isakit("layout scan.c").exits(0).shows("stays: scan.c:9:21: it is cast to another type here\n      items\n");
}

#[test]
fn a_program_that_notices_the_layout_keeps_it() {
    let folder = folder();
    folder.write("scan.c", SCAN.replace("sum / 256", "items[0].rest[sum / 256 + 14]"));
    let ran = folder.with_input("layout scan.c --isa vexriscv", TWO_ROUNDS).exits(0);
    ran.shows("behaves differently").shows("no change is proposed");
}

#[test]
fn a_rewrite_keeps_line_ends_and_stray_bytes() {
    let folder = folder();
    let text = SCAN.replace('\n', "\r\n");
    folder.write("scan.c", [b"\xef\xbb\xbf/* caf\xe9 */ ", text.as_bytes()].concat());
    folder.with_input("layout scan.c --isa vexriscv --rewrite -o new.c", TWO_ROUNDS).exits(0).says("proposed");
    let new = folder.bytes("new.c");
    let rest = new.strip_prefix(b"\xef\xbb\xbf/* caf\xe9 */ ").unwrap();
    let expected = SCAN
        .replace("; /* large */", "; /* large */\n\ntypedef struct {\n    int rest[15];\n} item_rest;")
        .replace("struct item items[256];", "int items_key[256];\nitem_rest items_rest[256];")
        .replace("items[i].key", "items_key[i]");
    assert_eq!(String::from_utf8_lossy(rest), expected.replace('\n', "\r\n"));
}

#[test]
fn a_patch_has_only_the_changes_and_no_input_is_overwritten() {
    let folder = folder();
    let ran = folder.with_input("layout scan.c --isa vexriscv --diff", TWO_ROUNDS).exits(0);
    ran.shows("--- scan.c\n+++ scan.c\n@@ -1,").shows("\n+            sum += items_key[i]++;  // hot\n");
    folder.isakit("layout scan.c --rewrite -o scan.c").fails(2, "is also an input");
    assert_eq!(folder.read("scan.c"), SCAN);
}

#[test]
fn auto_applies_the_plan_and_keeps_lines_and_input() {
    let folder = folder();
    let misses = |program: &str| {
        let line = format!("run {program} --isa vexriscv --stats stats.json");
        folder.with_input(&line, TWO_ROUNDS).exits(1).prints("8");
        serde_json::from_str::<serde_json::Value>(&folder.read("stats.json")).unwrap()["data_misses"].as_u64().unwrap()
    };
    let split = misses("scan.c --layout auto");
    assert!(split < misses("scan.c") / 10);
    folder.isakit("build scan.c --isa vexriscv --layout auto -o scan").exits(0).says("splitting `items`");
    assert_eq!(misses("scan"), split);
    folder.isakit("build scan.c --layout auto -c -o scan.o").fails(2, "`--layout auto` cannot be used");
}

#[test]
fn a_sweep_keeps_split_and_plain_results_apart() {
    let folder = folder();
    let misses = |options: &str| {
        folder.isakit(&format!("sweep scan.c --isa vexriscv --format json {options}")).exits(0).numbers("data_misses")
            [0]
    };
    let plain = misses("");
    assert!(misses("--layout auto") < plain / 10.0);
    assert_eq!(misses("--layout off"), plain);
}

#[test]
fn what_cannot_be_measured_is_an_error() {
    let folder = folder();
    folder.isakit("layout scan.c --max-instructions 100").fails(1, "the limit of 100 instructions");
    folder.isakit("layout seven.s --isa rv32im").fails(2, "C or Tin");
    folder.isakit("layout hello.tin").exits(0).shows("no variable is an array of structs");
}
