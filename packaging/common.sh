# shellcheck shell=bash
# What the scripts here share. They source it from the project's root, and run under macOS's bash 3.2.

fail() {
	printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
	exit 1
}

# A string from the [package] table of Cargo.toml.
package_value() {
	sed -n "/^\[package\]/,/^\$/s/^$1 *= *\"\(.*\)\".*/\1/p" Cargo.toml
}

# Prints the template $1. Each further pair of arguments replaces @NAME@ with a value.
fill() {
	local text
	text=$(<"$1")
	shift
	while (($#)); do
		while [[ $text == *"@$1@"* ]]; do
			text=${text%%"@$1@"*}$2${text#*"@$1@"}
		done
		shift 2
	done
	printf '%s\n' "$text"
}

# shellcheck disable=SC2034 # The scripts use them.
version=$(package_value version) dist=${GIT_MILESTONE_DIST:-${CARGO_TARGET_DIR:-$PWD/target}/dist}
