//! The whole compiler, checked by running what it makes.

mod assembly;
mod c;
mod codegen;
mod corners;
mod descriptions;
mod frames;
mod fused;
mod interrupts;
mod intrinsics;
mod jumps;
mod library;
mod native;
mod optimisations;
mod programs;
mod random;
mod seeds;
mod support;
mod tin;
