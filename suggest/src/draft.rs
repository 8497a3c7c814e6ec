//! The text of a description that extends the original. Trials load the very text that is written in the end.

use std::fmt::Write;
use std::sync::Arc;

use isakit_source::{Diagnostics, Sources};
use isakit_spec::Machine;
use toml::Value;

use crate::Request;
use crate::mine::Candidate;
use crate::room::Room;

pub struct Draft<'a> {
    pub request: &'a Request,
    pub room: Option<Room>,
}

impl Draft<'_> {
    /// With these instructions, and without the one that has this key.
    pub fn load(
        &self,
        sources: &Sources,
        added: &[Candidate],
        removed: Option<&str>,
    ) -> Result<Arc<Machine>, Diagnostics> {
        let mut sources = sources.clone();
        let file = sources.add("<suggested>", &self.text(&self.request.isa, added));
        let settings = Vec::from_iter(removed.map(|key| format!("instructions.{key}.when=false")));
        isakit_spec::load_file(&mut sources, file, &settings).map(Arc::new)
    }

    pub fn text(&self, extends: &str, added: &[Candidate]) -> String {
        let mut text = format!("format = 1\nextends = {}\n", Value::from(extends));
        for (key, value) in self.settings() {
            let _ = writeln!(text, "{key} = {value}");
        }
        let Some(room) = &self.room else { return text };
        if let Some(bits) = room.offset_bits.filter(|_| added.iter().any(|it| it.fields.contains(&room.registers))) {
            let _ = write!(text, "\n[operands.{}]\nsigned = {bits}\n", room.fields[room.registers]);
        }
        for ((candidate, name), &code) in added.iter().zip(self.names()).zip(&room.codes) {
            let Candidate { semantics, fields, timing, .. } = candidate;
            let operands = Vec::from_iter(fields.iter().map(|&field| format!("{{{}}}", room.fields[field]))).join(", ");
            let [syntax, encoding, semantics] =
                [&format!("{name} {operands}"), &room.encoding(code, fields), semantics]
                    .map(|it| Value::from(it.as_str()));
            let _ = write!(
                text,
                "\n[instructions.{name}]\nsyntax = {syntax}\nencoding = {encoding}\nsemantics = {semantics}\nclass = \"{name}\"\n\n\
                 [timing.classes.{name}]\nlatency = {}\n",
                timing.latency
            );
            text.extend((timing.occupies > 1).then(|| format!("occupies = {}\n", timing.occupies)));
            text.extend(timing.unit.as_deref().map(|unit| format!("unit = {}\n", Value::from(unit))));
        }
        text
    }

    /// The machine may have been given such instructions before.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let is_free = |name: &String| self.request.machine.real_keys().all(|(key, _)| key != name);
        (1..).map(|number| format!("fused{number}")).filter(is_free)
    }

    /// Those of the command line as TOML. Of two with one key, the later holds.
    fn settings(&self) -> Vec<(String, Value)> {
        let mut settings = Vec::<(String, Value)>::new();
        for (key, written) in self.request.settings.iter().filter_map(|setting| setting.split_once('=')) {
            let is_param = self.request.machine.params.iter().any(|param| param.0 == key.trim());
            let parts = is_param.then_some("params").into_iter().chain(key.split('.').map(str::trim));
            let is_bare = |part: &str| part.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
            let key =
                Vec::from_iter(parts.map(|it| if is_bare(it) { it.to_owned() } else { Value::from(it).to_string() }))
                    .join(".");
            settings.retain(|earlier| earlier.0 != key);
            settings.push((key, written.trim().parse().unwrap_or_else(|_| Value::from(written.trim()))));
        }
        settings
    }
}
