//! The check that a program does the same at every point.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};

use isakit_source::Diagnostic;

use crate::Row;

/// A point that writes more than this to one stream fails, which ends an endless loop long before its budget would.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// Stands in for an output stream. It keeps only a digest, so memory does not grow with the number of points.
#[derive(Default)]
pub struct Capture {
    digest: DefaultHasher,
    bytes: usize,
}

/// All that can be seen of a run from outside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Behaviour {
    exit_status: u8,
    digests: [u64; 2],
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len();
        if self.bytes > MAX_OUTPUT_BYTES {
            return Err(io::Error::other(format!("it is over a sweep's limit of {} MiB", MAX_OUTPUT_BYTES >> 20)));
        }
        // Byte by byte, so that the digest cannot depend on where the simulator flushes.
        bytes.iter().for_each(|&byte| self.digest.write_u8(byte));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Behaviour {
    pub fn new(exit_status: u8, streams: [Capture; 2]) -> Behaviour {
        Behaviour { exit_status, digests: streams.map(|stream| stream.digest.finish()) }
    }
}

/// Takes the runs that can be compared, each as its row's index, its group and its behaviour. Gives an error for each
/// that differs from the most common behaviour of its group, or from the earliest of those in a tie.
pub fn dissenters<Group: Copy + Eq + Hash>(
    rows: &[Row],
    runs: &[(usize, Group, Behaviour)],
) -> Vec<(usize, Diagnostic)> {
    let mut votes: HashMap<(Group, Behaviour), usize> = HashMap::new();
    for &(_, group, behaviour) in runs {
        *votes.entry((group, behaviour)).or_default() += 1;
    }
    let mut ranked = runs.to_vec();
    ranked.sort_by_key(|&(_, group, behaviour)| Reverse(votes[&(group, behaviour)]));
    let mut usual = HashMap::new();
    let dissent = |(index, group, behaviour): (usize, Group, Behaviour)| {
        let (witness, expected) = *usual.entry(group).or_insert((index, behaviour));
        let what = if behaviour.digests == expected.digests { "exit status" } else { "output" };
        (behaviour != expected).then(|| {
            let error = Diagnostic::new(format!("the {what} differs from that of {}", rows[witness].describe()));
            (index, error.help("look for a read of uninitialised memory, or a mistake in the machine's semantics"))
        })
    };
    ranked.into_iter().filter_map(dissent).collect()
}
