//! The figures and plots of the manual's study, made from a real run.

use std::fs;

use anyhow::{Context, Result};

use crate::tools::{Tools, repository, succeed};

const STUDY: &str = "examples/studies/cheapest.toml";
const PAGE: &str = "docs/study.md";
/// The manual shows only the fast end of the front.
const ROWS_OF_FRONT: usize = 14;
const TITLE_LINES: usize = 3;

pub fn run(tools: &Tools) -> Result<()> {
    let report = |options: &[&str]| {
        let output = succeed(tools.isakit().current_dir(repository()).args(["sweep", STUDY]).args(options))?;
        Ok::<String, anyhow::Error>(String::from_utf8(output.stdout)?)
    };
    for part in ["front", "causes"] {
        report(&["--show", part, "-o", &format!("docs/pictures/study-{part}.svg")])?;
    }
    let mut page = fs::read_to_string(repository().join(PAGE))?;
    replace_block(&mut page, "toml", &fs::read_to_string(repository().join(STUDY))?)?;
    for part in ["front", "effects", "registers"] {
        let text = report(&["--show", part])?;
        let mut lines = Vec::from_iter(text.lines().skip(2));
        let end = lines.iter().position(|line| line.is_empty()).context("a table has no note")?;
        if part == "front" && end > TITLE_LINES + ROWS_OF_FRONT {
            lines.splice(TITLE_LINES..end - ROWS_OF_FRONT, ["..."]);
        }
        let command = format!("$ isakit sweep {STUDY} --show {part}\n");
        replace_block(&mut page, &format!("console\n{}", command.trim_end()), &(lines.join("\n") + "\n"))?;
    }
    Ok(fs::write(repository().join(PAGE), page)?)
}

/// Replaces the rest of the block of code that opens with this.
fn replace_block(page: &mut String, opening: &str, contents: &str) -> Result<()> {
    let opening = format!("```{opening}\n");
    let start = page.find(&opening).with_context(|| format!("{PAGE} lacks {opening}"))? + opening.len();
    let length = page[start..].find("```").context("a block has no end")?;
    page.replace_range(start..start + length, contents);
    Ok(())
}
