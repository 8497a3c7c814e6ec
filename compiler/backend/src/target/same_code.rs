//! Which differences between two machines cannot change the code that is compiled for them.
//!
//! A sweep compiles once for all machines that have one key. Whoever makes the back end read a field of [`Timing`] that
//! is blanked here must stop blanking it, or sweeps will measure code that was meant for another machine.

use isakit_spec::Machine;
use isakit_spec::timing::{Cache, Prediction, Predictor, Replacement, Timing};

/// Two machines get the same code if this is the same: they differ only in the shapes of their caches and predictor.
pub fn code_key(machine: &Machine) -> String {
    let shapeless = |cache| Cache { line: 0, sets: 0, ways: 0, replacement: Replacement::Lru, seed: 0, ..cache };
    let predictor = machine.timing.predictor.map(|predictor| {
        let kind = if predictor.kind == Prediction::Gshare { Prediction::Bimodal } else { predictor.kind };
        Predictor { kind, entries: 0, history: 0, targets: 0, returns: 0, ..predictor }
    });
    let timing = Timing {
        instruction_cache: machine.timing.instruction_cache.map(shapeless),
        data_cache: machine.timing.data_cache.map(shapeless),
        predictor,
        ..machine.timing.clone()
    };
    let rest = machine.canonical_text_without_timing(&["instruction_cache", "data_cache", "predictor"]);
    format!("{timing:?}{rest}")
}
