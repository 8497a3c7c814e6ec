//! The IR as text. Constants and addresses are written where they are used, and an operation before its first use.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntitySet;
use isakit_ops::to_signed;

use crate::{
    Access, Block, Cfg, Copies, Def, Edge, Effect, EffectKind, Function, Global, Intrinsic, Linkage, Module, Schedule,
    Slot, Space, Step, Symbol, Terminator, Value,
};

/// Shows what the exports reach, or everything if nothing is exported.
impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (mut functions, mut globals) = self.reachable();
        if functions.is_empty() {
            (functions, globals) = (self.functions.keys().collect(), self.globals.keys().collect());
        }
        functions.sort_unstable();
        for &id in &globals {
            self.write_global(out, &self.globals[id])?;
        }
        for (index, &id) in functions.iter().enumerate() {
            let gap = if index > 0 || !globals.is_empty() { "\n" } else { "" };
            write!(out, "{gap}{}", self.display(&self.functions[id], None))?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Printer { module: None, function: self, schedule: None, names: None }.fmt(out)
    }
}

impl Module {
    /// One function, with symbols by name, and in the order of a schedule if one is given.
    pub fn display<'a>(&'a self, function: &'a Function, schedule: Option<&'a Schedule>) -> impl Display + 'a {
        Printer { schedule, ..self.printer(function, None) }
    }

    /// With `names`, each value, block and slot is called by the name of its copy there.
    pub fn printer<'a>(&'a self, function: &'a Function, names: Option<&'a Copies>) -> Printer<'a> {
        Printer { module: Some(self), function, schedule: None, names }
    }

    /// A block's heading, a line for each step, and its terminator.
    pub fn block_lines(&self, function: &Function, block: Block, steps: &[Step]) -> Vec<String> {
        self.printer(function, None).lines(block, steps)
    }

    pub fn value_text(&self, function: &Function, value: Value) -> String {
        self.printer(function, None).value(value)
    }

    fn write_global(&self, out: &mut Formatter, global: &Global) -> fmt::Result {
        let kind = if global.read_only { "constant" } else { "global" };
        write!(out, "{}{kind} @{}: size {}, align {}", prefix(global.linkage), global.name, global.size, global.align)?;
        if !global.initial.is_empty() {
            let scalars = global.initial.iter().map(|initial| {
                let base = initial.address.map_or(String::new(), |symbol| format!("@{} + ", self.name(symbol)));
                format!("{}: i{} {base}{}", initial.offset, initial.width, initial.bits)
            });
            write!(out, " = {{{}}}", list(scalars))?;
        }
        writeln!(out)
    }
}

pub struct Printer<'a> {
    module: Option<&'a Module>,
    function: &'a Function,
    schedule: Option<&'a Schedule>,
    names: Option<&'a Copies>,
}

impl Display for Printer<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let function = self.function;
        write!(out, "{}", self.heading())?;
        if function.blocks.is_empty() {
            return writeln!(out);
        }
        writeln!(out, " {{")?;
        function.slots.keys().try_for_each(|slot| writeln!(out, "    {}", self.slot_line(slot)))?;
        let mut shown = EntitySet::new();
        for block in self.schedule.map_or_else(|| Cfg::new(function).order, |schedule| schedule.order.clone()) {
            let steps =
                self.schedule.map_or_else(|| self.steps(block, &mut shown), |schedule| schedule.steps[block].clone());
            let lines = self.lines(block, &steps);
            writeln!(out, "{}:", lines[0])?;
            lines[1..].iter().try_for_each(|line| writeln!(out, "    {line}"))?;
        }
        writeln!(out, "}}")
    }
}

impl Printer<'_> {
    pub fn heading(&self) -> String {
        let Function { linkage, name, params, results, .. } = self.function;
        let widths = |widths: &[u32]| list(widths.iter().map(|width| format!("i{width}")));
        let results = if results.is_empty() { String::new() } else { format!(" -> {}", widths(results)) };
        format!("{}fun @{name}({}){results}", prefix(*linkage), widths(params))
    }

    pub fn slot_line(&self, slot: Slot) -> String {
        let data = &self.function.slots[slot];
        format!("{}: size {}, align {}{}", self.slot(slot), data.size, data.align, comment(data.variable.as_deref()))
    }

    /// The block's heading, a line for each step, and its terminator.
    pub fn lines(&self, block: Block, steps: &[Step]) -> Vec<String> {
        let data = &self.function.blocks[block];
        let params = if data.params.is_empty() { String::new() } else { format!("({})", self.typed(&data.params)) };
        let steps = steps.iter().map(|&step| match step {
            Step::Value(value) => self.operation(value),
            Step::Effect(effect) => self.effect(effect),
        });
        std::iter::once(format!("{}{params}", self.block(block)))
            .chain(steps)
            .chain([self.terminator(&data.terminator)])
            .collect()
    }

    /// The block's effects, each after those of the operations under it that have not been shown.
    pub fn steps(&self, block: Block, shown: &mut EntitySet<Value>) -> Vec<Step> {
        let function = self.function;
        let mut steps = Vec::new();
        let mut show = |mut work: Vec<Value>, steps: &mut Vec<Step>| {
            let mut fresh = Vec::new();
            while let Some(value) = work.pop() {
                if !function.operands(value).is_empty() && shown.insert(value) {
                    fresh.push(value);
                    work.extend(function.operands(value));
                }
            }
            fresh.sort_unstable();
            steps.extend(fresh.into_iter().map(Step::Value));
        };
        for &effect in &function.blocks[block].effects {
            show(function.effects[effect].args.to_vec(), &mut steps);
            steps.push(Step::Effect(effect));
        }
        show(function.blocks[block].terminator.uses().collect(), &mut steps);
        steps
    }

    fn operation(&self, value: Value) -> String {
        let data = &self.function.values[value];
        let name = if let Def::Op(op, _) = data.def { op.name() } else { String::new() };
        let operands = self.values(self.function.operands(value));
        format!("{} = {name} {operands}{}", self.typed(&[value]), comment(data.variable.as_deref()))
    }

    fn effect(&self, effect: Effect) -> String {
        let data = &self.function.effects[effect];
        let mut text = if data.results.is_empty() { String::new() } else { self.typed(&data.results) + " = " };
        text += &match data.kind {
            EffectKind::Load(access) => format!("load{}", qualifiers(access)),
            EffectKind::Store(access) => {
                format!("store{}.i{}", qualifiers(access), self.function.values[data.args[1]].width)
            }
            EffectKind::Divide(op) => format!("{}.pinned", op.name()),
            EffectKind::CallIndirect => "call".to_owned(),
            EffectKind::Call(callee) => format!("call {}", self.symbol(Symbol::Function(callee))),
            EffectKind::Intrinsic(Intrinsic::Print { signed }) => {
                format!("print.{}", if signed { "signed" } else { "unsigned" })
            }
            EffectKind::Intrinsic(Intrinsic::Assembly { .. }) => "assembly".to_owned(),
            EffectKind::Intrinsic(intrinsic) => format!("{intrinsic:?}").to_lowercase(),
        };
        let origin = self.function.debugging.calls_around(data.span).next().map(|call| format!("from {}", call.callee));
        format!("{text} {}", self.values(&data.args)).trim_end().to_owned() + &comment(origin.as_deref())
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(edge) => format!("jump {}", self.edge(edge)),
            Terminator::Branch { condition, then, otherwise } => {
                format!("branch {}, {}, {}", self.value(*condition), self.edge(then), self.edge(otherwise))
            }
            Terminator::Table(table) => {
                let entries = Vec::from_iter(table.entries.iter().map(|&way| self.edge(&table.ways[way])));
                format!("table {}, {}", self.value(table.index), entries.join(", "))
            }
            Terminator::Return(values) => format!("return {}", self.values(values)).trim_end().to_owned(),
            Terminator::Unreachable => "unreachable".to_owned(),
        }
    }

    fn edge(&self, edge: &Edge) -> String {
        if edge.args.is_empty() {
            self.block(edge.block).to_string()
        } else {
            format!("{}({})", self.block(edge.block), self.values(&edge.args))
        }
    }

    fn typed(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| format!("{}: i{}", self.value(value), self.function.values[value].width)))
    }

    fn values(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    pub fn value(&self, value: Value) -> String {
        let data = &self.function.values[value];
        match data.def {
            Def::Const(bits) if data.width == 1 => bits.to_string(),
            Def::Const(bits) => to_signed(bits, data.width).to_string(),
            Def::Address(symbol) => self.symbol(symbol),
            Def::SlotAddress(slot) => self.slot(slot).to_string(),
            _ => self.names.and_then(|names| names.values[value]).unwrap_or(value).to_string(),
        }
    }

    pub fn block(&self, block: Block) -> Block {
        self.names.and_then(|names| names.blocks[block]).unwrap_or(block)
    }

    fn slot(&self, slot: Slot) -> Slot {
        self.names.and_then(|names| names.slots[slot]).unwrap_or(slot)
    }

    fn symbol(&self, symbol: Symbol) -> String {
        match (self.module, symbol) {
            (Some(module), _) => format!("@{}", module.name(symbol)),
            (None, Symbol::Global(id)) => id.to_string(),
            (None, Symbol::Function(id)) => id.to_string(),
        }
    }
}

fn qualifiers(access: Access) -> String {
    let space = if access.space == Space::Code { ".code" } else { "" };
    format!("{space}{}", if access.volatile { ".volatile" } else { "" })
}

fn prefix(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "",
        Linkage::Export => "export ",
        Linkage::Import => "import ",
    }
}

fn comment(text: Option<&str>) -> String {
    text.map_or(String::new(), |text| format!("  ; {text}"))
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
