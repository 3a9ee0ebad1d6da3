//! Git LFS: its pointers and its store.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use super::{ObjectKind, Oid, Repo};

/// LFS reads no larger blob as a pointer.
const MAX_POINTER_SIZE: u64 = 1024;
const SHA256_DIGITS: usize = 64;

/// What git stores in place of a large file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LfsPointer {
    /// The SHA-256 of the content, in hex.
    pub id: String,
    pub size: u64,
}

impl LfsPointer {
    pub fn is_id(text: &str) -> bool {
        text.len() == SHA256_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    fn parse(blob: &[u8]) -> Option<LfsPointer> {
        let text = str::from_utf8(blob).ok().filter(|text| text.starts_with("version "))?;
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        let id = field("oid sha256:").filter(|id| LfsPointer::is_id(id))?;
        Some(LfsPointer { id: id.to_owned(), size: field("size ")?.parse().ok()? })
    }

    /// Whether the file holds exactly the content that this points to.
    pub fn describes(&self, mut file: File) -> bool {
        let (mut hasher, mut buffer) = (gix::hash::hasher(gix::hash::Kind::Sha256), vec![0; 1 << 18]);
        loop {
            match file.read(&mut buffer) {
                Ok(0) => return hasher.try_finalize().is_ok_and(|id| Oid::parse(&self.id) == Some(Oid(id))),
                Ok(length) => hasher.update(&buffer[..length]),
                Err(_) => return false,
            }
        }
    }
}

impl Repo {
    /// The pointer in a blob, if the blob is here and is one.
    pub fn lfs_pointer(&self, blob: Oid) -> Option<LfsPointer> {
        self.header(blob).filter(|&(kind, size)| kind == ObjectKind::Blob && size <= MAX_POINTER_SIZE)?;
        LfsPointer::parse(&self.try_read(blob).ok()??.1)
    }

    /// The directory in which LFS keeps content. It need not exist.
    pub fn lfs_store(&self) -> PathBuf {
        let directory = self.config_text("lfs.storage").unwrap_or_else(|| "lfs".to_owned());
        self.location.common_dir.join(directory).join("objects")
    }

    /// Where LFS keeps the content with this [id](LfsPointer::is_id).
    pub fn lfs_content_path(&self, id: &str) -> PathBuf {
        self.lfs_store().join(&id[..2]).join(&id[2..4]).join(id)
    }
}
