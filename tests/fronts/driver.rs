//! One way to ask each front end for an operation.

use std::cell::RefCell;
use std::collections::BTreeSet;

use git_milestone::api::{Api, Repository};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, from_value, json};

use crate::api::server::Server;
use crate::support::{Repo, is_rerun, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Front {
    Command,
    Http,
    Library,
    /// The agents' `/milestone` saves. The commands do the rest.
    Hook,
}

#[derive(Serialize, Deserialize)]
pub enum Ask {
    Save(String),
    Name(String, String),
    Delete(String),
    Milestones,
    Timeline,
    GuardTimeline,
    Diff(String),
    /// With the fields of the API's request.
    Restore(Value),
    Rewind(String),
}

pub struct Driver {
    pub front: Front,
    /// The worktree that the commands run in.
    pub repo: Repo,
    /// What the API calls it.
    pub session: String,
    server: Option<Server>,
    answers: RefCell<Vec<String>>,
}

/// Runs a scenario through each front end, in a repository each, and compares all answers and the files.
pub fn everywhere(scenario: fn(&mut Driver)) {
    if is_rerun() {
        return answer_in_process();
    }
    let run = |front| {
        let repo = Repo::new();
        let server = (front == Front::Http).then(|| Server::of(&repo));
        let mut driver = Driver { front, repo, session: "main".into(), server, answers: RefCell::default() };
        scenario(&mut driver);
        driver.answers.borrow_mut().push(driver.repo.sh("git status --short; git diff; git diff --cached"));
        driver.answers.take()
    };
    let expected = run(Front::Command);
    for front in [Front::Http, Front::Library, Front::Hook] {
        assert_eq!(run(front), expected, "{front:?} differs from the command line");
    }
}

impl Driver {
    /// The answer, or an object with `error`.
    pub fn ask(&self, ask: Ask) -> Value {
        let answer = match (self.front, &ask) {
            (Front::Http, _) => perform(&self.server.as_ref().unwrap().client(), &self.session, &ask),
            (Front::Library, _) => {
                let output = self.repo.rerun_test().env("ASK", json!([self.session, ask]).to_string()).ok();
                serde_json::from_str(output.stderr.trim()).unwrap()
            }
            (Front::Hook, Ask::Save(name)) => self.save_by_hook(name),
            _ => self.run_command(&ask),
        };
        self.answers.borrow_mut().push(self.comparable(&ask, answer.clone()));
        answer
    }

    pub fn save(&self, name: &str) -> String {
        text(&self.ask(Ask::Save(name.into()))["id"])
    }

    fn save_by_hook(&self, name: &str) -> Value {
        let said = self.repo.milestone(&["agent-save"]).stdin(name).text();
        match said.strip_prefix("No milestone was saved: ") {
            Some(why) => json!({"error": why.split(';').next()}),
            None => self.repo.milestone(&["list"]).json()[0].take(),
        }
    }

    fn run_command(&self, ask: &Ask) -> Value {
        let milestone = |words: &[&str]| self.repo.milestone(words).arg("--json");
        let command = match ask {
            Ask::Save(name) => milestone(&["save", name]),
            Ask::Name(snapshot, name) => milestone(&["name", snapshot, name]),
            Ask::Delete(word) => milestone(&["delete", word]),
            Ask::Milestones => milestone(&["list"]),
            Ask::Timeline => milestone(&["log"]),
            Ask::GuardTimeline => milestone(&["log", "--guard"]),
            Ask::Diff(from) => milestone(&["diff", from]),
            Ask::Rewind(snapshot) => self.repo.rewind(&["--to", snapshot, "--json"]),
            Ask::Restore(request) => {
                let flags = ["dry_run", "merge", "head"].into_iter().filter(|field| request[field] == true);
                let words = flags.map(|field| format!("--{}", field.replace('_', "-")));
                let words = words.chain(request["paths"].as_array().into_iter().flatten().map(text));
                words.fold(milestone(&["restore", &text(&request["oid"]), "--files-only"]), |line, word| line.arg(word))
            }
        };
        let output = command.run();
        match (output.stderr.lines().find_map(|line| line.strip_prefix("error: ")), ask) {
            (Some(cause), _) => json!({"error": cause}),
            (None, Ask::Delete(_)) => output.json()[0].take(),
            (None, Ask::Diff(_)) => output.json()["files"].take(),
            (None, _) => output.json(),
        }
    }

    /// The fields that every front end has, without what differs from one repository to the next.
    fn comparable(&self, ask: &Ask, mut answer: Value) -> String {
        let only = |value: &Value, fields: &[&str]| fields.iter().map(|field| value[field].clone()).collect::<Value>();
        match ask {
            _ if answer["error"].is_string() => answer = answer["error"].take(),
            Ask::Delete(_) => answer = only(&answer, &["id", "oid", "name"]),
            Ask::Diff(_) => {
                let fields = ["path", "old_path", "status", "insertions", "deletions", "binary"];
                answer = answer.as_array().unwrap().iter().map(|file| only(file, &fields)).collect();
            }
            Ask::Restore(_) => drop(answer.as_object_mut().unwrap().shift_remove("conversation")),
            // The command names `--redo`, and the API `--undo`.
            Ask::Rewind(_) => answer["undo"] = answer["undo"].is_string().into(),
            _ => {}
        }
        // They are in the order of their commits' ids.
        if let Some(subjects) = answer.get_mut("subjects") {
            *subjects = json!(subjects.as_object().unwrap().values().map(text).collect::<BTreeSet<_>>());
        }
        let answer = answer.to_string().replace(self.repo.sandbox.root().to_str().unwrap(), "");
        Regex::new(r"\b[0-9a-f]{7,}\b|\d{4}-[\d-]+T[\d:.+-]+").unwrap().replace_all(&answer, "_").into_owned()
    }
}

/// The library reads the environment, so it is called by a child process inside the sandbox.
fn answer_in_process() {
    let (session, ask): (String, Ask) = serde_json::from_str(&std::env::var("ASK").unwrap()).unwrap();
    eprintln!("{}", perform(&Repository::open(".").unwrap(), &session, &ask));
}

fn perform(api: &dyn Api, session: &str, ask: &Ask) -> Value {
    fn answer(result: git_milestone::api::Result<impl Serialize>) -> Value {
        result.map_or_else(|error| json!(error), |answer| json!(answer))
    }
    match ask {
        Ask::Save(name) => answer(api.save(session, &from_value(json!({"name": name})).unwrap())),
        Ask::Name(oid, name) => answer(api.name(session, &from_value(json!({"oid": oid, "name": name})).unwrap())),
        Ask::Delete(word) => answer(api.delete_milestone(session, word)),
        Ask::Milestones => answer(api.milestones(session, 20)),
        Ask::Timeline => answer(api.timeline(session, &Default::default())),
        Ask::GuardTimeline => answer(api.timeline(session, &from_value(json!({"kind": "guard"})).unwrap())),
        Ask::Diff(from) => answer(api.diff(session, Some(from), None)),
        Ask::Restore(request) => answer(api.restore(session, &from_value(request.clone()).unwrap())),
        Ask::Rewind(oid) => answer(api.rewind(session, &from_value(json!({"oid": oid})).unwrap())),
    }
}
