//! The syntax tree as text.

use std::fmt::{self, Display, Formatter};

use isakit_hir::Outline;
use isakit_ir::Linkage;

use crate::ast::{
    Connective, Expr, ExprKind, File, Function, Import, Item, ItemKind, Name, Path, Type, TypeKind, Variable, spelling,
};

impl File<'_> {
    /// Each item, with its name.
    pub fn outlines(&self) -> Vec<(String, Outline)> {
        self.items.iter().map(|each| (each.full_name(), item(each))).collect()
    }
}

impl Item<'_> {
    /// A method's name follows its struct's.
    pub(crate) fn full_name(&self) -> String {
        Path { module: self.owner, name: self.name }.to_string()
    }
}

impl Display for Path<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.module.iter().try_for_each(|module| write!(out, "{}.", module.text))?;
        write!(out, "{}", self.name.text)
    }
}

impl Display for File<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.items.iter().try_for_each(|each| writeln!(out, "{}", item(each)))
    }
}

impl Display for Type<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.kind {
            TypeKind::Named(name) => write!(out, "{name}"),
            TypeKind::Pointer { to, volatile } => write!(out, "*{}{to}", if *volatile { "volatile " } else { "" }),
            TypeKind::Array(element, length) => write!(out, "[{element}; {}]", expression(length)),
            TypeKind::Function { params, result } => {
                write!(out, "fun{}", signature(params.iter().map(Type::to_string), result.as_ref()))
            }
        }
    }
}

/// `(params) -> result`.
pub(crate) fn signature(params: impl Iterator<Item = String>, result: Option<impl Display>) -> String {
    format!("({}){}", Vec::from_iter(params).join(", "), result.map_or(String::new(), |ty| format!(" -> {ty}")))
}

fn typed((name, ty): &(Name, Type)) -> String {
    format!("{}: {ty}", name.text)
}

fn function(head: &str, function: &Function) -> Outline {
    let signature = signature(function.params.iter().map(typed), function.result.as_ref());
    Outline::new(format!("{head}{signature}"), function.body.iter().map(expression))
}

fn item(item: &Item) -> Outline {
    let name = &item.full_name();
    let outline = match &item.kind {
        ItemKind::Function(syntax) => function(&format!("fun {name}"), syntax),
        ItemKind::Variable(variable) => {
            Outline::new(declaration(name, variable), variable.value.iter().map(expression))
        }
        ItemKind::Struct(fields) => Outline::new(format!("struct {name}"), fields.iter().map(typed).map(Outline::leaf)),
        ItemKind::Alias(ty) => Outline::leaf(format!("type {name} = {ty}")),
        ItemKind::Import(Import { path, is_library: true, .. }) => Outline::leaf(format!("import {path} as {name}")),
        ItemKind::Import(Import { path, .. }) => Outline::leaf(format!("import {path:?} as {name}")),
        ItemKind::Invalid => Outline::leaf("invalid"),
    };
    let outline = outline.at(item.name.span);
    let outline = match item.linkage {
        Linkage::Internal => outline,
        Linkage::Export => return Outline::new("export", [outline]),
        Linkage::Import => Outline::new("extern", [outline]),
    };
    if item.is_public { Outline::new("pub", [outline]) } else { outline }
}

fn declaration(name: &str, variable: &Variable) -> String {
    let ty = variable.ty.as_ref().map_or(String::new(), |ty| format!(": {ty}"));
    format!("{} {name}{ty}", if variable.constant { "const" } else { "var" })
}

fn expression(expr: &Expr) -> Outline {
    unplaced(expr).at(expr.span)
}

fn unplaced(expr: &Expr) -> Outline {
    let label = match &expr.kind {
        ExprKind::Integer(value) => value.to_string(),
        ExprKind::Float(value) => format!("{:?}", value.double),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::String(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        ExprKind::Null => "null".into(),
        ExprKind::Name(name) => (*name).into(),
        ExprKind::Array(_) => "array".into(),
        ExprKind::Struct(name, fields) => {
            let fields =
                fields.iter().map(|(field, value)| Outline::new(format!(".{}", field.text), [expression(value)]));
            return Outline::new(name.to_string(), fields);
        }
        ExprKind::Function(syntax) => return function("fun", syntax),
        ExprKind::NewZeroed(ty) => format!("new {ty}"),
        ExprKind::NewValue(..) => "new".into(),
        ExprKind::SizeOf(ty) => format!("sizeof({ty})"),
        ExprKind::Unary(operator, _) => operator.spelling().into(),
        ExprKind::Binary(operator, ..) => spelling(*operator).into(),
        ExprKind::Logical(Connective::And, ..) => "&&".into(),
        ExprKind::Logical(Connective::Or, ..) => "||".into(),
        ExprKind::Cast(_, ty) => format!("as {ty}"),
        ExprKind::Call(callee, args) if let ExprKind::Name(name) = callee.kind => {
            return Outline::new(format!("{name}()"), args.iter().map(expression));
        }
        ExprKind::Call(..) => "call".into(),
        ExprKind::Index(..) => "index".into(),
        ExprKind::Field(_, name) => format!(".{}", name.text),
        ExprKind::Assign(operator, ..) => format!("{}=", operator.map_or("", spelling)),
        ExprKind::Declare(name, variable) => declaration(name.text, variable),
        ExprKind::Discard(_) => ";".into(),
        ExprKind::Block(_) => "block".into(),
        ExprKind::If { .. } => "if".into(),
        ExprKind::Loop { step: Some(_), .. } => "for".into(),
        ExprKind::Loop { condition: Some(_), .. } => "while".into(),
        ExprKind::Loop { .. } => "loop".into(),
        ExprKind::Break(_) => "break".into(),
        ExprKind::Continue => "continue".into(),
        ExprKind::Return(_) => "return".into(),
        ExprKind::Invalid => "invalid".into(),
    };
    let mut children = Vec::new();
    expr.kind.for_each_child(|child| children.push(expression(child)));
    Outline::new(label, children)
}
