//! Builds the project in `xtask/project` with `make`, giving its files to isakit and to GCC in every way that can link.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools::{Behaviour, Target, Tools, repository, runs_natively, succeed};

/// Each leads GCC to other relocations.
const RISC_V_FLAGS: [&str; 5] = ["-O0", "-O2 -g -fcommon", "-O2 -fPIC", "-O2 -mcmodel=medany", "-Os -mno-relax"];
const X86_64_FLAGS: [&str; 3] = ["-O0 -fno-pie", "-O2 -g -fPIC", "-O2 -fno-plt"];

struct Project<'a> {
    tools: &'a Tools,
    folder: PathBuf,
}

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    let project = Project { tools: &tools, folder: tools.scratch("project") };
    let (rv32im, gcc) = (Target::Rv32im, words(&Target::Rv32im.gcc()));
    let libgcc = succeed(rv32im.gcc().arg("-print-libgcc-file-name"))?.stdout;
    let libgcc = format!("LDLIBS={}", String::from_utf8(libgcc)?.trim());
    // Its start-up code does not set `gp`, which relaxed code would use.
    let bare = ["LDFLAGS=-L. -nostdlib -w -Wl,--no-relax", "LDLIBS=bare.c -lgcc"];

    project.start()?;
    project.make(&gcc, &bare)?;
    let expected = tools.qemu(rv32im, &project.program())?;
    let check = |found: Behaviour, what: &str| {
        ensure!(found == expected, "{what}: {found:?}, where GCC alone gives {expected:?}");
        Ok(())
    };

    for isa in ["risc32", "cisc16", "rv32im", "x86-64"] {
        project.start()?;
        project.make(&project.cc(isa), &["LDLIBS=-lm"])?;
        check(tools.observe(tools.isakit().args(["run", "--isa", isa]).arg(project.program()))?, isa)?;
        project.check_dependencies(isa)?;
    }
    for part in ["main.o", "libparts.a"] {
        for flags in RISC_V_FLAGS {
            project.mix((&gcc, flags), part, &project.cc("rv32im"), &[&libgcc])?;
            check(tools.qemu(rv32im, &project.program())?, &format!("GCC's {part} with {flags}"))?;
        }
        project.mix((&project.cc("rv32im"), "-O2"), part, &gcc, &bare)?;
        check(tools.qemu(rv32im, &project.program())?, &format!("our {part} under GNU ld"))?;
        if !runs_natively("x86-64") {
            continue;
        }
        for flags in X86_64_FLAGS {
            project.mix(("cc -fno-stack-protector", flags), part, &project.cc("x86-64"), &[])?;
            check(tools.observe(&mut Command::new(project.program()))?, &format!("cc's {part} with {flags}"))?;
        }
        project.mix((&project.cc("x86-64"), "-O2"), part, "cc", &["LDFLAGS=-L."])?;
        check(tools.observe(&mut Command::new(project.program()))?, &format!("our {part} under cc"))?;
    }
    if runs_natively("x86-64") {
        project.mix((&project.cc("x86-64"), "-O0"), "hosted.o", "cc", &["LDFLAGS=", "hosted"])?;
        let found = tools.observe(&mut Command::new(project.folder.join("hosted")))?;
        ensure!(found == Behaviour { output: "a".to_owned(), status: Some(2) }, "with the system's library: {found:?}");
        project.check_long_double()?;
    }
    println!("make, ar, GCC's objects and GNU ld all agree");
    Ok(())
}

fn words(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ")
}

impl Project<'_> {
    fn cc(&self, isa: &str) -> String {
        words(self.tools.isakit().args(["cc", "--isa", isa]))
    }

    fn program(&self) -> PathBuf {
        self.folder.join("program")
    }

    /// Makes a fresh copy.
    fn start(&self) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        succeed(Command::new("cp").arg("-R").arg(repository().join("xtask/project")).arg(&self.folder)).map(drop)
    }

    /// Gives what `make` printed.
    fn make(&self, cc: &str, more: &[&str]) -> Result<String> {
        let mut make = Command::new("make");
        Ok(String::from_utf8(succeed(make.current_dir(&self.folder).arg(format!("CC={cc}")).args(more))?.stdout)?)
    }

    /// One compiler makes a part, and the other makes the rest and links.
    fn mix(&self, (first, flags): (&str, &str), part: &str, second: &str, more: &[&str]) -> Result<()> {
        self.start()?;
        self.make(first, &[&format!("CFLAGS={flags}"), part])?;
        self.make(second, more).map(drop)
    }

    /// The system's `printf` would misread ours, so only isakit may link a program that prints one.
    fn check_long_double(&self) -> Result<()> {
        let text = "#include <stdio.h>\nint main(void) { printf(\"%.1Lf\", 1.5L); }\n";
        fs::write(self.folder.join("long.c"), text)?;
        self.make(&self.cc("x86-64"), &["long.o"])?;
        let refusal = self.make("cc", &["LDFLAGS=", "long"]).err().map(|error| error.to_string());
        ensure!(refusal.is_some_and(|it| it.contains("__long_double_needs_isakit")), "cc linked our `long double`");
        self.make(&self.cc("x86-64"), &["LDFLAGS=", "long"])?;
        let found = self.tools.observe(&mut Command::new(self.folder.join("long")))?;
        ensure!(found.output == "1.5", "our `long double` is printed as {found:?}");
        Ok(())
    }

    /// A change to the header must rebuild just the files that include it. The archive's index must list our names.
    fn check_dependencies(&self, isa: &str) -> Result<()> {
        let plan = self.make("cc", &["--dry-run", "--what-if=parts.h"])?;
        let sources = plan.split_whitespace().filter(|word| Path::new(word).extension().is_some_and(|end| end == "c"));
        ensure!(sources.eq(["main.c", "list.c", "weigh.c"]), "on {isa}, a changed header leads to\n{plan}");
        let index = succeed(Command::new("nm").arg("--print-armap").arg(self.folder.join("libparts.a")))?.stdout;
        ensure!(String::from_utf8(index)?.contains("push in list.o"), "on {isa}, ranlib did not find our symbols");
        Ok(())
    }
}
