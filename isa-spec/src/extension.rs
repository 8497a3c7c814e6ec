//! The width at which an instruction works with a signed immediate, and so at which assembly may write its bits.

use isakit_ops::{Graph, Node, NodeId, Op, Width};

use crate::semantics::{Leaf, Semantics, Statement};

impl Semantics {
    /// The greatest width to which an immediate's sign is extended. Flags may need more bits than the result does, as
    /// a product's do, so they count only where there is no other use.
    pub(crate) fn extended_width(&self, immediate: usize) -> Option<Width> {
        let mut used = Vec::new();
        used_values(&self.body, &mut used);
        let widest = |of_flags: bool| {
            let values = used.iter().filter(|&&value| (self.graph.width(value) == 1) == of_flags);
            values.filter_map(|&value| self.widest_extension(value, immediate)).max()
        };
        widest(false).or_else(|| widest(true))
    }

    fn widest_extension(&self, value: NodeId, immediate: usize) -> Option<Width> {
        match self.graph.node(value) {
            Node::Op(Op::SExt, [x, ..]) if self.graph.node(x) == Node::Leaf(Leaf::Immediate(immediate)) => {
                Some(self.graph.width(value))
            }
            Node::Op(op, args) => {
                args[..op.arity()].iter().filter_map(|&arg| self.widest_extension(arg, immediate)).max()
            }
            _ => None,
        }
    }
}

fn used_values(body: &[Statement], out: &mut Vec<NodeId>) {
    for statement in body {
        match statement {
            Statement::Read { .. } | Statement::Fault(_) => {}
            Statement::Write { value, .. } | Statement::Load { address: value, .. } | Statement::Jump(value) => {
                out.push(*value)
            }
            Statement::Store { address, value, .. } => out.extend([address, value]),
            Statement::Call { args, .. } => out.extend(args),
            Statement::If { condition, then: first, otherwise: second }
            | Statement::While { condition, test: first, body: second } => {
                out.push(*condition);
                used_values(first, out);
                used_values(second, out);
            }
        }
    }
}
