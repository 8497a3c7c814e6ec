//! Runs the commands of the README and the manual, in the folder that `isakit examples` writes.
//!
//! In a walk-through, each `sh` block is a script, and a `text` block after it is its output. `...` stands for any lines.
//! Numbers need not be the page's, as they change with the compiler: where one matters, the page's own commands compare it.
//!
//! On the other pages, each `isakit` command on an example runs, and one on the reader's own files must parse. A `toml`
//! block that begins with its name in a comment is saved under that name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::tools::{CACHE, Tools, files, limited, repository, succeed};

/// Each with the folder that it works in.
const WALK_THROUGHS: [(&str, &str); 3] =
    [("tutorial.md", "docs/tutorial"), ("architects.md", "."), ("students.md", ".")];
/// `cargo xtask studies manual` writes this page from its commands, which take minutes in a test build.
const WORKED_STUDY: &str = "cheapest.toml";
const SECONDS_PER_STEP: f64 = 120.0;

/// The language and the text of a fenced block.
type Block<'a> = (&'a str, &'a str);

struct Shell<'a> {
    tools: &'a Tools,
    folder: PathBuf,
}

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    succeed(Command::new("verilator").args(["--lint-only", "-Wall", "--timing"]).args(files("docs/tutorial", "v")?))?;
    let mut count = 0;
    for page in files("docs", "md")?.into_iter().chain([repository().join("README.md")]) {
        let (name, text) = (page.file_name().unwrap_or_default().to_string_lossy(), fs::read_to_string(&page)?);
        let blocks = Vec::from_iter(text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')));
        let folder = tools.scratch(&name);
        succeed(tools.isakit().arg("examples").arg(&folder))?;
        count += match WALK_THROUGHS.iter().find(|it| it.0 == name) {
            Some((_, inner)) => Shell { tools: &tools, folder: folder.join(inner) }.walk_through(&blocks),
            None => Shell { tools: &tools, folder }.try_examples(&blocks),
        }
        .with_context(|| format!("in {name}"))?;
    }
    println!("the manual's {count} commands and steps do what it says, and the tutorial's Verilog passes the lint");
    Ok(())
}

impl Shell<'_> {
    fn walk_through(&self, blocks: &[Block]) -> Result<usize> {
        let scripts = Vec::from_iter(blocks.iter().enumerate().filter(|(_, block)| block.0 == "sh"));
        ensure!(!scripts.is_empty(), "the page has no commands");
        for &(index, (_, script)) in &scripts {
            let shown = blocks.get(index + 1).filter(|block| block.0 == "text").map_or("", |block| block.1);
            let (status, printed) = self.run(script)?;
            let should_fail = shown.lines().any(|line| line.starts_with("error:"));
            ensure!(status.success() != should_fail, "{script}ended with {status}:\n{printed}");
            ensure!(matches(&outline(shown), &outline(&printed)), "{script}printed:\n{printed}\nand not:\n{shown}");
        }
        Ok(scripts.len())
    }

    fn try_examples(&self, blocks: &[Block]) -> Result<usize> {
        let mut count = 0;
        for &(language, text) in blocks {
            let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
            if let Some(name) = name.filter(|name| language == "toml" && name.ends_with(".toml")) {
                fs::write(self.folder.join(name), text)?;
            }
            for command in text.replace("\\\n", "").lines().filter_map(unattended) {
                let (status, printed) = self.run(&command)?;
                ensure!(status.success(), "{command}\nended with {status}:\n{printed}");
                count += 1;
            }
        }
        Ok(count)
    }

    fn run(&self, script: &str) -> Result<(ExitStatus, String)> {
        let mut shell = limited(SECONDS_PER_STEP, "bash".as_ref());
        shell.args(["-e", "-o", "pipefail", "-c", &format!("exec 2>&1\n{script}")]).current_dir(&self.folder);
        let output =
            shell.env("PATH", search_path(self.tools)?).env("ISAKIT_CACHE", self.tools.scratch(CACHE)).output()?;
        Ok((output.status, String::from_utf8_lossy(&output.stdout).into_owned()))
    }
}

/// A line's command, in a form that needs no person and none of their files. A synopsis is no command.
fn unattended(line: &str) -> Option<String> {
    let line = line.strip_prefix("$ ").unwrap_or(line).split(" #").next()?.split(" >").next()?.split(" |").next()?;
    let command = line.strip_prefix("isakit ")?.split(' ').next()?;
    if line.contains(" [") || line.contains("SHELL") || line.contains("...") {
        return None;
    }
    let is_on_example = (line.contains(" programs/") || line.contains(" examples/")) && !line.contains(WORKED_STUDY);
    let ending = match command {
        _ if !is_on_example || line.contains("--script") => "--help",
        "debug" => "--script /dev/null",
        "view" if !line.contains(" -o ") => "-o page.html",
        _ => "",
    };
    Some(format!("{line} {ending}"))
}

fn search_path(tools: &Tools) -> Result<OsString> {
    let isakit = Path::new(tools.isakit().get_program()).canonicalize()?;
    let usual = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(isakit.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&usual)))?)
}

/// The words of each line, with one mark in place of each that holds a digit or only underlines.
fn outline(text: &str) -> Vec<Vec<&str>> {
    let varies = |word: &str| word.contains(|it: char| it.is_ascii_digit()) || word.starts_with('^');
    text.lines()
        .map(|line| line.split_whitespace().map(|word| if varies(word) { "#" } else { word }).collect())
        .collect()
}

fn matches(shown: &[Vec<&str>], printed: &[Vec<&str>]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((line, rest)) if line == &["..."] => (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..])),
        Some((line, rest)) => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}
