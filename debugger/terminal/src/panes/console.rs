//! The program's output and input, up to the present moment.

use isakit_debugger::text::printable;
use isakit_simulator::stepper::Stepper;
use ratatui::text::{Line, Span};

use super::{Content, Row, wrap};
use crate::theme;

/// How far back the pane can be scrolled.
const MAX_BYTES: usize = 32 << 10;

pub fn console(stepper: &Stepper, width: u16) -> Content<'static> {
    let output = printable(&String::from_utf8_lossy(tail(stepper.output.so_far(), MAX_BYTES)));
    let mut rows: Vec<_> = wrap(&output, width).into_iter().map(Row::plain).collect();
    let (read, unread) = stepper.input.split();
    if !read.is_empty() || !unread.is_empty() {
        let escaped = |bytes: &[u8]| printable(&String::from_utf8_lossy(bytes).replace('\n', "\\n"));
        rows.push(Row::plain(Line::from(vec![
            Span::styled("input: ", theme::NAME),
            Span::styled(escaped(tail(read, usize::from(width) / 3)), theme::FAINT),
            Span::styled("▶", theme::CURRENT),
            Span::raw(escaped(&unread[..unread.len().min(width.into())])),
        ])));
    }
    Content::of("Output and input", rows)
}

fn tail(bytes: &[u8], most: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(most)..]
}
