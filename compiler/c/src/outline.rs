//! The syntax tree as text.

use std::fmt::Debug;

use isakit_hir::Outline;

use crate::ast::*;
use crate::types::Int;

pub fn declaration(source: &Declaration) -> Outline {
    match source {
        Declaration::Names(base, names) => {
            let names = names.iter().map(|(name, value)| declarator(name, value.iter().map(initialiser)));
            Outline::new("declare", [specifiers(base)].into_iter().chain(names))
        }
        Declaration::Function(function) => {
            let head = [specifiers(&function.specifiers), declarator(&function.declarator, [])];
            let parameters = function.parameters.iter().map(declaration);
            Outline::new("function", head.into_iter().chain(parameters).chain([block(&function.body)]))
        }
        Declaration::Assembly(_) => Outline::new("asm", []),
        Declaration::StaticAssert(condition, _) => Outline::new("assert", [expr(condition)]),
    }
}

fn word(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn specifiers(source: &Specifiers) -> Outline {
    let tagged = |kind: &str, tag: Option<Name>| tag.map_or(kind.to_owned(), |tag| format!("{kind} {}", tag.text));
    let (label, children) = match &source.base {
        Base::Void => ("void".to_owned(), Vec::new()),
        &Base::Int { rank, signed } => (Int { rank, signed, width: 0 }.to_string(), Vec::new()),
        Base::Float(precision) => (precision.to_string(), Vec::new()),
        Base::VaList => ("va_list".to_owned(), Vec::new()),
        Base::Inferred => ("inferred".to_owned(), Vec::new()),
        Base::Typedef(name) => (name.text.to_owned(), Vec::new()),
        Base::TypeOf(inner) => ("typeof".to_owned(), vec![subject(inner)]),
        Base::Record(record) => {
            let label = tagged(if record.is_union { "union" } else { "struct" }, record.tag);
            (label, record.members.iter().flatten().map(member).collect())
        }
        Base::Enum(source) => {
            let enumerator = |(name, value): &(Name, Option<Expr>)| Outline::new(name.text, value.iter().map(expr));
            (tagged("enum", source.tag), source.enumerators.iter().flatten().map(enumerator).collect())
        }
    };
    let storage = source.storage.map_or(String::new(), |storage| word(storage) + " ");
    Outline::new(format!("{storage}{}{label}", source.qualifiers), children).at(source.at.span)
}

fn member(source: &Member) -> Outline {
    match source {
        Member::Names(base, names) => {
            let names = names.iter().map(|(name, width)| declarator(name, width.iter().map(expr)));
            Outline::new("member", [specifiers(base)].into_iter().chain(names))
        }
        Member::StaticAssert(condition, _) => Outline::new("assert", [expr(condition)]),
    }
}

/// Reads outwards from the name: `(x (array 3) pointer)` is an array of pointers.
fn declarator(source: &Declarator, value: impl IntoIterator<Item = Outline>) -> Outline {
    let derivations = source.derivations.iter().rev().map(|derivation| match derivation {
        Derivation::Pointer(qualifiers) => Outline::leaf(format!("{qualifiers}pointer")),
        Derivation::Array(length, _) => Outline::new("array", length.iter().map(expr)),
        Derivation::OldStyle(names) => Outline::new("parameters", names.iter().map(|name| Outline::leaf(name.text))),
        Derivation::Prototype { parameters, is_variadic } => {
            Outline::new("prototype", parameters.iter().map(type_name).chain(is_variadic.then(|| Outline::leaf("..."))))
        }
    });
    let value = value.into_iter().map(|value| Outline::new("=", [value]));
    Outline::new(source.name.map_or("_", |name| name.text), derivations.chain(value)).at(source.at.span)
}

fn type_name(source: &TypeName) -> Outline {
    Outline::new("type", [specifiers(&source.specifiers), declarator(&source.declarator, [])])
}

fn subject(source: &Subject) -> Outline {
    match source {
        Subject::Type(ty) => type_name(ty),
        Subject::Expr(inner) => expr(inner),
    }
}

fn initialiser(source: &Initialiser) -> Outline {
    let item = |item: &Item| match item.designators[..] {
        [] => initialiser(&item.value),
        _ => Outline::new("at", item.designators.iter().map(designator).chain([initialiser(&item.value)])),
    };
    match source {
        Initialiser::Expr(value) => expr(value),
        Initialiser::List(items, _) => Outline::new("list", items.iter().map(item)),
    }
}

fn designator(source: &Designator) -> Outline {
    match source {
        Designator::Member(name) => Outline::leaf(format!(".{}", name.text)),
        Designator::Index(index) => range("index", index),
    }
}

fn range(label: &str, source: &Range) -> Outline {
    Outline::new(label, [&source.low].into_iter().chain(&source.high).map(expr))
}

fn block(source: &Block) -> Outline {
    Outline::new("block", source.statements.iter().map(statement)).at(source.at.span)
}

fn statement(source: &Statement) -> Outline {
    statement_kind(&source.kind).at(source.at.span)
}

fn statement_kind(source: &StatementKind) -> Outline {
    match source {
        StatementKind::Empty => Outline::leaf("empty"),
        StatementKind::Declaration(inner) => declaration(inner),
        StatementKind::Expr(inner) => expr(inner),
        StatementKind::Block(inner) => block(inner),
        StatementKind::Labelled(labels, inner) => {
            let labels = labels.iter().map(|(label, _)| match label {
                Label::Named(name) => Outline::leaf(name.text),
                Label::Case(values) => range("case", values),
                Label::Default => Outline::leaf("default"),
            });
            Outline::new("label", labels.chain([statement(inner)]))
        }
        StatementKind::If { arms, otherwise } => {
            let arms = arms.iter().flat_map(|(condition, body)| [expr(condition), statement(body)]);
            Outline::new("if", arms.chain(otherwise.as_deref().map(statement)))
        }
        StatementKind::Switch(value, body) => Outline::new("switch", [expr(value), statement(body)]),
        StatementKind::For(source) => {
            let head = [
                source.start.as_ref().map(statement),
                source.condition.as_ref().map(expr),
                source.step.as_ref().map(expr),
            ];
            let head = head.map(|part| part.unwrap_or_else(|| Outline::leaf("empty")));
            Outline::new("for", head.into_iter().chain([statement(&source.body)]))
        }
        StatementKind::Do(body, condition) => Outline::new("do", [statement(body), expr(condition)]),
        StatementKind::Goto(name) => Outline::new("goto", [Outline::leaf(name.text)]),
        StatementKind::ComputedGoto(target) => Outline::new("goto", [expr(target)]),
        StatementKind::Break => Outline::leaf("break"),
        StatementKind::Continue => Outline::leaf("continue"),
        StatementKind::Return(value) => Outline::new("return", value.iter().map(expr)),
        StatementKind::Assembly(source) => {
            Outline::new("asm", source.outputs.iter().chain(&source.inputs).map(|operand| expr(&operand.value)))
        }
    }
}

fn expr(source: &Expr) -> Outline {
    expr_kind(&source.kind).at(source.at.span)
}

fn expr_kind(source: &ExprKind) -> Outline {
    let pair = |label: String, left, right| Outline::new(label, [expr(left), expr(right)]);
    match source {
        ExprKind::Name(text) | ExprKind::Number(text) | ExprKind::Character(text) => Outline::leaf(*text),
        ExprKind::String(pieces) => Outline::leaf(pieces.join(" ")),
        ExprKind::Unary(operator, operand) => Outline::new(word(operator), [expr(operand)]),
        ExprKind::Step { operator, is_postfix, target } => {
            Outline::new(format!("{}-{}", if *is_postfix { "post" } else { "pre" }, word(operator)), [expr(target)])
        }
        ExprKind::Binary(operator, left, right) => pair(word(operator), left, right),
        ExprKind::Logical(connective, left, right) => pair(format!("logical-{}", word(connective)), left, right),
        ExprKind::Assign(operator, target, value) => pair(operator.map_or(String::new(), word) + "=", target, value),
        ExprKind::Index(base, index) => pair("index".to_owned(), base, index),
        ExprKind::Conditional(condition, then, otherwise) => {
            Outline::new("?", [condition].into_iter().chain(then).chain([otherwise]).map(|part| expr(part)))
        }
        ExprKind::Comma(parts) => Outline::new("comma", parts.iter().map(expr)),
        ExprKind::Cast(ty, operand) => Outline::new("cast", [type_name(ty), expr(operand)]),
        ExprKind::CompoundLiteral(ty, value) => Outline::new("literal", [type_name(ty), initialiser(value)]),
        ExprKind::SizeOf(inner) => Outline::new("sizeof", [subject(inner)]),
        ExprKind::AlignOf(inner) => Outline::new("alignof", [subject(inner)]),
        ExprKind::Call(callee, arguments) => Outline::new("call", [&**callee].into_iter().chain(arguments).map(expr)),
        ExprKind::Member(base, name) => Outline::new("member", [expr(base), Outline::leaf(name.text)]),
        ExprKind::Generic(value, cases) => {
            let cases =
                cases.iter().map(|(ty, value)| Outline::new("case", ty.iter().map(type_name).chain([expr(value)])));
            Outline::new("generic", [expr(value)].into_iter().chain(cases))
        }
        ExprKind::Statements(inner) => block(inner),
        ExprKind::LabelAddress(name) => Outline::new("label-address", [Outline::leaf(name.text)]),
        ExprKind::VaArg(list, ty) => Outline::new("va_arg", [expr(list), type_name(ty)]),
        ExprKind::OffsetOf(ty, path) => {
            Outline::new("offsetof", [type_name(ty)].into_iter().chain(path.iter().map(designator)))
        }
        ExprKind::Compatible(types) => Outline::new("compatible", types.iter().map(type_name)),
    }
}
