//! The stages from selected instructions to bytes, as rows.

use isakit_assembler::{Item, Module, SectionKind, disassemble_lines, print_lines};
use isakit_compiler::Stages;
use isakit_source::Line;
use isakit_spec::Machine;
use serde_json::{Value, json};

use crate::compilation::Linked;
use crate::rows::{Kind, Places, Row};

/// Directives that say nothing about the code.
const BOOKKEEPING: [&str; 8] = [".section", ".type", ".size", ".globl", ".balign", ".intel_syntax", ".option", ".weak"];

pub fn selected(functions: &[Stages], places: &Places) -> Vec<Row> {
    functions.iter().flat_map(|stages| blocks(stages, &stages.selected, places)).collect()
}

/// With a bar for each live range, in the column of its register.
pub fn allocated(functions: &[Stages], places: &Places) -> Value {
    let ranges = functions.iter().flat_map(|stages| &stages.ranges);
    let mut columns = Vec::from_iter(ranges.map(|range| (range.colour, &range.register)));
    columns.sort_unstable();
    columns.dedup();
    let (mut rows, mut bars) = (Vec::new(), Vec::new());
    for stages in functions {
        bars.extend(stages.ranges.iter().map(|range| {
            let column = columns.partition_point(|column| column.0 < range.colour);
            json!({ "value": range.number, "column": column, "rows": range.lines.map(|line| rows.len() + 1 + line) })
        }));
        rows.extend(blocks(stages, &stages.allocated, places));
    }
    json!({ "rows": rows, "bars": bars, "columns": Vec::from_iter(columns.iter().map(|column| column.1)) })
}

pub fn assembly(machine: &Machine, module: &Module, places: &Places) -> Vec<Row> {
    let mut module = Module { files: Vec::new(), ..module.clone() };
    module.sections.sort_by_key(|section| section.kind != SectionKind::Code);
    for section in &mut module.sections {
        section.items.retain(|item| !matches!(item, Item::Line { .. } | Item::PrologueEnd | Item::Frame(_)));
    }
    let mut lines = print_lines(machine, &module);
    lines.retain(|line| line.text.split_whitespace().next().is_none_or(|word| !BOOKKEEPING.contains(&word)));
    own_first(sections(&lines, places))
}

pub fn bytes(machine: &Machine, linked: &Linked, places: &Places) -> Option<Vec<Row>> {
    let mut spans = Vec::new();
    let line = |(address, text): (Option<u64>, String)| {
        let place = |address| linked.spans.partition_point(|mark| mark.0 < address);
        match address.map(|address| &linked.spans[place(address)..place(address + 1)]) {
            None => spans.clear(),
            Some([]) => {}
            Some(marks) => spans = marks.iter().map(|mark| mark.1).collect(),
        }
        Line { text, spans: spans.clone() }
    };
    let lines = Vec::from_iter(disassemble_lines(machine, &linked.elf).ok()?.into_iter().map(line));
    Some(own_first(sections(&lines, places)))
}

fn blocks<'a>(stages: &Stages, lines: &'a [Line], places: &'a Places) -> impl Iterator<Item = Row> + use<'a> {
    let row = |line: &Line| match line.text.ends_with(':') {
        true => Row { kind: Some(Kind::Block), ..places.row(line, 1) },
        false => places.row(line, 2),
    };
    [Row::heading(Kind::Function, &stages.fitted.name, 0)].into_iter().chain(lines.iter().map(row))
}

/// Blank lines part them, and each begins with its name.
fn sections(lines: &[Line], places: &Places) -> Vec<Vec<Row>> {
    let section = |lines: &[Line]| {
        let mut depth = 1;
        let rest = lines[1..].iter().map(|line| match line.text.starts_with(' ') {
            true => places.row(line, depth),
            false => {
                depth = 2;
                Row::heading(Kind::Block, &line.text, 1)
            }
        });
        [Row::heading(Kind::Function, lines[0].text.trim(), 0)].into_iter().chain(rest).collect()
    };
    lines.split(|line| line.text.is_empty()).filter(|lines| !lines.is_empty()).map(section).collect()
}

/// The library's code and all data follow, folded.
fn own_first(mut sections: Vec<Vec<Row>>) -> Vec<Row> {
    for rows in &mut sections {
        rows[0].folded = rows.iter().all(|row| row.spans.is_empty());
    }
    sections.sort_by_key(|rows| rows[0].folded);
    sections.into_iter().flatten().collect()
}
