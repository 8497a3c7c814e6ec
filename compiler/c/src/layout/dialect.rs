//! How C spells the parts of a struct.

use isakit_layout::unit::Field;
use isakit_layout::{Accessor, Dialect, PartType};

pub struct C;

impl Dialect for C {
    fn define(&self, part: &PartType) -> Vec<String> {
        let declare =
            |Field { declaration: [before, after], .. }: &Field, name: &str| format!("{before}{name}{after};");
        if let Some(field) = part.column() {
            return vec![format!("typedef {}", declare(field, &part.name))];
        }
        let members = part.fields.iter().map(|field| format!("    {}", declare(field, &field.name)));
        ["typedef struct {".to_owned()].into_iter().chain(members).chain([format!("}} {};", part.name)]).collect()
    }

    fn accessor(&self, accessor: &Accessor) -> Vec<String> {
        let Accessor { name, record, parts, index, value, stores } = accessor;
        let constant = if *stores { "" } else { "const " };
        let pointers = String::from_iter(parts.iter().map(|(part, name)| format!("{constant}{} *{name}, ", part.name)));
        let whole = &record.name;
        let (opening, ending) = match stores {
            true => (vec![format!("static inline void {name}({pointers}long {index}, {whole} {value}) {{")], None),
            false => (
                vec![
                    format!("static inline {whole} {name}({pointers}long {index}) {{"),
                    format!("    {whole} {value};"),
                ],
                Some(format!("    return {value};")),
            ),
        };
        let copies = accessor.copies().map(|(field, [to, from])| match field.is_array {
            true => format!("    __builtin_memcpy({to}, {from}, sizeof {to});"),
            false => format!("    {to} = {from};"),
        });
        opening.into_iter().chain(copies).chain(ending).chain(["}".to_owned()]).collect()
    }

    fn sequence(&self, _: bool) -> [&'static str; 3] {
        ["", ", ", ""]
    }

    fn index(&self, text: &str) -> [String; 2] {
        if text.contains(',') { ["(", ")"] } else { ["", ""] }.map(str::to_owned)
    }

    fn list(&self) -> [&'static str; 2] {
        ["{", "}"]
    }

    fn record_value(&self, _: &PartType, is_empty: bool) -> [String; 2] {
        if is_empty { ["{0", "}"] } else { ["{ ", " }"] }.map(str::to_owned)
    }

    fn label(&self, field: &Field) -> String {
        format!(".{} = ", field.name)
    }
}
