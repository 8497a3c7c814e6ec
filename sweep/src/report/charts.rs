//! Small charts that are made of characters, so that they fit in a cell of any format.

use crate::cell::Cell;
use crate::table::{Column, Role};

const BAR_WIDTH: f64 = 16.0;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A bar for each number, from zero.
pub fn bars(column: &Column) -> Column {
    let most = column.numbers().flatten().fold(0.0, f64::max);
    let bar = |number: f64| {
        let eighths = (8.0 * BAR_WIDTH * number / most).round() as usize;
        Cell::text(&("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]))
    };
    Column::new("chart", Role::Aid, column.numbers().map(|number| number.map_or(Cell::Empty, bar)))
}

/// A character for each number, from the least to the greatest.
pub fn sparkline(numbers: &[f64]) -> Cell {
    let [least, most] = [f64::min, f64::max].map(|extreme| numbers.iter().copied().reduce(extreme).unwrap_or(0.0));
    let height =
        |number: &f64| HEIGHTS[((HEIGHTS.len() - 1) as f64 * (number - least) / (most - least)).round() as usize];
    Cell::text(&String::from_iter(numbers.iter().map(height)))
}
