//! Aligned tables, for terminals and in Markdown.

use isakit_reports::escape_markdown;

use crate::cell::{Cell, printable};
use crate::table::{Column, Role, Table};
use crate::{Part, Report};

/// What goes before each label in the heading of the points, if all have the same.
const LEADS: [(&str, &str); 3] = [("program", ""), ("isa", " on "), ("level", " at -")];

struct Aligned {
    /// The lines of its title, and then its cells.
    texts: Vec<String>,
    width: usize,
    is_text: bool,
}

/// A table that stands alone has no title.
pub fn plain(report: &Report, tables: &[&Table]) -> String {
    let title = report.sweep.study.title.iter().map(|title| format!("{}\n", printable(title)));
    let sections = tables.iter().map(|table| {
        let heading = if tables.len() > 1 { format!("== {} ==\n\n", table.title) } else { String::new() };
        let notes = String::from_iter(table.notes.iter().map(|note| format!("{note}\n")));
        format!("{heading}{}{}{notes}", plain_table(table), if notes.is_empty() { "" } else { "\n" })
    });
    Vec::from_iter(title.chain(sections)).join("\n")
}

/// A failure's reason stands in place of its numbers.
fn plain_table(table: &Table) -> String {
    let (mut heading, mut columns) = (String::new(), Vec::new());
    for column in table.for_people().filter(|column| column.role != Role::Status) {
        let lead = LEADS.iter().find(|lead| lead.0 == column.name && table.part == Part::Points);
        match (column.only_value(), lead) {
            (Some(Cell::Empty), _) if column.role == Role::Label => {}
            (Some(value), Some((_, lead))) => heading += &format!("{lead}{}", value.shown()),
            _ => {
                // Two lines of titles keep the table narrow.
                let name = printable(&column.name);
                let split = name.rfind('.').map(|dot| name.split_at(dot + 1)).or(name.split_once('_'));
                let (upper, lower) = split.unwrap_or(("", &name));
                let mut aligned = Aligned::new(column, &[upper, lower, ""], str::to_owned);
                aligned.texts[2] = "-".repeat(aligned.width);
                columns.push(aligned);
            }
        }
    }
    let statuses = table.columns.iter().find(|column| column.role == Role::Status);
    let mut text = if heading.is_empty() { heading } else { format!("{}\n\n", heading.trim_start()) };
    for line in 0..table.rows() + 3 {
        let status = line.checked_sub(3).zip(statuses).map(|(row, statuses)| statuses.cells[row].shown());
        let filled = columns.iter().rposition(|column| !column.texts[line].is_empty()).map_or(0, |last| last + 1);
        let cells = columns[..filled].iter().map(|column| column.padded(line));
        let failure = status.filter(|status| status != "ok").map(|reason| format!("failed: {reason}"));
        let written = Vec::from_iter(cells.chain(failure)).join("  ");
        if !written.is_empty() {
            text += written.trim_end();
            text.push('\n');
        }
    }
    text
}

pub fn markdown(report: &Report, tables: &[&Table]) -> String {
    if let [table] = tables {
        return markdown_table(table);
    }
    let sections =
        tables.iter().map(|table| format!("\n## {}\n\n{}", escape_heading(&table.title), markdown_table(table)));
    format!("# {}\n{}", escape_heading(&report.title()), String::from_iter(sections))
}

fn markdown_table(table: &Table) -> String {
    let mut columns = Vec::from_iter(table.for_people());
    columns.sort_by_key(|column| column.role == Role::Status);
    let mut lines = vec![String::from("|"); table.rows() + 2];
    for column in columns {
        let mut aligned = Aligned::new(column, &[&column.title(), "--"], escape_markdown);
        aligned.texts[1] = "-".repeat(aligned.width - 1) + if aligned.is_text { "-" } else { ":" };
        lines.iter_mut().enumerate().for_each(|(at, line)| *line += &format!(" {} |", aligned.padded(at)));
    }
    lines.join("\n")
        + "\n"
        + &String::from_iter(table.notes.iter().map(|note| format!("\n{}\n", escape_markdown(note))))
}

fn escape_heading(text: &str) -> String {
    escape_markdown(text).replace('#', "\\#")
}

impl Aligned {
    fn new(column: &Column, titles: &[&str], escape: fn(&str) -> String) -> Aligned {
        let cells = column.cells.iter().map(|cell| escape(&cell.shown()));
        let texts = Vec::from_iter(titles.iter().map(|title| escape(title)).chain(cells));
        let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
        Aligned { texts, width, is_text: column.has_text() }
    }

    fn padded(&self, line: usize) -> String {
        let text = &self.texts[line];
        let padding = " ".repeat(self.width - text.chars().count());
        if self.is_text { text.to_owned() + &padding } else { padding + text }
    }
}
