//! The `.cfi_*` directives, which say how to find a function's caller.

use isakit_source::{Diagnostic, Span};

use super::expr::Operands;
use super::symbols::read_name;
use super::{Assembler, Result};
use crate::{FrameRule, Item, SectionKind};

/// These are about exceptions, or about where the rules go.
const IGNORED: [&str; 4] = [".cfi_sections", ".cfi_personality", ".cfi_lsda", ".cfi_signal_frame"];

impl Assembler<'_> {
    pub(super) fn finish_frames(&mut self) {
        if let Some((_, start)) = self.open_frame.filter(|_| self.errors.is_empty()) {
            self.errors.push(Diagnostic::at(start, "this has no `.cfi_endproc`"));
        }
    }

    fn frame_rule(&mut self, rule: FrameRule, span: Span) -> Result<()> {
        match (rule, self.open_frame) {
            (FrameRule::Start, Some((_, start))) => {
                return Err(Diagnostic::at(span, "functions cannot nest").label(start, "this has no `.cfi_endproc`"));
            }
            (FrameRule::Start, None) if self.kind() != SectionKind::Code => {
                return Err(Diagnostic::at(span, "functions belong in a code section, such as `.text`"));
            }
            (FrameRule::Start, None) => self.open_frame = Some((self.section, span)),
            (_, open) if open.is_none_or(|(section, _)| section != self.section) => {
                return Err(Diagnostic::at(span, "this needs a `.cfi_startproc` before it in the same section"));
            }
            (FrameRule::End, _) => self.open_frame = None,
            _ => {}
        }
        self.push(Item::Frame(rule));
        Ok(())
    }
}

impl Operands<'_, '_, '_> {
    pub(super) fn frame_directive(&mut self, word: &str, span: Span) -> Result<()> {
        let rule = match word {
            ".cfi_startproc" => FrameRule::Start,
            ".cfi_endproc" => FrameRule::End,
            ".cfi_def_cfa" => {
                let (register, distance) = self.register_and_offset()?;
                self.assembler.frame_rule(FrameRule::Base(register), span)?;
                FrameRule::Distance(distance)
            }
            ".cfi_def_cfa_register" => FrameRule::Base(self.register_number()?),
            ".cfi_def_cfa_offset" => FrameRule::Distance(self.offset()?),
            ".cfi_adjust_cfa_offset" => FrameRule::AddDistance(self.offset()?),
            ".cfi_offset" => self.register_and_offset().map(|(register, offset)| FrameRule::Saved(register, offset))?,
            ".cfi_restore" => FrameRule::Restored(self.register_number()?),
            ".cfi_undefined" => FrameRule::Lost(self.register_number()?),
            ".cfi_remember_state" => FrameRule::Remember,
            ".cfi_restore_state" => FrameRule::Recall,
            _ => {
                self.skip_rest();
                if IGNORED.contains(&word) {
                    return Ok(());
                }
                // A backtrace that ends here is better than a wrong one.
                FrameRule::Lost(self.assembler.machine.dwarf_return_column())
            }
        };
        self.assembler.frame_rule(rule, span)
    }

    fn register_and_offset(&mut self) -> Result<(u16, i32)> {
        let register = self.register_number()?;
        self.expect(',')?;
        Ok((register, self.offset()?))
    }

    fn offset(&mut self) -> Result<i32> {
        Ok(self.constant((-i32::MAX).into()..=i32::MAX.into())? as i32)
    }

    /// A register's name, or DWARF's number for it.
    fn register_number(&mut self) -> Result<u16> {
        let (machine, start) = (self.assembler.machine, self.ahead());
        let named = read_name(start).and_then(|(name, rest)| Some((machine.register_named(&name)?, rest)));
        let Some((register, rest)) = named else { return Ok(self.constant(0..=u16::MAX.into())? as u16) };
        self.rest = rest;
        machine
            .dwarf_number(register)
            .ok_or_else(|| Diagnostic::at(self.span_from(start), "DWARF has no number for this register"))
    }
}
