//! An allocation's interference graph, for showing.

use super::Allocation;
use super::interference::Interference;
use super::liveness::Liveness;
use crate::flow::Flow;
use crate::mir::Action;
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Conflicts {
    pub name: String,
    pub values: Vec<Coloured>,
    /// Pairs of indices into `values` that are live together.
    pub conflicts: Vec<[usize; 2]>,
    /// Pairs of which one is copied to the other, unless they share a register.
    pub copies: Vec<[usize; 2]>,
}

#[derive(Clone, Debug)]
pub struct Coloured {
    /// As in the listing of allocated code.
    pub number: usize,
    pub register: String,
    /// The register's place in the allocation order.
    pub colour: usize,
    pub is_spilled: bool,
    pub is_reloaded: bool,
}

pub fn conflicts(target: &Target, name: &str, allocation: &Allocation) -> Conflicts {
    let function = &allocation.function;
    let flow = Flow::of(function);
    let graph = Interference::new(target, function, &flow, &Liveness::new(function, &flow));
    let numbers: Vec<usize> = (0..graph.vertices.len()).filter(|&number| graph.vertices[number].exists).collect();
    let index = |number: usize| numbers.partition_point(|&known| known < number);
    let value = |&number: &usize| {
        let colour = allocation.colours[number].index();
        Coloured {
            number,
            register: target.registers.names[colour].clone(),
            colour,
            is_spilled: false,
            is_reloaded: false,
        }
    };
    let mut values: Vec<Coloured> = numbers.iter().map(value).collect();
    for unit in function.blocks.iter().flat_map(|block| &block.units) {
        match unit.operations[0].action {
            Action::Spill(_) => unit.uses().for_each(|name| values[index(name.index())].is_spilled = true),
            Action::Reload(_) => unit.defs().for_each(|name| values[index(name.index())].is_reloaded = true),
            _ => {}
        }
    }
    let neighbours = numbers
        .iter()
        .flat_map(|&number| graph.vertices[number].neighbours.iter().map(move |&other| [number, other as usize]));
    let conflicts: Vec<[usize; 2]> = neighbours.filter(|pair| pair[0] < pair[1]).map(|pair| pair.map(index)).collect();
    let mut copies: Vec<[usize; 2]> =
        graph.copies.iter().map(|&(_, a, b)| [a.min(b), a.max(b)].map(|name| index(name.index()))).collect();
    copies.sort();
    copies.dedup();
    copies.retain(|pair| pair[0] != pair[1] && conflicts.binary_search(pair).is_err());
    Conflicts { name: name.to_owned(), values, conflicts, copies }
}
