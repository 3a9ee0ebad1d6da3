//! What `git add` would do to a file's bytes. Built-in conversions run here; filters run in git.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use gix::attrs::StateRef;
use gix::attrs::search::Outcome;
use gix::filter::plumbing::eol::{self, AutoCrlf};
use gix::filter::plumbing::{Pipeline, pipeline};
use thread_local::ThreadLocal;

use super::attribute_stack::{AttributeStack, OuterAttributes};
use super::config::{Config, is_variable_true, system_file};
use super::{Git, IndexState, Layer, Oid, Repo, TreeId, rule_files};
use crate::base::BytePath;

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
    /// The names of those that do something when a file is added.
    filters: Vec<&'r [u8]>,
    outer: OuterAttributes,
    /// Set if a tree stands in for the attribute files of the worktree and the index.
    source: Option<TreeId>,
    index: OnceLock<IndexState>,
    lookups: ThreadLocal<RefCell<(AttributeStack, Outcome)>>,
}

impl<'r> Attributes<'r> {
    pub fn new(repo: &'r Repo) -> Result<Self> {
        let cleaners = repo.config.named_in("filter").filter(|(_, field, _)| matches!(*field, b"clean" | b"process"));
        let read = |path: Option<PathBuf>| path.and_then(|path| rule_files::read_outer(&path)).unwrap_or_default();
        Ok(Attributes {
            repo,
            options: conversion_options(&repo.config),
            filters: cleaners.map(|(name, ..)| name).collect(),
            outer: OuterAttributes {
                system: read((!is_variable_true("GIT_ATTR_NOSYSTEM")).then(|| system_file("gitattributes"))),
                user: read(repo.users_rule_file("core.attributesFile", "git/attributes")),
                info: read(Some(repo.location.common_dir.join("info/attributes"))),
            },
            source: repo.attribute_source()?,
            index: OnceLock::new(),
            lookups: ThreadLocal::new(),
        })
    }

    /// Spares parsing the index file for the attribute files that are not on disk.
    pub fn use_index(&self, index: IndexState) {
        let _ = self.index.set(index);
    }

    /// Changes whenever something outside the worktree and the index changes how files are converted.
    pub fn fingerprint(&self) -> u64 {
        let settings = format!("{:?}", (self.options.eol_config, &self.filters, self.source, self.repo.case()));
        let parts = [settings.as_bytes(), &self.outer.system, &self.outer.user, &self.outer.info];
        parts.iter().fold(0, |seed, part| xxhash_rust::xxh3::xxh3_64_with_seed(part, seed))
    }

    /// The content of the attribute file at `path`, from wherever `git add` would take it.
    pub fn file_content(&self, path: &BytePath) -> Result<Vec<u8>> {
        let repo = self.repo;
        let blob = if let Some(tree) = self.source {
            repo.find_leaf(tree, path)?.map(|item| item.oid)
        } else if let Some(content) = rule_files::read_in_worktree(&repo.root()?.join(path.as_path())) {
            return Ok(content);
        } else if let Some(index) = self.index.get() {
            let entry = repo.index_entry(index, path)?;
            entry.get(Layer::Staged).or(entry.get(Layer::Ours)).map(|item| item.oid)
        } else {
            repo.indexed_attribute_file(path)?
        };
        // Like git, go on without a blob that is lost.
        Ok(blob.and_then(|oid| repo.read(oid).ok()).unwrap_or_default())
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
        let path = BytePath::from(path);
        stack.load(&path, |file| self.file_content(file))?;
        stack.look_up(&path, found);
        let states: Vec<StateRef<'_>> = found.iter_selected().map(|found| found.assignment.state).collect();
        Ok(judge(states.try_into().ok().context("cannot read attributes")?))
    }

    fn conversion_for(&self, [filter, ident, encoding, text, crlf, eol]: [StateRef<'_>; 6]) -> Conversion {
        let filter = filter.as_bstr().filter(|name| self.filters.contains(&name.as_ref()));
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
    pub fn convert(&self, path: &BytePath, content: &[u8], in_index: Option<Oid>) -> Result<Vec<u8>> {
        let (stack, _) = &mut *self.lookup()?.borrow_mut();
        stack.load(path, |file| self.file_content(file))?;
        let mut pipeline = Pipeline::new(Default::default(), self.repo.gix().object_hash(), self.options.clone());
        let mut converted = Vec::new();
        pipeline
            .convert_to_git(content, path.as_path(), &mut |_, found| stack.look_up(path, found), &mut |buffer| {
                Ok(in_index.and_then(|oid| self.repo.read(oid).ok()).map(|blob| *buffer = blob))
            })?
            .read_to_end(&mut converted)?;
        Ok(converted)
    }

    fn lookup(&self) -> Result<&RefCell<(AttributeStack, Outcome)>> {
        self.lookups.get_or_try(|| {
            let top = self.file_content(&ATTRIBUTES_FILE.into())?;
            let stack = AttributeStack::new(&self.outer, &top, self.repo.case())?;
            let found = stack.select(&["filter", "ident", "working-tree-encoding", "text", "crlf", "eol"]);
            Ok(RefCell::new((stack, found)))
        })
    }
}

fn conversion_options(config: &Config) -> pipeline::Options {
    let is = |key, word: &str| config.value(key).is_some_and(|value| value.eq_ignore_ascii_case(word.as_bytes()));
    let auto_crlf = match config.boolean("core.autocrlf") {
        Some(true) => AutoCrlf::Enabled,
        _ if is("core.autocrlf", "input") => AutoCrlf::Input,
        _ => AutoCrlf::Disabled,
    };
    let eol = is("core.eol", "crlf").then_some(eol::Mode::CrLf);
    let checked = config.value("core.checkRoundtripEncoding").map_or(&b"SHIFT-JIS"[..], |names| names);
    pipeline::Options {
        drivers: Vec::new(),
        eol_config: eol::Configuration { auto_crlf, eol },
        crlf_roundtrip_check: pipeline::CrlfRoundTripCheck::Skip,
        encodings_with_roundtrip_check: checked.split(|byte| b", ".contains(byte)).map(Into::into).collect(),
    }
}

impl Repo {
    /// What `git add` would store for this content at this path, filters included.
    pub fn clean(&self, path: &BytePath, raw: Oid) -> Result<Oid> {
        let content = self.scratch()?.file(0o600)?;
        self.copy_blob(raw, content.as_file())?;
        let git =
            self.git(["-c", "core.safecrlf=false", "-c", "core.fsync=loose-object", "hash-object", "-w", "--path"]);
        let stand_in = self.worktree_with_indexed_attributes(path)?;
        let git = with_rules_from(git, stand_in.as_ref().map(|directory| directory.path()));
        let printed = git.arg(path).arg("--").arg(content.path()).output()?;
        Oid::parse(printed).context("git hash-object printed no object id")
    }

    /// Writes what a checkout would. With `rules_from`, attributes come from that directory.
    pub fn smudge(&self, path: &BytePath, stored: Oid, rules_from: Option<&Path>, destination: &File) -> Result<()> {
        let git = self.git(["cat-file", "--filters", "--path"]).arg(path).arg(stored.to_string());
        let stand_in = if rules_from.is_none() { self.worktree_with_indexed_attributes(path)? } else { None };
        let root = rules_from.or(stand_in.as_ref().map(|directory| directory.path()));
        with_rules_from(git, root).write_to(destination.try_clone()?)
    }
}

fn with_rules_from(git: Git, root: Option<&Path>) -> Git {
    match root {
        Some(root) => git.current_dir(root).env("GIT_WORK_TREE", root),
        None => git,
    }
}
