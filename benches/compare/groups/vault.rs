//! Backups, against stock restic on the same project directory.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::edits::Tree;
use crate::fixtures;
use crate::lab::Lab;
use crate::race::{Contender, Missing, race, timed};
use crate::report::Report;

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    measure(lab, report, "5,000 files", &fixtures::with_checkpoints(lab, 0)?)?;
    measure(lab, report, "Linux", &fixtures::linux(lab)?)
}

fn measure(lab: &Lab, report: &mut Report, case: &str, tree: &Tree) -> Result<()> {
    let (user, root, folder) = (lab.user()?, &tree.root, lab.folder()?);
    user.settings("vault.interval = '1h'")?;
    let [ours, theirs, copy] = ["vault", "restic", "copy"].map(|name| folder.join(name).display().to_string());
    let bytes_in = |path: &Path| {
        let listed = user.run(path, &["find", ".", "-type", "f", "-printf", "%s\n"])?;
        listed.lines().try_fold(0.0, |sum, size| anyhow::Ok(sum + size.parse::<f64>()?))
    };
    let memory = |arguments: &[&str]| match lab.has("time") {
        true => user.peak_memory(root, &[&["git", "milestone", "vault"], arguments].concat()),
        false => Err(Missing("GNU time").into()),
    };
    report.limit(&format!("{case}: first backup, peak memory"), memory(&["init", &ours]), "MiB", 300.0);
    let share = bytes_in(ours.as_ref())? / bytes_in(&root.join(".git"))?;
    report.limit(&format!("{case}: first backup, of .git"), Ok(share * 100.0), "%", 110.0);

    let file = root.join(tree.edited_paths().next().context("no file to edit")?);
    let original = fs::read_to_string(&file)?;
    let edit = || fs::write(&file, format!("{original}/* {} */\n", fastrand::u64(..)));
    let restic = |arguments: &[&str]| {
        ensure!(lab.has("restic"), Missing("restic"));
        user.run(root, &[&["restic", "--repo", &theirs, "--password-command", "echo key"], arguments].concat())
    };
    let is_made = restic(&["init"]).is_ok();
    let mut most_added = 0.0_f64;
    let backup = Contender::new("backup", || {
        let before = edit().map_err(Into::into).and_then(|()| bytes_in(ours.as_ref()))?;
        let time = timed(|| user.git(root, &["milestone", "vault", "backup"]))?;
        most_added = most_added.max(bytes_in(ours.as_ref())? - before);
        Ok(time)
    });
    let peer = Contender::new("restic backup", || {
        ensure!(is_made, Missing("restic"));
        edit()?;
        timed(|| restic(&["backup", "."]))
    });
    let [backup, peer] = race(11, [backup, peer]);
    report.ratio(case, &backup, &peer, Some(0.5));
    report.limit(&format!("{case}: most added by a line"), Ok(most_added / 1024.0), "KiB", 100.0);

    edit()?;
    report.limit(&format!("{case}: later backup, peak memory"), memory(&["backup"]), "MiB", 300.0);
    report.limit(&format!("{case}: restore, peak memory"), memory(&["restore", "--to", &copy]), "MiB", 300.0);
    ensure!(
        fs::read(Path::new(&copy).join(file.strip_prefix(root)?))? == fs::read(&file)?,
        "the edit did not come back"
    );
    Ok(fs::write(file, original)?)
}
