//! The names and the definitions that one plan needs.

use rustc_hash::FxHashMap;

use crate::unit::Record;
use crate::{Accessor, Dialect, Names, PartType, Plan};

/// A struct and a plan, which several arrays may share.
pub struct Split<'a> {
    pub record: &'a Record,
    pub plan: &'a Plan,
    pub types: Vec<PartType<'a>>,
    /// The names of the functions that load and store an element, once they are needed.
    accessors: [Option<String>; 2],
}

/// Variables of one name get parts of the same names, so that they hide each other as they did.
pub struct PartNames {
    pub names: Names,
    given: FxHashMap<(String, String), String>,
}

impl PartNames {
    pub fn new(names: Names) -> PartNames {
        PartNames { names, given: FxHashMap::default() }
    }

    pub fn of(&mut self, variable: &str, suffix: &str) -> String {
        let fresh = || self.names.fresh(&format!("{variable}_{suffix}"));
        self.given.entry((variable.to_owned(), suffix.to_owned())).or_insert_with(fresh).clone()
    }
}

impl<'a> Split<'a> {
    pub fn new(record: &'a Record, plan: &'a Plan, names: &mut Names) -> Split<'a> {
        let types = plan.parts.iter().map(|part| {
            let ty =
                PartType { name: String::new(), fields: part.fields.iter().map(|&it| &record.fields[it]).collect() };
            let plain = ty.column().and_then(|field| field.plain_type.clone());
            PartType { name: plain.unwrap_or_else(|| names.fresh(&format!("{}_{}", record.stem, part.suffix))), ..ty }
        });
        Split { record, plan, types: types.collect(), accessors: [None, None] }
    }

    pub fn part_of(&self, field: usize) -> usize {
        self.plan.parts.iter().position(|part| part.fields.contains(&field)).expect("each field is in a part")
    }

    pub fn accessor(&mut self, stores: bool, names: &mut Names) -> String {
        let fresh = || names.fresh(&format!("{}_{}", self.record.stem, if stores { "store" } else { "load" }));
        self.accessors[usize::from(stores)].get_or_insert_with(fresh).clone()
    }

    /// Each definition's lines.
    pub fn definitions(&self, dialect: &dyn Dialect, names: &Names) -> Vec<Vec<String>> {
        let new_types = self.types.iter().filter(|ty| ty.column().is_none_or(|field| field.plain_type.is_none()));
        let accessors = self.accessors.iter().zip([false, true]).filter_map(|(name, stores)| {
            let mut names = names.clone();
            let parameters = self.plan.parts.iter().map(|part| names.fresh(&format!("{}_part", part.suffix)));
            let parts = self.types.iter().zip(parameters).collect();
            let [index, value] = ["position", "element"].map(|name| names.unused(name));
            Some(dialect.accessor(&Accessor { name: name.as_ref()?, record: self.record, parts, index, value, stores }))
        });
        new_types.map(|ty| dialect.define(ty)).chain(accessors).collect()
    }
}
