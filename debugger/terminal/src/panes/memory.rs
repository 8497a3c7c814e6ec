//! One address space.

use isakit_debugger::text::hex;
use isakit_spec::Memory;
use ratatui::text::Span;

use super::{Content, Row, Scene, Subject};
use crate::theme;

pub fn memory(Scene { session, memory: id, .. }: Scene<'_>, width: u16) -> Content<'_> {
    let view = session.view();
    let memory = &view.target.machine.memories[id];
    let (title, per_row) = (format!("Memory: {}", memory.name), units_per_row(memory, width));
    if memory.size == 0 {
        return Content::of(title, vec![Row::note("It has only devices, which a read would disturb.")]);
    }
    let row = move |index: usize| {
        let start = index as u64 * per_row;
        let units: Vec<_> =
            (start..start + per_row).map(|address| view.stepper.read(id, address, memory.unit)).collect();
        let digits =
            units.iter().map(|unit| unit.map_or(hex(0, memory.unit).replace('0', "-"), |unit| hex(unit, memory.unit)));
        let letters = units
            .iter()
            .map(|unit| unit.filter(|unit| (32..127).contains(unit)).map_or('.', |unit| unit as u8 as char));
        let spans = vec![
            Span::styled(hex(start.into(), address_bits(memory)), theme::NAME),
            Span::raw(format!("  {}  ", Vec::from_iter(digits).join(" "))),
            Span::styled(String::from_iter(letters), theme::FAINT),
        ];
        Row { text: spans.into(), subject: Subject::Value(format!("{}[{start:#x}]", memory.name)) }
    };
    Content { title, len: memory.size.div_ceil(per_row) as usize, row: Box::new(row) }
}

/// The greatest power of two that fits.
pub fn units_per_row(memory: &Memory, width: u16) -> u64 {
    let room = u32::from(width).saturating_sub(address_bits(memory).div_ceil(4) + 3);
    1 << (room / (memory.unit.div_ceil(4) + 2)).clamp(1, 32).ilog2()
}

fn address_bits(memory: &Memory) -> u32 {
    memory.size.saturating_sub(1).max(1).ilog2() + 1
}
