use anyhow::Result;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::Which;
use crate::base::{ago, count, printable, size};
use crate::features::vault::{Backup, Presence, Series, all_series, named};
use crate::front::terminal::open;
use crate::front::terminal::output::{print_json, print_line, say};

/// List the repositories that can be brought back, or one's backups
#[derive(clap::Args)]
pub struct Args {
    /// Its path, its folder's name, or its id
    repository: Option<String>,
    #[command(flatten)]
    which: Which,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut all = all_series(&args.which.open()?)?;
    if let Some(word) = &args.repository {
        all = named(&all, Some(word), &open::directory(), false)?.into_iter().cloned().collect();
    }
    if args.json {
        return print_json(&all.iter().map(as_json).collect::<Vec<_>>());
    }
    if all.is_empty() {
        say("The vault has no backup yet");
        return Ok(());
    }
    let paths: Vec<_> = all.iter().map(|series| printable(&series.root.to_string_lossy()).into_owned()).collect();
    let (width, mut lines) = (paths.iter().map(|path| path.width()).max().unwrap_or(0), Vec::new());
    for (series, path) in all.iter().zip(paths) {
        let presence = match series.presence() {
            Presence::Elsewhere => format!("on {}", printable(&series.host)),
            presence => presence.to_string(),
        };
        let (newest, padding) = (&series.backups[0], " ".repeat(width - path.width()));
        let (age, backups) = (ago(newest.time), count(series.backups.len(), "backup"));
        lines.push(format!(
            "{}  {path}{padding}  {presence:8}  {age}, {}, {backups}",
            series.short_id(),
            size(newest.bytes())
        ));
        let row = |backup: &Backup| format!("  {}  {}", backup.time.format("%F %T"), size(backup.bytes()));
        lines.extend(series.backups.iter().filter(|_| args.repository.is_some()).map(row));
    }
    print_line(lines.join("\n"))
}

fn as_json(series: &Series) -> serde_json::Value {
    let backup = |backup: &Backup| json!({"id": backup.id(), "timestamp": backup.time, "bytes": backup.bytes()});
    json!({
        "id": series.id,
        "path": series.root.to_string_lossy(),
        "host": series.host,
        "state": series.presence(),
        "location": series.vault.known.shown(),
        "backups": series.backups.iter().map(backup).collect::<Vec<_>>(),
    })
}
