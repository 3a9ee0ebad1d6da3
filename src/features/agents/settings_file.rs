//! Editing our hooks into an agent's JSON settings. Comments, layout and unknown keys stay.

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

const BOM: &str = "\u{feff}";

/// Whether a hook's command is one that we wrote, wherever our executable was then.
fn is_ours(command: &str) -> bool {
    command.contains("git-milestone") && [" agent-hook ", " agent-worktree "].iter().any(|word| command.contains(word))
}

pub struct SettingsFile {
    root: CstRootNode,
    has_bom: bool,
}

impl SettingsFile {
    pub fn parse(text: &str) -> Result<SettingsFile> {
        let body = text.strip_prefix(BOM).unwrap_or(text);
        let root = CstRootNode::parse(if body.trim().is_empty() { "{}\n" } else { body }, &ParseOptions::default())?;
        if root.value().is_some_and(|value| value.as_object().is_none()) {
            bail!("it is not a JSON object");
        }
        Ok(SettingsFile { root, has_bom: text.starts_with(BOM) })
    }

    pub fn text(&self) -> String {
        format!("{}{}", if self.has_bom { BOM } else { "" }, self.root)
    }

    /// Whether nothing is left but what a template brings along.
    pub fn is_bare(&self) -> bool {
        matches!(&*self.root.to_string().split_whitespace().collect::<String>(), "{}" | r#"{"version":1}"#)
    }

    /// Our hooks, as sorted pairs of event and command.
    pub fn ours(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        for event in self.hooks().iter().flat_map(CstObject::properties) {
            let commands =
                entries(&event.array_value()).flat_map(|entry| handlers(&entry)).filter_map(|(_, ours)| ours);
            found.extend(commands.map(|command| (event.decoded_name().unwrap_or_default(), command)));
        }
        found.sort();
        found
    }

    /// Takes our hooks out, with whatever that leaves empty.
    pub fn remove_ours(&self) {
        let Some(hooks) = self.hooks().filter(|_| !self.ours().is_empty()) else { return };
        for event in hooks.properties() {
            let list = event.array_value();
            let had_entries = entries(&list).next().is_some();
            for entry in entries(&list) {
                let (ours, others): (Vec<_>, Vec<_>) =
                    handlers(&entry).into_iter().partition(|(_, ours)| ours.is_some());
                match others.is_empty() && !ours.is_empty() {
                    true => entry.remove(),
                    false => ours.into_iter().for_each(|(handler, _)| handler.remove()),
                }
            }
            if had_entries && list.is_some_and(|list| is_blank(&list.to_string())) {
                event.remove();
            }
        }
        if let Some(property) = self.root.object_value().and_then(|top| top.get("hooks"))
            && is_blank(&hooks.to_string())
        {
            property.remove();
        }
    }

    /// Appends a template's hooks, and its other keys where they are missing.
    pub fn add(&self, template: &Value) -> Result<()> {
        let top = self.root.object_value_or_set();
        for (key, value) in template.as_object().into_iter().flatten().filter(|(key, _)| *key != "hooks") {
            if top.get(key).is_none() {
                top.append(key, input(value));
            }
        }
        let hooks = top.object_value_or_create("hooks").context("\"hooks\" is not an object")?;
        for (event, wanted) in template["hooks"].as_object().into_iter().flatten() {
            let list = hooks.array_value_or_create(event).with_context(|| format!("\"{event}\" is not an array"))?;
            wanted.as_array().into_iter().flatten().for_each(|entry| drop(list.append(input(entry))));
        }
        Ok(())
    }

    fn hooks(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value("hooks")
    }
}

/// Only brackets, so not even a comment.
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || "[]{}".contains(c))
}

fn entries(list: &Option<jsonc_parser::cst::CstArray>) -> impl Iterator<Item = CstNode> + use<> {
    list.as_ref().map(|list| list.elements()).unwrap_or_default().into_iter()
}

/// The hooks in a group, or the entry itself where there are no groups, each with its command if it is ours.
fn handlers(entry: &CstNode) -> Vec<(CstNode, Option<String>)> {
    let command = |node: &CstNode| node.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok();
    let group = entry.as_object().and_then(|group| group.array_value("hooks"));
    let nodes = group.map_or_else(|| vec![entry.clone()], |group| group.elements());
    nodes.into_iter().map(|node| (node.clone(), command(&node).filter(|command| is_ours(command)))).collect()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, field)| (key.clone(), input(field))).collect())
        }
    }
}
