//! Small changes to a file, most of which leave it nearly right, so that they reach past its parser.

use fastrand::Rng;

#[rustfmt::skip]
const NUMBERS: [&str; 24] = [
    "0", "1", "2", "3", "7", "8", "31", "32", "33", "63", "64", "65", "127", "128", "129", "255", "65536", "-1", "2147483648",
    "4294967296", "0x7fffffffffffffff", "0xffffffffffffffff", "340282366920938463463374607431768211455", "1e400",
];
const ODD: [&str; 16] = ["\0", "é", "𝄞", "\u{feff}", "\r", "\\", "\"", "'", "(", ")", "{", "}", "[", "]", "#", "\\\n"];
const FIELDS: [u64; 8] = [0, 1, 0x7f, 0xff, 0xffff, 0x7fff_ffff, 0xffff_ffff, u64::MAX];

/// Changes only the lines that `is_open` allows. New words and lines come from the `donor`.
pub fn text(random: &mut Rng, text: &str, donor: &str, is_open: impl Fn(&str) -> bool) -> String {
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    let (open, spares) =
        (Vec::from_iter((0..lines.len()).filter(|&it| is_open(&lines[it]))), Vec::from_iter(donor.lines()));
    for _ in 0..random.usize(1..=3) {
        let (Some(&line), Some(&spare)) = (random.choice(&open), random.choice(&spares)) else { break };
        lines[line] = match random.u8(..12) {
            0 => String::new(),
            1 => format!("{0}\n{0}", lines[line]),
            2 => spare.to_owned(),
            3 => format!("{}\n{}", lines[line], random.choice(&lines).expect("one is open")),
            _ => within_line(random, &lines[line], &words(if random.clone().bool() { text } else { donor })),
        };
    }
    lines.join("\n")
}

fn within_line(random: &mut Rng, line: &str, spares: &[&str]) -> String {
    let mut own = words(line);
    let Some(place) = random.choice((0..own.len()).filter(|&it| own[it] != " ").collect::<Vec<_>>()) else {
        return line.to_owned();
    };
    let kind = |word: &str| word.chars().next().map(|it| (it.is_ascii_digit(), it.is_alphabetic(), it.is_whitespace()));
    let alike = Vec::from_iter(spares.iter().copied().filter(|&spare| kind(spare) == kind(own[place])));
    let number = random
        .choice((0..own.len()).filter(|&it| own[it].starts_with(|it: char| it.is_ascii_digit())).collect::<Vec<_>>());
    match random.u8(..10) {
        0 => drop(own.remove(place)),
        1 => own.insert(place, ODD[random.usize(..ODD.len())]),
        2 => own.insert(place, random.choice(spares).unwrap_or(&"")),
        3..6 => own[number.unwrap_or(place)] = NUMBERS[random.usize(..NUMBERS.len())],
        _ => own[place] = random.choice(alike).unwrap_or_default(),
    }
    own.concat()
}

/// Names and numbers, and each other character alone.
fn words(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let pieces = text.as_bytes().chunk_by(|first, second| is_word(first) && is_word(second));
    pieces.map(|piece| str::from_utf8(piece).expect("characters stay whole")).collect()
}

/// Headers and tables lie at a file's ends, so those get half of the changes.
pub fn bytes(random: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..=4) {
        let near_end = random.usize(..bytes.len().min(1024));
        let place = match random.u8(..4) {
            0 => near_end / 4,
            1 => bytes.len() - 1 - near_end,
            _ => random.usize(..bytes.len()),
        };
        match random.u8(..16) {
            0 => bytes.truncate(place + 1),
            1..6 => bytes[place] ^= 1 << random.u8(..8),
            6..9 => bytes[place] = random.u8(..),
            _ => {
                let (size, field) = (1 << random.u8(1..4), FIELDS[random.usize(..FIELDS.len())].to_le_bytes());
                bytes[place / size * size..].iter_mut().zip(&field[..size]).for_each(|(byte, new)| *byte = *new);
            }
        }
    }
    bytes
}
