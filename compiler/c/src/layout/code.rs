//! Statements and expressions.

use isakit_layout::unit::{Kind, Member, Node, Operator, Shape};

use super::{Lowering, record_of};
use crate::ast::{Block, Expr, ExprKind, Name, Statement, StatementKind, Subject, TypeName, Unary};

impl<'a> Lowering<'a, '_> {
    /// If it `has_value`, that is its last statement's.
    pub(super) fn block(&mut self, block: &Block<'a>, has_value: bool) -> Node {
        let lower = |(index, statement)| self.statement(statement, has_value && index + 1 == block.statements.len());
        let children = block.statements.iter().enumerate().map(lower).collect();
        Node::statements(children, block.at.span)
    }

    fn statement(&mut self, statement: &Statement<'a>, has_value: bool) -> Node {
        let children = match &statement.kind {
            StatementKind::Empty | StatementKind::Goto(_) | StatementKind::Break | StatementKind::Continue => {
                Vec::new()
            }
            StatementKind::Declaration(declaration) => return self.declaration(declaration, None),
            StatementKind::Expr(expr) => return if has_value { self.expr(expr) } else { self.effect(expr) },
            StatementKind::Block(block) => return self.block(block, false),
            StatementKind::Labelled(_, inner) => return self.statement(inner, has_value),
            StatementKind::If { arms, otherwise } => {
                let arms = arms.iter().flat_map(|(test, body)| [self.test(test), self.statement(body, false)]);
                let mut children = Vec::from_iter(arms);
                children.extend(otherwise.as_ref().map(|body| self.statement(body, false)));
                children
            }
            StatementKind::Switch(subject, body) => vec![self.expr(subject), self.statement(body, false)],
            StatementKind::For(parts) => {
                let start = parts.start.as_ref().map(|start| match &start.kind {
                    StatementKind::Declaration(declaration) => self.declaration(declaration, Some(statement.at.span)),
                    _ => self.statement(start, false),
                });
                let condition = parts.condition.as_ref().map(|condition| self.test(condition));
                let step = parts.step.as_ref().map(|step| self.effect(step));
                [start, condition, step, Some(self.statement(&parts.body, false))].into_iter().flatten().collect()
            }
            StatementKind::Do(body, condition) => vec![self.statement(body, false), self.test(condition)],
            StatementKind::ComputedGoto(value) => vec![self.expr(value)],
            StatementKind::Return(value) => value.iter().map(|value| self.expr(value)).collect(),
            StatementKind::Assembly(assembly) => {
                let kind = self.opaque(assembly.outputs.iter().chain(&assembly.inputs).map(|operand| &operand.value));
                return self.node(kind, statement.at.span);
            }
        };
        Node::statements(children, statement.at.span)
    }

    fn effect(&mut self, expr: &Expr<'a>) -> Node {
        let inner = match &expr.kind {
            ExprKind::Comma(parts) => {
                let children = parts.iter().map(|part| self.effect(part)).collect();
                return Node::statements(children, expr.at.span);
            }
            ExprKind::Call(callee, arguments) => {
                let kind = self.call(callee, arguments, true);
                self.node(kind, expr.at.span)
            }
            _ => self.expr(expr),
        };
        self.node(Kind::Discard { inner: inner.into(), stands_alone: false }, expr.at.span)
    }

    fn test(&mut self, expr: &Expr<'a>) -> Node {
        let inner = self.boxed(expr);
        self.node(Kind::Test(inner), expr.at.span)
    }

    fn boxed(&mut self, expr: &Expr<'a>) -> Box<Node> {
        self.expr(expr).into()
    }

    pub(super) fn opaque<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr<'a>>) -> Kind
    where
        'a: 'e,
    {
        Kind::Opaque(operands.into_iter().map(|operand| self.expr(operand)).collect())
    }

    pub(super) fn expr(&mut self, expr: &Expr<'a>) -> Node {
        let (ty, kind) = (self.notes.type_of(expr), self.kind(expr));
        let shape = match ty {
            Some(ty) if ty.is_arithmetic() => Shape::Number,
            Some(ty) if ty.is_array() => Shape::Array,
            _ => ty.and_then(record_of).map_or(Shape::Other, Shape::Record),
        };
        // The parentheses around a comparison may be a macro's, as in `assert`.
        let span = match &kind {
            Kind::Binary(Operator::Equal | Operator::NotEqual, left, right) if left.span.file == right.span.file => {
                left.span.to(right.span)
            }
            _ => expr.at.span,
        };
        let is_volatile = ty.is_some_and(|ty| ty.qualifiers.is_volatile);
        Node { shape, is_volatile, ..self.node(kind, span) }
    }

    fn kind(&mut self, expr: &Expr<'a>) -> Kind {
        let children = match &expr.kind {
            ExprKind::Name(_) => {
                let noted = self.notes.mentions.remove(&std::ptr::from_ref(expr));
                match noted.and_then(|(identity, name)| self.mention(identity, name)) {
                    Some(mention) => return Kind::Variable(mention),
                    None => Vec::new(),
                }
            }
            ExprKind::Number("0") => return Kind::Null,
            ExprKind::Unary(Unary::Dereference, pointer) => return Kind::Target(self.boxed(pointer)),
            ExprKind::Unary(Unary::Address, place) => return Kind::Address(self.boxed(place)),
            ExprKind::Unary(Unary::Not, operand) => vec![self.test(operand)],
            ExprKind::Unary(_, operand) => vec![self.expr(operand)],
            ExprKind::Step { target, .. } => return Kind::Update(self.boxed(target), None),
            ExprKind::Binary(operator, left, right) => {
                return Kind::Binary(*operator, self.boxed(left), self.boxed(right));
            }
            ExprKind::Logical(_, left, right) => vec![self.test(left), self.test(right)],
            ExprKind::Assign(None, target, value) => return Kind::Assign(self.boxed(target), self.boxed(value)),
            ExprKind::Assign(_, target, value) => return Kind::Update(self.boxed(target), Some(self.boxed(value))),
            ExprKind::Conditional(test, Some(then), otherwise) => {
                vec![self.test(test), self.expr(then), self.expr(otherwise)]
            }
            ExprKind::Conditional(first, None, otherwise) => vec![self.expr(first), self.expr(otherwise)],
            ExprKind::Comma(parts) => {
                let lower = |(index, part)| if index + 1 < parts.len() { self.effect(part) } else { self.expr(part) };
                parts.iter().enumerate().map(lower).collect()
            }
            ExprKind::Cast(ty, operand) => return self.cast(expr, ty, operand),
            ExprKind::CompoundLiteral(_, value) => vec![self.initialiser(value)],
            ExprKind::SizeOf(subject) => match &**subject {
                Subject::Expr(subject) => return Kind::Size(self.boxed(subject)),
                Subject::Type(ty) => {
                    return self.type_node(ty, 0).map_or(plain(Vec::new()), |ty| Kind::Size(ty.into()));
                }
            },
            ExprKind::Call(callee, arguments) => return self.call(callee, arguments, false),
            ExprKind::Index(base, index) => return Kind::Index(self.boxed(base), self.boxed(index)),
            ExprKind::Member(base, name) => return self.member(base, *name),
            ExprKind::Generic(subject, cases) => return self.opaque(cases.iter().map(|it| &it.1).chain([&**subject])),
            ExprKind::Statements(block) => vec![self.block(block, true)],
            ExprKind::VaArg(list, _) => return self.opaque([&**list]),
            _ => Vec::new(),
        };
        plain(children)
    }

    fn member(&mut self, base: &Expr<'a>, name: Name<'a>) -> Kind {
        // The parser gives the `*` that `->` stands for no text of its own.
        let (base, through_pointer) = match &base.kind {
            ExprKind::Unary(Unary::Dereference, pointer) if pointer.at.span == base.at.span => (&**pointer, true),
            _ => (base, false),
        };
        let selector = self.text.selector(name, if through_pointer { "->" } else { "." });
        Kind::Member(Member { base: self.expr(base), name: name.text.into(), selector, through_pointer }.into())
    }

    fn cast(&mut self, whole: &Expr<'a>, ty: &TypeName<'a>, operand: &Expr<'a>) -> Kind {
        let (result, mut inner) = (self.notes.type_of(whole), self.expr(operand));
        match (&mut inner.kind, self.type_node(ty, 1)) {
            (Kind::Null, None) if result.is_some_and(|result| result.is_pointer()) => Kind::Null,
            (Kind::Service(service), Some(ty)) if service.allocates => {
                service.sizes.push(ty);
                inner.kind
            }
            (Kind::Variable(_), _) if result.is_some_and(|result| result.is_void()) => Kind::Test(inner.into()),
            _ => Kind::Cast(inner.into()),
        }
    }

    /// The name of a struct, in a type that derives from it in so many steps.
    fn type_node(&self, ty: &TypeName<'a>, steps: usize) -> Option<Node> {
        let (record, span) = self.named_record(&ty.specifiers).filter(|_| ty.declarator.derivations.len() == steps)?;
        Some(Node { shape: Shape::Record(record), ..self.node(Kind::Type(record), span) })
    }
}

fn plain(children: Vec<Node>) -> Kind {
    Kind::Other { children, has_effects: false }
}
