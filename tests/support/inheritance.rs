//! What a process inherits besides its environment, made the same however the tests were started.

#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{LazyLock, Once};
use std::{mem, ptr};

use rustix::fs::Mode;

/// Call it before making a file or starting a process.
pub(super) fn reset() {
    static PROCESS: Once = Once::new();
    PROCESS.call_once(|| {
        rustix::process::umask(Mode::from_raw_mode(0o022));
        (1..32).for_each(catch_if_ignored);
    });
}

/// A shell's background job ignores SIGINT, and so would its children. A handler is not inherited.
fn catch_if_ignored(signal: libc::c_int) {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: zeroes are a valid `sigaction`, and a handler that does nothing may run at any moment.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN {
            action.sa_sigaction = do_nothing as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// Gives the command a process group of its own, no terminal and no blocked signal. Start it from this thread.
pub(super) fn detach(command: &mut Command) {
    static TERMINAL: LazyLock<Option<File>> = LazyLock::new(|| File::open("/dev/tty").ok());
    command.process_group(0);
    // SAFETY: the set is initialised before it is read.
    unsafe {
        let mut none: libc::sigset_t = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::pthread_sigmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
    // Only if need be, because `pre_exec` makes std fork this process, which is slow.
    if let Some(terminal) = TERMINAL.as_ref().map(File::as_raw_fd) {
        // SAFETY: the descriptor stays open, and `ioctl` is allowed between fork and exec.
        unsafe {
            // Not `setsid`, with which Linux's scheduler would disregard the tests' `nice`.
            command.pre_exec(move || {
                libc::ioctl(terminal, libc::TIOCNOTTY as _);
                Ok(())
            });
        }
    }
}
