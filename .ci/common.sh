# shellcheck shell=bash
# What the scripts here share. They source it from the project's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/git-milestone-ci

step() { printf '\n== %s (at %d:%02d)\n' "$*" $((SECONDS / 60)) $((SECONDS % 60)); }

need() {
	command -v "$1" >/dev/null && return
	echo "error: $1, which installs $2, is not on PATH" >&2
	exit 1
}

install_debian_packages() {
	local package missing=()
	for package in "$@"; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	if ((${#missing[@]})); then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
	fi
}

# Puts the conda-forge packages $2... into the cache's directory $1, once.
install_conda_packages() {
	local prefix=$cache/$1
	shift
	[[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]] || return 0
	need micromamba "$1"
	rm -rf "$prefix"
	micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"
	echo "$*" >"$prefix/installed"
}

install_page_tools() {
	need npm 'the browser driver and the checkers'
	if ! cmp -s tests/page/package-lock.json tests/page/node_modules/installed.json; then
		npm ci --prefix tests/page --ignore-scripts --no-audit --no-fund --loglevel=error
		cp tests/page/package-lock.json tests/page/node_modules/installed.json
	fi
	export PATH=$PWD/tests/page/node_modules/.bin:$PATH
}

# Builds in the cache, which every checkout shares, so it runs the given script again under a lock.
use_build_cache() {
	if [[ -z ${GIT_MILESTONE_CI_LOCKED:-} ]]; then
		mkdir -p "$cache"
		# With --close, a process that a test leaves behind does not hold the lock.
		GIT_MILESTONE_CI_LOCKED=1 exec flock --close "$cache/lock" bash "$1"
	fi
	export CARGO_TARGET_DIR=$cache/target CARGO_INCREMENTAL=0
	# Cargo goes by file times, and would take another checkout's build for ours. Only dependencies are kept.
	cargo clean --locked --package git-milestone
	cargo clean --locked --package git-milestone --release
}
