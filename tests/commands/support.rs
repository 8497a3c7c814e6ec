//! A scratch folder in which to type commands, and the small programs that many tests use.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const MACHINES: [&str; 4] = ["risc32", "rv32im", "cisc16", "acc8"];

/// Where sweeps keep their results, in place of the user's cache.
pub const CACHE: &str = ".cache";

/// Every folder starts with these files.
const FILES: &[(&str, &str)] = &[
    ("fibs.tin", include_str!("../../programs/firstnfibs.tin")),
    ("sort.tin", include_str!("../../programs/sort.tin")),
    ("hello.tin", "fun main() -> int { print(\"hello\"); 3 }\n"),
    ("spin.tin", "fun main() { loop {} }\n"),
    ("caller.tin", "extern fun twice(x: int) -> int;\nfun main() { print(twice(21)); }\n"),
    ("twice.tin", "export fun twice(x: int) -> int { x + x }\n"),
    // These two are for rv32im.
    ("twice.s", ".globl twice\ntwice: add a0, a0, a0\n  ret\n"),
    ("seven.s", "_start: li a0, 7\n  li a7, 93\n  ecall\n"),
];

pub struct Folder(TempDir);

/// What a command did. The checks chain, and show all of it when they fail.
#[derive(Debug)]
pub struct Ran {
    line: String,
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        for (name, text) in FILES {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The line is split at its spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isakit"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env("ISAKIT_CACHE", self.path(CACHE));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn isakit(&self, line: &str) -> Ran {
        self.with_input(line, "")
    }

    /// For arguments that hold spaces.
    pub fn with_arguments(&self, line: &str, more: &[&str]) -> Ran {
        Ran::of(self.command(line).args(more))
    }

    pub fn with_input(&self, line: &str, input: &str) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        // A command that reads nothing may be gone already.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Ran::new(line, child.wait_with_output().unwrap())
    }

    /// Runs a command whose standard output is a pipe that nobody reads.
    pub fn with_closed_pipe(&self, line: &str) -> Ran {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Ran::new(line, self.command(line).stdout(writer).output().unwrap())
    }

    /// What `run --stats` writes.
    pub fn stats(&self, arguments: &str) -> Value {
        self.run_with_stats(arguments).1
    }

    pub fn run_with_stats(&self, arguments: &str) -> (Ran, Value) {
        let _ = fs::remove_file(self.path("stats.json"));
        let ran = self.isakit(&format!("run {arguments} --stats stats.json"));
        assert!(self.path("stats.json").exists(), "{ran}");
        (ran, serde_json::from_str(&self.read("stats.json")).unwrap())
    }

    pub fn instructions(&self, arguments: &str) -> u64 {
        self.stats(arguments)["instructions"].as_u64().unwrap()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let line = Vec::from_iter(command.get_args().map(|argument| argument.display().to_string())).join(" ");
        Ran::new(&line, command.output().unwrap())
    }

    fn new(line: &str, output: std::process::Output) -> Ran {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        let ran = Ran { line: line.to_owned(), status: output.status.code(), stdout, stderr };
        assert!(!ran.stderr.contains("internal error"), "{ran}");
        ran
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert_eq!(self.stdout, text, "{self}");
        self
    }

    #[track_caller]
    pub fn shows(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "expected {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "expected {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn fails(self, status: i32, reason: &str) -> Ran {
        assert!(self.stderr.starts_with("error:"), "{self}");
        self.exits(status).says(reason)
    }

    pub fn error_count(&self) -> usize {
        self.stderr.lines().filter(|line| line.starts_with("error:")).count()
    }

    /// One field of each row of a sweep's JSON.
    pub fn column(&self, name: &str) -> Vec<Value> {
        self.rows().iter().map(|row| row.get(name).unwrap().clone()).collect()
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|value| value.as_f64().unwrap()).collect()
    }

    pub fn rows(&self) -> Vec<Value> {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause} in {self}"))
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "isakit {}\nstatus: {:?}\n{:.3000}\n{}", self.line, self.status, self.stdout, self.stderr)
    }
}
