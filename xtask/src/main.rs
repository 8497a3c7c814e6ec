//! Conformance runs against outside tools, and benchmarks. They need Debian's `qemu-user` and
//! `gcc-riscv64-unknown-elf`.

mod bench;
mod conformance;
mod tools;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Checks RV32IM executables from GCC and from isakit against QEMU
    Conformance,
    /// Measures both engines' speed relative to QEMU's
    Bench(bench::Arguments),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Conformance => conformance::run(),
        Task::Bench(arguments) => bench::run(&arguments),
    }
}
