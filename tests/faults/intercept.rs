//! Holding a command and its children at their system calls, with seccomp's user notification.
//! Unlike a preloaded library it sees raw calls, and unlike `strace` it orders those of all threads.

#![allow(unsafe_code)]

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::mpsc;

use libc::c_long;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{Cmd, Output};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Open,
    Read,
    Create,
    Write,
    Rename,
    Remove,
}

/// Where a call's arguments name its file.
#[derive(Clone, Copy)]
enum Subject {
    Descriptor(usize),
    Path(usize),
}

const CALLS: &[(c_long, Action, Subject)] = {
    use Action::*;
    use Subject::*;
    &[
        (libc::SYS_openat, Open, Path(1)),
        (libc::SYS_readlinkat, Open, Path(1)),
        (libc::SYS_read, Read, Descriptor(0)),
        (libc::SYS_getdents64, Read, Descriptor(0)),
        (libc::SYS_mkdirat, Create, Path(1)),
        (libc::SYS_linkat, Create, Path(3)),
        (libc::SYS_symlinkat, Create, Path(2)),
        (libc::SYS_write, Write, Descriptor(0)),
        (libc::SYS_writev, Write, Descriptor(0)),
        (libc::SYS_pwrite64, Write, Descriptor(0)),
        (libc::SYS_copy_file_range, Write, Descriptor(2)),
        (libc::SYS_fsync, Write, Descriptor(0)),
        (libc::SYS_fdatasync, Write, Descriptor(0)),
        (libc::SYS_renameat2, Rename, Path(3)),
        (libc::SYS_unlinkat, Remove, Path(1)),
        (libc::SYS_ftruncate, Remove, Descriptor(0)),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        (if cfg!(target_arch = "x86_64") { 264 } else { 38 }, Rename, Path(3)), // renameat
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, Open, Path(0)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_mkdir, Create, Path(0)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_link, Create, Path(1)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_symlink, Create, Path(1)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_rename, Rename, Path(1)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_unlink, Remove, Path(0)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_rmdir, Remove, Path(0)),
    ]
};

#[derive(Clone, Debug)]
pub struct Call {
    pub action: Action,
    /// As the caller gave it, so it may be relative.
    pub path: PathBuf,
}

pub enum Verdict {
    Allow,
    Fail(i32),
    /// `kill -9` to the command's process group, before the call takes effect.
    Kill,
}

pub fn is_available() -> bool {
    std::thread::spawn(|| install_filter(&[]).is_some()).join().unwrap()
}

/// Runs a command, asking `judge` about each of these actions on a file. It returns once every
/// process that the command started has ended.
pub fn intercept(command: Cmd, actions: &[Action], mut judge: impl FnMut(&Call) -> Verdict) -> Output {
    let is_wanted = |action| actions.contains(&action) || (action == Action::Open && actions.contains(&Action::Create));
    let numbers: Vec<c_long> = CALLS.iter().filter(|call| is_wanted(call.1)).map(|call| call.0).collect();
    let (listener, group) = (mpsc::channel(), mpsc::channel());
    // A filter binds the thread that installs it and whatever that starts.
    let runner = std::thread::spawn(move || {
        listener.0.send(install_filter(&numbers).unwrap()).unwrap();
        let running = command.spawn();
        group.0.send(running.pid()).unwrap();
        running.wait()
    });
    let (listener, mut callers) = (listener.1.recv().unwrap(), HashSet::new());
    loop {
        let Some(notice) = next_notice(&listener) else {
            if runner.is_finished() && !callers.iter().any(|caller| is_running(*caller)) {
                return runner.join().unwrap();
            }
            continue;
        };
        callers.insert(notice.pid);
        let call = describe(&notice).filter(|call| actions.contains(&call.action));
        let mut answer = libc::seccomp_notif_resp { id: notice.id, val: 0, error: 0, flags: 0 };
        match call.map_or(Verdict::Allow, |call| judge(&call)) {
            Verdict::Fail(errno) => answer.error = -errno,
            verdict => {
                answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
                if matches!(verdict, Verdict::Kill) {
                    let _ = kill_process_group(Pid::from_raw(group.1.recv().unwrap()).unwrap(), Signal::KILL);
                }
            }
        }
        // SAFETY: the argument is the structure that this request takes. It fails if the caller died.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
    }
}

fn install_filter(numbers: &[c_long]) -> Option<OwnedFd> {
    let step = |code: u32, jt: usize, k: u32| libc::sock_filter { code: code as u16, jt: jt as u8, jf: 0, k };
    let jump_to_notify =
        |(at, number): (usize, &c_long)| step(libc::BPF_JMP | libc::BPF_JEQ, numbers.len() - at, *number as u32);
    let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    steps.extend(numbers.iter().enumerate().map(jump_to_notify));
    steps
        .extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|outcome| step(libc::BPF_RET, 0, outcome)));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program outlives the call, and a result that is not negative is a new descriptor.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        (listener >= 0).then(|| OwnedFd::from_raw_fd(listener as i32))
    }
}

fn next_notice(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    let mut waiting = [PollFd::new(listener, PollFlags::IN)];
    poll(&mut waiting, Some(&Timespec { tv_sec: 0, tv_nsec: 10_000_000 })).ok()?;
    waiting[0].revents().contains(PollFlags::IN).then_some(())?;
    // SAFETY: the kernel asks for a zeroed structure of this type, and fills it.
    unsafe {
        let mut notice: libc::seccomp_notif = std::mem::zeroed();
        (libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) == 0).then_some(notice)
    }
}

/// `None` for pipes, sockets and devices.
fn describe(notice: &libc::seccomp_notif) -> Option<Call> {
    let (number, arguments) = (c_long::from(notice.data.nr), notice.data.args);
    let (_, mut action, subject) = *CALLS.iter().find(|call| call.0 == number)?;
    let path = match subject {
        Subject::Descriptor(at) => fs::read_link(format!("/proc/{}/fd/{}", notice.pid, arguments[at]))
            .ok()
            .filter(|path| path.is_absolute())?,
        Subject::Path(at) => {
            let mut bytes = [0; 512];
            let length =
                File::open(format!("/proc/{}/mem", notice.pid)).ok()?.read_at(&mut bytes, arguments[at]).ok()?;
            if action == Action::Open && number != libc::SYS_readlinkat && arguments[at + 1] as i32 & libc::O_CREAT != 0
            {
                action = Action::Create;
            }
            OsStr::from_bytes(bytes[..length].split(|&byte| byte == 0).next()?).into()
        }
    };
    (path.as_os_str() != "/dev/null").then_some(Call { action, path })
}

fn is_running(thread: u32) -> bool {
    fs::read_to_string(format!("/proc/{thread}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
