//! The source, and the instructions that it became.

use isakit_debugger::text::printable;
use isakit_debugger::{Line as SourceLine, Listed};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Content, Row, Scene, Subject};
use crate::theme;

pub fn source(Scene { session, model, file, .. }: Scene<'_>) -> Content<'_> {
    let target = session.view().target;
    let Some(file) = file else { return Content::of("Source", vec![Row::note("The program has no source lines.")]) };
    let (title, text) = (format!("Source: {}", target.file_name(file)), target.text(file));
    let digits = text.len().to_string().len();
    let row = move |index: usize| {
        let line = SourceLine { file, number: index as u64 + 1 };
        let breakpoints: Vec<_> = session.breakpoints().filter(|it| it.1 == Some(line)).map(|it| it.0).collect();
        let is_current = model.line == Some(line);
        let mut spans = gutter(&breakpoints, is_current);
        spans.push(Span::styled(format!("{:>digits$} ", line.number), theme::FAINT));
        spans.push(Span::styled(text[index].clone(), if is_current { theme::CURRENT } else { Style::new() }));
        Row { text: spans.into(), subject: Subject::Place(target.line_place(line), breakpoints) }
    };
    if text.is_empty() {
        return Content::of(title, vec![Row::note("This file cannot be read.")]);
    }
    Content { title, len: text.len(), row: Box::new(row) }
}

/// Each instruction has the number of its source line, and a symbol has a row of its own.
pub fn code(Scene { session, model, .. }: Scene<'_>) -> Content<'_> {
    let target = session.view().target;
    let entries = entries(&model.listing);
    let widest = |number: fn(&Listed) -> u64| model.listing.iter().map(number).max().unwrap_or(0);
    let address_digits = format!("{:x}", widest(|listed| listed.address)).len();
    let line_digits = widest(|listed| listed.line.map_or(0, |line| line.number)).to_string().len();
    let len = entries.len();
    let row = move |index: usize| {
        let (listed, label) = entries[index];
        if let Some(label) = label {
            return Row::plain(Span::styled(format!("{}:", printable(label)), theme::NAME));
        }
        let breakpoints: Vec<_> =
            session.breakpoints().filter(|it| it.2.contains(&listed.address)).map(|it| it.0).collect();
        let style = match () {
            _ if listed.address == model.pc => theme::CURRENT,
            _ if model.line.is_some() && target.line_at(listed.address) == model.line => theme::RELATED,
            _ => Style::new(),
        };
        let number = listed.line.filter(|line| target.line_text(*line).is_some()).map(|line| line.number.to_string());
        let mut spans = gutter(&breakpoints, listed.address == model.pc);
        spans.push(Span::raw(format!("{:>line_digits$} ", number.unwrap_or_default())));
        spans.push(Span::styled(format!("{:0address_digits$x}  ", listed.address), theme::FAINT));
        spans.push(Span::styled(printable(&listed.text), style));
        let note_style = if listed.is_spill { theme::SPILL } else { theme::FAINT };
        spans.extend(listed.note.iter().map(|note| Span::styled(format!("  {}", printable(note)), note_style)));
        Row { text: Line::from(spans), subject: Subject::Place(format!("*{:#x}", listed.address), breakpoints) }
    };
    Content { title: "Instructions".into(), len, row: Box::new(row) }
}

/// The row of the instruction at an address.
pub fn code_row(listing: &[Listed], address: u64) -> usize {
    entries(listing).iter().rposition(|entry| entry.0.address <= address).unwrap_or(0)
}

fn entries(listing: &[Listed]) -> Vec<(&Listed, Option<&str>)> {
    listing
        .iter()
        .flat_map(|listed| listed.label.iter().map(move |label| (listed, Some(&**label))).chain([(listed, None)]))
        .collect()
}

fn gutter(breakpoints: &[u32], is_current: bool) -> Vec<Span<'static>> {
    vec![
        Span::styled(if breakpoints.is_empty() { " " } else { "●" }, theme::BREAKPOINT),
        Span::styled(if is_current { "▶ " } else { "  " }, theme::CURRENT),
    ]
}
