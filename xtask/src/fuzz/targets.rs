//! The kinds of file that are damaged: good samples of each, and the commands that read them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use fastrand::Rng;

use super::damage;
use crate::tools::{Tools, files, repository, succeed};

const MACHINES: [&str; 7] = ["risc32", "rv32im", "cisc16", "acc8", "lc3", "x86-64", "aarch64"];
/// It multiplies, divides, calls, indexes and prints.
const PROGRAM: &str = "programs/sort.tin";
const BRIEFLY: &str = "--max-instructions 1000000 --no-cache";
const GCC: [(&str, &str); 3] = [
    ("rv32im", "riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32"),
    ("aarch64", "aarch64-linux-gnu-gcc"),
    ("x86-64", "x86_64-linux-gnu-gcc"),
];
const FOR_GCC: &str = "static int table[9] = {1, 2}, *volatile place = table + 1; struct pair { char a; int b; } pair;
    __attribute__((noinline)) int twice(int x) { return x + x + pair.b; }
    int main(void) { int sum = 0; for (int i = 0; i < *place; i++) sum += twice(table[i]); return sum; }";
const SCRIPT: &str = "step\nstep\nbacktrace\ninfo locals\nnext\ncontinue\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Descriptions,
    /// Only the lines of descriptions that say what instructions do
    Semantics,
    Assembly,
    Tin,
    C,
    /// Ours, GCC's, and archives
    Objects,
    /// They are run, listed, profiled and debugged
    Executables,
}

pub struct Sample {
    contents: Vec<u8>,
    pub extension: &'static str,
    /// Each has `{}` for the file.
    pub commands: Vec<String>,
}

impl Target {
    pub fn damage(self, random: &mut Rng, sample: &Sample, samples: &[Sample]) -> Vec<u8> {
        if matches!(self, Target::Objects | Target::Executables) {
            return damage::bytes(random, &sample.contents);
        }
        let donor = &samples[random.usize(..samples.len())];
        let [text, donor] = [sample, donor].map(|it| String::from_utf8_lossy(&it.contents));
        let is_open = |line: &str| self != Target::Semantics || line.contains("semantics") || line.contains("expands");
        damage::text(random, &text, &donor, is_open).into_bytes()
    }

    pub fn samples(self, tools: &Tools) -> Result<Vec<Sample>> {
        fs::copy(repository().join(PROGRAM), tools.scratch("program.tin"))?;
        fs::copy(repository().join("programs/benchmark.h"), tools.scratch("benchmark.h"))?;
        fs::write(tools.scratch("gcc.c"), FOR_GCC)?;
        fs::write(tools.scratch("script"), SCRIPT)?;
        let from_files = |folders: &[&str], extension, commands: Vec<String>| -> Result<Vec<Sample>> {
            let paths: Vec<Vec<PathBuf>> =
                folders.iter().map(|folder| files(folder, extension)).collect::<Result<_>>()?;
            paths
                .concat()
                .iter()
                .map(|path| Ok(Sample { contents: fs::read(path)?, extension, commands: commands.clone() }))
                .collect()
        };
        let compiling = || {
            let levels = ["-O0", "-O2", "-Os"]
                .map(|level| MACHINES.map(|isa| format!("build {{}} --isa {isa} {level} --verify -o out")));
            levels.concat()
        };
        let made = |command: &mut Command, extension, isa: &str, commands: &[&str]| -> Result<Sample> {
            succeed(command.current_dir(tools.scratch("")))?;
            let commands = commands.iter().map(|command| format!("{command} --isa {isa}")).collect();
            Ok(Sample { contents: fs::read(tools.scratch("made"))?, extension, commands })
        };
        let ours = |flags: &[&str], extension, commands: &[&str]| {
            let sample = |isa| {
                made(
                    tools.isakit().args(["build", "program.tin", "-o", "made", "--isa", isa]).args(flags),
                    extension,
                    isa,
                    commands,
                )
            };
            MACHINES.into_iter().map(sample).collect::<Result<Vec<_>>>()
        };
        let gccs = |line: &str, extension, commands: &[&str]| {
            let sample = |(isa, gcc)| {
                made(Command::new("sh").args(["-c", &format!("{gcc} -g -O1 gcc.c {line}")]), extension, isa, commands)
            };
            GCC.into_iter().map(sample).collect::<Result<Vec<_>>>()
        };
        let (linking, running) = (["build {} -o out", "disasm {}"], format!("sweep {{}} {BRIEFLY}"));
        Ok(match self {
            Target::Descriptions | Target::Semantics => {
                let commands = vec![format!("sweep program.tin --isa {{}} --verify {BRIEFLY}")];
                from_files(&["isa-spec/machines", "examples", "src/commands/new"], "toml", commands)?
            }
            Target::Assembly => ours(&["-S"], "s", &[&running, "build {} -c -o out", "build {} -S"])?,
            Target::Tin => from_files(&["programs"], "tin", compiling())?,
            Target::C => from_files(&["programs", "compiler/driver/tests/compile/c/checked"], "c", compiling())?,
            Target::Objects => {
                let archive = "-c -o member.o && rm -f made && ar rc made member.o";
                [ours(&["-c"], "o", &linking)?, gccs("-c -o made", "o", &linking)?, gccs(archive, "a", &linking[..1])?]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            Target::Executables => {
                let commands = [
                    &running,
                    "disasm {}",
                    "profile {} --max-instructions 1000000",
                    "debug {} --script script --max-instructions 1000000",
                ];
                let theirs = gccs("-nostdlib -static -e main -o made", "elf", &commands)?;
                ours(&[], "elf", &commands)?.into_iter().chain(theirs).collect()
            }
        })
    }
}
