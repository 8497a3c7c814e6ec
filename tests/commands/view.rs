//! `view`: what its server answers and refuses, and snapshots. `cargo xtask view check` drives the page itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use super::support::Folder;

struct Server {
    process: Child,
    host: String,
    path: String,
}

impl Server {
    fn new(folder: &Folder, arguments: &str) -> Server {
        let mut process = folder.command(&format!("view {arguments}")).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, secret) = address.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Server { process, host: host.to_owned(), path: format!("/{secret}") }
    }

    /// The status and the body.
    fn request(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let length = body.len();
        write!(stream, "{line} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn part(&self, text: &str, isa: &str, name: &str) -> Value {
        let draft = json!({ "name": "", "text": text, "arguments": "0x14", "input": "typed" });
        let configuration = json!({ "isa": isa, "registers": null, "level": "O2" });
        let question =
            json!({ "version": { "draft": draft, "configuration": configuration, "stamp": "" }, "parts": [name] });
        let (status, body) =
            self.request(&format!("POST {}parts", self.path), &format!("Host: {}", self.host), &question.to_string());
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()[name].take()
    }

    fn messages(&self, text: &str, isa: &str) -> String {
        self.part(text, isa, "status")["messages"].as_str().unwrap().to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
fn the_server_answers_only_its_own_page() {
    let folder = Folder::new();
    let server = Server::new(&folder, "hello.tin");
    let (host, path) = (&server.host, &server.path);
    let status = |line: &str, headers: &str| server.request(line, headers, "").0;
    assert_eq!(status(&format!("GET {path}"), &format!("Host: {host}\r\nOrigin: http://{host}")), 200);
    assert_eq!(status("GET /", &format!("Host: {host}")), 403);
    assert_eq!(status(&format!("GET {path}../hello.tin"), &format!("Host: {host}")), 404);
    assert_eq!(status(&format!("POST {path}parts"), &format!("Host: {host}")), 400);
    for line in [format!("GET {path}"), format!("POST {path}parts")] {
        for other in ["other.test", "127.0.0.1.other.test", "localhost.test:80"] {
            assert_eq!(status(&line, &format!("Host: {other}\r\nOrigin: http://{other}")), 403);
        }
        for origin in ["http://other.test", "null", "http://127.0.0.1:1"] {
            assert_eq!(status(&line, &format!("Host: {host}\r\nOrigin: {origin}")), 403);
        }
    }
}

#[test]
fn nothing_outside_the_folder_is_read_or_shown_to_exist() {
    let folder = Folder::new();
    for name in ["secret.h", "secret.tin", "secret.toml", "secret.s", "secret/file"] {
        folder.write(name, "hidden words");
    }
    folder.write("open/own.h", "int main(void) { return 7; }");
    folder.write("open/own.toml", "extends = 'rv32im'");
    folder.write("open/leaky.toml", "extends = '../secret.toml'");
    folder.write("open/a.c", "");
    folder.write("open/a.tin", "");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../secret.h", folder.path("open/link.h")).unwrap();
    let (c, tin) = (Server::new(&folder, "open/a.c"), Server::new(&folder, "open/a.tin"));
    assert_eq!(c.part("#include \"own.h\"", "open/own.toml", "run")["ending"], "exit status 7");

    let attempts = |name: &str| {
        [
            c.messages(&format!("#include \"../{name}.h\""), "rv32im"),
            c.messages(&format!("#include \"{}.h\"", folder.path(name).display()), "rv32im"),
            c.messages(&format!("#if !__has_include(\"../{name}.h\")\n#error absent\n#endif"), "rv32im"),
            c.messages(&format!("int main(void) {{ asm(\".include \\\"../{name}.s\\\"\"); }}"), "rv32im"),
            c.messages(&format!("#include \"../{name}/../open/own.h\""), "rv32im"),
            c.messages("", &format!("{name}.toml")),
            tin.messages(&format!("import \"../{name}.tin\";"), "rv32im"),
        ]
    };
    assert_eq!(attempts("secret").map(|it| it.replace("secret", "nobody")), attempts("nobody"));
    let others = [c.messages("", "open/leaky.toml"), c.messages("#include \"link.h\"", "rv32im")];
    for messages in attempts("secret").into_iter().chain(others) {
        assert!(messages.starts_with("error:") && !messages.contains("hidden"), "{messages}");
    }
}

#[test]
fn watching_the_compiler_changes_no_count() {
    let folder = Folder::new();
    folder.write("benchmark.h", include_str!("../../programs/benchmark.h"));
    folder.write("huffman.c", include_str!("../../programs/huffman.c"));
    for (name, arguments) in [("fibs.tin", "--arg 20"), ("sort.tin", ""), ("huffman.c", "")] {
        let server = Server::new(&folder, name);
        for isa in ["risc32", "lc3", "x86-64"] {
            let (ran, stats) = folder.run_with_stats(&format!("{name} --isa {isa} {arguments}"));
            let run = server.part(&folder.read(name), isa, "run");
            assert_eq!(run["output"], ran.stdout);
            for (index, field) in ["instructions", "cycles", "code_bytes"].into_iter().enumerate() {
                assert_eq!(run["counts"][index][1].as_str().unwrap().replace(',', ""), stats[field].to_string());
            }
        }
    }
}

#[test]
fn every_run_ends() {
    let folder = Folder::new();
    let server = Server::new(&folder, "hello.tin");
    let run = |text| server.part(text, "risc32", "run");
    assert!(run("fun main() { loop {} }")["ending"].as_str().unwrap().contains("reached the limit"));
    assert!(run("fun main() { loop { print(1); } }")["ending"].as_str().unwrap().contains("at most 64 KiB"));
    assert_eq!(run("fun main() { loop { var c = getchar(); if (c < 0) break; putchar(c); } }")["output"], "typed");
}

#[test]
fn functions_with_no_main_are_shown_as_far_as_their_assembly() {
    let folder = Folder::new();
    folder.write("a.c", "");
    let (server, text) = (Server::new(&folder, "a.c"), "int twice(int x) { return x + x; }");
    assert_eq!(server.part(text, "rv32im", "assembly")["rows"][0]["text"], "twice:");
    assert!(server.messages(text, "rv32im").starts_with("warning:") && server.part(text, "rv32im", "run").is_null());
}

#[test]
fn a_snapshot_holds_no_text_of_the_program_as_markup_and_refuses_mistakes() {
    let folder = Folder::new();
    folder.write("odd.tin", "fun main() { print(\"</script><b>\"); }");
    folder.write("bad.tin", "fun main() { print(x); }");
    folder.isakit("view odd.tin --registers 3,8 -o page.html").exits(0);
    assert!(!folder.read("page.html").contains("<b>"));
    folder.isakit("view bad.tin -o page.html").fails(1, "bad.tin:1");
    folder.isakit("view odd.tin -o odd.tin").fails(2, "also an input");
    folder.isakit("view odd.tin --registers 3,4,5").fails(2, "at most twice");
    folder.isakit("view seven.s").fails(1, "not C or Tin");
    folder.isakit("view odd.tin --isa nothing").fails(1, "no machine");
}
