//! Divisions that are wider than the host's. Compiled code mostly gives them operands that are not.

use isakit_ops::{Build, Graph, Node, NodeId, Op, Width};

use crate::lift::Values;

const HOST_BITS: Width = 64;

pub struct Division {
    pub node: NodeId,
    pub op: Op,
    pub operands: [NodeId; 2],
}

/// Each comes after those that it uses.
pub fn too_wide(graph: &Values) -> Vec<Division> {
    let division = |node| match graph.node(node) {
        Node::Op(op, [x, y, _]) if op.is_division() && graph.width(node) > HOST_BITS => {
            Some(Division { node, op, operands: [x, y] })
        }
        _ => None,
    };
    (0..graph.len() as u32).map(NodeId).filter_map(division).collect()
}

/// The result of dividing at the host's width, and the condition under which that may be wrong.
pub fn narrowed(graph: &mut Values, op: Op, operands: [NodeId; 2]) -> (NodeId, NodeId) {
    let (width, signed) = (graph.width(operands[0]), op.is_signed());
    let [x, y] = operands.map(|operand| graph.resize(operand, HOST_BITS, false));
    // Dividing by zero fills every bit, and only the most negative number has a quotient that overflows.
    let mut is_wrong = match signed {
        true => graph.binary_const(Op::Eq, x, 1 << (HOST_BITS - 1)),
        false => graph.binary_const(Op::Eq, y, 0),
    };
    for (whole, low) in operands.into_iter().zip([x, y]) {
        if graph.resize(low, width, signed) != whole {
            let high = graph.slice(whole, HOST_BITS, width - HOST_BITS);
            let extension = graph.binary_const(if signed { Op::AShr } else { Op::LShr }, low, HOST_BITS.into());
            let extension = graph.resize(extension, width - HOST_BITS, false);
            let differs = graph.binary(Op::Ne, high, extension);
            is_wrong = graph.binary(Op::Or, is_wrong, differs);
        }
    }
    let result = graph.binary(op, x, y);
    (graph.resize(result, width, signed), is_wrong)
}
