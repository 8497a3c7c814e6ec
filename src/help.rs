//! The command line, with an example in each command's help.

use clap::{CommandFactory, Parser};

use crate::commands::Command;

/// They run in this order, in the folder that `isakit examples` writes.
const EXAMPLES: &[&str] = &[
    "run programs/firstnfibs.tin --isa cisc16 --arg 20",
    "build programs/huffman.c --isa rv32im -o huffman",
    "cc --isa rv32im -O2 -c programs/aes.c -o aes.o",
    "sweep programs/sha256.tin --registers 3..8",
    "sweep programs/crc.tin --registers 3..8 --shard 1/1 -o 1.shard",
    "merge programs/crc.tin --registers 3..8 --from 1.shard",
    "suggest programs/crc.tin --isa vexriscv --count 1 -o fast.toml",
    "profile programs/huffman.c --isa vexriscv",
    "debug programs/firstnfibs.tin --arg 20",
    "graph cfg programs/sort.tin -o sort.svg",
    "view programs/firstnfibs.tin --arg 20 --registers 3,6 -o page.html",
    "layout programs/layout/particles.c --isa vexriscv --diff",
    "disasm huffman --isa rv32im",
    "new mine.toml --style flags",
    "check mine.toml",
    "machines risc32",
    "examples .",
    "completions bash",
    "man",
];

/// Describe a processor in one TOML file; get its compiler, assembler and simulator.
#[derive(Parser)]
#[command(name = "isakit", version)]
#[command(after_help = "`isakit examples` writes the files that each command's examples use.")]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
}

pub fn command_line() -> clap::Command {
    CommandLine::command().mut_subcommands(|command| {
        let text = examples(command.get_name());
        command.after_help(text)
    })
}

pub fn examples(command: &str) -> String {
    let own = EXAMPLES.iter().filter(|example| example.split(' ').next() == Some(command));
    own.fold("Example:".to_owned(), |text, example| format!("{text}\n  isakit {example}"))
}
