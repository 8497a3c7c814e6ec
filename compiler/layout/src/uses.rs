//! The uses of an array that can be rewritten, each with the ranges of text that it needs.

use isakit_source::Span;

use crate::unit::{Definition, Form, Mention, Receiver, VariableId};

#[derive(Clone, PartialEq, Eq)]
pub enum Use {
    Field {
        root: Mention,
        field: usize,
        selector: Span,
        through_pointer: bool,
    },
    /// A whole element is read, or is given `value`.
    Element {
        span: Span,
        pointer: Template,
        index: Option<Span>,
        value: Option<Span>,
    },
    /// Any one part gives the same answer, as in a comparison of pointers.
    AnyPart(Hole),
    /// A pointer is tested for being null.
    Test(Mention),
    EachPart(Template, Joint),
}

/// A range of text that has a version for each part.
#[derive(Clone, PartialEq, Eq)]
pub struct Template {
    pub span: Span,
    pub holes: Vec<Hole>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Hole {
    Name(Span),
    Type(Span),
    /// For each element, where the values of its fields are.
    Table(Span, Vec<Vec<(usize, Span)>>),
    /// An address in `array` that is worked out only for the first part. The others follow from where `target` is then.
    Once {
        value: Span,
        array: Span,
        target: Span,
    },
}

/// What holds the versions together.
#[derive(Clone, PartialEq, Eq)]
pub enum Joint {
    Effects {
        stands_alone: bool,
    },
    Arguments,
    Receiver {
        receiver: Receiver,
        is_last: bool,
    },
    /// A comparison with null, which holds if it does for any part, or else only if it does for all.
    Comparison {
        any: bool,
    },
    /// An assignment to this name, whose value is tested for being null.
    Tested(Span),
}

pub struct Declared {
    pub span: Span,
    pub head: Option<Span>,
    pub ty: Option<Span>,
    pub form: Form,
    pub definition: Option<Definition>,
    pub declarators: Vec<(Option<VariableId>, Template)>,
}

/// A place that reads or writes one field, or with none all.
pub struct Touch {
    pub variable: VariableId,
    pub field: Option<usize>,
    pub span: Span,
}

impl Hole {
    pub fn span(&self) -> Span {
        let (Hole::Name(span) | Hole::Type(span) | Hole::Table(span, _) | Hole::Once { value: span, .. }) = self;
        *span
    }
}

impl Use {
    /// Where its text is. A macro may make several uses of one text.
    pub fn span(&self) -> Span {
        match self {
            Use::Field { root, .. } | Use::Test(root) => root.span,
            Use::Element { span, .. } | Use::EachPart(Template { span, .. }, _) => *span,
            Use::AnyPart(hole) => hole.span(),
        }
    }
}
