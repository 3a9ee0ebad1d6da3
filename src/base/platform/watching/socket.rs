//! A Unix socket at a path of any length.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

/// What fits into a socket's address on every system.
const LONGEST_ADDRESS: usize = 100;

/// Whether this is a directory of the current user that nobody else can enter.
pub fn is_private(directory: &Metadata) -> bool {
    directory.is_dir() && directory.uid() == rustix::process::geteuid().as_raw() && directory.mode() & 0o077 == 0
}

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    by_short_path(path, |path| UnixListener::bind(path))
}

/// Never waits for a listener whose backlog is full. Each read and write waits for `patience`.
pub fn connect(path: &Path, patience: Duration) -> io::Result<UnixStream> {
    let stream = UnixStream::from(rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?);
    fcntl_setfd(&stream, FdFlags::CLOEXEC)?;
    stream.set_nonblocking(true)?;
    by_short_path(path, |path| Ok(rustix::net::connect(&stream, &SocketAddrUnix::new(path)?)?))?;
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(patience))?;
    stream.set_write_timeout(Some(patience))?;
    Ok(stream)
}

fn by_short_path<T>(path: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (Some(directory), Some(name), LONGEST_ADDRESS..) = (path.parent(), path.file_name(), path.as_os_str().len())
    else {
        return action(path);
    };
    let handle = File::open(directory)?;
    let through_handle = Path::new("/proc/self/fd").join(handle.as_raw_fd().to_string());
    if through_handle.is_dir() {
        return action(&through_handle.join(name));
    }
    let temporary = tempfile::tempdir()?;
    let link = temporary.path().join("d");
    symlink(directory, &link)?;
    action(&link.join(name))
}
