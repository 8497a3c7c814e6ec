//! A graph to be shown, whatever it is of.

/// A longer line is cut short, so that one long string does not make the whole picture unreadable.
const MAX_LINE: usize = 100;

pub(crate) const PAPER: &str = "#ffffff";
pub(crate) const LEAF: &str = "#e8f0fa";
pub(crate) const EFFECT: &str = "#fdf0d5";
pub(crate) const UNUSED: &str = "#ececec";
/// From the least often run to the most.
const HEAT: [&str; 5] = ["#fffdf2", "#fff1c2", "#ffdd99", "#ffc180", "#ff9f73"];

#[derive(Debug, Default)]
pub struct Picture {
    pub(crate) layout: Layout,
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Arrows mostly point down.
    #[default]
    Layers,
    /// The same, with each node's children from left to right in the order of its edges.
    Tree,
    /// Edges have no direction.
    Network,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// One line is centred. Of several, the first is a heading, and all are set to the left.
    pub lines: Vec<String>,
    pub fill: &'static str,
    pub is_dashed: bool,
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub is_dashed: bool,
}

impl Picture {
    pub(crate) fn new(layout: Layout) -> Picture {
        Picture { layout, ..Picture::default() }
    }

    pub(crate) fn node<T: AsRef<str>>(&mut self, lines: impl IntoIterator<Item = T>, fill: &'static str) -> usize {
        let lines = lines.into_iter().map(|line| printable(line.as_ref())).collect();
        self.nodes.push(Node { lines, fill, is_dashed: false });
        self.nodes.len() - 1
    }

    pub(crate) fn edge(&mut self, from: usize, to: usize, label: &str) -> &mut Edge {
        self.edges.push_mut(Edge { from, to, label: printable(label), is_dashed: false })
    }
}

/// Control characters, which neither format can hold, become escapes.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == MAX_LINE => return shown + "…",
            '\u{fffe}' | '\u{ffff}' => shown.extend(character.escape_default()),
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// How often things ran, if the program was profiled.
#[derive(Clone, Copy)]
pub(crate) struct Heat {
    pub most: Option<u64>,
}

impl Heat {
    /// On a logarithmic scale, as counts in nested loops differ by orders of magnitude.
    pub fn fill(self, count: u64) -> &'static str {
        match (self.most, count.checked_ilog2()) {
            (None, _) => PAPER,
            (_, None) => UNUSED,
            (Some(most), Some(log)) => HEAT[(log * (HEAT.len() as u32 - 1) / most.max(count).max(2).ilog2()) as usize],
        }
    }

    pub fn label(self, text: &str, count: u64) -> String {
        if self.most.is_some() { format!("{text} ×{count}").trim_start().to_owned() } else { text.to_owned() }
    }
}
