//! Keeping what a guest or a source file says from commanding the terminal.

const TAB_WIDTH: usize = 4;

/// The text with its control characters spelt out, its tabs as spaces and no carriage returns. Line ends stay.
pub fn printable(text: &str) -> String {
    let (mut shown, mut column) = (String::with_capacity(text.len()), 0);
    for character in text.chars() {
        let before = shown.len();
        match character {
            '\r' => {}
            '\t' => shown.extend(std::iter::repeat_n(' ', TAB_WIDTH - column % TAB_WIDTH)),
            _ if character.is_control() && character != '\n' => shown += &format!("\\x{:02x}", u32::from(character)),
            _ => shown.push(character),
        }
        column = if character == '\n' { 0 } else { column + shown[before..].chars().count() };
    }
    shown
}

/// A number with its thousands apart.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// As many hexadecimal digits as the width needs.
pub fn hex(value: u128, bits: u32) -> String {
    format!("{value:0digits$x}", digits = bits.div_ceil(4) as usize)
}
