//! Simulating one point.

use std::collections::BTreeMap;
use std::io::{self, Write};

use isakit_reports::{Costs, exit_status};
use isakit_simulator::{Program, Streams};
use isakit_spec::Machine;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::mix::Mix;
use super::{Shared, failure};
use crate::Study;
use crate::digest::Digest;

/// A point that writes more than this to one stream fails, which ends an endless loop long before its budget would.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub costs: Costs,
    pub exit_status: u8,
    /// Of standard output and standard error.
    pub streams: [Digest; 2],
    /// If it did, its output may differ from point to point.
    pub read_counter: bool,
    /// The instructions executed of each class, if the study asks.
    pub mix: BTreeMap<String, u64>,
    pub origin: Origin,
}

/// What a measurement was made from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub description: Digest,
    /// Its files, all that they include, its flags and its input.
    pub program: Digest,
    /// The same for points that run the same code.
    pub executable: Digest,
    pub data_model: Digest,
    /// How many arguments the program takes, if it is compiled.
    pub parameters: Option<usize>,
}

/// Stands in for an output stream. It keeps only a digest, so memory does not grow with the number of points.
#[derive(Default)]
pub struct Capture {
    digest: Sha256,
    bytes: usize,
}

pub fn measure(
    machine: &Machine,
    program: &Program,
    mut input: &[u8],
    study: &Study,
    origin: Origin,
) -> Shared<Measurement> {
    let (mut output, mut error, mut mix) = (Capture::default(), Capture::default(), Mix::default());
    let streams = Streams { input: &mut input, output: &mut output, error: &mut error };
    let outcome = if study.counts_mix {
        isakit_simulator::record(machine, program, &study.simulation, streams, &mut |log| mix.read(machine, log))
    } else {
        isakit_simulator::run(machine, program, &study.simulation, streams)
    };
    Ok(Measurement {
        costs: Costs::new(program, &outcome),
        exit_status: exit_status(&outcome).map_err(failure)?,
        streams: [output, error].map(Capture::digest),
        read_counter: outcome.read_counter,
        mix: mix.finish(),
        origin,
    })
}

impl Capture {
    pub fn digest(self) -> Digest {
        self.digest.into()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len();
        if self.bytes > MAX_OUTPUT_BYTES {
            return Err(io::Error::other(format!("it is over a sweep's limit of {} MiB", MAX_OUTPUT_BYTES >> 20)));
        }
        self.digest.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
