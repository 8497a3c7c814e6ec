//! A program in a scratch folder, to be surveyed and run.

use std::sync::{Arc, LazyLock};

use isakit_compiler::{Compiler, Level};
use isakit_layout::{Rewrite, Survey};
use isakit_reports::{Behaviour, Inputs, Language, Recipe, Trial};
use isakit_source::{Diagnostics, Sources};
use isakit_spec::Machine;

static TOOLS: LazyLock<(Arc<Machine>, Compiler)> = LazyLock::new(|| {
    let machine = Arc::new(isakit_spec::load(&mut Sources::default(), "risc32", &[]).unwrap());
    (machine.clone(), Compiler::new(machine).unwrap())
});

pub struct Program {
    pub sources: Sources,
    pub level: Level,
    inputs: Inputs,
    recipe: Recipe,
    _folder: tempfile::TempDir,
}

impl Program {
    /// Headers, and Tin files after the first, are written but not named in the command.
    pub fn new(files: &[(&str, &str)]) -> Program {
        let (folder, mut sources) = (tempfile::tempdir().unwrap(), Sources::default());
        let mut paths = Vec::from_iter(files.iter().map(|(name, _)| folder.path().join(name)));
        paths.iter().zip(files).for_each(|(path, (_, text))| std::fs::write(path, text).unwrap());
        let first = paths[0].clone();
        paths.retain(|path| *path == first || Language::of(path) == Some(Language::C));
        let inputs = Inputs::read(&mut sources, &paths).unwrap();
        Program { sources, level: Level::O0, inputs, recipe: Recipe::default(), _folder: folder }
    }

    pub fn survey(&self) -> Survey {
        self.trial().survey().unwrap_or_else(|errors| panic!("{}", self.render(errors)))
    }

    /// Gives each plan of each array a turn, and checks that nothing changes. Returns the rewritten texts.
    pub fn check_every_plan(&self, survey: &Survey) -> Result<Vec<String>, String> {
        let plans = survey.arrays.iter().map(|array| (array, survey.plans(array)));
        let plans = Vec::from_iter(plans.filter(|(_, plans)| !plans.is_empty()));
        let Some(turns) = plans.iter().map(|(_, plans)| plans.len()).max() else { return Ok(Vec::new()) };
        let expected = self.behaviour(&[])?;
        expected.status.as_ref().map_err(|stop| stop.message.clone())?;
        let turn = |turn: usize| {
            let rewrites =
                survey.rewrite(&Vec::from_iter(plans.iter().map(|(array, all)| (*array, &all[turn % all.len()]))));
            let (old, new) = (&self.sources.file(rewrites[0].file).text, rewrites[0].text());
            let printed = String::from_utf8(rewrites[0].bytes(old.as_bytes())).unwrap();
            let tokens = |text: &str| String::from_iter(isakit_layout::text::flatten(text).split_whitespace());
            match self.behaviour(&rewrites)? {
                behaviour if behaviour != expected => Err(format!("this behaves differently:\n{printed}")),
                _ if old.lines().count() != new.lines().count() => Err(format!("lines have moved:\n{new}")),
                _ if tokens(&new) != tokens(&printed) => Err(format!("this is not what was run:\n{printed}")),
                _ => Ok(printed),
            }
        };
        (0..turns).map(turn).collect()
    }

    fn behaviour(&self, rewrites: &[Rewrite]) -> Result<Behaviour, String> {
        self.trial().run(rewrites).map(|run| run.behaviour).map_err(|errors| self.render(errors))
    }

    fn render(&self, errors: Diagnostics) -> String {
        self.sources.render(&errors, false)
    }

    fn trial(&self) -> Trial<'_> {
        let Program { sources, level, inputs, recipe, .. } = self;
        let (machine, compiler) = &*TOOLS;
        let simulation = isakit_simulator::Options {
            engine: isakit_simulator::Engine::Reference,
            timing: false,
            max_instructions: Some(10_000_000),
        };
        let input = &|| Box::new(std::io::empty()) as _;
        Trial { sources, machine, compiler, inputs, recipe, level: *level, registers: None, simulation, input }
    }
}
