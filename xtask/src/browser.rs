//! Driving Chromium by its DevTools protocol, over a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// It reads commands from descriptor 3, and answers on 4.
const START: &str = r#"exec timeout 120 chromium "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --window-size=1300,900";

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    pub events: Vec<Value>,
}

/// The left and right edges of an element, and its middle.
pub struct Place {
    pub across: [f64; 2],
    middle: [f64; 2],
}

impl Browser {
    /// Opens a file with the network switched off.
    pub fn open(page: &Path) -> Result<Browser> {
        Browser::visit(&format!("file://{}", page.display()), &page.with_extension("profile"))
    }

    /// `profile` is a folder for Chromium's own use.
    pub fn visit(address: &str, profile: &Path) -> Result<Browser> {
        let is_root = Command::new("id").arg("-u").output()?.stdout == b"0\n";
        let mut chromium = Command::new("sh");
        chromium.args(["-c", START, "sh"]).args(FLAGS.split_whitespace()).args(is_root.then_some("--no-sandbox"));
        chromium.arg(format!("--user-data-dir={}", profile.display()));
        let mut process = chromium.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut browser = Browser { process, answers, session: None, events: Vec::new() };
        let target =
            browser.call("Target.createTarget", json!({ "url": "about:blank" })).context("is `chromium` installed?")?;
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)?["sessionId"].take());
        for domain in ["Page", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}))?;
        }
        let offline = json!({ "offline": address.starts_with("file:"), "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
        browser.call("Network.emulateNetworkConditions", offline)?;
        browser.events.clear();
        browser.call("Page.navigate", json!({ "url": address }))?;
        browser.await_event("Page.loadEventFired")?;
        Ok(browser)
    }

    /// The markup of each element that the selector finds.
    pub fn markup(&mut self, selector: &str) -> Result<Vec<String>> {
        let nodes = self.nodes(selector)?;
        let markup =
            |node| Ok(self.call("DOM.getOuterHTML", node)?["outerHTML"].as_str().unwrap_or_default().to_owned());
        nodes.into_iter().map(markup).collect()
    }

    /// The markup and place of each that is shown.
    pub fn shown(&mut self, selector: &str) -> Result<Vec<(String, Place)>> {
        let found = self.markup(selector)?.into_iter().zip(self.nodes(selector)?);
        Ok(found.filter_map(|(markup, node)| Some((markup, self.place(node).ok()?))).collect())
    }

    /// Clicks on a link within the page.
    pub fn follow(&mut self, selector: &str) -> Result<()> {
        self.click(selector)?;
        self.await_event("Page.navigatedWithinDocument")
    }

    /// With the mouse, on the first element that the selector finds.
    pub fn click(&mut self, selector: &str) -> Result<()> {
        let [x, y] = self.middle_of(selector)?;
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            )?;
        }
        Ok(())
    }

    /// What a script gives, once that is ready.
    pub fn evaluate(&mut self, script: &str) -> Result<Value> {
        let request = json!({ "expression": script, "awaitPromise": true, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", request)?;
        ensure!(answer.get("exceptionDetails").is_none(), "`{script}` failed: {answer}");
        Ok(answer["result"]["value"].take())
    }

    /// The text of each element that the selector finds.
    pub fn texts(&mut self, selector: &str) -> Result<Vec<String>> {
        let script = format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector));
        Ok(serde_json::from_value(self.evaluate(&script)?)?)
    }

    /// As if by the keyboard, in place of what is selected.
    pub fn type_text(&mut self, text: &str) -> Result<()> {
        self.call("Input.insertText", json!({ "text": text })).map(drop)
    }

    pub fn move_mouse(&mut self, [x, y]: [f64; 2]) -> Result<()> {
        self.call("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y })).map(drop)
    }

    /// A PNG of the window at this size.
    pub fn screenshot(&mut self, [width, height]: [u32; 2]) -> Result<Vec<u8>> {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size)?;
        let picture = self.call("Page.captureScreenshot", json!({}))?;
        Ok(BASE64_STANDARD.decode(picture["data"].as_str().unwrap_or_default())?)
    }

    /// Fails if it has logged anything, such as a refused request.
    pub fn has_no_complaint(&self) -> Result<()> {
        let entries = self.events.iter().filter(|event| event["method"] == "Log.entryAdded");
        let complaints = Vec::from_iter(entries.map(|event| event["params"]["entry"]["text"].to_string()));
        ensure!(complaints.is_empty(), "Chromium complains: {}", complaints.join("; "));
        Ok(())
    }

    pub fn count_events(&self, method: &str) -> usize {
        self.events.iter().filter(|event| event["method"] == method).count()
    }

    /// The middle of the first element that the selector finds, once it is in sight.
    pub fn middle_of(&mut self, selector: &str) -> Result<[f64; 2]> {
        let node = self.nodes(selector)?.into_iter().next().with_context(|| format!("there is no `{selector}`"))?;
        self.call("DOM.scrollIntoViewIfNeeded", node.clone())?;
        Ok(self.place(node)?.middle)
    }

    fn nodes(&mut self, selector: &str) -> Result<Vec<Value>> {
        let root = self.call("DOM.getDocument", json!({ "depth": 0 }))?["root"]["nodeId"].take();
        let found = self.call("DOM.querySelectorAll", json!({ "nodeId": root, "selector": selector }))?;
        Ok(found["nodeIds"].as_array().into_iter().flatten().map(|id| json!({ "nodeId": id })).collect())
    }

    fn place(&mut self, node: Value) -> Result<Place> {
        let corners: [f64; 8] = serde_json::from_value(self.call("DOM.getBoxModel", node)?["model"]["border"].take())?;
        let [left, top, _, _, right, bottom, ..] = corners;
        Ok(Place { across: [left, right], middle: [left.midpoint(right), top.midpoint(bottom)] })
    }

    fn await_event(&mut self, method: &str) -> Result<()> {
        loop {
            if let Some(index) = self.events.iter().position(|event| event["method"] == method) {
                self.events.remove(index);
                return Ok(());
            }
            let event = self.read().with_context(|| format!("waiting for {method}"))?;
            self.events.push(event);
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_mut().expect("it is piped"), "{request}\0")?;
        loop {
            let mut message = self.read()?;
            match (message.get("id"), message.get("error")) {
                (None, _) => self.events.push(message),
                (_, Some(error)) => bail!("{method} failed: {error}"),
                _ => return Ok(message["result"].take()),
            }
        }
    }

    fn read(&mut self) -> Result<Value> {
        let mut message = Vec::new();
        self.answers.read_until(0, &mut message)?;
        ensure!(message.pop() == Some(0), "Chromium has stopped");
        Ok(serde_json::from_slice(&message)?)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        let _ = self.call("Browser.close", json!({}));
        let _ = self.process.wait();
    }
}
