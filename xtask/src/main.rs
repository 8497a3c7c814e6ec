//! Conformance runs against outside tools, and benchmarks. They need Debian's `qemu-user`, `gcc`,
//! `gcc-riscv64-unknown-elf` and `gcc-aarch64-linux-gnu`.

mod abi;
mod bench;
mod bench_machines;
mod browser;
mod code;
mod conformance;
mod csmith;
mod debug_bench;
mod debug_conformance;
mod encodings;
mod extensions;
mod fuzz;
mod graphs;
mod growth;
mod images;
mod install;
mod interop;
mod layout;
mod library;
mod library_costs;
mod linking;
mod manual;
mod native;
mod outside;
mod packages;
mod pictures;
mod profiles;
#[path = "../../tests/commands/pseudo_terminal.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod pseudo_terminal;
mod rtl;
mod studies;
mod target;
mod tools;
mod torture;
mod trials;
mod turnaround;
mod view;
mod x86;

use anyhow::{Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Checks executables from GCC and from isakit against QEMU
    Conformance(conformance::Arguments),
    /// Checks x86-64 output against this host's Linux, cc, GNU as and gdb
    Interop,
    /// Checks `isakit cc` under make and ar, and linking with GCC's objects in both directions
    Linking,
    /// Calls random signatures both ways between our code and GCC's
    Abi(abi::Arguments),
    /// Checks the knobs of rv32im against QEMU, and compares what they save us and GCC
    Extensions,
    /// Checks the C library and the soft float against the host's
    Library(library::Arguments),
    /// Measures both engines' speed relative to QEMU's, and with no selection runs every other benchmark too
    Bench(bench::Arguments),
    /// Measures our compiler's code and speed beside GCC's
    Code(code::Arguments),
    /// Measures the speed of the other built-in machines relative to rv32im's
    BenchMachines(bench_machines::Arguments),
    /// Compares the cycles of picorv32 and vexriscv with their Verilog's, under Verilator
    Rtl(rtl::Arguments),
    /// Checks the debugger's variables and frames in executables from GCC
    DebugConformance,
    /// Measures the debugger's speed, its step back, its history and its interruption
    DebugBench(bench::Selection),
    /// Checks every kind of graph with Graphviz, and times a large one
    Graphs,
    /// Measures what `isakit layout` saves, and has GCC compile the C that it writes
    Layout,
    /// Checks profiles of GCC's executables with callgrind_annotate
    Profiles,
    /// Checks ROM images with Icarus Verilog, objcopy and SRecord
    Images,
    /// Remakes the pictures in the README
    Pictures,
    /// Times the example programs on this processor beside their twins in C
    Native,
    /// Compiles and runs the C torture tests of GCC 12
    Torture(torture::Arguments),
    /// Compares the checksums of random C programs with GCC's
    Csmith(csmith::Arguments),
    /// Gives isakit damaged files of each kind, and looks for panics, crashes and hangs
    Fuzz(fuzz::Arguments),
    /// Runs zlib's compression core and Dhrystone, unedited
    Outside,
    /// Times a small sweep, a run of C and an edit of a description beside one compile by the host's GCC, and `check`
    Turnaround,
    /// Checks and measures sweeps, and remakes the manual's study
    #[command(subcommand)]
    Studies(studies::Task),
    /// Checks and measures the page of `isakit view`, in Chromium
    #[command(subcommand)]
    View(view::Task),
    /// Runs the commands of the README and the manual, and lints the tutorial's Verilog
    Manual,
    /// Times each command on a generated input, and on one ten times as large
    Growth(growth::Arguments),
    /// Installs the last commit from git and from packages, and tries both as an ordinary user
    Install,
    /// Counts the instructions and the bytes that the C library takes
    LibraryCosts,
    /// Checks the assembler's RISC-V and AArch64 bytes against GNU as's, with random operands
    Encodings {
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Checks every x86-64 form against GNU binutils and this processor
    X86 {
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
}

/// The tasks that print the rest of `docs/figures.md`'s benchmarks.
const BENCHMARKS: [&str; 17] = [
    "bench --short --runs 5",
    "bench --isa x86-64 --jit-only",
    "bench-machines",
    "code",
    "extensions",
    "native",
    "library-costs",
    "turnaround",
    "view speed",
    "growth",
    "studies speed",
    "studies suggest",
    "layout",
    "debug-bench",
    "debug-bench --isa x86-64",
    "graphs",
    "rtl",
];

fn main() -> Result<()> {
    run(Task::parse())
}

/// One that misses its target does not stop the others.
fn run_benchmarks() -> Result<()> {
    let fails = |line: &&str| {
        println!("\n==> {line}");
        run(Task::parse_from(["xtask"].into_iter().chain(line.split(' '))))
            .inspect_err(|it| println!("{it:#}"))
            .is_err()
    };
    let failed = Vec::from_iter(BENCHMARKS.into_iter().filter(fails));
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Conformance(arguments) => conformance::run(&arguments),
        Task::Interop => interop::run(),
        Task::Linking => linking::run(),
        Task::Abi(arguments) => abi::run(&arguments),
        Task::Extensions => extensions::run(),
        Task::Library(arguments) => library::run(&arguments),
        Task::Bench(arguments) if arguments.is_whole() => bench::run(&arguments).and(run_benchmarks()),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Code(arguments) => code::run(&arguments),
        Task::BenchMachines(arguments) => bench_machines::run(&arguments),
        Task::Rtl(arguments) => rtl::run(&arguments),
        Task::DebugConformance => debug_conformance::run(),
        Task::DebugBench(selection) => debug_bench::run(&selection),
        Task::Graphs => graphs::run(),
        Task::Layout => layout::run(),
        Task::Profiles => profiles::run(),
        Task::Images => images::run(),
        Task::Pictures => pictures::run(),
        Task::Native => native::run(),
        Task::Torture(arguments) => torture::run(&arguments),
        Task::Csmith(arguments) => csmith::run(&arguments),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Outside => outside::run(),
        Task::Turnaround => turnaround::run(),
        Task::Studies(task) => studies::run(task),
        Task::View(task) => view::run(task),
        Task::Manual => manual::run(),
        Task::Growth(arguments) => growth::run(&arguments),
        Task::Install => install::run(),
        Task::LibraryCosts => library_costs::run(),
        Task::Encodings { seed } => encodings::run(seed),
        Task::X86 { seed } => x86::run(seed),
    }
}
