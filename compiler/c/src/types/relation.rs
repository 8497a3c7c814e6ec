//! Which types are compatible, and how types are written in messages.

use std::fmt::{self, Display, Formatter};

use super::{Kind, Length, Precision, Qualifiers, Signature, Spelling, SpellingId, Type, Types};

impl Types<'_> {
    pub fn are_compatible(&self, left: Type, right: Type) -> bool {
        left.qualifiers == right.qualifiers
            && match (left.kind, right.kind) {
                (Kind::Int(first), Kind::Int(second)) => {
                    first == second && self.enumeration(left).zip(self.enumeration(right)).is_none_or(|(a, b)| a == b)
                }
                (left, right) if left == right => true,
                (Kind::Array(_, Length::Fixed(left)), Kind::Array(_, Length::Fixed(right))) if left != right => false,
                (Kind::Pointer(left), Kind::Pointer(right)) | (Kind::Array(left, _), Kind::Array(right, _)) => {
                    self.are_compatible(self[left], self[right])
                }
                (Kind::Function(left), Kind::Function(right)) => {
                    self.signatures_agree(&self.signatures[left], &self.signatures[right])
                }
                _ => false,
            }
    }

    fn enumeration(&self, ty: Type) -> Option<SpellingId> {
        match self.spellings[ty.spelling?] {
            Spelling::Typedef(_, meaning) => self.enumeration(meaning),
            Spelling::Enum(..) => ty.spelling,
        }
    }

    fn signatures_agree(&self, left: &Signature, right: &Signature) -> bool {
        let are_same = |(&left, &right): (&Type, &Type)| self.are_compatible(left.unqualified(), right.unqualified());
        are_same((&left.result, &right.result))
            && (!left.has_prototype
                || !right.has_prototype
                || left.is_variadic == right.is_variadic
                    && left.parameters.len() == right.parameters.len()
                    && left.parameters.iter().zip(right.parameters.iter()).all(are_same))
    }

    /// Of two compatible types, the one that says more.
    pub fn composite(&self, earlier: Type, later: Type) -> Type {
        if self.detail(earlier) > self.detail(later) { earlier } else { later }
    }

    fn detail(&self, ty: Type) -> usize {
        match ty.kind {
            Kind::Pointer(target) => self.detail(self[target]),
            Kind::Array(element, length) => usize::from(length != Length::Unknown) + self.detail(self[element]),
            Kind::Function(id) => self.signatures[id].has_prototype.into(),
            _ => 0,
        }
    }

    pub fn show(&self, ty: Type) -> String {
        self.declare(ty, String::new())
    }

    fn declare(&self, ty: Type, inner: String) -> String {
        let qualifiers = ty.qualifiers;
        let grouped = || if inner.starts_with('*') { format!("({inner})") } else { inner.clone() };
        let base = match ty.kind {
            Kind::Pointer(target) => return self.declare(self[target], format!("*{qualifiers}{inner}")),
            Kind::Array(element, length) => {
                let length = if let Length::Fixed(length) = length { length.to_string() } else { String::new() };
                return self.declare(self[element], format!("{}[{length}]", grouped()));
            }
            Kind::Function(id) => {
                let signature = &self.signatures[id];
                let mut parameters = Vec::from_iter(signature.parameters.iter().map(|&ty| self.show(ty)));
                parameters.extend(signature.is_variadic.then(|| "...".to_owned()));
                parameters.extend((signature.has_prototype && parameters.is_empty()).then(|| "void".to_owned()));
                return self.declare(signature.result, format!("{}({})", grouped(), parameters.join(", ")));
            }
            Kind::Void => "void".to_owned(),
            Kind::Int(int) => int.to_string(),
            Kind::Float(precision) => precision.to_string(),
            Kind::Record(id) => {
                let record = &self.records[id];
                format!("{} {}", if record.is_union { "union" } else { "struct" }, record.tag.unwrap_or("{...}"))
            }
        };
        format!("{qualifiers}{base} {inner}").trim_end().to_owned()
    }
}

/// Each with a space after it.
impl Display for Qualifiers {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.is_const { "const " } else { "" }, if self.is_volatile { "volatile " } else { "" })
    }
}

impl Display for Precision {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(["float", "double", "long double"][*self as usize])
    }
}
