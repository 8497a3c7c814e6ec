//! Why an array must stay as it is.

use isakit_source::{Sources, Span};

use crate::text;

/// In a comment, on the line of a declaration or alone on the line before.
const KEEP: &str = "isakit: keep";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    pub reason: Reason,
    pub span: Span,
}

/// The most telling come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Kept,
    Volatile,
    Union,
    Placed,
    Member,
    LocalStruct,
    Bytes,
    Cast,
    Escapes,
    MemberEscapes,
    Size,
    Shared,
    OtherFile,
    Macro,
    Indirect,
    Foreign,
    Effects,
    Initialiser,
    Spelling,
    Unknown,
}

impl Reason {
    pub fn at(self, span: Span) -> Obstacle {
        Obstacle { reason: self, span }
    }

    pub fn message(self) -> &'static str {
        match self {
            Reason::Kept => "a comment asks to keep it",
            Reason::Volatile => "it is `volatile`, so its accesses must stay where they are",
            Reason::Union => "its elements are unions, whose members overlap",
            Reason::Placed => "an attribute or a pragma fixes how it lies in memory",
            Reason::Member => "this member is constant, or has no name or no size, so it cannot be moved",
            Reason::LocalStruct => "its struct is not defined at the top level, by a declaration of its own",
            Reason::Bytes => "it is copied, compared or filled as bytes here",
            Reason::Cast => "it is cast to another type here",
            Reason::Escapes => "the array or an element's address escapes here",
            Reason::MemberEscapes => "a member's address escapes here, and could lead to its neighbours",
            Reason::Size => "its size or its type is asked for here, and would change",
            Reason::Shared => "code outside this file can reach it by this name",
            Reason::OtherFile => "this is in a header, or in another file than its struct, and is not rewritten",
            Reason::Macro => "this use is made, quoted or taken apart by a macro",
            Reason::Indirect => "it is passed to a function whose address is taken here",
            Reason::Foreign => "a pointer into it is also given this value, which is not known to be in an array",
            Reason::Effects => "this would be evaluated once for each part, and might not give the same each time",
            Reason::Initialiser => "this first value cannot be taken apart field by field",
            Reason::Spelling => "this declaration does not name the struct itself",
            Reason::Unknown => "this use is not one that can be rewritten",
        }
    }

    /// Whether it says only that the source cannot be edited, and nothing of where a pointer may lead.
    pub(crate) fn is_about_text(self) -> bool {
        use Reason::*;
        matches!(self, Kept | Placed | Member | OtherFile | Macro | Indirect | Foreign | Spelling)
    }
}

/// The annotation that keeps what is declared here.
pub(crate) fn annotation(sources: &Sources, name: Span) -> Option<Obstacle> {
    let source = &sources.file(name.file).text;
    let own = text::line_around(source, name.start as usize);
    let before = own.start.checked_sub(1).map(|end| text::line_around(source, end));
    let before = before.filter(|line| text::flatten(&source[line.clone()]).is_empty());
    [own].into_iter().chain(before).find_map(|line| {
        let words = &source[line.clone()];
        let comment = text::comments(words).into_iter().find(|comment| words[comment.clone()].contains(KEEP))?;
        Some(Reason::Kept.at(Span::new(name.file, line.start + comment.start..line.start + comment.end)))
    })
}
