#!/bin/sh
# Installs git-milestone for the current user: from bin/ in a release archive, or by building a checkout.
set -eu
[ -z "${ZSH_VERSION:-}" ] || emulate sh -o errexit -o nounset

executables='git-milestone git-milestone-vault git-rewind git-session-worktree'
oldest_git_major=2
oldest_git_minor=39

usage() {
	cat <<'END'
usage: ./install.sh [--prefix <dir>] [--guard | --no-guard] [--vault | --no-vault]
       ./install.sh [--prefix <dir>] --uninstall

    --prefix <dir>   install into <dir>/bin and <dir>/share (default: ~/.local)
    --guard          also turn the guard on for every repository, in your global git config
    --no-guard       do not ask about the guard
    --vault          also back every guarded repository up, into an encrypted folder
    --no-vault       do not ask about the vault
    --uninstall      remove every hook, watcher and installed file; snapshots stay
END
}

say() { printf '%s\n' "$@" >&2; }

fail() {
	say "error: $1" "hint: $2"
	exit "${3:-1}"
}

misuse() { fail "$1" 'run ./install.sh --help' 2; }

# Prints its argument as one word that can be pasted into a shell.
quoted() {
	case $1 in
	*[!A-Za-z0-9_./-]*) printf "'%s'" "$(printf '%s' "$1" | sed "s/'/'\\\\''/g")" ;;
	*) printf '%s' "$1" ;;
	esac
}

git_is_new_enough() {
	git --version | {
		IFS=' .' read -r _ _ major minor _
		[ "$major" -gt $oldest_git_major ] ||
			{ [ "$major" -eq $oldest_git_major ] && [ "$minor" -ge $oldest_git_minor ]; }
	} 2>/dev/null
}

is_archive() { [ ! -e "$source/Cargo.toml" ]; }

# Whether the file $1 is another program with the name of one of ours, such as the user's own script.
is_foreign() { [ -f "$1" ] && { ! grep -q git-milestone "$1" || [ "$(head -c 2 "$1")" = '#!' ]; }; }

# sudo can keep HOME. What root then writes there is closed to its owner.
is_root_in_a_users_home() {
	[ "$(id -u)" = 0 ] && [ -d "${HOME:-}" ] && [ -z "$(find "$HOME/." -prune -user 0)" ]
}

# Names everything that is missing, not just the first.
check_tools() {
	ready=true
	if is_archive && [ ! -d "$source/bin" ]; then
		say "error: $source has no executables and no source code" 'hint: run install.sh inside an unpacked archive or a checkout'
		ready=false
	fi
	needed="git $oldest_git_major.$oldest_git_minor or newer"
	if ! is_archive && ! command -v cargo >/dev/null; then
		say 'error: cargo is not on PATH' 'hint: install Rust from https://rustup.rs, or use a release archive'
		ready=false
	fi
	if ! command -v git >/dev/null; then
		say 'error: git is not on PATH' "hint: install $needed"
		ready=false
	elif ! git --version >/dev/null; then
		say 'error: git does not run' 'hint: mend what it reports above'
		ready=false
	elif ! git_is_new_enough; then
		say "error: $(git --version) is too old" "hint: install $needed"
		ready=false
	fi
	$ready || exit 1
}

build() {
	# Naming the folder overrides a cargo config that would put the executables elsewhere.
	target=${CARGO_TARGET_DIR:-$source/target}
	case $target in /*) ;; *) target=$PWD/$target ;; esac
	(cd "$source" && CARGO_TARGET_DIR=$target cargo build --release --locked) ||
		fail 'the build failed; nothing was installed' "see cargo's messages above"
	built=$target${CARGO_BUILD_TARGET:+/$CARGO_BUILD_TARGET}/release
}

# Copies all before renaming any: a running program keeps its old file, git never starts
# half of one, and a full disk leaves the previous version whole.
place_executables() {
	staging=$(mktemp -d "$bin/.git-milestone.XXXXXX")
	trap 'rm -rf "$staging"' EXIT
	trap 'exit 1' HUP INT PIPE TERM
	for name in $executables; do
		cp "$built/$name" "$staging/$name" ||
			fail "cannot copy $name to $bin; nothing was installed" 'see the message above'
		chmod 755 "$staging/$name"
	done
	for name in $executables; do
		"$staging/$name" -h >/dev/null ||
			fail "$name does not run here; nothing was installed" "take the archive for $(uname -sm) again, or build a checkout"
	done
	for name in $executables; do
		mv -f "$staging/$name" "$bin/$name"
	done
	rm -r "$staging"
	say "Installed in $bin: $executables"
}

# Without --prefix, the completions go where the shells look even if XDG_DATA_HOME has moved that.
installed_self() {
	"$bin/git-milestone" self "$1" ${has_prefix:+--prefix "$prefix"}
}

git_runs_this_copy() {
	found=$(command -v git-milestone) || found=
	[ -n "$found" ] && [ "$(cd "${found%/*}" && pwd -P)" = "$(cd "$bin" && pwd -P)" ]
}

# Hooks follow the copy that git runs. A copy that is only being tried out leaves them alone.
move_hooks() {
	(cd / && "$bin/git-milestone" self relink --dry-run --json 2>/dev/null) | grep -q '"kind"' || return 0
	if git_runs_this_copy; then
		(cd / && "$bin/git-milestone" self relink) || say 'warning: keep the other copy until its hooks are moved'
	else
		say 'Your hooks use another copy of git-milestone. To move them to this one:' \
			"    $(quoted "$bin/git-milestone") self relink"
	fi
}

check_path() {
	if git_runs_this_copy; then
		return
	elif [ -n "$found" ]; then
		say "warning: git will run $found, not the copy in $bin"
	else
		say "warning: $bin is not on PATH, so git cannot find the new commands"
	fi
	say "hint: add this to your shell's profile: export PATH=$(quoted "$bin"):\"\$PATH\""
}

# Says $1 and asks $2, if there is a terminal.
agrees() {
	{ [ -t 0 ] && [ -t 2 ]; } || return
	say "$1"
	printf '%s [y/N] ' "$2" >&2
	read -r answer || answer=
	case $answer in [Yy] | [Yy][Ee][Ss]) ;; *) false ;; esac
}

offer_guard() {
	if [ "$guard" != yes ] && guard_is_installed; then
		return
	fi
	if [ "$guard" = ask ] && agrees 'The guard takes a checkpoint before git destroys uncommitted work.' \
		'Turn it on for every repository, in your global git config?'; then
		guard=yes
	fi
	if [ "$guard" = yes ]; then
		"$bin/git-milestone" hooks install --global
	else
		say 'To take a checkpoint before git destroys uncommitted work, in every repository:' \
			'    git milestone hooks install --global'
	fi
}

# Backups follow the guard's checkpoints, so the question comes only with the guard.
offer_vault() {
	if [ "$vault" != yes ] && "$bin/git-milestone" vault status --json 2>/dev/null | grep -q '"global": *true'; then
		return
	fi
	if [ "$vault" = ask ] && guard_is_installed &&
		agrees 'The vault keeps encrypted backups outside each repository, so your work survives its deletion.' \
			'Turn it on for every repository, in a folder in your data directory?'; then
		vault=yes
	fi
	if [ "$vault" = yes ]; then
		# Outside any repository, so that this checkout gets no first backup.
		(cd / && "$bin/git-milestone" vault init --global)
	else
		say 'To keep encrypted backups that survive the loss of a repository:' '    git milestone vault init --global'
	fi
}

guard_is_installed() {
	git config --global --includes --get-all core.fsmonitor 2>/dev/null | grep -q 'git-milestone.* guard'
}

install_all() {
	check_tools
	{ mkdir -p "$bin" && [ -w "$bin" ]; } 2>/dev/null ||
		fail "cannot write to $bin" 'choose a folder of your own with --prefix'
	for name in $executables; do
		if [ -d "$bin/$name" ] || is_foreign "$bin/$name"; then
			fail "$bin/$name is there already, and is not part of git-milestone" 'move it away, or choose another --prefix'
		fi
	done
	if is_archive; then built=$source/bin; else build; fi
	place_executables
	check_path
	installed_self install || say 'warning: the commands work, but their man pages and completions are missing'
	if is_root_in_a_users_home; then
		say 'To turn the guard on, run this without sudo:' '    git milestone hooks install --global'
		return
	fi
	offer_guard
	move_hooks
	offer_vault
}

uninstall_all() {
	if [ -x "$bin/git-milestone" ] && ! is_foreign "$bin/git-milestone"; then
		installed_self uninstall || fail 'the executables were kept' 'mend what is named above, then run this again'
	elif guard_is_installed; then
		say "warning: the global guard stays, because $bin has no git-milestone to remove it"
	fi
	removed=
	for name in $executables; do
		if is_foreign "$bin/$name"; then
			say "warning: $bin/$name stays, because it is not part of git-milestone"
		elif [ -e "$bin/$name" ] || [ -L "$bin/$name" ]; then
			rm -f "$bin/$name" || fail "cannot remove $bin/$name" 'check who owns that folder'
			removed="$removed $name"
		fi
	done
	if [ -n "$removed" ]; then
		say "Removed from $bin:$removed" 'Milestones and checkpoints stay in their repositories.'
		if other=$(command -v git-milestone); then
			say "warning: $other is still installed, but no hook is left" \
				'hint: to go on using it, run: git milestone hooks install --global'
		fi
	else
		say "Nothing is installed in $bin; name another place with --prefix."
	fi
}

prefix=${HOME:+$HOME/.local}
has_prefix=
guard=ask
vault=ask
action=install
while [ $# -gt 0 ]; do
	case $1 in
	--prefix)
		[ $# -ge 2 ] || misuse '--prefix needs a folder'
		shift
		prefix=$1 has_prefix=yes
		;;
	--prefix=*) prefix=${1#*=} has_prefix=yes ;;
	--guard) guard=yes ;;
	--no-guard) guard=no ;;
	--vault) vault=yes ;;
	--no-vault) vault=no ;;
	--uninstall) action=uninstall ;;
	-h | --help)
		usage
		exit
		;;
	*) misuse "unknown argument: $1" ;;
	esac
	shift
done
[ "$action $guard" != 'uninstall yes' ] || misuse '--guard and --uninstall exclude each other'
[ "$action $vault" != 'uninstall yes' ] || misuse '--vault and --uninstall exclude each other'
if is_root_in_a_users_home && { [ -z "$has_prefix" ] || [ $guard = yes ] || [ $vault = yes ]; }; then
	fail "root would own the files that this writes in $HOME" 'run it without sudo, or only with --prefix /usr/local'
fi

case $prefix in
'' | -*) misuse '--prefix needs a folder' ;;
/*) ;;
# Shells leave the tilde in --prefix=~/x alone.
\~ | \~/*) prefix=$HOME${prefix#?} ;;
*) prefix=$PWD/$prefix ;;
esac
bin=${prefix%/}/bin
source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

if [ $action = install ]; then install_all; else uninstall_all; fi
