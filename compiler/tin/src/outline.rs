//! The syntax tree as text.

use std::fmt::{self, Display, Formatter};

use isakit_hir::Outline;
use isakit_ir::Linkage;

use crate::ast::{Connective, Expr, ExprKind, File, Item, ItemKind, Name, Type, TypeKind, Variable, spelling};

impl File<'_> {
    /// Each item, with its name.
    pub fn outlines(&self) -> Vec<(String, Outline)> {
        self.items.iter().map(|each| (each.name.text.to_owned(), item(each))).collect()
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
        }
    }
}

fn item(item: &Item) -> Outline {
    let name = item.name.text;
    let typed = |(name, ty): &(Name, Type)| format!("{}: {ty}", name.text);
    let outline = match &item.kind {
        ItemKind::Function(function) => {
            let params = function.params.iter().map(typed).collect::<Vec<_>>().join(", ");
            let result = function.result.as_ref().map_or(String::new(), |ty| format!(" -> {ty}"));
            Outline::new(format!("fun {name}({params}){result}"), function.body.iter().map(expression))
        }
        ItemKind::Variable(variable) => {
            Outline::new(declaration(name, variable), variable.value.iter().map(expression))
        }
        ItemKind::Struct(fields) => Outline::new(format!("struct {name}"), fields.iter().map(typed).map(Outline::leaf)),
        ItemKind::Alias(ty) => Outline::leaf(format!("type {name} = {ty}")),
        ItemKind::Invalid => Outline::leaf("invalid"),
    };
    match item.linkage {
        Linkage::Internal => outline,
        Linkage::Export => Outline::new("export", [outline]),
        Linkage::Import => Outline::new("extern", [outline]),
    }
}

fn declaration(name: &str, variable: &Variable) -> String {
    let ty = variable.ty.as_ref().map_or(String::new(), |ty| format!(": {ty}"));
    format!("{} {name}{ty}", if variable.constant { "const" } else { "var" })
}

fn expression(expr: &Expr) -> Outline {
    let label = match &expr.kind {
        ExprKind::Integer(value) => value.to_string(),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::String(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        ExprKind::Null => "null".into(),
        ExprKind::Name(name) => (*name).into(),
        ExprKind::Array(_) => "array".into(),
        ExprKind::Struct(name, fields) => {
            let fields =
                fields.iter().map(|(field, value)| Outline::new(format!(".{}", field.text), [expression(value)]));
            return Outline::new(name.text, fields);
        }
        ExprKind::SizeOf(ty) => format!("sizeof({ty})"),
        ExprKind::Unary(operator, _) => operator.spelling().into(),
        ExprKind::Binary(operator, ..) => spelling(*operator).into(),
        ExprKind::Logical(Connective::And, ..) => "&&".into(),
        ExprKind::Logical(Connective::Or, ..) => "||".into(),
        ExprKind::Cast(_, ty) => format!("as {ty}"),
        ExprKind::Call(name, _) => format!("{}()", name.text),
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
