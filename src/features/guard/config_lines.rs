//! Our lines in a git config file. They are appended, so that they win over what the file or its
//! includes set, and taking them out again leaves every other byte as it was.

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::check_version;
use crate::engine::store::TIMELINE_REF;

const FORMAT_VERSION: u32 = 1;
const TAG: &str = "# git-milestone v";
/// After the tag, if the file's last line had no newline.
const ADDED_NEWLINE: &str = " (ended the line above)";
/// After the tag, if there was no file.
const BEGAN_FILE: &str = " (began the file)";
/// `git config` drops the comment when the user sets a value of their own.
const UNTRACKED_CACHE: &str = "\tuntrackedCache = true # set by git milestone watch\n";
/// Without it git calls no fsmonitor on a network or FUSE file system, and warns at every command there.
const ALLOW_REMOTE: &str = "allowRemote = true # set by git milestone hooks install";

/// What answers git's question after the guard has had its turn.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Next {
    #[default]
    Nothing,
    GitsDaemon,
    /// A shell command, such as Watchman's hook.
    Hook(String),
}

/// A value of `core.fsmonitor` that runs the guard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuardLine {
    /// A shell word.
    pub executable: String,
    pub next: Next,
}

impl GuardLine {
    /// Silent if the executable is gone. Another hook then still runs, and gets git's arguments.
    pub fn value(&self) -> String {
        let path = &self.executable;
        match &self.next {
            Next::Nothing => format!("test -x {path} && exec {path} guard"),
            Next::GitsDaemon => format!("test -x {path} && exec {path} guard --git-daemon"),
            Next::Hook(hook) => format!("test -x {path} && {path} guard --no-reply; {hook}"),
        }
    }

    pub fn parse(value: &str) -> Option<GuardLine> {
        let rest = value.strip_prefix("test -x ")?;
        rest.match_indices(" && ").find_map(|(end, _)| {
            let (executable, call) = (&rest[..end], &rest[end + 4..]);
            let next =
                match call.strip_prefix("exec ").unwrap_or(call).strip_prefix(executable)?.strip_prefix(" guard")? {
                    "" => Next::Nothing,
                    " --git-daemon" => Next::GitsDaemon,
                    other => Next::Hook(other.strip_prefix(" --no-reply; ")?.to_owned()),
                };
            Some(GuardLine { executable: executable.to_owned(), next })
        })
    }

    /// All of our lines.
    pub fn block(&self, allows_remote: bool) -> String {
        let value = self.value().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let section = |name: &str, line: String| format!("[{name}] {TAG}{FORMAT_VERSION}\n\t{line}\n");
        // Hiding the timeline keeps `git fetch` from walking it, and other repositories from seeing it.
        let hide = || format!("hideRefs = {TIMELINE_REF}");
        let remote = if allows_remote { section("fsmonitor", ALLOW_REMOTE.to_owned()) } else { String::new() };
        let guard = section("core", format!("fsmonitor = \"{value}\""));
        [guard, remote, section("fetch", hide()), section("transfer", hide())].concat()
    }
}

impl Next {
    /// From the value that `core.fsmonitor` had before.
    pub fn of(value: &str) -> Next {
        match (GuardLine::parse(value), value.to_lowercase().as_str()) {
            (Some(ours), _) => ours.next,
            (None, "" | "false" | "no" | "off" | "0") => Next::Nothing,
            (None, "true" | "yes" | "on" | "1") => Next::GitsDaemon,
            (None, _) => Next::Hook(value.to_owned()),
        }
    }
}

pub fn append(config: &[u8], block: &str) -> Vec<u8> {
    if config.last().is_none_or(|&byte| byte == b'\n') {
        return [config, block.as_bytes()].concat();
    }
    [config, b"\n", block.replacen('\n', &format!("{ADDED_NEWLINE}\n"), 1).as_bytes()].concat()
}

/// The whole of a file that exists only for our lines.
pub fn new_file(block: &str) -> Vec<u8> {
    block.replacen('\n', &format!("{BEGAN_FILE}\n"), 1).into_bytes()
}

/// Whether we created the file, and nobody has added to it.
pub fn is_all_ours(config: &[u8]) -> bool {
    config.contains_str(BEGAN_FILE) && remove(config).is_ok_and(|rest| rest.is_empty())
}

pub fn with_untracked_cache(config: &[u8]) -> Vec<u8> {
    let gap = if config.last().is_none_or(|&byte| byte == b'\n') { "" } else { "\n" };
    [config, format!("{gap}[core]\n{UNTRACKED_CACHE}").as_bytes()].concat()
}

/// Its section stays if `git config` has put other lines in it.
pub fn without_untracked_cache(config: &[u8]) -> Vec<u8> {
    let Some((before, after)) = config.split_once_str(UNTRACKED_CACHE) else { return config.to_vec() };
    let is_alone = after.trim_ascii_start().first().is_none_or(|&byte| byte == b'[');
    [before.strip_suffix(b"[core]\n").filter(|_| is_alone).unwrap_or(before), after].concat()
}

pub fn has_guard(config: &[u8]) -> bool {
    config.split(|&byte| byte == b'\n').any(|line| is_guard_line(&String::from_utf8_lossy(line)))
}

pub fn allows_remote(config: &[u8]) -> bool {
    config.contains_str(ALLOW_REMOTE)
}

/// The config without our lines. A section of ours stays if `git config` has put other lines in it.
pub fn remove(config: &[u8]) -> Result<Vec<u8>> {
    let lines: Vec<_> =
        config.split_inclusive(|&byte| byte == b'\n').map(|line| (line, String::from_utf8_lossy(line))).collect();
    let is_ours = |line: &str| {
        is_guard_line(line)
            || line.trim() == ALLOW_REMOTE
            || setting(line, "hiderefs").is_some_and(|value| value == TIMELINE_REF)
    };
    let (mut kept, mut had_no_newline_at) = (Vec::new(), None);
    for (at, (bytes, text)) in lines.iter().enumerate().filter(|(_, (_, text))| !is_ours(text)) {
        let Some((header, tag)) = text.split_once(TAG).filter(|_| text.starts_with('[')) else {
            kept.extend_from_slice(bytes);
            continue;
        };
        let version = tag.split_whitespace().next().and_then(|number| number.parse().ok());
        check_version("the guard's section in the git config", version.unwrap_or(FORMAT_VERSION), FORMAT_VERSION)?;
        had_no_newline_at = had_no_newline_at.or(tag.contains(ADDED_NEWLINE).then_some(kept.len()));
        let mut body = lines[at + 1..].iter().map(|(_, text)| text.trim()).take_while(|line| !line.starts_with('['));
        if body.any(|line| !is_ours(line) && !line.is_empty() && !line.starts_with(['#', ';'])) {
            kept.extend(format!("{}\n", header.trim_end()).bytes());
        }
    }
    if had_no_newline_at == Some(kept.len()) {
        kept.pop();
    }
    Ok(kept)
}

fn is_guard_line(line: &str) -> bool {
    setting(line, "fsmonitor")
        .is_some_and(|value| value.contains("test -x ") && value.contains("git-milestone") && value.contains(" guard"))
}

fn setting<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_reads_back_and_leaves_any_config_as_it_was() {
        for next in [Next::Nothing, Next::GitsDaemon, Next::Hook("a && b; c".into())] {
            let line = GuardLine { executable: "'/x && y/git-milestone'".into(), next };
            assert_eq!(GuardLine::parse(&line.value()).as_ref(), Some(&line));
            for config in ["", "[a]\n\tb = c", "\u{feff}[core]\r\n\tfsmonitor = true\r\n\r\n", "# only a comment\n"] {
                let installed = append(config.as_bytes(), &line.block(true));
                assert!(has_guard(&installed));
                assert_eq!(remove(&installed).unwrap(), config.as_bytes());
            }
        }
    }
}
