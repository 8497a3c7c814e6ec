//! `sweep`: its points, its formats, and points that fail.

use serde_json::Value;

use super::support::Folder;

/// Only assembly can show this slip: the compiler would read the new semantics and work round them.
const WRONG_ADD: &str = "extends = 'rv32im'\ninstructions.add.semantics = 'rd = rs1 + rs2 + 1'";

#[test]
fn the_first_example_meets_its_targets() {
    let ran = Folder::new().isakit("sweep fibs.tin --isa cisc16 --arg 20 --registers 3..6 --format json").exits(0);
    assert_eq!(ran.column("registers"), [3, 4, 5, 6]);
    assert_eq!(ran.column("status"), ["ok"; 4]);
    for (count, naive) in ran.column("instructions").iter().zip([1099, 1056, 940, 883]) {
        assert!(count.as_u64().unwrap() * 2 <= naive, "{ran}");
    }
}

#[test]
fn points_come_in_order_whatever_the_thread_count() {
    let folder = Folder::new();
    let line = "sweep --no-cache sort.tin hello.tin --isa cisc16 --isa risc32 -O2 -O0 --registers 8,4 --format json";
    let ran = folder.isakit(line).exits(0);
    assert_eq!(ran.column("program"), [["sort.tin"; 8], ["hello.tin"; 8]].concat());
    assert_eq!(ran.column("isa"), [["cisc16"; 4], ["risc32"; 4]].concat().repeat(2));
    assert_eq!(ran.column("level"), ["O2", "O2", "O0", "O0"].repeat(4));
    assert_eq!(ran.column("registers"), [8, 4].repeat(8));
    for threads in ["1", "7"] {
        assert_eq!(
            folder.command(line).env("RAYON_NUM_THREADS", threads).output().unwrap().stdout,
            ran.stdout.as_bytes()
        );
    }
}

#[test]
fn a_point_is_what_run_measures() {
    let folder = Folder::new();
    for options in ["--registers 4 -O1", "--isa acc8", "--isa cisc16 --no-timing --set params.registers=8"] {
        let ran = folder.isakit(&format!("sweep sort.tin {options} --format json")).exits(0);
        assert_eq!(ran.rows().len(), 1);
        assert_holds(&ran.rows()[0], &folder.stats(&format!("sort.tin {options}")));
    }
}

/// `run` shares nothing, so it is the plain twin of every reuse.
#[test]
fn shared_code_measures_what_run_does() {
    let folder = Folder::new();
    let cases: [(&[&str], usize); 5] = [
        (&["dcache=64,4096", "icache=128,1024", "ways=1,2"], 1),
        (&["timing.predictor.kind=bimodal,gshare", "counters=2,64", "timing.predictor.returns=0,4"], 1),
        (&["timing.data_cache.line=8,32", "timing.data_cache.replacement=lru,random"], 1),
        (&["timing.classes.mul.latency=1,40", "timing.predictor.penalty=1,30"], 4),
        (&["instructions.mul.when=true,false", "dcache=0,64,128"], 4),
    ];
    for (axes, executables) in cases {
        let options = String::from_iter(axes.iter().map(|axis| format!(" --vary {axis}")));
        let ran = folder.isakit(&format!("sweep sort.tin --format json --no-cache -v{options}")).exits(0);
        let ran = ran.says(&format!("1 optimised, {executables} linked"));
        for row in ran.rows() {
            let keys = axes.iter().map(|axis| axis.split_once('=').unwrap().0);
            let settings = String::from_iter(keys.map(|key| format!(" --set {key}={}", row[key])));
            assert_holds(&row, &folder.stats(&format!("sort.tin{settings}")));
        }
    }
}

#[test]
fn a_parameter_that_shapes_a_cache_and_the_code_is_compiled_for() {
    let folder = Folder::new();
    folder.write("tied.toml", "extends = 'risc32'\ninstructions.mul.when = 'dcache > 64'");
    folder.isakit("sweep sort.tin --isa tied.toml --vary dcache=64,128 -v").exits(0).says("2 linked");
}

#[track_caller]
fn assert_holds(row: &Value, stats: &Value) {
    stats
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(row.get(name), Some(value), "{name} of {row}"));
}

#[test]
fn values_are_lists_ranges_steps_and_doublings() {
    let folder = Folder::new();
    let sweep = |axis: &str| folder.with_arguments("sweep hello.tin --format json --vary", &[axis]);
    assert_eq!(sweep("uart=7,0..4+2,2,0x9..10").column("uart"), [7, 0, 2, 4, 9, 10]);
    assert_eq!(sweep("dcache=0,256..1500*2").column("dcache"), [0, 256, 512, 1024]);
    assert_eq!(sweep("timing.data_cache.size=1 KiB..4 KiB*4").exits(0).column("timing.data_cache.size"), [1024, 4096]);
    assert_eq!(sweep("params.fpu=false, true").column("fpu"), [false, true]);
    let ran = sweep("registers=8,16").exits(0);
    assert_eq!([ran.column("params.registers"), ran.column("registers")], [[8, 16], [5, 13]]);
    for (axis, reason) in [
        ("ways", "KEY=A,B"),
        ("ways=", "a value is missing"),
        ("ways=1,,2", "a value is missing"),
        ("ways=0..8*2", "never grows"),
        ("ways=1..8+0", "never grows"),
        ("ways=1..x", "not a range"),
        ("ways=1..999999999", "at most"),
    ] {
        sweep(axis).fails(2, reason);
    }
    sweep("wasy=1,2").fails(1, "did you mean `ways`?").prints("");
    sweep("timing.data_cache.sise=1..50000").fails(1, "did you mean `size`?").prints("");
    folder.isakit("sweep hello.tin --vary ways=1 --vary params.ways=2").fails(2, "varied twice");
    folder.isakit("sweep hello.tin --vary ways=1,2 --set params.ways=4").fails(2, "both set and varied");
}

#[test]
fn a_value_that_the_description_refuses_fails_only_its_points() {
    let folder = Folder::new();
    let ran = folder.isakit("sweep hello.tin --vary dcache=100,128 --format json").fails(1, "a power of two");
    assert_eq!(ran.says("dcache=100").column("status")[1], "ok");
    folder.isakit("sweep hello.tin --vary dcache=100,128 --where dcache!=100").exits(0);
    folder.isakit("sweep hello.tin --vary dcache=100,101").fails(1, "a power of two").prints("");
}

#[test]
fn fewer_registers_spill_more() {
    let ran = Folder::new().isakit("sweep sort.tin --registers 3,16 --format json").exits(0);
    for name in ["instructions", "spill_loads", "spill_stores"] {
        assert!(ran.column(name)[0].as_u64() > ran.column(name)[1].as_u64(), "{name}");
    }
}

#[test]
fn register_counts_are_lists_ranges_or_all() {
    let folder = Folder::new();
    let sweep = |counts| folder.isakit(&format!("sweep hello.tin --isa cisc16 --format json --registers {counts}"));
    assert_eq!(sweep("3,4,8..10,9").column("registers"), [3, 4, 8, 9, 10]);
    assert_eq!(sweep("all").exits(0).column("registers"), Vec::from_iter(3..=15));
    sweep("8..3").fails(2, "write `3..8`");
    sweep("3-8").fails(2, "such as `3..8`");
    sweep("3..18446744073709551615").fails(2, "at most");
    sweep("1..150000 -O0 -O2").fails(1, "limit of 200000 points");
}

#[test]
fn a_folder_is_one_program() {
    let folder = Folder::new();
    for name in ["caller.tin", "twice.s"] {
        folder.write(&format!("project/{name}"), folder.read(name));
    }
    folder.write("project/notes.txt", "not a source");
    folder.write("project/._caller.tin", [0, 5, 22, 7]);
    folder.write("empty/notes.txt", "");
    assert_eq!(folder.isakit("sweep project --isa rv32im --format json").exits(0).column("program"), ["project"]);
    folder.isakit("sweep empty").fails(1, "holds no C, Tin or assembly");
}

#[test]
fn a_program_without_tin_has_one_point() {
    let ran = Folder::new().isakit("sweep seven.s hello.tin --isa rv32im --registers 4,5 --format json").exits(0);
    assert_eq!(ran.column("registers"), [Value::Null, 4.into(), 5.into()]);
    assert_eq!(ran.column("exit_status"), [7, 3, 3]);
}

#[test]
fn each_format_has_its_shape() {
    let folder = Folder::new();
    folder.write("count.s", "li a0, 1000\n1: addi a0, a0, -1\n bnez a0, 1b\n li a7, 93\n ecall\n");
    let sweep = |format| folder.isakit(&format!("sweep count.s seven.s --isa rv32im {format}")).exits(0);
    sweep("").prints(
        "\
on rv32im

                                code   data  stack  spill   spill    exit
program  instructions  cycles  bytes  bytes  bytes  loads  stores  status
-------  ------------  ------  -----  -----  -----  -----  ------  ------
count           2,003   4,001     20      0      0      0       0       0
seven               3       3     12      0      0      0       0       7
",
    );
    let csv = "\
program,isa,level,registers,instructions,cycles,code_bytes,data_bytes,stack_bytes,spill_loads,spill_stores,exit_status,status,\
cycles_work,cycles_data_hazard,cycles_busy_unit,cycles_branch,cycles_instruction_miss,cycles_data_miss,cycles_bus,\
instruction_misses,data_lookups,data_misses,write_backs,predictions,mispredictions,\
region_entries,region_instructions,region_cycles,region_spill_loads,region_spill_stores,region_cycles_work,\
region_cycles_data_hazard,region_cycles_busy_unit,region_cycles_branch,region_cycles_instruction_miss,\
region_cycles_data_miss,region_cycles_bus,region_instruction_misses,region_data_lookups,region_data_misses,\
region_write_backs,region_predictions,region_mispredictions,\
instructions_ratio,cycles_ratio,code_bytes_ratio,tool,program_hash,description_hash
count.s,rv32im,,,2003,4001,20,0,0,0,0,0,ok,2003,0,0,1998,0,0,0,0,0,0,0,0,0,,,,,,,,,,,,,,,,,,,1.0,1.0,1.0,isakit
seven.s,rv32im,,,3,3,12,0,0,0,0,7,ok,3,0,0,0,0,0,0,0,0,0,0,0,0,,,,,,,,,,,,,,,,,,,1.0,1.0,1.0,isakit
";
    let written = sweep("--format csv").stdout;
    assert_eq!(written.lines().count(), 3);
    written.lines().zip(csv.lines()).for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));
    sweep("--format markdown").shows("| ------- | ------ | ----: | --------: |").shows("|        2,003 |  4,001 |");
    sweep("-o out.csv").prints("");
    assert_eq!(folder.read("out.csv"), written);
}

#[test]
fn copies_of_a_machine_are_told_apart() {
    let folder = Folder::new();
    folder.write("copy.toml", folder.isakit("machines risc32").stdout);
    let ran = folder.isakit("sweep hello.tin --isa risc32 --isa copy.toml --format json").exits(0);
    assert_eq!(ran.column("isa"), ["risc32", "copy.toml"]);
}

#[test]
fn a_failed_point_gives_its_reason_and_the_others_run() {
    let folder = Folder::new();
    let line = "sweep hello.tin -O0 -O2 --registers 2..3";
    let ran = folder.isakit(&format!("{line} --format json")).fails(1, "needs at least 3");
    assert_eq!(ran.column("status").iter().map(|status| status == "ok").collect::<Vec<_>>(), [false, true].repeat(2));
    assert_eq!(ran.column("instructions")[0], Value::Null);
    assert_eq!(ran.error_count(), 1);
    folder.isakit(line).exits(1).shows("2  failed: too few registers");
}

#[test]
fn a_machine_with_no_compiler_fails_only_its_own_points() {
    let folder = Folder::new();
    let text = "name = 'bare'\nword = 8\nmemory.ram = { unit = 8, address = 8, size = 256, endian = 'little' }\n\
        registers.a = {}\ninstructions.stop = { syntax = 'stop', encoding = '00000001', semantics = 'halt(5)' }";
    folder.write("bare.toml", text);
    folder.write("stop.s", "stop");
    folder.isakit("run stop.s --isa bare.toml").exits(5);
    let ran = folder.isakit("sweep hello.tin --isa bare.toml --isa risc32 --registers all --format json").exits(1);
    assert!(ran.column("status")[0] != "ok" && ran.column("status")[1..].iter().all(|status| status == "ok"), "{ran}");
}

#[test]
fn points_of_one_data_model_must_agree() {
    let folder = Folder::new();
    folder.write("wrong.toml", WRONG_ADD);
    folder.write("same.toml", "extends = 'rv32im'");
    folder.write("status.s", "add a0, zero, zero\n li a7, 93\n ecall\n");
    let write = "add t0, zero, zero\n sb t0, -1(sp)\n li a0, 1\n addi a1, sp, -1\n li a2, 1\n li a7, 64\n ecall\n";
    folder.write("output.s", format!("{write} li a7, 93\n ecall\n"));
    for (name, what) in [("status.s", "exit status"), ("output.s", "output")] {
        let ran = folder.isakit(&format!("sweep {name} --isa wrong.toml --isa rv32im --isa same.toml --format json"));
        let reason = format!("the {what} differs from that of {name} on rv32im");
        assert_eq!(ran.fails(1, &reason).column("status"), [&reason, "ok", "ok"]);
    }
}

#[test]
fn data_models_and_programs_that_read_a_counter_may_differ() {
    let folder = Folder::new();
    folder.write("size.tin", "fun main() { print(sizeof(int)); }");
    folder.write("clock.tin", "fun main() { print(12345); print(cycles()); }");
    folder.isakit("sweep size.tin --isa risc32 --isa cisc16").exits(0);
    assert_ne!(folder.isakit("run clock.tin").stdout, folder.isakit("run clock.tin --isa rv32im").stdout);
    folder.isakit("sweep clock.tin --isa risc32 --isa rv32im").exits(0);
}

#[test]
fn points_get_no_input() {
    let folder = Folder::new();
    folder.write("read.tin", "fun main() -> int { getchar() }");
    assert_eq!(folder.with_input("sweep read.tin --format json", "abc").exits(0).column("exit_status"), [255]);
}

#[test]
fn endless_programs_cannot_hang_it() {
    let folder = Folder::new();
    folder.write("flood.s", "1: li a0, 1\n li a1, 0x100000\n li a2, 4096\n li a7, 64\n ecall\n j 1b\n");
    folder.isakit("sweep spin.tin").fails(1, "limit of 1000000000 instructions");
    folder.isakit("sweep spin.tin --max-instructions 1_000").fails(1, "limit of 1000 instructions");
    folder.isakit("sweep flood.s --isa rv32im").fails(1, "limit of 16 MiB");
}

#[test]
fn each_program_takes_the_arguments_that_it_has_parameters_for() {
    let folder = Folder::new();
    folder.write("minus.tin", "fun main(a: int, b: int) -> int { a - b }");
    let ran = folder.isakit("sweep hello.tin twice.tin minus.tin --arg 20 --arg 6 --format json").exits(0);
    assert_eq!(ran.column("exit_status"), [3, 40, 14]);
    folder.isakit("sweep hello.tin minus.tin --arg 20").fails(1, "takes 2 arguments");
    folder.isakit("sweep hello.tin twice.tin --arg 20 --arg 6").fails(1, "no program takes more than 1");
    folder.isakit("sweep hello.tin --arg 20").fails(1, "takes 0 arguments");
}

#[test]
fn the_readme_shows_true_tables() {
    let folder = Folder::new();
    folder.write("firstnfibs.tin", folder.read("fibs.tin"));
    folder.write("sha256.tin", include_str!("../../programs/sha256.tin"));
    let first = "firstnfibs.tin --isa cisc16 --arg 20 --registers 3..6";
    for arguments in [first, &format!("{first} -O0"), "sha256.tin --registers 3,4,6,8,12,16,24"] {
        let table = folder.isakit(&format!("sweep {arguments}")).exits(0).stdout;
        assert!(include_str!("../../README.md").contains(&table), "{table}");
    }
}
