//! Each part that the page can ask for, as JSON. One that the compiler has not reached is null.

use std::cell::{LazyCell, OnceCell};

use isakit_compiler::{Model, Outline, Stage, syntax_trees, tokens, typed_trees};
use serde_json::{Value, json};

use crate::compilation::Compilation;
use crate::history::History;
use crate::rows::{Places, Range, Row};
use crate::subject::{Draft, Subject};
use crate::{code, run};

/// All but the steps, which are named `step/FUNCTION/INDEX`.
const NAMES: [&str; 14] = [
    "status",
    "tokens",
    "ast",
    "hir",
    "ir",
    "ssa",
    "passes",
    "optimised",
    "selected",
    "registers",
    "assembly",
    "bytes",
    "run",
    "ranges",
];

pub struct Parts {
    compilation: Compilation,
    places: Places,
    history: OnceCell<History>,
    /// It begins at once, while the other parts are made and drawn.
    run: Option<LazyCell<Value, run::Running>>,
}

impl Parts {
    pub fn new(compilation: Compilation, subject: &Subject, draft: &Draft) -> Parts {
        let places = Places::new(&compilation.sources, compilation.front.as_ref().map(|front| front.files[0]));
        let run = compilation.front.as_ref().zip(compilation.linked.as_ref()).map(|(front, linked)| {
            LazyCell::new(run::begin(
                front.machine.clone(),
                linked.elf.clone(),
                draft.input.clone(),
                subject.simulation,
            ))
        });
        Parts { compilation, places, history: OnceCell::new(), run }
    }

    pub fn all_names(&self) -> Vec<String> {
        let steps = self.history().into_iter().flat_map(History::step_names);
        NAMES.into_iter().map(str::to_owned).chain(steps).collect()
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        let (Compilation { sources, front, program, code, linked, .. }, places) = (&self.compilation, &self.places);
        if name == "status" {
            return Some(self.status());
        }
        let front = front.as_ref()?;
        let (machine, files, model) = (&*front.machine, &front.files[..1], Model::of(&front.machine));
        let syntax = || Some(syntax_trees(sources, files, model, &front.options).ok()?.into_iter().map(|item| item.1));
        let module = || program.as_ref().map(|program| program.ir());
        let rows = match name {
            "tokens" => {
                let mut lines = tokens(sources, files, model, &front.options).ok()?;
                lines.retain(|line| !places.of(&line.spans).is_empty());
                lines.into_iter().map(|line| Row { spans: places.of(&line.spans), ..Row::new(line.text, 0) }).collect()
            }
            "ast" => self.trees(syntax()?),
            "hir" => self.trees(typed_trees(sources, files, model, &front.options).ok()?.into_iter()),
            "ranges" => {
                let mut ranges = Vec::from_iter(self.trees(syntax()?).into_iter().flat_map(|row| row.spans));
                ranges.dedup();
                return Some(json!(ranges));
            }
            "ir" => self.history()?.at_stage(module()?, Stage::Ir, places),
            "ssa" => self.history()?.at_stage(module()?, Stage::Ssa, places),
            "optimised" => self.history()?.at_stage(module()?, Stage::Optimised, places),
            "passes" => return Some(self.history()?.contents()),
            "selected" => code::selected(&code.as_ref()?.1, places),
            "registers" => return Some(code::allocated(&code.as_ref()?.1, places)),
            "assembly" => code::assembly(machine, &code.as_ref()?.0, places),
            "bytes" => code::bytes(machine, linked.as_ref()?, places)?,
            "run" => return Some(Value::clone(self.run.as_ref()?)),
            _ => return self.history()?.step(module()?, name, places),
        };
        Some(json!({ "rows": rows }))
    }

    fn status(&self) -> Value {
        let Compilation { sources, diagnostics, registers, .. } = &self.compilation;
        let errors = Vec::from_iter(diagnostics.iter().filter(|diagnostic| !diagnostic.is_warning));
        let mistakes: Vec<Range> =
            errors.iter().filter_map(|error| self.places.range(error.labels.first()?.0)).collect();
        json!({
            "messages": sources.render(diagnostics, false),
            "hasErrors": !errors.is_empty(),
            "mistakes": mistakes,
            "registers": registers,
        })
    }

    fn history(&self) -> Option<&History> {
        let stages = self.compilation.code.as_ref().map_or(&[][..], |code| &code.1);
        let program = self.compilation.program.as_ref()?;
        Some(self.history.get_or_init(|| History::new(program, stages)))
    }

    /// Those of the draft, and not of what it includes.
    fn trees(&self, roots: impl Iterator<Item = Outline>) -> Vec<Row> {
        let roots = Vec::from_iter(roots.filter(|root| root.span().and_then(|span| self.places.range(span)).is_some()));
        let (mut pending, mut rows) = (Vec::from_iter(roots.iter().rev().map(|root| (root, 0))), Vec::new());
        while let Some((outline, depth)) = pending.pop() {
            rows.push(Row { spans: self.places.of(outline.span().as_slice()), ..Row::new(outline.label(), depth) });
            pending.extend(outline.children().iter().rev().map(|child| (child, depth + 1)));
        }
        rows
    }
}
