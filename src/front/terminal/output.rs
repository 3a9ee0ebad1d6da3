//! Data to stdout, messages to stderr, with git's conventions for colour and paging.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::ColorChoice;

use super::progress_bar;
use crate::base;
use crate::base::{Message, acts_on_terminal, printable};
use crate::git::{Git, Repo};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const MILESTONE: Style = AnsiColor::Magenta.on_default().bold();

static COLOR: OnceLock<ColorChoice> = OnceLock::new();
static NO_PAGER: OnceLock<bool> = OnceLock::new();

pub fn configure(color: Option<ColorChoice>, no_pager: bool) {
    let no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if let Some(choice) = color.or(no_color.then_some(ColorChoice::Never)) {
        COLOR.get_or_init(|| choice);
    }
    NO_PAGER.get_or_init(|| no_pager);
}

pub fn use_config(repo: &Repo) {
    COLOR.get_or_init(|| match repo.config_text("color.ui").map(|value| value.to_lowercase()).as_deref() {
        Some("always") => ColorChoice::Always,
        Some("never" | "false" | "off" | "no" | "0") => ColorChoice::Never,
        _ => ColorChoice::Auto,
    });
}

/// Colours text for one stream, or leaves it plain.
#[derive(Clone, Copy)]
pub struct Paint(bool);

impl Paint {
    pub const NONE: Paint = Paint(false);

    pub fn stdout() -> Paint {
        Paint::of(&io::stdout())
    }

    pub fn stderr() -> Paint {
        Paint::of(&io::stderr())
    }

    fn of(stream: &impl IsTerminal) -> Paint {
        Paint(match COLOR.get() {
            Some(ColorChoice::Always) => true,
            Some(ColorChoice::Never) => false,
            _ => is_capable(stream),
        })
    }

    pub fn is_on(self) -> bool {
        self.0
    }

    pub fn with(self, style: Style, text: impl Display) -> String {
        if self.0 { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}

pub fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// A message for the user. One that cannot be delivered is no reason to fail.
pub fn say(message: impl Display) {
    progress_bar::with_hidden(|| _ = io::stderr().write_all(format!("{message}\n").as_bytes()));
}

pub fn labelled(label: &str, style: Style, message: impl Display) {
    say(format_args!("{} {message}", Paint::stderr().with(style, format_args!("{label}:"))));
}

pub fn warn(message: impl Display) {
    labelled("warning", YELLOW, message);
}

pub fn hint(message: impl Display) {
    labelled("hint", YELLOW, message);
}

/// An error with its next step.
pub fn report_error(error: &anyhow::Error) {
    labelled("error", RED, printable_lines(&format!("{error:#}")));
    next_step(error).iter().flat_map(|step| step.lines()).for_each(hint);
}

pub fn report_warning(error: &anyhow::Error) {
    warn(printable_lines(&format!("{error:#}")));
    next_step(error).iter().flat_map(|step| step.lines()).for_each(hint);
}

pub fn next_step(error: &anyhow::Error) -> Option<String> {
    base::hint(error).as_ref().map(spelled)
}

/// An error and its next step, for a place with room for one line.
pub fn on_one_line(error: &anyhow::Error) -> String {
    format!("{error:#}{}", next_step(error).map(|step| format!("; {step}")).unwrap_or_default())
}

/// A message with its commands and options as they are typed.
pub fn spelled(message: &Message) -> String {
    printable_lines(&message.as_typed())
}

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// Data, as it is.
pub fn print(data: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout();
    Ok(progress_bar::with_hidden(|| stdout.write_all(data.as_ref()).and_then(|()| stdout.flush()))?)
}

pub fn print_line(line: impl Display) -> Result<()> {
    print(format!("{line}\n"))
}

/// What a command did is a message. What it would do was asked for, so it is data.
pub fn report(dry_run: bool, text: impl Display) -> Result<()> {
    if dry_run {
        return print_line(text);
    }
    say(text);
    Ok(())
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    // JSON leaves some characters raw that a terminal acts on. They occur only inside strings.
    let mut json = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c > '~' && acts_on_terminal(c) {
            true => json += &format!("\\u{:04x}", u32::from(c)),
            false => json.push(c),
        }
    }
    print_line(json)
}

/// Data, through git's pager if it does not fit on the terminal.
pub fn page(repo: &Repo, text: &str) -> Result<()> {
    let rows = rustix::termios::tcgetwinsize(io::stdout()).map(|size| usize::from(size.ws_row));
    if !may_page() || rows.is_ok_and(|rows| text.lines().count() < rows) {
        return print(text);
    }
    progress_bar::stop();
    let pager = repo.git(["var", "GIT_PAGER"]).text().unwrap_or_default();
    let mut command = Command::new("sh");
    command.args(["-c", &pager]).stdin(Stdio::piped());
    for (name, default) in
        [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| std::env::var_os(name).is_none())
    {
        command.env(name, default);
    }
    let Some(mut child) = (!pager.is_empty()).then(|| command.spawn().ok()).flatten() else { return print(text) };
    // Ctrl-C belongs to the pager, and quitting it early is no error.
    let _uninterrupted = crate::base::platform::Uninterrupted::begin();
    let _ = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
    const NOT_FOUND: i32 = 127;
    if child.wait()?.code() == Some(NOT_FOUND) { print(text) } else { Ok(()) }
}

/// Lets `git diff` or the like print, with the user's settings and our flags.
pub fn let_git_print(repo: &Repo, subcommand: &str, arguments: impl FnOnce(Git) -> Git) -> Result<()> {
    use std::os::unix::process::ExitStatusExt;
    repo.flush()?;
    progress_bar::stop();
    let mut git = repo.git_without_index((!may_page()).then_some("--no-pager")).arg(subcommand);
    if let Some(choice @ (ColorChoice::Always | ColorChoice::Never)) = COLOR.get() {
        git = git.arg(format!("--color={choice}"));
    }
    let status = arguments(git).interactive()?;
    let pipe = signal_hook::consts::SIGPIPE;
    anyhow::ensure!(
        status.success() || status.signal() == Some(pipe) || status.code() == Some(128 + pipe),
        "git {subcommand} failed"
    );
    Ok(())
}

fn may_page() -> bool {
    NO_PAGER.get() != Some(&true) && io::stdout().is_terminal()
}

/// The terminal's width, or no limit if stdout is not one.
pub fn columns() -> usize {
    rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| usize::from(size.ws_col))
        .filter(|&width| width > 0)
        .unwrap_or(usize::MAX)
}
