//! A full disk, a closed pipe and Ctrl-C lose nothing that was there.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use signal_hook::consts::SIGINT;

use super::support::{CACHE, Folder, Ran};

/// Each writes to standard output, or with `-o` to a file.
const WRITERS: [&str; 9] = [
    "build sort.tin -S",
    "build sort.tin --format ihex",
    "disasm sort.tin",
    "sweep sort.tin --format html",
    "profile sort.tin --format json",
    "graph cfg sort.tin",
    "layout sort.tin --rewrite",
    "check lc3 --format html",
    "view sort.tin -o -",
];

fn names(folder: &Folder) -> Vec<String> {
    let all = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(all.filter(|name| name != CACHE));
    names.sort();
    names
}

#[test]
fn a_write_that_fails_midway_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("out", "old");
    let before = names(&folder);
    for line in WRITERS {
        let script = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {} -o out", line.trim_end_matches(" -o -"));
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_isakit")]).current_dir(folder.path(""));
        Ran::of(shell.env("ISAKIT_CACHE", folder.path(CACHE))).exits(1).says("error: cannot write to `out`");
        assert_eq!((folder.read("out"), names(&folder)), ("old".to_owned(), before.clone()), "{line}");
    }
}

#[test]
fn a_full_standard_output_is_an_error_and_a_closed_one_is_not() {
    let folder = Folder::new();
    let full = |line| Ran::of(folder.command(line).stdout(File::create("/dev/full").unwrap()));
    for line in WRITERS.into_iter().chain(["machines", "man", "completions bash"]) {
        full(line).exits(1).says("No space left");
        assert!(!folder.with_closed_pipe(line).exits(0).stderr.contains("error"), "{line}");
    }
    full("run hello.tin").exits(125).says("No space left");
    folder.isakit("run hello.tin --trace /dev/full").exits(125).says("No space left");
}

#[test]
fn an_interrupt_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("yes.tin", "fun main() { loop print(1); }");
    folder.write("out", "old");
    let before = names(&folder);
    for line in ["run yes.tin --stats out", "profile yes.tin -o out"] {
        let mut child = folder.command(line).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Ran::of(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
        assert_eq!(child.wait().unwrap().signal(), Some(SIGINT), "{line}");
        assert_eq!((folder.read("out"), names(&folder)), ("old".to_owned(), before.clone()), "{line}");
    }
}

#[test]
fn a_private_file_stays_private_when_it_is_replaced() {
    let folder = Folder::new();
    folder.write("out", "old");
    fs::set_permissions(folder.path("out"), PermissionsExt::from_mode(0o600)).unwrap();
    for (line, mode) in [("build hello.tin -o out", 0o700), ("disasm hello.tin -o out", 0o600)] {
        folder.isakit(line).exits(0);
        assert_eq!(fs::metadata(folder.path("out")).unwrap().permissions().mode() & 0o777, mode, "{line}");
    }
}
