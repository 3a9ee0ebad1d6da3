//! What `git add` would do to a file's bytes. Built-in conversions run here; filters run in git.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use gix::attrs::StateRef;
use gix::filter::plumbing::{Pipeline, eol::AutoCrlf, pipeline};
use gix::worktree::{Stack, stack::state::attributes::Source};
use thread_local::ThreadLocal;

use super::{Oid, Repo};
use crate::text::Text;

pub const ATTRIBUTES_FILE: &[u8] = b".gitattributes";
/// Filters that keep the content in their own store and give exactly the same bytes back.
const LARGE_FILE_STORES: [&[u8]; 2] = [b"lfs", b"annex"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    None,
    /// Changes content only by removing carriage returns.
    LineEndings,
    /// `ident` or `working-tree-encoding`.
    Rewrite,
    Filter,
    LargeFileStore,
    /// git-crypt, which gives exactly the same bytes back.
    Encryption,
    /// The attributes cannot be read.
    Unknown,
}

impl Conversion {
    pub fn needs_filter(self) -> bool {
        matches!(self, Conversion::Filter | Conversion::LargeFileStore | Conversion::Encryption)
    }
}

/// What a path's attributes make a checkout do, unless the config asks for CRLF.
pub enum OnCheckout {
    Verbatim,
    Converted,
    Filtered,
}

pub struct Attributes<'r> {
    repo: &'r Repo,
    options: pipeline::Options,
    filters: Vec<Vec<u8>>,
    lookups: ThreadLocal<RefCell<(Stack, gix::attrs::search::Outcome)>>,
}

impl<'r> Attributes<'r> {
    pub fn new(repo: &'r Repo) -> Result<Self> {
        let mut options = gix::filter::Pipeline::options(repo.gix())?;
        let drivers = std::mem::take(&mut options.drivers).into_iter();
        let filters = drivers
            .filter(|driver| driver.clean.is_some() || driver.process.is_some())
            .map(|driver| driver.name.into())
            .collect();
        options.crlf_roundtrip_check = pipeline::CrlfRoundTripCheck::Skip;
        Ok(Attributes { repo, options, filters, lookups: ThreadLocal::new() })
    }

    /// Changes whenever something outside the worktree changes how files are converted.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        hash.update(format!("{:?}{:?}", self.options.eol_config, self.filters).as_bytes());
        let mut files = self.repo.gix().attribute_global_paths().unwrap_or_default();
        files.push(self.repo.location.common_dir.join("info/attributes"));
        for content in files.into_iter().filter_map(|path| std::fs::read(path).ok()) {
            hash.update(&content);
        }
        hash.digest()
    }

    pub fn conversion(&self, path: &[u8]) -> Result<Conversion> {
        self.with_states(path, |states| self.conversion_for(states))
    }

    pub fn on_checkout(&self, path: &[u8]) -> Result<OnCheckout> {
        self.with_states(path, |[filter, ident, encoding, _, _, eol]| match filter.as_bstr() {
            Some(_) => OnCheckout::Filtered,
            None if ident.is_set() || encoding.as_bstr().is_some() => OnCheckout::Converted,
            None if eol.as_bstr().is_some_and(|ending| ending != "lf") => OnCheckout::Converted,
            None => OnCheckout::Verbatim,
        })
    }

    fn with_states<T>(&self, path: &[u8], judge: impl FnOnce([StateRef<'_>; 6]) -> T) -> Result<T> {
        let (stack, found) = &mut *self.lookup()?.borrow_mut();
        stack.at_entry(path, None, &gix::objs::find::Never)?.matching_attributes(found);
        let states: Vec<StateRef<'_>> = found.iter_selected().map(|found| found.assignment.state).collect();
        Ok(judge(states.try_into().ok().context("cannot read attributes")?))
    }

    fn conversion_for(&self, [filter, ident, encoding, text, crlf, eol]: [StateRef<'_>; 6]) -> Conversion {
        let filter = filter.as_bstr().filter(|name| self.filters.iter().any(|known| known == *name));
        let may_be_text = !text.is_unset()
            && (self.options.eol_config.auto_crlf != AutoCrlf::Disabled
                || [text, crlf, eol].iter().any(|state| !state.is_unspecified()));
        match filter {
            Some(name) if LARGE_FILE_STORES.contains(&name.as_ref()) => Conversion::LargeFileStore,
            Some(name) if name.starts_with(b"git-crypt") => Conversion::Encryption,
            Some(_) => Conversion::Filter,
            None if ident.is_set() || encoding.as_bstr().is_some() => Conversion::Rewrite,
            None if may_be_text => Conversion::LineEndings,
            None => Conversion::None,
        }
    }

    /// Applies the built-in conversions. `in_index` matters: git leaves CRLF that it already tracks.
    pub fn convert(&self, path: &Text, content: &[u8], in_index: Option<Oid>) -> Result<Vec<u8>> {
        let (stack, _) = &mut *self.lookup()?.borrow_mut();
        let entry = stack.at_entry(&path[..], None, &gix::objs::find::Never)?;
        let mut pipeline = Pipeline::new(Default::default(), self.repo.gix().object_hash(), self.options.clone());
        let mut converted = Vec::new();
        pipeline
            .convert_to_git(
                content,
                path.as_path(),
                &mut |_, found| _ = entry.matching_attributes(found),
                &mut |buffer| Ok(in_index.and_then(|oid| self.repo.read(oid).ok()).map(|blob| *buffer = blob)),
            )?
            .read_to_end(&mut converted)?;
        Ok(converted)
    }

    fn lookup(&self) -> Result<&RefCell<(Stack, gix::attrs::search::Outcome)>> {
        self.lookups.get_or_try(|| {
            let no_index = gix::index::State::new(self.repo.gix().object_hash());
            let state = self.repo.gix().attributes_only(&no_index, Source::WorktreeThenIdMapping)?.state().clone();
            // Our root can differ from the one that gix assumes.
            let stack = Stack::new(self.repo.root()?, state, self.repo.case(), Vec::new(), Vec::new());
            let found =
                stack.selected_attribute_matches(["filter", "ident", "working-tree-encoding", "text", "crlf", "eol"]);
            Ok(RefCell::new((stack, found)))
        })
    }
}

impl Repo {
    /// What `git add` would store for this content at this path, filters included.
    pub fn clean(&self, path: &Text, raw: Oid) -> Result<Oid> {
        let content = self.scratch()?.file(0o600)?;
        self.copy_blob(raw, content.as_file())?;
        let git =
            self.git(["-c", "core.safecrlf=false", "-c", "core.fsync=loose-object", "hash-object", "-w", "--path"]);
        let printed = git.arg(path).arg("--").arg(content.path()).output()?;
        Oid::parse(printed).context("git hash-object printed no object id")
    }

    /// Writes what a checkout would. With `rules_from`, attributes come from that directory.
    pub fn smudge(&self, path: &Text, stored: Oid, rules_from: Option<&Path>, destination: &File) -> Result<()> {
        let mut git = self.git(["cat-file", "--filters", "--path"]).arg(path).arg(stored.to_string());
        if let Some(root) = rules_from {
            git = git.current_dir(root).env("GIT_WORK_TREE", root);
        }
        git.write_to(destination.try_clone()?)
    }
}
