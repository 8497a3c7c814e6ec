//! A row as named fields, which are the same whatever it holds. JSON nests those of the region.

use isakit_simulator::Region;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Costs, Row, level_name};

pub fn json_object(row: &Row) -> String {
    serde_json::to_string_pretty(row).expect("every key is a string") + "\n"
}

impl Row {
    /// All but the fields of the region.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let point = [
            ("program", self.program.as_str().into()),
            ("isa", self.isa.as_str().into()),
            ("level", self.level.map(level_name).into()),
            ("registers", self.registers.into()),
        ];
        let costs = if_present(self.costs, |costs| Costs::NAMES.into_iter().zip(costs.values()));
        let ending = [("exit_status", self.exit_status.into()), ("status", self.status().into())];
        let details = if_present(self.costs, |costs| costs.counts.details().into_iter());
        point.into_iter().chain(costs).chain(ending).chain(details)
    }

    pub fn region_fields(&self) -> impl Iterator<Item = (&'static str, Value)> {
        if_present(self.region(), region_fields)
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.fields().try_for_each(|(name, value)| map.serialize_entry(name, &value))?;
        map.serialize_entry("region", &self.region().map(RegionObject))?;
        map.end()
    }
}

struct RegionObject(Region);

impl Serialize for RegionObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(region_fields(self.0))
    }
}

fn region_fields(region: Region) -> impl Iterator<Item = (&'static str, u64)> {
    [("entries", region.entries)].into_iter().chain(region.counts.figures())
}

/// The fields of something, which are null if it is absent.
fn if_present<T: Default, I: Iterator<Item = (&'static str, u64)>>(
    subject: Option<T>,
    fields: fn(T) -> I,
) -> impl Iterator<Item = (&'static str, Value)> {
    let is_present = subject.is_some();
    fields(subject.unwrap_or_default()).map(move |(name, value)| (name, is_present.then_some(value).into()))
}
