use crate::{Build, Graph, Op, Width, eval};
pub(crate) fn simplify<G: Graph>(graph: &mut G, op: Op, width: Width, args: [G::Value; 3]) -> G::Value {
    if let [Some(x), Some(y), Some(z)] = args.map(|arg| graph.as_const(arg)) {
        return graph.constant(width, eval(op, graph.width(args[0]), width, [x, y, z]));
    }
    graph.intern_op(op, width, args)
}
