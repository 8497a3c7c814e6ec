//! Which instructions to add to a machine, and which it can do without.
//!
//! A run's log gives the [`sites`] that were executed, each with its meaning and its cycles. Those that always run
//! together make a [`flow`] of values, whose [`cuts`] give each [`fragment`] that one instruction could compute. [`mine`]
//! ranks those. The [`search`] writes the likeliest into a [`draft`] of a description, in the [`room`] that the encoding has, and keeps
//! only what the [`bench`] measures to be a gain. So a wrong guess costs time, and never gives a wrong figure.

mod bench;
mod cuts;
mod draft;
mod flow;
mod fragment;
mod latency;
mod ledger;
mod mine;
mod report;
mod room;
mod search;
mod semantics;
mod sites;

use std::sync::Arc;

use isakit_compiler::Level;
use isakit_reports::{Inputs, Recipe};
use isakit_source::{Diagnostic, Diagnostics, Sources};
use isakit_spec::Machine;
use isakit_sweep::Progress;

use self::bench::Bench;
use self::draft::Draft;
pub use self::report::Advice;
use self::room::Room;
use self::search::Search;

pub struct Request {
    /// The name or path that the machine was loaded by, and the settings that it was loaded with.
    pub isa: String,
    pub settings: Vec<String>,
    pub machine: Arc<Machine>,
    pub programs: Vec<Inputs>,
    /// The standard input of each.
    pub input: Vec<u8>,
    pub recipe: Recipe,
    pub level: Level,
    pub registers: Option<usize>,
    pub simulation: isakit_simulator::Options,
    /// The most instructions to add, and the most registers that each may read.
    pub count: usize,
    pub reads: Option<usize>,
}

/// `extends` is what the description that it writes is to call the machine.
pub fn suggest(request: &Request, extends: &str, sources: &Sources, progress: Progress) -> Result<Advice, Diagnostics> {
    if let Some(inputs) = request.programs.iter().find(|inputs| !inputs.has_compiled()) {
        let error = Diagnostic::new(format!("`{}` has no C or Tin, so no new instruction would be used", inputs.name));
        return Err(error.into());
    }
    isakit_sweep::on_all_cores(|| {
        let bench = Bench::new(request, sources)?;
        // One more is tried beside a full set, to see whether it should replace another.
        let draft = Draft { request, room: Room::find(&request.machine, request.reads, request.count + 1) };
        Search::new(&bench, &draft, progress).advise(extends)
    })?
}
