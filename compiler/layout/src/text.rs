//! The little that must be known of a source's text, and that holds for both languages.

use std::ops::Range;

pub(crate) fn comments(text: &str) -> Vec<Range<usize>> {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    while at < bytes.len() {
        let length = match bytes[at..] {
            [b'/', b'/', ..] => text[at..].find('\n').unwrap_or(text.len() - at),
            [b'/', b'*', ..] => text[at + 2..].find("*/").map_or(text.len() - at, |end| end + 4),
            [quote @ (b'"' | b'\''), ..] => {
                at += 1;
                while bytes.get(at).is_some_and(|&byte| byte != quote && byte != b'\n') {
                    at += 1 + usize::from(bytes[at] == b'\\');
                }
                0
            }
            _ => 0,
        };
        found.extend((length > 0).then_some(at..at + length));
        at += length.max(1);
    }
    found
}

/// The same tokens on one line, with no comments.
pub(crate) fn on_one_line(text: &str) -> String {
    let mut text = text.replace("\\\n", "");
    for comment in comments(&text).into_iter().rev() {
        text.replace_range(comment, " ");
    }
    let mut lines = text.split('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |joined, line| format!("{} {}", joined.trim_end(), line.trim_start()))
}

/// The same, with no blanks around it.
pub fn flatten(text: &str) -> String {
    on_one_line(text).trim().to_owned()
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Without its end.
pub(crate) fn line_around(text: &str, at: usize) -> Range<usize> {
    text[..at].rfind('\n').map_or(0, |end| end + 1)..text[at..].find('\n').map_or(text.len(), |end| at + end)
}
