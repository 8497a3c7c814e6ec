//! Which values each operation of the IR uses. Constants and addresses are written within their users.

use cranelift_entity::SecondaryMap;
use isakit_ir::{FunctionId, Module, Schedule, Step, Terminator, Value};

use crate::Picture;
use crate::picture::{EFFECT, LEAF, PAPER};

/// An argument that becomes a block's parameter is a dashed arrow, labelled with the block that passes it.
pub fn dataflow(module: &Module, functions: &[(FunctionId, Schedule)]) -> Picture {
    let mut picture = Picture::default();
    for &(id, ref schedule) in functions {
        let function = &module.functions[id];
        let mut nodes = SecondaryMap::<Value, Option<usize>>::new();
        for &block in &schedule.order {
            for &param in &function.blocks[block].params {
                let variable =
                    function.values[param].variable.as_ref().map_or(String::new(), |name| format!(" ({name})"));
                let owner = if block == function.entry() { function.name.clone() } else { block.to_string() };
                nodes[param] = Some(picture.node([format!("{param}{variable} of {owner}")], LEAF));
            }
            let (steps, terminator) = (&schedule.steps[block], &function.blocks[block].terminator);
            let lines = module.block_lines(function, block, steps);
            let mut add = |text: &str, fill, operands: &[Value], results: &[Value]| {
                let node = picture.node([text], fill);
                for from in operands.iter().filter_map(|&operand| nodes[operand]) {
                    picture.edge(from, node, "");
                }
                results.iter().for_each(|&result| nodes[result] = Some(node));
            };
            for (&step, line) in steps.iter().zip(&lines[1..]) {
                match step {
                    Step::Value(value) => add(line, PAPER, function.operands(value), &[value]),
                    Step::Effect(effect) => {
                        add(line, EFFECT, &function.effects[effect].args, &function.effects[effect].results)
                    }
                }
            }
            match terminator {
                Terminator::Branch { condition, .. } => add(&format!("branch of {block}"), EFFECT, &[*condition], &[]),
                Terminator::Return(values) if !values.is_empty() => add(&lines[lines.len() - 1], EFFECT, values, &[]),
                _ => {}
            }
        }
        for &block in &schedule.order {
            for edge in function.blocks[block].terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.block].params) {
                    let from = nodes[arg].unwrap_or_else(|| picture.node([module.value_text(function, arg)], PAPER));
                    let to = nodes[param].expect("every parameter has a node");
                    picture.edge(from, to, &block.to_string()).is_dashed = true;
                }
            }
        }
    }
    picture
}
