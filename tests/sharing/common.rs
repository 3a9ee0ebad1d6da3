use crate::support::{Repo, Sandbox, text};

/// A bare repository with one commit, and a way to clone it.
pub struct Team {
    pub server: Repo,
}

impl Team {
    pub fn new() -> Team {
        Team::with(&[])
    }

    pub fn with(init_options: &[&str]) -> Team {
        let sandbox = Sandbox::new();
        let first = sandbox.dir("first");
        first.git(&["init", "-q"]).args(init_options).ok();
        first.seed();
        first.git(&["clone", "-q", "--bare", ".", "../server"]).ok();
        Team { server: sandbox.dir("server") }
    }

    pub fn member(&self, name: &str) -> Repo {
        self.member_with(name, &[])
    }

    pub fn member_with(&self, name: &str, clone_options: &[&str]) -> Repo {
        let member = self.server.sandbox.dir(name);
        member.git(&["clone", "-q", "--no-local"]).args(clone_options).arg(&self.server.root).arg(".").ok();
        member
    }
}

/// Saves a milestone in which `a.txt` holds `content`, and returns its commit.
pub fn save(repo: &Repo, name: &str, content: &str) -> String {
    text(&repo.write("a.txt", content).save(name)["oid"])
}

pub fn names(repo: &Repo) -> Vec<String> {
    repo.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/milestones/"]).lines()
}

pub fn note(repo: &Repo, commit: &str) -> String {
    repo.git(&["notes", "--ref=milestones", "show", commit]).text()
}

/// Every ref and every object.
pub fn contents(repo: &Repo) -> String {
    repo.sh("git for-each-ref; git cat-file --batch-all-objects --batch-check")
}

pub fn has_object(repo: &Repo, oid: &str) -> bool {
    repo.git(&["cat-file", "-e", oid]).run().status.success()
}
