//! The values of numbers, characters and strings.

use isakit_ops::{Width, mask};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round};

use crate::origin::{At, Checked};
use crate::types::{Precision, Rank};

pub enum Number {
    Integer { value: u64, least: Rank, is_unsigned: bool, is_decimal: bool },
    Float { bits: u128, precision: Precision },
}

pub fn number(text: &str, at: At) -> Checked<Number> {
    let lower = text.to_ascii_lowercase();
    if lower.contains(['i', 'j']) && lower.chars().all(|letter| "0123456789.e+-fulij".contains(letter)) {
        return at.refuse("complex numbers are");
    }
    let is_float = lower.contains(['.', if lower.starts_with("0x") { 'p' } else { 'e' }]);
    if is_float {
        return float(&lower).ok_or_else(|| at.error(format!("`{text}` is not a valid number")));
    }
    let (digits, suffix) = lower.split_at(lower.trim_end_matches(['u', 'l']).len());
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let least = match suffix {
        _ if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) => None,
        "" | "u" => Some(Rank::Int),
        "l" | "ul" | "lu" => Some(Rank::Long),
        "ll" | "ull" | "llu" => Some(Rank::LongLong),
        _ => None,
    };
    let least = least.ok_or_else(|| at.error(format!("`{text}` is not a valid number")))?;
    let value = u64::from_str_radix(digits, radix).or_else(|_| at.fail("this number does not fit in 64 bits"))?;
    Ok(Number::Integer { value, least, is_unsigned: suffix.contains('u'), is_decimal: radix == 10 })
}

fn float(text: &str) -> Option<Number> {
    let (digits, precision) = match text.split_at(text.len() - 1) {
        (digits, "f") => (digits, Precision::Single),
        (digits, "l") => (digits, Precision::Long),
        _ => (text, Precision::Double),
    };
    let nearest = Round::NearestTiesToEven;
    let bits = match (digits.starts_with("0x"), precision) {
        (true, Precision::Single) => Single::from_str_r(digits, nearest).ok()?.value.to_bits(),
        (true, _) => Double::from_str_r(digits, nearest).ok()?.value.to_bits(),
        (false, Precision::Single) => digits.parse::<f32>().ok()?.to_bits().into(),
        (false, _) => digits.parse::<f64>().ok()?.to_bits().into(),
    };
    Some(Number::Float { bits, precision })
}

/// What stands before the opening quote.
pub fn prefix(text: &str) -> &str {
    text.split(['"', '\'']).next().unwrap_or_default()
}

/// The elements of a character or string literal, each of `width` bits, in UTF-8, UTF-16 or UTF-32.
pub fn elements(text: &str, encoding: Width, width: Width, at: At) -> Checked<Vec<u32>> {
    let mut rest = &text[prefix(text).len() + 1..text.len() - 1];
    let mut elements = Vec::with_capacity(rest.len());
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let character = match first {
            char::REPLACEMENT_CHARACTER => {
                return Err(at.error("this literal is not valid UTF-8").help("write other bytes as escapes: `\\xe9`"));
            }
            '\\' => match escape(&mut rest).ok_or_else(|| at.error("this literal has an invalid escape"))? {
                Escape::Character(character) => character,
                Escape::Element(value) if u128::from(value) > mask(width) => {
                    return at.fail(format!("an escape in this literal does not fit in {width} bits"));
                }
                Escape::Element(value) => {
                    elements.push(value);
                    continue;
                }
            },
            other => other,
        };
        match encoding {
            ..16 => elements.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            16..21 => elements.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&half| u32::from(half))),
            _ => elements.push(character.into()),
        }
    }
    Ok(elements)
}

/// A plain string literal as text.
pub fn text(literal: &str, at: At) -> Checked<String> {
    let bytes: Vec<u8> = elements(literal, 8, 8, at)?.into_iter().map(|element| element as u8).collect();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Text as it is written between quotes.
pub fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

enum Escape {
    Character(char),
    Element(u32),
}

/// Takes what follows a backslash.
fn escape(rest: &mut &str) -> Option<Escape> {
    let letter = rest.chars().next()?;
    let mut digits = |skipped: usize, radix: u32, least: usize, most: usize| {
        let count = rest[skipped..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let value = u32::from_str_radix(&rest[skipped..skipped + count], radix).ok().filter(|_| count >= least);
        *rest = &rest[skipped + count..];
        value
    };
    Some(match letter {
        '0'..='7' => Escape::Element(digits(0, 8, 1, 3)?),
        'x' => Escape::Element(digits(1, 16, 1, usize::MAX)?),
        'u' => Escape::Character(char::from_u32(digits(1, 16, 4, 4)?)?),
        'U' => Escape::Character(char::from_u32(digits(1, 16, 8, 8)?)?),
        _ => {
            *rest = &rest[letter.len_utf8()..];
            let control = "abtnvfr".find(letter).map(|index| char::from(7 + index as u8));
            Escape::Character(control.unwrap_or(if matches!(letter, 'e' | 'E') { '\x1b' } else { letter }))
        }
    })
}
