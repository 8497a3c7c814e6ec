//! `isakit machines`: list the built-in machines, or print one.

use isakit_source::{Diagnostic, Sources};
use isakit_spec::BUILT_IN;

use crate::Result;
use crate::output::Destination;

#[derive(clap::Args)]
pub struct Arguments {
    /// The machine whose description to print, ready to be copied and changed
    name: Option<String>,
}

pub fn execute(arguments: Arguments, sources: &mut Sources) -> Result<()> {
    match arguments.name {
        Some(name) => Destination::STANDARD_OUTPUT.write(description(&name)?),
        None => Destination::STANDARD_OUTPUT.write(list(sources)?),
    }
}

fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|&(name, _)| name)
}

fn description(name: &str) -> Result<&'static str, Diagnostic> {
    BUILT_IN.iter().find(|built_in| built_in.0 == name).map(|&(_, text)| text).ok_or_else(|| {
        Diagnostic::new(format!("there is no built-in machine named `{name}`"))
            .suggest(name, names())
            .help(format!("the built-in machines are {}", Vec::from_iter(names()).join(", ")))
    })
}

fn list(sources: &mut Sources) -> Result<String> {
    let width = names().map(str::len).max().unwrap_or(0);
    let mut text = String::new();
    for name in names() {
        let machine = isakit_spec::load(sources, name, &[])?;
        text += &format!("{name:width$}  {}\n", machine.summary);
        if !machine.params.is_empty() {
            let params: Vec<String> = machine.params.iter().map(|(name, value)| format!("{name}={value}")).collect();
            text += &format!("{:width$}  params: {}\n", "", params.join(", "));
        }
    }
    Ok(text)
}
