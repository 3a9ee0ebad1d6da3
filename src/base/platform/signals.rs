//! Ctrl-C ends the program at once, except while it holds one of git's locks.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::base::Fault;

static MAY_DIE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));
static POSTPONED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static SECTIONS: Mutex<usize> = Mutex::new(0);

/// Makes [`Uninterrupted`] effective. Only an executable should call it.
pub fn handle_signals() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)) {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&MAY_DIE))?;
        signal_hook::flag::register_usize(signal, Arc::clone(&POSTPONED), signal as usize)?;
    }
    // Past a file size limit, a write should fail like any other instead of killing us.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}

/// `nohup` and background jobs start us with a signal ignored, and it must stay so.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Postpones terminating signals until it is dropped.
pub struct Uninterrupted(());

impl Uninterrupted {
    pub fn begin() -> Self {
        let mut sections = SECTIONS.lock().unwrap_or_else(PoisonError::into_inner);
        *sections += 1;
        MAY_DIE.store(false, SeqCst);
        Uninterrupted(())
    }

    /// Lets a long wait end early, so that the signal can take effect.
    pub fn is_signal_waiting(&self) -> bool {
        POSTPONED.load(SeqCst) != 0
    }

    /// Fails if a signal is waiting, so that the caller undoes its work before the signal takes effect.
    pub fn stop_if_asked(&self) -> anyhow::Result<()> {
        if self.is_signal_waiting() { Err(Fault::Failed.error("interrupted", "run the command again")) } else { Ok(()) }
    }
}

impl Drop for Uninterrupted {
    fn drop(&mut self) {
        let mut sections = SECTIONS.lock().unwrap_or_else(PoisonError::into_inner);
        *sections -= 1;
        if *sections == 0 {
            MAY_DIE.store(true, SeqCst);
            if let signal @ 1.. = POSTPONED.swap(0, SeqCst) {
                let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}
