//! A picture laid out and drawn. The layout library places boxes and arrows; the text is written here.

use std::cmp::Reverse;
use std::f64::consts::TAU;

use html_escape::encode_text;
use isakit_source::Diagnostic;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use crate::Picture;
use crate::picture::{Edge, Layout, Node};

/// Laying out takes time that grows with the square of this, and nobody could read the result.
const MAX_NODES: usize = 1000;

const FONT_SIZE: usize = 12;
/// In pixels.
const CHARACTER: f64 = 7.3;
const LINE: f64 = 16.0;
const PADDING: f64 = 6.0;
const LOOP: f64 = 36.0;
const INK: &str = "#30343b";

impl Picture {
    pub fn to_svg(&self) -> Result<String, Diagnostic> {
        if self.nodes.len() > MAX_NODES {
            let message = format!("this graph has {} nodes, and an SVG is limited to {MAX_NODES}", self.nodes.len());
            return Err(Diagnostic::new(message).help("choose one `--function`, or write DOT for Graphviz to draw"));
        }
        let mut canvas = Canvas { body: String::new(), low: Point::splat(f64::MAX), high: Point::splat(f64::MIN) };
        let centres = match self.layout {
            _ if self.nodes.is_empty() => Vec::new(),
            Layout::Network => self.place_in_circle(&mut canvas),
            Layout::Layers | Layout::Tree => self.place_in_layers(&mut canvas),
        };
        self.nodes.iter().zip(centres).for_each(|(node, centre)| canvas.node(node, centre));
        Ok(canvas.finish())
    }

    /// These two draw the edges, and give the centre of each node.
    fn place_in_layers(&self, canvas: &mut Canvas) -> Vec<Point> {
        let (mut graph, is_tree) = (VisualGraph::new(Orientation::TopToBottom), self.layout == Layout::Tree);
        let look = StyleAttr { font_size: FONT_SIZE, ..StyleAttr::simple() };
        let gap = if is_tree { Point::new(10.0, 26.0) } else { Point::new(30.0, 20.0) };
        let element = |node| {
            let mut element =
                Element::create(ShapeKind::new_box(""), look.clone(), Orientation::LeftToRight, size(node));
            element.pos = Position::new(Point::zero(), size(node), Point::zero(), gap);
            element
        };
        let handles: Vec<_> = self.nodes.iter().map(|node| graph.add_node(element(node))).collect();
        let (loops, mut others): (Vec<_>, Vec<_>) = self.edges.iter().partition(|edge| edge.from == edge.to);
        for edge in &loops {
            let position = graph.pos_mut(handles[edge.from]);
            let room = Point::new(2.0 * (LOOP + edge.label.chars().count() as f64 * CHARACTER), 0.0);
            *position = Position::new(Point::zero(), position.size(false), Point::zero(), gap.add(room));
        }
        // The library looks for cycles in exponential time. It has nothing to search if each edge comes before those below it.
        let heights = self.heights();
        graph.dag.set_validate(false);
        others.sort_by_key(|edge| Reverse(heights[edge.from].max(heights[edge.to])));
        for edge in others {
            let line_style = if edge.is_dashed { LineStyleKind::Dashed } else { LineStyleKind::Normal };
            let arrow = Arrow { look: look.clone(), line_style, ..Arrow::simple(&edge.label) };
            if heights[edge.from] > heights[edge.to] {
                graph.add_edge(arrow, handles[edge.from], handles[edge.to]);
            } else {
                graph.add_edge(arrow.reverse(), handles[edge.to], handles[edge.from]);
            }
        }
        graph.do_it(false, is_tree, false, canvas);
        let centres: Vec<Point> = handles.into_iter().map(|handle| graph.pos(handle).center()).collect();
        let side = |node: usize, x: f64, y: f64| {
            let half = size(&self.nodes[node]).scale(0.5);
            centres[node].add(Point::new(x * half.x, y * half.y))
        };
        // The library's curves kink between boxes as small as a tree's, and pinch a loop.
        if is_tree {
            let line = |edge: &Edge| {
                format!("<path d=\"M{}L{}\"/>\n", at(side(edge.from, 0.0, 1.0)), at(side(edge.to, 0.0, -1.0)))
            };
            canvas.body = self.edges.iter().map(line).collect();
        }
        for edge in loops {
            let (start, end, out) = (side(edge.from, 1.0, 0.6), side(edge.from, 1.0, -0.6), Point::new(LOOP, 0.0));
            canvas.draw_arrow(
                &[(start, start.add(out)), (end.add(out), end)],
                edge.is_dashed,
                (false, true),
                &look,
                None,
                "",
            );
            let half_label = edge.label.chars().count() as f64 * CHARACTER / 2.0;
            canvas.cover(start.add(out), Point::zero());
            canvas.draw_text(side(edge.from, 1.0, 0.0).add(Point::new(LOOP + half_label, 0.0)), &edge.label, &look);
        }
        centres
    }

    /// Each node's place in a postorder, so that only the edges that close a cycle lead upwards.
    fn heights(&self) -> Vec<usize> {
        let (mut heights, mut is_seen, mut finished) = (vec![0; self.nodes.len()], vec![false; self.nodes.len()], 0);
        let mut work = Vec::from_iter((0..self.nodes.len()).rev().map(|node| (node, false)));
        while let Some((node, is_finished)) = work.pop() {
            if is_finished {
                (heights[node], finished) = (finished, finished + 1);
            } else if !std::mem::replace(&mut is_seen[node], true) {
                work.push((node, true));
                work.extend(self.edges.iter().filter(|edge| edge.from == node).map(|edge| (edge.to, false)));
            }
        }
        heights
    }

    fn place_in_circle(&self, canvas: &mut Canvas) -> Vec<Point> {
        let room = self.nodes.iter().map(|node| size(node).length()).fold(0.0, f64::max);
        let count = self.nodes.len() as f64;
        let radius = room * (count / TAU).max(1.0);
        let centre = |index: usize| Point::new(0.0, -radius).rotate(TAU * index as f64 / count);
        for edge in &self.edges {
            let (from, to) = (centre(edge.from), centre(edge.to));
            let look =
                if edge.is_dashed { "stroke-dasharray=\"6 4\" stroke-width=\"2\"" } else { "stroke-opacity=\"0.4\"" };
            canvas.body += &format!("<path d=\"M{}L{}\" {look}/>\n", at(from), at(to));
        }
        (0..self.nodes.len()).map(centre).collect()
    }
}

fn size(node: &Node) -> Point {
    let columns = node.lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    Point::new(columns as f64 * CHARACTER + 2.0 * PADDING, node.lines.len() as f64 * LINE + PADDING)
}

fn at(point: Point) -> String {
    format!("{:.1} {:.1}", point.x, point.y)
}

struct Canvas {
    body: String,
    /// The corners of all that has been drawn.
    low: Point,
    high: Point,
}

impl Canvas {
    fn cover(&mut self, centre: Point, size: Point) {
        let (low, high) = (centre.sub(size.scale(0.5)), centre.add(size.scale(0.5)));
        self.low = Point::new(self.low.x.min(low.x), self.low.y.min(low.y));
        self.high = Point::new(self.high.x.max(high.x), self.high.y.max(high.y));
    }

    fn node(&mut self, node: &Node, centre: Point) {
        let size = size(node);
        let corner = centre.sub(size.scale(0.5));
        self.cover(centre, size);
        let dashes = if node.is_dashed { " stroke-dasharray=\"5 3\" stroke-width=\"2\"" } else { "" };
        self.body += &format!(
            "<rect x=\"{:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{:.1}\" rx=\"4\" fill=\"{}\"{dashes}/>",
            corner.x, corner.y, size.x, size.y, node.fill
        );
        for (index, line) in node.lines.iter().enumerate() {
            let start = corner.add(Point::new(PADDING, LINE * (index + 1) as f64 - 1.0));
            self.text(start, line, if index == 0 && node.lines.len() > 1 { " font-weight=\"bold\"" } else { "" });
        }
        self.body.push('\n');
    }

    fn text(&mut self, start: Point, text: &str, look: &str) {
        self.body += &format!("<text x=\"{:.1}\" y=\"{:.1}\"{look}>{}</text>", start.x, start.y, encode_text(text));
    }

    fn finish(mut self) -> String {
        if self.body.is_empty() {
            self.cover(Point::zero(), Point::zero());
        }
        let (corner, size) = (self.low.sub(Point::splat(LINE)), self.high.sub(self.low).add(Point::splat(2.0 * LINE)));
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"{} {}\" width=\"{width:.0}\" height=\"{height:.0}\" \
             font-size=\"{FONT_SIZE}\" font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" xml:space=\"preserve\">\n\
             <style>text{{fill:{INK};stroke:none}}g>path{{fill:none}}</style>\n\
             <marker id=\"head\" viewBox=\"0 0 10 8\" refX=\"10\" refY=\"4\" markerWidth=\"10\" markerHeight=\"8\" \
             orient=\"auto-start-reverse\"><path d=\"M0 0L10 4L0 8z\" fill=\"{INK}\"/></marker>\n\
             <rect x=\"{:.1}\" y=\"{:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"#ffffff\"/>\n\
             <g stroke=\"{INK}\">\n{}</g>\n</svg>\n",
            at(corner),
            at(size),
            corner.x,
            corner.y,
            self.body,
            width = size.x,
            height = size.y,
        )
    }
}

/// The library draws only the arrows and their labels.
impl RenderBackend for Canvas {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        dashed: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let [(start, control), rest @ ..] = path else { return };
        let mut curve = format!("M{}C{}", at(*start), at(*control));
        for (index, &(control, point)) in rest.iter().enumerate() {
            curve += &format!("{}{} {}", if index == 0 { " " } else { "S" }, at(control), at(point));
            self.cover(point, Point::splat(LINE));
        }
        let marks = [
            (heads.0, " marker-start=\"url(#head)\""),
            (heads.1, " marker-end=\"url(#head)\""),
            (dashed, " stroke-dasharray=\"5 3\""),
        ];
        let marks: String = marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1).collect();
        self.body += &format!("<path d=\"{curve}\"{marks}/>\n");
    }

    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        if !text.is_empty() {
            let size = Point::new(text.chars().count() as f64 * CHARACTER, LINE);
            self.cover(centre, size);
            self.text(centre.add(Point::new(-size.x / 2.0, LINE / 4.0)), text, "");
        }
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
