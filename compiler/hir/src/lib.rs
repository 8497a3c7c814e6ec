//! The typed, structured form that front ends produce, and its lowering to SSA.
