//! A server, and a browser on its page. Each action waits until the page has caught up.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Context, Result};
use serde_json::json;

use crate::browser::Browser;
use crate::tools::Tools;

/// Ends once the page is at rest and has been painted.
pub const AT_REST: &str = "new Promise((done) => {
    const main = document.querySelector('main');
    const look = () => main.ariaBusy === 'false' && requestAnimationFrame(() => setTimeout(done));
    new MutationObserver(look).observe(main, { attributes: true });
    look();
})";

pub struct Page {
    pub browser: Browser,
    _server: Option<Server>,
}

struct Server(Child);

impl Page {
    pub fn serve(tools: &Tools, arguments: &[&OsStr]) -> Result<Page> {
        let mut command = tools.isakit();
        let mut server =
            Server(command.arg("view").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        let printed = BufReader::new(server.0.stdout.take().expect("it is piped")).lines().next();
        let browser =
            Browser::visit(&printed.context("`isakit view` printed no address")??, &tools.scratch("profile"))?;
        Page { browser, _server: Some(server) }.at_rest()
    }

    pub fn open(snapshot: &Path) -> Result<Page> {
        Page { browser: Browser::open(snapshot)?, _server: None }.at_rest()
    }

    pub fn press(&mut self, selector: &str) -> Result<()> {
        self.browser.click(selector)?;
        self.wait()
    }

    /// Sets the first menu or field that the selector finds.
    pub fn choose(&mut self, selector: &str, value: &str) -> Result<()> {
        self.browser.evaluate(&format!(
            "{{ const it = document.querySelector({}); it.value = {};
            for (const type of ['input', 'change']) it.dispatchEvent(new Event(type, {{ bubbles: true }})); }}",
            json!(selector),
            json!(value)
        ))?;
        self.wait()
    }

    pub fn replace_source(&mut self, text: &str) -> Result<()> {
        self.browser.click("#text")?;
        self.browser.evaluate("document.querySelector('#text').select()")?;
        self.browser.type_text(text)?;
        self.wait()
    }

    pub fn wait(&mut self) -> Result<()> {
        self.browser.evaluate(AT_REST).map(drop)
    }

    /// Those out of sight come after a pause.
    pub fn wait_for_all_rows(&mut self) -> Result<()> {
        let script = "new Promise((done) => setInterval(() => document.querySelector('.chunk:empty') || done(), 20))";
        self.browser.evaluate(script).map(drop)
    }

    fn at_rest(mut self) -> Result<Page> {
        self.wait().map(|()| self)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
