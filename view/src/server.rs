//! Serves the page on loopback, to itself alone.
//!
//! The address ends in a secret, which keeps out the machine's other users. The checks of `Host` and `Origin` keep out
//! other sites that the user's browser has open, even by a name that leads here.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::panic::{AssertUnwindSafe, catch_unwind};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use isakit_source::Sources;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tiny_http::{Header, Method, Request, Response};

use crate::compilation::Compilation;
use crate::page;
use crate::parts::Parts;
use crate::subject::{Configuration, Draft, Subject};

const MAX_REQUEST_BYTES: usize = 4 << 20;
/// One for each side of a comparison.
const KEPT_COMPILATIONS: usize = 2;
const HEADERS: [(&str, &str); 4] = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "frame-ancestors 'none'"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
];

pub struct Server {
    http: tiny_http::Server,
    port: u16,
    path: String,
    subject: Subject,
    compilations: VecDeque<(Version, Parts)>,
}

#[derive(Deserialize)]
struct Question {
    version: Version,
    parts: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
struct Version {
    draft: Draft,
    configuration: Configuration,
    /// The page changes it whenever files may have changed.
    stamp: String,
}

/// A status, and the reason.
type Refusal = (u16, String);

impl Server {
    /// Port 0 is any that is free.
    pub fn new(subject: Subject, port: u16) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // Otherwise the body of an answer can wait 40 ms for its headers to be acknowledged.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
        let (port, mut secret) = (listener.local_addr()?.port(), [0; 15]);
        getrandom::fill(&mut secret).map_err(|cause| io::Error::other(cause.to_string()))?;
        let http = tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?;
        let path = format!("/{}/", BASE64_URL_SAFE_NO_PAD.encode(secret));
        Ok(Server { http, port, path, subject, compilations: VecDeque::new() })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.path)
    }

    /// Returns only if it can no longer listen.
    pub fn run(mut self) -> io::Result<()> {
        loop {
            let mut request = self.http.recv()?;
            let answer = catch_unwind(AssertUnwindSafe(|| self.answer(&mut request)));
            let (status, kind, body) = match answer.unwrap_or_else(|_| Err((500, "internal error in isakit".into()))) {
                Ok((kind, body)) => (200, kind, body),
                Err((status, reason)) => (status, "text/plain; charset=utf-8", format!("error: {reason}\n")),
            };
            let mut response = Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
            for (name, value) in HEADERS.into_iter().chain([("Content-Type", kind)]) {
                response.add_header(Header::from_bytes(name, value).expect("the headers are ASCII"));
            }
            // A page that has been closed needs no answer.
            let _ = request.respond(response);
            self.compilations.truncate(KEPT_COMPILATIONS);
        }
    }

    /// The type and the body.
    fn answer(&mut self, request: &mut Request) -> Result<(&'static str, String), Refusal> {
        let header = |name| request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str());
        let host = header("Host").unwrap_or_default();
        // A tunnel may lead here from another port.
        if !["127.0.0.1", "localhost"].contains(&host.split_once(':').map_or(host, |(name, _)| name)) {
            return Err((403, "this server answers only to 127.0.0.1 and localhost".into()));
        }
        if header("Origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err((403, "this server answers only its own page".into()));
        }
        match (request.method(), request.url().strip_prefix(&self.path)) {
            (_, None) => Err((403, "use the whole address that `isakit view` printed".into())),
            (Method::Get, Some("")) => {
                Ok(("text/html; charset=utf-8", page::live(&self.subject).map_err(|error| (500, error.message))?))
            }
            (Method::Get, Some("drafts")) => {
                let drafts = self.subject.drafts(&mut Sources::default()).map_err(|error| (500, error.message))?;
                Ok(("application/json", json!(drafts).to_string()))
            }
            (Method::Post, Some("parts")) => Ok(("application/json", self.parts(question(request)?).to_string())),
            _ => Err((404, "there is no such page".into())),
        }
    }

    fn parts(&mut self, Question { version, parts: names }: Question) -> Value {
        let known = self.compilations.iter().position(|(known, _)| *known == version);
        let (version, parts) = known.and_then(|index| self.compilations.remove(index)).unwrap_or_else(|| {
            let compilation =
                Compilation::new(&self.subject, &version.draft, &version.configuration, Sources::default());
            let parts = Parts::new(compilation, &self.subject, &version.draft);
            (version, parts)
        });
        let answers = Map::from_iter(names.into_iter().map(|name| (name.clone(), parts.get(&name).into())));
        self.compilations.push_front((version, parts));
        answers.into()
    }
}

fn question(request: &mut Request) -> Result<Question, Refusal> {
    let mut body = Vec::new();
    request
        .as_reader()
        .take(MAX_REQUEST_BYTES as u64 + 1)
        .read_to_end(&mut body)
        .map_err(|it| (400, it.to_string()))?;
    if body.len() > MAX_REQUEST_BYTES {
        return Err((413, format!("the program is larger than the page's limit of {} MiB", MAX_REQUEST_BYTES >> 20)));
    }
    serde_json::from_slice(&body).map_err(|cause| (400, cause.to_string()))
}
