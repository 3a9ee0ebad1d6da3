//! A stand-in for the file system of macOS, in memory and served through FUSE. It keeps each name as it
//! was first written, and finds it in any letter case and any Unicode normal form.

mod nodes;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use fuser::*;

use nodes::{Nodes, Outcome};

/// The kernel cannot know which names stand for the same file, so it must ask every time. It gives a
/// directory only one name at a time, and may remember that.
fn lifetime(attributes: &FileAttr) -> Duration {
    if attributes.kind == FileType::Directory { Duration::from_secs(3600) } else { Duration::ZERO }
}

/// Unmounts when it is dropped.
pub type Mount = BackgroundSession;

pub fn mount(directory: &Path) -> io::Result<Mount> {
    let mut config = Config::default();
    if super::Sandbox::is_root() {
        config.acl = SessionACL::All;
    }
    spawn_mount(Server(Mutex::new(Nodes::new())), directory, &config)
}

struct Server(Mutex<Nodes>);

impl Server {
    fn nodes(&self) -> MutexGuard<'_, Nodes> {
        self.0.lock().unwrap()
    }
}

fn send_entry(reply: ReplyEntry, outcome: Outcome<FileAttr>) {
    match outcome {
        Ok(attributes) => reply.entry(&lifetime(&attributes), &attributes, Generation(0)),
        Err(error) => reply.error(error),
    }
}

fn send_status(reply: ReplyEmpty, outcome: Outcome<()>) {
    match outcome {
        Ok(()) => reply.ok(),
        Err(error) => reply.error(error),
    }
}

impl Filesystem for Server {
    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        send_entry(reply, self.nodes().look_up(parent, name));
    }

    fn getattr(&self, _: &Request, id: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let attributes = self.nodes().get(id).attributes;
        reply.attr(&lifetime(&attributes), &attributes);
    }

    fn setattr(
        &self,
        _: &Request,
        id: INodeNo,
        mode: Option<u32>,
        _: Option<u32>,
        _: Option<u32>,
        size: Option<u64>,
        _: Option<TimeOrNow>,
        modified: Option<TimeOrNow>,
        _: Option<SystemTime>,
        _: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let mut nodes = self.nodes();
        let node = nodes.get(id);
        if let Some(size) = size {
            node.resize(size as usize);
        }
        let attributes = &mut node.attributes;
        attributes.ctime = SystemTime::now();
        attributes.perm = mode.map_or(attributes.perm, |mode| (mode & 0o7777) as u16);
        attributes.mtime = match modified {
            Some(TimeOrNow::SpecificTime(time)) => time,
            Some(TimeOrNow::Now) => attributes.ctime,
            None => attributes.mtime,
        };
        reply.attr(&lifetime(attributes), attributes);
    }

    fn readlink(&self, _: &Request, id: INodeNo, reply: ReplyData) {
        reply.data(&self.nodes().get(id).content);
    }

    fn mknod(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: u32,
        owner: Owner,
        reply: ReplyEntry,
    ) {
        let kind = match mode & libc::S_IFMT {
            libc::S_IFSOCK => FileType::Socket,
            libc::S_IFIFO => FileType::NamedPipe,
            _ => FileType::RegularFile,
        };
        send_entry(reply, self.nodes().create(owner, parent, name, (kind, mode), b""));
    }

    fn mkdir(&self, _: &Request, parent: INodeNo, name: &OsStr, mode: u32, _: u32, owner: Owner, reply: ReplyEntry) {
        send_entry(reply, self.nodes().create(owner, parent, name, (FileType::Directory, mode), b""));
    }

    fn symlink(&self, _: &Request, parent: INodeNo, name: &OsStr, target: &Path, owner: Owner, reply: ReplyEntry) {
        let target = target.as_os_str().as_bytes();
        send_entry(reply, self.nodes().create(owner, parent, name, (FileType::Symlink, 0o777), target));
    }

    fn link(&self, _: &Request, id: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        send_entry(reply, self.nodes().link(id, parent, name));
    }

    fn unlink(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        send_status(reply, self.nodes().remove(parent, name));
    }

    fn rmdir(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        send_status(reply, self.nodes().remove(parent, name));
    }

    fn rename(
        &self,
        _: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        let is_swap = flags.contains(RenameFlags::RENAME_EXCHANGE);
        send_status(reply, self.nodes().rename((parent, name), (new_parent, new_name), is_swap));
    }

    fn read(
        &self,
        _: &Request,
        id: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let mut nodes = self.nodes();
        let rest = nodes.get(id).content.get(offset as usize..).unwrap_or_default();
        reply.data(&rest[..rest.len().min(size as usize)]);
    }

    fn write(
        &self,
        _: &Request,
        id: INodeNo,
        _: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let (mut nodes, range) = (self.nodes(), offset as usize..offset as usize + data.len());
        let node = nodes.get(id);
        node.resize(node.content.len().max(range.end));
        node.content[range].copy_from_slice(data);
        reply.written(data.len() as u32);
    }

    fn readdir(&self, _: &Request, id: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectory) {
        for (position, name, attributes) in self.nodes().list(id, offset) {
            if reply.add(attributes.ino, position, attributes.kind, name) {
                break;
            }
        }
        reply.ok();
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        const PLENTY: u64 = 1 << 26;
        reply.statfs(PLENTY, PLENTY, PLENTY, PLENTY, PLENTY, 4096, 255, 4096);
    }
}
