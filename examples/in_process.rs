//! Saves a milestone of the repository that it runs in, and shows what changed since the one before.
//!
//! Run it with `cargo run --example in_process`.

use git_milestone::api::{Api, MAIN, Repository, Result, Save};

pub fn main() -> Result<()> {
    let repository = Repository::open(".")?;
    let previous = repository.milestones(MAIN, 1)?.pop();
    let saved = repository.save(MAIN, &Save::new("Saved in process"))?;
    println!("saved {}", saved.name.unwrap_or_default());

    let from = previous.as_ref().map(|milestone| milestone.oid.as_str());
    for file in repository.diff(MAIN, from, Some(&saved.oid))? {
        println!("{} {}", file.status, file.path);
        print!("{}", repository.patch(file.old_blob.as_deref(), file.new_blob.as_deref())?.patch);
    }
    Ok(())
}
