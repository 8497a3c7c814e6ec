//! The HIR as text.

use std::fmt::{self, Display, Formatter};

use isakit_ops::to_signed;
use isakit_source::Span;

use crate::{Expr, ExprKind, Function, Program, Type};

/// A subtree that is no longer than this is written on one line.
const LINE: usize = 80;

/// A labelled tree, shown as indented lists. Front ends show their syntax trees with it too.
pub struct Outline {
    label: String,
    children: Vec<Outline>,
    length: usize,
    span: Option<Span>,
}

impl Outline {
    pub fn new(label: impl Into<String>, children: impl IntoIterator<Item = Outline>) -> Outline {
        let (label, children) = (label.into(), Vec::from_iter(children));
        let length = label.len() + children.iter().map(|child| child.length + 2).sum::<usize>();
        let span = children.iter().filter_map(|child| child.span).reduce(joined);
        Outline { label, children, length, span }
    }

    /// Says where it is written. Otherwise that is wherever its children are.
    pub fn at(self, span: Span) -> Outline {
        Outline { span: Some(self.span.map_or(span, |inner| joined(span, inner))), ..self }
    }

    pub fn span(&self) -> Option<Span> {
        self.span
    }

    pub fn leaf(label: impl Into<String>) -> Outline {
        Outline::new(label, [])
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn children(&self) -> &[Outline] {
        &self.children
    }

    fn write(&self, out: &mut Formatter, indent: usize) -> fmt::Result {
        if self.children.is_empty() {
            return out.write_str(&self.label);
        }
        write!(out, "({}", self.label)?;
        for child in &self.children {
            if self.length <= LINE { write!(out, " ") } else { write!(out, "\n{:1$}", "", indent + 2) }?;
            child.write(out, indent + 2)?;
        }
        write!(out, ")")
    }
}

fn joined(first: Span, second: Span) -> Span {
    if first.file == second.file { Span { start: first.start.min(second.start), ..first.to(second) } } else { first }
}

impl Display for Outline {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.write(out, 0)
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
            Type::Void => write!(out, "void"),
            Type::Float { width } => write!(out, "f{width}"),
            Type::Bool => write!(out, "bool"),
            Type::Int { width, signed } => write!(out, "{}{width}", if signed { 'i' } else { 'u' }),
        }
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for global in self.globals.values() {
            writeln!(out, "(global @{} size {})", global.name, global.size)?;
        }
        self.outlines().try_for_each(|outline| writeln!(out, "{outline}"))
    }
}

impl Program {
    /// One for each function.
    pub fn outlines(&self) -> impl Iterator<Item = Outline> {
        self.functions.values().map(|function| {
            let printer = Printer { program: self, function };
            let params: Vec<_> =
                function.params.iter().map(|&(local, ty)| format!("{}: {ty}", printer.local(local))).collect();
            let label = format!("fun @{}({}) -> {}", function.name, params.join(", "), function.result);
            Outline::new(label, function.body.iter().map(|body| printer.outline(body))).at(function.span)
        })
    }
}

struct Printer<'a> {
    program: &'a Program,
    function: &'a Function,
}

impl Printer<'_> {
    fn outline(&self, expr: &Expr) -> Outline {
        self.unplaced(expr).at(expr.span)
    }

    fn unplaced(&self, expr: &Expr) -> Outline {
        let (name, children): (String, Vec<&Expr>) = match &expr.kind {
            ExprKind::Const(bits) if expr.ty.is_signed() => (to_signed(*bits, expr.ty.width()).to_string(), vec![]),
            ExprKind::Const(bits) => (bits.to_string(), vec![]),
            ExprKind::Address(isakit_ir::Symbol::Global(id)) => {
                return Outline::leaf(format!("@{}", self.program.globals[*id].name));
            }
            ExprKind::Address(isakit_ir::Symbol::Function(id)) => {
                return Outline::leaf(format!("@{}", self.program.functions[*id].name));
            }
            ExprKind::LocalAddress(local) => return Outline::leaf(format!("&{}", self.local(*local))),
            ExprKind::Load(place) => ("load".into(), vec![&place.address]),
            ExprKind::Store(place, value) => ("store".into(), vec![&place.address, value]),
            ExprKind::Current => ("current".into(), vec![]),
            ExprKind::Fill { to, from: Some(from), size, .. } => {
                (format!("copy {size}"), vec![&to.address, &from.address])
            }
            ExprKind::Fill { to, from: None, size, .. } => (format!("clear {size}"), vec![&to.address]),
            ExprKind::SquareRoot(operand) => ("square root".into(), vec![operand]),
            ExprKind::Passed(_, operand) => ("argument".into(), vec![operand]),
            ExprKind::Assembly { inputs, .. } => ("assembly".into(), inputs.iter().collect()),
            ExprKind::Negate(operand) => ("negate".into(), vec![operand]),
            ExprKind::Not(operand) => ("not".into(), vec![operand]),
            ExprKind::Convert(operand) => ("convert".into(), vec![operand]),
            ExprKind::Binary(operator, left, right) => (lower_case(operator), vec![left, right]),
            ExprKind::Logical(connective, left, right) => {
                (format!("logical-{}", lower_case(connective)), vec![left, right])
            }
            ExprKind::Call(callee, args) => {
                (format!("call @{}", self.program.functions[*callee].name), args.iter().collect())
            }
            ExprKind::Intrinsic(intrinsic, args) => (lower_case(intrinsic), args.iter().collect()),
            ExprKind::Block(parts) => ("block".into(), parts.iter().collect()),
            ExprKind::If { arms, otherwise } => (
                "if".into(),
                arms.iter().flat_map(|(condition, body)| [condition, body]).chain(otherwise.as_deref()).collect(),
            ),
            ExprKind::Loop { condition, body, step } => {
                let name = if condition.is_some() { "while" } else { "loop" };
                (name.into(), condition.iter().chain([body]).chain(step).map(|part| &**part).collect())
            }
            ExprKind::Break(value) => ("break".into(), Vec::from_iter(value.as_deref())),
            ExprKind::CallIndirect(callee, args) => ("call".into(), std::iter::once(&**callee).chain(args).collect()),
            ExprKind::Label(label) => (label.to_string(), vec![]),
            ExprKind::Goto(label) => (format!("goto {label}"), vec![]),
            ExprKind::Switch { value, cases, default } => {
                let cases = cases.iter().map(|case| format!(" {}..{}:{}", case.low, case.high, case.label));
                (format!("switch{} else:{default}", cases.collect::<String>()), vec![value])
            }
            ExprKind::Continue => ("continue".into(), vec![]),
            ExprKind::Return(value) => ("return".into(), Vec::from_iter(value.as_deref())),
        };
        let label = if expr.ty == Type::Void { name } else { format!("{name}:{}", expr.ty) };
        Outline::new(label, children.into_iter().map(|child| self.outline(child)))
    }

    fn local(&self, local: crate::Local) -> String {
        self.function.locals[local].variable.as_deref().map_or_else(|| local.to_string(), str::to_owned)
    }
}

/// The name of an enum's variant, without its fields.
fn lower_case(variant: &impl fmt::Debug) -> String {
    format!("{variant:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}
