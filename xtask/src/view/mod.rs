//! The page of `isakit view` in a real browser. These need Debian's `chromium`.

mod check;
mod page;
mod speed;

use std::fs;

use anyhow::Result;

use self::page::Page;
use crate::tools::{Tools, repository};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Edits a program, steps through its rewrites, and opens a snapshot offline
    Check,
    /// Times an edit beside GCC's compile, and weighs a snapshot
    Speed,
    /// Remakes the manual's picture
    Picture,
}

pub fn run(task: Task) -> Result<()> {
    let tools = Tools::new()?;
    match task {
        Task::Check => check::run(&tools),
        Task::Speed => speed::run(&tools),
        Task::Picture => picture(&tools),
    }
}

fn picture(tools: &Tools) -> Result<()> {
    let mut page = Page::serve(tools, &[])?;
    page.choose(".functions", "total")?;
    while page.browser.texts(".rule")? != ["branch-to-jump"] {
        page.press(".next-rewrite")?;
    }
    Ok(fs::write(repository().join("docs/pictures/view.png"), page.browser.screenshot([1440, 800])?)?)
}
