//! A module as assembly text that assembles to the same bytes. On a platform, GNU as accepts it too.

mod directives;
mod names;

use std::fmt::Write;

use cranelift_entity::PrimaryMap;
use isakit_ops::Op;
use isakit_source::{Line, Span};
use isakit_spec::{
    Body, Dialect, FormId, Formula, Machine, Memory, OperandKind, Platform, format_number, leading_word,
};
use rustc_hash::FxHashSet;

pub(crate) use self::names::unique;
use self::names::{Name, quoted, symbol_names};
use crate::link::kept;
use crate::link::layout::Layout;
use crate::link::resolve::{Keep, Program};
use crate::parse::{OPERATORS, is_plain_symbol};
use crate::{Expr, Item, Module, Role, Section, SectionKind, SymbolId};

const UNITS_PER_LINE: usize = 16;
const CHARACTERS_PER_LINE: usize = 64;

/// Each choice is printed as the sequence that linking this module alone would take. Where that depends on another
/// module, it is the last and most general one.
pub fn print(machine: &Machine, module: &Module) -> String {
    print_with_spans(machine, module).0
}

/// The same text, with the source of each line where the module gives one.
pub fn print_lines(machine: &Machine, module: &Module) -> Vec<Line> {
    let ((text, spans), mut start) = (print_with_spans(machine, module), 0);
    let line = |text: &str| {
        let earlier = &spans[..spans.partition_point(|&(from, _)| from <= start)];
        let latest = earlier.chunk_by(|first, second| first.0 == second.0).next_back().unwrap_or_default();
        start += text.len() + 1;
        Line { text: text.to_owned(), spans: latest.iter().filter_map(|mark| mark.1).collect() }
    };
    text.split_terminator('\n').map(line).collect()
}

fn print_with_spans(machine: &Machine, module: &Module) -> (String, Vec<(usize, Option<Span>)>) {
    let modules = &kept::with_kinds(machine, std::slice::from_ref(module));
    let module = &modules[0];
    // What the entry reaches is laid out as it will be linked, and the rest as if it were kept.
    let programs = [Keep::All, Keep::Reached].map(|keep| Program::resolve(machine, modules, keep).0);
    let layouts = programs.each_ref().map(|program| Layout::new(machine, program));
    let mut placed = vec![None; module.sections.len()];
    layouts.iter().flat_map(|layout| &layout.sections).for_each(|section| placed[section.id.1] = Some(section));

    let (names, here) = symbol_names(machine, module);
    let dialect = machine.abi.platform.map(Platform::dialect);
    let mut printer = Printer {
        machine,
        module,
        dialect,
        names,
        here,
        source: None,
        open_symbol: None,
        text: String::new(),
        spans: Vec::new(),
    };
    if let Some(dialect) = dialect {
        printer.preamble(dialect);
    }
    for (index, file) in module.files.iter().enumerate() {
        printer.line(format_args!(".file {} {}", index + 1, quoted(file.bytes())));
    }
    printer.weak_symbols();
    let mut section_names = FxHashSet::default();
    for (index, (section, placed)) in module.sections.iter().zip(placed).enumerate() {
        let (name, kind) = match dialect {
            Some(_) if !section.has_own_name() => section.for_platform(),
            _ => (section.name.clone(), programs[0].kind((0, index))),
        };
        let name = if section.has_own_name() { name } else { unique(name, &mut section_names) };
        printer.header(section, &name, kind);
        let mut chosen = placed.map(|placed| placed.chosen());
        for item in &section.items {
            let items = match item {
                Item::Choice(sequences) => match sequences.last() {
                    Some(last) => chosen.as_mut().and_then(Iterator::next).unwrap_or(last),
                    None => &[],
                },
                _ => std::slice::from_ref(item),
            };
            items.iter().for_each(|item| printer.item(section.kind, item));
        }
        printer.spans.push((printer.text.len(), None));
        printer.end_symbol();
    }
    (printer.text, printer.spans)
}

struct Printer<'a> {
    machine: &'a Machine,
    module: &'a Module,
    dialect: Option<Dialect>,
    names: PrimaryMap<SymbolId, Name>,
    here: SymbolId,
    /// The operands of the section's last `.loc`.
    source: Option<(u32, u32)>,
    /// The label whose size is yet to be given.
    open_symbol: Option<SymbolId>,
    text: String,
    /// The source of the text from each offset on.
    spans: Vec<(usize, Option<Span>)>,
}

impl Printer<'_> {
    fn line(&mut self, line: std::fmt::Arguments) {
        let start = self.text.len() + "    ".len();
        writeln!(self.text, "    {line}").expect("a string can grow");
        let word = leading_word(&self.text[start..]).0;
        if self.machine.notation.directives.iter().any(|(name, _)| name.eq_ignore_ascii_case(word)) {
            self.text.insert(start, '.');
        }
    }

    fn header(&mut self, section: &Section, name: &str, kind: SectionKind) {
        self.source = None;
        let flags = match kind {
            SectionKind::Code => "\"ax\"",
            SectionKind::ReadOnly => "\"a\"",
            SectionKind::Data => "\"aw\"",
            SectionKind::Zeroed if self.machine.notation.comments.is_some() => "\"aw\", %nobits",
            SectionKind::Zeroed => "\"aw\", @nobits",
        };
        let name = if is_plain_symbol(name) { name.to_owned() } else { quoted(name.bytes()) };
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(format_args!(".section {name}, {flags}"));
        let begins_with_alignment = matches!(section.items.first(), Some(Item::Align(_) | Item::Zeros(0)));
        if section.kind != SectionKind::Code || section.align > 1 || begins_with_alignment {
            self.line(format_args!(".balign {}", section.align.max(1)));
        }
    }

    fn item(&mut self, kind: SectionKind, item: &Item) {
        let memory = kind.memory(self.machine);
        match item {
            Item::Label(symbol) => {
                self.begin_symbol(*symbol, kind);
                self.export(*symbol);
                self.text += &format!("{}:\n", self.names[*symbol].text);
            }
            Item::Define(symbol, value) => {
                self.export(*symbol);
                self.line(format_args!(".set {}, {}", self.names[*symbol].text.clone(), self.expr(value)));
            }
            Item::Instruction { form, operands, role } => self.instruction(*form, operands, *role),
            Item::Value { units, value } => {
                let directive = match (*units, units.saturating_mul(memory.unit)) {
                    (1, _) => ".byte".to_owned(),
                    (_, 16) => ".short".to_owned(),
                    (_, 32) => ".long".to_owned(),
                    (_, 64) => ".quad".to_owned(),
                    _ => format!(".units {units},"),
                };
                self.line(format_args!("{directive} {}", self.expr(value)));
            }
            Item::Bytes(bytes) => self.units(memory, bytes),
            Item::Zeros(0) => {}
            Item::Zeros(units) => self.line(format_args!(".zero {units}")),
            Item::Align(units) => self.line(format_args!(".balign {}", units.max(&1))),
            Item::Org(address) => self.line(format_args!(".org {address:#x}")),
            Item::Line { file, line } => self.location(*file, *line),
            Item::PrologueEnd => self.end_prologue(),
            Item::Frame(rule) => self.frame_rule(*rule),
            Item::Source(span) => self.spans.push((self.text.len(), Some(*span))),
            Item::Choice(_) | Item::Mark(_) => {}
        }
    }

    fn instruction(&mut self, id: FormId, operands: &[Expr], role: Role) {
        let (machine, form) = (self.machine, &self.machine.forms[id]);
        let text = machine.format_with(id, |index| match (form.operands[index].kind, &operands[index]) {
            (OperandKind::Register(file), Expr::Const(number)) => machine.register_name(file, *number).to_owned(),
            (OperandKind::Immediate { relative: None, .. }, operand @ (Expr::Symbol(_) | Expr::Binary(..))) => {
                self.symbolic_immediate(id, index, operand)
            }
            (OperandKind::Immediate { relative: None, .. }, &Expr::Const(value)) => {
                machine.notation.format_number(value)
            }
            (_, &Expr::Const(address)) if machine.notation.numbers_are_distances => {
                machine.notation.format_target(address)
            }
            (_, operand) => self.expr(operand),
        });
        // A hint has no text of its own, and the text of a pseudo-instruction might be read as a form that is tried first.
        let has_rival = || machine.forms_for(&text).first() != Some(&id);
        if let Body::Expanded(steps) = &form.body
            && (form.syntax.is_none() || has_rival())
        {
            let mut offset = 0;
            for step in steps {
                let from_here = |distance: i128| match distance {
                    0 => Expr::Symbol(self.here),
                    _ => Expr::binary(Op::Add, Expr::Symbol(self.here), Expr::Const(distance)),
                };
                let leaf = |leaf: &Formula| match leaf {
                    Formula::Operand(index) => operands[*index].clone(),
                    Formula::Next => from_here(i128::from(form.size) - offset),
                    _ => from_here(-offset),
                };
                let values: Vec<Expr> = step.operands.iter().map(|value| Expr::from_formula(value, &leaf)).collect();
                self.instruction(step.form, &values, if offset == 0 { role } else { Role::Plain });
                offset += i128::from(machine.forms[step.form].size);
            }
            return;
        }
        match role {
            Role::Plain => self.line(format_args!("{text}")),
            Role::SpillLoad => self.line(format_args!(".reload {text}")),
            Role::SpillStore => self.line(format_args!(".spill {text}")),
        }
    }

    /// A dialect's keyword marks it as an address, unless it is part of one in brackets.
    fn symbolic_immediate(&self, form: FormId, index: usize, operand: &Expr) -> String {
        if let Some((name, argument)) = self.as_call(operand)
            && self.dialect.is_some_and(|dialect| dialect.calls_with_colons)
        {
            return format!(":{name}:{argument}");
        }
        let Some(keyword) = self.dialect.and_then(|dialect| dialect.address_keyword) else { return self.expr(operand) };
        let outline = self.machine.format_with(form, |other| if other == index { "\0" } else { "" }.to_owned());
        let bracket = outline.chars().take_while(|&mark| mark != '\0').filter(|mark| "[]".contains(*mark)).last();
        if bracket == Some('[') { self.expr(operand) } else { format!("{keyword} {}", self.expr(operand)) }
    }

    fn units(&mut self, memory: &Memory, bytes: &[u8]) {
        let units: Vec<u64> = (0..).map_while(|index| memory.unit_at(bytes, index)).collect();
        let is_legible = |unit: &u64| matches!(unit, 0x20..0x7f | 0x0a);
        let text = units.strip_suffix(&[0]).unwrap_or(&units);
        if text.len() > 1 && text.iter().all(is_legible) {
            for line in units.chunks(CHARACTERS_PER_LINE) {
                self.line(format_args!(".ascii {}", quoted(line.iter().map(|&unit| unit as u8))));
            }
            return;
        }
        for line in units.chunks(UNITS_PER_LINE) {
            self.line(format_args!(".byte {}", line.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")));
        }
    }

    fn as_call(&self, expr: &Expr) -> Option<(&str, String)> {
        as_call(self.machine, expr).map(|(name, argument)| (name, self.expr(&argument)))
    }

    fn expr(&self, expr: &Expr) -> String {
        print_expression(self.machine, expr, &|symbol| self.names[symbol].in_expression())
    }
}

/// The name and argument of the description's function that makes this expression, if one does.
fn as_call<'m>(machine: &'m Machine, expr: &Expr) -> Option<(&'m str, Expr)> {
    machine.functions.iter().find_map(|it| Some((it.name.as_str(), expr.argument_of(it)?)))
}

pub fn print_expression<'n>(machine: &Machine, expr: &Expr, name: &dyn Fn(SymbolId) -> &'n str) -> String {
    let text = |expr: &Expr| print_expression(machine, expr, name);
    let (op, [x, y]) = match expr {
        Expr::Const(value) => return format_number(*value),
        Expr::Symbol(symbol) => return name(*symbol).to_owned(),
        Expr::Binary(op, sides) => (*op, &**sides),
    };
    if let Some((function, argument)) = as_call(machine, expr) {
        return format!("%{function}({})", text(&argument));
    }
    let side = |side: &Expr| match side {
        Expr::Binary(..) => format!("({})", text(side)),
        _ => text(side),
    };
    match (OPERATORS.iter().find(|operator| operator.plain() == Some(op)), y) {
        (_, Expr::Const(value @ -0xffff_ffff..0)) if op == Op::Add => format!("{} - {}", side(x), -value),
        (Some(operator), _) => format!("{} {} {}", side(x), operator.spelling, side(y)),
        (None, _) => format!("%{}({}, {})", op.name(), text(x), text(y)),
    }
}
