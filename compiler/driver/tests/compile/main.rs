//! The whole compiler, checked by running what it makes.

mod programs;
mod random;
mod support;
