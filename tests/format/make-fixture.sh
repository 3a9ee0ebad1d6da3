#!/bin/sh
# Makes a repository in today's format with the executables on PATH, and packs it into the given file.
# Run it once for each new format version. A fixture of a released version is never made again.
set -eu
archive=$(realpath "$1")
# The repository records where its worktrees are, so this path says nothing about the machine.
root=/tmp/example
mkdir "$root"
trap 'rm -rf "$root"' EXIT
export HOME="$root/home" XDG_CONFIG_HOME="$root/home/.config" GIT_CONFIG_NOSYSTEM=1 TZ=UTC
mkdir -p "$HOME" "$root/project/src"
cd "$root/project"
git config --global user.name Test
git config --global user.email test@example.invalid
git init -q --template= -b main
git milestone hooks install --global

echo .env >.gitignore
echo committed >src/parser.txt
git add -A
git commit -qm Start

echo 'in the milestone' >src/parser.txt
echo untracked >notes.txt
git milestone save 'Before the refactor'

git commit -qam 'Lost by the reset'
echo staged >src/parser.txt
git add src
echo edited >src/parser.txt
git reset -q --hard HEAD~
echo secret >.env
git clean -qfdx

git switch -qc side
echo side >src/parser.txt
git commit -qam Side
git switch -q main
echo main >src/parser.txt
git commit -qam Main
git merge side || true
git milestone save conflict
git merge --abort

hook() {
	printf '{"session_id": "agent-one", "cwd": "%s", "hook_event_name": "%s", "prompt": "Write the lexer"}' "$PWD" "$1" |
		git-milestone agent-hook claude
}
hook UserPromptSubmit
echo 'by the agent' >src/lexer.txt
hook Stop

worktree=$(git session-worktree add login --task 'Fix the login')
echo '{"user_task": "Fix the login", "messages": [{"role": "user", "content": "Go"}]}' | git session-worktree state save login
(cd "$worktree" && echo 'in the session' >login.txt && git milestone save login-form --session login)
git session-worktree remove login

echo 'to be rewound' >src/parser.txt
git rewind

git reflog expire --expire=now --all
git gc -q --prune=now
rm -rf .git/milestones/stat-cache .git/milestones/tmp
tar -czf "$archive" --owner=0 --group=0 --numeric-owner -C "$root" project
