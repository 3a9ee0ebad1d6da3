//! What a command is about to destroy, read from its arguments.

use std::ffi::OsString;

use anyhow::Result;

use super::command::{Arguments, GitCommand};
use crate::base::BytePath;
use crate::git::{Head, Oid, Repo};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loss {
    /// Git refuses to overwrite uncommitted work, or the command is unknown.
    #[default]
    Nothing,
    /// Content that is only in the index.
    Staged,
    /// Edits to tracked files.
    Edits,
    /// What `git clean` removes.
    Cleaned,
    /// The whole directory.
    Everything,
}

#[derive(Debug, Default)]
pub struct Threat {
    pub loss: Loss,
    /// The pathspecs that the loss is confined to.
    pub paths: Vec<OsString>,
    /// Commits or trees whose files get written, over any ignored file in their way.
    pub incoming: Vec<Oid>,
    /// Full names of the refs that move or go.
    pub refs: Vec<BytePath>,
    /// Whether the commits of those refs, and of a detached HEAD, can be left without a branch.
    pub drops_commits: bool,
    /// Commits that stay reachable afterwards.
    pub kept: Vec<Oid>,
    /// Where HEAD's branch goes, if that is known beforehand.
    pub destination: Option<Oid>,
    /// The stash entries that go, counted from the newest. Empty for all of them.
    pub stash: Option<Vec<usize>>,
}

struct Reader<'a> {
    repo: &'a Repo,
    head: &'a Head,
    arguments: Arguments,
}

pub fn of(repo: &Repo, head: &Head, command: &GitCommand) -> Result<Threat> {
    let reader = Reader { repo, head, arguments: command.sorted_arguments() };
    let arguments = &reader.arguments;
    let losing = |loss, paths: &[OsString]| Threat {
        loss,
        paths: [paths, arguments.paths.as_deref().unwrap_or_default()].concat(),
        ..Threat::default()
    };
    let if_forced = if arguments.has(&["-f", "--force"]) { Loss::Edits } else { Loss::Nothing };
    Ok(match command.subcommand.as_str() {
        "reset" => reader.reset()?,
        "checkout" | "switch" => reader.checkout(command.subcommand == "checkout")?,
        "restore" => {
            let is_index_only = arguments.has(&["-S", "--staged"]) && !arguments.has(&["-W", "--worktree"]);
            let incoming = reader.objects(arguments.value(&["-s", "--source"]))?;
            Threat { incoming, ..losing(if is_index_only { Loss::Staged } else { Loss::Edits }, &arguments.operands) }
        }
        "clean" => losing(Loss::Cleaned, &arguments.operands),
        "rm" if if_forced == Loss::Edits && arguments.has(&["--cached"]) => losing(Loss::Staged, &arguments.operands),
        "rm" | "mv" | "checkout-index" => losing(if_forced, &arguments.operands),
        "read-tree" => {
            let loss = if arguments.has(&["-u"]) && arguments.has(&["--reset"]) { Loss::Edits } else { Loss::Staged };
            Threat { incoming: reader.objects(&arguments.operands)?, ..losing(loss, &[]) }
        }
        "apply" if arguments.has(&["-R", "--reverse"]) => Threat { loss: Loss::Edits, ..Threat::default() },
        "rebase" => reader.rebase()?,
        "merge" | "cherry-pick" | "revert" | "am" => reader.commit_maker(&command.subcommand)?,
        "stash" => reader.stash(),
        "branch" => reader.branch(),
        "worktree" => Threat { loss: Loss::Everything, drops_commits: true, ..Threat::default() },
        _ => Threat::default(),
    })
}

impl Reader<'_> {
    fn reset(&self) -> Result<Threat> {
        let (target, paths) = self.target_and_paths()?;
        let is_hard = self.arguments.has(&["--hard", "--merge"]);
        let loss = match is_hard {
            true => Loss::Edits,
            false if self.arguments.has(&["--soft", "--keep"]) => Loss::Nothing,
            false => Loss::Staged,
        };
        let writes_files = is_hard || self.arguments.has(&["--keep"]);
        let incoming = target.or(self.head.commit).filter(|_| writes_files).into_iter().collect();
        let is_partial = !paths.is_empty() || self.arguments.has(&["-p", "--patch", "--pathspec-from-file"]);
        let threat = Threat { loss, paths, incoming, ..Threat::default() };
        Ok(match target.filter(|&target| !is_partial && Some(target) != self.head.commit) {
            Some(target) => Threat {
                refs: self.own_branch(),
                drops_commits: true,
                kept: vec![target],
                destination: Some(target),
                ..threat
            },
            None => threat,
        })
    }

    fn checkout(&self, takes_paths: bool) -> Result<Threat> {
        let (target, paths) = self.target_and_paths()?;
        let mut incoming: Vec<Oid> = target.into_iter().collect();
        if let (None, [name]) = (target, &self.arguments.operands[..]) {
            // Git makes a branch from a remote's of the same name.
            let suffix = [b"/", name.as_encoded_bytes()].concat();
            incoming.extend(
                self.repo
                    .refs
                    .list("refs/remotes/")?
                    .into_iter()
                    .filter(|(name, _)| name.ends_with(&suffix))
                    .map(|(_, oid)| oid),
            );
        }
        let is_of_paths =
            takes_paths && (!paths.is_empty() || self.arguments.has(&["-p", "--patch", "--pathspec-from-file"]));
        if is_of_paths && (target.is_some() || incoming.is_empty()) {
            return Ok(Threat { loss: Loss::Edits, paths, incoming, ..Threat::default() });
        }
        let is_forced = self.arguments.has(&["-f", "--force", "--discard-changes"]);
        if incoming.is_empty() {
            incoming.extend(self.head.commit);
        }
        Ok(Threat {
            loss: if is_forced { Loss::Edits } else { Loss::Nothing },
            refs: self.arguments.value(&["-B", "-C", "--force-create"]).map(branch).into_iter().collect(),
            drops_commits: true,
            kept: incoming.clone(),
            incoming,
            ..Threat::default()
        })
    }

    fn rebase(&self) -> Result<Threat> {
        let arguments = &self.arguments;
        if let Some(threat) = self.continuation() {
            // The branch's own commits were kept when the rebase began.
            let refs: Vec<BytePath> = self.repo.branch_being_rebased().into_iter().collect();
            let kept = refs.iter().filter_map(|name| self.repo.refs.get(name).ok()?).collect();
            return Ok(Threat { refs, kept, drops_commits: arguments.has(&["--abort"]), ..threat });
        }
        let default = OsString::from("@{upstream}");
        let (upstream, named) = match arguments.has(&["--root"]) {
            true => (None, arguments.operands.first()),
            false => (arguments.operands.first().or(Some(&default)), arguments.operands.get(1)),
        };
        let kept = self.objects(arguments.value(&["--onto"]).or(upstream))?;
        let incoming = [kept.clone(), self.objects(named)?].concat();
        Ok(Threat {
            refs: named.map_or_else(|| self.own_branch(), |name| vec![branch(name)]),
            drops_commits: true,
            kept,
            incoming,
            ..Threat::default()
        })
    }

    /// Commands that add commits to the current branch, unless they are aborted.
    fn commit_maker(&self, subcommand: &str) -> Result<Threat> {
        let Some(threat) = self.continuation() else {
            let upstream = (subcommand == "merge" && self.arguments.operands.is_empty()).then(|| "@{upstream}".into());
            let incoming = self.objects(self.arguments.operands.iter().chain(&upstream))?;
            return Ok(Threat { refs: self.own_branch(), incoming, ..Threat::default() });
        };
        // Aborting a series takes back the commits that it has made so far.
        let git_dir = &self.repo.location.git_dir;
        let start = if git_dir.join("rebase-apply").exists() { "ORIG_HEAD" } else { "sequencer/head" };
        let start =
            std::fs::read(git_dir.join(start)).ok().and_then(Oid::parse).filter(|_| self.arguments.has(&["--abort"]));
        Ok(Threat {
            refs: self.own_branch(),
            drops_commits: start.is_some(),
            kept: start.into_iter().collect(),
            ..threat
        })
    }

    /// For `--abort`, `--skip`, `--continue` and the like.
    fn continuation(&self) -> Option<Threat> {
        let loss = if self.arguments.has(&["--abort", "--skip"]) { Loss::Edits } else { Loss::Nothing };
        let is_one =
            loss == Loss::Edits || self.arguments.has(&["--continue", "--quit", "--edit-todo", "--show-current-patch"]);
        is_one.then(|| Threat { loss, ..Threat::default() })
    }

    fn stash(&self) -> Threat {
        let entry = |operand: usize| {
            let word = self.arguments.operands.get(operand).map_or("0".into(), |word| word.to_string_lossy());
            // An entry named by its date could be any.
            word.rsplit('{').next().and_then(|number| number.trim_end_matches('}').parse().ok()).into_iter().collect()
        };
        let stash = match self.arguments.action() {
            "clear" => Some(Vec::new()),
            "drop" | "pop" => Some(entry(1)),
            "branch" => Some(entry(2)),
            _ => None,
        };
        Threat { stash, ..Threat::default() }
    }

    fn branch(&self) -> Threat {
        let operands = || self.arguments.operands.iter().chain(self.arguments.paths.iter().flatten());
        let refs = match self.arguments.has(&["-d", "-D", "--delete"]) {
            true if self.arguments.has(&["-r", "--remotes"]) => Vec::new(),
            true => operands().map(branch).collect(),
            false if self.arguments.has(&["-m", "-M", "-c", "-C", "--move", "--copy"]) => {
                operands().last().map(branch).into_iter().collect()
            }
            false => operands().next().map(branch).into_iter().collect(),
        };
        Threat {
            refs,
            drops_commits: true,
            kept: self.head.commit.filter(|_| self.head.branch.is_none()).into_iter().collect(),
            ..Threat::default()
        }
    }

    /// The first operand if it names a commit, and the operands that are paths.
    fn target_and_paths(&self) -> Result<(Option<Oid>, Vec<OsString>)> {
        let operands = &self.arguments.operands;
        let target = self.objects(operands.first())?.pop();
        let paths = operands.iter().skip(target.is_some().into()).chain(self.arguments.paths.iter().flatten());
        Ok((target, paths.cloned().collect()))
    }

    /// The commits or trees that these words name. Words that name none are dropped.
    fn objects<'w>(&self, words: impl IntoIterator<Item = &'w OsString>) -> Result<Vec<Oid>> {
        let mut found = Vec::new();
        for word in words {
            found.extend(match word.to_str() {
                Some("HEAD" | "@") => self.head.commit,
                Some(".") => None,
                Some("-") => self.repo.resolve_commit_or_tree("@{-1}")?,
                _ => self.repo.resolve_commit_or_tree(word)?,
            });
        }
        Ok(found)
    }

    fn own_branch(&self) -> Vec<BytePath> {
        self.head.branch.iter().cloned().collect()
    }
}

fn branch(name: &OsString) -> BytePath {
    BytePath([b"refs/heads/", name.as_encoded_bytes()].concat())
}
