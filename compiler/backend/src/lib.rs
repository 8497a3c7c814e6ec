//! Instruction selection and register allocation, derived from a description.
