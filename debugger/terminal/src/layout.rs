//! Where each pane goes.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use crate::panes::Pane;

/// From this size on, every pane shows.
const LARGE: (u16, u16) = (116, 28);
/// Below this, only the one with the focus.
const SMALL: (u16, u16) = (56, 15);

/// On a screen of middling size, memory takes the place of the instructions while `prefers_memory`.
pub fn arrange(area: Rect, focus: Pane, is_zoomed: bool, prefers_memory: bool) -> Vec<(Pane, Rect)> {
    let is_at_least = |(width, height)| area.width >= width && area.height >= height;
    if is_zoomed || !is_at_least(SMALL) {
        return vec![(focus, area)];
    }
    let columns = |weights: &[u16]| Layout::horizontal(weights.iter().copied().map(Fill)).spacing(1).split(area);
    if is_at_least(LARGE) {
        let (columns, rows) = (columns(&[11, 9, 9]), Layout::vertical([Fill(7), Fill(3)]));
        let ([source, console], [code, memory]) = (rows.areas(columns[0]), rows.areas(columns[1]));
        let [upper, stack] = rows.areas(columns[2]);
        let [variables, registers] = Layout::vertical([Fill(1), Fill(1)]).areas(upper);
        return Pane::ALL.into_iter().zip([source, variables, code, registers, memory, console, stack]).collect();
    }
    let (columns, rows) = (columns(&[13, 7]), Layout::vertical([Fill(10), Fill(7), Length((area.height / 5).max(4))]));
    let ([source, middle, console], [variables, registers, stack]) = (rows.areas(columns[0]), rows.areas(columns[1]));
    vec![
        (Pane::Source, source),
        (Pane::Variables, variables),
        (if prefers_memory { Pane::Memory } else { Pane::Code }, middle),
        (Pane::Registers, registers),
        (Pane::Console, console),
        (Pane::Stack, stack),
    ]
}
