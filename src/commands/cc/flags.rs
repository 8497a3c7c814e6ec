//! Reads a C compiler's command line. Its flags have one dash and any length, and their order matters, so clap gets
//! only the options that are isakit's own.

use std::path::PathBuf;

use isakit_compiler::{Level, Options};
use isakit_reports::{Language, definition};
use isakit_source::Diagnostic;

use super::dependencies::{Rules, quoted};
use super::switches;
use crate::job::Warnings;
use crate::{Error, Result};

/// Each takes a value, in the same word or the next. None comes after one that it begins with.
const WITH_VALUE: [&str; 17] = [
    "-o",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-Xlinker",
    "-Xassembler",
    "--param",
];
const OWN_WITH_VALUE: [&str; 6] = ["--isa", "--set", "--registers", "--entry", "--arg", "--disable"];

/// Where to stop. The earliest that is asked for holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Rules,
    Text,
    Check,
    Assembly,
    Object,
    #[default]
    Executable,
}

pub enum Input {
    File(PathBuf, Option<Language>),
    Library(String),
}

#[derive(Default)]
pub struct Flags {
    /// The words that are left for clap.
    pub own: Vec<String>,
    pub goal: Goal,
    pub output: Option<PathBuf>,
    pub inputs: Vec<Input>,
    pub library_dirs: Vec<PathBuf>,
    pub system_dirs: Vec<PathBuf>,
    pub options: Options,
    pub level: Option<Level>,
    pub warnings: Warnings,
    pub rules: Rules,
    pub has_marks: bool,
    /// The `-m` flags, which can be checked only against the machine.
    pub machine: Vec<String>,
    language: Option<Language>,
    standard: Option<String>,
    has_gnu_inline: Option<bool>,
}

impl Flags {
    pub fn parse(mut words: Vec<String>) -> Result<Flags> {
        let mut flags = Flags { has_marks: true, ..Flags::default() };
        words.reverse();
        while let Some(word) = words.pop() {
            let mut next = || words.pop().ok_or_else(|| Error::usage(format!("`{word}` needs a value after it")));
            if OWN_WITH_VALUE.contains(&&word[..]) {
                flags.own.extend([word.clone(), next()?]);
            } else if let Some(name) = WITH_VALUE.iter().find(|&name| word.starts_with(name)) {
                flags.with_value(name, if word == *name { next()? } else { word[name.len()..].to_owned() })?;
            } else if let Some(list) = word.strip_prefix("-Wp,") {
                // There, these two take the name of a file.
                let list = list.replacen("-MD,", "-MD,-MF,", 1).replacen("-MMD,", "-MMD,-MF,", 1);
                words.extend(list.rsplit(',').map(str::to_owned));
            } else {
                flags.alone(&word)?;
            }
        }
        if flags.inputs.is_empty() && flags.own.iter().any(|word| word == "-v") {
            flags.own.push("--version".to_owned());
        }
        flags.own.retain(|word| word != "-v");
        let system = flags.system_dirs.clone();
        flags.options.include_dirs.retain(|folder| !system.contains(folder));
        flags.options.include_dirs.extend(system);
        let standard = switches::standard_macros(flags.standard.as_deref(), flags.has_gnu_inline)?;
        for (name, value) in standard {
            flags.options.undefines.push(name.to_owned());
            flags.options.defines.splice(..0, value.map(|value| (name.to_owned(), value)));
        }
        Ok(flags)
    }

    fn with_value(&mut self, name: &str, value: String) -> Result<()> {
        match name {
            "-o" => self.output = Some(value.into()),
            "-I" | "-iquote" => self.options.include_dirs.push(value.into()),
            "-isystem" | "-idirafter" => self.system_dirs.push(value.into()),
            "-include" => self.options.includes.push(value),
            "-D" => self.options.defines.push(definition(&value)),
            "-U" => {
                self.options.defines.retain(|(name, _)| name.split('(').next() != Some(&value));
                self.options.undefines.push(value);
            }
            "-L" => self.library_dirs.push(value.into()),
            "-l" => self.inputs.push(Input::Library(value)),
            "-x" => self.language = language(&value)?,
            "-MF" => self.rules.file = Some(value.into()),
            "-MT" => self.rules.targets.push(value),
            "-MQ" => self.rules.targets.push(quoted(&value)),
            "-Xlinker" | "-Xassembler" => switches::check_tool_flags(&value)?,
            _ => {}
        }
        Ok(())
    }

    fn alone(&mut self, word: &str) -> Result<()> {
        match word {
            "-" => self.inputs.push(Input::File("/dev/stdin".into(), self.language)),
            "-c" => self.goal = self.goal.min(Goal::Object),
            "-S" => self.goal = self.goal.min(Goal::Assembly),
            "-fsyntax-only" => self.goal = self.goal.min(Goal::Check),
            "-E" => self.goal = self.goal.min(Goal::Text),
            "-P" => self.has_marks = false,
            "-M" | "-MM" | "-MD" | "-MMD" => {
                (self.rules.is_wanted, self.rules.skips_system) = (true, word.starts_with("-MM"));
                self.goal = if word.ends_with('D') { self.goal } else { Goal::Rules };
            }
            "-MP" => self.rules.has_empty_rules = true,
            "-O0" => self.level = Some(Level::O0),
            "-O" | "-O1" | "-Og" => self.level = Some(Level::O1),
            "-Os" | "-Oz" => self.level = Some(Level::Os),
            _ if word == "-Ofast" || word.strip_prefix("-O").is_some_and(|level| level.parse::<u32>().is_ok()) => {
                self.level = Some(Level::O2);
            }
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" | "-Wno-error" if self.warnings == Warnings::Hidden => {}
            "-Werror" => self.warnings = Warnings::Fatal,
            "-Wno-error" => self.warnings = Warnings::Shown,
            "-fsigned-char" | "-fno-unsigned-char" => self.options.signed_char = Some(true),
            "-funsigned-char" | "-fno-signed-char" => self.options.signed_char = Some(false),
            "-fgnu89-inline" | "-fno-gnu89-inline" => self.has_gnu_inline = Some(word == "-fgnu89-inline"),
            "-fno-inline" => self.options.disabled.push("inline".to_owned()),
            "-ffreestanding" => {
                self.with_value("-U", "__STDC_HOSTED__".to_owned())?;
                self.with_value("-D", "__STDC_HOSTED__=0".to_owned())?;
            }
            "-ansi" => self.standard = Some("c89".to_owned()),
            _ if let Some(standard) =
                word.trim_start_matches('-').strip_prefix("std=").filter(|_| word.starts_with('-')) =>
            {
                self.standard = Some(standard.to_owned());
            }
            _ if let Some(list) = word.strip_prefix("-Wl,").or(word.strip_prefix("-Wa,")) => {
                switches::check_tool_flags(list)?;
            }
            _ if word.starts_with("-m") => self.machine.push(word.to_owned()),
            _ if word == "-v" || word.starts_with("--") => self.own.push(word.to_owned()),
            _ if word.starts_with('-') => switches::check_harmless(word)?,
            _ => self.inputs.push(Input::File(word.into(), self.language)),
        }
        Ok(())
    }
}

fn language(name: &str) -> Result<Option<Language>> {
    Ok(match name {
        "none" => None,
        "c" | "cpp-output" => Some(Language::C),
        "assembler" => Some(Language::Assembly),
        "assembler-with-cpp" => Some(Language::PreprocessedAssembly),
        _ => {
            let error = Diagnostic::new(format!("`-x {name}` is not supported"));
            return Err(Error::Usage(error.help("the languages are c, assembler, assembler-with-cpp and none")));
        }
    })
}
