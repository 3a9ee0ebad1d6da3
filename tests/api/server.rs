//! A real `git milestone serve`, and requests written byte by byte.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use git_milestone::api::Client;
use serde_json::{Value, json};

use super::description;
use crate::support::{Cmd, Repo, Running, text, wait_until};

pub struct Server {
    /// Such as `127.0.0.1:7070`.
    pub address: String,
    pub token: String,
    pub page: String,
    pub process: Running,
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

/// Starts a server with its output in a file, and waits for the first line.
pub fn start(repo: &Repo, flags: &str, adjust: impl FnOnce(Cmd) -> Cmd) -> (Running, String) {
    let file = repo.sandbox.path(format!("served-{}", fastrand::u64(..)));
    let script = format!("exec git milestone serve {flags} >'{}'", file.display());
    let process = adjust(repo.script(&script)).spawn();
    let printed = || std::fs::read_to_string(&file).unwrap_or_default();
    wait_until("the server prints its address", || printed().ends_with('\n') || process.finished());
    (process, printed())
}

impl Server {
    pub fn of(repo: &Repo) -> Server {
        Server::with(repo, "", |command| command)
    }

    pub fn with(repo: &Repo, flags: &str, adjust: impl FnOnce(Cmd) -> Cmd) -> Server {
        let (process, line) = start(repo, &format!("--json {flags}"), adjust);
        let started: Value = serde_json::from_str(&line).unwrap();
        let address = text(&started["url"]).strip_prefix("http://").unwrap().to_owned();
        Server { address, token: text(&started["token"]), page: text(&started["page"]), process }
    }

    pub fn client(&self) -> Client {
        Client::new(&format!("http://{}", self.address), &self.token)
    }

    pub fn host(&self) -> String {
        format!("Host: {}", self.address)
    }

    pub fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.token)
    }

    /// `request` is a method and a target. Every answer is held to the OpenAPI description.
    pub fn raw(&self, request: &str, headers: &[&str], body: &[u8]) -> Answer {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let head = format!("{request} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut whole = String::new();
        while !is_complete(&whole) {
            let mut chunk = [0; 1 << 16];
            let length = match stream.read(&mut chunk) {
                // With a timeout set, the signal of any child's exit can end a read.
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read.unwrap(),
            };
            assert_ne!(length, 0, "{request} was cut off: {whole}");
            // One character for each byte, so that lengths stay right.
            whole.extend(chunk[..length].iter().map(|&byte| char::from(byte)));
        }
        let (head, body) = whole.split_once("\r\n\r\n").unwrap();
        let body = String::from_utf8(body.chars().map(|c| c as u8).collect()).unwrap();
        let answer = Answer { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body };
        description::check(request, &answer);
        answer
    }

    pub fn send(&self, request: &str, body: impl AsRef<[u8]>) -> Answer {
        let length = format!("Content-Length: {}", body.as_ref().len());
        self.raw(request, &[&self.host(), &self.bearer(), &length], body.as_ref())
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> Value {
        self.send(&format!("GET {target}"), "").json(200)
    }

    #[track_caller]
    pub fn post(&self, target: &str, body: Value) -> Value {
        description::check_request(target, &body);
        self.send(&format!("POST {target}"), body.to_string()).json(200)
    }

    #[track_caller]
    pub fn delete(&self, target: &str) -> Value {
        self.send(&format!("DELETE {target}"), "").json(200)
    }

    /// Posts an event of the generic protocol, in a conversation with the session's id.
    #[track_caller]
    pub fn event(&self, session: &str, event: &str) -> Value {
        let event = json!({"event": event, "session_id": session, "tool_use_id": "call"});
        self.post(&format!("/sessions/{session}/events"), event)
    }

    /// The lines of `GET /events`, without the empty ones. With HTTP/1.0 they do not come in chunks.
    pub fn stream(&self) -> impl Iterator<Item = String> + use<> {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(stream, "GET /events HTTP/1.0\r\n{}\r\n{}\r\n\r\n", self.host(), self.bearer()).unwrap();
        let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        assert!(head[0].ends_with("200 OK") && head.contains(&"content-type: text/event-stream".into()), "{head:?}");
        lines.filter(|line| !line.is_empty())
    }
}

/// A diff's files with only the fields that the commands print.
pub fn as_printed(files: &Value) -> Value {
    let printed = ["path", "old_path", "status", "insertions", "deletions", "binary"];
    let mut files = files.clone();
    for file in files.as_array_mut().unwrap() {
        file.as_object_mut().unwrap().retain(|field, value| printed.contains(&field.as_str()) && !value.is_null());
    }
    files
}

/// Where a session works.
pub fn worktree(repo: &Repo, session: &Value) -> Repo {
    Repo::at(repo.sandbox.clone(), text(&session["path"]).into())
}

fn is_complete(received: &str) -> bool {
    received.split_once("\r\n\r\n").is_some_and(|(head, body)| {
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        body.chars().count() >= length.parse().unwrap()
    })
}

impl Answer {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        assert!(self.head.contains("content-type: application/json"), "{}", self.head);
        serde_json::from_str(&self.body).unwrap()
    }

    /// Expects an error that names this cause, and has a next step.
    #[track_caller]
    pub fn refused(&self, status: u16, cause: &str) {
        let error = self.json(status);
        assert!(text(&error["error"]).contains(cause) && error["hint"].is_string(), "{error}");
    }
}

/// One field of each element.
pub fn each(array: &Value, field: &str) -> Vec<String> {
    array.as_array().unwrap().iter().map(|element| text(&element[field])).collect()
}
