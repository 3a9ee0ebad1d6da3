use serde_json::Value;

use crate::support::{Cmd, Repo};

pub const RECORDS: &str = ".git/milestones/sessions";

impl Repo {
    pub fn sessions(&self, arguments: &[&str]) -> Cmd {
        self.git(&["session-worktree"]).args(arguments)
    }

    /// Adds a session and returns its worktree.
    pub fn add(&self, arguments: &[&str]) -> Repo {
        Repo::at(self.sandbox.clone(), self.sessions(&["add"]).args(arguments).text().into())
    }

    /// A session with one commit, which adds `<id>.txt`.
    pub fn add_with_commit(&self, id: &str) -> Repo {
        let session = self.add(&[id]);
        session.write(format!("{id}.txt"), format!("{id}\n")).commit(id);
        session
    }

    pub fn session(&self, id: &str) -> Value {
        self.sessions(&["path", id]).json()
    }

    /// The short ids of all sessions, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.sessions(&["list", "--all", "--names"]).lines();
        names.sort();
        names
    }

    pub fn branches(&self) -> Vec<String> {
        self.git(&["branch", "--format=%(refname:short)"]).lines()
    }

    pub fn worktree_count(&self) -> usize {
        self.git(&["worktree", "list"]).lines().len()
    }

    pub fn save_state(&self, id: &str, record: &Value) {
        self.sessions(&["state", "save", id]).stdin(record.to_string()).ok();
    }

    pub fn collect_garbage(&self) {
        self.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    }

    /// No session, worktree, branch or directory beyond the repository itself.
    pub fn assert_no_session(&self) {
        assert_eq!(self.sessions(&["list", "--all"]).json(), serde_json::json!([]));
        assert_eq!((self.branches(), self.worktree_count()), (vec!["main".to_owned()], 1));
        assert_eq!(self.sh(r#"ls -A .. | grep -e "^${PWD##*/}\." -e '^\.removing' || true"#), "");
    }
}

/// A repository that ignores `.env`, `*.log` and `node_modules/`.
pub fn with_ignores() -> Repo {
    let repo = Repo::new();
    repo.write(".gitignore", ".env\n*.log\nnode_modules/\n").commit("Ignore");
    repo
}
