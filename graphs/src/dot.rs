//! A picture in Graphviz's language.

use std::fmt::{self, Display, Formatter};

use crate::Picture;
use crate::picture::Layout;

/// Graphviz refuses a longer quoted string, so one is written in pieces that it joins.
const MAX_PIECE_BYTES: usize = 8000;

impl Picture {
    pub fn to_dot(&self) -> String {
        Dot(self).to_string()
    }
}

struct Dot<'a>(&'a Picture);

impl Display for Dot<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (kind, link, settings) = match self.0.layout {
            Layout::Layers => ("digraph", "->", "nodesep=0.4"),
            Layout::Tree => ("digraph", "->", "ordering=out, nodesep=0.15, ranksep=0.3"),
            Layout::Network => ("graph", "--", "layout=neato, overlap=false, outputorder=edgesfirst"),
        };
        writeln!(out, "{kind} isakit {{\n  graph [{settings}];")?;
        writeln!(out, "  node [shape=box, style=filled, fontname=Courier, fontsize=11, height=0.3, width=0.3];")?;
        writeln!(out, "  edge [fontname=Courier, fontsize=10, arrowsize=0.7];")?;
        for (index, node) in self.0.nodes.iter().enumerate() {
            write!(out, "  n{index} [label=\"")?;
            let mut piece_bytes = 0;
            for line in node.lines.iter().map(|line| escaped(line)) {
                piece_bytes += line.len() + 2;
                if piece_bytes > MAX_PIECE_BYTES {
                    write!(out, "\" + \"")?;
                    piece_bytes = line.len();
                }
                write!(out, "{line}{}", if node.lines.len() > 1 { "\\l" } else { "" })?;
            }
            let style = if node.is_dashed { ", style=\"filled,dashed\", penwidth=2" } else { "" };
            writeln!(out, "\", fillcolor=\"{}\"{style}];", node.fill)?;
        }
        for edge in &self.0.edges {
            let label = (!edge.label.is_empty()).then(|| format!("label=\" {}\"", escaped(&edge.label)));
            let attributes: Vec<String> =
                label.into_iter().chain(edge.is_dashed.then(|| "style=dashed".to_owned())).collect();
            let attributes =
                if attributes.is_empty() { String::new() } else { format!(" [{}]", attributes.join(", ")) };
            writeln!(out, "  n{} {link} n{}{attributes};", edge.from, edge.to)?;
        }
        writeln!(out, "}}")
    }
}

/// Graphviz reads backslashes and HTML entities even within quotes.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
