//! Splitting arrays: every safe plan keeps what a program does, and every unsafe use is refused where it stands.

mod generator;
mod random;
mod refusals;
mod rewrites;
mod support;
