//! The operations, over HTTP.

use std::fmt;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::http::{Method, Request, header};

use super::{
    Api, Error, ErrorKind, FileChange, Name, NewSession, Patch, Prompt, Removed, Restore, Restored, Result, Rewind,
    Save, Session, SessionDetails, Snapshot, TimelineQuery,
};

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
        let path: String =
            path.iter().map(|part| format!("/{}", utf8_percent_encode(part, NON_ALPHANUMERIC))).collect();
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
        let content = response.body_mut().with_config().read_to_vec().map_err(|error| self.unreachable(error))?;
        match response.status().is_success() {
            true => serde_json::from_slice(&content).map_err(|error| self.unreachable(error)),
            false => Err(serde_json::from_slice(&content).unwrap_or_else(|_| self.unreachable(response.status()))),
        }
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
        #[derive(Deserialize)]
        struct Diff {
            files: Vec<FileChange>,
        }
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
}
