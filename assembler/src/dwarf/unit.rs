//! `.debug_info`: one compilation unit, with a subprogram for each function.

use gimli::write::{AttributeValue, DebuggingInformationEntry, Expression, FileId, Range, RangeList, Unit};

use super::{Subject, storable};
use crate::SectionKind;

const PRODUCER: &str = concat!("isakit ", env!("CARGO_PKG_VERSION"));

impl Subject<'_> {
    pub(super) fn describe_unit(&self, unit: &mut Unit, folder: &str) {
        let root = unit.root();
        if let [code] = self.code {
            self.set_extent(unit.get_mut(root), code.start, code.end - code.start);
        } else {
            let range = |code: &std::ops::Range<u64>| Range::StartLength {
                begin: self.address(code.start),
                length: code.end - code.start,
            };
            let ranges = unit.ranges.add(RangeList(self.code.iter().map(range).collect()));
            unit.get_mut(root).set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        }
        let entry = unit.get_mut(root);
        entry.set(gimli::DW_AT_producer, AttributeValue::String(PRODUCER.into()));
        // DWARF has no number for Tin, and C's expressions are the nearest that a debugger knows.
        entry.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C11));
        entry.set(gimli::DW_AT_name, AttributeValue::String(storable(self.main_file())));
        entry.set(gimli::DW_AT_comp_dir, AttributeValue::String(storable(folder)));
    }

    pub(super) fn describe_functions(&self, unit: &mut Unit, files: &[FileId]) {
        let mut frame_base = Expression::new();
        frame_base.op(gimli::DW_OP_call_frame_cfa);
        let functions = self.program.symbols.iter().filter(|it| it.kind == Some(SectionKind::Code) && it.size > 0);
        for function in functions {
            let Some((file, line)) = self.source_at(function.value) else { continue };
            let id = unit.add(unit.root(), gimli::DW_TAG_subprogram);
            let entry = unit.get_mut(id);
            entry.set(gimli::DW_AT_name, AttributeValue::String(storable(&function.name)));
            entry.set(gimli::DW_AT_external, AttributeValue::Flag(function.is_global));
            entry.set(gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(files[file as usize])));
            entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(line.into()));
            entry.set(gimli::DW_AT_frame_base, AttributeValue::Exprloc(frame_base.clone()));
            self.set_extent(entry, function.value, function.size);
        }
    }

    fn set_extent(&self, entry: &mut DebuggingInformationEntry, start: u64, length: u64) {
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(self.address(start)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(length));
    }
}
