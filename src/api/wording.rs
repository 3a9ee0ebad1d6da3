//! Hints and warnings in the API's own terms: fields in place of options, and routes in place of commands.

use crate::base::{Message, Part};

const FIELDS: [&str; 14] = [
    "force",
    "from",
    "carry",
    "no-worktree",
    "head",
    "merge",
    "dry-run",
    "conflict",
    "outside",
    "commit",
    "into",
    "rebase",
    "no-verify",
    "undo",
];

/// A command, and the route that does the same. Any name or id follows both.
const ROUTES: [(&str, &str); 12] = [
    ("milestone log", "GET /sessions/{id}/timeline"),
    ("milestone list", "GET /sessions/{id}/milestones"),
    ("milestone save", "POST /sessions/{id}/save"),
    ("milestone restore", "POST /sessions/{id}/restore"),
    ("rewind --to", "POST /sessions/{id}/rewind"),
    ("session-worktree list --all", "GET /sessions?all=true"),
    ("session-worktree list", "GET /sessions"),
    ("rewind --undo", "POST /sessions/{id}/undo"),
    ("session-worktree sync", "POST /sessions/{id}/sync"),
    ("session-worktree merge", "POST /sessions/{id}/merge"),
    ("session-worktree resume", "POST /sessions/{id}/resume"),
    ("session-worktree remove", "DELETE /sessions/{id}"),
];

pub fn spelled(message: &Message) -> String {
    let mut pieces = Vec::new();
    for part in &message.0 {
        match part {
            Part::Words(words) => pieces.push(words.clone()),
            Part::Command(line) => pieces.push(route(line).unwrap_or_else(|| format!("git {line} (in a terminal)"))),
            Part::Option(option) => match field(option) {
                Some(field) => pieces.push(field),
                // The words that lead up to it go too.
                None => drop(pieces.pop()),
            },
        }
    }
    pieces.concat()
}

fn field(option: &str) -> Option<String> {
    let (name, value) = option.split_once([' ', '=']).unwrap_or((option, ""));
    // A placeholder or a further option is no value.
    let value = if value.starts_with(['<', '-']) { "" } else { value };
    if name == "squash" {
        return Some(r#""strategy": "squash""#.to_owned());
    }
    let field = FIELDS.contains(&name).then(|| format!("\"{}\"", name.replace('-', "_")))?;
    Some(if value.is_empty() { field } else { format!("{field}: \"{value}\"") })
}

fn route(line: &str) -> Option<String> {
    let (route, rest) = ROUTES.iter().find_map(|(command, route)| Some((route, line.strip_prefix(command)?.trim())))?;
    match rest {
        _ if rest.starts_with('-') || rest.contains(" -") => None,
        _ if rest.is_empty() || rest.starts_with('<') => Some(route.to_string()),
        session if line.starts_with("session") => Some(route.replace("{id}", session)),
        action if line.starts_with("rewind --undo") => Some(format!("{route} with \"action\": \"{action}\"")),
        snapshot => Some(format!("{route} with \"oid\": \"{snapshot}\"")),
    }
}
