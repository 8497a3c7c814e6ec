//! The programs that are measured. Each outside one is gathered in a folder of `target/code`, with its driver and input.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::packages;
use crate::tools::{files, kept_folder, repository, succeed};

/// Each name, and its files in zlib.
const ZLIB: [(&str, &[&str]); 2] = [
    ("deflate", &["deflate", "trees", "zutil", "adler32", "crc32"]),
    ("inflate", &["inflate", "inftrees", "inffast", "zutil", "adler32", "crc32"]),
];
const LIBIBERTY: [&str; 9] =
    ["md5", "sha1", "crc32", "hashtab", "splay-tree", "fibheap", "sort", "cp-demangle", "regex"];
/// No change to the compiler may be made or judged by these. All but the last are libiberty's.
const HELD_OUT: [&str; 6] = ["d-demangle", "rust-demangle", "fnmatch", "strverscmp", "argv", DECIMAL];
const DECIMAL: &str = "decNumber";
const DHRYSTONE: &str = "dhrystone";
/// PicoRV32's copy has a constant where the original reads a number, and both print an address.
const DHRYSTONE_EDITS: [(&str, &str); 3] = [
    ("Number_Of_Runs = 100;", "extern int number_of_runs(void); Number_Of_Runs = number_of_runs();"),
    ("(int) Ptr_Glob->Ptr_Comp", "Ptr_Glob->Ptr_Comp == Next_Ptr_Glob"),
    ("(int) Next_Ptr_Glob->Ptr_Comp", "Next_Ptr_Glob->Ptr_Comp == Next_Ptr_Glob"),
];
const DEFLATE: &str = "import sys, zlib; sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read()))";
/// The bytes of text for the programs that are slowest over it.
const SHORT_TEXT: usize = 20_000;

pub struct Program {
    pub name: String,
    /// One file, or a folder of them.
    pub path: PathBuf,
    /// For the preprocessor.
    pub options: Vec<String>,
    pub group: Group,
    pub has_floats: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Ours,
    Outside,
    HeldOut,
}

impl Program {
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        if self.group != Group::Ours { files(&self.path.to_string_lossy(), "c") } else { Ok(vec![self.path.clone()]) }
    }
}

/// Those with these names, or all of them.
pub fn choose(names: &[String]) -> Result<Vec<Program>> {
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    let mut programs = Vec::new();
    for path in files("programs", "c")? {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let has_floats = fs::read_to_string(&path)?.contains("<math.h>");
        programs.extend(is_chosen(&name).then(|| Program {
            name,
            path,
            options: vec![],
            group: Group::Ours,
            has_floats,
        }));
    }
    for name in ZLIB
        .map(|it| it.0)
        .into_iter()
        .chain(LIBIBERTY)
        .chain([DHRYSTONE])
        .chain(HELD_OUT)
        .filter(|name| is_chosen(name))
    {
        programs.push(outside(name)?);
    }
    for name in names {
        ensure!(programs.iter().any(|program| program.name == *name), "there is no program `{name}`");
    }
    Ok(programs)
}

pub fn outside(name: &str) -> Result<Program> {
    let (path, ours) = (kept_folder("code")?.join(name), repository().join("xtask/outside"));
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    fs::create_dir(&path)?;
    let copy = |folder: &Path, file: &str| fs::copy(folder.join(format!("{file}.c")), path.join(format!("{file}.c")));
    let (mut options, mut driver) = (Vec::new(), name);
    let headers = if let Some((_, parts)) = ZLIB.iter().find(|it| it.0 == name) {
        let zlib = packages::from_gcc("zlib")?;
        parts.iter().try_for_each(|part| copy(&zlib, part).map(drop))?;
        vec![zlib]
    } else if name == DHRYSTONE {
        let folder = packages::picorv32()?.join("dhrystone");
        let mut text = fs::read_to_string(folder.join("dhry_1.c"))?;
        for (old, new) in DHRYSTONE_EDITS {
            ensure!(text.contains(old), "Dhrystone lacks `{old}`");
            text = text.replace(old, new);
        }
        fs::write(path.join("dhry_1.c"), text)?;
        copy(&folder, "dhry_2")?;
        options.extend(["-DTIME", "-DRISCV", "-Dtime=ticks"].map(String::from));
        vec![folder]
    } else if name == DECIMAL {
        let folder = packages::from_gcc("libdecnumber")?;
        [DECIMAL, "decContext"].iter().try_for_each(|part| copy(&folder, part).map(drop))?;
        // The driver turns traps off, and GCC's side has no signals.
        options.push("-Draise=trapped".into());
        vec![folder]
    } else {
        let libiberty = packages::from_gcc("libiberty")?;
        copy(&libiberty, name)?;
        if HELD_OUT.contains(&name) {
            copy(&libiberty, "safe-ctype")?;
        }
        copy(&ours, "allocate")?;
        options.push("-DHAVE_CONFIG_H".into());
        if ["md5", "sha1"].contains(&name) {
            options.push(format!("-DDIGEST={name}_buffer"));
            driver = "digest";
        }
        vec![libiberty, packages::from_gcc("include")?]
    };
    fs::copy(ours.join(format!("drivers/{driver}.c")), path.join("driver.c"))?;
    fs::write(path.join("input.c"), as_c(&input(name)?))?;
    let folders = [ours, repository().join("programs")].into_iter().chain(headers);
    options.extend(folders.map(|folder| format!("-I{}", folder.display())));
    let group = if HELD_OUT.contains(&name) { Group::HeldOut } else { Group::Outside };
    Ok(Program { name: name.into(), path, options, group, has_floats: false })
}

fn input(name: &str) -> Result<Vec<u8>> {
    let text = packages::from_gcc("zlib")?.join("deflate.c");
    Ok(match name {
        "deflate" | "md5" | "sha1" | "crc32" | "hashtab" => fs::read(text)?,
        "regex" | "fnmatch" | "strverscmp" | "argv" => fs::read(text)?[..SHORT_TEXT].to_vec(),
        "inflate" => succeed(Command::new("python3").args(["-c", DEFLATE]).stdin(File::open(text)?))?.stdout,
        "cp-demangle" => mangled_names("demangle", &[b"_Z"])?,
        "d-demangle" => mangled_names(name, &[b"_D"])?,
        "rust-demangle" => mangled_names(name, &[b"_ZN", b"_R"])?,
        _ => Vec::new(),
    })
}

/// Those in one of libiberty's tests that begin so, parted by zeros.
fn mangled_names(test: &str, beginnings: &[&[u8]]) -> Result<Vec<u8>> {
    let tests = fs::read(packages::from_gcc("libiberty")?.join(format!("testsuite/{test}-expected")))?;
    let names = tests.split(|&byte| byte == b'\n').filter(|line| beginnings.iter().any(|it| line.starts_with(it)));
    Ok(Vec::from_iter(names).join(&0))
}

/// It is writable, so that it does not count as code.
fn as_c(input: &[u8]) -> String {
    let (size, escaped) = (input.len(), String::from_iter(input.iter().map(|byte| format!("\\{byte:o}"))));
    format!(
        "#include <stddef.h>\n_Alignas(4) static unsigned char bytes[] = \"{escaped}\";\n\
         unsigned char *volatile input = bytes;\nvolatile size_t input_size = {size};\n"
    )
}
