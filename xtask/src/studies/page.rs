//! A report's page in a real browser.

use std::fs;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::browser::Browser;
use crate::tools::{Tools, repository, succeed};

const NAME: &str = r#"=1,"a" </title></svg><script>b</script><img src=c>"#;
const ESCAPED: &str = r#"=1,"a" &lt;/title&gt;&lt;/svg&gt;&lt;script&gt;b&lt;/script&gt;&lt;img src=c&gt;"#;

pub fn run(tools: &Tools) -> Result<()> {
    let (study, page) = (tools.scratch("study.toml"), tools.scratch("page.html"));
    let [first, second] = ["sort", "sha256"].map(|name| repository().join(format!("programs/{name}.tin")));
    let name = json!(NAME);
    let programs = format!("programs = [{{ name = {name}, sources = {} }}, {}]", json!(first), json!(second));
    let axes = format!("registers = [12, 3]\nvary.summary = [{name}, 'plain']");
    fs::write(&study, format!("format = 1\ntitle = {name}\nmix = true\n{programs}\n{axes}"))?;
    succeed(tools.isakit().arg("sweep").arg(study).arg("-o").arg(&page))?;

    let mut browser = Browser::open(&page)?;
    ensure!(browser.markup("script, img")?.is_empty(), "a name has become markup");
    for selector in ["head > title", "h1", "td", "svg text", "svg title", ".point"] {
        ensure!(
            browser.markup(selector)?.iter().any(|it| it.contains(ESCAPED)),
            "no `{selector}` has the name as text"
        );
    }
    ensure!(browser.shown("svg")?.len() == 5 && browser.shown("pre")?.is_empty(), "it should open on its five plots");

    browser.follow("svg a[href='#d3']")?;
    ensure!(browser.markup("tr:target")?.len() == 1, "a dot does not lead to its design");
    browser.follow("tr:target a:last-child")?;
    let [(baseline, left), (own, right)] = &browser.shown("pre")?[..] else { bail!("two listings should be open") };
    ensure!(left.across[1] <= right.across[0], "the listings are not side by side");
    for (markup, registers) in [(baseline, "--registers=12"), (own, "--registers=3")] {
        let listing = String::from_utf8(succeed(tools.isakit().arg("disasm").arg(&second).arg(registers))?.stdout)?;
        ensure!(markup.replace("&lt;", "<").replace("&gt;", ">").contains(&listing), "{registers} shows other code");
    }
    browser.follow(".point:target a")?;
    ensure!(browser.shown("pre")?.is_empty(), "the listings do not close");

    ensure!(browser.count_events("Network.requestWillBeSent") == 1, "the page asks for more than itself");
    browser.has_no_complaint()?;
    println!("the page works offline, and its names stay text");
    Ok(())
}
