//! `.debug_info`: one compilation unit, with a subprogram for each function.

use gimli::write::{
    AttributeValue, DebuggingInformationEntry, Expression, FileId, Range, RangeList, Unit, UnitEntryId,
};
use rustc_hash::FxHashMap;

use super::{Subject, storable};
use crate::SectionKind;

const PRODUCER: &str = concat!("isakit ", env!("CARGO_PKG_VERSION"));

impl Subject<'_> {
    pub(super) fn describe_unit(&self, unit: &mut Unit, folder: &str) {
        let root = unit.root();
        self.set_ranges(unit, root, self.code);
        let entry = unit.get_mut(root);
        entry.set(gimli::DW_AT_producer, AttributeValue::String(PRODUCER.into()));
        // DWARF has no number for Tin, and C's expressions are the nearest that a debugger knows.
        entry.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C11));
        entry.set(gimli::DW_AT_name, AttributeValue::String(storable(self.main_file())));
        entry.set(gimli::DW_AT_comp_dir, AttributeValue::String(storable(folder)));
    }

    /// Gives the entry that starts at each address.
    pub(super) fn describe_functions(&self, unit: &mut Unit, files: &[FileId]) -> FxHashMap<u64, UnitEntryId> {
        let mut entries = FxHashMap::default();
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
            entries.insert(function.value, id);
        }
        entries
    }

    pub(super) fn set_ranges(&self, unit: &mut Unit, id: UnitEntryId, code: &[std::ops::Range<u64>]) {
        if let [code] = code {
            return self.set_extent(unit.get_mut(id), code.start, code.end - code.start);
        }
        let ranges =
            code.iter().map(|it| Range::StartLength { begin: self.address(it.start), length: it.end - it.start });
        let ranges = unit.ranges.add(RangeList(ranges.collect()));
        unit.get_mut(id).set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    }

    fn set_extent(&self, entry: &mut DebuggingInformationEntry, start: u64, length: u64) {
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(self.address(start)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(length));
    }
}
