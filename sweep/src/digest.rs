//! SHA-256 digests, which name results by what they depend on and show that a stored one is whole.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use isakit_source::Sources;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of_bytes(bytes: impl AsRef<[u8]>) -> Digest {
        Sha256::new_with_prefix(bytes).into()
    }

    pub fn of(value: &impl Serialize) -> Digest {
        Digest::of_bytes(encode(value))
    }

    /// Of what these paths lead to: nothing, or some contents, which may be the same file as an earlier path's.
    pub fn of_paths(sources: &Sources, paths: &[OsString]) -> Digest {
        let places = Vec::from_iter(paths.iter().map(|path| sources.locate(Path::new(path))));
        let states = paths.iter().zip(&places).map(|(path, place)| {
            let contents = place.as_ref().map(|_| sources.bytes(Path::new(path)).ok().map(Digest::of_bytes));
            (path, contents, places.iter().position(|other| other == place))
        });
        Digest::of(&Vec::from_iter(states))
    }

    /// Enough of it to tell things apart by eye.
    pub fn short(self) -> String {
        self.to_string()[..16].to_owned()
    }

    /// The value as bytes that only this key opens, and only if none has changed.
    pub fn seal(self, value: &impl Serialize) -> Vec<u8> {
        let contents = encode(value);
        [&self.checksum(&contents).0, &contents[..]].concat()
    }

    pub fn open<T: DeserializeOwned>(self, sealed: &[u8]) -> Option<T> {
        let (checksum, contents) = sealed.split_first_chunk()?;
        (Digest(*checksum) == self.checksum(contents)).then(|| postcard::from_bytes(contents).ok())?
    }

    fn checksum(self, contents: &[u8]) -> Digest {
        Sha256::new_with_prefix(self.0).chain_update(contents).into()
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Digest {
        Digest(hasher.finalize().into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every sequence knows its length")
}
