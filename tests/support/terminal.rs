//! A command in a real pseudo-terminal, seen through a terminal emulator.

use std::io::{Read, Write};
use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::command::PATIENCE;
use super::{Cmd, Sandbox};

pub mod keys {
    pub const UP: &str = "\x1b[A";
    pub const DOWN: &str = "\x1b[B";
    pub const ENTER: &str = "\r";
    pub const ESCAPE: &str = "\x1b";
    pub const BACKSPACE: &str = "\x7f";
    pub const CTRL_C: &str = "\x03";
}

const CURSOR_QUERY: &[u8] = b"\x1b[6n";

struct Display {
    emulator: vt100::Parser,
    transcript: Vec<u8>,
    keyboard: Box<dyn Write + Send>,
}

impl Display {
    fn receive(&mut self, bytes: &[u8]) {
        self.emulator.process(bytes);
        self.transcript.extend(bytes);
        if bytes.windows(CURSOR_QUERY.len()).any(|window| window == CURSOR_QUERY) {
            let (row, column) = self.emulator.screen().cursor_position();
            let _ = write!(self.keyboard, "\x1b[{};{}R", row + 1, column + 1);
        }
    }
}

/// Dropping it kills the command.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    display: Arc<Mutex<Display>>,
    reader: thread::JoinHandle<()>,
    _sandbox: Sandbox,
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

fn size(rows: u16, cols: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Cmd {
    /// Starts the command on a terminal of this size, with `cat` as the pager unless one is set.
    pub fn terminal(self, rows: u16, columns: u16) -> Terminal {
        assert!(self.sandbox.user().is_none(), "a terminal cannot change user");
        let pair = native_pty_system().openpty(size(rows, columns)).unwrap();
        let mut command = CommandBuilder::from_argv(self.argv);
        command.cwd(self.cwd);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        command.env("PAGER", "cat");
        for (name, value) in self.env {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command).unwrap();
        let display = Arc::new(Mutex::new(Display {
            emulator: vt100::Parser::new(cells(rows), cells(columns), 0),
            transcript: Vec::new(),
            keyboard: pair.master.take_writer().unwrap(),
        }));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), display.clone());
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                shared.lock().unwrap().receive(&buffer[..count]);
            }
        });
        Terminal { child, master: pair.master, display, reader, _sandbox: self.sandbox }
    }
}

impl Terminal {
    pub fn send(&self, keys: &str) -> &Self {
        let keyboard = &mut self.display.lock().unwrap().keyboard;
        keyboard.write_all(keys.as_bytes()).unwrap();
        keyboard.flush().unwrap();
        self
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        let mut display = self.display.lock().unwrap();
        display.emulator.screen_mut().set_size(cells(rows), cells(columns));
        self.master.resize(size(rows, columns)).unwrap();
    }

    /// The text on the screen now.
    pub fn screen(&self) -> String {
        self.display.lock().unwrap().emulator.screen().contents()
    }

    /// Everything that the command wrote, escape sequences included.
    pub fn transcript(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().transcript).into()
    }

    /// Whether the terminal is as a shell needs it: the main screen, with a cursor.
    pub fn is_restored(&self) -> bool {
        let display = self.display.lock().unwrap();
        let screen = display.emulator.screen();
        !screen.alternate_screen() && !screen.hide_cursor()
    }

    /// Waits until the screen satisfies `condition`.
    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) -> &Self {
        let start = Instant::now();
        loop {
            // Asked before the screen is read, so that the last output is never missed.
            let over = self.reader.is_finished() || start.elapsed() > PATIENCE;
            let screen = self.screen();
            if condition(&screen) {
                return self;
            }
            assert!(!over, "expected {what} on this screen:\n{screen}");
            thread::sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) -> &Self {
        self.wait_until(&format!("{words:?}"), |screen| screen.contains(words))
    }

    #[track_caller]
    pub fn wait_for_no(&self, words: &str) -> &Self {
        self.wait_until(&format!("no {words:?}"), |screen| !screen.contains(words))
    }

    /// Waits for the command's end and all of its output, and returns the exit status.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        self.wait_until("the command's end", |_| self.reader.is_finished());
        let transcript = self.transcript();
        assert!(!transcript.contains("panicked at"), "{transcript}");
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
