//! A report's tables as [`text`] for people, [`records`] for programs, [`plots`], and a [`page`] with all of those.

mod listings;
mod page;
mod plots;
mod records;
mod text;

use isakit_source::Diagnostic;

use crate::table::Table;
use crate::{Part, Report};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Markdown,
    Html,
    Svg,
}

impl Format {
    /// Whether it can hold only one table.
    pub fn is_for_programs(self) -> bool {
        matches!(self, Format::Csv | Format::Json)
    }

    /// With no parts named, it writes those that suit it and the study.
    pub fn render(self, report: &Report, parts: &[Part]) -> Result<String, Diagnostic> {
        let named = parts.iter().map(|&part| report.table(part).ok_or_else(|| absent(report, part)));
        let mut tables = named.collect::<Result<Vec<_>, _>>()?;
        if tables.is_empty() {
            tables.extend(report.tables.iter().filter(|table| self.suits(report, table)));
        }
        Ok(match self {
            Format::Table => text::plain(report, &tables),
            Format::Markdown => text::markdown(report, &tables),
            Format::Csv => records::csv(tables[0]),
            Format::Json => records::json(tables[0]),
            Format::Html => page::html(report, &tables)?,
            Format::Svg => plots::sheet(report, &tables)?,
        })
    }

    fn suits(self, report: &Report, table: &Table) -> bool {
        let is_plain = self == Format::Table && !report.sweep.study.wants_summaries();
        match table.part {
            Part::Points => true,
            _ if is_plain || self.is_for_programs() => false,
            // With one program they are the points again, but a page's plots link to them.
            Part::Designs => report.designs.programs.len() > 1 || self == Format::Html,
            _ => true,
        }
    }
}

fn absent(report: &Report, part: Part) -> Diagnostic {
    let need = match part {
        Part::Mix if !report.sweep.study.counts_mix => "`--mix`",
        Part::Registers => "several register counts",
        Part::Effects => "several designs in which every program runs",
        Part::Front => "several designs in which every program runs, and has a value in both columns",
        _ => "a design in which every program runs",
    };
    Diagnostic::new(format!("this sweep has no table `{}`", part.name())).help(format!("that needs {need}"))
}
