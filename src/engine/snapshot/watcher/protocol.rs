//! What the watcher and its clients say to each other: one request, one reply.

use std::io::{self, ErrorKind, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::BytePath;

/// The first byte of every message. The two ends must have the same.
const VERSION: u8 = 1;
const MAX_MESSAGE: u32 = 256 << 20;

/// A moment in the life of one watcher process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub instance: u64,
    pub sequence: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum WatcherRequest {
    /// Answered with [`Answer`], or with `None` if it is about another worktree.
    Changes(Question),
    /// This and the others are answered with [`WatcherStatus`].
    Status,
    /// Stay while this connection is open.
    Hold,
    /// Stay, though started only for the length of a hold.
    Stay,
    Stop,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    pub since: Option<Token>,
    /// The device and inode of the root that the client means.
    pub root: (u64, u64),
    /// See [`super::config_environment`].
    pub environment: u64,
    pub wants_directories: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub token: Token,
    /// `None` means "check everything".
    pub changes: Option<Vec<Change>>,
    /// Every watched directory, if they were asked for.
    pub directories: Vec<BytePath>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: BytePath,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Extent {
    File,
    /// With everything below it. Each directory that is now below it has a change of its own.
    Directory,
    /// A directory in which anything may have happened, at any depth.
    Unwatched,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatcherStatus {
    pub pid: u32,
    /// RFC 3339.
    pub started: String,
    pub directories: usize,
    pub ignored_directories: usize,
    /// Directories that cannot be watched, and are checked every time.
    pub unwatched: Vec<BytePath>,
    /// Whether it ends with the last command that holds it.
    pub temporary: bool,
    pub holders: usize,
    pub checkpoints: u64,
    /// Why the latest checkpoint failed.
    pub checkpoint_error: Option<String>,
    /// Answers with a list of paths, and answers that said "check everything".
    pub exact_answers: u64,
    pub full_answers: u64,
}

pub fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    stream.write_all(&[&[VERSION][..], &length.to_le_bytes(), &body].concat())
}

/// A message from a later release fails with [`ErrorKind::Unsupported`].
pub fn receive<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<T> {
    let mut header = [0; 5];
    stream.read_exact(&mut header)?;
    let [version, length @ ..] = header;
    let length = u32::from_le_bytes(length);
    if version != VERSION || length > MAX_MESSAGE {
        return Err(if version > VERSION { ErrorKind::Unsupported } else { ErrorKind::InvalidData }.into());
    }
    let mut body = vec![0; length as usize];
    stream.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
