//! From a query about snapshots or files, to its operation and its answer.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use strum::VariantNames;

use super::{given, one_of};
use crate::api::{
    Counts, DEFAULT_LIMIT, Diff, DiffQuery, Entries, Entry, FileChange, FileContent, FileQuery, FileStatus, GitStatus,
    Grep, Listing, Matches, MatchingFile, Omission, Page, Prompt, Snapshot, TimelineQuery,
};
use crate::base::{BytePath, Fault, printable};
use crate::engine::history::summarize_quickly;
use crate::engine::store::Kind;
use crate::features::agents::{PromptHistory, prompt_of};
use crate::git::{PathPatterns, Pathspec, Repo};
use crate::ops;
use crate::ops::diff::{Base, Compared};
use crate::ops::files::{Part, View};
use crate::ops::log::{LogQuery, Worktrees};
use crate::ops::target::Target;

const DEFAULT_PAGE: usize = 1000;
const MAX_PAGE: usize = 10_000;
const DEFAULT_MATCHES: usize = 200;
const MAX_LINE_CHARS: usize = 2000;

pub fn timeline(target: &Target<'_>, query: &TimelineQuery) -> Result<Vec<Snapshot>> {
    let (repo, kinds) = (&target.repo()?, given(query.kind.as_deref()).into_iter().flat_map(|words| words.split(',')));
    let is_quick = query.quick;
    let query = LogQuery {
        count: query.limit.unwrap_or(DEFAULT_LIMIT),
        worktrees: target.timeline().map_or(Worktrees::Own, Worktrees::One),
        before: given(query.before.as_deref()).map(str::to_owned),
        kinds: kinds.map(parse_kind).collect::<Result<_>>()?,
        session: target.guest_id().map(str::to_owned),
        search: query.search.clone().unwrap_or_default(),
        paths: pathspec(repo, given(query.path.as_deref()).map(|path| format!(":(literal){path}")))?,
        ..LogQuery::default()
    };
    if is_quick {
        return Ok(Snapshot::all(&summarize_quickly(repo, ops::log::records(repo, &query)?)?));
    }
    let summaries = ops::log::log(repo, &query)?;
    let answers = ops::log::answers(repo, &summaries)?.into_iter();
    let with_answer =
        |(summary, answer): (_, Option<_>)| Snapshot { answer: answer.map(Counts::of), ..Snapshot::of(summary) };
    Ok(summaries.iter().zip(answers).map(with_answer).collect())
}

fn parse_kind(word: &str) -> Result<Kind> {
    let hint = format!("use: {}", Kind::VARIANTS.join(", "));
    word.trim().parse().map_err(|_| Fault::Invalid.error(format!("there is no kind \"{}\"", printable(word)), hint))
}

fn pathspec(repo: &Repo, pattern: Option<String>) -> Result<Pathspec> {
    Pathspec::new(
        repo,
        &PathPatterns { patterns: pattern.into_iter().map(BytePath::from).collect(), ..Default::default() },
    )
}

pub fn prompt(target: &Target<'_>, snapshot: &str) -> Result<Prompt> {
    let repo = &target.repo_for([snapshot])?;
    let (asked, answered) = ops::log::prompt(repo, snapshot)?;
    let answer = PromptHistory::load(repo)?.answer(&asked)?;
    // Without its worktree, the agent's own changes cannot be told from others'.
    let between = |end: &String| anyhow::Ok(ops::diff::between(repo, Base::Named(&asked.id), end)?.trees);
    let trees =
        answer.as_ref().map(|answer| Ok(answer.change)).or_else(|| answered.as_ref().map(between)).transpose()?;
    Ok(Prompt {
        text: prompt_of(&asked.meta).to_owned(),
        answered,
        files: FileChange::between(repo, trees.unwrap_or_default(), false)?,
        left_out: answer.iter().flat_map(|answer| &answer.left_out).map(Omission::of).collect(),
        unfinished: answer.as_ref().is_some_and(|answer| answer.is_unfinished),
        can_rewind: answer.as_ref().is_some_and(|answer| !answer.is_taken_back),
        commands: answer.map(|answer| answer.commands).unwrap_or_default(),
    })
}

pub fn compare(target: &Target<'_>, query: &DiffQuery) -> Result<Diff> {
    let against = one_of("base", query.against.as_deref(), &[("head", Base::Head), ("milestone", Base::Milestone)])?;
    let (from, to) = (given(query.from.as_deref()), given(query.to.as_deref()));
    let answer = |repo: &Repo, Compared { trees, from, unheld }| {
        let mut files = FileChange::between(repo, trees, query.quick)?;
        unheld.iter().for_each(|skipped| FileChange::mark_unheld(&mut files, skipped));
        Ok(Diff { files, from })
    };
    match (to, against) {
        (_, Some(_)) if from.is_some() || to.is_none() => {
            Err(Fault::Invalid.error("against needs to, and excludes from", "leave one of them out"))
        }
        (Some(to), _) => {
            let (repo, base) = (
                target.repo_for(from.into_iter().chain([to]))?,
                against.or(from.map(Base::Named)).unwrap_or(Base::Previous),
            );
            answer(&repo, ops::diff::between(&repo, base, to)?)
        }
        (None, _) => target.workspace().and_then(|here| answer(&here.repo, ops::diff::with_disk(&here, from)?)),
    }
}

pub fn grep(target: &Target<'_>, query: &Grep) -> Result<Matches> {
    if query.pattern.is_empty() || (query.fixed && query.extended) {
        return Err(Fault::Invalid.error("that is no search", "give a pattern, and at most one of fixed and extended"));
    }
    let (repo, flags) =
        (&target.repo()?, [(query.ignore_case, "-i"), (query.word, "-w"), (query.fixed, "-F"), (query.extended, "-E")]);
    let flags: Vec<_> = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
    let paths = pathspec(repo, given(query.path.as_deref()).map(str::to_owned))?;
    let found = ops::grep::grep(repo, target.timeline(), &query.pattern.as_str().into(), &flags, &paths)?;
    let mut room = query.limit.unwrap_or(DEFAULT_MATCHES).min(MAX_PAGE);
    let (truncated, mut results) = (found.iter().map(|one| one.lines.len()).sum::<usize>() > room, Vec::new());
    for mut file in found.iter().map(MatchingFile::of) {
        file.matches.truncate(room);
        room -= file.matches.len();
        file.matches.iter_mut().for_each(|line| line.text = line.text.chars().take(MAX_LINE_CHARS).collect());
        if file.matches.is_empty() {
            break;
        }
        results.push(file);
    }
    Ok(Matches { results, truncated })
}

fn page_of<T>(all: Vec<T>, offset: Option<usize>, limit: Option<usize>) -> impl Iterator<Item = T> {
    all.into_iter().skip(offset.unwrap_or(0)).take(limit.unwrap_or(DEFAULT_PAGE).min(MAX_PAGE))
}

pub fn entries(target: &Target<'_>, query: &Listing, is_deep: bool) -> Result<Entries> {
    let view = View::of(target, given(query.at.as_deref()))?;
    let mut all = view.entries(query.path.as_deref().unwrap_or_default(), is_deep)?;
    let search = query.search.clone().unwrap_or_default().to_lowercase();
    all.retain(|entry| search.split_whitespace().all(|word| entry.path.lossy().to_lowercase().contains(word)));
    let total = all.len();
    let describe = |entry: ops::files::Entry| Entry {
        path: entry.path.lossy().into_owned(),
        kind: entry.kind.to_string(),
        size: view.size_of(&entry),
    };
    Ok(Entries { entries: page_of(all, query.offset, query.limit).map(describe).collect(), total })
}

pub fn file(target: &Target<'_>, query: &FileQuery) -> Result<FileContent> {
    let offset = query.offset.unwrap_or(0);
    let Part { mut bytes, size, is_symlink } =
        ops::files::read(target, given(query.at.as_deref()), &query.path, offset)?;
    // A character that the limit has cut in two goes to the next part.
    if let Err(error) = str::from_utf8(&bytes)
        && error.error_len().is_none()
        && offset + (bytes.len() as u64) < size
    {
        bytes.truncate(error.valid_up_to());
    }
    let next_offset = Some(offset.saturating_add(bytes.len() as u64)).filter(|next| *next < size && !bytes.is_empty());
    let (encoding, content) = match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => ("utf-8", text),
        other => ("base64", BASE64_STANDARD.encode(other.map_or_else(|error| error.into_bytes(), String::into_bytes))),
    };
    Ok(FileContent {
        path: query.path.clone(),
        size,
        symlink: is_symlink,
        encoding: encoding.to_owned(),
        content,
        next_offset,
    })
}

pub fn git_status(target: &Target<'_>, page: &Page) -> Result<GitStatus> {
    let repo = target.workspace()?.repo;
    let (status, head) = (repo.status()?, repo.refs.head()?);
    let describe = |(letters, path): ([u8; 2], BytePath)| {
        let [index, worktree] = letters.map(|letter| char::from(letter).to_string());
        FileStatus { path: path.lossy().into_owned(), index, worktree }
    };
    Ok(GitStatus {
        branch: head.branch.map(|branch| branch.short_ref().lossy().into_owned()),
        head: head.commit.map(|commit| commit.to_string()),
        upstream: status.upstream,
        ahead: status.ahead,
        behind: status.behind,
        total: status.files.len(),
        files: page_of(status.files, page.offset, page.limit).map(describe).collect(),
    })
}
