//! opencode. Our plugin speaks the generic protocol. A fork is an export, cut and imported again.

use std::collections::HashMap;
use std::io::{BufReader, Write};

use anyhow::{Context, Result};
use serde_json::Value;

use super::program::output_of;
use super::transcript::unrecognised;
use super::{Adapter, ForkPoint, Forked, Layout, command_with, generic};
use crate::base::files::config_home;

/// An id is a prefix such as `msg_`, twelve hex digits that order it in time, and a random end.
const ORDERED_LENGTH: usize = 16;
const RANDOM_LENGTH: usize = 14;

pub static OPENCODE: Adapter = Adapter {
    name: "opencode",
    title: "opencode",
    layout: Layout {
        project: ".opencode",
        user: || config_home().map(|config| config.join("opencode")),
        files: &[("plugins/git-milestone.js", include_str!("../../../../hooks/agents/opencode/git-milestone.js"))],
        settings: None,
        advice: None,
    },
    event: generic::event,
    resume: Some("opencode --session"),
    fork: Some(fork),
};

fn fork(place: &ForkPoint<'_>) -> Result<Forked> {
    anyhow::ensure!(place.conversation.starts_with("ses"), unrecognised());
    let exported = output_of(&["opencode", "export", "--pure", place.conversation], place.directory)?;
    let mut session: Value = serde_json::from_reader(BufReader::new(exported)).map_err(|_| unrecognised())?;
    let id = cut(&mut session, place)?;
    let mut file = tempfile::Builder::new().suffix(".json").tempfile()?;
    file.write_all(session.to_string().as_bytes())?;
    let said = output_of(
        &["opencode", "import", "--pure", &file.path().to_string_lossy()],
        place.destination.unwrap_or(place.directory),
    )?;
    // It reports a file that it cannot read with exit status 0.
    anyhow::ensure!(std::io::read_to_string(said)?.contains(&id), "`opencode import` did not take the fork");
    Ok(Forked { command: command_with("opencode --session", &id), conversation: id })
}

/// Drops the prompt and all after it, renews every id, and returns the session's.
fn cut(session: &mut Value, place: &ForkPoint<'_>) -> Result<String> {
    let messages = session.get_mut("messages").and_then(Value::as_array_mut).ok_or_else(unrecognised)?;
    let prompt = messages.iter().position(|message| message["info"]["id"].as_str() == place.prompt_id);
    messages.truncate(prompt.context("opencode no longer has that prompt")?);

    // Sessions sort newest first.
    let now = chrono::Utc::now().timestamp_millis();
    let id = renewed(&format!("ses_{:012x}", !(now << 12) & 0xffff_ffff_ffff));
    let mut ids = HashMap::from([(place.conversation.to_owned(), id.clone())]);
    for message in messages.iter() {
        let owners = message["parts"].as_array().into_iter().flatten().chain([&message["info"]]);
        ids.extend(owners.filter_map(|owner| owner["id"].as_str()).map(|old| (old.to_owned(), renewed(old))));
    }
    let info = session.get_mut("info").and_then(Value::as_object_mut).ok_or_else(unrecognised)?;
    info.retain(|field, _| !matches!(field.as_str(), "revert" | "share" | "parentID"));
    if let Some(Value::String(title)) = info.get_mut("title") {
        title.push_str(" (rewound)");
    }
    info.extend(place.destination.map(|directory| ("directory".to_owned(), directory.to_string_lossy().into())));
    info.insert("time".into(), serde_json::json!({"created": now, "updated": now}));
    rename(session, &ids);
    anyhow::ensure!(session["info"]["id"] == id, unrecognised());
    Ok(id)
}

fn renewed(id: &str) -> String {
    id.chars().take(ORDERED_LENGTH).chain(std::iter::repeat_with(fastrand::alphanumeric).take(RANDOM_LENGTH)).collect()
}

fn rename(value: &mut Value, ids: &HashMap<String, String>) {
    match value {
        Value::String(text) => {
            if let Some(new) = ids.get(text) {
                text.clone_from(new);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, ids)),
        Value::Object(fields) => fields.values_mut().for_each(|field| rename(field, ids)),
        _ => {}
    }
}
