//! Each recipe in docs/recipes.md, typed after its mishap has really happened.

use std::collections::VecDeque;

use super::reader::{commands, is_id, new_project, prompt_agent, typed};
use crate::support::Repo;

const PAGE: &str = include_str!("../../docs/recipes.md");

/// What the page writes where readers put an id of their own.
const EXAMPLE_ID: &str = "9f3a1c7";

const PARSER: &str = "fn parse() {}\nfn parse_zone() {}\n";

type Scenario = fn(&Repo, &mut Recipe);

const SCENARIOS: [(&str, Scenario); 11] = [
    ("I lost my edits", lost_edits),
    ("I lost my edits a while ago", lost_edits_earlier),
    ("I lost commits", lost_commits),
    ("I deleted or overwrote files without git", deleted_files),
    ("I only remember a word of it", remembered_word),
    ("The agent broke it", agent_broke_it),
    ("It worked earlier today", worked_earlier),
    ("I removed a worktree", removed_worktree),
    ("My `.git` is gone", lost_git_directory),
    ("The whole project is gone", lost_project),
    ("I went back too far", went_too_far),
];

/// The commands of one recipe that have not been typed yet.
struct Recipe {
    commands: VecDeque<&'static str>,
    id: Option<String>,
}

impl Recipe {
    /// Types the next command, and returns what it printed.
    #[track_caller]
    fn step(&mut self, directory: &Repo) -> String {
        let command = self.commands.pop_front().expect("the recipe has no more commands");
        typed(directory, &command.replace(EXAMPLE_ID, self.id.as_deref().unwrap_or(EXAMPLE_ID))).ok().stdout
    }

    /// Types the next command, and notes the id in the first line of its output that has `words`.
    #[track_caller]
    fn pick(&mut self, directory: &Repo, words: &str) {
        let output = self.step(directory);
        let line = output.lines().find(|line| line.contains(words)).unwrap_or_default();
        let id = line.split([' ', ':']).find(|word| word.split('+').next().is_some_and(is_id));
        self.id = Some(id.unwrap_or_else(|| panic!("no id beside {words:?} in:\n{output}")).into());
    }
}

/// A guarded project with edited, staged, untracked and ignored work.
fn project() -> Repo {
    let repo = new_project();
    typed(&repo, "./install.sh --guard").ok();
    repo.write(".gitignore", ".env\n").write("src/parser.rs", "fn parse() {}\n").commit("Parse");
    repo.write("src/lexer.rs", "committed\n").commit("Lex");
    repo.write("src/lexer.rs", "staged\n").sh("git add src/lexer.rs");
    repo.write("src/parser.rs", PARSER).write("src/new.rs", "untracked\n").write(".env", "KEY=1\n");
    repo
}

fn lost_edits(repo: &Repo, recipe: &mut Recipe) {
    let (before, commands) = (repo.state(), recipe.commands.clone());
    for mishap in ["git reset --hard", "git restore .", "git clean -fdx"] {
        repo.sh(mishap);
        assert_ne!(repo.state(), before);
        recipe.commands.clone_from(&commands);
        recipe.step(repo);
        repo.assert_state(&before);
    }
}

fn lost_edits_earlier(repo: &Repo, recipe: &mut Recipe) {
    repo.sh("git reset --hard; echo later >later.txt; git add later.txt; git commit -m Later");
    let head = repo.rev("HEAD");
    recipe.pick(repo, "git reset --hard");
    recipe.step(repo);
    assert_eq!([repo.read("src/parser.rs"), repo.read("src/lexer.rs")], [PARSER, "staged\n"]);
    assert_eq!((repo.rev("HEAD"), repo.read("later.txt")), (head, "later\n".into()));
}

fn lost_commits(repo: &Repo, recipe: &mut Recipe) {
    repo.sh("git switch -c topic; git commit -am Topic; git switch main; echo more >more.txt");
    repo.commit("More");
    let (before, commands) = (repo.state(), recipe.commands.clone());
    for (mishap, row) in
        [("git rebase topic", "rebase"), ("git commit --amend -m Oops", "Oops"), ("git branch -D topic", "deleted")]
    {
        repo.sh(mishap);
        assert_ne!(repo.state(), before);
        recipe.commands.clone_from(&commands);
        recipe.pick(repo, row);
        repo.unchanged_by(|| recipe.step(repo));
        recipe.step(repo);
        repo.assert_state(&before);
    }
}

fn deleted_files(repo: &Repo, recipe: &mut Recipe) {
    let before = repo.state();
    repo.sh("git milestone checkpoint -m intact; rm -r src; git milestone checkpoint");
    recipe.pick(repo, "intact");
    recipe.step(repo);
    repo.assert_state(&before);
}

fn remembered_word(repo: &Repo, recipe: &mut Recipe) {
    repo.sh("git restore src/parser.rs; git commit -m Later");
    recipe.pick(repo, "src/parser.rs");
    recipe.step(repo);
    assert_eq!(repo.read("old-parser.rs"), PARSER);
}

fn agent_broke_it(repo: &Repo, recipe: &mut Recipe) {
    prompt_agent(repo, "Add a test", "echo good >test.rs");
    let before = repo.state();
    prompt_agent(repo, "Simplify", "echo broken >src/parser.rs; rm src/new.rs");
    repo.write("mine.txt", "mine\n");
    prompt_agent(repo, "Mend it", "git commit -am Mend; rm .env");
    assert!(recipe.step(repo).contains("Simplify"));
    recipe.step(repo);
    assert_eq!(repo.read("mine.txt"), "mine\n");
    repo.remove("mine.txt").assert_state(&before);
}

fn worked_earlier(repo: &Repo, recipe: &mut Recipe) {
    repo.write_script("check", "grep -q parse_zone src/parser.rs");
    prompt_agent(repo, "Add a test", "echo first >first.rs");
    prompt_agent(repo, "Simplify", "echo broken >src/parser.rs");
    prompt_agent(repo, "Add another", "echo second >second.rs");
    recipe.pick(repo, "To take that back");
    recipe.step(repo);
    assert_eq!(["src/parser.rs", "first.rs", "second.rs"].map(|path| repo.read(path)), [PARSER, "first\n", "second\n"]);
}

fn removed_worktree(repo: &Repo, recipe: &mut Recipe) {
    let worktree = repo.worktree("experiment");
    worktree.write("src/parser.rs", "edited there\n").write("idea.txt", "untracked there\n").checkpoint();
    let before = worktree.state();
    repo.sh("git worktree remove --force ../experiment");
    recipe.pick(repo, "experiment");
    let output = recipe.step(repo);
    Repo::at(repo.sandbox.clone(), output.lines().last().unwrap().into()).assert_files(&before);
}

fn lost_git_directory(repo: &Repo, recipe: &mut Recipe) {
    typed(repo, "git milestone vault init").ok();
    let before = repo.write("today.txt", "after the backup\n").state();
    repo.remove(".git");
    recipe.step(repo);
    repo.assert_state(&before);
}

fn lost_project(repo: &Repo, recipe: &mut Recipe) {
    typed(repo, "git milestone vault init").ok();
    let (before, home) = (repo.state(), repo.sandbox.dir("home"));
    home.remove(&repo.root);
    assert!(recipe.step(&home).contains("project"));
    recipe.step(&home);
    repo.assert_state(&before);
}

fn went_too_far(repo: &Repo, recipe: &mut Recipe) {
    repo.checkpoint();
    let before = repo.write("src/parser.rs", "newest\n").state();
    repo.sh("git rewind");
    assert_eq!(repo.read("src/parser.rs"), PARSER);
    recipe.step(repo);
    repo.assert_state(&before);
}

#[test]
fn every_recipe_brings_the_work_back() {
    let (introduction, recipes) = PAGE.split_once("\n## ").unwrap();
    assert_eq!(commands(introduction), []);
    let recipes: Vec<_> = recipes.split("\n## ").map(|recipe| recipe.split_once('\n').unwrap()).collect();
    let headings: Vec<_> = recipes.iter().map(|(heading, _)| *heading).collect();
    assert_eq!(headings, SCENARIOS.map(|(heading, _)| heading), "each recipe needs a scenario");

    for ((heading, text), (_, scenario)) in recipes.into_iter().zip(SCENARIOS) {
        println!("{heading}");
        let mut recipe = Recipe { commands: commands(text).iter().map(|(command, _)| *command).collect(), id: None };
        scenario(&project(), &mut recipe);
        assert!(recipe.commands.is_empty(), "nothing ran {:?}", recipe.commands);
    }
}
