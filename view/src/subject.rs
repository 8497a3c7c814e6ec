//! What the user has opened, and what the page may change about it.

use std::path::{Path, PathBuf};

use isakit_compiler::{Level, Options};
use isakit_reports::{Inputs, Language, level_name};
use isakit_source::{Diagnostic, Diagnostics, Sources};
use isakit_spec::{BUILT_IN, Machine};
use serde::{Deserialize, Serialize};

/// For one who names no file: each with the name that it goes by.
const EXAMPLES: [(&str, &str); 2] =
    [("example.tin", include_str!("../page/example.tin")), ("example.c", include_str!("../page/example.c"))];
const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::Os];

pub struct Subject {
    /// The first is the one to edit, and the rest are compiled with it. With none, there are examples.
    pub files: Vec<PathBuf>,
    /// One, or two to compare.
    pub configurations: Vec<Configuration>,
    /// For the machines of those configurations.
    pub settings: Vec<String>,
    pub options: Options,
    pub simulation: isakit_simulator::Options,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Configuration {
    isa: String,
    pub(crate) registers: Option<usize>,
    level: String,
}

/// The program as it stands in the page.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Draft {
    pub name: String,
    pub text: String,
    pub arguments: String,
    pub input: String,
}

impl Configuration {
    pub fn new(isa: String, registers: Option<usize>, level: Level) -> Configuration {
        Configuration { isa, registers, level: level_name(level).to_owned() }
    }

    pub(crate) fn level(&self) -> Result<Level, Diagnostic> {
        let level = LEVELS.into_iter().find(|&level| level_name(level) == self.level);
        level.ok_or_else(|| Diagnostic::new(format!("there is no level `{}`", self.level)))
    }
}

impl Subject {
    /// Reads all that the command line names, so that its mistakes are reported there and not in the page.
    pub fn check(&self, sources: &mut Sources) -> Result<(), Diagnostics> {
        if let Some(file) =
            self.files.first().filter(|it| !matches!(Language::of(it), Some(Language::C | Language::Tin)))
        {
            return Err(Diagnostic::new(format!("`{}` is not C or Tin, so it cannot be viewed", file.display())).into());
        }
        Inputs::read(sources, &self.files)?;
        self.configurations.iter().try_for_each(|configuration| self.machine(sources, configuration).map(drop))
    }

    /// What the page can start from.
    pub(crate) fn drafts(&self, sources: &mut Sources) -> Result<Vec<Draft>, Diagnostic> {
        let arguments = Vec::from_iter(self.options.args.iter().map(i128::to_string)).join(" ");
        let draft = |(name, text): (&str, &str)| Draft {
            name: name.to_owned(),
            text: text.to_owned(),
            arguments: arguments.clone(),
            input: String::new(),
        };
        let Some(path) = self.files.first() else { return Ok(EXAMPLES.map(draft).into()) };
        let file = Inputs::load(sources, path)?;
        Ok(vec![draft((&sources.file(file).name, &sources.file(file).text))])
    }

    /// The built-in ones, those on the command line, and the descriptions in the folder.
    pub(crate) fn machines(&self) -> Vec<String> {
        let entries = self.folder().into_iter().flat_map(Path::read_dir).flatten().flatten().map(|entry| entry.path());
        let descriptions = entries.filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")));
        let mut found =
            Vec::from_iter(descriptions.map(|it| it.strip_prefix(".").unwrap_or(&it).display().to_string()));
        found.extend(self.configurations.iter().map(|configuration| configuration.isa.clone()));
        found.retain(|name| BUILT_IN.iter().all(|built_in| built_in.0 != name));
        found.sort();
        found.dedup();
        BUILT_IN.iter().map(|built_in| built_in.0.to_owned()).chain(found).collect()
    }

    pub(crate) fn machine(&self, sources: &mut Sources, configuration: &Configuration) -> Result<Machine, Diagnostics> {
        match self.configurations.iter().any(|given| given.isa == configuration.isa) {
            true => isakit_spec::load(sources, &configuration.isa, &self.settings),
            false => isakit_spec::load(&mut self.confine(sources), &configuration.isa, &[]),
        }
    }

    /// The draft stands in for the first file.
    pub(crate) fn inputs(&self, sources: &mut Sources, draft: &Draft) -> Result<Inputs, Diagnostics> {
        let example = EXAMPLES.iter().find(|example| example.0 == draft.name).unwrap_or(&EXAMPLES[0]);
        let name = self.files.first().map_or(example.0.to_owned(), |path| path.display().to_string());
        let mut inputs = Inputs::read(sources, self.files.get(1..).unwrap_or_default())?;
        inputs.compiled.insert(0, sources.add(name, &draft.text));
        Ok(inputs)
    }

    /// For all that the page names, or that its text does.
    pub(crate) fn confine(&self, sources: &Sources) -> Sources {
        let given = self.files.iter().map(|file| folder_of(file).to_owned());
        sources.confined_to(&Vec::from_iter(given.chain(self.options.include_dirs.iter().cloned())))
    }

    fn folder(&self) -> Option<&Path> {
        self.files.first().map(|file| folder_of(file))
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
