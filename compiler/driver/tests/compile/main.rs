//! The whole compiler, checked by running what it makes.

mod corners;
mod descriptions;
mod programs;
mod random;
mod support;
