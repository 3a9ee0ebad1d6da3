//! How much of the disk we take.

use std::collections::HashSet;

use anyhow::Result;

use super::expired::Expired;
use super::pack::{self, Loose};
use super::{needs, objects};
use crate::base::files::{occupied, room_taken};
use crate::engine::store::Timelines;
use crate::git::{Oid, Repo};

/// The room of all snapshots beyond the commits that they were taken on, of what has expired and is not yet
/// deleted, and of our own files.
pub fn disk_usage(repo: &Repo) -> Result<u64> {
    let own_files: u64 = repo.git_dirs().map(|git_dir| room_taken(&git_dir.join("milestones"))).sum();
    Ok(own_files + repo.counted_room(|| measure_objects(repo))?)
}

fn measure_objects(repo: &Repo) -> Result<u64> {
    let known = Timelines::load(repo)?.ids()?;
    if known.is_empty() {
        return Ok(0);
    }
    let (_, mut graph) = needs::survey(repo)?;
    let mut ours: HashSet<Oid> = Loose::find(repo, &mut graph, &known, || Ok(()))?.objects().collect();
    ours.extend(Expired::read(repo).0.into_keys().filter(|oid| !graph.knows(*oid) && repo.has(*oid)));
    ours.extend(graph.nodes.iter().map(|node| node.item.oid));
    let (loose, mut room) = (objects::loose_objects(repo)?, 0);
    room += ours.extract_if(|oid| loose.contains(oid)).map(|oid| occupied(&repo.loose_path(oid))).sum::<u64>();
    for pack in pack::ours(repo) {
        room += pack.room();
        pack.objects().into_iter().flatten().for_each(|oid| _ = ours.remove(&oid));
    }
    // Git has packed the rest.
    Ok(room + objects::stored_sizes(repo, ours.into_iter())?.iter().sum::<u64>())
}
