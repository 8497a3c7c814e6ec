//! Running the built `isakit`, GCC and QEMU.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// What every guest finds on its standard input.
const INPUT: &str = "one line\nand a second, with no end";

pub struct Tools {
    isakit: PathBuf,
    scratch: TempDir,
}

/// What can be seen of a guest's run from outside.
#[derive(Debug, PartialEq, Eq)]
pub struct Behaviour {
    pub output: String,
    pub status: Option<i32>,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// The files in a folder of the repository that have this extension, in order.
pub fn files(folder: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(repository().join(folder))?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// The options for the arguments that a program's first line asks for.
pub fn program_arguments(source: &Path) -> Result<Vec<String>> {
    let text = fs::read_to_string(source)?;
    let arguments = text.lines().next().and_then(|line| line.strip_prefix("// args:")).unwrap_or_default();
    Ok(arguments.split_whitespace().map(|argument| format!("--arg={argument}")).collect())
}

/// Runs a tool that must succeed.
pub fn succeed(command: &mut Command) -> Result<Output> {
    let output = start(command)?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

impl Tools {
    /// Builds the release binary, unless the variable `ISAKIT` names another.
    pub fn new() -> Result<Tools> {
        let isakit = match std::env::var_os("ISAKIT") {
            Some(path) => path.into(),
            None => build_isakit()?,
        };
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("input"), INPUT)?;
        Ok(Tools { isakit, scratch })
    }

    pub fn isakit(&self) -> Command {
        Command::new(&self.isakit)
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Builds a C guest for RV32IM, and gives the executable.
    pub fn gcc(&self, source: &Path, level: &str, size: u64) -> Result<PathBuf> {
        let executable = self.scratch("guest");
        let mut gcc = Command::new("riscv64-unknown-elf-gcc");
        gcc.args(["-march=rv32im", "-mabi=ilp32", "-ffreestanding", "-nostdlib", "-static", level]);
        succeed(gcc.arg(format!("-DSIZE={size}")).arg(source).arg("-lgcc").arg("-o").arg(&executable))?;
        Ok(executable)
    }

    pub fn qemu(&self, executable: &Path) -> Result<Behaviour> {
        self.observe(Command::new("qemu-riscv32").arg(executable))
    }

    /// The number of instructions that QEMU executes: it logs a line for each, when each is a block of its own.
    pub fn qemu_count(&self, executable: &Path) -> Result<u64> {
        let mut qemu = Command::new("qemu-riscv32");
        // QEMU 8.1 renamed the option, and ignores a variable that it does not know.
        qemu.env("QEMU_SINGLESTEP", "1").env("QEMU_ONE_INSN_PER_TB", "1").args(["-d", "exec,nochain"]).arg(executable);
        let mut child = qemu.stdin(self.input()?).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let mut count = 0;
        for line in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
            count += u64::from(line?.starts_with(b"Trace "));
        }
        child.wait()?;
        Ok(count)
    }

    /// Runs an RV32IM executable on one of our engines, and gives its instruction count too.
    pub fn simulate(&self, executable: &Path, engine: &str) -> Result<(Behaviour, u64)> {
        let stats = self.scratch("stats.json");
        File::create(&stats)?;
        let mut isakit = self.isakit();
        isakit.arg("run").arg(executable).args(["--isa", "rv32im", "--engine", engine, "--stats"]).arg(&stats);
        let behaviour = self.observe(&mut isakit)?;
        let stats: serde_json::Value =
            serde_json::from_slice(&fs::read(stats)?).with_context(|| format!("{isakit:?} wrote no statistics"))?;
        Ok((behaviour, stats["instructions"].as_u64().context("the statistics lack `instructions`")?))
    }

    fn observe(&self, command: &mut Command) -> Result<Behaviour> {
        let Output { stdout, status, .. } = start(command.stdin(self.input()?))?;
        Ok(Behaviour { output: String::from_utf8_lossy(&stdout).into_owned(), status: status.code() })
    }

    fn input(&self) -> Result<File> {
        Ok(File::open(self.scratch("input"))?)
    }
}

fn start(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn build_isakit() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args([
        "build",
        "--release",
        "--bin",
        "isakit",
        "--message-format=json-render-diagnostics",
    ]);
    let messages = succeed(cargo.stderr(Stdio::inherit()))?.stdout;
    let messages = serde_json::Deserializer::from_slice(&messages).into_iter::<serde_json::Value>();
    let executables = messages.flatten().filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    executables.last().context("cargo built no executable")
}
