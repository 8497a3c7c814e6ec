//! Sweeps and their tables.
