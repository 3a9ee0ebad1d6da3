//! An agent's event that arrives through the API instead of its hook.

use anyhow::Result;

use super::target::Target;
use crate::base::files::resolve;
use crate::base::{Fault, shown};
use crate::features::agents::{self, Payload};

/// Returns what the hook would print for the model.
pub fn post(target: &Target<'_>, agent: &str, json: &[u8]) -> Result<Option<String>> {
    let malformed =
        |error: anyhow::Error| Fault::Invalid.error(format!("{error:#}"), "send what the agent would give its hook");
    let payload = Payload::read(json).map_err(malformed)?;
    let Some(mut event) = agents::event_from(agent, &payload).map_err(malformed)? else { return Ok(None) };
    let root = target.workspace()?.repo.root()?.to_owned();
    event.directory = resolve(&root.join(payload.word("cwd").unwrap_or_default()));
    if !event.directory.starts_with(&root) {
        return Err(Fault::Invalid.error(
            format!("the event's cwd is outside {}", shown(&root)),
            "post it to the session that works there, or leave out cwd",
        ));
    }
    (event.roots, event.is_relayed) = (Vec::new(), true);
    let handled = agents::handle(&event)?;
    handled.failure.map_or(Ok(handled.reply), Err)
}
