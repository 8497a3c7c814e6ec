//! The interpreter and JIT for any described machine.
