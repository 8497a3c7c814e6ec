//! JSON and CSV, which have the same fields whatever the rows hold.

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Costs, Row};

pub fn json_object(row: &Row) -> String {
    json(row)
}

pub fn json_array(rows: &[Row]) -> String {
    json(rows)
}

pub fn csv(rows: &[Row]) -> String {
    let header: Vec<String> = fields(&Row::default()).map(|(name, _)| name.to_owned()).collect();
    let records = rows.iter().map(|row| fields(row).map(|(_, value)| csv_cell(value)).collect());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in std::iter::once(header).chain(records) {
        writer.write_record(record).expect("all records have the same fields");
    }
    String::from_utf8(writer.into_inner().expect("a vector can grow")).expect("every cell is text")
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(fields(self))
    }
}

fn json(value: impl Serialize) -> String {
    serde_json::to_string_pretty(&value).expect("every key is a string") + "\n"
}

fn fields(row: &Row) -> impl Iterator<Item = (&'static str, Value)> {
    let point = [
        ("program", row.program.as_str().into()),
        ("isa", row.isa.as_str().into()),
        ("level", row.level_name().into()),
        ("registers", row.registers.into()),
    ];
    let costs = row.costs.map_or([None; 7], |costs| costs.values().map(Some)).map(Value::from);
    let ending = [("exit_status", row.exit_status.into()), ("status", row.status().into())];
    point.into_iter().chain(Costs::NAMES.into_iter().zip(costs)).chain(ending)
}

fn csv_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run such a cell as a formula. The apostrophe marks it as text.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
        Value::String(text) => text,
        number => number.to_string(),
    }
}
