//! Draws the library's progress on a terminal, once the work has taken half a second.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::base::{Caller, ProgressPhase, Unit};

const DELAY: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(80);

struct Display {
    is_stopped: bool,
    shown: Option<(ProgressPhase, ProgressBar)>,
}

static DISPLAY: Mutex<Display> = Mutex::new(Display { is_stopped: false, shown: None });

fn display() -> MutexGuard<'static, Display> {
    DISPLAY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Display {
    fn hide(&mut self) {
        if let Some((_, bar)) = self.shown.take() {
            bar.finish_and_clear();
        }
    }

    fn draw(&mut self, current: Option<(ProgressPhase, u64)>) {
        if self.shown.as_ref().map(|(phase, _)| *phase) != current.map(|(phase, _)| phase) {
            self.hide();
        }
        if let Some((phase, done)) = current {
            let (_, bar) = self.shown.get_or_insert_with(|| (phase, bar_for(phase)));
            bar.set_position(done);
            bar.tick();
        }
    }
}

pub fn start(caller: &Arc<Caller>) {
    if !super::output::is_capable(&std::io::stderr()) {
        return;
    }
    let caller = Arc::clone(caller);
    std::thread::spawn(move || {
        std::thread::sleep(DELAY);
        while let Some(mut display) = Some(display()).filter(|display| !display.is_stopped) {
            display.draw(caller.progress.current());
            drop(display);
            std::thread::sleep(FRAME);
        }
    });
}

/// For good: another program or a full-screen view takes the terminal.
pub fn stop() {
    let mut display = display();
    display.is_stopped = true;
    display.hide();
}

pub fn with_hidden<T>(write: impl FnOnce() -> T) -> T {
    let mut display = display();
    display.hide();
    write()
}

fn bar_for(phase: ProgressPhase) -> ProgressBar {
    let template = match (phase.total, phase.unit) {
        (None, _) => "{spinner} {msg}",
        (Some(_), Unit::Files) => "{spinner} {msg} [{bar:30}] {pos}/{len} files",
        (Some(_), Unit::Bytes) => "{spinner} {msg} [{bar:30}] {binary_bytes}/{binary_total_bytes}",
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::new(phase.total.unwrap_or(0)).with_style(style.progress_chars("=> ")).with_message(phase.label)
}
