# shellcheck shell=bash
# What the scripts that act as a user share. They run under bash 3.2 too.

fail() {
	echo "error: $*" >&2
	exit 1
}

# A home with nothing installed, in the directory $1. PATH has git and the system's tools, but no Rust.
new_user() {
	unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME GIT_CONFIG_GLOBAL MANPATH
	unset CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME
	system_path=$1/tools:/usr/bin:/bin:/usr/sbin:/sbin
	mkdir -p "$1/home" "$1/tools"
	ln -s "$real_git" "$1/tools/git"
	export HOME=$1/home PATH=$system_path GIT_CONFIG_NOSYSTEM=1
	! command -v git-milestone || fail 'this machine has git-milestone in a system directory'
	git config --global user.name 'A user'
	git config --global user.email user@example.invalid
	git config --global init.defaultBranch main
}

# Enters it.
new_project() {
	git init -q "$1"
	cd "$1" || exit
	echo committed >file.txt
	git add file.txt
	git commit -qm 'First'
}

# Runs the command $2..., which must succeed and print $1.
prints() {
	local wanted=$1 output
	shift
	output=$("$@" 2>&1) || fail "$* failed: $output"
	[[ $output == *"$wanted"* ]] || fail "$* did not print \"$wanted\": $output"
}

# Shows the command's output only if it fails.
quietly() { prints '' "$@"; }

guard_saves_an_edit() {
	local edit="edit $RANDOM $RANDOM"
	echo "$edit" >file.txt
	prints 'milestone: saved' git reset --hard
	prints committed cat file.txt
	quietly git rewind
	prints "$edit" cat file.txt
}

# Runs Claude Code's hook for a prompt from the settings file $1, in the shell $2.
agent_hook_saves_a_prompt() {
	local hook prompt="prompt $RANDOM$RANDOM"
	hook=$(sed -n 's/.*"command": "\(.* agent-hook claude.*\)",*$/\1/p' "$1" | sort -u | sed -n 1p)
	echo "$prompt" >agent.txt
	printf '{"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": "%s", "prompt": "%s"}' "$PWD" "$prompt" |
		"$2" -c "$hook" >/dev/null
	prints "$prompt" git milestone log
}

# A directory for dpkg to install into. Its database has only this machine's entries for our dependencies.
new_debian_root() {
	mkdir -p "$1"/var/lib/dpkg/{info,updates}
	local package
	for package in git libc6; do
		dpkg-query -Wf 'Package: ${Package}\nStatus: ${Status}\nVersion: ${Version}\n' $package
		printf 'Architecture: all\nMulti-Arch: foreign\nMaintainer: none\nDescription: none\n\n'
		: >"$1/var/lib/dpkg/info/$package.list"
	done >"$1/var/lib/dpkg/status"
}

dpkg_in() {
	dpkg --root="$1" --log="$1/dpkg.log" --force-script-chrootless --path-include='*' "${@:2}"
}

real_git=$(command -v git)
# shellcheck disable=SC2034 # The scripts use it.
scratch=$(cd "$(mktemp -d)" && pwd -P)
