//! `suggest`: its figures are those of the description that it writes.

use super::support::Folder;

/// Shifts, logic and sums, and a branch that is a choice.
const KERNEL: &str = "#include <stdio.h>\nvolatile unsigned seed = 12345;\nint main(void) {\n\
    unsigned x = seed, y = seed, least = -1;\n\
    for (int i = 0; i < 3000; i++) { x = (x ^ x >> 7) + y; y = (y << 5 | y >> 27) ^ x; if (y < least) least = y; }\n\
    putchar('a' + (x + least) % 26); }";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("kernel.c", KERNEL);
    folder
}

/// The cycles in its report must be those that a sweep finds, which also compares the outputs.
#[track_caller]
fn confirm(folder: &Folder, report: &str, options: &str, written: &str) -> f64 {
    let cycles =
        folder.isakit(&format!("sweep kernel.c {options} --isa {written} --format json")).exits(0).numbers("cycles");
    let line = report.lines().find(|line| line.ends_with("kernel.c")).unwrap().replace(',', "");
    assert_eq!(
        Vec::from_iter(line.split_whitespace().take(2).map(|it| it.parse::<f64>().unwrap())),
        cycles,
        "{report}"
    );
    cycles[1] / cycles[0]
}

#[test]
fn the_description_that_it_writes_is_sound_and_saves_what_it_says() {
    let folder = folder();
    for isa in ["vexriscv", "risc32"] {
        let ran = folder.isakit(&format!("suggest kernel.c --isa {isa} --count 2 -o fast.toml")).exits(0);
        assert!(confirm(&folder, &ran.stdout, &format!("--isa {isa}"), "fast.toml") < 0.8, "{ran}");
        assert_eq!(folder.read("fast.toml").matches("[instructions.").count(), 2);
    }
}

#[test]
fn it_keeps_to_the_reads_settings_and_paths_that_it_is_given() {
    let folder = folder();
    folder.write("cores/base.toml", "extends = 'risc32'");
    folder.write("out/keep", "");
    let settings = "--set registers=16 --set timing.predictor.kind=static";
    let ran = folder
        .isakit(&format!("suggest kernel.c --isa cores/base.toml {settings} --count 1 --reads 1 -o out/fast.toml"));
    let report = ran.exits(0).stdout;
    assert!(confirm(&folder, &report, &format!("--isa cores/base.toml {settings}"), "out/fast.toml") < 1.0);
    let written = folder.read("out/fast.toml");
    assert!(
        written.contains("../cores/base.toml")
            && written.contains("params.registers = 16")
            && written.contains("{rd}, {rs1}\""),
        "{written}"
    );
    folder.isakit("suggest kernel.c --isa cores/base.toml --count 0 -o cores/base.toml").fails(2, "is also an input");
}

#[test]
fn a_product_takes_in_a_term_for_nothing_and_an_access_gets_an_offset() {
    let folder = Folder::new();
    let main = "#include <stdio.h>\nunsigned a[12];\nint main(void) { for (int c; (c = getchar()) != EOF;) f(a, c); putchar(a[3]); }";
    folder.write("input", "0123456789".repeat(30));
    for (body, lines) in [
        ("a[3] += c * a[0]; a[4] += c * a[1];", ["rd = (", "latency = 3"]),
        ("a[1] = c ^ 5; a[2] = c ^ 5 ^ c >> 1; a[3] = c ^ c >> 2; a[4] = c ^ c >> 3;", ["ram[rs", "signed = 7"]),
    ] {
        let function = "__attribute__((noinline)) void f(volatile unsigned *a, unsigned c)";
        folder.write("kernel.c", format!("{function} {{ {body} }}\n{main}"));
        folder.isakit("suggest kernel.c --isa vexriscv --count 2 --input input -o fast.toml").exits(0);
        let written = folder.read("fast.toml");
        assert!(lines.iter().all(|line| written.contains(line)), "{written}");
    }
    folder.isakit("suggest kernel.c --input absent").fails(1, "cannot read `absent`");
    folder.isakit("suggest kernel.c --input input -o input").fails(2, "is also an input");
}

#[test]
fn the_cost_of_a_removal_is_measured() {
    let folder = folder();
    let report = folder.isakit("suggest kernel.c --isa rv32im --count 0").exits(0).stdout;
    let listed = |lead: &str, key: &str| {
        report.lines().find(|line| line.starts_with(lead)).unwrap().split([' ', ',']).any(|it| it == key)
    };
    assert!(listed("Each free", "mulhsu") && listed("Needed", "ecall"), "{report}");
    let cycles = folder
        .isakit("sweep kernel.c --isa rv32im --vary instructions.xor.when=true,false --format json")
        .numbers("cycles");
    let cost = format!("{:+.1}%", 100.0 * (cycles[1] / cycles[0] - 1.0));
    assert!(
        report.lines().any(|line| line.ends_with(" xor") && line.trim_start().starts_with(&cost)),
        "{cost} in {report}"
    );
}

#[test]
fn it_says_why_it_has_nothing_to_offer() {
    let folder = folder();
    folder.isakit("suggest hello.tin --isa acc8").exits(0).shows("Nothing can be added");
    folder.isakit("suggest seven.s --isa rv32im").fails(1, "has no C or Tin");
    folder.isakit("suggest spin.tin --max-instructions 1000").fails(1, "limit of 1000");
}
