//! Building a program with GCC and GNU ld alone, with our C library's sources as part of the whole program.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rayon::prelude::*;

use super::programs::Program;
use crate::tools::{Target, files, kept_folder, repository, succeed};

const LIBRARY: &str = "compiler/driver/libc";
/// Our compiler takes the stand-ins of `absent.c` for these, since no program here needs them. `port.c` includes that.
const LEFT_OUT: [&str; 5] = ["absent.c", "atexit.c", "signal.c", "format_float.c", "input.c"];
/// What our `<limits.h>` and `<inttypes.h>` expect the compiler to define, and GCC does not.
const PREDEFINED: &str = r#"UCHAR_MAX__=255 USHRT_MAX__=65535 UINT_MAX__=4294967295U ULONG_MAX__=4294967295UL
    ULONG_LONG_MAX__=18446744073709551615ULL
    LEAST8_LENGTH__="hh" LEAST16_LENGTH__="h" LEAST32_LENGTH__="l" LEAST64_LENGTH__="ll"
    FAST8_LENGTH__="" FAST16_LENGTH__="" FAST32_LENGTH__="" FAST64_LENGTH__="ll""#;
const WHOLE_PROGRAM: [&str; 4] = ["-flto", "-flto-partition=one", "-ffunction-sections", "-fdata-sections"];

/// GCC with some options, and the library as it compiles with them.
pub struct Gcc {
    options: Vec<String>,
    folder: PathBuf,
    library: Vec<PathBuf>,
}

/// With our headers, and with all that it knows of the standard functions.
pub fn command() -> Command {
    let mut gcc = Target::Rv32im.gcc();
    gcc.args(["-mcmodel=medlow", "-w", "-D__linux__", "-nostdinc", "-isystem"]);
    gcc.arg(repository().join(LIBRARY).join("include"));
    gcc.args(PREDEFINED.split_whitespace().map(|definition| format!("-D__{definition}")));
    gcc
}

impl Gcc {
    /// What it makes stays in a folder of `target/code` with this name, to be studied.
    pub fn new(name: &str, options: Vec<String>) -> Result<Gcc> {
        let mut gcc = Gcc { options, folder: kept_folder(&format!("code/{name}"))?, library: Vec::new() };
        let folders = [&format!("{LIBRARY}/src"), &format!("{LIBRARY}/src/math"), "xtask/port"];
        let mut sources = folders.map(|folder| files(folder, "c")).into_iter().collect::<Result<Vec<_>>>()?.concat();
        sources.retain(|source| !LEFT_OUT.iter().any(|name| source.ends_with(name)));
        gcc.library = sources.par_iter().map(|source| gcc.compile_library(source)).collect::<Result<_>>()?;
        Ok(gcc)
    }

    pub fn build(&self, program: &Program) -> Result<PathBuf> {
        let (executable, mut gcc) = (self.folder.join(&program.name), self.command());
        gcc.args(&program.options).args(program.sources()?).arg(repository().join("xtask/port/start.s"));
        gcc.args(&self.library).args(["-nostdlib", "-static", "-Wl,--gc-sections,--relax", "-lgcc", "-o"]);
        gcc.arg(&executable).env("LC_ALL", "C");
        // GCC makes some calls, as of `memcpy`, after it has dropped unused functions. It must keep just those.
        let mut kept = BTreeSet::new();
        while let Err(error) = succeed(&mut gcc) {
            let message = error.to_string();
            let missing = message.split("undefined reference to `").skip(1).filter_map(|rest| rest.split('\'').next());
            let added = Vec::from_iter(missing.filter(|&name| kept.insert(name.to_owned())));
            if added.is_empty() {
                return Err(error);
            }
            gcc.args(added.iter().map(|name| format!("-Wl,--undefined={name}")));
        }
        Ok(executable)
    }

    fn compile_library(&self, source: &Path) -> Result<PathBuf> {
        let object = self.folder.join(source.file_name().unwrap_or_default()).with_extension("o");
        let mut gcc = self.command();
        // GCC would otherwise hold each standard function to be public, and inline and specialise it less.
        gcc.arg("-fno-builtin");
        gcc.arg("-I").arg(repository().join(LIBRARY).join("src"));
        gcc.arg("-include").arg(repository().join("xtask/port/port.h"));
        succeed(gcc.arg("-c").arg(source).arg("-o").arg(&object))?;
        Ok(object)
    }

    fn command(&self) -> Command {
        let mut gcc = command();
        gcc.args(WHOLE_PROGRAM).args(&self.options);
        gcc
    }
}
