//! Writing a file in one step: it gets its name only once it is complete and on disk.

use std::fs::Permissions;
use std::io::{Result, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

/// Creates or replaces `path`. Without `permissions`, the umask decides.
pub fn write(path: &Path, content: &[u8], permissions: Option<Permissions>) -> Result<()> {
    let mode = permissions.as_ref().map_or(0o666, Permissions::mode);
    let file = temporary_in(path.parent().unwrap_or(path), mode)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    Ok(stage(file, content, true)?.persist(path)?)
}

/// A new file with `mode` less the umask. Dropping it deletes it.
pub fn temporary_in(directory: &Path, mode: u32) -> Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".milestone-").permissions(Permissions::from_mode(mode)).tempfile_in(directory)
}

/// Fills and closes a file that is renamed later. With `durable` the content is on disk first.
pub fn stage(mut file: NamedTempFile, content: &[u8], durable: bool) -> Result<TempPath> {
    file.write_all(content)?;
    if durable {
        file.as_file().sync_all()?;
    }
    Ok(file.into_temp_path())
}

/// Names a file that the caller has filled, replacing whatever is at `path`.
pub fn commit(file: NamedTempFile, path: &Path) -> Result<()> {
    Ok(stage(file, b"", true)?.persist(path)?)
}

/// Like [`commit`], but fails if `path` exists.
pub fn commit_new(file: NamedTempFile, path: &Path) -> Result<()> {
    Ok(stage(file, b"", true)?.persist_noclobber(path)?)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_is_replaced_whole_with_exactly_its_permissions() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        for (content, mode) in [("the first", 0o666), ("second", 0o400)] {
            write(&path, content.as_bytes(), Some(Permissions::from_mode(mode))).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), content);
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
        }
    }

    #[test]
    fn a_refused_commit_changes_nothing_and_leaves_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        write(&path, b"theirs", None).unwrap();
        let refusal = commit_new(temporary_in(directory.path(), 0o600).unwrap(), &path).unwrap_err();
        assert_eq!(refusal.kind(), std::io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}
