//! What most programs need of a target, for a spare thread to derive before it is asked for.

use isakit_ops::Op;

use super::{Goal, Target};

/// The most common first.
const OPERATORS: [Op; 11] =
    [Op::Add, Op::Shl, Op::And, Op::Sub, Op::LShr, Op::Or, Op::Xor, Op::Mul, Op::AShr, Op::ZExt, Op::SExt];

impl Target {
    /// It changes only how long later work takes.
    pub fn prepare(&self, has_time: &dyn Fn() -> bool) {
        let (model, memory, widths) = (self.data_model(), self.machine.abi.data_memory, &self.registers.whole_widths);
        let accesses =
            [Goal::Load(memory, model.word), Goal::Store(memory, model.word), Goal::Store(memory, model.unit)];
        let branches = widths.iter().map(|&width| Goal::Branch(Op::Eq, width));
        let values = OPERATORS.into_iter().flat_map(|op| widths.iter().map(move |&width| Goal::Value(op, width)));
        for goal in accesses.into_iter().chain(branches).chain(values).take_while(|_| has_time()) {
            self.first_rule(goal, |_, _| true);
        }
        let tables: [&dyn Fn(); 4] =
            [&|| _ = self.fusions(), &|| _ = self.choosing(), &|| _ = self.services(), &|| _ = self.detours()];
        tables.into_iter().take_while(|_| has_time()).for_each(|derive| derive());
        for branch in has_time().then(|| self.branches()).into_iter().flatten().take_while(|_| has_time()) {
            self.branch_reach(branch.template);
        }
    }
}
