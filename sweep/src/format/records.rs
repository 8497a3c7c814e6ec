//! JSON and CSV, which have the same fields. JSON nests those of the region.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::cell::Cell;
use crate::table::{Role, Table};

struct Record<'t>(&'t Table, usize);
struct Region<'t>(Vec<(&'t str, &'t Cell)>);

pub fn json(table: &Table) -> String {
    let records = Vec::from_iter((0..table.rows()).map(|row| Record(table, row)));
    serde_json::to_string_pretty(&records).expect("every key is a string") + "\n"
}

pub fn csv(table: &Table) -> String {
    let header = Vec::from_iter(table.for_programs().map(|column| csv_cell(&Cell::text(&column.name))));
    let records =
        (0..table.rows()).map(|row| table.for_programs().map(|column| csv_cell(&column.cells[row])).collect());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in std::iter::once(header).chain(records) {
        writer.write_record(record).expect("all records have the same fields");
    }
    String::from_utf8(writer.into_inner().expect("a vector can grow")).expect("every cell is text")
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (&Record(table, row), mut region) = (self, Vec::new());
        let mut map = serializer.serialize_map(None)?;
        for column in table.for_programs() {
            match column.name.strip_prefix("region_").filter(|_| column.role == Role::RegionDetail) {
                Some(name) => region.push((name, &column.cells[row])),
                None => map.serialize_entry(&column.name, &column.cells[row])?,
            }
        }
        if let Some(&(_, first)) = region.first() {
            map.serialize_entry("region", &(*first != Cell::Empty).then_some(Region(region)))?;
        }
        map.end()
    }
}

impl Serialize for Region<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

fn csv_cell(cell: &Cell) -> String {
    match cell {
        Cell::Empty => String::new(),
        // A spreadsheet would run such a cell as a formula. The apostrophe marks it as text.
        Cell::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
        Cell::Text(text) => text.to_string(),
        number => serde_json::to_string(number).expect("a number has a text"),
    }
}
