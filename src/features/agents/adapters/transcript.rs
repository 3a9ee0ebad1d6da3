//! Transcripts with one JSON object a line. They can be huge, so they are streamed.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use encoding_rs::UTF_8;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::ForkPoint;
use crate::base::atomic;

pub struct Line<T> {
    /// The position of its first byte.
    pub start: u64,
    pub bytes: Vec<u8>,
    pub fields: T,
}

pub fn unrecognised() -> anyhow::Error {
    anyhow!("the format of its transcript is not recognised")
}

impl ForkPoint<'_> {
    pub(super) fn transcript(&self) -> Result<&Path> {
        self.transcript.context("the agent named no transcript")
    }
}

/// Every line that parses. Agents skip the others too: a crash can leave half of one.
pub fn lines<T: DeserializeOwned>(path: &Path) -> Result<impl Iterator<Item = Result<Line<T>>>> {
    let cannot_read = || format!("cannot read {}", path.display());
    anyhow::ensure!(path.metadata().with_context(cannot_read)?.is_file(), unrecognised());
    let mut next = 0;
    Ok(BufReader::new(File::open(path).with_context(cannot_read)?).split(b'\n').filter_map(move |bytes| match bytes {
        Ok(bytes) => {
            let start = next;
            next += bytes.len() as u64 + 1;
            let fields = serde_json::from_str(&UTF_8.decode_with_bom_removal(&bytes).0).ok()?;
            Some(Ok(Line { start, bytes, fields }))
        }
        Err(error) => Some(Err(error.into())),
    }))
}

/// A transcript for another conversation, private and invisible until it is complete.
pub struct Draft {
    file: BufWriter<NamedTempFile>,
    /// Fields with their values, as they are and as they will be.
    changes: Vec<[String; 2]>,
}

impl Draft {
    pub fn beside(original: &Path, old_id: &str, new_id: &str) -> Result<Draft> {
        let directory = original.parent().ok_or_else(unrecognised)?;
        let file = atomic::temporary_in(directory, 0o600)
            .with_context(|| format!("cannot write in {}", directory.display()))?;
        let mut draft = Draft { file: BufWriter::new(file), changes: Vec::new() };
        draft.change("sessionId", old_id, new_id);
        Ok(draft)
    }

    /// Inside a string the quotes are escaped, so no message is touched.
    pub fn change(&mut self, field: &str, old: &str, new: &str) {
        let with = |gap| [old, new].map(|value| format!("\"{field}\":{gap}{}", serde_json::json!(value)));
        self.changes.extend(["", " "].map(with));
    }

    /// Copies a line byte for byte, but for the changed fields.
    pub fn copy(&mut self, line: &[u8]) -> Result<()> {
        use bstr::ByteSlice;
        let mut line = self.changes.iter().fold(line.to_vec(), |line, [old, new]| line.replace(old, new));
        line.push(b'\n');
        Ok(self.file.write_all(&line)?)
    }

    pub fn finish(self, path: &Path) -> Result<()> {
        let file = self.file.into_inner().map_err(|failed| failed.into_error())?;
        atomic::commit_new(file, path).with_context(|| format!("cannot write {}", path.display()))
    }
}
