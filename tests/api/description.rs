//! Holds the server to share/openapi.json.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::server::{Answer, Server};
use crate::support::Repo;

const PUBLISHED: &str = include_str!("../../share/openapi.json");

/// The published description allows new fields; this one does not, so that each must be described.
static STRICT: LazyLock<Value> = LazyLock::new(|| {
    let mut description: Value = serde_json::from_str(PUBLISHED).unwrap();
    for schema in description["components"]["schemas"].as_object_mut().unwrap().values_mut() {
        schema["additionalProperties"] = false.into();
    }
    description
});

/// Every operation's method and path template.
pub fn operations() -> Vec<(String, String)> {
    let paths = STRICT["paths"].as_object().unwrap().iter();
    let all =
        paths.flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |key| (key.to_uppercase(), path)));
    all.filter(|(key, _)| key != "PARAMETERS").map(|(method, path)| (method, path.clone())).collect()
}

fn operation(request: &str) -> Option<&'static Value> {
    let (method, target) = request.split_once(' ')?;
    let parts: Vec<_> = target.split('?').next()?.split('/').collect();
    let fits = |template: &str| {
        template.split('/').count() == parts.len()
            && template.split('/').zip(&parts).all(|(wanted, part)| wanted == *part || wanted.starts_with('{'))
    };
    STRICT["paths"].as_object()?.iter().find(|(template, _)| fits(template))?.1.get(method.to_lowercase())
}

fn validate(holder: &Value, instance: &Value, context: &str) {
    let mut schema = holder["content"]["application/json"]["schema"].clone();
    assert!(schema.is_object(), "{context} is not described");
    schema["components"] = STRICT["components"].clone();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:description", schema).unwrap();
    let compiled = compiler.compile("urn:description", &mut schemas).unwrap();
    schemas.validate(instance, compiled).unwrap_or_else(|error| panic!("{context}: {error:#}\n{instance}"));
}

pub fn check(request: &str, answer: &Answer) {
    let Some(operation) = operation(request) else { return };
    let response = &operation["responses"][answer.status.to_string()];
    let response = response["$ref"].as_str().map_or(response, |pointer| STRICT.pointer(&pointer[1..]).unwrap());
    validate(response, &answer.json(answer.status), &format!("{} for {request}", answer.status));
    let query = request.split_once('?').filter(|_| answer.status == 200);
    for name in query.into_iter().flat_map(|(_, query)| query.split('&')).filter_map(|pair| pair.split('=').next()) {
        let described = operation["parameters"].as_array().unwrap();
        assert!(described.iter().any(|parameter| parameter["name"] == name), "{name} is not described");
    }
}

pub fn check_request(target: &str, body: &Value) {
    match operation(&format!("POST {target}")).unwrap().get("requestBody") {
        Some(described) => validate(described, body, target),
        None => assert_eq!(*body, json!({})),
    }
}

#[test]
fn every_described_operation_succeeds_and_answers_as_described() {
    let repo = Repo::new();
    let server = Server::of(&repo);
    assert_eq!(server.raw("GET /openapi.json", &[&server.host()], b"").body, PUBLISHED);
    repo.write("a.txt", "edited\n");
    let prompt = r#"{"event": "prompt", "session_id": "agent", "prompt": "hello"}"#;
    repo.command("git-milestone").arg("agent-hook").stdin(prompt).ok();
    let checkpoint = repo.log()[0]["id"].clone();
    let name = json!({"oid": checkpoint, "name": "named", "force": false}).to_string();
    let mut done = BTreeSet::new();
    for (request, body) in [
        ("POST /sessions", r#"{"id": "s", "task": "t", "from": "main", "carry": false, "no_worktree": false}"#),
        ("POST /sessions/s/disable", ""),
        ("POST /sessions/s/enable", ""),
        ("DELETE /sessions/s?force=true", ""),
        ("POST /sessions/s/resume", ""),
        ("GET /sessions?all=true&conflicts=true", ""),
        ("GET /sessions/main", ""),
        ("POST /sessions/main/name", &name),
        ("GET /sessions/agent/prompts/named", ""),
        ("POST /sessions/s/save", r#"{"message": "m", "name": "saved", "force": true}"#),
        ("GET /sessions/s/milestones?limit=5", ""),
        ("GET /sessions/s/timeline?limit=5&before=&kind=milestone&search=m&path=a.txt&quick=true", ""),
        ("GET /sessions/s/diff?from=named&to=saved&against=&quick=true", ""),
        (&format!("GET /patch?from={}&to=", repo.rev("HEAD:a.txt")), ""),
        (
            "POST /sessions/s/restore",
            r#"{"oid": "named", "dry_run": false, "head": false, "merge": false, "paths": []}"#,
        ),
        ("POST /sessions/s/rewind", r#"{"oid": "saved", "dry_run": false}"#),
        ("GET /sessions/s/actions?limit=5", ""),
        ("POST /sessions/s/undo", r#"{"conflict": "keep", "dry_run": false}"#),
        ("POST /sessions/s/redo", r#"{"dry_run": false}"#),
        ("DELETE /sessions/s/milestones/saved", ""),
        ("POST /sessions/s/checkpoint", r#"{"message": "m"}"#),
        ("GET /sessions/s/status", ""),
        ("GET /sessions/main/grep?pattern=E&ignore_case=true&word=false&fixed=true&extended=&path=a.txt&limit=5", ""),
        ("GET /sessions/s/tree?path=dir&at=named&search=c&offset=0&limit=5", ""),
        ("GET /sessions/s/files?path=dir&at=named&search=c&offset=0&limit=5", ""),
        ("GET /sessions/s/file?path=a.txt&at=named&offset=1", ""),
        ("GET /sessions/main/git-status?offset=0&limit=5", ""),
        ("GET /sessions/s/work?other=&quick=false", ""),
        ("POST /sessions/s/sync", r#"{"from": "main", "rebase": false}"#),
        ("POST /sessions/s/merge", r#"{"into": "main", "strategy": "squash", "dry_run": true}"#),
        ("POST /sessions/s/state", r#"{"messages": []}"#),
        ("GET /sessions/s/state?at=", ""),
        ("POST /sessions/s/complete", ""),
        ("POST /sessions/main/events?agent=mine", r#"{"event": "turn-end", "session_id": "agent"}"#),
        ("POST /sessions/agent/rewind-prompts", r#"{"count": 1, "scope": "files", "outside": false, "dry_run": true}"#),
        ("GET /revision", ""),
    ] {
        match body {
            "" => server.send(request, "").json(200),
            _ => server.post(request.strip_prefix("POST ").unwrap(), serde_json::from_str(body).unwrap()),
        };
        done.insert(operation(request).unwrap()["operationId"].to_string());
    }
    assert_eq!(server.stream().next().unwrap(), "event: change");
    done.insert(operation("GET /events").unwrap()["operationId"].to_string());
    assert_eq!(done.len(), operations().len());
}
