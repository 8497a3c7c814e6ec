//! What a student would do with the page, and what they should then see.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::page::Page;
use crate::tools::{Tools, succeed};

const PROGRAM: &str = "// é 𝄞 </textarea></script><script>alert(1)</script><img src=x>
var table: [int; 8];
var count = 0;
fun fold(arg: int) -> int { var scale = 2; (arg + 0) + 1 + 2 + scale * 8 }
fun prune(n: int) {
    var is_on = false;
    var fed = table[n];
    for (var i = 0; i < n; i += 1) {
        if (is_on) { print(fed); is_on = i > 3; }
        table[i] = count;
        count += i;
    }
}
fun main(n: int) { prune(n); print(fold(count)); print(\"<img src=x>\"); }
";
const FIRST: &str = "#source + .pane";
const SECOND: &str = ".pane + .pane";

pub fn run(tools: &Tools) -> Result<()> {
    let mut page = Page::serve(tools, &[])?;
    page.replace_source(PROGRAM)?;
    page.choose("#arguments", "5")?;
    for check in [rewrites, passes, pointing, stages, comparison, mistakes] {
        check(&mut page)?;
    }
    stays_text(&mut page)?;
    drop(page);

    let (source, snapshot) = (tools.scratch("<img src=x>.tin"), tools.scratch("snapshot.html"));
    fs::write(&source, PROGRAM)?;
    succeed(tools.isakit().arg("view").arg(&source).args(["--arg", "5", "-o"]).arg(&snapshot))?;
    let mut page = Page::open(&snapshot)?;
    for check in [rewrites, passes, pointing, stages, stays_text] {
        check(&mut page)?;
    }
    ensure!(page.browser.count_events("Network.requestWillBeSent") == 1, "the snapshot asks for more than itself");
    println!("the page and its snapshot show each step, and the source stays text");
    Ok(())
}

/// The rule on show, and its two trees from the root down, with no value's number.
fn rewrite(page: &mut Page) -> Result<String> {
    let mut words = |selector| -> Result<String> {
        let texts = page.browser.texts(selector)?;
        Ok(Vec::from_iter(texts.iter().filter_map(|text| text.split(' ').next())).join(" "))
    };
    Ok(format!("{}: {} => {}", words(".rule")?, words(".trees .before .node")?, words(".trees .after .node")?))
}

/// Presses on until a rewrite begins so.
fn step_to(page: &mut Page, wanted: &str) -> Result<()> {
    let mut seen = vec![rewrite(page)?];
    while !seen[seen.len() - 1].starts_with(wanted) {
        ensure!(page.browser.texts(".next-rewrite:disabled")?.is_empty(), "no `{wanted}` among {seen:#?}");
        page.press(".next-rewrite")?;
        seen.push(rewrite(page)?);
    }
    Ok(())
}

fn shows(page: &mut Page, selector: &str, text: &str) -> Result<()> {
    let texts = page.browser.texts(selector)?;
    ensure!(texts.iter().any(|found| found.contains(text)), "`{selector}` lacks `{text}`: {texts:#?}");
    Ok(())
}

fn rewrites(page: &mut Page) -> Result<()> {
    page.choose(".functions", "fold")?;
    step_to(page, "add-zero: add arg 0 => arg")?;
    step_to(page, "add-constants: add add arg 1 2 => add arg 3")?;
    step_to(page, "constant-outwards")?;
    step_to(page, "fold-constants: shl 2 3 => 16")?;
    step_to(page, "add-constants: add add arg 16 3 => add arg 19")
}

fn passes(page: &mut Page) -> Result<()> {
    page.choose(".functions", "prune")?;
    while !page.browser.texts(".steps :checked")?[0].contains("sccp") {
        page.press(".next-pass")?;
    }
    for (pass, rewrite, removed) in [
        ("sccp", "branch-to-jump", "print"),
        ("dead-code", "remove: load add @table", "load"),
        ("simplify-cfg", "merge-blocks", "jump"),
    ] {
        step_to(page, rewrite)?;
        shows(page, ".steps :checked", pass)?;
        shows(page, ".before .removed", removed)?;
    }
    let colours =
        "new Set([...document.querySelectorAll('.after .memory')].map(it => getComputedStyle(it).background)).size";
    ensure!(page.browser.evaluate(colours)? == 2, "`table` and `count` should have a colour each");
    let mut counts = Vec::new();
    for _ in 0..3 {
        counts.push(page.browser.texts(".after .row")?.len());
        page.press(".after .loop")?;
    }
    ensure!(counts[1] < counts[0] && counts[2] == counts[0], "the loop does not fold and unfold: {counts:?}");
    Ok(())
}

/// From a row to the source and another stage, and from the source to both stages.
fn pointing(page: &mut Page) -> Result<()> {
    page.press(&format!("{FIRST} [data-stage=ast]"))?;
    page.wait_for_all_rows()?;
    let rows = page.browser.texts(&format!("{FIRST} .row"))?;
    let row = rows.iter().position(|row| row == "=").context("the tree has no assignment")?;
    let store = rows[row + 1..].iter().position(|row| row == "=").context("the tree has no store")? + row + 1;
    let place = page.browser.middle_of(&format!("{FIRST} [data-row='{store}']"))?;
    page.browser.move_mouse(place)?;
    page.wait()?;
    ensure!(page.browser.texts("mark")? == ["table[i] = count"], "{:?} is marked", page.browser.texts("mark"));
    shows(page, &format!("{SECOND} .pointed"), "sw ")?;

    let corner = "(({ right, top }) => [right - 10, top + 7])(document.querySelector('mark').getBoundingClientRect())";
    let place = serde_json::from_value(page.browser.evaluate(corner)?)?;
    page.browser.move_mouse(place)?;
    page.wait()?;
    ensure!(page.browser.texts(&format!("{FIRST} .pointed"))? == ["count"], "the source does not lead to the tree");
    Ok(())
}

fn stages(page: &mut Page) -> Result<()> {
    for (stage, selector, text) in [
        ("tokens", ".row", "keyword fun"),
        ("hir", ".row", "fun @prune"),
        ("ir", ".row", "; is_on"),
        ("ssa", ".row", "loop at"),
        ("optimised", ".row", "print.signed"),
        ("selected", ".row", "addi v"),
        ("registers", ".bar", " in r3"),
        ("assembly", ".row", "sw "),
        ("bytes", ".row", "00000000:"),
        ("run", ".output", "29\n<img src=x>"),
    ] {
        page.press(&format!("{FIRST} [data-stage={stage}]"))?;
        page.wait_for_all_rows()?;
        shows(page, &format!("{FIRST} {selector}"), text)?;
    }
    Ok(())
}

fn comparison(page: &mut Page) -> Result<()> {
    page.press("#comparing input")?;
    page.choose(".configuration + .configuration .isa", "cisc16")?;
    page.choose(".configuration + .configuration .registers", "3")?;
    let [first, second] = [FIRST, SECOND].map(|pane| page.browser.texts(&format!("{pane} .summary")));
    ensure!(first?[0][1..] != second?[0][1..], "both sides have the same counts");
    page.wait_for_all_rows()?;
    shows(page, &format!("{SECOND} .row"), ".reload")?;
    page.press("#comparing input")
}

fn mistakes(page: &mut Page) -> Result<()> {
    page.replace_source("fun main() { loop {} }")?;
    shows(page, ".summary", "reached the limit")?;
    page.replace_source("// 𝄞\nfun main() { print(missing); }")?;
    shows(page, "#messages", "error:")?;
    ensure!(page.browser.texts(".mistake")? == ["missing"], "the mistake is not marked");
    page.replace_source(PROGRAM)?;
    page.press(&format!("{FIRST} [data-stage=run]"))
}

fn stays_text(page: &mut Page) -> Result<()> {
    ensure!(page.browser.evaluate("document.querySelector('#text').value")? == PROGRAM, "the source has changed");
    ensure!(
        page.browser.texts("img")?.is_empty() && page.browser.texts("script")?.len() == 2,
        "text has become markup"
    );
    page.browser.has_no_complaint()
}
