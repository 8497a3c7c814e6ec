//! Installs the last commit as users do, and tries it with its sources gone and with no privileges.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools::{files, kept_folder, repository, succeed};

const NOBODY: u32 = 65534;
const TRIAL: &str = "isakit examples .
isakit sweep programs/firstnfibs.tin --isa cisc16 --arg 20 --registers 3..6
isakit run programs/huffman.c | cmp - programs/huffman.expected
isakit build programs/aes.c --isa x86-64 -o aes
./aes | cmp - programs/aes.expected";

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let [sources, from_git, from_crates] = ["sources", "from-git", "from-crates"].map(|it| scratch.path().join(it));
    let clone = sources.join("clone");
    succeed(Command::new("git").args(["clone", "--quiet"]).arg(repository()).arg(&clone))?;

    let url = format!("file://{}", clone.display());
    succeed(cargo(&sources)?.args(["install", "--locked", "isakit", "--git", &url, "--root"]).arg(&from_git))?;
    install_packages(&clone, &sources, &from_crates)?;

    fs::remove_dir_all(sources)?;
    fs::set_permissions(&scratch, PermissionsExt::from_mode(0o755))?;
    [from_git, from_crates].iter().try_for_each(|root| try_out(root))
}

fn cargo(folder: &Path) -> Result<Command> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", kept_folder("install")?);
    Ok(cargo)
}

/// The packages stand in for a registry's, so a file that one leaves out is missed here too.
fn install_packages(clone: &Path, folder: &Path, root: &Path) -> Result<()> {
    succeed(cargo(clone)?.args(["package", "--locked", "--no-verify", "--workspace", "--exclude", "xtask"]))?;
    let suffix = format!("-{}.crate", env!("CARGO_PKG_VERSION"));
    let mut install = cargo(folder)?;
    install.arg("install").arg("--root").arg(root);
    for package in files("target/install/package", "crate")? {
        let file = package.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(&suffix) else { continue };
        succeed(Command::new("tar").arg("xf").arg(&package).current_dir(folder))?;
        let path = folder.join(file.trim_end_matches(".crate"));
        match name {
            "isakit" => install.arg("--path").arg(path),
            _ => install.arg("--config").arg(format!("patch.crates-io.{name}.path='{}'", path.display())),
        };
    }
    succeed(&mut install).map(drop)
}

fn try_out(root: &Path) -> Result<()> {
    let home = root.join("home");
    fs::create_dir(&home)?;
    let mut shell = Command::new("bash");
    shell.args(["-e", "-o", "pipefail", "-c", TRIAL]).current_dir(&home);
    shell.env_clear().env("HOME", &home).env("PATH", format!("{}/bin:/usr/bin:/bin", root.display()));
    if fs::metadata(&home)?.uid() == 0 {
        std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY))?;
        shell.uid(NOBODY).gid(NOBODY);
    }
    let printed = String::from_utf8(succeed(&mut shell)?.stdout)?;
    ensure!(printed.contains("firstnfibs on cisc16"), "the sweep printed:\n{printed}");
    println!("{}: it sweeps, runs C and builds a native executable", root.file_name().unwrap_or_default().display());
    Ok(())
}
