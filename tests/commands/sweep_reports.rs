//! The tables of a sweep's report, each against the points that it sums up.

use serde_json::Value;

use super::support::{Folder, Ran};

const SWEEP: &str = "sweep sort.tin fibs.tin --arg 20 --registers 3..5,9 --vary multiplier=false,true \
    --column area=100*registers+950*multiplier --pareto area,cycles";

fn table(folder: &Folder, options: &str) -> Ran {
    folder.isakit(&format!("{SWEEP} --format json {options}")).exits(0)
}

#[track_caller]
fn assert_close(found: &[f64], expected: impl IntoIterator<Item = f64>) {
    let expected = Vec::from_iter(expected);
    let is_close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-9 * expected.abs();
    assert!(found.len() == expected.len() && found.iter().zip(&expected).all(is_close), "{found:?} {expected:?}");
}

#[test]
fn ratios_are_to_the_baseline_and_designs_are_geometric_means() {
    let folder = Folder::new();
    let baseline = "--baseline multiplier=true --baseline registers=4";
    let points = table(&folder, baseline);
    let cycles = points.numbers("cycles");
    assert_close(&points.numbers("cycles_ratio"), (0..16).map(|row| cycles[row] / cycles[row / 8 * 8 + 5]));
    let designs = table(&folder, &format!("{baseline} --show designs"));
    let means = Vec::from_iter((0..8).map(|design| (cycles[design] * cycles[design + 8]).sqrt()));
    assert_close(&designs.numbers("cycles"), means.clone());
    assert_close(&designs.numbers("cycles_ratio"), means.iter().map(|mean| mean / means[5]));
    assert_eq!(designs.column("area"), [300, 400, 500, 900, 1250, 1350, 1450, 1850]);
    let effects = table(&folder, &format!("{baseline} --show effects"));
    assert_close(&effects.numbers("cycles_ratio"), [4, 5, 6, 7, 1, 5].map(|design| means[design] / means[5]));
    folder.isakit(&format!("{SWEEP} {baseline} --where registers!=4")).fails(1, "baseline is not among the points");
    folder.isakit(&format!("{SWEEP} --where registers>9")).fails(1, "leave no point");
}

#[test]
fn a_design_that_lacks_a_program_has_no_mean() {
    let folder = Folder::new();
    let ran = table(&folder, "--show designs --where program=='sort.tin'||registers!=4");
    assert_eq!(
        ran.column("cycles").iter().map(Value::is_null).collect::<Vec<_>>(),
        [false, true, false, false].repeat(2)
    );
    assert_eq!(ran.column("status")[1], "no result for fibs");
}

#[test]
fn the_front_holds_just_the_designs_that_none_beats() {
    let folder = Folder::new();
    let designs = table(&folder, "--show designs");
    let all = Vec::from_iter(designs.numbers("area").into_iter().zip(designs.numbers("cycles")));
    let unbeaten = all.iter().filter(|it| !all.iter().any(|other| other != *it && other.0 <= it.0 && other.1 <= it.1));
    let front = table(&folder, "--show front --within 10");
    assert_eq!(front.numbers("area"), Vec::from_iter(unbeaten.map(|it| it.0)));
    let best = all.iter().map(|it| it.1).fold(f64::INFINITY, f64::min);
    let pick = front.numbers("cycles").iter().position(|&cycles| cycles <= best * 1.1);
    assert_eq!(front.column("pick").iter().position(|pick| pick == true), pick);

    let line = SWEEP.replace("area,cycles", "area,max:speed");
    let inverse = folder.isakit(&format!("{line} --column speed=1/cycles --show front --format json")).exits(0);
    assert_eq!(inverse.column("area"), front.column("area"));
}

#[test]
fn enough_registers_are_the_fewest_within_the_tolerance() {
    let folder = Folder::new();
    let cycles = table(&folder, "").numbers("cycles");
    let best = cycles[..4].iter().copied().fold(f64::INFINITY, f64::min);
    for percent in [0.0, 5.0, 1000.0] {
        let enough = cycles[..4].iter().position(|&cycles| cycles <= best * (1.0 + percent / 100.0)).unwrap();
        let ran = table(&folder, &format!("--show registers --within {percent}"));
        assert_eq!(ran.column("program"), ["geometric mean", "sort", "fibs"]);
        assert_eq!(ran.column("enough_registers")[1], [3, 4, 5, 9][enough]);
    }
    folder.isakit("sweep hello.tin --show registers").fails(1, "needs several register counts");
}

#[test]
fn causes_and_the_mix_add_up() {
    let folder = Folder::new();
    let (timed, points) = (table(&folder, ""), table(&folder, "--mix"));
    assert_eq!(points.column("cycles"), timed.column("cycles"));
    let sum = |row: &Value, keeps: &dyn Fn(&str) -> bool| -> f64 {
        row.as_object().unwrap().iter().filter(|it| keeps(it.0)).filter_map(|it| it.1.as_f64()).sum()
    };
    for row in points.rows() {
        assert_eq!(sum(&row, &|name| name.starts_with("mix_")), row["instructions"].as_f64().unwrap());
        assert!(row["multiplier"] == true || row["mix_mul"] == 0, "{row}");
    }
    for part in ["causes", "mix"] {
        let rows = table(&folder, &format!("--mix --show {part}")).rows();
        assert_close(&Vec::from_iter(rows.iter().map(|row| sum(row, &|name| name != "registers"))), [1.0; 8]);
    }
}

#[test]
fn formulas_compute_with_real_numbers() {
    let folder = Folder::new();
    for (formula, expected) in [
        ("7 / 2 + 0.25", Value::from(3.75)),
        ("-pow(2, 3) + sqrt(16) + log2(8) + clog2(9) + abs(-1)", 4.into()),
        ("min(1, 2) + max(1, 2) + floor(1.5) + ceil(1.5) + 7 % 4 + (1 << 4) + (9 >> 1)", 29.into()),
        ("isa == 'risc32' && !fpu ? 'plain' : 'other'", "plain".into()),
        ("exit_status * params.registers + registers", 125.into()),
        ("1e3 + 2.5E-1 + 0x1e", 1030.25.into()),
        ("cycles_ratio >= 1", true.into()),
        ("1 / spill_loads", Value::Null),
    ] {
        let ran = folder.with_arguments("sweep hello.tin --format json --column", &[&format!("x = {formula}")]);
        assert_eq!(ran.exits(0).column("x"), [expected], "{formula}");
    }
}

#[test]
fn each_format_records_the_tool_and_the_inputs() {
    let folder = Folder::new();
    folder.write("abc", "abc");
    folder.write("study.toml", "format = 1\nregisters = '3..4'\nprograms = [{ sources = 'hello.tin', input = 'abc' }]");
    for format in ["table", "markdown", "html", "svg", "csv --show inputs"] {
        let ran = folder.isakit(&format!("sweep study.toml --format {format}")).exits(0);
        let ran = ran.shows("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad").shows("study.toml");
        assert!(format.starts_with("csv") || ran.stdout.contains(env!("CARGO_PKG_VERSION")), "{ran}");
    }
    let hashes =
        || folder.isakit("sweep study.toml --format json").shows(env!("CARGO_PKG_VERSION")).column("program_hash");
    let before = hashes();
    folder.write("abc", "abd");
    assert_ne!(hashes(), before);
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = Folder::new();
    let name = "=1+2,\"_x_\" <script>|&\u{1b}";
    let quoted = Value::from(name);
    let programs = format!("programs = [{{ name = {quoted}, sources = 'hello.tin' }}, 'sort.tin']");
    folder.write("study.toml", format!("format = 1\ntitle = {quoted}\n{programs}\nvary.name = [{quoted}, 'b']"));
    let sweep = |format| folder.isakit(&format!("sweep study.toml --format {format}")).exits(0);
    assert_eq!(sweep("json").column("program")[0], name);
    sweep("csv").shows("\n\"'=1+2,\"\"_x_\"\" <script>|&\u{1b}\",risc32,O2,");
    sweep("markdown").shows(r#"| =1+2,"\_x\_" \<script\>\|\& "#);
    for format in ["html", "svg"] {
        assert!(!sweep(format).shows("&lt;script&gt;|&amp;").stdout.contains("<script"), "{format}");
    }
    for format in ["table", "markdown", "html", "svg"] {
        assert!(!sweep(format).stdout.contains('\u{1b}'), "{format}");
    }
}

#[test]
fn the_page_holds_each_point_s_assembly() {
    let folder = Folder::new();
    let page = folder.isakit("sweep sort.tin --registers 3,9 --vary dcache=64,128 --format html").exits(0).stdout;
    for (row, registers) in [3, 9, 3, 9].into_iter().enumerate() {
        let after = page.split_once(&format!("id=\"p{row}\"")).unwrap().1.split_once("<pre>").unwrap().1;
        let listing = after.split_once("</pre>").unwrap().0.replace("&lt;", "<").replace("&gt;", ">");
        folder.isakit(&format!("disasm sort.tin --registers {registers}")).prints(&listing);
    }
}

#[test]
fn a_summary_says_what_it_was_made_from() {
    let folder = Folder::new();
    folder.write("main.c", "#include \"status.h\"\nint main(void) { return STATUS; }");
    let hashes = ["0", "1", "0"].map(|status| {
        folder.write("status.h", format!("#define STATUS {status}"));
        let ran = folder.isakit("sweep main.c --show designs --format json").exits(0);
        assert!(ran.column("tool")[0].as_str().unwrap().contains(env!("CARGO_PKG_VERSION")));
        ran.column("sweep_hash")
    });
    assert!(hashes[0] != hashes[1] && hashes[0] == hashes[2], "{hashes:?}");
}
