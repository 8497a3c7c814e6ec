//! Passes over SSA, and global code motion.
