//! One HTML page that needs no other file and runs no script. A link's target is all the state that it has.

use std::fmt::Write;

use html_escape::encode_text;
use isakit_source::Diagnostic;

use super::listings::Listings;
use super::plots;
use crate::cell::printable;
use crate::table::{Column, Role, Table};
use crate::{Part, Report};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const STYLE: &str = "
body { font: 15px/1.45 system-ui, sans-serif; color: #20242c; background: white; max-width: 80rem; margin: 0 auto; padding: 1rem 2rem }
h2 { margin: 2.2rem 0 .4rem; border-bottom: 1px solid #d8dce3 }
a { color: #0072b2 }
nav a, td a { margin-right: .6em }
svg { max-width: 100%; height: auto }
@media (min-width: 70rem) { svg:has(+ svg), svg + svg { width: 50% } }
.rows { max-height: 34rem; overflow: auto; width: fit-content; max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .6rem; text-align: right; white-space: nowrap }
th { position: sticky; top: 0; background: #e9edf2; white-space: normal; vertical-align: bottom }
.text, .chart { text-align: left }
td.chart { color: #0072b2; font-family: monospace }
tr:nth-child(even) { background: #f6f8fa }
tr.baseline { font-weight: bold }
tr:target { background: #ffe9b3; scroll-margin: 6rem }
.program, .listing, .listing > .point { display: none }
.program:has(:target) { display: grid; grid-template-columns: 1fr 1fr; gap: 1px; position: fixed; inset: 0; background: #a8b0bc }
.listing.baseline, .listing:has(:target) { display: flex; flex-direction: column; min-width: 0; min-height: 0; background: white }
.listing > p { margin: 0; padding: .6rem 1rem; height: 6em; font-size: 14px; overflow: auto; outline: none; flex: none; background: #e9edf2 }
.listing > .point:target { display: block }
.listing pre { margin: 0; padding: 1rem; overflow: auto; font-size: 13px }
";

pub fn html(report: &Report, tables: &[&Table]) -> Result<String, Diagnostic> {
    let mut tables = tables.to_vec();
    // Conclusions first, and the long tables last.
    tables.sort_by_key(|table| match table.part {
        Part::Front => 0,
        Part::Designs => 2,
        Part::Points => 3,
        Part::Inputs => 4,
        _ => 1,
    });
    let has = |part| tables.iter().any(|table| table.part == part);
    let listings = if has(Part::Points) || has(Part::Designs) { Listings::new(report)? } else { Listings::default() };
    let title = encode_text(&report.title()).into_owned();
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>\n<nav>"
    );
    page.extend(tables.iter().map(|table| format!("<a href=\"#{0}\">{0}</a> ", table.part.name())));
    page += "</nav>\n";
    for table in &tables {
        let _ = writeln!(page, "<h2 id=\"{}\">{}</h2>", table.part.name(), encode_text(&table.title));
        page.extend(table.notes.iter().map(|note| format!("<p>{}</p>\n", encode_text(note))));
        for plot in &table.plots {
            page += &plots::svg(plot, has(Part::Designs))?;
        }
        write_table(&mut page, report, table, &listings);
    }
    (0..report.designs.programs.len()).for_each(|program| write_listings(&mut page, report, &listings, program));
    Ok(page + "</body>\n</html>\n")
}

fn write_table(page: &mut String, report: &Report, table: &Table, listings: &Listings) {
    let is_quiet = |column: &Column| column.role == Role::Status && column.cells.iter().all(|it| it.shown() == "ok");
    let mut columns =
        Vec::from_iter(table.for_people().filter(|column| !is_quiet(column)).map(|column| match column {
            _ if column.role == Role::Aid && column.name == "chart" => (column, " class=\"chart\""),
            _ if column.has_text() => (column, " class=\"text\""),
            _ => (column, ""),
        }));
    columns.sort_by_key(|(column, _)| column.role == Role::Status);
    let link = |row: usize, text: &str| {
        listings.of_row.get(row).copied().flatten().map(|_| format!("<a href=\"#p{row}\">{}</a>", encode_text(text)))
    };
    let links_of = |row: usize| match table.part {
        Part::Points => link(row, "open").unwrap_or_default(),
        _ => {
            let rows = report.designs.rows[table.designs[row]].iter().zip(&report.designs.programs);
            String::from_iter(rows.filter_map(|(row, program)| link((*row)?, &program.shown())))
        }
    };
    let has_links = matches!(table.part, Part::Points | Part::Designs | Part::Front) && !listings.texts.is_empty();

    *page += "<div class=\"rows\"><table>\n<tr>";
    page.extend(columns.iter().map(|(column, class)| format!("<th{class}>{}</th>", encode_text(&column.title()))));
    *page += if has_links { "<th class=\"text\">assembly</th></tr>\n" } else { "</tr>\n" };
    for row in 0..table.rows() {
        let id = if table.part == Part::Designs { format!(" id=\"d{row}\"") } else { String::new() };
        let class = if table.designs.get(row) == Some(&report.designs.baseline) { " class=\"baseline\"" } else { "" };
        let _ = write!(page, "<tr{id}{class}>");
        page.extend(
            columns.iter().map(|(it, class)| format!("<td{class}>{}</td>", encode_text(&it.cells[row].shown()))),
        );
        page.extend(has_links.then(|| format!("<td class=\"text\">{}</td>", links_of(row))));
        *page += "</tr>\n";
    }
    *page += "</table></div>\n";
    let has_gaps =
        || report.outcomes.iter().zip(&listings.of_row).any(|(it, text)| it.result.is_ok() && text.is_none());
    if table.part == Part::Points && has_gaps() {
        *page += "<p>The page has room for the assembly of only some points: those of the baseline and the front first.</p>\n";
    }
}

/// They stay hidden until one of them holds the target. Then that one and the baseline's fill the window.
fn write_listings(page: &mut String, report: &Report, listings: &Listings, program: usize) {
    let caption = |row: usize| {
        let outcome = &report.outcomes[row];
        let costs = outcome.result.iter().map(|run| isakit_reports::summary(run.costs));
        let costs = String::from_iter(costs).lines().next().unwrap_or_default().to_owned();
        format!("{}<br>{costs}", encode_text(&printable(&report.sweep.describe(outcome.point))))
    };
    let code = |text: &str| format!("<pre>{}</pre></div>\n", encode_text(text));
    let baseline = report.designs.rows[report.designs.baseline][program];
    *page += "<section class=\"program\">\n<div class=\"listing baseline\">";
    *page += &match baseline.and_then(|row| Some((row, listings.of_row.get(row).copied().flatten()?))) {
        Some((row, text)) => format!("<p><b>Baseline:</b> {}</p>{}", caption(row), code(&listings.texts[text].1)),
        None => "<p>The baseline has no listing of this program.</p></div>\n".to_owned(),
    };
    let mut captions = vec![String::new(); listings.texts.len()];
    let rows = listings.of_row.iter().enumerate().filter(|&(row, _)| report.outcomes[row].point.program == program);
    for (row, text) in rows.filter_map(|(row, text)| Some((row, (*text)?))) {
        let _ = write!(
            captions[text],
            "<p class=\"point\" id=\"p{row}\"><a href=\"#closed\">Close</a> {}</p>",
            caption(row)
        );
    }
    for (captions, (_, text)) in captions.iter().zip(&listings.texts).filter(|(captions, _)| !captions.is_empty()) {
        let _ = write!(page, "<div class=\"listing\">{captions}{}", code(text));
    }
    *page += "</section>\n";
}
