//! Errors that name their cause and the next step.

use std::fmt;
use std::io::ErrorKind;

use super::Message;

/// A failure that the user can act on. It travels inside an [`anyhow::Error`].
#[derive(Debug)]
pub struct Problem {
    pub cause: String,
    pub hint: Message,
    pub fault: Fault,
}

/// What is wrong, for callers that answer with a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// What was asked for can never work.
    Invalid,
    NotFound,
    /// It cannot be done as things stand, and the user can change that.
    Conflict,
    /// The system, git or what is stored has failed us.
    Failed,
    /// A later release wrote the data. It is not damaged, and must be left as it is.
    NewerFormat,
}

impl Fault {
    pub fn error(self, cause: impl Into<String>, hint: impl Into<Message>) -> anyhow::Error {
        anyhow::Error::new(Problem { cause: cause.into(), hint: hint.into(), fault: self })
    }

    pub fn of(error: &anyhow::Error) -> Fault {
        error.downcast_ref::<Problem>().map_or(Fault::Failed, |problem| problem.fault)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

/// Refuses data that a later release wrote.
pub fn check_version(what: &str, found: u32, supported: u32) -> anyhow::Result<()> {
    if found > supported {
        return Err(Fault::NewerFormat.error(
            format!("{what} has format version {found}; this release reads up to {supported}"),
            "upgrade git-milestone; nothing was changed",
        ));
    }
    Ok(())
}

/// Whether an error while reading what we stored means that it is lost or corrupt.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let is_about_content =
        |kind| matches!(kind, ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::UnexpectedEof);
    Fault::of(error) != Fault::NewerFormat && io_kind(error).is_none_or(is_about_content)
}

/// The next step for an error, from its [`Problem`] or from what the system reported.
pub fn hint(error: &anyhow::Error) -> Option<Message> {
    if let Some(problem) = error.downcast_ref::<Problem>() {
        return Some(problem.hint.clone());
    }
    let hint = match io_kind(error)? {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            "free some disk space, then run the command again"
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "make the repository writable, or run the command as its owner"
        }
        _ => return None,
    };
    Some(hint.into())
}

pub fn io_kind(error: &anyhow::Error) -> Option<ErrorKind> {
    error.chain().find_map(|cause| match cause.downcast_ref::<rustix::io::Errno>() {
        Some(errno) => Some(errno.kind()),
        None => cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind),
    })
}

/// Turns "it is not there" into `None`.
pub fn if_present<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The candidate that `word` most likely is a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(similarity, _)| *similarity > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
