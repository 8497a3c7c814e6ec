//! Lists the files of the C library, so that they are embedded whatever they are called.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=libc");
    let mut paths = Vec::new();
    gather(Path::new("libc"), &mut paths)?;
    let mut names = Vec::from_iter(paths.iter().map(|path| path.display().to_string().replace('\\', "/")));
    names.sort();
    let entry = |name: &String| {
        let embedded = name.replacen("libc", "<libc>", 1);
        format!("({embedded:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),\n")
    };
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(folder.join("libc.rs"), format!("&[{}]", String::from_iter(names.iter().map(entry))))
}

fn gather(folder: &Path, paths: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            gather(&path, paths)?;
        } else if path.extension().is_some_and(|extension| extension == "c" || extension == "h") {
            paths.push(path);
        }
    }
    Ok(())
}
