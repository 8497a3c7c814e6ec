//! Compiles a program for a machine and runs it, with every check on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use isakit_compiler::{Compiler, Level, Options, Program, analyse};
use isakit_simulator::{Engine, Outcome, Stop, Streams};
use isakit_source::{Diagnostics, Sources};
use isakit_spec::Machine;

pub const MACHINES: [&str; 5] = ["risc32", "rv32im", "cisc16", "acc8", "x86-64"];
pub const C_MACHINES: [&str; 4] = ["risc32", "rv32im", "cisc16", "x86-64"];

pub struct Toolchain {
    pub machine: Arc<Machine>,
    pub compiler: Compiler,
}

pub struct Run {
    pub output: String,
    pub outcome: Outcome,
}

fn shown<T>(result: Result<T, Diagnostics>, sources: &Sources) -> T {
    result.unwrap_or_else(|errors| panic!("{}", sources.render(&errors, false)))
}

/// The files with this extension in a folder that is named from the crate's, in order.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|end| end == extension));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

pub fn machine(text: &str) -> Arc<Machine> {
    let mut sources = Sources::default();
    let file = sources.add("machine.toml", text);
    Arc::new(shown(isakit_spec::load_file(&mut sources, file, &[]), &sources))
}

impl Toolchain {
    pub fn named(name: &str) -> Toolchain {
        Toolchain::described(&format!("extends = \"{name}\"\nname = \"{name}\""))
    }

    pub fn described(text: &str) -> Toolchain {
        let machine = machine(text);
        Toolchain { compiler: Compiler::new(machine.clone()).unwrap(), machine }
    }

    pub fn analyse(&self, text: &str, level: Level) -> Program {
        self.analyse_file("program.tin", text, level)
    }

    /// The name gives the language, and a first line such as `// args: 20` the arguments.
    pub fn analyse_file(&self, name: &str, text: &str, level: Level) -> Program {
        let args = text.lines().next().and_then(|line| line.strip_prefix("// args:")).unwrap_or_default();
        let args = args.split_whitespace().map(|arg| arg.parse().unwrap()).collect();
        self.analyse_files(&[(name, text)], Options { level, args, ..Options::default() })
    }

    /// Each is a name and a text.
    pub fn analyse_files(&self, files: &[(&str, &str)], options: Options) -> Program {
        let options = Options { require_entry: true, verify: true, outside: Some(Default::default()), ..options };
        let mut sources = Sources::default();
        let files = Vec::from_iter(files.iter().map(|&(name, text)| sources.add(name, text)));
        shown(analyse(&sources, &files, self.compiler.model(), &options), &sources)
    }

    pub fn build(&self, program: &Program, registers: Option<usize>) -> Result<isakit_simulator::Program, String> {
        self.build_with_assembly(program, registers, "")
    }

    pub fn build_with_assembly(
        &self,
        program: &Program,
        registers: Option<usize>,
        assembly: &str,
    ) -> Result<isakit_simulator::Program, String> {
        let mut sources = Sources::default();
        let file = sources.add("outside.s", assembly);
        let outside = shown(isakit_assembler::assemble(&self.machine, &mut sources, file, &[], &[]), &sources);
        let linked = self
            .compiler
            .generate(program, registers)
            .and_then(|module| isakit_assembler::link(&self.machine, &[module, outside]));
        let executable = linked.map_err(|errors| errors[0].message.clone())?;
        Ok(isakit_simulator::Program::load(&self.machine, &executable.to_elf(&self.machine)).unwrap())
    }

    /// Anything but an exit is an error.
    pub fn run(&self, program: &isakit_simulator::Program, engine: Engine, input: &[u8]) -> Result<Run, String> {
        let run = self.run_to_any_end(program, engine, input);
        match &run.outcome.stop {
            Stop::Exit(_) => Ok(run),
            Stop::Fault(fault) => Err(fault.to_string()),
            other => Err(format!("{other:?}")),
        }
    }

    pub fn run_to_any_end(&self, program: &isakit_simulator::Program, engine: Engine, mut input: &[u8]) -> Run {
        let mut output = Vec::new();
        let streams = Streams { input: &mut input, output: &mut output, error: &mut std::io::sink() };
        let options = isakit_simulator::Options { engine, timing: true, max_instructions: Some(200_000_000) };
        let outcome = isakit_simulator::run(&self.machine, program, &options, streams);
        Run { output: String::from_utf8_lossy(&output).into_owned(), outcome }
    }
}
