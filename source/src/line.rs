//! Listings that remember where each line came from.

use crate::Span;

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    /// Its own source, and then each call that was inlined to bring it here.
    pub spans: Vec<Span>,
}

impl Line {
    pub fn join(lines: &[Line]) -> String {
        lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }
}

impl From<String> for Line {
    fn from(text: String) -> Line {
        Line { text, spans: Vec::new() }
    }
}
