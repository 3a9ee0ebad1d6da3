//! One walk: edits, a command, the judgement of what it did, and again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::commands::{BRANCHES, COMMITS, Step, placeholders, scenes};
use super::edits::{BULKY_DIRECTORY, Editor};
use super::layouts::{Layout, Shape};
use super::oracle::{Loss, Secrets, differences, is_left_alone, is_named, losses};
use super::shell::Shell;
use super::tally::{Kind, Outcome, Tally};
use super::worktree::{View, Worktree};
use crate::support::{Output, Sandbox};

/// The rewinds that prove a loss restorable destroy things too, and are counted under this name.
const PROOF: &str = "(a rewind that the walk went on from)";

/// Takes a walk of at least this many steps. A failure is a shell script that repeats it.
pub fn take(seed: u64, layout: Layout, steps: u64, tally: &Tally) -> Result<(), String> {
    let mut rng = Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(layout.name().as_bytes(), seed));
    let sandbox = if layout.shape == Shape::Folding { Sandbox::folding().unwrap() } else { Sandbox::new() };
    let editor = Editor::new(rng.fork(), sandbox.folds());
    let mut walk = Walk { layout, rng, editor, shell: Shell::new(sandbox), places: Vec::new(), tally };
    let result = catch_unwind(AssertUnwindSafe(|| walk.run(steps)));
    let mut script = walk.shell.script().to_owned();
    for Place { worktree, .. } in walk.places.iter().filter(|_| layout.is_watched) {
        worktree.stop_watcher();
        script += &format!("git -C {} milestone watch stop\n", worktree.directory);
    }
    result.map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map_or("see the panic above", String::as_str);
        let cause: String = cause.lines().map(|line| format!("# {line}\n")).collect();
        let variables = format!("GIT_MILESTONE_TEST_SEED={seed} GIT_MILESTONE_TEST_LAYOUT={}", layout.name());
        format!("#!/bin/sh\n# {variables} cargo test --test suite walk::\n{cause}{script}")
    })
}

struct Walk<'a> {
    layout: Layout,
    rng: Rng,
    editor: Editor,
    shell: Shell,
    places: Vec<Place>,
    tally: &'a Tally,
}

/// A worktree, and what the walk knows about it.
struct Place {
    worktree: Worktree,
    secrets: Secrets,
    /// An ignored directory over the budget is named only once.
    is_bulk_named: bool,
    /// What the records must hold when the walk ends, with the command that destroyed it.
    owed: Vec<(Loss, String)>,
}

/// What one command did to one worktree.
struct Effect {
    place: usize,
    before: View,
    after: View,
    losses: Vec<Loss>,
}

/// The command that a rewind is to take back.
struct Proof<'a> {
    command: &'a str,
    output: &'a Output,
    /// The paths that need not come back.
    is_excused: &'a dyn Fn(&Path) -> bool,
}

impl Walk<'_> {
    fn run(&mut self, steps: u64) {
        let place = |worktree| Place { worktree, secrets: Secrets::default(), is_bulk_named: false, owed: Vec::new() };
        self.places = self.layout.build(&mut self.shell).into_iter().map(place).collect();
        let mut scenes = scenes(self.layout);
        self.rng.shuffle(&mut scenes);
        let mut taken = 0;
        while taken < steps {
            let scene = scenes.pop().unwrap();
            let place = if scene[0].command.contains("submodule") { 0 } else { self.rng.usize(..self.places.len()) };
            for (number, step) in scene.iter().enumerate() {
                self.step(place, *step, number + 1 == scene.len());
                taken += 1;
            }
        }
        // Looking only now leaves the product to sort out, by itself, one command's losses from later edits.
        (0..self.places.len()).for_each(|place| self.assert_debts_are_recorded(place));
    }

    fn step(&mut self, place: usize, step: Step, is_last_of_scene: bool) {
        let reached = if step.command.contains("submodule") { 0..self.places.len() } else { place..place + 1 };
        let before: Vec<View> = reached.clone().map(|place| self.edit(place, step)).collect();
        let command = self.fill_in(step);
        let output = self.run_in(place, &format!("judge {}", shell_words::quote(&command)));
        assert!(!step.is_ours() || matches!(output.status.code(), Some(0 | 1)), "`{command}` crashed\n{output}");

        let effects: Vec<_> = reached.zip(before).map(|(place, before)| self.effect(place, before)).collect();
        let destroyed: Vec<Kind> = effects.iter().flat_map(|effect| &effect.losses).map(|loss| loss.kind).collect();
        self.tally.ran(step.command, &destroyed);
        // Innermost first: a rewind in a superproject reaches its submodules too.
        for effect in effects.into_iter().rev() {
            let place = effect.place;
            if step.is_ours() {
                self.assert_branches_survive(&effect, &command);
            }
            self.account_for(effect, step, &command, &output, is_last_of_scene);
            let Place { worktree, secrets, .. } = &mut self.places[place];
            secrets.assert_kept_out(worktree);
            worktree.assert_sound();
            self.assert_status_is_gits_own(place);
        }
    }

    /// Prepares and edits a worktree, and returns what it then looks like.
    fn edit(&mut self, place: usize, step: Step) -> View {
        if !step.preparation.is_empty() {
            self.run_in(place, &format!("export GIT_MILESTONE_GUARD=0; {}", step.preparation));
            self.view(place);
        }
        let edits = if step.is_messy { self.editor.messy() } else { self.editor.tidy() };
        self.run_in(place, &edits.join("\n "));
        self.assert_status_is_gits_own(place);
        self.view(place)
    }

    fn assert_status_is_gits_own(&mut self, place: usize) {
        let [expected, actual] = ["--no-optional-locks -c core.fsmonitor=false -c core.untrackedCache=false", ""]
            .map(|options| self.run_in(place, &format!("git {options} status --porcelain=v2")).stdout);
        assert_eq!(expected, actual, "git status differs under the guard");
    }

    fn fill_in(&mut self, step: Step) -> String {
        let (file, ignored) = (self.editor.path(), self.editor.colliding_path());
        let [commit, branch] = [COMMITS, BRANCHES].map(|names| names[self.rng.usize(..names.len())]);
        let picked = [("$commit", commit), ("$branch", branch), ("$file", &file), ("$ignored", &ignored)];
        let values = picked.into_iter().chain(placeholders(self.layout));
        values.fold(step.command.into(), |text, (name, value)| text.replace(name, value))
    }

    fn run_in(&mut self, place: usize, code: &str) -> Output {
        let output = self.shell.run(self.places[place].worktree.directory, code).err_lacks("no checkpoint was taken");
        for place in &mut self.places {
            place.is_bulk_named |= is_named(&output.stderr, Path::new(BULKY_DIRECTORY));
        }
        output
    }

    fn view(&mut self, place: usize) -> View {
        let Place { worktree, secrets, .. } = &mut self.places[place];
        let view = worktree.view();
        secrets.follow(&view);
        view
    }

    fn effect(&mut self, place: usize, before: View) -> Effect {
        let after = self.view(place);
        Effect { place, losses: losses(&self.places[place].worktree, &before, &after), before, after }
    }

    /// Each loss must be excused, or come back now, or be in the records later.
    fn account_for(&mut self, mut effect: Effect, step: Step, command: &str, output: &Output, may_stay: bool) {
        let place = &self.places[effect.place];
        let uncovered = if step.is_ours() { Vec::new() } else { uncovered_paths(&place.worktree, &effect, command) };
        let is_bulk_named = place.is_bulk_named;
        let excuse = |path: &Path| {
            let was_named = is_named(&output.stderr, path) || (is_bulk_named && path.starts_with(BULKY_DIRECTORY));
            let is_uncovered = uncovered.iter().any(|uncovered| uncovered == path);
            was_named.then_some(Outcome::Named).or(is_uncovered.then_some(Outcome::Uncovered))
        };
        effect.losses.retain(|loss| {
            let excuse = excuse(&loss.path).filter(|_| !matches!(loss.kind, Kind::Tracked | Kind::Staged));
            excuse.inspect(|&outcome| self.tally.settled(step.command, outcome)).is_none()
        });

        // Drawn whatever happened, so that one difference between two gits does not change the whole walk.
        let [wants_proof, by_id, stays] = [0.65, 0.5, 0.25].map(|chance| self.rng.f32() < chance);
        let Effect { before, after, .. } = &effect;
        let needs_restoring = |path: &PathBuf| {
            before.files.get(path) != after.files.get(path)
                && excuse(path).is_none()
                && !is_left_alone(path, after, before, after)
        };
        let has_changed =
            before.index != after.index || before.files.keys().chain(after.files.keys()).any(needs_restoring);
        let is_proved = wants_proof && has_changed;
        if is_proved {
            let is_offered = output.stderr.contains("git rewind --undo") && !step.command.contains("submodule");
            // The watcher may have taken a checkpoint in the middle of the command.
            // And no plain rewind lands inside an operation that the command has finished.
            let may_finish = command.ends_with("--continue") || command.ends_with("--skip");
            let rewind = match by_id || self.layout.is_watched || may_finish {
                _ if step.is_ours() => "git rewind $(offered)",
                true if is_offered => "git rewind $(offered)",
                true if !step.command.contains("submodule") && stays => "git rewind --undo $(latest_guard)",
                true => "git rewind --to $(latest_guard)",
                false => "git rewind",
            };
            let proof = Proof { command, output, is_excused: &|path| excuse(path).is_some() };
            // Once a `--redo` has taken a rewind back, there is nothing left to redo.
            self.prove(&effect, rewind, &proof, step.is_ours() || (stays && may_stay));
        }
        self.owe(effect, step.command, command, if is_proved { Outcome::Restored } else { Outcome::Recorded });
    }

    fn owe(&mut self, effect: Effect, name: &'static str, command: &str, outcome: Outcome) {
        for loss in effect.losses {
            self.tally.settled(name, outcome);
            self.places[effect.place].owed.push((loss, command.into()));
        }
    }

    /// A rewind must give the state before the command, and `--redo` the state after it.
    fn prove(&mut self, Effect { place, before, after, .. }: &Effect, rewind: &str, proof: &Proof, stays: bool) {
        let rewound = self.restore(*place, rewind, after, before, proof);
        if stays {
            self.tally.ran(PROOF, &rewound.losses.iter().map(|loss| loss.kind).collect::<Vec<_>>());
            self.owe(rewound, PROOF, rewind, Outcome::Recorded);
        } else {
            self.restore(*place, "git rewind --redo", &rewound.after, after, proof);
        }
    }

    fn restore(&mut self, place: usize, rewind: &str, from: &View, expected: &View, proof: &Proof) -> Effect {
        let output = self.run_in(place, rewind);
        let said = format!("after `{}`\n{}--- the rewind said\n{}", proof.command, proof.output.stderr, output.both());
        assert!(output.status.success(), "`{rewind}` failed {said}");
        let effect = self.effect(place, from.clone());
        let mut expected = expected.clone();
        // `--continue` runs `git commit`, and a rewind that would pass such a commit restores only files.
        // So does one in a submodule whose HEAD its superproject moved: git logs no reason for that.
        let may_keep_head = proof.command.ends_with("--continue") || proof.command.contains("--recurse-submodules");
        if may_keep_head && output.stderr.contains("only files are restored") {
            (expected.head, expected.index) = (from.head.clone(), from.index.clone());
        }
        let is_excused = |path: &Path| (proof.is_excused)(path) || is_left_alone(path, from, &expected, &effect.after);
        let wrong = differences(&expected, &effect.after, is_excused);
        assert!(wrong.is_empty(), "`{rewind}` gave the wrong state {said}--- differences\n{wrong}");
        self.assert_branches_survive(&effect, rewind);
        effect
    }

    /// Only a rewind moves a branch, and even then the commits that it leaves are still there.
    fn assert_branches_survive(&self, Effect { place, before, after, .. }: &Effect, command: &str) {
        if before.tips != after.tips {
            assert!(command.starts_with("git rewind"), "`{command}` moved a branch");
            let stored = self.places[*place].worktree.stored(before.tips.iter());
            assert!(before.tips.iter().all(|tip| stored.contains(tip)), "`{command}` deleted a branch's commit");
        }
    }

    fn assert_debts_are_recorded(&mut self, place: usize) {
        // Any command of ours moves what was destroyed last into its record.
        self.run_in(place, "git milestone log -n 1 --json").exited(0);
        let Place { worktree, owed, secrets, .. } = &mut self.places[place];
        secrets.assert_kept_out(worktree);
        if owed.is_empty() {
            return;
        }
        let (recorded, mut lost) = (worktree.recorded(), String::new());
        for (Loss { path, blob, kind, text }, command) in owed {
            if !recorded.contains(&(path.clone(), blob.clone())) {
                lost += &format!("{kind:?} {path:?} with {text:?}, destroyed by `{command}`\n");
            }
        }
        assert!(lost.is_empty(), "neither saved nor named in {}:\n{lost}", worktree.directory);
    }
}

/// In a home directory, an untracked file is covered only against a commit that the command names.
fn uncovered_paths(worktree: &Worktree, Effect { before, after, .. }: &Effect, command: &str) -> Vec<PathBuf> {
    if !worktree.is_home() {
        return Vec::new();
    }
    let named = command.split(' ').filter(|word| COMMITS.contains(word) || BRANCHES.contains(word));
    let covered: Vec<PathBuf> = named.flat_map(|commit| worktree.paths_in(commit)).collect();
    let untracked = before.files.keys().filter(|path| !before.tracks(path) && !covered.contains(path));
    let appeared = after.files.keys().filter(|path| !before.files.contains_key(*path) && !after.tracks(path));
    untracked.chain(appeared).cloned().collect()
}
