//! Checking that everything stored is whole, and repairing what can be repaired.
//!
//! Repairs go from the bottom up: files that block git, objects, the timeline, then names and notes.
//! Each can be run again after a crash.

mod eviction;
mod leftovers;
mod milestones;
mod mixed_hashes;
mod records;
mod structure;
mod survey;

use anyhow::Result;

use crate::base::Unit;
use crate::engine::workspace::Workspace;
use crate::git::Repo;

#[derive(Clone, Debug)]
pub struct Finding {
    pub what: String,
    /// What a repair does about it.
    pub remedy: String,
}

#[derive(Debug, Default)]
pub struct Health {
    /// How many snapshots were read to the last byte.
    pub snapshots: usize,
    pub findings: Vec<Finding>,
    /// The milestones whose ref a history rewrite has moved. That is no damage.
    pub rewritten: Vec<String>,
}

/// Changes nothing.
pub fn examine(workspace: &Workspace) -> Result<Health> {
    run(workspace, false)
}

/// Returns what it found and repaired.
pub fn repair(workspace: &Workspace) -> Result<Health> {
    run(workspace, true)
}

struct Visit<'w> {
    workspace: &'w Workspace,
    repo: &'w Repo,
    repairs: bool,
    survey: survey::Survey<'w>,
    health: Health,
}

fn run(workspace: &Workspace, repairs: bool) -> Result<Health> {
    let repo = &workspace.repo;
    let _phase = repo.caller.progress.begin("Checking", Unit::Files, None);
    let mut visit = Visit { workspace, repo, repairs, survey: survey::Survey::new(repo), health: Health::default() };
    visit.leftovers()?;
    let entries = visit.timeline_structure()?;
    let entries = visit.mixed_hashes(entries)?;
    visit.records(&entries)?;
    visit.milestones(&entries)?;
    Ok(visit.health)
}

impl Visit<'_> {
    /// Notes a problem, and tells whether to repair it.
    fn found(&mut self, what: impl Into<String>, remedy: impl Into<String>) -> bool {
        self.health.findings.push(Finding { what: what.into(), remedy: remedy.into() });
        self.repairs
    }

    /// Deletes one of our refs, even one that git cannot read. Hold [`Repo::lock_refs`].
    fn remove_ref(&self, name: &str) -> Result<()> {
        if self.repo.refs.get(name.as_bytes()).is_err() {
            std::fs::remove_file(self.repo.location.common_dir.join(name))?;
        }
        self.repo.git(["update-ref", "--no-deref", "-d", name]).run()
    }
}
