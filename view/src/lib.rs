//! The page that shows the compiler's work. `docs/view.md` describes it.
//!
//! The page asks for **parts** of a [`compilation`] by name, and only for those on show. A [`Server`] answers as they are
//! asked for, and a [`snapshot`] holds every answer already.

mod code;
mod compilation;
mod history;
mod ir;
mod names;
mod page;
mod parts;
mod rewrites;
mod rows;
mod run;
mod server;
mod subject;

pub use page::snapshot;
pub use server::Server;
pub use subject::{Configuration, Subject};
