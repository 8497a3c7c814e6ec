//! A function's IR as rows: blocks within loops, with their jumps and their alias classes.

use cranelift_entity::EntitySet;
use isakit_compiler::{Object, objects_of};
use isakit_ir::debug::Point;
use isakit_ir::{Cfg, Copies, Function, Module, Printer, Step};

use crate::rows::{Kind, Places, Range, Row};

/// The class of an access whose object is not known.
const ANY_OBJECT: &str = "through a pointer";

/// One version of a function, with the names to show it by.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub names: &'a Copies,
    pub places: &'a Places,
}

impl<'a> Shown<'a> {
    pub fn printer(self) -> Printer<'a> {
        self.module.printer(self.function, Some(self.names))
    }

    pub fn spans(self, point: Option<Point>) -> Vec<Range> {
        self.places.of(&self.function.debugging.spans(point))
    }

    pub fn object_name(self, object: Object) -> Option<String> {
        match object {
            Object::Global(id) => Some(self.module.globals[id].name.clone()),
            Object::Slot(slot) => self.function.slots[slot].variable.as_deref().map(str::to_owned),
        }
    }

    pub fn add_rows(self, rows: &mut Vec<Row>) {
        let (function, printer) = (self.function, self.printer());
        let (cfg, objects) = (Cfg::new(function), objects_of(function));
        let heading = Row::heading(Kind::Function, printer.heading(), 0);
        rows.push(Row { spans: self.places.of(function.span.as_slice()), ..heading });
        rows.extend(function.slots.keys().map(|slot| Row::new(printer.slot_line(slot), 1)));
        let (mut shown, mut starts, mut ends) = (EntitySet::new(), function.per_block::<usize>(), Vec::new());
        for &block in &cfg.order {
            let (data, depth) = (&function.blocks[block], cfg.loop_depth(block) as usize + 1);
            if cfg.is_loop_header(block) {
                rows.push(Row::heading(Kind::Loop, format!("loop at {}", printer.block(block)), depth - 1));
            }
            let steps = printer.steps(block, &mut shown);
            let mut lines = printer.lines(block, &steps).into_iter();
            starts[block] = rows.len();
            rows.extend(lines.next().map(|text| Row::heading(Kind::Block, text + ":", depth)));
            let details = steps.iter().map(|&step| match step {
                Step::Value(value) => (function.values[value].span, None),
                Step::Effect(effect) => {
                    let class = |(_, address, _)| match objects[address] {
                        Some(object) => self.object_name(object).unwrap_or_else(|| "a temporary".to_owned()),
                        None => ANY_OBJECT.to_owned(),
                    };
                    (function.effects[effect].span, function.effects[effect].memory_access().map(class))
                }
            });
            for (text, (point, memory)) in lines.zip(details.chain([(data.span, None)])) {
                rows.push(Row { spans: self.spans(point), memory, ..Row::new(text, depth + 1) });
            }
            ends.push((rows.len() - 1, &data.terminator));
        }
        for (row, terminator) in ends {
            rows[row].jumps = terminator.edges().map(|edge| starts[edge.block]).collect();
        }
    }
}
