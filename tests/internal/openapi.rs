//! Keeps the schemas in `share/openapi.json` equal to the types. The rest of that file is edited directly.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

use crate::api::*;
use crate::front::server::routes::Revision;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/share/openapi.json");
/// The schemas are the last thing in the file.
const OPENING: &str = "\n    \"schemas\": {\n";

type Replies = (Restored, Prompt, Patch, Session, SessionDetails, Removed, Diff, Revision, Error, MoreReplies);
type MoreReplies = (Checkpointed, Action, Matches, Status, Synced, Merged, EventReply, Entries, FileContent, GitStatus);
type Requests = (NewSession, Save, Name, Restore, Rewind, Checkpoint, Undo, Redo, RewindPrompts, SyncSession, Merge);

/// The schemas of these types, and of those inside them.
fn schemas_of<Types: JsonSchema>(mut settings: SchemaSettings) -> Map<String, Value> {
    settings.definitions_path = "/components/schemas".into();
    let mut generator = settings.with_transform(RecursiveTransform(without_rust_terms)).into_generator();
    generator.subschema_for::<Types>();
    generator.take_definitions(true)
}

fn without_rust_terms(schema: &mut Schema) {
    // A type's own comment links to Rust items.
    if schema.get("properties").is_some() {
        schema.remove("description");
    }
    if schema.get("format").is_some_and(|format| format == "uint") {
        schema.remove("format");
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace("`None`", "Null").replace('\n', " ");
    }
}

/// JSON with a line for each property.
fn entries(object: &Map<String, Value>, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) if depth < 5 => {
            format!("{indent}\"{key}\": {{\n{}\n{indent}}}", entries(inner, depth + 1))
        }
        _ => format!("{indent}\"{key}\": {value}"),
    };
    object.iter().map(entry).collect::<Vec<_>>().join(",\n")
}

#[test]
fn openapi_is_current() {
    let mut schemas = schemas_of::<Replies>(SchemaSettings::draft2020_12().for_serialize());
    schemas.extend(schemas_of::<Requests>(SchemaSettings::draft2020_12().for_deserialize()));
    let stored = std::fs::read_to_string(FILE).unwrap();
    let (routes, _) = stored.split_once(OPENING).unwrap();
    let current = format!("{routes}{OPENING}{}\n    }}\n  }}\n}}\n", entries(&schemas, 3));
    if std::env::var_os("GIT_MILESTONE_UPDATE").is_some() {
        return std::fs::write(FILE, current).unwrap();
    }
    assert!(stored == current, "{FILE} is out of date; run: GIT_MILESTONE_UPDATE=1 cargo test --lib openapi");
}
