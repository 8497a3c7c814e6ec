//! Which values cannot share a register, and which would like to.

use smallvec::SmallVec;

use super::liveness::Liveness;
use crate::flow::Flow;
use crate::mir::{Exit, Function, VReg};
use crate::target::{Reg, RegSet, Site, Target};

#[derive(Clone, Debug, Default)]
pub struct Vertex {
    /// In order, with no repeats.
    pub neighbours: Vec<u32>,
    pub forbidden: RegSet,
    /// Registers that it is copied to or from, and how often.
    pub hints: SmallVec<[(Reg, u64); 2]>,
    pub exists: bool,
}

pub struct Interference {
    pub vertices: Vec<Vertex>,
    /// Pairs of values that need a copy unless they share a register, the most often run first.
    pub copies: Vec<(u64, VReg, VReg)>,
}

impl Interference {
    pub fn new(target: &Target, function: &Function, flow: &Flow, liveness: &Liveness) -> Interference {
        let mut graph = Interference { vertices: vec![Vertex::default(); function.vregs as usize], copies: Vec::new() };
        let (mut edges, mut live) = (Vec::new(), Vec::new());
        for (index, block) in function.blocks.iter().enumerate() {
            let weight = 4 * flow.weight(index);
            if let Exit::Jump(next, args) = &block.exit {
                // A copy on a back edge may cost a jump as well.
                let weight = if *next <= index { 2 * weight } else { weight };
                graph
                    .copies
                    .extend(function.blocks[*next].params.iter().zip(args).map(|(&param, &arg)| (weight, param, arg)));
            }
            live.clear();
            live.extend(liveness.live_out[index].iter().map(|live| live.0));
            for unit in block.units.iter().rev() {
                let line = unit.timeline(target);
                live.retain(|vreg| line.defs.iter().all(|def| def.vreg != *vreg));
                if line.clobbers != 0 {
                    let exposed = line.uses.iter().chain(&line.defs).filter(|touch| !touch.may_be_clobbered);
                    for vreg in exposed.map(|touch| touch.vreg).chain(live.iter().copied()) {
                        graph.vertices[vreg.index()].forbidden |= line.clobbers;
                    }
                }
                for (position, def) in line.defs.iter().enumerate() {
                    let concurrent = line.uses.iter().filter(|used| used.time > def.time).chain(&line.defs[..position]);
                    graph.define(def.vreg, concurrent.map(|touch| touch.vreg).chain(live.iter().copied()), &mut edges);
                }
                for operation in &unit.operations {
                    for &(site, loc) in operation.inputs.iter().chain(&operation.outputs) {
                        if let (Site::Fixed(reg), Some(vreg)) = (site, loc.vreg())
                            && target.registers.is_allocated(reg)
                        {
                            graph.vertices[vreg.index()].hints.push((reg, weight));
                        }
                    }
                    let result =
                        operation.tied().and_then(|tied| operation.outputs.iter().find(|it| it.0 == tied.0)?.1.vreg());
                    let sources = operation.tied().into_iter().chain(operation.swappable());
                    graph.copies.extend(sources.filter_map(|source| Some((weight, result?, source.1.vreg()?))));
                }
                for used in &line.uses {
                    if !live.contains(&used.vreg) {
                        live.push(used.vreg);
                    }
                }
            }
            for &param in &block.params {
                graph.define(param, live.iter().copied().filter(|&other| other != param), &mut edges);
            }
        }
        if !function.floats.is_empty() {
            edges.retain(|&[a, b]| function.bank(a) == function.bank(b));
            for (vertex, vreg) in graph.vertices.iter_mut().zip((0..).map(VReg)) {
                vertex.forbidden |= !target.registers.all_of(function.bank(vreg));
            }
        }
        graph.connect(&edges);
        graph.copies.sort_by_key(|copy| std::cmp::Reverse(copy.0));
        graph
    }

    fn define(&mut self, vreg: VReg, live: impl Iterator<Item = VReg>, edges: &mut Vec<[VReg; 2]>) {
        self.vertices[vreg.index()].exists = true;
        live.for_each(|other| edges.push([vreg, other]));
    }

    /// Groups the edges by one end and then by the other, which leaves each list in order with no sorting.
    fn connect(&mut self, edges: &[[VReg; 2]]) {
        let mut starts = vec![0; self.vertices.len() + 1];
        edges.as_flattened().iter().for_each(|end| starts[end.index()] += 1);
        let mut total = 0;
        for (vertex, start) in starts.iter_mut().enumerate() {
            self.vertices.get_mut(vertex).into_iter().for_each(|vertex| vertex.neighbours.reserve_exact(*start));
            total += *start;
            *start = total;
        }
        let mut others = vec![VReg(0); total];
        for (own, other) in edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            starts[own.index()] -= 1;
            others[starts[own.index()]] = other;
        }
        for (range, vertex) in starts.windows(2).zip(0..) {
            for other in &others[range[0]..range[1]] {
                let neighbours = &mut self.vertices[other.index()].neighbours;
                if neighbours.last() != Some(&vertex) {
                    neighbours.push(vertex);
                }
            }
        }
    }
}
