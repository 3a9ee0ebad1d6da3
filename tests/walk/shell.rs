//! Runs every step as shell code and keeps it, so that a failure can be replayed without this test.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::support::{Output, Sandbox};

/// `put <path> <text> [<padding>]` writes a file, in place if there is one. `room` clears its way.
/// Ids differ from run to run, so a step finds them with `offered`, in what `judge` kept of a command's
/// messages, or with `latest_guard`.
const FUNCTIONS: &str = r#"
directory() {
    case $1 in */*) directory "${1%/*}" ;; esac
    if [ -L "$1" ] || [ ! -d "$1" ]; then rm -f "$1"; mkdir "$1"; fi
}
room() { directory "${1%/*}"; if [ -L "$1" ] || [ -d "$1" ]; then rm -rf "$1"; fi; }
put() { room "./$1"; printf "%s%${3:-0}s\n" "$2" '' >"./$1"; }
link() { room "./$1"; ln -sf "$2" "./$1"; }
respell() { [ ! -e "./$1" ] || { mv "./$1" ./aside; mv ./aside "./$2"; }; }
rules() { put "$1.new" "$(printf '%s\n' "$2" | tr ' ' '\n')"; mv "$1.new" "$1"; }
judge() { eval "$1" 2>"$top/said"; status=$?; cat "$top/said" >&2; return $status; }
offered() { grep -Eo 'git rewind --undo [0-9a-f]+' "$top/said" | head -n 1 | cut -d ' ' -f 3-; }
latest_guard() {
    git grep --max-depth=4 '^id = ' refs/milestones-timeline | grep -- '-guard' | tail -n 1 | cut -d '"' -f 2
}
start() {
    (cd "$(git rev-parse --git-dir)" && rm -rf rebase-merge rebase-apply sequencer BISECT_*)
    git checkout -qf -B work "$1"
}
"#;

/// Makes what the sandbox provides.
const REPLAY_HEADER: &str = r#"top=$(mktemp -d); cd "$top" || exit; mkdir home
export HOME="$top/home" GIT_CONFIG_NOSYSTEM=1 GIT_EDITOR=true GIT_PAGER=cat LC_ALL=C
unset XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME
"#;

pub struct Shell {
    pub sandbox: Sandbox,
    functions: String,
    script: String,
}

impl Shell {
    pub fn new(sandbox: Sandbox) -> Self {
        let config = std::fs::read_to_string(sandbox.home().join(".gitconfig")).unwrap();
        let script = format!("{REPLAY_HEADER}cat >home/.gitconfig <<'END'\n{config}END\n{FUNCTIONS}");
        Self { sandbox, functions: FUNCTIONS.into(), script }
    }

    /// Adds a function for all later steps.
    pub fn define(&mut self, function: &str) {
        writeln!(self.functions, "{function}").unwrap();
        writeln!(self.script, "{function}").unwrap();
    }

    /// Runs code in a directory of the sandbox, whose root is `$top`.
    pub fn run(&mut self, directory: &str, code: &str) -> Output {
        let step = format!("cd {directory} || exit; {code}");
        writeln!(self.script, "({step})").unwrap();
        let command = self.sandbox.command("sh").arg("-s").env("top", self.sandbox.root());
        command.stdin(format!("{}{{ {step}\n}} </dev/null", self.functions)).run()
    }

    pub fn script(&self) -> &str {
        &self.script
    }
}

/// One shell word, in ASCII and on one line.
pub fn quote(path: &Path) -> String {
    let bytes = path.as_os_str().as_bytes();
    let is_plain = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
    if bytes.iter().copied().all(is_plain) {
        return shell_words::quote(&path.to_string_lossy()).into_owned();
    }
    let escape = |&byte: &u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    format!("\"$(printf '{}')\"", bytes.iter().map(escape).collect::<String>())
}
