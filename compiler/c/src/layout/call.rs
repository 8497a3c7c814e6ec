//! Calls, and what the library's functions do with a pointer.

use isakit_hir::Operator;
use isakit_layout::unit::{Call, Callee, Kind, Service};

use super::Lowering;
use crate::ast::{Expr, ExprKind, Subject};

const CONFINED: [&str; 15] = [
    "printf", "fprintf", "sprintf", "snprintf", "scanf", "fscanf", "sscanf", "puts", "fputs", "strlen", "strcmp",
    "strncmp", "atoi", "atol", "atof",
];
/// These return a pointer that they were given.
const CONFINED_IF_UNUSED: [&str; 5] = ["strcpy", "strncpy", "strcat", "strncat", "fgets"];
const BYTEWISE: [&str; 10] =
    ["memcpy", "memmove", "memcmp", "memset", "memchr", "fread", "fwrite", "qsort", "bsearch", "realloc"];

impl<'a> Lowering<'a, '_> {
    pub(super) fn call(&mut self, function: &Expr<'a>, arguments: &[Expr<'a>], is_unused: bool) -> Kind {
        // The checker takes no note of a name that it calls directly.
        let (ExprKind::Name(name), None) = (&function.kind, self.notes.type_of(function)) else {
            let children = [function].into_iter().chain(arguments).map(|it| self.expr(it)).collect();
            return Kind::Other { children, has_effects: true };
        };
        let plain = name.trim_start_matches("__builtin_");
        let shows_address = |it: &Expr| matches!(&it.kind, ExprKind::String(text) if text.concat().contains("%p"));
        let callee = match self.functions.get(name).cloned() {
            Some((_, parameters)) => Callee::Own(parameters),
            None if (self.neighbours.define)(name) || arguments.iter().any(shows_address) => Callee::Unknown,
            None if let Some(service) = self.service(plain, arguments) => return Kind::Service(service),
            None if CONFINED.contains(&plain) || is_unused && CONFINED_IF_UNUSED.contains(&plain) => Callee::Confined,
            None if BYTEWISE.contains(&plain) => Callee::Bytes,
            // It gives one of its operands as a place.
            None if plain == "choose_expr" => return self.opaque(arguments),
            None => Callee::Unknown,
        };
        Kind::Call(Call { callee, arguments: arguments.iter().map(|it| self.expr(it)).collect(), receiver: None })
    }

    fn service(&mut self, name: &str, arguments: &[Expr<'a>]) -> Option<Service> {
        let (pointers, amounts) = match (name, arguments) {
            ("free", [pointer]) => return Some(Service { pointers: vec![self.expr(pointer)], ..Service::default() }),
            ("malloc", [_]) | ("calloc", [_, _]) => (&[][..], arguments),
            ("realloc", [_, _]) => arguments.split_at(1),
            ("memset", [_, Expr { kind: ExprKind::Number("0"), .. }, _]) => (&arguments[..1], &arguments[2..]),
            _ => return None,
        };
        let (sizes, counts): (Vec<_>, Vec<_>) =
            amounts.iter().flat_map(factors).partition(|it| self.is_struct_size(it));
        let allocates = name != "memset";
        // One struct is not an array.
        if sizes.len() != 1 || allocates && counts.is_empty() {
            return None;
        }
        let [pointers, sizes, counts] = [Vec::from_iter(pointers), sizes, counts]
            .map(|operands| operands.into_iter().map(|operand| self.expr(operand)).collect());
        Some(Service { pointers, sizes, counts, allocates, can_fail: allocates })
    }

    fn is_struct_size(&self, expr: &Expr<'a>) -> bool {
        let ExprKind::SizeOf(subject) = &expr.kind else { return false };
        match &**subject {
            Subject::Type(ty) => ty.declarator.derivations.is_empty() && self.named_record(&ty.specifiers).is_some(),
            Subject::Expr(place) => self.notes.type_of(place).is_some_and(|ty| self.types.innermost(ty).is_record()),
        }
    }
}

fn factors<'e, 'a>(expr: &'e Expr<'a>) -> Vec<&'e Expr<'a>> {
    match &expr.kind {
        ExprKind::Binary(Operator::Multiply, left, right) => [factors(left), factors(right)].concat(),
        _ => vec![expr],
    }
}
