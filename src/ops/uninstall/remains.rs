//! The work that stays in a repository after uninstalling, and the stock git that reads it.

use std::path::PathBuf;

use anyhow::Result;

use crate::engine::milestone::{self, REF_PREFIX};
use crate::engine::store::{TIMELINE_REF, Timelines};
use crate::features::session::{Sessions, Stage};
use crate::git::Repo;

pub struct Remains {
    /// The main checkout, or the bare repository.
    pub repository: PathBuf,
    pub milestones: Vec<String>,
    pub archives: Vec<Archive>,
}

/// A removed session's worktree.
pub struct Archive {
    pub session: String,
    /// A name that git resolves to the record's tree.
    pub record: String,
    /// Where its submodules and nested repositories were moved.
    pub kept: Option<PathBuf>,
    has_commits: bool,
    has_files: bool,
    has_ignored_files: bool,
}

impl Remains {
    /// `None` if there is nothing to name.
    pub(super) fn of(repo: Repo) -> Result<Option<Remains>> {
        let sessions = Sessions::around(repo, Default::default())?;
        let (repo, store) = (&sessions.home, sessions.store());
        let timelines = Timelines::load(repo)?;
        let mut archives = Vec::new();
        for session in store.listing()?.sessions.iter().filter(|session| session.stage() == Some(Stage::Removed)) {
            let Some(record) = sessions.archive_of(session)? else { continue };
            let Some(entry) = record.position.map(|position| timelines.entry(position)).transpose()?.flatten() else {
                continue;
            };
            archives.push(Archive {
                session: session.name.clone(),
                record: format!("{TIMELINE_REF}:{}", entry.path()),
                kept: Some(sessions.kept_directory(session, &record)).filter(|directory| directory.exists()),
                has_commits: record.at_risk.commits.is_some(),
                has_files: record.state().files.staged.is_some(),
                has_ignored_files: record.at_risk.files.is_some(),
            });
        }
        let milestones: Vec<_> = milestone::all(repo)?.into_iter().map(|milestone| milestone.name).collect();
        let remains = Remains { repository: sessions.home_directory().to_owned(), milestones, archives };
        Ok(Some(remains).filter(|remains| !remains.milestones.is_empty() || !remains.archives.is_empty()))
    }

    /// The shell command that comes before the others.
    pub fn entering_command(&self) -> String {
        format!("cd {}", shell_words::quote(&self.repository.to_string_lossy()))
    }

    /// Shell commands that list the milestones, and check one out beside the repository.
    pub fn milestone_commands(&self) -> Vec<String> {
        let Some(name) = self.milestones.first() else { return Vec::new() };
        let milestone = format!("{REF_PREFIX}{name}");
        vec![
            format!("git for-each-ref {REF_PREFIX}"),
            format!("git worktree add --detach {} {}", self.beside("milestone"), shell_words::quote(&milestone)),
        ]
    }

    /// Shell commands that make a worktree of an archive: its commits, then its files, then the ignored ones.
    pub fn archive_commands(&self, archive: &Archive) -> Vec<String> {
        const REVIVE: &str = "git ls-tree \"$record/commits\" | grep '\\.commit$' | while read -r _ _ blob _; do \
            git cat-file blob \"$blob\" | git hash-object -w -t commit --stdin; done";
        const HEAD: &str = r#"git show "$record/meta.toml" | sed -n '/^\[head\]/,/^$/s/^commit = "\(.*\)"/\1/p'"#;
        let worktree = self.beside(&archive.session);
        let steps = [
            (true, format!("record={}", shell_words::quote(&archive.record))),
            (archive.has_commits, REVIVE.to_owned()),
            (true, format!("git worktree add --detach {worktree} \"$({HEAD})\"")),
            (archive.has_files, format!("git -C {worktree} restore --source=\"$record/files\" .")),
            (archive.has_ignored_files, format!("git -C {worktree} restore --source=\"$record/extra\" --overlay .")),
        ];
        steps.into_iter().filter_map(|(applies, command)| applies.then_some(command)).collect()
    }

    fn beside(&self, name: &str) -> String {
        let repository = self.repository.file_name().unwrap_or_default().display();
        shell_words::quote(&format!("../{repository}.{name}.recovered")).into_owned()
    }
}
