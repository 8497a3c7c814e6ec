//! Plots as SVG.

use std::fmt::Write;
use std::ops::Range;

use html_escape::encode_text;
use isakit_source::Diagnostic;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::cell::Cell;
use crate::table::{Dot, Marks, Plot, Table};
use crate::{Part, Report, tool};

type Area<'s> = DrawingArea<SVGBackend<'s>, Shift>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
type Series = [(String, Vec<Option<f64>>)];

const WIDTH: u32 = 860;
const HEIGHT: u32 = 420;
const LEGEND_WIDTH: u32 = 160;
const LINE: u32 = 20;
/// About how wide a character is.
const CHARACTER: u32 = 6;
const FONT: (&str, u32) = ("sans-serif", 15);
const MAX_TICKS: usize = 26;
const MAX_LEGEND: usize = 18;
const INK: RGBColor = RGBColor(0x20, 0x24, 0x2c);
const FAINT: RGBColor = RGBColor(0xa8, 0xb0, 0xbc);
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(240, 228, 66),
    RGBColor(120, 120, 120),
];

/// All the plots of these tables, one below another, over a line that says what they were measured from.
pub fn sheet(report: &Report, tables: &[&Table]) -> Result<String, Diagnostic> {
    let (mut body, mut top) = (String::new(), 0);
    // The front is the one that answers the question.
    for plot in tables.iter().rev().flat_map(|table| &table.plots) {
        let _ = writeln!(body, "<g transform=\"translate(0 {top})\">{}</g>", svg(plot, false)?);
        top += height(plot);
    }
    if body.is_empty() {
        return Err(
            Diagnostic::new("there is nothing to plot").help("`effects`, `causes`, `mix` and `front` have plots")
        );
    }
    let inputs = report.table(Part::Inputs).map(super::records::csv).unwrap_or_default();
    let inputs = Vec::from_iter(inputs.lines().map(crate::cell::printable)).join("\n");
    let (bottom, footer) = (top + LINE, format!("{}, sweep {}", tool::name(), report.hash));
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{bottom}\" viewBox=\"0 0 {WIDTH} {bottom}\">\n\
         <title>{}</title>\n<desc>{}</desc>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}\
         <text x=\"10\" y=\"{}\" font-family=\"sans-serif\" font-size=\"10\" fill=\"#667\">{footer}</text>\n</svg>\n",
        encode_text(&report.title()),
        encode_text(&inputs),
        bottom - 6,
    ))
}

/// `has_links` is whether a design's dot is to lead to its row of a page.
pub fn svg(plot: &Plot, has_links: bool) -> Result<String, Diagnostic> {
    let mut text = String::new();
    let hotspots = draw(plot, &SVGBackend::with_string(&mut text, (WIDTH, height(plot))).into_drawing_area());
    let hotspots = hotspots.map_err(|cause| Diagnostic::new(format!("cannot draw `{}`: {cause}", plot.title)))?;
    text.truncate(text.rfind("</svg>").unwrap_or(text.len()));
    for ((x, y), dot) in hotspots.into_iter().filter(|(_, dot)| has_links || dot.is_on_front) {
        let label = encode_text(&dot.label);
        let spot = format!("<circle cx=\"{x}\" cy=\"{y}\" r=\"5\" fill-opacity=\"0\"><title>{label}</title></circle>");
        text += &if has_links { format!("<a href=\"#d{}\">{spot}</a>\n", dot.design) } else { spot + "\n" };
    }
    Ok(text + "</svg>")
}

fn height(plot: &Plot) -> u32 {
    match &plot.marks {
        Marks::Shares { bars, series } => (bars.len().max(series.len().min(MAX_LEGEND)) as u32 + 6) * LINE,
        _ => HEIGHT,
    }
}

/// Gives where each dot has been put.
fn draw<'p>(plot: &'p Plot, area: &Area) -> Drawn<Vec<((i32, i32), &'p Dot)>> {
    area.fill(&WHITE)?;
    let area = area.margin(8, 4, 8, 16).titled(&plot.title, (FONT.0, 20).into_font().color(&INK))?;
    match &plot.marks {
        Marks::Dots(all) => dots(&area, &plot.axes, all),
        Marks::Lines { ticks, series } => lines(&area, &plot.axes, ticks, series).map(|()| Vec::new()),
        Marks::Shares { bars, series } => shares(&area, &plot.axes, bars, series).map(|()| Vec::new()),
    }
}

fn dots<'p>(area: &Area, [x, y]: &[String; 2], dots: &'p [Dot]) -> Drawn<Vec<((i32, i32), &'p Dot)>> {
    let (across, up) = (span(dots.iter().map(|dot| dot.at.0)), span(dots.iter().map(|dot| dot.at.1)));
    // A callout goes below its dot, where the front leaves room.
    let up = up.start - (up.end - up.start) * 0.05..up.end;
    let mut chart = frame(area, 90).build_cartesian_2d(across, up)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT.mix(0.3)).label_style(FONT).x_desc(x).y_desc(y);
    mesh.x_label_formatter(&tick).y_label_formatter(&tick).draw()?;
    let front = Vec::from_iter(dots.iter().filter(|dot| dot.is_on_front).map(|dot| dot.at));
    let steps = front.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
    chart.draw_series([PathElement::new(Vec::from_iter(steps), COLOURS[0].stroke_width(1))])?;
    chart.draw_series(dots.iter().map(|dot| match dot.is_on_front {
        true => Circle::new(dot.at, 4, COLOURS[0].filled()),
        false => Circle::new(dot.at, 3, FAINT.mix(0.7).filled()),
    }))?;
    chart.draw_series(dots.iter().filter_map(|dot| {
        let style = (FONT.0, 17).into_font().color(&COLOURS[3]).pos(Pos::new(HPos::Center, VPos::Top));
        let ring = EmptyElement::at(dot.at) + Circle::new((0, 0), 8, COLOURS[3].stroke_width(2));
        Some(ring + Text::new(dot.callout.clone()?, (0, 12), style))
    }))?;
    Ok(dots.iter().map(|dot| (chart.backend_coord(&dot.at), dot)).collect())
}

fn lines(area: &Area, [x, y]: &[String; 2], ticks: &[String], series: &Series) -> Drawn {
    let colour = |index: usize| index.checked_sub(1).map_or(INK, |index| COLOURS[index % COLOURS.len()]);
    let area = legend(area, series, colour)?;
    let up = span(series.iter().flat_map(|(_, values)| values).flatten().copied());
    let mut chart = frame(&area, 70).build_cartesian_2d(-0.25..ticks.len() as f64 - 0.75, up)?;
    let name =
        |&at: &f64| ticks.get(at as usize).filter(|_| at >= 0.0 && at.fract() == 0.0).cloned().unwrap_or_default();
    let longest = ticks.iter().map(|tick| tick.chars().count() as u32).max().unwrap_or(0);
    let fitting = ((WIDTH - LEGEND_WIDTH - 100) / (CHARACTER * (longest + 2))) as usize;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(FAINT.mix(0.3)).label_style(FONT).x_desc(x).y_desc(y);
    mesh.x_labels(ticks.len().min(fitting).clamp(2, MAX_TICKS))
        .x_label_formatter(&name)
        .y_label_formatter(&tick)
        .draw()?;
    for (index, (_, values)) in series.iter().enumerate().rev() {
        let points = Vec::from_iter(values.iter().enumerate().filter_map(|(at, value)| Some((at as f64, (*value)?))));
        let weight = if index == 0 { 3 } else { 1 };
        chart.draw_series(points.iter().map(|&point| Circle::new(point, weight + 1, colour(index).filled())))?;
        chart.draw_series([PathElement::new(points, colour(index).stroke_width(weight))])?;
    }
    Ok(())
}

fn shares(area: &Area, [x, y]: &[String; 2], bars: &[String], series: &Series) -> Drawn {
    let colour = |index: usize| COLOURS[index % COLOURS.len()];
    area.draw_text(y, &FONT.into_font().color(&INK), (8, 2))?;
    let area = legend(&area.margin(LINE - 4, 0, 0, 0), series, colour)?;
    let longest = bars.iter().map(|bar| bar.chars().count() as u32).max().unwrap_or(0);
    let label_width = (longest * CHARACTER + 16).min(WIDTH / 2 + 40);
    let mut chart = frame(&area, label_width).build_cartesian_2d(0.0..100.0, bars.len() as f64..0.0)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh().y_labels(0).x_labels(6).label_style(FONT).x_desc(x).x_label_formatter(&tick).draw()?;
    // The longest label must fit, as it is all that tells a bar from the others.
    let size = (13 * label_width / (longest * CHARACTER + 16)).max(6);
    let style = (FONT.0, size).into_font().color(&INK).pos(Pos::new(HPos::Right, VPos::Center));
    for (row, bar) in bars.iter().enumerate() {
        let (top, mut left) = (row as f64, 0.0);
        chart.draw_series([EmptyElement::at((0.0, top + 0.5)) + Text::new(bar.clone(), (-6, 0), style.clone())])?;
        chart.draw_series(series.iter().enumerate().map(|(index, (_, shares))| {
            let start = left;
            left += 100.0 * shares[row].unwrap_or(0.0);
            Rectangle::new([(start, top + 0.12), (left, top + 0.88)], colour(index).filled())
        }))?;
    }
    Ok(())
}

fn frame<'a, 's>(area: &'a Area<'s>, label_width: u32) -> ChartBuilder<'a, 'static, SVGBackend<'s>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin(8).x_label_area_size(44).y_label_area_size(label_width);
    builder
}

/// Draws it on the right, and gives the room that is left.
fn legend<'s>(area: &Area<'s>, series: &Series, colour: impl Fn(usize) -> RGBColor) -> Drawn<Area<'s>> {
    let (rest, legend) = area.split_horizontally(area.dim_in_pixel().0 - LEGEND_WIDTH);
    for (index, (name, _)) in series.iter().enumerate().take(MAX_LEGEND) {
        let middle = (LINE * index as u32 + LINE) as i32;
        legend.draw(&Rectangle::new([(12, middle - 5), (24, middle + 5)], colour(index).filled()))?;
        legend.draw_text(name, &FONT.into_font().color(&INK).pos(Pos::new(HPos::Left, VPos::Center)), (30, middle))?;
    }
    Ok(rest)
}

/// From the least to the greatest, with a margin. Plotters can find no ticks in a range that is empty or vast.
fn span(numbers: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let [least, most] = [f64::min, f64::max].map(|it| numbers.clone().reduce(it).unwrap_or(1.0).clamp(-1e30, 1e30));
    let margin = ((most - least) * 0.06).max(most.abs() * 1e-3).max(1e-9);
    least - margin..most + margin
}

fn tick(&number: &f64) -> String {
    let text = Cell::Real(number).shown();
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}
