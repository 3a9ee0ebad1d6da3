//! What a process inherits besides its environment, made the same however the tests were started.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Once;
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

/// Gives the command a process group of its own, no terminal and no blocked signal.
pub(super) fn detach(command: &mut Command) {
    command.process_group(0);
    // SAFETY: each call is allowed between fork and exec, and the set is initialised before it is read.
    unsafe {
        command.pre_exec(|| {
            let mut none: libc::sigset_t = mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
            // Not `setsid`, with which Linux's scheduler would disregard the tests' `nice`.
            let terminal = libc::open(c"/dev/tty".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            if terminal >= 0 {
                libc::ioctl(terminal, libc::TIOCNOTTY as _);
            }
            Ok(())
        });
    }
}
