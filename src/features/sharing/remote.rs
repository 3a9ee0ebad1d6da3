//! Another repository, and the milestones that it offers.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::base::{BytePath, Fault, closest, printable, some_of};
use crate::engine::milestone::notes::NOTES_REF;
use crate::engine::milestone::{self, Milestone, REF_PREFIX, name_for};
use crate::git::{Oid, Repo};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Push,
    Fetch,
}

#[derive(Clone, Debug)]
pub struct Remote {
    /// What git is given: a remote's name, a URL or an absolute path.
    pub(super) address: OsString,
    pub(super) is_configured: bool,
    /// For messages. It holds no password.
    pub label: String,
}

/// The refs of ours that a remote or a bundle has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offer {
    pub milestones: Vec<Milestone>,
    pub notes: Option<Oid>,
}

impl Remote {
    /// Splits `[<remote>] [<name>...]`. Without a remote, it is the one that git would use.
    pub fn from_words<'w>(repo: &Repo, words: &'w [String], direction: Direction) -> Result<(Remote, &'w [String])> {
        let known: Vec<String> = repo.git(["remote"]).text()?.lines().map(str::to_owned).collect();
        if let Some((first, names)) = words.split_first() {
            if known.contains(first) {
                return Ok((Remote::configured(first), names));
            }
            let path = Path::new(first);
            let is_repository = || path.is_file() || ["HEAD", ".git"].iter().any(|name| path.join(name).exists());
            if milestone::named(repo, first)?.is_none() {
                if is_repository() {
                    return Ok((Remote::at_path(path)?, names));
                }
                if first.contains([':', '/']) && !first.contains(' ') {
                    return Ok((Remote::at_url(first), names));
                }
            }
            if milestone::find(repo, first)?.is_none()
                && direction == Direction::Push
                && let Some(near) = closest(first, known.iter().map(String::as_str))
            {
                let cause = format!("no remote or milestone named \"{}\"", printable(first));
                return Err(Fault::NotFound.error(cause, format!("did you mean the remote \"{near}\"?")));
            }
        }
        Ok((Remote::usual(repo, &known, direction)?, words))
    }

    fn usual(repo: &Repo, known: &[String], direction: Direction) -> Result<Remote> {
        let branch = repo.refs.head()?.branch.map(|branch| branch.short_ref().lossy().into_owned());
        let of_branch = |key: &str| repo.config_text(&format!("branch.{}.{key}", branch.as_ref()?));
        let for_push = || of_branch("pushRemote").or_else(|| repo.config_text("remote.pushDefault"));
        let only = known.first().filter(|_| known.len() == 1).cloned();
        let candidates =
            [(direction == Direction::Push).then(for_push).flatten(), of_branch("remote"), Some("origin".into()), only];
        let name = candidates.into_iter().flatten().find(|name| known.contains(name));
        name.map(|name| Remote::configured(&name)).ok_or_else(|| match known {
            [] => Fault::Conflict
                .error("this repository has no remote", "name a URL or a path, or add one with: git remote add"),
            _ => Fault::Conflict
                .error("there are several remotes and none is the default", format!("name one: {}", some_of(known))),
        })
    }

    fn configured(name: &str) -> Remote {
        Remote { address: name.into(), is_configured: true, label: name.to_owned() }
    }

    fn at_url(url: &str) -> Remote {
        let without_login = url.split_once("://").and_then(|(scheme, rest)| {
            let host = rest.split('/').next()?.rfind('@')? + 1;
            Some(format!("{scheme}://{}", &rest[host..]))
        });
        Remote { address: url.into(), is_configured: false, label: without_login.unwrap_or_else(|| url.to_owned()) }
    }

    pub(super) fn at_path(path: &Path) -> Result<Remote> {
        let label = BytePath::from(path).to_string();
        Ok(Remote { address: std::path::absolute(path)?.into(), is_configured: false, label })
    }

    /// Where a push goes. With `pushurl` that is not where this remote's refs are listed.
    pub(super) fn push_targets(&self, repo: &Repo) -> Result<Vec<Remote>> {
        if !self.is_configured {
            return Ok(vec![self.clone()]);
        }
        let urls = |flags: &[&str]| repo.git(["remote", "get-url"]).args(flags).arg("--").arg(&self.address).text();
        let for_push = urls(&["--push", "--all"])?;
        Ok(if for_push == urls(&[])? { vec![self.clone()] } else { for_push.lines().map(Remote::at_url).collect() })
    }

    pub(super) fn offer(&self, repo: &Repo) -> Result<Offer> {
        let patterns = [format!("{REF_PREFIX}*"), NOTES_REF.to_owned()];
        let git = repo.git(["ls-remote", "--refs", "--end-of-options"]).arg(&self.address).args(patterns);
        Ok(Offer::of(git.output()?.split(|&byte| byte == b'\n').filter_map(ref_line)))
    }
}

/// An id, one blank, and a ref's name.
pub(super) fn ref_line(line: &[u8]) -> Option<(BytePath, Oid)> {
    let (oid, name) = line.split_at(line.iter().position(|byte| matches!(byte, b' ' | b'\t'))?);
    Some((name[1..].into(), Oid::parse(oid)?))
}

impl Offer {
    pub(super) fn of(refs: impl IntoIterator<Item = (BytePath, Oid)>) -> Offer {
        let mut offer = Offer::default();
        for (name, oid) in refs {
            offer.milestones.extend(Milestone::of_ref(&name, oid));
            offer.notes = offer.notes.or((*name == *NOTES_REF.as_bytes()).then_some(oid));
        }
        offer.milestones.sort_by(|a, b| a.name.cmp(&b.name));
        offer.milestones.dedup_by(|a, b| a.name == b.name);
        offer
    }

    pub(super) fn named(&self, name: &str) -> Option<&Milestone> {
        self.milestones.binary_search_by(|other| other.name.as_str().cmp(name)).ok().map(|at| &self.milestones[at])
    }

    /// The milestones with these names, or all of them.
    pub(super) fn choose(&self, source: &Remote, names: &[String]) -> Result<Vec<Milestone>> {
        let find = |words: &String| {
            self.named(words).or_else(|| self.named(&name_for(words)?)).cloned().ok_or_else(|| {
                let offered = || self.milestones.iter().map(|milestone| milestone.name.as_str());
                let hint = match closest(words, offered()) {
                    Some(near) => format!("did you mean \"{near}\"?"),
                    None if self.milestones.is_empty() => "it has none; see your remotes with: git remote".to_owned(),
                    None => format!("it has {}", some_of(offered())),
                };
                Fault::NotFound.error(format!("{} has no milestone named \"{}\"", source.label, printable(words)), hint)
            })
        };
        let mut chosen = if names.is_empty() { Ok(self.milestones.clone()) } else { names.iter().map(find).collect() }?;
        chosen.sort_by(|a, b| a.name.cmp(&b.name));
        chosen.dedup();
        Ok(chosen)
    }
}
