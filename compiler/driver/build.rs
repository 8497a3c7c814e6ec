//! Lists the files of the C library, so that they are embedded whatever they are called, and the names that they define.
//!
//! A file's names are found without compiling it, from the lines that begin with a letter or `_`: each that is not
//! `static`, `extern`, a `typedef` or a prototype defines the name before its first `(`, `[`, `=` or `;`.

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
    let mut defined = Vec::new();
    for (index, path) in names.iter().enumerate().filter(|it| it.1.ends_with(".c")) {
        defined.extend(defined_names(&fs::read_to_string(path)?).map(|name| (name.to_owned(), index)));
    }
    defined.sort();
    fs::write(folder.join("names.rs"), format!("&{defined:?}"))?;
    fs::write(folder.join("libc.rs"), format!("&[{}]", String::from_iter(names.iter().map(entry))))
}

fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.lines().filter(move |line| line.starts_with(is_letter)).filter_map(move |line| {
        if ["static ", "extern ", "typedef "].iter().any(|word| line.starts_with(word)) {
            return None;
        }
        let line = line.split("//").next()?.trim_end();
        let line = line.rsplit_once(")) ").filter(|_| line.starts_with("__attribute__")).map_or(line, |split| split.1);
        let (head, tail) = line.split_at(line.find(['(', '[', '=', ';', '{'])?);
        // The name of a pointer to a function, or of a function that returns one, comes after a parenthesis.
        let (head, tail) = tail
            .strip_prefix("(*")
            .map_or(Some((head, tail)), |rest| Some(rest.split_at(rest.find(['(', '[', ')'])?)))?;
        let is_prototype = tail.starts_with('(') && line.ends_with(';');
        head.trim_end().rsplit(|letter| !is_letter(letter)).next().filter(|_| !is_prototype && !tail.starts_with('{'))
    })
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
