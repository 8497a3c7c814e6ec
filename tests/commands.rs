//! The rules of `docs/commands.md`, each through the real binary.

mod commands {
    mod build;
    mod cc;
    mod check;
    mod debug;
    mod delay_slots;
    #[cfg(target_os = "linux")]
    mod endings;
    mod examples;
    mod faults;
    mod graph;
    mod help;
    mod images;
    mod interrupts;
    mod layout;
    mod lc3;
    mod limits;
    mod linking;
    mod mistakes;
    mod new;
    mod options;
    mod profile;
    #[cfg(unix)]
    mod pseudo_terminal;
    mod run;
    mod shards;
    mod stored;
    mod studies;
    mod suggest;
    mod support;
    mod sweep;
    mod sweep_cache;
    mod sweep_reports;
    #[cfg(unix)]
    mod terminal;
    mod traces;
    mod view;
}
