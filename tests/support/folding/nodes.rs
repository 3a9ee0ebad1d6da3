//! The stand-in's files and directories.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::time::SystemTime;

use fuser::{Errno, FileAttr, FileType, INodeNo, Owner};
use unicode_normalization::UnicodeNormalization;

pub type Outcome<T> = Result<T, Errno>;

/// Marks the id of a file that was asked for in another spelling. Linux would skip a rename between two
/// names with the same id, and `mv a A` must work.
const OTHER_SPELLING: u64 = 1 << 40;

pub struct Node {
    pub attributes: FileAttr,
    pub content: Vec<u8>,
    /// By folded name.
    entries: HashMap<String, Entry>,
}

struct Entry {
    name: OsString,
    id: INodeNo,
    /// Its place in a listing, which stays the same while other entries come and go.
    position: u64,
}

impl Node {
    pub fn resize(&mut self, size: usize) {
        self.content.resize(size, 0);
        (self.attributes.size, self.attributes.blocks) = (size as u64, size.div_ceil(512) as u64);
        self.touch();
    }

    fn touch(&mut self) {
        self.attributes.ctime = SystemTime::now();
        self.attributes.mtime = self.attributes.ctime;
    }
}

/// Nothing is ever freed, so an open file outlives its name.
pub struct Nodes {
    all: Vec<Node>,
    positions: u64,
}

/// Like APFS, it refuses a name that is not UTF-8.
fn folded(name: &OsStr) -> Outcome<String> {
    let lower = name.to_str().ok_or(Errno::EILSEQ)?.to_lowercase();
    Ok(if lower.is_ascii() { lower } else { lower.replace('ß', "ss").nfd().collect() })
}

impl Nodes {
    pub fn new() -> Nodes {
        let mut nodes = Nodes { all: Vec::new(), positions: 0 };
        let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        nodes.add(owner, (FileType::Directory, 0o755));
        nodes
    }

    pub fn get(&mut self, id: INodeNo) -> &mut Node {
        &mut self.all[(id.0 & !OTHER_SPELLING) as usize - 1]
    }

    pub fn look_up(&mut self, parent: INodeNo, name: &OsStr) -> Outcome<FileAttr> {
        let entry = self.get(parent).entries.get(&folded(name)?).ok_or(Errno::ENOENT)?;
        let (id, is_exact) = (entry.id, entry.name == name);
        let attributes = self.get(id).attributes;
        let mark = if is_exact || attributes.kind == FileType::Directory { 0 } else { OTHER_SPELLING };
        Ok(FileAttr { ino: INodeNo(id.0 | mark), ..attributes })
    }

    pub fn create(
        &mut self,
        owner: Owner,
        parent: INodeNo,
        name: &OsStr,
        kind_and_mode: (FileType, u32),
        content: &[u8],
    ) -> Outcome<FileAttr> {
        let id = self.add((owner.uid, owner.gid), kind_and_mode);
        self.get(id).content = content.to_vec();
        self.get(id).resize(content.len());
        self.link(id, parent, name)
    }

    pub fn link(&mut self, id: INodeNo, parent: INodeNo, name: &OsStr) -> Outcome<FileAttr> {
        if self.get(parent).entries.contains_key(&folded(name)?) {
            return Err(Errno::EEXIST);
        }
        self.positions += 1;
        let entry = Entry { name: name.to_owned(), id: self.get(id).attributes.ino, position: self.positions };
        self.get(parent).entries.insert(folded(name)?, entry);
        self.get(parent).touch();
        let attributes = &mut self.get(id).attributes;
        (attributes.nlink, attributes.ctime) = (attributes.nlink + 1, SystemTime::now());
        Ok(*attributes)
    }

    pub fn remove(&mut self, parent: INodeNo, name: &OsStr) -> Outcome<()> {
        let id = self.look_up(parent, name)?.ino;
        if self.get(id).entries.is_empty() { self.detach(parent, name).map(drop) } else { Err(Errno::ENOTEMPTY) }
    }

    pub fn rename(&mut self, from: (INodeNo, &OsStr), to: (INodeNo, &OsStr), is_swap: bool) -> Outcome<()> {
        let is_respelling = from.0 == to.0 && folded(from.1)? == folded(to.1)?;
        let key = folded(to.1)?;
        let replaced = self.get(to.0).entries.get(&key).map(|entry| entry.position);
        if is_swap {
            let (ours, theirs) = (self.detach(from.0, from.1)?, self.detach(to.0, to.1)?);
            return self.link(ours.id, to.0, &theirs.name).and(self.link(theirs.id, from.0, &ours.name)).map(drop);
        } else if !is_respelling && self.look_up(to.0, to.1).is_ok() {
            self.remove(to.0, to.1)?;
        }
        let entry = self.detach(from.0, from.1)?;
        self.link(entry.id, to.0, to.1)?;
        // A listing that is under way must not meet the name twice.
        self.get(to.0).entries.entry(key).and_modify(|entry| entry.position = replaced.unwrap_or(entry.position));
        Ok(())
    }

    /// The entries after a position, in order.
    pub fn list(&mut self, directory: INodeNo, after: u64) -> Vec<(u64, OsString, FileAttr)> {
        let entries = self.get(directory).entries.values().filter(|entry| entry.position > after);
        let mut entries: Vec<_> = entries.map(|entry| (entry.position, entry.name.clone(), entry.id)).collect();
        entries.sort_by_key(|(position, ..)| *position);
        entries.into_iter().map(|(position, name, id)| (position, name, self.get(id).attributes)).collect()
    }

    fn detach(&mut self, parent: INodeNo, name: &OsStr) -> Outcome<Entry> {
        let entry = self.get(parent).entries.remove(&folded(name)?).ok_or(Errno::ENOENT)?;
        self.get(parent).touch();
        let attributes = &mut self.get(entry.id).attributes;
        (attributes.nlink, attributes.ctime) = (attributes.nlink - 1, SystemTime::now());
        Ok(entry)
    }

    fn add(&mut self, (uid, gid): (u32, u32), (kind, mode): (FileType, u32)) -> INodeNo {
        let (ino, now) = (INodeNo(self.all.len() as u64 + 1), SystemTime::now());
        let attributes = FileAttr {
            ino,
            size: 0,
            blocks: 0,
            atime: now,
            mtime: now,
            ctime: now,
            crtime: now,
            kind,
            perm: (mode & 0o7777) as u16,
            nlink: u32::from(kind == FileType::Directory),
            uid,
            gid,
            rdev: 0,
            blksize: 4096,
            flags: 0,
        };
        self.all.push(Node { attributes, content: Vec::new(), entries: HashMap::new() });
        ino
    }
}
