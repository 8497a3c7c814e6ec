//! Running the built `isakit`, GCC and QEMU.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use isakit_assembler::SectionKind;
use isakit_source::Sources;
use isakit_spec::Machine;
use tempfile::TempDir;

pub use crate::target::Target;

/// What every guest finds on its standard input.
const INPUT: &str = "one line\nand a second, with no end";
pub const CACHE: &str = "cache";
const MAX_DIFFERENCES_SHOWN: usize = 20;
/// The status of a [`limited`] command that ran out of time.
pub const TIMED_OUT: i32 = 124;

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

/// A folder under `target`, for what is slow to make and the same every time.
pub fn kept_folder(name: &str) -> Result<PathBuf> {
    let folder = repository().join("target").join(name);
    fs::create_dir_all(&folder)?;
    Ok(folder)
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
    ensure!(
        output.status.success(),
        "{command:?} failed with {}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output)
}

/// A command that has no input, and is stopped after a time.
pub fn limited(seconds: f64, program: &OsStr) -> Command {
    let mut command = Command::new("timeout");
    command.arg(seconds.to_string()).arg(program).stdin(Stdio::null());
    command
}

/// The first error that `isakit` reported, or else how the command ended.
pub fn first_error(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    errors.lines().find(|line| line.starts_with("error:")).map_or_else(|| output.status.to_string(), str::to_owned)
}

pub fn runs_natively(isa: &str) -> bool {
    isa == Target::X86_64.name() && cfg!(all(target_arch = "x86_64", target_os = "linux"))
}

pub fn load(name: &str) -> Result<Machine> {
    load_with(name, &[])
}

pub fn load_with(name: &str, settings: &[String]) -> Result<Machine> {
    let mut sources = Sources::default();
    isakit_spec::load(&mut sources, name, settings).map_err(|errors| anyhow!(sources.render(&errors, false)))
}

/// The code that our assembler and linker make of a text.
pub fn assemble(machine: &Machine, text: &str) -> Result<Vec<u8>> {
    let mut sources = Sources::default();
    let file = sources.add("random.s", text);
    let executable = isakit_assembler::assemble(machine, &mut sources, file, &[], &[])
        .and_then(|module| isakit_assembler::link(machine, &[module]))
        .map_err(|errors| anyhow!(sources.render(&errors, false)))?;
    Ok(executable.region(SectionKind::Code).bytes.clone())
}

/// Fails with a sample of the differences, if there are any.
pub fn none_differ(differences: &[String]) -> Result<()> {
    let stride = differences.len().div_ceil(MAX_DIFFERENCES_SHOWN).max(1);
    let shown: Vec<_> = differences.iter().step_by(stride).map(String::as_str).collect();
    ensure!(differences.is_empty(), "{} differences, such as:\n{}", differences.len(), shown.join("\n"));
    Ok(())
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

    /// Its sweeps keep their results among the scratch files, and not in the user's cache.
    pub fn isakit(&self) -> Command {
        self.isakit_under(&[])
    }

    /// As the last argument of another command, such as `time`.
    pub fn isakit_under(&self, wrapper: &[&str]) -> Command {
        let mut words = wrapper.iter().map(OsStr::new).chain([self.isakit.as_os_str()]);
        let mut command = Command::new(words.next().expect("isakit is there at least"));
        command.args(words).env("ISAKIT_CACHE", self.scratch(CACHE));
        command
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Builds a C guest, and gives the executable.
    pub fn gcc(&self, target: Target, source: &Path, level: &str, size: u64) -> Result<PathBuf> {
        let executable = self.scratch("guest");
        let mut gcc = target.gcc();
        gcc.args(["-ffreestanding", "-nostdlib", "-static", "-g", level]);
        succeed(gcc.arg(format!("-DSIZE={size}")).arg(source).arg("-lgcc").arg("-o").arg(&executable))?;
        Ok(executable)
    }

    pub fn qemu(&self, target: Target, executable: &Path) -> Result<Behaviour> {
        self.observe(target.qemu().arg(executable))
    }

    /// The number of instructions that QEMU executes: it logs a line for each, when each is a block of its own.
    pub fn qemu_count(&self, target: Target, executable: &Path) -> Result<u64> {
        let mut qemu = target.qemu();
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

    /// Runs an executable on one of our engines, and gives its instruction count too.
    pub fn simulate(&self, target: Target, executable: &Path, engine: &str) -> Result<(Behaviour, u64)> {
        self.simulate_with(executable, &[&target.options()[..], &["--engine", engine]].concat())
    }

    pub fn simulate_with(&self, executable: &Path, options: &[&str]) -> Result<(Behaviour, u64)> {
        let stats = self.scratch("stats.json");
        File::create(&stats)?;
        let mut isakit = self.isakit();
        isakit.arg("run").arg(executable).args(options).arg("--stats").arg(&stats);
        let behaviour = self.observe(&mut isakit)?;
        let stats: serde_json::Value =
            serde_json::from_slice(&fs::read(stats)?).with_context(|| format!("{isakit:?} wrote no statistics"))?;
        Ok((behaviour, stats["instructions"].as_u64().context("the statistics lack `instructions`")?))
    }

    pub fn observe(&self, command: &mut Command) -> Result<Behaviour> {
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
