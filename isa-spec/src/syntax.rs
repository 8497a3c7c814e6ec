//! How a form is written: printing it, and recognising it in a line of assembly.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Form, FormId, Instruction, Machine, OperandKind, RegisterFileId};

/// A form's text, with every case substituted.
#[derive(Clone, Debug, Default)]
pub struct Syntax {
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Word(String),
    Mark(char),
    Space,
    Operand(usize),
}

/// Reads the operands in a line for [`Machine::read_operands`]. Each method returns the text that is left.
pub trait OperandReader {
    type Value: PartialEq;

    fn register<'t>(&mut self, text: &'t str, file: RegisterFileId) -> Option<(Self::Value, &'t str)>;

    fn number<'t>(&mut self, text: &'t str) -> Option<(Self::Value, &'t str)>;
}

/// The forms that begin with each word, shortest first. Those that begin with no fixed word are under `""`.
#[derive(Debug, Default)]
pub(crate) struct Mnemonics(FxHashMap<String, Vec<FormId>>);

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '.'
}

/// Splits off the word that a text begins with, which may be empty.
pub fn leading_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_word_character(byte.into())).unwrap_or(text.len()))
}

/// Small numbers in decimal, and those that are more likely addresses or masks in hexadecimal.
pub fn format_number(value: i128) -> String {
    if value < 4096 { value.to_string() } else { format!("{value:#x}") }
}

impl Machine {
    pub fn format(&self, instruction: &Instruction) -> String {
        let form = &self.forms[instruction.form];
        self.format_with(instruction.form, |index| {
            let value = instruction.operands[index];
            match form.operands[index].kind {
                OperandKind::Register(file) => self.register_name(file, value).to_owned(),
                OperandKind::Immediate { relative: Some(_), .. } if value >= 0 => format!("{value:#x}"),
                OperandKind::Immediate { .. } => format_number(value),
            }
        })
    }

    /// A form's text, given each operand's. A hint has no syntax, so it shows as its name and operands.
    pub fn format_with(&self, form: FormId, mut operand: impl FnMut(usize) -> String) -> String {
        let form = &self.forms[form];
        let Some(syntax) = &form.syntax else {
            let operands: Vec<String> = (0..form.operands.len()).map(operand).collect();
            return format!("{} {}", form.name, operands.join(", "));
        };
        let mut text = String::new();
        for piece in &syntax.pieces {
            match piece {
                Piece::Word(word) => text += word,
                Piece::Mark(mark) => text.push(*mark),
                Piece::Space => text.push(' '),
                Piece::Operand(index) => {
                    let operand = operand(*index);
                    if operand.starts_with('-') && text.ends_with('+') {
                        text.pop();
                    }
                    text += &operand;
                }
            }
        }
        text
    }

    /// The printed name of the register that a number encodes, or `?`.
    pub fn register_name(&self, file: RegisterFileId, index: i128) -> &str {
        let id = usize::try_from(index).ok().and_then(|index| self.files[file].registers.get(index));
        id.map_or("?", |&id| self.registers[id].name())
    }

    /// The number of the register of this file whose name begins the text, and what follows the name.
    pub fn read_register<'t>(&self, text: &'t str, file: RegisterFileId) -> Option<(u32, &'t str)> {
        let sigil = usize::from(text.starts_with(['$', '%']));
        let length = text.bytes().skip(sigil).take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let (name, rest) = text.split_at(sigil + length);
        let register = self.register_names.get(name)?.iter().map(|&id| &self.registers[id]).find(|r| r.file == file)?;
        Some((register.index, rest))
    }

    /// The forms that a line may be, judging by its first word; shortest first, then in the order of `forms`.
    pub fn forms_for(&self, line: &str) -> impl Iterator<Item = FormId> + Clone {
        let listed = |word: &str| self.mnemonics.0.get(word).map_or(&[][..], Vec::as_slice);
        let word = leading_word(line).0;
        let named = if word.is_empty() { &[] } else { listed(word) };
        named.iter().chain(listed("")).copied()
    }

    /// Every word that an instruction begins with, in no order.
    pub fn mnemonics(&self) -> impl Iterator<Item = &str> {
        self.mnemonics.0.keys().map(String::as_str).filter(|word| !word.is_empty())
    }

    /// The operands, if the whole line is written in this form. If not, how many bytes were left where it differed.
    pub fn read_operands<R: OperandReader>(
        &self,
        form: FormId,
        line: &str,
        reader: &mut R,
    ) -> Result<SmallVec<[R::Value; 4]>, usize> {
        let form = &self.forms[form];
        let pieces = &form.syntax.as_ref().ok_or(line.len())?.pieces;
        let mut values = SmallVec::new();
        let mut rest = line;
        for (at, piece) in pieces.iter().enumerate() {
            rest = rest.trim_ascii_start();
            let following = &pieces[at + 1..];
            let after = match piece {
                Piece::Space => Some(rest),
                Piece::Word(word) => rest.strip_prefix(word.as_str()).filter(|after| {
                    matches!(following.first(), Some(Piece::Operand(_))) || !after.starts_with(is_word_character)
                }),
                // `[base - 8]` is `[base + -8]`.
                Piece::Mark('+') if rest.starts_with('-') && begins_with_operand(following) => Some(rest),
                Piece::Mark(mark) => rest.strip_prefix(*mark),
                Piece::Operand(index) => match form.operands[*index].kind {
                    OperandKind::Register(file) => reader.register(rest, file),
                    OperandKind::Immediate { .. } => reader.number(rest),
                }
                .and_then(|(value, after)| match values.get(*index) {
                    Some(earlier) => (*earlier == value).then_some(after),
                    // Operands are numbered in the order in which the syntax first names them.
                    None => {
                        values.push(value);
                        Some(after)
                    }
                }),
            };
            rest = after.ok_or(rest.len())?;
        }
        rest = rest.trim_ascii_start();
        if rest.is_empty() { Ok(values) } else { Err(rest.len()) }
    }
}

fn begins_with_operand(pieces: &[Piece]) -> bool {
    matches!(pieces, [Piece::Operand(_), ..] | [Piece::Space, Piece::Operand(_), ..])
}

impl Syntax {
    pub(crate) fn push_text(&mut self, text: &str) {
        for character in text.chars() {
            match self.pieces.last_mut() {
                None | Some(Piece::Space) if character.is_whitespace() => {}
                _ if character.is_whitespace() => self.pieces.push(Piece::Space),
                Some(Piece::Word(word)) if is_word_character(character) => word.push(character),
                _ if is_word_character(character) => self.pieces.push(Piece::Word(character.into())),
                _ => self.pieces.push(Piece::Mark(character)),
            }
        }
    }

    pub(crate) fn push_operand(&mut self, index: usize) {
        self.pieces.push(Piece::Operand(index));
    }

    /// Drops the space that an empty last case leaves, and says whether anything is left.
    pub(crate) fn finish(&mut self) -> bool {
        self.pieces.pop_if(|piece| matches!(piece, Piece::Space));
        !self.pieces.is_empty()
    }

    /// Whether the syntax holds this punctuation, which then cannot begin a comment.
    pub fn uses(&self, mark: char) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Mark(used) if *used == mark))
    }

    pub(crate) fn mnemonic(&self) -> &str {
        match self.pieces.as_slice() {
            [Piece::Word(_), Piece::Operand(_), ..] => "",
            [Piece::Word(word), ..] => word,
            _ => "",
        }
    }
}

impl Mnemonics {
    pub(crate) fn add(&mut self, id: FormId, forms: &PrimaryMap<FormId, Form>) {
        if let Some(syntax) = &forms[id].syntax {
            let list = self.0.entry(syntax.mnemonic().to_owned()).or_default();
            list.insert(list.partition_point(|&other| forms[other].size <= forms[id].size), id);
        }
    }
}
