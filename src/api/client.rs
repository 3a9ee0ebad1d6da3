//! The operations, over HTTP.

use std::fmt;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ureq::http::{Method, Request, header};

use super::*;

/// The server matches a route's own words, such as `git-status`, before it decodes anything.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const NOTHING: [(&str, &str); 0] = [];

/// A client of `git milestone serve`.
///
/// ```no_run
/// use git_milestone::api::{Api, Client, MAIN};
///
/// let client = Client::new("http://127.0.0.1:7070", "the token");
/// for milestone in client.milestones(MAIN, 20)? {
///     println!("{} {}", milestone.timestamp, milestone.message);
/// }
/// # Ok::<(), git_milestone::api::Error>(())
/// ```
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    token: String,
}

impl Client {
    /// Takes the URL that the server printed, and its token. Nothing is sent yet.
    pub fn new(url: &str, token: &str) -> Client {
        // The token must reach no proxy, and no other server.
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        Client {
            agent: config.http_status_as_error(false).timeout_connect(Some(CONNECT_TIMEOUT)).build().into(),
            url: url.trim().trim_end_matches('/').to_owned(),
            token: token.trim().to_owned(),
        }
    }

    fn get<T: DeserializeOwned>(&self, path: &[&str], query: impl Serialize) -> Result<T> {
        self.send(Method::GET, path, &serde_urlencoded::to_string(query).map_err(unsendable)?, Vec::new())
    }

    fn post<T: DeserializeOwned>(&self, path: &[&str], body: impl Serialize) -> Result<T> {
        self.send(Method::POST, path, "", serde_json::to_vec(&body).map_err(unsendable)?)
    }

    fn send<T: DeserializeOwned>(&self, method: Method, path: &[&str], query: &str, body: Vec<u8>) -> Result<T> {
        let content = self.open(method, path, query, body)?.with_config().read_to_vec();
        serde_json::from_slice(&content.map_err(|error| self.unreachable(error))?)
            .map_err(|error| self.unreachable(error))
    }

    /// The body of a successful answer.
    fn open(&self, method: Method, path: &[&str], query: &str, body: Vec<u8>) -> Result<ureq::Body> {
        let path: String = path.iter().map(|part| format!("/{}", utf8_percent_encode(part, ESCAPED))).collect();
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}?{query}", self.url))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token))
            .header(header::CONTENT_TYPE, "application/json");
        let response = match body.is_empty() {
            true => self.agent.run(request.body(()).map_err(unsendable)?),
            false => self.agent.run(request.body(body).map_err(unsendable)?),
        };
        let mut response = response.map_err(|error| self.unreachable(error))?;
        if response.status().is_success() {
            return Ok(response.into_body());
        }
        let content = response.body_mut().with_config().read_to_vec().map_err(|error| self.unreachable(error))?;
        Err(serde_json::from_slice(&content).unwrap_or_else(|_| self.unreachable(response.status())))
    }

    fn unreachable(&self, cause: impl fmt::Display) -> Error {
        ErrorKind::Unreachable
            .error(format!("no usable answer from {}: {cause}", self.url), "start the server with: git milestone serve")
    }
}

fn unsendable(cause: impl fmt::Display) -> Error {
    ErrorKind::Invalid.error(format!("cannot make the request: {cause}"), "use the server's URL and token as printed")
}

/// Without the token.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Api for Client {
    fn sessions(&self, all: bool) -> Result<Vec<Session>> {
        self.get(&["sessions"], [("all", all)])
    }

    fn session(&self, session: &str) -> Result<SessionDetails> {
        self.get(&["sessions", session], NOTHING)
    }

    fn create_session(&self, request: &NewSession) -> Result<SessionDetails> {
        self.post(&["sessions"], request)
    }

    fn enable_worktree(&self, session: &str) -> Result<SessionDetails> {
        self.post(&["sessions", session, "enable"], serde_json::Map::new())
    }

    fn disable_worktree(&self, session: &str) -> Result<SessionDetails> {
        self.post(&["sessions", session, "disable"], serde_json::Map::new())
    }

    fn remove_session(&self, session: &str) -> Result<Removed> {
        self.send(Method::DELETE, &["sessions", session], "", Vec::new())
    }

    fn resume_session(&self, session: &str) -> Result<SessionDetails> {
        self.post(&["sessions", session, "resume"], serde_json::Map::new())
    }

    fn save(&self, session: &str, request: &Save) -> Result<Snapshot> {
        self.post(&["sessions", session, "save"], request)
    }

    fn name(&self, session: &str, request: &Name) -> Result<Snapshot> {
        self.post(&["sessions", session, "name"], request)
    }

    fn delete_milestone(&self, session: &str, milestone: &str) -> Result<Snapshot> {
        self.send(Method::DELETE, &["sessions", session, "milestones", milestone], "", Vec::new())
    }

    fn milestones(&self, session: &str, limit: usize) -> Result<Vec<Snapshot>> {
        self.get(&["sessions", session, "milestones"], [("limit", limit)])
    }

    fn timeline(&self, session: &str, query: &TimelineQuery) -> Result<Vec<Snapshot>> {
        self.get(&["sessions", session, "timeline"], query)
    }

    fn prompt(&self, session: &str, snapshot: &str) -> Result<Prompt> {
        self.get(&["sessions", session, "prompts", snapshot], NOTHING)
    }

    fn diff(&self, session: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<FileChange>> {
        self.get(&["sessions", session, "diff"], [("from", from), ("to", to)]).map(|diff: Diff| diff.files)
    }

    fn patch(&self, old_blob: Option<&str>, new_blob: Option<&str>) -> Result<Patch> {
        self.get(&["patch"], [("from", old_blob), ("to", new_blob)])
    }

    fn restore(&self, session: &str, request: &Restore) -> Result<Restored> {
        self.post(&["sessions", session, "restore"], request)
    }

    fn rewind(&self, session: &str, request: &Rewind) -> Result<Restored> {
        self.post(&["sessions", session, "rewind"], request)
    }

    fn revision(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Revision {
            revision: String,
        }
        self.get(&["revision"], NOTHING).map(|answer: Revision| answer.revision)
    }

    fn sessions_with_conflicts(&self, all: bool) -> Result<Vec<Session>> {
        self.get(&["sessions"], [("all", all), ("conflicts", true)])
    }

    fn force_remove_session(&self, session: &str) -> Result<Removed> {
        self.send(Method::DELETE, &["sessions", session], "force=true", Vec::new())
    }

    fn complete_session(&self, session: &str) -> Result<SessionDetails> {
        self.post(&["sessions", session, "complete"], serde_json::Map::new())
    }

    fn work(&self, session: &str, query: &WorkQuery) -> Result<Diff> {
        self.get(&["sessions", session, "work"], query)
    }

    fn sync(&self, session: &str, request: &SyncSession) -> Result<Synced> {
        self.post(&["sessions", session, "sync"], request)
    }

    fn merge(&self, session: &str, request: &Merge) -> Result<Merged> {
        self.post(&["sessions", session, "merge"], request)
    }

    fn state(&self, session: &str, at: Option<&str>) -> Result<String> {
        self.get(&["sessions", session, "state"], [("at", at)]).map(|state: Box<RawValue>| state.get().to_owned())
    }

    fn save_state(&self, session: &str, json: &str) -> Result<SessionDetails> {
        self.send(Method::POST, &["sessions", session, "state"], "", json.into())
    }

    fn post_event(&self, session: &str, agent: Option<&str>, json: &str) -> Result<EventReply> {
        let query = serde_urlencoded::to_string([("agent", agent)]).map_err(unsendable)?;
        self.send(Method::POST, &["sessions", session, "events"], &query, json.into())
    }

    fn checkpoint(&self, session: &str, request: &Checkpoint) -> Result<Checkpointed> {
        self.post(&["sessions", session, "checkpoint"], request)
    }

    fn status(&self, session: &str) -> Result<Status> {
        self.get(&["sessions", session, "status"], NOTHING)
    }

    fn compare(&self, session: &str, query: &DiffQuery) -> Result<Diff> {
        self.get(&["sessions", session, "diff"], query)
    }

    fn grep(&self, session: &str, query: &Grep) -> Result<Matches> {
        self.get(&["sessions", session, "grep"], query)
    }

    fn tree(&self, session: &str, query: &Listing) -> Result<Entries> {
        self.get(&["sessions", session, "tree"], query)
    }

    fn files(&self, session: &str, query: &Listing) -> Result<Entries> {
        self.get(&["sessions", session, "files"], query)
    }

    fn file(&self, session: &str, query: &FileQuery) -> Result<FileContent> {
        self.get(&["sessions", session, "file"], query)
    }

    fn git_status(&self, session: &str, page: &Page) -> Result<GitStatus> {
        self.get(&["sessions", session, "git-status"], page)
    }

    fn actions(&self, session: &str, limit: usize) -> Result<Vec<Action>> {
        self.get(&["sessions", session, "actions"], [("limit", limit)])
    }

    fn undo(&self, session: &str, request: &Undo) -> Result<Restored> {
        self.post(&["sessions", session, "undo"], request)
    }

    fn redo(&self, session: &str, request: &Redo) -> Result<Restored> {
        self.post(&["sessions", session, "redo"], request)
    }

    fn rewind_prompts(&self, session: &str, request: &RewindPrompts) -> Result<Restored> {
        self.post(&["sessions", session, "rewind-prompts"], request)
    }

    fn wait_for_change(&self, known: &str, patience: Duration) -> Result<String> {
        #[derive(Deserialize)]
        struct Change {
            revision: String,
        }
        let (started, mut has_heard) = (Instant::now(), false);
        let events = self.open(Method::GET, &["events"], "", Vec::new())?.into_reader();
        // The server sends a line every two seconds.
        for line in BufReader::new(events).lines() {
            let line = line.map_err(|error| self.unreachable(error))?;
            match line.strip_prefix("data: ").and_then(|data| serde_json::from_str(data).ok()) {
                Some(Change { revision }) if revision != known => return Ok(revision),
                change => has_heard |= change.is_some(),
            }
            if has_heard && started.elapsed() >= patience {
                return Ok(known.to_owned());
            }
        }
        Err(self.unreachable("the stream of events has ended"))
    }
}
