use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Timespec, Timestamps, UTIME_NOW};

/// File times can be this coarse, in nanoseconds.
pub const COARSEST_TICK: i64 = 2_000_000_000;

/// Sets a file's times to those that the file system would give it now.
pub const TIMES_NOW: Timestamps = {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Timestamps { last_access: now, last_modification: now }
};

/// The part of `stat` that tells whether a file changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStat {
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub device: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    pub changed: i64,
}

impl FileStat {
    pub fn of(file: impl AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }

    /// Does not follow a final symlink.
    pub fn at(directory: impl AsFd, name: impl rustix::path::Arg) -> io::Result<Self> {
        Ok(rustix::fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub fn of_path(path: &Path) -> io::Result<Self> {
        Self::at(rustix::fs::CWD, path)
    }

    pub fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// Whether only the owner may use this regular file, as is usual for keys and `.env`.
    pub fn is_private(&self) -> bool {
        self.file_type() == FileType::RegularFile && self.mode & 0o077 == 0
    }

    /// How far the change time may lag behind the change: file systems that count whole seconds
    /// may count them in twos.
    pub fn tick(&self) -> i64 {
        if self.changed % 1_000_000_000 == 0 { COARSEST_TICK } else { 0 }
    }

    pub fn is_pipe(&self) -> bool {
        self.file_type() == FileType::Fifo
    }

    pub fn is_symlink(&self) -> bool {
        self.file_type() == FileType::Symlink
    }

    pub fn is_dir(&self) -> bool {
        self.file_type() == FileType::Directory
    }
}

impl From<rustix::fs::Stat> for FileStat {
    #[allow(clippy::unnecessary_cast, reason = "the field types differ by platform")]
    fn from(stat: rustix::fs::Stat) -> Self {
        FileStat {
            mode: stat.st_mode as u32,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            device: stat.st_dev as u64,
            modified: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }
}

impl From<&std::fs::Metadata> for FileStat {
    fn from(found: &std::fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        FileStat {
            mode: found.mode(),
            size: found.len(),
            inode: found.ino(),
            device: found.dev(),
            modified: nanos(found.mtime(), found.mtime_nsec()),
            changed: nanos(found.ctime(), found.ctime_nsec()),
        }
    }
}

fn nanos(seconds: i64, part: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(part)
}

/// Copies a file to a new one. A disk image that is mostly holes would otherwise fill the disk.
pub fn copy_keeping_holes(from: &Path, to: &Path) -> io::Result<()> {
    use rustix::fs::{SeekFrom, seek};
    let (source, mut copy) = (File::open(from)?, File::create_new(to)?);
    let (found, mut end) = (source.metadata()?, 0);
    copy.set_permissions(found.permissions())?;
    loop {
        let start = match seek(&source, SeekFrom::Data(end)) {
            Err(rustix::io::Errno::NXIO) => return copy.set_len(found.len()),
            start => start?,
        };
        end = seek(&source, SeekFrom::Hole(start))?;
        seek(&source, SeekFrom::Start(start)).and(seek(&copy, SeekFrom::Start(start)))?;
        io::copy(&mut io::Read::take(&source, end - start), &mut copy)?;
    }
}

/// Whether any process has this file open for writing. False where that cannot be told.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn has_writer(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    const F_SETSIG: i32 = 10;
    // SAFETY: the descriptor is open and no memory is passed.
    unsafe {
        // Opening the file during our lease sends us a signal. The default one would kill this process.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        let is_refused = libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) != 0
            && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock;
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_UNLCK);
        // On other file systems a refusal may be the server's.
        is_refused && super::watching::reports_all_changes(file)
    }
}

#[cfg(not(target_os = "linux"))]
pub fn has_writer(_: &File) -> bool {
    false
}

/// Whether this file system is known to update a directory's times whenever its entries change.
#[cfg(target_os = "linux")]
pub fn keeps_directory_times(directory: impl AsFd) -> bool {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const TMPFS: u32 = 0x0102_1994;
    const F2FS: u32 = 0xf2f5_2010;
    const ZFS: u32 = 0x2fc1_2fc1;
    rustix::fs::fstatfs(directory).is_ok_and(|fs| matches!(fs.f_type as u32, EXT4 | XFS | BTRFS | TMPFS | F2FS | ZFS))
}

#[cfg(not(target_os = "linux"))]
pub fn keeps_directory_times(directory: impl AsFd) -> bool {
    rustix::fs::fstatfs(directory).is_ok_and(|fs| fs.f_fstypename.map(|c| c as u8).starts_with(b"apfs\0"))
}

/// Starts writing a file out, so that the syncs of several files overlap.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn start_writeback(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open and no memory is passed. A failure shows in the sync after it.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
pub fn start_writeback(_: &File) {}

/// A plain `fsync`. On macOS the drive's cache is flushed by the `sync_all` of the ref that follows.
pub fn sync_to_device(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fsync(file)?)
}

#[cfg(target_os = "linux")]
pub fn sync_file_system(any_file: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(any_file)?)
}

/// Writes out one volume and waits for it. A plain `sync` would start on all of them, and not wait.
#[cfg(not(target_os = "linux"))]
#[allow(unsafe_code)]
pub fn sync_file_system(any_file: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    const FLUSH_THE_DRIVE: i32 = 1;
    const WAIT: i32 = 2;
    unsafe extern "C" {
        fn fsync_volume_np(descriptor: i32, flags: i32) -> i32;
    }
    // SAFETY: the descriptor is open and no memory is passed.
    match unsafe { fsync_volume_np(any_file.as_raw_fd(), FLUSH_THE_DRIVE | WAIT) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// Maps one of our own files, which are appended to or replaced but never shortened.
#[allow(unsafe_code)]
pub fn map_file(file: &File) -> io::Result<memmap2::Mmap> {
    // SAFETY: no writer changes or removes bytes that are already in the file.
    unsafe { memmap2::Mmap::map(file) }
}
