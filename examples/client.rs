//! Asks a running server what restoring each session's newest milestone would change.
//!
//! ```sh
//! export GIT_MILESTONE_TOKEN=$(openssl rand -hex 16)
//! git milestone serve --port 7070 &
//! SERVER_URL=http://127.0.0.1:7070 cargo run --example client
//! ```

use std::env;
use std::error::Error;

use git_milestone::api::{Api, Client, Restore};

pub fn main() -> Result<(), Box<dyn Error>> {
    let variable = |name| env::var(name).map_err(|_| format!("set {name}"));
    let client = Client::new(&variable("SERVER_URL")?, &variable("GIT_MILESTONE_TOKEN")?);
    for session in client.sessions(false)? {
        println!("{} in {}", session.name, session.path);
        let Some(milestone) = client.milestones(&session.id, 1)?.pop() else { continue };
        let mut request = Restore::new(milestone.oid);
        request.dry_run = true;
        for file in client.restore(&session.id, &request)?.files {
            println!("  {} would be {}", file.path, file.status);
        }
    }
    Ok(())
}
