//! `isakit cc`: what `build` does, with the flags and file names that a Makefile expects of a C compiler.

mod dependencies;
mod flags;
mod switches;

use std::path::{Path, PathBuf};

use clap::Parser;
use isakit_compiler::{Expanded, Model, Options, preprocess};
use isakit_reports::{Inputs, Language, Recipe};
use isakit_source::{Diagnostic, Diagnostics, Sources};

use self::flags::{Flags, Goal, Input};
use super::build::{self, Product};
use crate::job::Job;
use crate::options::{DEFAULT_ISA, Translation};
use crate::output::{self, Destination};
use crate::{Error, Result};

/// What `-l` finds built in.
const BUILT_IN: [&str; 2] = ["c", "m"];
/// GCC's helper routines. Only its own code needs them, so they may be missing.
const OPTIONAL: &str = "gcc";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

/// Compile and link with a C compiler's flags: -c -S -E -o -I -D -U -include -isystem -L -l -O -std= -W -f -m -M -x
#[derive(Parser)]
#[command(name = "isakit cc", version, override_usage = "isakit cc [OPTIONS] [FLAG | FILE]...")]
#[command(args_override_self = true, after_help = crate::help::examples("cc"))]
struct Own {
    /// A built-in machine, or a description file
    #[arg(long, value_name = "NAME|FILE", default_value = DEFAULT_ISA)]
    isa: String,
    /// Let the compiler use only the first N registers
    #[arg(long, value_name = "N")]
    registers: Option<usize>,
    #[command(flatten)]
    translation: Translation,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    let flags = Flags::parse(arguments.words)?;
    let own = match Own::try_parse_from(std::iter::once("isakit cc").chain(flags.own.iter().map(String::as_str))) {
        Ok(own) => own,
        Err(message) if message.use_stderr() => {
            return Err(Error::usage(message.to_string().trim_start_matches("error: ").trim_end()));
        }
        Err(message) => return Destination::STANDARD_OUTPUT.write(message.to_string()),
    };
    let machine = std::sync::Arc::new(isakit_spec::load(sources, &own.isa, &own.translation.settings)?);
    let model = Model::of(&machine);
    flags.machine.iter().try_for_each(|flag| switches::check_machine_flag(flag, model))?;
    let recipe = Recipe { compiler: own.translation.added_to(flags.options.clone())?, symbols: Vec::new() };
    let make = |product, files: &[(PathBuf, Option<Language>)], output: Option<PathBuf>, sources: &mut Sources| {
        let inputs = Inputs::read_as(sources, files)?;
        let mut job = Job::of(machine.clone(), inputs, recipe.clone(), flags.level, own.registers)?;
        job.warnings = flags.warnings;
        job.options.is_object = !matches!(product, Product::Executable);
        match flags.goal {
            Goal::Check => build::make(product, &mut job, sources).map(drop),
            _ => build::write(product, &mut job, Destination::new(output)?, sources),
        }
    };
    let files = flags.files()?;
    let (mut text, mut rules) = (String::new(), Vec::new());
    for file @ (path, language) in files.iter().filter(|(_, language)| language.is_some()) {
        let product = |extension| Some(flags.output.clone().unwrap_or_else(|| renamed(path, extension)));
        match flags.goal {
            Goal::Object | Goal::Check => make(Product::Object, std::slice::from_ref(file), product("o"), sources)?,
            Goal::Assembly => make(Product::Assembly, std::slice::from_ref(file), product("s"), sources)?,
            Goal::Text | Goal::Rules | Goal::Executable => {}
        }
        let is_preprocessed = matches!(language, Some(Language::C | Language::PreprocessedAssembly));
        if flags.goal == Goal::Text || is_preprocessed && flags.rules.is_wanted {
            let (expanded, warnings) = expand(file, model, &recipe.compiler, sources)?;
            if flags.goal == Goal::Text {
                flags.warnings.report(sources, &warnings)?;
                text += &expanded.text(sources, flags.has_marks);
            }
            rules.extend(flags.rules.is_wanted.then(|| flags.rule(path, &expanded.headers)));
        }
    }
    match flags.goal {
        Goal::Executable => make(Product::Executable, &files, flags.output.clone().or(Some("a.out".into())), sources)?,
        Goal::Text => write(flags.output.clone(), &text, sources)?,
        _ => {}
    }
    for rules in rules.chunk_by(|rule, next| rule.0 == next.0) {
        write(rules[0].0.clone(), &String::from_iter(rules.iter().map(|rule| &rule.1[..])), sources)?;
    }
    Ok(())
}

fn expand(
    (path, language): &(PathBuf, Option<Language>),
    model: Model,
    options: &Options,
    sources: &mut Sources,
) -> Result<(Expanded, Diagnostics)> {
    let file = Inputs::load(sources, path)?;
    let (is_assembly, mut warnings) = (*language != Some(Language::C), Vec::new());
    Ok((preprocess(sources, file, model, options, is_assembly, &mut warnings)?, warnings))
}

fn write(path: Option<PathBuf>, text: &str, sources: &Sources) -> Result<()> {
    let destination = Destination::new(path)?;
    destination.protect(&[], sources)?;
    destination.write(text)
}

/// In the working folder, wherever the source is.
fn renamed(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}

impl Flags {
    /// Each input with its language, or none if it is for the linker.
    fn files(&self) -> Result<Vec<(PathBuf, Option<Language>)>> {
        let mut files = Vec::new();
        for input in &self.inputs {
            match input {
                Input::File(path, language) => {
                    let only_reads = matches!(self.goal, Goal::Text | Goal::Rules);
                    let language = language.or_else(|| Language::of(path)).or(only_reads.then_some(Language::C));
                    if language.is_none() && self.goal != Goal::Executable {
                        let message = format!("`{}` is not used, as nothing is linked", path.display());
                        output::report(&Sources::default(), &[Diagnostic::new(message).into_warning()]);
                    }
                    files.push((path.clone(), language));
                }
                Input::Library(name) if self.goal == Goal::Executable => {
                    files.extend(self.library(name)?.map(|path| (path, None)));
                }
                Input::Library(_) => {}
            }
        }
        let sources = files.iter().filter(|(_, language)| language.is_some()).count();
        if files.is_empty() {
            return Err(Error::usage("there are no input files"));
        } else if sources > 1 && self.output.is_some() && matches!(self.goal, Goal::Object | Goal::Assembly) {
            return Err(Error::usage("`-c` and `-S` make a file for each source, so `-o` can name that of only one"));
        }
        Ok(files)
    }

    fn library(&self, name: &str) -> Result<Option<PathBuf>> {
        if BUILT_IN.contains(&name) {
            return Ok(None);
        }
        let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
        match self.library_dirs.iter().map(|folder| folder.join(&file)).find(|path| path.is_file()) {
            None if name != OPTIONAL => {
                let error = Diagnostic::new(format!("cannot find `{file}` for `-l{name}`"));
                Err(error.help("`-L` adds a folder to search; the host's libraries are never used").into())
            }
            found => Ok(found),
        }
    }
}
