//! Values as text.

use isakit_ops::mask;

use crate::dwarf::{Kind, Style};
use crate::value::{Source, Unreadable, Value};
use crate::{Result, View, fail};

/// So many scalars of one value are read, and so many characters of a string.
const MAX_SCALARS: usize = 200;
const MIN_REPEATS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Natural,
    Hexadecimal,
    Signed,
    Unsigned,
    Binary,
    Character,
}

impl Format {
    /// From gdb's letter.
    pub fn parse(letter: &str) -> Result<Format> {
        Ok(match letter {
            "" => Format::Natural,
            "x" => Format::Hexadecimal,
            "d" => Format::Signed,
            "u" => Format::Unsigned,
            "t" => Format::Binary,
            "c" => Format::Character,
            _ => return fail(format!("there is no format `{letter}`; the formats are x, d, u, t and c")),
        })
    }
}

struct Shower<'a> {
    view: View<'a>,
    format: Format,
    budget: usize,
}

impl View<'_> {
    pub(crate) fn show(self, value: &Value, format: Format) -> String {
        Shower { view: self, format, budget: MAX_SCALARS }.value(value)
    }
}

impl Shower<'_> {
    fn value(&mut self, value: &Value) -> String {
        match &value.ty.kind {
            _ if value.is_missing() => format!("<{}>", Unreadable::OptimisedOut),
            Kind::Array { element, count: Some(count) } if element.bits > 0 => {
                let elements = (0..*count).map(|index| value.part(element.clone(), index.saturating_mul(element.bits)));
                let shown = self.each(elements, Shower::value);
                let runs = shown.chunk_by(PartialEq::eq).flat_map(|run| match run.len() {
                    count @ MIN_REPEATS.. => vec![format!("{} <{count} times>", run[0])],
                    _ => run.to_vec(),
                });
                format!("[{}]", Vec::from_iter(runs).join(", "))
            }
            Kind::Record(fields) => {
                let shown = self.each(fields.iter(), |shower, field| {
                    let shown = shower.value(&value.part(field.ty.clone(), field.offset));
                    if field.name.is_empty() { shown } else { format!("{}: {shown}", field.name) }
                });
                format!("{{{}}}", shown.join(", "))
            }
            Kind::Array { .. } => "[...]".into(),
            Kind::Opaque => format!("<{}>", value.ty.name),
            _ => {
                value.bits(self.view.stepper).map_or_else(|cause| format!("<{cause}>"), |bits| self.scalar(value, bits))
            }
        }
    }

    /// Shows as many parts as the budget allows.
    fn each<T>(&mut self, parts: impl Iterator<Item = T>, show: impl Fn(&mut Self, &T) -> String) -> Vec<String> {
        let mut shown = Vec::new();
        for part in parts {
            let Some(budget) = self.budget.checked_sub(1) else {
                shown.push("...".into());
                break;
            };
            self.budget = budget;
            shown.push(show(self, &part));
        }
        shown
    }

    fn scalar(&self, value: &Value, bits: u128) -> String {
        let width =
            if let Kind::Integer { width, .. } = value.ty.kind { width } else { value.ty.bits.clamp(1, 128) as u32 };
        let (bits, number) = (bits & mask(width), value.extend(bits));
        match (self.format, &value.ty.kind) {
            (Format::Hexadecimal, _) if width == 128 && number < 0 => format!("-{:#x}", number.unsigned_abs()),
            (Format::Hexadecimal, _) => format!("{bits:#x}"),
            (Format::Binary, _) => format!("{bits:#b}"),
            (Format::Signed, _) => isakit_ops::to_signed(bits, width).to_string(),
            (Format::Unsigned, _) => bits.to_string(),
            (Format::Character, _) | (_, Kind::Integer { style: Style::Character, .. })
                if (32..127).contains(&number) =>
            {
                format!("{number} '{}'", (bits as u8).escape_ascii())
            }
            (_, Kind::Float) if width == 32 => format!("{:?}", f32::from_bits(bits as u32)),
            (_, Kind::Float) => format!("{:?}", f64::from_bits(bits as u64)),
            (_, Kind::Pointer(pointee)) => {
                format!("{bits:#x}{}", self.string(pointee, bits as u64).unwrap_or_default())
            }
            (_, Kind::Integer { style: Style::Boolean, .. }) if bits <= 1 => (bits == 1).to_string(),
            (_, Kind::Integer { style: Style::Raw, .. }) if bits > 9 => format!("{bits:#x} ({bits})"),
            (_, Kind::Integer { style: Style::Enumeration(names), .. })
                if let Some(name) = names.iter().find(|name| name.1 as u128 & mask(width) == bits) =>
            {
                name.0.clone()
            }
            (_, Kind::Integer { signed: false, .. }) => bits.to_string(),
            _ => number.to_string(),
        }
    }

    /// The text at an address, if characters are there.
    fn string(&self, pointee: &crate::dwarf::Pointee, address: u64) -> Option<String> {
        let View { target, stepper } = self.view;
        let ty = target.scopes.pointee(pointee);
        if address == 0 || !matches!(ty.kind, Kind::Integer { style: Style::Character, .. }) {
            return None;
        }
        let start = Value::whole(ty.clone(), Source::Memory(target.machine.abi.data_memory, address));
        start.bits(stepper).ok()?;
        let characters =
            (0..MAX_SCALARS as u64).map_while(|index| start.part(ty.clone(), index * ty.bits).bits(stepper).ok());
        let bytes: Vec<_> =
            characters.take_while(|&character| character != 0).map(|character| character as u8).collect();
        Some(format!(" \"{}\"{}", bytes.escape_ascii(), if bytes.len() == MAX_SCALARS { "..." } else { "" }))
    }
}
