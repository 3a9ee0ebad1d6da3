//! Other processes: who started us, and with what arguments.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(i32);

impl Process {
    pub fn ours() -> Process {
        Process(Pid::as_raw(Some(rustix::process::getpid())))
    }

    pub fn our_parent() -> Process {
        Process(Pid::as_raw(rustix::process::getppid()))
    }

    pub fn with_id(id: i32) -> Process {
        Process(id)
    }

    pub fn id(self) -> i32 {
        self.0
    }

    /// Whether the process with this [identity](Process::identity) is still there.
    pub fn is_running(identity: &str) -> bool {
        let process = identity.split('-').next().and_then(|id| id.parse().ok()).map(Process);
        process.is_some_and(|process| process.parent().is_some() && process.identity() == identity)
    }

    /// Call it while the process is known to run.
    pub fn ending(self) -> Ending {
        Ending { identity: self.identity(), handle: system::handle(self.0) }
    }

    /// A number that stays the same for as long as a git and the gits that it started go on sleeping.
    /// `None` if one of them is awake, or that cannot be told.
    pub fn sleep_mark(self) -> Option<u64> {
        let (sleeps, children) = system::sleeps_and_children(self.0)?;
        let is_git = |child: &Process| {
            let program = child.arguments().and_then(|words| words.into_iter().next());
            // A process that has just started or ended has no command line.
            program.is_none_or(|path| {
                Path::new(&path).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"git"))
            })
        };
        let marks = children.into_iter().map(Process).filter(is_git).map(Process::sleep_mark);
        marks.sum::<Option<u64>>().map(|below| sleeps + below)
    }

    pub fn parent(self) -> Option<Process> {
        system::parent_and_start(self.0).map(|(parent, _)| Process(parent))
    }

    /// Tells this process from a later one with the same number.
    pub fn identity(self) -> String {
        format!("{}-{}", self.0, system::parent_and_start(self.0).map_or(0, |(_, start)| start))
    }

    /// The program's name first.
    pub fn arguments(self) -> Option<Vec<OsString>> {
        let bytes = system::command_line(self.0)?;
        let words = bytes.strip_suffix(b"\0")?.split(|&byte| byte == 0);
        Some(words.map(|word| OsString::from_vec(word.to_vec())).collect())
    }

    pub fn directory(self) -> Option<PathBuf> {
        system::directory(self.0)
    }

    pub fn terminate(self) -> std::io::Result<()> {
        let pid = Pid::from_raw(self.0).filter(|_| self.0 > 1).ok_or(std::io::ErrorKind::NotFound)?;
        Ok(rustix::process::kill_process(pid, Signal::TERM)?)
    }
}

/// Where the system cannot say when a process ends.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The end of a process that is not our child.
pub struct Ending {
    identity: String,
    /// Readable once it has ended.
    handle: Option<OwnedFd>,
}

impl Ending {
    pub fn comes_within(&self, pause: Duration) -> bool {
        let wait_on = |handle| {
            let timeout = Timespec::try_from(pause).ok()?;
            rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(handle, PollFlags::IN)], Some(&timeout))).ok()
        };
        self.handle.as_ref().and_then(wait_on).map(|ready| ready > 0).unwrap_or_else(|| {
            std::thread::sleep(pause.min(POLL_INTERVAL));
            !Process::is_running(&self.identity)
        })
    }
}

/// The same for two processes to which a process id means the same: on one machine, and in one container.
pub fn numbering() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{} {}", gethostname::gethostname().display(), namespace.display())
}

pub fn is_owned_by_us(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata().is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::Read;

    /// Files in `/proc` report no size, and small reads would each cost a system call.
    fn read(pid: i32, name: &str) -> Option<Vec<u8>> {
        let mut content = Vec::with_capacity(1024);
        std::fs::File::open(format!("/proc/{pid}/{name}")).ok()?.take(u64::MAX).read_to_end(&mut content).ok()?;
        Some(content)
    }

    /// If it is asleep: how often it has gone to sleep, and its children.
    pub fn sleeps_and_children(pid: i32) -> Option<(u64, Vec<i32>)> {
        let status = String::from_utf8_lossy(&read(pid, "status")?).into_owned();
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let sleeps = field("voluntary_ctxt_switches:")
            .filter(|_| field("State:").is_some_and(|state| state.starts_with('S')))?;
        let children = String::from_utf8(read(pid, &format!("task/{pid}/children"))?).ok()?;
        Some((
            sleeps.parse().ok().filter(|&count| count > 0)?,
            children.split_whitespace().flat_map(str::parse).collect(),
        ))
    }

    pub fn handle(pid: i32) -> Option<std::os::fd::OwnedFd> {
        rustix::process::pidfd_open(rustix::process::Pid::from_raw(pid)?, rustix::process::PidfdFlags::empty()).ok()
    }

    pub fn command_line(pid: i32) -> Option<Vec<u8>> {
        read(pid, "cmdline")
    }

    pub fn parent_and_start(pid: i32) -> Option<(i32, u64)> {
        let stat = read(pid, "stat")?;
        // The program's name comes first, in parentheses, and can hold anything.
        let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace();
        Some((fields.nth(1)?.parse().ok()?, fields.nth(17)?.parse().ok()?))
    }

    pub fn directory(pid: i32) -> Option<std::path::PathBuf> {
        std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }
}

#[cfg(not(target_os = "linux"))]
#[allow(unsafe_code)]
mod system {
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::ptr::{null, null_mut};

    /// Git runs only a few children at once.
    const MAX_CHILDREN: usize = 256;

    /// If it is asleep: how often it has given up the processor, and its children.
    pub fn sleeps_and_children(pid: i32) -> Option<(u64, Vec<i32>)> {
        let task = query::<libc::proc_taskinfo>(pid, libc::PROC_PIDTASKINFO).filter(|task| task.pti_numrunning == 0)?;
        let mut children = [0; MAX_CHILDREN];
        // SAFETY: the size is that of `children`, in bytes.
        let count =
            unsafe { libc::proc_listchildpids(pid, children.as_mut_ptr().cast(), size_of_val(&children) as i32) };
        let children = children.get(..usize::try_from(count).ok().filter(|&count| count < MAX_CHILDREN)?)?;
        Some((u64::try_from(task.pti_csw).ok()?, children.to_vec()))
    }

    /// An event queue that waits for nothing but the process's end.
    pub fn handle(pid: i32) -> Option<OwnedFd> {
        let queue = rustix::event::kqueue::kqueue().ok()?;
        let (filter, flags, fflags) = (libc::EVFILT_PROC, libc::EV_ADD, libc::NOTE_EXIT);
        let wish = libc::kevent { ident: pid as usize, filter, flags, fflags, data: 0, udata: null_mut() };
        // SAFETY: one event is passed in, and none is asked for.
        (unsafe { libc::kevent(queue.as_raw_fd(), &wish, 1, null_mut(), 0, null()) } == 0).then_some(queue)
    }

    /// The kernel gives a count, the executable's path, padding, the arguments and the environment.
    pub fn command_line(pid: i32) -> Option<Vec<u8>> {
        let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
        let mut buffer = vec![0u8; 1 << 20];
        let mut length = buffer.len();
        // SAFETY: `name` has three items, and `length` is the size of `buffer`.
        let status =
            unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer.as_mut_ptr().cast(), &mut length, null_mut(), 0) };
        let (count, rest) = buffer.get(..length).filter(|_| status == 0)?.split_first_chunk()?;
        let words = rest.split_inclusive(|&byte| byte == 0).skip(1).skip_while(|word| *word == b"\0");
        Some(words.take(usize::try_from(i32::from_ne_bytes(*count)).ok()?).flatten().copied().collect())
    }

    pub fn parent_and_start(pid: i32) -> Option<(i32, u64)> {
        let info: libc::proc_bsdinfo = query(pid, libc::PROC_PIDTBSDINFO)?;
        Some((info.pbi_ppid as i32, info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec))
    }

    pub fn directory(pid: i32) -> Option<std::path::PathBuf> {
        let info: libc::proc_vnodepathinfo = query(pid, libc::PROC_PIDVNODEPATHINFO)?;
        let path: Vec<u8> =
            info.pvi_cdir.vip_path.as_flattened().iter().map(|&c| c as u8).take_while(|&byte| byte != 0).collect();
        Some(crate::base::as_path(&path).to_owned())
    }

    fn query<T>(pid: i32, flavor: i32) -> Option<T> {
        let (mut info, size) = (std::mem::MaybeUninit::<T>::zeroed(), size_of::<T>() as i32);
        // SAFETY: `T` is the plain C struct for this flavor, and is used only if it was filled whole.
        unsafe {
            (libc::proc_pidinfo(pid, flavor, 0, info.as_mut_ptr().cast(), size) == size).then(|| info.assume_init())
        }
    }
}
