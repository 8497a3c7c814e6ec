//! `isakit graph`. Whether Graphviz accepts the DOT is for `cargo xtask graphs`.

use super::support::{Folder, MACHINES};

const KINDS: [&str; 7] =
    ["ast", "cfg", "cfg --stage machine", "dataflow", "interference", "calls", "calls --stage machine"];

#[test]
fn every_kind_is_the_same_each_time_in_both_formats() {
    let folder = Folder::new();
    for (kind, name) in KINDS.into_iter().flat_map(|kind| [(kind, "out.dot"), (kind, "out.svg")]) {
        let [first, second] = [(); 2].map(|()| {
            folder.isakit(&format!("graph {kind} fibs.tin -o {name}")).exits(0);
            folder.read(name)
        });
        assert_eq!(first, second, "{kind}");
        assert_eq!(first.starts_with("<svg"), name.ends_with("svg"), "{kind}");
    }
}

#[test]
fn children_keep_source_order() {
    let folder = Folder::new();
    folder.write("order.tin", "fun f(a: int, b: int, c: int, d: int) -> int { f(d, a - (c - 7), b, 9) }");
    folder.isakit("graph ast order.tin -o order.svg").exits(0);
    let svg = folder.read("order.svg");
    let left_edge = |label: &str| -> f64 {
        let before = svg.split_once(&format!(">{label}</text>")).unwrap().0;
        before.rsplit_once("<text x=\"").unwrap().1.split('"').next().unwrap().parse().unwrap()
    };
    assert!(["d", "-", "b", "9"].map(left_edge).is_sorted(), "{svg}");
    assert!(["c", "7"].map(left_edge).is_sorted(), "{svg}");
    folder.isakit("graph ast order.tin").exits(0).shows("ordering=out");
}

#[test]
fn a_profile_counts_blocks_edges_and_calls() {
    let folder = Folder::new();
    let counted = |options: &str| folder.isakit(&format!("graph {options} fibs.tin --arg 20 -O0 --profile")).exits(0);
    // The first loop runs 19 times, and the second 21.
    counted("cfg --function firstnfibs").shows("true ×19").shows("true ×21").shows("false ×1");
    counted("calls").shows("firstnfibs ×1");
    for machine in MACHINES {
        counted(&format!("cfg --stage machine --function firstnfibs --isa {machine}")).shows(" ×19").shows(" ×21");
    }
    counted("calls --stage machine --isa x86-64").shows("__print_unsigned64 ×21");
    folder.isakit("graph cfg fibs.tin --profile").fails(1, "`--arg` gives 0");
    // The block that exits lies just before one that runs four times.
    folder.write("die.tin", "fun die(n: int) { if (n == 0) exit(3); die(n - 1); print(n); } fun main() { die(4); }");
    folder
        .isakit("graph cfg die.tin --function die --profile --stage machine -O1")
        .exits(0)
        .shows("n1 -> n2 [label=\" ×0");
    folder.write("endless.tin", "fun main() { loop {} }");
    folder.isakit("graph cfg endless.tin --profile --max-instructions 1000").fails(1, "too long");
    folder.isakit("graph cfg endless.tin --profile --max-instructions 1000 --stage machine").fails(1, "still running");
}

#[test]
fn the_ir_can_be_seen_after_any_pass() {
    let folder = Folder::new();
    folder.write("call.tin", "fun twice(x: int) -> int { x + x } fun main(x: int) { print(twice(x)); }");
    let has_call = |stage: &str| {
        folder
            .isakit(&format!("graph cfg call.tin --function main --stage {stage}"))
            .exits(0)
            .stdout
            .contains("call @twice")
    };
    assert_eq!(
        ["ir", "ssa", "simplify-cfg", "inline", "induction", "optimised"].map(has_call),
        [true, true, true, false, false, false]
    );
    folder.isakit("graph cfg call.tin --stage inline -O0").fails(1, "`inline` does not run");
    folder.isakit("graph cfg call.tin --stage inlining").fails(2, "inline");
    folder.isakit("graph cfg call.tin --function twyce -O0").fails(1, "did you mean `twice`");
}

#[test]
fn spills_are_marked_and_registers_named() {
    let folder = Folder::new();
    folder
        .isakit("graph interference sort.tin --registers 3 --function quicksort")
        .exits(0)
        .shows("spilled")
        .shows("reloaded")
        .shows(": r3");
    let roomy = folder.isakit("graph interference fibs.tin --function firstnfibs --isa cisc16").exits(0);
    assert!(!roomy.stdout.contains("spilled"), "{roomy}");
}

#[test]
fn assembly_and_executables_have_control_flow_and_calls() {
    let folder = Folder::new();
    folder.write(
        "count.s",
        "_start: li a0, 3\nagain: call less\nbnez a0, again\nli a7, 93\necall\nless: addi a0, a0, -1\nret\n",
    );
    folder.isakit("graph cfg count.s --isa rv32im --profile").exits(0).shows("taken ×2").shows("less: ");
    folder.isakit("build count.s --isa rv32im -o count").exits(0);
    folder.isakit("graph calls count --isa rv32im --profile").exits(0).shows("less ×3");
    folder.isakit("graph ast count.s --isa rv32im").fails(2, "no input is compiled");
}

#[test]
fn strings_stay_text() {
    let folder = Folder::new();
    folder.write("a<&>.tin", r#"fun main() { putchar("</text>&amp;\"{\\l}"[0]); }"#);
    folder.isakit("graph ast a<&>.tin").exits(0).shows(r#"\"</text>&amp;amp;\\\"{\\\\l}\""#);
    folder.isakit("graph ast a<&>.tin -o out.svg").exits(0);
    assert!(
        folder.read("out.svg").contains("&lt;/text&gt;&amp;amp;") && folder.read("out.svg").contains("a&lt;&amp;&gt;")
    );
}

#[test]
fn options_that_do_not_apply_are_refused() {
    let folder = Folder::new();
    folder.isakit("graph ast sort.tin --profile").fails(2, "only to `cfg` and `calls`");
    folder.isakit("graph dataflow sort.tin --stage machine").fails(2, "`--stage` applies");
    folder.isakit("graph cfg sort.tin -o sort.png").fails(2, "not as `.png`");
}

#[test]
fn a_graph_with_very_many_paths_is_drawn() {
    let folder = Folder::new();
    let tests = "if (x) x = 1; else x = 2;\n".repeat(40);
    folder.write("paths.c", format!("volatile int x; int main(void) {{ while (x) {{ {tests} }} }}"));
    folder.isakit("graph cfg paths.c --function main -O0 -o out.svg").exits(0);
    assert!(folder.read("out.svg").matches("<rect").count() > 120);
}

#[test]
fn a_program_with_a_heap_has_a_profile() {
    let folder = Folder::new();
    folder.write("heap.c", "#include <stdlib.h>\nint main(void) { volatile int *p = malloc(999); return *p = 3; }");
    for machine in ["risc32", "cisc16"] {
        folder.isakit(&format!("graph calls heap.c -O0 --profile --isa {machine}")).exits(0).shows("malloc");
    }
}
