//! What each language must spell for itself.

use crate::unit::{Field, Record};

pub trait Dialect {
    /// The lines that define a part's type.
    fn define(&self, part: &PartType) -> Vec<String>;

    /// The lines of a function that puts an element together, or takes one apart.
    fn accessor(&self, accessor: &Accessor) -> Vec<String>;

    /// What stands before, between and after effects that take the place of one.
    fn sequence(&self, stands_alone: bool) -> [&'static str; 3];

    /// What stands around an index to make it an accessor's argument.
    fn index(&self, text: &str) -> [String; 2];

    /// What stands around the elements of an array's first value.
    fn list(&self) -> [&'static str; 2];

    /// What stands around the fields of a part's first value.
    fn record_value(&self, part: &PartType, is_empty: bool) -> [String; 2];

    /// What stands before one of those fields.
    fn label(&self, field: &Field) -> String;
}

pub struct PartType<'a> {
    pub name: String,
    pub fields: Vec<&'a Field>,
}

/// It takes a pointer to each part, an index, and if it stores then a value.
pub struct Accessor<'a> {
    pub name: &'a str,
    pub record: &'a Record,
    /// Each with the name of its parameter.
    pub parts: Vec<(&'a PartType<'a>, String)>,
    pub index: String,
    pub value: String,
    pub stores: bool,
}

impl PartType<'_> {
    /// Its only field, if no struct is around that.
    pub fn column(&self) -> Option<&Field> {
        match self.fields[..] {
            [only] if only.can_be_column() => Some(only),
            _ => None,
        }
    }
}

impl Accessor<'_> {
    /// Each field, with where it is copied to and from.
    pub fn copies(&self) -> impl Iterator<Item = (&Field, [String; 2])> {
        self.parts.iter().flat_map(move |(part, pointer)| {
            part.fields.iter().map(move |&field| {
                let selector = if part.column().is_some() { String::new() } else { format!(".{}", field.name) };
                let (apart, whole) =
                    (format!("{pointer}[{}]{selector}", self.index), format!("{}.{}", self.value, field.name));
                (field, if self.stores { [apart, whole] } else { [whole, apart] })
            })
        })
    }
}
