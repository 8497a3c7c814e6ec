//! The README's pictures, made from what the real binary shows.

use std::fs;

use anyhow::Result;
use vt100::{Cell, Color, Screen};

use crate::pseudo_terminal::PseudoTerminal;
use crate::tools::{Tools, repository, succeed};

/// The size of a character, and the margin, in pixels.
const WIDTH: f64 = 8.4;
const HEIGHT: f64 = 18.0;
const MARGIN: f64 = 10.0;
const BACKGROUND: &str = "#1b1e24";
const FOREGROUND: &str = "#d8dce3";
const PALETTE: [&str; 8] = [BACKGROUND, "#f0717a", "#8fd07a", "#f0c674", "#6fb1f5", "#d08ce8", "#62c6d4", FOREGROUND];

pub fn run() -> Result<()> {
    let (tools, folder) = (Tools::new()?, repository().join("docs/pictures"));
    fs::create_dir_all(&folder)?;
    let tree = ["graph", "ast", "programs/firstnfibs.tin", "--function", "firstnfibs", "-o"];
    succeed(tools.isakit().current_dir(repository()).args(tree).arg(folder.join("ast.svg")))?;
    Ok(fs::write(folder.join("debugger.svg"), debugger(&tools))?)
}

fn debugger(tools: &Tools) -> String {
    let mut isakit = tools.isakit();
    isakit
        .args("debug firstnfibs.tin --isa cisc16 --registers 3 --arg 20".split(' '))
        .current_dir(repository().join("programs"));
    let mut terminal = PseudoTerminal::start(&isakit, 136, 31);
    terminal.shows("▶").press(":break 9 if i == 7\r:watch fibs[9]\rcc").shows("Watchpoint 2,");
    svg(terminal.settles().screen())
}

fn svg(screen: &Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) = (f64::from(columns) * WIDTH + 2.0 * MARGIN, f64::from(rows) * HEIGHT + 2.0 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width:.0} {height:.0}\" width=\"{width:.0}\" font-size=\"14\" \
         font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\">\n\
         <rect width=\"{width:.0}\" height=\"{height:.0}\" rx=\"6\" fill=\"{BACKGROUND}\"/>\n"
    );
    for row in 0..rows {
        let cells: Vec<_> = (0..columns).filter_map(|column| Some((column, screen.cell(row, column)?))).collect();
        let (top, left) = (f64::from(row) * HEIGHT + MARGIN, |column| f64::from(column) * WIDTH + MARGIN);
        for run in cells.chunk_by(|first, second| look(first.1) == look(second.1)).filter(|run| run[0].1.inverse()) {
            let (x, width, colour) = (left(run[0].0), run.len() as f64 * WIDTH + 0.5, look(run[0].1).0);
            svg += &format!(
                "<rect x=\"{x:.1}\" y=\"{top}\" width=\"{width:.1}\" height=\"{HEIGHT}\" fill=\"{colour}\"/>\n"
            );
        }
        // Each word is placed and stretched, as fonts differ in their widths.
        let is_blank = |cell: &Cell| cell.contents().trim().is_empty();
        let words =
            cells.chunk_by(|first, second| look(first.1) == look(second.1) && is_blank(first.1) == is_blank(second.1));
        for word in words.filter(|word| !is_blank(word[0].1)) {
            let (colour, is_inverse, attributes) = look(word[0].1);
            let text =
                String::from_iter(word.iter().map(|cell| cell.1.contents())).replace('&', "&amp;").replace('<', "&lt;");
            let (x, y, length) = (left(word[0].0), top + HEIGHT * 0.75, word.len() as f64 * WIDTH);
            let fill = if is_inverse { BACKGROUND } else { colour };
            svg += &format!(
                "<text x=\"{x:.1}\" y=\"{y}\" textLength=\"{length:.1}\" fill=\"{fill}\"{attributes}>{text}</text>"
            );
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}

/// A cell's colour, whether that is its background, and the attributes of its text.
fn look(cell: &Cell) -> (&'static str, bool, &'static str) {
    let colour = if let Color::Idx(index) = cell.fgcolor() { PALETTE[usize::from(index % 8)] } else { FOREGROUND };
    let attributes = match (cell.bold(), cell.dim()) {
        (true, _) => " font-weight=\"bold\"",
        (_, true) => " opacity=\".55\"",
        _ => "",
    };
    (colour, cell.inverse(), attributes)
}
