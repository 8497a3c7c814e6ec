//! Variables, registers and the call stack.

use isakit_debugger::text::printable;
use isakit_spec::Register;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Content, Row, Scene, Subject};
use crate::theme;

pub fn variables(Scene { model, .. }: Scene) -> Content<'static> {
    let rows = model.variables.iter().map(|(variable, has_changed)| {
        let spans = vec![
            Span::styled(printable(&variable.name), theme::NAME),
            Span::raw(" = "),
            Span::styled(printable(&variable.value), value_style(*has_changed)),
            // It comes last so that, where the pane is narrow, it is the type that is cut.
            Span::styled(format!("  {}", printable(&variable.ty)), theme::FAINT),
        ];
        Row { text: spans.into(), subject: Subject::Value(variable.name.clone()) }
    });
    let mut rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        rows.push(Row::note("None are known here."));
    } else if (1..rows.len()).contains(&model.locals) {
        rows.insert(model.locals, Row::default());
    }
    Content::of("Variables", rows)
}

/// The flags come first, with the program counter. The rest fill as many columns as fit.
pub fn registers(Scene { session, model, .. }: Scene, width: u16) -> Content<'static> {
    let view = session.view();
    let machine = &view.target.machine;
    let all = model.registers.iter().map(|&(id, value, has_changed)| (&machine.registers[id], value, has_changed));
    let (flags, words): (Vec<_>, Vec<_>) = all.partition(|entry| entry.0.bits == 1);
    let cell = |name: String, value: String, has_changed| {
        [Span::styled(name + " ", theme::NAME), Span::styled(value, value_style(has_changed)), Span::raw("  ")]
    };
    let mut cells = vec![cell("pc".into(), format!("{:x}", view.stepper.pc()), false)];
    cells.extend(
        flags.iter().map(|&(flag, value, has_changed)| cell(flag.name().into(), value.to_string(), has_changed)),
    );
    let mut rows: Vec<Row> = Vec::new();
    for cell in cells {
        let needed = cell[0].width() + cell[1].width();
        match rows.last_mut().filter(|row| row.text.width() + needed <= width.into()) {
            Some(row) => row.text.extend(cell),
            None => rows.push(Row { text: Line::from_iter(cell), subject: Subject::Value("$pc".into()) }),
        }
    }
    // Leading zeros are left out, so that more fit. Four digits are allowed for, so that columns seldom move.
    let widths = |columns: usize| {
        let column = |index: usize| words.iter().skip(index).step_by(columns);
        let names = move |index| column(index).map(|entry| entry.0.name().len()).max().unwrap_or(0);
        let digits =
            |entry: &(&Register, u128, bool)| format!("{:x}", entry.1).len().max(entry.0.bits.min(16) as usize / 4);
        Vec::from_iter((0..columns).map(|index| (names(index), column(index).map(digits).max().unwrap_or(0))))
    };
    let fits =
        |widths: &Vec<(usize, usize)>| widths.iter().map(|it| it.0 + it.1 + 3).sum::<usize>() <= usize::from(width) + 2;
    let widths = [8, 6, 4, 3, 2].into_iter().map(widths).find(fits).unwrap_or_else(|| widths(1));
    rows.extend(words.chunks(widths.len()).map(|chunk| {
        let cells = chunk.iter().zip(&widths).flat_map(|(&(register, value, has_changed), &(name, digits))| {
            cell(format!("{:>name$}", register.name()), format!("{value:<digits$x}"), has_changed)
        });
        Row { text: cells.collect(), subject: Subject::Value(format!("${}", chunk[0].0.name())) }
    }));
    // The gap after the last column is not worth an ellipsis.
    rows.iter_mut().for_each(|row| drop(row.text.spans.pop()));
    Content::of("Registers (hex)", rows)
}

pub fn stack(Scene { session, model, .. }: Scene) -> Content<'static> {
    let rows = model.frames.iter().enumerate().map(|(index, frame)| {
        let style = if index == session.selected() { theme::CURRENT } else { Style::new() };
        let spans = vec![Span::styled(format!("#{index} "), theme::FAINT), Span::styled(printable(frame), style)];
        Row { text: spans.into(), subject: Subject::Frame(index) }
    });
    Content::of("Call stack", rows.collect())
}

fn value_style(has_changed: bool) -> Style {
    if has_changed { theme::CHANGED } else { Style::new() }
}
