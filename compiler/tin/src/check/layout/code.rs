//! Expressions, which statements are too.

use isakit_ir::FunctionId;
use isakit_layout::Reason;
use isakit_layout::unit::{Call, Callee, Form, Kind, Member, Mention, Node, Receiver, Service, Shape};
use isakit_source::Span;

use super::Lowering;
use super::declaration::Parts;
use super::notes::address;
use crate::ast::{self, Expr, ExprKind, TypeKind, Unary};
use crate::check::types::Type;

impl<'a> Lowering<'a> {
    pub(super) fn expr(&mut self, expr: &'a Expr<'a>) -> Node {
        self.statement(expr, false)
    }

    /// If it `stands_alone`, a block holds it and a semicolon follows.
    fn statement(&mut self, expr: &'a Expr<'a>, stands_alone: bool) -> Node {
        let ty = self.notes.type_of(expr);
        let shape = match ty {
            Type::Array(..) => Shape::Array,
            _ if ty.is_integer() => Shape::Number,
            _ => self.record_of(ty).map_or(Shape::Other, Shape::Record),
        };
        let mut is_volatile = false;
        expr.kind.for_each_child(|child| {
            is_volatile |= matches!(self.notes.type_of(child), Type::Pointer { volatile: true, .. });
        });
        let lowered = Node { shape, is_volatile, ..Node::new(self.kind(expr), expr.span) };
        match &lowered.kind {
            // These have no value.
            Kind::Assign(..) | Kind::Update(..) | Kind::Service(Service { allocates: false, .. }) => {
                Node::new(Kind::Discard { inner: lowered.into(), stands_alone }, expr.span)
            }
            _ => lowered,
        }
    }

    fn boxed(&mut self, expr: &'a Expr<'a>) -> Box<Node> {
        self.expr(expr).into()
    }

    /// A block, an `if` or a loop that gives a struct gives the place of that, which no other use of it needs.
    fn place(&mut self, expr: &'a Expr<'a>) -> Node {
        let inner = self.expr(expr);
        let is_compound = matches!(expr.kind, ExprKind::Block(_) | ExprKind::If { .. } | ExprKind::Loop { .. });
        if is_compound { Node { shape: inner.shape, ..Node::new(Kind::Opaque(vec![inner]), expr.span) } } else { inner }
    }

    fn kind(&mut self, expr: &'a Expr<'a>) -> Kind {
        if let Some((declared, _)) = self.notes.mentions.remove(&address(expr)) {
            return self.track(declared).map_or(Kind::Other { children: Vec::new(), has_effects: false }, |variable| {
                let name = if let ExprKind::Name(name) = expr.kind { self.token_within(expr.span, name) } else { None };
                Kind::Variable(Mention { variable, span: name.unwrap_or(expr.span), is_written: true })
            });
        }
        match &expr.kind {
            ExprKind::Null => Kind::Null,
            ExprKind::Unary(Unary::Dereference, pointer) => Kind::Target(self.boxed(pointer)),
            ExprKind::Unary(Unary::AddressOf, place) => Kind::Address(self.place(place).into()),
            ExprKind::Binary(operator, left, right) => Kind::Binary(*operator, self.boxed(left), self.boxed(right)),
            ExprKind::Cast(operand, _) => Kind::Cast(self.boxed(operand)),
            ExprKind::Index(base, index) => Kind::Index(self.place(base).into(), self.boxed(index)),
            ExprKind::Field(base, name) => {
                let through_pointer = matches!(self.notes.type_of(base), Type::Pointer { .. });
                let selector = self.next_token(base.span, ".").map(|dot| dot.to(name.span));
                Kind::Member(
                    Member { base: self.place(base), name: name.text.into(), selector, through_pointer }.into(),
                )
            }
            ExprKind::Assign(None, target, value) => Kind::Assign(self.boxed(target), self.boxed(value)),
            ExprKind::Assign(_, target, value) => Kind::Update(self.boxed(target), Some(self.boxed(value))),
            ExprKind::Call(callee, arguments) => self.call(expr.span, callee, arguments),
            ExprKind::NewZeroed(ast::Type { kind: TypeKind::Array(element, count), .. }) => {
                let target = match self.notes.type_of(expr) {
                    Type::Pointer { to, .. } => self.record_of(self.checker.types.get(to)),
                    _ => None,
                };
                let sizes = Vec::from_iter(target.map(|record| Node::new(Kind::Type(record), element.span)));
                Kind::Service(Service { sizes, counts: vec![self.expr(count)], allocates: true, ..Service::default() })
            }
            ExprKind::Function(function) => {
                Kind::Function(self.function(function, Some(Reason::Indirect.at(expr.span)), expr.span).into())
            }
            ExprKind::Declare(name, variable) => {
                let parts = Parts::of(expr.span.start, *name, variable);
                let lone = self.declaration(parts, Form::Statement, Some(Reason::Unknown.at(expr.span)));
                Kind::Other { children: vec![lone], has_effects: true }
            }
            ExprKind::Block(parts) => self.block(parts, expr.span),
            other => {
                let mut children = Vec::new();
                other.for_each_child(|child| children.push(self.expr(child)));
                Kind::Other { children, has_effects: !is_calculation(other) }
            }
        }
    }

    fn block(&mut self, parts: &'a [Expr<'a>], span: Span) -> Kind {
        // The parser puts a `for` in a block, after its first clause.
        let is_loop = !self.text(span).trim_start_matches(['(', ' ']).starts_with('{');
        let lower = |part: &'a Expr<'a>| match &part.kind {
            ExprKind::Declare(name, variable) if !name.text.contains('.') => {
                let form = if is_loop { Form::Clause(span) } else { Form::Statement };
                self.declaration(Parts::of(part.span.start, *name, variable), form, None)
            }
            ExprKind::Discard(inner) => self.statement(inner, !is_loop && !self.text(inner.span).starts_with('(')),
            _ => self.expr(part),
        };
        Kind::Other { children: parts.iter().map(lower).collect(), has_effects: true }
    }

    fn call(&mut self, span: Span, function: &'a Expr<'a>, arguments: &'a [Expr<'a>]) -> Kind {
        let mut lowered = Vec::from_iter(arguments.iter().map(|argument| self.expr(argument)));
        let (callee, receiver) = match (self.notes.calls.get(&span).copied(), &function.kind) {
            (Some((id, Some(receiver))), ExprKind::Field(base, _)) => {
                let (argument, implies_address) = self.receiver(base, receiver);
                lowered.insert(0, argument);
                let opening = self.next_token(function.span, "(").map_or(function.span, |it| function.span.to(it));
                let function = self.checker.items.syntax(self.functions[&id]).full_name();
                (self.callee(id), Some(Receiver { opening, function, implies_address }))
            }
            (Some((id, _)), _) => (self.callee(id), None),
            (None, ExprKind::Name(name)) if !self.notes.indirect_calls.contains(&span) => {
                if *name == "free" {
                    return Kind::Service(Service { pointers: lowered, ..Service::default() });
                }
                (if *name == "print" { Callee::Confined } else { Callee::Unknown }, None)
            }
            _ => {
                lowered.push(self.expr(function));
                (Callee::Unknown, None)
            }
        };
        Kind::Call(Call { callee, arguments: lowered, receiver })
    }

    /// A method's `self`, with the `&` or `*` that is implied, and whether that is an `&`.
    fn receiver(&mut self, base: &'a Expr<'a>, wanted: Type) -> (Node, bool) {
        let (inner, is_struct) = (self.place(base), self.notes.type_of(base).is_aggregate());
        match (is_struct, self.record_of(wanted)) {
            (true, None) => (Node::new(Kind::Address(inner.into()), base.span), true),
            (false, Some(record)) => {
                (Node { shape: Shape::Record(record), ..Node::new(Kind::Target(inner.into()), base.span) }, false)
            }
            _ => (inner, false),
        }
    }

    fn callee(&mut self, function: FunctionId) -> Callee {
        let Some(&item) = self.functions.get(&function) else { return Callee::Unknown };
        let module = &self.checker.modules[self.checker.items.module(item)];
        match (module.name.filter(|_| module.is_library), self.checker.items.syntax(item).name.text) {
            (None, _) => Callee::Own(self.parameters(function)),
            (Some("text"), "find") => Callee::Unknown,
            (Some("text" | "io"), _) => Callee::Confined,
            (Some("memory" | "sort"), _) => Callee::Bytes,
            _ => Callee::Unknown,
        }
    }

    fn token_within(&self, span: Span, text: &str) -> Option<Span> {
        self.next_token(Span { end: span.start, ..span }, text)
    }
}

/// Whether it has no effect of its own.
fn is_calculation(kind: &ExprKind) -> bool {
    use ExprKind::*;
    let is_leaf = matches!(kind, Integer(_) | Float(_) | Bool(_) | String(_) | Name(_) | SizeOf(_));
    is_leaf || matches!(kind, Array(_) | Struct(..) | Unary(..) | Logical(..) | If { .. })
}
