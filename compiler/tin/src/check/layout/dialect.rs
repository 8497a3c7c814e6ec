//! How Tin spells the parts of a struct.

use isakit_layout::text::is_word_character;
use isakit_layout::unit::Field;
use isakit_layout::{Accessor, Dialect, PartType};

pub struct Tin {
    /// An integer type that is as wide as a pointer.
    pub index: &'static str,
}

impl Dialect for Tin {
    fn define(&self, part: &PartType) -> Vec<String> {
        if let Some(field) = part.column() {
            return vec![format!("type {} = {};", part.name, field.declaration[1])];
        }
        let fields = part.fields.iter().map(|field| format!("    {}: {},", field.name, field.declaration[1]));
        [format!("struct {} {{", part.name)].into_iter().chain(fields).chain(["}".to_owned()]).collect()
    }

    fn accessor(&self, accessor: &Accessor) -> Vec<String> {
        let Accessor { name, record, parts, index, value, stores } = accessor;
        let pointers = String::from_iter(parts.iter().map(|(part, name)| format!("{name}: *{}, ", part.name)));
        let (start, whole) = (format!("fun {name}({pointers}{index}: {}", self.index), &record.name);
        let (opening, ending) = match stores {
            true => (vec![format!("{start}, {value}: {whole}) {{")], None),
            false => (
                vec![format!("{start}) -> {whole} {{"), format!("    var {value}: {whole};")],
                Some(format!("    {value}")),
            ),
        };
        let copies = accessor.copies().map(|(_, [to, from])| format!("    {to} = {from};"));
        opening.into_iter().chain(copies).chain(ending).chain(["}".to_owned()]).collect()
    }

    fn sequence(&self, stands_alone: bool) -> [&'static str; 3] {
        // Bare braces would end the statement, and so part an `if` from its `else`.
        if stands_alone { ["", "; ", ""] } else { ["({ ", "; ", "; })"] }
    }

    fn index(&self, text: &str) -> [String; 2] {
        let [before, after] = if text.chars().all(is_word_character) { ["", ""] } else { ["(", ")"] };
        [before.to_owned(), format!("{after} as {}", self.index)]
    }

    fn list(&self) -> [&'static str; 2] {
        ["[", "]"]
    }

    fn record_value(&self, part: &PartType, is_empty: bool) -> [String; 2] {
        let gap = if is_empty { "" } else { " " };
        [format!("{} {{{gap}", part.name), format!("{gap}}}")]
    }

    fn label(&self, field: &Field) -> String {
        format!("{}: ", field.name)
    }
}
