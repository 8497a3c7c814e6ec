//! What was found and measured, as text.

use isakit_layout::text::flatten;
use isakit_layout::unit::Record;
use isakit_layout::{Array, Loop, Obstacle, Plan};
use isakit_simulator::Counts;
use isakit_source::{Sources, Span};

use super::{Advice, Failure, LEAST_GAIN, Verdict};
use crate::with_separators;

const MAX_OBSTACLES: usize = 3;
const MAX_LOOPS: usize = 10;
const MAX_EXCERPT: usize = 100;

impl Advice {
    pub fn report(&self, sources: &Sources) -> String {
        let arrays = self.survey.arrays.iter().zip(&self.verdicts);
        let mut lines = Vec::from_iter(arrays.flat_map(|(array, verdict)| self.array(sources, array, verdict)));
        lines.push(self.summary());
        lines.join("\n") + "\n"
    }

    /// In one line.
    pub fn summary(&self) -> String {
        let split = self.survey.arrays.iter().zip(&self.verdicts).filter(|(_, verdict)| verdict.chosen.is_some());
        let names = Vec::from_iter(split.map(|(array, _)| names_of(array)));
        if self.survey.arrays.is_empty() {
            return "layout: no variable is an array of structs, or is given one from the heap".to_owned();
        } else if names.is_empty() {
            return "layout: no change is proposed".to_owned();
        }
        let (before, after) = (self.before.counts, self.after.counts);
        let [cycles, misses] = [Counts::cycles, |counts: &Counts| counts.data_misses]
            .map(|figure| format!("{} to {}", with_separators(figure(&before)), with_separators(figure(&after))));
        let scope = if self.before.is_of_region { "the region's cycles" } else { "cycles" };
        let misses = if before.data_lookups == 0 { String::new() } else { format!(" and data misses from {misses}") };
        let (names, change) = (names.join(", "), change(before, after));
        format!("layout: splitting {names} takes {scope} from {cycles} ({change}){misses}, with the same output")
    }

    fn array(&self, sources: &Sources, array: &Array, verdict: &Verdict) -> Vec<String> {
        let (record, place) = (self.survey.record(array), place(sources, array.holders[0].1));
        let size = format!("{} fields and size {}", record.fields.len(), record.size);
        let mut lines = loops(sources, record, &array.loops);
        lines.extend(plans(record, verdict));
        lines.extend(array.obstacles.iter().take(MAX_OBSTACLES).flat_map(|obstacle| explain(sources, obstacle)));
        lines.extend(more(array.obstacles.len(), MAX_OBSTACLES, "places"));
        lines.extend(array.obstacles.is_empty().then(|| self.conclusion(array, verdict)));
        let title = format!("{place}: {} of `{}`, with {size}", names_of(array), record.name);
        [title].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).chain([String::new()]).collect()
    }

    fn conclusion(&self, array: &Array, verdict: &Verdict) -> String {
        let notices = verdict.was_noticed();
        let cause = match verdict.chosen {
            Some(index) => return format!("proposed: {}", parts(self.survey.record(array), &verdict.tried[index].0)),
            None if array.loops.is_empty() => "no loop touches it".to_owned(),
            None if verdict.tried.is_empty() => "its struct has only one field".to_owned(),
            None if notices && self.before.read_counter => {
                "the output changes, and the program reads the clock".to_owned()
            }
            None if notices => "the output changes, so the program may read outside an array or a member".to_owned(),
            None if self.before.counts.data_lookups == 0 => {
                format!("no plan saves {}% of the cycles, and this machine has no data cache", 100.0 * LEAST_GAIN)
            }
            None => format!("no plan saves {}% of the cycles", 100.0 * LEAST_GAIN),
        };
        format!("stays: {cause}")
    }
}

fn loops(sources: &Sources, record: &Record, loops: &[Loop]) -> Vec<String> {
    let row = |it: &Loop| {
        let names = Vec::from_iter(it.fields.iter().map(|&field| record.fields[field].name.as_str()));
        let fields = if names.len() == record.fields.len() { "all".to_owned() } else { names.join(" ") };
        vec![format!("line {}, in {}", sources.line(it.span), it.function), it.depth.to_string(), fields]
    };
    let mut lines = table(&["loop", "depth", "fields"], 1..2, loops.iter().take(MAX_LOOPS).map(row).collect());
    lines.extend(more(loops.len(), MAX_LOOPS, "loops"));
    lines
}

fn plans(record: &Record, verdict: &Verdict) -> Vec<String> {
    let figures = |counts: Counts| {
        let change = if counts == verdict.unchanged { String::new() } else { change(verdict.unchanged, counts) };
        [with_separators(counts.cycles()), change, with_separators(counts.data_misses)]
    };
    let row = |figures: [String; 3], plan: String| Vec::from_iter(figures.into_iter().chain([plan]));
    let tried = verdict.tried.iter().map(|(plan, run)| match run {
        Ok(run) => row(figures(run.counts), parts(record, plan)),
        Err(Failure::Differs) => row(Default::default(), format!("{}: behaves differently", parts(record, plan))),
        Err(Failure::DoesNotBuild(cause)) => {
            row(Default::default(), format!("{}: does not build: {cause}", parts(record, plan)))
        }
    });
    let unchanged = verdict.tried.first().map(|_| row(figures(verdict.unchanged), "as it is".to_owned()));
    table(&["cycles", "change", "data misses", "parts"], 0..3, unchanged.into_iter().chain(tried).collect())
}

fn parts(record: &Record, plan: &Plan) -> String {
    let part = |part: &isakit_layout::Part| match part.is_cold && part.fields.len() > 1 {
        true => "the rest".to_owned(),
        false => Vec::from_iter(part.fields.iter().map(|&field| record.fields[field].name.as_str())).join(" "),
    };
    Vec::from_iter(plan.parts.iter().map(part)).join(" | ")
}

fn explain(sources: &Sources, &Obstacle { reason, span }: &Obstacle) -> [String; 2] {
    let text = sources.file(span.file).text.get(span.range()).unwrap_or_default();
    let excerpt = Some(flatten(text)).filter(|code| !code.is_empty()).unwrap_or_else(|| text.to_owned());
    let ellipsis = if excerpt.chars().count() > MAX_EXCERPT { " ..." } else { "" };
    [format!("stays: {}: {}", place(sources, span), reason.message()), format!("    {excerpt:.MAX_EXCERPT$}{ellipsis}")]
}

/// The columns of `figures` are aligned to the right. With no rows there is no table.
fn table(heads: &[&str], figures: std::ops::Range<usize>, mut rows: Vec<Vec<String>>) -> Vec<String> {
    if !rows.is_empty() {
        rows.insert(0, heads.iter().map(|&head| head.to_owned()).collect());
    }
    let cell = |(column, text): (usize, &String)| {
        let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        if figures.contains(&column) { format!("{text:>width$}  ") } else { format!("{text:width$}  ") }
    };
    rows.iter().map(|row| String::from_iter(row.iter().enumerate().map(cell)).trim_end().to_owned()).collect()
}

fn more(count: usize, shown: usize, noun: &str) -> Option<String> {
    (count > shown).then(|| format!("{noun} not shown: {}", count - shown))
}

fn names_of(array: &Array) -> String {
    Vec::from_iter(array.holders.iter().map(|(name, _)| format!("`{name}`"))).join(", ")
}

fn place(sources: &Sources, span: Span) -> String {
    let file = sources.file(span.file);
    let column = file.text[..span.start as usize].chars().rev().take_while(|&character| character != '\n').count() + 1;
    format!("{}:{}:{column}", file.name, sources.line(span))
}

fn change(before: Counts, after: Counts) -> String {
    format!("{:+.1}%", 100.0 * (after.cycles() as f64 / before.cycles() as f64 - 1.0))
}
