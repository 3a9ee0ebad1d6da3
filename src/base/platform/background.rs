//! Work that goes on after its caller has ended.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const NICENESS: i32 = 10;
/// How many descriptors are looked at where they cannot be closed as a range.
const DESCRIPTORS: i32 = 1024;

/// Gives the command a session of its own, and none of our descriptors beyond its three streams.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) {
    // SAFETY: between fork and exec this makes plain system calls, and passes no memory.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            #[cfg(target_os = "linux")]
            if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) == 0 {
                return Ok(());
            }
            for descriptor in 3..DESCRIPTORS {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(())
        });
    }
}

/// Starts a detached command at low priority. It inherits no terminal, pipe or lock, so nobody
/// waits for it.
#[allow(unsafe_code)]
pub fn start_in_background(mut command: Command) -> io::Result<()> {
    detach(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    // SAFETY: as above.
    unsafe {
        command.pre_exec(|| {
            libc::nice(NICENESS);
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    // Wait for the child, or a long-running caller would collect zombie processes.
    std::thread::Builder::new().spawn(move || child.wait()).map(drop)
}
