//! The one HTML file. All that comes from the user is in a block of Base64, and the script shows it only as text.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use isakit_source::{Diagnostic, Diagnostics, Sources};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::compilation::Compilation;
use crate::parts::Parts;
use crate::subject::Subject;

const FRAME: &str = include_str!("../page/frame.html");
const STYLE: &str = include_str!("../page/style.css");
const SCRIPT: &str = concat!(
    include_str!("../page/elements.js"),
    include_str!("../page/parts.js"),
    include_str!("../page/pointing.js"),
    include_str!("../page/editor.js"),
    include_str!("../page/margins.js"),
    include_str!("../page/listing.js"),
    include_str!("../page/passes.js"),
    include_str!("../page/pane.js"),
    include_str!("../page/main.js"),
);

#[derive(Serialize)]
struct Snapshot {
    drafts: Value,
    configurations: Value,
    machines: Vec<Value>,
    /// As text, which takes far less room than a tree.
    answers: Vec<BTreeMap<String, Box<RawValue>>>,
}

/// The page with every part in it. The program's errors are the command's.
pub fn snapshot(subject: &Subject, sources: &mut Sources) -> Result<String, Diagnostics> {
    let draft = subject.drafts(sources)?.swap_remove(0);
    let mut answers = Vec::new();
    for configuration in &subject.configurations {
        let compilation = Compilation::new(subject, &draft, configuration, sources.clone());
        if compilation.diagnostics.iter().any(|diagnostic| !diagnostic.is_warning) {
            return Err(compilation.diagnostics);
        }
        let parts = Parts::new(compilation, subject, &draft);
        let answer = |name: String| (name.clone(), to_raw_value(&parts.get(&name)).expect("it is JSON already"));
        answers.push(parts.all_names().into_iter().map(answer).collect());
    }
    let machines = Vec::from_iter(subject.configurations.iter().map(|it| json!(it)["isa"].take()));
    let data = Snapshot { drafts: json!([draft]), configurations: json!(subject.configurations), machines, answers };
    Ok(page(&data, "'none'"))
}

/// The page that asks its server.
pub fn live(subject: &Subject) -> Result<String, Diagnostic> {
    let drafts = subject.drafts(&mut Sources::default())?;
    Ok(page(
        &json!({ "drafts": drafts, "configurations": subject.configurations, "machines": subject.machines() }),
        "'self'",
    ))
}

fn page(data: &impl Serialize, reachable: &str) -> String {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    let text = serde_json::to_vec(data).expect("it is JSON already");
    let packed = std::io::Write::write_all(&mut packer, &text).and_then(|()| packer.finish());
    let data = BASE64_STANDARD.encode(packed.expect("memory can be written to"));
    let [script, style] = [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; \
         connect-src {reachable}; script-src 'sha256-{script}'; style-src 'sha256-{style}'\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" href=\"data:,\">\n\
         <title>isakit</title>\n<style>{STYLE}</style>\n</head>\n<body>\n{FRAME}\
         <script type=\"application/octet-stream\" id=\"data\">{data}</script>\n\
         <script type=\"module\">{SCRIPT}</script>\n</body>\n</html>\n"
    )
}
