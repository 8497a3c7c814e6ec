//! What happens along one axis while the others stay at the baseline.

use super::designs::Designs;
use super::{Part, charts};
use crate::Sweep;
use crate::cell::Cell;
use crate::table::{Column, Marks, Plot, Role, Table};

/// Where the register count is among a design's labels. The machine and the level come before it.
const REGISTERS: usize = 2;
const MEAN: &str = "geometric mean";

pub fn effects(designs: &Designs, points: &Table, means: &Table) -> Option<Table> {
    let (point_ratios, mean_ratios) = (points.column("cycles_ratio")?, means.column("cycles_ratio")?);
    let (mut names, mut values, mut rows, mut plots) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for &axis in &designs.axes {
        let (label, slice) = (&designs.labels[axis], slice(designs, axis, designs.baseline));
        if slice.len() < 2 {
            continue;
        }
        let marks = Marks::Lines {
            ticks: slice.iter().map(|&design| label.cells[design].plain()).collect(),
            series: series(designs, &slice, point_ratios, mean_ratios),
        };
        let axes = [label.title(), "cycles over the baseline's".to_owned()];
        plots.push(Plot { title: format!("The effect of {}", label.title()), axes, marks });
        names.extend(slice.iter().map(|_| Cell::text(&label.name)));
        values.extend(label.select(&slice).cells);
        rows.extend(slice);
    }
    let ratios = mean_ratios.select(&rows);
    let chart = charts::bars(&ratios);
    let columns =
        vec![Column::new("axis", Role::Label, names), Column::new("value", Role::Label, values), ratios, chart];
    let notes = vec!["Each axis is varied alone, with the others at the baseline.".to_owned()];
    let title = "The effect of each axis";
    (!rows.is_empty()).then(|| Table { notes, plots, designs: rows, ..Table::new(Part::Effects, title, columns) })
}

/// For each machine and level, the fewest registers with which each program is within the tolerance of its best.
pub fn registers(sweep: &Sweep, designs: &Designs, points: &Table, means: &Table) -> Option<Table> {
    let (point_cycles, mean_cycles) = (points.column("cycles")?, means.column("cycles")?);
    let count = |design: usize| designs.labels[REGISTERS].cells[design].number();
    let changes_count = |slice: &[usize]| slice.iter().any(|&design| count(design) != count(slice[0]));
    let mut candidates = designs.axes.iter().copied().filter(|&axis| axis >= REGISTERS);
    let axis = candidates.find(|&axis| changes_count(&slice(designs, axis, designs.baseline)))?;

    let same =
        |labels: &[Column], first: usize, second: usize| labels.iter().all(|it| it.cells[first] == it.cells[second]);
    let mut anchors = Vec::<usize>::new();
    for design in 0..designs.rows.len() {
        let mut held = designs.axes.iter().filter(|&&other| other >= REGISTERS && other != axis);
        let is_at_baseline = held.all(|&other| same(&designs.labels[other..=other], design, designs.baseline));
        let is_new = || !anchors.iter().any(|&anchor| same(&designs.labels[..REGISTERS], anchor, design));
        anchors.extend((is_at_baseline && is_new()).then_some(design));
    }
    let limit = 1.0 + sweep.study.tolerance() / 100.0;
    let (mut rows, mut figures) = (Vec::new(), [const { Vec::new() }; 6]);
    for anchor in anchors {
        let mut slice = slice(designs, axis, anchor);
        slice.sort_by_key(|&design| count(design).map(|count| count as u64));
        for (name, cycles) in series(designs, &slice, point_cycles, mean_cycles) {
            let measured = slice.iter().zip(cycles).filter_map(|(&design, cycles)| count(design).zip(cycles));
            let (counts, cycles): (Vec<f64>, Vec<f64>) = measured.unzip();
            let Some(best) = cycles.iter().copied().reduce(f64::min) else { continue };
            let enough = cycles.iter().position(|&cycles| cycles <= best * limit)?;
            let [fewest, enough, most] = [0, enough, counts.len() - 1].map(|at| Cell::Integer(counts[at] as i64));
            let cells =
                [Cell::text(&name), enough, fewest, most, Cell::real(cycles[0] / best), charts::sparkline(&cycles)];
            figures.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
            rows.push(anchor);
        }
    }
    let names = ["program", "enough_registers", "fewest_tried", "most_tried", "fewest_costs", "chart"];
    let roles = [Role::Label, Role::Figure, Role::Figure, Role::Figure, Role::Figure, Role::Aid];
    let figures = names.into_iter().zip(roles).zip(figures).map(|((name, role), cells)| Column::new(name, role, cells));
    let labels = designs.label_columns();
    let columns = labels[..REGISTERS].iter().map(|label| label.select(&rows)).chain(figures).collect();
    let note =
        format!("Enough is the fewest registers whose cycles are within {}% of the best.", sweep.study.tolerance());
    Some(Table { notes: vec![note], ..Table::new(Part::Registers, "Where more registers stop paying", columns) })
}

/// The designs that differ from the anchor only on this axis, in its order.
fn slice(designs: &Designs, axis: usize, anchor: usize) -> Vec<usize> {
    let others =
        Vec::from_iter(designs.axes.iter().filter(|&&other| other != axis).map(|&other| &designs.labels[other]));
    (0..designs.rows.len()).filter(|&design| others.iter().all(|it| it.cells[design] == it.cells[anchor])).collect()
}

/// A figure along a slice: its mean if there are several programs, and then each program's.
fn series(designs: &Designs, slice: &[usize], points: &Column, means: &Column) -> Vec<(String, Vec<Option<f64>>)> {
    let mean = (designs.programs.len() > 1).then(|| (MEAN.to_owned(), means.select(slice).numbers().collect()));
    let own = designs.programs.iter().enumerate().map(|(program, name)| {
        (name.shown(), slice.iter().map(|&design| points.cells[designs.rows[design][program]?].number()).collect())
    });
    mean.into_iter().chain(own).collect()
}
