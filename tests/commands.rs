//! The rules of `docs/commands.md`, each through the real binary.

mod commands {
    mod build;
    mod faults;
    mod mistakes;
    mod options;
    mod run;
    mod support;
    mod sweep;
}
