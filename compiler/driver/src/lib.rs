//! The compiler's pipeline and its runtime library.
