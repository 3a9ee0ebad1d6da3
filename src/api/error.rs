//! What went wrong, the same in process and over HTTP.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::base::{Fault, hint};

/// The result of every operation.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with its cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Error {
    /// The cause, for people to read. Its wording may change.
    #[serde(rename = "error")]
    pub message: String,
    /// What to do next.
    pub hint: Option<String>,
    /// What a program can act on.
    #[cfg_attr(test, schemars(with = "String", description = SERVED_KINDS))]
    pub kind: ErrorKind,
    /// What the user should hear, such as that an interrupted restore was finished first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// If a name was refused because it is taken, the milestone that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub existing: Option<Box<Snapshot>>,
}

/// Words and not a JSON `enum`, because later releases may add kinds.
#[cfg(test)]
const SERVED_KINDS: &str = "`invalid`, `unauthorized`, `forbidden`, `not-found`, `conflict`, `too-large` or `failed`.";

/// The kinds of [`Error`], each with its HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is malformed (400, or 405 for a wrong method).
    Invalid,
    /// The token is missing or wrong (401).
    Unauthorized,
    /// The request's `Host` or `Origin` is not the server's own (403).
    Forbidden,
    /// There is no such session, snapshot or route (404).
    NotFound,
    /// It cannot be done as things stand, for example because a name is taken (409).
    Conflict,
    /// The request's body is over its route's limit, which is 1 MiB for most (413).
    TooLarge,
    /// The server could not be reached, or its answer could not be read. It may have done the work.
    Unreachable,
    /// Anything else, such as a full disk (500).
    #[serde(other)]
    Failed,
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error { message: message.into(), hint: Some(hint.into()), kind: self, warnings: Vec::new(), existing: None }
    }
}

impl Error {
    /// Not a `From`, which would make anyhow part of the public interface.
    pub(crate) fn of(error: anyhow::Error) -> Error {
        let kind = match Fault::of(&error) {
            Fault::Invalid => ErrorKind::Invalid,
            Fault::NotFound => ErrorKind::NotFound,
            Fault::Conflict | Fault::NewerFormat => ErrorKind::Conflict,
            Fault::Failed => ErrorKind::Failed,
        };
        let hint = hint(&error).as_ref().map(super::wording::spelled).filter(|hint| !hint.is_empty());
        Error { message: format!("{error:#}"), hint, kind, warnings: Vec::new(), existing: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
