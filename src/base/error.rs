//! Errors that name their cause and the next step.

use std::fmt;
use std::io::ErrorKind;

/// A failure that the user can act on. It travels inside an [`anyhow::Error`].
#[derive(Debug)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    pub fault: Fault,
}

/// What is wrong, for callers that answer with a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// What was asked for can never work.
    Request,
    /// What was named does not exist.
    Absence,
    /// It cannot be done as things stand.
    State,
    /// A program that we ran failed.
    Tool,
}

impl Fault {
    pub fn problem(self, cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
        anyhow::Error::new(Problem { cause: cause.into(), hint: hint.into(), fault: self })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

pub fn problem(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Fault::State.problem(cause, hint)
}

/// Refuses data that a later release wrote.
pub fn check_version(what: &str, found: u32, supported: u32) -> anyhow::Result<()> {
    if found > supported {
        return Err(problem(
            format!("{what} has format version {found}; this release reads up to {supported}"),
            "upgrade git-milestone; nothing was changed",
        ));
    }
    Ok(())
}

/// What a later release wrote is not damaged, and must be left as it is.
pub fn is_from_later_release(error: &anyhow::Error) -> bool {
    hint(error).is_some_and(|hint| hint.starts_with("upgrade"))
}

/// Whether an error while reading what we stored means that it is lost or corrupt.
pub fn is_damage(error: &anyhow::Error) -> bool {
    let is_about_content =
        |kind| matches!(kind, ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::UnexpectedEof);
    !is_from_later_release(error) && io_kind(error).is_none_or(is_about_content)
}

/// The next step for an error, from its [`Problem`] or from what the system reported.
pub fn hint(error: &anyhow::Error) -> Option<String> {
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
    Some(hint.to_owned())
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
