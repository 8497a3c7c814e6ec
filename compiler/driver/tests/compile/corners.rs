//! Cases that random programs seldom reach: far slots, long branches, many arguments, constant divisors and devices.

use std::fmt::Write;

use isakit_compiler::Level;
use isakit_simulator::Engine;
use rayon::prelude::*;

use crate::random::agrees_with_evaluator;
use crate::support::{MACHINES, Toolchain};

/// On every machine, at both levels, with few registers and with all.
fn check(text: &str) {
    MACHINES.par_iter().for_each(|name| {
        let tools = Toolchain::named(name);
        let (fewest, most) = tools.compiler.register_range().into_inner();
        // With its fewest cells, acc8's code for these outgrows its memory.
        let fewest = if *name == "acc8" { most } else { fewest };
        for (level, registers) in [Level::O0, Level::O2].into_iter().flat_map(|level| [(level, fewest), (level, most)])
        {
            agrees_with_evaluator(&tools, text, level, registers, Engine::Jit)
                .unwrap_or_else(|cause| panic!("{name} at {level:?} with {registers} registers: {cause}"));
        }
    });
}

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn spill_slots_beyond_a_short_offset() {
    let count = 80;
    let declare = each(count, |i| format!("var v{i} = seed + {i};"));
    let stir = each(count, |i| format!("v{i} += v{};", (i + 7) % count));
    let sum = each(count, |i| format!("total ^= v{i};"));
    check(&format!(
        "// args: 3\nfun main(seed: i16) {{ {declare} for (var n: i16 = 0; n < seed; n += 1) {{ {stir} }} var total: i16 = 0; {sum} print(total); }}"
    ));
}

#[test]
fn values_that_change_places_round_a_loop() {
    let declare = each(9, |i| format!("var v{i} = seed * {i};"));
    let rotate = each(8, |i| format!("v{i} = v{};", i + 1));
    let show = each(9, |i| format!("print(v{i});"));
    check(&format!(
        "// args: 5\nfun main(seed: i16) {{ {declare} for (var n: i16 = 0; n < seed; n += 1) {{ var t = v0; {rotate} v8 = t; }} {show} }}"
    ));
}

#[test]
fn large_frames_with_arguments_and_results_on_the_stack() {
    let params = each(12, |i| format!("a{i}: i32, "));
    let rotated = each(12, |i| format!("a{}, ", (i + 1) % 12));
    let sum = each(12, |i| format!("a{i} as i64 * {} + ", 1 << i));
    check(&format!(
        "fun f({params}depth: u8) -> i64 {{
            var big: [i16; 1500];
            for (var i = 0; i < 1500; i += 1) big[i] = (i + depth as int) as i16;
            if (depth == 0) return {sum} 1;
            f({rotated}depth - 1) - big[1499] as i64 + a11 as i64
        }}
        fun main() {{ print(f({}3)); }}",
        each(12, |i| format!("{}, ", 100_000 * i as i32 - 400_000))
    ));
}

#[test]
fn branches_beyond_their_reach() {
    let body = each(700, |i| format!("x = (x ^ {}) + n;", i % 200));
    check(&format!(
        "// args: 3\nfun main(n: u8) {{ var x: u8 = 1; while (n != 0) {{ if (n != 2) {{ {body} }} n -= 1; }} print(x); }}"
    ));
}

#[test]
fn division_and_multiplication_by_constants() {
    for (ty, bits) in [("u8", 8), ("i8", 8), ("u16", 16), ("i16", 16), ("u32", 32), ("i32", 32)] {
        let max = (1i64 << (bits - u32::from(ty.starts_with('i')))) - 1;
        let mut constants = vec![2, 3, 7, 10, 14, 64, 100, max / 2 + 1, max / 2 + 2, max];
        constants.extend(if ty.starts_with('i') { vec![-2, -7, -max - 1] } else { vec![] });
        let mut body = String::new();
        for constant in constants {
            write!(body, "digest = digest * 3 + x / {constant}; digest = (digest ^ x % {constant}) + x * {constant};")
                .unwrap();
        }
        check(&format!(
            "fun main() {{
                var edges: [{ty}; 6] = [0, 1, 99, {max}, {max} - 1, {max} / 7 * 7 - 1];
                for (var i = 0; i < 12; i += 1) {{
                    var x = if (i < 6) edges[i] else ~edges[i - 6];
                    var digest: {ty} = 0;
                    {body}
                    print(digest);
                }}
            }}"
        ));
    }
}

#[test]
fn only_data_memory_limits_recursion_on_acc8() {
    let tools = Toolchain::named("acc8");
    let text =
        "var n: u16; fun down() { if (n == 12000) return; n += 1; down(); n += 1; } fun main() { down(); print(n); }";
    let executable = tools.build(&tools.analyse(text, Level::O2), None).unwrap();
    assert_eq!(tools.run(&executable, Engine::Jit, b"").unwrap().output, "24000\n");
}

#[test]
fn input_and_the_cycle_counter_work_everywhere() {
    let text = "fun main() {
        var sum = 0;
        loop { var c = getchar(); if (c < 0) break; sum += c; }
        print(sum);
        var spin: u32 = 0;
        while (cycles() < 70000) spin += 1;
        print(cycles() < 71000 && spin > 100);
    }";
    for (name, engine) in MACHINES.into_iter().flat_map(|name| [(name, Engine::Reference), (name, Engine::Jit)]) {
        let tools = Toolchain::named(name);
        let executable = tools.build(&tools.analyse(text, Level::O2), None).unwrap();
        let run = tools.run(&executable, engine, &[0, 255, 7]).unwrap();
        assert_eq!((run.output.as_str(), run.outcome.read_counter), ("262\n1\n", true), "{name}");
    }
}

#[test]
fn outside_calls_follow_the_abi_at_any_register_count() {
    let params = each(10, |i| format!("a{i}: int, "));
    let digits = (0..10).fold("0".to_owned(), |sum, i| format!("({sum}) * 3 + a{i}"));
    let args = each(10, |i| format!("seed + {i}, "));
    let text = format!(
        "// args: 1
        extern fun relay({params}) -> int;
        export fun digits({params}) -> int {{ print(a7); {digits} }}
        fun main(seed: int) {{ print(relay({args}) + seed); }}"
    );
    // Passes its arguments on, overwrites what it may, and adds any change to a preserved register to the result.
    let relay = "
        .globl relay
    relay:
        addi sp, sp, -16; sw ra, 12(sp); sw s0, 8(sp)
        lw t0, 16(sp); sw t0, 0(sp); lw t0, 20(sp); sw t0, 4(sp)
        li s0, 77; call digits; addi s0, s0, -77; add a0, a0, s0
        li a1, -1; li a2, -1; li a3, -1; li t0, -1
        lw s0, 8(sp); lw ra, 12(sp); addi sp, sp, 16; ret
    ";
    let expected = format!("8\n{}\n", (1..=10).fold(0, |sum, digit| sum * 3 + digit) + 1);
    let tools = Toolchain::named("rv32im");
    for (level, registers) in
        [Level::O0, Level::O2].into_iter().flat_map(|level| [3, 5, 9, 27].map(|count| (level, count)))
    {
        let executable = tools.build_with_assembly(&tools.analyse(&text, level), Some(registers), relay).unwrap();
        assert_eq!(
            tools.run(&executable, Engine::Jit, b"").unwrap().output,
            expected,
            "{level:?}, {registers} registers"
        );
    }
}

#[test]
fn code_keeps_to_the_registers_that_it_is_granted() {
    let tools = Toolchain::named("risc32");
    for example in crate::programs::examples() {
        let module = tools.compiler.generate(&tools.analyse(&example.text, Level::O2), Some(4)).unwrap();
        let text = isakit_assembler::print(&tools.machine, &module);
        let used =
            text.split(|c: char| !c.is_alphanumeric()).filter_map(|word| word.strip_prefix('r')?.parse::<u32>().ok());
        assert_eq!(used.max(), Some(6), "{}", example.name);
    }
}

#[test]
fn loops_over_arrays_stop_where_their_counters_would() {
    let loops = [
        "for (var i = from; i < to; i += 1) a[i] += b[i];",
        "for (var i = from; i <= to; i += 1) a[i] ^= 5;",
        "for (var i = to; i > from; i -= 1) a[i] += a[i - 1];",
        "for (var i = to; i >= from; i -= 1) b[9 - i] += 3;",
        "for (var i = 0; i != to; i += 1) a[i + i] += 7;",
        // These start past their bounds, or leave long before a bound that no pointer could reach.
        "var i = from; loop { a[i] += 1; i += 1; if (i >= to) break; }",
        "for (var i = 0; i < 16385; i += 1) { a[i] += 1; if (a[i] > 0 || i == 8) break; }",
        "for (var i = 0; i < 16385; i += 1) if (to > 9) a[i] += 1;",
    ];
    let functions = each(loops.len(), |n| format!("fun walk{n}(from: int, to: int) {{ {} }}", loops[n]));
    let calls = each(loops.len(), |n| format!("walk{n}(from, to);"));
    check(&format!(
        "var a: [i32; 20]; var b: [i32; 10] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
        {functions}
        fun main() {{
            for (from in 0..4) for (to in 0..4) {{ {calls} }}
            for (i in 0..10) print(a[i] + a[i + 10] * 3 + b[i]);
        }}"
    ));
}

#[test]
fn a_frame_of_over_half_the_address_space() {
    let text = "fun main() { var a: [u8; 50000]; for (i in 0..100) a[i] = i as u8; print(a[getchar() + 5]); }";
    let tools = Toolchain::named("cisc16");
    let run = tools.run(&tools.build(&tools.analyse(text, Level::O0), None).unwrap(), Engine::Jit, b"").unwrap();
    assert_eq!(run.output, "4\n");
    assert!((50000..50100).contains(&run.outcome.stack_bytes), "{}", run.outcome.stack_bytes);
}
