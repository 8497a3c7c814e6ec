//! The time and memory of each command on a generated input, and on one ten times as large.

mod inputs;

use std::fs;

use anyhow::Result;

use crate::bench::best_time;
use crate::tools::{Tools, succeed};

const MOST_GROWTH: f64 = 15.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the cases whose file or command has one of these in it
    words: Vec<String>,
    #[arg(long, default_value_t = 3)]
    runs: u32,
}

struct Input {
    file: &'static str,
    unit: &'static str,
    generate: fn(usize) -> String,
    /// The smaller one.
    size: usize,
    /// They run in this order, so one may read what another wrote. `{}` is the file.
    commands: &'static [&'static str],
}

const BUILD: &str = "build {} --isa rv32im -o out";
const FUNCTION: Input =
    Input { file: "function.c", unit: "statements", generate: inputs::one_function, size: 300, commands: &[BUILD] };
const PROGRAM: Input =
    Input { file: "program.c", unit: "functions", generate: inputs::many_functions, size: 100, commands: &[BUILD] };

const INPUTS: &[Input] = &[
    Input { commands: &[BUILD, "run {}", "graph cfg {} -o out.dot", "debug {} --script quit"], ..FUNCTION },
    Input {
        commands: &[
            BUILD,
            "disasm out --isa rv32im -o out.s",
            "build out --isa rv32im --format ihex -o out.hex",
            "cc -O2 -c {} -o out.o",
            "cc out.o -o out",
            "run {} --isa x86-64",
            "profile {}",
            "debug {} --script quit",
            "graph ast {} -o out.dot",
        ],
        ..PROGRAM
    },
    Input {
        size: 10,
        commands: &["view {} -o out.html", "suggest {} --count 1", "graph interference {} -o out.dot"],
        ..PROGRAM
    },
    Input { file: "program.tin", unit: "functions", generate: inputs::tin, size: 100, commands: &["run {}"] },
    Input { file: "blocks.s", unit: "blocks", generate: inputs::assembly, size: 10_000, commands: &[BUILD] },
    Input { file: "long.c", unit: "rounds", generate: inputs::rounds, size: 1000, commands: &["run {}", "profile {}"] },
    Input {
        file: "traced.c",
        unit: "rounds",
        generate: inputs::rounds,
        size: 10,
        commands: &["run {} --trace out.trace", "run {} --compare out.trace"],
    },
    Input {
        file: "machine.toml",
        unit: "instructions",
        generate: inputs::description,
        size: 100,
        commands: &["check {}", "run short.c --isa {}"],
    },
    Input {
        file: "study.toml",
        unit: "tens of points",
        generate: inputs::study,
        size: 20,
        commands: &[
            "sweep {} --no-cache -o out.html",
            "sweep {} --no-cache --shard 1/1 -o out.shard",
            "merge {} --from out.shard -o out.csv",
        ],
    },
    Input {
        file: "script",
        unit: "steps",
        generate: inputs::script,
        size: 100,
        commands: &["debug short.c --script {}"],
    },
    Input {
        file: "arrays.c",
        unit: "arrays",
        generate: inputs::arrays,
        size: 3,
        commands: &["layout {} --isa vexriscv"],
    },
];

pub fn run(Arguments { words, runs }: &Arguments) -> Result<()> {
    let is_chosen = |input: &&Input| {
        let has = |word: &String| input.file.contains(word) || input.commands.iter().any(|line| line.contains(word));
        words.is_empty() || words.iter().any(has)
    };
    measure(&Tools::new()?, *runs, INPUTS.iter().filter(is_chosen))
}

pub fn of_the_compiler(tools: &Tools, runs: u32) -> Result<()> {
    measure(tools, runs, [&FUNCTION, &PROGRAM])
}

fn measure<'a>(tools: &Tools, runs: u32, inputs: impl IntoIterator<Item = &'a Input>) -> Result<()> {
    fs::write(tools.scratch("short.c"), inputs::rounds(2))?;
    fs::write(tools.scratch("quit"), "")?;
    for input in inputs {
        let Input { file, unit, size, commands, .. } = input;
        println!("\n{file}, of {size} {unit} and then ten times as many");
        let (small, large) = (costs(tools, runs, input, *size)?, costs(tools, runs, input, size * 10)?);
        for (command, (small, large)) in commands.iter().zip(small.into_iter().zip(large)) {
            let [time, memory] = [0, 1].map(|index| large[index] / small[index]);
            println!(
                "  {:<56} {:>6.0} to {:>6.0} ms, {time:>4.1} times; {:>4.0} to {:>4.0} MiB, {memory:>4.1} times{}",
                command.replace("{}", file),
                small[0],
                large[0],
                small[1],
                large[1],
                crate::code::at_most(time.max(memory), MOST_GROWTH)
            );
        }
    }
    Ok(())
}

/// The milliseconds and the peak mebibytes of each command. GNU `time` gives the second.
fn costs(tools: &Tools, runs: u32, input: &Input, size: usize) -> Result<Vec<[f64; 2]>> {
    fs::write(tools.scratch(input.file), (input.generate)(size))?;
    let cost = |line: &&str| {
        let (_, seconds) = best_time(runs, || {
            let mut time = tools.isakit_under(&["time", "-f", "%M", "-o", "peak"]);
            succeed(time.args(line.replace("{}", input.file).split(' ')).current_dir(tools.scratch("")))
        })?;
        Ok([seconds * 1e3, fs::read_to_string(tools.scratch("peak"))?.trim().parse::<f64>()? / 1024.0])
    };
    input.commands.iter().map(cost).collect()
}
