//! Orders each block for few live values. Effects keep their order. An operation that is the last use of an operand goes
//! as soon as it can, since it frees a register for the one that it takes; any other goes just before its first use.
//! Addresses and the steps of counters never go early, so that an access can fold its address and still see the counter.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, Cfg, Def, Function, Step, Value, Values};

use super::place::Placement;
use super::{is_counter_step, is_fixed};

pub(super) fn order(function: &Function, cfg: &Cfg, placement: &Placement) -> SecondaryMap<Block, Vec<Step>> {
    let mut operations = SecondaryMap::<Block, Vec<Value>>::new();
    for (value, data) in &function.values {
        if let (Def::Op(..), Some(block)) = (data.def, placement.blocks[value]) {
            operations[block].push(value);
        }
    }
    let uses_in = |block: Block| {
        function.uses(block).chain(operations[block].iter().flat_map(|&value| function.operands(value)).copied())
    };
    let mut last_block = function.per_value();
    for &block in &cfg.order {
        uses_in(block).for_each(|value| last_block[value] = Some(block));
    }
    let mut orderer = Orderer {
        function,
        cfg,
        placement,
        last_block,
        block: function.entry(),
        steps: Vec::new(),
        done: EntitySet::with_capacity(function.values.len()),
        uses_left: function.per_value(),
        users: function.per_value(),
        candidates: Vec::new(),
    };
    let mut steps = function.per_block();
    for &block in &cfg.order {
        uses_in(block).for_each(|value| orderer.uses_left[value] += 1);
        steps[block] = orderer.order_block(block, &operations[block]);
        uses_in(block).for_each(|value| (orderer.uses_left[value], orderer.users[value]) = Default::default());
    }
    steps
}

struct Orderer<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    placement: &'a Placement,
    /// The last block, in order, that uses each value.
    last_block: SecondaryMap<Value, Option<Block>>,
    block: Block,
    steps: Vec<Step>,
    /// The operations and results that have their place in the order.
    done: EntitySet<Value>,
    /// Within the block: how many uses of each value are still to come, and the operations that use it.
    uses_left: SecondaryMap<Value, u32>,
    users: SecondaryMap<Value, Values>,
    /// Operations that may have just become both ready and the last use of an operand.
    candidates: Vec<Value>,
}

impl Orderer<'_> {
    fn order_block(&mut self, block: Block, operations: &[Value]) -> Vec<Step> {
        let function = self.function;
        self.block = block;
        for &value in operations {
            function.operands(value).iter().for_each(|&operand| self.users[operand].push(value));
        }
        self.candidates.extend(operations.iter().rev());
        self.place_candidates();
        let data = &function.blocks[block];
        for &effect in &data.effects {
            let data = &function.effects[effect];
            self.demand_all(&data.args);
            self.push(Step::Effect(effect), &data.args, &data.results);
            self.place_candidates();
        }
        // What later blocks need comes first. Then a counter's step follows every other use of the counter, so that both
        // can have one register, and the condition comes last, next to its branch.
        let conditions = data.terminator.operands();
        let compared = conditions.iter().flat_map(|&condition| function.operands(condition));
        let for_later =
            operations.iter().filter(|&&value| self.last_block[value] != Some(block) && !conditions.contains(&value));
        let roots = for_later.chain(data.terminator.edges().flat_map(|edge| &edge.args)).chain(compared).copied();
        let (counters, others): (Vec<Value>, Vec<Value>) = roots.partition(|&value| is_counter_step(function, value));
        others.iter().chain(&counters).chain(conditions).for_each(|&value| self.demand(value));
        std::mem::take(&mut self.steps)
    }

    fn is_available(&self, value: Value) -> bool {
        let is_made_here = self.placement.blocks[value] == Some(self.block)
            && matches!(self.function.values[value].def, Def::Op(..) | Def::Result(_));
        !is_made_here || self.done.contains(value)
    }

    fn demand_all(&mut self, values: &[Value]) {
        while let Some(value) = self.costliest_missing(values) {
            self.demand(value);
        }
    }

    /// Working out the costliest first leaves the fewest results waiting (Sethi and Ullman).
    fn costliest_missing(&self, values: &[Value]) -> Option<Value> {
        values
            .iter()
            .rev()
            .copied()
            .filter(|&value| !self.is_available(value))
            .max_by_key(|&value| self.placement.costs[value])
    }

    /// Places a value, after whatever it needs, depth first.
    fn demand(&mut self, root: Value) {
        let mut work = Values::from_slice(&[root]);
        while let Some(&value) = work.last() {
            if self.is_available(value) {
                work.pop();
            } else if let Some(operand) = self.costliest_missing(self.function.operands(value)) {
                work.push(operand);
            } else {
                self.push(Step::Value(value), self.function.operands(value), &[value]);
                self.place_candidates();
            }
        }
    }

    fn push(&mut self, step: Step, uses: &[Value], defines: &[Value]) {
        self.steps.push(step);
        for &value in uses {
            self.uses_left[value] -= 1;
            // An operation may use one value twice.
            if (1..=2).contains(&self.uses_left[value]) {
                self.candidates.extend(&self.users[value]);
            }
        }
        for &value in defines {
            self.done.insert(value);
            self.candidates.extend(self.users[value].iter().rev());
        }
    }

    fn place_candidates(&mut self) {
        let function = self.function;
        while let Some(value) = self.candidates.pop() {
            let operands = function.operands(value);
            let is_last_use = |&operand: &Value| {
                self.uses_left[operand] as usize == operands.iter().filter(|&&other| other == operand).count()
                    && self.dies_here(operand)
            };
            if !self.done.contains(value)
                && function.values[value].width > 1
                && !self.placement.addresses.contains(value)
                && !is_counter_step(function, value)
                && operands.iter().all(|&operand| self.is_available(operand))
                && operands.iter().any(is_last_use)
            {
                self.push(Step::Value(value), operands, &[value]);
            }
        }
    }

    /// Whether a value's register is free after its last use in this block. One from outside a loop lives round it.
    fn dies_here(&self, value: Value) -> bool {
        let made_in_loop =
            |header| self.placement.blocks[value].is_some_and(|block| self.cfg.loop_contains(header, block));
        self.last_block[value] == Some(self.block)
            && !is_fixed(self.function, value)
            && self.cfg.loop_header(self.block).is_none_or(made_in_loop)
    }
}
