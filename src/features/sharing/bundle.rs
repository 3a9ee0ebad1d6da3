//! Milestones in a git bundle: a header that lists refs, then a pack.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::quarantine::{Quarantine, object_format};
use super::receive::{accept, wanted_refs};
use super::remote::{Offer, ref_line};
use super::sessions::{self, SESSIONS_REF};
use super::{Announce, Remote, Transfer, TransferStatus, children, notes_of, outgoing, untracked};
use crate::base::{BytePath, Fault, Message, Unit, atomic, if_present, printable, size, some_of, words};
use crate::engine::milestone::notes::{NOTES_REF, Notes};
use crate::git::{Oid, Repo};

const MAX_HEADER_BYTES: u64 = 16 << 20;
const SIGNATURES: [&[u8]; 2] = [b"# v2 git bundle\n", b"# v3 git bundle\n"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleHeader {
    pub object_format: String,
    /// Commits that the bundle builds on and does not hold.
    pub prerequisites: Vec<Oid>,
    pub refs: Vec<(BytePath, Oid)>,
}

impl BundleHeader {
    pub fn read(source: impl BufRead) -> Result<BundleHeader> {
        let mut source = source.take(MAX_HEADER_BYTES);
        let mut signature = [0; SIGNATURES[0].len()];
        ensure!(
            source.read_exact(&mut signature).is_ok() && SIGNATURES.contains(&&signature[..]),
            "it is not a git bundle"
        );
        let mut header = BundleHeader { object_format: "sha1".to_owned(), prerequisites: Vec::new(), refs: Vec::new() };
        loop {
            let mut line = Vec::new();
            source.read_until(b'\n', &mut line)?;
            ensure!(source.limit() > 0, "its list of refs is over {}", size(MAX_HEADER_BYTES));
            let damaged = "its list of refs is damaged";
            match line.strip_suffix(b"\n").context("it is cut short")? {
                [] => return Ok(header),
                [b'@', capability @ ..] => match capability {
                    b"object-format=sha1" => header.object_format = "sha1".to_owned(),
                    b"object-format=sha256" => header.object_format = "sha256".to_owned(),
                    _ => bail!("it needs the feature {:.40}", BytePath::from(capability)),
                },
                [b'-', rest @ ..] => {
                    let id = rest.split(|&byte| byte == b' ').next().and_then(Oid::parse);
                    header.prerequisites.push(id.context(damaged)?);
                }
                line => header.refs.push(ref_line(line).context(damaged)?),
            }
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = match self.object_format.as_str() {
            "sha1" => SIGNATURES[0].to_vec(),
            format => [SIGNATURES[1], format!("@object-format={format}\n").as_bytes()].concat(),
        };
        bytes.extend(self.prerequisites.iter().flat_map(|commit| format!("-{commit} \n").into_bytes()));
        bytes.extend(self.refs.iter().flat_map(|(name, oid)| [format!("{oid} ").as_bytes(), name, b"\n"].concat()));
        bytes.push(b'\n');
        bytes
    }

    fn of_file(path: &Path) -> Result<BundleHeader> {
        // Opening a pipe would wait for ever, and git reads the file a second time.
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        BundleHeader::read(BufReader::new(File::open(path)?))
    }
}

pub struct ExportRequest<'a> {
    pub file: &'a Path,
    pub names: &'a [String],
    /// A revision that the receiver has. What it reaches is left out.
    pub base: Option<&'a str>,
    /// Add the record of each milestone's session, conversation and all.
    pub with_sessions: bool,
    /// Replace a file that is not a bundle.
    pub force: bool,
}

pub fn export(repo: &Repo, request: &ExportRequest<'_>, announce: Announce<'_>) -> Result<Vec<Transfer>> {
    let (file, shown) = (request.file, BytePath::from(request.file));
    let milestones = outgoing(repo, request.names)?;
    if let Some(found) = if_present(file.metadata())?.filter(|found| !found.is_file() || found.len() > 0) {
        if !found.is_file() {
            return Err(
                Fault::Invalid.error(format!("{shown} is not a regular file"), "name the bundle to write first")
            );
        }
        if !request.force && BundleHeader::of_file(file).is_err() {
            return Err(Fault::Conflict.error(
                format!("{shown} exists and is not a bundle"),
                words("pick another file").words(", or replace it with ").option("force"),
            ));
        }
    }
    let mut refs: Vec<(BytePath, Oid)> = milestones.iter().map(|one| (one.ref_name().into(), one.commit)).collect();
    let prerequisites = prerequisites(repo, &refs, request.base)?;
    let (mut transfers, mut records) = (Vec::new(), Vec::new());
    for milestone in &milestones {
        let mut transfer = Transfer::placed(milestone, &milestone.name, TransferStatus::New);
        transfer.untracked = untracked::files_of(repo, milestone)?;
        transfer.stays_behind = children::staying_behind(repo, milestone)?;
        if request.with_sessions
            && let Some(record) = sessions::outgoing(repo, milestone)?
        {
            transfer.session = milestone.record(repo)?.meta.session;
            records.push((milestone.commit, record));
        }
        transfers.push(transfer);
    }
    announce(&transfers);
    let _phase = repo.caller.progress.begin("Exporting", Unit::Files, None);
    // What is made for the bundle alone stays out of the repository.
    let workshop = Quarantine::new(repo)?;
    for (name, notes) in [(NOTES_REF, notes_of(repo, &milestones)?), (SESSIONS_REF, records)] {
        if !notes.is_empty() {
            refs.push((name.into(), Notes::at(&workshop.view, None)?.with(notes)?));
        }
    }
    workshop.view.flush()?;
    let wanted = refs.iter().map(|(_, oid)| format!("{oid}\n"));
    let revisions: String = wanted.chain(prerequisites.iter().map(|oid| format!("^{oid}\n"))).collect();
    let header = BundleHeader { object_format: object_format(repo).to_owned(), prerequisites, refs };

    let cannot_write = || format!("cannot write {shown}");
    let directory = std::path::absolute(file)?.parent().map(Path::to_owned).with_context(cannot_write)?;
    if !directory.is_dir() {
        return Err(
            Fault::NotFound.error(format!("cannot write {shown}: there is no such directory"), "create it first")
        );
    }
    let mut draft = atomic::temporary_in(&directory, 0o666).with_context(cannot_write)?;
    draft.write_all(&header.to_bytes()).with_context(cannot_write)?;
    let git = workshop.git(&["pack-objects", "--stdout", "--revs", "--thin", "--delta-base-offset", "--quiet"]);
    git.input(revisions).write_to(draft.as_file().try_clone()?)?;
    atomic::commit(draft, file).with_context(cannot_write)?;
    Ok(transfers)
}

/// Where the bundle's history stops: at the base, and where a shallow clone's own history does.
fn prerequisites(repo: &Repo, refs: &[(BytePath, Oid)], base: Option<&str>) -> Result<Vec<Oid>> {
    let shallow = if_present(std::fs::read_to_string(repo.location.common_dir.join("shallow")))?.unwrap_or_default();
    let mut ends: Vec<Oid> = shallow.lines().filter_map(Oid::parse).collect();
    if let Some(base) = base {
        ends.push(repo.resolve_commit(base)?.ok_or_else(|| {
            Fault::NotFound.error(
                format!("\"{}\" is not a commit", printable(base)),
                "name one that the receiver has, such as origin/main",
            )
        })?);
    }
    if ends.is_empty() {
        return Ok(ends);
    }
    let tips = refs.iter().map(|(_, oid)| format!("{oid}\n"));
    let revisions: String = tips.chain(ends.iter().map(|oid| format!("^{oid}\n"))).collect();
    let listed = repo.git(["rev-list", "--boundary", "--stdin"]).input(revisions).text()?;
    Ok(listed.lines().filter_map(|line| Oid::parse(line.strip_prefix('-')?)).collect())
}

pub fn import(repo: &Repo, file: &Path, names: &[String]) -> Result<Vec<Transfer>> {
    let source = Remote::at_path(file)?;
    let refusal = |why: String, hint: Message| {
        Fault::Invalid.error(format!("cannot import {}: {why}", source.label), hint.words("; nothing was changed"))
    };
    let header = BundleHeader::of_file(file).map_err(|error| {
        refusal(format!("{error:#}"), words("name a whole file that ").command("milestone export").words(" wrote"))
    })?;
    if header.object_format != object_format(repo) {
        let why = format!("it uses {}, and this repository {}", header.object_format, object_format(repo));
        return Err(refusal(why, words("import it into a clone of the repository that it came from")));
    }
    let lacking: Vec<String> = header.prerequisites.iter().filter(|oid| !repo.has(**oid)).map(Oid::short).collect();
    if !lacking.is_empty() {
        let why = format!("it builds on commits that are not here: {}", some_of(lacking));
        return Err(refusal(
            why,
            words("run git fetch first").words(", or ask for a bundle made without ").option("base"),
        ));
    }
    let carried = header.refs.iter().find(|(name, _)| **name == *SESSIONS_REF.as_bytes()).map(|(_, tip)| *tip);
    let offer = Offer::of(header.refs);
    if offer.milestones.is_empty() {
        return Err(refusal(
            "it holds no milestones".to_owned(),
            words("see what it holds with: git bundle list-heads"),
        ));
    }
    let _phase = repo.caller.progress.begin("Importing", Unit::Files, None);
    let (chosen, quarantine) = (offer.choose(&source, names)?, Quarantine::new(repo)?);
    let mut wanted = wanted_refs(repo, &chosen, &offer)?;
    wanted.extend(carried.map(|_| SESSIONS_REF.to_owned()));
    if !wanted.is_empty() {
        let hint = words("if it was cut short or damaged on its way, copy it again");
        quarantine.fetch(&source, &wanted).map_err(|error| refusal(format!("{error:#}"), hint))?;
    }
    let carried = Notes::at(&quarantine.view, carried).and_then(|carried| {
        chosen.iter().try_for_each(|one| sessions::read(carried, one.commit, "a session record").map(drop))?;
        Ok(carried)
    });
    let carried = carried.map_err(|error| {
        refusal(format!("{error:#}"), words("ask for another bundle").words(", made without ").option("with-sessions"))
    })?;
    let mut transfers = accept(repo, &quarantine, &chosen, &offer)?;
    transfers.iter_mut().try_for_each(|transfer| sessions::adopt(repo, carried, transfer))?;
    Ok(transfers)
}
