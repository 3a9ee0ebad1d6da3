//! The man pages and completions, and where man and the shells look for them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::base::files::{base_directory, create_with_mode};
use crate::base::{Fault, atomic, executables, words};

/// Makes any of the executables print its man page.
pub const PRINT_MANUAL: &str = "--print-manual";
pub const BASH_COMPLETION: &str = include_str!("../../../share/completions/git-milestone.bash");
pub const ZSH_COMPLETION: &str = include_str!("../../../share/completions/git-milestone.zsh");
pub const FISH_COMPLETION: &str = include_str!("../../../share/completions/git-milestone.fish");

/// Each with the words that zsh shows among git's commands.
const EXECUTABLES: [(&str, &str); 3] = [
    (executables::MILESTONE, "save and restore the whole working tree"),
    (executables::REWIND, "step the working tree back, or forward again"),
    (executables::SESSION_WORKTREE, "manage worktrees that can be removed and resumed"),
];

/// Two `share` directories, which are often the same.
pub struct Destination {
    pub manual: PathBuf,
    pub completions: PathBuf,
}

impl Destination {
    /// Without a prefix: man looks beside each directory on `PATH`, and shells only in the XDG directories.
    pub fn new(prefix: Option<&Path>) -> Result<Destination> {
        let beside_us =
            || anyhow::Ok(executables::lasting_path()?.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned());
        let manual = prefix.map_or_else(beside_us, |prefix| Ok(std::path::absolute(prefix)?))?.join("share");
        let users_own = data_home().filter(|_| prefix.is_none() && !is_system_wide(&manual));
        Ok(Destination { completions: users_own.unwrap_or_else(|| manual.clone()), manual })
    }

    pub fn man_directory(&self) -> PathBuf {
        self.manual.join("man")
    }

    /// Whether a package manager put the files there, and so will remove them.
    pub fn is_packaged(&self) -> bool {
        is_packaged(&self.manual)
    }

    /// Whether this shell finds the completions with no line in its startup file.
    pub fn is_searched_by(&self, shell: &str) -> bool {
        match shell {
            "zsh" => self.completions == Path::new("/usr/local/share"),
            _ => is_system_wide(&self.completions) || data_home().as_ref() == Some(&self.completions),
        }
    }

    /// Returns the files.
    pub fn install(&self) -> Result<Vec<PathBuf>> {
        let mut files = completions(&self.completions);
        for (name, _) in EXECUTABLES {
            files.push((man_page(&self.manual, name), manual_of(&executables::find(name)?)?));
        }
        for (path, content) in &files {
            replace(path, content).map_err(|error| {
                Fault::Failed.error(
                    format!("cannot write {}: {error}", path.display()),
                    words("choose another place with ").option("prefix"),
                )
            })?;
        }
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    /// The files that are there, whether they were installed with this prefix or without one, each with its `share`.
    pub fn installed(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut shares = vec![self.manual.clone()];
        shares.extend(data_home().filter(|home| *home != self.manual));
        shares.retain(|share| !is_packaged(share));
        let of_share = |share: PathBuf| {
            let pages = EXECUTABLES.map(|(name, _)| man_page(&share, name));
            let paths = pages.into_iter().chain(completions(&share).into_iter().map(|(path, _)| path));
            paths.map(move |path| (path, share.clone()))
        };
        shares.into_iter().flat_map(of_share).filter(|(path, _)| path.symlink_metadata().is_ok()).collect()
    }
}

/// The shell command that removes another copy of the executables and its man pages, and leaves every hook alone.
/// `None` if a package manager owns that copy.
pub fn removal_command(milestone: &Path) -> Option<String> {
    let prefix = milestone.ancestors().nth(2)?;
    let share = prefix.join("share");
    if is_packaged(&share) {
        return None;
    }
    let programs = executables::ALL.map(|name| milestone.with_file_name(name));
    let files = programs.into_iter().chain(EXECUTABLES.map(|(name, _)| man_page(&share, name)));
    let files = files.filter(|path| path.symlink_metadata().is_ok()).map(|path| path.to_string_lossy().into_owned());
    Some(format!("rm {}", shell_words::join(files)))
}

/// Only packages install this directory.
fn is_packaged(share: &Path) -> bool {
    share.join("doc/git-milestone").is_dir()
}

fn man_page(share: &Path, name: &str) -> PathBuf {
    share.join(format!("man/man1/{name}.1"))
}

/// Bash and zsh load a file by the name of what is being completed, so each name gets the whole script.
fn completions(share: &Path) -> Vec<(PathBuf, String)> {
    let mut files = vec![(share.join("fish/vendor_conf.d/git-milestone.fish"), FISH_COMPLETION.to_owned())];
    for (name, description) in EXECUTABLES {
        files.push((share.join("bash-completion/completions").join(name), BASH_COMPLETION.to_owned()));
        let functions = [
            (format!("_{name}"), format!("#compdef {name}\n#description {description}")),
            (format!("_{}", name.replace('-', "_")), "#autoload".to_owned()),
        ];
        files.extend(functions.map(|(function, header)| {
            (share.join("zsh/site-functions").join(&function), format!("{header}\n{ZSH_COMPLETION}\n{function}\n"))
        }));
    }
    files
}

fn manual_of(executable: &Path) -> Result<String> {
    let cannot = |why: String| {
        Fault::Failed.error(
            format!("cannot get the man page from {}: {}", executable.display(), why.trim()),
            "install the executables together, in one directory",
        )
    };
    let output = Command::new(executable).arg(PRINT_MANUAL).output().map_err(|error| cannot(error.to_string()))?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(cannot(String::from_utf8_lossy(&output.stderr).into_owned())),
    }
}

/// In one step, so that no shell reads half a script.
fn replace(path: &Path, content: &str) -> std::io::Result<()> {
    // zsh refuses completions from a directory that the group can write, as a umask of 002 would make it.
    create_with_mode(path.parent().unwrap_or(path), 0o755)?;
    atomic::write(path, content.as_bytes(), Some(fs::Permissions::from_mode(0o644)))
}

fn data_home() -> Option<PathBuf> {
    base_directory("XDG_DATA_HOME", ".local/share")
}

fn is_system_wide(share: &Path) -> bool {
    let listed = std::env::var_os("XDG_DATA_DIRS").filter(|list| !list.is_empty());
    std::env::split_paths(&listed.unwrap_or_else(|| "/usr/local/share:/usr/share".into())).any(|known| known == share)
}
